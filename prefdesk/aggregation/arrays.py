"""The tables as the plain arrays that the estimators take."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from prefdesk.stats.arrays import Floats
from prefdesk.stats.votes import Votes
from prefdesk.study.tables.core import Tables


def pair_votes(tables: Tables, votes: pl.DataFrame, *, lengths: bool = False) -> Votes:
    """Rows of `tables.votes` for estimators, whose items are the pairs. Only `lengths` reads any text."""
    pairs = tables.pairs
    return Votes.of(
        votes["pair"],
        votes["person"],
        votes["value"],
        steps=votes["steps"],
        ties=votes["ties"],
        shown=votes["shown"],
        items=len(pairs),
        listed=pairs["listed"],
        prompt=pairs["prompt"],
        length=length_ratios(tables) if lengths else 0,
        gold=pairs["gold"].cast(pl.Float64),
    )


def style_differences(tables: Tables, fields: Sequence[str]) -> Floats:
    """Pair × field of `Style`: the log of the second response's amount less the first's; 0 if erased."""
    pairs = tables.pairs
    first, second = (pairs[side].to_numpy() for side in ("first_response", "second_response"))
    found = np.empty((len(pairs), len(fields)))
    for column, field in enumerate(fields):
        amounts = np.log1p(tables.response_stats[field].to_numpy())
        found[:, column] = amounts[second] - amounts[first]
    found[(pairs["status"] == "erased").to_numpy()] = 0
    return found


def length_ratios(tables: Tables) -> Floats:
    """For each pair, the natural log of the second response's length over the first's."""
    return style_differences(tables, ["length"])[:, 0]


def side_with(tables: Tables, responses: pl.Series) -> pl.Series:
    """For each pair, the direction of the one response that is among these; 0 if both are, or neither."""
    first, second = (
        tables.pairs[side].is_in(responses.implode()).cast(pl.Int64)
        for side in ("first_response", "second_response")
    )
    return second - first
