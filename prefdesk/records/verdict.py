"""A verdict, and the only code that moves one between the item's order and any other."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations
from typing import Annotated, TypeVar

from msgspec import Meta
from msgspec.structs import replace

from prefdesk.records.base import MAX_RESPONSES, Index, Value

MAX_POINTS = 101

T = TypeVar("T")
Order = tuple[int, ...]
"""`order[place]` is the index, in the item, of the response that is shown or listed at that place."""
IN_ORDER: Order = tuple(range(MAX_RESPONSES))


class Verdict(Value, frozen=True):
    """At most one of strength, ranks, best, good and abstain. In a record it is in the item's order."""

    strength: Annotated[int, Meta(ge=-(MAX_POINTS // 2), le=MAX_POINTS // 2)] | None = None
    both_bad: bool = False
    ranks: tuple[Annotated[int, Meta(ge=1, le=MAX_RESPONSES)], ...] = ()
    best: Index | None = None
    good: bool | None = None
    abstain: str = ""

    def pairs(self, responses: int) -> list[tuple[int, int, int]]:
        """The votes implied, as (first, second, strength): negative where `first` is better."""
        if self.strength is not None:
            return [(0, 1, self.strength)]
        every = combinations(range(responses), 2)
        if self.ranks:
            return [(a, b, sign(self.ranks[a] - self.ranks[b])) for a, b in every]
        # Picking the best says nothing about the order of the rest.
        return [(a, b, -1 if a == self.best else 1) for a, b in every if self.best in (a, b)]

    def stored(self, order: Order) -> "Verdict":
        """This verdict, given by place on a screen or in a file, in the item's order."""
        if self.strength and order[0]:
            return replace(self, strength=-self.strength)
        if self.ranks:
            return replace(self, ranks=to_item_order(self.ranks, order))
        return self if self.best is None else replace(self, best=order[self.best])

    def placed(self, order: Order) -> "Verdict":
        """This stored verdict by place: the inverse of `stored`."""
        return self.stored(inverse(order))

    def agrees_with(self, other: "Verdict") -> bool:
        """Whether two verdicts say the same, but for how strongly."""
        if self.strength is None or other.strength is None:
            return self == other
        return sign(self.strength) == sign(other.strength)

    def misfit(self, responses: int, points: int = MAX_POINTS) -> str:
        """Why this verdict cannot be one on so many responses and on this scale; empty if it can."""
        answers = [self.strength, self.ranks or None, self.best, self.good, self.abstain or None]
        if answers.count(None) < len(answers) - 1:
            return "it gives more than one answer"
        if self.both_bad and self.strength != 0:
            return "'both bad' is not given as a tie"
        if self.strength is not None and (responses != 2 or not on_scale(self.strength, points)):
            return f"strength {self.strength} does not fit {responses} responses on {points} points"
        if (self.ranks and len(self.ranks) != responses) or (self.best or 0) >= responses:
            return f"its ranking does not fit {responses} responses"
        if self.good is not None and responses != 1:
            return f"good or bad does not fit {responses} responses"
        return ""


def sign(number: int) -> int:
    return (number > 0) - (number < 0)


def on_scale(strength: int, points: int) -> bool:
    return abs(strength) <= points // 2 and (strength != 0 or points % 2 == 1)


def strengths(points: int) -> tuple[int, ...]:
    """A scale from 'first far better' to 'second far better'. Only an odd one has a tie."""
    return tuple(level for level in range(-(points // 2), points // 2 + 1) if on_scale(level, points))


@lru_cache(4096)
def inverse(order: Order) -> Order:
    """The place of each of the item's responses."""
    return tuple(sorted(range(len(order)), key=order.__getitem__))


def to_places(by_item: Sequence[T], order: Order) -> tuple[T, ...]:
    """Per-response values, from the item's order to the order shown or listed. Empty stays empty."""
    return tuple(by_item[index] for index in order) if by_item else ()


def to_item_order(by_place: Sequence[T], order: Order) -> tuple[T, ...]:
    """Per-response values, from the order shown or listed to the item's order."""
    return to_places(by_place, inverse(order))
