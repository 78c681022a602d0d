"""What a form asks about a study's items: each as it is, or pair by pair, or response by response."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Literal

import polars as pl
from msgspec import Struct
from polars import col

from prefdesk.errors import InputError
from prefdesk.records.decisions import Gold
from prefdesk.records.rubric import Form
from prefdesk.records.verdict import IN_ORDER
from prefdesk.study.items.lookup import find_parts
from prefdesk.study.tables.core import Tables
from prefdesk.study.tables.slices import Where, items_within
from prefdesk.study.tables.source import lookup, numbered
from prefdesk.study.tables.status import MAY_BE_SHOWN, USABLE
from prefdesk.study.tables.stored import digits, keys
from prefdesk.wording import counted

Unit = Literal["item", "pair", "response"]

HELD_BACK = "held back so as not to reveal gold"
STATUS_REASON = col("status").cast(pl.String).replace({"taken back": "taken back by a corrected file"})
_SIDES = "first", "second"
_IS_WHOLE = col("pair").is_null() & col("response").is_null()


class Tally(Struct, frozen=True):
    """`taken` and the counts in `left_out` add up to all of the study's items, pairs or responses."""

    unit: Unit
    taken: int
    left_out: dict[str, int]

    @property
    def extent(self) -> str:
        """`4 of 6 items`."""
        return f"{self.taken:,} of {counted(self.taken + sum(self.left_out.values()), self.unit)}"

    @property
    def omissions(self) -> str:
        """`30 items already assigned, 2 items excluded`."""
        return ", ".join(f"{counted(count, self.unit)} {reason}" for reason, count in self.left_out.items())


