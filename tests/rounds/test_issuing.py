import subprocess
import sys
from pathlib import Path

import pytest

from prefdesk.errors import CancelledError, InputError
from prefdesk.rounds.issuing import issue_round
from prefdesk.study.decisions.erasure import erasure_of_text, redact
from prefdesk.study.study import Study
from tests.support.commands import run, run_json
from tests.support.records import make_project
from tests.support.rounds import assign, judge, merge, planned


@pytest.fixture
def project(tmp_path):
    return make_project(tmp_path / "p.prefpack", 6)


def digest(pack):
    with Study.open(pack) as study:
        return study.digest


def files_in(folder):
    return sorted(path.name for path in folder.iterdir())


def assign_in_a_process(project, preamble):
    code = f"import os, pathlib, resource\n{preamble}\nfrom prefdesk.cli.main import main\nmain()"
    words = ["assign", project, "--to", "ana,ben", "--out", project.with_name("out")]
    return subprocess.run([sys.executable, "-c", code, *words], capture_output=True, text=True, check=False)


def test_the_summary_adds_up_and_names_the_files(project, tmp_path):
    said = run("assign", project, "--to", "ana, ben", "--out", tmp_path / "out", "--limit", 4).stdout
    assert "Round 1 issues 4 of 6 items, as 8 tasks.\nLeft out: 2 items past the limit." in said
    assert files_in(tmp_path / "out") == ["ana-round1.prefpack", "ben-round1.prefpack"]


def test_a_dry_run_shows_the_loads_and_writes_nothing(project, tmp_path):
    before = project.read_bytes()
    result = run_json("assign", project, "--to", "ana,ben,chen", "--out", tmp_path / "out", "--dry-run")
    assert [each["tasks"] for each in result["assignments"]] == [4, 4, 4]
    assert (project.read_bytes(), (tmp_path / "out").exists()) == (before, False)


def test_any_name_gives_a_file_of_its_own_in_the_folder(project, tmp_path):
    files = assign(project, "--to", "../ana,a/b,A:B,陈,..")["files"]
    assert {Path(file).parent for file in files.values()} == {tmp_path / "out"}
    assert len({name.lower() for name in files_in(tmp_path / "out")}) == 5
    assert Path(files["陈"]).name == "陈-round1.prefpack"


def test_a_file_in_the_way_stops_the_whole_round(project, tmp_path):
    before, taken = digest(project), tmp_path / "out" / "ben-round1.prefpack"
    taken.parent.mkdir()
    taken.write_text("a week's work")
    refusal = run("assign", project, "--to", "ana,ben", "--out", taken.parent, status=1).stderr
    assert "ben-round1.prefpack already exists" in refusal
    assert (digest(project), files_in(taken.parent), taken.read_text()) == (
        before,
        [taken.name],
        "a week's work",
    )


def test_cancelling_leaves_no_file_and_no_round(project, tmp_path):
    def cancel_while_writing(stage, done, total):
        if stage == "Writing":
            raise CancelledError

    before, plan = digest(project), planned(project)
    with Study.open(project, write=True) as study, pytest.raises(CancelledError):
        issue_round(study, plan, tmp_path / "out", cancel_while_writing)
    assert (digest(project), files_in(tmp_path / "out")) == (before, [])


def test_a_plan_for_a_project_that_has_changed_is_refused(project, tmp_path):
    plan = planned(project)
    assign(project, "--to", "ana")
    with Study.open(project, write=True) as study, pytest.raises(InputError, match="Plan it again"):
        issue_round(study, plan, tmp_path / "late")


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
def test_a_full_disk_leaves_no_file_and_no_round(project, tmp_path):
    before = digest(project)
    ended = assign_in_a_process(project, "resource.setrlimit(resource.RLIMIT_FSIZE, (90_000, 90_000))")
    assert (ended.returncode, "Traceback" in ended.stderr, ".partial" in ended.stderr) == (1, False, False)
    assert (digest(project), list(tmp_path.glob("out/*"))) == (before, [])


