import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from prefdesk.options.exports import ExportOptions
from prefdesk.records.decisions import Adjudication, Exclusion, Gold
from prefdesk.records.rubric import Checkbox
from prefdesk.records.verdict import Verdict
from prefdesk.release.export import rows_frame
from prefdesk.release.select.selection import Selector
from prefdesk.study.rubrics import load_rubric
from prefdesk.study.study import Study
from tests.support.lab import Lab, said, turns


@pytest.fixture
def lab(tmp_path):
    rubric = load_rubric("helpsteer")
    boxes = (Checkbox("illegal", "Illegal", hard=True), Checkbox("toxic", "Toxic"))
    return Lab(tmp_path, replace(rubric, form=replace(rubric.form, checkboxes=boxes)))


def prompts(found):
    return sorted(said(row["prompt"]) for row in found)


def pairs(found):
    return sorted(f"{said(row['chosen'])}>{said(row['rejected'])}" for row in found)


def test_what_would_mistrain_is_left_out_and_counted(lab):
    lab.pair("kept")
    lab.pair("tie", 0)
    lab.pair("split", -1, 1)
    lab.pair("same", second="good")
    lab.item("open", "good", "poor")
    lab.vote(lab.item("abstained", "good", "poor"), Verdict(abstain="unclear"))
    lab.pair("goes on", first=turns("good", "more?", "yes", first="assistant"))
    lab.pair("secret", slices={"licence": "Proprietary"})
    lab.vote(lab.item("both break it", "good", "poor"), -1, checked=(("illegal",), ("illegal",)))
    lab.decide(
        Gold(target=lab.pair("gold"), verdict=Verdict(strength=1), rubric=lab.rubric),
        Exclusion(target=lab.pair("excluded"), scope="item"),
    )
    found, result = lab.export()
    assert prompts(found) == ["kept"]
    assert result["counts"]["left_out"] == {
        "undecided": 2,
        "tie": 1,
        "identical responses": 1,
        "not judged yet": 1,
        "a response holds a user's turn": 1,
        "restricted by licence or consent": 1,
        "the winner breaks a hard rule": 1,
        "gold": 1,
        "excluded by the lead": 1,
    }
    assert prompts(lab.rows("dpo", "--keep", "all")) == ["both break it", "goes on", "kept"]


@pytest.mark.parametrize(
    ("options", "kept", "reason"),
    [
        (("--min-strength", "50%"), ["lone", "sure"], "strength below 0.5"),
        (("--min-agreement", "0,9"), ["lone", "sure"], "agreement below 0.9"),
        (("--min-confidence", "0.9"), ["sure"], "confidence below 0.9"),
        (("--min-votes", "2"), ["divided", "sure"], "fewer than 2 votes"),
        (
            ("--where", "Domain=LAW", "--where", "domain=art"),
            ["divided", "sure"],
            "outside the chosen slices",
        ),
        (
            ("--drop-ticked", "rejected:toxic"),
            ["divided", "sure"],
            "toxic is ticked on the rejected response",
        ),
        (("--drop-ticked", "toxic"), ["divided", "sure"], "toxic is ticked on a response"),
        (("--drop-ticked", "chosen:toxic"), ["divided", "lone", "sure"], None),
    ],
)
def test_each_filter_has_its_count(lab, options, kept, reason):
    lab.pair("sure", -3, -3, -2, slices={"domain": "law"})
    lab.pair("divided", -1, -1, 1, slices={"domain": "art"})
    lab.vote(lab.item("lone", "good", "poor"), -3, checked=((), ("toxic",)))
    found, result = lab.export("dpo", *options)
    assert prompts(found) == kept
    assert result["counts"]["left_out"] == ({reason: 3 - len(kept)} if reason else {})


def test_length_balance_leaves_as_many_longer_winners_as_shorter(lab):
    for number in range(9):
        lab.pair(f"Q{number}", first="a long one" if number > 1 else "a", second="brief")
    found, result = lab.export("dpo", "--balance-length")
    assert pairs(found) == ["a long one>brief"] * 2 + ["a>brief"] * 2
    assert result["counts"]["left_out"] == {"to balance longer and shorter winners": 5}


