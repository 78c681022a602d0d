"""From what a person types to the item, or the part of one, that they mean."""

import re
from collections.abc import Collection, Iterable, Sequence
from itertools import compress
from typing import NamedTuple

import polars as pl
from polars import col

from prefdesk.errors import InputError
from prefdesk.records.base import Id
from prefdesk.records.codec import record_id, short
from prefdesk.records.types import Item, Listing, folded
from prefdesk.records.verdict import Order
from prefdesk.study.lookup import SHORTEST_PREFIX, the_one
from prefdesk.study.pieces import cut_out
from prefdesk.study.study import Study
from prefdesk.study.tables.core import Tables, tables_about, tables_of
from prefdesk.study.tables.stored import order_of
from prefdesk.wording import listed

_HASH = re.compile(f"[0-9a-f]{{{SHORTEST_PREFIX},64}}")
_WITH_PLACES = re.compile(r"(.+)/([1-9](?:-[1-9])*)")
_HINT = (
    f"Give {SHORTEST_PREFIX} or more characters of its id, or its id in the source file. "
    "ID/1-3 means its first and third responses."
)


class Part(NamedTuple):
    """An item, and those of its responses that are meant, as listed."""

    item: Id
    order: Order


def find_item(study: Study, typed: str) -> Id:
    """An item by its id, the start of its id, or the id that its source gave it."""
    return find_part(study, typed).item


def find_part(study: Study, typed: str) -> Part:
    """As `find_item`, but `q7/1-3` means only the first and third responses of `q7`."""
    return find_parts(study, [typed])[0]


def find_parts(study: Study, names: Sequence[str]) -> list[Part]:
    """`find_part` for any number of names, in one pass. It refuses all that are unknown at once."""
    names = [str(typed).strip() for typed in names]
    named, places = _named(study, set(names)), dict[str, Order]()
    splits = [split for typed in names if not named[typed] and (split := _WITH_PLACES.fullmatch(typed))]
    wholes = _named(study, {each[1] for each in splits})
    for each in splits:
        named[each[0]], places[each[0]] = wholes[each[1]], order_of(each[2].replace("-", ""))
    if unknown := [typed for typed, ids in named.items() if not ids]:
        raise InputError(f"No item is called {listed(map(repr, sorted(unknown)))}. {_HINT}")
    ids = list(set().union(*named.values()))
    tables = tables_about(study, ids) if len(names) == 1 else tables_of(study)
    located = tables.locate(ids)
    sources = tables.items[located["item"]].select("id", "order", located["picks"])
    gone = set(compress(ids, tables.items["status"].gather(located["item"]) == "taken back"))
    stored = {
        id_: Part(item, order_of("".join(index for index in order if index in picks)))
        for id_, (item, order, picks) in zip(ids, sources.iter_rows(), strict=True)
    }
    found = []
    for typed in names:
        # A corrected item keeps its source's id, which then means the new version.
        parts = {
            _at_places(stored[id_], places.get(typed, ()), typed)
            for id_ in named[typed] - gone or named[typed]
        }
        found.append(the_one(parts, "item", typed, sorted(short(part.item) for part in parts), _HINT))
    return found


def _at_places(whole: Part, places: Order, typed: str) -> Part:
    item, order = whole
    if places and (max(places) > len(order) or len(set(places)) < len(places)):
        raise InputError(f"{typed!r} does not name different responses of this item, which has {len(order)}.")
    if list(places) != sorted(places):
        ascending = "-".join(map(str, sorted(places)))
        raise InputError(f"In {typed!r}, a and b could be read either way. Write the places as /{ascending}.")
    return Part(item, tuple(order[place - 1] for place in places) or order)


def item_name(study: Study, record: Id) -> str:
    """What `find_part` takes for an item, or for a piece of one."""
    return item_names(tables_about(study, [record]), [record])[record]


def item_names(tables: Tables, records: Collection[Id]) -> dict[Id, str]:
    places = tables.locate(records).with_columns(record=pl.Series(records, dtype=pl.String)).drop_nulls()
    rows = tables.items[places["item"]].select("id", "order", places["picks"], places["record"]).iter_rows()
    return {record: short(record) for record in records} | {
        record: short(item) + f"/{'-'.join(asked)}" * (len(picks) < len(order))
        for item, order, picks, record in rows
        for asked in [[str(place) for place, index in enumerate(order, 1) if index in picks]]
    }


def itself_or_parts(study: Study, record: Id, among: Collection[Id]) -> list[Id]:
    """Of some decisions' targets, this record, or else the pieces and copies of it."""
    if record in among:
        return [record]
    tables = tables_about(study, [record])
    whole = tables.items.filter(id=record)["item"].implode()
    parts = tables.stored_items.filter(col("item").is_in(whole))["id"].bin.encode("hex")
    return [id_ for id_ in parts if id_ in among]


def find_target(study: Study, typed: str) -> Id:
    """The record that a decision on an item, or on a part of one, must name. Call it within a change."""
    item, order = find_part(study, typed)
    tables, whole = tables_about(study, [item]), study.pack.get(item, Item)
    if len(order) == len(whole.responses):
        return item
    own = col("item") == tables.number(item)
    known: list[Id] = [
        id_.hex()
        for id_, picks in tables.stored_items.filter(own)["id", "picks"].iter_rows()
        if {*order_of(picks)} == {*order}
    ]
    if known:
        decided = {decision.target for decision in study.rulings.history.values()}
        return max(known, key=decided.__contains__)
    listings = tables.read_listings(tables.listings.filter("current", own))
    piece = cut_out(item, whole, listings, order)
    study.add(piece.records)
    return record_id(piece.item)


def _named(study: Study, names: set[str]) -> dict[str, set[Id]]:
    """The stored items that have each name as id, or else as id in their source, or whose id starts so."""
    pack, by_id = study.pack, {typed: set[Id]() for typed in names}
    for typed in filter(lambda typed: _HASH.fullmatch(folded(typed)), names):
        by_id[typed] = pack.ids_starting(Item.kind, folded(typed))
    by_source = {typed: set[Id]() for typed in names if typed and typed not in by_id[typed]}
    if len(by_source) > 1:
        listings: Iterable[tuple[Id, Listing]] = pack.read(Listing)
    else:
        rows = pack.rows_where(Listing.kind, by_source, maybe="source_id") if by_source else []
        listings = pack.decoded(rows, Listing)
    for _, listing in listings:
        if listing.source_id in by_source:
            by_source[listing.source_id].add(listing.item)
    return {typed: by_source.get(typed) or by_id[typed] for typed in names}
