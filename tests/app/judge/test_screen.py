"""Getting about, the pages around the work, and saves that fail."""

import os
import shutil
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing

import pytest
from PySide6.QtCore import QEvent, QTimer
from PySide6.QtGui import QFocusEvent
from PySide6.QtWidgets import QApplication, QFileDialog, QLabel

from prefdesk.app import system
from prefdesk.app.judge.screen import JudgingScreen
from prefdesk.app.judge.task import TaskView
from prefdesk.app.main import run
from prefdesk.errors import PrefdeskError
from prefdesk.judging.desk import Desk
from prefdesk.records.types import Sitting
from prefdesk.records.verdict import Verdict
from prefdesk.rounds.issuing import record_round
from prefdesk.rounds.pilot import plan_sample
from prefdesk.study.rubrics import add_rubric
from prefdesk.study.study import Study
from tests.support.assignments import assigned, issued, merge, pairs, rubric_with
from tests.support.commands import run_json
from tests.support.records import answer
from tests.support.screen import click, press, settle, type_text


def words_on(page):
    return "\n".join(label.text() for label in page.findChildren(QLabel) if label.isVisible())


def test_going_back_shows_the_answer_and_a_revision_supersedes_it(judging):
    window, votes = judging(pairs(3))
    view = window.view
    press(window, 1, "A", 2, "Return", 2, "Return", "Backspace", "Backspace")
    assert (view.bar.buttons[0].isChecked(), view.marks[0].boxes[1].isChecked()) == (True, True)
    press(window, 8)
    assert "Changed" in window.header.status.text()
    press(window, "Return")
    assert view.work.position == 2
    rows = votes()
    said = sorted(
        (row["standing"], abs(row["strength"]), row[row["winner"]] == row["shown"][0]) for row in rows
    )
    assert said == [("counted", 3, True), ("counted", 4, False), ("revised", 4, True)]


def test_skipped_and_marked_tasks_wait_on_the_finish_page(judging):
    window, votes = judging(pairs(3))
    press(window, "N", "M", "N", 1, "Return")
    assert "2 tasks still open" in words_on(window.finish)
    press(window, "Return", "M")
    assert (window.view.isVisible(), window.view.work.position) == (True, 1)
    press(window, 1, "Return", "N", 1, "Return")
    assert "Every task is answered" in words_on(window.finish)
    assert not window.view.work.later
    assert len(votes()) == 3


def test_the_task_list_shows_states_and_jumps(judging):
    window, _ = judging(pairs(5))
    press(window, 1, "Return", 2, "N", "M", "N", "T")
    tasks = window.panel.pages["Tasks"]
    assert [tasks.model.index(row, 2).data() for row in range(5)] == [
        "Done",
        "Draft",
        "Later",
        "Open",
        "Open",
    ]
    press(window, "Up", "Up", "Return")
    assert window.view.bar.buttons[1].isChecked()
    assert tasks.model.index(1, 1).data() == window.view.reader.prompt.latest.toPlainText()
    for option, positions in [(1, [1, 2, 3, 4]), (2, [0]), (3, [2])]:
        click(tasks.filters.buttons[option])
        assert tasks.model.positions == positions
    press(window, "T", "T", "T")
    assert not tasks.isVisible()


def test_reopening_resumes_with_the_draft_the_zoom_and_the_size(opened, tmp_path):
    _, pack = assigned(tmp_path, pairs(4))
    window = opened(pack)
    press(window, 1, "Return", "N", 7, "+", "+", "L", "W", "X")
    window.resize(760, 600)
    window.close()
    again = type(window)(Desk(pack))
    view = again.view
    assert (view.work.position, view.rationale.text(), view.bar.buttons[6].isChecked()) == (2, "x", True)
    assert (view.reader.zoom, view.reader.linked.isChecked(), again.height()) == (1.25, True, 600)
    again.close()


def test_time_away_from_the_window_does_not_count(judging, monkeypatch):
    window, votes = judging(pairs(1))
    clock, now = window.view.activity.clock, [0]
    clock.pause()
    clock.take_ms()
    monkeypatch.setattr(clock, "_now", lambda: now[0])
    for now[0], kind in [(0, QEvent.Type.FocusIn), (5, QEvent.Type.FocusOut), (60, QEvent.Type.FocusIn)]:
        QApplication.sendEvent(window.windowHandle(), QFocusEvent(kind))
    now[0] = 62
    press(window, 1, "Return")
    assert votes()[0]["seconds"] == 7


def test_consent_comes_first_is_recorded_and_is_asked_once(opened, tmp_path):
    rubric = rubric_with(consent="I <b>agree</b>.", retention="Kept a year.", warning="Grim.")
    lab, pack = assigned(tmp_path, pairs(2), rubric)
    window = opened(pack)
    assert all(text in words_on(window) for text in ("I <b>agree</b>.", "Kept a year.", "Grim."))
    press(window, 1, "Return")
    assert window.view is None
    press(window, "Space", "Return", 1, "Return")
    window.close()
    merge(lab, pack)
    with Study.open(lab.pack) as study:
        assert [sitting.consent for sitting in study.all(Sitting).values()] == [True]
    assert opened(pack).view.work.position == 1


