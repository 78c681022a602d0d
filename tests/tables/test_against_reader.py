"""On generated packs, the tables say what the reference reader and a naive fold of its result say."""

from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from prefdesk.study.study import Study
from prefdesk.study.tables.core import tables_about, tables_of
from tests.tables.naive import Naive, sign
from tests.tables.packs import packs
from tests.tables.plain import Plain, frames_of

# A smaller seed is no simpler a pack.
UNSHRUNK = settings(phases=[Phase.generate])


@contextmanager
def opened(pack, shuffle=None):
    with TemporaryDirectory() as folder, Study.open(pack.write(Path(folder, "a.prefpack"), shuffle)) as study:
        yield study


def check_judgments(plain, naive):
    assert {id_: (each["person"], each["standing"]) for id_, each in plain.judgments.items()} == {
        id_: (each["person"], each["standing"]) for id_, each in naive.result["judgments"].items()
    }
    assert {id_: each["item"] for id_, each in plain.judgments.items()} == {
        id_: naive.source(each["item"])[0] for id_, each in naive.judgments.items()
    }
    assert plain.marks == naive.marks()


def check_votes(plain, naive):
    expected = Counter((id_, *vote) for id_ in naive.judgments for vote in naive.votes(id_))
    assert Counter(vote[:4] for vote in plain.votes) == expected
    counted = [(id_, pair, sign(value)) for id_, pair, value, _, counts, _ in plain.votes if counts]
    assert [vote for vote in counted if vote[1][1] != vote[1][2]] == naive.counted_votes()


def check_items_and_pairs(plain, naive):
    assert {id_: each["status"] for id_, each in plain.items.items()} == naive.statuses()
    assert sorted(pair for pair, _ in plain.pairs) == sorted(naive.pairs())
    assert all(made == given for made, given in plain.item_pairs)
    gold, adjudicated = naive.ruled("gold"), naive.ruled("adjudication")
    for pair, row in plain.pairs:
        assert row["identical"] == (pair[1] == pair[2])
        assert row["adjudicated"] == (pair in adjudicated)
        if not row["identical"]:
            assert (row["gold"], row["ruling"]) == (gold.get(pair), adjudicated.get(pair))
        if pair in gold:
            assert row["status"] not in ("open", "restricted")


@settings(UNSHRUNK, max_examples=80)
@given(packs())
def test_the_tables_agree_with_the_reference_reader(pack):
    with opened(pack) as study:
        plain, naive = Plain(tables_of(study)), Naive(study.pack.path)
        check_items_and_pairs(plain, naive)
        check_judgments(plain, naive)
        check_votes(plain, naive)


def about(plain, item):
    """All that the tables say of one imported item."""
    pairs = plain.pairs_in(item)
    return {
        "item": plain.items[item],
        "pairs": {pair: row for pair, row in plain.pairs if pair in pairs},
        "judgments": (judgments := {id_: row for id_, row in plain.judgments.items() if row["item"] == item}),
        "votes": [vote for vote in plain.votes if vote[1] in pairs],
        "marks": [mark for mark in plain.marks if mark[0] in judgments],
    }


@settings(UNSHRUNK, max_examples=30)
@given(packs(), st.data())
def test_the_tables_about_an_item_say_of_it_what_the_whole_tables_do(pack, data):
    stored = data.draw(st.sampled_from([id_ for id_, row in pack.rows.items() if row.kind == "item"]))
    with opened(pack) as study:
        few, whole = tables_about(study, [stored]), tables_of(study)
        assert few is not whole
        item = whole.items["id"][whole.number(stored)]
        assert few.items["id"][few.number(stored)] == item
        assert few.listed_order(stored) == whole.listed_order(stored)
        assert about(Plain(few), item) == about(Plain(whole), item)


@settings(UNSHRUNK, max_examples=15)
@given(packs(), st.integers(0, 99))
def test_the_order_in_which_records_arrived_changes_nothing(pack, seed):
    with opened(pack) as study, opened(pack, Random(seed).shuffle) as shuffled:
        assert frames_of(tables_of(shuffled)) == frames_of(tables_of(study))
