"""An item's lineage: where it came from, who said what, what was decided and where it went."""

from collections.abc import Iterable
from typing import Any

import polars as pl
from msgspec import Struct
from polars import col

from prefdesk.records.base import Id
from prefdesk.records.types import (
    Generator,
    Judgment,
    Message,
    Note,
    Purpose,
    Release,
    ReleasePart,
    Source,
    Span,
)
from prefdesk.records.verdict import Order, Verdict, to_places
from prefdesk.records.words import letter
from prefdesk.study.decisions.history import Decided, history, time_text
from prefdesk.study.items.answers import answer_words, by_place
from prefdesk.study.items.lookup import find_item
from prefdesk.study.lookup import delivery_name
from prefdesk.study.study import Study
from prefdesk.study.tables.core import Tables, tables_about
from prefdesk.study.tables.judgments import Standing
from prefdesk.study.tables.status import ItemStatus
from prefdesk.study.tables.stored import order_of


class SourceRow(Struct, frozen=True):
    """The rows of one file, known by its SHA-256, that listed the item."""

    delivery: str
    file: str
    rows: list[int]
    replaced: bool


class TracedListing(Struct, frozen=True):
    source_id: str
    order: str
    generators: list[Generator | None]
    scores: tuple[str, ...]
    details: tuple[str, ...]
    slices: dict[str, str]
    files: list[SourceRow]


class TracedJudgment(Struct, frozen=True):
    """`on` spells the responses that were judged, which the `verdict` goes by.

    `shown` spells the order on the screen, from the left: `b a` means that b stood where A does.
    """

    id: Id
    annotator: str
    by: Source
    on: str
    answer: str
    verdict: Verdict
    shown: str
    standing: Standing
    revises: Id
    round: int
    purpose: Purpose
    rubric: str
    checked: tuple[tuple[str, ...], ...]
    ratings: tuple[dict[str, int], ...]
    spans: list[Span]
    confidence: int
    rationale: str
    rewrite: str
    output: str
    judge: Generator | None
    method: str
    time: str
    seconds: float | None
    delivery: str
    row: int | None


class TracedRelease(Struct, frozen=True):
    number: int
    split: str
    digest: str
    files: list[str]
    repository: str
    commit: str
    tag: str


class Trace(Struct, frozen=True):
    """Everything that is given per response is in the order listed, as in exports: a, b, c."""

    item: Id
    status: ItemStatus
    prompt: tuple[Message, ...]
    responses: list[tuple[Message, ...]]
    listings: list[TracedListing]
    overlaps: dict[Id, str]
    """Other items that hold one of its pairs, with their source ids. Their votes on it count here too."""
    judgments: list[TracedJudgment]
    decisions: list[Decided]
    releases: list[TracedRelease]


def trace(study: Study, item: str) -> Trace:
    """`item` is anything that `find_item` takes."""
    item = find_item(study, item)
    tables, content = tables_about(study, [item]), study.content(item)
    number, order = tables.number(item), tables.listed_order(item)
    # A judgment counts only for as long as one of its votes does.
    votes = tables.votes.filter(item=number).group_by("judgment").agg(own=col("standing").min())
    rows = tables.judgments_on(number).join(votes, on="judgment", how="left", maintain_order="left")
    rows = rows.with_columns(standing=pl.coalesce("own", "standing"))
    records = list(tables.read_judgments(rows))
    notes = study.pack.get_many({judgment.note for _, judgment in records} - {""}, Note)
    judgments = [
        (row["time"], _judgment(tables, row, id_, judgment, notes.get(judgment.note, Note(""))))
        for row, (id_, judgment) in zip(rows.iter_rows(named=True), records, strict=True)
    ]
    judgments.sort(
        key=lambda each: (
            each[1].round,
            each[1].by != "reference",
            each[1].annotator,
            each[0],
            each[1].row or 0,
        )
    )
    stored = set(tables.stored_items.filter(col("item") == number)["id"].bin.encode("hex"))
    deliveries = list(study.deliveries.all)
    touched = {study.sittings[judgment.sitting].annotator for _, judgment in records} - {""}
    touched.update(stored, (deliveries[at] for at in rows["delivery"].drop_nulls()))
    return Trace(
        item,
        tables.items["status"][number],
        content.prompt.messages,
        [response.messages for response in to_places(content.responses, order)],
        _listings(tables, number, order),
        _overlaps(tables, number),
        [judgment for _, judgment in judgments],
        history(study, touched),
        _releases(study, stored),
    )


