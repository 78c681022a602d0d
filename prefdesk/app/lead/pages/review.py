"""The queue of items that need the lead's ruling, worked through by keyboard."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QStackedWidget

from prefdesk.app.judge.controls import Options, control
from prefdesk.app.judge.keys import Command, is_for_text, is_typing, run_command
from prefdesk.app.judge.remembered import remember
from prefdesk.app.lead.page import Page, own_name
from prefdesk.app.lead.pages.items import LazyRows
from prefdesk.app.lead.widgets.case import CaseView
from prefdesk.app.lead.widgets.controls import holder, line, prose
from prefdesk.app.lead.widgets.table import Table
from prefdesk.app.lead.worker import Bench
from prefdesk.app.widgets import checkbox, label, row, set_tooltip
from prefdesk.records.base import Id
from prefdesk.records.decisions import Cause
from prefdesk.reporting.review import FIGURES, ReviewItem, review_items, review_queue
from prefdesk.study.cases import Case, case_of
from prefdesk.study.gold import adjudicate

if TYPE_CHECKING:
    from prefdesk.app.lead.window import LeadWindow

# Each cause with its key, its button and its meaning.
CAUSES: dict[Cause, tuple[str, str, str]] = {
    "error": ("M", "Mistake", "An annotator made a mistake"),
    "ambiguity": ("U", "Unclear", "The item or the guideline is unclear"),
    "disagreement": ("O", "Opinion", "Reasonable people differ"),
}
NOTHING = "Nothing waits for your ruling.\nItems come here when votes differ or an expert is asked for."


class ReviewPage(Page):
    def __init__(self, lead: "LeadWindow") -> None:
        super().__init__(lead)
        self._queue: list[ReviewItem] = []
        self._at, self._cause = 0, -1
        self._asked_for: Id = ""
        self._last_ruled: Id = ""
        self.causes = Options([words for _, words, _ in CAUSES.values()], "Cause", "normal")
        self.causes.picked.connect(self._pick)
        for option, (key, _, meaning) in zip(self.causes.buttons, CAUSES.values(), strict=True):
            set_tooltip(option, f"{meaning} ({key})")
        self.gold = checkbox("Gold", tip="Also use it to test annotators. Gold is never released (G)")
        self.gold.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        save = control("Rule and next", self._save, "primary", tip="Enter")
        self.case = CaseView(holder(row(self.causes, self.gold, save)), "required", self._hint)
        self._list = Table("Queue")
        self._list.opened.connect(self._go)
        self.case.side.addTab(self._list, "Queue")
        self._reveal = control(
            "Show names", self._show_again, tip="Annotators and models, for this item (V)", toggle=True
        )
        self._who = line(text=own_name())
        self._who.setAccessibleName("Ruling as")
        self._who.setFixedWidth(120)
        back = control("← Back", lambda: self._go(self._at - 1), tip="Backspace")
        skip = control("Skip", lambda: self._go(self._at + 1), tip="N")
        self._tools = holder(
            row(self._reveal, back, skip, label("  Ruling as", "muted"), self._who, spacing=4)
        )
        self._empty = prose(role="muted")
        self._empty.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._views = QStackedWidget()
        self._views.addWidget(self._empty)
        self._views.addWidget(self.case)
        self.lay_out("Review", "", self._views, tools=(self._tools,))
        self._commands = [
            Command(("Enter", "Ctrl+Enter"), "Rule and next", self._save),
            *(
                Command((key,), meaning, partial(self._pick, at))
                for at, (key, _, meaning) in enumerate(CAUSES.values())
            ),
            Command(("G",), "Gold", self.gold.toggle),
            Command(("V",), "Show names", self._reveal.click),
            Command(("N",), "Skip", skip.click),
            Command(("Backspace",), "Back", back.click),
        ]

    def arrive(self, wish: Id) -> None:
        """An item to rule on first, whether or not it is in the queue."""
        self._asked_for = wish

    def load(self) -> None:
        self.read(
            "queue",
            lambda bench: bench.keep(review_queue, lambda: review_items(review_queue(bench.sample))),
            self._take_queue,
        )

    def keyPressEvent(self, event: QKeyEvent) -> None:
        is_ruling = self._queue and not is_for_text(event, self)
        if not (is_ruling and (run_command(self._commands, event) or self.case.view.handle_key(event))):
            event.ignore()

    def _take_queue(self, queue: Sequence[ReviewItem]) -> None:
        # An item is back in the queue if its ruling was undone, and is then the one to look at again.
        undone = self._last_ruled if any(each.item == self._last_ruled for each in queue) else ""
        wanted = self._asked_for or undone or (self.case.case.item if self.case.case else "")
        self._queue = list(queue)
        at = next((at for at, each in enumerate(queue) if each.item == wanted), None)
        if at is None and self._asked_for:
            self._queue.insert(0, ReviewItem(wanted, (), 0, 0))
        self._asked_for = self._last_ruled = ""
        self._show_queue(at or 0)

    def _show_queue(self, at: int) -> None:
        queue = self._queue

        def describe(at: int) -> None:
            rows.held[at] = [at + 1, next(iter(queue[at].reasons), "your choice"), queue[at].judgments]

        rows = LazyRows([each.item for each in queue], describe)
        self._list.show_rows(("", "Why", "Votes"), rows, (64, 130, 70))
        self._tools.setVisible(bool(queue))
        if queue:
            self._go(min(at, len(queue) - 1))
        else:
            self._empty.setText(NOTHING)
            self._views.setCurrentWidget(self._empty)
            self.about.clear()

    def _go(self, at: int) -> None:
        if 0 <= at < len(self._queue):
            self._at, item = at, self._queue[at].item
            self.read("case", lambda bench: case_of(bench.study, item, blind=True), self._show)

    def _show(self, case: Case) -> None:
        if not self.case.case or case.item != self.case.case.item:
            self._reveal.setChecked(False)
            self.gold.setChecked(False)
            self._cause = -1
            self.causes.light(None)
        why = "; ".join(FIGURES[reason][0] for reason in self._queue[self._at].reasons[:2])
        self.about.setText(f"{self._at + 1:,} of {len(self._queue):,}" + f": {why}" * bool(why))
        self._list.selectRow(self._at)
        self._views.setCurrentWidget(self.case)
        self.case.show_case(case, named=self._reveal.isChecked())

    def _show_again(self) -> None:
        if self.case.case:
            self._show(self.case.case)

    def _pick(self, cause: int) -> None:
        self._cause = cause
        self.causes.light(cause)
        self.case.view.say(self._hint(), warning=False)

    def _hint(self) -> str:
        view = self.case.view
        if not view.draft.verdict.pairs(len(view.draft.ranks)) and view.draft.verdict.good is None:
            return "Give the final answer with a digit."
        if self._cause < 0:
            return "Why did the votes differ? Press M for a mistake, U for unclear, or O for opinion."
        if is_typing(self):
            return "Ctrl+Enter saves the ruling."
        return (
            "Enter saves the ruling. G also makes it gold."
            if view.draft.rationale.strip()
            else "Press Enter, and say why."
        )

    def _save(self) -> None:
        view, case, who = self.case.view, self.case.case, self._who.text().strip()
        view.collect()
        if case is None or case.item != self._queue[self._at].item:
            return  # The next item is on its way.
        if self._cause < 0 or view.draft.blocker(case.form) or not who:
            view.say(self._hint() if who else "Give your name, at the top.")
        elif not view.draft.rationale.strip():
            view.rationale.setFocus()
        else:
            remember(name=who)
            verdict, cause, as_gold = self.case.verdict, list(CAUSES)[self._cause], self.gold.isChecked()
            reason = view.draft.rationale.strip()

            def rule(bench: Bench) -> None:
                adjudicate(
                    bench.study, case.item, verdict, cause=cause, reason=reason, who=who, as_gold=as_gold
                )

            self.lead.decide(
                "Ruled" + ", and marked as gold" * as_gold + ".", rule, partial(self._ruled, case.item)
            )

    def _ruled(self, item: Id) -> None:
        self._queue = [each for each in self._queue if each.item != item]
        self.case.case, self._last_ruled = None, item
        if self.lead.page is self:
            self._show_queue(self._at)
        else:
            self.lead.reload()
