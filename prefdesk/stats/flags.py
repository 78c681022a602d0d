"""Tests of whether an annotator's votes have a known fault. Each gives a p-value per annotator.

Every null hypothesis leaves room for honest differences, so a flagged fault is large as well as sure.
A p-value is NaN where there are too few votes to test.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from prefdesk.stats.arrays import Bools, Floats, Ints, ratio, renumber, totals
from prefdesk.stats.distributions import beta_cdf, normal_cdf
from prefdesk.stats.votes import Votes

MIN_JUDGMENTS = 10
# Skill is 1 for the panel's typical annotator and 0 for a coin.
HONEST_SKILL = 0.7
RANDOM_SKILL = 0.35
# Leans are differences of shares: 0.2 is 60% against 40%.
HONEST_LEAN = 0.2
HONEST_LENGTH_LEAN = 0.15
HONEST_DECLINE = 0.05
RUSHED_SHARE_OF_USUAL = 0.25
RUSHED_SECONDS = 1.0
HONEST_RUSHED = 0.3
HONEST_PASTED = 0.3


def discoveries(p: ArrayLike, rate: float = 0.05) -> Bools:
    """The discoveries at this false-discovery rate (Benjamini and Hochberg, 1995). NaN is no test."""
    values = np.asarray(p, dtype=np.float64)
    ranked = np.sort(values[~np.isnan(values)])
    passing = ranked[ranked * len(ranked) <= rate * np.arange(1, len(ranked) + 1)]
    return values <= float(passing.max(initial=-1))


class Peers(NamedTuple):
    """Per vote, what the other votes on its item say, or its gold answer. Never the vote itself."""

    known: Bools
    direction: Floats
    """Their mean direction."""
    forecast: Floats
    """What a typical annotator would answer on average."""


class Panel:
    """Votes grouped by annotator. Anonymous votes form a last group, which serves only as peers."""

    def __init__(self, votes: Votes, people: int, judgment: Ints | None) -> None:
        self.votes, self.people = votes, people
        self.who = np.where(votes.annotator < 0, people, votes.annotator)
        self.direction = votes.direction.astype(np.float64)
        # The pairs that one ranking implies are one piece of evidence between them.
        self.weight = np.ones(len(self.who)) if judgment is None else 1 / np.bincount(judgment)[judgment]
        # Direction and strength in one number, rescaled so that a cautious annotator is no weaker for it.
        answer = self.direction + 2 * votes.value / votes.steps
        size = ratio(totals(self.who, answer**2, people + 1), totals(self.who, None, people + 1), 0)
        self.answer = ratio(answer, np.sqrt(size)[self.who], 0)
        self.gold = votes.gold[votes.item]
        self.peers = self.consult(np.ones(people + 1))
        for _ in range(2):
            skill, error = self.skill()
            trust = np.nan_to_num((skill + 4 * error**2) / (1 + 4 * error**2), nan=1)
            self.peers = self.consult(np.append(np.clip(trust, 0.05, 1.5), 1))

    def sum(self, values: Floats | Bools) -> Floats:
        return totals(self.who, values * self.weight, self.people + 1)[:-1]

    def per_vote(self, by_annotator: Floats) -> Floats:
        return np.append(np.nan_to_num(by_annotator), 0)[self.who]

    def enough(self, used: Bools, least: int = MIN_JUDGMENTS) -> Bools:
        return self.sum(used) > least - 1e-6

    def consult(self, trust: Floats) -> Peers:
        votes, say = self.votes, trust[self.who]

        def others(values: Floats) -> Floats:
            return (totals(votes.item, values, votes.items)[votes.item] - values).round(9)

        on_gold, heard = ~np.isnan(self.gold), others(say)
        voice = others(say * self.answer) / (heard + 1)
        forecast = np.zeros(len(say))
        for signal, least in ((np.where(on_gold, 0, voice), 0.0), (np.nan_to_num(self.gold), 0.5)):
            slopes = ratio(self.sum(signal * self.answer), self.sum(signal**2))
            if (tested := self.enough(signal != 0, MIN_JUDGMENTS // 2)).any():
                forecast += signal * max(np.median(slopes[tested]), least)
            elif signal.any():
                forecast += signal * max(signal @ self.answer / (signal @ signal), least)
        direction = np.where(on_gold, self.gold, ratio(others(say * self.direction), heard, 0))
        return Peers(on_gold | (heard > 0), direction, forecast)

    def skill(self) -> tuple[Floats, Floats]:
        """How closely each annotator follows the forecast, and the standard error of that."""
        forecast = self.peers.forecast
        spread = np.where(self.enough(self.peers.known), self.sum(forecast**2), 0)
        skill = ratio(self.sum(forecast * self.answer), spread)
        miss = self.answer - self.per_vote(skill) * forecast
        # One imagined miss keeps a flawless record from being infinitely sure.
        squares = self.sum((forecast * miss) ** 2) + ratio(spread, self.sum(self.peers.known))
        return skill, ratio(np.sqrt(squares), spread)

    def mean_above(self, values: Floats, used: Bools, limit: float) -> Floats:
        n = np.where(self.enough(used), self.sum(used), 0)
        mean = ratio(self.sum(values * used), n)
        squares = np.maximum(self.sum(values**2 * used) - n * mean**2, 0) + 4
        p: Floats = normal_cdf((limit - mean) * n / np.sqrt(squares))
        return p

    def share_above(self, hit: Bools, used: Bools, limit: float) -> Floats:
        """The exact binomial tail."""
        n, hits = self.sum(used), self.sum(hit & used)
        p = np.where(hits > 0, beta_cdf(np.maximum(hits, 1e-9), n - hits + 1, limit), 1)
        return np.where(self.enough(used), p, np.nan)


def random(panel: Panel) -> Floats:
    skill, error = panel.skill()
    return np.where(skill > RANDOM_SKILL, 1, normal_cdf((skill - HONEST_SKILL) / error))


def inverted(panel: Panel) -> Floats:
    skill, error = panel.skill()
    p: Floats = normal_cdf((skill + RANDOM_SKILL / 4) / error)
    return p


def one_sided(panel: Panel) -> Floats:
    """A lean to a side of the screen. Unshuffled, it must also exceed the others' on the same items."""
    shown, shuffled = panel.votes.shown, panel.votes.shuffled()
    used = (shown != 0) & (shuffled | panel.peers.known)
    side = panel.direction * shown
    beyond = side - np.where(shuffled, 0, panel.peers.direction * shown)
    tails = [
        np.maximum(
            panel.share_above(side == sign, used & (side != 0), (1 + HONEST_LEAN) / 2),
            panel.mean_above(beyond * sign, used, HONEST_LEAN),
        )
        for sign in (-1, 1)
    ]
    p: Floats = np.minimum(2 * np.minimum(*tails), 1)
    return p


