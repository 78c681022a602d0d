"""A study as arrays: one row per pair of responses, and one per vote on a pair."""

from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain, combinations
from operator import attrgetter
from typing import Any, Self

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from prefdesk.progress import Progress, silent
from prefdesk.records.base import Id, Key
from prefdesk.records.decisions import Ruling
from prefdesk.records.types import Response, Source
from prefdesk.records.verdict import Order, Verdict, inverse
from prefdesk.reporting.columns import Judgments, combinations_of, expanded, numbered
from prefdesk.stats.arrays import Bools, Floats, Ints
from prefdesk.stats.votes import ANONYMOUS, Votes
from prefdesk.study.ledger import Entry
from prefdesk.study.study import Study
from prefdesk.study.tables.text_stats import Style, style_of


class Ballots(Struct, frozen=True, eq=False):
    """The votes that some judgments imply. `entry` indexes `judgments`; the rest is as in `Votes`."""

    judgments: Judgments
    entry: Ints
    pair: Ints
    annotator: Ints
    value: Ints
    steps: Ints
    ties: Bools
    shown: Ints

    def __len__(self) -> int:
        return len(self.entry)

    @property
    def direction(self) -> Ints:
        return np.sign(self.value)

    def where(self, keep: Bools | Ints) -> Self:
        if keep.dtype == bool and keep.all():
            return self
        return type(self)(self.judgments, *(getattr(self, name)[keep] for name in self.__struct_fields__[1:]))


