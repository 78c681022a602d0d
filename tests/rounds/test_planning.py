from collections import Counter

import pytest
from msgspec.structs import replace

from prefdesk.errors import InputError
from prefdesk.records.decisions import Exclusion
from prefdesk.records.types import Listing, annotator_named
from prefdesk.records.verdict import Verdict, to_places
from prefdesk.study.decisions.deciding import decide, join_annotators
from prefdesk.study.decisions.erasure import erasure_of_annotator, erasure_of_text, redact
from prefdesk.study.rubrics import add_rubric, load_rubric
from prefdesk.study.study import Study
from prefdesk.study.tables.core import tables_of
from tests.support.records import item_records, make_project
from tests.support.rounds import (
    add_votes,
    assign,
    item_ids,
    items_in,
    judge,
    mark_gold,
    merge,
    planned,
    prefers_good,
    prefers_poor,
    project_of,
)

ANA, BEN = annotator_named("ana").key, annotator_named("ben").key


@pytest.fixture
def project(tmp_path):
    return make_project(tmp_path / "p.prefpack", 12)


def times_issued(plan):
    return Counter(task.item for load in plan.loads for task in load.tasks)


def items_for(plan, purpose):
    return {load.name: {load.tasks[at].item for at in load.purposes.get(purpose, ())} for load in plan.loads}


def sliced_project(path):
    records = []
    for n in range(12):
        slices = {"domain": ["law", "code", "maths"][n % 3], "language": ["en", "ja"][n % 2]}
        records += item_records(f"Q{n}", [f"good {n}", f"poor {n}"], source_id=f"q{n}", **slices)
    return project_of(path, records)


@pytest.mark.parametrize(
    ("to", "overlap", "each"), [("ana", None, 1), ("ana,ben,chen", None, 2), ("ana,ben,chen", 3, 3)]
)
def test_each_item_goes_to_as_many_people_as_the_overlap(project, to, overlap, each):
    before = project.read_bytes()
    assert list(times_issued(planned(project, to, overlap=overlap)).values()) == [each] * 12
    assert project.read_bytes() == before


def test_a_seed_repeats_a_plan_and_no_seed_does_not(project):
    assert planned(project, seed=7) == planned(project, seed=7)
    assert planned(project, seed=None).loads != planned(project, seed=None).loads


def test_no_item_is_issued_twice_unless_asked(project):
    first, second = (assign(project, "--to", "ana", "--limit", 8) for _ in range(2))
    assert (second["round"], second["items"], second["left_out"]) == (2, 4, {"already assigned": 8})
    assert len({*items_in(first["files"]["ana"]), *items_in(second["files"]["ana"])}) == 12
    with pytest.raises(InputError, match=r"12 items already assigned.*--again"):
        planned(project, "ben")
    assert planned(project, "ana", aim="again").items == 12
    topped_up = planned(project, aim="top-up", overlap=2)
    assert {load.name: len(load.tasks) for load in topped_up.loads} == {"ben": 6, "chen": 6}


def test_imported_votes_count_towards_the_overlap_and_bar_their_voter(project):
    add_votes(project, "ana", {"q0": 1, "q1": 1})
    add_votes(project, "ben", {"q0": 1})
    add_votes(project, "source", {"q2": 1}, by="reference")
    full, half, referenced = item_ids(project, "q0", "q1", "q2")
    plan = planned(project, "ana,ben")
    assert [times_issued(plan)[item] for item in (full, half, referenced)] == [0, 1, 2]
    assert half not in {task.item for task in plan.loads[0].tasks}
    assert plan.left_out == {"with enough votes": 1}


def test_a_set_that_came_with_votes_gets_a_second_opinion(project):
    for name in ("one", "two"):
        add_votes(project, name, {f"q{n}": 1 for n in range(12)})
    plan = planned(project)
    assert (set(times_issued(plan).values()), plan.items) == ({2}, 12)
    assert "second opinion" in plan.notes[0]
    assert set(times_issued(planned(project, aim="top-up", overlap=3)).values()) == {1}


def test_excluded_and_erased_items_are_never_issued(project):
    gone = item_ids(project, "q1", "q2")
    mark_gold(project, "q1")
    with Study.open(project, write=True) as study:
        decide(study, [Exclusion(target=gone[0], scope="item")])
        redact(study, erasure_of_text(study, "poor answer 2"), reason="private")
    plan = planned(project, aim="again")
    assert times_issued(plan).keys().isdisjoint(gone)
    assert (plan.items, plan.left_out) == (10, {"excluded": 1, "erased": 1})


def test_excluded_and_withdrawn_people_get_no_work(project):
    add_votes(project, "ana", {"q0": 1})
    with Study.open(project, write=True) as study:
        redact(study, erasure_of_annotator(study, ANA), reason="asked")
        decide(study, [Exclusion(target=BEN, scope="annotator")])
    for name, why in [("Ana", "has withdrawn"), ("ben", "is excluded")]:
        with pytest.raises(InputError, match=why):
            planned(project, name)


