"""The figure that every statistic returns, and intervals for shares and means of clustered rows."""

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from prefdesk.errors import InputError
from prefdesk.stats.arrays import Floats, Ints, codes, integers, ratio, reals, renumber, span, totals
from prefdesk.stats.distributions import student_975

ONE_PROMPT = "an interval needs at least two prompts"


class Estimate(msgspec.Struct, frozen=True, gc=False):
    """A figure with its 95% interval and sample size. Whatever is None, `reason` says why."""

    value: float | None = None
    low: float | None = None
    high: float | None = None
    n: int = 0
    reason: str | None = None


def estimates(value: ArrayLike, low: ArrayLike, high: ArrayLike, n: ArrayLike, reason: str) -> list[Estimate]:
    """Arrays as figures. `reason` goes where the value is NaN."""
    # Rounding hides the order in which the rows were summed; adding zero turns -0.0 into 0.0.
    columns = [(np.round(np.atleast_1d(part), 12) + 0.0).tolist() for part in (value, low, high)]
    return [
        Estimate(n=size, reason=reason)
        if middle != middle
        else Estimate(middle, n=size, reason=ONE_PROMPT)
        if lower != lower
        else Estimate(middle, lower, upper, size)
        for middle, lower, upper, size in zip(*columns, np.atleast_1d(n).astype(int).tolist(), strict=True)
    ]


def critical(clusters: ArrayLike) -> Floats:
    """Student's 97.5% point for this many clusters; NaN below two."""
    points = [student_975(round(count) - 1) if count > 1 else np.nan for count in np.ravel(clusters).tolist()]
    return np.reshape(points, np.shape(clusters))


def share_interval(share: Floats, variance: Floats, clusters: ArrayLike) -> tuple[Floats, Floats]:
    """Wilson's interval at the sample size that the variance implies (Korn and Graubard, 1998).

    Rows that all agree have no variance, yet prove little. Each cluster then counts as one observation.
    """
    share = np.clip(share, 0, 1)
    spread = share * (1 - share)
    size = np.where((variance > 1e-20) & (spread > 1e-12), ratio(spread, variance), clusters)
    pull = ratio(critical(clusters) ** 2, size)
    centre, reach = share + pull / 2, np.sqrt(pull * spread + pull**2 / 4)
    return np.maximum((centre - reach) / (1 + pull), 0), np.minimum((centre + reach) / (1 + pull), 1)


def cluster_squares(group: Ints, score: Floats, cluster: Ints | None, groups: int) -> tuple[Floats, Floats]:
    """Per group: the sum of the squares of its clusters' total scores, and its number of clusters."""
    if cluster is not None:
        width = max(span(cluster), 1)
        cells, cell = renumber(group * width + cluster)
        group, score = cells // width, totals(cell, score, len(cells))
    return totals(group, score**2, groups), totals(group, None, groups)


def cluster_codes(cluster: ArrayLike | None, size: int) -> Ints | None:
    return None if cluster is None else codes(cluster, "cluster", size)


def proportions(
    group: ArrayLike, hit: ArrayLike, *, cluster: ArrayLike | None = None, groups: int = 0
) -> list[Estimate]:
    """The share of hits in each group 0, 1, 2… A hit lies between 0 and 1, so a tie can count as half."""
    hits = reals(hit, "hit")
    if ((hits < 0) | (hits > 1)).any():
        raise InputError("`hit` must lie between 0 and 1.")
    member = integers(group, "group", len(hits), least=0)
    groups = max(groups, span(member))
    n = totals(member, None, groups)
    share = ratio(totals(member, hits, groups), n)
    squares, clusters = cluster_squares(
        member, hits - share[member], cluster_codes(cluster, len(hits)), groups
    )
    variance = ratio(squares * clusters, n**2 * (clusters - 1))
    return estimates(share, *share_interval(share, variance, clusters), n, "nothing to count")


def proportion(hit: ArrayLike, *, cluster: ArrayLike | None = None) -> Estimate:
    """The share of hits, with an interval that treats each cluster (prompt) as one draw."""
    return proportions(0, hit, cluster=cluster, groups=1)[0]


def slopes(
    group: Ints, x: Floats, y: Floats, cluster: Ints | None, groups: int, reason: str
) -> list[Estimate]:
    """The least-squares slope of y on x in each group, with a clustered interval."""
    n = totals(group, None, groups)
    x, y = (part - ratio(totals(group, part, groups), n)[group] for part in (x, y))
    spread = np.round(totals(group, x**2, groups), 12) * (n > 2)
    slope = ratio(totals(group, x * y, groups), spread)
    squares, clusters = cluster_squares(group, x * (y - slope[group] * x), cluster, groups)
    # One imagined miss keeps a flawless record from claiming an exact slope.
    squares = np.where(squares > 1e-20, squares, ratio(spread, n))
    reach = critical(clusters) * ratio(np.sqrt(ratio(squares * clusters, clusters - 1)), spread)
    return estimates(slope, slope - reach, slope + reach, n, reason)
