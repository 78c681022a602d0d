"""From what a person types to the item, or the part of one, that they mean."""

import re
from typing import NamedTuple

from polars import col

from prefdesk.errors import InputError
from prefdesk.records.base import Id
from prefdesk.records.codec import record_id, short
from prefdesk.records.types import Item, Listing, folded
from prefdesk.records.verdict import Order
from prefdesk.study.derived import cut_out
from prefdesk.study.lookup import SHORTEST_PREFIX, the_one
from prefdesk.study.study import Study
from prefdesk.study.tables.core import tables_about
from prefdesk.study.tables.stored import order_of


class Part(NamedTuple):
    """An item, and those of its responses that are meant, as listed."""

    item: Id
    order: Order


def find_item(study: Study, typed: str) -> Id:
    """An item by its id, the start of its id, or the id that its source gave it."""
    return find_part(study, typed).item


def find_part(study: Study, typed: str) -> Part:
    """As `find_item`, but `q7/1-3` means only the first and third responses of `q7`."""
    typed = str(typed).strip()
    named, places = _named(study, typed), order_of("")
    if not named and (split := re.fullmatch(r"(.+)/([1-9](?:-[1-9])*)", typed)):
        named, places = _named(study, split[1]), order_of(split[2].replace("-", ""))
    tables, parts = tables_about(study, named), set()
    for number, picks in tables.locate(named).select("item", "picks").iter_rows():
        item, listed = tables.items["id", "order"].row(number)
        order = order_of("".join(index for index in listed if index in picks))
        if places and (max(places) > len(order) or len(set(places)) < len(places)):
            raise InputError(
                f"{typed!r} does not name different responses of this item, which has {len(order)}."
            )
        parts.add(Part(item, tuple(order[place - 1] for place in sorted(places)) or order))
    hint = f"Give {SHORTEST_PREFIX} or more characters of its id, or its id in the source file."
    return the_one(parts, "item", typed, sorted(short(part.item) for part in parts), hint)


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


def _named(study: Study, typed: str) -> set[Id]:
    """The stored items that have this id, or else this id in their source, or else an id that starts so."""
    is_hash = re.fullmatch(f"[0-9a-f]{{{SHORTEST_PREFIX},64}}", folded(typed))
    by_id = study.pack.ids_starting(Item.kind, folded(typed)) if is_hash else set()
    if typed in by_id or not typed:
        return by_id
    rows = study.pack.rows_where(Listing.kind, [typed], maybe="source_id")
    listings = (listing for _, listing in study.pack.decoded(rows, Listing))
    return {listing.item for listing in listings if listing.source_id == typed} or by_id
