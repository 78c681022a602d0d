"""Which of one annotator's judgments stands. The tables have the same rule for whole columns."""

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

from prefdesk.records.base import Id
from prefdesk.records.types import Judgment

Q = TypeVar("Q", bound=Hashable)


def latest_judgments(own: Iterable[tuple[Id, Judgment]], question: Callable[[Judgment], Q]) -> dict[Q, Id]:
    """For each question, of the judgments that none supersedes: the greatest time, then the greatest id."""
    found = sorted((each.time, id_, question(each), each.supersedes) for id_, each in own)
    revised = {earlier for *_, earlier in found}
    return {asked: id_ for _, id_, asked, _ in found if id_ not in revised}
