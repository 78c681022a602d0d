"""Erasing a text, a note or a person for good, while the lineage still verifies."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import polars as pl
from msgspec import Struct
from msgspec.structs import replace
from polars import col

from prefdesk.errors import InputError, PackError
from prefdesk.records.base import Id, Key, Record, now_ms
from prefdesk.records.decisions import Redaction
from prefdesk.records.types import Item, Listing, Note, Prompt, Release, ReleasePart, Response
from prefdesk.records.verdict import Order, to_places
from prefdesk.records.words import letter
from prefdesk.study.decisions.withdrawal import erase, names_and_notes
from prefdesk.study.items.lookup import find_part
from prefdesk.study.lookup import find_annotator
from prefdesk.study.study import Study
from prefdesk.study.tables.cache import purge_cache
from prefdesk.study.tables.core import Tables, tables_of
from prefdesk.study.tables.stored import keys, order_of
from prefdesk.wording import listed

SHORTEST_TEXT = 3


class Erasure(Struct, frozen=True):
    """What a redaction would remove, and the releases that already hold some of it."""

    records: tuple[Id, ...]
    counts: dict[str, int]
    items: frozenset[Id]
    releases: tuple[Release, ...]
    annotator: Key = ""
    cleaned: tuple[Listing, ...] = ()


def erasure_named(
    study: Study,
    *,
    text: str | None = None,
    item: str | None = None,
    part: str = "all",
    annotator: str | None = None,
) -> Erasure:
    """For what the lead typed."""
    if sum(each is not None for each in (text, item, annotator)) != 1:
        raise InputError("Name one thing to erase: a text, an item or an annotator.")
    if item is not None:
        found = find_part(study, item)
        return erasure_of_item(study, found.item, part, found.order)
    if annotator is not None:
        return erasure_of_annotator(study, find_annotator(study, annotator))
    return erasure_of_text(study, text or "")


def erasure_of_text(study: Study, text: str) -> Erasure:
    """Every prompt, response, note and source row that contains this text."""
    if len(text.strip()) < SHORTEST_TEXT:
        raise InputError(f"Give at least {SHORTEST_TEXT} characters of the text to erase.")
    # Tool calls and extra columns may be JSON text, in which the text stands escaped.
    spellings = {text, json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1]}

    def holds_it(value: str) -> bool:
        return any(spelling in value for spelling in spellings)

    found = {
        id_: record
        for kind in (Prompt, Response, Note, Listing)
        for id_, record in study.pack.read(kind)
        if holds_it("\0".join(texts_of(record)))
    }
    cleaned = tuple(_without(each, holds_it) for each in found.values() if isinstance(each, Listing))
    return replace(erasure_of_records(study, found), cleaned=cleaned)


def erasure_of_annotator(study: Study, annotator: Key) -> Erasure:
    """A person's names and notes. Their votes stay in the history and count nowhere."""
    person, tables = study.rulings.person(annotator), tables_of(study)
    erasure = erasure_of_records(study, names_and_notes(study, {person}))
    judged = tables.judgments.filter(col("person").eq_missing(tables.person(person)))["item"]
    return replace(erasure, annotator=person, **_reach(tables, judged))


def erasure_of_item(study: Study, item: Id, part: str = "all", order: Order = ()) -> Erasure:
    """An item's `prompt`, one response by its letter in `order` or as listed, its `notes`, or `all`."""
    record, tables = study.pack.get(item, Item), tables_of(study)
    responses = to_places(record.responses, order or tables.listed_order(item))
    parts = {"prompt": [record.prompt], **{letter(at): [id_] for at, id_ in enumerate(responses)}}
    judgments = tables.read_judgments(tables.judgments_on(tables.number(item)))
    parts["notes"] = [judgment.note for _, judgment in judgments if judgment.note]
    parts["all"] = [id_ for ids in parts.values() for id_ in ids]
    if part.lower() not in parts:
        raise InputError(f"This item has no part {part!r}. Its parts are {listed(parts)}.")
    return erasure_of_records(study, parts[part.lower()])


