"""A verdict in words, and a ranking from words. Responses are called a, b, c by place."""

import re
from collections.abc import Callable
from string import ascii_lowercase

from prefdesk.records.base import MAX_RESPONSES
from prefdesk.records.rubric import Form
from prefdesk.records.verdict import Verdict

LETTERS = ascii_lowercase[:MAX_RESPONSES]
_PLACES = {name: place for place, name in enumerate(LETTERS)}


def letter(place: int) -> str:
    return LETTERS[place]


def describe(placed: Verdict, *, points: int = 0, form: Form | None = None, letters: str = LETTERS) -> str:
    """A verdict by place: in the words of its `form`, or else with its strength out of the scale's `points`.

    Where it speaks of only some of an item's responses, `letters` has exactly theirs, and each is named.
    """
    named = " and ".join(letters) if len(letters) < MAX_RESPONSES else ""
    if placed.abstain:
        reasons = {each.key: each.label for each in form.abstain} if form else {}
        reason = reasons.get(placed.abstain, placed.abstain.replace("_", " "))
        return f"abstained{f' on {named}' if named else ''} ({reason})"
    if placed.strength:
        winner, loser = letters[placed.strength > 0], letters[placed.strength < 0]
        than = f" than {loser}" if named else ""
        if form and abs(placed.strength) <= form.points // 2 > 1:
            return f"{winner} is {form.degree(placed.strength)} better{than}"
        degree = f" by {abs(placed.strength)} of {points // 2}" if points > 3 else ""
        return f"{winner} is better{than}{degree}"
    if placed.strength == 0:
        return f"{named} {'both bad' if placed.both_bad else 'tie'}".lstrip()
    if placed.ranks:
        tiers = (
            [letters[at] for at, rank in enumerate(placed.ranks) if rank == tier]
            for tier in sorted(set(placed.ranks))
        )
        return " > ".join(map(" = ".join, tiers))
    if placed.best is not None:
        return f"{letters[placed.best]} is best"
    if placed.good is None:
        return "no verdict"
    return f"{named and f'{named} is '}{'good' if placed.good else 'bad'}"


def parse_ranking(
    text: str, responses: int, place_of: Callable[[str], int | None] = _PLACES.get
) -> tuple[int, ...]:
    """`b > a = c` or `c = a < b` as a rank for each place; empty unless it names every response once."""
    best_first = re.split(">+", text) if ">" in text else re.split("<+", text)[::-1]
    tiers = [[place_of(name.strip()) for name in tier.split("=")] for tier in best_first]
    ranks = {place: rank for rank, tier in enumerate(tiers, 1) for place in tier}
    complete = sum(map(len, tiers)) == responses and ranks.keys() == set(range(responses))
    return tuple(ranks[place] for place in range(responses)) if complete else ()