def test_an_open_assignment_asks_for_a_name(opened, tmp_path):
    lab, pack = assigned(tmp_path, pairs(3), open=True)
    for name in ("Ana", "Ben"):
        window = opened(shutil.copy(pack, tmp_path / f"{name}.prefpack"))
        press(window, "Return")
        assert "needs your name" in words_on(window)
        type_text(window, name)
        press(window, "Return", 1, "Return")
        window.close()
        merge(lab, window.desk.opened)
    assert run_json("info", lab.pack)["counts"]["annotators"] == 2
    window = opened(tmp_path / "Ana.prefpack")
    press(window, "Return")
    assert (window.view.work.name, window.view.work.answered) == ("Ana", 1)


def test_the_guideline_is_searchable_and_opens_on_what_changed(opened, tmp_path):
    lab, first = assigned(tmp_path, pairs(1), rubric_with(guideline="Be fair.\n\nPrefer cats."))
    merge(lab, answer(first, [1]))
    with Study.open(lab.pack, write=True) as study:
        add_rubric(study, rubric_with(guideline="Be fair.\n\nPrefer dogs.", spec="Never bark."))
    lab.item("New?", "yes", "no")
    window = opened(*issued(lab))
    changes = window.panel.pages[window.panel.shown].pane
    changes.wait()
    text = changes.toPlainText()
    assert text.index("Prefer dogs.") < text.index("Gone since version 1") < text.index("Prefer cats.")
    assert "Be fair." not in text
    press(window, "/")
    type_text(window, "sea salty")
    assert window.panel.pages["Guideline"].finder.count.text() == "1 of 1"
    press(window, "Esc", 1, "Return")
    assert window.view.work.answered == 1


def test_a_busy_pack_keeps_the_answer_and_saves_it_by_itself(judging, qtbot):
    window, votes = judging(pairs(2))
    with closing(sqlite3.connect(window.desk.opened, isolation_level=None)) as other:
        other.execute("BEGIN EXCLUSIVE")
        press(window, 3, "Return")
        assert (window.view.bar.buttons[2].isChecked(), window.header.status.text()) == (True, "Not saved")
    qtbot.waitUntil(lambda: window.view.work.position == 1)
    assert not window.notice.isVisible()
    assert len(votes()) == 1


@pytest.mark.skipif(sys.platform == "win32", reason="an open file cannot be deleted there")
def test_a_failed_save_goes_on_in_another_place(opened, tmp_path, monkeypatch):
    lab, pack = assigned(tmp_path, pairs(3))
    window, elsewhere = opened(pack), tmp_path / "elsewhere.prefpack"
    press(window, 1, "Return")
    pack.unlink()
    press(window, 2, "Return")
    assert "moved or deleted" in window.notice.text.text()
    assert (window.view.work.position, window.view.bar.buttons[1].isChecked()) == (1, True)
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(elsewhere), ""))
    click(window.notice.button)
    press(window, 3, "Return")
    window.close()
    merge(lab, elsewhere)
    assert sorted(abs(row["strength"]) for row in lab.rows("votes")) == [2, 3, 4]


def test_judging_inside_the_project(qtbot, tmp_path):
    lab, _ = assigned(tmp_path, pairs(3))
    with Study.open(lab.pack, write=True) as study:
        (here,) = record_round(study, plan_sample(study, "ben", 2))
    screen = JudgingScreen(Desk(lab.pack, here))
    qtbot.addWidget(screen)
    screen.show()
    settle(screen)
    press(screen, 1, "Return", 1, "Return", "H")
    assert (screen.finish.handed_in, screen.leave()) == (None, True)
    assert len(lab.rows("votes")) == 2


def test_a_form_works_with_no_pack_behind_it(qtbot, tmp_path):
    lab, _ = assigned(tmp_path, pairs(1))
    view = TaskView(rubric_with().form)
    qtbot.addWidget(view)
    with Study.open(lab.pack) as study:
        view.show_task(study.content(*study.pack.ids("item")))
    view.show()
    QApplication.processEvents()
    press(view, 6)
    assert view.draft.verdict == Verdict(strength=2)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can lack these")
def test_a_missing_display_or_library_is_named(monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(PrefdeskError, match="no display"):
        run(None)
    monkeypatch.setenv("QT_QPA_PLATFORM", "xcb")
    monkeypatch.setattr(system, "_loads", lambda library: "icccm" not in library)
    assert system.install_advice().endswith("apt-get install libxcb-icccm4")


def test_a_platform_that_cannot_start_gives_one_message(tmp_path):
    _, pack = assigned(tmp_path, pairs(1))
    environment = os.environ | {"QT_QPA_PLATFORM": "nowhere"}
    ran = subprocess.run(
        [sys.executable, "-m", "prefdesk", pack], env=environment, capture_output=True, text=True
    )
    assert (ran.returncode, len(ran.stderr.splitlines())) == (1, 1)
    assert "nowhere" in ran.stderr


def test_a_slow_hand_in_leaves_the_window_alive(opened, tmp_path, monkeypatch):
    lab, pack = assigned(tmp_path, pairs(1))
    window, seen, hand_in = opened(pack), threading.Event(), Desk.hand_in
    monkeypatch.setattr(Desk, "hand_in", lambda *given: seen.wait(30) and hand_in(*given))

    def try_to_dismiss():
        if dialog := QApplication.activeModalWidget():
            dialog.reject()
            seen.set()

    watch = QTimer(window, interval=5)
    watch.timeout.connect(try_to_dismiss)
    watch.start()
    press(window, 1, "Return", "H")
    watch.stop()
    merge(lab, window.finish.handed_in.path)
    assert len(lab.rows("votes")) == 1
