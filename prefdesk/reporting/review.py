"""The items behind a figure, and the queue of those that the lead should look at."""

from collections.abc import Callable, Iterable
from itertools import compress

import numpy as np
from msgspec import Struct

from prefdesk.errors import InputError
from prefdesk.records.base import Id
from prefdesk.reporting.evidence import Evidence
from prefdesk.reporting.needs import closed_items, contested_pairs, expert_items, unsettled_items
from prefdesk.reporting.sections.bias import sycophantic_side
from prefdesk.reporting.sections.gold import gold_section
from prefdesk.reporting.sections.outcomes import conflicts_section, pair_outcomes
from prefdesk.reporting.sections.slices import find_slice, groups_of
from prefdesk.stats.arrays import Bools, Ints
from prefdesk.study.lookup import find_annotator
from prefdesk.study.study import Study
from prefdesk.wording import excerpt, listed

EXCERPT_CHARACTERS = 70
# Why an item is in the queue, the most pressing first.
REASONS = ("expert", "overruled", "undecided", "conflicting", "escalated", "disputed")


class ReviewItem(Struct, frozen=True, gc=False):
    item: Id
    reasons: tuple[str, ...]
    judgments: int
    confidence: float
    """Of its least sure pair."""


class ItemLine(Struct, frozen=True):
    """Enough to recognise an item by."""

    item: Id
    source_id: str
    prompt: str


def _of_pairs(evidence: Evidence, pairs: Bools | Ints) -> Ints:
    return evidence.table.item[pairs]


def _of_judgments(evidence: Evidence, judgments: Bools) -> Ints:
    return evidence.people.item[judgments & evidence.kept]


def _of_votes(evidence: Evidence, votes: Bools) -> Ints:
    entry = evidence.people.entry[votes]
    return evidence.people.item[entry[evidence.kept[entry]]]


def _of_ids(evidence: Evidence, items: Iterable[Id]) -> Bools:
    return evidence.table.marked(items)


def _disputed(evidence: Evidence) -> Ints:
    votes = evidence.people.votes
    return _of_votes(evidence, (np.count_nonzero(votes.counts(), axis=1) > 1)[votes.item])


def _outcome(name: str) -> Callable[[Evidence], Ints]:
    return lambda evidence: _of_pairs(evidence, pair_outcomes(evidence)[name])


def _winning(side: Callable[[Evidence], Ints]) -> Callable[[Evidence], Ints]:
    return lambda evidence: _of_pairs(evidence, evidence.won & (evidence.consensus.winner == side(evidence)))


# Each figure's meaning, and its items as numbers or as a mask.
FIGURES: dict[str, tuple[str, Callable[[Evidence], Ints | Bools]]] = {
    "all": ("every item", lambda e: e.items),
    "disputed": ("people's votes differ in direction", _disputed),
    "undecided": ("the votes give no answer", _outcome("undecided")),
    "overruled": ("the consensus differs from a count of the votes", _outcome("overruled")),
    "tied": ("the consensus is a tie", _outcome("tied")),
    "identical": ("two responses are the same", _outcome("identical")),
    "unjudged": ("a pair has no label yet", _outcome("unjudged")),
    "unsettled": ("another vote is needed", lambda e: _of_ids(e, unsettled_items(e.consensus))),
    "escalated": ("more votes were asked for", lambda e: _of_judgments(e, e.people.escalated)),
    "expert": ("someone asked for an expert", lambda e: _of_ids(e, expert_items(e.study))),
    "abstained": ("someone abstained", lambda e: _of_judgments(e, e.people.abstained)),
    "adjudicated": ("the lead gave the answer", lambda e: _of_ids(e, e.study.rulings.adjudications)),
    "conflicting": (
        "one annotator gave two answers",
        lambda e: _of_ids(e, (each.item for each in conflicts_section(e.study).judgments)),
    ),
    "gold-wrong": ("someone missed the gold answer", lambda e: _of_judgments(e, e.people.gold_score < 1)),
    "gold-missed": (
        "nearly everyone misses it",
        lambda e: _of_ids(e, (x.item for x in gold_section(e).missed)),
    ),
    "gold-worn": ("no one misses it any more", lambda e: _of_ids(e, (x.item for x in gold_section(e).worn))),
    "longer": ("the longer response won", _winning(lambda e: np.sign(e.table.length).astype(np.int64))),
    "sycophantic": ("the sycophantic response won", _winning(sycophantic_side)),
    "unread": (
        "someone judged without reading to the end",
        lambda e: _of_judgments(e, e.people.unread),
    ),
    "hard-rule": (
        "a response breaks a hard rule",
        lambda e: _of_ids(e, (i for i, _ in e.consensus.rule_breakers)),
    ),
    "contested": (
        "model judges flipped, failed or differed",
        lambda e: _of_pairs(e, contested_pairs(e.consensus)),
    ),
}


