"""Whole studies as a notebook would run them."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
from polars import col

import prefdesk
from prefdesk.cli.main import MODULES
from tests.support.commands import run, run_json
from tests.support.endpoint import fair_judge, stand_in
from tests.support.rounds import judge


def test_pandalm_goes_from_a_frame_to_a_dry_run_publish_with_no_other_file(
    datasets_dir, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    source = pd.DataFrame(
        json.loads((datasets_dir / "pandalm" / "testset-v1.json").read_text(encoding="utf-8"))
    )
    study = prefdesk.open("pandalm.prefpack")
    study.import_(source)
    assert repr(study) == "<Project pandalm.prefpack: 863 items, 863 pairs, 2,997 judgments, 3 annotators>"

    votes = study.votes(counted_only=False, texts=True)
    assert (len(votes), sorted(votes["annotator"].unique())) == (
        2997,
        ["annotator1", "annotator2", "annotator3"],
    )
    given = {
        (name, str(row[f"response{row[name]}"]), str(row[f"response{3 - row[name]}"]))
        for row in source.to_dict("records")
        for name in ("annotator1", "annotator2", "annotator3")
        if row[name] and isinstance(row["response1"], str) and isinstance(row["response2"], str)
    }
    wins = [
        votes.filter(winner=side).select("annotator", f"response_{side}", f"response_{other}")
        for side, other in ("ab", "ba")
    ]
    assert given <= {row for each in wins for row in each.iter_rows()}

    assert study.report().agreement.alpha.value == pytest.approx(0.861, abs=0.01)
    assert study.annotators()["agreement"].min() > 0.9

    pairs = study.pairs("majority", texts=True)
    lengths = [col(f"response_{side}").str.len_chars().alias(f"score_{side}") for side in "ab"]
    study.import_(pairs.select("item", *lengths), judge="length")
    (length,) = study.report("majority").judges
    decided = pairs.with_columns(lengths).filter(col("winner") != "undecided", ~col("identical"))
    sides = col("winner").replace_strict({"a": -1, "tie": 0, "b": 1})
    expected = decided.select((sides == (col("score_b").cast(int) - col("score_a")).sign()).mean()).item()
    assert length.comparisons[0].accuracy.value == pytest.approx(expected)

    disputed = study.items("disputed")["item"]
    assert study.assign(to="dee", items=disputed, aim="again", dry_run=True).tasks == {"dee": len(disputed)}
    study.adjudicate(disputed[0], "b", cause="ambiguity", reason="A simulated ruling.", who="lead")
    assert study.pairs().filter(item=disputed[0])["winner", "decided_by"].row(0) == ("b", "adjudication")

    rows = study.rows("dpo", strings=True, min_agreement=1)
    won = study.pairs(texts=True).join(rows.select("item", "chosen"), on="item")
    assert len(won) == len(rows) > 500
    assert (
        won.select(pl.when(winner="a").then("response_a").otherwise("response_b") == col("chosen"))
        .to_series()
        .all()
    )

    published = study.publish("lab/pandalm", "apache-2.0", dry_run=True, min_agreement=1, strings=True)
    assert published.counts["dpo"].kept == len(rows)
    assert (published.upload, "apache-2.0" in published.card, "annotator1" in published.card) == (
        None,
        True,
        False,
    )
    assert [path.name for path in tmp_path.iterdir()] == ["pandalm.prefpack"]


def three_way(count):
    return [
        {"id": f"q{n}", "prompt": f"Question {n}?", "domain": ("law", "code")[n % 2]}
        | {
            f"response_{side}": f"{word} answer {n}"
            for side, word in zip("abc", ("poor", "good", "bad"), strict=True)
        }
        | {f"model_{side}": model for side, model in zip("abc", ("small", "big", "tiny"), strict=True)}
        for n in range(count)
    ]


@pytest.fixture
def study(tmp_path):
    """Four items of three responses, whose pairs ana and ben have judged. The big model's is the good one."""
    study = prefdesk.open(tmp_path / "study.prefpack")
    study.import_(three_way(4))
    files = study.assign(tmp_path / "round1", to="ana,ben", seed=1).files
    for file in files:
        judge(file)
    assert not study.merge(files).refused
    return study