def test_two_spellings_are_one_person(project):
    add_votes(project, "ana", {"q0": 1})
    add_votes(project, "ben", {"q1": 1})
    with Study.open(project, write=True) as study:
        join_annotators(study, BEN, ANA)
    assert planned(project, "ben").left_out == {"seen by everyone who is named": 2}
    for names in ("ana,ben", "chen, CHEN"):
        with pytest.raises(InputError, match="are one person"):
            planned(project, names)


@pytest.mark.parametrize(
    ("where", "items"),
    [
        ([("Domain", "LAW")], 4),
        ([("domain", "law"), ("domain", "code")], 8),
        ([("domain", "law"), ("language", "ja")], 2),
    ],
)
def test_slices_choose_items(tmp_path, where, items):
    plan = planned(sliced_project(tmp_path / "p.prefpack"), where=tuple(where))
    assert (plan.items, plan.left_out) == (items, {"in other slices": 12 - items})


@pytest.mark.parametrize(
    ("where", "hint"), [(("topic", "law"), "domain, language"), (("domain", "x"), "code")]
)
def test_an_unknown_slice_is_refused_with_the_known_ones(tmp_path, where, hint):
    with pytest.raises(InputError, match=hint):
        planned(sliced_project(tmp_path / "p.prefpack"), where=(where,))


@pytest.mark.parametrize(
    ("rubric", "size", "count"), [("default", 2, 6), ("thumbs", 1, 4), ("instructgpt", 4, 1)]
)
def test_many_responses_are_cut_to_fit_the_rubric(tmp_path, rubric, size, count):
    models = ["w", "x", "y", "z"]
    records = item_records("Q", [f"by {model}" for model in models], models=models, domain="law")
    project = project_of(tmp_path / "p.prefpack", records, rubric)
    result = assign(project, "--to", "ana")
    items = items_in(result["files"]["ana"])
    assert (result["items"], result["notes"]) == (1, [])
    assert len(set(items)) == len(items) == count
    with Study.open(project) as study:
        for item in items:
            (listing,) = [each for _, each in study.pack.read(Listing) if each.item == item]
            authors = [study.generators[id_].model for id_ in to_places(listing.generators, listing.order)]
            texts = [each.text for each in to_places(study.content(item).responses, listing.order)]
            assert texts == [f"by {model}" for model in sorted(authors)]
            assert (len(texts), listing.slices) == (size, (("domain", "law"),))
            assert listing.parent == (records[-1].item if size < 4 else "")
    with pytest.raises(InputError, match=f"{count} (item|pairs|responses) already assigned"):
        planned(project)


def test_pairs_cut_from_an_excluded_item_go_with_it(tmp_path):
    records = item_records("Q", ["a", "b", "c"])
    project = project_of(tmp_path / "p.prefpack", records)
    assign(project, "--to", "ana")
    with Study.open(project, write=True) as study:
        decide(study, [Exclusion(target=records[-1].item, scope="item")])
    with pytest.raises(InputError, match="3 pairs excluded"):
        planned(project, aim="unanswered")


def test_gold_is_a_share_of_the_tasks_and_never_comes_twice(tmp_path):
    project = make_project(tmp_path / "p.prefpack", 42)
    gold = set(mark_gold(project, "q0", "q1", "q2", "q3"))
    assert [load.counts for load in planned(project, "ana,ben").loads] == [{"first": 38, "gold": 2}] * 2
    assert planned(project, "ana", gold=0).loads[0].counts == {"first": 38}
    rounds = [assign(project, "--to", "ana", "--limit", 12, "--gold", "20%") for _ in range(2)]
    seen = [item for each in rounds for item in items_in(each["files"]["ana"]) if item in gold]
    assert sorted(seen) == sorted(gold)
    assert rounds[1]["notes"] == ["ana gets 1 of 3 gold tasks: no more gold is new to them."]


def test_the_right_answer_to_gold_is_as_often_left_as_right(project):
    mark_gold(project, *(f"q{n}" for n in range(6)))
    plan = planned(project, gold=50, overlap=3)
    with Study.open(project) as study:
        for load in plan.loads:
            tasks = [load.tasks[at] for at in load.purposes["gold"]]
            answers = [study.rulings.gold[task.item].verdict.placed(task.shown).strength for task in tasks]
            assert sorted(answers) == [-3] * 3 + [3] * 3


def test_gold_is_bound_to_its_rubric(project):
    (gold,) = mark_gold(project, "q0")
    with Study.open(project, write=True) as study:
        add_rubric(study, replace(load_rubric("default"), guideline="Otherwise."))
    plan = planned(project)
    assert gold not in times_issued(plan)
    assert plan.left_out == {"marked as gold under an earlier rubric": 1}
    with pytest.raises(InputError, match="no gold under the rubric default v2"):
        planned(project, gold=5)


