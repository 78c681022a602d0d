"""The pass that each kind of table needs: texts of its own, an id to join by, or other files to join with."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from pathlib import Path

from prefdesk.errors import InputError
from prefdesk.intake.delivering import Delivering
from prefdesk.intake.mapping.fields import Mapping, unknown_layout
from prefdesk.intake.mapping.guesses import LABEL_FIELDS, VOTE_FIELDS
from prefdesk.intake.outcomes import ImportedTable
from prefdesk.intake.parse.comparisons import Comparison, ComparisonReader, Subject, subject_of
from prefdesk.intake.parse.generations import Generation, grouped, items_of, singles
from prefdesk.intake.parse.joins import Finder
from prefdesk.intake.parse.problems import RowError
from prefdesk.intake.parse.returned_sheets import SheetReader
from prefdesk.intake.parse.rows import Reading
from prefdesk.intake.parse.votes import Vote, VoteReader
from prefdesk.intake.read.cells import Row
from prefdesk.intake.read.tables import Table
from prefdesk.progress import Progress
from prefdesk.records.base import Id
from prefdesk.study.study import Study
from prefdesk.wording import counted

RowReader = Callable[[Row], tuple[Subject, list[Vote]]]


def row_reader(study: Study | None, reading: Reading, generations: Sequence[Comparison] = ()) -> RowReader:
    table, mapping, annotator = reading.table, reading.mapping, reading.options.annotator
    if study is None and mapping.kind != "items":
        raise InputError(f"{table.name} has labels but no texts. Open the project that holds its items.")
    if study and mapping.kind == "sheet":
        return SheetReader(study, table, mapping, annotator).read
    comparisons, votes = ComparisonReader(table, mapping), VoteReader(table, mapping, annotator)
    finder = Finder(study, comparisons, generations) if study and mapping.kind == "labels" else None

    subject_in = finder.subject if finder else lambda row: subject_of(comparisons.read(row))
    if "choice" in mapping.names:
        subject_in = _once_per_run(subject_in, mapping)

    def read(row: Row) -> tuple[Subject, list[Vote]]:
        subject = subject_in(row)
        return subject, votes.read(row, len(subject.order))

    return read


def deliver_rows(
    study: Study,
    reading: Reading,
    generations: Sequence[Comparison],
    alongside: Collection[Id],
    progress: Progress,
) -> ImportedTable:
    """A table whose rows each stand by themselves."""
    delivering = Delivering(study, reading)
    needs_label = {"sheet": "unanswered", "labels": "no label"}.get(reading.mapping.kind)
    for number, parts in reading.each(row_reader(study, reading, generations), progress):
        if needs_label and not any(votes for _, votes in parts):
            reading.left_out[needs_label] += 1
        elif not reading.is_refused:
            for subject, votes in parts:
                delivering.add(number, subject, votes)
    progress("Saving", 0, 0)
    return delivering.finish(alongside)


def read_generations(readings: Sequence[Reading], progress: Progress) -> list[Generation]:
    """The responses in files of generations, with their prompts from any files of questions among them."""
    questions: dict[str, Comparison] = {}
    for reading in readings:
        if reading.mapping.kind == "prompts":
            if all(each.mapping.kind == "prompts" for each in readings):
                raise unknown_layout(
                    reading.table,
                    "holds prompts but no responses or preferences. Make responses with 'prefdesk generate', "
                    "or name the models' answer files in the same command",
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


def deliver_generations(
    study: Study, readings: Sequence[Reading], generations: Sequence[Generation], *, texts_only: bool
) -> list[ImportedTable]:
    """With `texts_only`, these files only lend texts to the pairs that a file of votes names."""
    rows: list[list[tuple[int, Subject, list[Vote]]]] = [[] for _ in readings]
    alone = 0
    for group in () if texts_only else grouped(generations):
        for present, subject, votes in _subjects(group, readings):
            alone += len(present) == 1
            for place, each in enumerate(present):
                rows[each.file].append((each.row, subject, [] if place else votes))
    outcomes: list[ImportedTable] = []
    arrived: set[Id] = set()
    for reading, its_rows in zip(readings, rows, strict=True):
        delivering = Delivering(study, reading)
        for row in sorted(its_rows, key=lambda row: row[0]):
            delivering.add(*row)
        if texts_only or reading.mapping.kind == "prompts":
            lent = "lent its texts to the votes" if texts_only else "lent its prompt to the answers"
            reading.left_out[lent] = reading.rows - len(reading.problems)
        elif alone and not outcomes:
            delivering.notes.append(
                f"{counted(alone, 'item')} with one response and nothing to compare it with. "
                "For pairs, name each model's file in the same command."
            )
        outcomes.append(delivering.finish(arrived=arrived))
    return outcomes


def _once_per_run(subject_in: Callable[[Row], Subject], mapping: Mapping) -> Callable[[Row], Subject]:
    """The votes on one item mostly stand in a row, and their texts need to be read only once."""
    fields = (
        columns for field, columns in mapping.fields.items() if field not in (*LABEL_FIELDS, *VOTE_FIELDS)
    )
    names = [column.path[0] for columns in (*fields, mapping.slices.values()) for column in columns]
    last: tuple[list[object], Subject] | None = None

    def remembering(row: Row) -> Subject:
        nonlocal last
        cells = [*map(row.get, names)]
        # Python holds 1 and true to be equal, but they are two texts.
        cells += [*map(type, cells)]
        if last is None or last[0] != cells:
            last = cells, subject_in(row)
        return last[1]

    return remembering


def _model_names(tables: Sequence[Table]) -> dict[str, str]:
    """Where several files must be told apart, a file's name or else its folder's stands for its model."""
    stems = Counter(table.stem for table in tables)
    names = {
        each.name: each.stem if stems[each.stem] == 1 else Path(each.name).absolute().parent.name
        for each in tables
    }
    return names if len(names) > 1 else dict.fromkeys(names, "")


def _generated(
    comparisons: ComparisonReader, votes: VoteReader, questions: dict[str, Comparison], row: Row
) -> list[tuple[Comparison, list[Vote]]]:
    comparison = comparisons.read(row)
    if not comparison.prompt and not questions:
        raise InputError(
            f"{comparisons.file} holds answers but not their prompts. Name the file of questions in the same "
            "command, or a column with --map prompt=COLUMN."
        )
    return [(each, votes.read(row, 1)) for each in singles(comparison, questions.get(comparison.source_id))]


def _subjects(
    group: Sequence[Generation], readings: Sequence[Reading]
) -> Iterator[tuple[list[Generation], Subject, list[Vote]]]:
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
