"""The reading pane: a page of messages with find, diff, marked spans and its own few keys."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QColor, QKeyEvent, QKeySequence, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QAbstractSlider, QTextEdit

from prefdesk.app.reading.blocks import MessageField
from prefdesk.app.reading.diff import differences
from prefdesk.app.reading.offsets import TextRange
from prefdesk.app.reading.page import MessageView, prepare
from prefdesk.app.reading.worker import RenderJob
from prefdesk.records.types import Message

__all__ = ["ReadingPane", "prepare"]

_Key, _Slide = Qt.Key, QAbstractSlider.SliderAction
_SCROLL_KEYS: dict[int, QAbstractSlider.SliderAction] = {
    _Key.Key_Up: _Slide.SliderSingleStepSub,
    _Key.Key_Down: _Slide.SliderSingleStepAdd,
    _Key.Key_PageUp: _Slide.SliderPageStepSub,
    _Key.Key_PageDown: _Slide.SliderPageStepAdd,
    _Key.Key_Space: _Slide.SliderPageStepAdd,
    _Key.Key_Home: _Slide.SliderToMinimum,
    _Key.Key_End: _Slide.SliderToMaximum,
}
_SIDEWAYS_KEYS = {_Key.Key_Left, _Key.Key_Right}
_CARET_KEYS = {*_SCROLL_KEYS, *_SIDEWAYS_KEYS} - {_Key.Key_Space}
_CARET = Qt.TextInteractionFlag.TextSelectableByKeyboard
_WHEEL_NOTCH = 120
_SEARCH_PATIENCE = 0.2


class ReadingPane(MessageView):
    """Where model text is read. `name` is what a screen reader calls it."""

    zoom_requested = Signal(int)
    """Ctrl and the wheel ask for one step in (1) or out (-1), which the window gives to all its panes."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self._query = ""
        self._match: int | None = None
        self._other: tuple[Message, ...] | None = None
        self._diff: RenderJob[tuple[MessageField, int, int]] | None = None
        self._marks: dict[str, list[TextRange]] = {}
        # Sorted document ranges by colour token, the later painted over the earlier.
        self._ranges: dict[str, list[tuple[int, int]]] = {}
        self._wheel = 0
        self._diff_poll = QTimer(self, interval=10)
        self._diff_poll.timeout.connect(self._take_diff)
        self.completed.connect(self._locate)
        self.verticalScrollBar().valueChanged.connect(self._highlight)

    def show_messages(self, messages: Sequence[Message], *, roles: bool = False) -> None:
        """Show other messages. Zoom, source view and the search stay; the diff and marks go."""
        self._other, self._diff, self._marks, self._match = None, None, {}, None
        super().show_messages(messages, roles=roles)

    def set_source(self, on: bool) -> None:
        super().set_source(on)
        self.set_diff(self._other)

    def set_diff(self, other: Sequence[Message] | None) -> None:
        """Highlight the words that `other` lacks, or nothing for `None`."""
        self._other, self._diff = None if other is None else tuple(other), None
        if self._other is not None:
            self._diff = RenderJob(differences(self.messages, self._other, source=self.shows_source))
            self._diff.hurry()
            self._diff_poll.start()
        self._locate()

    def set_marks(self, *, good: Iterable[TextRange] = (), bad: Iterable[TextRange] = ()) -> None:
        """Highlight spans of the content, in place of any marked before."""
        self._marks = {"good_soft": list(good), "bad_soft": list(bad)}
        self._locate()

    def selected_span(self) -> TextRange | None:
        """The selection within one message's content, or `None` if it is empty or reaches beyond that."""
        cursor = self.textCursor()
        found = self._sheet.offsets.locate(cursor.selectionStart(), cursor.selectionEnd())
        # A block of table cells is no single range of the source.
        if found is None or found[0].field != "content" or cursor.hasComplexSelection():
            return None
        return TextRange(found[0].message, found[1], found[2])

    def search(self, text: str) -> int:
        """Highlight each match of `text` and count them. An empty text ends the search.

        In a long text that is still arriving, `match_count` is final once `completed` fires.
        """
        self._query, self._match = text, None
        self._write_for(_SEARCH_PATIENCE if text else 0)
        self._locate()
        return self.match_count

    @property
    def match_count(self) -> int:
        return len(self._ranges.get("found", ()))

    def show_match(self, index: int | None) -> None:
        """Bring one match into view and single it out, or none."""
        self._match = index if index is not None and 0 <= index < self.match_count else None
        if self._match is not None:
            place = self.cursorRect(self._cursor(*self._ranges["found"][self._match]))
            if not self.viewport().rect().contains(place):
                down = self.verticalScrollBar()
                down.setValue(down.value() + place.top() - self.viewport().height() // 3)
        self._highlight()

    def wait(self) -> None:
        """Return once all of the text, and any diff, is in place."""
        super().wait()
        while self._diff and not self._diff.done:
            self._diff.wait_beyond(len(self._diff.items), None)
        if self._diff_poll.isActive():
            self._take_diff()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        plain = not event.modifiers() & ~Qt.KeyboardModifier.KeypadModifier
        moves_caret = _CARET in self.textInteractionFlags() and event.key() in _CARET_KEYS
        slides = plain and event.key() in _SIDEWAYS_KEYS and self.horizontalScrollBar().isVisible()
        if event.matches(QKeySequence.StandardKey.Copy):
            self.copy()
        elif event.matches(QKeySequence.StandardKey.SelectAll):
            self.selectAll()
        elif event.key() == _Key.Key_F7:
            self._toggle_caret()
        elif (moves_caret or slides) and Qt.KeyboardModifier.AltModifier not in event.modifiers():
            super().keyPressEvent(event)
        elif plain and event.key() in _SCROLL_KEYS:
            self.verticalScrollBar().triggerAction(_SCROLL_KEYS[event.key()])
        else:
            event.ignore()

    def wheelEvent(self, event: QWheelEvent) -> None:
        if Qt.KeyboardModifier.ControlModifier not in event.modifiers():
            super().wheelEvent(event)
            return
        # A touchpad sends many small turns.
        self._wheel += event.angleDelta().y()
        if abs(self._wheel) >= _WHEEL_NOTCH:
            step, self._wheel = 1 if self._wheel > 0 else -1, 0
            self.zoom_requested.emit(step)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._highlight()

    def _start_sheet(self) -> None:
        self._ranges = {}
        self.setExtraSelections([])
        super()._start_sheet()

    def _toggle_caret(self) -> None:
        self.setTextInteractionFlags(self.textInteractionFlags() ^ _CARET)
        if not self.viewport().rect().intersects(self.cursorRect()):
            self.setTextCursor(self.cursorForPosition(self.viewport().rect().topLeft()))

    def _take_diff(self) -> None:
        if self._diff is None or self._diff.done:
            self._diff_poll.stop()
            if self._diff:
                self._diff.wait_beyond(0, 0)  # A failed diff must not pass for "no difference".
            self._locate()

    def _locate(self) -> None:
        """Work out where every highlight lies in the present document."""
        offsets = self._sheet.offsets
        wanted = {"changed": self._diff.items if self._diff and self._diff.done else []} | {
            token: [(MessageField(message, "content"), start, end) for message, start, end in spans]
            for token, spans in self._marks.items()
        }
        self._ranges = {
            token: sorted(found for place in places for found in offsets.positions(*place))
            for token, places in wanted.items()
        } | {"found": offsets.search(self._query)}
        self._highlight()

    def _highlight(self) -> None:
        """Hand Qt only the highlights in view, since it goes through all of them for each line it paints."""
        shown: list[tuple[str, tuple[int, int]]] = []
        if any(self._ranges.values()):
            first, last = self._visible_range()
            for token, ranges in self._ranges.items():
                begun = ranges[: bisect_left(ranges, (last + 1, 0))]
                shown += [(token, found) for found in begun if found[1] >= first]
        if self._match is not None and self._match < self.match_count:
            shown.append(("found_current", self._ranges["found"][self._match]))
        selections = []
        for token, (start, end) in shown:
            selection = QTextEdit.ExtraSelection()
            selection.cursor = self._cursor(start, end)
            selection.format.setBackground(QColor(getattr(self._sheet.look.palette, token)))
            # Good and bad must differ by more than red and green.
            selection.format.setFontUnderline(token == "bad_soft")
            selections.append(selection)
        self.setExtraSelections(selections)