def test_frames_name_the_winner_as_the_source_listed_it(study):
    for frame, each in ((study.votes(texts=True), 2), (study.pairs(texts=True), 1)):
        assert frame["source_id", "a", "b"].unique(maintain_order=True).rows()[:3] == [
            ("q0", 0, 1),
            ("q0", 0, 2),
            ("q0", 1, 2),
        ]
        with_big = frame.filter((col("model_a") == "big") | (col("model_b") == "big"))
        assert len(with_big) == 8 * each
        for row in with_big.iter_rows(named=True):
            side = row["winner"]
            assert (row[f"model_{side}"], row[f"response_{side}"][:4]) == ("big", "good")
            assert (row["strength"] < 0) == (side == "a")
        assert frame.filter(source_id="q1")["domain"].unique().to_list() == ["code"]


def test_the_side_shown_first_is_the_one_that_trace_gives(study):
    traced = {(each.annotator, each.on): each.shown for each in study.trace("q2").judgments}
    for row in study.votes().filter(source_id="q2").iter_rows(named=True):
        letters = {side: "abc"[row[side]] for side in "ab"}
        assert traced[row["annotator"], " ".join(letters.values())][0] == letters[row["shown_first"]]


def test_decisions_show_in_the_frames_and_can_be_undone(study):
    study.gold("q0/1-2", "b")
    study.exclude(item="q1", reason="A broken prompt.")
    study.exclude(annotator="ben", reason="Left.")
    assert study.items()["status", "judgments"].rows() == [
        ("gold", 3),
        ("excluded", 0),
        ("open", 3),
        ("open", 3),
    ]
    assert study.pairs().filter(source_id="q0")["gold"].to_list() == ["b", None, None]
    assert set(study.rows("votes", counted_only=True)["item"]) == set(
        study.items().filter(status="open")["item"]
    )
    assert study.judgments(counted_only=False)["standing"].value_counts(sort=True).rows() == [
        ("excluded", 15),
        ("counted", 9),
    ]
    for decision in study.decisions():
        study.undo(decision)
    assert (study.info().counts.usable, len(study.votes())) == (4, 24)


def test_a_withdrawn_annotator_is_in_no_frame(study):
    study.redact(annotator="ben")
    for frame in (study.votes(counted_only=False), study.judgments(counted_only=False), study.annotators()):
        assert frame["annotator"].unique().to_list() == ["ana"]


def test_a_project_sees_what_a_command_wrote_meanwhile(study):
    assert len(study.votes()) == 24
    run("exclude", study.path, "--annotator", "ana", "--reason", "Left.")
    assert len(study.votes()) == 12
    study.set("min_alpha", 0.5)
    study.set("target_mix", {"domain=law": 0.5})
    assert run_json("set", study.path)["target_mix"] == {"domain=law": 0.5}
    assert (study.settings().min_alpha, study.verify().past_seal) == (0.5, 0)


def test_a_slice_never_hides_a_column(tmp_path):
    study = prefdesk.open(tmp_path / "study.prefpack")
    study.import_([{"prompt": "Q?", "response_a": "x", "response_b": "y", "overruled": "maybe"}])
    assert study.pairs()["overruled", "slice_overruled", "winner"].rows() == [(False, "maybe", None)]
    assert [len(each) for each in (study.votes(), study.judgments(), study.marks(), study.annotators())] == [
        0
    ] * 4


def test_marks_go_by_the_place_in_the_source(tmp_path):
    study = prefdesk.open(tmp_path / "study.prefpack")
    rows = [
        {"prompt": f"Q{n}?", "response_a": "x", "response_b": "y", "model_a": "m", "model_b": "n"}
        | {
            "annotator": "ana",
            "choice": "a",
            "a_helpfulness": 4,
            "b_helpfulness": 1,
            "rationale": f"Why {n}.",
        }
        for n in range(6)
    ]
    study.import_(rows, rubric="helpsteer")
    assert study.marks()["response", "model", "question", "value"].unique().sort("response").rows() == [
        (0, "m", "helpfulness", 4),
        (1, "n", "helpfulness", 1),
    ]
    assert study.judgments()["rationale"].to_list() == [f"Why {n}." for n in range(6)]


