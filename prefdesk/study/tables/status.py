"""Whether an item may be asked, reported and released. Nothing else decides that."""

import re
from typing import Literal, get_args

import polars as pl
from polars import col

from prefdesk.records.types import folded
from prefdesk.study.tables.items import ItemTables

ItemStatus = Literal["open", "restricted", "gold", "excluded", "taken back", "erased"]
"""Each outranks those before it."""
ITEM_STATUS = pl.Enum(get_args(ItemStatus))

STATUSES: dict[ItemStatus, str] = {
    "open": "open",
    "restricted": "restricted by licence or consent",
    "gold": "gold",
    "excluded": "excluded by the lead",
    "taken back": "taken back by a corrected delivery",
    "erased": "erased",
}

MAY_LEAVE = col("status") == "open"
"""Only these are exported or published."""
USABLE = col("status") <= "restricted"
"""These are issued as ordinary tasks, and make up the data that the report speaks of."""
MAY_BE_SHOWN = col("status") <= "gold"
"""An annotator or a model judge may see these."""

_NO = r"^(no|n|false|0(\.0)?)$"
_WITHHELD = (
    r"\b(restricted|proprietary|confidential|private|internal|all rights reserved"
    r"|(no|non|not|do not)( for| to be)? ?(redistribut|distribut|releas|publi|shar))"
)
_REFUSED = (
    r"^(no|not|none|never|without)\b(?! (required|needed|applicable))"
    r"|\b(denied|declined|refused|revoked|withdrawn|withheld|opt(ed)? out)"
)
# The slices that state an item's terms, each with the values that forbid a release.
_FORBIDDING = {"licence": f"{_NO}|{_WITHHELD}", "consent": f"{_NO}|{_WITHHELD}|{_REFUSED}"}
TERMS = tuple(_FORBIDDING)


def item_statuses(tables: ItemTables, gold: pl.Series) -> pl.Series:
    """`gold` has the items with a known answer, on the whole or on any part."""
    forbidding = [
        number for number, slices in enumerate(tables.slice_sets) if any(_forbids(*each) for each in slices)
    ]
    restricted = tables.listings.filter(~col("taken_back") & col("slices").is_in(forbidding))["item"]
    parts = tables.stored.filter("derived", "excluded", col("picks").str.len_bytes() != 2)["item"]
    if tables.stored["excluded"].any():
        held = tables.item_pairs.with_columns(gone=tables.excluded_pairs.gather(tables.item_pairs["pair"]))
        parts = pl.concat([parts, held.group_by("item").agg(col("gone").all()).filter("gone")["item"]])
    rules: dict[ItemStatus, pl.Expr] = {
        "erased": col("erased"),
        "taken back": col("taken_back"),
        "excluded": col("excluded") | col("item").is_in(parts.implode()),
        "gold": col("item").is_in(_revealing(tables, gold).implode()),
        "restricted": col("item").is_in(_revealing(tables, restricted).implode()),
    }
    status = pl.coalesce(*(pl.when(holds).then(pl.lit(name, ITEM_STATUS)) for name, holds in rules.items()))
    return tables.items.select(status=status.fill_null("open")).to_series()


def pair_statuses(tables: ItemTables, items: pl.Series) -> pl.Series:
    """A pair has its item's status, and the lead may exclude it alone."""
    status = pl.lit(items).gather(col("item"))
    alone = pl.lit(tables.excluded_pairs) & (status < "excluded")
    return tables.pairs.select(
        status=pl.when(alone).then(pl.lit("excluded", ITEM_STATUS)).otherwise(status)
    ).to_series()


def _revealing(tables: ItemTables, items: pl.Series) -> pl.Series:
    """These items, and any other that holds one of their pairs and so would give it away."""
    if items.is_empty():
        return items
    held = tables.item_pairs
    pairs = held.filter(col("item").is_in(items.implode()))["pair"]
    return pl.concat([items, held.filter(col("pair").is_in(pairs.implode()))["item"]])


def _forbids(name: str, value: str) -> bool:
    return name in _FORBIDDING and bool(re.search(_FORBIDDING[name], re.sub(r"[\s_-]+", " ", folded(value))))