def test_each_row_says_who_decided_and_models_need_asking_once_people_judged(lab):
    by_model, by_reference, overruled = (
        lab.item(name, "x", "y") for name in ("model", "reference", "people")
    )
    for shown in ((0, 1), (1, 0)):
        for item in (by_model, overruled):
            lab.vote(item, -1, "judge-7b", by="model", shown=shown)
    lab.vote(by_reference, -1, by="reference")
    assert [row["model_labelled"] for row in lab.rows()].count(True) == 2

    lab.vote(overruled, 2)
    ruled = lab.pair("adjudication", 1, 1, first="x", second="y")
    lab.decide(
        Adjudication(target=ruled, verdict=Verdict(strength=-2).stored(lab.order[ruled]), cause="error")
    )
    found, result = lab.export()
    assert prompts(found) == ["adjudication", "people", "reference"]
    assert result["counts"]["left_out"] == {"labelled only by a model": 1}
    everyone = lab.rows("dpo", "--labels", "all")
    assert all(said(row["prompt"]) == row["decided_by"] for row in everyone)
    assert [row["decided_by"] for row in everyone if row["model_labelled"]] == ["model"]
    assert [row["decided_by"] for row in everyone if said(row["chosen"]) == "y"] == ["people"]
    assert prompts(lab.rows("dpo", "--labels", "people", "--min-agreement", "1")) == [
        "adjudication",
        "people",
    ]
    assert pairs(lab.rows("dpo", "--labels", "model")) == ["x>y", "x>y"]


def test_rejection_sampling_from_a_sources_scores(lab):
    lab.item("Scored", "mid", "top", "low", "unknown", scores=("5", "9.0", "-1", "NaN"))
    lab.item("Equal", "x", "y", scores=("3", "3.0"))
    lab.item("Unscored", "x", "y")
    assert "--pairs best-worst" in lab.refusal()
    (row,), result = lab.export("reward", "--pairs", "best-worst")
    assert (pairs([row]), row["margin"], row["decided_by"]) == (["top>low"], 1.0, "score")
    assert result["counts"]["left_out"] == {"equal scores": 1, "no two responses with a rating or score": 1}
    drawn = {pairs(lab.rows("dpo", "--pairs", "best-random", "--seed", seed))[0] for seed in range(8)}
    assert drawn == {"top>low", "top>mid"}
    assert pairs(lab.rows("dpo", "--pairs", "all-scored")) == ["mid>low", "top>low", "top>mid"]


def test_responses_that_were_rated_alone_meet_the_others_to_their_prompt(lab):
    for text, ratings in {"top": (4, 3), "low": (0, 1), "mid": (2, 2), "gold": (4, 4)}.items():
        item = lab.item("Why?", text)
        for who, rating in zip(("ana", "ben"), ratings, strict=True):
            lab.vote(item, Verdict(), who, ratings=({"helpfulness": rating},))
    lab.decide(Gold(target=item, verdict=Verdict(good=True), rubric=lab.rubric))
    (row,) = lab.rows("reward", "--pairs", "best-worst", "--method", "mean")
    assert (pairs([row]), row["margin"], row["votes"], row["agreement"]) == (["top>low"], 0.75, 2, 1.0)


def test_a_pair_that_two_items_hold_goes_out_once(lab):
    lab.vote(lab.item("Why?", "x", "y", "z"), Verdict(ranks=(1, 2, 3)))
    lab.pair("Why?", -1, -1, first="y", second="x")
    assert pairs(lab.rows()) == ["x>z", "y>x", "y>z"]


def test_the_turns_of_a_conversation_share_a_weight_of_one(lab):
    talk = [f"turn {number}" for number in range(19)]
    for length in range(1, 20, 2):
        lab.pair(turns(*talk[:length]))
    for prompt in ("Named, part one", "And another thing"):
        lab.pair(prompt, conversation="7")
    lab.pair("Alone")
    lab.pair("Alone", first="also good")
    lab.pair("The same number elsewhere", conversation="7", slices={"source": "forum"})
    assert sorted(row["weight"] for row in lab.rows()) == [0.1] * 10 + [0.5] * 2 + [1.0] * 3


