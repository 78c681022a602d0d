"""Simulated studies, written straight into a pack. Everything here is given in the order as listed."""

from dataclasses import dataclass, field

import numpy as np

from prefdesk.records.codec import encode, record_id
from prefdesk.records.decisions import Gold
from prefdesk.records.parts import delivery_records
from prefdesk.records.types import Generator, Judgment, Note, Sitting, annotator_named
from prefdesk.records.verdict import Verdict, to_item_order
from prefdesk.study.decisions.deciding import decide
from prefdesk.study.rubrics import add_rubric, load_rubric
from prefdesk.study.study import Study
from tests.support.commands import run
from tests.support.panels import simulate
from tests.support.records import item_records

MONDAY, DAY = 1_767_571_200_000, 86_400_000  # 5 January 2026
AS_LISTED, SWAPPED = (0, 1), (1, 0)


@dataclass
class Row:
    prompt: str
    responses: list
    models: tuple = ()
    slices: dict = field(default_factory=dict)


@dataclass
class Vote:
    row: int
    who: str
    answer: int | Verdict
    shown: tuple = ()
    by: str = "person"
    points: int = 7
    round: int = 0
    purpose: str = "first"
    vendor: str = ""
    rationale: str = ""
    more: dict = field(default_factory=dict)


def pairs(count, models=("big", "small"), **slices):
    return [Row(f"Question {n}?", [f"first {n}", f"other {n}"], models, slices) for n in range(count)]


def both_orders(row, who, as_listed, swapped):
    answers = {AS_LISTED: as_listed, SWAPPED: swapped}
    return [Vote(row, who, answer, shown, by="model", points=3) for shown, answer in answers.items()]


def build(path, rows, votes=(), *, rubric="default", gold=None):
    """Write the pack, with a delivery for each vendor. Returns the item of each row."""
    with Study.open_or_create(path) as study:
        rubric_id = add_rubric(study, load_rubric(rubric))
        listings = []

        def texts():
            for n, row in enumerate(rows):
                records = item_records(
                    row.prompt, row.responses, models=row.models, source_id=f"q{n}", **row.slices
                )
                listings.append((records[-1], record_id(records[-1])))
                yield from records

        study.add(texts())
        study.add(_judged(votes, listings, rubric_id))
        known = [(listings[row][0], _verdict(answer)) for row, answer in (gold or {}).items()]
        decide(
            study,
            [
                Gold(target=each.item, verdict=answer.stored(each.order), rubric=rubric_id)
                for each, answer in known
            ],
        )
    return [listing.item for listing, _ in listings]


def adjudicate(pack, *words):
    run("adjudicate", pack, *words, "--cause", "error", "--reason", "a test", "--who", "ana")


def _verdict(answer):
    return answer if isinstance(answer, Verdict) else Verdict(strength=answer)


def _judged(votes, listings, rubric):
    sittings, brought = {}, {}
    for number, vote in enumerate(votes):
        setting = (vote.who, vote.vendor, vote.by, vote.points, vote.round, vote.purpose)
        if setting not in sittings:
            *records, sitting = _sitting(vote, rubric)
            sittings[setting] = record_id(sitting)
            yield from (*records, sitting)
        listing, listing_id = listings[vote.row]
        notes = [encode(Note(str(number), vote.rationale))] if vote.rationale else []
        more = {
            name: to_item_order(value, listing.order) if isinstance(value, tuple) else value
            for name, value in vote.more.items()
        }
        judgment = Judgment(
            sittings[setting],
            listing.item,
            _verdict(vote.answer).stored(listing.order),
            tuple(listing.order[place] for place in vote.shown),
            counter=number,
            note=notes[0].id if notes else "",
            **more,
        )
        yield from (*notes, encoded := encode(judgment))
        brought.setdefault(vote.vendor, []).append((number, listing_id, encoded.id))
    for vendor, some in brought.items():
        yield from delivery_records(some[0][2], *zip(*some, strict=True), vendor=vendor)


def _sitting(vote, rubric):
    named = [annotator_named(vote.who, vote.vendor)] if vote.who else []
    generators = [Generator(vote.who)] if vote.by == "model" else []
    sitting = Sitting(
        by=vote.by,
        annotator=named[0].key if named else "",
        vendor=vote.vendor,
        points=vote.points,
        rubric=rubric if vote.round else "",
        generator=record_id(generators[0]) if generators else "",
        round=vote.round,
        purpose=vote.purpose,
    )
    return [*named, *generators, sitting]


def simulated(kinds, items, *, seed=0, gold=0.08, characters=200):
    """Rows, votes and gold for `build`, from a panel with planted faults who work for two vendors."""
    panel, rng = simulate(kinds, items, seed=seed, gold=gold), np.random.default_rng(seed)
    words = np.array(["".join(rng.choice(list("etaoinshrdlucmfw"), rng.integers(2, 9))) for _ in range(3000)])
    prose = " ".join(np.where(rng.random(200_000) < 0.02, "\n-", words[rng.zipf(1.3, 200_000) % 3000]))
    models, domains = ("aspen", "birch", "cedar", "larch"), ("code", "law", "maths")
    rows = []
    for n, (margin, length) in enumerate(zip(panel.margin, panel.votes.length, strict=True)):
        starts, sizes = rng.integers(len(prose) // 2, size=2), characters * np.exp([-length / 2, length / 2])
        texts = [
            f"{n:06} {prose[start : start + int(size)]}" for start, size in zip(starts, sizes, strict=True)
        ]
        better, worse = np.sort(rng.choice(4, 2, replace=False))
        order = (better, worse) if margin + rng.normal(0, 2) < 0 else (worse, better)
        rows.append(Row(f"Question {n}?", texts, [models[at] for at in order], {"domain": domains[n % 3]}))
    cast = panel.votes
    columns = (cast.item, cast.annotator, cast.value, cast.shown, panel.order, panel.seconds, panel.rationale)
    votes = [
        Vote(
            item,
            f"{kinds[who]}-{who}",
            value,
            AS_LISTED if shown > 0 else SWAPPED,
            points=8,
            round=1,
            vendor=("acme", "zenith")[who % 2],
            rationale=f"This is the simulated rationale numbered {text}." if characters <= 200 else "",
            more={"time": MONDAY + int(order * 42 * DAY), "active_ms": int(seconds * 1000)},
        )
        for item, who, value, shown, order, seconds, text in zip(
            *(each.tolist() for each in columns), strict=True
        )
    ]
    return rows, votes, {n: int(side) for n, side in enumerate(cast.gold) if side == side}
