"""The candidates for a release's rows, as one frame: pairs, single responses, judgments or items."""

from typing import Any

import polars as pl
from polars import col

from prefdesk.aggregation.consensus import Consensus
from prefdesk.aggregation.sources import SOURCES
from prefdesk.study.tables.core import Tables

NO_ONE = "no one"
# The outcomes that make a training row. Any other says why there is none.
WON, GOOD, BAD, GIVEN = "won", "good", "bad", "given"
TIE, UNDECIDED, UNJUDGED, IDENTICAL = "tie", "undecided", "not judged yet", "identical responses"

COLUMNS: dict[str, tuple[Any, object]] = {
    "item": (pl.Int64, None),
    "outcome": (pl.Categorical, GIVEN),
    "first": (pl.Int64, None),
    "second": (pl.Int64, None),
    "decided_by": (pl.Categorical, NO_ONE),
    "votes": (pl.Int64, 0),
    "agreement": (pl.Float64, 0.0),
    "confidence": (pl.Float64, 0.0),
    "strength": (pl.Float64, 0.0),
    "pair": (pl.Int64, None),
    "judgment": (pl.Int64, None),
    "reason": (pl.Categorical, None),
}
"""Each with its type and its default.

`first` and `second` are rows of `tables.responses`. Where one won it is `first`, by `strength` as a share of
the scale. `second` is in another item where each response to a prompt was rated as an item of its own.
`reason` says why the candidate is left out, and is null while it is in.
"""


def as_candidates(frame: pl.DataFrame) -> pl.DataFrame:
    missing = {name: pl.lit(default) for name, (_, default) in COLUMNS.items() if name not in frame.columns}
    return frame.with_columns(**missing).select(col(name).cast(kind) for name, (kind, _) in COLUMNS.items())


def rounded(values: pl.Series, digits: int = 4) -> pl.Series:
    """As Python rounds, which polars does not do in the last digit."""
    distinct = values.drop_nulls().unique()
    return values.replace(distinct, pl.Series([round(each, digits) for each in distinct], dtype=pl.Float64))


def judged_pairs(tables: Tables) -> pl.DataFrame:
    """Each `pair` that a counted judgment saw, and `by` whom, also where it implies no vote on that pair."""
    asked = tables.judgments["item", "picks", "by", "pair"].filter(tables.judgments["standing"] == "counted")
    larger = asked.filter(col("pair").is_null()).drop("pair").unique()
    saw = (col("picks").str.contains(col(side).cast(pl.String), literal=True) for side in ("first", "second"))
    within = larger.join(tables.item_pairs, on="item").filter(*saw)
    return pl.concat([asked["pair", "by"].drop_nulls(), within["pair", "by"]])


def voted_pairs(consensus: Consensus, *, in_every_item: bool) -> pl.DataFrame:
    """Each pair with the consensus on it: once, or else once for every item that holds it."""
    tables, pairs = consensus.tables, consensus.outcomes
    if in_every_item:
        held = tables.item_pairs
        pairs = pairs[held["pair"]].with_columns(held)
    start = pl.lit(tables.items["first_response"]).gather(col("item"))
    swapped = col("winner") > 0
    judged = (
        col("adjudicated") | (col("votes") > 0) | col("pair").is_in(judged_pairs(tables)["pair"].implode())
    )
    outcome = (
        pl.when(~judged)
        .then(pl.lit(UNJUDGED))
        .when("identical")
        .then(pl.lit(IDENTICAL))
        .when(~col("decided"))
        .then(pl.lit(UNDECIDED))
        .when(col("winner") == 0)
        .then(pl.lit(TIE))
        .otherwise(pl.lit(WON))
    )
    return as_candidates(
        pairs.with_columns(
            first=start + pl.when(swapped).then("second").otherwise("first"),
            second=start + pl.when(swapped).then("first").otherwise("second"),
            outcome=outcome,
            decided_by=col("decided_by").cast(pl.String),
            agreement=rounded(pairs["agreement"]),
            strength=rounded(pairs["strength"].abs()),
        )
    )


def single_judgments(tables: Tables) -> pl.DataFrame:
    decided_by = col("by").replace_strict(SOURCES, return_dtype=pl.String)
    return as_candidates(tables.judgments.select("item", "judgment", "pair", decided_by=decided_by))
