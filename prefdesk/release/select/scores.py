"""Labels from scores: good and bad responses, and pairs by rejection sampling."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from hashlib import sha256
from itertools import combinations
from math import fsum, isfinite
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from polars import col

from prefdesk.aggregation.consensus import Consensus
from prefdesk.aggregation.responses import ratings_of
from prefdesk.aggregation.sources import SOURCES
from prefdesk.errors import InputError, Remedy
from prefdesk.options.exports import ExportOptions
from prefdesk.records.types import Item
from prefdesk.release.blocks import read_at
from prefdesk.release.carried_fit import published_of
from prefdesk.release.select.candidates import (
    BAD,
    COLUMNS,
    GOOD,
    IDENTICAL,
    NO_ONE,
    UNDECIDED,
    WON,
    as_candidates,
    rounded,
)
from prefdesk.stats.winners import lead_chance
from prefdesk.study.tables.core import Tables
from prefdesk.study.tables.judgments import ANONYMOUS, latest
from prefdesk.study.tables.status import MAY_LEAVE
from prefdesk.wording import listed

UNSCORED = "no two responses with a rating or score"
EQUAL = "equal scores"
UNRATED = "no thumbs or rating"
MIDDLING = "rated neither good nor bad"
_LISTED = "listed scores"

Ranges = dict[str, tuple[float, float]]
_Row = tuple[int, str, int, int, str, int, float, float, float]
"""The first columns of a candidate."""
_NO_BACKING = NO_ONE, 0, 0.0, 0.0


class Score(NamedTuple):
    """A response's score, and each rater's own, all from 0 to 1."""

    decided_by: str
    value: float
    raters: list[float]


class _Scored(NamedTuple):
    item: int
    response: int
    text: str
    lot: bytes
    score: Score


def score_ranges(consensus: Consensus) -> Ranges:
    """The ends of each rating's scale, as declared or else as used, and of the sources' own scores."""
    study = consensus.tables.study
    if published := published_of(study):
        return published.ranges
    used = {_LISTED: set(_listed_means(consensus.tables).values())}
    for column in consensus.responses.select(col("^rating:.*$")):
        used[column.name.removeprefix("rating:")] = set(column.drop_nulls().unique())
    for key, declared in ratings_of(study).items():
        if used.get(key):
            used[key] |= {declared.low, declared.high}
    return {key: (float(min(values)), float(max(values))) for key, values in used.items() if values}


def _weights(tables: Tables, used: list[str], rating: str) -> Mapping[str, int]:
    """The ratings that make a score: the named one, the weighted ones, or else the first."""
    if rating and rating not in used:
        raise InputError(f"No response has a rating {rating!r}. The pack has {listed(used) or 'none'}.")
    declared = {key: each.weight for key, each in ratings_of(tables.study).items() if key in used}
    if not rating and not declared and len(used) > 1:
        raise InputError(
            f"The pack has several ratings: {listed(used)}.",
            Remedy("To name the one that scores a response", "--rating", value="KEY"),
        )
    weighted = {key: weight for key, weight in declared.items() if weight}
    return {rating: 1} if rating else weighted or dict.fromkeys([*declared, *used][:1], 1)


def _rated(consensus: Consensus, ranges: Ranges, rating: str) -> dict[int, Score]:
    """By response."""
    tables, outcomes = consensus.tables, consensus.responses
    weights = _weights(tables, sorted(ranges.keys() - {_LISTED}), rating)
    if not weights or not {f"rating:{key}" for key in weights} <= set(outcomes.columns):
        return {}
    ends = [[weight * end for end in ranges[key]] for key, weight in weights.items()]
    low, span = sum(map(min, ends)), sum(map(max, ends)) - sum(map(min, ends))

    @cache
    def scaled(total: float) -> float:
        return round((total - low) / span, 6) if span else 0.5

    total = sum((weight * col(f"rating:{key}") for key, weight in weights.items()), pl.lit(0))
    scored = (
        outcomes.select("response", col("decided_by").cast(pl.String), total=total)
        .drop_nulls("total")
        .join(_raters_totals(tables, weights), on=["response", "decided_by"], how="left")
    )
    return {
        response: Score(decided_by, scaled(total), list(map(scaled, raters or [total])))
        for response, decided_by, total, raters in scored.iter_rows()
    }


def _raters_totals(tables: Tables, weights: Mapping[str, int]) -> pl.DataFrame:
    """Each rater's weighted ratings of a response. Of one who met it in several pairs, the latest."""
    weighted = col("value") * col("question").replace_strict(weights, return_dtype=pl.Int64)
    given = (
        tables.marks.filter(col("kind") == "rating", col("question").is_in(list(weights)))
        .group_by("judgment", "response")
        .agg(pl.len(), raters=weighted.sum())
        .filter(col("len") == len(weights))
        .join(tables.judgments.drop("response"), on="judgment")
        .filter(col("standing") == "counted", col("abstain").is_null())
    )
    someone = (col("by") == "person") & (col("person") != ANONYMOUS)
    given = given.with_columns(who=pl.when(someone).then("person").otherwise(-2 - col("judgment")))
    return (
        given.filter(col("judgment") == latest(given, "who", "response"))
        .group_by("response", decided_by=col("by").replace_strict(SOURCES, return_dtype=pl.String))
        .agg("raters")
    )


