"""Working the lead's window as a person does: by the words on its controls, with real events."""

import time

from PySide6.QtCore import QMimeData, QPointF, Qt, QTimer, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QLabel, QScrollArea, QTabBar, QWidget

from prefdesk.app.lead.widgets.controls import PAUSE_MS
from prefdesk.app.lead.widgets.table import TableView
from prefdesk.app.main import open_window
from prefdesk.app.reading.pane import ReadingPane
from tests.support import screen

PATIENCE_SECONDS = 300


def lead_window(path=None):
    window = open_window(path)
    window.resize(1280, 720)
    window.activateWindow()
    return settle(window)


def settle(window):
    """Wait until no job runs and no edit waits for its pause."""

    def is_busy():
        pauses = (timer for timer in window.findChildren(QTimer) if timer.interval() in (0, PAUSE_MS))
        return window.worker.jobs or any(timer.isActive() for timer in pauses)

    start = time.monotonic()
    for _ in range(2):
        QTest.qWait(1)
        while is_busy():
            assert time.monotonic() - start < PATIENCE_SECONDS
            time.sleep(0.003)
            QApplication.processEvents()
        for pane in shown(window, ReadingPane):
            pane.wait()
    return window


def shown(within, kind=QWidget):
    return [widget for widget in within.findChildren(kind) if widget.isVisible()]


def named(within, name, kind=QWidget):
    found = [widget for widget in shown(within, kind) if widget.accessibleName() == name]
    assert found, f"nothing on screen is called {name!r}"
    return found[-1]


def button(within, text):
    found = [each for each in shown(within, QAbstractButton) if text in (each.text(), each.accessibleName())]
    assert found, f"no button says {text!r}, among {[each.text() for each in shown(within, QAbstractButton)]}"
    return found[-1]


def press(window, text):
    """Click the button with these words, and wait for what follows."""
    target = button(window, text)
    assert target.isEnabled(), f"{text!r} is disabled"
    for area in shown(window, QScrollArea):
        if area.isAncestorOf(target):
            area.ensureWidgetVisible(target)
    screen.click(target)
    settle(window)


def keys(window, *names):
    for name in names:
        screen.press(window, name)
        settle(window)


def turn(window, title):
    """Click a tab inside a page."""
    ((bar, at),) = [
        (bar, at)
        for bar in shown(window, QTabBar)
        for at in range(bar.count())
        if bar.tabText(at).startswith(title)
    ]
    QTest.mouseClick(bar, Qt.LeftButton, pos=bar.tabRect(at).center())
    settle(window)


def fill(within, **values):
    """Type into fields and choose from lists, by their names with `_` for a space."""
    for name, value in values.items():
        field = named(within, name.replace("_", " "))
        if hasattr(field, "findText"):
            assert field.findText(value) >= 0, [field.itemText(at) for at in range(field.count())]
            field.setCurrentText(value)
            field.activated.emit(field.currentIndex())
        else:
            field.selectAll()
            QTest.keyClicks(field, value) if value else QTest.keyClick(field, Qt.Key_Delete)
        if hasattr(within, "worker"):
            settle(within)


def answering(action, heard=None, **values):
    """Fill in the next dialog and press `action` in it. Its words are added to `heard`."""

    def answer():
        if (dialog := QApplication.activeModalWidget()) is None:
            QTimer.singleShot(5, answer)
            return
        try:
            fill(dialog, **values)
            (heard if heard is not None else []).append(words(dialog))
            button(dialog, action).click()
        finally:
            dialog.close() if dialog.isVisible() else None

    QTimer.singleShot(0, answer)


def drop(window, *paths):
    files = QMimeData()
    files.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
    rest = Qt.CopyAction, files, Qt.LeftButton, Qt.NoModifier
    QApplication.sendEvent(window, QDragEnterEvent(QPointF(window.rect().center()), *rest))
    QApplication.sendEvent(window, QDropEvent(QPointF(window.rect().center()), *rest))
    settle(window)


def click_row(window, name, at):
    table = named(window, name, TableView)
    QTest.mouseClick(
        table.viewport(), Qt.LeftButton, pos=table.visualRect(table.model().index(at, 0)).center()
    )
    settle(window)


def cells(window, name):
    model = named(window, name, TableView).model()
    return [
        [model.index(row, column).data() for column in range(model.columnCount())]
        for row in range(model.rowCount())
    ]


def words(within):
    """All that the labels and the empty tables on screen say."""
    empty = [table.empty for table in shown(within, TableView) if not len(table.rows)]
    return "\n".join([*(label.text() for label in shown(within, QLabel)), *empty])
