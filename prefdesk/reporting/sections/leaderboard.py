"""The models that wrote the responses, ranked by the votes: as cast, and with style held equal."""

import polars as pl
from msgspec import Struct
from polars import col

from prefdesk import stats
from prefdesk.aggregation.arrays import style_differences
from prefdesk.aggregation.sources import SOURCES, Decider
from prefdesk.records.base import MAX_RESPONSES
from prefdesk.records.types import Source
from prefdesk.reporting.sample import Sample
from prefdesk.stats import Estimate
from prefdesk.stats.logistic import MAX_MODELS
from prefdesk.study.tables.judgments import ANONYMOUS
from prefdesk.study.tables.source import lookup
from prefdesk.study.tables.status import USABLE
from prefdesk.study.tables.text_stats import Style

CONTROLS = Style._fields[:-1]


class Place(Struct, frozen=True):
    model: str
    score: float | None
    """Natural-log strength, with mean zero in its component."""
    low: float | None
    high: float | None
    n: int
    """The battles within its component, on which the score rests."""
    reason: str | None
    battles: int
    wins: float
    component: int
    """Scores compare only within a component."""
    controlled: Estimate
    """The score with length and formatting held equal."""


class Battles(Struct, frozen=True):
    """What the leaderboard rests on."""

    judged_by: Decider = "no one"
    count: int = 0
    components: int = 0
    effects: dict[str, Estimate] = {}
    """The log-odds of winning that a natural-log unit more of each style feature adds."""
    cycles: list[tuple[str, ...]] = []
    reason: str | None = None
    """Why there is no leaderboard, although the items name models."""


def leaderboard_section(sample: Sample) -> tuple[list[Place], Battles]:
    """From people's votes; where there are none, from the next source in precedence that has any."""
    tables, names = sample.tables, sample.tables.models
    if len(names) > MAX_MODELS:
        return [], Battles(reason=f"the items name {len(names):,} models, and the limit is {MAX_MODELS:,}")
    for source, decider in SOURCES.items() if len(names) > 1 else ():
        if (battles := _battles(sample, source)).is_empty():
            continue
        battles = battles["first_model", "second_model", "pair", "value"]
        first, second, pair = battles["first_model"], battles["second_model"], battles["pair"]
        # Two models that wrote the same text have drawn, whichever side a voter picked.
        value = battles["value"].sign() * ~tables.pairs["identical"].gather(pair)
        prompt = tables.pairs["prompt"].gather(pair)
        plain = stats.bradley_terry(first, second, value, cluster=prompt)
        features = style_differences(tables, CONTROLS)[pair.to_numpy()]
        even = stats.bradley_terry(first, second, value, cluster=prompt, features=features)
        controlled = {row.model: row.score for row in even.standings}
        places = [
            Place(
                names[row.model],
                row.score.value,
                row.score.low,
                row.score.high,
                row.score.n,
                row.score.reason,
                row.battles,
                row.wins,
                row.component,
                controlled[row.model],
            )
            for row in plain.standings
        ]
        cycles = [tuple(names[model] for model in cycle) for cycle in plain.cycles]
        return places, Battles(
            decider, len(pair), plain.components, dict(zip(CONTROLS, even.effects, strict=True)), cycles
        )
    return [], Battles()


def _battles(sample: Sample, source: Source) -> pl.DataFrame:
    """A vote from a file is on its own row's models, and any other on all who wrote the item's responses."""
    tables = sample.tables
    votes = _peoples_votes(sample) if source == "person" else sample.within(sample.consensus.votes(source))
    listings = tables.listings.filter(
        "current", pl.lit(pl.Series(list(map(bool, tables.lineups)), dtype=pl.Boolean)).gather(col("lineup"))
    )
    lineups = listings.select("item", "lineup").unique().sort("item", "lineup")
    battles = votes.select("judgment", "item", "pair", "first", "second", "person", "value", "counted")
    if lineups["item"].is_unique().all():
        battles = battles.with_columns(
            lineups["lineup"].gather(lookup(tables.items["item"], lineups["item"])).gather(votes["item"])
        )
    else:
        own = (
            listings["lineup"]
            .gather(lookup(tables.judgments["listing"], listings["listing"]))
            .gather(votes["judgment"])
        )
        battles = battles.with_columns(own=own).join(lineups, on="item", maintain_order="left_right")
        battles = battles.filter(col("own").is_null() | (col("own") == col("lineup")))
    known = tables.lineup_models
    models = pl.repeat(None, len(tables.lineups) * MAX_RESPONSES, dtype=pl.Int64, eager=True)
    models = models.scatter(known["lineup"] * MAX_RESPONSES + known["index"], known["model"])
    battles = battles.with_columns(
        pl.lit(models).gather(col("lineup") * MAX_RESPONSES + col(side)).alias(f"{side}_model")
        for side in ("first", "second")
    )
    battles = battles.filter(col("first_model") != col("second_model"))
    if battles["counted"].all():
        return battles
    time = pl.lit(tables.judgments["time"]).gather(col("judgment"))
    who = pl.when(col("person") == ANONYMOUS).then(-1 - col("judgment")).otherwise("person")
    stands = (
        col("judgment")
        .sort_by("counted", time, "judgment")
        .last()
        .over(who, "pair", "first_model", "second_model")
    )
    return battles.filter(col("judgment") == stands)


def _peoples_votes(sample: Sample) -> pl.DataFrame:
    """With second votes on a pair, which may have been given on other models that wrote the same texts."""
    tables = sample.tables
    usable = pl.lit(tables.items.select(USABLE).to_series()).gather(col("item"))
    again = sample.within(tables.judgments).filter(
        col("standing").is_in(["duplicate", "conflict"]),
        col("by") == "person",
        col("listing").is_not_null(),
        usable,
    )
    judgments = pl.concat([sample.judgments.filter("raw")["judgment"], again["judgment"]])
    return tables.votes.filter(col("judgment").is_in(judgments.implode()), col("standing") != "excluded")
