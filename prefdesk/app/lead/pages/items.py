"""Every item, to search and filter; and one item, with its votes and lineage."""

from collections.abc import Callable

from PySide6.QtCore import QTimer
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QStackedWidget

from prefdesk.app.judge.keys import key_name
from prefdesk.app.lead.page import Lead, Page, own_name
from prefdesk.app.lead.widgets.case import CaseView
from prefdesk.app.lead.widgets.controls import (
    ComboBox,
    SliceChoice,
    Stack,
    after_a_pause,
    holder,
    inquire,
    line,
    prose,
)
from prefdesk.app.lead.widgets.erasing import erase
from prefdesk.app.lead.widgets.table import Cell, LazyRows, TableView, Toned
from prefdesk.app.lead.worker import Workspace
from prefdesk.app.widgets import Part, button, card, label, row
from prefdesk.errors import InputError
from prefdesk.judging.draft import LETTERS, NO_VERDICT
from prefdesk.records.base import Id
from prefdesk.records.codec import short
from prefdesk.reporting.item_list import ItemRow, Query
from prefdesk.reporting.render.numbers import percent
from prefdesk.reporting.review import FIGURES
from prefdesk.study.decisions.erasure import erasure_named
from prefdesk.study.decisions.excluding import exclude, exclusions_named
from prefdesk.study.decisions.gold import mark_gold, unmark_gold
from prefdesk.study.items.cases import Case, case_of
from prefdesk.study.items.trace import trace
from prefdesk.study.items.trace_text import trace_text
from prefdesk.study.summary import Counts
from prefdesk.wording import counted, listed

HEADER = ("Item", "Prompt", "Judgments", "Consensus", "Confidence", "Status")
WIDTHS = (170, 0, 100, 170, 110, 110)
FETCHED_AROUND, MOST_KEPT, MOST_LINES = 60, 5000, 90
SHOWN = {"Every item": "all", "Gold": "gold", "Excluded": "excluded", "There is a winner": "won"}
SHOWN |= {meaning.capitalize(): figure for figure, (meaning, _) in FIGURES.items()}
GOLD_HINT = "To mark it as gold, first choose its right answer."
_TONES = {"gold": "warning", "adjudicated": "accent_text"}
_WAITING: list[Cell] = ["", Toned("…", "faint"), 0, "", "", ""]


