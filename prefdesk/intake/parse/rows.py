"""Going through a table's rows, so that each is either read or accounted for."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from prefdesk.errors import Advice, InputError, Remedy
from prefdesk.intake.mapping.columns import find_column
from prefdesk.intake.mapping.fields import ColumnMapping, mapping_of, unknown_layout
from prefdesk.intake.mapping.guesses import LABEL_FIELDS, VOTE_FIELDS
from prefdesk.intake.mapping.reshapes import reshaped
from prefdesk.intake.mapping.saved_mapping import SavedMapping
from prefdesk.intake.parse.comparisons import Comparison, ComparisonReader, Subject, subject_of
from prefdesk.intake.parse.item_finder import ItemFinder, UnknownItemError
from prefdesk.intake.parse.labels import UnknownLabelError, label_key
from prefdesk.intake.parse.problems import BadRowsError, Problem, RowError, ignore_column, message_of, quoted
from prefdesk.intake.parse.returned_sheets import SheetReader
from prefdesk.intake.parse.scores import ScoreReader
from prefdesk.intake.parse.votes import RowVote, VoteReader
from prefdesk.intake.read.cells import Row, is_blank
from prefdesk.intake.read.tables import Table
from prefdesk.options.imports import ImportOptions
from prefdesk.progress import Progress, silent
from prefdesk.study.study import Study
from prefdesk.wording import listed

T = TypeVar("T")


RowReader = Callable[[Row], tuple[Subject, list[RowVote]]]


UNREADABLE = "unreadable"

_ROWS_PER_REPORT = 1000


class LateColumnError(Exception):
    """A column is first filled after the rows from which the mapping was told."""


class TableReading:
    """One pass over a table under its mapping."""

    def __init__(self, table: Table, options: ImportOptions, earlier: Sequence[SavedMapping] = ()) -> None:
        self.table = table
        self.options = options
        self.mapping = mapping_of(table, options, earlier)
        self.rows = 0
        self.row = 0
        """The number of the row in hand."""
        self.left_out: Counter[str] = Counter()
        self.problems: list[Problem] = []
        self._unknown_labels: Counter[str] = Counter()
        self._unknown_items = 0
        rules = (
            (find_column(name, table.sample), value) for name, value in self.mapping.layout.leave_out.items()
        )
        self._unwanted = [(column, value) for column, value in rules if column]

    def each(self, read: Callable[[Row], T], progress: Progress = silent) -> Iterator[tuple[int, list[T]]]:
        """Each good row's number and what `read` makes of it: several things, where it is reshaped."""
        table, reshape = self.table, self.mapping.layout.reshape
        mapped = {column.path[0] for columns in self.mapping.fields.values() for column in columns}
        expected = table.filled() | mapped
        for number, row in table.rows():
            self.rows, self.row = self.rows + 1, number
            if not self.rows % _ROWS_PER_REPORT:
                progress(f"Reading {table.stem or table.container}", min(number, table.size), table.size)
            if isinstance(row, RowError):
                self.refuse(number, row)
                continue
            if not (table.scanned or expected.issuperset(row) or _all_blank(row, row.keys() - expected)):
                raise LateColumnError
            if self._unwanted and self._leaves_out(row):
                continue
            try:
                parts = [*map(read, reshaped(row, reshape))] if reshape else [read(row)]
            except RowError as error:
                self.refuse(number, error)
            except RecursionError:
                self.refuse(number, RowError("it is nested too deeply"))
            else:
                yield number, parts

    def _leaves_out(self, row: Row) -> bool:
        for column, values in self._unwanted:
            if (value := label_key(str(column.reader()(row)))) in values.split("|"):
                self.left_out[f"{column.name} is {value}"] += 1
                return True
        return False

    def refuse(self, number: int, error: RowError) -> None:
        self.problems.append(Problem(number, error.column, message_of(error)))
        self.left_out[UNREADABLE] += 1
        if isinstance(error, UnknownLabelError):
            self._unknown_labels[error.label] += 1
        self._unknown_items += isinstance(error, UnknownItemError)

    @property
    def is_refused(self) -> bool:
        return bool(self.problems) and not self.options.skip_bad

    def require_good(self, *, has_votes: bool) -> None:
        """Refuse the file for its bad rows, unless the lead skips those and they are not all that it has."""
        if self._unknown_items and self._unknown_items == self.rows and self.mapping.judge:
            advice = (
                "None of its rows is about an item in the pack. Import the items first, without the judge."
            )
            raise BadRowsError(self.table.name, self.problems, advice)
        if self._unknown_items and self._unknown_items == self.rows:
            raise unknown_layout(
                self.table,
                "has labels but no texts, and none of its ids is that of an item in the pack. "
                "Import the pairs first, or name them in the same command",
            )
        if self._unknown_labels and (self.is_refused or not has_votes):
            raise BadRowsError(self.table.name, self.problems, self._label_advice())
        if self.is_refused or len(self.problems) == self.rows > 0:
            advice = "None of its rows can be read." if len(self.problems) == self.rows else ""
            raise BadRowsError(self.table.name, sorted(self.problems, key=lambda each: each.row), advice)
        if not self.rows:
            raise InputError(f"{self.table.name} has no rows.")

    def _label_advice(self) -> str:
        seen = listed(
            (f"{quoted(label, 30)} ({count:,})" for label, count in sorted(self._unknown_labels.items())), 20
        )
        field = next(field for field in LABEL_FIELDS if self.mapping.fields.get(field))
        return Advice(
            f"Labels with no meaning: {seen}.",
            Remedy("To say what they mean", "--values", value="1=a,2=b,0=tie"),
            Remedy(
                "If they are a Likert scale from 'a far better' to 'b far better'", "--scale", value="1..8"
            ),
            ignore_column(field, "If the column holds no labels"),
        )


