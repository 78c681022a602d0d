"""How far people agree with each other, on raw votes only."""

import numpy as np
from msgspec import Struct
from polars import col

from prefdesk import stats
from prefdesk.records.verdict import strengths
from prefdesk.reporting.sample import ABSTAINED, Sample, share
from prefdesk.stats import Estimate, Votes
from prefdesk.stats.overlap import compared

# In a panel this small every pair is worth showing, however little it shares.
SMALL_PANEL = 8
MOST_COMPARED = 300


class Kappa(Struct, frozen=True, gc=False):
    """Cohen's κ between two annotators, on direction."""

    annotators: tuple[str, str]
    items: int
    observed: float
    kappa: float | None
    low: float | None
    high: float | None
    kappa_as_listed: float | None
    """Counted in one orientation only, that of the source's columns."""
    kappa_quadratic: float | None
    """On strength, where the two share votes on the commonest scale that has degrees."""
    reason: str | None


class Scale(Struct, frozen=True):
    points: int
    votes: list[int]
    """How many votes were given at strength 0 (a tie), 1, 2 and so on."""
    alpha: Estimate
    """Ordinal."""
    ac2: Estimate


class AgreementSection(Struct, frozen=True):
    on: str
    """`direction`, or `good or bad` where that is what the study mostly asks."""
    alpha: Estimate
    observed: Estimate
    fleiss: Estimate
    ac1: Estimate
    alpha_before_exclusions: Estimate | None
    ties: Estimate
    abstentions: Estimate
    scales: list[Scale]
    pairs: list[Kappa]
    not_compared: int
    """The annotators whom `pairs` leaves out, because a crowd forms too many pairs to list."""
    left_out: dict[str, int]
    """Judgments that count, but not here, by reason."""


def panel_agreement(sample: Sample) -> stats.Agreement:
    votes, mirror = sample.raw, not sample.thumbs
    return stats.agreement(
        votes.item, votes.direction, scale=directions(votes), cluster=votes.cluster, mirror=mirror
    )


def agreement_section(sample: Sample) -> AgreementSection:
    whole, earlier = panel_agreement(sample), sample.before_exclusions()
    on_identical = sample.votes.filter("identical", "raw").join(sample.labels, on="judgment", how="anti")
    left_out = sample.judgments.select(
        col("on_gold").sum().alias("on gold"),
        (~col("raw") & ~col("on_gold")).sum().alias("asked for after a disagreement"),
        (col("raw") & ABSTAINED).sum().alias("abstentions"),
    ).row(0, named=True)
    left_out["on identical responses"] = 0 if sample.thumbs else on_identical["judgment"].n_unique()
    raw = sample.raw
    listed = raw.where(compared(raw.item, raw.annotator, stats.MIN_SHARED, MOST_COMPARED) == raw.annotator)
    return AgreementSection(
        on="good or bad" if sample.thumbs else "direction",
        alpha=whole.alpha,
        observed=whole.observed,
        fleiss=whole.fleiss,
        ac1=whole.ac1,
        alpha_before_exclusions=None if earlier is sample else panel_agreement(earlier).alpha,
        ties=share(
            sample.labels.filter("raw", "ties"), col("value") == 0, "no vote was on a scale with a tie"
        ),
        abstentions=share(sample.judgments, ABSTAINED, "no one has judged yet"),
        scales=[] if sample.thumbs else [_scale(some) for some in _by_scale(raw)],
        pairs=_kappas(sample, listed),
        not_compared=_annotators(raw) - _annotators(listed),
        left_out={why: count for why, count in left_out.items() if count},
    )


def _annotators(votes: Votes) -> int:
    return int(np.count_nonzero(np.bincount(votes.annotator + 1)))


def directions(votes: Votes) -> tuple[int, ...]:
    return strengths(3 if votes.ties.any() else 2)


def _points(votes: Votes) -> int:
    return int(2 * votes.steps[0] + votes.ties[0])


def _by_scale(votes: Votes) -> list[Votes]:
    """Strengths on different scales are never pooled. The commonest scale comes first."""
    points = 2 * votes.steps + votes.ties
    groups = [votes.where(points == each) for each in np.unique(points)]
    return sorted(groups, key=lambda some: -len(some.item))


def _scale(votes: Votes) -> Scale:
    points = _points(votes)
    found = stats.agreement(
        votes.item, votes.value, level="ordinal", scale=strengths(points), cluster=votes.cluster, mirror=True
    )
    used = np.bincount(np.abs(votes.value), minlength=points // 2 + 1).tolist()
    return Scale(points, used, found.alpha, found.ac2)


def _kappas(sample: Sample, votes: Votes) -> list[Kappa]:
    least = 1 if _annotators(votes) <= SMALL_PANEL else stats.MIN_SHARED
    found = stats.pair_kappas(
        votes.item,
        votes.annotator,
        votes.direction,
        scale=directions(votes),
        cluster=votes.cluster,
        mirror=not sample.thumbs,
        listed=votes.listed[votes.item],
        min_shared=least,
    )
    quadratic = {}
    if graded := next((some for some in _by_scale(votes) if some.steps[0] > 1), None):
        scale = strengths(_points(graded))
        weighted = stats.pair_kappas(
            graded.item,
            graded.annotator,
            graded.value,
            weights="quadratic",
            scale=scale,
            mirror=True,
            min_shared=least,
        )
        quadratic = {(pair.first, pair.second): pair.kappa.value for pair in weighted}
    names = [sample.study.name_of(key) for key in sample.tables.people]
    rows = [
        Kappa(
            annotators=(min(both := (names[pair.first], names[pair.second])), max(both)),
            items=pair.items,
            observed=round(pair.observed, 12),
            kappa=pair.kappa.value,
            low=pair.kappa.low,
            high=pair.kappa.high,
            kappa_as_listed=pair.as_listed.value,
            kappa_quadratic=quadratic.get((pair.first, pair.second)),
            reason=pair.kappa.reason or pair.as_listed.reason,
        )
        for pair in found
    ]
    return sorted(rows, key=lambda row: row.annotators)
