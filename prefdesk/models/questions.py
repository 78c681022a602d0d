"""What judges and checks are asked: the very items that people would be, so that routing can join the two."""

from collections import Counter
from collections.abc import Collection, Iterator
from typing import NamedTuple

import polars as pl
from polars import col

from prefdesk.records.base import Id, Key
from prefdesk.records.codec import short
from prefdesk.records.latest import latest_judgments
from prefdesk.records.rubric import Form
from prefdesk.records.types import Annotator, Judgment, Prompt, Response, annotator_named
from prefdesk.records.verdict import Order, to_places
from prefdesk.rounds.questions import Questions, Unit
from prefdesk.rounds.task_items import ALIKE_WITHOUT_NAMES, TaskItem, task_items
from prefdesk.study.study import Study
from prefdesk.study.tables.core import Tables
from prefdesk.study.tables.slices import Where

Latest = dict[tuple[Id, Order], tuple[Id, Judgment]]
"""A judge's last judgment, with its id, for each item and order shown."""


class Question(NamedTuple):
    """What a judgment will name, and the row of the imported item that it is made from."""

    item: TaskItem
    source: int


def questions_for(
    tables: Tables, form: Form, where: Where, among: Collection[Id] | None = None
) -> tuple[list[Question], Unit, Counter[str]]:
    """The questions in the order of their ids, what they are on, and the count of the rest by reason."""
    questions = Questions(tables, form)
    listed = tables.items.filter(among is None or col("id").is_in(list(among or ())))["item"]
    rules = {
        "outside the chosen slices": ~questions.within(where),
        "not in the list": ~questions.on_items(listed),
        "with identical responses": col("identical"),
    }
    rows = questions.leave_out(questions.askable(), rules)
    items = list(task_items(tables, rows))
    alike = pl.Series([item is None for item in items], dtype=pl.Boolean)
    rows = questions.leave_out(rows, {ALIKE_WITHOUT_NAMES: pl.lit(alike)})
    found = sorted(map(Question, filter(None, items), rows["item"]), key=lambda each: each.item.id)
    return found, questions.unit, Counter(questions.tallies(rows)[1].left_out)


def with_texts(
    tables: Tables, questions: list[Question]
) -> Iterator[tuple[Question, Prompt, list[Response]]]:
    """Each question with its prompt, and its responses in the order of its item."""
    sources = tables.items["id"].gather([question.source for question in questions])
    for question, (_, content) in zip(questions, tables.study.contents(sources), strict=True):
        yield question, content.prompt, list(to_places(content.responses, question.item.picks))


def judge_named(title: str, settings: Id) -> Annotator:
    """A judge's name ends in the hash of its settings, so that any change makes another judge."""
    return annotator_named(f"{title}-{short(settings)[:6]}")


def earlier_judgments(study: Study, judge: Key) -> Latest:
    sittings = {id_ for id_, sitting in study.sittings.items() if sitting.annotator == judge}
    read = study.pack.read_mentioning(Judgment, sittings) if sittings else ()
    own = {id_: judgment for id_, judgment in read if judgment.sitting in sittings}
    latest = latest_judgments(own.items(), lambda judgment: (judgment.item, judgment.shown))
    return {asked: (id_, own[id_]) for asked, id_ in latest.items()}