class ItemsPage(Page):
    """The list, and in its place the item that was opened."""

    def __init__(self, lead: Lead) -> None:
        super().__init__(lead)
        self._rows, self._at = LazyRows(0, self._waiting), 0
        self._items: list[Id] = []
        self._fetching, self._missing = range(0), 0
        self._fetch_soon = QTimer(self, interval=0, singleShot=True)
        self._fetch_soon.timeout.connect(self._fetch)
        self.search, self._figure = line("Search prompts, responses and ids"), ComboBox(SHOWN)
        self._within = SliceChoice()
        find = after_a_pause(self, self._find)
        self.search.textEdited.connect(find)
        self.search.setClearButtonEnabled(True)
        for field, name, width in (
            (self.search, "Search", 280),
            (self._figure, "Show", 260),
            (self._within, "Within", 200),
        ):
            field.setAccessibleName(name)
            field.setFixedWidth(width)
        for choice in (self._figure, self._within):
            choice.activated.connect(self._find)
        self.table = TableView("Items", stretch=1)
        self.table.opened.connect(self._open)
        self._filters = holder(row(self.search, self._figure, self._within))
        self._build_item()
        self._views = QStackedWidget()
        self._views.addWidget(self.table)
        self._views.addWidget(self.item)
        self.lay_out("Items", "", self._views, tools=(self._filters, self._ways))
        self.setFocusProxy(self.search)

    def arrive(self, argument: Query) -> None:
        self.search.setText(argument.text)
        self._figure.choose(argument.figure)
        within = (argument.within,) if argument.within else ()
        self._within.offer_slices(within)
        self._within.choose(within)
        self._show_list()

    def load(self) -> None:
        if self._views.currentWidget() is self.item and self.item.case:
            self._read_item(self.item.case.item)
        else:
            self._find()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        ways: dict[str, Callable[[], None]] = {
            "Esc": self._back,
            "Backspace": self._back,
            "Alt+Left": lambda: self._step(-1),
            "Alt+Right": lambda: self._step(1),
        }
        if self._views.currentWidget() is self.item and key_name(event) in ways:
            ways[key_name(event)]()
        else:
            event.ignore()

    def _build_item(self) -> None:
        self._gold, self._exclude = button("", self._toggle_gold), button("", self._toggle_excluded)
        rule = button(
            "Rule on it", lambda: self.lead.go("review", self._case.item), tip="Give it its final answer"
        )
        tools = holder(row(self._gold, rule, self._exclude, button("Erase…", self._erase, "danger")))
        self.item = CaseView(tools, "off", lambda: "" if self._case.gold else GOLD_HINT)
        self._lineage = Stack(spacing=8)
        self._lineage.setViewportMargins(0, 8, 0, 0)
        self.item.side.addTab(self._lineage, "Lineage")
        self.item.side.currentChanged.connect(self._read_lineage)
        steps = (
            button("Previous", lambda: self._step(-1), "quiet"),
            button("Next", lambda: self._step(1), "quiet"),
        )
        self._ways = holder(row(*steps, button("← All items", self._back)))
        self._ways.hide()

    @property
    def _case(self) -> Case:
        assert self.item.case
        return self.item.case

    def _find(self) -> None:
        query = Query(self.search.text(), self._figure.value, *self._within.value)

        def find(workspace: Workspace) -> tuple[list[Id], list[ItemRow], Counts, list[tuple[str, str]]]:
            item_list = workspace.item_list
            items = item_list.find(query)
            return (
                items,
                item_list.rows(items[:FETCHED_AROUND]),
                workspace.counts,
                item_list.slices,
            )

        self.read("items", find, lambda found: self._show_items(*found))

    def _show_items(
        self, items: list[Id], first: list[ItemRow], counts: Counts, slices: list[tuple[str, str]]
    ) -> None:
        self._within.offer_slices(slices)
        shown = f"{len(items):,} of " * (len(items) < counts.items)
        self.about.setText(f"{shown}{counted(counts.items, 'item')}, {counts.usable:,} usable")
        self.table.empty = (
            "No item matches. Change the search or the filters."
            if counts.items
            else "Drop a data file on this window."
        )
        self._rows.held, self._fetching = {}, range(len(first))
        # The same list keeps its place and its chosen row.
        if items != self._items or not items:
            self._items, self._rows = items, LazyRows(len(items), self._waiting)
            self.table.show_rows(HEADER, self._rows, WIDTHS)
        self._hold(self._rows, 0, first)

    def _waiting(self, at: int) -> list[Cell]:
        if at not in self._fetching:
            self._missing = at
            self._fetch_soon.start()
        return _WAITING

    def _fetch(self) -> None:
        rows, start = self._rows, max(0, self._missing - FETCHED_AROUND)
        self._fetching = range(start, self._missing + FETCHED_AROUND)
        items = self._items[start : self._fetching.stop]
        self.read(
            "rows",
            lambda workspace: workspace.item_list.rows(items),
            lambda found: self._hold(rows, start, found),
        )

    def _hold(self, rows: LazyRows, start: int, found: list[ItemRow]) -> None:
        if len(rows.held) > MOST_KEPT:
            rows.held.clear()
        for at, each in enumerate(found, start):
            sure = "" if each.confidence is None else percent(each.confidence)
            state = Toned(each.state, _TONES.get(each.state, "bad"))
            rows.held[at] = [Toned(each.name, "muted"), each.prompt, each.judgments, each.answer, sure, state]
        self._fetching = range(0)
        self.table.viewport().update()

    def _open(self, at: int) -> None:
        self._at = at
        self._read_item(self._items[at])

    def _step(self, step: int) -> None:
        if 0 <= self._at + step < len(self._rows):
            self.table.selectRow(self._at + step)
            self._open(self._at + step)

    def _read_item(self, item: Id) -> None:
        self.read("item", lambda workspace: case_of(workspace.study, item, blind=False), self._show_item)

    def _show_item(self, case: Case) -> None:
        self._views.setCurrentWidget(self.item)
        self._filters.hide()
        self._ways.show()
        self.title.setText(f"Item {short(case.item)}")
        self.about.setText(
            f"{self._at + 1:,} of {len(self._rows):,}, with the responses as their source listed them"
        )
        self._gold.setText("No longer gold" if case.gold else "Mark as gold")
        self._exclude.setText("Include again" if case.excluded else "Exclude…")
        self.item.show_case(case, named=True)
        self._read_lineage()

    def _read_lineage(self) -> None:
        def show(sections: list[tuple[str, list[str]]]) -> None:
            parts: list[Part] = []
            for title, lines in sections[1:]:
                # An indented line gives the details of the one above it.
                told = [
                    prose(each.strip(), "caption" if each[0] == " " else "body")
                    for each in lines[:MOST_LINES]
                ]
                parts.append(
                    card(
                        label(title, "heading"),
                        *told or [label("None yet.", "caption")],
                        spacing=4,
                        margin=12,
                    )
                )
            self._lineage.fill(*parts)

        if self.item.side.currentWidget() is self._lineage:
            item = self._case.item
            self._lineage.fill()
            self.read("lineage", lambda workspace: trace_text(trace(workspace.study, item)), show)

    def _show_list(self) -> None:
        self._views.setCurrentWidget(self.table)
        self._ways.hide()
        self._filters.show()
        self.title.setText("Items")
        self.about.clear()

    def _back(self) -> None:
        self.lead.worker.drop()
        self._show_list()
        self.table.setFocus()
        self._find()

    def _toggle_gold(self) -> None:
        item, verdict, who = self._case.item, self.item.verdict, own_name()

        def mark(workspace: Workspace) -> None:
            if unfit := mark_gold(workspace.study, {item: verdict}, who=who).left_out:
                raise InputError(f"This cannot be gold: {listed(unfit)}.")

        if self._case.gold:
            self.lead.decide(
                "It is no longer gold.", lambda workspace: unmark_gold(workspace.study, item, who=who)
            )
        elif verdict == NO_VERDICT:
            self.item.view.say("First choose the right answer, above.")
        else:
            self.lead.decide("Marked as gold. It tests annotators, and is never released.", mark)

    def _toggle_excluded(self) -> None:
        item, lifting, who = self._case.item, self._case.excluded, own_name()
        about = "Its votes will not count, and it will not be issued or released."
        reason = "" if lifting else self.reason_for("Exclude this item", about, "Exclude")

        def work(workspace: Workspace) -> None:
            exclude(
                workspace.study,
                exclusions_named(workspace.study, items=[item], reason=reason or "", who=who),
                undo=lifting,
            )

        if reason is not None:
            self.lead.decide("It counts again." if lifting else "Excluded.", work)

    def _erase(self) -> None:
        item = self._case.item
        parts = {
            "The prompt": "prompt",
            **{f"Response {each}": each for each in LETTERS[: len(self._case.order)]},
        }
        part = ComboBox(parts | {"Rationales and rewrites": "notes", "All of it": "all"})
        if inquire(self, "Erase", "For text that must not stay in the study.", {"What": part}, "Go on…"):
            chosen = part.value
            erase(self, lambda study: erasure_named(study, item=item, part=chosen))
