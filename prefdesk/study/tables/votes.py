"""What judgments say of pairs and of single responses."""

from functools import cached_property
from typing import Any, Literal, get_args

import msgspec
import polars as pl
from polars import col

from prefdesk.study.tables.judgments import ANONYMOUS, STANDING, Answer, JudgmentTables, latest
from prefdesk.study.tables.source import numbered
from prefdesk.study.tables.stored import order_of

MarkKind = Literal["checkbox", "good", "rating"]
MARK_KIND = pl.Enum(get_args(MarkKind))

_IMPLIED = dict.fromkeys(("answer", "first", "second", "value", "own_points", "shown"), pl.Int64)
_MARK: dict[str, Any] = {"index": pl.Int64, "kind": MARK_KIND, "question": pl.String, "value": pl.Int64}
_decode_marks = msgspec.json.Decoder(tuple[list[list[str]], list[dict[str, int]]]).decode


class VoteTables:
    """`core.Tables` describes the columns."""

    def __init__(self, judged: JudgmentTables) -> None:
        self.judged, self._items = judged, judged.items

    @cached_property
    def votes(self) -> pl.DataFrame:
        judged = self.judged
        implied = [
            (number, *vote) for number, answer in enumerate(judged.answers) for vote in _implied(answer)
        ]
        votes = judged.judgments.select(
            "judgment",
            "item",
            "answer",
            "person",
            "by",
            "round",
            "time",
            "unexcluded",
            points=pl.lit(judged.sittings["points"]).gather(col("sitting")),
            standing="standing",
        ).join(pl.DataFrame(implied, _IMPLIED, orient="row"), on="answer", maintain_order="left_right")
        points = pl.coalesce("own_points", "points")
        votes = votes.with_columns(
            pair=self._items.pair_at(col("item"), col("first"), col("second")),
            steps=pl.max_horizontal(points // 2, col("value").abs(), 1),
            ties=(points % 2 == 1) | (col("value") == 0),
        )
        votes = votes.with_columns(counted=col("standing") == "counted")
        if (self._items.items["size"] > 2).any():
            gone = pl.lit(self._items.excluded_pairs).gather(col("pair"))
            votes = votes.with_columns(
                pl.lit(_once_each(votes, "counted")) & ~gone, _once_each(votes, "unexcluded")
            )
            why = pl.when(gone).then(pl.lit("excluded", STANDING)).otherwise(pl.lit("outdated", STANDING))
            apart = (col("standing") == "counted") & ~col("counted")
            votes = votes.with_columns(standing=pl.when(apart).then(why).otherwise("standing"))
        return (
            votes.drop("answer", "round", "time", "points", "own_points")
            .cast(dict.fromkeys(("first", "second", "shown", "steps"), pl.Int8))
            .rechunk()
        )

    @cached_property
    def marks(self) -> pl.DataFrame:
        given = self.judged.stored_marks
        shapes = numbered(given.select("marks", "picks").unique(), "shape")
        rows = [(shape, *mark) for shape, text, picks in shapes.iter_rows() for mark in _marks(text, picks)]
        marks = given.join(shapes, on=["marks", "picks"], maintain_order="left").join(
            pl.DataFrame(rows, {"shape": pl.Int64} | _MARK, orient="row"),
            on="shape",
            maintain_order="left_right",
        )
        response = pl.lit(self._items.items["first_response"]).gather(col("item")) + col("index")
        thumbs = self.judged.judgments.drop_nulls("good").select(
            "judgment",
            "response",
            kind=pl.lit("good", MARK_KIND),
            question=pl.lit("good"),
            value=col("good").cast(pl.Int64),
        )
        marks = marks.select("judgment", response.alias("response"), "kind", "question", "value")
        return pl.concat([marks, thumbs], rechunk=True)


def _implied(answer: Answer) -> list[tuple[int, int, int, int | None, int]]:
    """Each vote, with the points of its scale where that is not the sitting's, and the order shown."""
    verdict, shown = answer.verdict, [answer.responses[index] for index in answer.shown]
    points = None if verdict.strength is not None else 3 if verdict.ranks else 2
    return [
        (
            first,
            second,
            value,
            points,
            (1 if shown.index(first) < shown.index(second) else -1) if shown else 0,
        )
        for first, second, value in answer.votes()
    ]


def _once_each(votes: pl.DataFrame, column: str) -> pl.Series:
    """One vote for each annotator and pair, however often and in whatever form the pair was put to them."""
    own = numbered(votes, "row").filter(column)
    # An item that holds one text twice puts a pair twice. Two answers that differ are no vote.
    twice = own.filter(pl.struct("judgment", "pair").is_duplicated())
    agreed = col("value").sign().n_unique().over("judgment", "pair") == 1
    spare = twice.filter(~(agreed & pl.struct("judgment", "pair").is_first_distinct()))["row"]
    named = own.filter((col("person") != ANONYMOUS) & ~col("row").is_in(spare.implode()))
    winner = latest(named, "person", "pair", "by", col("shown") * (col("by") == "model"))
    return (
        votes[column]
        .clone()
        .scatter(pl.concat([spare, named.filter(col("judgment") != winner)["row"]]), False)
    )


def _marks(text: str, picks: str) -> list[tuple[int, MarkKind, str, int]]:
    checked, ratings = _decode_marks(text)
    indexes = order_of(picks)
    found: list[tuple[int, MarkKind, str, int]] = []
    for index, ticked in zip(indexes, checked, strict=bool(checked)):
        found += [(index, "checkbox", key, 1) for key in dict.fromkeys(ticked)]
    for index, rated in zip(indexes, ratings, strict=bool(ratings)):
        found += [(index, "rating", key, value) for key, value in rated.items()]
    return found