def length_led(panel: Panel) -> Floats:
    """Longer answers often are better, so the lean must also exceed that of the others on the same items."""
    longer = panel.votes.longer()[panel.votes.item]
    used = (longer != 0) & panel.peers.known
    return np.maximum(
        panel.share_above(panel.direction == longer, used & (panel.direction != 0), (1 + HONEST_LEAN) / 2),
        panel.mean_above((panel.direction - panel.peers.direction) * longer, used, HONEST_LENGTH_LEAN),
    )


def drifting(panel: Panel, progress: Floats) -> Floats:
    """Skill that falls as the work goes on. `progress` runs from 0 to 1 within each annotator's votes."""
    timed = ~np.isnan(progress)
    forecast, progress = panel.peers.forecast * timed, np.nan_to_num(progress)
    spread = panel.sum(forecast**2)
    progress = np.clip(progress, 0.25, 0.75) * 2  # between a steady slide and a sudden fall, to catch both
    trend = forecast * (progress - panel.per_vote(ratio(panel.sum(forecast**2 * progress), spread)))
    miss = panel.answer - forecast * panel.per_vote(ratio(panel.sum(forecast * panel.answer), spread))
    leverage = panel.sum(trend**2)
    noise = ratio(panel.sum((forecast * miss) ** 2), spread) + ratio(1, panel.sum(timed))
    z = ratio(panel.sum(trend * miss) + HONEST_DECLINE * leverage, np.sqrt(leverage * noise))
    return np.where(panel.enough(timed & panel.peers.known, 3 * MIN_JUDGMENTS), normal_cdf(z), np.nan)


def rushed(panel: Panel, seconds: Floats, reading: Floats) -> Bools:
    """The votes that took under a second, or under a quarter of the usual time for that much text."""
    timed = seconds > 0
    time, text = np.log(np.where(timed, seconds, 1)), np.log1p(np.maximum(reading, 0)) * timed
    n = panel.sum(timed)
    if not n.any():
        return np.zeros(len(seconds), bool)
    # The slope comes from within annotators and the level from their median, so the hasty move neither.
    own_time, own_text = ratio(panel.sum(time), n), ratio(panel.sum(text), n)
    apart = (text - panel.per_vote(own_text)) * timed
    slope = np.clip(ratio(panel.sum(apart * time).sum(), panel.sum(apart**2).sum().round(9), 0), 0, 1)
    usual = np.exp(np.nanmedian(own_time - slope * own_text) + slope * text)
    hasty: Bools = timed & (seconds < np.maximum(RUSHED_SHARE_OF_USUAL * usual, RUSHED_SECONDS))
    return hasty


def pasted(panel: Panel, rationale: Ints) -> Bools:
    """The votes whose rationale also stands, word for word, in another judgment."""
    texts, text = renumber(rationale + 1)
    return (rationale >= 0) & (totals(text, panel.weight, len(texts))[text] > 1 + 1e-6)
