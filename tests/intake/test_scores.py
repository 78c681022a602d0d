"""A reward model's scores come in as a judge's verdicts, and no direction is guessed."""

import json

import polars as pl
import pytest

import prefdesk
from prefdesk.options.imports import ImportOptions
from prefdesk.study.study import Study
from tests.support.commands import run, run_json
from tests.support.tables import imported, pair, refusal, votes, write

JUDGE = ("--judge", "rm")


@pytest.fixture
def judged(tmp_path, pack):
    """Ten pairs, of which two annotators prefer the first response, and an item of three responses."""
    models = {"model_a": "big", "model_b": "small"}
    rows = [pair(n, annotator=who, choice="a", **models) for n in range(10) for who in ("ana", "ben")]
    three = pair(10, response_c="C10", model_c="tiny", **models)
    imported(pack, write(tmp_path / "votes.csv", rows), write(tmp_path / "three.csv", [three]))
    return pack


def verdicts(pack):
    return [choice for who, choice in votes(pack) if who.startswith("rm")]


def scores(wrong=3):
    return [{"id": f"q{n}", "score_a": -1.5 if n < wrong else 10.0, "score_b": 9.0} for n in range(10)]


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "xlsx", "parquet"])
def test_scores_appear_in_the_report_as_a_judge(tmp_path, judged, suffix):
    before = run_json("report", judged)
    file = write(tmp_path / f"scores.{suffix}", scores())
    assert [imported(judged, file, *JUDGE)["new"] for _ in range(2)] == [10, 0]
    assert verdicts(judged) == [f"A{n}" for n in range(3, 10)] + ["B0", "B1", "B2"]
    after = run_json("report", judged)
    (judge,) = after["judges"]
    assert (judge["name"], judge["comparisons"][0]["accuracy"]["value"]) == ("rm", pytest.approx(0.7))
    assert after["agreement"] == before["agreement"]
    assert "scores, highest first: 9, -1.5" in run("trace", judged, "q0").stdout


def test_a_frame_of_scores_through_the_function(judged):
    with Study.open(judged, write=True) as study:
        prefdesk.take_in(study, pl.DataFrame(scores(wrong=1)), ImportOptions(judge="rm"))
        assert prefdesk.report(study).judges[0].comparisons[0].accuracy.value == pytest.approx(0.9)


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ({"id": "q1", "reward_a": 2, "reward_b": "2.0"}, ["tie"]),
        ({"id": "q1", "scores": [-2e-5, -1e-5]}, ["B1"]),
        ({"id": "q1", "model_a": "small", "model_b": "big", "score_a": 1, "score_b": 0}, ["B1"]),
        ({"id": "q1", "a": 1, "b": 0, "score_a": 1, "score_b": 0}, ["B1"]),
        (pair(1, response_a="B1", response_b="A1", score_a=1, score_b=0), ["B1"]),
        ({"prompt": "Question 1?", "chosen": "A1", "rejected": "B1", "scores": [0, 1]}, ["B1"]),
        (
            {
                "prompt": "Question 1?",
                "chosen": "B1",
                "rejected": "A1",
                "score_chosen": 1,
                "score_rejected": 0,
            },
            ["B1"],
        ),
        ({"id": "q1", "choice": "a", "score_a": 0, "score_b": 1}, ["B1"]),
        ({"id": "q1", "choice": "b"}, ["B1"]),
        ({"id": "q10", "scores": [0.5, 2, 0.5]}, ["1:B10 2:A10 2:C10"]),
        ({"id": "q10", "a": 0, "b": 2, "score_a": 0, "score_b": 1}, ["C10"]),
        ({"id": "q10/2-3", "score_a": 1, "score_b": 0}, ["B10"]),
        ({"id": "q10", "model_a": "tiny", "model_b": "big", "score_a": 1, "score_b": 0}, ["C10"]),
    ],
)
def test_each_score_goes_to_the_response_that_the_row_names(tmp_path, judged, row, expected):
    assert imported(judged, write(tmp_path / "scores.jsonl", [row]), *JUDGE)["new_items"] == 0
    assert verdicts(judged) == expected
    assert run_json("info", judged)["counts"]["items"] == 11
    run("verify", judged)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([{"id": "q1", "score": 0.7}], "score_a, score_b"),
        ([{"id": "q1", "score_0": 1, "score_1": 2}], "from 0"),
        ([{"id": "q1", "score_a": 1, "score_c": 2}], "without a gap"),
        ([{"id": "q1", "score_chosen": 1, "score_rejected": 2}], "nothing says which"),
        ([{"id": "q1", "choice": 1}], "--values"),
        ([{"id": "q1", "annotator": who, "choice": "a"} for who in ("ana", "ben")], "several annotators"),
        ([{"score_a": 1, "score_b": 2}], "no column for the item's id"),
        ([{"id": "q99", "score_a": 1, "score_b": 2}], "no item has the id 'q99'"),
        ([{"id": "q10", "score_a": 1, "score_b": 2}], "2 scores for 3 responses"),
        ([{"id": "q1", "a": 1, "b": 2, "score_a": 1, "score_b": 2}], "which has 2"),
        ([{"id": "q1", "scores": [None, 1]}], "response a has no score"),
        ([{"id": "q1", "scores": [1, "NaN"]}], "1 score for 2 responses"),
        ([{"id": "q1", "scores": [1, "high"]}], "'high' is not a number"),
        ([{"id": "q1", "scores": [1, 2]}, {"id": "q1", "scores": [2, 1]}], "row 2: an earlier row"),
        ([{"id": "q1", "model_a": "big", "model_b": "other", "scores": [1, 2]}], "'other'"),
        ([pair(1, response_a="Edited", score_a=1, score_b=2)], "exactly these texts"),
        ([{"prompt": "Question 1?", "chosen": "A1", "rejected": "B1"}], "plainly the judge's"),
    ],
)
def test_scores_that_leave_a_doubt_are_refused(tmp_path, judged, rows, cause):
    assert cause in refusal(judged, write(tmp_path / "scores.jsonl", rows), *JUDGE)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "add --judge NAME"),
        (["--judge", " "], "needs a name"),
        (["--judge", "Ana"], "is an annotator"),
        ([*JUDGE, "--annotator", "chen"], "only one of the two"),
    ],
)
def test_the_judge_needs_a_name_of_its_own(tmp_path, judged, options, cause):
    assert cause in refusal(judged, write(tmp_path / "scores.csv", scores()), *options)


