"""One item to read and rule on: the judging screen's own view, with the votes beside it."""

from collections.abc import Callable

from msgspec.structs import replace
from PySide6.QtCore import Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QTabWidget, QWidget

from prefdesk.app.judge.controls import control
from prefdesk.app.judge.keys import digit_of, is_for_text
from prefdesk.app.judge.task import TaskView
from prefdesk.app.lead.widgets.controls import Stack, badge, one_line, prose, wide
from prefdesk.app.reading.offsets import TextRange
from prefdesk.app.widgets import LabelRole, Part, card, column
from prefdesk.judging.draft import LETTERS
from prefdesk.records.rubric import Form, Rationale
from prefdesk.records.verdict import Verdict
from prefdesk.study.items.cases import Case, CaseAnswer
from prefdesk.wording import excerpt

SIDE_WIDTH, MOST_ANSWERS, LONGEST_NOTE = 300, 30, 2000
TIE = Verdict(strength=0)


class RulingView(TaskView):
    """The lead may call a tie even where the annotators' scale has none."""

    def __init__(self, form: Form, hint: Callable[[], str]) -> None:
        super().__init__(form)
        self._hint = hint
        self.models: list[str] = []
        self.tie = control(
            "0   Tie", lambda: self._choose(TIE), "normal", tip="Neither is better (0)", toggle=True
        )
        self.tie.setFixedWidth(76)
        if form.ask == "pair" and form.points % 2 == 0:
            self.footer.insertWidget(0, self.tie)

    def handle_key(self, event: QKeyEvent) -> bool:
        if digit_of(event) == 0 and self.tie.isVisible() and not is_for_text(event, self):
            self.tie.click()
            return True
        return super().handle_key(event)

    def _refresh(self) -> None:
        super()._refresh()
        self.tie.setChecked(self.draft.verdict == TIE)
        self.say(self._hint(), warning=False)
        for each, model in zip(self.responses.cards, self.models, strict=False):
            each.remark.setText(" · ".join(filter(None, (model, each.remark.text()))))


class CaseView(QWidget):
    """`tools` goes at the end of the form's last row, and `side` has room for more tabs."""

    edited = Signal()

    def __init__(self, tools: QWidget, rationale: Rationale, hint: Callable[[], str]) -> None:
        super().__init__()
        self.case: Case | None = None
        self.view = RulingView(Form(rationale=rationale), hint)
        self._tools, self._rationale, self._hint = tools, rationale, hint
        self.votes, self.side = Stack(spacing=8), QTabWidget()
        self.side.addTab(self.votes, "Votes")
        self.side.setFixedWidth(SIDE_WIDTH)
        self.votes.setViewportMargins(0, 8, 0, 0)
        self._columns = wide(self.view, self.side, spacing=10)
        self.setLayout(self._columns)
        self._adopt()

    @property
    def verdict(self) -> Verdict:
        """The lead's own answer, in the item's order."""
        assert self.case
        return self.view.draft.verdict.stored(self.case.order)

    def show_case(self, case: Case, *, named: bool) -> None:
        """What the lead has entered stays for as long as the item does."""
        form = replace(case.form, rationale=self._rationale)
        is_same = self.case is not None and (self.case.content, self.case.form) == (case.content, case.form)
        self.case = case
        if form != self.view.form:
            old, self.view = self.view, RulingView(form, self._hint)
            self._columns.replaceWidget(old, self.view)
            self._adopt()
            old.deleteLater()
        self.view.models = case.models if named else []
        self.view.show_task(case.content, self.view.draft if is_same else None)
        for place, pane in enumerate(self.view.responses.panes):
            spans = [each for answer in case.answers for each in answer.spans if each.response == place]
            good, bad = (
                [TextRange(s.message, s.start, s.end) for s in spans if s.good == kind]
                for kind in (True, False)
            )
            pane.set_marks(good=good, bad=bad)
        self.votes.fill(
            *_decisions(case),
            *(_answer(case, each, named) for each in case.answers[:MOST_ANSWERS]),
            _rest(case),
        )

    def _adopt(self) -> None:
        self.view.footer.addWidget(self._tools)
        self.view.edited.connect(self.edited)
        self.setFocusProxy(self.view)


def _decisions(case: Case) -> list[Part]:
    made = {
        "gold": case.gold,
        "your ruling": case.ruling,
        "excluded": "It will not be released" * case.excluded,
    }
    return [
        card(wide(one_line(words), badge(name, "warning")), margin=12)
        for name, words in made.items()
        if words
    ]


def _rest(case: Case) -> Part:
    hidden = len(case.answers) - MOST_ANSWERS
    return prose(
        f"And {hidden:,} more." if hidden > 0 else "" if case.answers else "No one has judged it yet.",
        "muted",
    )


def _answer(case: Case, answer: CaseAnswer, named: bool) -> Part:
    marked = [
        f"{LETTERS[span.response]}: {span.label} “{excerpt(turn.content[span.start : span.end], 80)}”"
        for span in answer.spans
        for turn in case.content.responses[span.response].messages[span.message :][:1]
    ]
    lines: list[tuple[str, LabelRole]] = [
        (answer.name if named else answer.alias, "caption"),
        (answer.words, "muted" if answer.aside else "heading"),
        (answer.aside and f"Does not count: {answer.aside}.", "caption"),
        (answer.rationale[:LONGEST_NOTE], "body"),
        (answer.their_letters and f"They saw the responses in the order {answer.their_letters}.", "caption"),
        ("\n".join([*answer.marks, *marked]), "caption"),
        (answer.rewrite and f"Rewrite: {excerpt(answer.rewrite, 300)}", "caption"),
    ]
    return card(column(*(prose(text, role) for text, role in lines if text), spacing=2), margin=12)
