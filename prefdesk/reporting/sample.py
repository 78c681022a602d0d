"""What every section of a report starts from: the tables with what people's work adds, or a part of them."""

from copy import copy
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from polars import col

from prefdesk.aggregation.arrays import pair_votes
from prefdesk.aggregation.consensus import Consensus
from prefdesk.stats.arrays import ratio, tally
from prefdesk.stats.estimate import Estimate, proportions
from prefdesk.stats.votes import Votes
from prefdesk.study.tables.core import Tables
from prefdesk.study.tables.source import lookup
from prefdesk.study.tables.status import USABLE

ISSUED_AS_GOLD = col("purpose").is_in(["gold", "qualification"])
ABSTAINED = col("abstain").is_not_null()


class Sample:
    """A study, or a part of it. The consensus always learns from all of it, and `whole` has it all."""

    def __init__(self, consensus: Consensus, *, with_excluded: bool = False) -> None:
        self.consensus, self.tables, self.study = consensus, consensus.tables, consensus.tables.study
        self._whole: Self | None = None
        self._with_excluded = with_excluded
        self._items: pl.Series | None = None
        self._judgments: pl.Series | None = None

    @property
    def whole(self) -> Self:
        # Commands run without the cycle collector, so a sample must not refer to itself.
        return self._whole or self

    def only(self, items: pl.Series) -> Self:
        """The part that is on these items, by number."""
        return self._part(self.tables.items["item"].is_in(items.implode()), None)

    def keeping(self, judgments: pl.Series) -> Self:
        """The part that is these judgments, by number. The items stay."""
        return self._part(None, self.tables.judgments["judgment"].is_in(judgments.implode()))

    def _part(self, items: pl.Series | None, judgments: pl.Series | None) -> Self:
        part = copy(self)
        part.__dict__ = {name: value for name, value in vars(self).items() if not hasattr(Sample, name)}
        part._whole = self.whole
        part._items, part._judgments = _both(self._items, items), _both(self._judgments, judgments)
        return part

    def before_exclusions(self) -> "Sample":
        """The same items, with the votes that the lead excluded put back."""
        if not self.tables.rulings.exclusions:
            return self
        return Sample(self.consensus, with_excluded=True)._part(self._items, None)

    def within(self, frame: pl.DataFrame) -> pl.DataFrame:
        """The rows of any table that are on the sample's items."""
        return frame if self._items is None else frame.filter(self._items.gather(frame["item"]))

    def _kept(self, frame: pl.DataFrame) -> pl.DataFrame:
        frame = self.within(frame)
        return frame if self._judgments is None else frame.filter(self._judgments.gather(frame["judgment"]))

    @property
    def items(self) -> pl.DataFrame:
        return self.within(self.tables.items)

    @property
    def pairs(self) -> pl.DataFrame:
        """With their outcomes."""
        return self.within(self.consensus.outcomes)

    @cached_property
    def won(self) -> pl.DataFrame:
        """The usable pairs that have a winner. Models' and checks' labels count until people judge."""
        won = self.pairs.filter(USABLE, col("winner") != 0)
        return won.filter(~col("decided_by").is_in(["model", "check"])) if len(self.judgments) else won

    @cached_property
    def judgments(self) -> pl.DataFrame:
        """People's judgments that count, with `prompt`, `on_gold` and `gold_score` (null if unmarked).

        Agreement is measured on the `raw` ones: not on gold, nor asked for because of a disagreement.
        """
        if self is not self.whole:
            return self._kept(self.whole.judgments)
        tables, counts = (
            self.tables,
            col("unexcluded") if self._with_excluded else col("standing") == "counted",
        )
        # Where an adjudication became gold, the votes that disputed the item stay plain ones.
        known = [
            pl.lit(frame.select(is_gold & ~col("adjudicated")).to_series()).gather(col(unit))
            for unit, frame, is_gold in (
                ("item", tables.items, col("gold")),
                ("pair", tables.pairs, col("gold").is_not_null()),
                ("response", tables.responses, col("gold").is_not_null()),
            )
        ]
        on_gold = pl.any_horizontal(ISSUED_AS_GOLD, *known).fill_null(False)
        return (
            tables.judgments.with_columns(gold_score=gold_scores(tables))
            .filter(counts, col("by") == "person")
            .with_columns(
                prompt=pl.lit(tables.items["prompt"]).gather(col("item")),
                on_gold=on_gold,
                gold_score=pl.when(on_gold).then("gold_score"),
                raw=~on_gold & (col("purpose") != "escalation"),
            )
        )

    @cached_property
    def votes(self) -> pl.DataFrame:
        """The votes of `judgments`, with `prompt`, `raw` and `identical`."""
        if self is not self.whole:
            return self._kept(self.whole.votes)
        votes = self.tables.votes.filter(
            "unexcluded" if self._with_excluded else "counted", col("by") == "person"
        )
        return self._with_judgment(votes).with_columns(self.tables.pairs["identical"].gather(votes["pair"]))

    def _with_judgment(self, frame: pl.DataFrame) -> pl.DataFrame:
        rows = self.judgments["judgment"].search_sorted(frame["judgment"])
        return frame.with_columns(
            self.judgments.select(col("prompt", "raw").gather(rows)), row=rows.cast(pl.Int64)
        )

    @cached_property
    def thumbs(self) -> bool:
        """Whether the study mostly asks good or bad, so that those answers stand in for directions."""
        if self is not self.whole:
            return self.whole.thumbs
        return (good := self.judgments["good"].count()) > 0 and good > self.votes["judgment"].n_unique()

    @cached_property
    def labels(self) -> pl.DataFrame:
        """What agreement is measured on: votes on pairs that differ, or else good (1) and bad (-1).

        `unit` is the pair or the response, and `row` the judgment's place in the whole sample's `judgments`.
        `with_others` is the share of the other raw labels on the unit that go the same way, or null.
        """
        if self is not self.whole:
            return self._kept(self.whole.labels)
        if self.thumbs:
            labels = self.judgments.drop_nulls("good").select(
                "judgment",
                "item",
                "person",
                unit="response",
                value=2 * col("good").cast(pl.Int64) - 1,
                ties=False,
            )
            labels, units = self._with_judgment(labels), len(self.tables.responses)
        else:
            labels, units = (
                self.votes.filter(~col("identical")).with_columns(unit="pair"),
                len(self.tables.pairs),
            )
        unit, side, raw = (
            labels["unit"].to_numpy(),
            np.sign(labels["value"].to_numpy()) + 1,
            labels["raw"].to_numpy(),
        )
        counts = tally(unit[raw], side[raw], units, 3)
        alike = np.where(raw, ratio(counts[unit, side] - 1, counts.sum(axis=1)[unit] - 1), np.nan)
        return labels.with_columns(with_others=pl.Series(alike, nan_to_null=True))

    def arrays(self, labels: pl.DataFrame, *, lengths: bool = False) -> Votes:
        """Rows of `labels` for the estimators."""
        tables = self.tables
        if not self.thumbs:
            return pair_votes(tables, labels, lengths=lengths)
        prompt, gold = tables.items["prompt"].gather(tables.responses["item"]), tables.responses["gold"]
        return Votes.of(
            labels["unit"], labels["person"], labels["value"], prompt=prompt, gold=gold.cast(pl.Float64)
        )

    @cached_property
    def raw(self) -> Votes:
        return self.arrays(self.labels.filter("raw"))

    def of_judgment(self, column: str | pl.Expr) -> pl.Expr:
        """A column of the judgment behind each row of `votes` or `labels`."""
        return pl.lit(self.whole.judgments.select(column).to_series()).gather(col("row"))