def _listed_means(tables: Tables) -> dict[int, float]:
    rows = tables.listings.filter("current", "scored")
    starts = tables.items["first_response"].gather(rows["item"])
    given: dict[int, list[float]] = {}
    for start, listing in zip(starts, tables.read_listings(rows), strict=True):
        for response, text in enumerate(listing.scores, start):
            with suppress(ValueError):
                if isfinite(score := float(text)):
                    given.setdefault(response, []).append(score)
    return {response: fsum(scores) / len(scores) for response, scores in given.items()}


def _listed(tables: Tables, ranges: Ranges) -> dict[int, Score]:
    """The scores that source files gave, between the lowest and the highest of them."""
    low, high = ranges.get(_LISTED, (0, 0))
    shares = {response: (mean - low) / (high - low or 1) for response, mean in _listed_means(tables).items()}
    return {response: Score("score", share, [share]) for response, share in shares.items()}


def labelled_responses(consensus: Consensus, options: ExportOptions) -> pl.DataFrame:
    """Every response, good or bad by its thumbs or else by its ratings. Winning a pair is not being good."""
    scores = _rated(consensus, score_ranges(consensus), options.rating)
    thumbed = consensus.responses.drop_nulls("confidence")
    agreement = rounded(thumbed["agreement"].fill_null(1.0))
    thumbs: dict[int, tuple[str, Any]] = {
        response: (UNDECIDED if good is None else GOOD if good else BAD, backing)
        for response, good, *backing in thumbed.with_columns(agreement)
        .select("response", "good", "decided_by", "votes", "agreement", "confidence")
        .iter_rows()
    }

    def label(score: float) -> str:
        return GOOD if score >= options.good_from else BAD if score <= options.bad_up_to else MIDDLING

    def row(item: int, response: int) -> _Row:
        backing: tuple[str, int, float, float]
        outcome, backing = thumbs.get(response, (UNRATED, _NO_BACKING))
        if outcome == UNRATED and (score := scores.get(response)):
            outcome = label(score.value)
            backing = _backing(
                score.decided_by, len(score.raters), [label(x) == outcome for x in score.raters]
            )
        return (item, outcome, response, response, *backing, 0.0)

    return _frame([row(*each) for each in consensus.tables.responses.select("item", "response").iter_rows()])


def sampled_pairs(consensus: Consensus, options: ExportOptions) -> pl.DataFrame:
    """Pairs from each item's scores. Responses rated alone compete with the others to their prompt."""
    tables, ranges = consensus.tables, score_ranges(consensus)
    # Ratings and a source's scores are on different scales, so one never meets the other.
    scales = _rated(consensus, ranges, options.rating), {} if options.rating else _listed(tables, ranges)
    alone = (col("size") == 1) & MAY_LEAVE & (options.format != "ranking")
    items = tables.items.with_columns(group=pl.when(alone).then(-1 - col("prompt")).otherwise("item"))
    groups: dict[int, list[tuple[int, str, int, str]]] = {}
    places = items.select("group", "item", "first_response").iter_rows()
    for (group, item, start), (id_, record) in zip(places, read_at(tables, items["seq"], Item), strict=True):
        groups.setdefault(group, []).extend((item, id_, *each) for each in enumerate(record.responses, start))
    rows: list[_Row] = []
    for members in groups.values():
        for known in scales:
            scored = [
                _Scored(item, at, text, sha256(f"{options.seed}\n{id_}\n{text}".encode()).digest(), known[at])
                for item, id_, at, text in members
                if at in known
            ]
            if len(scored) > 1:
                rows += _sampled(scored, options)
                break
        else:
            item, _, response, _ = members[0]
            rows.append((item, UNSCORED, response, response, *_NO_BACKING, 0.0))
    start = pl.lit(tables.items["first_response"]).gather(col("item"))
    held = tables.item_pairs.select("pair", low=start + col("first"), high=start + col("second"))
    ends = {"low": pl.min_horizontal("first", "second"), "high": pl.max_horizontal("first", "second")}
    found = _frame(rows).drop("pair").with_columns(**ends)
    return as_candidates(found.join(held, on=list(ends), how="left", maintain_order="left"))


def _sampled(scored: list[_Scored], options: ExportOptions) -> Iterator[_Row]:
    ordered = sorted(scored, key=lambda each: (-each.score.value, each.lot))
    best = ordered[0]
    lower = [each for each in ordered if each.score.value < best.score.value and each.text != best.text]
    drawn = options.pairs == "best-random" and lower
    other = min(lower, key=lambda each: each.lot) if drawn else (lower or ordered)[-1]
    for high, low in combinations(ordered, 2) if options.pairs == "all-scored" else [(best, other)]:
        ours, theirs = high.score, low.score
        outcome = IDENTICAL if high.text == low.text else WON if ours.value > theirs.value else EQUAL
        backing = _backing(
            "model" if theirs.decided_by == "model" else ours.decided_by,
            min(len(ours.raters), len(theirs.raters)),
            [one > another for one in ours.raters for another in theirs.raters],
        )
        yield high.item, outcome, high.response, low.response, *backing, round(ours.value - theirs.value, 4)


def _backing(decided_by: str, votes: int, agreeing: list[bool]) -> tuple[str, int, float, float]:
    agreement = sum(agreeing) / len(agreeing)
    return decided_by, votes, round(agreement, 4), _majority_confidence(round(votes * agreement), votes)


@cache
def _majority_confidence(backers: int, votes: int) -> float:
    return round(float(lead_chance(np.array([[backers, 0.0, votes - backers]]), np.array([0]))[0]), 4)


def _frame(rows: list[_Row]) -> pl.DataFrame:
    schema = {name: kind for name, (kind, _) in list(COLUMNS.items())[:9]}
    return as_candidates(pl.DataFrame(rows, schema, orient="row"))
