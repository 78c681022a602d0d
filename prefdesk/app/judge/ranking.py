"""A ranking with ties: a tile for each response, dragged or keyed into a box for each rank."""

from PySide6.QtCore import QPoint, Qt, Signal
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QApplication, QFrame, QPushButton, QWidget

from prefdesk.app.widgets import label, row, set_role, set_style_property, set_tooltip
from prefdesk.judging.draft import LETTERS

TILE = 28


class RankTile(QPushButton):
    """A letter that follows the pointer. A click makes its response the active one."""

    dragged = Signal(QPoint)
    dropped = Signal(QPoint)

    def __init__(self, letter: str, parent: QWidget) -> None:
        super().__init__(letter, parent)
        set_role(self, "chip")
        self.setCheckable(True)
        self.setFixedSize(TILE, TILE)
        self.setCursor(Qt.CursorShape.OpenHandCursor)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._pressed_at: QPoint | None = None
        self._is_dragged = False

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed_at, self._is_dragged = event.globalPosition().toPoint(), False
        self.clicked.emit()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._pressed_at is not None:
            at = event.globalPosition().toPoint()
            self._is_dragged |= (at - self._pressed_at).manhattanLength() >= QApplication.startDragDistance()
            if self._is_dragged:
                self.dragged.emit(at)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._pressed_at = None
        if self._is_dragged:
            self.dropped.emit(event.globalPosition().toPoint())


class Box(QFrame):
    """One rank, or with rank 0 the responses that have none."""

    clicked = Signal()

    def __init__(self, rank: int) -> None:
        super().__init__()
        set_role(self, "card" if rank else "field")
        self.setAccessibleName(f"Rank {rank}" if rank else "Not ranked")
        set_tooltip(self, f"Click or press {rank} to put the outlined response here")
        self.caption = label(str(rank) if rank else "To rank", "muted")
        self.line = row(self.caption, None, spacing=3, margin=4)
        self.line.insertSpacing(1, 2)
        self.line.setContentsMargins(8, 4, 4, 4)
        self.setLayout(self.line)
        self.setFixedHeight(TILE + 10)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.clicked.emit()


class RankingBar(QWidget):
    """Ranks here are by place on the screen, with 0 for none."""

    ranked = Signal(int, int)
    """A place and its new rank."""
    picked = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Ranking")
        self._ranks: list[int] = []
        self._active = 0
        self.boxes = [self._box(rank) for rank in range(len(LETTERS) + 1)]
        self.tiles = [self._tile(place) for place in range(len(LETTERS))]
        self._ghost = RankTile("", self)
        self._ghost.setChecked(True)
        self._ghost.hide()
        self._line = line = row(self.boxes[0], label("Best", "muted"), spacing=4)
        line.insertSpacing(1, 12)
        for box in self.boxes[1:]:
            line.addWidget(box, 1)
        line.addWidget(label("Worst", "muted"))
        self.setLayout(line)

    def show_ranks(self, ranks: list[int], active: int) -> None:
        self._active = active
        for place, tile in enumerate(self.tiles):
            tile.setChecked(place == active)
        if ranks == self._ranks:
            return
        self._ranks = list(ranks)
        # The tray keeps its share as it empties, so that the boxes stay where they are.
        self._line.setStretch(0, 1 + len(ranks) // 3)
        for rank, box in enumerate(self.boxes):
            box.setVisible(rank <= len(ranks))
        for tile, rank in zip(self.tiles, ranks, strict=False):
            line = self.boxes[rank].line
            line.removeWidget(tile)
            line.insertWidget(line.count() - 1, tile)
            tile.setAccessibleName(f"Response {tile.text()}: {self.boxes[rank].accessibleName()}")
        for place, tile in enumerate(self.tiles):
            tile.setVisible(place < len(ranks))

    def press(self, digit: int) -> None:
        if digit <= len(self._ranks):
            self.ranked.emit(self._active, digit)

    def _rank_under(self, at: QPoint) -> int | None:
        """Only how far across counts, so that a drop just above or below a box still lands."""
        across = self.mapFromGlobal(at).x()
        under = (box.isVisible() and box.x() - 2 <= across < box.x() + box.width() + 2 for box in self.boxes)
        return next((rank for rank, is_under in enumerate(under) if is_under), None)

    def _outline(self, target: int | None) -> None:
        for rank, box in enumerate(self.boxes):
            set_style_property(box, "active", rank == target)

    def _drag(self, place: int, at: QPoint) -> None:
        self._ghost.setText(LETTERS[place])
        self._ghost.move(self.mapFromGlobal(at).x() - TILE // 2, (self.height() - TILE) // 2)
        self._ghost.show()
        self._ghost.raise_()
        self._outline(self._rank_under(at))

    def _drop(self, place: int, at: QPoint) -> None:
        self._ghost.hide()
        self._outline(None)
        if (rank := self._rank_under(at)) is not None:
            self.ranked.emit(place, rank)

    def _box(self, rank: int) -> Box:
        box = Box(rank)
        box.clicked.connect(lambda: self.press(rank))
        return box

    def _tile(self, place: int) -> RankTile:
        tile = RankTile(LETTERS[place], self)
        tile.clicked.connect(lambda: self.picked.emit(place))
        tile.dragged.connect(lambda at: self._drag(place, at))
        tile.dropped.connect(lambda at: self._drop(place, at))
        return tile
