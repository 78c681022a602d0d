"""Items' slices, and choosing items by them as people type them. Every filter by slice comes here."""

from collections.abc import Sequence

import polars as pl

from prefdesk.errors import InputError
from prefdesk.records.types import folded
from prefdesk.study.tables.core import Tables
from prefdesk.study.tables.source import least_of
from prefdesk.wording import listed

STANDARD_SLICES = ("source", "language", "domain", "risk")
NO_VALUE = "(none)"

Where = Sequence[tuple[str, str]]


def slice_names(tables: Tables) -> list[str]:
    used = tables.listings.filter("current")["slices"].unique()
    return sorted({name for number in used for name, _ in tables.slice_sets[number]})


def slice_values(tables: Tables, name: str) -> pl.Series:
    """Each item's value, or null. Where its listings disagree, the least stands."""
    values = pl.Series([dict(each).get(name) for each in tables.slice_sets], dtype=pl.String)
    given = tables.listings["item", "slices"].filter(tables.listings["current"])
    return least_of(values.gather(given["slices"]), given["item"], tables.items["item"]).alias(name)


def find_slice(tables: Tables, typed: str, also: Sequence[str] = ()) -> str:
    """A slice as the pack spells it, or else one of the names in `also`."""
    known = [*slice_names(tables), *also]
    if matches := [typed] if typed in known else [name for name in known if folded(name) == folded(typed)]:
        return matches[0]
    raise InputError(f"There is no slice called {typed!r}. The pack has {listed(known, 40) or 'none'}.")


def items_within(tables: Tables, where: Where, *, every: bool = True) -> pl.Series:
    """For each item, whether it has one of the values given for `every` slice that is named, or for any.

    Letter case and outer spaces do not matter. An empty value, or `(none)`, chooses the items that have none.
    """
    wanted: dict[str, list[str]] = {}
    for name, value in where:
        wanted.setdefault(find_slice(tables, name), []).append(value)
    inside = pl.repeat(every, len(tables.items), dtype=pl.Boolean, eager=True)
    for name, typed in wanted.items():
        values = slice_values(tables, name).fill_null("")
        spellings: dict[str, list[str]] = {"": [""], NO_VALUE: [""]}
        for each in values.unique().sort():
            spellings.setdefault(folded(each), []).append(each)
        if unknown := [value for value in typed if folded(value) not in spellings]:
            known = listed(each[:40] for each in values.unique().sort() if each)
            raise InputError(f"No item has {name}={unknown[0]}. Its values are {known}.")
        matches = values.is_in([each for value in typed for each in spellings[folded(value)]])
        inside = inside & matches if every else inside | matches
    return inside
