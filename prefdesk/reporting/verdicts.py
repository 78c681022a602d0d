"""What each model judge says of a pair, once its answers in both orders are put together."""

import numpy as np
from msgspec import Struct

from prefdesk.reporting.table import Ballots, VoteTable
from prefdesk.stats.arrays import Bools, renumber, totals


class Verdicts(Struct, frozen=True, eq=False):
    """One row per judge and pair. Only a `firm` row is a verdict."""

    ballots: Ballots
    """Of a judge's answers on a pair, the weakest."""
    both_orders: Bools
    flipped: Bools
    firm: Bools
    """The same answer in both orders, or an imported one whose order is not known."""


def model_verdicts(table: VoteTable) -> Verdicts:
    asked = table.cast["model"]
    asked = asked.where(~table.identical[asked.pair])
    cells, cell = renumber(asked.pair * (len(table.annotators) + 1) + asked.annotator + 1)
    orders = sum(totals(cell, asked.shown == side, len(cells)) > 0 for side in (-1, 1))
    answers = sum(totals(cell, asked.direction == side, len(cells)) > 0 for side in (-1, 0, 1))
    weakest_first = np.lexsort((np.abs(asked.value), cell))
    weakest = weakest_first[np.unique(cell[weakest_first], return_index=True)[1]]
    flipped = np.greater(answers, 1)
    return Verdicts(asked.where(weakest), np.equal(orders, 2), flipped, ~flipped & np.not_equal(orders, 1))
