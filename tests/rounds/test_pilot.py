from collections import Counter

import pytest

from prefdesk.errors import InputError
from prefdesk.rounds.issuing import record_round
from prefdesk.rounds.pilot import assignments_here, plan_sample, plan_second_pass
from prefdesk.study.study import Study
from prefdesk.study.tables.core import tables_of
from tests.support.records import make_project
from tests.support.rounds import add_votes, judge, planned


def start(project, plan, *arguments):
    with Study.open(project, write=True) as study:
        (assignment,) = record_round(study, plan(study, "ana", *arguments))
        return assignment, study.tasks(assignment)


def test_a_sample_and_its_swapped_second_pass(tmp_path):
    project = make_project(tmp_path / "p.prefpack", 10)
    sample, tasks = start(project, plan_sample, 6)
    with pytest.raises(InputError, match="Judge a sample first"):
        start(project, plan_second_pass)
    judge(project, assignment=sample, tasks=5)
    second, repeats = start(project, plan_second_pass)
    assert {task.item: task.shown[::-1] for task in repeats} == {task.item: task.shown for task in tasks[:5]}
    judge(project, assignment=second)
    with Study.open(project) as study:
        assert Counter(tables_of(study).judgments["standing"]) == {"counted": 5, "repeat": 5}
        assert (assignments_here(study, "Ana"), assignments_here(study, "ben")) == ([sample, second], [])
    with pytest.raises(InputError, match="no answers that await"):
        start(project, plan_second_pass)


def test_a_sample_takes_labelled_items_and_leaves_them_free_for_a_round(tmp_path):
    project = make_project(tmp_path / "p.prefpack", 4)
    for name in ("one", "two"):
        add_votes(project, name, {"q0": 1})
    (_, first), (_, second) = start(project, plan_sample, 3), start(project, plan_sample, 3)
    assert len({task.item for task in first + second}) == len(first + second) == 4
    assert planned(project, "ben,chen").left_out == {"with enough votes": 1}
