"""The questions with a known answer, as tasks that test annotators."""

from collections.abc import Iterator
from typing import NamedTuple

import polars as pl
from polars import col

from prefdesk.records.base import Key
from prefdesk.records.verdict import Order, Verdict
from prefdesk.rounds.history import Roster
from prefdesk.rounds.task_items import TaskItem, task_items
from prefdesk.study.tables.judgments import ANONYMOUS, ranks_of


class GoldTask(NamedTuple):
    """`lean` is how many more earlier votes saw a pair with the `best_first` than swapped."""

    item: TaskItem
    best_first: Order
    lean: int
    seen: set[Key]
    is_wanted: bool
    is_for_experts: bool


def has_seen_gold(*, is_open: bool) -> pl.Expr:
    """Anyone may take an open assignment, so it gets only gold that no one has seen."""
    anyone = pl.when(col("seen").list.len() > 0).then(pl.lit([ANONYMOUS])).otherwise("seen")
    return anyone if is_open else col("seen")


def gold_tasks(roster: Roster, known: pl.DataFrame) -> Iterator[GoldTask]:
    """From questions with their history, and whether each is `wanted` in the round and for an `expert`."""
    tables = roster.tables
    on_wholes = {(item, len(answer.responses)): answer.verdict for item, answer, _ in tables.gold}
    rows = known.select("item", "pair", "lean", "seen", "wanted", "expert").iter_rows()
    for asked, (item, pair, lean, seen, wanted, expert) in zip(task_items(tables, known), rows, strict=True):
        if asked is None:
            continue
        best_first = asked.listed
        if len(asked.picks) > 1:
            gold = (
                on_wholes[item, len(asked.picks)]
                if pair is None
                else Verdict(strength=tables.pairs["gold"][pair])
            )
            best_first = _best_first(gold.placed(ranks_of(asked.picks)), asked.listed)
        lean = lean if best_first == asked.listed else -lean
        yield GoldTask(asked, best_first, lean, {roster.keys[each] for each in seen}, wanted, expert)


def _best_first(gold: Verdict, listed: Order) -> Order:
    """Balancing gold against this order makes always choosing one side score no better than chance."""
    losses = [0] * len(listed)
    for first, second, strength in gold.pairs(len(listed)):
        losses[first] += strength > 0
        losses[second] += strength < 0
    return tuple(sorted(listed, key=losses.__getitem__))
