"""Joining the responses of several models to one prompt into one item."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import zip_longest
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from prefdesk.errors import InputError, Remedy
from prefdesk.intake.mapping.fields import unknown_layout
from prefdesk.intake.parse.comparisons import UNKNOWN, Comparison, ComparisonReader, Subject, subject_of
from prefdesk.intake.parse.messages import Turns, divided, up_to_turn, user_turns
from prefdesk.intake.parse.problems import RowError, name_column, quoted
from prefdesk.intake.parse.rows import TableReading
from prefdesk.intake.parse.votes import RowVote, VoteReader
from prefdesk.intake.read.cells import Row, text_of
from prefdesk.intake.read.tables import Table
from prefdesk.progress import Progress
from prefdesk.records.base import MAX_RESPONSES
from prefdesk.records.types import Message


class Generation(Struct, frozen=True, gc=False):
    """One response, with the file and the row that it stands in. Its votes are ratings."""

    file: int
    row: int
    comparison: Comparison
    votes: Sequence[RowVote]
    by_turn: bool

    @property
    def conversation(self) -> Turns:
        return (*self.comparison.prompt, *self.comparison.responses[0])


def read_generations(readings: Sequence[TableReading], progress: Progress) -> list[Generation]:
    """The responses in files of generations, with their prompts from any files of questions among them."""
    questions: dict[str, Comparison] = {}
    for reading in readings:
        if reading.mapping.kind == "prompts":
            if all(each.mapping.kind == "prompts" for each in readings):
                raise unknown_layout(
                    reading.table,
                    "holds prompts but no responses or preferences. Import the models' answers with it",
                    Remedy("To make responses", command="generate"),
                )
            rows = reading.each(ComparisonReader(reading.table, reading.mapping).read, progress)
            questions.update((each.source_id, each) for _, parts in rows for each in parts if each.source_id)
    generations = []
    models = _model_names([each.table for each in readings if each.mapping.kind == "generations"])
    for file, reading in enumerate(readings):
        if reading.mapping.kind == "generations":
            table, mapping = reading.table, reading.mapping
            readers = (
                ComparisonReader(table, mapping, models[table.name]),
                VoteReader(table, mapping, reading.options.annotator),
            )
            for number, parts in reading.each(partial(_generated, *readers, questions), progress):
                found = (each for part in parts for each in part)
                generations += [Generation(file, number, *each, mapping.layout.by_turn) for each in found]
    return generations


def group_subjects(
    group: Sequence[Generation], readings: Sequence[TableReading]
) -> Iterator[tuple[list[Generation], Subject, list[RowVote]]]:
    """A row that repeats another adds no response, and stays counted as already there."""
    distinct = {(*each.comparison.generators, each.conversation): each for each in reversed(group)}
    kept = set(map(id, distinct.values()))
    try:
        found = [
            (present, subject_of(joined), votes)
            for present, joined, votes in items_of([each for each in group if id(each) in kept])
        ]
    except RowError as error:
        for file, row in {(each.file, each.row) for each in group}:
            readings[file].refuse(row, error)
    else:
        yield from found


def _model_names(tables: Sequence[Table]) -> dict[str, str]:
    """Where several files must be told apart, a file's name or else its folder's stands for its model."""
    stems = Counter(table.stem for table in tables)
    names = {
        each.name: each.stem
        if stems[each.stem] == 1 or each.in_memory
        else Path(each.name).absolute().parent.name
        for each in tables
    }
    return names if len(names) > 1 else dict.fromkeys(names, "")


def _generated(
    comparisons: ComparisonReader, votes: VoteReader, questions: dict[str, Comparison], row: Row
) -> list[tuple[Comparison, list[RowVote]]]:
    comparison = comparisons.read(row)
    if not comparison.prompt and not questions:
        raise InputError(
            f"{comparisons.file} holds answers but not their prompts. Import the questions together with it.",
            name_column("prompt"),
        )
    return [(each, votes.read(row, 1)) for each in singles(comparison, questions.get(comparison.source_id))]


def singles(comparison: Comparison, question: Comparison | None) -> Iterator[Comparison]:
    """Each response of a row alone, with what a file of questions says under the same id."""
    asked = comparison.prompt or (question.prompt if question else ())
    if not asked:
        raise RowError(f"no prompt has the id {quoted(comparison.source_id)}; give the file of questions too")
    slices = tuple(sorted(dict((*(question.slices if question else ()), *comparison.slices)).items()))
    for place, response in enumerate(comparison.responses):
        prompt, answer = (asked, response) if comparison.prompt else _interleaved(asked, response)
        mine = slice(place, place + 1)
        per_response = {"generators": comparison.generators[mine], "scores": comparison.scores[mine]}
        yield replace(
            comparison, prompt=prompt, responses=[answer], slices=slices, details=(), **per_response
        )


def opening_and_follow_ups(prompt: Turns) -> tuple[Turns, Turns]:
    """User messages in a row at the end of a prompt are the first question and those that follow it."""
    end = len(prompt)
    while end > 1 and prompt[end - 1].role == prompt[end - 2].role == "user":
        end -= 1
    return prompt[:end], prompt[end:]


def grouped(generations: Sequence[Generation]) -> list[list[Generation]]:
    """The responses to each prompt, in an order that does not depend on that of the files."""
    groups: dict[object, list[Generation]] = {}
    for each in generations:
        # Conversations part after the first answer, so they meet on what the user said.
        asked = up_to_turn(each.conversation, 1)[:-1] if each.by_turn else each.comparison.prompt
        source_id = each.comparison.source_id if each.by_turn else ""
        groups.setdefault((asked, each.comparison.tools, source_id), []).append(each)
    return [sorted(group, key=lambda each: each.comparison.model) for group in groups.values()]


def items_of(group: Sequence[Generation]) -> Iterator[tuple[list[Generation], Comparison, list[RowVote]]]:
    """A group's item, or one for each turn, with the generations in it and their ratings."""
    if len(group) > MAX_RESPONSES:
        raise RowError(f"its prompt has {len(group)} responses, over the limit of {MAX_RESPONSES}")
    if not group[0].by_turn:
        yield list(group), _joined(group, [each.conversation for each in group], 0), _ratings(group)
        return
    for turn in range(1, max(user_turns(each.conversation) for each in group) + 1):
        present = [each for each in group if user_turns(each.conversation) >= turn]
        yield present, _joined(present, [up_to_turn(each.conversation, turn) for each in present], turn), []


