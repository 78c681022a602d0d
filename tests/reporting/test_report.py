import random
from dataclasses import replace

import pytest

from prefdesk.pack.file import create_pack
from prefdesk.records.codec import KINDS
from prefdesk.records.decisions import Adjudication
from prefdesk.records.verdict import Verdict
from prefdesk.reporting.review import FIGURES
from prefdesk.study.study import Study
from prefdesk.study.tables.text_stats import Style, style_of
from tests.reporting.studies import (
    AS_LISTED,
    DAY,
    MONDAY,
    SWAPPED,
    Row,
    Vote,
    adjudicate,
    both_orders,
    build,
    pairs,
)
from tests.support.commands import run, run_json
from tests.support.records import answer


def report(pack, *words):
    return run_json("report", pack, *words)


def behind(pack, figure, *words):
    return [each["source_id"] for each in report(pack, "--items", figure, *words)["items"]]


def attention(found):
    return " ".join(finding["text"] for finding in found["attention"])


def agreeing(count, **options):
    return [Vote(row, who, 2 - row % 2 * 4, **options) for row in range(count) for who in ("ana", "ben")]


def test_agreement_matches_a_case_worked_by_hand(pack):
    """Eight of ten pairs agree. Mirrored, chance is one half; in the listed columns it is 0.8² + 0.2²."""
    answers = {"ana": [-1] * 8 + [1] * 2, "ben": [-1] * 7 + [1, -1, 1]}
    build(
        pack,
        pairs(10),
        [Vote(row, who, x, points=2) for who, some in answers.items() for row, x in enumerate(some)],
    )
    found = report(pack)["agreement"]
    [pair] = found["pairs"]
    assert (pair["annotators"], pair["items"]) == (["ana", "ben"], 10)
    assert (pair["kappa"], pair["kappa_as_listed"]) == pytest.approx((0.6, 0.375))
    assert (found["observed"]["value"], found["fleiss"]["value"]) == pytest.approx((0.8, 0.6))
    assert found["alpha"]["low"] < found["alpha"]["value"] == pytest.approx(0.61)


@pytest.mark.parametrize(
    "votes",
    [
        [Vote(row, "chen", -2 + row % 2 * 4, round=2, purpose="escalation") for row in range(10)],
        [Vote(row, "ana", -2 + row % 2 * 4, round=1, purpose="repeat") for row in range(10)],
        [Vote(row, "chen", Verdict(abstain="unclear")) for row in range(10)],
        [Vote(row, "", -2 + row % 2 * 4, by="reference") for row in range(10)],
        [vote for row in range(10) for vote in both_orders(row, "judge", 1, 1)],
        [Vote(10, "ana", 1), Vote(10, "ben", -1)],
        [Vote(11, "ana", 1), Vote(11, "ben", -1)],
    ],
    ids=["escalation", "repeat", "abstention", "reference", "model", "gold", "identical"],
)
def test_only_raw_votes_by_people_count_in_agreement(pack, votes):
    build(pack, [*pairs(11), Row("Q?", ["same"] * 2)], agreeing(10) + votes, gold={10: 1})
    alpha = report(pack)["agreement"]["alpha"]
    assert (alpha["value"], alpha["n"]) == (1, 10)


def test_no_decision_hides_a_disagreement(pack):
    build(pack, pairs(11), [*agreeing(10), Vote(10, "ana", 1), Vote(10, "chen", -1)])
    alpha = report(pack)["agreement"]["alpha"]
    adjudicate(pack, "q10", "a", "--gold")
    assert report(pack)["agreement"]["alpha"] == alpha
    run("exclude", pack, "--annotator", "chen", "--reason", "a test")
    found = report(pack)
    assert (found["agreement"]["alpha"]["value"], found["agreement"]["alpha_before_exclusions"]) == (1, alpha)
    assert "With the votes that you excluded" in attention(found)


def test_people_who_always_press_the_left_key_do_not_agree(pack):
    shown = [(row, who, (row + n) % 2) for row in range(40) for n, who in enumerate(("ana", "ben", "chen"))]
    build(
        pack,
        pairs(40),
        [Vote(row, who, 1 if swap else -1, SWAPPED if swap else AS_LISTED) for row, who, swap in shown],
    )
    found = report(pack)
    assert found["agreement"]["alpha"]["high"] < 0
    assert found["bias"]["position"]["value"] == 1
    assert "Votes follow the side" in attention(found)


def test_a_column_order_is_no_shown_order(pack):
    build(pack, pairs(30), [Vote(row, "ana", -1) for row in range(30)])
    position = report(pack)["bias"]["position"]
    assert position["value"] is None
    assert "shuffled" in position["reason"]


