"""Labels from scores: good and bad responses, and pairs by rejection sampling."""

from collections.abc import Container, Iterator, Mapping
from contextlib import suppress
from functools import cache
from hashlib import sha256
from itertools import combinations
from math import fsum, isfinite

import numpy as np
from msgspec import Struct

from prefdesk.errors import InputError
from prefdesk.options.exports import ExportOptions
from prefdesk.records.base import Id
from prefdesk.release.publish.published_consensus import published_of
from prefdesk.release.select.candidates import BAD, GOOD, IDENTICAL, UNDECIDED, WON, Pick
from prefdesk.reporting.consensus import Consensus
from prefdesk.reporting.responses import SOURCES, ratings_of
from prefdesk.stats.winners import lead_chance
from prefdesk.study.study import Study
from prefdesk.wording import listed

UNSCORED = "no two responses with a rating or score"
EQUAL = "equal scores"
UNRATED = "no thumbs or rating"
MIDDLING = "rated neither good nor bad"
_LISTED = "listed scores"

Backing = tuple[str, int, float, float]
"""Who decided, the number of votes, their agreement, and the confidence."""


class Scored(Struct, frozen=True, gc=False):
    """A response's score, and each rater's own, all from 0 to 1."""

    item: Id
    index: int
    decided_by: str
    score: float
    raters: tuple[float, ...]


def score_ranges(study: Study, consensus: Consensus) -> dict[str, tuple[float, float]]:
    """The ends of each rating's scale, as declared or else as used, and of the sources' own scores."""
    if published := published_of(study):
        return published.ranges
    used: dict[str, set[float]] = {_LISTED: set(_listed_means(study).values())}
    for outcome in consensus.responses:
        for key, value in outcome.ratings.items():
            used.setdefault(key, set()).add(value)
    for key, declared in ratings_of(study).items():
        if key in used:
            used[key] |= {declared.low, declared.high}
    return {key: (float(min(values)), float(max(values))) for key, values in used.items() if values}


class Scale:
    """Turns ratings into one score from 0 to 1: the named rating, the weighted ones, or else the first."""

    def __init__(self, study: Study, ranges: Mapping[str, tuple[float, float]], rating: str) -> None:
        used = sorted(ranges.keys() - {_LISTED})
        if rating and rating not in used:
            raise InputError(f"No response has a rating {rating!r}. The pack has {listed(used) or 'none'}.")
        declared = {key: each.weight for key, each in ratings_of(study).items() if key in used}
        if not rating and not declared and len(used) > 1:
            raise InputError(f"Name the rating that scores a response (--rating): {listed(used)}.")
        weighted = {key: weight for key, weight in declared.items() if weight}
        self._weights = {rating: 1} if rating else weighted or dict.fromkeys([*declared, *used][:1], 1)
        ends = [[weight * end for end in ranges[key]] for key, weight in self._weights.items()]
        self._low = sum(map(min, ends))
        self._span = sum(map(max, ends)) - self._low

    def __call__(self, ratings: Mapping[str, float]) -> float | None:
        if not self._weights or not self._weights.keys() <= ratings.keys():
            return None
        total = sum(weight * ratings[key] for key, weight in self._weights.items())
        return round((total - self._low) / self._span, 6) if self._span else 0.5


def rated(study: Study, consensus: Consensus, rating: str) -> dict[tuple[Id, int], Scored]:
    """The responses that have ratings, by item and index."""
    scale = Scale(study, score_ranges(study, consensus), rating)
    found = {}
    for outcome in consensus.responses:
        if (score := scale(outcome.ratings)) is not None:
            given = (
                scale(entry.judgment.ratings[outcome.response])
                for entry in study.ledger.by_item[outcome.item]
                if entry.standing == "counted"
                and entry.judgment.ratings
                and not entry.judgment.verdict.abstain
                if SOURCES[entry.sitting.by] == outcome.decided_by
            )
            raters = tuple(each for each in given if each is not None) or (score,)
            key = outcome.item, outcome.response
            found[key] = Scored(*key, outcome.decided_by, score, raters)
    return found


def _listed_means(study: Study) -> dict[tuple[Id, int], float]:
    given: dict[tuple[Id, int], list[float]] = {}
    for item, listings in study.listings_of.items():
        for listing in listings:
            # A pair that was cut from an item repeats that item's scores.
            for index, text in enumerate(() if listing.parent else listing.scores):
                with suppress(ValueError):
                    if isfinite(score := float(text)):
                        given.setdefault((item, index), []).append(score)
    return {key: fsum(scores) / len(scores) for key, scores in given.items()}


