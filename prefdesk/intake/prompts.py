"""Reading only the prompts of a file, for commands that generate responses to them."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from prefdesk.intake.mapping.guesses import TEXT_FIELDS
from prefdesk.intake.parse.comparisons import Comparison, ComparisonReader, Slices
from prefdesk.intake.parse.generations import opening_and_follow_ups
from prefdesk.intake.parse.problems import Problem, RowError, name_column
from prefdesk.intake.parse.rows import TableReading
from prefdesk.intake.read.cells import Row
from prefdesk.intake.read.sources import Importable, table_of
from prefdesk.options.imports import ImportOptions
from prefdesk.progress import Progress, silent
from prefdesk.records.types import Message, Prompt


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


def read_prompts(
    source: Importable, options: ImportOptions | None = None, progress: Progress = silent
) -> Prompts:
    """The prompts of a file in any layout, row by row. Its responses and labels are passed over."""
    options = options or ImportOptions()
    table = table_of(source, options, progress)
    table.scan()
    reading = TableReading(table, options)
    fields = reading.mapping.names.keys()
    if "prompt" in fields and fields & TEXT_FIELDS == {"response_a"}:
        # Beside a question, a lone answer is its key rather than a response, and stays as a slice.
        reading = TableReading(
            table, replace(options, maps=(*options.maps, ("response_a", ""), ("choice", "")))
        )
    reader = ComparisonReader(table, reading.mapping)

    def read(row: Row) -> Comparison:
        comparison = reader.read(row)
        if not comparison.prompt:
            raise RowError("it has no prompt", "", name_column("prompt"))
        return comparison

    prompts = []
    for number, parts in reading.each(read, progress):
        opening, follow_ups = opening_and_follow_ups(parts[0].prompt)
        facts = parts[0].source_id, parts[0].slices, parts[0].conversation
        prompts.append(SourcePrompt(number, Prompt(opening, parts[0].tools), follow_ups, *facts))
    reading.require_good(has_votes=False)
    return Prompts(table.hash, prompts, reading.problems)
