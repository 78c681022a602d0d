"""Parts a Markdown table's rows into cells, keeping every cell that was written."""

import re
from collections.abc import Iterator

from prefdesk.app.reading.blocks import Align, BlockPosition, Line, TextStyle, TextTable
from prefdesk.app.reading.characters import is_rtl
from prefdesk.app.reading.inline import protected_ranges
from prefdesk.app.reading.lines import PARAGRAPH_GAP, Range, prose_lines, source_lines

MOST_COLUMNS = 24
LONGEST_ROW = 6000
ROWS_AT_ONCE = 30
"""Qt lays a table out in one go, so a longer one is shown as several that touch."""

_PIPE = re.compile(r"(?<!\\)\|")


def table_blocks(
    source: str, rows: list[Range], aligns: list[Align], place: BlockPosition
) -> Iterator[Line | TextTable]:
    """The table whose header and body rows are given. One too large to read as a table is shown as source."""
    cells = [_cells(source, row, len(aligns)) for row in rows]
    columns = max(map(len, cells))
    if columns > MOST_COLUMNS or any(end - start > LONGEST_ROW for start, end in rows):
        yield from source_lines(source, rows[0][0], rows[-1][1], place)
        return
    aligns = (aligns + ["start"] * columns)[:columns]
    cells = [row + [(0, 0)] * (columns - len(row)) for row in cells]
    rtl = is_rtl(source[rows[0][0] : rows[-1][1]])

    def row_lines(index: int) -> list[list[Line]]:
        inside = BlockPosition(place.part, style=place.style | (TextStyle.PLAIN if index else TextStyle.BOLD))
        return [
            list(prose_lines(source, [cell], Line([], inside, align=align, rtl=rtl), in_cell=True))
            for cell, align in zip(cells[index], aligns, strict=True)
        ]

    for first in range(0, len(rows), ROWS_AT_ONCE):
        lines = [row_lines(index) for index in range(len(rows))[first : first + ROWS_AT_ONCE]]
        below = 1 if first + ROWS_AT_ONCE >= len(rows) else 0
        yield TextTable(lines, place, 0 if first else PARAGRAPH_GAP, below, not first, rtl)


def _cells(source: str, row: Range, columns: int) -> list[Range]:
    text = source[row[0] : row[1]]
    pipes = [pipe.start() for pipe in _PIPE.finditer(text)]
    cells = _between(text, pipes)
    if len(cells) > columns:
        inside = {position for start, end in protected_ranges(text) for position in range(start, end)}
        cells = _between(text, [pipe for pipe in pipes if pipe not in inside])
    return [(row[0] + start, row[0] + end) for start, end in cells]


def _between(text: str, pipes: list[int]) -> list[Range]:
    cells = []
    for start, end in zip([0, *(pipe + 1 for pipe in pipes)], [*pipes, len(text)], strict=True):
        written = text[start:end].strip(" \t")
        is_edge = start == 0 or end == len(text)
        if written or not is_edge:
            first = text.index(written, start)
            cells.append((first, first + len(written)))
    return cells
