"""Gold and swapped repeats, mixed unseen into one person's tasks."""

from collections.abc import Sequence
from itertools import chain, zip_longest
from random import Random

from msgspec.structs import replace

from prefdesk.rounds.sides import Showing


def extra_tasks(load: int, percent: float, other_percent: float) -> int:
    """How many tasks make `percent` of the whole, once both kinds of extra task are added to `load`."""
    if not load or not percent:
        return 0
    return max(1, round(load * percent / (100 - percent - other_percent)))


def swapped(showing: Showing) -> Showing:
    """The same item again, with every response at another place."""
    half = len(showing.shown) // 2
    return replace(showing, purpose="repeat", shown=showing.shown[half:] + showing.shown[:half])


def in_task_order(showings: Sequence[Showing], repeats: int, rng: Random) -> list[Showing]:
    """The showings shuffled, and some repeated with at least half of the others in between."""
    shuffled = list(showings)
    rng.shuffle(shuffled)
    if not repeats:
        return shuffled
    half = len(shuffled) // 2
    ordinary = [at for at, showing in enumerate(shuffled) if showing.purpose not in ("gold", "qualification")]
    early = [at for at in ordinary if at < len(shuffled) - half]
    rng.shuffle(early)
    by_side = [[at for at in early if _is_unswapped(shuffled[at]) == side] for side in (True, False)]
    # Taking from both sides in turn, the commoner first, keeps the person's sides balanced.
    if sum(map(_is_unswapped, shuffled)) * 2 < len(shuffled):
        by_side.reverse()
    in_turn = [at for at in chain.from_iterable(zip_longest(*by_side)) if at is not None]
    chosen = [*in_turn, *ordinary[len(early) :]][:repeats]
    later = [
        (rng.uniform(at + half, max(at + half + 1, len(shuffled))), swapped(shuffled[at])) for at in chosen
    ]
    return [showing for _, showing in sorted([*enumerate(shuffled), *later], key=lambda entry: entry[0])]


def _is_unswapped(showing: Showing) -> bool:
    return showing.shown == showing.frame
