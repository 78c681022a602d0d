"""Marking gold from a file."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from prefdesk.errors import InputError
from prefdesk.intake.mapping.columns import bare
from prefdesk.intake.mapping.guesses import GOLD_COLUMNS, LABEL_FIELDS
from prefdesk.intake.parse.comparisons import Subject
from prefdesk.intake.parse.problems import Problem, RowError, name_column
from prefdesk.intake.parse.rows import TableReading, row_reader
from prefdesk.intake.parse.votes import RowVote
from prefdesk.intake.read.sources import Importable, table_of
from prefdesk.options.imports import ImportOptions
from prefdesk.progress import Progress, silent
from prefdesk.records.base import Id, Record
from prefdesk.records.codec import Encoded
from prefdesk.records.verdict import Verdict
from prefdesk.study.decisions.gold import GoldMarked, mark_gold
from prefdesk.study.study import Study


class GoldAnswer(Struct, frozen=True):
    """The verdict is in the item's order, on a scale of `points`."""

    row: int
    item: Id
    verdict: Verdict
    points: int
    reason: str


class GoldAnswers(Struct, frozen=True):
    """One answer per item. Add `records` to the pack first: they are the items that it lacks."""

    answers: Sequence[GoldAnswer]
    records: Sequence[Record | Encoded]
    new_items: int
    unanswered: int
    skipped: Sequence[Problem]


def gold_from_file(
    study: Study,
    file: Importable,
    options: ImportOptions | None = None,
    *,
    reason: str = "",
    who: str = "",
    progress: Progress = silent,
) -> GoldMarked:
    """Mark each answer in a file or a frame as gold. Items that the pack lacks come in with it."""
    with study.change():
        read = read_answers(study, file, options, progress)
        study.add(read.records)
        answers = {answer.item: answer.verdict for answer in read.answers}
        reasons = {answer.item: answer.reason for answer in read.answers}
        marked = mark_gold(study, answers, reason=reason, who=who, reasons=reasons)
    unread = {"no answer in the row": read.unanswered, "unreadable": len(read.skipped)}
    left_out = marked.left_out | {why: count for why, count in unread.items() if count}
    return replace(marked, offered=marked.offered + sum(unread.values()), left_out=left_out)


def read_answers(
    study: Study, source: Importable, options: ImportOptions | None = None, progress: Progress = silent
) -> GoldAnswers:
    """The known answers in a file of any layout: its references, or else the labels that agree."""
    options = options or ImportOptions()
    table = table_of(source, options, progress)
    table.scan()
    named = [column for column in table.columns if bare(column) in GOLD_COLUMNS]
    if named and not any(field in LABEL_FIELDS for field, _ in options.maps):
        options = replace(options, maps=(*options.maps, ("reference", named[0]), ("choice", "")))
    reading = TableReading(table, options)
    if reading.mapping.kind in ("generations", "prompts"):
        raise InputError(f"{table.name} holds no answers.", name_column("choice", "To name their column"))
    answers: dict[Id, GoldAnswer] = {}
    brought: dict[Id, Subject] = {}
    disputed: set[Id] = set()
    unanswered = 0
    for number, parts in reading.each(row_reader(study, reading), progress):
        found = [
            (subject, _answer(number, subject, vote))
            for subject, votes in parts
            for vote in _most_trusted(votes)
        ]
        unanswered += not found
        for subject, answer in found:
            earlier = answers.setdefault(answer.item, answer)
            if not earlier.verdict.agrees_with(answer.verdict):
                reading.refuse(number, RowError(f"it gives another answer to the item of row {earlier.row}"))
                disputed.add(answer.item)
                break
            brought.setdefault(answer.item, subject)
    reading.require_good(has_votes=bool(answers))
    agreed = [subject for subject in brought.values() if subject.item not in disputed]
    if not agreed:
        raise InputError(f"{table.name} holds no answers.", name_column("choice", "To name their column"))
    held = study.pack.holds(subject.item for subject in agreed)
    new = [subject for subject in agreed if subject.item not in held]
    records = [each for one in new for each in (*one.texts, *one.generators, one.listing) if each is not None]
    return GoldAnswers(
        [answers[each.item] for each in agreed], records, len(new), unanswered, reading.problems
    )


def _most_trusted(votes: Sequence[RowVote]) -> list[RowVote]:
    """The votes of the most trusted kind that gives a verdict."""
    given = [vote for vote in votes if vote.verdict != Verdict() and not vote.verdict.abstain]
    kinds = ([vote for vote in given if vote.by == by] for by in ("reference", "person", "model"))
    return next(filter(None, kinds), [])


def _answer(row: int, subject: Subject, vote: RowVote) -> GoldAnswer:
    return GoldAnswer(row, subject.item, vote.verdict.stored(subject.order), vote.points, vote.rationale)
