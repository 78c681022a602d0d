"""A card of figures and flags for each person."""

from array import array
from collections.abc import Mapping

import numpy as np
from msgspec import Struct
from msgspec.structs import asdict, replace

from prefdesk import stats
from prefdesk.records.base import Key
from prefdesk.records.types import Note
from prefdesk.records.verdict import Verdict
from prefdesk.reporting.evidence import Evidence, shares
from prefdesk.reporting.people import People
from prefdesk.stats import Fault
from prefdesk.stats.annotators import AnnotatorFigures
from prefdesk.stats.arrays import Ints, totals

# Shorter rationales, such as "A is correct", repeat without being pasted.
SHORTEST_PASTE = 25


class Flag(Struct, frozen=True):
    kind: Fault
    p: float
    evidence: str
    partner: str | None
    """For copied votes, the other annotator, unless they are outside the report."""


class Card(AnnotatorFigures, frozen=True):
    annotator: str
    key: Key
    judgments: int
    flags: list[Flag]


def annotators_section(evidence: Evidence, spellings: Mapping[Key, Key] | None = None) -> list[Card]:
    """Flagged people first, then by name. Votes outside the evidence still serve as the others' votes.

    `spellings` says under which of their aliases people are to appear.
    """
    people, table, kept = evidence.people, evidence.table, evidence.kept
    named, entry = len(table.annotators), people.entry
    mine = kept & (people.annotator >= 0)
    if not mine.any():
        return []
    table.progress("Checking annotators", 0, 0)
    who = people.annotator + named * (~kept & (people.annotator >= 0))
    votes = replace(people.votes, annotator=who[entry])
    reading = totals(
        np.repeat(np.arange(len(table.items)), table.sizes), table.response_lengths, len(table.items)
    )
    active = people.judgments.each("judgment.active_ms")
    cards = stats.annotator_cards(
        votes if people.thumbs else replace(votes, length=table.length),
        annotators=named,
        judgment=entry,
        order=np.where(people.time != 0, people.time, np.nan)[entry],
        seconds=np.where(active > 0, active / 1000, np.nan)[entry],
        reading=reading[people.item[entry]],
        rationale=_rationales(people)[entry],
        repeats=_repeats(people, who),
        abstained=who[people.abstained],
    )
    gold = shares(who, people.gold_score, people.prompt, mine, named)
    judgments = np.bincount(who[mine], minlength=named).tolist()
    keys = [(spellings or {}).get(key, key) for key in table.annotators]
    names: dict[int | None, str] = {
        number: evidence.study.name_of(key) for number, key in enumerate(keys) if judgments[number]
    }
    found = []
    for number in np.flatnonzero(judgments).tolist():
        card, name = cards[number], names[number]
        flags = [Flag(flag.kind, flag.p, flag.evidence, names.get(flag.partner)) for flag in card.flags]
        own = {
            "annotator": name,
            "key": keys[number],
            "judgments": judgments[number],
            "gold": gold[number],
            "flags": flags,
        }
        found.append(Card(**asdict(card) | own))
    return sorted(found, key=lambda card: (not card.flags, card.annotator))


def _rationales(people: People) -> Ints:
    """For each judgment, a number that equal rationales share; -1 where there is none to speak of."""
    # Hashes stand in for the ids and the texts, of which there may be a million.
    hashes = array("q")
    for id_, note in people.table.study.pack.read(Note):
        if len(text := note.rationale.strip().casefold()) >= SHORTEST_PASTE:
            hashes.extend((hash(id_), hash(text)))
    if not hashes:
        return np.full(len(people.item), -1)
    notes, texts = np.array(hashes).reshape(-1, 2).T
    own, order = people.judgments.each("judgment.note", hash), np.argsort(notes)
    place = order[np.searchsorted(notes, own, sorter=order) % len(notes)]
    return np.where(notes[place] == own, np.unique(texts, return_inverse=True)[1][place], -1)


def _repeats(people: People, who: Ints) -> tuple[Ints, Ints, Ints]:
    """Annotator, counted answer and other answer, for planned repeats and for items twice in one's files."""
    study = people.table.study
    again = [
        entry
        for entry in study.ledger.entries
        if entry.standing != "counted"
        and entry.sitting.by == "person"
        and (entry.standing == "repeat" or (entry.standing in ("duplicate", "conflict") and not entry.round))
        and not study.items[entry.judgment.item].identical
    ]
    rows = []
    near = people.table.marked(entry.judgment.item for entry in again)[people.item]
    counted = {
        (entry.annotator, entry.judgment.item): (entry, number)
        for entry, number in zip(people.judgments.at(near), who[near].tolist(), strict=True)
    }
    for entry in again:
        if entry.annotator and (found := counted.get((entry.annotator, entry.judgment.item))):
            size = len(study.items[entry.judgment.item].responses)
            before, after = (_answers(each.judgment.verdict, size) for each in (found[0], entry))
            rows += [(found[1], before[key], after[key]) for key in before if key in after]
    annotator, first, second = np.array(rows, np.int64).reshape(-1, 3).T
    return annotator, first, second


def _answers(verdict: Verdict, size: int) -> dict[tuple[int, ...], int]:
    if verdict.good is not None:
        return {(): verdict.good}
    return {(first, second): value for first, second, value in verdict.pairs(size)}
