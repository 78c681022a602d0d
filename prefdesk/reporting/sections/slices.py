"""The same few figures for each value of a slice, or for each round, rubric version, delivery or week."""

from collections import Counter
from collections.abc import Callable
from datetime import date, timedelta
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from msgspec import Struct
from polars import col

from prefdesk.reporting.sample import ABSTAINED, Sample, shares
from prefdesk.reporting.sections.agreement import directions
from prefdesk.stats import Estimate
from prefdesk.stats.coefficients import alpha_and_observed
from prefdesk.study.lookup import delivery_name
from prefdesk.study.study import Study
from prefdesk.study.tables.core import Tables
from prefdesk.study.tables.slices import (
    NO_VALUE,
    STANDARD_SLICES,
    find_slice,
    slice_names,
    slice_values,
)
from prefdesk.study.tables.source import lookup

OTHER = "(other)"
MAX_VALUES = 200
_DAY_MS = 86_400_000
_LAST_DAY = (date(9999, 1, 1) - date(1970, 1, 1)).days


def _week(day: int) -> str:
    """The Monday, in UTC. 1 January 1970 was a Thursday."""
    return str(date(1970, 1, 1) + timedelta(day - (day + 3) % 7)) if 0 < day < _LAST_DAY else ""


# What judgments are grouped by, and the name of a group.
GROUPINGS: dict[str, tuple[Callable[[Tables], pl.Series], Callable[[Study, Any], str]]] = {
    "round": (lambda tables: tables.judgments["round"], lambda _, number: str(number or "imported")),
    "rubric": (
        lambda tables: tables.sittings["rubric"].cast(pl.Categorical).gather(tables.judgments["sitting"]),
        lambda study, id_: id_ and study.rubrics[id_].title,
    ),
    "delivery": (
        lambda tables: (
            pl.Series(list(tables.study.deliveries.all), dtype=pl.Categorical)
            .gather(tables.judgments["delivery"])
            .fill_null("")
        ),
        lambda study, id_: id_ and delivery_name(study, id_),
    ),
    "vendor": (
        lambda tables: tables.sittings["vendor"].cast(pl.Categorical).gather(tables.judgments["sitting"]),
        lambda _, vendor: vendor,
    ),
    "week": (lambda tables: tables.judgments["time"] // _DAY_MS, lambda _, day: _week(day)),
}


class SliceRow(Struct, frozen=True):
    value: str
    items: int
    judgments: int
    alpha: Estimate
    observed: Estimate
    """Among the row's own votes."""
    with_others: Estimate
    """Of the row's votes with every other vote on the same pairs."""
    gold: Estimate
    ties: Estimate
    abstentions: Estimate
    adjudicated: Estimate


class Groups(NamedTuple):
    """The names of some groups, and the group of each row of `tables.judgments` and of `tables.items`."""

    values: list[str]
    of_judgment: pl.Series
    of_item: pl.Series | None
    """None where the grouping is one of judgments."""


def find_grouping(tables: Tables, typed: str) -> str:
    """A slice of the items comes before a grouping of the same name."""
    return find_slice(tables, typed, also=list(GROUPINGS))


def groups_of(sample: Sample, name: str) -> Groups:
    tables = sample.tables
    if name in GROUPINGS and name not in slice_names(tables):
        column, title = GROUPINGS[name]
        keys = column(tables)
        values, group = _ordered(
            keys, keys.gather(sample.whole.judgments["judgment"]), partial(title, sample.study)
        )
        return Groups(values, group, None)
    keys = slice_values(tables, name).fill_null("")
    values, group = _ordered(keys, keys, str)
    return Groups(values, group.gather(tables.judgments["item"]), group)


def _ordered(keys: pl.Series, counted: pl.Series, title: Callable[[Any], str]) -> tuple[list[str], pl.Series]:
    """Groups in the order of their titles, numbers by size. The smallest of very many become one."""
    counts, sizes = counted.rename("key").value_counts(), Counter[str]()
    titles = [title(key) or NO_VALUE for key in counts["key"]]
    for each, count in zip(titles, counts["count"], strict=True):
        sizes[each] += count
    largest = sorted(sizes, key=lambda value: (-sizes[value], value))[:MAX_VALUES]
    values = sorted(largest, key=lambda value: (value == NO_VALUE, len(value) * value.isdecimal(), value))
    place = {value: number for number, value in enumerate(values)}
    places = pl.Series([place.get(each, len(values)) for each in titles], dtype=pl.Int64)
    return values + [OTHER] * (len(sizes) > len(values)), places.gather(lookup(keys, counts["key"]))


def slice_rows(sample: Sample, groups: Groups) -> list[SliceRow]:
    values, size = groups.values, len(groups.values)
    group = pl.lit(groups.of_judgment).gather(col("judgment")).alias("group")
    judgments = sample.judgments.select("item", "prompt", "gold_score", "abstain", group)
    raw = sample.labels.select("prompt", "value", "ties", "with_others", "raw", group).filter("raw")
    if groups.of_item is None:
        count = len(sample.tables.items)
        cells = judgments.select(cell=(col("group") * count + col("item")).sort().unique(maintain_order=True))
        items = cells.select(item=col("cell") % count, group=col("cell") // count)
    else:
        items = sample.items.select("item", group=pl.lit(groups.of_item).gather(col("item")))
    adjudicated = col("item").is_in([each.item for each in sample.tables.adjudications])
    judged = items.filter(adjudicated | col("item").is_in(judgments["item"].implode()))
    judged = judged.with_columns(sample.tables.items["prompt"].gather(judged["item"]))
    order = np.argsort(of_label := raw["group"].to_numpy(), kind="stable")
    runs = np.split(order, np.searchsorted(of_label[order], np.arange(1, size)))[:size]
    within = [
        alpha_and_observed(
            votes.item,
            votes.direction,
            scale=directions(votes),
            cluster=votes.cluster,
            mirror=not sample.thumbs,
        )
        for votes in map(sample.raw.where, runs)
    ]
    rows = map(
        SliceRow,
        values,
        np.bincount(items["group"], minlength=size).tolist(),
        np.bincount(judgments["group"], minlength=size).tolist(),
        [alpha for alpha, _ in within],
        [observed for _, observed in within],
        shares(raw, "with_others", "group", size),
        shares(judgments, "gold_score", "group", size),
        shares(raw.filter("ties"), col("value") == 0, "group", size),
        shares(judgments, ABSTAINED, "group", size),
        shares(judged, adjudicated, "group", size),
    )
    return [row for row in rows if row.items]


def slices_section(sample: Sample, asked: list[str]) -> dict[str, list[SliceRow]]:
    """The slices that were asked for, then each standard one and each grouping that divides the study."""
    present, found = slice_names(sample.tables), {}
    for name in dict.fromkeys([*asked, *(name for name in STANDARD_SLICES if name in present), *GROUPINGS]):
        groups = groups_of(sample, name)
        if name in asked or len(set(groups.values) - {NO_VALUE}) > 1:
            found[name] = slice_rows(sample, groups)
    return found
