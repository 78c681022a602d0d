"""The candidates for a release's rows: decided pairs, labelled responses, or single judgments."""

from collections.abc import Iterator
from functools import cache
from typing import cast

from msgspec import Struct

from prefdesk.records.base import Id
from prefdesk.reporting.consensus import Consensus
from prefdesk.reporting.responses import SOURCES
from prefdesk.study.ledger import Entry
from prefdesk.study.study import Study

NO_ONE = "no one"
# The outcomes that make a training row. Any other says why there is none.
WON, GOOD, BAD, GIVEN = "won", "good", "bad", "given"
TIE, UNDECIDED, UNJUDGED, IDENTICAL = "tie", "undecided", "not judged yet", "identical responses"


class Pick(Struct, frozen=True, gc=False):
    """What may become a row. `first` and `second` are indexes in the item; where one won, it is `first`."""

    item: Id
    outcome: str
    first: int = 0
    second: int = 0
    decided_by: str = NO_ONE
    votes: int = 0
    agreement: float = 0.0
    confidence: float = 0.0
    strength: float = 0.0
    """How much better `first` is, as a share of the scale."""
    entry: Entry | None = None
    rival: Id = ""
    """The item that `second` is in, where each response to a prompt was rated as an item of its own."""

    @property
    def second_item(self) -> Id:
        return self.rival or self.item


def voted_pairs(study: Study, consensus: Consensus) -> Iterator[Pick]:
    """Every pair of responses in the study, with the consensus on it."""
    judged = {entry.judgment.item for entry in study.ledger.counted} | study.rulings.adjudications.keys()
    # Agreement and strength take few values, which the picks then share.
    rounded = cache(lambda share: round(share, 4))
    for pair in consensus.each_pair():
        if pair.item not in judged:
            yield Pick(pair.item, UNJUDGED, pair.first, pair.second)
            continue
        first, second = (pair.second, pair.first) if pair.winner == "second" else (pair.first, pair.second)
        outcome = IDENTICAL if pair.identical else pair.winner if pair.winner in (TIE, UNDECIDED) else WON
        yield Pick(
            pair.item,
            outcome,
            first,
            second,
            pair.decided_by,
            pair.votes,
            rounded(pair.agreement),
            pair.confidence,
            rounded(abs(pair.strength)),
        )


class _Given(Struct, frozen=True, gc=False):
    """Reads as the `Pick` of one judgment, in under a third of its memory."""

    item: Id
    entry: Entry
    outcome, votes, rival = GIVEN, 1, ""
    first = second = 0
    agreement = confidence = strength = 0.0
    second_item = Pick.second_item

    @property
    def decided_by(self) -> str:
        return SOURCES[self.entry.sitting.by]


def judgments(study: Study) -> Iterator[Pick]:
    """Every judgment, item by item."""
    for entry in study.ledger.in_item_order:
        yield cast(Pick, _Given(entry.judgment.item, entry))