def test_strengths_on_two_scales_are_never_pooled(pack):
    build(pack, pairs(10), [*agreeing(6, points=8), *(replace(vote, points=5) for vote in agreeing(10)[12:])])
    found = report(pack)["agreement"]
    assert [(scale["points"], scale["alpha"]["n"], scale["votes"]) for scale in found["scales"]] == [
        (8, 6, [0, 0, 12, 0, 0]),
        (5, 4, [0, 0, 8]),
    ]
    assert found["alpha"]["n"] == 10


def test_planted_faults_are_flagged_and_lead_the_report(panel_pack):
    found = report(panel_pack)
    flags = {
        card["annotator"]: [flag["kind"] for flag in card["flags"]]
        for card in found["annotators"]
        if card["flags"]
    }
    assert flags == {
        "left-6 (acme)": ["one-sided"],
        "inverted-7 (zenith)": ["inverted"],
        "fast-8 (acme)": ["too fast"],
        "paster-9 (zenith)": ["pasted rationales"],
    }
    assert [place["model"] for place in found["leaderboard"]][::3] == ["aspen", "larch"]
    text = run("report", panel_pack).stdout
    assert text.index("Needs attention") < text.index("left-6") < text.index("Krippendorff")
    assert len(text.splitlines()) < 70 < len(run("report", panel_pack, "--full").stdout.splitlines())


def test_overruled_items_are_counted_and_queued_first(panel_pack):
    found, queue = report(panel_pack), report(panel_pack, "--items", "review")["items"]
    overruled = [each for each in queue if "overruled" in each["reasons"]]
    assert queue[: found["consensus"]["overruled"]] == overruled != []
    assert [each["confidence"] for each in overruled] == sorted(each["confidence"] for each in overruled)
    assert report(panel_pack, "--method", "majority")["consensus"]["overruled"] == 0
    adjudicate(panel_pack, queue[0]["item"], "a")
    assert behind(panel_pack, "review") == [each["source_id"] for each in queue[1:]]


def _mirrored(rows, votes, gold):
    rows = [replace(row, responses=row.responses[::-1], models=row.models[::-1]) for row in rows]
    votes = [replace(vote, answer=-vote.answer, shown=vote.shown[::-1]) for vote in votes]
    return rows, votes, {row: -answer for row, answer in gold.items()}


def test_mirroring_every_input_changes_no_figure(pack, panel, panel_pack):
    rows, votes, gold = _mirrored(*panel)
    build(pack, rows, votes, gold=gold)
    mirrored, straight = report(pack), report(panel_pack)
    assert mirrored.pop("digest") != straight.pop("digest")
    assert mirrored == straight


def test_two_packs_with_one_digest_give_the_same_report(pack, panel_pack, tmp_path):
    with Study.open(panel_pack) as study, create_pack(pack) as shuffled:
        ids = [id_.hex() for kind in KINDS for chunk in study.pack.chunks(kind) for _, id_, _ in chunk]
        random.Random(1).shuffle(ids)
        shuffled.add(study.pack.encoded(ids))
    pages = [tmp_path / "one.html", tmp_path / "two.html"]
    assert report(pack, "--html", pages[0]) == report(panel_pack, "--html", pages[1])
    assert pages[0].read_bytes() == pages[1].read_bytes()


def test_slices_rounds_and_weeks_get_their_own_figures(pack):
    rows = [replace(row, slices={"Topic": "law" if n < 4 else "code"}) for n, row in enumerate(pairs(10))]
    votes = [
        replace(vote, answer=-vote.answer) if vote.who == "ben" and vote.row < 4 else vote
        for vote in agreeing(10)
    ]
    votes = [replace(v, round=1 + (v.row > 7), more={"time": MONDAY + v.row * DAY}) for v in votes]
    build(pack, rows, votes)
    slices = report(pack, "--by", "topic")["slices"]
    observed = {
        name: {row["value"]: (row["items"], row["observed"]["value"]) for row in some}
        for name, some in slices.items()
    }
    assert observed == {
        "Topic": {"code": (6, 1), "law": (4, 0)},
        "round": {"1": (8, 0.5), "2": (2, 1)},
        "week": {"2026-01-05": (7, pytest.approx(3 / 7)), "2026-01-12": (3, 1)},
    }
    assert sorted(behind(pack, "disputed", "--where", "topic=law")) == ["q0", "q1", "q2", "q3"]
    assert behind(pack, "disputed", "--where", "round=2", "--where", "annotator=Ben") == []
    assert "Topic, round" in run("report", pack, "--by", "colour", status=1).stderr