def listed_scores(study: Study, consensus: Consensus) -> dict[tuple[Id, int], Scored]:
    """The scores that source files gave, between the lowest and the highest of them."""
    low, high = score_ranges(study, consensus).get(_LISTED, (0, 0))
    shares = {key: (mean - low) / (high - low or 1) for key, mean in _listed_means(study).items()}
    return {key: Scored(*key, "score", share, (share,)) for key, share in shares.items()}


def labelled_responses(study: Study, consensus: Consensus, options: ExportOptions) -> Iterator[Pick]:
    """Every response, good or bad by its thumbs or else by its ratings. Winning a pair is not being good."""
    outcomes = {(each.item, each.response): each for each in consensus.responses}
    scores = rated(study, consensus, options.rating)

    def label(score: float) -> str:
        return GOOD if score >= options.good_from else BAD if score <= options.bad_up_to else MIDDLING

    for item in consensus.table.items:
        for index in range(len(study.items[item].responses)):
            thumbs, scored = outcomes.get((item, index)), scores.get((item, index))
            if thumbs and thumbs.confidence is not None:
                outcome = UNDECIDED if thumbs.good is None else GOOD if thumbs.good else BAD
                agreement = 1.0 if thumbs.agreement is None else round(thumbs.agreement, 4)
                backing: Backing = thumbs.decided_by, thumbs.votes, agreement, thumbs.confidence
            elif scored:
                outcome, raters = label(scored.score), scored.raters
                agreement = sum(label(each) == outcome for each in raters) / len(raters)
                backing = _backing(scored.decided_by, len(raters), agreement)
            else:
                yield Pick(item, UNRATED, index, index)
                continue
            yield Pick(item, outcome, index, index, *backing)


def sampled_pairs(
    study: Study, consensus: Consensus, options: ExportOptions, barred: Container[Id]
) -> Iterator[Pick]:
    """Pairs from each item's scores. Responses rated alone compete with the others to their prompt."""
    ratings = rated(study, consensus, options.rating)
    scores = {} if options.rating else listed_scores(study, consensus)
    groups: dict[Id, list[tuple[Id, int]]] = {}
    for item in consensus.table.items:
        record = study.items[item]
        alone = len(record.responses) == 1 and item not in barred and options.format != "ranking"
        members = groups.setdefault(record.prompt if alone else item, [])
        members += [(item, index) for index in range(len(record.responses))]
    for members in groups.values():
        # Ratings and a source's scores are on different scales, so one never meets the other.
        for known in (ratings, scores):
            if len(scored := [known[key] for key in members if key in known]) > 1:
                yield from _sampled(study, scored, options)
                break
        else:
            yield Pick(members[0][0], UNSCORED)


def _sampled(study: Study, scored: list[Scored], options: ExportOptions) -> Iterator[Pick]:
    def response(each: Scored) -> Id:
        return study.items[each.item].responses[each.index]

    def lot(each: Scored) -> bytes:
        return sha256(f"{options.seed}\n{each.item}\n{response(each)}".encode()).digest()

    ordered = sorted(scored, key=lambda each: (-each.score, lot(each)))
    best = ordered[0]
    lower = [each for each in ordered if each.score < best.score and response(each) != response(best)]
    if options.pairs == "all-scored":
        pairs = list(combinations(ordered, 2))
    else:
        pairs = [
            (
                best,
                min(lower, key=lot) if options.pairs == "best-random" and lower else (lower or ordered)[-1],
            )
        ]
    for high, low in pairs:
        outcome = IDENTICAL if response(high) == response(low) else WON if high.score > low.score else EQUAL
        meetings = [ours > theirs for ours in high.raters for theirs in low.raters]
        decided_by = "model" if low.decided_by == "model" else high.decided_by
        backing = _backing(decided_by, min(len(high.raters), len(low.raters)), sum(meetings) / len(meetings))
        rival = "" if low.item == high.item else low.item
        yield Pick(
            high.item, outcome, high.index, low.index, *backing, round(high.score - low.score, 4), None, rival
        )


@cache
def _backing(decided_by: str, votes: int, agreement: float) -> Backing:
    """With the confidence that a plain majority of so many votes would get."""
    backers = round(votes * agreement)
    confidence = float(lead_chance(np.array([[backers, 0.0, votes - backers]]), np.array([0]))[0])
    return decided_by, votes, round(agreement, 4), round(confidence, 4)
