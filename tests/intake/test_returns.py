import csv

import pytest

from prefdesk.records.types import Judgment
from prefdesk.study.study import Study
from prefdesk.study.tables.core import tables_of
from tests.support.commands import run, run_json
from tests.support.tables import counted, imported, pair, refusal, votes, write


def issued(tmp_path, pack, *options):
    """The rows of a sheet, each answered for the response that its source listed first."""
    pairs = [pair(n) | {"response_b": f"=B{n}\n'007'"} for n in range(8)]
    imported(pack, write(tmp_path / "pairs.jsonl", pairs))
    run("assign", pack, *(options or ("--to", "ana")), "--as", "csv", "--out", tmp_path / "out", "--seed", 1)
    with next((tmp_path / "out").glob("*.csv")).open(encoding="utf-8-sig", newline="") as file:
        return [
            row | {"choice": f"{'A' if row['response_a'][0] == 'A' else 'B'} far better"}
            for row in csv.DictReader(file)
        ]


RETURNS = {
    "whole.csv": lambda rows: rows,
    "sorted.xlsx": lambda rows: sorted(rows, key=lambda row: row["prompt"]),
    "resaved.csv": lambda rows: [
        {k: v.lstrip("'").replace("\n", "\r\n") for k, v in row.items()} for row in rows
    ],
    "keys.jsonl": lambda rows: [{"ID": row["task"].upper(), "Verdict": row["choice"]} for row in rows],
    "typed.csv": lambda rows: [
        row | {"choice": row["choice"].lower().replace(" far", " is far")} for row in rows
    ],
}


@pytest.mark.parametrize("name", RETURNS)
def test_labels_mean_the_sides_on_the_sheet(tmp_path, pack, name):
    rows = issued(tmp_path, pack)
    assert {row["choice"][0] for row in rows} == {"A", "B"}
    run("merge", write(tmp_path / name, RETURNS[name](rows)), "--into", pack)
    assert votes(pack) == [("ana", f"A{n}") for n in range(8)]
    with Study.open(pack) as study:
        (assignment,) = study.assignments
        shown = {task.key: task.shown for task in study.tasks(assignment)}
        assert tables_of(study).judgments["round"].to_list() == [1] * 8
        for judgment in study.all(Judgment).values():
            assert (study.sittings[judgment.sitting].points, abs(judgment.verdict.strength)) == (8, 4)
            assert judgment.shown == shown[judgment.task]
    run("verify", pack)


def test_a_sheet_filled_in_two_goes_and_then_corrected(tmp_path, pack):
    rows = issued(tmp_path, pack)
    partly = write(tmp_path / "1.csv", rows[:3] + [row | {"choice": ""} for row in rows[3:]])
    assert run_json("merge", partly, "--into", pack)["tables"][0]["left_out"] == {"unanswered": 5}
    assert imported(pack, write(tmp_path / "2.csv", rows), "--vendor", "acme")["new"] == 5
    rows[0] |= {"choice": "Can't judge: Needs an expert", "a_padded": "yes"}
    assert "1 corrected" in refusal(pack, write(tmp_path / "3.csv", rows), command="merge")
    imported(pack, tmp_path / "3.csv", "--replace")
    assert (len(votes(pack)), votes(pack)[-1]) == (8, ("ana", "needs_expert"))


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (
            lambda row, other: {"response_a": row["response_b"], "response_b": row["response_a"]},
            "was altered",
        ),
        (lambda row, other: {"prompt": row["prompt"][:5]}, "was cut short"),
        (lambda row, other: {"task": "t" + "0" * 15}, "issued no task"),
        (lambda row, other: other | {"choice": "tie"}, "another answer"),
        (lambda row, other: {"annotator": "ben"}, "issued to 'ana'"),
        (lambda row, other: {"a_padded": "3"}, "no rating 'padded'"),
    ],
)
def test_what_a_vendor_can_spoil_is_caught(tmp_path, pack, spoil, cause):
    rows = issued(tmp_path, pack)
    rows[1] |= spoil(rows[1], rows[0])
    message = refusal(pack, write(tmp_path / "back.csv", rows), command="merge")
    assert "row 3" in message
    assert cause in message


def test_an_open_sheet_takes_each_name(tmp_path, pack):
    rows = issued(tmp_path, pack, "--open")
    assert "needs a name" in refusal(pack, write(tmp_path / "a.csv", rows))
    imported(
        pack, write(tmp_path / "b.csv", [row | {"annotator": who} for row in rows for who in ("ana", "ben")])
    )
    assert votes(pack) == [(who, f"A{n}") for who in ("ana", "ben") for n in range(8)]


def test_a_bare_side_among_the_drop_downs_words_has_no_strength(tmp_path, pack):
    rows = issued(tmp_path, pack)
    rows[0]["choice"] = rows[0]["choice"][0]
    imported(pack, write(tmp_path / "back.csv", rows), "--vendor", "acme")
    scales = [(sitting.points, abs(judgment.verdict.strength)) for sitting, judgment in counted(pack)]
    assert sorted(scales) == [(3, 1)] + [(8, 4)] * 7


@pytest.mark.parametrize("name", ["acme", "ana", "ana-round1"])
def test_a_vendors_sheet_also_goes_by_its_assignment(tmp_path, pack, name):
    imported(pack, write(tmp_path / "back.csv", issued(tmp_path, pack)), "--vendor", "acme")
    assert run_json("report", pack, "--delivery", name)["judgments"] == 8
