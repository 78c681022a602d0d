"""Bradley and Terry's (1952) strengths of models, plain or controlled for features of the responses."""

import msgspec
import numpy as np
import scipy
from numpy.typing import ArrayLike

from prefdesk.errors import InputError
from prefdesk.stats.arrays import Bools, Floats, Ints, integers, ratio, reals, renumber, span, totals
from prefdesk.stats.estimate import Estimate, cluster_codes, critical, estimates
from prefdesk.stats.logistic import MAX_MODELS, Design, feature_table

UNRANKED = "it never won, never lost or never met the others, so no finite score fits"
NEVER_DIFFERS = "the feature never differs within a pair"
# Too weak to move an effect that the data determine; it keeps one that they do not finite.
FEATURE_PENALTY = 0.01
FEW_CLUSTERS = 10
MAX_CYCLES = 20


class Standing(msgspec.Struct, frozen=True):
    model: int
    component: int
    """Scores compare only within a component. The largest is 0."""
    score: Estimate
    """Natural-log strength, with mean zero in its component."""
    battles: int
    wins: float


class Leaderboard(msgspec.Struct, frozen=True):
    standings: list[Standing]
    """By component, and best first within each."""
    components: int
    effects: list[Estimate]
    """The log-odds that one unit of each feature adds."""
    cycles: list[tuple[int, int, int]]
    """Up to 20 triples in which each model beats the next head to head, the clearest first."""


def bradley_terry(
    first: ArrayLike,
    second: ArrayLike,
    value: ArrayLike,
    *,
    cluster: ArrayLike | None = None,
    features: ArrayLike | None = None,
) -> Leaderboard:
    """Rank models, numbered from 0, from one row per battle. A tie is half a win.

    `value` is negative where the first model won. `features` has a column per style feature: the second
    response's amount less the first's. Intervals are sandwich estimates over `cluster`, the prompts.
    """
    left = integers(first, "first", least=0)
    right, models = integers(second, "second", len(left), least=0), span(left)
    if (models := max(models, span(right))) > MAX_MODELS:
        raise InputError(
            f"There are {models:,} models; the limit is {MAX_MODELS:,}. Is that the right column?"
        )
    won = (np.sign(reals(value, "value", len(left))) + 1) / 2
    table, scale = feature_table(features, len(left))
    cell = left * models + right
    played, taken = (totals(cell, part, models**2).reshape(models, models) for part in (None, won))
    wins = played - taken + taken.T
    np.fill_diagonal(wins, 0)
    component = strong_components(wins > 0)
    together = component[:, None] == component
    penalty = np.diag(np.r_[np.zeros(models), np.full(len(scale), FEATURE_PENALTY)])
    penalty[:models, :models] = together  # pins each component's mean at zero
    counted = together & ~np.eye(models, dtype=bool) & (played > 0)
    rows, columns = np.nonzero(counted)
    cells = Design(rows, columns, np.empty((len(rows), 0)), models)
    fitted = cells.fit(taken[counted], played[counted], penalty[:models, :models])
    design, clusters = Design(left, right, table, models), cluster_codes(cluster, len(left))
    if played[counted].sum() < len(left):
        keep = counted.take(cell)
        design, won, clusters = design.where(keep), won[keep], None if clusters is None else clusters[keep]
    if len(scale):
        fitted = design.fit(won, 1.0, penalty, np.r_[fitted, np.zeros(len(scale))])
    reach = _reach(design, won, fitted, penalty, clusters)
    unit = np.r_[np.where(together.sum(axis=1) > 1, 1.0, 0), scale * design.features.any(axis=0)]
    fitted, reach = ratio(fitted, unit), ratio(reach, unit)
    used = played * counted
    sizes = np.r_[used.sum(axis=0) + used.sum(axis=1), np.full(len(scale), len(won))]
    fitted, reach = fitted.round(9), reach.round(9)
    figures = estimates(fitted, fitted - reach, fitted + reach, sizes, UNRANKED)
    battles = (wins + wins.T).sum(axis=1)
    standings = [
        Standing(model, int(component[model]), figures[model], int(battles[model]), float(wins[model].sum()))
        for model in np.lexsort((-fitted[:models], battles == 0, component)).tolist()
        if battles[model]
    ]
    effects = [Estimate(reason=NEVER_DIFFERS) if row.value is None else row for row in figures[models:]]
    return Leaderboard(standings, len({row.component for row in standings}), effects, _cycles(wins))


