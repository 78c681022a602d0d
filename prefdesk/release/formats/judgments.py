"""Judgments and their votes as outsiders may see them: under pseudonyms, and by place as listed."""

from typing import Any

import polars as pl
from msgspec.structs import replace
from polars import col

from prefdesk.records.codec import canonical
from prefdesk.records.types import Note
from prefdesk.release.blocks import Block
from prefdesk.release.carried_fit import rationale_orders
from prefdesk.release.privacy.allow_list import AllowList
from prefdesk.release.select.filters import KEPT, of
from prefdesk.release.select.selection import Selection
from prefdesk.study.items.answers import lettered
from prefdesk.study.tables.judgments import Answer
from prefdesk.study.tables.listed import side_of
from prefdesk.study.tables.source import lookup
from prefdesk.study.tables.stored import digits, order_of

_NO_NOTE = Note("")
_PRIVATE: dict[str, Any] = dict.fromkeys(("item", "sitting", "task", "note", "supersedes"), "")
_PRIVATE |= dict.fromkeys(("counter", "occurrence", "time"), 0)
_VOTE: dict[str, Any] = {
    "answer": pl.Int64,
    "order": pl.String,
    **dict.fromkeys(("a", "b", "index_a", "index_b", "strength", "best"), pl.Int64),
    **dict.fromkeys(("ranks", "shown"), pl.List(pl.Int64)),
    "both_bad": pl.Boolean,
}


def note_of(allowed: AllowList, block: Block, judgment: int) -> Note:
    return allowed.note(block.notes[judgment][1]) if allowed.extras and judgment in block.notes else _NO_NOTE


def judgment_rows(selection: Selection, block: Block, kept: pl.DataFrame) -> pl.DataFrame:
    """The judgments of some candidates, each with a public `name`.

    `order` is the item's. For critiques, `listed` is that of the judgment's own source row. They are sorted
    by what the rows show, since an order by id could tell who is who.
    """
    tables, allowed = selection.tables, selection.allowed
    judgments = tables.judgments[kept["judgment"]]
    item, listing = (
        tables.items[kept["item"]],
        tables.listings.select(col("current", "lineup").gather(judgments["listing"])),
    )
    rows = judgments.select(
        *("item", "judgment", "answer", "round", "by", "good", "confidence"),
        *(kept["decided_by"], *allowed.sittings[judgments["sitting"]], item["order"], item["first_response"]),
        col("standing", "purpose").cast(pl.String),
        col("abstain").cast(pl.String).fill_null(""),
        seconds=pl.Series(judgments["active_ms"].to_numpy() / 1000),
        listed=pl.coalesce(*_source_orders(selection, block, judgments), item["order"]),
        lineup=pl.when(listing["current"]).then(listing["lineup"]),
    )
    alike = rows.filter(pl.struct("item", "annotator").is_duplicated())
    settings = alike["judgment", "round", "standing", "purpose", "by", "scale"].iter_rows()
    substance = [
        canonical([setting, replace(block.judgments[number][1], **_PRIVATE), note_of(allowed, block, number)])
        for number, *setting in settings
    ]
    named = allowed.lineup_models.filter(col("lineup").is_in(alike["lineup"].implode()))
    models = named.group_by("lineup").agg(pl.format("{}:{}", "index", "model").sort().str.join())
    rows = rows.sort(
        "item",
        "annotator",
        pl.Series(substance, dtype=pl.Binary).gather(lookup(rows["judgment"], alike["judgment"])),
        of(pl.Series([digits(each.responses) for each in tables.answers], dtype=pl.String), "answer"),
        "listed",
        models.to_series(1).gather(lookup(rows["lineup"], models["lineup"])).fill_null(""),
    )
    number = pl.int_range(1, pl.len() + 1).over("item")
    return rows.with_columns(name=pl.format("{}-{}", of(tables.items["id"], "item").str.head(16), number))


def _source_orders(selection: Selection, block: Block, judgments: pl.DataFrame) -> list[pl.Series]:
    if selection.options.format != "critique":
        return []
    carried = selection.tables.study.view(rationale_orders)
    own = [carried.get(block.judgments[number][0][:16]) for number in judgments["judgment"]]
    return [pl.Series(own, dtype=pl.String), selection.tables.listings["order"].gather(judgments["listing"])]


def vote_rows(selection: Selection, judgments: pl.DataFrame) -> pl.DataFrame:
    """From `judgment_rows`, a row for each pair that a judgment implies, or one row if it implies none."""
    tables = selection.tables
    shapes = judgments.select("answer", "order").unique().iter_rows()
    implied = [
        (answer, order, *vote) for answer, order in shapes for vote in _votes(tables.answers[answer], order)
    ]
    rows = judgments.join(
        pl.DataFrame(implied, _VOTE, orient="row"), on=["answer", "order"], maintain_order="left_right"
    )
    ends = {
        "first": pl.min_horizontal("index_a", "index_b"),
        "second": pl.max_horizontal("index_a", "index_b"),
    }
    own = selection.votes_apart.select("judgment", *ends, "reason", own="standing")
    rows = rows.with_columns(**ends).join(own, on=["judgment", *ends], how="left", maintain_order="left")
    rows = rows.filter(KEPT).with_columns(
        standing=pl.coalesce(col("own").cast(pl.String), "standing"),
        winner=side_of(col("strength")).fill_null(""),
    )
    return with_models(selection.allowed, rows)


def with_models(allowed: AllowList, rows: pl.DataFrame) -> pl.DataFrame:
    """Votes with the response and the model for `index_a` and `index_b`.

    Where several models wrote one text, a vote from a file is on those of its own row.
    """
    for side in "ab":
        rows = rows.with_columns((col("first_response") + col(f"index_{side}")).alias(f"response_{side}"))
        named = allowed.lineup_models.rename({"index": f"index_{side}"})
        rows = rows.join(named, on=["lineup", f"index_{side}"], how="left", maintain_order="left")
        model = pl.coalesce("model", of(allowed.models, f"response_{side}"), pl.lit(""))
        rows = rows.with_columns(model.alias(f"model_{side}")).drop("model")
    return rows


def _votes(said: Answer, listed: str) -> list[tuple[object, ...]]:
    order = order_of(listed)
    places = [place for place, index in enumerate(order) if index in said.responses]
    verdict = said.verdict.placed(lettered(said.responses, order)[0])
    ranks = dict(zip(places, verdict.ranks, strict=False))
    whole = (
        None if verdict.best is None else places[verdict.best],
        [ranks.get(place, 0) for place in range(len(order))] if ranks else [],
        [order.index(said.responses[index]) for index in said.shown],
        verdict.both_bad,
    )
    few = [*places, None][:2] if len(places) <= 2 else [None, None]
    pairs: list[tuple[int | None, ...]] = [
        (places[a], places[b], strength) for a, b, strength in verdict.pairs(len(places))
    ]
    return [
        (a, b, *(None if place is None else order[place] for place in (a, b)), strength, *whole)
        for a, b, strength in pairs or [(few[0], few[1], None)]
    ]
