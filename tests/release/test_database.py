import shutil
import sqlite3
from contextlib import closing

import pytest

from prefdesk.records.verdict import Verdict
from tests.support.commands import run, run_json
from tests.support.lab import Lab, read_jsonl
from tests.support.releases import GOLD_ITEMS, PLANTED, make_study

PAIRS = """
select items.prompt, a.text, b.text, winner, strength, votes, model_a, model_b from pairs
join items on items.id = pairs.item
join responses a on a.id = response_a join responses b on b.id = response_b
where winner is not null
"""
VOTES = """
select judgment, annotator, a.text, b.text, votes.winner, votes.strength, standing, votes.model_a from votes
join pairs on pairs.id = pair join responses a on a.id = response_a join responses b on b.id = response_b
"""


def query(path, sql):
    with closing(sqlite3.connect(path)) as db:
        return db.execute(sql).fetchall()


def exported(pack, *options):
    run("export", pack, "--format", "sqlite", "--out", pack.with_suffix(".db"), *options)
    return pack.with_suffix(".db")


@pytest.fixture(scope="module")
def pack(tmp_path_factory):
    return make_study(tmp_path_factory.mktemp("study") / "study.prefpack")


def test_the_database_says_what_the_consensus_and_the_raw_votes_say(pack, tmp_path):
    database, rows = exported(pack), {}
    for name in ("consensus", "votes"):
        run("export", pack, "--format", name, "--out", tmp_path / f"{name}.jsonl")
        rows[name] = read_jsonl(tmp_path / f"{name}.jsonl")
    texts = "response_a", "response_b"
    names = "prompt", *texts, "winner", "strength", "votes", "model_a", "model_b"
    decided = [row | {"strength": None} if row["winner"] == "undecided" else row for row in rows["consensus"]]
    assert sorted(query(database, PAIRS)) == sorted(tuple(row[name] for name in names) for row in decided)
    names = "judgment", "annotator", *texts, "winner", "strength", "standing", "model_a"
    votes = {
        tuple(row[name] if row[name] != "" else None for name in names)
        for row in rows["votes"]
        if row["winner"]
    }
    assert set(query(database, VOTES)) == votes
    assert len(votes) > 150


def test_it_has_foreign_keys_that_hold_and_nothing_private(pack):
    database = exported(pack)
    keys = "select name, \"table\" from sqlite_master, pragma_foreign_key_list(name) where name = 'votes'"
    assert sorted(query(database, keys)) == [("votes", "judgments"), ("votes", "pairs")]
    assert query(database, "pragma foreign_key_check") == []
    assert query(database, "select count(*) from items") == [(61 - GOLD_ITEMS,)]
    assert PLANTED.encode() not in database.read_bytes().lower()


def test_texts_and_asked_for_rationales_can_be_searched(tmp_path):
    lab = Lab(tmp_path)
    item = lab.item(
        "Why is the sea salty?", "Rivers carry minerals.", "Whales.", "No idea", slices={"id": "7"}
    )
    note = {"rationale": "Whales are no cause."}
    lab.vote(item, Verdict(ranks=(1, 3, 2)), note=note, checked=((), ("padded",), ()))
    lab.item("'); drop table items; --", "x", "y")
    database = exported(lab.pack, "--include", "rationales", "--column", "id")
    found = "select count(*) from {0} join {0}_fts on {0}_fts.rowid = {0}.rowid where {0}_fts match '{1}'"
    for table, word in {"items": "drop", "responses": "minerals", "judgments": "cause"}.items():
        assert query(database, found.format(table, word)) == [(1,)]
    assert query(database, "select text, question from marks join responses on id = response") == [
        ("Whales.", "padded")
    ]
    assert query(database, "select winner from pairs order by winner") == [(None,), ("a",), ("a",), ("b",)]
    assert query(database, "select max(extra_id) from items") == [("7",)]


def test_only_its_own_database_is_replaced_unasked_and_a_pack_never(tmp_path):
    lab = Lab(tmp_path)
    lab.pair("First")
    database = exported(lab.pack)
    lab.pair("Second")
    assert query(exported(lab.pack), "select count(*) from items") == [(2,)]
    query(database, "create table mine (note)")
    command = "export", lab.pack, "--format", "sqlite", "--out"
    assert "--overwrite" in run(*command, database, status=1).output
    assert run_json(*command, database, "--overwrite")["counts"]["kept"] == 2
    shutil.copy(lab.pack, database)
    assert "is a pack" in run(*command, database, "--overwrite", status=1).output
    assert "one file" in run(*command, tmp_path / "folder", status=1).output
