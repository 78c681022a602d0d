"""A pair is one question however it was asked, and a plan adds up to what the study holds."""

import pytest

from prefdesk.errors import InputError
from prefdesk.records.codec import record_id
from prefdesk.records.types import Listing, Message, Prompt, Response, item_of
from prefdesk.records.verdict import Verdict
from prefdesk.study.rubrics import add_rubric
from prefdesk.study.study import Study
from tests.support.assignments import rubric_with
from tests.support.commands import run, run_json
from tests.support.records import item_records, make_project
from tests.support.rounds import assign, item_ids, items_in, judge, merge, planned, project_of


def triples(path, count):
    items = (
        item_records(f"Q{n}", [f"good {n}", f"fair {n}", f"poor {n}"], source_id=f"q{n}")
        for n in range(count)
    )
    return project_of(path / "p.prefpack", [record for each in items for record in each])


def asked(project, *options):
    """The sorted texts of each task in a round for one more person."""
    pack = assign(project, "--to", "zoe", "--gold", 0, *options)["files"]["zoe"]
    with Study.open(pack) as study:
        contents = [content for _, content in study.contents(items_in(pack))]
    return sorted(sorted(each.text for each in content.responses) for content in contents)


def test_every_plan_adds_up_to_the_same_items_and_pairs(tmp_path):
    project = triples(tmp_path, 100)
    run("gold", project, "q0/1-2", "a")
    run("exclude", project, "--item", "q1", "--reason", "spam")
    for options in (
        {"limit": 50},
        {"limit": 100},
        {"aim": "top-up", "overlap": 3, "limit": 7},
        {"aim": "again"},
    ):
        plan = planned(project, **options)
        assert plan.items + sum(plan.left_out.values()) == 100 == run_json("info", project)["counts"]["items"]
        assert plan.questions.taken == options.get("limit", 294)
        assert plan.questions.taken + sum(plan.questions.left_out.values()) == 300
        merge(project, judge(assign(project, "--to", "ana,ben", "--limit", 40)["files"]["ana"]))
    assert (plan.extent, plan.left_out) == (
        "98 of 100 items (294 of 300 pairs)",
        {"excluded": 1, "kept as gold": 1},
    )


def test_a_ranking_counts_towards_each_of_its_pairs(tmp_path):
    project = triples(tmp_path, 2)
    with Study.open(project, write=True) as study:
        add_rubric(study, rubric_with("instructgpt", ratings=()))
    merge(project, judge(assign(project, "--to", "ana")["files"]["ana"], lambda _: Verdict(ranks=(1, 2, 3))))
    run("rubric", "add", project, "helpsteer")
    with pytest.raises(InputError, match="6 pairs seen by everyone"):
        planned(project, "ana", aim="top-up")
    plan = planned(project, aim="top-up")
    assert {load.name: len(load.tasks) for load in plan.loads} == {"ben": 3, "chen": 3}


def test_votes_on_all_of_its_pairs_count_towards_a_ranking(tmp_path):
    project = triples(tmp_path, 2)
    merge(project, judge(assign(project, "--to", "ana", "--items", "q0,q1/1-2")["files"]["ana"]))
    run("rubric", "add", project, "instructgpt")
    plan = planned(project, "ana,ben", aim="top-up")
    q0, q1 = item_ids(project, "q0", "q1")
    assert {load.name: {task.item for task in load.tasks} for load in plan.loads} == {
        "ana": {q1},
        "ben": {q0, q1},
    }


@pytest.mark.parametrize(("rubric", "count"), [("default", 5), ("thumbs", 4)])
def test_what_several_items_hold_is_asked_once(tmp_path, rubric, count):
    items = [item_records("Q", list(texts)) for texts in ("abc", "abd", "ab")]
    project = project_of(tmp_path / "p.prefpack", [record for each in items for record in each], rubric)
    texts = asked(project)
    assert len(texts) == len(set(map(tuple, texts))) == count
    with pytest.raises(InputError, match=f"{count} (pairs|responses) already assigned"):
        planned(project)


