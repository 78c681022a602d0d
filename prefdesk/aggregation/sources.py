"""Who may decide a label, and which of their votes have a say."""

from typing import Literal, get_args

import polars as pl
from polars import col

from prefdesk.records.types import Source
from prefdesk.study.tables.core import Tables

Decider = Literal["adjudication", "people", "reference", "check", "model", "no one"]
"""In order of precedence."""
DECIDERS: tuple[Decider, ...] = get_args(Decider)
DECIDER = pl.Enum(DECIDERS)
SOURCES: dict[Source, Decider] = {
    "person": "people",
    "reference": "reference",
    "check": "check",
    "model": "model",
}


def counted_judgments(tables: Tables, by: Source) -> pl.DataFrame:
    return tables.judgments.filter(col("standing") == "counted", col("by") == by)


def counted_votes(tables: Tables, by: Source) -> pl.DataFrame:
    """Less those on identical responses, which no vote can separate."""
    return tables.votes.filter(
        "counted", col("by") == by, ~pl.lit(tables.pairs["identical"]).gather(col("pair"))
    )


def model_verdicts(tables: Tables) -> pl.DataFrame:
    """For each model judge and pair, its weakest vote, and what its answers in both orders come to.

    Only a `firm` row is a verdict: the same answer in `both_orders`, or an imported one whose order is
    unknown.
    """
    judge = "pair", "person"
    orders = sum((col("shown") == side).any().over(judge).cast(pl.Int64) for side in (-1, 1))
    flipped = col("value").sign().n_unique().over(judge) > 1
    return (
        counted_votes(tables, "model")
        .with_columns(flipped=flipped, both_orders=orders == 2, firm=~flipped & (orders != 1))
        .sort(*judge, col("value").abs(), maintain_order=True)
        .unique(judge, keep="first", maintain_order=True)
    )