class Questions:
    """A study's questions under one form, and the reason for each that has been left out so far.

    A `question` is on a `pair`, a `response` or else all of an `item`. `order` has its responses as listed.
    It has a known answer under its `gold_rubric`, and may be `adjudicated` or `identical`.
    """

    def __init__(self, tables: Tables, form: Form) -> None:
        self.tables, self._ask = tables, form.ask
        made = {"pair": _pairs, "single": _responses}.get(form.ask, _whole_items)(tables)
        self._all = numbered(made, "question")
        is_part = self._all["order"].str.len_bytes() < tables.items["size"].gather(self._all["item"])
        self._all = self._all.with_columns(is_part=is_part)
        self.unit: Unit = "item" if not is_part.any() else "pair" if form.ask == "pair" else "response"
        self._left_out: list[pl.DataFrame] = []

    def askable(self) -> pl.DataFrame:
        """The questions that may be put to an annotator or a model. Leaves out the others."""
        rows = self._all.with_columns(reason=pl.when(~MAY_BE_SHOWN).then(STATUS_REASON))
        self._left_out.append(rows.select("item", "reason").drop_nulls())
        rules = {
            "with identical responses": col("identical") & col("is_part"),
            "repeating another response": col("question") != pl.lit(self._asked_as).gather(col("question")),
            HELD_BACK: ~USABLE & col("gold_rubric").is_null(),
        }
        return self.leave_out(self._all.filter(MAY_BE_SHOWN), rules)

    def leave_out(self, rows: pl.DataFrame, rules: Mapping[str, pl.Expr | bool]) -> pl.DataFrame:
        """The rows for which no rule holds. Each of the others is counted under the first that does."""
        for reason, holds in rules.items():
            gone = rows.with_columns(gone=holds)["gone"].fill_null(False)
            if gone.any():
                self._left_out.append(rows.filter(gone).select("item", reason=pl.lit(reason)))
                rows = rows.filter(~gone)
        return rows

    def tallies(self, taken: pl.DataFrame) -> tuple[Tally, Tally]:
        """By item and by question. An item has the reason of the question of its that came furthest."""
        left = pl.concat([*self._left_out, pl.DataFrame(schema={"item": pl.Int64, "reason": pl.String})])
        without = self.tables.items.filter(~col("item").is_in(self._all["item"].implode())).select(
            "item",
            reason=pl.when(~MAY_BE_SHOWN)
            .then(STATUS_REASON)
            .when(col("size") == 1)
            .then(pl.lit("with only one response"))
            .otherwise(pl.lit("with every pair in another item")),
        )
        by_item = pl.concat([without, left]).filter(
            col("item").is_last_distinct(), ~col("item").is_in(taken["item"].implode())
        )
        items = Tally("item", taken["item"].n_unique(), _by_reason(by_item))
        return items, items if self.unit == "item" else Tally(self.unit, len(taken), _by_reason(left))

    def answered_by(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Tasks or judgments, once for each `question` that they cover: a ranking covers its pairs."""
        if self._ask == "single":
            return rows.drop_nulls("response").with_columns(
                question=pl.lit(self._asked_as).gather(col("response"))
            )
        if self._ask == "pair":
            return self._by_pair(rows).with_columns(question="pair")
        size = pl.lit(self.tables.items["size"]).gather(col("item"))
        whole = rows.filter(_IS_WHOLE, col("picks").str.len_bytes() >= size)
        found = (
            whole.join(self._all.select("item", "question"), on="item", maintain_order="left"),
            self._by_pair(rows).join(self.single_pairs, on="pair", maintain_order="left"),
        )
        return pl.concat(found)

    def bearing_on(self, needs: pl.DataFrame) -> pl.DataFrame:
        """Rows of `aggregation.needs`, for each `question` that asks at least a part of what they name."""
        absent = {name: pl.lit(None, pl.Int64) for name in ("pair", "response") if name not in needs.columns}
        rows = needs.with_columns(picks=pl.lit(digits(IN_ORDER)), **absent)
        return pl.concat([self.answered_by(rows), rows.join(self.ranked_pairs, on="pair")])

    @property
    def single_pairs(self) -> pl.DataFrame:
        """Each `question` on two responses, with the `pair` that they are."""
        return self._all.select("question", "pair").drop_nulls()

    @cached_property
    def ranked_pairs(self) -> pl.DataFrame:
        """Each `question` on three or more responses, with every `pair` of different ones in it."""
        held = self._all.filter(_IS_WHOLE).select("item", "question").join(self.tables.item_pairs, on="item")
        identical = pl.lit(self.tables.pairs["identical"]).gather(col("pair"))
        return held.filter(~identical).select("question", "pair").unique()

    def on_items(self, items: pl.Series) -> pl.Expr:
        """Whether a question is on one of these items. A pair is on every item that holds it."""
        pairs = self.tables.item_pairs.filter(col("item").is_in(items.implode()))["pair"]
        return (col("item").is_in(items.implode()) | col("pair").is_in(pairs.implode())).fill_null(False)

    def within(self, where: Where, *, every: bool = True) -> pl.Expr:
        if not where:
            return pl.lit(every)
        return self.on_items(items_within(self.tables, where, every=every).arg_true().cast(pl.Int64))

    def named(self, typed: Sequence[str]) -> pl.Expr:
        """Whether a question is on one of the items, or within one of the parts, that these ids name."""
        tables, parts = self.tables, find_parts(self.tables.study, typed)
        rows = pl.DataFrame(
            {
                "typed": list(map(str, typed)),
                "item": lookup(keys(part.item for part in parts), keys(tables.items["id"])),
                "picks": [digits(part.order) for part in parts],
            }
        ).with_columns(pair=pl.lit(None, pl.Int64), response=pl.lit(None, pl.Int64))
        picked = col("picks").str.contains(col("index").cast(pl.String), literal=True)
        responses = tables.responses.select("item", "index", "response")
        found = self.answered_by(
            rows.drop("response").join(responses, on="item").filter(picked) if self._ask == "single" else rows
        )
        is_part = col("picks").str.len_bytes() < pl.lit(tables.items["size"]).gather(col("item"))
        if len(unfit := rows.filter(is_part, ~col("typed").is_in(found["typed"].implode()))):
            raise InputError(
                f"{unfit['typed'][0]!r} names fewer responses than the rubric asks about at once."
            )
        return col("question").is_in(found["question"].implode())

    def _by_pair(self, rows: pl.DataFrame) -> pl.DataFrame:
        larger = numbered(rows.filter(_IS_WHOLE), "at").drop("pair")
        picked = (col("picks").str.contains(col(side).cast(pl.String), literal=True) for side in _SIDES)
        held = larger.join(self.tables.item_pairs, on="item", maintain_order="left_right").filter(picked)
        once = held.filter(pl.struct("at", "pair").is_first_distinct())
        return pl.concat([rows.drop_nulls("pair"), once.select(rows.columns)])

    @cached_property
    def _asked_as(self) -> pl.Series:
        """For each question, the one that is asked for it. A text is asked once under one prompt."""
        if self._ask != "single":
            return self._all["question"]
        claim = ~MAY_BE_SHOWN, col("gold_rubric").is_null(), "is_part", "question"
        prompt = self.tables.items["prompt"].gather(self._all["item"])
        rows = self._all.with_columns(prompt, self.tables.responses["text"])
        return rows.select(col("question").sort_by(claim).first().over("prompt", "text")).to_series()


def may_be_shown(tables: Tables) -> pl.Expr:
    """Whether a task or a judgment is on something that may still be put to someone."""
    item, pair = (pl.lit(frame.select(MAY_BE_SHOWN).to_series()) for frame in (tables.items, tables.pairs))
    return pl.coalesce(pair.gather(col("pair")), item.gather(col("item")))


def _pairs(tables: Tables) -> pl.DataFrame:
    ascending, descending = pl.concat_str(_SIDES), pl.concat_str(_SIDES[::-1])
    return tables.pairs.select(
        "item",
        "pair",
        "status",
        "adjudicated",
        "identical",
        gold_rubric=pl.when(col("gold").is_not_null()).then("gold_rubric"),
        response=pl.lit(None, pl.Int64),
        order=pl.when(col("listed") == 1).then(ascending).otherwise(descending),
    )


def _responses(tables: Tables) -> pl.DataFrame:
    return tables.responses.select(
        "item",
        "response",
        "adjudicated",
        gold_rubric=pl.when(col("gold").is_not_null()).then("gold_rubric"),
        status=pl.lit(tables.items["status"]).gather(col("item")),
        identical=False,
        pair=pl.lit(None, pl.Int64),
        order=col("index").cast(pl.String),
    )


def _whole_items(tables: Tables) -> pl.DataFrame:
    sizes = tables.items["size"]
    rubrics = {
        item: gold.rubric
        for item, answer, gold in tables.gold
        if isinstance(gold, Gold) and len(answer.responses) == sizes[item]
    }
    text = pl.lit(tables.responses["text"])
    larger = tables.items.filter(col("size") > 2).select(
        "item",
        "status",
        "adjudicated",
        "order",
        identical=text.gather(col("first_response")) == text.gather(col("first_response") + col("size") - 1),
        gold_rubric=col("item").replace_strict(rubrics, default=None, return_dtype=pl.String),
    )
    pairs = _pairs(tables).filter(pl.lit(sizes).gather(col("item")) == 2)
    return pl.concat([pairs, larger], how="diagonal").sort("item")


def _by_reason(left_out: pl.DataFrame) -> dict[str, int]:
    counts = left_out.group_by("reason", maintain_order=True).len()
    return dict(counts.sort("len", descending=True, maintain_order=True).iter_rows())
