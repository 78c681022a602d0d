"""Which response is shown where: balanced for each person, and among the people who see one item."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from operator import getitem
from random import Random

from msgspec import Struct

from prefdesk.records.base import Id, Key
from prefdesk.records.types import Purpose
from prefdesk.records.verdict import Order, to_places


class Showing(Struct, gc=False):
    """One item for one person. `frame` is the order to balance against: as listed, or gold's best first."""

    person: Key
    item: Id
    frame: Order
    purpose: Purpose
    shown: Order = ()


def choose_sides(showings: Sequence[Showing], leans: Mapping[Id, int], rng: Random) -> None:
    """Fill in `shown`. A pair's lean is how many more earlier votes saw it in its frame than swapped."""
    by_size: dict[int, list[Showing]] = {}
    for showing in showings:
        by_size.setdefault(len(showing.frame), []).append(showing)
    for size, group in by_size.items():
        if size == 2:
            _alternate(group, leans, rng)
        else:
            _rotate(group, size, rng)


def _alternate(showings: Sequence[Showing], leans: Mapping[Id, int], rng: Random) -> None:
    """Link each showing to one of the same person and one of the same item, and swap sides along the links.

    The links form paths and even cycles, so no person and no item ends up more than one off balance.
    """
    same_person = _mates(showing.person for showing in showings)
    same_item = _mates(showing.item for showing in showings)

    def spread(start: int, swapped: bool) -> None:
        waiting = [(start, swapped)]
        while waiting:
            at, swapped = waiting.pop()
            if at >= 0 and not (showing := showings[at]).shown:
                showing.shown = (0, 1) if showing.frame[swapped] == 0 else (1, 0)
                waiting += (same_person[at], not swapped), (same_item[at], not swapped)

    for at, showing in enumerate(showings):
        if same_item[at] < 0 and (lean := leans.get(showing.item)):
            spread(at, lean > 0)
    for at, showing in enumerate(showings):
        if not showing.shown:
            spread(at, rng.random() < 0.5)


def _mates(groups: Iterable[Hashable]) -> list[int]:
    """For each position, a neighbouring one of the same group, or -1 for a group's odd one out."""
    mates: list[int] = []
    single: dict[Hashable, int] = {}
    for at, group in enumerate(groups):
        mates.append(mate := single.pop(group, -1))
        if mate < 0:
            single[group] = at
        else:
            mates[mate] = at
    return mates


def _rotate(showings: Sequence[Showing], size: int, rng: Random) -> None:
    """Give an item's people different rows of a random Latin square: each the one least like their past."""
    by_item: dict[Id, list[Showing]] = {}
    for showing in showings:
        by_item.setdefault(showing.item, []).append(showing)
    people = {showing.person for showing in showings}
    # How often each person has had, at each place, the frame's first response, its second and so on.
    counts = {person: [[0] * size for _ in range(size)] for person in people}
    for group in by_item.values():
        rng.shuffle(group)
        rows: list[list[int]] = []
        for showing in group:
            if not rows:
                top = rng.sample(range(size), size)
                rows = [top[turn:] + top[:turn] for turn in range(size)]
            had = counts[showing.person]
            costs = [sum(map(getitem, had, row)) for row in rows]
            row = rows.pop(costs.index(min(costs)))
            for place, listed in enumerate(row):
                had[place][listed] += 1
            showing.shown = to_places(showing.frame, tuple(row))
