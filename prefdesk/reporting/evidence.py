"""What every section of a report starts from, worked out once and only when a section needs it."""

from collections.abc import Iterable
from copy import copy
from functools import cached_property
from typing import Self

import numpy as np

from prefdesk.progress import Progress, silent
from prefdesk.records.base import Id
from prefdesk.reporting.authors import Authors
from prefdesk.reporting.columns import combinations_of, numbered
from prefdesk.reporting.consensus import Consensus
from prefdesk.reporting.people import People
from prefdesk.reporting.table import VoteTable
from prefdesk.stats.arrays import Bools, Floats, Ints
from prefdesk.stats.estimate import Estimate, proportions
from prefdesk.stats.winners import Method
from prefdesk.study.study import Study


class _Shared:
    """The slow parts, which every narrower view of one study has in common."""

    def __init__(self, table: VoteTable, method: Method | Consensus) -> None:
        self.table, self.method = table, method

    @cached_property
    def consensus(self) -> Consensus:
        return self.method if isinstance(self.method, Consensus) else Consensus(self.table, self.method)

    @cached_property
    def authors(self) -> Authors:
        return Authors(self.table)

    @cached_property
    def data(self) -> Bools:
        table, study = self.table, self.table.study
        cut_up = table.marked(study.cut_up - study.rulings.adjudications.keys())
        for judgments in table.counted.values():
            cut_up[judgments.item] = False
        return ~cut_up & ~table.marked({*study.rulings.gold, *study.excluded_items, *study.erased_items})

    @cached_property
    def item_slices(self) -> tuple[list[dict[str, str]], Ints]:
        study, items = self.table.study, self.table.items
        listings = study.listings_of
        _, kind = numbered(tuple([listing.slices for listing in listings.get(item, ())]) for item in items)
        examples, kind = combinations_of(kind)
        return [study.slices(items[at]) for at in examples.tolist()], kind


class Evidence:
    """A study, or a part of it: `items` masks the table's items, and `kept` the judgments of `people`."""

    def __init__(
        self, study: Study, method: Method | Consensus = "model", progress: Progress = silent
    ) -> None:
        """`method` names a way to find the consensus, or is one that has been found for this study."""
        progress("Reading judgments", 0, 0)
        self.study = study
        self.table = method.table if isinstance(method, Consensus) else VoteTable(study, progress)
        self.people = People(self.table, self.table.cast["person"])
        self.items: Bools = np.ones(len(self.table.items), bool)
        self.kept: Bools = np.ones(len(self.people.item), bool)
        self._shared = _Shared(self.table, method)

    def only(self, items: Iterable[Id]) -> Self:
        """The same evidence, for these items alone. The consensus still learns from all."""
        view = copy(self)
        view.items = self.items & self.table.marked(items)
        view.kept = self.kept & view.items[self.people.item]
        return view

    def keeping(self, judgments: Bools) -> Self:
        view = copy(self)
        view.kept = self.kept & judgments
        return view

    def before_exclusions(self) -> Self:
        """The evidence with the votes that the lead excluded put back."""
        if not self.study.rulings.exclusions:
            return self
        view = copy(self)
        entries = [
            each for each in self.study.ledger.counted_without_exclusions if each.sitting.by == "person"
        ]
        view.people = People(self.table, self.table.ballots(entries))
        view.kept = self.items[view.people.item]
        return view

    @property
    def consensus(self) -> Consensus:
        return self._shared.consensus

    @property
    def authors(self) -> Authors:
        return self._shared.authors

    @property
    def item_slices(self) -> tuple[list[dict[str, str]], Ints]:
        """The distinct sets of slices, and each item's place among them."""
        return self._shared.item_slices

    @property
    def pairs(self) -> Bools:
        return self.items[self.table.item]

    @property
    def raw(self) -> Bools:
        """Those of `people.votes` that agreement is measured on."""
        return (self.kept & self.people.raw)[self.people.entry]

    @property
    def data(self) -> Bools:
        """The items to train on: not gold, excluded or erased, nor judged only as the pairs cut from them."""
        return self.items & self._shared.data

    @property
    def won(self) -> Bools:
        """The pairs of `data` that have a winner. Models' and checks' labels count until people judge."""
        result = self.consensus
        won: Bools = self.data[self.table.item] & (result.winner != 0)
        if self.kept.any():
            won &= ~result.decided_by("model") & ~result.decided_by("check")
        return won


def shares(group: Ints, hit: Floats | Bools, prompt: Ints, used: Bools, groups: int) -> list[Estimate]:
    """The share of hits in each group, among the rows that are used and whose hit is not NaN."""
    used = used & (hit == hit)
    rows = slice(None) if used.all() else used
    return proportions(group[rows], hit[rows], cluster=prompt[rows], groups=groups)


def share(hit: Floats | Bools, prompt: Ints, used: Bools, reason: str) -> Estimate:
    """`shares` for one group. `reason` says why there may be nothing to count."""
    found = shares(np.zeros(len(hit), np.int64), hit, prompt, used, 1)[0]
    return found if found.n else Estimate(reason=reason)
