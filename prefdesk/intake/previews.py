"""What a table holds and how it would be read, with nothing written."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from prefdesk.errors import InputError
from prefdesk.intake.mapping.columns import EACH
from prefdesk.intake.mapping.fields import ColumnMapping
from prefdesk.intake.mapping.guesses import LABEL_FIELDS
from prefdesk.intake.mapping.saved_mapping import saved_mappings
from prefdesk.intake.parse.comparisons import Comparison, ComparisonReader, Subject
from prefdesk.intake.parse.labels import label_text
from prefdesk.intake.parse.problems import Problem, RowError, message_of
from prefdesk.intake.parse.rows import TableReading, row_reader
from prefdesk.intake.parse.votes import RowVote
from prefdesk.intake.read.cells import Row
from prefdesk.intake.read.sources import Importable, table_of
from prefdesk.intake.sheets import shown_text
from prefdesk.options.imports import ImportOptions
from prefdesk.progress import Progress, silent
from prefdesk.records.verdict import to_places
from prefdesk.records.words import describe
from prefdesk.study.study import Study

ITEMS_PREVIEWED = 3


MOST_LABELS = 200


class ItemPreview(Struct, frozen=True):
    """Each vote is who gave it and what it says, in words."""

    row: int
    prompt: str
    responses: Sequence[str]
    models: Sequence[str]
    votes: Sequence[tuple[str, str]]


class LabelCount(Struct, frozen=True):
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
    labels: Sequence[LabelCount] = ()
    first_items: Sequence[ItemPreview] = ()
    problems: Sequence[Problem] = ()


def preview(
    source: Importable,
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
        reading = TableReading(table, options, saved_mappings(study, options.vendor) if study else ())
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
        return replace(found, refusal=message_of(refusal))
    return found


def _with_rows(found: Preview, reading: TableReading, study: Study | None, progress: Progress) -> Preview:
    mapping = reading.mapping
    comparisons = ComparisonReader(reading.table, mapping)
    read = row_reader(study, reading) if mapping.kind not in ("generations", "prompts") else None
    counts: Counter[str] = Counter()
    first: list[ItemPreview] = []

    def look(row: Row) -> None:
        counts.update(
            label for label in _labels(mapping, row) if label in counts or len(counts) < MOST_LABELS
        )
        subject, votes = None, []
        try:
            subject, votes = read(row) if read else (None, [])
        finally:
            # An item is worth showing even while its labels have no meaning.
            if len(first) < ITEMS_PREVIEWED and mapping.kind not in ("labels", "sheet"):
                first.append(item_preview(reading.row, comparisons.read(row), votes))
        if len(first) < ITEMS_PREVIEWED and study and subject and not subject.texts:
            first.append(item_preview(reading.row, comparison_in(study, subject), votes))
        if not read:
            comparisons.read(row)

    for _ in reading.each(look, progress):
        pass
    labels = [LabelCount(text, count, _meaning(mapping, text)) for text, count in sorted(counts.items())]
    return replace(found, rows=reading.rows, labels=labels, first_items=first, problems=reading.problems)


def _labels(mapping: ColumnMapping, row: Row) -> Iterator[str]:
    for column in (column for field in LABEL_FIELDS for column in mapping.fields.get(field, ())):
        value = column.reader()(row)
        yield from filter(None, map(label_text, (value or ()) if EACH in column.path else [value]))


def _meaning(mapping: ColumnMapping, label: str) -> str:
    for responses in (2, 1):
        with suppress(RowError):
            if meaning := mapping.labels().meaning(label, responses):
                return describe(meaning.verdict, points=meaning.points)
    return ""


def item_preview(row: int, comparison: Comparison, votes: Sequence[RowVote]) -> ItemPreview:
    voters = (vote.who or ("anonymous" if vote.by == "person" else vote.by) for vote in votes)
    return ItemPreview(
        row,
        shown_text(comparison.prompt),
        [*map(shown_text, comparison.responses)],
        [generator.model for generator in comparison.generators],
        [(who, describe(vote.verdict, points=vote.points)) for who, vote in zip(voters, votes, strict=True)],
    )


def comparison_in(study: Study, subject: Subject) -> Comparison:
    """The texts and models of an item that is in the pack, in the order of a row."""
    content = study.content(subject.item)
    made_by = to_places(subject.listing.generators, subject.order) if subject.listing else ()
    return Comparison(
        content.prompt.messages,
        [response.messages for response in to_places(content.responses, subject.order)],
        generators=[study.generators[id_] for id_ in made_by if id_ in study.generators],
    )