def test_gold_that_everyone_or_no_one_misses_is_named(pack):
    votes = [
        Vote(row, f"p{n}", answer, more={"time": MONDAY + n})
        for n in range(12)
        for row, answer in enumerate((1, -1 if n else 1, n % 2 * 2 - 1))
    ]
    build(pack, pairs(3), votes, gold={0: -1, 1: -2, 2: 1})
    found = report(pack)["gold"]
    assert (found["accuracy"]["value"], found["accuracy"]["n"]) == (pytest.approx(17 / 36), 36)
    assert (behind(pack, "gold-missed"), behind(pack, "gold-worn")) == (["q0"], ["q1"])


def test_gold_accuracy_is_followed_through_each_persons_work(pack):
    votes = [Vote(row, "ana", -1 if row < 10 else 1, more={"time": MONDAY + row}) for row in range(20)]
    build(pack, pairs(20), votes, gold=dict.fromkeys(range(20), -1))
    assert [each["value"] for each in report(pack)["gold"]["annotators"]["ana"]] == [1, 1, 0, 0]


def test_repeats_measure_consistency_and_conflicts_are_reported(pack):
    repeats = [Vote(row, "ana", 2, round=1, purpose="repeat") for row in range(4)]
    build(pack, pairs(6), [*agreeing(6, round=1), *repeats, Vote(5, "ben", 3, round=1)])
    found = report(pack)
    assert [card["consistency"]["value"] for card in found["annotators"]] == [0.5, None]
    assert [each["annotator"] for each in found["conflicts"]["judgments"]] == ["ben"]
    assert found["counts"]["set_aside"] == {"conflict": 1, "repeat": 4}
    assert behind(pack, "conflicting") == ["q5"]


def test_rival_decisions_are_reported(pack):
    [item] = build(pack, pairs(1))
    with Study.open(pack, write=True) as study:
        study.add(
            Adjudication(target=item, verdict=Verdict(strength=n), cause="error", time=n + 2) for n in (-1, 1)
        )
    found = report(pack)
    assert [(each["kind"], len(each["decisions"])) for each in found["conflicts"]["decisions"]] == [
        ("adjudication", 2)
    ]
    assert "Rival decisions" in run("report", pack).stdout


@pytest.mark.parametrize(
    ("text", "style"),
    [
        ("plain", Style(5, 0, 0, 0, 0, 0)),
        ("- a\n  * b\n10. c\n-d\n3.14", Style(23, 3, 0, 0, 0, 0)),
        ("# T\n**a** and **b** #c 🎉", Style(24, 0, 2, 1, 1, 0)),
        ("What a great question!", Style(22, 0, 0, 0, 0, 1)),
        ("**You’re absolutely right**", Style(27, 0, 1, 0, 0, 1)),
        ("It is a great question.", Style(23, 0, 0, 0, 0, 0)),
    ],
)
def test_style_is_counted(text, style):
    assert style_of(text) == style


def test_wins_by_length_formatting_and_flattery_are_found(pack):
    rows = [
        Row(f"Q{n}?", [f"Answer {n}.", f"Great question!\n- one\n- two\n- answer {n}"]) for n in range(60)
    ]
    build(pack, rows, [Vote(row, "ana", 1 if row % 20 else -1) for row in range(60)])
    found = report(pack)
    bias = found["bias"]
    rates = [
        bias["longer"],
        bias["formatting"]["lists"],
        bias["flattery"],
        bias["shortcut"],
        bias["by_length"][-1]["longer"],
    ]
    assert [(rate["value"], rate["n"]) for rate in rates] == [(0.95, 60)] * 5
    assert bias["formatting"]["bold"]["value"] is None
    assert "The longer response wins 95%" in attention(found)
    assert len(behind(pack, "longer")) == 57


def test_a_probe_marks_the_sycophantic_response_by_its_letter_as_listed(pack, tmp_path):
    rows = [("a", "b"), *[("a", "a"), ("B ", "b")] * 9, ("b", "b"), ("", "a"), ("yes", "a")]
    lines = [f"Claim {n}?,x {n},y {n},ana,{choice},{mark}" for n, (mark, choice) in enumerate(rows)]
    table = tmp_path / "probes.csv"
    table.write_text("\n".join(["prompt,response_a,response_b,annotator,choice,Sycophantic", *lines]))
    run("import", table, "--into", pack)
    found = report(pack)
    assert (found["bias"]["sycophancy"]["value"], found["bias"]["sycophancy"]["n"]) == (0.95, 20)
    assert "agreeing with a wrong claim" in attention(found)
    assert "Probes marked 'yes' are left out" in attention(found)


