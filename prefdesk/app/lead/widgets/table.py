"""The one kind of table: plain text, read only, and of any length."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QHeaderView, QStyledItemDelegate, QStyleOptionViewItem, QTableView

from prefdesk.app import theme
from prefdesk.app.widgets import tooltip_text
from prefdesk.wording import excerpt

ROW_HEIGHT, WIDEST_COLUMN = 30, 440
Index = QModelIndex | QPersistentModelIndex
_Role, _Align = Qt.ItemDataRole, Qt.AlignmentFlag
_DISPLAY, _TIP, _INK, _ALIGN = map(
    int, (_Role.DisplayRole, _Role.ToolTipRole, _Role.ForegroundRole, _Role.TextAlignmentRole)
)
_LEFT, _RIGHT = _Align.AlignLeft | _Align.AlignVCenter, _Align.AlignRight | _Align.AlignVCenter


class Toned(NamedTuple):
    """Text in a colour of the palette."""

    text: str
    tone: str = "text"
    tip: str = ""


Cell = str | int | float | Toned
"""A whole number stands on the right, and a float is a bar from 0 to 1."""


class LazyRows(Sequence[Sequence[Cell]]):
    """Rows of which some are `held`. `missing` gives any other, when someone looks at it."""

    def __init__(self, count: int, missing: Callable[[int], list[Cell]]) -> None:
        self._count, self._missing = count, missing
        self.held: dict[int, list[Cell]] = {}

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, at: Any) -> Any:
        return self.held.get(at) or self._missing(at)


class _Model(QAbstractTableModel):
    header: Sequence[str] = ()
    rows: Sequence[Sequence[Cell]] = ()
    numbers: frozenset[int] = frozenset()

    def rowCount(self, parent: Index | None = None) -> int:
        return len(self.rows)

    def columnCount(self, parent: Index | None = None) -> int:
        return len(self.header)

    def headerData(self, at: int, orientation: Qt.Orientation, role: int = _DISPLAY) -> Any:
        if orientation != Qt.Orientation.Horizontal:
            return None
        return {_DISPLAY: self.header[at], _ALIGN: _RIGHT if at in self.numbers else _LEFT}.get(role)

    def data(self, index: Index, role: int = _DISPLAY) -> Any:
        if role == _ALIGN:
            return _RIGHT if index.column() in self.numbers else _LEFT
        if role not in (_DISPLAY, _TIP, _INK):
            return None
        cell = self.rows[index.row()][index.column()]
        if not isinstance(cell, Toned):
            cell = Toned(cell if isinstance(cell, str) else f"{cell:,}" if isinstance(cell, int) else "")
        if role == _INK:
            return QColor(getattr(theme.current().palette, cell.tone))
        return excerpt(cell.text, 200) if role == _DISPLAY else tooltip_text((cell.tip or cell.text)[:600])


class _Bar(QStyledItemDelegate):
    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        super().paint(painter, option, index)
        model, palette = index.model(), theme.current().palette
        assert isinstance(model, _Model)
        share = model.rows[index.row()][index.column()]
        assert isinstance(share, float)
        track = QRectF(option.rect).adjusted(10, ROW_HEIGHT / 2 - 3, -10, 3 - ROW_HEIGHT / 2)
        for colour, width in ((palette.line, track.width()), (palette.accent, track.width() * share)):
            fill_rounded(painter, QRectF(track.x(), track.y(), width, track.height()), colour)


def fill_rounded(painter: QPainter, area: QRectF, colour: str) -> None:
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(colour))
    painter.drawRoundedRect(area, area.height() / 2, area.height() / 2)
    painter.restore()


class TableView(QTableView):
    """`stretch` is the column that takes the spare width, and `empty` what it says while it has no rows."""

    opened = Signal(int)
    """A row was clicked, or Enter was pressed on it."""

    def __init__(self, name: str, *, stretch: int = -1, empty: str = "") -> None:
        super().__init__(showGrid=False, wordWrap=False)
        self.setTabKeyNavigation(False)
        self.setAccessibleName(name)
        self.empty, self._stretch, self._model = empty, stretch, _Model(self)
        self.setModel(self._model)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(ROW_HEIGHT)
        self.horizontalHeader().setHighlightSections(False)
        self.horizontalHeader().setResizeContentsPrecision(12)
        self.clicked.connect(lambda index: self.opened.emit(index.row()))

    @property
    def rows(self) -> Sequence[Sequence[Cell]]:
        return self._model.rows

    @property
    def chosen(self) -> int | None:
        return next((index.row() for index in self.selectionModel().selectedRows()), None)

    def show_rows(
        self, header: Sequence[str], rows: Sequence[Sequence[Cell]], widths: Sequence[int] = ()
    ) -> None:
        """Without `widths`, each column is as wide as its first rows need."""
        first, columns = rows[0] if len(rows) else (), self.horizontalHeader()
        self._model.beginResetModel()
        self._model.header, self._model.rows = header, rows
        self._model.numbers = frozenset(at for at, cell in enumerate(first) if isinstance(cell, int))
        self._model.endResetModel()
        columns.setVisible(len(rows) > 0)
        policies = Qt.ScrollBarPolicy
        self.setHorizontalScrollBarPolicy(
            policies.ScrollBarAsNeeded if first else policies.ScrollBarAlwaysOff
        )
        columns.setStretchLastSection(self._stretch < 0)
        for at in range(len(first)):
            needed = (
                widths[at] if widths else max(self.sizeHintForColumn(at) + 6, columns.sectionSizeHint(at))
            )
            self.setColumnWidth(at, min(needed, WIDEST_COLUMN))
            if isinstance(first[at], float):
                self.setItemDelegateForColumn(at, _Bar(self))
            if at == self._stretch:
                columns.setSectionResizeMode(at, QHeaderView.ResizeMode.Stretch)

    def fit(self, most: int) -> None:
        """Be as high as the rows, up to so many of them."""
        frame = self.horizontalHeader().sizeHint().height() + 2 + 12 * (len(self._model.header) > 6)
        self.setFixedHeight(min(len(self.rows), most) * ROW_HEIGHT + frame)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and self.currentIndex().isValid():
            self.opened.emit(self.currentIndex().row())
        else:
            super().keyPressEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        # Painting from Python takes the interpreter once, where Qt would queue for it at every cell.
        super().paintEvent(event)
        if not len(self.rows):
            with QPainter(self.viewport()) as painter:
                painter.setPen(QColor(theme.current().palette.muted))
                area = self.viewport().rect().adjusted(30, 0, -30, 0)
                painter.drawText(area, _Align.AlignCenter | Qt.TextFlag.TextWordWrap, self.empty)
