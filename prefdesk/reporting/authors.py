"""Which models wrote which responses."""

from collections.abc import Callable
from itertools import chain

import numpy as np

from prefdesk.records.base import Id
from prefdesk.records.types import Generator
from prefdesk.reporting.columns import expanded, numbered
from prefdesk.reporting.table import VoteTable
from prefdesk.stats.arrays import Bools, Ints
from prefdesk.study.study import Study

UNKNOWN = -1
Lineup = tuple[Id, ...]
"""The generator of each of an item's responses, as one listing gives them."""


def model_name(generator: Generator) -> str:
    """Decoding settings do not make another model, but a checkpoint does."""
    return f"{generator.model} @ {generator.checkpoint}" if generator.checkpoint else generator.model


def lineups_of(study: Study, item: Id) -> tuple[Lineup, ...]:
    return tuple(
        sorted({listing.generators for listing in study.listings_of.get(item, ()) if listing.generators})
    )


class Authors:
    """Models are numbered in the order of their names. A text that two models wrote has both as authors."""

    def __init__(self, table: VoteTable) -> None:
        self.table, generators = table, table.study.generators
        self.names = sorted({model_name(generator) for generator in generators.values()})
        place = {name: number for number, name in enumerate(self.names)}
        self.number = {id_: place[model_name(generator)] for id_, generator in generators.items()}
        self.lineups, self.lineups_of = numbered(lineups_of(table.study, item) for item in table.items)
        self._generators = list(generators.values())
        index = {id_: number for number, id_ in enumerate(generators)}
        credits = [
            [(response, index[id_]) for lineup in lineups for response, id_ in enumerate(lineup) if id_]
            for lineups in self.lineups
        ]
        item, row = expanded(np.array([*map(len, credits)], np.int64), self.lineups_of)
        response, self._generator = np.array([*chain(*credits)], np.int64).reshape(-1, 2)[row].T
        self._response = table.first_response[item] + response

    def first_author(self) -> Ints:
        """For every response, the first of its authors by name."""
        found = np.full(self.table.sizes.sum(), len(self.names))
        np.minimum.at(found, self._response, np.array([*self.number.values()], np.int64)[self._generator])
        return np.where(found < len(self.names), found, UNKNOWN)

    def wrote(self, wanted: Callable[[Generator], bool]) -> Bools:
        """For every response, whether such a generator is among its authors."""
        found = np.zeros(self.table.sizes.sum(), bool)
        found[self._response[np.array([*map(wanted, self._generators)], bool)[self._generator]]] = True
        return found
