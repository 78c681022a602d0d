"""What text is laid out as: lines and tables of styled runs, each run tied to its place in the source."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntFlag, auto
from typing import Literal, NamedTuple


class TextStyle(IntFlag):
    PLAIN = 0
    BOLD = auto()
    ITALIC = auto()
    STRUCK = auto()
    MONO = auto()
    SHADED = auto()
    SMALL = auto()
    MUTED = auto()
    ALERT = auto()
    ACCENT = auto()
    KEYWORD = auto()
    STRING = auto()
    NUMBER = auto()
    FUNCTION = auto()
    DISPLAY = auto()


class MessageField(NamedTuple):
    """One text of a conversation: a message's index and the name of its field."""

    message: int
    field: str


class Formula(NamedTuple):
    """Typeset maths, measured in ems from its baseline."""

    svg: bytes
    width: float
    ascent: float
    descent: float


class Run(NamedTuple):
    """Text in one style that shows `source[start:end]`. Our own words have no start.

    A run matches its range character by character, except for two kinds that stand for it as a whole:
    a formula, whose text is its TeX, and an `ALERT` in place of invisible characters.
    """

    text: str
    style: TextStyle = TextStyle.PLAIN
    start: int = -1
    end: int = -1
    formula: Formula | None = None


NEWLINE, TAB = Run("\n"), Run("\t")


@dataclass(frozen=True, eq=False)
class BlockFrame:
    """A bar beside, or a box behind, the blocks that share this very object."""

    kind: Literal["quote", "thinking", "code", "rule"]
    indent: float = 0
    rtl: bool = False


class BlockPosition(NamedTuple):
    """Where a block sits. Lengths are in ems."""

    part: MessageField
    indent: float = 0
    panels: tuple[BlockFrame, ...] = ()
    style: TextStyle = TextStyle.PLAIN

    def inside(
        self, panel: BlockFrame, padding: float, style: TextStyle = TextStyle.PLAIN
    ) -> "BlockPosition":
        return BlockPosition(self.part, self.indent + padding, (*self.panels, panel), self.style | style)


Align = Literal["start", "center", "right"]


class Line(NamedTuple):
    """Runs that wrap together. The first row starts `hang` ems early, which makes room for a list marker."""

    runs: list[Run]
    place: BlockPosition
    gap: float = 0
    heading: int = 0
    hang: float = 0
    align: Align = "start"
    rtl: bool = False
    continued: bool = False


class TextTable(NamedTuple):
    """Rows of cells of lines. A long table comes as several, of which only the first has a header."""

    rows: list[list[list[Line]]]
    place: BlockPosition
    gap: float
    gap_below: float
    has_header: bool
    rtl: bool


Block = Line | TextTable


def lines_of(block: Block) -> Iterable[Line]:
    if isinstance(block, Line):
        return (block,)
    return (line for row in block.rows for cell in row for line in cell)


def weight(block: Block) -> int:
    """The work of showing a block, in units of one plain character."""
    return sum(30 + sum(8 + len(run.text) for run in line.runs) for line in lines_of(block))
