import json
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
from msgspec.structs import replace

from prefdesk.pack.bodies import unpacked
from prefdesk.pack.verify import inspect_pack
from prefdesk.records.codec import BLINDED_KINDS, KINDS, record_id
from prefdesk.records.types import (
    Generator,
    Judgment,
    Listing,
    Message,
    Prompt,
    Response,
    annotator_named,
    item_of,
)
from prefdesk.records.verdict import to_item_order
from prefdesk.study.rubrics import add_rubric, load_rubric
from prefdesk.study.study import Study
from prefdesk.study.tables.core import tables_of
from tests.support.records import item_records, make_project
from tests.support.rounds import assign, judge, mark_gold, merge, project_of

PLANTED = ["zebra", "yakmodel", "okapi", "narwhal", "quokka", "toolu_", "wombat", "424242", "gold", "repeat"]


def tool_use(name, call_id, answer):
    call = {"id": call_id, "type": "function", "function": {"name": "add", "arguments": "{}"}, name: 1}
    return Response(
        (
            Message("assistant", "", name=name, tool_calls=json.dumps([call])),
            Message("tool", "4", name="add", tool_call_id=call_id),
            Message("assistant", answer, name=name),
        )
    )


def telling_item():
    prompt = Prompt((Message("user", "Hi"), Message("assistant", "Hello", "zebra"), Message("user", "2+2?")))
    answers = [tool_use("zebra", "toolu_01", "good: 4"), tool_use("yakmodel", "call_yakmodel", "poor: 5")]
    generators = [Generator("zebra"), Generator("yakmodel")]
    item, order = item_of(record_id(prompt), [record_id(each) for each in answers])
    listing = Listing(record_id(item), order, "tool", to_item_order(list(map(record_id, generators)), order))
    return [prompt, *answers, *generators, item, listing]


@pytest.fixture
def project(tmp_path):
    records = telling_item()
    for n in range(12):
        texts = [f"good {n} " + "and so on. " * 99, f"poor {n}"]
        slices = {"domain": "okapi", "source_id": f"narwhal{n}"}
        records += item_records(f"Question {n}", texts, models=["zebra", "yakmodel"], **slices)
    project_of(tmp_path / "wombat.prefpack", records)
    mark_gold(tmp_path / "wombat.prefpack", "narwhal0", "narwhal1")
    return tmp_path / "wombat.prefpack"


def rows_of(pack):
    with closing(sqlite3.connect(pack)) as db:
        return db.execute("SELECT id, kind, CAST(body AS BLOB) FROM record ORDER BY seq").fetchall()


def all_bytes(file):
    """A file as it is, and all that is compressed in it."""
    if file.suffix == ".xlsx":
        with zipfile.ZipFile(file) as book:
            return b"".join(map(book.read, book.namelist()))
    bodies = [unpacked(id_, body) for id_, _, body in rows_of(file)] if file.suffix == ".prefpack" else []
    return b"".join([file.read_bytes(), *bodies])


@pytest.mark.parametrize("container", ["pack", "csv", "xlsx"])
def test_a_file_holds_no_secret_and_no_id_of_one(project, container):
    merge(project, judge(assign(project, "--to", "quokka", "--limit", 4)["files"]["quokka"]))
    options = "--again", "--gold", 15, "--repeat", 15, "--seed", 424242, "--as", container
    sent = all_bytes(Path(assign(project, "--to", "ana,quokka", *options)["files"]["ana"]))
    assert b"good: 4" in sent
    assert sent.count(b"and so on. " * 99) >= 12
    assert [word for word in PLANTED if word.encode() in sent] == []
    ana = annotator_named("ana").key
    with Study.open(project) as study:
        secret = {id_ for kind in KINDS.keys() - BLINDED_KINDS for id_ in study.pack.ids(kind)}
        secret |= study.pack.ids("judgment") | study.pack.ids("sitting") | study.annotators.keys() - {ana}
        secret |= {id_ for id_, assignment in study.assignments.items() if assignment.annotator != ana}
    secret |= {record_id(record) for record in [*telling_item(), annotator_named("quokka")]}
    assert [id_ for id_ in secret if id_.encode() in sent or bytes.fromhex(id_) in sent] == []


def test_a_pack_is_whole_and_its_records_are_sorted_by_id(project):
    pack = assign(project, "--to", "ana,ben")["files"]["ana"]
    ids = [id_ for id_, *_ in rows_of(pack)]
    assert ids == sorted(ids)
    with Study.open(pack) as study:
        assert (study.pack.role, inspect_pack(study.pack).problems) == ("blinded", [])
        assert [each.name for each in study.annotators.values()] == ["ana"]


def test_votes_on_a_nameless_copy_keep_their_model_and_their_tool_calls(project):
    merge(project, judge(assign(project, "--to", "ana")["files"]["ana"]))
    with Study.open(project) as study:
        (copy,) = [listing for _, listing in study.pack.read(Listing) if listing.parent]
        (vote,) = [each for _, each in study.pack.read(Judgment) if each.item == copy.item]
        winner = int(vote.verdict.strength > 0)
        call, result, answer = study.content(copy.item).responses[winner].messages
        assert (answer.content, study.generators[copy.generators[winner]].model) == ("good: 4", "zebra")
        assert (json.loads(call.tool_calls)[0]["id"], result.tool_call_id) == ("call_1", "call_1")
        assert result.name == "add"
    assert assign(project, "--to", "ana,ben", "--top-up")["assignments"][0]["annotator"] == "ben"


def test_a_pack_has_the_current_rubric_and_the_one_last_worked_under(tmp_path):
    project = make_project(tmp_path / "p.prefpack")

    def revise(guideline):
        with Study.open(project, write=True) as study:
            add_rubric(study, replace(load_rubric("default"), guideline=guideline))

    revise("second")
    merge(project, judge(assign(project, "--to", "ana,ben")["files"]["ana"]))
    revise("third")
    revise("fourth")
    versions = {}
    for name, pack in assign(project, "--to", "ana,ben", "--again")["files"].items():
        with Study.open(pack) as study:
            versions[name] = [rubric.version for rubric in study.rubrics.values()]
    assert versions == {"ana": [2, 4], "ben": [4]}


def test_an_open_pack_names_no_one_and_anyone_can_answer_it(tmp_path):
    project = make_project(tmp_path / "p.prefpack")
    pack = assign(project, "--open")["files"]["open"]
    assert "annotator" not in {kind for _, kind, _ in rows_of(pack)}
    merge(project, judge(judge(pack, name="ana"), name="ben"))
    with Study.open(project) as study:
        assert (len(study.people), len(tables_of(study).judgments.filter(standing="counted"))) == (2, 8)
