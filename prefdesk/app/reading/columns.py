"""Shares a pane's width among a table's columns.

Qt's own sharing gives a column of short labels as much as one of long sentences, and cuts off a formula
that is wider than its cell.
"""

from typing import NamedTuple

from PySide6.QtGui import QFontMetricsF

from prefdesk.app.reading.blocks import Line, Run, TextTable
from prefdesk.app.reading.formats import CELL_PADDING, Look, run_format
from prefdesk.app.reading.pictures import ENLARGEMENT, SMALLEST_SCALE

LONGEST_WORD = 8
"""In ems. A longer word is broken rather than left to widen its column."""


class Need(NamedTuple):
    """The pixels that a column cannot do without, and those in which nothing in it wraps."""

    least: float
    most: float


def column_needs(table: TextTable, look: Look) -> list[Need]:
    padding = 2 * round(CELL_PADDING * look.em) + 3
    needs = []
    for column in zip(*table.rows, strict=True):
        lines = [Need(0, 0), *(_line_need(line, look) for cell in column for line in cell)]
        needs.append(Need(*(max(widths) + padding for widths in zip(*lines, strict=True))))
    return needs


def share(needs: list[Need], room: float) -> list[int]:
    """Widths that fit in `room` if the least needs do. What is left goes where it saves most wrapping."""
    widths = [need.least for need in needs]
    wants = [(need.most - need.least) ** 0.6 for need in needs]
    # Columns that are soonest satisfied go first, and pass on what they do not use.
    for index in sorted(range(len(needs)), key=wants.__getitem__):
        if wants[index]:
            part = max(0, room - sum(widths)) * wants[index] / sum(wants)
            widths[index], wants[index] = min(needs[index].most, widths[index] + part), 0
    return [int(width) for width in widths]


def _line_need(line: Line, look: Look) -> Need:
    runs = [_run_need(run, line, look) for run in line.runs]
    return Need(max(run.least for run in runs), sum(run.most for run in runs))


def _run_need(run: Run, line: Line, look: Look) -> Need:
    if run.formula:
        width = run.formula.width * look.em * ENLARGEMENT
        return Need(max(width * SMALLEST_SCALE, min(width, LONGEST_WORD * look.em)), width)
    metrics = QFontMetricsF(run_format(look, run.style | line.place.style, 0, "").font())
    most = metrics.horizontalAdvance(run.text)
    word = metrics.horizontalAdvance(max(run.text.split(" "), key=len))
    return Need(min(word, most, LONGEST_WORD * look.em), most)
