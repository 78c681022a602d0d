"""Planning a round with each person's load in view, and following what comes back."""

from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QFrame

from prefdesk.app.lead.page import Page
from prefdesk.app.lead.phrases import in_plain_words
from prefdesk.app.lead.widgets.controls import (
    Choice,
    Number,
    SliceChoice,
    Stack,
    after_a_pause,
    disclosure,
    drop_zone,
    form,
    line,
    one_line,
    prose,
)
from prefdesk.app.lead.widgets.figures import ProgressTable
from prefdesk.app.lead.widgets.files import pick_files, pick_folder
from prefdesk.app.lead.widgets.table import Cell, Table
from prefdesk.app.lead.worker import Bench
from prefdesk.app.widgets import button, card, checkbox, label, row, set_tooltip
from prefdesk.options.rounds import DEFAULT_GOLD_PERCENT, MAX_CHECK_PERCENT, Aim, Request
from prefdesk.reporting.sections.workload import Workload, workloads
from prefdesk.rounds.issuing import Issued, issue_round, rewrite_round
from prefdesk.rounds.planning import plan_round, reasons
from prefdesk.rounds.round import Round
from prefdesk.rounds.self_check import passes_here
from prefdesk.wording import counted, listed

if TYPE_CHECKING:
    from prefdesk.app.lead.window import LeadWindow

AIMS: dict[str, Aim] = {
    "Those not sent out yet": "new",
    "Those that need another vote": "unsettled",
    "Those that never came back": "unanswered",
    "Those with too few people": "top-up",
    "All of them, afresh": "again",
    "Those that models left open": "routed",
    "Gold only, as an entry test": "qualification",
}
_SET_THEIR_OWN_OVERLAP = ("unsettled", "unanswered", "qualification")
PURPOSES = {"first": "New", "escalation": "Extra", "repeat": "Repeats", "qualification": "Test"}


