"""What happens to packs in the field: kills, stale journals, bad copies, other programs."""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from hashlib import sha256

import pytest

from prefdesk.errors import BusyPackError, DamagedPackError, InputError
from prefdesk.pack.database import journal_of
from prefdesk.pack.file import SEALED_AT_ONCE, create_pack
from prefdesk.pack.opening import open_pack
from prefdesk.records.types import Generator, Judgment, Note, ReleasePart
from prefdesk.study.verification import verify_pack
from tests.support.commands import run, run_json
from tests.support.records import answer, issue, make_project

# A tiny cache makes SQLite write part of the transaction to the file before the process dies.
DIE_HALFWAY = """
import os, sys
from prefdesk.pack.opening import open_pack
from prefdesk.records.types import Note
pack = open_pack(sys.argv[1], write=True)
with pack.transaction():
    pack.db.execute("PRAGMA cache_size=2")
    pack.add(Note(str(n), "half a merge " * 20) for n in range(3000))
    os._exit(9)
"""


@pytest.fixture
def project(tmp_path):
    return make_project(tmp_path / "project.prefpack", pairs=30)


def die_halfway(path):
    assert subprocess.run([sys.executable, "-c", DIE_HALFWAY, path], check=False).returncode == 9
    assert journal_of(path).exists()


def change(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute(statement)


def test_a_pack_beside_a_hot_journal_reads_as_before_and_is_not_touched(project):
    before = verify_pack(project)
    die_halfway(project)
    files = project.read_bytes(), journal_of(project).read_bytes()
    assert verify_pack(project) == before
    assert (project.read_bytes(), journal_of(project).read_bytes()) == files
    open_pack(project, write=True).close()
    assert (verify_pack(project), journal_of(project).exists()) == (before, False)


def test_a_copy_without_its_journal_is_noticed_and_can_be_salvaged(project, tmp_path):
    die_halfway(project)
    torn = shutil.copy(project, tmp_path / "torn.prefpack")
    assert not run_json("verify", torn, status=1)["ok"]
    assert run_json("salvage", torn)["recovered"]["item"] == 30


@pytest.mark.parametrize("write", [False, True])
def test_a_stale_journal_does_not_roll_back_a_newer_pack(project, tmp_path, write):
    newer = shutil.copy(project, tmp_path / "newer.prefpack")
    with open_pack(newer, write=True) as pack:
        pack.add(Generator(f"model {n}") for n in range(2000))
    die_halfway(project)
    shutil.copy(newer, project)
    open_pack(project, write=write).close()
    assert verify_pack(project) == verify_pack(newer)
    assert project.read_bytes() == newer.read_bytes()


@pytest.fixture
def large(project):
    """A project too large to be sealed by each small write."""
    with open_pack(project, write=True) as pack:
        pack.add(Note(str(n)) for n in range(SEALED_AT_ONCE))
        assert pack.seal.seq == pack.horizon
    return project


def test_a_small_write_is_valid_past_the_seal_until_the_pack_is_closed(large):
    with open_pack(large, write=True) as pack:
        before = pack.revision
        pack.add([Note("1", "Saved just before a crash.")])
        unsealed = verify_pack(large)
        assert (unsealed.ok, unsealed.past_seal, pack.contents().digest) == (True, 1, unsealed.digest)
        assert pack.revision != before
    assert (verify_pack(large).past_seal, verify_pack(large).digest) == (0, unsealed.digest)


def test_a_pack_that_cannot_be_sealed_on_closing_is_sealed_by_the_next_writer(large):
    pack = open_pack(large, write=True, busy_seconds=0)
    pack.add([Note("kept")])
    with closing(sqlite3.connect(large, isolation_level=None)) as rival:
        rival.execute("BEGIN IMMEDIATE")
        pack.close()
    assert verify_pack(large).past_seal == 1
    open_pack(large, write=True).close()
    assert (verify_pack(large).ok, verify_pack(large).past_seal) == (True, 0)


@pytest.mark.parametrize("lost", ["5", "(SELECT max(seq) - 1 FROM record)", "(SELECT max(seq) FROM record)"])
def test_sealing_on_close_covers_up_no_loss_before_or_past_the_seal(large, lost):
    pack = open_pack(large, write=True)
    seal = pack.seal
    pack.add([Note("one"), Note("two")])
    change(large, f"DELETE FROM record WHERE seq = {lost}")
    with pytest.raises(DamagedPackError):
        pack.close()
    with open_pack(large) as reopened:
        assert reopened.seal == seal


def test_a_write_that_was_rolled_back_leaves_no_trace_in_the_digest_or_the_revision(large):
    with open_pack(large, write=True) as pack:
        with suppress(KeyError), pack.transaction():
            pack.add([Note("undone")])
            undone = pack.contents().digest, pack.revision
            raise KeyError
        pack.add([Note("kept")])
        assert verify_pack(large).digest == pack.contents().digest != undone[0]
        assert pack.revision != undone[1]


def test_the_digest_is_the_hash_of_all_ids_but_releases(large):
    with open_pack(large, write=True) as pack:
        pack.add([Note("one more"), *(ReleasePart(str(n), ()) for n in range(50))])
    with closing(sqlite3.connect(large)) as db:
        ids = [id_ for id_, kind in db.execute("SELECT id, kind FROM record") if kind != "release_part"]
    assert verify_pack(large).digest == sha256(b"".join(sorted(ids))).hexdigest()


def test_a_new_seal_never_covers_up_a_lost_record(project):
    change(project, "DELETE FROM record WHERE seq = 5")
    before = project.read_bytes()
    assert "do not match its seal" in run("set", project, "min_alpha", "0.5", status=1).stderr
    assert project.read_bytes() == before


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE record SET body = replace(body, ':1}', ':-1}') WHERE kind = 'judgment'",
        "UPDATE record SET kind = 'judgmenu' WHERE kind = 'judgment'",
        "UPDATE record SET body = NULL WHERE kind = 'judgment'",
    ],
)
def test_a_changed_judgment_stops_any_reader_and_not_only_verify(project, tmp_path, statement):
    change(delivery := answer(issue(project, "ana", tmp_path / "ana"), [1]), statement)
    with open_pack(delivery) as pack, pytest.raises(DamagedPackError, match="judgment"):
        list(pack.read(Judgment))


