"""Whether a delivery meets the lead's thresholds, naming no item and no one else, for its vendor to see."""

from typing import Literal, get_args

import numpy as np
import polars as pl
from msgspec import Struct
from polars import col

from prefdesk.errors import InputError
from prefdesk.records.base import Id
from prefdesk.reporting.sample import ABSTAINED, Sample, share
from prefdesk.reporting.sections.agreement import panel_agreement
from prefdesk.reporting.sections.annotators import Card, annotators_section
from prefdesk.reporting.sections.gold import gold_accuracy
from prefdesk.reporting.sections.workload import answer_totals
from prefdesk.stats import Estimate, Fault, alpha
from prefdesk.stats.thresholds import Status, meets, misses
from prefdesk.study.decisions.settings import price_of, settings_of
from prefdesk.study.lookup import delivery_name, find_deliveries
from prefdesk.study.study import Study
from prefdesk.study.tables.core import Tables
from prefdesk.study.tables.source import count_values
from prefdesk.study.tables.status import USABLE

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
    """`unknown` where nothing fails, yet neither gold nor α passes, or a figure falls short on few votes."""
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


def acceptance(sample: Sample, name: str) -> Acceptance:
    """For one delivery, or all of one sender's. Excluded votes still show its quality."""
    study, tables, limits = sample.study, sample.tables, settings_of(sample.study)
    named = find_deliveries(study, name)
    chosen = _with_replaced(study, named)
    if study.deliveries.replaced.keys() >= set(named):
        # Its corrected votes no longer count, and the rest alone would look better than it was.
        successor = delivery_name(study, study.deliveries.replaced[named[-1]])
        raise InputError(f"{name.strip()} was replaced by {successor}, so ask for the report on that.")
    numbers = [number for number, id_ in enumerate(study.deliveries.all) if id_ in chosen]
    delivered = tables.judgments.filter(col("delivery").is_in(numbers))
    view = sample.before_exclusions().keeping(delivered["judgment"])
    # An alias may lead to a name at another vendor.
    sittings = tables.sittings["id"].gather(view.judgments["sitting"].unique().sort())
    spellings = {
        study.rulings.person(key): key for key in (study.sittings[id_].annotator for id_ in sittings)
    }
    cards, within = annotators_section(view, spellings), panel_agreement(view)
    pairs, usable = _pairs(view, [tables.person(card.key) for card in cards if card.flags])
    price = _price(study, chosen)
    criteria = [
        _criterion("completeness", _completeness(tables, chosen, delivered), least=limits.min_completeness),
        _criterion("gold", gold_accuracy(view), least=limits.min_gold_accuracy),
        _criterion("alpha", within.alpha, least=limits.min_alpha)
        if within.alpha.n
        else _criterion("alpha_with_others", _alpha_with_others(view), least=limits.min_alpha),
        _criterion("flagged", _flagged(cards), most=limits.max_flagged),
        _price_criterion(price, usable, limits.max_price_per_pair),
    ]
    statuses = [each.status for each in criteria]
    measured = any(each.status == "pass" for each in criteria if each.key.startswith(("gold", "alpha")))
    in_doubt = any(misses(each.figure, least=each.least, most=each.most) for each in criteria)
    return Acceptance(
        name=name.strip(),
        deliveries=[delivery_name(study, id_) for id_ in study.deliveries.all if id_ in chosen],
        status="fail" if "fail" in statuses else "pass" if measured and not in_doubt else "unknown",
        criteria=criteria,
        judgments=len(delivered),
        set_aside=count_values(delivered.filter(col("standing") != "counted")["standing"]),
        observed=within.observed,
        with_others=share(view.labels, "with_others", "no one else voted on these items"),
        abstentions=share(view.judgments, ABSTAINED, "it holds no judgments by people"),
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


def _alpha_with_others(view: Sample) -> Estimate:
    """For work with no overlap of its own, such as one person's: α between its votes and everyone else's."""
    own = view.raw
    others = (view.whole.raw.counts() - own.counts())[own.item].astype(np.int64)
    vote, direction = np.divmod(np.repeat(np.arange(others.size), others.ravel()), 3)
    couple, cluster = np.tile(np.arange(len(vote)), 2), np.tile(own.cluster[vote], 2)
    return alpha(couple, np.r_[own.direction[vote], direction - 1], cluster=cluster, mirror=not view.thumbs)


def _pairs(view: Sample, flagged: list[int | None]) -> tuple[int, int]:
    """How many pairs the delivery voted on, and how many of them are usable. Good or bad counts as a pair."""
    won = view.won["pair"]
    if view.thumbs:
        usable = view.items.filter(USABLE)["item"].implode()
        won = view.consensus.responses.drop_nulls("good").filter(col("item").is_in(usable))["response"]
    sound = view.labels.filter(~col("person").is_in(flagged), view.of_judgment("standing") == "counted")
    return view.labels["unit"].n_unique(), int(sound["unit"].unique().is_in(won.implode()).sum())


def _completeness(tables: Tables, chosen: set[Id], delivered: pl.DataFrame) -> Estimate:
    """Answered tasks of the assignments that it answers, and for other tables, rows that hold an answer."""
    study, people = tables.study, [*tables.people, ""]
    deliveries, assignments = list(study.deliveries.all), list(study.assignments)
    assigned: dict[Id, set[tuple[Id, str]]] = {}
    for number, task_list, person in (
        delivered.select("delivery", "assignment", "person").drop_nulls().unique().iter_rows()
    ):
        assigned.setdefault(deliveries[number], set()).add((assignments[task_list], people[person]))
    answered = asked = 0
    for delivery in chosen - assigned.keys() - study.deliveries.replaced.keys():
        if assignment := study.deliveries.all[delivery].assignment:
            assigned[delivery] = {(assignment, study.rulings.person(study.assignments[assignment].annotator))}
            continue
        brought = list(study.deliveries.brought(delivery))
        asked += len({row for row, _, _ in brought})
        answered += len({row for row, _, judgment in brought if judgment})
    totals = answer_totals(tables)
    for key in set().union(*assigned.values()):
        asked += study.assignments[key[0]].size
        answered += totals.get(key, (0,))[0]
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
    low, high, exact = figure.low, figure.high, figure.reason == EXACT
    close = not exact if low is None or high is None else low < limit < high
    return Criterion(key, figure, least, most, meets(figure, least=least, most=most, exact=exact), close)
