"""The report's own blocks as widgets, in which a figure or a row leads to its items."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import groupby
from types import ModuleType
from typing import Any, cast

from PySide6.QtCore import QRectF, QSize
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from prefdesk.app.lead.advice import in_window
from prefdesk.app.lead.widgets.controls import badge, capitalised, one_line, prose, wide
from prefdesk.app.lead.widgets.figures import figure_tile, grid, renderer, split
from prefdesk.app.lead.widgets.table import Cell, TableView, Toned
from prefdesk.app.widgets import Part, card, column, label, row
from prefdesk.reporting.item_list import Query
from prefdesk.reporting.render import document
from prefdesk.reporting.render.document import Badge, Block, Chart, Figure, Measured, Split, Text
from prefdesk.reporting.render.numbers import in_full, interval, shown
from prefdesk.reporting.sections.annotators import Card
from prefdesk.reporting.warnings import flag_text
from prefdesk.wording import counted

ShowItems = Callable[[Query], object]
MOST_ROWS, ROWS_IN_VIEW, WIDE_POINTS = 2000, 12, 500


class DrawnChart(Block, frozen=True):
    title: str
    svg: str


def drawn(blocks: Sequence[Block], *, dark: bool) -> list[Block]:
    """The blocks with each chart drawn in the theme's colours. This is slow, and needs no Qt."""

    class Charts:
        def __getattr__(self, name: str) -> Any:
            from prefdesk.reporting.render import charts

            return partial(getattr(charts, name), colours=charts.DARK if dark else charts.LIGHT)

    found = [
        DrawnChart(b.title, b.draw(cast(ModuleType, Charts()))) if isinstance(b, Chart) else b for b in blocks
    ]
    return [block for block in found if not isinstance(block, DrawnChart) or block.svg]


class Drawing(QWidget):
    """An SVG picture that shrinks with the window, and keeps its shape."""

    def __init__(self, picture: DrawnChart) -> None:
        super().__init__()
        self.setAccessibleName(picture.title or "Chart")
        self._svg = renderer(picture.svg)
        self.points = self._svg.viewBoxF().size()
        policy = QSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)

    def sizeHint(self) -> QSize:
        return self.points.toSize()

    def heightForWidth(self, width: int) -> int:
        return round(self.points.height() * self._scale(width))

    def paintEvent(self, event: QPaintEvent) -> None:
        size = self.points * self._scale(self.width())
        with QPainter(self) as painter:
            self._svg.render(
                painter, QRectF((self.width() - size.width()) / 2, 0, size.width(), size.height())
            )

    def _scale(self, width: int) -> float:
        return min(width / self.points.width(), 1.35)


def widgets_of(blocks: Sequence[Block], show_items: ShowItems) -> Iterator[Part]:
    for kind, run in groupby(blocks, type):
        some = list[Any](run)
        if kind is Figure:
            yield grid([figure_tile(each, partial(show_items, Query(figure=each.items))) for each in some], 3)
        elif kind is DrawnChart:
            yield from _pictures(some)
        else:
            yield from (_block(block, show_items) for block in some)


def annotator_card(person: Card, *tools: Part) -> QWidget:
    """Their three shares of agreement, and the evidence for any flag."""
    if person.flags:
        standing = badge("flagged", "bad")
    else:
        standing = (
            badge("too few votes", "plain") if "random" in person.untested else badge("no flags", "good")
        )
    shares = row()
    for name, found in {
        "Agreement": person.agreement,
        "Gold accuracy": person.gold,
        "Self-consistency": person.consistency,
    }.items():
        spread = interval(found) or f"of {found.n:,} only" * bool(found.n)
        lines = (
            label(name, "caption"),
            label(shown(found.value), "title"),
            one_line(spread, "caption"),
        )
        shares.addLayout(column(*lines, spacing=0), 1)
    pace = "" if person.median_seconds is None else f", median {person.median_seconds:,.0f} s each"
    return card(
        wide(one_line(person.annotator, "heading"), standing),
        label(counted(person.judgments, "judgment") + pace, "caption"),
        shares,
        *(prose(f"{capitalised(flag_text(flag))}.", "bad") for flag in person.flags),
        None,
        row(*tools, None, spacing=2),
        spacing=5,
        margin=14,
    )


def _pictures(pictures: list[DrawnChart]) -> Iterator[Part]:
    halves = []
    for picture in pictures:
        drawing = Drawing(picture)
        framed = card(*([label(picture.title, "heading")] if picture.title else []), drawing, None)
        if drawing.points.width() > WIDE_POINTS:
            yield framed
        else:
            halves.append(framed)
    if halves:
        yield grid(halves, min(len(halves), 2))


def _block(block: Text | Split | document.Table, show_items: ShowItems) -> Part:
    if isinstance(block, Text):
        return prose(in_window(block.text), "muted")
    if isinstance(block, Split):
        return card(
            label(block.whole, "heading"), split(block, lambda figure: show_items(Query(figure=figure)))
        )
    rows = block.rows[:MOST_ROWS]
    table = TableView(block.title or block.header[0])
    table.show_rows([*block.header, ""], [[*map(_cell, cells), ""] for cells in rows])
    table.fit(ROWS_IN_VIEW)
    table.opened.connect(lambda at: (query := _query(block, str(rows[at][0]))) and show_items(query))
    total = max(block.total, len(block.rows))
    note = f"The first {len(rows):,} of {total:,}. " * (total > len(rows)) + block.note
    heading = [label(block.title, "heading")] if block.title else []
    return column(*heading, table, *([prose(note, "caption")] if note else []), spacing=6, margin=0)


def _query(table: document.Table, first_cell: str) -> Query | None:
    if table.by:
        return Query(within=(table.by, first_cell))
    return Query(first_cell) if table.of_items else None


def _cell(cell: document.Cell) -> Cell:
    if isinstance(cell, Badge):
        return Toned(cell.text, "muted" if cell.tone == "plain" else cell.tone)
    if not isinstance(cell, Measured):
        return cell
    found = cell.estimate
    if found.value is None:
        return Toned(shown(None), "faint", found.reason or "")
    # With too little for an interval, the bare figure would look surer than it is.
    spread = interval(found, cell.show) or f"n = {found.n:,}"
    return Toned(f"{shown(found.value, cell.show)} ({spread})", tip=in_full(found, cell.show))