def _joined(group: Sequence[Generation], conversations: list[Turns], turn: int) -> Comparison:
    each = [generation.comparison for generation in group]
    prompt, responses = (
        divided(conversations) if turn else (each[0].prompt, [one.responses[0] for one in each])
    )
    shared = set.intersection(*(set(one.slices) for one in each))
    details = [text_of(own) if (own := dict(sorted(set(one.slices) - shared))) else "{}" for one in each]
    scores = [one.scores[0] if one.scores else "" for one in each]
    return Comparison(
        prompt,
        responses,
        each[0].tools,
        min(one.source_id for one in each),
        [(*one.generators, UNKNOWN)[0] for one in each] if any(one.generators for one in each) else (),
        scores if any(scores) else (),
        details if set(details) != {"{}"} else (),
        tuple(sorted(shared | ({("turn", str(turn))} if turn else set()))),
        min(one.conversation for one in each),
    )


def _ratings(group: Sequence[Generation]) -> list[RowVote]:
    """Ratings that were given response by response, as votes on the whole item."""
    raters: dict[tuple[str, str], list[list[RowVote]]] = {}
    for place, generation in enumerate(group):
        for vote in generation.votes:
            raters.setdefault((vote.by, vote.who), [[] for _ in group])[place].append(vote)
    votes = []
    for side_by_side in (found for places in raters.values() for found in zip_longest(*places)):
        ratings = tuple(vote.ratings[0] if vote and vote.ratings else {} for vote in side_by_side)
        checked = tuple(vote.checked[0] if vote and vote.checked else () for vote in side_by_side)
        first = next(filter(None, side_by_side))
        votes.append(replace(first, shown=(), ratings=ratings, checked=checked if first.checked else ()))
    return votes


def _interleaved(asked: Turns, answers: Turns) -> tuple[Turns, Turns]:
    opening, follow_ups = opening_and_follow_ups(asked)
    if len(answers) > len(follow_ups) + 1:
        raise RowError(f"it has {len(answers)} answers to {len(follow_ups) + 1} questions")
    rest: list[Message] = [answers[0]]
    for question, answer in zip(follow_ups, answers[1:], strict=False):
        rest += [question, answer]
    return opening, tuple(rest)
