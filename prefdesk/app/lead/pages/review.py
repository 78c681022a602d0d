"""The queue of items that need the lead's ruling, worked through by keyboard."""

from functools import partial

import polars as pl
from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QStackedWidget

from prefdesk.app.judge.controls import Options, control
from prefdesk.app.judge.keys import Command, is_for_text, is_typing, run_command
from prefdesk.app.judge.remembered import remember
from prefdesk.app.lead.page import Lead, Page, own_name
from prefdesk.app.lead.widgets.case import CaseView
from prefdesk.app.lead.widgets.controls import holder, line, prose
from prefdesk.app.lead.widgets.table import Cell, LazyRows, TableView
from prefdesk.app.lead.worker import Workspace
from prefdesk.app.widgets import checkbox, label, row, set_tooltip
from prefdesk.records.base import Id
from prefdesk.records.decisions import Cause
from prefdesk.reporting.review import FIGURES, ReviewItem, review_items, review_queue
from prefdesk.study.decisions.gold import adjudicate
from prefdesk.study.items.cases import Case, case_of

# Each cause with its key, its button and its meaning.
CAUSES: dict[Cause, tuple[str, str, str]] = {
    "error": ("M", "Mistake", "An annotator made a mistake"),
    "ambiguity": ("U", "Unclear", "The item or the guideline is unclear"),
    "disagreement": ("O", "Opinion", "Reasonable people differ"),
}
READ_AHEAD = 12
NOTHING = "Nothing waits for your ruling.\nItems come here when votes differ or an expert is asked for."


def _case(item: Id, workspace: Workspace) -> Case:
    return case_of(workspace.study, item, blind=True)


def _cases(items: list[Id], workspace: Workspace) -> dict[Id, Case]:
    cases: dict[Id, Case] = {}
    for item in items:
        workspace.progress("Reading ahead", len(cases), len(items))  # A ruling stops this here.
        cases[item] = _case(item, workspace)
    return cases


class ReviewPage(Page):
    def __init__(self, lead: Lead) -> None:
        super().__init__(lead)
        self._queue = pl.DataFrame()
        self._ready: dict[Id, Case] = {}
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
        self._list = TableView("Queue")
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

    def arrive(self, argument: Id) -> None:
        """An item to rule on first, whether or not it is in the queue."""
        self._asked_for = argument

    def load(self) -> None:
        self._ready = {}
        self.read(
            "queue",
            lambda workspace: workspace.keep(review_queue, lambda: review_queue(workspace.sample)),
            self._take_queue,
        )

    def keyPressEvent(self, event: QKeyEvent) -> None:
        is_ruling = len(self._queue) and not is_for_text(event, self)
        if not (is_ruling and (run_command(self._commands, event) or self.case.view.handle_key(event))):
            event.ignore()

    def _take_queue(self, queue: pl.DataFrame) -> None:
        # An item is back in the queue if its ruling was undone, and is then the one to look at again.
        undone = self._last_ruled if self._last_ruled in queue["id"] else ""
        wanted = self._asked_for or undone or (self.case.case.item if self.case.case else "")
        at = queue["id"].index_of(wanted)
        if at is None and self._asked_for:
            chosen = pl.DataFrame({"id": wanted, "judgments": 0, "confidence": 0.0})
            queue = pl.concat([chosen, queue], how="diagonal_relaxed")
        self._queue, self._asked_for, self._last_ruled = queue, "", ""
        self._show_queue(at or 0)

    def _entry(self, at: int) -> ReviewItem:
        return review_items(self._queue.slice(at, 1))[0]

    def _show_queue(self, at: int) -> None:
        def cells(at: int) -> list[Cell]:
            entry = self._entry(at)
            rows.held[at] = [at + 1, next(iter(entry.reasons), "your choice"), entry.judgments]
            return rows.held[at]

        rows = LazyRows(len(self._queue), cells)
        self._list.show_rows(("", "Why", "Votes"), rows, (64, 130, 70))
        self._tools.setVisible(bool(rows))
        if rows:
            self._go(min(at, len(rows) - 1))
        else:
            self._empty.setText(NOTHING)
            self._views.setCurrentWidget(self._empty)
            self.about.clear()

    def _go(self, at: int) -> None:
        if not 0 <= at < len(self._queue):
            return
        self._at, coming = at, self._queue["id"].slice(at, READ_AHEAD).to_list()
        self.lead.worker.drop(lambda key: key in ("case", "ahead"))
        self._ready = {item: self._ready[item] for item in coming if item in self._ready}
        if case := self._ready.get(coming[0]):
            self._show(case)
        else:
            self.read("case", partial(_case, coming[0]), self._show)
        # The first case after a ruling is slow to read, so they are read in batches while the lead reads.
        if not self._ready.keys() >= set(coming[1:2]):
            self.read("ahead", partial(_cases, coming[1:]), lambda cases: self._ready.update(cases))

    def _show(self, case: Case) -> None:
        if not self.case.case or case.item != self.case.case.item:
            self._reveal.setChecked(False)
            self.gold.setChecked(False)
            self._cause = -1
            self.causes.light(None)
        why = "; ".join(FIGURES[reason][0] for reason in self._entry(self._at).reasons[:2])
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
        if case is None or case.item != self._entry(self._at).item:
            return  # The next item is on its way.
        if self._cause < 0 or view.draft.blocker(case.form) or not who:
            view.say(self._hint() if who else "Give your name, at the top.")
        elif not view.draft.rationale.strip():
            view.rationale.setFocus()
        else:
            remember(name=who)
            verdict, cause, as_gold = self.case.verdict, list(CAUSES)[self._cause], self.gold.isChecked()
            reason = view.draft.rationale.strip()

            def rule(workspace: Workspace) -> None:
                adjudicate(
                    workspace.study, case.item, verdict, cause=cause, reason=reason, who=who, as_gold=as_gold
                )

            self.lead.decide(
                "Ruled" + ", and marked as gold" * as_gold + ".", rule, partial(self._ruled, case.item)
            )

    def _ruled(self, item: Id) -> None:
        if (at := self._queue["id"].index_of(item)) is not None:
            self._queue = pl.concat([self._queue[:at], self._queue[at + 1 :]])
        self.case.case, self._last_ruled = None, item
        if self.lead.page is self:
            self._show_queue(self._at)
            # The next ruling needs the decisions, which are read again now rather than then.
            self.read("rulings", lambda workspace: workspace.study.rulings, lambda _: None)
        else:
            self.lead.reload()
