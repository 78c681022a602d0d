"""The items of a study as a list to search, filter and page through."""

import re
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from msgspec import Struct

from prefdesk.records.base import Id
from prefdesk.records.codec import short
from prefdesk.records.verdict import Verdict
from prefdesk.reporting.evidence import Evidence
from prefdesk.reporting.responses import DECIDERS
from prefdesk.reporting.review import items_behind, narrowed
from prefdesk.reporting.sections.outcomes import pair_outcomes
from prefdesk.reporting.sections.slices import groups_of, slice_names
from prefdesk.study.cases import answer_words
from prefdesk.study.search import search_items
from prefdesk.wording import excerpt

MOST_VALUES = 60


class Query(Struct, frozen=True):
    """`figure` is one of `review.FIGURES`, `won`, `gold` or `excluded`; `within` is a slice and its value."""

    text: str = ""
    figure: str = "all"
    within: tuple[str, str] | None = None


class Row(Struct, frozen=True):
    """`answer` is the consensus, as listed. `confidence` is that of people's votes, where they decided."""

    name: str
    prompt: str
    judgments: int
    answer: str
    confidence: float | None
    state: str


class Catalogue:
    def __init__(self, evidence: Evidence) -> None:
        self._evidence, self._study, self._table = evidence, evidence.study, evidence.table
        self._searched: tuple[str, set[Id]] = "", set()

    def find(self, query: Query) -> list[Id]:
        """In the order of the ids that their sources gave them."""
        view = narrowed(self._evidence, *query.within) if query.within else self._evidence
        kept = view.items & self._table.marked(self._behind(view, query.figure))
        if text := query.text.strip():
            if text != self._searched[0]:
                self._searched = text, search_items(self._study, text, self._table.progress)
            kept &= self._table.marked(self._searched[1])
        return [self._table.items[number] for number in self._order[kept[self._order]].tolist()]

    def rows(self, items: Sequence[Id]) -> list[Row]:
        rows = []
        for item, content in self._study.contents(items):
            asked = [turn.content for turn in content.prompt.messages if turn.role == "user"] or [""]
            judgments = sum(entry.standing == "counted" for entry in self._study.ledger.by_item.get(item, ()))
            name = self._source_id(item) or short(item)
            rows.append(
                Row(
                    excerpt(name, 40),
                    excerpt(asked[-1], 160),
                    judgments,
                    *self._answer(item),
                    self._state(item),
                )
            )
        return rows

    @cached_property
    def slices(self) -> list[tuple[str, str]]:
        """The values of each slice that has few enough to choose from."""
        values = {name: groups_of(self._evidence, name).values for name in slice_names(self._evidence)}
        return [
            (name, each) for name, some in values.items() if 1 < len(some) <= MOST_VALUES for each in some
        ]

    def _behind(self, view: Evidence, figure: str) -> list[Id]:
        if figure == "won":
            return self._table.items_of(pair_outcomes(view)["won"])
        decided = {"gold": self._study.rulings.gold, "excluded": self._study.excluded_items}
        return list(decided[figure]) if figure in decided else items_behind(view, figure)

    def _source_id(self, item: Id) -> str:
        return min((each.source_id for each in self._study.listings_of.get(item, ())), default="")

    @cached_property
    def _order(self) -> np.ndarray:
        """Item 2 comes before item 10."""
        padded = re.compile(r"\d+").sub
        names = [
            padded(lambda digits: digits[0].zfill(12), self._source_id(item)) for item in self._table.items
        ]
        return np.array(sorted(range(len(names)), key=names.__getitem__), np.int64)

    def _answer(self, item: Id) -> tuple[str, float | None]:
        table, result = self._table, self._evidence.consensus
        size, at = int(table.sizes[number := table.item_number[item]]), table.first_pair[number]
        if size == 1:
            return self._thumbs.get(item, ("", None))
        if size > 2:
            pairs = size * (size - 1) // 2
            return f"{result.decided[at : at + pairs].sum()} of {pairs} pairs decided", None
        decider = DECIDERS[result.decider[at]]
        if table.identical[at]:
            return "Same text", None
        if not result.decided[at]:
            return "" if decider == "no one" else "Undecided", None
        verdict = Verdict(strength=int(result.winner[at])).placed(self._study.listed_order(item))
        return answer_words(verdict), float(result.confidence[at]) if decider == "people" else None

    @cached_property
    def _thumbs(self) -> dict[Id, tuple[str, float | None]]:
        words = {True: "Good", False: "Bad", None: "Undecided"}
        outcomes = (each for each in self._evidence.consensus.responses if each.confidence is not None)
        return {each.item: (words[each.good], each.confidence) for each in outcomes}

    def _state(self, item: Id) -> str:
        rulings = self._study.rulings
        states = {
            "erased": self._study.erased_items,
            "excluded": self._study.excluded_items,
            "gold": rulings.gold,
            "adjudicated": rulings.adjudications,
        }
        return next((state for state, items in states.items() if item in items), "")
