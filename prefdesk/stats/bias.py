"""How far verdicts follow things that should not count: length, format, generator, or an unread ending."""

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from prefdesk.stats.arrays import Floats, column, integers, reals, renumber, span
from prefdesk.stats.estimate import Estimate, cluster_codes, estimates, proportion, proportions
from prefdesk.stats.logistic import MAX_MODELS, Design, feature_table

FOLDS = 5
MIN_PAIRS = 20
COMMON_MODELS = 200


class Shortcut(msgspec.Struct, frozen=True):
    accuracy: Estimate
    """Of winners predicted on unseen prompts without reading the text. Chance is 0.5."""
    weights: list[float]
    """Per feature, the log-odds that a typical difference in it adds."""


class Contrast(msgspec.Struct, frozen=True):
    inside: Estimate
    outside: Estimate
    difference: Estimate


def win_rate(value: ArrayLike, difference: ArrayLike, *, cluster: ArrayLike | None = None) -> Estimate:
    """How often the response with more of a feature wins, where one wins and the two differ.

    `value` is negative where the first won; `difference` is the second's amount less the first's.
    """
    return win_rate_by_difference(value, difference, (), cluster=cluster)[0]


def win_rate_by_difference(
    value: ArrayLike, difference: ArrayLike, edges: ArrayLike, *, cluster: ArrayLike | None = None
) -> list[Estimate]:
    """`win_rate` by size of difference: below the first edge, between each two, and from the last up."""
    winner = np.sign(reals(value, "value"))
    gap, cuts = reals(difference, "difference", len(winner)), np.sort(reals(edges, "edges"))
    outcome = winner * np.sign(gap)
    used, clusters = np.flatnonzero(outcome), cluster_codes(cluster, len(winner))
    band = np.searchsorted(cuts, np.abs(gap[used]), side="right")
    prompts = None if clusters is None else clusters[used]
    return proportions(band, outcome[used] > 0, cluster=prompts, groups=len(cuts) + 1)


def contrast(hit: ArrayLike, inside: ArrayLike, *, cluster: ArrayLike | None = None) -> Contrast:
    """The share of hits inside a group against the rest, such as verdicts given without reading to the end.

    The difference has Newcombe's (1998) interval, from those of the two shares.
    """
    member = column(inside, "inside", len(column(hit, "hit"))).astype(bool)
    rest, group = proportions(member, hit, cluster=cluster, groups=2)
    (a, a_low, a_high), (b, b_low, b_high) = (
        np.array([share.value, share.low, share.high], dtype=np.float64) for share in (group, rest)
    )
    low, high = a - b - np.hypot(a - a_low, b_high - b), a - b + np.hypot(a_high - a, b - b_low)
    return Contrast(
        group, rest, estimates(a - b, low, high, len(member), "one of the two groups is empty")[0]
    )


def shortcut_model(
    value: ArrayLike,
    features: ArrayLike,
    *,
    first: ArrayLike = 0,
    second: ArrayLike = 0,
    cluster: ArrayLike | None = None,
) -> Shortcut:
    """Predict winners, ties aside, from `features` and the two generators alone. Cross-validated by prompt.

    `features` has a column per feature: the second response's amount less the first's. Generators are
    numbered from 0, and -1 is unknown.
    """
    winner = np.sign(reals(value, "value"))
    table, scale = feature_table(features, len(winner))
    sides = [integers(side, "generator", len(winner), least=-1) + 1 for side in (first, second)]
    if (models := max(map(span, sides))) > MAX_MODELS:
        # Most of so many are too rare to predict anything, so all but the commonest count as unknown.
        commonest = np.argsort(-np.bincount(np.concatenate(sides))[1:], kind="stable")[:COMMON_MODELS] + 1
        number = np.zeros(models, np.int64)
        number[commonest] = np.arange(COMMON_MODELS) + 1
        sides, models = [number[side] for side in sides], COMMON_MODELS + 1
    decisive, clusters = np.flatnonzero(winner), cluster_codes(cluster, len(winner))
    prompts, prompt = renumber(decisive if clusters is None else clusters[decisive])
    if len(decisive) < MIN_PAIRS or len(prompts) < FOLDS:
        reason = f"it takes {MIN_PAIRS} pairs with a winner, from {FOLDS} prompts"
        return Shortcut(Estimate(n=len(decisive), reason=reason), [])
    design, winner = Design(sides[0], sides[1], table, models).where(decisive), winner[decisive]
    won, penalty = (winner + 1) / 2, np.eye(models + len(scale))
    whole = design.fit(won, 1.0, penalty)
    forecast: Floats = np.zeros(len(won))
    for fold in range(FOLDS):
        unseen = prompt % FOLDS == fold
        forecast[unseen] = design.log_odds(design.fit(won * ~unseen, ~unseen * 1.0, penalty, whole))[unseen]
    right = (np.sign(forecast.round(7)) * winner + 1) / 2
    return Shortcut(proportion(right, cluster=prompt), (whole[models:].round(7) + 0.0).tolist())