def _spelled(places: Iterable[int]) -> str:
    return " ".join(map(letter, places))


def _overlaps(tables: Tables, item: int) -> dict[Id, str]:
    held = tables.item_pairs
    own = held.filter(col("item") == item)["pair"]
    others = held.filter(col("pair").is_in(own.implode()), col("item") != item)["item"].unique().sort()
    source_ids = tables.source_ids(others)
    return {tables.items["id"][other]: source_ids.get(other, "") for other in others}


def _listings(tables: Tables, item: int, order: Order) -> list[TracedListing]:
    study, own = tables.study, tables.listings.filter(col("item") == item)
    deliveries = list(study.deliveries.all)
    files: dict[int, list[SourceRow]] = {}
    mentions = tables.mentions(own["listing"]).group_by(
        "listing", "delivery", "replaced", maintain_order=True
    )
    for listing, number, replaced, rows in mentions.agg(col("row").unique().sort()).iter_rows():
        name, file = delivery_name(study, deliveries[number]), study.deliveries.all[deliveries[number]].file
        files.setdefault(listing, []).append(SourceRow(name, file, rows, replaced))
    return [
        TracedListing(
            listing.source_id,
            _spelled(map(order.index, listing.order)),
            [study.generators.get(generator) for generator in to_places(listing.generators, order)],
            to_places(listing.scores, order),
            to_places(listing.details, order),
            dict(listing.slices),
            files.get(number, []),
        )
        for number, listing in zip(own["listing"], tables.read_listings(own), strict=True)
    ]


def _judgment(tables: Tables, row: dict[str, Any], id_: Id, judgment: Judgment, note: Note) -> TracedJudgment:
    study, answer, order = (
        tables.study,
        tables.answers[row["answer"]],
        order_of(tables.items["order"][row["item"]]),
    )
    sitting, placed = study.sittings[judgment.sitting], by_place(judgment, answer.responses, order)
    delivery = "" if row["delivery"] is None else list(study.deliveries.all)[row["delivery"]]
    return TracedJudgment(
        id=id_,
        annotator="the source"
        if sitting.by == "reference"
        else study.name_of(study.rulings.person(sitting.annotator)),
        by=sitting.by,
        on=_spelled(sorted(map(order.index, answer.responses))),
        answer=answer_words(answer, order, points=sitting.points),
        verdict=placed.verdict,
        shown=_spelled(placed.shown),
        standing=row["standing"],
        revises=judgment.supersedes,
        round=row["round"],
        purpose=row["purpose"],
        rubric=study.rubrics[sitting.rubric].title if sitting.rubric else "",
        checked=placed.checked,
        ratings=placed.ratings,
        spans=list(placed.spans),
        confidence=judgment.confidence,
        rationale=note.rationale,
        rewrite=note.rewrite,
        output=note.output,
        judge=study.generators.get(sitting.generator),
        method=sitting.method,
        time=time_text(judgment.time),
        seconds=judgment.active_ms / 1000 or None,
        delivery=delivery and delivery_name(study, delivery),
        row=None if sitting.nonce else row["row"],
    )


def _releases(study: Study, stored: set[Id]) -> list[TracedRelease]:
    splits = {
        id_: part.split for id_, part in study.pack.read(ReleasePart) if not stored.isdisjoint(part.items)
    }
    return [
        TracedRelease(
            release.number,
            split,
            release.digest,
            [name for name, _ in release.files],
            release.repository,
            release.commit,
            release.tag,
        )
        for release in sorted(study.all(Release).values(), key=lambda release: release.number)
        for split in dict.fromkeys(splits[part] for part in release.parts if part in splits)
    ]
