import pytest

from prefdesk.errors import CancelledError
from prefdesk.release.export import export
from prefdesk.release.formats.writers import file_hash
from prefdesk.release.history import releases
from prefdesk.study.study import Study
from tests.support.commands import run, run_json
from tests.support.lab import Lab, read_jsonl
from tests.support.records import issue

PROMPTS = ("Why is the sea salty?", "Name a prime.", "Translate 'fog'.", "Sort a list in C.")


@pytest.fixture
def lab(tmp_path):
    lab = Lab(tmp_path)
    for prompt in PROMPTS:
        lab.pair(prompt)
    return lab


def recorded(lab):
    with Study.open(lab.pack) as study:
        return study.digest, releases(study)


def tree(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


@pytest.mark.parametrize("name", ["rows.jsonl", "Rows.PARQUET", "release", "release-v1.0"])
def test_an_export_is_recorded_once_and_outside_the_digest(lab, name):
    digest, _ = recorded(lab)
    out = lab.folder / name
    assert run_json("export", lab.pack, "--out", out)["release"] == 1
    before = tree(lab.folder)
    assert run_json("export", lab.pack, "--out", out)["release"] == 1
    assert tree(lab.folder) == before
    after, (release,) = recorded(lab)
    assert digest == after == release.digest
    assert out.is_dir() == name.startswith("release")
    assert all(file_hash((out if out.is_dir() else lab.folder) / path) == sha for path, sha in release.files)
    assert run_json("export", lab.pack, "--out", out, "--method", "mean")["release"] == 2
    run("verify", lab.pack)


def test_a_read_only_pack_exports_the_same_bytes_and_says_that_it_was_not_recorded(lab):
    with Study.open(lab.pack) as study:
        done = export(study, lab.folder / "first.jsonl")
    assert done.release is None
    assert any("not recorded" in note for note in done.notes)
    assert read_jsonl(done.out) == lab.rows()


def test_the_summary_adds_up_and_a_dry_run_writes_nothing(lab):
    lab.pair("Even", 0)
    pack = lab.pack
    before = tree(lab.folder)
    output = run("export", pack, "--out", lab.folder / "rows.csv", "--dry-run").stdout
    assert [line.split()[-1] for line in output.splitlines()[:3]] == ["5", "4", "1"]
    assert "Would write 4 dpo rows" in output
    assert tree(lab.folder) == before


def test_no_file_of_the_users_is_replaced_unasked_and_no_pack_ever(lab):
    mine, disguised = lab.folder / "pairs.jsonl", lab.folder / "pack.jsonl"
    mine.write_text("my own work")
    disguised.write_bytes(lab.pack.read_bytes())
    before = tree(lab.folder)
    assert "--overwrite" in run("export", lab.pack, "--out", mine, status=1).output
    assert "is a pack" in run("export", lab.pack, "--out", disguised, "--overwrite", status=1).output
    assert "ends in .prefpack" in run("export", lab.pack, "--out", lab.pack, "--overwrite", status=1).output
    assert "not a folder" in run("export", lab.pack, "--out", f"{mine}/", status=1).output
    assert tree(lab.folder) == before
    run("export", lab.pack, "--out", mine, "--overwrite")
    assert len(read_jsonl(mine)) == 4


def test_a_folder_loses_its_stale_splits_and_nothing_else(lab):
    out = lab.folder / "out"
    run("export", lab.pack, "--out", out)
    (out / "dpo/notes.txt").write_text("mine")
    run("export", lab.pack, "--out", out, "--as", "jsonl", "--split", "100", "--resplit")
    assert sorted(tree(out / "dpo")) == ["notes.txt", "train.jsonl"]
    assert (
        "holds a release of dpo"
        in run("export", lab.pack, "--out", out, "--format", "votes", status=1).output
    )
    other = Lab(lab.folder / "other")
    other.pair("Another study")
    assert "no record of" in run("export", other.pack, "--out", out, status=1).output
    (out / "dpo/train.jsonl").write_text("edited by hand")
    before = tree(lab.folder)
    assert "train.jsonl exists" in run("export", lab.pack, "--out", out, "--as", "jsonl", status=1).output
    assert tree(lab.folder) == before


@pytest.mark.parametrize("name", ["rows.parquet", "folder"])
def test_a_cancelled_export_leaves_nothing(lab, name):
    def cancel(stage, done, total):
        if stage.startswith("Writing"):
            raise CancelledError

    pack = lab.pack
    with Study.open(pack, write=True) as study, pytest.raises(CancelledError):
        export(study, lab.folder / name, progress=cancel)
    assert list(lab.folder.iterdir()) == [pack]
    assert recorded(lab)[1] == []


@pytest.mark.parametrize(
    ("out", "options", "message"),
    [
        ("rows.xlsx", (), ".jsonl, .parquet or .csv"),
        ("rows.csv", ("--as", "parquet"), "Change one of the two"),
        ("rows.csv", ("--format", "openai"), "Choose from jsonl"),
    ],
)
def test_a_container_that_does_not_fit_is_refused(lab, out, options, message):
    assert message in lab.refusal(*options, out=out)


def test_a_blinded_pack_is_refused(lab):
    blinded = issue(lab.pack, "dara", lab.folder / "dara.prefpack")
    assert "merge this one" in run("export", blinded, "--out", lab.folder / "rows.jsonl", status=1).output


@pytest.mark.parametrize("limit", ["BLOCK_ITEMS", "BLOCK_BYTES"])
def test_a_release_is_the_same_however_many_items_are_read_at_once(lab, monkeypatch, limit):
    with Study.open(lab.pack) as study:
        export(study, lab.folder / "together")
        monkeypatch.setattr(f"prefdesk.release.blocks.{limit}", 1)
        export(study, lab.folder / "apart")
    assert tree(lab.folder / "apart") == tree(lab.folder / "together")
