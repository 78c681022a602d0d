"""Finding, scrolling, zooming, copying and keys in the reading pane."""

import gc
import threading

import pytest
from PySide6.QtCore import QEvent, QPoint, QPointF, Qt
from PySide6.QtGui import QTextDocument, QWheelEvent
from PySide6.QtWidgets import QWidget

from prefdesk.app import theme, widgets
from prefdesk.app.reading import lines
from prefdesk.app.reading.linking import ScrollLink
from prefdesk.app.reading.offsets import TextRange
from prefdesk.app.reading.pane import ReadingPane, prepare
from prefdesk.app.reading.worker import RenderJob
from tests.support.reading import formulas, highlighted, reply, select, show, shown_text

Key, CONTROL = Qt.Key, Qt.KeyboardModifier.ControlModifier
LONG = "\n\n".join(f"Paragraph **{n}** ends." for n in range(300))


def top_line(pane):
    return pane.cursorForPosition(QPoint(20, 8)).block().text()


def test_find_counts_highlights_and_goes_to_a_match(pane):
    show(pane, f"😀 Big **cat**\n\n{LONG}\n\nbig cat and $x_{{cat}}$")
    assert pane.search("BIG cat") == 2
    assert highlighted(pane, theme.current().palette.found) == ["Big cat"]
    pane.show_match(1)
    assert highlighted(pane, theme.current().palette.found_current) == ["big cat"]
    assert pane.verticalScrollBar().value() == pane.verticalScrollBar().maximum()
    assert [pane.search(text) for text in ("cat", ".*", "")] == [3, 0, 0]
    assert not pane.extraSelections()


def test_the_end_counts_as_reached_only_once_it_was_painted(pane, qtbot):
    show(pane, LONG)
    pane.grab()
    assert not pane.reached_end
    for key in (Key.Key_End, Key.Key_Home):
        qtbot.keyClick(pane, key)
        pane.grab()
        assert pane.reached_end
    show(pane, "|a|\n|-|\n|b|")
    assert not pane.reached_end
    pane.grab()
    assert pane.reached_end


def test_slow_text_arrives_later_without_holding_up_the_window(pane, qtbot, monkeypatch):
    released, typeset = threading.Event(), lines.typeset
    monkeypatch.setattr(lines, "typeset", lambda *a, **k: released.wait(30) and typeset(*a, **k))
    pane.show_messages(reply("first\n\n$x$"))
    qtbot.waitUntil(lambda: shown_text(pane) == "first")
    pane.grab()
    assert not pane.reached_end
    with qtbot.waitSignal(pane.completed):
        released.set()
    assert formulas(pane) == ["$x$"]


def test_prepared_text_is_typeset_once_ahead_and_off_the_window_thread(pane, qtbot, monkeypatch):
    threads, typeset = [], lines.typeset
    monkeypatch.setattr(
        lines, "typeset", lambda *a, **k: threads.append(threading.get_ident()) or typeset(*a, **k)
    )
    prepare(reply("$y$"))
    qtbot.waitUntil(lambda: bool(threads))
    assert show(pane, "$y$") == "$y$"
    assert len(threads) == 1
    assert threads[0] != threading.get_ident()


def test_a_failure_in_the_background_is_raised_not_swallowed():
    with pytest.raises(ZeroDivisionError):
        RenderJob(1 / n for n in [0]).wait_beyond(0, None)


def test_old_documents_and_jobs_are_let_go(pane, qapp):
    for n in range(200):
        prepare(reply(f"never shown {n}"))
        show(pane, f"text {n}")
    qapp.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    assert pane.findChildren(QTextDocument) == [pane.document()]
    gc.collect()
    assert sum(type(thing) is RenderJob for thing in gc.get_objects()) < 100


