"""An item laid out for the lead to read: its texts in one order, and each answer to it in words."""

from collections import Counter
from typing import Any

import polars as pl
from msgspec import Struct
from polars import col

from prefdesk.records.base import Id
from prefdesk.records.rubric import Form
from prefdesk.records.types import Judgment, Note, Source, Span
from prefdesk.records.verdict import IN_ORDER, Order, to_places
from prefdesk.records.words import letter
from prefdesk.study.items.answers import answer_words, by_place
from prefdesk.study.pieces import nameless
from prefdesk.study.rubrics import latest_rubrics
from prefdesk.study.study import Content, Study
from prefdesk.study.tables.core import Tables, tables_about
from prefdesk.study.tables.judgments import ANONYMOUS, STANDINGS
from prefdesk.study.tables.stored import order_of

_ALIASES: dict[Source, str] = {
    "person": "Annotator",
    "reference": "Source label",
    "model": "LLM judge",
    "check": "Automatic check",
}


class CaseAnswer(Struct, frozen=True):
    """One judgment, by place. `alias` stands in for the name, and `aside` says why it does not count."""

    name: str
    alias: str
    words: str
    aside: str
    marks: list[str]
    spans: list[Span]
    rationale: str
    rewrite: str
    their_letters: str
    """The order in which a rationale's author saw the responses, if it was another."""


class Case(Struct, frozen=True):
    """All that is given per response is by place in `order`. `form` is the one to rule in."""

    item: Id
    order: Order
    content: Content
    form: Form
    models: list[str]
    answers: list[CaseAnswer]
    gold: str
    ruling: str
    excluded: bool


def case_of(study: Study, item: Id, *, blind: bool) -> Case:
    """As listed or, if `blind`, with nameless texts in the item's own order, which tells nothing."""
    tables = tables_about(study, [item])
    content, number = study.content(item), tables.number(item)
    order = IN_ORDER[: len(content.responses)] if blind else tables.listed_order(item)
    if blind:
        prompt, responses = nameless(content.prompt, content.responses)
        content = Content(prompt, tuple(responses))
    rows = tables.judgments_on(number).filter(col("standing") != "withdrawn")
    rows = rows.sort(col("standing") != "counted", "judgment")
    judgments = [judgment for _, judgment in tables.read_judgments(rows)]
    notes = study.pack.get_many({judgment.note for judgment in judgments} - {""}, Note)
    form, first = _ruling_form(study, len(order)), tables.items["first_response"][number]
    gold, ruling = (
        "; ".join(
            answer_words(each.answer, order, form=form, capitals=True) for each in made if each.item == number
        )
        for made in (tables.gold, tables.adjudications)
    )
    return Case(
        item,
        order,
        Content(content.prompt, to_places(content.responses, order)),
        form,
        [tables.response_models[first + index] or "" for index in order],
        [
            _answer(tables, row, judgment, order, notes.get(judgment.note, Note("")), alias)
            for row, judgment, alias in zip(
                rows.iter_rows(named=True), judgments, _aliases(rows), strict=True
            )
        ],
        gold,
        ruling,
        item in study.rulings.excluded("item"),
    )


def _capital(place: int) -> str:
    return letter(place).upper()


def _ruling_form(study: Study, responses: int) -> Form:
    """The rubric's scale for a pair, and else what suits the number of responses."""
    forms = [study.rubrics[id_].form for id_ in latest_rubrics(study)]
    scale = forms[-1].scale if forms and forms[-1].ask == "pair" else "arena"
    return Form("single" if responses == 1 else "pair" if responses == 2 else "ranking", scale)


def _aliases(judgments: pl.DataFrame) -> list[str]:
    """Numbers go by this item's judgment ids, so that one cannot be followed from item to item."""
    seen: Counter[Source] = Counter()
    numbers: dict[tuple[int, int], int] = {}
    aliases = []
    for judgment, person, by in judgments["judgment", "person", "by"].iter_rows():
        who = person, judgment * (person == ANONYMOUS)
        if who not in numbers:
            seen[by] += 1
            numbers[who] = seen[by]
        aliases.append(_ALIASES[by] + ("" if by == "reference" else f" {numbers[who]}"))
    return aliases


def _answer(
    tables: Tables, row: dict[str, Any], judgment: Judgment, order: Order, note: Note, alias: str
) -> CaseAnswer:
    study, answer, listed = (
        tables.study,
        tables.answers[row["answer"]],
        order_of(tables.items["order"][row["item"]]),
    )
    sitting, placed = study.sittings[judgment.sitting], by_place(judgment, answer.responses, order)
    form = study.rubrics[sitting.rubric].form if sitting.rubric else None
    labels = {box.key: box.label for box in form.checkboxes} if form else {}
    labels |= {rating.key: rating.label for rating in form.ratings} if form else {}
    marks = [
        f"{_capital(place)}: {labels.get(key, key)}"
        for place, keys in enumerate(placed.checked)
        for key in keys
    ]
    marks += [
        f"{_capital(place)}: {labels.get(key, key)} {score}"
        for place, scores in enumerate(placed.ratings)
        for key, score in scores.items()
    ]
    theirs = placed.shown or tuple(order.index(index) for index in listed if index in answer.responses)
    return CaseAnswer(
        name=alias if sitting.by == "reference" else study.name_of(study.rulings.person(sitting.annotator)),
        alias=alias,
        words=answer_words(answer, order, points=sitting.points, form=form, capitals=True),
        aside="" if row["standing"] == "counted" else STANDINGS[row["standing"]],
        marks=marks,
        spans=list(placed.spans),
        rationale=note.rationale,
        rewrite=note.rewrite,
        their_letters=", ".join(map(_capital, theirs))
        if note.rationale and theirs != IN_ORDER[: len(theirs)]
        else "",
    )
