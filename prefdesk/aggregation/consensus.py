"""One outcome for every pair of responses, from whoever has the most say on it."""

from collections.abc import Collection
from functools import cached_property
from typing import Any, Literal

import numpy as np
import polars as pl
from msgspec import Struct
from polars import col

from prefdesk.aggregation.arrays import pair_votes
from prefdesk.aggregation.responses import response_outcomes, rule_breakers
from prefdesk.aggregation.sources import DECIDER, DECIDERS, SOURCES, Decider, counted_votes, model_verdicts
from prefdesk.progress import Progress, silent
from prefdesk.records.base import Id
from prefdesk.records.types import Source
from prefdesk.stats import winners
from prefdesk.stats.arrays import ratio
from prefdesk.stats.winners import Method
from prefdesk.study.study import Study
from prefdesk.study.tables.core import Tables, tables_of

Winner = Literal["first", "tie", "second", "undecided"]


class PairOutcome(Struct, frozen=True, gc=False):
    """A row of `Consensus.outcomes`, for programs that want objects."""

    item: Id
    first: int
    second: int
    winner: Winner
    strength: float
    steps: int
    confidence: float
    votes: int
    agreement: float
    decided_by: Decider
    overruled: bool
    identical: bool


class Consensus:
    """`sources` says whose labels may decide. Adjudications go with the people's."""

    def __init__(
        self, tables: Tables, method: Method = "model", sources: Collection[Source] = SOURCES
    ) -> None:
        winners.check_method(method)
        self.tables, self.asked, self.sources = tables, method, sources

    @property
    def method(self) -> Method:
        """The method that was used on the people's votes."""
        return self.panel.method

    @property
    def reason(self) -> str | None:
        """Why that is not the method that was asked for."""
        return self.panel.reason

    @cached_property
    def model_verdicts(self) -> pl.DataFrame:
        return model_verdicts(self.tables)

    def votes(self, source: Source) -> pl.DataFrame:
        """The votes that have a say. A check's draw has none."""
        if source == "model":
            return self.model_verdicts.filter("firm")
        votes = counted_votes(self.tables, source)
        return votes.filter(col("value") != 0) if source == "check" else votes

    def majority(self, source: Source) -> winners.Consensus:
        return winners.consensus(pair_votes(self.tables, self.votes(source)), "majority")

    @cached_property
    def panel(self) -> winners.Consensus:
        """The people's own consensus, before any adjudication."""
        votes = self.votes("person")
        overlap = np.count_nonzero(np.bincount(votes["pair"]) > 1)
        arrays = pair_votes(
            self.tables, votes, lengths=self.asked == "model" and bool(overlap >= winners.MIN_OVERLAP)
        )
        self.tables.progress("Finding the consensus", 0, 0)
        return winners.consensus(arrays, self.asked)

    @cached_property
    def outcomes(self) -> pl.DataFrame:
        """`tables.pairs` with these columns more.

        `winner`: -1 for the first response, 1 for the second, 0 for a tie and wherever it is not `decided`.
        `strength`: the mean as a share of the scale, from -1 to 1; `steps`: the scale's top strength.
        `votes`: of those it was `decided_by`; under an adjudication, of the people.
        `agreement`: the share of those that went to the winner, or else to the commonest answer.
        `overruled`: a plain count of the people's votes gives another answer, or none. `confidence`.
        """
        size = len(self.tables.pairs)
        found: dict[str, Any] = {name: np.zeros(size, kind) for name, kind in _COLUMNS.items()}
        found |= {"steps": np.ones(size, np.int64), "decided_by": np.full(size, DECIDERS.index("no one"))}
        for source in reversed(SOURCES):
            if source in self.sources and (len(votes := self.votes(source)) or source == "person"):
                result = self.panel if source == "person" else self.majority(source)
                mine = result.votes > 0
                for name in _COLUMNS:
                    found[name][mine] = (
                        1 - result.disagreement if name == "agreement" else getattr(result, name)
                    )[mine]
                found["decided_by"][mine], found["steps"][mine] = DECIDERS.index(SOURCES[source]), 1
                np.maximum.at(found["steps"], votes["pair"].to_numpy(), votes["steps"].to_numpy())
        deciders = pl.Series(DECIDERS, dtype=DECIDER).gather(found.pop("decided_by"))
        outcomes = self.tables.pairs.with_columns(pl.DataFrame(found), decided_by=deciders)
        if "person" in self.sources and self.tables.adjudications:
            outcomes = self._adjudicated(outcomes)
        return outcomes.with_columns(
            decided=col("decided") | col("identical"),
            confidence=pl.when("identical").then(1.0).otherwise("confidence"),
            strength=pl.Series(outcomes["strength"].to_numpy().round(6) + 0.0),
            agreement=pl.Series(outcomes["agreement"].to_numpy().round(6)),
        )

    def _adjudicated(self, outcomes: pl.DataFrame) -> pl.DataFrame:
        value, given = col("ruling").fill_null(0), col("ruling").is_not_null()
        winner = outcomes.select(value.sign()).to_series().to_numpy()
        counts = pair_votes(self.tables, self.votes("person")).counts()
        (commonest, clear), cast = winners.leader(counts), counts.sum(axis=1)
        steps = pl.max_horizontal("steps", value.abs())
        ruled: dict[str, pl.Expr | pl.Series] = {
            "winner": value.sign(),
            "decided": given,
            "confidence": given.cast(pl.Float64),
            "steps": steps,
            "strength": value / steps,
            "votes": pl.Series(cast.astype(np.int64)),
            "agreement": pl.Series(ratio(winners.pick(counts, winner + 1), cast, 1)),
            "overruled": given & pl.Series((cast > 0) & ~(clear & (commonest == winner + 1))),
            "decided_by": pl.lit("adjudication", DECIDER),
        }
        mine = col("adjudicated") & ~col("identical")
        return outcomes.with_columns(
            **{name: pl.when(mine).then(new).otherwise(name) for name, new in ruled.items()}
        )

    @cached_property
    def pairs(self) -> list[PairOutcome]:
        """Ordered by item id. `first` and `second` index the item's responses, the first below the second."""
        words = col("winner").replace_strict({-1: "first", 0: "tie", 1: "second"}, return_dtype=pl.String)
        rows = self.outcomes.with_columns(
            item=self.tables.items["id"].gather(self.outcomes["item"]),
            winner=pl.when("decided").then(words).otherwise(pl.lit("undecided")),
        )
        return [PairOutcome(*row) for row in rows.select(PairOutcome.__struct_fields__).iter_rows()]

    @cached_property
    def responses(self) -> pl.DataFrame:
        """As `responses.response_outcomes` describes it."""
        return response_outcomes(self.tables, self.asked, self.sources)

    @cached_property
    def rule_breakers(self) -> pl.Series:
        """The responses that break a hard rule, for less work than `responses`."""
        return rule_breakers(self.tables, self.asked)


_COLUMNS = {
    "winner": np.int64,
    "decided": np.bool_,
    "strength": np.float64,
    "confidence": np.float64,
    "votes": np.int64,
    "agreement": np.float64,
    "overruled": np.bool_,
}


def consensus(
    study: Study,
    method: Method = "model",
    *,
    sources: Collection[Source] = SOURCES,
    progress: Progress = silent,
) -> Consensus:
    """The outcome of every pair and response, gold and excluded items included."""
    return Consensus(tables_of(study, progress), method, sources)
