"""What judges and checks are asked: the very items that people would be, so that routing can join the two."""

from collections import Counter
from collections.abc import Iterator

from prefdesk.options.rounds import Slices
from prefdesk.progress import Progress
from prefdesk.records.base import Id, Key, Record
from prefdesk.records.codec import short
from prefdesk.records.rubric import Form
from prefdesk.records.types import Annotator, Judgment, Prompt, Response, annotator_named
from prefdesk.records.verdict import Order, to_places
from prefdesk.rounds.questions import Question, askable, derived_listings
from prefdesk.rounds.slices import slice_test
from prefdesk.study.study import Study

Latest = dict[tuple[Id, Order], tuple[Id, Judgment]]
"""A judge's last judgment, with its id, for each item and order shown."""


def questions_for(
    study: Study, form: Form, where: Slices, left_out: Counter[str], progress: Progress
) -> list[Question]:
    """The questions in the order of their ids. Counts the rest in `left_out`, by reason."""
    inside, found = slice_test(study, where, all), []
    for question in sorted(askable(study, form, left_out, progress, in_cells=False), key=lambda q: q.item):
        if not inside(question.source):
            left_out["outside the chosen slices"] += 1
        elif study.items[question.source].identical:
            left_out["with identical responses"] += 1
        else:
            found.append(question)
    return found


def with_texts(study: Study, questions: list[Question]) -> Iterator[tuple[Question, Prompt, list[Response]]]:
    """Each question with its prompt, and its responses in the order of its item."""
    contents = study.contents([question.source for question in questions])
    for question, (_, content) in zip(questions, contents, strict=True):
        responses = to_places(content.responses, question.picks) if question.picks else content.responses
        yield question, content.prompt, list(responses)


def records_of(study: Study, question: Question) -> list[Record]:
    """What the pack needs before it can hold a judgment on a question that is cut from a larger item."""
    return [*question.records, *derived_listings(study, question)] if question.records else []


def judge_named(title: str, settings: Id) -> Annotator:
    """A judge's name ends in the hash of its settings, so that any change makes another judge."""
    return annotator_named(f"{title}-{short(settings)[:6]}")


def latest_judgments(study: Study, judge: Key) -> Latest:
    sittings = {id_ for id_, sitting in study.sittings.items() if sitting.annotator == judge}
    read = study.pack.read_mentioning(Judgment, sittings) if sittings else ()
    own = {id_: judgment for id_, judgment in read if judgment.sitting in sittings}
    revised = {judgment.supersedes for judgment in own.values()}
    return {(each.item, each.shown): (id_, each) for id_, each in sorted(own.items()) if id_ not in revised}
