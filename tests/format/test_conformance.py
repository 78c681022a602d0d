import json
import shutil

import jsonschema
import pytest

from prefdesk.errors import PackError
from prefdesk.pack.verify import require_whole
from prefdesk.records.codec import KINDS
from prefdesk.records.decisions import Decision
from prefdesk.records.types import Judgment
from prefdesk.study.study import Study
from prefdesk.study.tables.core import tables_of
from prefdesk.study.tables.judgments import STANDINGS
from tests.format.schema import FORMAT, schema_text
from tests.support.commands import run

PACKS = sorted((FORMAT / "conformance").glob("*.prefpack"))
VALID = [path for path in PACKS if path.name.startswith("valid")]


def expected_of(path):
    expected = json.loads(path.with_suffix(".json").read_text(encoding="utf-8"))
    expected.pop("why", None)
    return expected


def read_with_prefdesk(path):
    try:
        with Study.open(path) as study:
            erased = require_whole(study.pack).erased
            redactions = {id_ for id_, each in study.rulings.history.items() if each.kind == "redaction"}
            tables, judgments = tables_of(study), {}
            rows, people = tables.judgments, [*tables.people, ""]
            for row, (id_, _) in zip(rows.iter_rows(named=True), tables.read_judgments(rows), strict=True):
                answer = tables.answers[row["answer"]]
                # The suite gives a judgment on a piece in that piece's own order.
                whole = len(answer.responses) == tables.items["size"][row["item"]]
                verdict = answer.verdict if whole else study.pack.get(id_, Judgment).verdict
                votes = [*map(list, verdict.pairs(len(answer.responses)))]
                judgments[id_] = {
                    "person": people[row["person"]],
                    "standing": row["standing"],
                    "votes": votes,
                }
            return {
                "valid": True,
                "role": study.pack.role,
                "digest": study.digest,
                "counts": study.pack.contents().counts,
                "erased": sorted(erased),
                "decisions": sorted(study.rulings.in_force(Decision).keys() | redactions),
                "judgments": judgments,
            }
    except PackError:
        return {"valid": False}


@pytest.mark.parametrize("path", PACKS, ids=lambda path: path.stem)
def test_prefdesk_gives_the_expected_result(path):
    assert read_with_prefdesk(path) == expected_of(path)


def test_the_suite_covers_every_kind_and_standing():
    results = [expected_of(path) for path in VALID]
    assert {kind for result in results for kind in result["counts"]} == set(KINDS)
    assert {each["standing"] for result in results for each in result["judgments"].values()} == set(STANDINGS)


def test_the_published_schema_is_that_of_the_record_types():
    assert (FORMAT / "schema.json").read_text(encoding="utf-8") == schema_text()


@pytest.mark.parametrize("path", VALID, ids=lambda path: path.stem)
def test_valid_records_fit_the_schema_and_are_canonical(path):
    validator = jsonschema.Draft202012Validator(json.loads(schema_text()))
    with Study.open(path) as study:
        rows = list(study.pack.encoded(id_ for kind in KINDS for id_ in study.pack.ids(kind)))
    assert len(rows) == sum(expected_of(path)["counts"].values())
    for data in (row.data for row in rows if row.data):
        validator.validate(record := json.loads(data))
        assert json.dumps(record, sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode() == data


@pytest.mark.parametrize("path", VALID, ids=lambda path: path.stem)
def test_the_commands_read_each_valid_pack_and_leave_it_alone(path, tmp_path):
    copy = shutil.copy(path, tmp_path)
    for command in ("info", "verify", "undo", "report"):
        assert run(command, copy).stdout
    with Study.open(copy) as study:
        items = tables_of(study).items["id"]
    for item in items:
        assert item in run("trace", copy, item).stdout
    assert (tmp_path / path.name).read_bytes() == path.read_bytes()