def test_a_reader_sees_one_state_and_lets_a_writer_in(project):
    with open_pack(project, write=True, busy_seconds=0) as writer:
        writer.add(Note(str(n)) for n in range(2500))
        with open_pack(project) as reader:
            notes = reader.read(Note)
            next(notes)
            writer.add([Note("while reading")])
            assert len(list(notes)) == 2499


def test_two_writers_take_turns_and_both_are_kept(project):
    with open_pack(project, write=True) as one, open_pack(project, write=True, busy_seconds=0) as other:
        with one.transaction():
            one.add([Note("one")])
            with pytest.raises(BusyPackError, match="in use by another program"):
                other.add([Note("other")])
        other.add([Note("other")])
        one.add([Note("one again")])
    assert (run_json("info", project)["records"]["note"], verify_pack(project).ok) == (3, True)


def test_a_pack_that_swells_without_bound_is_refused(tmp_path):
    with create_pack(tmp_path / "swollen") as pack:
        pack.add(Generator(str(n) * 30_000_000) for n in range(10))
    assert "limit of 50 times its size" in verify_pack(tmp_path / "swollen").problems[0]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path: None, "There is no file"),
        (lambda path: path.mkdir(), "is a folder"),
        (lambda path: path.write_bytes(b""), "is not a prefdesk pack"),
        (lambda path: path.write_text("prompt,response_a\n" * 50), "is not a prefdesk pack"),
        (lambda path: change(path, "CREATE TABLE other(x)"), "is not a prefdesk pack"),
        (lambda path: change(make_project(path), "PRAGMA user_version = 7"), "format version 7"),
        (lambda path: os.truncate(make_project(path), 40_000), "is damaged"),
    ],
)
@pytest.mark.parametrize("command", [["info"], ["set", "min_alpha", "0.5"]])
def test_what_is_no_usable_pack_gets_one_message_and_stays_as_it_is(tmp_path, make, message, command):
    make(path := tmp_path / "x.prefpack")
    before = path.is_file() and path.read_bytes()
    assert message in run(command[0], path, *command[1:], status=1).stderr
    assert (path.is_file() and path.read_bytes()) == before


def test_paths_may_hold_spaces_other_scripts_and_uri_characters(tmp_path):
    pack = make_project(tmp_path / "研究 données #1 %41" / "دراسة &x=1.prefpack")
    run("set", pack, "min_alpha", "0.5")
    assert run_json("verify", pack)["ok"]
    assert list(pack.parent.iterdir()) == [pack]


def test_a_new_pack_never_replaces_a_file_or_leaves_a_part_behind(tmp_path):
    def fail():
        with create_pack(tmp_path / "new") as pack:
            pack.add([Note("1")])
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fail()
    assert list(tmp_path.iterdir()) == []
    (tmp_path / "new").write_text("mine")
    with pytest.raises(InputError, match="already exists"):
        fail()