def test_new_scores_replace_the_old_only_when_told_to(tmp_path, judged):
    imported(judged, write(tmp_path / "1.csv", scores()), *JUDGE)
    second = write(tmp_path / "2.csv", scores(wrong=0))
    assert "3 corrected" in refusal(judged, second, *JUDGE)
    imported(judged, second, *JUDGE, "--replace")
    assert verdicts(judged) == [f"A{n}" for n in range(10)]
    imported(judged, tmp_path / "1.csv", "--judge", "another")
    assert [each["name"] for each in run_json("report", judged)["judges"]] == ["another", "rm"]
    assert len(verdicts(judged)) == 10


def test_a_source_id_is_refused_where_exports_may_show_another_order(tmp_path, judged):
    imported(judged, write(tmp_path / "twin.csv", [pair(1, id="twin", response_a="B1", response_b="A1")]))
    both = write(tmp_path / "scores.jsonl", [{"id": id_, "scores": [1, 0]} for id_ in ("q1", "twin")])
    assert refusal(judged, both, *JUDGE).count("also imported in another order") == 1


@pytest.mark.parametrize("form", ["consensus", "votes"])
@pytest.mark.parametrize("kept", [("item", "a", "b"), None], ids=["ids", "whole"])
def test_an_export_that_was_scored_comes_back_on_the_same_responses(tmp_path, judged, form, kept):
    ranking = [{"id": "q10", "annotator": who, "choice": "a > b > c"} for who in ("ana", "ben")]
    imported(judged, write(tmp_path / "ranking.csv", ranking))
    run("export", judged, "--format", form, "--strings", "--out", tmp_path / "out.jsonl")
    rows = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text(encoding="utf-8").splitlines()]
    scored = [
        {name: row[name] for name in kept or row} | {f"score_{s}": ord(row[f"response_{s}"][0]) for s in "ab"}
        for row in rows
    ]
    assert imported(judged, write(tmp_path / "scores.jsonl", scored), *JUDGE)["new_items"] == 0
    assert verdicts(judged) == sorted([f"B{n}" for n in range(11)] + ["C10", "C10"])


def test_a_thousands_separator_never_passes_for_a_decimal_mark(tmp_path, judged):
    file = tmp_path / "scores.csv"
    for row in ("q1;1.500;20,5", "q1;1,500;20.5"):
        file.write_text(f"id;score_a;score_b\n{row}\n")
        assert "thousands or decimals" in refusal(judged, file, *JUDGE)
    for name, row in (("rm1", "q1;1,500;20,5"), ("rm2", "q2;1.500;20.5"), ("rm3", "q3;1.500,0;20,5")):
        file.write_text(f"id;score_a;score_b\n{row}\n")
        imported(judged, file, "--judge", name)
    assert verdicts(judged) == ["B1", "B2", "A3"]
