"""Agreement of a whole panel: observed, Krippendorff's α, Fleiss' κ and Gwet's AC1 and AC2.

Each coefficient is one minus observed over expected disagreement. Intervals come from the jackknife:
the coefficient is taken again without each prompt in turn.
"""

from collections.abc import Sequence
from typing import Literal

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from prefdesk.errors import InputError
from prefdesk.stats.arrays import Floats, Ints, codes, ratio, renumber, scale_places, span, tally, totals
from prefdesk.stats.estimate import Estimate, cluster_codes, estimates, share_interval

Level = Literal["nominal", "ordinal", "interval", "ratio"]
Weights = Literal["plain", "linear", "quadratic"]

NO_OVERLAP = "no item has two votes"
NO_VARIATION = "every vote is the same, so agreement cannot be told from chance"


class Agreement(msgspec.Struct, frozen=True):
    """A panel's coefficients. Each `n` counts the items that have two votes or more."""

    observed: Estimate
    """The chance that a vote matches another on its item."""
    alpha: Estimate
    fleiss: Estimate
    ac1: Estimate
    ac2: Estimate


def distances(points: Floats, weights: Weights) -> Floats:
    """How far apart each two points of a scale are, from 0 to 1."""
    gap = np.abs(points[:, None] - points)
    gap = ratio(gap, gap.max(initial=0), 0)
    by_name = {"plain": np.sign(gap), "linear": gap, "quadratic": gap**2}
    if weights not in by_name:
        raise InputError(f"Unknown weights {weights!r}. Choose from {', '.join(by_name)}.")
    return by_name[weights]


def alpha(
    item: ArrayLike,
    value: ArrayLike,
    *,
    level: Level = "nominal",
    scale: Sequence[float] | None = None,
    cluster: ArrayLike | None = None,
    mirror: bool = False,
) -> Estimate:
    """Krippendorff's α (2011). The arguments are those of `agreement`."""
    return _Sample(item, value, scale, cluster, mirror).alpha(level)


def agreement(
    item: ArrayLike,
    value: ArrayLike,
    *,
    level: Level = "nominal",
    scale: Sequence[float] | None = None,
    cluster: ArrayLike | None = None,
    mirror: bool = False,
) -> Agreement:
    """Every panel coefficient, from one row per vote.

    `level` applies to α, and AC2 has quadratic weights. `scale` declares the points, used or not.
    `cluster` names each vote's prompt. `mirror` counts each item in both orientations, for signed
    preferences, so that it does not matter which response is called the first.
    """
    sample = _Sample(item, value, scale, cluster, mirror)
    return Agreement(
        observed=sample.observed(),
        alpha=sample.alpha(level),
        fleiss=sample.fleiss(),
        ac1=sample.gwet("plain"),
        ac2=sample.gwet("quadratic"),
    )


def alpha_and_observed(
    item: ArrayLike, value: ArrayLike, *, scale: Sequence[float], cluster: ArrayLike, mirror: bool
) -> tuple[Estimate, Estimate]:
    """Those two of `agreement` alone, for a table with many rows."""
    sample = _Sample(item, value, scale, cluster, mirror)
    return sample.alpha("nominal"), sample.observed()


def ac1_standard_error(
    item: ArrayLike, value: ArrayLike, *, scale: Sequence[float] | None = None
) -> Estimate:
    """Gwet's own standard error of AC1, to set beside irrCAC's. It takes items to be independent."""
    sample = _Sample(item, value, scale, None, False)
    ac1, copies, points = sample.gwet("plain"), sample.copies, len(sample.points)
    if ac1.value is None or ac1.n < 2:
        return Estimate(n=ac1.n, reason=ac1.reason)
    items = copies.sum()
    chance_by_item = sample.shares @ (1 - copies @ sample.shares / items) / (points - 1)
    chance = copies @ chance_by_item / items
    excess = (1 - sample.disagreement(distances(sample.points, "plain")) - chance) * sample.paired
    pseudo = (excess * items / ac1.n - 2 * (1 - ac1.value) * (chance_by_item - chance)) / (1 - chance)
    error = np.sqrt(copies @ (pseudo - ac1.value) ** 2 / (items * (items - 1)))
    return Estimate(float(error), n=ac1.n, reason="a standard error has no interval")


