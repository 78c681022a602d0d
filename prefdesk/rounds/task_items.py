"""The item record that a task or a judgment on a question names. Only here does a round read any text."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache

import polars as pl
from msgspec import Struct
from polars import col

from prefdesk.records.base import Id, Record
from prefdesk.records.codec import record_id
from prefdesk.records.types import Item, Listing, Prompt, Response
from prefdesk.records.verdict import IN_ORDER, Order
from prefdesk.study.pieces import NAMING_KEYS, cut_out, nameless
from prefdesk.study.study import Study
from prefdesk.study.tables.core import Tables
from prefdesk.study.tables.stored import keys, order_of

ALIKE_WITHOUT_NAMES = "repeating others once names and tool-call ids are removed"
BATCH = 10_000


class TaskItem(Struct, frozen=True, gc=False):
    """The imported item, or a piece or a nameless copy of it, with the `records` that the pack still lacks.

    `picks` has the index of each of its responses in the imported item, and `listed` is its order as listed.
    """

    id: Id
    listed: Order
    picks: Order
    is_nameless: bool = False
    records: Sequence[Record] = ()


def named_texts(study: Study) -> pl.Series:
    """The keys of the texts that may hold a name or a tool-call id. It checks every text against its id."""
    rows = (row for text in (Prompt, Response) for row in study.pack.rows_holding(text.kind, NAMING_KEYS))
    return keys(id_.hex() for _, id_, _ in rows)


def task_items(tables: Tables, questions: pl.DataFrame) -> Iterator[TaskItem | None]:
    """One for each question, made as they are asked for. None for one that is `ALIKE_WITHOUT_NAMES`."""
    if questions.is_empty():
        return
    items = tables.items
    named = tables.study.view(named_texts, reads_rulings=False).implode()
    by_response = tables.responses["item"].filter(tables.responses["text"].is_in(named))
    names_model = tables.prompt_keys.is_in(named).gather(items["prompt"]) | items["item"].is_in(
        by_response.implode()
    )
    rows = questions.select(
        "item",
        "order",
        "is_part",
        id=pl.lit(items["id"]).gather(col("item")),
        names_model=pl.lit(names_model).gather(col("item")),
    )
    made: set[Id] = set()
    for batch in rows.iter_slices(BATCH):
        cuts = _cut(tables, batch.filter(col("is_part") | col("names_model")), made)
        for _, order, is_part, id_, needs_copy in batch.iter_rows():
            yield next(cuts) if is_part or needs_copy else _as_imported(id_, order_of(order))


def _as_imported(item: Id, listed: Order) -> TaskItem:
    return TaskItem(item, listed, IN_ORDER[: len(listed)])


def _cut(tables: Tables, rows: pl.DataFrame, made: set[Id]) -> Iterator[TaskItem | None]:
    study, wholes = tables.study, tables.study.pack.get_many(rows["id"], Item)
    contents = dict(study.contents(rows.filter("names_model")["id"].unique()))
    current = tables.listings.filter("current", col("item").is_in(rows["item"].implode()))
    listings: dict[int, list[Listing]] = defaultdict(list)
    for item, listing in zip(current["item"], tables.read_listings(current), strict=True):
        listings[item].append(listing)

    @cache
    def texts(source: Id) -> Sequence[Prompt | Response]:
        if not (content := contents.get(source)):
            return ()
        prompt, responses = nameless(content.prompt, content.responses)
        return () if (prompt, *responses) == (content.prompt, *content.responses) else (prompt, *responses)

    asked = list(rows.select("item", "id", "order").iter_rows())
    cuts = [
        cut_out(id_, wholes[id_], listings[item], order_of(order), texts(id_)) for item, id_, order in asked
    ]
    ids = [record_id(cut.item) for cut in cuts]
    places = tables.locate(ids).select("item", "picks").iter_rows()
    for (item, source, order), cut, id_, (home, picks) in zip(asked, cuts, ids, places, strict=True):
        # Votes on a record that another question has made its own would go to that question.
        is_taken = home is not None and _texts(tables, home, picks) != _texts(tables, item, order)
        if is_taken or id_ in made or (cut.item.identical and not wholes[source].identical):
            yield None
            continue
        made.add(id_)
        listed = tuple(map(cut.picks.index, order_of(order)))
        yield TaskItem(id_, listed, cut.picks, bool(texts(source)), cut.records if home is None else ())


def _texts(tables: Tables, item: int, picks: str) -> tuple[int, set[int]]:
    start, text = tables.items["first_response"][item], tables.responses["text"]
    return tables.items["prompt"][item], {text[start + index] for index in order_of(picks)}
