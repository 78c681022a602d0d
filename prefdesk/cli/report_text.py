"""A document as lines and tables for a terminal."""

import textwrap
from collections.abc import Iterator
from typing import NamedTuple

from prefdesk.reporting.render.document import (
    Badge,
    Block,
    Cell,
    Chart,
    Check,
    Document,
    Figure,
    Measured,
    Split,
    Table,
    Text,
)
from prefdesk.reporting.render.numbers import in_full, interval, shown, tallied
from prefdesk.wording import counted, excerpt

BRIEF_ROWS, BRIEF_FINDINGS = 8, 10
_SIGNS = {"problem": "!!", "warning": " !", "note": " ·"}


class Heading(NamedTuple):
    text: str


class Grid(NamedTuple):
    header: list[str]
    rows: list[list[str | int]]


Line = str | Heading | Grid


def lines_of(document: Document, *, full: bool = False, width: int = 100) -> Iterator[Line]:
    """What to print, in order. Without `full`, only what is marked as brief."""
    yield Heading(
        f"{document.title}: {document.verdict.text.lower()}" if document.verdict else document.title
    )
    totals = ", ".join(counted(n, noun) for noun, n in document.totals.items())
    yield from _wrapped(f"{totals}. {document.subtitle}.", width, "")
    yield "Ranges are 95% confidence intervals."
    if document.findings is not None:
        yield from ("", Heading("Needs attention"))
        found = document.findings if full else document.findings[:BRIEF_FINDINGS]
        for finding in found:
            items = (
                f" [--items {finding.items}]".replace("--items ", "--items\u00a0") if finding.items else ""
            )
            lines = _wrapped(finding.text + items, width, "   ", f"{_SIGNS[finding.level]} ")
            yield from (line.replace("\u00a0", " ") for line in lines)
        if len(found) < len(document.findings):
            yield f"   and {len(document.findings) - len(found)} more, with --full"
        if not found:
            yield "Nothing that was measured is out of bounds."
    for section in document.sections:
        if blocks := [block for block in section.blocks if full or block.brief]:
            yield from ("", Heading(section.title))
            for place, block in enumerate(block for block in blocks if not isinstance(block, Chart)):
                yield from _block(block, full, width, first=not place)


def _wrapped(text: str, width: int, indent: str, first: str | None = None) -> list[str]:
    first = indent if first is None else first
    return textwrap.wrap(text, width, initial_indent=first, subsequent_indent=indent, break_on_hyphens=False)


def _block(block: Block, full: bool, width: int, *, first: bool) -> Iterator[Line]:
    match block:
        case Figure(estimate=found) if found.value is None:
            yield from _wrapped(f"{block.label}: not measured, because {found.reason}.", width, "    ", "")
        case Figure(estimate=found):
            basis = ", ".join(filter(None, (interval(found, block.show), counted(found.n, block.unit))))
            yield from _wrapped(
                f"{block.label:<34} {shown(found.value, block.show):>5}  ({basis})", width, "    ", ""
            )
            yield from _wrapped(block.meaning, width, "    ")
        case Check():
            yield f"{block.result.text:<8} {block.title}"
            for line in block.evidence if full or block.result.tone != "good" else ():
                yield from _wrapped(line, width, " " * 9)
        case Split():
            yield from _wrapped(f"{block.whole}: {tallied(block.parts)}.", width, "")
        case Text():
            yield from _wrapped(block.text, width, "")
        case Table():
            yield from () if first else ("",)
            yield from _table(block, full or block.whole, width)


def _table(table: Table, whole: bool, width: int) -> Iterator[Line]:
    rows = table.rows if whole else table.rows[:BRIEF_ROWS]
    if table.title:
        yield from _wrapped(f"{table.title}:", width, "")
    yield Grid(list(table.header), [[_cell(cell) for cell in row] for row in rows])
    if rest := max(table.total, len(table.rows)) - len(rows):
        yield f"and {rest:,} more" + ", with --full" * (not whole)
    yield from _wrapped(table.note, width, "    ")


def _cell(cell: Cell) -> str | int:
    match cell:
        case Measured():
            return in_full(cell.estimate, cell.show)
        case Badge():
            return cell.text
        case str():
            return excerpt(cell, 120)
    return cell
