"""Turns ranges of source into lines of runs: prose with its maths, and code with its colours."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, groupby

from prefdesk.app.reading.blocks import NEWLINE, BlockFrame, BlockPosition, Line, Run, TextStyle
from prefdesk.app.reading.characters import is_rtl, visible_runs
from prefdesk.app.reading.highlight import colours
from prefdesk.app.reading.inline import stretches, tex_of
from prefdesk.app.reading.maths import typeset

Range = tuple[int, int]
PARAGRAPH_GAP = 0.7
WRAP_INDENT = 1.5
MOST_RUNS = 400
LONGEST_LINE = 3000
"""Qt lays a line out in one go, and in more than linear time, so a longer one is shown as several."""

_NEWLINE = re.compile(r"\r\n|\r|\n")
_ROW = re.compile(r"[^\r\n]+|\n")


def line_ranges(source: str, start: int, end: int) -> list[Range]:
    """The lines of `source[start:end]` without their endings."""
    ranges = []
    for newline in _NEWLINE.finditer(source, start, end):
        ranges.append((start, newline.start()))
        start = newline.end()
    return [*ranges, (start, end)]


def prose_lines(source: str, ranges: list[Range], first: Line, *, in_cell: bool = False) -> Iterator[Line]:
    """The lines of a paragraph, heading or cell. `first` gives the first one its place, gap and marker."""
    line = first
    runs = chain(first.runs, _prose_runs(source, ranges, in_cell))
    for kind, group in groupby(runs, _kind):
        if kind == "display":
            yield from (Line([run], first.place, PARAGRAPH_GAP, align="center") for run in group)
            line = first._replace(gap=PARAGRAPH_GAP, hang=0)
        elif kind == "text":
            for piece in _shortened(line, group):
                if any(run.text.strip() for run in piece.runs):
                    yield _directed(piece)
                    line = first._replace(gap=0, hang=0)


def code_lines(
    source: str, ranges: list[Range], place: BlockPosition, language: str = "", caption: Iterable[Run] = ()
) -> Iterator[Line]:
    """A box of code, under a caption if there is one. Where a line wraps, the rest of it is indented."""
    place = place.inside(BlockFrame("code", place.indent), 0.8 + WRAP_INDENT, TextStyle.MONO)
    gap = PARAGRAPH_GAP
    if heading := list(caption):
        yield from _shortened(Line([], place, gap, hang=WRAP_INDENT), heading)
        gap = 0.3
    painted = colours([source[start:end] for start, end in ranges], language)
    for (start, _), pieces in zip(ranges, painted, strict=True):
        runs = [run for a, b, style in pieces for run in visible_runs(source, start + a, start + b, style)]
        yield from _shortened(Line([], place, gap, hang=WRAP_INDENT), runs)
        gap = 0


def source_lines(source: str, start: int, end: int, place: BlockPosition) -> Iterator[Line]:
    """Text exactly as it was written."""
    place, gap = place._replace(style=place.style | TextStyle.MONO), PARAGRAPH_GAP
    for first, last in line_ranges(source, start, end):
        runs = visible_runs(source, first, last, TextStyle.PLAIN)
        yield from map(_directed, _shortened(Line([], place, gap), runs))
        gap = 0


def _prose_runs(source: str, ranges: list[Range], in_cell: bool) -> Iterator[Run]:
    offset, text = ranges[0][0], _masked(source, ranges)
    for start, end, style, kind in stretches(text):
        if kind in ("maths", "display"):
            written = text[start:end].replace("\r", "")
            display = kind == "display" and not in_cell
            if formula := typeset(tex_of(written), display=display):
                yield Run(
                    written, TextStyle.DISPLAY if display else style, offset + start, offset + end, formula
                )
                continue
            style |= TextStyle.MONO
        for row in _ROW.finditer(text, start, end):
            if row[0] == "\n":
                yield NEWLINE
            else:
                yield from visible_runs(source, offset + row.start(), offset + row.end(), style)
        if kind == "break":
            yield NEWLINE


def _masked(source: str, ranges: list[Range]) -> str:
    """The ranges as one text with the source's offsets: a CR pads for each quote mark or indent between."""
    pieces, position = [], ranges[0][0]
    for start, end in ranges:
        if start > position:
            pieces.append("\n".ljust(start - position, "\r"))
        pieces.append(source[start:end])
        position = end
    return "".join(pieces)


def _kind(run: Run) -> str:
    return "newline" if run is NEWLINE else "display" if TextStyle.DISPLAY in run.style else "text"


def _directed(line: Line) -> Line:
    words = (
        run.text for run in line.runs if not (run.formula or run.style & (TextStyle.MONO | TextStyle.ALERT))
    )
    return line._replace(rtl=is_rtl(" ".join(words), otherwise=line.rtl))


def _shortened(line: Line, runs: Iterable[Run]) -> Iterator[Line]:
    """`line` with these runs, and as many more lines as their length needs."""
    held: list[Run] = []
    length = 0
    for run in chain.from_iterable(map(_cut, runs)):
        if held and (length + len(run.text) > LONGEST_LINE or len(held) == MOST_RUNS):
            yield line._replace(runs=held)
            line, held, length = line._replace(gap=0, hang=0, continued=True), [], 0
        held.append(run)
        length += len(run.text)
    yield line._replace(runs=held)


def _cut(run: Run) -> Iterator[Run]:
    if run.formula or run.start < 0 or len(run.text) <= LONGEST_LINE:
        yield run
        return
    start = 0
    while start < len(run.text):
        end = start + LONGEST_LINE
        if end < len(run.text):
            end = run.text.rfind(" ", end - 200, end) + 1 or end
        text = run.text[start:end]
        yield Run(text, run.style, run.start + start, run.start + start + len(text))
        start = end