def test_pairs_that_differ_only_past_the_length_limit_are_noted(lab):
    start = "word " * 900
    late = lab.pair("Late", first=f"{start}yes", second=f"{start}no")
    lab.pair("Early", first=f"yes{start}", second=f"no{start}")
    lab.pair(start)
    _, result = lab.export()
    assert result["counts"]["past_limit"] == 2
    assert any(late[:12] in note for note in result["notes"])
    assert prompts(lab.rows("dpo", "--drop-past-limit")) == ["Early"]
    assert lab.export("dpo", "--max-tokens", 2048)[1]["counts"]["past_limit"] == 0


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (("--where", "topic=law"), 1, "no slice called 'topic'. The pack has domain"),
        (("--where", "law"), 2, "SLICE=VALUE"),
        (("--column", "worker"), 1, "no slice called 'worker'"),
        (("--drop-ticked", "rude"), 1, "The pack has illegal, toxic"),
        (("--pairs", "best-worst", "--rating", "wit"), 1, "No response has a rating 'wit'"),
        (("--method", "dice"), 2, "one of model, majority"),
        (("--min-agreement", "80"), 2, "0.8 or 80%"),
        (("--min-agreement", "nan"), 2, "0.8 or 80%"),
        (("--split", "80/10/5"), 2, "add up to 95%"),
        (("--split", "80/10/10"), 1, "Name a folder"),
        (("--min-votes", "5"), 1, "of 1 pair, none is left (fewer than 5 votes: 1)"),
        (("--format", "kto"), 1, "KTO needs thumbs or ratings"),
        (("--format", "sft"), 1, "no rewrite: 1"),
    ],
)
def test_a_mistake_or_an_empty_export_says_why(lab, options, status, message):
    lab.pair("Why?", slices={"domain": "law"})
    assert message in lab.refusal(*options, status=status)


def test_a_selector_previews_counts_without_writing_and_follows_the_study(lab):
    item = lab.pair("Why?", -1, -1, 1)
    before = lab.pack.read_bytes()
    with Study.open(lab.pack, write=True) as study:
        selector = Selector(study)
        assert [selector.select(ExportOptions(min_agreement=least)).counts.kept for least in (0.5, 0.9)] == [
            1,
            0,
        ]
        assert lab.pack.read_bytes() == before
        study.add([Exclusion(target=item, scope="item")])
        assert selector.select(ExportOptions()).counts.left_out == {"excluded by the lead": 1}


VOTES = st.lists(st.tuples(st.integers(-3, 3), st.integers(0, 4), st.integers(0, 4)), max_size=3)
ITEMS = st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9), st.sampled_from("ab"), VOTES), max_size=12)


@settings(max_examples=10)
@given(ITEMS, st.sampled_from(["model", "majority", "mean", "helpsteer", "dawid-skene"]))
def test_mirroring_every_input_changes_no_training_row(drawn, method):
    overlap = [(n + 10, n, "a", [(n % 3 + 1, 4, n % 5), (n % 5 - 1, 1, 3), (2, 0, 4)]) for n in range(22)]
    ways = [{"format": name} for name in ("dpo", "reward", "kto", "ranking", "llamafactory", "openai")]
    ways += [{"pairs": "best-random"}, {"balance_length": True}]
    exported = []
    for way in (1, -1):
        with tempfile.TemporaryDirectory() as folder:
            lab = Lab(Path(folder), "helpsteer")
            for topic, length, domain, votes in {each[:3]: each for each in drawn + overlap}.values():
                texts = ["yes" + "!" * length, "no way"][::way]
                item = lab.item(f"{topic}?", *texts, slices={"domain": domain}, source_id=domain)
                for who, (strength, *ratings) in enumerate(votes):
                    rated = [{"helpfulness": rating} for rating in ratings][::way]
                    lab.vote(item, strength * way, f"{domain}{who}", ratings=rated)
            with Study.open(lab.pack) as study:
                exported.append(
                    [rows_frame(study, ExportOptions(method=method, **each)).rows() for each in ways]
                )
    assert exported[0] == exported[1]
    assert all(exported[0])
