"""A card of figures and flags for each annotator."""

from typing import Literal

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from prefdesk.stats import flags
from prefdesk.stats.arrays import Bools, Floats, Ints, codes, integers, ratio, reals, span, tally, totals
from prefdesk.stats.copying import Case, copied
from prefdesk.stats.estimate import Estimate, proportions, slopes
from prefdesk.stats.flags import Panel, discoveries
from prefdesk.stats.votes import Votes

Fault = Literal[
    "random",
    "one-sided",
    "inverted",
    "length-led",
    "too fast",
    "drifting",
    "copied votes",
    "pasted rationales",
]


class Flag(msgspec.Struct, frozen=True):
    kind: Fault
    p: float
    evidence: str
    """A clause that names nobody, such as "chose the side shown first in 97% of 300 votes"."""
    partner: int | None = None
    """For copied votes, the other annotator. The votes cannot show who copied whom."""


class AnnotatorFigures(msgspec.Struct, frozen=True):
    """Shares run from 0 to 1, and compare directions, not strengths."""

    votes: int
    gold: Estimate
    gold_trend: Estimate
    """The change in gold accuracy from their first vote to their last."""
    agreement: Estimate
    """With each other vote on the same item, gold aside."""
    consistency: Estimate
    shown_first: Estimate
    longer: Estimate
    ties: Estimate
    abstentions: Estimate
    rushed: Estimate
    pasted: Estimate
    median_seconds: float | None
    scale_use: list[int]
    """Votes at strength 0 (a tie), 1, 2 and so on."""
    untested: list[Fault]
    """The checks for which there are too few votes, or for copied votes too many people to compare."""


class AnnotatorCard(AnnotatorFigures, frozen=True):
    annotator: int
    flags: list[Flag]


def annotator_cards(
    votes: Votes,
    *,
    annotators: int = 0,
    judgment: ArrayLike | None = None,
    order: ArrayLike | None = None,
    seconds: ArrayLike | None = None,
    reading: ArrayLike = 0,
    rationale: ArrayLike = -1,
    repeats: tuple[ArrayLike, ArrayLike, ArrayLike] = ((), (), ()),
    abstained: ArrayLike = (),
    rate: float = 0.05,
) -> list[AnnotatorCard]:
    """A card for each annotator 0, 1, 2… from one vote per annotator and item, votes on gold included.

    Per vote, where known:
        judgment: a number that the pairs implied by one ranking share.
        order: when it was given, as a time or a counter; else NaN.
        seconds, reading: the time that it took (else NaN), and the length of the text.
        rationale: a number that equal texts share; -1 for none.
    `repeats` holds three columns for the planned repeats: annotator, first answer, second answer.
    `abstained` holds the annotator of each abstention. `rate` is the false-discovery rate over all flags.
    """
    size = len(votes.item)
    repeater, abstainer = integers(repeats[0], "repeats", least=0), integers(abstained, "abstained", least=-1)
    before, after = (np.sign(reals(answers, "repeats", len(repeater))) for answers in repeats[1:])
    people = max(annotators, span(votes.annotator), span(repeater), span(abstainer))
    panel = Panel(votes, people, None if judgment is None else codes(judgment, "judgment", size))
    progress = _progress(panel.who, reals(order, "order", size, gaps=True))
    time, text = reals(seconds, "seconds", size, gaps=True), integers(rationale, "rationale", size, least=-1)
    rushed, pasted = flags.rushed(panel, time, reals(reading, "reading", size)), flags.pasted(panel, text)
    figures = _figures(panel, progress) | {
        "consistency": proportions(repeater, before == after, groups=people),
        "abstentions": _abstentions(panel, abstainer[abstainer >= 0]),
        "rushed": _shares(panel, rushed, time > 0),
        "pasted": _shares(panel, pasted, text >= 0),
    }
    tests: dict[Fault, Floats] = {
        "random": flags.random(panel),
        "one-sided": flags.one_sided(panel),
        "inverted": flags.inverted(panel),
        "length-led": flags.length_led(panel),
        "too fast": panel.share_above(rushed, time > 0, flags.HONEST_RUSHED),
        "drifting": flags.drifting(panel, progress),
        "pasted rationales": panel.share_above(pasted, text >= 0, flags.HONEST_PASTED),
    }
    habits: tuple[Fault, ...] = ("one-sided", "length-led", "inverted")
    excused = [tests[kind] < rate for kind in habits]
    tests["copied votes"], copies = copied(panel, excused, tests["inverted"] < rate)
    raised = _causes(dict(zip(tests, discoveries(list(tests.values()), rate), strict=True)), copies)
    untested = {kind: np.isnan(p).tolist() for kind, p in tests.items()}
    strength = np.abs(votes.value)
    scale_use = tally(panel.who, strength, people + 1, span(votes.steps)).astype(int).tolist()
    medians = _medians(panel.who[time > 0], time[time > 0], people)
    cards = []
    for who in range(people):
        own = {name: column[who] for name, column in figures.items()}
        cards.append(
            AnnotatorCard(
                annotator=who,
                votes=sum(scale_use[who]),
                median_seconds=medians[who],
                scale_use=scale_use[who],
                flags=[
                    _flag(kind, tests[kind][who], own, copies.get(who)) for kind in tests if raised[kind][who]
                ],
                untested=[kind for kind in tests if untested[kind][who]],
                **own,
            )
        )
    return cards


