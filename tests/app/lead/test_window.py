import threading

from PySide6.QtCore import Qt
from PySide6.QtGui import QTextDocument
from PySide6.QtWidgets import QLabel

from prefdesk.app.lead.window import TABS
from prefdesk.study.rubrics import load_rubric
from prefdesk.study.study import Study
from tests.app.lead.driving import (
    cells,
    press,
    shown,
    words,
)
from tests.app.lead.studies import stock

HOSTILE = '<img src="file:///nowhere.png"><b>bold</b> & ![x](nowhere.png)'


def test_every_page_of_an_empty_study_says_what_to_do(lead, lab):
    window = lead(lab.pack)
    advice = {
        "Overview": "bring in items",
        "Items": "Drop a data file",
        "Rubric": "New rounds use default v1",
        "Rounds": "Type your annotators' names",
        "Judge here": "Start with a new sample",
        "Quality": "No person's judgment counts yet",
        "Review": "Items come here when",
        "Release": "the pack holds no pairs",
        "Decisions": "each can be undone",
    }
    for title in TABS.values():
        press(window, title)
        assert advice[title] in words(window)
        assert not window.notice.isVisible()


def test_users_text_stays_text_on_every_page(lead, lab):
    for n in range(3):
        item = lab.item(
            f"{HOSTILE} {n}", HOSTILE, "y", source_id=HOSTILE, slices={"domain": HOSTILE + "x" * n}
        )
        lab.vote(item, -1, HOSTILE, note={"rationale": HOSTILE})
        lab.vote(item, 1 if n else -1, "ben")
    window = lead(lab.pack)
    for title in TABS.values():
        press(window, title)
        assert {each.textFormat() for each in shown(window, QLabel)} == {Qt.PlainText}
    press(window, "Items")
    tip = QTextDocument()
    tip.setHtml(window.page.table.model().index(0, 1).data(Qt.ToolTipRole))
    assert HOSTILE in tip.toPlainText()


def test_long_work_shows_its_progress_and_a_cancelled_change_leaves_nothing(lead, lab, qtbot):
    stock(lab)
    window, pause = lead(lab.pack), threading.Event()

    def endless(bench):
        with bench.study.change():
            bench.study.add([load_rubric("thumbs")])
            for _ in range(3000):
                bench.progress("Toiling", 1, 4)
                pause.wait(0.01)

    window.write(endless, lambda _: window.say("Finished."))
    qtbot.waitUntil(lambda: "Toiling" in words(window), timeout=20_000)
    assert window.bar.value() == 25
    press(window, "Cancel")
    assert window.message.text() == "Stopped."
    with Study.open(lab.pack) as study:
        assert len(study.rubrics) == 1


def test_the_window_follows_changes_that_another_program_makes(lead, lab):
    stock(lab)
    window = lead(lab.pack)
    lab.item("a late one", "x", "y")
    assert lab.pack
    press(window, "Items")
    assert len(cells(window, "Items")) == 5