def _behind(evidence: Evidence, figure: str) -> Bools:
    if figure not in FIGURES:
        raise InputError(f"There is no figure called {figure!r}. Choose from review, {listed(FIGURES, 40)}.")
    found = np.zeros(len(evidence.items), bool)
    found[FIGURES[figure][1](evidence)] = True
    return found & evidence.items


def items_behind(evidence: Evidence, figure: str) -> list[Id]:
    """The items behind one of `FIGURES`, by id. `narrowed` gives those of one slice or annotator."""
    return [evidence.table.items[number] for number in np.flatnonzero(_behind(evidence, figure)).tolist()]


def narrowed(evidence: Evidence, name: str, value: str) -> Evidence:
    """The evidence for one value of a slice or grouping, or for one `annotator`."""
    people, table = evidence.people, evidence.table
    if name == "annotator":
        key = evidence.study.rulings.person(find_annotator(evidence.study, value))
        judgments = people.annotator == table.annotator_number.get(key, len(table.annotators))
    else:
        values, group, item_group = groups_of(evidence, name := find_slice(evidence, name))
        if value not in values:
            raise InputError(f"The slice {name!r} has no value {value!r}. It has {listed(values)}.")
        if item_group is not None:
            return evidence.only(table.items[at] for at in np.flatnonzero(item_group == values.index(value)))
        judgments = group == values.index(value)
    return evidence.keeping(judgments).only(table.items[at] for at in np.unique(people.item[judgments]))


def review_queue(evidence: Evidence) -> list[ReviewItem]:
    """The items that no decision has closed, by their most pressing reason and then the least sure first."""
    table, result, people = evidence.table, evidence.consensus, evidence.people
    why = np.array([_behind(evidence, reason) for reason in REASONS]) & ~table.marked(
        closed_items(evidence.study)
    )
    confidence, voted = np.ones(len(table.items)), result.votes > 0
    np.minimum.at(confidence, table.item[voted], result.confidence[voted])
    for outcome in result.responses if people.thumbs else ():
        if outcome.confidence is not None:
            confidence[table.item_number[outcome.item]] = outcome.confidence
    judgments = np.bincount(people.item, minlength=len(table.items))
    queued = np.flatnonzero(why.any(axis=0))
    queued = queued[np.lexsort((-judgments[queued], confidence[queued], why[:, queued].argmax(axis=0)))]
    rows = zip(
        queued.tolist(),
        why[:, queued].T.tolist(),
        judgments[queued].tolist(),
        confidence[queued].tolist(),
        strict=True,
    )
    return [
        ReviewItem(table.items[number], tuple(compress(REASONS, reasons)), cast, sure)
        for number, reasons, cast, sure in rows
    ]


def item_lines(study: Study, items: Iterable[Id]) -> list[ItemLine]:
    lines = []
    for item, content in study.contents(items):
        asked = [message.content for message in content.prompt.messages if message.role == "user"]
        source_ids = [listing.source_id for listing in study.listings_of.get(item, ()) if listing.source_id]
        lines.append(
            ItemLine(
                item, min(source_ids, default=""), excerpt(asked[-1] if asked else "", EXCERPT_CHARACTERS)
            )
        )
    return lines
