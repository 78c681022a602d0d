"""The displays of a figure: a tile with its interval, a whole and its parts, and a list of checks."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QFrame, QGridLayout, QLayout, QWidget

from prefdesk.app import theme
from prefdesk.app.judge.keys import key_name
from prefdesk.app.lead.advice import in_window
from prefdesk.app.lead.widgets.controls import badge, one_line, prose, wide
from prefdesk.app.lead.widgets.table import Cell, TableView, fill_rounded
from prefdesk.app.widgets import Part, button, column, label, row, set_role, set_style_property, set_tooltip
from prefdesk.reporting.render.document import Figure, Split
from prefdesk.reporting.render.numbers import interval, shown
from prefdesk.reporting.sections.workload import Workload
from prefdesk.wording import counted

Opener = Callable[[], object] | None
_COLOURS = {"won": "accent", "tied": "selection", "undecided": "found_current", "identical": "faint"}
_STATUS = {"pass": "good", "fail": "bad"}


class Tile(QFrame):
    """A card with one number. With `opens`, a click or Enter leads to what is behind it."""

    def __init__(self, title: str, value: str, beside: str, *under: Part, opens: Opener = None) -> None:
        super().__init__()
        self.setAccessibleName(title)
        self._opens, self.value = opens, label(value, "figure")
        set_role(self, "card")
        aside = one_line(beside, "muted")
        aside.setContentsMargins(0, 9, 0, 0)
        heading = wide(one_line(title, "muted"), label("›" if opens else "", "muted"))
        self.setLayout(column(heading, wide(self.value, aside, grow=1), *under, None, spacing=3, margin=14))
        if opens:
            set_style_property(self, "opens", True)
            set_tooltip(self, "Show the items behind this")
            self.setCursor(Qt.CursorShape.PointingHandCursor)
            self.setFocusPolicy(Qt.FocusPolicy.TabFocus)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._opens:
            self._opens()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self._opens and key_name(event) in ("Enter", "Space"):
            self._opens()
        else:
            event.ignore()


class Bar(QWidget):
    """Stretches of a line from 0 to 1, each with its colour and its height."""

    def __init__(self, stretches: Sequence[tuple[float, float, str, int]]) -> None:
        super().__init__()
        self._stretches = stretches
        self.setFixedHeight(14)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            for low, high, colour, height in self._stretches:
                left, right = (5 + (self.width() - 10) * min(max(end, 0), 1) for end in (low, high))
                least = 1 if height > 10 else height / 2
                area = QRectF(left - least, 7 - height / 2, right - left + 2 * least, height)
                fill_rounded(painter, area, getattr(theme.current().palette, colour))


def figure_tile(figure: Figure, opens: Opener = None) -> Tile:
    found = figure.estimate
    if found.value is None:
        return Tile(figure.label, "–", "", prose(f"Not measured: {found.reason}.", "caption"))
    under: list[Part] = [prose(f"{figure.meaning} From {counted(found.n, figure.unit)}.", "caption")]
    if figure.bounded and found.low is not None and found.high is not None:
        mark = [] if figure.mark is None else [(figure.mark, figure.mark, "faint", 12)]
        stretches = [(0.0, 1.0, "line", 4), (found.low, found.high, "selection", 8), *mark]
        under.insert(0, Bar([*stretches, (found.value, found.value, "accent", 8)]))
    return Tile(
        figure.label, shown(found.value, figure.show), interval(found, figure.show), *under, opens=opens
    )


def grid(parts: Sequence[QWidget], across: int) -> QLayout:
    layout = QGridLayout()
    layout.setSpacing(10)
    layout.setContentsMargins(0, 0, 0, 0)
    for at, part in enumerate(parts):
        layout.addWidget(part, at // across, at % across)
    for at in range(across):
        layout.setColumnStretch(at, 1)
    return layout


class Tiles(QWidget):
    """One row of places for tiles, which fill as the figures arrive."""

    def __init__(self, across: int) -> None:
        super().__init__()
        self._tiles: list[QWidget] = [Tile(" ", " ", "", label(" ")) for _ in range(across)]
        self._grid = grid(self._tiles, across)
        self.setLayout(self._grid)

    def put(self, at: int, tile: QWidget) -> None:
        old, self._tiles[at] = self._tiles[at], tile
        self._grid.replaceWidget(old, tile)
        old.hide()
        old.deleteLater()


def split(block: Split, show_items: Callable[[str], object]) -> QLayout:
    """A bar of parts, over a key whose entries open their items."""
    whole, start = sum(block.parts.values()), 0.0
    stretches: list[tuple[float, float, str, int]] = []
    key: list[Part] = []
    for place, (name, count) in enumerate(block.parts.items()):
        figure = block.items[place] if block.items else ""
        colour = _COLOURS.get(figure, "edge" if place else "accent")
        if count:
            start += count / whole
            stretches.insert(0, (0.0, start, colour, 10))
            dot, words = Bar([(0.5, 0.5, colour, 8)]), f"{count:,} {name}"
            dot.setFixedWidth(10)
            key += [
                dot,
                button(words, partial(show_items, figure), "quiet") if figure else label(f" {words}  "),
            ]
    return column(Bar(stretches), row(*key, None, spacing=0), spacing=2)


def checks(gates: Iterable[tuple[str, str, Sequence[str]]]) -> list[Part]:
    """From each one's title, status and evidence."""
    lines: list[Part] = []
    for title, status, evidence in gates:
        result = badge(status, _STATUS.get(status, "plain"))
        result.setFixedWidth(72)
        words = column(prose(title), *(prose(in_window(each), "caption") for each in evidence), spacing=1)
        lines.append(wide(column(result, None), words, grow=1, spacing=12))
    return lines


class ProgressTable(TableView):
    """`loads` has one for each row, the latest round first."""

    def __init__(self, empty: str) -> None:
        super().__init__("Progress", stretch=1)
        self.loads: list[Workload] = []
        self._when_empty = empty

    def show_loads(self, loads: Iterable[Workload]) -> None:
        self.loads, self.empty = sorted(loads, key=lambda load: -load.round), self._when_empty
        rows: list[list[Cell]] = [
            [
                str(each.round),
                each.annotator,
                each.answered / max(each.tasks, 1),
                f"{each.answered:,} of {each.tasks:,}",
            ]
            for each in self.loads
        ]
        widest = max((self.fontMetrics().horizontalAdvance(str(cells[-1])) for cells in rows), default=0)
        self.show_rows(("Round", "Annotator", "", "Answered"), rows, (64, 0, 74, max(106, widest + 30)))


def renderer(svg: str) -> QSvgRenderer:
    """A chart has an empty path for each missing value, of which Qt would complain."""
    return QSvgRenderer(re.sub(r'<path (?![^>]*\bd=")[^>]*/>', "", svg).encode())
