import random

import pytest

from prefdesk.options.exports import ExportOptions
from prefdesk.records.codec import record_id
from prefdesk.records.types import Judgment, Listing, Sitting, annotator_named
from prefdesk.records.verdict import Verdict
from prefdesk.release.history import record_release
from prefdesk.release.publish.gates import check_gates, gates_of
from prefdesk.release.publish.scope import Scope
from prefdesk.release.select.selection import Selector, release_records
from prefdesk.study.decisions.settings import change_setting
from prefdesk.study.rubrics import add_rubric, load_rubric
from prefdesk.study.study import Study
from tests.support.commands import run_json
from tests.support.records import item_records
from tests.support.releases import add_items, add_round, words

ORDERS = ((0, 1), (1, 0))


@pytest.fixture
def study(tmp_path):
    with Study.open_or_create(tmp_path / "study.prefpack") as study:
        add_rubric(study, load_rubric("default"))
        yield study


def honest(rng, sign, shown):
    return Verdict(strength=2 * sign)


def fill(study, pairs, judge=honest, *, padding=0, seed=0, **slices):
    """Pairs that two people see in opposite orders. Neither length nor generator tells the better one."""
    rng = random.Random(seed)
    texts = [
        (words(rng, 8), words(rng, rng.randint(3, 9) + padding), words(rng, rng.randint(3, 9)))
        for _ in range(pairs)
    ]
    items = add_items(study, texts, **slices)
    if not padding:
        items = [(item, rng.choice((-1, 1))) for item, _ in items]
    for side, name in enumerate(("ana", "ben")):
        shown = [ORDERS[(n + side) % 2] for n in range(pairs)]
        answers = [
            (item, order, judge(rng, sign, order)) for (item, sign), order in zip(items, shown, strict=True)
        ]
        add_round(study, annotator_named(name), answers)
    return items


def gate(study, key, **options):
    scope = Scope([Selector(study).select(ExportOptions(**options))])
    return next(each for each in gates_of(scope) if each.key == key)


def test_a_sound_study_passes_all_seven(study):
    fill(study, 400, domain="law")
    change_setting(study, "policy", "big")
    change_setting(study, "target_mix", "Domain=LAW:1")
    assert [each.status for each in check_gates(study)] == ["pass"] * 7


def test_nothing_passes_without_evidence(study):
    add_items(study, [("Why?", "So.", "Thus.")])
    assert [each.status for each in check_gates(study)] == ["unknown"] * 7


def test_a_few_good_votes_prove_little(study):
    fill(study, 6)
    assert {gate(study, key).status for key in ("coverage", "policy", "order", "shortcuts")} == {"unknown"}


@pytest.mark.parametrize(
    ("mix", "status", "evidence"),
    [
        ("domain=law:0.7", "pass", "domain=law: 15 of 20 rows (75.0%)"),
        ("domain=law:0.5", "fail", "the target is 50% ± 10%"),
        ("domain=law:0.75,domain=art:0.05", "fail", "domain=art: 0 of 20 rows"),
        ("worker=ana:0.75", "pass", "Target 1, on an extra column: 15 of 20"),
    ],
)
def test_coverage(study, mix, status, evidence):
    fill(study, 15, domain="law", worker="ana")
    fill(study, 5, seed=1, domain="code")
    change_setting(study, "target_mix", mix)
    found = gate(study, "coverage")
    assert (found.status, evidence in found.evidence[0]) == (status, True)


def test_responses_of_unknown_origin_neither_pass_nor_fail_the_policy(study):
    fill(study, 4)
    change_setting(study, "policy", "other")
    assert gate(study, "policy").status == "fail"
    for n in range(4):
        records = item_records(f"Question {n}?", ["Yes.", "No."])
        study.add(records)
        add_round(study, annotator_named("ana"), [(records[-1].item, (0, 1), Verdict(strength=1))])
    found = gate(study, "policy")
    assert (found.status, "No generator is recorded for 8" in found.evidence[0]) == ("unknown", True)


@pytest.mark.parametrize(
    ("judge", "evidence"),
    [
        (lambda rng, sign, shown: Verdict(strength=rng.choice((-2, 2))), "domain=code: α is"),
        (lambda rng, sign, shown: Verdict(abstain="both_bad"), "domain=code: 100.0% abstentions"),
    ],
)
def test_one_bad_slice_fails_even_if_its_rows_are_filtered_out(study, judge, evidence):
    fill(study, 200, domain="law")
    fill(study, 40, judge, seed=1, domain="code")
    found = gate(study, "quality", min_agreement=1)
    assert (found.status, found.evidence[0].startswith(evidence)) == ("fail", True)
    assert gate(study, "quality", where=(("domain", "law"),)).status == "pass"


def test_a_lean_to_one_side_fails_and_stops_the_check(tmp_path):
    def left(rng, sign, shown):
        return Verdict(strength=-1).stored(shown) if rng.random() < 0.5 else honest(rng, sign, shown)

    with Study.open_or_create(tmp_path / "lean.prefpack") as study:
        add_rubric(study, load_rubric("default"))
        fill(study, 60, left)
    gates = run_json("report", tmp_path / "lean.prefpack", "--check", status=1)["gates"]
    assert [each["status"] for each in gates if each["key"] == "order"] == ["fail"]


def test_shortcuts_are_measured_on_the_rows_that_go_out(study):
    fill(study, 100, domain="fair")
    fill(study, 300, padding=20, seed=1, domain="padded")
    assert gate(study, "shortcuts").status == "fail"
    assert gate(study, "shortcuts", where=(("domain", "fair"),)).status == "pass"
    assert "longer response wins: 50.0%" in " ".join(gate(study, "shortcuts", balance_length=True).evidence)


def test_one_conversation_in_two_released_splits_fails(study):
    fill(study, 20)
    selection = Selector(study).select(ExportOptions())
    record_release(study, *release_records([selection], {}))
    assert gate(study, "splits").status == "pass"
    for split in ("train", "test"):
        item = selection.items.filter(split=split)["id"][0]
        study.add([Listing(item, (0, 1), conversation="one")])
    found = gate(study, "splits")
    assert (found.status, found.evidence[0].startswith("2 items")) == ("fail", True)


def test_rows_without_a_source_or_a_delivery_are_not_traceable(study):
    *records, listing = item_records("Why?", ["So.", "Thus."])
    sitting = Sitting(points=3)
    study.add([*records, sitting, Judgment(record_id(sitting), listing.item, Verdict(strength=1))])
    found = gate(study, "lineage")
    assert (found.status, [line[:11] for line in found.evidence]) == ("fail", ["No source r", "No delivery"])
