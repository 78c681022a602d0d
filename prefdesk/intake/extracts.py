"""Reading only the prompts of a file, or only its answers, for commands that make use of them."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from prefdesk.errors import InputError
from prefdesk.files import StrPath
from prefdesk.intake.mapping.columns import bare
from prefdesk.intake.mapping.fields import TEXT_FIELDS
from prefdesk.intake.mapping.guesses import GOLD_COLUMNS, LABEL_FIELDS
from prefdesk.intake.parse.comparisons import Comparison, ComparisonReader, Slices, Subject
from prefdesk.intake.parse.generations import opening_and_follow_ups
from prefdesk.intake.parse.problems import Problem, RowError
from prefdesk.intake.parse.rows import Reading
from prefdesk.intake.parse.votes import Vote
from prefdesk.intake.passes import row_reader
from prefdesk.intake.read.cells import Row
from prefdesk.intake.read.sources import table_of
from prefdesk.options.imports import ImportOptions
from prefdesk.progress import Progress, silent
from prefdesk.records.base import Id, Record
from prefdesk.records.codec import Encoded
from prefdesk.records.types import Message, Prompt
from prefdesk.records.verdict import Verdict
from prefdesk.study.study import Study


class SourcePrompt(Struct, frozen=True):
    """`follow_ups` are the user's later turns, each to be asked once the one before has been answered."""

    row: int
    prompt: Prompt
    follow_ups: tuple[Message, ...]
    source_id: str
    slices: Slices
    conversation: str


class Prompts(Struct, frozen=True):
    """`skipped` is empty unless bad rows are skipped."""

    file_hash: str
    prompts: Sequence[SourcePrompt]
    skipped: Sequence[Problem]


class Answer(Struct, frozen=True):
    """The verdict is in the item's order, on a scale of `points`."""

    row: int
    item: Id
    verdict: Verdict
    points: int
    reason: str


class Answers(Struct, frozen=True):
    """One answer per item. Add `records` to the pack first: they are the items that it lacks."""

    answers: Sequence[Answer]
    records: Sequence[Record | Encoded]
    new_items: int
    unanswered: int
    skipped: Sequence[Problem]


def read_prompts(
    source: StrPath, options: ImportOptions | None = None, progress: Progress = silent
) -> Prompts:
    """The prompts of a file in any layout, row by row. Its responses and labels are passed over."""
    options = options or ImportOptions()
    table = table_of(source, options, progress)
    table.scan()
    reading = Reading(table, options)
    fields = reading.mapping.names.keys()
    if "prompt" in fields and fields & TEXT_FIELDS == {"response_a"}:
        # Beside a question, a lone answer is its key rather than a response, and stays as a slice.
        reading = Reading(table, replace(options, maps=(*options.maps, ("response_a", ""), ("choice", ""))))
    reader = ComparisonReader(table, reading.mapping)

    def read(row: Row) -> Comparison:
        comparison = reader.read(row)
        if not comparison.prompt:
            raise RowError("it has no prompt; name its column with --map prompt=COLUMN")
        return comparison

    prompts = []
    for number, parts in reading.each(read, progress):
        opening, follow_ups = opening_and_follow_ups(parts[0].prompt)
        facts = parts[0].source_id, parts[0].slices, parts[0].conversation
        prompts.append(SourcePrompt(number, Prompt(opening, parts[0].tools), follow_ups, *facts))
    reading.require_good(has_votes=False)
    return Prompts(table.hash, prompts, reading.problems)


def read_answers(
    study: Study, source: StrPath, options: ImportOptions | None = None, progress: Progress = silent
) -> Answers:
    """The known answers in a file of any layout: its references, or else the labels that agree."""
    options = options or ImportOptions()
    table = table_of(source, options, progress)
    table.scan()
    named = [column for column in table.columns if bare(column) in GOLD_COLUMNS]
    if named and not any(field in LABEL_FIELDS for field, _ in options.maps):
        options = replace(options, maps=(*options.maps, ("reference", named[0]), ("choice", "")))
    reading = Reading(table, options)
    if reading.mapping.kind in ("generations", "prompts"):
        raise InputError(f"{table.name} holds no answers. Name their column with --map choice=COLUMN.")
    answers: dict[Id, Answer] = {}
    brought: dict[Id, Subject] = {}
    disputed: set[Id] = set()
    unanswered = 0
    for number, parts in reading.each(row_reader(study, reading), progress):
        found = [
            (subject, _answer(number, subject, vote)) for subject, votes in parts for vote in _telling(votes)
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
        raise InputError(f"{table.name} holds no answers. Name their column with --map choice=COLUMN.")
    held = study.pack.holds(subject.item for subject in agreed)
    new = [subject for subject in agreed if subject.item not in held]
    records = [each for one in new for each in (*one.texts, *one.generators, one.listing) if each is not None]
    return Answers([answers[each.item] for each in agreed], records, len(new), unanswered, reading.problems)


def _telling(votes: Sequence[Vote]) -> list[Vote]:
    """The votes of the most trusted kind that gives a verdict."""
    given = [vote for vote in votes if vote.verdict != Verdict() and not vote.verdict.abstain]
    kinds = ([vote for vote in given if vote.by == by] for by in ("reference", "person", "model"))
    return next(filter(None, kinds), [])


def _answer(row: int, subject: Subject, vote: Vote) -> Answer:
    return Answer(row, subject.item, vote.verdict.stored(subject.order), vote.points, vote.rationale)
