"""Bringing packs and tables into a project: the one function behind `import`, `merge` and the app."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress

from msgspec.structs import replace

from prefdesk.errors import InputError, joined_error
from prefdesk.files import written_beside
from prefdesk.intake.delivery import DeliveryWriter
from prefdesk.intake.mapping.saved_mapping import saved_mappings
from prefdesk.intake.outcomes import ImportedTable, Intake
from prefdesk.intake.parse.comparisons import Comparison, Subject
from prefdesk.intake.parse.generations import (
    Generation,
    group_subjects,
    grouped,
    read_generations,
)
from prefdesk.intake.parse.problems import BadRowsError, RowError, message_of
from prefdesk.intake.parse.rows import LateColumnError, TableReading, row_reader
from prefdesk.intake.parse.votes import RowVote
from prefdesk.intake.read.cells import text_of
from prefdesk.intake.read.sources import Importable, each_source, is_pack, is_path, table_of
from prefdesk.options.imports import ImportOptions
from prefdesk.progress import Progress, silent
from prefdesk.records.base import Id
from prefdesk.records.types import Item, Listing, annotator_named
from prefdesk.study.decisions.settings import describe_delivery
from prefdesk.study.decisions.withdrawal import keep_withdrawn_out
from prefdesk.study.merging.packs import merge_packs
from prefdesk.study.rubrics import add_rubric, load_rubric
from prefdesk.study.study import Study
from prefdesk.wording import counted

NO_SOURCES = (
    "Blinded packs hold no sources, gold marks or decisions, so this pack has none. Merge them into the "
    "project that issued them, or import the source files and mark the gold again before you export."
)


class _NothingStaysError(Exception):
    """Takes back a dry run, or a change in which every file was refused."""


def take_in(
    study: Study,
    sources: Importable | Sequence[Importable],
    options: ImportOptions | None = None,
    *,
    each_alone: bool = False,
    progress: Progress = silent,
) -> Intake:
    """Add one file, frame or pack, or a list of them, in one transaction.

    A refused file raises and nothing enters. With `each_alone` the others enter, and its outcome says why.
    """
    options = options or ImportOptions()
    sources = each_source(sources)
    _check(study, options, sources)
    created = not study.pack.horizon
    packs = [source for source in sources if is_pack(source)]
    others = [source for source in sources if not is_pack(source)]
    adopting = {"adopt": options.adopt, "with_decisions": options.with_decisions}
    # Where packs are all that changes, they are checked before the write lock is taken.
    only_packs = each_alone and not others and options == ImportOptions(adopt=options.adopt)
    with suppress(_NothingStaysError), nullcontext() if only_packs else study.attempt():
        merged = merge_packs(study, packs, **adopting, progress=progress)
        if not each_alone and (refusals := [each.refused for each in merged if each.refused]):
            raise joined_error(refusals)
        tables = _TableImports(study, others, options, each_alone, progress)
        intake = Intake(merged, tables.take(), created and bool(study.pack.horizon))
        if len(intake.refused) == len(sources):
            raise _NothingStaysError
        if study.pack.horizon:
            _describe(study, intake, options)
            intake = _with_rubric(study, intake, options.rubric)
        if intake.created and not others and not study.pack.ids(Listing.kind):
            intake = replace(intake, notes=[*intake.notes, NO_SOURCES])
        if others:
            keep_withdrawn_out(study)
        if options.dry_run:
            raise _NothingStaysError
        intake = replace(intake, tables=[tables.with_skipped_rows(each) for each in intake.tables])
    return intake


def _check(study: Study, options: ImportOptions, sources: Sequence[Importable]) -> None:
    if options.judge:
        _check_judge(study, options, sources)
    if options.rubric:
        load_rubric(options.rubric)
    if len(sources) > 1 and (options.name or options.price is not None):
        raise InputError("A name or a price belongs to one delivery. Bring that file in by itself.")


def _check_judge(study: Study, options: ImportOptions, sources: Sequence[Importable]) -> None:
    if not options.judge.strip():
        raise InputError("The judge needs a name.")
    if options.annotator or options.by not in (None, "model"):
        raise InputError("The rows are either a judge's or an annotator's. Name only one of the two.")
    if any(map(is_pack, sources)):
        raise InputError("A pack says itself who judged. Import the judge's rows by themselves.")
    if study.rulings.person(annotator_named(options.judge, options.vendor).key) in study.people:
        raise InputError(f"{options.judge!r} is an annotator in this study. Give the judge another name.")


def _describe(study: Study, intake: Intake, options: ImportOptions) -> None:
    """A file that answers several assignments is several deliveries, which share its price by size."""
    if not options.name and options.price is None:
        return
    deliveries = [id_ for each in intake.packs for id_ in each.deliveries]
    deliveries += [id_ for each in intake.tables for id_ in each.deliveries]
    if not deliveries:
        raise InputError("The file brings no delivery of its own, so there is nothing to name or price.")
    sizes = {id_: study.deliveries.all[id_].size for id_ in deliveries}
    for id_, size in sizes.items():
        share = None if options.price is None else options.price * (size / sum(sizes.values()))
        describe_delivery(study, id_, name=options.name, price=share)


def _with_rubric(study: Study, intake: Intake, named: str) -> Intake:
    if not named and study.rubrics:
        return intake
    if not named and all(len(item.responses) == 1 for _, item in study.pack.read(Item)):
        note = "Every item has one response, so the rubric asks whether it is good or bad."
        intake, named = replace(intake, notes=[note]), "thumbs"
    rubric = add_rubric(study, load_rubric(named or "default"))
    return replace(intake, rubric=study.rubrics[rubric].title)


class _TableImports:
    """Takes tables with texts first, so that labels find their items whatever the order of the files."""

    def __init__(
        self,
        study: Study,
        sources: Sequence[Importable],
        options: ImportOptions,
        each_alone: bool,
        progress: Progress,
    ) -> None:
        self._study, self._sources, self._options = study, sources, options
        self._each_alone, self._progress = each_alone, progress
        self._readings: dict[int, TableReading] = {}
        self._outcomes: dict[int, ImportedTable] = {}
        self._generations: list[Generation] = []

    def take(self) -> list[ImportedTable]:
        for place, source in enumerate(self._sources):
            with self._refusable([place]):
                table = table_of(
                    source, self._options, self._progress, (place + 1) * (len(self._sources) > 1)
                )
                self._readings[place] = TableReading(
                    table, self._options, saved_mappings(self._study, self._options.vendor)
                )
        for place in self._of_kind("items"):
            self._take_rows(place)
        if joined := self._of_kind("generations", "prompts"):
            with self._refusable(joined):
                self._take_generations(joined)
        for place in self._of_kind("labels", "sheet"):
            self._take_rows(place)
        return [self._outcomes[place] for place in sorted(self._outcomes)]

    def with_skipped_rows(self, outcome: ImportedTable) -> ImportedTable:
        """Write the rows that were skipped beside the pack, each with its problem."""
        if outcome.refused or not outcome.problems:
            return outcome
        table = next(each.table for each in self._readings.values() if each.table.name == outcome.file)
        problems = {problem.row: problem for problem in outcome.problems}
        pack = self._study.pack.path
        path = pack.with_name(f"{pack.stem}-skipped-{table.hash[:8]}.jsonl")
        with written_beside(path) as partial, partial.open("w", encoding="utf-8", newline="\n") as file:
            for number, row in table.rows():
                if number in problems:
                    file.write(_skipped_line(str(problems[number]), row) + "\n")
        return replace(outcome, skipped_file=str(path))

    def _of_kind(self, *kinds: str) -> list[int]:
        waiting = (each for each in self._readings.items() if each[0] not in self._outcomes)
        return [place for place, reading in waiting if reading.mapping.kind in kinds]

    def _take_rows(self, place: int) -> None:
        alongside = {id_ for outcome in self._outcomes.values() for id_ in outcome.deliveries}
        texts = [each.comparison for each in self._generations]
        table = self._readings[place].table

        def attempt() -> ImportedTable:
            # The files before it in this command may have taught the pack the vendor's saved mappings.
            reading = TableReading(table, self._options, saved_mappings(self._study, self._options.vendor))
            with self._study.attempt():
                return _deliver_rows(self._study, reading, texts, alongside, self._progress)

        with self._refusable([place]):
            try:
                self._outcomes[place] = attempt()
            except LateColumnError:
                table.scan()
                self._outcomes[place] = attempt()

    def _take_generations(self, places: list[int]) -> None:
        readings = [self._readings[place] for place in places]
        texts_only = any(
            "model_a" in self._readings[place].mapping.names for place in self._of_kind("labels")
        )
        generations = read_generations(readings, self._progress)
        with self._study.attempt():
            outcomes = _deliver_generations(self._study, readings, generations, texts_only=texts_only)
        self._outcomes.update(zip(places, outcomes, strict=True))
        self._generations = generations if texts_only else []

    @contextmanager
    def _refusable(self, places: list[int]) -> Iterator[None]:
        try:
            yield
        except (InputError, PermissionError) as refusal:
            if not self._each_alone:
                raise
            problems = refusal.problems if isinstance(refusal, BadRowsError) else ()
            for place in places:
                source = self._sources[place]
                name = str(source) if is_path(source) else f"{type(source).__name__} {place + 1}"
                why = message_of(refusal) if isinstance(refusal, InputError) else str(refusal)
                self._outcomes[place] = ImportedTable(name, why, problems=problems)


def _deliver_rows(
    study: Study,
    reading: TableReading,
    generations: Sequence[Comparison],
    alongside: Collection[Id],
    progress: Progress,
) -> ImportedTable:
    """A table whose rows each stand by themselves."""
    writer = DeliveryWriter(study, reading)
    needs_label = {"sheet": "unanswered", "labels": "no label"}.get(reading.mapping.kind)
    for number, parts in reading.each(row_reader(study, reading, generations), progress):
        if needs_label and not any(votes for _, votes in parts):
            reading.left_out[needs_label] += 1
        elif not reading.is_refused:
            for subject, votes in parts:
                writer.add(number, subject, votes)
    progress("Saving", 0, 0)
    return writer.finish(alongside)


def _deliver_generations(
    study: Study, readings: Sequence[TableReading], generations: Sequence[Generation], *, texts_only: bool
) -> list[ImportedTable]:
    """With `texts_only`, these files only lend texts to the pairs that a file of votes names."""
    rows: list[list[tuple[int, Subject, list[RowVote]]]] = [[] for _ in readings]
    alone = 0
    for group in () if texts_only else grouped(generations):
        for present, subject, votes in group_subjects(group, readings):
            alone += len(present) == 1
            for place, each in enumerate(present):
                rows[each.file].append((each.row, subject, [] if place else votes))
    outcomes: list[ImportedTable] = []
    arrived: set[Id] = set()
    for reading, its_rows in zip(readings, rows, strict=True):
        writer = DeliveryWriter(study, reading)
        for row in sorted(its_rows, key=lambda row: row[0]):
            writer.add(*row)
        if texts_only or reading.mapping.kind == "prompts":
            lent = "lent its texts to the votes" if texts_only else "lent its prompt to the answers"
            reading.left_out[lent] = reading.rows - len(reading.problems)
        elif alone and not outcomes:
            writer.notes.append(
                f"{counted(alone, 'item')} with one response and nothing to compare it with. "
                "For pairs, name each model's file in the same command."
            )
        outcomes.append(writer.finish(arrived=arrived))
    return outcomes


def _skipped_line(problem: str, row: object) -> str:
    try:
        return text_of({"problem": problem} | (row if isinstance(row, dict) else {}))
    except (RowError, RecursionError):
        return text_of({"problem": problem, "row": repr(row)})
