"""Dealing items to people: equal loads, and items shared as evenly as possible between every two of them."""

from collections import Counter
from collections.abc import Collection, Sequence
from heapq import heapify, heappop, heappush
from itertools import chain, combinations
from math import comb
from random import Random

from msgspec import Struct

from prefdesk.records.base import Key

MOST_SWAPS = 30_000
SWAPS_PER_ITEM = 300
# Where every two people share this many items, chance has mixed them well enough for κ.
ENOUGH_SHARED = 50


class Seats(Struct, frozen=True, gc=False):
    """How many people an item needs, and who cannot be among them."""

    count: int
    barred: Collection[Key] = ()


def deal(seats: Sequence[Seats], people: Sequence[Key], loads: Counter[Key], rng: Random) -> list[list[Key]]:
    """The people for each item; fewer than it needs where too many are barred. Adds to `loads`."""
    queue = [(loads[person], rng.random(), person) for person in people]
    heapify(queue)
    panels: list[list[Key]] = [[] for _ in seats]
    # Items that leave the least choice go first, so that the others can even out the loads.
    for at in sorted(range(len(seats)), key=lambda at: -len(seats[at].barred)):
        count, barred, panel = seats[at].count, seats[at].barred, panels[at]
        drawn = []
        while queue and len(panel) < count:
            load, _, person = heappop(queue)
            if person not in barred:
                panel.append(person)
                load += 1
            drawn.append((load, rng.random(), person))
        for entry in drawn:
            heappush(queue, entry)
    loads.update(chain.from_iterable(panels))
    _mix_partners(panels, seats, rng)
    return panels


def _mix_partners(panels: list[list[Key]], seats: Sequence[Seats], rng: Random) -> None:
    """Swap people between items, which changes no load, until no two share fewer items than is their due."""
    items_of: dict[Key, list[int]] = {}
    for at, panel in enumerate(panels):
        for person in panel:
            items_of.setdefault(person, []).append(at)
    couples = comb(len(items_of), 2)
    meetings = sum(comb(len(panel), 2) for panel in panels)
    # With one item each nothing can be gained, and in a crowd chance mixes better than a few swaps could.
    if not meetings or len(panels) < 2 or couples > MOST_SWAPS or meetings > 100 * MOST_SWAPS:
        return
    shared = Counter(chain.from_iterable(combinations(sorted(panel), 2) for panel in panels))
    due = min(max(1, meetings // couples), ENOUGH_SHARED)
    tries = min(MOST_SWAPS, SWAPS_PER_ITEM * len(panels))
    while tries > 0 and max(shared.values()) > 1:
        strangers = [couple for couple in combinations(sorted(items_of), 2) if shared[couple] < due]
        if not strangers:
            return
        tries -= len(strangers)
        for couple in strangers:
            host, guest = couple if rng.random() < 0.5 else couple[::-1]
            here, there = rng.choice(items_of[host]), rng.choice(items_of[guest])
            other = rng.choice(panels[here])
            if other == host or guest in panels[here] or other in panels[there]:
                continue
            if guest in seats[here].barred or other in seats[there].barred:
                continue
            moves = (here, other, guest), (there, guest, other)
            if sum(_exchange(panels[at], out, in_, shared) for at, out, in_ in moves) > 0:
                for at, out, in_ in moves:
                    _exchange(panels[at], in_, out, shared)
                continue
            items_of[other][items_of[other].index(here)] = there
            items_of[guest][items_of[guest].index(there)] = here


def _exchange(panel: list[Key], leaving: Key, joining: Key, shared: Counter[tuple[Key, Key]]) -> int:
    """Put one person in another's place. Returns half the change in the sum of squares of `shared`."""
    panel.remove(leaving)
    change = 0
    for staying in panel:
        lost = (staying, leaving) if staying < leaving else (leaving, staying)
        won = (staying, joining) if staying < joining else (joining, staying)
        shared[lost] -= 1
        change += shared[won] - shared[lost]
        shared[won] += 1
    panel.append(joining)
    return change
