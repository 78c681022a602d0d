"""Rows from a grid of cells: delimited text or a workbook, with its header wherever it stands."""

import csv
import io
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from itertools import islice
from typing import IO, Any

from prefdesk.errors import InputError, Remedy
from prefdesk.intake.mapping.columns import bare
from prefdesk.intake.mapping.layouts import known_names
from prefdesk.intake.parse.problems import RowError
from prefdesk.intake.read.cells import Row
from prefdesk.options.imports import ImportOptions
from prefdesk.records.codec import MAX_RECORD_BYTES
from prefdesk.records.types import folded
from prefdesk.wording import listed

Rows = Iterator[tuple[int, Row | RowError]]
Cells = Sequence[Any]

MAX_ROW_BYTES = 2 * MAX_RECORD_BYTES
MAX_WHOLE_BYTES = 2**30
HEADER_WITHIN = 30
_DELIMITERS = ",;\t|"


def delimited(
    text: Callable[[], AbstractContextManager[IO[str]]], opening: str, name: str, options: ImportOptions
) -> tuple[str, Callable[[], Rows]]:
    """The delimiter under which the `opening` of a file has the best header, and the file's rows."""
    csv.field_size_limit(MAX_ROW_BYTES)
    starts = {
        delimiter: list(
            islice(csv.reader(io.StringIO(opening, newline=""), delimiter=delimiter), HEADER_WITHIN)
        )
        for delimiter in _DELIMITERS
    }
    headers = {delimiter: _header(start, options) for delimiter, start in starts.items()}
    delimiter = max(headers, key=lambda each: headers[each][0])
    above = headers[delimiter][1]
    header = starts[delimiter][above]
    spaced = len(header) > 1 and all(cell.startswith(" ") and not cell.endswith(" ") for cell in header[1:])
    # Tab-separated files are often written with no quoting at all.
    quoted = delimiter != "\t" or _quotes_pair_up(opening)

    def grid() -> Iterator[Cells]:
        with text() as stream:
            reader = csv.reader(
                stream,
                delimiter=delimiter,
                skipinitialspace=spaced,
                strict=True,
                quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
            )
            try:
                yield from reader
            except csv.Error as error:
                raise InputError(
                    f"{name} is cut short or has a stray quotation mark at or before line {reader.line_num} "
                    f'({error}). Within a quoted cell, " is written "".'
                ) from error

    return delimiter, lambda: _rows(grid(), above, name)


def workbook(data: bytes, name: str, options: ImportOptions) -> tuple[str, Callable[[], Rows], int]:
    """The table's sheet (unnamed if no other could be meant), its rows and their number."""
    sheets = _sheets(data, name)
    headers = {title: _header(grid[:HEADER_WITHIN], options) for title, grid in sheets.items()}
    tables = [title for title, ((known, _), _) in headers.items() if known >= 2] or list(sheets)
    chosen = (
        [title for title in sheets if folded(title) == folded(options.sheet)] if options.sheet else tables
    )
    if len(chosen) != 1:
        trouble = "has several sheets that could be meant" if chosen else "has no such sheet, only"
        names = listed(map(repr, chosen or sheets))
        if not sheets:
            raise InputError(f"{name} is empty.")
        raise InputError(f"{name} {trouble}: {names}.", Remedy("To choose one", "--sheet", value="NAME"))
    (title,) = chosen
    grid = sheets[title]
    return title if tables != chosen else "", lambda: _rows(grid, headers[title][1], name), len(grid)


def _sheets(data: bytes, name: str) -> dict[str, list[Any]]:
    from python_calamine import CalamineError, CalamineWorkbook

    with suppress(zipfile.BadZipFile), zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_WHOLE_BYTES:
            raise InputError(f"{name} unpacks to over {MAX_WHOLE_BYTES:,} bytes. Save it as CSV.")
    try:
        with CalamineWorkbook.from_filelike(io.BytesIO(data)) as book:
            grids = {
                title: book.get_sheet_by_name(title, load_merged_cells=False).to_python(
                    skip_empty_area=False, preserve_errors=True
                )
                for title in book.sheet_names
            }
    except CalamineError as error:
        raise InputError(
            f"{name} cannot be read as a workbook ({error}). If it is a zip, unpack it."
        ) from error
    return {title: grid for title, grid in grids.items() if grid}


def _header(start: Sequence[Cells], options: ImportOptions) -> tuple[tuple[int, int], int]:
    """How well the best row does as a header (known names, then filled cells), and the rows above it."""
    known = known_names() | {bare(column.split(".")[0]) for _, column in options.maps if column}

    def merit(cells: Cells) -> tuple[int, int]:
        names = {bare(cell) for cell in cells if isinstance(cell, str) and 0 < len(cell.strip()) < 200}
        # One known word may as well be a title or a value.
        return len(names & known) if len(names & known) > 1 else 0, sum(cell != "" for cell in cells)

    merits = [merit(cells) for cells in start] or [(0, 0)]
    best = max(merits)
    if not best[0]:
        # With no name to go by, the header is the first row that is about as wide as the table.
        best = next(each for each in merits if each[1] * 2 > best[1] or each == best)
    return best, merits.index(best)


def _quotes_pair_up(opening: str) -> bool:
    try:
        for _ in csv.reader(io.StringIO(opening, newline=""), delimiter="\t", strict=True):
            pass
    except csv.Error as error:
        return "end of data" in str(error)
    return True


def _rows(grid: Iterable[Cells], above: int, name: str) -> Rows:
    """Rows numbered as a spreadsheet shows them. Empty rows and repeats of the header are not rows."""
    numbered = islice(enumerate(grid, 1), above, None)
    _, header = next(numbered, (0, ()))
    names = _names(header, name)
    for number, cells in numbered:
        if cells == header or not any(cell != "" and not str(cell).isspace() for cell in cells):
            continue
        if len(cells) > len(names) and any(cell.strip() for cell in cells[len(names) :]):
            yield (
                number,
                RowError(f"it has {len(cells)} cells under {len(names)} headings; a quote may be missing"),
            )
        else:
            yield number, dict(zip(names, cells, strict=False))


def _names(header: Cells, file: str) -> list[str]:
    names: dict[str, str] = {}
    for number, cell in enumerate(header, 1):
        name = str(cell).removesuffix(".0" if isinstance(cell, float) else "").lstrip("\ufeff").strip()
        name = name or f"column {number}"
        if folded(name) in names:
            if bare(name) in known_names():
                raise InputError(f"{file} has two columns called {name!r}. Rename or remove one.")
            name = f"{name} ({number})"
        names[folded(name)] = name
    return list(names.values())