def test_a_later_round_adds_no_record_for_a_pair_that_was_issued(tmp_path):
    project = triples(tmp_path, 2)
    assert planned(project).derived
    assign(project, "--to", "ana")
    assert planned(project, aim="again").derived == []


def test_of_an_item_with_one_gold_pair_only_that_is_asked_and_only_as_gold(tmp_path):
    project = triples(tmp_path, 3)
    run("gold", project, "q0/1-3", "a")
    plan = planned(project, "ana", gold=50)
    assert plan.loads[0].counts == {"first": 6, "gold": 1}
    assert plan.questions.left_out == {"held back so as not to reveal gold": 2, "kept as gold": 1}
    assert asked(project, "--qualify") == [["good 0", "poor 0"]]
    assert not [texts for texts in asked(project, "--again") if texts[0].endswith("0")]


def test_a_gold_ranking_shows_its_best_response_first_for_half_of_its_pairs(tmp_path):
    project = triples(tmp_path, 4)
    for n in range(4):
        run("gold", project, f"q{n}", "c>b>a")
    pack = assign(project, "--to", "ana", "--qualify")["files"]["ana"]
    merit, sides = {"poor": 2, "fair": 1, "good": 0}, []
    with Study.open(pack) as study:
        for task in study.tasks(*study.assignments):
            left, right = (merit[study.content(task.item).responses[at].text[:4]] for at in task.shown)
            sides.append(left > right)
    assert sorted(sides) == [False] * 6 + [True] * 6


def test_items_that_differ_only_in_names_are_asked_once(tmp_path):
    prompt, records = Prompt((Message("user", "Q"),)), []
    for name in ("zebra", "yak"):
        responses = [Response((Message("assistant", text, name),)) for text in ("good", "poor")]
        item, order = item_of(record_id(prompt), list(map(record_id, responses)))
        records += [prompt, *responses, item, Listing(record_id(item), order)]
    project = project_of(tmp_path / "p.prefpack", records)
    assert asked(project) == [["good", "poor"]]
    assert run_json("info", project)["counts"]["items"] == 2
    with pytest.raises(InputError, match="1 item repeating others once names"):
        planned(project)


def test_a_round_takes_the_items_that_are_listed(tmp_path):
    project = triples(tmp_path, 5)
    full, prefixed = item_ids(project, "q1", "q2")
    plan = planned(project, "ana", items=("q0", full, prefixed[:8].upper(), "q3/1-3", "q0"))
    assert (plan.extent, plan.left_out) == ("4 of 5 items (10 of 15 pairs)", {"not in the list": 1})
    assert asked(project, "--items", "q3/1-3") == [["good 3", "poor 3"]]
    assert planned(project, items=("q3",)).questions.left_out == {
        "not in the list": 12,
        "already assigned": 1,
    }


@pytest.mark.parametrize(
    ("items", "cause"),
    [
        (("q0", "nine", "q8/1-2"), "No item is called 'nine', 'q8/1-2'"),
        (("q0", "q1/1-4"), "'q1/1-4' does not name different responses"),
        (("q0", "q1/2"), "'q1/2' names fewer responses than the rubric asks about"),
    ],
)
def test_a_listed_id_that_means_no_question_is_refused_by_name(tmp_path, items, cause):
    with pytest.raises(InputError, match=cause):
        planned(triples(tmp_path, 2), items=items)


def test_thousands_of_ids_are_resolved(tmp_path):
    project = make_project(tmp_path / "p.prefpack", 3000)
    plan = planned(project, "ana", items=tuple(f"q{n}" for n in range(1, 3000)))
    assert (plan.items, plan.left_out) == (2999, {"not in the list": 1})
    assert {task.item for task in plan.loads[0].tasks}.isdisjoint(item_ids(project, "q0"))