def strong_components(beats: Bools) -> Ints:
    """Number the groups in which everyone beats everyone through some chain, the largest first."""
    reach, grown = beats, beats | np.eye(len(beats), dtype=bool)
    while (grown != reach).any():
        reach = grown
        grown = reach.astype(np.float32) @ reach.astype(np.float32) > 0
    if not len(beats):
        return np.zeros(0, np.int64)
    _, group, size = np.unique((reach & reach.T).argmax(axis=1), return_inverse=True, return_counts=True)
    idle = totals(group, (beats | beats.T).sum(axis=1) == 0, len(size))
    return np.argsort(np.lexsort((idle, -size)))[group]


def _reach(design: Design, won: Floats, fitted: Floats, penalty: Floats, cluster: Ints | None) -> Floats:
    """Half the width of each coefficient's interval."""
    chance = design.chances(fitted)
    miss = won - chance
    information = design.information(chance * (1 - chance))
    bread = np.linalg.inv(information + penalty)
    if cluster is None:
        meat = design.information(miss**2)
        seen = totals(np.r_[design.first, design.second], None, design.models)
        clusters = np.r_[seen, np.full(design.features.shape[1], len(won))]
    else:
        meat, clusters = _clustered_meat(design, miss, renumber(cluster)[1])
    variance = ((bread @ meat) * bread).sum(axis=1) * ratio(clusters, clusters - 1)
    # A few prompts say little about their own spread, so the model's variance is the floor there.
    floor = ((bread @ information) * bread).sum(axis=1)
    variance = np.where((clusters < FEW_CLUSTERS) | (variance < 1e-12), np.maximum(variance, floor), variance)
    reach: Floats = critical(clusters) * np.sqrt(np.maximum(variance, 0))
    return reach


def _clustered_meat(design: Design, miss: Floats, cluster: Ints) -> tuple[Floats, Floats]:
    """The scatter of the clusters' scores, and how many clusters bear on each coefficient."""
    clusters, models = span(cluster), design.models
    of_features = np.empty((clusters, design.features.shape[1]))
    for column, feature in enumerate(design.features.T):
        of_features[:, column] = totals(cluster, feature * miss, clusters)
    if clusters * models <= 4 * len(miss):
        of_models, present = np.zeros((clusters, models)), np.zeros((clusters, models), bool)
        for side, sign in ((design.second, 1), (design.first, -1)):
            np.add.at(of_models.reshape(-1), cell := cluster * models + side, sign * miss)
            present.reshape(-1)[cell] = True
        seen = present.sum(axis=0)
        among = of_models.T @ of_models
    else:
        where = (np.r_[cluster, cluster], np.r_[design.second, design.first])
        of_models = scipy.sparse.coo_array((np.r_[miss, -miss], where), shape=(clusters, models)).tocsr()
        among, seen = (of_models.T @ of_models).toarray(), np.bincount(of_models.indices, minlength=models)
    cross = of_models.T @ of_features
    meat = np.block([[among, cross], [cross.T, of_features.T @ of_features]])
    return meat, np.r_[seen, np.full(of_features.shape[1], clusters)]


def _cycles(wins: Floats) -> list[tuple[int, int, int]]:
    """Triples whose three head-to-head leads are each at least two standard errors."""
    lead = ratio(wins - wins.T, np.sqrt(wins + wins.T), 0)
    clear = lead >= 2
    found: list[tuple[float, int, int, int]] = []
    for top in range(len(wins)):
        beaten, beaters = (np.flatnonzero(side[top:]) + top for side in (clear[top], clear[:, top]))
        rows, columns = np.nonzero(clear[np.ix_(beaten, beaters)])
        middle, last = beaten[rows], beaters[columns]
        weakest = np.minimum.reduce([lead[top, middle], lead[middle, last], lead[last, top]])
        best = np.argsort(-weakest, kind="stable")[:MAX_CYCLES]
        found += [(-weakest[index], top, int(middle[index]), int(last[index])) for index in best]
    return [cycle[1:] for cycle in sorted(found)[:MAX_CYCLES]]
