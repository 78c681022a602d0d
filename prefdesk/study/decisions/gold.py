"""The lead's own answers: gold, which tests annotators and never leaves the lab, and adjudications."""

from collections.abc import Mapping
from typing import get_args

from msgspec import Struct
from polars import col

from prefdesk.errors import InputError
from prefdesk.records.base import Id, Key
from prefdesk.records.decisions import Adjudication, Cause, Gold
from prefdesk.records.types import Item
from prefdesk.records.verdict import Verdict
from prefdesk.study.decisions.deciding import decide, lift
from prefdesk.study.items.lookup import item_name, itself_or_parts
from prefdesk.study.rubrics import current_rubric
from prefdesk.study.study import Study
from prefdesk.study.tables.core import Ruled, tables_of
from prefdesk.study.tables.judgments import ranks_of
from prefdesk.study.tables.stored import order_of
from prefdesk.wording import listed


class GoldMarked(Struct, frozen=True):
    """`offered = marked + already_gold + sum(left_out.values())`."""

    offered: int
    marked: int
    already_gold: int
    left_out: dict[str, int]


def mark_gold(
    study: Study,
    answers: Mapping[Id, Verdict],
    *,
    reason: str = "",
    who: str = "",
    reasons: Mapping[Id, str] | None = None,
) -> GoldMarked:
    """Make answers, in each item's order, gold under the current rubric. Each may have its own reason."""
    with study.change():
        rubric = current_rubric(study)
        left_out: dict[str, int] = {}
        gold, items = [], study.pack.get_many(answers, Item)
        for item, verdict in answers.items():
            if why := _unfit(study, items[item], verdict, rubric):
                left_out[why] = left_out.get(why, 0) + 1
            else:
                why = (reasons or {}).get(item) or reason
                gold.append(Gold(target=item, verdict=verdict, rubric=rubric, reason=why, who=who))
        marked = len(decide(study, gold))
    return GoldMarked(len(answers), marked, len(gold) - marked, left_out)


def unmark_gold(study: Study, item: Id, *, reason: str = "", who: str = "") -> None:
    """An item's mark, or else those on its parts."""
    marks = [study.rulings.gold[id_] for id_ in itself_or_parts(study, item, study.rulings.gold)]
    if not lift(study, marks, reason=reason, who=who):
        raise InputError(f"The item {item_name(study, item)} has no gold mark of its own.")


def adjudicate(
    study: Study, item: Id, verdict: Verdict, *, cause: Cause, reason: str, who: str, as_gold: bool = False
) -> None:
    """Give an item its final answer, in the item's order. The raw votes stay."""
    if cause not in get_args(Cause):
        raise InputError(f"{cause!r} is not a cause. Choose from {listed(get_args(Cause))}.")
    if not (reason.strip() and who.strip()):
        raise InputError("An adjudication needs a reason, and who made it.")
    with study.change():
        decide(study, [Adjudication(target=item, verdict=verdict, cause=cause, reason=reason, who=who)])
        if as_gold and (unfit := mark_gold(study, {item: verdict}, reason=reason, who=who).left_out):
            raise InputError(f"This answer cannot be gold: {listed(unfit)}.")


def answers_of_annotator(study: Study, annotator: Key) -> dict[Id, Verdict]:
    """By the item that each was given on, which may be a part of another."""
    tables = tables_of(study)
    own = (
        col("person").eq_missing(tables.person(annotator)),
        col("standing") == "counted",
        col("by") != "model",
    )
    rows = tables.judgments.filter(own)
    whole = tables.items[rows["item"]]["id", "size"].iter_rows()
    answers = {}
    for (item, size), picks, (_, judgment) in zip(
        whole, rows["picks"], tables.read_judgments(rows), strict=True
    ):
        if len(picks) == size:
            answers[item] = judgment.verdict
        else:
            answers[judgment.item] = judgment.verdict.placed(ranks_of(order_of(picks)))
    return answers


def answers_of_adjudications(study: Study) -> dict[Id, Verdict]:
    """Where reasonable people disagree there is no right answer to test them on."""
    by_item: dict[int, list[Ruled]] = {}
    for ruled in tables_of(study).adjudications:
        by_item.setdefault(ruled.item, []).append(ruled)

    def is_disputed(ruled: Ruled) -> bool:
        return isinstance(ruled.ruling, Adjudication) and ruled.ruling.cause == "disagreement"

    def stands(ruled: Ruled) -> bool:
        """A later ruling on only a part becomes gold after it, and prevails there."""
        later = [each for each in by_item[ruled.item] if each.overrules(ruled)]
        whole = set(ruled.answer.responses)
        return not any(is_disputed(each) or whole <= set(each.answer.responses) for each in later)

    offered = (each for own in by_item.values() for each in own if stands(each) and not is_disputed(each))
    return {each.ruling.target: each.ruling.verdict for each in offered}


def _unfit(study: Study, item: Item, verdict: Verdict, rubric: Id) -> str:
    if verdict.abstain or verdict == Verdict():
        return "no verdict"
    if item.identical:
        return "identical responses"
    form = study.rubrics[rubric].form
    if verdict.strength == 0 and form.points % 2 == 0:
        return "a tie, which the scale does not offer"
    return ""
