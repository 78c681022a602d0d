"""What every page of the lead's window has in common."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Protocol, TypeVar

from PySide6.QtWidgets import QWidget

from prefdesk.app.judge.header import Notice
from prefdesk.app.judge.remembered import recalled
from prefdesk.app.lead.widgets.controls import inquire, line, one_line
from prefdesk.app.lead.worker import Job, Worker, Workspace
from prefdesk.app.widgets import Part, column, label, row
from prefdesk.errors import CancelledError, InputError
from prefdesk.records.base import Id

T = TypeVar("T")


class Lead(Protocol):
    """What a page may ask of the window that holds it."""

    path: Path | None
    worker: Worker
    notice: Notice

    @property
    def page(self) -> "Page | None": ...
    def go(self, name: str, argument: Any = None) -> None: ...
    def reload(self) -> None: ...
    def cover(self, screen: QWidget | None) -> None: ...
    def take(self, paths: Sequence[Path]) -> None: ...
    def open_study(self, path: Path | None) -> None: ...
    def open_to_judge(self, blinded: Path) -> bool: ...
    def write(self, work: Callable[[Workspace], T], then: Callable[[T], object]) -> None: ...
    def decide(
        self, said: str, work: Callable[[Workspace], object], then: Callable[[], object] | None = None
    ) -> None: ...
    def undo(self, decisions: Sequence[Id]) -> None: ...
    def say(self, text: str) -> None: ...
    def finish(self, said: str) -> None: ...
    def advise(self, message: object) -> None: ...
    def report(self, error: Exception) -> None: ...


class Page(QWidget):
    """It is built once, and `load` fetches what it shows each time that it comes into view."""

    command = ""
    """The command whose options the page offers."""

    def __init__(self, lead: Lead) -> None:
        super().__init__()
        self.lead = lead
        self.title, self.about = label(role="title"), one_line(role="muted")

    def lay_out(
        self, title: str, about: str, *parts: Part, tools: tuple[Part, ...] = (), grow: int = -1
    ) -> None:
        """A heading with tools on its right, over parts of which one takes the spare height."""
        self.title.setText(title)
        self.about.setText(about)
        self.about.setContentsMargins(6, 5, 0, 0)
        heading = row(self.title, self.about, *tools)
        heading.setStretch(1, 1)
        heading.setContentsMargins(4, 0, 0, 0)
        heading.addStrut(32)
        body = column(heading, *parts, spacing=10)
        body.setStretch(1 + grow % len(parts), 1)
        self.setLayout(body)

    def arrive(self, argument: Any) -> None:
        """Take up what another page sent along."""

    def load(self) -> None:
        raise NotImplementedError

    def may_leave(self) -> bool:
        """Whether the study can close, as far as unsaved work on this page goes."""
        return True

    def read(
        self,
        name: str,
        work: Callable[[Workspace], T],
        then: Callable[[T], object],
        refused: Callable[[InputError], object] | None = None,
    ) -> None:
        """Fetch something, in place of any earlier fetch of this name. `refused` shows bad input in place."""

        def failed(error: Exception) -> None:
            if refused and isinstance(error, InputError):
                refused(error)
            elif isinstance(error, CancelledError):
                self.lead.notice.say("Stopped before this page was complete.", ("Go on", self.lead.reload))
            else:
                self.lead.report(error)

        self.lead.worker.run(work, Job(name, then, failed))

    def reason_for(self, title: str, text: str, action: str) -> str | None:
        """Ask why, for the study's history. None if the lead thinks better of it."""
        reason = line("It stays in the study's history")
        return reason.text() if inquire(self, title, text, {"Reason": reason}, action) else None


def own_name() -> str:
    """The name under which the lead judges and decides, until they give another."""
    return recalled("name", "lead")