@pytest.mark.parametrize(
    "change",
    [lambda p: p.set_zoom(1.6), lambda p: p.set_source(True), lambda _: theme.current().set_mode("dark")],
    ids=["zoom", "source", "theme"],
)
def test_the_readers_place_and_marks_survive(pane, change):
    show(pane, LONG)
    pane.set_marks(good=[TextRange(0, LONG.index("151"), LONG.index("151") + 3)])
    down = pane.verticalScrollBar()
    down.setValue(pane.cursorRect(pane.document().find("150")).top())
    change(pane)
    pane.wait()
    assert "150" in top_line(pane)
    assert highlighted(pane, theme.current().palette.good_soft) == ["151"]
    show(pane, LONG + " more")
    assert down.value() == 0


def test_control_and_the_wheel_ask_for_zoom_which_enlarges_the_text(pane, qapp):
    show(pane, LONG)
    height = pane.content_height()
    pane.zoom_requested.connect(lambda step: pane.set_zoom(1 + step))
    turn = QWheelEvent(
        QPointF(), QPointF(), QPoint(), QPoint(0, 120), Qt.MouseButton.NoButton, CONTROL,
        Qt.ScrollPhase.NoScrollPhase, False,
    )  # fmt: skip
    qapp.sendEvent(pane.viewport(), turn)
    pane.wait()
    assert pane.content_height() == pytest.approx(2 * height, rel=0.1)


def test_linked_panes_reach_their_ends_together_until_unlinked(make_pane, qtbot):
    a, b, link = make_pane(), make_pane(), ScrollLink()
    show(a, LONG)
    show(b, LONG[:2000])
    link.link([a, b])
    qtbot.keyClick(b, Key.Key_End)
    assert a.verticalScrollBar().value() == a.verticalScrollBar().maximum() > 0
    link.link([])
    qtbot.keyClick(b, Key.Key_Home)
    assert a.verticalScrollBar().value() > 0


@pytest.mark.parametrize(
    ("text", "copied"),
    [("**So** $\\frac{a}{b}$ 😀\r\nnext", "So $\\frac{a}{b}$ 😀\nnext"), ("x" * 7000, "x" * 7000)],
    ids=["maths", "long line"],
)
def test_copying_gives_plain_text_with_tex(pane, qtbot, qapp, text, copied):
    show(pane, text)
    qtbot.keyClick(pane, Key.Key_A, CONTROL)
    qtbot.keyClick(pane, Key.Key_C, CONTROL)
    assert qapp.clipboard().text() == copied


def test_copying_a_block_of_cells_gives_only_those(pane, qapp):
    show(pane, "|a|b|c|\n|-|-|-|\n|d|e|f|")
    select(pane, pane.document().find("b").selectionStart(), pane.document().find("f").selectionEnd())
    pane.copy()
    assert qapp.clipboard().text() == "b\tc\ne\tf"


@pytest.mark.parametrize("caret", [False, True])
def test_the_windows_keys_pass_through(qtbot, caret):
    class Window(QWidget):
        def keyPressEvent(self, event):
            heard.append(event.key())

    heard, window, pane = [], Window(), ReadingPane("Response A")
    window.setLayout(widgets.row(pane))
    qtbot.addWidget(window)
    show(pane, LONG)
    if caret:
        qtbot.keyClick(pane, Key.Key_F7)
    keys = [Key.Key_1, Key.Key_D, Key.Key_Return, Key.Key_Enter, Key.Key_Backspace, Key.Key_Escape]
    for key in keys:
        qtbot.keyClick(pane, key)
    qtbot.keyClick(pane, Key.Key_Left, Qt.KeyboardModifier.AltModifier)
    assert heard == [*keys, Key.Key_Alt, Key.Key_Left]
    assert pane.accessibleName() == "Response A"


def test_a_span_can_be_selected_by_keyboard(pane, qtbot):
    show(pane, "😀**ab**c")
    qtbot.keyClick(pane, Key.Key_F7)
    qtbot.keyClick(pane, Key.Key_Right)
    for _ in range(2):
        qtbot.keyClick(pane, Key.Key_Right, Qt.KeyboardModifier.ShiftModifier)
    assert pane.selected_span() == TextRange(0, 3, 5)