def test_a_qualification_round_is_the_same_gold_for_everyone(project):
    gold = mark_gold(project, "q0", "q1", "q2", "q3")
    files = assign(project, "--to", "ana,ben", "--qualify", "--pass-mark", "75%", "--limit", 3)["files"]
    assert set(items_in(files["ana"])) == set(items_in(files["ben"])) < set(gold)
    merge(project, judge(files["ana"]), judge(files["ben"], prefers_poor))
    with Study.open(project) as study:
        assert {plan.pass_percent for plan in study.plans.values()} == {75}
        assert set(tables_of(study).judgments["purpose"]) == {"qualification"}
    assert planned(project, gold=0).notes == (
        "ben failed the qualification in round 1, and gets work all the same.",
    )


def test_a_repeat_is_no_second_vote(project):
    merge(project, judge(assign(project, "--to", "ana", "--repeat", 20)["files"]["ana"]))
    with Study.open(project) as study:
        assert Counter(tables_of(study).judgments["standing"]) == {"counted": 12, "repeat": 3}


def test_unanswered_tasks_are_reissued_to_someone_who_has_not_judged_them(project):
    files = assign(project, "--to", "ana,ben")["files"]
    merge(project, judge(files["ana"]), judge(files["ben"], tasks=8))
    again = assign(project, "--to", "ana,chen", "--unanswered")["files"]
    assert list(again) == ["chen"]
    assert set(items_in(again["chen"])) == set(items_in(files["ben"])[8:])
    with pytest.raises(InputError, match="12 items with no unanswered task"):
        planned(project, "dee", aim="unanswered", unanswered_by=("ben",))
    merge(project, judge(again["chen"]))
    with pytest.raises(InputError, match="12 items with no unanswered task"):
        planned(project, "dee", aim="unanswered")


@pytest.mark.parametrize(("rule", "overlap", "more"), [("posterior", 2, 1), ("helpsteer", 3, 2)])
def test_unsettled_items_go_to_people_who_have_not_seen_them(project, rule, overlap, more):
    def differs_on_one(content):
        return prefers_poor(content) if "5" in content.prompt.messages[0].content else prefers_good(content)

    files = assign(project, "--to", ",".join(["ana", "ben", "chen"][:overlap]), "--overlap", overlap)["files"]
    merge(project, judge(files.pop("ana"), differs_on_one), *map(judge, files.values()))
    (disputed,) = item_ids(project, "q5")
    everyone = "ana,ben,dee,eli"
    plan = planned(project, everyone, aim="unsettled", rule=rule)
    assert times_issued(plan) == {disputed: more}
    assert all(load.name in ("dee", "eli") and load.counts == {"escalation": 1} for load in plan.loads)
    with pytest.raises(InputError, match=f"1 item at the cap of {overlap} votes"):
        planned(project, everyone, aim="unsettled", rule=rule, max_votes=overlap)
    assign(project, "--to", everyone, "--unsettled", "--rule", rule)
    with pytest.raises(InputError, match="1 item with answers still to come"):
        planned(project, everyone, aim="unsettled", rule=rule)


def test_experts_get_their_slices_and_what_was_passed_on_to_them(tmp_path):
    def passes_one_on(content):
        is_hard = content.prompt.messages[0].content == "Q1"
        return Verdict(abstain="needs_expert") if is_hard else prefers_good(content)

    project = sliced_project(tmp_path / "p.prefpack")
    files = assign(project, "--to", "ana", "--experts", "chen", "--expert-slice", "domain=law")["files"]
    assert set(items_in(files["chen"])) == set(item_ids(project, "q0", "q3", "q6", "q9"))
    assert len(items_in(files["ana"])) == 8
    merge(project, judge(files["ana"], passes_one_on))
    assert planned(project, "ben", aim="unsettled").left_out["waiting for an expert"] == 1
    assert items_in(assign(project, "--experts", "chen")["files"]["chen"]) == item_ids(project, "q1")
    with pytest.raises(InputError, match="1 item waiting for an expert"):
        planned(project, "", experts=("chen", "dee"))


def test_routing_takes_what_judges_left_open_and_an_audit_sample(tmp_path):
    project = make_project(tmp_path / "p.prefpack", 24)
    add_votes(project, "judge", {f"q{n}": (-1, 1 if n < 2 else -1) for n in range(23)}, by="model")
    add_votes(project, "other judge", {"q2": (1, 1)}, by="model")
    left_open = set(item_ids(project, "q0", "q1", "q2"))
    plan = planned(project, "ana", aim="routed", audit=20)
    assert items_for(plan, "routed")["ana"] == left_open
    assert len(items_for(plan, "audit")["ana"] - left_open) == 4
    assert plan.left_out == {
        "decided by model judges or checks": 16,
        "not put to a model judge or a check": 1,
    }
    assert planned(project, "ana", aim="routed", limit=2).loads[0].counts == {"audit": 1, "routed": 1}
    assign(project, "--to", "ana", "--routed")
    with pytest.raises(InputError, match="nothing to issue"):
        planned(project, "ana", aim="routed")