def _both(one: pl.Series | None, other: pl.Series | None) -> pl.Series | None:
    return other if one is None else one if other is None else one & other


def gold_scores(tables: Tables) -> pl.Series:
    """How right each judgment is, from 0 to 1. Gold holds under its own rubric, and where issued as gold."""
    judgments = tables.judgments
    if not tables.gold:
        return pl.repeat(None, len(judgments), dtype=pl.Float64, eager=True)
    on_pairs = tables.votes.select("judgment", "pair", "value", "ties").join(
        tables.pairs.drop_nulls("gold").select("pair", "gold", "gold_rubric"), on="pair"
    )
    on_responses = (
        judgments.drop_nulls("good")
        .select("judgment", "response", value=2 * col("good").cast(pl.Int64) - 1, ties=False)
        .join(tables.responses.drop_nulls("gold").select("response", "gold", "gold_rubric"), on="response")
    )
    marked = pl.concat([on_pairs.drop("pair"), on_responses.drop("response")])
    marked = marked.with_columns(judgments.select(col("sitting", "purpose").gather(marked["judgment"])))
    rubric = pl.lit(tables.sittings["rubric"]).gather(col("sitting"))
    # No one can be wrong for missing a tie that their scale does not offer.
    marked = marked.filter(
        (rubric == "") | (rubric == col("gold_rubric")) | ISSUED_AS_GOLD, (col("gold") != 0) | col("ties")
    )
    scores = marked.group_by("judgment").agg(score=(col("value").sign() == col("gold").sign()).mean())
    return scores["score"].gather(lookup(judgments["judgment"], scores["judgment"]))


def shares(rows: pl.DataFrame, hit: str | pl.Expr, group: str | pl.Expr, groups: int) -> list[Estimate]:
    """The share of hits in each group, with each `prompt` as one draw. A row with a null is left out."""
    used = rows.select("prompt", hit=hit, group=group).drop_nulls()
    return proportions(used["group"], used["hit"].cast(pl.Float64), cluster=used["prompt"], groups=groups)


def share(rows: pl.DataFrame, hit: str | pl.Expr, reason: str) -> Estimate:
    """`shares` for one group. `reason` says why there may be nothing to count."""
    found = shares(rows, hit, pl.lit(0, pl.Int64), 1)[0]
    return found if found.n else Estimate(reason=reason)