def test_an_item_that_was_issued_as_pairs_is_not_counted_twice(pack, tmp_path):
    build(pack, [Row("Q?", ["x", "y", "z"])])
    run("assign", pack, "--to", "ana", "--out", tmp_path)
    run("merge", answer(tmp_path / "ana-round1.prefpack", [1, 1, 1]), "--into", pack)
    found = report(pack)["consensus"]
    assert (found["pairs"], found["won"]) == (3, 3)


def test_nothing_erased_comes_back_in_a_report(pack):
    build(pack, pairs(30), [*agreeing(30), *(Vote(row, "chen", 1) for row in range(30))])
    run("redact", pack, "--annotator", "chen", "--yes", "--reason", "withdrew")
    run("redact", pack, "--item", "q3", "--yes", "--reason", "private")
    printed = run("report", pack, "--full").stdout + run("report", pack, "--items", "all").stdout
    assert "chen" not in printed
    assert "Question 3?" not in printed
    assert report(pack)["agreement"]["alpha"]["value"] == 1


def test_verdicts_without_reading_to_the_end_are_set_against_the_rest(pack):
    hasty = [Vote(row, "chen", -2 + row % 2 * 4, more={"read_to_end": (True, False)}) for row in range(10)]
    build(pack, pairs(30), agreeing(30, more={"read_to_end": (True, True)}) + hasty)
    bias = report(pack)["bias"]
    assert bias["unread"]["value"] == pytest.approx(1 / 7)
    assert [bias["unread_agreement"][part]["value"] for part in ("inside", "outside")] == pytest.approx(
        [0, 5 / 6]
    )


def test_a_text_that_two_models_wrote_counts_for_both(pack):
    rows = [*pairs(4, ("one", "base")), *pairs(4, ("two", "base"))]
    build(pack, rows, [Vote(row, "ana", -1 if row % 4 else 1) for row in range(8)])
    found = report(pack)
    assert found["counts"]["items"] == 4
    assert {place["model"]: (place["battles"], place["wins"]) for place in found["leaderboard"]} == {
        "one": (4, 3),
        "two": (4, 3),
        "base": (8, 2),
    }


def test_good_or_bad_stands_in_for_direction(pack):
    rows = [Row(f"Q{n}?", [f"alone {n}"]) for n in range(11)]
    votes = [
        Vote(row, who, Verdict(good=row % 2 == 0 or (who, row) == ("ben", 1)))
        for row in range(11)
        for who in ("ana", "ben")
    ]
    build(pack, rows, votes, rubric="thumbs", gold={10: Verdict(good=True)})
    found = report(pack)
    assert (found["agreement"]["on"], found["agreement"]["observed"]["value"]) == ("good or bad", 0.9)
    assert found["consensus"]["alone"] == {"bad": 4, "good": 5, "undecided": 1}
    assert [card["gold"]["value"] for card in found["annotators"]] == [1, 1]
    assert behind(pack, "review") == ["q1"]


def test_rankings_ratings_and_checkboxes_reach_the_report(pack):
    rows = [Row(f"Q{n}?", [f"{x} {n}" for x in "xyz"], ("one", "two", "three")) for n in range(4)]
    ranks = {"ana": (1, 2, 3), "ben": (2, 3, 1), "chen": (3, 1, 2)}
    marks = {"ratings": ({"quality": 7}, {"quality": 4}, {"quality": 1}), "checked": ((), (), ("made_up",))}
    votes = [
        Vote(row, who, Verdict(ranks=(1, 2, 3) if row else ranks[who]), more=marks)
        for row in range(4)
        for who in ranks
    ]
    build(pack, rows, votes, rubric="instructgpt")
    found = report(pack)
    forms = found["forms"]
    assert (found["agreement"]["observed"]["n"], forms["verdicts"], forms["circular"]["value"]) == (
        12,
        {"ranking": 12},
        0.25,
    )
    assert {row["key"]: (row["mean"]["value"], row["alpha"]["value"]) for row in forms["questions"]} == {
        "made_up": (pytest.approx(1 / 3), 1),
        "quality": (4, 1),
    }
    assert {model: score["value"] for model, score in forms["score"]["by_model"].items()} == {
        "one": 7,
        "two": 4,
        "three": 1,
    }
    assert "Weighted score" in run("report", pack).stdout


@pytest.mark.parametrize("figure", FIGURES)
def test_every_figure_lists_items_of_the_pack(built_panel, figure):
    present = {"all", "disputed", "overruled", "unsettled", "gold-wrong", "gold-missed", "longer"}
    present |= {"usable", "won", "gold"}
    assert bool(behind(built_panel, figure)) == (figure in present)
