"""The tables for a notebook: with real names, slices and model names, and with a and b as listed."""

from typing import get_type_hints

import polars as pl
from polars import col

from prefdesk.records.types import Note
from prefdesk.release.formats.messages import readable
from prefdesk.reporting.sample import Sample
from prefdesk.reporting.sections.annotators import Card, annotators_section
from prefdesk.stats.estimate import Estimate
from prefdesk.study.items.answers import answer_words
from prefdesk.study.lookup import delivery_name
from prefdesk.study.tables.core import Tables
from prefdesk.study.tables.judgments import ANONYMOUS
from prefdesk.study.tables.listed import as_listed, place_of, side_of
from prefdesk.study.tables.slices import slice_names, slice_values
from prefdesk.study.tables.stored import order_of

_SHARES = [name for name, kind in get_type_hints(Card).items() if kind is Estimate]


def item_frame(tables: Tables, items: pl.DataFrame, *, keep_order: bool = False) -> pl.DataFrame:
    counted = tables.judgments.filter(col("standing") == "counted").group_by("item").agg(judgments=pl.len())
    rows = items.join(counted, on="item", how="left", maintain_order="left")
    return _finished(
        tables, rows.select("item", responses="size", judgments=col("judgments").fill_null(0)), keep_order
    )


def pair_frame(sample: Sample, *, texts: bool) -> pl.DataFrame:
    tables = sample.tables
    rows = as_listed(tables, sample.pairs)
    labelled = col("decided") | (col("decided_by") != "no one")
    winner = pl.when("decided").then(side_of(col("winner") * col("listed"))).otherwise(pl.lit("undecided"))
    columns = {
        "model_a": _model(tables, "a"),
        "model_b": _model(tables, "b"),
        "winner": pl.when(labelled).then(winner),
        "strength": pl.when("decided").then(col("strength") * col("listed") + 0.0),
        "confidence": pl.when(labelled).then("confidence"),
        "votes": col("votes"),
        "agreement": pl.when(col("votes") > 0).then("agreement"),
        "decided_by": pl.when(col("decided_by") != "no one").then(col("decided_by").cast(pl.String)),
        "overruled": col("overruled"),
        "identical": col("identical"),
        "gold": side_of(col("gold") * col("listed")),
        "status": col("status").cast(pl.String),
    }
    return _finished(
        tables, rows.select("item", "a", "b", **columns).with_columns(_texts(tables, rows, texts))
    )


def vote_frame(tables: Tables, *, counted_only: bool, texts: bool) -> pl.DataFrame:
    votes = tables.votes.filter("counted") if counted_only else tables.votes
    judgments = tables.judgments[votes["judgment"]]
    rows = as_listed(tables, votes).hstack(_settings(tables, judgments).drop("by", "standing"))
    rows = rows.with_columns(
        col("standing").cast(pl.String), tables.pairs["status"].gather(rows["pair"]).cast(pl.String)
    )
    # A vote from a file is on its own row's models, where several wrote the same text.
    rows = rows.with_columns(tables.listings["lineup"].gather(judgments["listing"]))
    for side in "ab":
        own = tables.lineup_models.select(
            "lineup", col("index").alias(f"index_{side}"), col("model").alias(f"own_{side}")
        )
        rows = rows.join(own, on=["lineup", f"index_{side}"], how="left", maintain_order="left")
    rows = rows.filter(col("standing") != "withdrawn")
    names, value = pl.lit(pl.Series(tables.models, dtype=pl.String)), col("value") * col("listed")
    columns = {
        **{
            f"model_{side}": pl.coalesce(names.gather(col(f"own_{side}")), _model(tables, side))
            for side in "ab"
        },
        "winner": side_of(value),
        "strength": value,
        "scale": 2 * col("steps").cast(pl.Int64) + col("ties"),
        "shown_first": pl.when(col("shown") != 0).then(side_of(-col("shown") * col("listed"))),
        "by": col("by").cast(pl.String),
    }
    setting = "counted", "standing", "round", "purpose", "time", "seconds", "vendor", "delivery", "status"
    found = rows.select("item", "a", "b", "annotator", **columns).hstack(rows[setting])
    return _finished(tables, found.with_columns(_texts(tables, rows, texts)))


def judgment_frame(tables: Tables, *, counted_only: bool) -> pl.DataFrame:
    rows = tables.judgments.filter(
        col("standing") == "counted" if counted_only else col("standing") != "withdrawn"
    )
    shapes = rows.select(
        "answer",
        order=tables.items["order"].gather(rows["item"]),
        points=tables.sittings["points"].gather(rows["sitting"]),
    )
    words = {
        (answer, order, points): answer_words(tables.answers[answer], order_of(order), points=points)
        for answer, order, points in shapes.unique().iter_rows()
    }
    notes = tables.note_stats["seq"].gather(rows["judgment"])
    read = (note.rationale for _, note in tables.study.pack.read_rows(notes.drop_nulls(), Note))
    rationales = dict(zip(notes.drop_nulls().unique().sort(), read, strict=True))
    found = rows.select(
        "item",
        answer=pl.Series(map(words.__getitem__, shapes.iter_rows()), dtype=pl.String),
        abstain=col("abstain").cast(pl.String),
        confidence=col("confidence").replace(0, None),
        rationale=pl.Series([rationales.get(seq) or None for seq in notes], dtype=pl.String),
    )
    return _finished(tables, found.hstack(_settings(tables, rows)))


