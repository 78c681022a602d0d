"""The part of the reading pane that gets messages on screen: a screenful at once, and the rest in slices."""

import math
import time
from collections.abc import Sequence

from PySide6.QtCore import QEvent, QMimeData, QPoint, Qt, QTimer, Signal
from PySide6.QtGui import QGuiApplication, QPainter, QPaintEvent, QResizeEvent, QTextCursor, QTextOption
from PySide6.QtWidgets import QTextBrowser

from prefdesk.app import theme
from prefdesk.app.reading.blocks import Block, MessageField, weight
from prefdesk.app.reading.conversation import conversation_blocks
from prefdesk.app.reading.formats import MARGIN, TEXT_PIXELS, Look
from prefdesk.app.reading.sheet import Sheet
from prefdesk.app.reading.worker import RenderJob
from prefdesk.records.types import Message

PATIENCE_SECONDS = 0.05
"""How long a swap waits for text that was not prepared, before it lets the rest arrive on its own."""
SLICE_SECONDS = 0.005
REFIT_MILLISECONDS = 100
SLICE_WEIGHT = 1200
MOST_PREPARED = 24
LONG_CHARACTERS = 20_000

_prepared: dict[tuple[tuple[Message, ...], bool], RenderJob[Block]] = {}


def prepare(messages: Sequence[Message], *, roles: bool = False) -> None:
    """Start on messages that a pane will soon show with the same `roles`. Returns at once."""
    key = tuple(messages), roles
    if key not in _prepared:
        _prepared[key] = RenderJob(conversation_blocks(key[0], source=False, roles=roles))
    if len(_prepared) > MOST_PREPARED:
        del _prepared[next(iter(_prepared))]