class VoteTable:
    """Items and annotators are numbered in the order of their ids, and pairs item by item."""

    def __init__(self, study: Study, progress: Progress = silent) -> None:
        self.study, self.progress = study, progress
        self.items = [item for item in study.items if item not in study.copies]
        self._records = [study.items[item] for item in self.items]
        self.item_number = {item: number for number, item in enumerate(self.items)}
        self.sizes = np.array([len(item.responses) for item in self._records], np.int64)
        pairs = self.sizes * (self.sizes - 1) // 2
        self.first_response = np.cumsum(self.sizes) - self.sizes
        self.first_pair = np.cumsum(pairs) - pairs
        self.item = np.repeat(np.arange(len(pairs)), pairs)
        self.pairs = len(self.item)
        self.first, self.second = np.zeros((2, self.pairs), np.int64)
        for size in np.unique(self.sizes[self.sizes > 1]).tolist():
            mine = np.flatnonzero(self.sizes[self.item] == size)
            both = np.array(list(combinations(range(size), 2)))[mine - self.first_pair[self.item[mine]]]
            self.first[mine], self.second[mine] = both.T
        keys = {study.rulings.person(sitting.annotator) for sitting in study.sittings.values()}
        self.annotators: list[Key] = sorted(keys - {""})
        self.annotator_number = {key: number for number, key in enumerate(self.annotators)} | {"": ANONYMOUS}

    def sides(self, per_response: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        """From one value per response, item by item, those of each pair's first and second response."""
        start = self.first_response[self.item]
        return per_response[start + self.first], per_response[start + self.second]

    def item_of_response(self, responses: Ints) -> Ints:
        return np.searchsorted(self.first_response, responses, side="right") - 1

    def responses_at(self, responses: Ints) -> list[tuple[Id, int]]:
        """The item and index of each of these responses."""
        item = self.item_of_response(responses)
        indexes = (responses - self.first_response[item]).tolist()
        return list(zip([self.items[number] for number in item.tolist()], indexes, strict=True))

    def among(self, items: Iterable[Id]) -> Bools:
        """The pairs that belong to these items."""
        return self.marked(items)[self.item]

    def marked(self, items: Iterable[Id]) -> Bools:
        """For every item, whether it is one of these."""
        marked = np.zeros(len(self.items), bool)
        marked[[self.item_number[item] for item in items if item in self.item_number]] = True
        return marked

    def items_of(self, pairs: Bools | Ints) -> list[Id]:
        """The items that these pairs belong to, each once, in the order in which they first come."""
        return [self.items[number] for number in dict.fromkeys(self.item[pairs].tolist())]

    def _responses(self) -> Iterator[Id]:
        return chain.from_iterable(map(attrgetter("responses"), self._records))

    @cached_property
    def identical(self) -> Bools:
        same: Bools = np.equal(*self.sides(np.fromiter(self._responses(), object)))
        return same

    @cached_property
    def item_prompt(self) -> Ints:
        return numbered(item.prompt for item in self._records)[1]

    @cached_property
    def prompt(self) -> Ints:
        return self.item_prompt[self.item]

    @cached_property
    def listed(self) -> Ints:
        """1 where the source listed the pair's first response first, else -1."""
        orders, order = numbered(map(self.study.listed_order, self.items))
        places = np.array([place for each in orders for place in inverse(each)], np.int64)
        first, second = self.sides(places[expanded(np.array([*map(len, orders)], np.int64), order)[1]])
        return np.where(first < second, 1, -1)

    @cached_property
    def response_styles(self) -> NDArray[np.int32]:
        """Response × field of `Style`, with zeros for an erased one. This reads every response."""
        numbers, used = numbered(self._responses())
        measured, rows = array("i"), array("i")
        total = self.study.pack.seal.counts.get(Response.kind, 0)
        for done, (id_, response) in enumerate(self.study.pack.read(Response), 1):
            if not done % 2000:
                self.progress("Measuring responses", done, total)
            if (row := numbers.get(id_)) is not None:
                measured.extend(style_of(response.text))
                rows.append(row)
        styles = np.zeros((len(numbers), len(Style._fields)), np.int32)
        styles[np.asarray(rows)] = np.reshape(measured, (-1, len(Style._fields)))
        return styles[used]

    @cached_property
    def response_lengths(self) -> Floats:
        return self.response_styles[:, 0].astype(np.float64)

    def differences(self, per_response: NDArray[Any]) -> Floats:
        """Per pair, the log of the second response's amount less the first's; none where one is erased."""
        first, second = self.sides(per_response)
        found: Floats = np.log1p(second) - np.log1p(first)
        found[self.among(self.study.erased_items)] = 0
        return found

    @cached_property
    def length(self) -> Floats:
        """The natural log of the second response's length over the first's."""
        return self.differences(self.response_lengths)

    @cached_property
    def gold(self) -> Floats:
        return self.ruled(self.study.rulings.gold)

    def ruled(self, rulings: Mapping[Id, Ruling]) -> Floats:
        """The strength that the lead gave each pair; NaN where none."""
        strengths = np.full(self.pairs, np.nan)
        for item, ruling in rulings.items():
            number = self.item_number[item]
            for place, value, *_ in _implied(ruling.verdict, (), int(self.sizes[number]), 0):
                strengths[self.first_pair[number] + place] = value
        return strengths

    @cached_property
    def cast(self) -> dict[Source, Ballots]:
        """The votes that count, by who gave them."""
        found: dict[Source, list[Entry]] = {"person": [], "reference": [], "check": [], "model": []}
        for entry in self.study.ledger.counted:
            found[entry.sitting.by].append(entry)
        return {source: self.ballots(entries) for source, entries in found.items()}

    @cached_property
    def counted(self) -> dict[Source, Judgments]:
        """The judgments that count, by who gave them."""
        return {source: ballots.judgments for source, ballots in self.cast.items()}

    def ballots(self, entries: Sequence[Entry]) -> Ballots:
        judgments = Judgments(entries, self.item_number, self.annotator_number)
        item, size = judgments.item, self.sizes[judgments.item]
        # Judgments come in few shapes, so each shape is turned into votes once.
        fields = (
            judgments.kinds(path)[1] for path in ("judgment.verdict", "judgment.shown", "sitting.points")
        )
        examples, shape = combinations_of(size, *fields)
        implied = [
            _implied(
                entries[at].judgment.verdict, entries[at].judgment.shown, size[at], entries[at].sitting.points
            )
            for at in examples.tolist()
        ]
        rows = np.array([vote for votes in implied for vote in votes], np.int64).reshape(-1, 5)
        entry, row = expanded(np.array([len(votes) for votes in implied], np.int64), shape)
        place, value, steps, ties, shown = np.ascontiguousarray(rows[row].T)
        pair = self.first_pair[item[entry]] + place
        return Ballots(judgments, entry, pair, judgments.annotator[entry], value, steps, ties > 0, shown)

    def votes(self, ballots: Ballots, *, lengths: bool = True) -> Votes:
        """Ballots for the estimators, whose items are the pairs. Without `lengths` no response is read."""
        return Votes.of(
            ballots.pair,
            ballots.annotator,
            ballots.value,
            steps=ballots.steps,
            ties=ballots.ties,
            shown=ballots.shown,
            items=self.pairs,
            listed=self.listed,
            prompt=self.prompt,
            length=self.length if lengths else 0,
            gold=self.gold,
        )


def _implied(verdict: Verdict, shown: Order, size: int, points: int) -> list[tuple[int, int, int, int, int]]:
    """Per vote: the pair's place in its item, the strength, the scale's steps and tie, the shown order."""
    if verdict.strength is None:
        points = 3 if verdict.ranks else 2
    places = {pair: place for place, pair in enumerate(combinations(range(size), 2))}
    return [
        (
            places[first, second],
            value,
            max(points // 2, abs(value), 1),
            points % 2 or not value,
            (1 if shown.index(first) < shown.index(second) else -1) if shown else 0,
        )
        for first, second, value in verdict.pairs(size)
    ]
