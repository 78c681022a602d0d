"""Find the votes that two annotators gave on the same item, without an annotator × item matrix."""

from collections.abc import Iterator
from itertools import accumulate, pairwise
from math import comb
from typing import NamedTuple

import numpy as np

from prefdesk.errors import InputError
from prefdesk.stats.arrays import Ints, renumber, span, totals

# Pairs of votes at a time: few enough to stay in the processor's cache.
BATCH = 30_000


class Overlap(NamedTuple):
    """Pairs of annotators (`first` < `second`), and the rows of their votes on each item that they share."""

    first: Ints
    second: Ints
    shared: Ints
    pair: Ints
    left: Ints
    right: Ints


def overlaps(item: Ints, annotator: Ints, min_shared: int) -> Iterator[Overlap]:
    """Every pair of named annotators with enough shared items, in batches of bounded size."""
    people = span(annotator)
    rows = _named_rows_in_order(item, annotator, people)
    item, who = item[rows], annotator[rows]
    later = np.cumsum(np.bincount(item))[item]
    later -= np.arange(1, len(item) + 1)
    by_annotator = np.argsort(who.astype(np.min_scalar_type(people)), kind="stable")
    starts = np.r_[0, np.cumsum(np.bincount(who, minlength=people))]
    work = np.cumsum(totals(who, later, people)) // BATCH
    for low, high in pairwise([*np.unique(work, return_index=True)[1], people]):
        mine = by_annotator[starts[low] : starts[high]]
        partners = later[mine]
        left = np.repeat(mine, partners)
        right = np.arange(len(left)) + np.repeat(mine + 1 + partners - np.cumsum(partners), partners)
        pairs, pair = renumber((who[left] - low) * people + who[right])
        shared = np.bincount(pair, minlength=len(pairs))
        if not (enough := shared >= min_shared).all():
            kept = enough[pair]
            pair, left, right = (np.cumsum(enough) - 1)[pair[kept]], left[kept], right[kept]
        if len(pair):
            first, second = np.divmod(pairs[enough], people)
            yield Overlap(first + low, second, shared[enough], pair, rows[left], rows[right])


def compared(item: Ints, annotator: Ints, min_shared: int, most: int) -> Ints:
    """Each vote's annotator, or -1 for one who is left out of comparisons between every two.

    Pairs grow with the square of a crowd. If there are more than `most` people would form, only that many
    are compared: those with the most votes.
    """
    votes = np.bincount(annotator[annotator >= 0])
    if np.count_nonzero(votes) <= most:
        return annotator
    pairs = accumulate(len(overlap.first) for overlap in overlaps(item, annotator, min_shared))
    if all(count <= comb(most, 2) for count in pairs):
        return annotator
    return np.where(np.isin(annotator, np.argsort(-votes, kind="stable")[:most]), annotator, -1)


def _named_rows_in_order(item: Ints, annotator: Ints, people: int) -> Ints:
    """By item, then by annotator."""
    key = item * people
    key += annotator
    rows = np.argsort(key)
    if annotator.min(initial=0) < 0:
        rows = rows[annotator[rows] >= 0]
    key = key[rows]
    if (key[1:] == key[:-1]).any():
        raise InputError("An annotator has two votes on one item. Keep one, and pass the other as a repeat.")
    return rows
