"""Whether a delivery meets the lead's thresholds, naming no item and no one else, for its vendor to see."""

from collections import Counter
from typing import Literal, get_args

import numpy as np
from msgspec import Struct

from prefdesk.errors import InputError
from prefdesk.records.base import Id
from prefdesk.reporting.evidence import Evidence, share
from prefdesk.reporting.sections.agreement import panel_agreement
from prefdesk.reporting.sections.annotators import Card, annotators_section
from prefdesk.reporting.sections.gold import gold_accuracy
from prefdesk.reporting.sections.workload import answers_by_assignment
from prefdesk.stats import Estimate, Fault, alpha
from prefdesk.stats.arrays import Bools
from prefdesk.study.lookup import delivery_name, find_deliveries
from prefdesk.study.settings import price_of, settings_of
from prefdesk.study.study import Study

Status = Literal["pass", "fail", "unknown"]
Measure = Literal["completeness", "gold", "alpha", "alpha_with_others", "flagged", "price"]
EXACT = "a count has no interval"


class Criterion(Struct, frozen=True):
    key: Measure
    figure: Estimate
    least: float | None
    most: float | None
    status: Status
    close: bool
    """The threshold lies inside the interval, or there is none, so more votes could turn the result."""


class Acceptance(Struct, frozen=True):
    name: str
    deliveries: list[str]
    status: Status
    """`unknown` where nothing fails, yet neither gold nor agreement could be measured."""
    criteria: list[Criterion]
    judgments: int
    set_aside: dict[str, int]
    observed: Estimate
    with_others: Estimate
    abstentions: Estimate
    pairs: int
    usable_pairs: int
    """Those that have a winner and a counted vote from an unflagged annotator, and are not gold."""
    price: float | None
    annotators: list[Card]


def acceptance(evidence: Evidence, name: str) -> Acceptance:
    """For one delivery, or all of one sender's. Excluded votes still show its quality."""
    study, limits = evidence.study, settings_of(evidence.study)
    named = find_deliveries(study, name)
    chosen = _with_replaced(study, named)
    if study.deliveries.replaced.keys() >= set(named):
        # Its corrected votes no longer count, and the rest alone would look better than it was.
        successor = delivery_name(study, study.deliveries.replaced[named[-1]])
        raise InputError(f"{name.strip()} was replaced by {successor}, so ask for the report on that.")
    whole = evidence.before_exclusions()
    people = whole.people
    view = whole.keeping(people.judgments.column("delivery", chosen.__contains__))
    # An alias may lead to a name at another vendor.
    spellings = {entry.annotator: entry.sitting.annotator for entry in people.judgments.at(view.kept)}
    cards, within = annotators_section(view, spellings), panel_agreement(view)
    suspects = [view.table.annotator_number[study.rulings.person(card.key)] for card in cards if card.flags]
    flagged = np.isin(people.annotator, suspects)
    pairs, usable = _pairs(view, view.kept & ~flagged & people.judgments.column("standing", "counted".__eq__))
    price = _price(study, chosen)
    criteria = [
        _criterion("completeness", _completeness(study, chosen), least=limits.min_completeness),
        _criterion("gold", gold_accuracy(view), least=limits.min_gold_accuracy),
        _criterion("alpha", within.alpha, least=limits.min_alpha)
        if within.alpha.n
        else _criterion("alpha_with_others", _alpha_with_others(view), least=limits.min_alpha),
        _criterion("flagged", _flagged(cards), most=limits.max_flagged),
        _price_criterion(price, usable, limits.max_price_per_pair),
    ]
    statuses = [each.status for each in criteria]
    measured = any(each.status != "unknown" for each in criteria if each.key.startswith(("gold", "alpha")))
    standings = Counter(entry.standing for entry in study.ledger.entries if entry.delivery in chosen)
    return Acceptance(
        name=name.strip(),
        deliveries=[delivery_name(study, id_) for id_ in study.deliveries.all if id_ in chosen],
        status="fail" if "fail" in statuses else "pass" if measured else "unknown",
        criteria=criteria,
        judgments=standings.total(),
        set_aside={standing: n for standing, n in sorted(standings.items()) if standing != "counted"},
        observed=within.observed,
        with_others=share(
            people.with_others, people.votes.cluster, view.raw, "no one else voted on these items"
        ),
        abstentions=share(people.abstained, people.prompt, view.kept, "it holds no judgments by people"),
        pairs=pairs,
        usable_pairs=usable,
        price=price,
        annotators=cards,
    )


