"""Whatever the next step says, it can be done."""

import json

import pytest

from prefdesk.aggregation.consensus import consensus
from prefdesk.errors import InputError
from prefdesk.reporting.sample import Sample
from prefdesk.rounds.next_step import next_step
from prefdesk.study.study import Study
from tests.support.commands import run
from tests.support.records import item_records, make_project
from tests.support.rounds import assign, judge, merge, planned, prefers_good, prefers_poor, project_of


def step_of(project):
    with Study.open(project) as study:
        step = next_step(Sample(consensus(study)))
    return step.action, step.why


def test_items_that_a_correction_took_back_are_open_nowhere(tmp_path):
    project = tmp_path / "p.prefpack"
    for name, count in (("first", 10), ("second", 7)):
        vote = {"response_a": "good", "response_b": "poor", "annotator": "ben", "choice": "a"}
        rows = ({"id": f"q{n}", "prompt": f"Q{n}", **vote} for n in range(count))
        (tmp_path / f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    run("import", tmp_path / "first.jsonl", "--into", project)
    run("import", tmp_path / "second.jsonl", "--into", project, "--withdraw-missing")
    assert step_of(project)[0] == "release"
    issued = assign(project, "--to", "ana")
    assert (issued["items"], issued["left_out"]) == (7, {"taken back by a corrected file": 3})
    merge(project, judge(issued["files"]["ana"]))
    assert step_of(project)[0] == "release"


def test_each_round_that_is_suggested_can_be_issued(tmp_path):
    project = make_project(tmp_path / "p.prefpack", 6)
    pack = assign(project, "--to", "ana", "--limit", 4)["files"]["ana"]
    assert step_of(project) == ("merge", "Still to come back in round 1: 4 tasks, from ana.")
    merge(project, judge(pack, tasks=3))
    assert step_of(project) == ("merge", "Still to come back in round 1: 1 task, from ana.")
    run("exclude", project, "--annotator", "ana", "--reason", "random")
    assert step_of(project) == ("issue", "Not yet judged by anyone: 2 items.")
    merge(project, judge(assign(project, "--to", "ben")["files"]["ben"]))
    assert step_of(project) == ("reissue", "Issued, but with no answer that counts: 4 items.")
    merge(project, judge(assign(project, "--to", "ben", "--unanswered")["files"]["ben"]))
    assert step_of(project)[0] == "release"


@pytest.mark.parametrize(("people", "action"), [("ana,ben,chen", "settle"), ("ana,ben,chen,dee", "review")])
def test_more_votes_are_suggested_only_where_someone_has_not_voted(tmp_path, people, action):
    project = make_project(tmp_path / "p.prefpack", 6)
    files = assign(project, "--to", people, "--overlap", 2 if action == "settle" else 4)["files"]
    merge(project, *map(judge, files.values(), [prefers_good, prefers_poor] * 2))
    assert step_of(project)[0] == action
    if action == "settle":
        assert f" {planned(project, people, aim='unsettled').items} items" in step_of(project)[1]


def test_items_that_the_rubric_cannot_ask_are_no_work(tmp_path):
    project = project_of(tmp_path / "p.prefpack", item_records("Q", ["alone"]))
    with pytest.raises(InputError, match="1 item with only one response"):
        planned(project)
    assert step_of(project)[0] == "import"
