"""Marking selected words of a response as good or bad, with one of the rubric's labels."""

from collections.abc import Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from prefdesk.app.judge.controls import control
from prefdesk.app.judge.keys import Command, KeyMenu
from prefdesk.app.judge.responses import Responses
from prefdesk.app.reading import offsets
from prefdesk.app.widgets import row
from prefdesk.judging.draft import LETTERS, Draft
from prefdesk.records.types import Span
from prefdesk.wording import counted, excerpt


class SpanTools(QWidget):
    edited = Signal()
    refused = Signal(str)

    def __init__(self, labels: Sequence[str], responses: Responses) -> None:
        super().__init__()
        self._labels, self._responses = labels, responses
        self._draft = Draft.blank(1)
        self.good = control(
            "Mark good", lambda: self._offer(True), "normal", tip="Mark the selected words (G)"
        )
        self.bad = control(
            "Mark bad", lambda: self._offer(False), "normal", tip="Mark the selected words (V)"
        )
        self.marked = control("", self._offer_removal, tip="List the marks, or remove one (Del)")
        self.setLayout(row(self.good, self.bad, self.marked, spacing=4))
        self.commands = [
            Command(("F7",), "In a response: select with Shift and the arrows"),
            Command(("G",), "Mark the selection as good", self.good.click),
            Command(("V",), "Mark the selection as bad", self.bad.click),
            Command(("Del",), "Remove a mark", self.marked.click),
        ]

    def show_draft(self, draft: Draft) -> None:
        self._draft = draft
        self.marked.setText(f"{counted(len(draft.spans), 'mark')} ▾")
        self.marked.setEnabled(bool(draft.spans))
        for place, pane in enumerate(self._responses.panes):
            here = [span for span in draft.spans if span.response == place]
            good, bad = (
                [
                    offsets.TextRange(span.message, span.start, span.end)
                    for span in here
                    if span.good == is_good
                ]
                for is_good in (True, False)
            )
            pane.set_marks(good=good, bad=bad)

    def _offer(self, good: bool) -> None:
        place = self._responses.active
        pane = self._responses.panes[place]
        selected = pane.selected_span()
        if selected is None:
            self.refused.emit("First select some words, within one message of a response.")
            return

        def mark(index: int) -> None:
            self._draft.mark(
                Span(place, selected.start, selected.end, good, self._labels[index], selected.message)
            )
            cursor = pane.textCursor()
            cursor.clearSelection()
            pane.setTextCursor(cursor)
            self.edited.emit()

        if len(self._labels) == 1:
            mark(0)
        else:
            KeyMenu(self.good if good else self.bad, [(text, None) for text in self._labels], mark)

    def _offer_removal(self) -> None:
        spans = self._draft.spans

        def remove(index: int) -> None:
            self._draft.unmark(spans[index])
            self.edited.emit()

        KeyMenu(self.marked, [(f"Remove {self._described(span)}", None) for span in spans], remove)

    def _described(self, span: Span) -> str:
        words = self._responses.responses[span.response].messages[span.message].content[span.start : span.end]
        quality = "good" if span.good else "bad"
        return f"“{excerpt(words, 40)}” in {LETTERS[span.response]} ({quality}: {span.label})"
