"""One outcome for every pair of responses, from whoever has the most say on it."""

from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Literal

import numpy as np
from msgspec import Struct

from prefdesk.progress import Progress, silent
from prefdesk.records.base import Id
from prefdesk.records.types import Source
from prefdesk.reporting.responses import (
    DECIDERS,
    SOURCES,
    Decider,
    ResponseOutcome,
    response_outcomes,
    rule_breakers,
)
from prefdesk.reporting.table import Ballots, VoteTable
from prefdesk.reporting.verdicts import Verdicts, model_verdicts
from prefdesk.stats import winners
from prefdesk.stats.arrays import Bools, Floats, Ints, ratio, tally, totals
from prefdesk.stats.winners import Method
from prefdesk.study.study import Study

Winner = Literal["first", "tie", "second", "undecided"]
WINNERS: tuple[Winner, ...] = ("first", "tie", "second", "undecided")


class PairOutcome(Struct, frozen=True, gc=False):
    item: Id
    first: int
    second: int
    """Indexes in the item's order, the first below the second."""
    winner: Winner
    strength: float
    """The mean strength as a share of the scale, from -1 (the first is far better) to 1."""
    steps: int
    """The top strength of the scale, so that `strength * steps` is in its points."""
    confidence: float
    votes: int
    """Of those who decided; under an adjudication, of the people."""
    agreement: float
    """The share of those votes that went to the winner, or else to the commonest answer."""
    decided_by: Decider
    overruled: bool
    """A plain count of the people's votes gives another answer, or none."""
    identical: bool


class Consensus:
    """A study's outcomes, as lists ordered by item id and as arrays with one entry per pair of `table`."""

    def __init__(
        self, table: VoteTable, method: Method = "model", sources: Collection[Source] = SOURCES
    ) -> None:
        winners.check_method(method)
        self.table, self.asked, self.sources = table, method, sources
        self.winner: Ints = np.zeros(table.pairs, np.int64)
        self.votes: Ints = np.zeros(table.pairs, np.int64)
        self.steps: Ints = np.ones(table.pairs, np.int64)
        self.decider: Ints = np.full(table.pairs, DECIDERS.index("no one"))
        self.decided: Bools = np.zeros(table.pairs, bool)
        self.overruled: Bools = np.zeros(table.pairs, bool)
        self.strength: Floats = np.zeros(table.pairs)
        self.confidence: Floats = np.zeros(table.pairs)
        self.agreement: Floats = np.zeros(table.pairs)
        for source in ("model", "check", "reference"):
            if source in sources and len(ballots := self.ballots(source)):
                self._take(ballots, self.by(source), SOURCES[source])
        if "person" in sources:
            self._take(self.ballots("person"), self.panel, "people")
            self._adjudicate()
        # No vote can separate a text from itself.
        self.decided |= table.identical
        self.confidence[table.identical] = 1

    @property
    def method(self) -> Method:
        """The method that was used on the people's votes."""
        return self.panel.method

    @property
    def reason(self) -> str | None:
        """Why that is not the method that was asked for."""
        return self.panel.reason

    @cached_property
    def verdicts(self) -> Verdicts:
        return model_verdicts(self.table)

    def ballots(self, source: Source) -> Ballots:
        """The votes that have a say. Those on identical responses have none, nor has a check's draw."""
        if source == "model":
            return self.verdicts.ballots.where(self.verdicts.firm)
        cast = self.table.cast[source]
        return cast.where(~self.table.identical[cast.pair] & ((cast.value != 0) | (source != "check")))

    def by(self, source: Source) -> winners.Consensus:
        """The majority of one source's votes."""
        return winners.consensus(self.table.votes(self.ballots(source), lengths=False), "majority")

    @cached_property
    def panel(self) -> winners.Consensus:
        """The people's own consensus, before any adjudication."""
        ballots = self.ballots("person")
        overlap = np.count_nonzero(np.bincount(ballots.pair) > 1)
        lengths = self.asked == "model" and bool(overlap >= winners.MIN_OVERLAP)
        votes = self.table.votes(ballots, lengths=lengths)
        self.table.progress("Finding the consensus", 0, 0)
        return winners.consensus(votes, self.asked)

    def decided_by(self, decider: Decider) -> Bools:
        mine: Bools = self.decider == DECIDERS.index(decider)
        return mine

    @cached_property
    def pairs(self) -> list[PairOutcome]:
        return list(self.each_pair())

    def each_pair(self) -> Iterator[PairOutcome]:
        """`pairs`, for one pass that keeps nothing."""
        table = self.table
        return map(
            PairOutcome,
            [table.items[number] for number in table.item.tolist()],
            table.first.tolist(),
            table.second.tolist(),
            [WINNERS[place] for place in np.where(self.decided, self.winner + 1, 3).tolist()],
            (self.strength.round(6) + 0.0).tolist(),
            self.steps.tolist(),
            self.confidence.tolist(),
            self.votes.tolist(),
            self.agreement.round(6).tolist(),
            [DECIDERS[place] for place in self.decider.tolist()],
            self.overruled.tolist(),
            table.identical.tolist(),
        )

    @cached_property
    def responses(self) -> list[ResponseOutcome]:
        return response_outcomes(self.table, self.asked, self.sources)

    @cached_property
    def rule_breakers(self) -> set[tuple[Id, int]]:
        """The item and index of each response that breaks a hard rule, for less work than `responses`."""
        return rule_breakers(self.table, self.asked)

    def _take(self, ballots: Ballots, result: winners.Consensus, decider: Decider) -> None:
        mine = result.votes > 0
        for name in ("winner", "decided", "strength", "confidence", "votes"):
            getattr(self, name)[mine] = getattr(result, name)[mine]
        self.agreement[mine] = 1 - result.disagreement[mine]
        self.overruled[mine] = result.overruled[mine]
        self.decider[mine] = DECIDERS.index(decider)
        self.steps[mine] = 1
        np.maximum.at(self.steps, ballots.pair, ballots.steps)

    def _adjudicate(self) -> None:
        table, rulings = self.table, self.table.study.rulings.adjudications
        if not rulings:
            return
        ruled = table.ruled(rulings)
        given = ~np.isnan(ruled) & ~table.identical
        # An adjudication that abstains says that the item has no answer.
        mine = given | (
            table.among(i for i, each in rulings.items() if each.verdict.abstain) & ~table.identical
        )
        value, people = np.where(given, ruled, 0), self.ballots("person")
        winner = np.sign(value).astype(np.int64)
        counts = tally(people.pair, people.direction + 1, table.pairs, 3)
        commonest, clear = winners.leader(counts)
        cast = totals(people.pair, None, table.pairs)
        self.steps[mine] = np.maximum(self.steps, np.abs(value))[mine]
        self.winner[mine], self.decided[mine], self.confidence[mine] = winner[mine], given[mine], given[mine]
        self.strength[mine], self.votes[mine] = (value / self.steps)[mine], cast[mine]
        self.agreement[mine] = ratio(winners.pick(counts, winner + 1), cast, 1)[mine]
        self.overruled[mine] = (given & (cast > 0) & ~(clear & (commonest == winner + 1)))[mine]
        self.decider[mine] = DECIDERS.index("adjudication")


def consensus(
    study: Study,
    method: Method = "model",
    *,
    sources: Collection[Source] = SOURCES,
    progress: Progress = silent,
) -> Consensus:
    """The outcome of every pair and response, gold and excluded items included.

    `sources` says whose labels may decide. Adjudications go with the people's.
    """
    return Consensus(VoteTable(study, progress), method, sources)