def _all_blank(row: Row, names: set[str]) -> bool:
    return all(is_blank(row[name]) for name in names)


def row_reader(
    study: Study | None, reading: TableReading, generations: Sequence[Comparison] = ()
) -> RowReader:
    table, mapping, annotator = reading.table, reading.mapping, reading.options.annotator
    if study is None and mapping.kind != "items":
        raise InputError(f"{table.name} has labels but no texts. Open the project that holds its items.")
    if study and mapping.kind == "sheet":
        return SheetReader(study, table, mapping, annotator).read
    comparisons, votes = ComparisonReader(table, mapping), VoteReader(table, mapping, annotator)
    subject_in = _subject_reader(study, comparisons, mapping, generations)
    if "choice" in mapping.names:
        subject_in = _once_per_run(subject_in, mapping)
    scores = ScoreReader(table, mapping) if mapping.has_judge_scores else None

    def read(row: Row) -> tuple[Subject, list[RowVote]]:
        subject = subject_in(row)
        if mapping.judge and not subject.texts:
            # A judge's file is no source of the item, and must not change its order or its models.
            subject = Subject(subject.item, subject.order)
        return subject, scores.read(row, subject) if scores else votes.read(row, len(subject.order))

    return read


def _subject_reader(
    study: Study | None,
    comparisons: ComparisonReader,
    mapping: ColumnMapping,
    generations: Sequence[Comparison],
) -> Callable[[Row], Subject]:
    if study is None or not (mapping.kind == "labels" or "place_a" in mapping.names):
        return lambda row: subject_of(comparisons.read(row))
    finder = ItemFinder(study, comparisons, generations, as_exported=mapping.has_judge_scores)
    if mapping.kind != "labels":
        return finder.exported_row
    return finder.by_texts if mapping.has_texts else finder.by_id


def _once_per_run(subject_in: Callable[[Row], Subject], mapping: ColumnMapping) -> Callable[[Row], Subject]:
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
