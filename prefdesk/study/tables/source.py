"""Where the tables get their records: the whole pack, or only what bears on a few items."""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import cast

import polars as pl

from prefdesk.pack.file import Row
from prefdesk.progress import Progress, silent
from prefdesk.records.base import Id
from prefdesk.records.types import DeliveryPart, Item, Judgment, Listing
from prefdesk.study.study import Study
from prefdesk.study.tables.cache import Layout, read_columns
from prefdesk.study.tables.stored import DELIVERED, keys

# Searching the deliveries for more ids than this takes longer than decoding them.
MOST_SEARCHED = 30


class Source:
    """A study's records as columns. It reads them afresh each time, and the tables keep what they make."""

    def __init__(self, study: Study, rows: dict[str, list[Row]] | None = None) -> None:
        """`rows` has, for some kinds of record, the only ones to read."""
        self.study = study
        self.progress: Progress = silent
        self._rows = rows or {}

    def read(self, layout: Layout) -> pl.DataFrame:
        if (rows := self._rows.get(layout.record.kind)) is not None:
            return layout.decode(self.study.pack, rows)
        return read_columns(self.study.pack, layout, self.progress)

    def delivered(self, column: str, among: pl.Series) -> pl.DataFrame:
        """Each mention of these listings or judgments, with its `delivery`, in order of arrival."""
        deliveries, entries = self.study.deliveries, self.read(DELIVERED)
        runs = entries["part"].rle().struct.unnest()
        ends = dict(zip(runs["value"], zip(runs["len"].cum_sum(), runs["len"], strict=True), strict=True))
        rows = [
            (end - size, end, number, id_ in deliveries.replaced)
            for number, (id_, delivery) in enumerate(deliveries.all.items())
            for end, size in filter(None, map(ends.get, keys(delivery.parts)))
        ]
        schema = {"start": pl.Int64, "end": pl.Int64, "delivery": pl.Int64, "replaced": pl.Boolean}
        places = pl.DataFrame(rows, schema, orient="row")
        places = places.select("delivery", "replaced", entry=pl.int_ranges("start", "end")).explode("entry")
        mentions = entries.drop("part")[places["entry"]].hstack(places.drop("entry"))
        return (
            mentions.filter(pl.col(column).is_in(among.implode()))
            if self._rows
            else mentions.drop_nulls(column)
        )

    def taken_back(self, column: str, among: pl.Series) -> pl.Series:
        """For each of these listings or judgments, whether only replaced deliveries brought it."""
        if not self.study.deliveries.replaced:
            return pl.repeat(False, len(among), dtype=pl.Boolean, eager=True)
        mentions = self.delivered(column, among).group_by(column).agg(pl.col("replaced").all())
        return among.is_in(mentions.filter("replaced")[column].implode())

    def rows_of(self, wanted: pl.Series, known: pl.Series, what: str) -> pl.Series:
        """Where each wanted key stands among the known ones. A key that is not there means a damaged pack."""
        found = lookup(wanted, known)
        if found.null_count():
            raise self.study.pack.damaged(f"{what} is missing")
        return found

    @cached_property
    def erased(self) -> pl.Series:
        return keys(self.study.rulings.erased)


def lookup(wanted: pl.Series, known: pl.Series) -> pl.Series:
    """Where each wanted value stands among the known ones, which are distinct; null where it does not."""
    if wanted.dtype == known.dtype == pl.Int64 and len(known) and not known.has_nulls():
        # Row numbers index an array, which takes a fraction of a join's time and memory.
        both = pl.concat([wanted, known])
        low, high = cast(tuple[int, int], (both.min(), both.max()))
        if 0 <= low <= high < 4 * len(both):
            places = pl.repeat(None, high + 1, dtype=pl.Int64, eager=True).alias("row")
            return places.scatter(known, row_numbers(len(known))).gather(wanted)
    rows = pl.DataFrame({"value": known, "row": row_numbers(len(known))})
    return (
        wanted.alias("value")
        .to_frame()
        .join(rows, on="value", how="left", maintain_order="left")["row"]
        .rechunk()
    )


def least_of(values: pl.Series, owners: pl.Series, wanted: pl.Series) -> pl.Series:
    """For each wanted owner, the least of its values; null if it has none."""
    rows = pl.DataFrame({"owner": owners, "value": values})
    if owners.n_unique() < len(owners):
        rows = rows.group_by("owner").min()
    return rows["value"].gather(lookup(wanted, rows["owner"])).alias(values.name)


def count_values(column: pl.Series, order: Sequence[str] = ()) -> dict[str, int]:
    """How often each value occurs, nulls aside: in the order given, or else sorted."""
    counts = dict(column.drop_nulls().rename("value").value_counts().iter_rows())
    return {value: counts[value] for value in order or sorted(counts) if value in counts}


def row_numbers(count: int) -> pl.Series:
    return pl.int_range(count, dtype=pl.Int64, eager=True)


def numbered(frame: pl.DataFrame, name: str) -> pl.DataFrame:
    return frame.select(pl.int_range(pl.len(), dtype=pl.Int64).alias(name), pl.all()).rechunk()


def compacted(frame: pl.DataFrame) -> pl.DataFrame:
    """A finished table: in one piece, and with no room taken by a column that this study leaves empty."""
    empty = {each.name: pl.lit(None, each.dtype) for each in frame if each.null_count() == len(frame)}
    return frame.rechunk().with_columns(**empty)


def rows_about(study: Study, items: Collection[Id]) -> dict[str, list[Row]]:
    """The items, listings and judgments of some items, and of all that share a prompt or a cut with them."""
    pack, family, prompts = study.pack, set(items), set[Id]()
    while True:
        if new := {each.prompt for each in pack.get_many(family, Item).values()} - prompts:
            prompts |= new
            family |= {id_ for id_, _ in pack.decoded(pack.rows_where(Item.kind, new, always="prompt"), Item)}
        rows = pack.rows_where(Listing.kind, family, always="item", maybe="parent")
        linked = {id_ for _, each in pack.decoded(rows, Listing) for id_ in (each.item, each.parent) if id_}
        if linked <= family:
            break
        family |= linked
    judgments = pack.rows_where(Judgment.kind, family, always="item")
    found = {Item.kind: pack.rows(family), Listing.kind: rows, Judgment.kind: judgments}
    if len(ids := [row[1] for row in rows + judgments]) <= MOST_SEARCHED:
        found[DeliveryPart.kind] = list(
            pack.rows_holding(DeliveryPart.kind, [id_.hex().encode() for id_ in ids], 8)
        )
    return found