def mark_frame(tables: Tables) -> pl.DataFrame:
    marks = tables.marks.filter(tables.judgments["standing"].gather(tables.marks["judgment"]) == "counted")
    rows = marks.hstack(tables.responses["item", "index"][marks["response"]])
    found = rows.select(
        "item",
        response=place_of(tables, "index"),
        model=tables.response_models.gather(rows["response"]),
        kind=col("kind").cast(pl.String),
        question="question",
        value="value",
    )
    return _finished(
        tables,
        found.hstack(_settings(tables, tables.judgments[rows["judgment"]])["annotator", "by", "round"]),
    )


def annotator_frame(sample: Sample) -> pl.DataFrame:
    """A share such as `gold` comes with `gold_low`, `gold_high` and `gold_n`."""
    cards = annotators_section(sample)
    columns = [
        pl.Series("annotator", [card.annotator for card in cards], pl.String),
        pl.Series("judgments", [card.judgments for card in cards], pl.Int64),
        pl.Series("votes", [card.votes for card in cards], pl.Int64),
        pl.Series("flags", [[flag.kind for flag in card.flags] for card in cards], pl.List(pl.String)),
        pl.Series("median_seconds", [card.median_seconds for card in cards], pl.Float64),
    ]
    for name in _SHARES:
        for part in ("value", "low", "high", "n"):
            values = [getattr(getattr(card, name), part) for card in cards]
            columns.append(
                pl.Series(
                    f"{name}_{part}".removesuffix("_value"), values, pl.Int64 if part == "n" else pl.Float64
                )
            )
    return pl.DataFrame(columns)


def _model(tables: Tables, side: str) -> pl.Expr:
    return pl.lit(tables.response_models).gather(col(f"response_{side}"))


def _settings(tables: Tables, judgments: pl.DataFrame) -> pl.DataFrame:
    """Who gave each judgment, when and why."""
    study = tables.study
    names = pl.Series(list(map(study.name_of, tables.people)), dtype=pl.String)
    deliveries = pl.Series([delivery_name(study, id_) for id_ in study.deliveries.all], dtype=pl.String)
    return judgments.select(
        annotator=names.gather(judgments["person"].replace(ANONYMOUS, None)),
        by=col("by").cast(pl.String),
        standing=col("standing").cast(pl.String),
        round="round",
        purpose=col("purpose").cast(pl.String),
        time=col("time").replace(0, None).cast(pl.Datetime("ms", "UTC")),
        seconds=col("active_ms").replace(0, None) / 1000,
        vendor=tables.sittings["vendor"].replace("", None).gather(judgments["sitting"]),
        delivery=deliveries.gather(judgments["delivery"]),
    )


def _texts(tables: Tables, rows: pl.DataFrame, wanted: bool) -> list[pl.Series]:
    if not wanted:
        return []
    items = tables.items["id"].gather(rows["item"])
    contents = dict(tables.study.contents(items.unique()))
    found = [pl.Series("prompt", [readable(contents[item].prompt.messages) for item in items], pl.String)]
    for side in "ab":
        texts = [
            readable(contents[item].responses[index].messages)
            for item, index in zip(items, rows[f"index_{side}"], strict=True)
        ]
        found.append(pl.Series(f"response_{side}", texts, pl.String))
    return found


def _finished(tables: Tables, rows: pl.DataFrame, keep_order: bool = False) -> pl.DataFrame:
    """Rows in the order in which their items were imported, with each item's ids, status and slices."""
    if not keep_order:
        places = [name for name in ("a", "b", "response") if name in rows.columns]
        rows = rows.sort(pl.lit(tables.items["seq"]).gather(col("item")), *places, maintain_order=True)
    items, named = rows["item"], tables.source_ids(rows["item"].unique())
    source_ids = pl.Series("source_id", [named.get(item) for item in range(len(tables.items))], pl.String)
    found = pl.DataFrame(
        [tables.items["id"].alias("item").gather(items), source_ids.gather(items), *rows.drop("item")]
    )
    if "status" not in found.columns:
        found = found.with_columns(tables.items["status"].cast(pl.String).gather(items))
    for name in slice_names(tables):
        column = name
        while column in found.columns:
            column = f"slice_{column}"
        found = found.hstack([slice_values(tables, name).gather(items).alias(column)])
    return found
