"""The column cache only saves time: it changes no result, hides no damage and holds no text."""

import random
import shutil
import sqlite3
from base64 import b64encode
from contextlib import closing

import pytest
from platformdirs import user_cache_path

from prefdesk.errors import DamagedPackError
from prefdesk.study.study import Study
from prefdesk.study.tables import cache
from prefdesk.study.tables.core import tables_of
from tests.support.commands import run, run_json
from tests.tables.packs import PRIVATE, GeneratedPack
from tests.tables.plain import frames_of


def cached():
    return sorted(path for path in user_cache_path("prefdesk").rglob("*") if path.is_file())


def read(path):
    with Study.open(path) as study:
        return frames_of(tables_of(study))


@pytest.fixture
def pack(tmp_path, monkeypatch):
    """A small pack with every kind of record that is cached, and a cache that keeps small blocks too."""
    monkeypatch.setattr(cache, "SMALLEST_KEPT_BYTES", 0)
    return GeneratedPack(3).write(tmp_path / "a.prefpack")


def flip_a_bit(data):
    middle = len(data) * 2 // 3
    return data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :]


def test_a_warm_cache_gives_the_same_tables_and_decodes_no_block_again(pack):
    cold = read(pack)
    kinds = {path.name.split("-")[0] for path in cached()}
    assert kinds == {
        "item",
        "listing",
        "judgment",
        "prompt",
        "response",
        "note",
        "delivery_part",
        "assignment_part",
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cache, "_keep", lambda name, frame: pytest.fail(f"{name} was decoded again"))
        assert read(pack) == cold


@pytest.mark.parametrize(
    "spoil",
    [
        flip_a_bit,
        lambda data: data[: len(data) // 2],
        lambda data: data[:4],
        lambda data: b"",
        lambda data: bytes(len(data)),
    ],
    ids=["flipped", "halved", "checksum only", "emptied", "zeroed"],
)
def test_a_spoiled_cache_gives_the_same_tables_and_is_mended(pack, spoil):
    cold = read(pack)
    sound = {path: path.read_bytes() for path in cached()}
    for path, data in sound.items():
        path.write_bytes(spoil(data))
    assert read(pack) == cold
    assert all(path.read_bytes() != spoil(data) for path, data in sound.items())


def test_a_cache_that_cannot_be_written_gives_the_same_tables(pack):
    cold = read(pack)
    # Permissions would not stop a test that runs as root.
    for path in cached():
        path.unlink()
        path.mkdir()
    assert read(pack) == cold
    shutil.rmtree(folder := user_cache_path("prefdesk"))
    folder.write_text("A file where the folder should be.")
    assert read(pack) == cold


def test_one_pack_gets_nothing_wrong_from_the_blocks_of_another(pack, tmp_path):
    reordered = GeneratedPack(3).write(tmp_path / "b.prefpack", list.reverse)
    assert read(pack) == read(reordered)


def test_the_cache_holds_none_of_the_users_text(pack):
    read(pack)
    assert PRIVATE.encode() in pack.read_bytes()
    assert cached()
    # A short string lies in an Arrow file whole, and a long one has its first four bytes there too.
    assert not [path.name for path in cached() if PRIVATE[:4].encode() in path.read_bytes()]


@pytest.mark.parametrize("kind", ["judgment", "item", "listing", "prompt", "response", "note"])
def test_a_damaged_row_is_noticed_with_a_warm_cache(pack, kind):
    read(pack)
    with closing(sqlite3.connect(pack, isolation_level=None)) as db:
        (seq,) = db.execute(
            "SELECT max(seq) FROM record WHERE kind = ? AND typeof(body) = 'text'", (kind,)
        ).fetchone()
        assert db.execute("UPDATE record SET body = body || ' ' WHERE seq = ?", (seq,)).rowcount == 1
    with pytest.raises(DamagedPackError):
        read(pack)


def test_a_large_project_is_cached_by_its_report_and_redacting_purges_that(tmp_path):
    rows = [f"Question {n}? {PRIVATE}{n:04},Yes {n},No {n},a,ana\n" for n in range(1000)]
    (table := tmp_path / "votes.csv").write_text(
        "prompt,response_a,response_b,winner,annotator\n" + "".join(rows)
    )
    run("import", table, "--into", project := tmp_path / "a.prefpack")
    assert run_json("report", project) == run_json("report", project)
    assert cached()
    run("redact", project, "--text", f"{PRIVATE}0007", "--reason", "On request.", "--yes")
    assert not cached()


def test_texts_that_together_are_longer_than_a_record_may_be_are_cached_too(tmp_path):
    chance = random.Random(1)
    rows = [f"Why {n}?,{b64encode(chance.randbytes(6 * 2**20)).decode()},No\n" for n in range(6)]
    (table := tmp_path / "pairs.csv").write_text("prompt,chosen,rejected\n" + "".join(rows))
    run("import", table, "--into", project := tmp_path / "a.prefpack")
    for _ in ("cold", "warm"):
        with Study.open(project) as study:
            assert sorted(tables_of(study).response_stats["length"]) == [2] * 6 + [8 * 2**20] * 6
        assert cached()
