"""Judgments read as columns. Most fields take few values, so each value is looked at only once."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import count
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from prefdesk.records.base import Id, Key
from prefdesk.stats.arrays import Bools, Ints, renumber, span
from prefdesk.study.ledger import Entry


class Judgments:
    """A `path` names a field of `Entry`, such as `judgment.verdict`."""

    def __init__(
        self, entries: Sequence[Entry], items: Mapping[Id, int], annotators: Mapping[Key, int]
    ) -> None:
        self.entries = entries
        # Entries are five times as quick to go through in the order in which they lie in memory.
        self._places = np.argsort(np.fromiter(map(id, entries), np.uint64, len(entries))).astype(np.int32)
        self._as_stored = np.fromiter(entries, object, len(entries))[self._places].tolist()
        self._kinds: dict[str, tuple[list[Any], NDArray[Any]]] = {}
        self.item: Ints = self.each("judgment.item", items.__getitem__)
        self.annotator: Ints = self.each("annotator", annotators.__getitem__)
        self.abstained: Bools = self.column("judgment.verdict", attrgetter("abstain"))

    def __len__(self) -> int:
        return len(self.entries)

    def at(self, mask: Bools) -> list[Entry]:
        return [self.entries[place] for place in np.flatnonzero(mask).tolist()]

    def kinds(self, path: str) -> tuple[list[Any], NDArray[Any]]:
        """A field's distinct values, and each judgment's place among them."""
        if path not in self._kinds:
            met, found = numbered(map(attrgetter(path), self._as_stored))
            # Numbered afresh, so that no result depends on where an entry lies.
            first = np.full(len(met), len(self), np.int32)
            np.minimum.at(first, found, self._places)
            values, order = list(met), np.argsort(first)
            kind = self._in_order(np.argsort(order).astype(np.min_scalar_type(-len(met) - 1))[found])
            self._kinds[path] = [values[at] for at in order.tolist()], kind
        return self._kinds[path]

    def column(
        self, path: str, read: Callable[[Any], object] = bool, dtype: DTypeLike = bool
    ) -> NDArray[Any]:
        """What `read` makes of a field that takes few values."""
        values, kind = self.kinds(path)
        return np.fromiter(map(read, values), dtype, len(values)).take(kind)

    def each(self, path: str, read: Callable[[Any], int] = int) -> Ints:
        """What `read` makes of a field that takes many."""
        found = map(read, map(attrgetter(path), self._as_stored))
        return self._in_order(np.fromiter(found, np.int64, len(self)))

    def _in_order(self, as_stored: NDArray[Any]) -> NDArray[Any]:
        column = np.empty_like(as_stored)
        column[self._places] = as_stored
        return column


def numbered(values: Iterable[Any]) -> tuple[dict[Any, int], Ints]:
    """A number for each distinct value, in the order in which they first come, and each value's number."""
    numbers: defaultdict[Any, int] = defaultdict(count().__next__)
    found = np.fromiter(map(numbers.__getitem__, values), np.int64)
    numbers.default_factory = None
    return numbers, found


def combinations_of(*columns: Ints) -> tuple[Ints, Ints]:
    """One row for each distinct combination of these columns, and each row's place among those."""
    key = np.ravel_multi_index(columns, [span(column) + 1 for column in columns])
    distinct, kind = renumber(np.asarray(key))
    example = np.zeros(len(distinct), np.int64)
    example[kind] = np.arange(len(kind))
    return example, kind


def expanded(sizes: Ints, kind: Ints) -> tuple[Ints, Ints]:
    """Each thing once per row of its kind, with that row. Kinds have runs of rows of these sizes."""
    thing = np.repeat(np.arange(len(kind)), sizes[kind])
    shift = np.cumsum(sizes)[kind] - np.cumsum(sizes[kind])
    return thing, np.arange(len(thing)) + shift[thing]