class MessageView(QTextBrowser):
    """Shows messages, rendered or as source, at any zoom and in the current theme."""

    completed = Signal()
    """All of the text is in the document."""

    def __init__(self) -> None:
        super().__init__()
        self.messages: tuple[Message, ...] = ()
        self.shows_source = False
        self.reached_end = False
        self._roles = False
        self._zoom = 1.0
        self._complete = True
        self._bookmark: tuple[MessageField, int, int] | None = None
        self._job: RenderJob[Block] = RenderJob(iter(()))
        self._sheet = self._new_sheet()
        self._slices = QTimer(self, interval=8)
        self._slices.timeout.connect(self._write_more)
        self._refit = QTimer(self, singleShot=True)
        self._refit.timeout.connect(self._rewrite)
        self.setOpenLinks(False)
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.setWordWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        # A bar that came and went would lay every text out twice, and give A and B different widths.
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.setDocument(self._sheet)
        theme.current().changed.connect(self._rewrite)

    def show_messages(self, messages: Sequence[Message], *, roles: bool = False) -> None:
        """Show messages from their top. Several always get role labels, and one does with `roles`."""
        self.messages, self._roles, self.reached_end = tuple(messages), roles, False
        self._bookmark = None
        self._start_job()
        self._start_sheet()

    def show_markdown(self, text: str) -> None:
        """Show a text that is no conversation, such as a guideline."""
        self.show_messages([Message(role="user", content=text)] if text else [])

    def set_source(self, on: bool) -> None:
        """Switch between the rendered text and its source, keeping the reader's place."""
        if on != self.shows_source:
            self.shows_source = on
            self._start_job()
            self._rewrite()

    def set_zoom(self, factor: float) -> None:
        """Scale the text, where 1 is its normal size."""
        self._zoom = factor
        if self._look() != self._sheet.look:
            self._rewrite()

    def wait(self) -> None:
        """Return once all of the text is in the document."""
        if self._refit.isActive():
            self._rewrite()
        while not self._complete:
            self._write_slice(None)

    def content_height(self) -> int:
        """The height at which the text so far would need no scrolling; an estimate for a long one."""
        if self._sheet.characterCount() > LONG_CHARACTERS:
            # Asking for the size would lay all of it out at once.
            return self.height() + self.verticalScrollBar().maximum()
        return round(self._sheet.size().height()) + self.height() - self.viewport().height()

    def copy(self) -> None:
        # Offscreen, a QMimeData made in Python crashes at exit if it is still on the clipboard.
        if self.textCursor().hasSelection():
            QGuiApplication.clipboard().setText(self.createMimeDataFromSelection().text())

    def createMimeDataFromSelection(self) -> QMimeData:
        copied = QMimeData()
        copied.setText(self._sheet.selected_text(self.textCursor()))
        return copied

    def paintEvent(self, event: QPaintEvent) -> None:
        down = self.verticalScrollBar()
        with QPainter(self.viewport()) as painter:
            painter.translate(-self.horizontalScrollBar().value(), -down.value())
            first, last = self._visible_range()
            self._sheet.paint_panels(painter, first, last)
        super().paintEvent(event)
        # While Qt is still laying out, the bar's maximum is short of the end.
        at_bottom = down.value() >= down.maximum() - MARGIN
        if self._complete and at_bottom and last >= self._sheet.characterCount() - 2:
            self.reached_end = True

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        widths = self.viewport().width(), self._sheet.width
        if widths[0] != widths[1] and self._sheet.wanted_width > min(widths):
            # A drag sends many sizes; the first layout of a window sends one, before anything is painted.
            self._refit.start(REFIT_MILLISECONDS if event.oldSize().isValid() else 0)

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.DevicePixelRatioChange and self._sheet.wanted_width:
            self._refit.start()
        return super().event(event)

    def _visible_range(self) -> tuple[int, int]:
        """The positions of the whole lines in view, and a line more at each end for the edges of boxes."""
        size = self.viewport().size()
        top = self.cursorForPosition(QPoint(0, 0)).block()
        bottom = self.cursorForPosition(QPoint(size.width(), size.height())).block()
        top, bottom = (b if b.isValid() else a for a, b in [(top, top.previous()), (bottom, bottom.next())])
        return top.position(), bottom.position() + bottom.length() - 1

    def _offer_sideways_scrolling(self) -> None:
        """Only for what could not be made to fit: Qt also counts letters that lean into the margin."""
        policy = Qt.ScrollBarPolicy
        self.setHorizontalScrollBarPolicy(
            policy.ScrollBarAsNeeded if self._sheet.overflows else policy.ScrollBarAlwaysOff
        )

    def _look(self) -> Look:
        return Look(theme.current().palette, max(6, round(TEXT_PIXELS * self._zoom)))

    def _new_sheet(self) -> Sheet:
        return Sheet(self, self._look(), self.viewport().width(), self.devicePixelRatioF())

    def _start_job(self) -> None:
        prepared = _prepared.pop((self.messages, self._roles), None)
        if prepared is None or self.shows_source:
            prepared = RenderJob(
                conversation_blocks(self.messages, source=self.shows_source, roles=self._roles)
            )
        self._job = prepared
        self._job.hurry()

    def _start_sheet(self) -> None:
        old, self._sheet, self._complete = self._sheet, self._new_sheet(), False
        self._refit.stop()
        self.setDocument(self._sheet)
        old.deleteLater()
        self._slices.start()
        self._write_for(PATIENCE_SECONDS, self.viewport().height())

    def _rewrite(self) -> None:
        """Write the same messages again, and return to the words that were at the top."""
        if self.verticalScrollBar().value():
            self._bookmark = self._sheet.offsets.first_after(self.cursorForPosition(QPoint(0, 0)).position())
        self._start_sheet()
        self._write_for(2 * PATIENCE_SECONDS)

    def _write_for(self, seconds: float, height: float = math.inf, *, patient: bool = True) -> None:
        """Write until time is up or the document is `height` high. Only a patient call waits for blocks."""
        deadline = time.monotonic() + seconds
        while not self._complete and self._write_slice(deadline - time.monotonic() if patient else 0):
            if time.monotonic() > deadline or self._sheet.size().height() > height:
                break

    def _write_more(self) -> None:
        self._write_for(SLICE_SECONDS, patient=False)

    def _return_to_bookmark(self) -> None:
        if self._bookmark and (found := next(self._sheet.offsets.positions(*self._bookmark), None)):
            down = self.verticalScrollBar()
            top = down.value() + self.cursorRect(self._cursor(found[0], found[0])).top()
            if top <= down.maximum() or self._complete:
                down.setValue(top)
                self._bookmark = None

    def _cursor(self, start: int, end: int) -> QTextCursor:
        cursor = QTextCursor(self._sheet)
        cursor.setPosition(start)
        cursor.setPosition(end, QTextCursor.MoveMode.KeepAnchor)
        return cursor

    def _write_slice(self, timeout: float | None) -> bool:
        """Write the next few blocks; false if none came in time."""
        job, first = self._job, self._sheet.block_count
        if job.error:
            self._slices.stop()
        if not job.wait_beyond(first, timeout):
            return False
        last, load = first, 0
        while last < len(job.items) and load < SLICE_WEIGHT:
            load += weight(job.items[last])
            last += 1
        self._sheet.write(job.items[first:last])
        if first == 0:
            self.setTextCursor(self._cursor(0, 0))  # The text pushed it to the end.
        self._complete = job.done and last == len(job.items) and not job.error
        self._offer_sideways_scrolling()
        self._return_to_bookmark()
        if self._complete:
            self._slices.stop()
            self.viewport().update()
            self.completed.emit()
        return True
