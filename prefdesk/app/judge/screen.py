"""The whole judging screen for one assignment: welcome, work, the panel beside it, and the finish."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QAbstractButton, QSplitter, QStackedWidget, QWidget

from prefdesk.app import theme
from prefdesk.app.judge.controls import control
from prefdesk.app.judge.header import Header, Notice
from prefdesk.app.judge.keys import Command, is_for_text, key_name, run_command
from prefdesk.app.judge.pages import Finish, Welcome
from prefdesk.app.judge.panel import GuidelinePage, TaskList, key_list
from prefdesk.app.judge.remembered import recalled, remember
from prefdesk.app.judge.side import SidePanel
from prefdesk.app.judge.work import WorkView
from prefdesk.app.widgets import column, confirm, tell
from prefdesk.errors import PrefdeskError
from prefdesk.judging.desk import Desk
from prefdesk.judging.guideline import changes_text, guideline_text
from prefdesk.judging.work import Work

PANEL_WIDTH = 360
FIRST_WORDS = "Your time on each task, and whether you read to the end, are saved with it. Press ? for keys."


class JudgingScreen(QWidget):
    """It owns the desk. Whoever holds the screen calls `leave` before letting go of it."""

    done = Signal()
    """Someone who judges in their own project wants to go back to it."""

    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self.desk = desk
        self.welcome: Welcome | None = None
        self.finish: Finish | None = None
        self.view: WorkView | None = None
        self._has_left = False
        self.commands: list[Command] = []
        self.notice, self.pages = Notice(), QStackedWidget()
        self._body = column(self.notice, self.pages, spacing=6)
        self._body.setContentsMargins(14, 8, 14, 6)
        self._body.setStretch(1, 1)
        self.setLayout(self._body)
        rubric = desk.rubric
        self._work = Work(desk) if desk.assignment.annotator else None
        has_preface = bool(rubric.warning or rubric.retention)
        if self._work and not (self._work.needs_consent or (has_preface and self._work.is_first_sitting)):
            self._start(self._work)
        else:
            self.welcome = Welcome(desk, ask_consent=bool(rubric.consent))
            self.welcome.agreed.connect(self._agree)
            self._turn_to(self.welcome)

    def leave(self) -> bool:
        """Keep the draft and seal the pack. False if the annotator stays for an unsaved answer."""
        if self._has_left:
            return True
        if self.view:
            self.view.collect()
            question = "What is on screen could not be saved. Your earlier answers are safe."
            if not (self.view.keep_draft() or confirm(self, "Not saved", question, "Close anyway")):
                return False
            self.view.stop()
            self._remember(self.view)
        self._has_left = True
        try:
            self.desk.close()
        except PrefdeskError as error:
            tell(self, "The pack was not sealed", str(error))
        return True

    def keyPressEvent(self, event: QKeyEvent) -> None:
        page, focused = self.pages.currentWidget(), self.focusWidget()
        if self._has_left or is_for_text(event, self):
            return
        if isinstance(page, Welcome | Finish):
            if key_name(event) == "Enter" and page is self.finish and isinstance(focused, QAbstractButton):
                focused.click()
            elif not run_command([*page.commands, *self.commands], event):
                event.ignore()
        elif self.view and not (
            run_command([*self.view.ways, *self.commands], event) or self.view.handle_key(event)
        ):
            event.ignore()

    def _agree(self) -> None:
        assert self.welcome
        try:
            work = self._work or Work(self.desk, self.welcome.name.text())
        except PrefdeskError as error:
            self.welcome.problem.setText(str(error))
            self.welcome.name.setFocus()
            return
        if self.welcome.consent.isChecked():
            work.give_consent()
        if work.needs_consent:
            self.welcome.problem.setText("To take part, tick the box. If you do not agree, close the window.")
            self.welcome.consent.setFocus()
        else:
            self._start(work)

    def _start(self, work: Work) -> None:
        self.view = view = WorkView(work, self.notice)
        self.header, self.panel = Header(work), SidePanel()
        self._split = QSplitter(Qt.Orientation.Horizontal, childrenCollapsible=False, handleWidth=12)
        self._split.addWidget(view)
        self._split.addWidget(self.panel)
        self._split.setStretchFactor(0, 1)
        self._body.insertWidget(0, self.header)
        self._offer_pages(view)
        view.changed.connect(self._refresh)
        view.moved.connect(self._list_tasks)
        view.ended.connect(self._show_finish)
        self.panel.toggled.connect(self._on_panel)
        self._recall(view)
        self._refresh()
        self._turn_to(self._split)
        view.setFocus()
        if work.is_first_sitting and not self.welcome:
            view.say(FIRST_WORDS, warning=False)
        if work.is_first_sitting and "What changed" in self.panel.tabs:
            self.panel.open("What changed")
        if self.desk.in_working_copy:
            self.notice.say(
                "This pack is in a read-only or temporary place, so your answers go into a working copy. "
                "Open the same file to go on, and use Hand in to get the file to send."
            )
        if work.answered == len(work.queue) and not work.unsaved:
            self._show_finish()

    def _offer_pages(self, view: WorkView) -> None:
        rubric, earlier, panel = self.desk.rubric, self.desk.earlier_rubric(), self.panel
        panel.offer("Tasks", self._task_list, "Every task, to jump to (T)")
        panel.offer("Guideline", lambda: self._reading(guideline_text(rubric)), f"{rubric.title} (F1)")
        if earlier:
            panel.offer("What changed", lambda: self._reading(changes_text(earlier, rubric)), "F2")
        panel.offer("Keys", lambda: key_list(groups), "Every key (?)")
        end = "Hand in" if self.desk.is_blinded else "Finish"
        looks = control("Theme", theme.current().flip, tip="Switch between light and dark (I)")
        for widget in (*panel.tabs.values(), looks, control(end, self._show_finish, tip="Q")):
            self.header.line.addWidget(widget)
        self.commands = [
            Command(("T",), "Task list", lambda: panel.toggle("Tasks")),
            Command(("F1",), "Guideline", lambda: panel.toggle("Guideline")),
            *([Command(("F2",), "What changed", lambda: panel.toggle("What changed"))] if earlier else []),
            Command(("/",), "Search the guideline", self._search_guideline),
            Command(("?",), "This list", lambda: panel.toggle("Keys")),
            Command(("I",), "Light or dark", theme.current().flip),
            Command(("Q",), end, self._show_finish),
        ]
        groups = {"Answer": view.commands, "Read": view.reader.commands, "Move": view.ways + self.commands}

    def _reading(self, text: str) -> GuidelinePage:
        page = GuidelinePage(text)
        page.finder.ended.connect(self._focus_work)
        return page

    def _task_list(self) -> TaskList:
        assert self.view
        tasks = TaskList(self.view.work)
        tasks.chosen.connect(self._go)
        return tasks

    def _search_guideline(self) -> None:
        self.panel.open("Guideline")
        self.panel.pages["Guideline"].setFocus()

    def _focus_work(self) -> None:
        assert self.view
        self.view.setFocus()

    def _on_panel(self) -> None:
        self._turn_to(self._split)
        self._list_tasks()
        self._split.setSizes([self._split.width() - self._panel_width, self._panel_width])
        if self.panel.shown == "Tasks":
            self.panel.pages["Tasks"].setFocus()

    def _list_tasks(self) -> None:
        if self.panel.shown == "Tasks" and isinstance(tasks := self.panel.currentWidget(), TaskList):
            tasks.refresh()

    def _refresh(self) -> None:
        assert self.view
        self.header.refresh(failing=self.view.is_failing)

    def _go(self, position: int) -> None:
        assert self.view
        self._turn_to(self._split)
        self.view.go(position)

    def _show_finish(self) -> None:
        assert self.view
        self.view.collect()
        self.view.keep_draft()
        if self.finish:
            self.finish.deleteLater()
        self.finish = Finish(self.view, self._go, self.done.emit)
        self._turn_to(self.finish)

    def _turn_to(self, page: QWidget) -> None:
        if self.pages.indexOf(page) < 0:
            self.pages.addWidget(page)
        self.pages.setCurrentWidget(page)
        (self.view if self.view and page is self._split else page).setFocus()

    def _recall(self, view: WorkView) -> None:
        reader = view.reader
        reader.set_zoom(recalled("zoom", 1.0))
        reader.prompt_share = recalled("prompt", reader.prompt_share)
        if recalled("linked", False):
            reader.linked.click()
        self._panel_width = recalled("panel", PANEL_WIDTH)
        self._split.splitterMoved.connect(self._take_panel_width)

    def _take_panel_width(self) -> None:
        self._panel_width = self.panel.width()

    def _remember(self, view: WorkView) -> None:
        reader = view.reader
        remember(
            zoom=reader.zoom,
            prompt=reader.prompt_share,
            linked=reader.linked.isChecked(),
            panel=self._panel_width,
        )
