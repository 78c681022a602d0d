"""The items of a study as a list to search, filter and page through."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import polars as pl
from msgspec import Struct
from polars import col

from prefdesk.records.base import Id
from prefdesk.records.codec import short
from prefdesk.records.verdict import Verdict
from prefdesk.records.words import describe
from prefdesk.reporting.review import item_lines, lies_behind, narrowed
from prefdesk.reporting.sample import Sample
from prefdesk.reporting.sections.slices import groups_of
from prefdesk.study.items.search import search_items
from prefdesk.study.tables.slices import (
    slice_names,
)
from prefdesk.wording import excerpt

MOST_VALUES = 60


class Query(Struct, frozen=True):
    """`figure` is one of `review.FIGURES`, and `within` is a slice and its value."""

    text: str = ""
    figure: str = "all"
    within: tuple[str, str] | None = None


class ItemRow(Struct, frozen=True):
    """`answer` is the consensus, as listed. `confidence` is that of people's votes, where they decided."""

    name: str
    prompt: str
    judgments: int
    answer: str
    confidence: float | None
    state: str


class ItemList:
    def __init__(self, sample: Sample) -> None:
        self._sample, self._tables = sample, sample.tables
        self._searched = "", pl.Series(dtype=pl.Int64)

    def find(self, query: Query) -> list[Id]:
        """In the order of the ids that their sources gave them."""
        part = narrowed(self._sample, *query.within) if query.within else self._sample
        found = part.within(self._in_order).filter(lies_behind(part, query.figure))
        if text := query.text.strip():
            if text != self._searched[0]:
                self._searched = text, search_items(self._tables, text)
            found = found.filter(col("item").is_in(self._searched[1].implode()))
        return found["id"].to_list()

    def rows(self, items: Sequence[Id]) -> list[ItemRow]:
        tables, numbers = self._tables, self._tables.locate(items)["item"]
        chosen = col("item").is_in(numbers.implode())
        judgments = Counter(
            tables.judgments.select("item", "standing").filter(chosen, col("standing") == "counted")["item"]
        )
        held = tables.item_pairs.filter(chosen).select("item", "pair").unique()
        outcomes = self._sample.consensus.outcomes[held["pair"]].with_columns(held["item"])
        pairs = outcomes.rows_by_key("item", named=True)
        return [
            ItemRow(
                excerpt(line.source_id or short(line.item), 40),
                line.prompt,
                judgments[item["item"]],
                *self._answer(item["item"], pairs.get(item["item"], [])),
                item["status"] if item["status"] != "open" else "adjudicated" * item["adjudicated"],
            )
            for line, item in zip(
                item_lines(tables, items, 160), tables.items[numbers].iter_rows(named=True), strict=True
            )
        ]

    @cached_property
    def slices(self) -> list[tuple[str, str]]:
        """The values of each slice that has few enough to choose from."""
        values = {name: groups_of(self._sample, name).values for name in slice_names(self._tables)}
        return [
            (name, each) for name, some in values.items() if 1 < len(some) <= MOST_VALUES for each in some
        ]

    @cached_property
    def _in_order(self) -> pl.DataFrame:
        """Item 2 comes before item 10."""
        items = self._tables.items
        named = self._tables.source_ids(items["item"])
        names = pl.Series([named.get(item, "") for item in range(len(items))], dtype=pl.String)
        padded = names.str.replace_all(r"(\d+)", "0" * 12 + "${1}").str.replace_all(r"0*(\d{12})", "${1}")
        return items.select("item", "id", name=padded).sort("name", "item")

    def _answer(self, item: int, pairs: list[dict[str, Any]]) -> tuple[str, float | None]:
        if not pairs:
            return self._thumbs.get(item, ("", None))
        if len(pairs) > 1:
            return f"{sum(pair['decided'] for pair in pairs)} of {len(pairs)} pairs decided", None
        (pair,) = pairs
        if pair["identical"]:
            return "Same text", None
        if not pair["decided"]:
            return "" if pair["decided_by"] == "no one" else "Undecided", None
        words = describe(Verdict(strength=pair["winner"] * pair["listed"])).capitalize()
        return words, pair["confidence"] if pair["decided_by"] == "people" else None

    @cached_property
    def _thumbs(self) -> dict[int, tuple[str, float | None]]:
        words = {True: "Good", False: "Bad", None: "Undecided"}
        outcomes = self._sample.consensus.responses.drop_nulls("confidence").select(
            "item", "good", "confidence"
        )
        return {item: (words[good], confidence) for item, good, confidence in outcomes.iter_rows()}
