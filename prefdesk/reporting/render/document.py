"""The blocks that a page is made of. All their text is plain."""

from collections.abc import Callable, Iterable, Sequence
from types import ModuleType

from msgspec import Struct
from msgspec.structs import replace

from prefdesk.reporting.render.numbers import Show, percent
from prefdesk.reporting.warnings import Finding
from prefdesk.stats import Estimate


class Measured(Struct, frozen=True):
    """A figure in a table."""

    estimate: Estimate
    show: Show = percent
    rare: bool = False
    """Whether its column is left out when all of it is zero."""


class Badge(Struct, frozen=True):
    text: str
    tone: str
    """`good`, `warning`, `bad` or `plain`."""


class Number(str):
    """A figure that has been put into words already."""


Cell = str | int | Measured | Badge


class Block(Struct, frozen=True, kw_only=True):
    brief: bool = False
    """Whether the short report has it too."""


class Figure(Block, frozen=True):
    label: str
    estimate: Estimate
    unit: str
    """What its n counts."""
    meaning: str
    show: Show = percent
    mark: float | None = None
    """The value to hold it against: chance, or a threshold."""
    bounded: bool = True
    """Whether it runs from 0 to 1."""
    items: str = "all"
    """The key in `review.FIGURES` of the items behind it."""


class Table(Block, frozen=True):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""
    total: int = 0
    """The number of rows in all, where `rows` holds only the first."""
    whole: bool = False
    """Whether the short report has every row."""
    by: str = ""
    """The slice, or `annotator`, whose values the first column holds."""
    of_items: bool = False
    """Whether the first column holds item ids."""


class Text(Block, frozen=True):
    text: str


class Split(Block, frozen=True):
    """A whole and its parts."""

    whole: str
    parts: dict[str, int]
    items: Sequence[str] = ()
    """For each part, the key in `review.FIGURES` of its items."""


class Check(Block, frozen=True):
    title: str
    result: Badge
    evidence: list[str]


class Chart(Block, frozen=True):
    title: str
    draw: Callable[[ModuleType], str]
    """Given the module `charts`, which is slow to load."""


class Section(Struct, frozen=True):
    key: str
    title: str
    blocks: list[Block]


class Document(Struct, frozen=True):
    title: str
    subtitle: str
    totals: dict[str, int]
    findings: list[Finding] | None
    sections: list[Section]
    verdict: Badge | None = None


def section(key: str, title: str, blocks: Iterable[Block]) -> list[Section]:
    """The section without its empty tables and unused columns, or nothing if no block is left."""
    kept = [_trimmed(block) if isinstance(block, Table) else block for block in blocks]
    kept = [block for block in kept if not isinstance(block, Table) or block.rows]
    return [Section(key, title, kept)] if kept else []


def known(*figures: Figure) -> list[Figure]:
    """Those of the figures that have a value."""
    return [figure for figure in figures if figure.estimate.value is not None]


def _trimmed(table: Table) -> Table:
    def says_something(cell: Cell) -> bool:
        if isinstance(cell, Measured):
            return bool(cell.estimate.value) if cell.rare else cell.estimate.value is not None
        return cell != ""

    used = [at for at in range(len(table.header)) if any(says_something(row[at]) for row in table.rows)]
    rows = [[row[at] for at in used] for row in table.rows]
    return replace(table, header=[table.header[at] for at in used], rows=rows)
