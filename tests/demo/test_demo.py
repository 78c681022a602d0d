import json
import subprocess
import sys
from pathlib import Path

import pytest

from prefdesk.demo.building import build_demo
from prefdesk.demo.pairs import demo_pairs
from prefdesk.errors import CancelledError
from prefdesk.records.verdict import Verdict
from prefdesk.study.rubrics import load_rubric
from prefdesk.study.study import Study
from prefdesk.study.tables.core import tables_of
from tests.support.commands import run, run_json
from tests.support.records import make_project
from tests.support.rounds import judge


@pytest.fixture
def opened(monkeypatch):
    """The packs that the window was asked to open."""
    paths = []
    monkeypatch.setattr("prefdesk.app.main.run", lambda path: paths.append(path) or 0)
    return paths


def test_the_pairs_can_be_told_apart_and_their_flaws_are_on_the_form():
    pairs = demo_pairs()
    assert len({pair.id for pair in pairs}) == len({pair.prompt for pair in pairs}) == len(pairs) >= 40
    assert {pair.flaw for pair in pairs} <= {"", *(box.key for box in load_rubric("default").form.checkboxes)}
    assert {"ar", "ja", "zh"} <= {pair.language for pair in pairs}


def test_length_does_not_give_the_better_response_away():
    texts = [pair for pair in demo_pairs() if isinstance(pair.better, str)]
    assert 0.4 < sum(len(pair.better) > len(pair.worse) for pair in texts) / len(texts) < 0.6


def test_the_demo_reports_exports_and_says_what_it_is(tmp_path, monkeypatch, opened):
    monkeypatch.chdir(tmp_path)
    said = " ".join(run("demo").stdout.split())
    assert "simulated-hasty chose the side shown first" in said
    assert "A model wrote its prompts" in said
    assert opened == []
    rows = list(map(json.loads, Path("prefdesk-demo/demo-dpo.jsonl").read_bytes().splitlines()))
    pairs = {pair.prompt: pair for pair in demo_pairs()}
    exported = [(pairs[row["prompt"][-1]["content"]], row["chosen"][-1]["content"]) for row in rows]
    assert len(exported) >= 30
    assert [
        pair.id for pair, chosen in exported if pair.gold or (pair.margin > 1 and chosen == pair.worse)
    ] == []
    run("verify", "prefdesk-demo/demo.prefpack")
    with Study.open("prefdesk-demo/demo.prefpack") as study:
        assert all(study.name_of(person).startswith("simulated-") for person in study.people)
        assert {sitting.method for sitting in study.sittings.values()} == {"simulated"}
        assert set(tables_of(study).judgments["purpose"]) == {"first", "gold", "repeat", "escalation"}


def test_a_second_run_keeps_judgments_and_restores_what_is_missing(tmp_path):
    first = build_demo(tmp_path)
    judge(first.pack, lambda content: Verdict(strength=1), tasks=3)
    first.export.write_text("edited")
    first.pairs.unlink()
    kept = first.pack.read_bytes(), first.project.read_bytes()
    assert run_json("demo", tmp_path)["built"] is False
    assert (first.pack.read_bytes(), first.project.read_bytes()) == kept
    assert (first.export.read_text(), first.pairs.exists()) == ("edited", True)
    assert run_json("merge", first.pack, "--into", first.project)["packs"][0]["new"] == 3
    assert "keeps your judgments" in run("demo", tmp_path).stdout


def test_a_cancelled_demo_leaves_nothing(tmp_path):
    def cancel(stage, done, total):
        if done:
            raise CancelledError

    with pytest.raises(CancelledError):
        build_demo(tmp_path, cancel)
    assert list(tmp_path.iterdir()) == []


def test_a_study_of_ones_own_is_left_alone(tmp_path):
    project = make_project(tmp_path / "demo.prefpack")
    before = project.read_bytes()
    assert "Name another folder" in run("demo", tmp_path, status=1).stderr
    assert (list(tmp_path.iterdir()), project.read_bytes()) == ([project], before)


def test_with_a_screen_the_demo_opens_the_pack_to_judge(tmp_path, monkeypatch, opened):
    monkeypatch.setenv("QT_QPA_PLATFORM", "xcb")
    run("demo", tmp_path, "--no-window")
    run("demo", tmp_path)
    assert opened == [tmp_path / "you-round3.prefpack"]


@pytest.mark.parametrize(
    ("words", "path"),
    [((), None), (("open",), None), (("open", "a"), Path("a")), (("a.prefpack",), Path("a.prefpack"))],
)
def test_the_window_opens_with_or_without_a_pack(opened, words, path):
    run(*words)
    assert opened == [path]


def test_building_prints_nothing_and_loads_no_qt(tmp_path):
    code = "import sys\nfrom prefdesk.demo.building import build_demo\nbuild_demo(sys.argv[1])\n"
    code += "sys.exit('PySide6' in sys.modules)"
    ended = subprocess.run([sys.executable, "-c", code, tmp_path], capture_output=True, check=False)
    assert (ended.returncode, ended.stdout, ended.stderr) == (0, b"", b"")
