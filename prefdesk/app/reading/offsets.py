"""Converts between positions in a Qt document, which count UTF-16 units, and code points of stored text."""

import re
import sys
from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterator
from typing import NamedTuple

from prefdesk.app.reading.blocks import MessageField, Run, TextStyle
from prefdesk.app.reading.characters import utf16_length


class TextRange(NamedTuple):
    """`messages[message].content[start:end]`."""

    message: int
    start: int
    end: int


class _Placed(NamedTuple):
    first: int
    last: int
    offset: int
    """Where the run starts in the plain text of the whole document."""
    run: Run
    part: MessageField | None

    @property
    def is_literal(self) -> bool:
        """Whether each character shown is one character of the source."""
        return not (self.run.formula or TextStyle.ALERT in self.run.style)

    def index_at(self, position: int) -> int:
        """The index into the run's text for a document position."""
        if position <= self.first:
            return 0
        if position >= self.last:
            return len(self.run.text)
        units = self.run.text.encode("utf-16-le")[: 2 * (position - self.first)]
        return len(units.decode("utf-16-le", "ignore"))

    def position(self, index: int) -> int:
        return self.first + utf16_length(self.run.text[: max(0, index)])

    def source_range(self, first: int, last: int) -> tuple[int, int]:
        if not self.is_literal:
            return self.run.start, self.run.end
        return self.run.start + self.index_at(first), self.run.start + self.index_at(last)

    def positions(self, start: int, end: int) -> tuple[int, int]:
        if not self.is_literal:
            return self.first, self.last
        return self.position(start - self.run.start), self.position(end - self.run.start)


class OffsetMap:
    """The runs of a document with their positions, added in order."""

    def __init__(self) -> None:
        self._placed: list[_Placed] = []
        self._of_part: dict[MessageField, list[_Placed]] = {}
        self._length = 0

    def add(self, position: int, run: Run, part: MessageField | None = None) -> int:
        """Note a run that was written at `position`, and return the position after it."""
        last = position + (1 if run.formula else utf16_length(run.text))
        placed = _Placed(position, last, self._length, run, part if run.start >= 0 else None)
        self._placed.append(placed)
        if placed.part:
            # The cells of a right-to-left table are written against the order of the source.
            insort(self._of_part.setdefault(placed.part, []), placed, key=lambda p: p.run.start)
        self._length += len(run.text)
        return last

    def text(self, first: int, last: int) -> str:
        """The text between two positions, with formulas as their TeX."""
        return "".join(p.run.text[p.index_at(first) : p.index_at(last)] for p in self._between(first, last))

    def locate(self, first: int, last: int) -> tuple[MessageField, int, int] | None:
        """The source range between two positions, or `None` unless it lies within one text."""
        inside = [(p.part, *p.source_range(first, last)) for p in self._between(first, last) if p.part]
        if first >= last or len({part for part, _, _ in inside}) != 1:
            return None
        return inside[0][0], min(start for _, start, _ in inside), max(end for _, _, end in inside)

    def first_after(self, position: int) -> tuple[MessageField, int, int] | None:
        """The source range from the first word at a position to the end of its text."""
        for placed in self._between(position, sys.maxsize):
            if placed.part:
                return placed.part, placed.source_range(position, placed.last)[0], sys.maxsize
        return None

    def positions(self, part: MessageField, start: int, end: int) -> Iterator[tuple[int, int]]:
        """The stretches that show a source range. None crosses a line, or Qt would select whole cells."""
        of_part = self._of_part.get(part, [])
        low = bisect_right(of_part, start, key=lambda p: p.run.end)
        first = last = -1
        for placed in of_part[low : bisect_left(of_part, end, key=lambda p: p.run.start)]:
            head, tail = placed.positions(start, end)
            if head != last:
                yield from [(first, last)] if first < last else []
                first = head
            last = tail
        if first < last:
            yield first, last

    def search(self, query: str) -> list[tuple[int, int]]:
        """The positions of each match, whatever its letter case and spacing, in the TeX of formulas too."""
        if not query.strip():
            return []
        pattern = re.compile(r"\s+".join(map(re.escape, query.split())), re.IGNORECASE)
        offsets = [placed.offset for placed in self._placed]
        found: dict[tuple[int, int], None] = {}
        for match in pattern.finditer("".join(placed.run.text for placed in self._placed)):
            head = self._placed[bisect_right(offsets, match.start()) - 1]
            tail = self._placed[bisect_left(offsets, match.end()) - 1]
            first = head.first if head.run.formula else head.position(match.start() - head.offset)
            found[first, tail.last if tail.run.formula else tail.position(match.end() - tail.offset)] = None
        return list(found)

    def _between(self, first: int, last: int) -> list[_Placed]:
        low = bisect_right(self._placed, first, key=lambda p: p.last)
        return self._placed[low : bisect_left(self._placed, last, key=lambda p: p.first)]