def _with_replaced(study: Study, deliveries: list[Id]) -> set[Id]:
    """A corrected file answers for the unchanged votes of the files that it replaced."""
    chosen = set(deliveries)
    while earlier := {old for old, new in study.deliveries.replaced.items() if new in chosen} - chosen:
        chosen |= earlier
    return chosen


def _price(study: Study, chosen: set[Id]) -> float | None:
    """Each file is paid for the votes that it added. Where one replaces another, either may have no price."""
    prices = {id_: price for id_ in sorted(chosen) if (price := price_of(study, id_)) is not None}
    standing = chosen - study.deliveries.replaced.keys()
    is_known = all(_with_replaced(study, [id_]) & prices.keys() for id_ in standing)
    return sum(prices.values()) if is_known else None


def _alpha_with_others(view: Evidence) -> Estimate:
    """For work with no overlap of its own, such as one person's: α between its votes and everyone else's."""
    people, votes = view.people, view.people.votes
    own = votes.where(view.raw)
    others = votes.where((people.raw & ~view.kept)[people.entry]).counts()[own.item].astype(np.int64)
    vote, direction = np.divmod(np.repeat(np.arange(others.size), others.ravel()), 3)
    couple, cluster = np.tile(np.arange(len(vote)), 2), np.tile(own.cluster[vote], 2)
    return alpha(couple, np.r_[own.direction[vote], direction - 1], cluster=cluster, mirror=not people.thumbs)


def _pairs(view: Evidence, sound: Bools) -> tuple[int, int]:
    """How many pairs the delivery voted on, and how many of them are usable. Good or bad counts as a pair."""
    people, votes = view.people, view.people.votes
    if people.thumbs:
        won = view.data & view.table.marked(
            each.item for each in view.consensus.responses if each.good is not None
        )
    else:
        won = view.won
    voted, backed = (np.unique(votes.item[mask[people.entry]]) for mask in (view.kept, sound))
    return len(voted), int(np.count_nonzero(won[backed]))


def _completeness(study: Study, chosen: set[Id]) -> Estimate:
    """Answered tasks of the assignments that it answers, and for other tables, rows that hold an answer."""
    assigned: dict[Id, set[tuple[Id, str]]] = {}
    for entry in study.ledger.entries:
        if entry.delivery in chosen and entry.sitting.assignment:
            assigned.setdefault(entry.delivery, set()).add((entry.sitting.assignment, entry.annotator))
    answered = asked = 0
    for delivery in chosen - assigned.keys() - study.deliveries.replaced.keys():
        if assignment := study.deliveries.all[delivery].assignment:
            assigned[delivery] = {(assignment, study.rulings.person(study.assignments[assignment].annotator))}
            continue
        brought = list(study.deliveries.brought(delivery))
        asked += len({row for row, _, _ in brought})
        answered += len({row for row, _, judgment in brought if judgment})
    answers = answers_by_assignment(study)
    for key in set().union(*assigned.values()):
        asked += study.assignments[key[0]].size
        answered += len(answers.get(key, ()))
    return Estimate(answered / asked, n=asked, reason=EXACT) if asked else Estimate(reason="it has no rows")


def _flagged(cards: list[Card]) -> Estimate:
    judgments = sum(card.judgments for card in cards)
    if all(len(card.untested) == len(get_args(Fault)) for card in cards):
        return Estimate(n=judgments, reason="too few votes by named annotators to test")
    return Estimate(
        sum(card.judgments for card in cards if card.flags) / judgments, n=judgments, reason=EXACT
    )


def _price_criterion(price: float | None, usable: int, most: float) -> Criterion:
    if price is None:
        return _criterion("price", Estimate(reason="no price is recorded"), most=most or None)
    if not usable:
        status: Status = "fail" if price and most else "unknown"
        return Criterion("price", Estimate(reason="no pair is usable"), None, most or None, status, False)
    return _criterion("price", Estimate(round(price / usable, 6), n=usable, reason=EXACT), most=most or None)


def _criterion(
    key: Measure, figure: Estimate, *, least: float | None = None, most: float | None = None
) -> Criterion:
    limit = most if least is None else least
    if figure.value is None or limit is None:
        return Criterion(key, figure, least, most, "unknown", False)
    met = figure.value <= limit if least is None else figure.value >= limit
    low, high = figure.low, figure.high
    close = figure.reason != EXACT if low is None or high is None else low < limit < high
    return Criterion(key, figure, least, most, "pass" if met else "fail", close)