@pytest.mark.skipif(sys.platform == "win32", reason="the process imports resource")
@pytest.mark.parametrize(("renames", "recorded", "named"), [(1, False, 0), (2, True, 0), (3, True, 1)])
def test_after_a_kill_every_pack_is_known_and_can_be_had(project, tmp_path, renames, recorded, named):
    preamble = (
        f"left, rename = iter(range({renames})), pathlib.Path.replace\n"
        "pathlib.Path.replace = lambda *paths: os._exit(9) if next(left, None) is None else rename(*paths)"
    )
    assert assign_in_a_process(project, preamble).returncode == 9
    assert len(list(tmp_path.glob("out/*.prefpack"))) == named
    options = ("--rewrite", 1) if recorded else ("--to", "ana,ben")
    run("assign", project, "--out", tmp_path / "out", *options)
    merge(project, *(judge(tmp_path / "out" / f"{name}-round1.prefpack") for name in ("ana", "ben")))


def test_a_round_is_written_again_with_the_same_content(project, tmp_path):
    files = assign(project, "--to", "ana,ben")["files"]
    before, worked_on = digest(files["ben"]), Path(judge(files["ana"])).read_bytes()
    Path(files["ben"]).unlink()
    result = run_json("assign", project, "--rewrite", 1, "--out", tmp_path / "out")
    assert [each["skipped"] for each in result["assignments"]] == ["the file is already there", ""]
    assert (digest(files["ben"]), Path(files["ana"]).read_bytes()) == (before, worked_on)
    run("assign", project, "--rewrite", 1, "--out", tmp_path / "sheet", "--to", "Ben", "--as", "xlsx")
    assert files_in(tmp_path / "sheet") == ["ben-round1.xlsx"]


def test_a_pack_with_an_item_erased_since_is_not_written_again(project, tmp_path):
    assign(project, "--to", "ana")
    with Study.open(project, write=True) as study:
        redact(study, erasure_of_text(study, "poor answer 2"), reason="private")
    said = run("assign", project, "--rewrite", 1, "--out", tmp_path / "again").stdout
    assert "1 task may no longer be shown" in said
    assert not (tmp_path / "again").exists()


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        ("", 2, "annotators (--to)"),
        ("--to ana --open", 2, "names no one"),
        ("--to ana,ben --overlap 3", 1, "needs at least 3 annotators"),
        ("--to ana --overlap 0", 2, "overlap must be 1 or more"),
        ("--to ana --limit 0", 2, "limit must be 1 or more"),
        ("--to ana --gold 40 --repeat 40", 2, "0 to 50%"),
        ("--to ana --repeat nan", 2, "a percentage"),
        ("--to ana --gold some", 2, "a percentage"),
        ("--to ana --gold 5", 1, "no gold"),
        ("--to ana --qualify", 1, "no gold"),
        ("--to ana --where law", 2, "SLICE=VALUE"),
        ("--to ana --again --unsettled", 2, "Choose one of --again and --unsettled"),
        ("--to ana --max-votes 3", 2, "--max-votes goes with --unsettled"),
        ("--to ana --unsettled --overlap 1", 2, "Leave out --overlap"),
        ("--to ana --unsettled", 1, "6 items not judged yet"),
        ("--to ana --routed --audit 0", 2, "above 0%"),
        ("--to ana --routed", 1, "not put to a model judge"),
        ("--rewrite 3", 1, "Round 3 has no assignment"),
        ("--rewrite 1 --limit 2", 2, "takes only"),
    ],
)
def test_a_mistake_gets_its_cause_and_changes_nothing(project, tmp_path, options, status, cause):
    before = project.read_bytes()
    assert cause in run("assign", project, "--out", tmp_path / "out", *options.split(), status=status).stderr
    assert (project.read_bytes(), (tmp_path / "out").exists()) == (before, False)


def test_a_blinded_pack_cannot_be_assigned_from(project, tmp_path):
    pack = assign(project, "--to", "ana")["files"]["ana"]
    assert "blinded pack" in run("assign", pack, "--to", "ben", "--out", tmp_path, status=1).stderr