def _patterns(item: Ints, place: Ints, points: int) -> tuple[Floats, Floats]:
    """The distinct rows of the item × point table of counts, and how many items have each."""
    for bits in (32 // max(points, 1), 63 // max(points, 1)):
        if bits < 2:
            continue
        # An item's counts are the digits of one integer, so the table itself is never built.
        shifts = bits * np.arange(points)
        by_item = np.zeros(span(item), np.uint32 if bits * points <= 32 else np.uint64)
        np.add.at(by_item, item, (1 << shifts).astype(by_item.dtype).take(place))
        distinct, copies = np.unique(by_item, return_counts=True)
        keys = distinct.astype(np.int64)
        counts = (keys[:, None] >> shifts) & (2**bits - 1)
        if counts.sum(axis=1) @ copies == len(item):  # a digit that overflowed loses votes
            return counts[keys > 0].astype(np.float64), copies[keys > 0].astype(np.float64)
    items, row = renumber(item)
    return tally(row, place, len(items), points), np.ones(len(items))


class _Sample:
    """Counts of votes per point, a row for each item or for each set of items that look alike."""

    def __init__(
        self,
        item: ArrayLike,
        value: ArrayLike,
        scale: Sequence[float] | None,
        cluster: ArrayLike | None,
        mirror: bool,
    ) -> None:
        items = codes(item, "item")
        self.points, place = scale_places(value, scale, len(items), mirror=mirror)
        self.mirror = mirror
        self.cluster = _shared_clusters(items, cluster_codes(cluster, len(items)))
        if self.cluster is None:
            self.counts, self.copies = _patterns(items, place, len(self.points))
        else:
            self.counts = tally(renumber(items)[1], place, len(self.cluster), len(self.points))
            self.copies = np.ones(len(self.cluster))
        self.votes = self.counts @ np.ones(len(self.points))
        self.paired = (self.votes > 1).astype(np.float64)
        self.shares = self.counts / self.votes[:, None]
        self.cluster_copies = self.copies if self.cluster is None else np.ones(span(self.cluster))
        self.n = int(self.copies @ self.paired)

    def sums(self, rows: Floats) -> Floats:
        """The total of the rows, followed by that total without each cluster in turn."""
        parts = rows if self.cluster is None else totals(self.cluster, rows, len(self.cluster_copies))
        whole = (self.cluster_copies @ parts)[None]
        return np.concatenate([whole, whole - parts])

    def oriented(self, by_point: Floats) -> Floats:
        return by_point + by_point[:, ::-1] if self.mirror else by_point

    def disagreement(self, distance: Floats) -> Floats:
        """The mean distance between two votes on each item."""
        return ratio(_quadratic_form(self.counts, distance), self.votes * (self.votes - 1), 0)

    def mean_disagreement(self, distance: Floats) -> Floats:
        return ratio(self.sums(self.disagreement(distance)), self.sums(self.paired))

    def vote_disagreement(self, distance: Floats) -> Floats:
        """As `mean_disagreement`, with each item weighted by its votes."""
        return ratio(self.sums(self.disagreement(distance) * self.votes), self.sums(self.votes * self.paired))

    def mean_shares(self) -> Floats:
        shares = self.oriented(self.sums(self.shares))
        return ratio(shares, shares.sum(axis=1, keepdims=True))

    def observed(self) -> Estimate:
        seen = self.vote_disagreement(distances(self.points, "plain"))
        return self.coefficient(seen, np.ones_like(seen))

    def fleiss(self) -> Estimate:
        """Fleiss (1971), as Gwet (2014) extends it to unequal numbers of votes."""
        distance = distances(self.points, "plain")
        return self.coefficient(
            self.mean_disagreement(distance), _quadratic_form(self.mean_shares(), distance)
        )

    def gwet(self, weights: Weights) -> Estimate:
        distance, points = distances(self.points, weights), len(self.points)
        variety = _quadratic_form(self.mean_shares(), np.sign(distance))
        chance = variety * ratio((1 - distance).sum(), points * (points - 1))
        return self.coefficient(self.mean_disagreement(distance), 1 - chance)

    def alpha(self, level: Level) -> Estimate:
        margins = self.oriented(self.sums(self.counts * self.paired[:, None]))
        distance = _alpha_distances(self.points, margins[0], level)
        seen = self.vote_disagreement(distance)
        pairable = margins.sum(axis=1)
        if level == "ordinal":
            seen = seen * self.reranking(margins)
        return self.coefficient(seen, ratio(_quadratic_form(margins, distance), pairable * (pairable - 1)))

    def reranking(self, margins: Floats) -> Floats:
        """Ordinal distances shift when a cluster is left out: the factor by which that moves 1 - α."""
        ranks = margins.cumsum(axis=1) - margins / 2
        coincidences = (self.counts.T * ratio(self.copies, self.votes - 1, 0)) @ self.counts
        seen = _quadratic_form(ranks, np.diag(coincidences.sum(axis=0)) - coincidences)
        return ratio(seen, seen[0], 1) * ratio(_spread(ranks[0], margins), _spread(ranks, margins), 1)

    def coefficient(self, seen: Floats, expected: Floats) -> Estimate:
        """The figure from disagreements laid out as `sums` lays them out."""
        if not self.n:
            return Estimate(reason=NO_OVERLAP)
        value = 1 - ratio(seen, np.where(expected > 1e-14, expected, 0))
        paired = self.sums(self.paired)
        clusters = self.cluster_copies @ (paired[1:] < paired[0])
        # Without the one prompt whose votes vary, nothing is left to agree beyond chance.
        left_out = np.nan_to_num(value[1:])
        spread = self.cluster_copies @ (left_out - np.average(left_out, weights=self.cluster_copies)) ** 2
        variance = spread * (clusters - 1) / clusters * expected[0] ** 2
        least, most = share_interval(seen[0], variance, clusters)
        low, high = np.maximum(1 - ratio([most, least], expected[0]), min(-1, value[0]))
        return estimates(value[0], low, high, self.n, NO_VARIATION)[0]


def _quadratic_form(rows: Floats, matrix: Floats) -> Floats:
    form: Floats = np.einsum("ij,ij->i", rows @ matrix, rows)
    return form


def _spread(ranks: Floats, margins: Floats) -> Floats:
    """In proportion to the expected disagreement of each row of margins, with these ranks."""
    spread: Floats = (
        margins.sum(axis=1) * (margins * ranks**2).sum(axis=1) - (margins * ranks).sum(axis=1) ** 2
    )
    return spread


def _shared_clusters(item: Ints, cluster: Ints | None) -> Ints | None:
    """The cluster of each item that has a vote, or None where no two items share one."""
    if cluster is None:
        return None
    by_item = np.full(span(item), -1)
    by_item[item] = cluster
    if (by_item[item] != cluster).any():
        raise InputError("`cluster` differs between votes on one item. Give each vote its item's prompt.")
    clusters, place = renumber(by_item[by_item >= 0])
    return place if len(clusters) < len(place) else None


def _alpha_distances(points: Floats, margins: Floats, level: Level) -> Floats:
    match level:
        case "nominal":
            return distances(points, "plain")
        case "ordinal":
            return distances(np.cumsum(margins) - margins / 2, "quadratic")
        case "interval":
            return distances(points, "quadratic")
        case "ratio" if points.min(initial=0) >= 0:
            return ratio(points[:, None] - points, points[:, None] + points, 0) ** 2
    raise InputError(
        f"α has no level {level!r} for these values. "
        "Choose nominal, ordinal, interval or, where no value is negative, ratio."
    )