def _shares(panel: Panel, hit: Floats | Bools, used: Bools) -> list[Estimate]:
    return proportions(panel.who[used], hit[used], cluster=panel.votes.cluster[used], groups=panel.people)


def _figures(panel: Panel, progress: Floats) -> dict[str, list[Estimate]]:
    votes, direction = panel.votes, panel.direction
    on_gold, right, longer = ~np.isnan(panel.gold), direction == panel.gold, votes.longer()[votes.item]
    counts = votes.counts()
    alike, others = counts[votes.item, votes.direction + 1] - 1, counts.sum(axis=1)[votes.item] - 1
    timed = on_gold & ~np.isnan(progress)
    trend = (panel.who[timed], progress[timed], right[timed] * 1.0, votes.cluster[timed])
    return {
        "gold": _shares(panel, right, on_gold),
        "gold_trend": slopes(*trend, panel.people, "fewer than three gold votes in a known order"),
        "agreement": _shares(panel, ratio(alike, others), (others > 0) & ~on_gold),
        "shown_first": _shares(panel, direction == -votes.shown, direction * votes.shown != 0),
        "longer": _shares(panel, direction == longer, direction * longer != 0),
        "ties": _shares(panel, direction == 0, votes.ties),
    }


def _abstentions(panel: Panel, abstainer: Ints) -> list[Estimate]:
    answered = np.repeat(np.arange(panel.people), panel.sum(np.ones(len(panel.who))).round().astype(int))
    hit = np.repeat([0, 1], [len(answered), len(abstainer)])
    return proportions(np.r_[answered, abstainer], hit, groups=panel.people)


def _by_value(group: Ints, values: Floats) -> tuple[Ints, Ints]:
    """Keys that sort the rows by group and then by value, and the first key that each group could have."""
    distinct, rank = np.unique(values, return_inverse=True)
    return group * len(distinct) + rank, np.arange(span(group) + 1) * len(distinct)


def _progress(who: Ints, order: Floats) -> Floats:
    """How far through their own work each vote came, from 0 to 1. Votes at one moment share a place."""
    known = ~np.isnan(order)
    keys, bounds = _by_value(who[known], order[known])
    distinct, place, copies = np.unique(keys, return_inverse=True, return_counts=True)
    before = np.r_[0, np.cumsum(copies)]
    starts = before[np.searchsorted(distinct, bounds)]
    progress = np.full(len(who), np.nan)
    progress[known] = ((before[:-1] + copies / 2)[place] - starts[who[known]]) / np.diff(starts)[who[known]]
    return progress


def _medians(who: Ints, values: Floats, people: int) -> list[float | None]:
    ranked = np.r_[values[np.argsort(_by_value(who, values)[0])], np.nan]
    n = totals(who, None, people).astype(np.int64)
    starts = np.cumsum(n) - n
    middle = (ranked[starts + (n - 1) // 2] + ranked[starts + n // 2]) / 2
    return [value if size else None for value, size in zip(middle.tolist(), n.tolist(), strict=True)]


def _causes(raised: dict[Fault, Bools], copies: dict[int, Case]) -> dict[Fault, Bools]:
    """Drop the flags that another explains: whoever always presses one key also agrees only by chance."""
    habit = raised["one-sided"] | raised["length-led"]
    for who, case in copies.items():
        habit[who] |= case.on_screen and raised["copied votes"][who]
    return raised | {
        "inverted": raised["inverted"] & ~habit,
        "random": raised["random"] & ~(habit | raised["inverted"] | raised["drifting"]),
    }


def _flag(kind: Fault, p: float, own: dict[str, Estimate], case: Case | None) -> Flag:
    p = float(f"{p:.3g}")
    if kind == "copied votes" and case:
        frame = " by side of the screen" if case.on_screen else ""
        matched = f"{case.matches:,} of {case.shared:,} shared votes"
        return Flag(kind, p, f"matched another annotator exactly{frame} on {matched}", case.partner)
    if kind == "drifting":
        return Flag(kind, p, "agreed less with gold and with the others as the work went on")
    peers = (
        ("agreement", "agreed with the others")
        if own["agreement"].n >= own["gold"].n
        else ("gold", "matched gold")
    )
    name, did = {
        "one-sided": ("shown_first", "chose the side shown first"),
        "length-led": ("longer", "chose the longer response"),
        "too fast": ("rushed", "left too little time to read"),
        "pasted rationales": ("pasted", "gave a rationale that also stands elsewhere"),
    }.get(kind, peers)
    return Flag(kind, p, f"{did} in {own[name].value:.0%} of {own[name].n:,} votes")
