"""Choosing items by their slices, as people type them."""

from collections.abc import Callable

from prefdesk.errors import InputError
from prefdesk.options.rounds import Slices
from prefdesk.records.base import Id
from prefdesk.records.types import folded
from prefdesk.study.study import Study
from prefdesk.wording import listed


def slice_test(study: Study, wanted: Slices, combine: Callable[[list[bool]], bool]) -> Callable[[Id], bool]:
    """Whether an item has one of the wanted values, in `all` or in `any` of the slices that are named."""
    if not wanted:
        return lambda item: combine([])
    known = {pair for listing in study.listings.values() for pair in listing.slices}
    groups: dict[str, set[tuple[str, str]]] = {}
    for name, value in wanted:
        named = {pair for pair in known if folded(pair[0]) == folded(name)}
        if not named:
            names = listed(sorted({name for name, _ in known})) or "none"
            raise InputError(f"No item has a slice called {name!r}. The pack has {names}.")
        if not (matching := {pair for pair in named if folded(pair[1]) == folded(value)}):
            values = listed(sorted({value[:40] for _, value in named}))
            raise InputError(f"No item has {name}={value}. Its values are {values}.")
        groups.setdefault(folded(name), set()).update(matching)

    def matches(item: Id) -> bool:
        slices = study.slices(item).items()
        return combine([not group.isdisjoint(slices) for group in groups.values()])

    return matches