class RoundsPage(Page):
    def __init__(self, lead: "LeadWindow") -> None:
        super().__init__(lead)
        assert lead.path
        self._planned: Round | None = None

        self._folder = lead.path.with_name(f"{lead.path.stem}-packs")
        columns = row(self._build_form(), self._build_plan(), self._build_returns(), spacing=10)
        columns.setStretch(1, 9)
        columns.setStretch(2, 10)
        self.lay_out(
            "Rounds", "Each annotator gets one file, with no model names and the sides shuffled.", columns
        )

    def arrive(self, wish: Aim) -> None:
        self._aim.choose(wish)

    def load(self) -> None:
        def standing(bench: Bench) -> tuple[list[Workload], list[tuple[str, str]]]:
            here = {each.round for each in passes_here(bench.study)}

            return [
                load for load in workloads(bench.sample.tables) if load.round not in here
            ], bench.item_list.slices

        self.read("rounds", standing, lambda found: self._show(*found))

    def _build_form(self) -> Stack:
        self._names, self._experts = line("Names, with commas"), line("For “Needs an expert”")
        self._aim, self._slice = Choice(AIMS), SliceChoice()
        self._limit, self._overlap = Number(0, 10**8, none="All"), Number(0, 99, none="Two, if there are two")
        self._gold = Number(
            -1, MAX_CHECK_PERCENT, -1, none=f"{DEFAULT_GOLD_PERCENT}%, if there is any", suffix="%"
        )
        self._repeat, self._seed = Number(0, MAX_CHECK_PERCENT, suffix="%"), Number(0, 10**9, none="Random")
        self._container = Choice({"Packs, for this app": "pack", "Excel sheets": "xlsx", "CSV sheets": "csv"})
        self._open = checkbox("One file for anyone, which asks for a name")
        set_tooltip(self._gold, "Items with a known answer, mixed in unmarked to test each annotator")
        set_tooltip(self._repeat, "Items that come a second time with the sides swapped, to test consistency")
        set_tooltip(self._seed, "The same number gives the same round again")
        usual = {
            "Annotators": self._names,
            "Which items": self._aim,
            "How many": self._limit,
            "People per item": self._overlap,
            "Gold": self._gold,
            "Repeats": self._repeat,
            "Send as": self._container,
        }
        rare = {
            "Only within": self._slice,
            "Experts": self._experts,
            "Shuffle number": self._seed,
            "Open": self._open,
        }
        plan_soon = after_a_pause(self, self._plan)

        def changed(*_: object) -> None:
            # What is written must be what was shown.
            self.lead.worker.drop(lambda key: key == "plan")
            self.write.setEnabled(False)
            plan_soon()

        panel = Stack(
            label("The next round", "heading"),
            form(usual, changed),
            disclosure("More", form(rare, changed)),
            boxed=True,
        )
        panel.setFixedWidth(396)
        return panel

    def _build_plan(self) -> QFrame:
        self.plan, self._summary, self._notes = Table("Loads", stretch=0), prose(), prose(role="caption")
        self._place = one_line(role="caption")
        self.write = button("Write the files", self._write, "primary")
        self._keep_in(self._folder)
        ways = row(button("Another folder…", self._choose_folder, "quiet"), None, self.write)
        return card(
            label("Who would get what", "heading"), self.plan, self._summary, self._notes, self._place, ways
        )

    def _build_returns(self) -> QFrame:
        self._progress = ProgressTable("No round has gone out yet.")
        self._again = button("Write that file again", self._write_again, "quiet", tip="With the same tasks")
        self._progress.opened.connect(lambda: self._again.setEnabled(True))
        choose = button("Choose deliveries…", self._choose_deliveries)
        zone = drop_zone(
            prose(
                "Drop the files that come back on this window. You see what each would add first.", "muted"
            ),
            row(choose, None),
        )
        return card(label("What has come back", "heading"), self._progress, row(self._again, None), zone)

    def _show(self, loads: list[Workload], slices: list[tuple[str, str]]) -> None:
        self._progress.show_loads(loads)
        self._again.setEnabled(False)
        self._slice.offer_slices(slices)
        if not self._names.text():
            self._names.setText(", ".join(sorted({load.annotator for load in loads} - {"anyone"})))
        self._plan()

    def _request(self) -> Request:
        def names(typed: str) -> tuple[str, ...]:
            return tuple(name.strip() for name in typed.split(",") if name.strip())

        is_open = self._open.isChecked()
        self._names.setEnabled(not is_open)
        self._overlap.setEnabled(self._aim.value not in _SET_THEIR_OWN_OVERLAP)
        return Request(
            to=() if is_open else names(self._names.text()),
            open=is_open,
            experts=names(self._experts.text()),
            aim=self._aim.value,
            container=self._container.value,
            limit=self._limit.given,
            overlap=self._overlap.given if self._overlap.isEnabled() else None,
            gold=self._gold.given,
            repeat=self._repeat.value(),
            where=self._slice.value,
            seed=self._seed.given,
        )

    def _plan(self) -> None:
        request = self._request()
        if request.to or request.open or request.experts:
            self.read(
                "plan",
                lambda bench: plan_round(bench.study, request, bench.progress),
                self._show_plan,
                self._show_no_plan,
            )
        else:
            self._show_no_plan("Type your annotators' names, and each one's load shows here.")

    def _show_no_plan(self, why: object) -> None:
        self.plan.empty = in_plain_words(why)
        self.plan.show_rows((), [])
        self._summary.clear()
        self._notes.clear()
        self.write.setEnabled(False)

    def _show_plan(self, planned: Round) -> None:
        self._planned = planned
        purposes = list(dict.fromkeys(purpose for load in planned.loads for purpose in load.counts))
        purposes = purposes if len(purposes) > 1 else []
        rows: list[list[Cell]] = [
            [load.name, len(load.tasks), *(load.counts.get(each, 0) for each in purposes)]
            for load in planned.loads
        ]
        self.plan.show_rows(
            ["Annotator", "Tasks", *(PURPOSES.get(each, each.title()) for each in purposes)], rows
        )
        tasks = sum(len(load.tasks) for load in planned.loads)
        self._summary.setText(
            f"Round {planned.number}: {counted(planned.items, 'item')}, as {counted(tasks, 'task')}."
        )
        left_out = [f"Left out: {reasons(planned.left_out)}."] if planned.left_out else []
        self._notes.setText(in_plain_words(" ".join([*left_out, *planned.notes])))
        self.write.setEnabled(True)

    def _keep_in(self, folder: Path) -> None:
        self._folder = folder
        self._place.setText(f"Into the folder {folder.name}")
        set_tooltip(self._place, str(folder))

    def _choose_folder(self) -> None:
        self._keep_in(pick_folder(self, "Write the files into", self._folder.parent) or self._folder)

    def _choose_deliveries(self) -> None:
        if paths := pick_files(self, "Take in deliveries"):
            self.lead.go("intake", paths)

    def _write(self) -> None:
        planned, folder = self._planned, self._folder
        assert planned
        self.lead.write(
            lambda bench: issue_round(bench.study, planned, folder, bench.progress), self._written
        )

    def _write_again(self) -> None:
        load, folder, container = (
            self._progress.loads[self._progress.chosen or 0],
            self._folder,
            self._container.value,
        )
        names = [] if load.annotator == "anyone" else [load.annotator]
        self.lead.write(
            lambda bench: rewrite_round(bench.study, load.round, folder, container, names, bench.progress),
            self._written,
        )

    def _written(self, issued: list[Issued]) -> None:
        folder, skipped = (
            issued[0].file.parent,
            [in_plain_words(each.skipped) for each in issued if each.skipped],
        )
        said = (
            f"Wrote {listed((each.file.name for each in issued), 4)} in {folder}. Send each to its annotator."
        )
        self.lead.reload()
        self.lead.notice.say(
            f"Not written: {listed(skipped)}." if skipped else said,
            ("Show the folder", lambda: QDesktopServices.openUrl(QUrl.fromLocalFile(folder))),
        )
