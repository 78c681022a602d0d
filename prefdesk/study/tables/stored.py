"""The columns of each kind of record that a study has many of, before anything is joined."""

from collections.abc import Iterable, Sequence
from functools import cache
from hashlib import sha256
from itertools import chain
from operator import attrgetter
from typing import Any

import polars as pl

from prefdesk.records.base import Id
from prefdesk.records.codec import canonical
from prefdesk.records.types import AssignmentPart, DeliveryPart, Item, Judgment, Listing
from prefdesk.records.verdict import Order
from prefdesk.study.tables.cache import Layout

ID_BYTES = 32


def key_of(id_: pl.Expr) -> pl.Expr:
    """An id's first 128 bits, which sort as ids do and join twice as fast. 64 bits can be forged."""
    return id_.bin.slice(0, 16).bin.reinterpret(dtype=pl.UInt128, endianness="big")


def keys(ids: Iterable[Id]) -> pl.Series:
    """The keys of ids in hex; null for an empty one."""
    return _key_series(_binary(ids))


def digits(order: Order) -> str:
    """An order as a column holds it: `(1, 0)` is "10"."""
    return "".join(map(str, order))


@cache
def order_of(text: str) -> Order:
    return tuple(map(int, text))


def _binary(ids: Iterable[Id]) -> pl.Series:
    return pl.Series(list(ids), dtype=pl.String).str.decode("hex", strict=False)


def _key_series(ids: pl.Series) -> pl.Series:
    return pl.select(key_of(pl.lit(ids))).to_series()


def _field(records: Sequence[Any], name: str) -> list[Any]:
    return list(map(attrgetter(name), records))


def _integers(values: Iterable[int], dtype: type[pl.DataType] = pl.Int64) -> pl.Series:
    return pl.Series(list(values), dtype=dtype)


def _strings(values: Iterable[str]) -> pl.Series:
    return pl.Series(list(values), dtype=pl.String)


def _json(values: Iterable[object]) -> pl.Series:
    """Nested values as JSON text. Few are distinct, and the tables decode each of those once."""
    return pl.Series(list(map(canonical, values)), dtype=pl.Binary).cast(pl.String).cast(pl.Categorical)


def identity(seqs: Sequence[int], ids: Sequence[bytes]) -> dict[str, pl.Series]:
    return {"seq": _integers(seqs), "key": _key_series(pl.Series(ids, dtype=pl.Binary))}


def _items(seqs: Sequence[int], ids: Sequence[bytes], items: Sequence[Item]) -> pl.DataFrame:
    return pl.DataFrame(
        identity(seqs, ids)
        | {
            "id": pl.Series(ids, dtype=pl.Binary),
            "size": _integers(map(len, _field(items, "responses"))),
            "prompt": keys(_field(items, "prompt")),
            "responses": _binary(map("".join, _field(items, "responses"))),
        }
    )


def _listings(seqs: Sequence[int], ids: Sequence[bytes], listings: Sequence[Listing]) -> pl.DataFrame:
    hashed, spelled = cache(lambda slices: sha256(canonical(slices)).digest()), cache(digits)
    return pl.DataFrame(
        identity(seqs, ids)
        | {
            "item": keys(_field(listings, "item")),
            "parent": keys(_field(listings, "parent")),
            "order": _strings(map(spelled, _field(listings, "order"))),
            "picks": _strings(map(spelled, _field(listings, "picks"))),
            "generators": _strings(map(",".join, _field(listings, "generators"))).cast(pl.Categorical),
            "slices": _key_series(pl.Series(list(map(hashed, _field(listings, "slices"))), dtype=pl.Binary)),
            "in_conversation": pl.Series([bool(each.conversation) for each in listings], dtype=pl.Boolean),
            "scored": pl.Series([bool(each.scores) for each in listings], dtype=pl.Boolean),
        }
    )


def _judgments(seqs: Sequence[int], ids: Sequence[bytes], judgments: Sequence[Judgment]) -> pl.DataFrame:
    ends = _field(judgments, "read_to_end")
    return pl.DataFrame(
        identity(seqs, ids)
        | {name: keys(_field(judgments, name)) for name in ("item", "supersedes", "note")}
        | {name: _integers(_field(judgments, name)) for name in ("time", "active_ms")}
        | {
            "sitting": _strings(_field(judgments, "sitting")).cast(pl.Categorical),
            "answer": _json(map(attrgetter("verdict", "shown"), judgments)),
            "marks": _json(map(attrgetter("checked", "ratings"), judgments)),
            "has_checkboxes": pl.Series(list(map(bool, _field(judgments, "checked"))), dtype=pl.Boolean),
            "task": _strings(_field(judgments, "task")),
            "confidence": _integers(_field(judgments, "confidence"), pl.Int8),
            "spans": _integers(map(len, _field(judgments, "spans")), pl.Int32),
            "unread": pl.Series([False in each if each else None for each in ends], dtype=pl.Boolean),
        }
    )


def _per_entry(ids: Sequence[bytes], sizes: Sequence[int]) -> dict[str, pl.Series]:
    """For the entries of some parts: the key of each one's part, and its place in it."""
    parts = pl.DataFrame({"part": _key_series(pl.Series(ids, dtype=pl.Binary)), "size": _integers(sizes)})
    entries = parts.filter(pl.col("size") > 0).select("part", place=pl.int_ranges("size")).explode("place")
    return entries.to_dict()


def _delivered(seqs: Sequence[int], ids: Sequence[bytes], parts: Sequence[DeliveryPart]) -> pl.DataFrame:
    if any(not len(part.rows) == len(part.listings) == len(part.judgments) for part in parts):
        raise ValueError("the lists of a delivery's part differ in length")
    return pl.DataFrame(
        {
            "part": _per_entry(ids, [len(part.rows) for part in parts])["part"],
            "row": _integers(chain.from_iterable(_field(parts, "rows"))),
            "listing": keys(chain.from_iterable(_field(parts, "listings"))),
            "judgment": keys(chain.from_iterable(_field(parts, "judgments"))),
        }
    )


def _tasks(seqs: Sequence[int], ids: Sequence[bytes], parts: Sequence[AssignmentPart]) -> pl.DataFrame:
    tasks = list(chain.from_iterable(_field(parts, "tasks")))
    return pl.DataFrame(
        _per_entry(ids, [len(part.tasks) for part in parts])
        | {
            "task": _strings(_field(tasks, "key")),
            "item": keys(_field(tasks, "item")),
            "shown": _strings(map(cache(digits), _field(tasks, "shown"))),
        }
    )


ITEMS = Layout(Item, _items)
LISTINGS = Layout(Listing, _listings)
JUDGMENTS = Layout(Judgment, _judgments)
# A part holds up to 10,000 entries.
DELIVERED = Layout(DeliveryPart, _delivered, chunk_rows=8)
TASKS = Layout(AssignmentPart, _tasks, chunk_rows=8)
