"""What a table holds and how it would be read, with nothing written."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from prefdesk.errors import InputError
from prefdesk.files import StrPath
from prefdesk.intake.item_preview import GLIMPSES, Glimpse, comparison_in, glimpse_of, verdict_text
from prefdesk.intake.mapping.columns import EACH
from prefdesk.intake.mapping.fields import Mapping
from prefdesk.intake.mapping.guesses import LABEL_FIELDS
from prefdesk.intake.mapping.saved_mapping import habits_of
from prefdesk.intake.parse.comparisons import ComparisonReader
from prefdesk.intake.parse.labels import label_text
from prefdesk.intake.parse.problems import Problem, RowError
from prefdesk.intake.parse.rows import Reading
from prefdesk.intake.passes import row_reader
from prefdesk.intake.read.cells import Row
from prefdesk.intake.read.sources import table_of
from prefdesk.options.imports import ImportOptions
from prefdesk.progress import Progress, silent
from prefdesk.study.study import Study

MOST_LABELS = 200


class Label(Struct, frozen=True):
    """A value in the columns of labels. `meaning` is empty where nothing says what it is."""

    text: str
    count: int
    meaning: str


class Preview(Struct, frozen=True):
    """`refusal` is what an import would say of the file by itself. The columns are there even then."""

    file: str
    container: str
    encoding: str
    columns: Sequence[str]
    refusal: str = ""
    layout: str = ""
    kind: str = ""
    mapping: dict[str, list[str]] = {}
    slices: Sequence[str] = ()
    rows: int = 0
    labels: Sequence[Label] = ()
    first_items: Sequence[Glimpse] = ()
    problems: Sequence[Problem] = ()


def preview(
    source: StrPath,
    options: ImportOptions | None = None,
    study: Study | None = None,
    progress: Progress = silent,
) -> Preview:
    """Read every row. Raises only if the file cannot be opened. Labels without texts need the `study`."""
    options = options or ImportOptions()
    table = table_of(source, options, progress)
    table.scan()
    found = Preview(table.name, table.container, table.encoding, table.columns)
    try:
        reading = Reading(table, options, habits_of(study, options.vendor) if study else ())
        mapping = reading.mapping
        found = replace(
            found,
            layout=mapping.layout.name,
            kind=mapping.kind,
            mapping=mapping.names,
            slices=sorted(mapping.slices),
        )
        found = _with_rows(found, reading, study, progress)
        reading.require_good(has_votes=any(label.meaning for label in found.labels))
    except InputError as refusal:
        return replace(found, refusal=str(refusal))
    return found


def _with_rows(found: Preview, reading: Reading, study: Study | None, progress: Progress) -> Preview:
    mapping = reading.mapping
    comparisons = ComparisonReader(reading.table, mapping)
    read = row_reader(study, reading) if mapping.kind not in ("generations", "prompts") else None
    counts: Counter[str] = Counter()
    first: list[Glimpse] = []

    def look(row: Row) -> None:
        counts.update(
            label for label in _labels(mapping, row) if label in counts or len(counts) < MOST_LABELS
        )
        subject, votes = None, []
        try:
            subject, votes = read(row) if read else (None, [])
        finally:
            # An item is worth showing even while its labels have no meaning.
            if len(first) < GLIMPSES and mapping.kind not in ("labels", "sheet"):
                first.append(glimpse_of(reading.row, comparisons.read(row), votes))
        if len(first) < GLIMPSES and study and subject and not subject.texts:
            first.append(glimpse_of(reading.row, comparison_in(study, subject), votes))
        if not read:
            comparisons.read(row)

    for _ in reading.each(look, progress):
        pass
    labels = [Label(text, count, _meaning(mapping, text)) for text, count in sorted(counts.items())]
    return replace(found, rows=reading.rows, labels=labels, first_items=first, problems=reading.problems)


def _labels(mapping: Mapping, row: Row) -> Iterator[str]:
    for column in (column for field in LABEL_FIELDS for column in mapping.fields.get(field, ())):
        value = column.reader()(row)
        yield from filter(None, map(label_text, (value or ()) if EACH in column.path else [value]))


def _meaning(mapping: Mapping, label: str) -> str:
    for responses in (2, 1):
        with suppress(RowError):
            if meaning := mapping.labels().meaning(label, responses):
                return verdict_text(*meaning)
    return ""
