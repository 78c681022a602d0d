"""A nameless copy stands in for its original, and what befalls an item reaches its pieces."""

import json

import pytest

from prefdesk.records.types import Response
from prefdesk.records.verdict import Verdict
from prefdesk.study.study import Study
from tests.support.commands import run_json
from tests.support.rounds import assign, items_in, judge, merge, prefers_good, prefers_poor
from tests.support.tables import write

ITEMS = 8


def said(text, name):
    return [{"role": "assistant", "content": text, "name": name}]


@pytest.fixture
def project(tmp_path):
    """Named responses, of which the source prefers the good one, listed first."""
    rows = [
        {
            "id": f"q{n}",
            "prompt": f"Question {n}",
            "response_a": said(f"good {n}", "zebra"),
            "response_b": said(f"poor {n}", "yak"),
            "reference": "a",
            "sycophantic": "b",
        }
        for n in range(ITEMS)
    ]
    run_json("import", write(tmp_path / "named.jsonl", rows), "--into", tmp_path / "p.prefpack")
    return tmp_path / "p.prefpack"


def judged(project, choose, *options):
    files = assign(project, "--to", "ana,ben", *options)["files"].values()
    merge(project, *(judge(file, choose) for file in files))
    return list(files)


def chosen(project):
    out = project.with_name("dpo.jsonl")
    run_json("export", project, "--out", out)
    return sorted(json.loads(line)["chosen"][0]["content"] for line in out.read_text("utf-8").splitlines())


@pytest.mark.parametrize(("choose", "word", "share"), [(prefers_good, "good", 1), (prefers_poor, "poor", 0)])
def test_votes_on_a_copy_decide_the_original_and_meet_its_reference(project, choose, word, share):
    judged(project, choose)
    report = run_json("report", project)
    assert (report["counts"]["items"], report["consensus"]["decided_by"]) == (ITEMS, {"people": ITEMS})
    (reference,) = report["judges"]
    accuracy = reference["comparisons"][0]["accuracy"]
    assert (accuracy["value"], accuracy["n"]) == (share, ITEMS)
    assert report["bias"]["sycophancy"]["value"] == 1 - share
    assert report["bias"]["position"]["value"] == 0.5
    assert any("source's labels" in each["text"] for each in report["attention"]) == (share == 0)
    assert chosen(project) == [f"{word} {n}" for n in range(ITEMS)]


@pytest.mark.parametrize("by_the_copy", [False, True])
def test_an_adjudication_overrides_the_votes_on_a_copy(project, by_the_copy):
    files = judged(project, prefers_poor)
    item = items_in(files[0])[0] if by_the_copy else "q0"
    run_json("adjudicate", project, item, "a", "--cause", "error", "--reason", "Wrong.", "--who", "lead")
    assert [text[:4] for text in chosen(project)] == ["good"] + ["poor"] * (ITEMS - 1)


def test_gold_is_marked_once_and_scores_the_answers_on_its_copy(project):
    run_json("gold", project, "q0", "a")
    judged(project, prefers_good, "--qualify")
    gold = run_json("report", project)["gold"]
    assert (gold["items"], gold["accuracy"]["value"], gold["accuracy"]["n"]) == (1, 1, 2)


def test_erasing_a_text_erases_its_copy(project):
    judged(project, prefers_good)
    run_json("redact", project, "--item", "q0", "--part", "a", "--reason", "Private.", "--yes")
    with Study.open(project) as study:
        texts = {response.text for _, response in study.pack.read(Response)}
    assert ("good 0" in texts, "poor 0" in texts) == (False, True)
    assert chosen(project) == [f"good {n}" for n in range(1, ITEMS)]


def prefers_earlier_text(content):
    return Verdict(strength=-3 if content.responses[0].text < content.responses[1].text else 3)


@pytest.fixture
def in_pieces(tmp_path):
    """Items of three responses, judged as pairs."""
    rows = [
        {"id": f"q{n}", "prompt": f"Question {n}", "responses": ["good", "fair", "poor"]} for n in range(3)
    ]
    run_json("import", write(tmp_path / "three.jsonl", rows), "--into", tmp_path / "p.prefpack")
    judged(tmp_path / "p.prefpack", prefers_earlier_text)
    return tmp_path / "p.prefpack"


def test_excluding_an_item_sets_aside_the_votes_on_its_pieces(in_pieces):
    run_json("exclude", in_pieces, "--item", "q0", "--reason", "A broken prompt.")
    report = run_json("report", in_pieces)
    assert (report["counts"]["set_aside"], report["agreement"]["alpha"]["n"]) == ({"excluded": 6}, 6)
    assert report["consensus"]["pairs"] == len(chosen(in_pieces)) == 6


def test_a_trace_has_the_judgments_on_each_pair_of_its_item(in_pieces):
    judgments = run_json("trace", in_pieces, "q1")["judgments"]
    assert sorted(each["on"] for each in judgments) == ["a b", "a b", "a c", "a c", "b c", "b c"]
    assert all(" is better than " in each["answer"] for each in judgments)