def erasure_of_records(study: Study, records: Iterable[Id]) -> Erasure:
    """These prompts, responses, notes, names or listings, with every nameless copy of those texts."""
    tables = tables_of(study)
    held = study.pack.holds(_with_copies(tables, set(records)), erased=False)
    counts = dict(Counter(record.kind for record in study.pack.encoded(sorted(held))))
    gone = keys(held).implode()
    touched = [
        tables.items.filter(pl.lit(tables.prompt_keys).gather(col("prompt")).is_in(gone)),
        tables.responses.filter(col("text").is_in(gone)),
        tables.listings.filter(col("key").is_in(gone)),
        tables.judgments.filter(col("note").is_in(gone)),
    ]
    return Erasure(
        tuple(sorted(held)), counts, **_reach(tables, pl.concat([each["item"] for each in touched]))
    )


def _with_copies(tables: Tables, records: set[Id]) -> set[Id]:
    derived = tables.stored_items.filter("derived")
    own, sources = derived["id"].bin.encode("hex"), tables.items["id"].gather(derived["item"])
    items = tables.study.pack.get_many([*own, *sources], Item)
    twins = [
        twin
        for copy, source, picks in zip(
            map(items.__getitem__, own), map(items.__getitem__, sources), derived["picks"], strict=True
        )
        for twin in zip(
            (copy.prompt, *copy.responses),
            (source.prompt, *to_places(source.responses, order_of(picks))),
            strict=True,
        )
    ]
    return records.union(*(twin for twin in twins if not records.isdisjoint(twin)))


def _reach(tables: Tables, items: pl.Series) -> dict[str, Any]:
    """These items by id, and the releases that hold any part of them."""
    study = tables.study
    stored = set(tables.stored_items.filter(col("item").is_in(items.implode()))["id"].bin.encode("hex"))
    parts = {id_ for id_, part in study.pack.read(ReleasePart) if not stored.isdisjoint(part.items)}
    releases = (release for release in study.all(Release).values() if not parts.isdisjoint(release.parts))
    return {
        "items": frozenset(tables.items["id"].gather(items)),
        "releases": tuple(sorted(releases, key=lambda release: release.number)),
    }


def redact(study: Study, erasure: Erasure, *, reason: str, who: str = "") -> None:
    """Carry out an erasure. This cannot be undone."""
    if not erasure.records and not erasure.annotator:
        if study.rulings.erased:
            _compact(study)
        raise InputError("Nothing in the pack matches, so nothing was erased.")
    with study.change():
        study.add(erasure.cleaned)
        redaction = Redaction(target=erasure.annotator, records=(), reason=reason, who=who, time=now_ms())
        erase(study, erasure.records, redaction)
        # A half-written rationale may quote what is being erased.
        for task in study.pack.drafts():
            study.pack.set_draft(task, None)
    _compact(study)


def _compact(study: Study) -> None:
    """Deleted bytes are overwritten at once, but only rewriting the file reaches every unused corner."""
    purge_cache()
    try:
        study.pack.vacuum()
    except PackError as error:
        raise PackError(
            f"The records are erased, but {study.pack.path} could not then be rewritten, which takes as much "
            "free space again as its size. Make room, close other programs, and redact the same thing again."
        ) from error


def texts_of(record: Record) -> Iterator[str]:
    """The parts of a record that came from outside, without ids or field names."""
    if isinstance(record, Prompt | Response):
        for turn in record.messages:
            yield from (turn.content, turn.name, turn.reasoning, turn.tool_calls)
    if isinstance(record, Prompt):
        yield record.tools
    elif isinstance(record, Note):
        yield from (record.rationale, record.rewrite, record.output)
    elif isinstance(record, Listing):
        yield from (record.source_id, record.conversation, *record.details)
        yield from (value for _, value in record.slices)


def _without(listing: Listing, holds_it: Callable[[str], bool]) -> Listing:
    """The same source row less the fields that hold the text, so that its order and generators survive."""
    return replace(
        listing,
        source_id="" if holds_it(listing.source_id) else listing.source_id,
        conversation="" if holds_it(listing.conversation) else listing.conversation,
        slices=tuple(pair for pair in listing.slices if not holds_it(pair[1])),
        details=() if any(map(holds_it, listing.details)) else listing.details,
    )
