"""Verdicts as the lead types and reads them, with responses called a, b, c in the order listed."""

from collections.abc import Sequence
from typing import TypeVar

from msgspec.structs import replace

from prefdesk.errors import InputError
from prefdesk.records.base import Id
from prefdesk.records.rubric import Form
from prefdesk.records.types import Judgment
from prefdesk.records.verdict import Order, Verdict
from prefdesk.records.words import LETTERS, describe, letter, parse_ranking
from prefdesk.study.study import Study
from prefdesk.study.tables.core import tables_about
from prefdesk.study.tables.judgments import Answer

T = TypeVar("T")

MAX_STRENGTH = 4


def typed_verdict(study: Study, item: Id, typed: str, strength: int = 1) -> Verdict:
    """From `a`, `b`, `tie`, `good`, `bad`, the best of many or a ranking (`c>a=b`), to the item's order."""
    if strength not in range(1, MAX_STRENGTH + 1):
        raise InputError(f"A strength runs from 1 to {MAX_STRENGTH}. The answer says which side is better.")
    order = tables_about(study, [item]).listed_order(item)
    letters, text = LETTERS[: len(order)], "".join(str(typed).lower().split())
    strengths = {"a": -strength, "tie": 0, "b": strength}
    if len(order) == 1 and text in ("good", "bad"):
        return Verdict(good=text == "good")
    if len(order) == 2 and text in strengths:
        return Verdict(strength=strengths[text]).stored(order)
    if len(order) > 2 and text in list(letters):
        return Verdict(best=letters.index(text)).stored(order)
    if len(order) > 2 and (ranks := parse_ranking(text, len(order))):
        return Verdict(ranks=ranks).stored(order)
    many = f"a letter from a to {letters[-1]}, or a ranking such as '{'>'.join(reversed(letters))}'"
    wanted = {1: "good or bad", 2: "a, b or tie"}.get(len(order), many)
    raise InputError(f"{typed!r} is no answer to this item. Give {wanted}.")


def lettered(responses: Order, order: Order) -> tuple[Order, str]:
    """For some of an item's `responses`: their own order within the item's `order`, and their letters."""
    places = [place for place, index in enumerate(order) if index in responses]
    letters = "".join(map(letter, places)) if len(responses) < len(order) else LETTERS
    return tuple(responses.index(order[place]) for place in places), letters


def answer_words(
    answer: Answer, order: Order, *, points: int = 0, form: Form | None = None, capitals: bool = False
) -> str:
    """An answer, with the item's responses called a, b, c in this order."""
    own, letters = lettered(answer.responses, order)
    words = describe(
        answer.verdict.placed(own), points=points, form=form, letters=letters.upper() if capitals else letters
    )
    return words[0].upper() + words[1:] if capitals else words


def by_place(judgment: Judgment, responses: Order, order: Order) -> Judgment:
    """A judgment on some `responses`, by place in the item's `order`. Its verdict goes by those alone."""
    verdict = judgment.verdict.placed(lettered(responses, order)[0])
    if len(responses) == len(order):
        return replace(judgment.placed(order), verdict=verdict)

    def widened(values: Sequence[T], nothing: T) -> tuple[T, ...]:
        return (
            tuple(dict(zip(responses, values, strict=True)).get(index, nothing) for index in order)
            if values
            else ()
        )

    return replace(
        judgment,
        verdict=verdict,
        shown=tuple(order.index(responses[index]) for index in judgment.shown),
        checked=widened(judgment.checked, ()),
        ratings=widened(judgment.ratings, {}),
        spans=tuple(replace(span, response=order.index(responses[span.response])) for span in judgment.spans),
        read_to_end=widened(judgment.read_to_end, False),
    )
