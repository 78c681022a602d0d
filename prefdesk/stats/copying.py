"""Find annotators whose exact answers match more often than two independent people's would."""

from typing import NamedTuple

import numpy as np
import scipy

from prefdesk.stats.arrays import Bools, Floats, Ints, ratio, tally, totals
from prefdesk.stats.flags import Panel
from prefdesk.stats.overlap import compared, overlaps

MIN_SHARED = 6
MOST_COMPARED = 1000
# Honest pairs differ in how alike they are: the beta-binomial's correlation.
LIKENESS_SPREAD = 0.015
# Experts can agree on nearly every direction, but not on nearly every strength of a scale in full use.
HIGHEST_RATE, HIGHEST_RATE_OF_STRENGTHS, STRENGTHS_CHANCE = 0.97, 0.8, 0.3
COPIED_RATE = 0.75


class Case(NamedTuple):
    partner: int
    matches: int
    shared: int
    on_screen: bool


def copied(panel: Panel, excused: list[Bools], inverted: Bools) -> tuple[Floats, dict[int, Case]]:
    """A p-value per annotator, and the case against each suspect.

    Matches count in the item's order and in screen order. Two who share a fault in `excused` match anyway.
    The `inverted` say nothing of how alike honest people are, since they match no one.
    """
    first, second, shared, matches = _count_matches(panel)
    tested = shared > MIN_SHARED - 1e-6
    suspect = tested & (matches >= COPIED_RATE * shared)
    for fault in excused:
        suspect &= ~(fault[first] & fault[second])
    frame, pair = np.nonzero(suspect)
    telling = ~inverted[first] & ~inverted[second]
    rate = _honest_rates(panel, first, second, shared[0] * telling, matches[0] * telling)[pair]
    matches, shared = matches[suspect].round(), shared[suspect].round()
    p = _tail(matches, shared, rate) if len(rate) else rate
    # Each annotator answers for their most suspect pair, allowing for how many tests they were in.
    both = np.r_[first, second]
    tests = totals(both, np.tile(tested.sum(axis=0), 2), panel.people)
    least, cases = np.where(tests > 0, 1.0, np.nan), {}
    for row in np.flatnonzero(p < 0.5).tolist():
        two = int(first[pair[row]]), int(second[pair[row]])
        for who, partner in (two, two[::-1]):
            if p[row] * tests[who] < least[who]:
                least[who] = p[row] * tests[who]
                cases[who] = Case(partner, int(matches[row]), int(shared[row]), bool(frame[row]))
    return least, cases


def _count_matches(panel: Panel) -> tuple[Ints, Ints, Floats, Floats]:
    """The pairs, their shared votes and matches. Row 0 is in item order, row 1 by side of the screen."""
    votes = panel.votes
    # Everyone should match on gold, so it proves nothing.
    who = compared(votes.item, np.where(np.isnan(panel.gold), votes.annotator, -1), MIN_SHARED, MOST_COMPARED)
    firsts, seconds, counts = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)], [np.zeros((4, 0))]
    for overlap in overlaps(votes.item, who, MIN_SHARED):
        left, right = votes.value[overlap.left], votes.value[overlap.right]
        turn = votes.shown[overlap.left] * votes.shown[overlap.right]
        weight, pairs = panel.weight[overlap.left], len(overlap.first)
        hits = (True, turn != 0, left == right, (turn != 0) & (left == turn * right))
        counts.append(np.array([totals(overlap.pair, weight * hit, pairs) for hit in hits]))
        firsts.append(overlap.first)
        seconds.append(overlap.second)
    shared, matches = np.split(np.concatenate(counts, axis=1), 2)
    return np.concatenate(firsts), np.concatenate(seconds), shared, matches


def _honest_rates(panel: Panel, first: Ints, second: Ints, shared: Floats, matches: Floats) -> Floats:
    """The rate at which each pair would match innocently, judged without that pair's own matches.

    It is the highest of the rest of the panel's rate, the chance rate of the two's habits, and what
    follows from how well each of them matches everyone else: two experts agree without copying.
    """
    votes = panel.votes
    points, place = np.unique(votes.value * votes.listed[votes.item], return_inverse=True)
    habits = tally(panel.who, place, panel.people + 1, len(points))
    habits = ratio(habits, habits.sum(axis=1, keepdims=True), 0)
    chance = np.einsum("ij,ij->i", habits[first], habits[second])
    # Matches beyond chance, and the room for them: their ratio is a κ.
    own = np.column_stack([matches - chance * shared, (1 - chance) * shared])
    by_person = totals(np.r_[first, second], np.r_[own, own], panel.people)
    ours, theirs = by_person[first] - own, by_person[second] - own
    with_first, with_second, among_rest = (
        np.maximum(ratio(part[:, 0], part[:, 1].round(6), unknown), 0.01)
        for part, unknown in ((ours, 1), (theirs, 1), (own.sum(axis=0) - own - ours - theirs, 0))
    )
    kappa = np.maximum(among_rest, with_first * with_second / among_rest)
    usual = ratio(matches.sum() - matches, (shared.sum() - shared).round(6), 1)
    highest = np.where(chance < STRENGTHS_CHANCE, HIGHEST_RATE_OF_STRENGTHS, HIGHEST_RATE)
    rate: Floats = np.clip(np.maximum(usual, chance + (1 - chance) * kappa), 0.01, highest)
    return rate


def _tail(matches: Floats, shared: Floats, rate: Floats) -> Floats:
    """The beta-binomial's chance of this many matches or more."""
    terms = (shared - matches + 1).astype(np.int64)
    test = np.repeat(np.arange(len(terms)), terms)
    misses = np.arange(len(test)) - np.repeat(np.cumsum(terms) - terms, terms)
    n, size = shared[test], 1 / LIKENESS_SPREAD - 1
    a, b = rate[test] * size, (1 - rate[test]) * size
    log_beta = scipy.special.betaln
    ways = -np.log(n + 1) - log_beta(n - misses + 1, misses + 1)
    return totals(test, np.exp(ways + log_beta(n - misses + a, misses + b) - log_beta(a, b)), len(terms))