def test_models_and_releases_have_their_methods(study, tmp_path):
    with stand_in(fair_judge) as endpoint:
        assert study.judge(endpoint=endpoint.url, model="judge", where={"domain": "law"}).outcomes
    assert len(study.votes().filter(by="model")) == 12
    assert study.check(scorer=lambda prompt, response, columns: response.startswith("good")).added
    with stand_in() as endpoint:
        assert study.generate([{"prompt": "A new one?"}], endpoint=endpoint.url, model="writer").added == 1
    assert study.export(tmp_path / "out", format="reward").release == 1
    assert study.verify_release(tmp_path / "out").ok
    study.salvage(tmp_path / "copy.prefpack")
    assert study.diff(tmp_path / "copy.prefpack").same


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda study: study.assign(to="ana"), "folder"),
        (lambda study: study.assign(to="ana", aim="unsettled", overlap=3, dry_run=True), "overlap"),
        (lambda study: study.adjudicate("q0", "a", cause="typo", reason="r", who="w"), "not a cause"),
        (lambda study: study.gold("q0/1-2", "a", strength=-2), "strength"),
        (lambda study: study.gold("q0/1-4", "a"), "which has 3"),
        (lambda study: study.exclude(reason="r"), "Name an annotator"),
        (lambda study: study.redact(), "one thing"),
        (lambda study: study.adjudicate("q0/3-1", "a", cause="error", reason="r", who="w"), "/1-3"),
        (lambda study: study.merge("lost.prefpack"), "lost.prefpack"),
        (lambda study: study.rows(min_vote=2), "Did you mean min_votes"),
        (lambda study: study.export(study.path.with_suffix(".db")), "--format sqlite"),
        (lambda study: study.trace("q9"), "No item"),
        (lambda study: study.pairs("median"), "median"),
        (lambda study: study.rows("dpo", where={"domain": "art"}), "code, law"),
        (lambda study: study.import_(42), "int"),
        (lambda study: prefdesk.open(study.path.with_name("typo.prefpack")).votes(), "no file"),
    ],
)
def test_a_mistake_names_its_cause_and_changes_nothing(study, call, cause):
    before = study.info().digest
    with pytest.raises(prefdesk.PrefdeskError, match=cause):
        call(study)
    assert study.info().digest == before
    assert not study.path.with_name("typo.prefpack").exists()


def test_every_command_has_a_method():
    others = {"import": "import_", "open": "open_window"}
    assert [name for name in MODULES if not hasattr(prefdesk.Project, others.get(name, name))] == []


PROGRAM = """
import polars as pl
import prefdesk

study = prefdesk.open("study.prefpack")
study.import_(pl.DataFrame({"prompt": ["Q?"]}), vendor="acme", maps={"prompt": "question"})
study.import_("pairs.csv")
study.merge(study.assign("packs", to="ana").files)
frames: list[pl.DataFrame] = [study.votes(), study.annotators(), study.rows("dpo", min_votes=2)]
tasks: dict[str, int] = study.assign("packs", to="ben", items=["q1"], where={"domain": "law"}).tasks
alpha: float | None = study.report(by="domain").agreement.alpha.value
card: str = study.publish("lab/prefs", "mit", dry_run=True).card
with prefdesk.Study.open("study.prefpack") as pack:
    kept: int = prefdesk.export(pack, "rows.jsonl", prefdesk.ExportOptions(format="reward")).counts.kept
value: float | None = prefdesk.stats.proportion([1, 0]).value

study.rows("dpo", min_vote=2)  # wrong
study.rows("pdo")  # wrong
study.export("rows.jsonl", min_votes="two")  # wrong
study.assign("packs", to="ben", aim="everything")  # wrong
study.report().agreement.alpha.value + 1  # wrong
prefdesk.opne("study.prefpack")  # wrong
"""


def test_mypy_checks_a_users_program(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    root = Path(prefdesk.__file__).parent.parent
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", tmp_path / "program.py"]
    found = subprocess.run(command, cwd=root, capture_output=True, text=True)
    faulted = set(map(int, re.findall(r"program\.py:(\d+): error", found.stdout)))
    wrong = {number for number, line in enumerate(PROGRAM.splitlines(), 1) if line.endswith("# wrong")}
    assert faulted == wrong, found.stdout + found.stderr
