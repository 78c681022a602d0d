"""The lead's window: the way between pages, the progress of long work, and undo."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

from PySide6.QtCore import QByteArray, QMimeData
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QKeySequence, QShortcut
from PySide6.QtWidgets import QLayout, QProgressBar, QStackedWidget, QWidget

from prefdesk.app import theme
from prefdesk.app.judge.controls import control
from prefdesk.app.judge.header import Notice
from prefdesk.app.judge.remembered import recalled, remember
from prefdesk.app.lead.advice import in_window, remedy_pages
from prefdesk.app.lead.page import Lead, Page, own_name
from prefdesk.app.lead.pages.welcome import note_recent
from prefdesk.app.lead.widgets.controls import holder
from prefdesk.app.lead.worker import Job, Worker, Workspace
from prefdesk.app.main import open_window
from prefdesk.app.widgets import column, label, row
from prefdesk.errors import CancelledError, PrefdeskError
from prefdesk.intake.read.sources import is_pack
from prefdesk.pack.opening import open_pack
from prefdesk.records.base import Id
from prefdesk.study.decisions.deciding import undo
from prefdesk.wording import excerpt

T = TypeVar("T")

FIRST_SIZE, LEAST_SIZE = (1280, 800), (1100, 600)
QUIET_SECONDS = 0.3
# Each page by its module. The worker imports it on first use, since some bring slow libraries.
TABS = {
    "overview": "Overview",
    "items": "Items",
    "rubric": "Rubric",
    "rounds": "Rounds",
    "pilot": "Judge here",
    "quality": "Quality",
    "review": "Review",
    "release": "Release",
    "decisions": "Decisions",
}


class LeadWindow(QWidget):
    def __init__(self, path: Path | None = None) -> None:
        super().__init__(acceptDrops=True)
        self.path: Path | None = None
        self.worker, self.notice = Worker(self), Notice()
        self.pages: dict[str, Page] = {}
        self.showing = ""
        self.others: list[QWidget] = []
        self._undoable: list[Id] = []
        self._is_closed = False
        self._stack, self._blank = QStackedWidget(), QWidget()
        self._stack.addWidget(self._blank)
        body = column(self._header(), self.notice, self._stack, self._footer(), spacing=6)
        body.setContentsMargins(14, 8, 14, 0)
        body.setStretch(2, 1)
        self._whole = QStackedWidget()
        self._whole.addWidget(holder(body))
        whole = column(self._whole)
        whole.setSizeConstraint(QLayout.SizeConstraint.SetNoConstraint)
        self.setLayout(whole)
        self.setMinimumSize(*LEAST_SIZE)
        self.worker.ticked.connect(self._show_progress)
        theme.current().changed.connect(self.reload)
        if not self.restoreGeometry(recalled("lead-geometry", QByteArray())):
            self.resize(*FIRST_SIZE)
        self.open_study(path)

    @property
    def page(self) -> Page | None:
        return self.pages.get(self.showing)

    def go(self, name: str, argument: Any = None) -> None:
        """Turn to a page, with something for it to take up."""
        self.worker.drop()
        self.showing = name
        for key, tab in self.tabs.items():
            tab.setChecked(key == name)
        self._stack.setCurrentWidget(self.page or self._blank)

        def show(page_type: Callable[[Lead], Page]) -> None:
            if name not in self.pages:
                self.pages[name] = page_type(self)
                self._stack.addWidget(self.pages[name])
            self._stack.setCurrentWidget(page := self.pages[name])
            page.setFocus()
            if argument is not None:
                page.arrive(argument)
            page.load()

        def page_type(workspace: object = None) -> Any:
            return getattr(import_module(f"prefdesk.app.lead.pages.{name}"), f"{name.title()}Page")

        if self.page or name == "welcome":
            show(page_type())
        else:
            self.worker.run(page_type, Job("page", show, self.report))

    def reload(self) -> None:
        if self.showing and not self._is_closed and self._whole.count() == 1:
            self.notice.hide()
            self.go(self.showing)

    def open_study(self, path: Path | None) -> None:
        """Show a project pack, or with none the welcome screen."""
        self.worker.run(lambda workspace: workspace.turn_to(path), Job(None, lambda _: None, self.report))
        for page in self.pages.values():
            page.deleteLater()
        self.path, self.pages = path, {}
        self.setWindowTitle(f"{path.name} – prefdesk" if path else "prefdesk")
        self._name.setText(excerpt(path.stem, 24) if path else "prefdesk")
        for widget in (*self.tabs.values(), self._close):
            widget.setVisible(path is not None)
        self.notice.hide()
        self.say("")
        if path:
            note_recent(path)
        self.go("overview" if path else "welcome")

    def take(self, paths: Sequence[Path]) -> None:
        """Open one pack, or start to bring files in: as a new study, or into the one that is open."""

        def role_of(workspace: Workspace) -> str:
            with open_pack(paths[0]) as pack:
                return pack.role

        def take_pack(role: str) -> None:
            if role == "project":
                if self._may_leave():
                    self.open_study(paths[0])
            elif self.path:
                self.go("intake", paths)
            elif self.open_to_judge(paths[0]):
                self.close()

        self.notice.hide()
        if len(paths) == 1 and is_pack(paths[0]):
            self.worker.run(role_of, Job("role", take_pack, self.report))
        elif paths:
            self.go("intake", paths)

    def open_to_judge(self, blinded: Path) -> bool:
        try:
            self.others.append(open_window(blinded))
        except PrefdeskError as error:
            self.report(error)
            return False
        return True

    def cover(self, screen: QWidget | None) -> None:
        """Give the whole window to one screen, or take it back."""
        if covering := self._whole.widget(1):
            self._whole.removeWidget(covering)
            covering.deleteLater()
        if screen:
            self._whole.setCurrentIndex(self._whole.addWidget(screen))

    def write(self, work: Callable[[Workspace], T], then: Callable[[T], object]) -> None:
        """Change the pack or write files. One at a time, so that a double click does nothing twice."""
        if not self.worker.is_writing:
            self.notice.hide()
            self.worker.run(work, Job(None, then, self._write_failed))
        elif self.busy.isVisible():
            self.say("Other work is under way. Try again when it has finished.")

    def decide(
        self, said: str, work: Callable[[Workspace], object], then: Callable[[], object] | None = None
    ) -> None:
        """Make decisions, and offer to undo them."""

        def made(workspace: Workspace) -> list[Id]:
            before = workspace.study.pack.horizon
            work(workspace)
            return workspace.study.pack.ids_after(before)

        def done(decisions: list[Id]) -> None:
            (then or self.reload)()
            self.say(said, decisions)

        self.write(made, done)

    def undo(self, decisions: Sequence[Id]) -> None:
        def work(workspace: Workspace) -> None:
            with workspace.study.change():
                for decision in [id_ for id_ in decisions if id_ in workspace.study.rulings.history]:
                    undo(workspace.study, decision, who=who)

        who = own_name()
        if decisions:
            self.write(work, lambda _: self.finish("Undone."))

    def finish(self, said: str) -> None:
        self.reload()
        self.say(said)

    def say(self, text: str, undoable: Sequence[Id] = ()) -> None:
        self.message.setText(text)
        self._undoable = list(undoable)
        self._undo.setVisible(bool(undoable))

    def advise(self, message: object) -> None:
        """Show an error or a note, with a button to the page where a remedy lies, if that is another."""
        elsewhere = [page for page in remedy_pages(message) if page != self.showing]
        action = (f"Go to {TABS[elsewhere[0]]}", partial(self._turn, elsewhere[0])) if elsewhere else None
        self.notice.say(in_window(message, self.page.command if self.page else ""), action)

    def report(self, error: Exception) -> None:
        if isinstance(error, PrefdeskError | OSError):
            self.advise(error)
        else:
            self.notice.say(
                f"prefdesk ran into a fault of its own ({error!r}). What was saved before is safe."
            )
            raise error

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(bool(_files_in(event.mimeData())) and self._whole.count() == 1)

    def dropEvent(self, event: QDropEvent) -> None:
        self.take(_files_in(event.mimeData()))

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self._is_closed and self._may_leave():
            self._is_closed = True
            remember(**{"lead-geometry": self.saveGeometry()})
            self.worker.stop()
        event.setAccepted(self._is_closed)

    def _may_leave(self) -> bool:
        return all(page.may_leave() for page in self.pages.values())

    def _write_failed(self, error: Exception) -> None:
        self.finish("Stopped." * isinstance(error, CancelledError))
        if not isinstance(error, CancelledError):
            self.report(error)

    def _header(self) -> QWidget:
        self._name = label(role="heading")
        self._name.setContentsMargins(4, 0, 20, 0)
        self.tabs = {
            key: control(text, partial(self._turn, key), tip=f"Alt+{number}", toggle=True)
            for number, (key, text) in enumerate(TABS.items(), 1)
        }
        for number, tab in enumerate(self.tabs.values(), 1):
            tab.setShortcut(QKeySequence(f"Alt+{number}"))
        self._close = control("Close study", self._close_study, tip="Back to the welcome screen")
        looks = control("Theme", theme.current().flip, tip="Switch between light and dark")
        return holder(row(self._name, *self.tabs.values(), None, looks, self._close, spacing=2))

    def _footer(self) -> QWidget:
        self.message = label(role="muted")
        self.message.setMinimumWidth(1)
        self._undo = control("Undo", lambda: self.undo(self._undoable), tip="Ctrl+Z")
        QShortcut(
            QKeySequence.StandardKey.Undo,
            self,
            lambda: self.undo(self._undoable if self._undo.isVisible() else ()),
        )
        self.bar = QProgressBar()
        self.bar.setAccessibleName("Progress")
        self.bar.setFixedWidth(180)
        self._stage = label(role="muted")
        self.busy = holder(row(self._stage, self.bar, control("Cancel", self.worker.cancel), spacing=10))
        self.busy.hide()
        line = row(self.message, self._undo, None, self.busy)
        line.setContentsMargins(4, 0, 0, 0)
        line.addStrut(30)
        return holder(line)

    def _turn(self, name: str) -> None:
        self.notice.hide()
        self.say("")
        self.go(name)

    def _close_study(self) -> None:
        if self._may_leave():
            self.open_study(None)

    def _show_progress(self) -> None:
        jobs = self.worker.jobs
        self.busy.setVisible(
            bool(jobs) and (self.busy.isVisible() or time.monotonic() - jobs[0].asked > QUIET_SECONDS)
        )
        if jobs:
            stage, done, total = jobs[0].state
            self._stage.setText(f"{excerpt(stage, 40)}…")
            self.bar.setMaximum(100 if total else 0)
            self.bar.setValue(100 * done // total if total else 0)


def _files_in(dragged: QMimeData) -> list[Path]:
    return [Path(url.toLocalFile()) for url in dragged.urls() if url.isLocalFile()]
