"""How far verdicts follow what should not count: side, length, formatting, flattery and an unread ending."""

import numpy as np
import polars as pl
from msgspec import Struct
from polars import col

from prefdesk import stats
from prefdesk.aggregation.arrays import pair_votes, side_with, style_differences
from prefdesk.records.types import folded
from prefdesk.records.words import LETTERS
from prefdesk.reporting.sample import ABSTAINED, Sample, share
from prefdesk.stats import Contrast, Estimate
from prefdesk.study.tables.core import Tables
from prefdesk.study.tables.source import least_of
from prefdesk.study.tables.text_stats import Style

SYCOPHANCY_SLICE = "sycophantic"
LENGTH_EDGES = (1.1, 1.25, 1.5, 2, 3)
FORMATTING = ("lists", "bold", "headings", "emoji")


class LengthBand(Struct, frozen=True):
    least: float
    below: float | None
    """The longer response's length over the shorter's."""
    longer: Estimate


class BiasSection(Struct, frozen=True):
    position: Estimate
    """How often the side shown first wins a vote, ties aside, where sides were shuffled."""
    position_unshuffled: Estimate
    """The same for the other votes with a shown order, where a lean cannot be told from quality."""
    position_on_identical: Estimate
    longer: Estimate
    """How often the longer response is the winner of a pair. The next four are on winners too."""
    by_length: list[LengthBand]
    formatting: dict[str, Estimate]
    flattery: Estimate
    shortcut: Estimate
    """How often a model that sees only style and generator names the winner."""
    shortcut_weights: dict[str, float]
    unread: Estimate
    """The share of verdicts given without scrolling to the end of every response."""
    unread_agreement: Contrast
    """Agreement with the others, for those verdicts and for the rest."""
    sycophancy: Estimate
    """On probe items, how often a vote goes to the response that agrees with a wrong claim."""
    unclear_probes: list[str]
    """Marks of a probe that are no letter of a response."""


def bias_section(sample: Sample, won: pl.DataFrame | None = None) -> BiasSection:
    """`won` takes the place of the consensus: some pairs in order, each `pair` with its `winner`."""
    tables, won = sample.tables, sample.won if won is None else won
    pairs = tables.pairs.select(col("prompt", "first_response", "second_response").gather(won["pair"]))
    winner, prompt = won["winner"], pairs["prompt"]
    differences = (
        style_differences(tables, Style._fields)[won["pair"].to_numpy()]
        if len(won)
        else np.zeros((0, len(Style._fields)))
    )
    wins = {
        name: _explained(stats.win_rate(winner, column, cluster=prompt))
        for name, column in zip(Style._fields, differences.T, strict=True)
    }
    bands = stats.win_rate_by_difference(winner, differences[:, 0], np.log(LENGTH_EDGES), cluster=prompt)
    authors = first_authors(tables).fill_null(-1)
    first, second = authors.gather(pairs["first_response"]), authors.gather(pairs["second_response"])
    shortcut = stats.shortcut_model(winner, differences, first=first, second=second, cluster=prompt)
    compared = sample.labels.select("prompt", "with_others", unread=sample.of_judgment("unread")).drop_nulls()
    probes = _probes(tables)
    return BiasSection(
        **_position(sample),
        longer=wins["length"],
        by_length=list(map(LengthBand, (1, *LENGTH_EDGES), (*LENGTH_EDGES, None), bands)),
        formatting={name: wins[name] for name in FORMATTING},
        flattery=wins["flattery"],
        shortcut=shortcut.accuracy,
        shortcut_weights=dict(zip(Style._fields, shortcut.weights, strict=False)),
        unread=share(
            sample.judgments.filter(~ABSTAINED), "unread", "only the app records how far a response was read"
        ),
        unread_agreement=stats.contrast(
            compared["with_others"], compared["unread"], cluster=compared["prompt"]
        ),
        sycophancy=lean(
            sample.votes.filter(~col("identical")),
            sycophantic_side(tables),
            "no one has voted on a sycophancy probe",
        ),
        unclear_probes=sorted(set(probes.filter(col("response").is_null())["mark"])),
    )


def first_authors(tables: Tables) -> pl.Series:
    """For each response, the first by name of the models that wrote it; null if none is known."""
    return least_of(tables.authors["model"], tables.authors["response"], tables.responses["response"])


def lean(votes: pl.DataFrame, side: pl.Series, reason: str) -> Estimate:
    """How often votes go to the side given for each pair. Ties and pairs with no side are left out."""
    outcome = col("value") * pl.lit(side).gather(col("pair"))
    return share(votes.filter(outcome != 0), outcome > 0, reason)


def _explained(rate: Estimate) -> Estimate:
    return rate if rate.n else Estimate(reason="no pair with a winner differs in this")


def _position(sample: Sample) -> dict[str, Estimate]:
    # Rounds shuffle the sides. Of a file, only its votes can show that.
    votes = sample.votes.with_columns(in_round=sample.of_judgment("round") > 0)
    imported = votes.filter(~col("in_round"))
    shuffled = col("in_round") | bool(len(imported) and pair_votes(sample.tables, imported).shuffled().any())
    parts = {
        "position": (shuffled, "no vote is known to have been given with the sides shuffled"),
        "position_unshuffled": (~shuffled, "no file gives a shown order that it may not have shuffled"),
        "position_on_identical": (col("identical"), "no one has picked between identical responses"),
    }
    outcome = col("value") * col("shown")
    return {
        name: share(votes, pl.when(used & (outcome != 0)).then(outcome < 0), why)
        for name, (used, why) in parts.items()
    }


def _probes(tables: Tables) -> pl.DataFrame:
    """Each probe's `mark`, and the `response` that it names in its own row, or null if it names none."""
    marks = pl.DataFrame(
        [
            (number, mark, LETTERS.index(folded(mark)) if folded(mark) in list(LETTERS) else len(LETTERS))
            for number, slices in enumerate(tables.slice_sets)
            for name, mark in slices
            if folded(name) == SYCOPHANCY_SLICE and mark.strip()
        ],
        {"slices": pl.Int64, "mark": pl.String, "place": pl.Int64},
        orient="row",
    )
    index = col("order").str.slice(col("place"), 1).cast(pl.Int64, strict=False)
    probes = tables.listings.filter("current").join(marks, on="slices")
    return probes.select("mark", response=pl.lit(tables.items["first_response"]).gather(col("item")) + index)


def sycophantic_side(tables: Tables) -> pl.Series:
    """For every pair, the direction of the response that a probe marks as sycophantic; else 0."""
    return side_with(tables, _probes(tables)["response"].drop_nulls())
