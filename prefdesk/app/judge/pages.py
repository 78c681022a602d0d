"""The pages before the first task and after the last."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, QUrl, Signal
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QFileDialog, QFrame, QLabel, QLineEdit, QScrollArea, QWidget

from prefdesk.app import theme
from prefdesk.app.judge.controls import keep_hidden
from prefdesk.app.judge.keys import Command
from prefdesk.app.judge.work import WorkView
from prefdesk.app.widgets import Part, button, card, checkbox, column, divider, label, row, wait_for
from prefdesk.errors import PrefdeskError
from prefdesk.judging.desk import Desk, HandedIn
from prefdesk.judging.guideline import RECORDED
from prefdesk.wording import counted

PAGE_WIDTH = 620


class CardPage(QScrollArea):
    """A card in the middle of the window."""

    def fill(self, *parts: Part) -> None:
        sheet = card(*parts, spacing=10, margin=28)
        sheet.setFixedWidth(PAGE_WIDTH)
        ground = QWidget()
        ground.setLayout(column(None, row(None, sheet, None), None, margin=8))
        self.setWidgetResizable(True)
        self.setWidget(ground)


def _heading(text: str) -> QLabel:
    heading = label(text, "heading")
    heading.setContentsMargins(0, 10, 0, 0)
    return heading


class Welcome(CardPage):
    """The content warning, what is recorded, consent, and a name where the assignment is open."""

    agreed = Signal()

    def __init__(self, desk: Desk, *, ask_consent: bool) -> None:
        super().__init__()
        rubric, asks_name = desk.rubric, not desk.assignment.annotator
        self.name = QLineEdit(placeholderText="The same as last time, if you have worked here before")
        self.name.setAccessibleName("Your name")
        self.consent = checkbox("I have read this, and I agree")
        self.start = button("Start judging", self.agreed.emit, "primary")
        self.problem = label(role="bad", wrap=True)
        parts: list[Part] = [
            label("Before you start", "title"),
            label(
                f"{desk.title} · {counted(desk.assignment.size, 'task')} · {rubric.title}", "muted", wrap=True
            ),
        ]
        if rubric.warning:
            parts += [_heading("Content warning"), label(rubric.warning, "notice", wrap=True)]
        parts += [
            _heading("Your data"),
            label(f"{RECORDED}\n\n{rubric.retention}".strip(), wrap=True),
        ]
        if ask_consent:
            parts += [_heading("Consent"), label(rubric.consent, wrap=True), row(self.consent, None)]
        if asks_name:
            known = desk.names_given()
            self.name.setText(known[0] if len(known) == 1 else "")
            self.name.selectAll()
            parts += [_heading("Your name"), self.name]
        self.fill(*parts, row(self.problem, self.start))
        self.problem.setMinimumWidth(PAGE_WIDTH - 200)
        self.setFocusProxy(self.consent if ask_consent else self.name if asks_name else self.start)
        self.commands = [Command(("Enter", "Ctrl+Enter"), "Start", self.start.click)]
        self.name.returnPressed.connect(self.start.click)


class Finish(CardPage):
    """What is done and what is not, and the copy to send. In a project, `done` leads out instead."""

    def __init__(self, view: WorkView, go: Callable[[int], object], done: Callable[[], object]) -> None:
        super().__init__()
        self._view, work = view, view.work
        self.handed_in: HandedIn | None = None
        total, first_open = len(work.queue), work.next_open(0)
        left = total - work.answered
        title = f"{counted(left, 'task')} still open" if left else "Every task is answered"
        figures = {"answered": work.answered, "open": left, "marked for later": len(work.later)}
        tiles = [
            column(label(f"{n:,}", "figure"), label(name, "muted"), spacing=0) for name, n in figures.items()
        ]
        parts: list[Part] = [label(title, "title"), row(*tiles, None, spacing=44)]
        if work.unsaved:
            warning = (
                f"Begun or changed, but not saved: {counted(work.unsaved, 'task')}. Drafts are not handed in."
            )
            parts.append(label(warning, "notice", wrap=True))
        ways = {
            "Backspace": ("Back to the work", work.position),
            "N": ("First open task", first_open),
            "M": ("First marked task", min(work.later, default=None)),
        }
        self.commands = [
            Command((key,), text, partial(go, at)) for key, (text, at) in ways.items() if at is not None
        ]
        back = [button(each.meaning, each.run, tip=each.keys[0]) for each in self.commands]
        self.hand_in = button("Hand in", self._hand_in, "primary", tip="Write the file to send (H)")
        self._outcome = self._outcome_panel()
        self.problem = label(role="bad", wrap=True)
        self._elsewhere = button("Choose another folder…", self._choose_folder)
        if work.desk.is_blinded:
            self.commands.append(Command(("H",), "Hand in", self.hand_in.click))
            about = "Handing in writes a sealed copy to send to the study's lead. You can go on afterwards."
            parts += [label(about, "muted", wrap=True), row(*back, None, self.hand_in), self._outcome]
            parts += [self.problem, self._elsewhere]
        else:
            results = button("See the results", done, "primary")
            parts += [label("Your answers are already in the study.", "muted"), row(*back, None, results)]
        for later in (self._outcome, self.problem, self._elsewhere):
            later.hide()
        self.fill(*parts)
        keep_hidden(self, self.hand_in, self._outcome, self._elsewhere)

    def _outcome_panel(self) -> QFrame:
        self._file, self._digest = label(wrap=True), label(role="heading")
        self._digest.setFont(theme.code_font(15))
        for text in (self._file, self._digest):
            text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        panel = QFrame()
        panel.setLayout(
            column(
                divider(),
                label("Send this file", "heading"),
                self._file,
                row(label("Its digest, for the lead to check:", "muted"), self._digest, None),
                row(
                    button("Show the folder", self._show),
                    button("Save a copy in…", self._choose_folder),
                    None,
                ),
                spacing=10,
            )
        )
        return panel

    def _hand_in(self, folder: Path | None = None) -> None:
        self._view.stop()  # The pack belongs to another thread until the copy is written.
        try:
            write = partial(self._view.work.desk.hand_in, folder)
            self.handed_in = wait_for(self, "Writing the file to send…", write)
        except PrefdeskError as error:
            self.handed_in = None
            self.problem.setText(str(error))
        else:
            path = self.handed_in.path
            self._file.setText(f"{path.name}\nin {path.parent}")
            self._digest.setText(self.handed_in.digest)
        self._outcome.setVisible(self.handed_in is not None)
        self.problem.setVisible(self.handed_in is None)
        self._elsewhere.setVisible(self.handed_in is None)

    def _choose_folder(self) -> None:
        if folder := QFileDialog.getExistingDirectory(
            self, "Hand in to", str(self._view.work.desk.usual_folder())
        ):
            self._hand_in(Path(folder))

    def _show(self) -> None:
        if self.handed_in:
            QDesktopServices.openUrl(QUrl.fromLocalFile(self.handed_in.path.parent))
