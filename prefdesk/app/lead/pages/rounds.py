"""Planning a round with each person's load in view, and following what comes back."""

from pathlib import Path

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QFrame

from prefdesk.app.lead.advice import in_window
from prefdesk.app.lead.page import Lead, Page
from prefdesk.app.lead.widgets.controls import (
    Stack,
    after_a_pause,
    drop_zone,
    one_line,
    prose,
)
from prefdesk.app.lead.widgets.figures import ProgressTable
from prefdesk.app.lead.widgets.files import pick_files, pick_folder
from prefdesk.app.lead.widgets.option_form import OptionForm
from prefdesk.app.lead.widgets.table import Cell, TableView
from prefdesk.app.lead.worker import Workspace
from prefdesk.app.widgets import button, card, label, row, set_tooltip
from prefdesk.errors import InputError
from prefdesk.options.rounds import Aim, Request
from prefdesk.reporting.sections.workload import Workload, workloads
from prefdesk.rounds.issuing import Issued, issue_round, rewrite_round
from prefdesk.rounds.planning import plan_round
from prefdesk.rounds.round import Round
from prefdesk.rounds.self_check import passes_here
from prefdesk.wording import counted, listed

PURPOSES = {"first": "New", "escalation": "Extra", "repeat": "Repeats", "qualification": "Gold"}


class RoundsPage(Page):
    command = "assign"

    def __init__(self, lead: Lead) -> None:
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

    def arrive(self, argument: Aim) -> None:
        self._form.controls["aim"].choose(argument)

    def load(self) -> None:
        def standing(workspace: Workspace) -> tuple[list[Workload], list[tuple[str, str]]]:
            here = {each.round for each in passes_here(workspace.study)}

            return [
                load for load in workloads(workspace.sample.tables) if load.round not in here
            ], workspace.item_list.slices

        self.read("rounds", standing, lambda found: self._show(*found))

    def _build_form(self) -> Stack:
        plan_soon = after_a_pause(self, self._plan)

        def changed(*_: object) -> None:
            # What is written must be what was shown.
            self.lead.worker.drop(lambda key: key == "plan")
            self.write.setEnabled(False)
            plan_soon()

        self._form = OptionForm(Request, changed)
        panel = Stack(label("The next round", "heading"), self._form.layout, boxed=True)
        panel.setFixedWidth(396)
        return panel

    def _build_plan(self) -> QFrame:
        self.plan, self._summary, self._notes = TableView("Loads", stretch=0), prose(), prose(role="caption")
        self._place = one_line(role="caption")
        self.write = button("Write the files", self._write, "primary")
        self._keep_in(self._folder)
        ways = row(button("Another folder…", self._choose_folder, "quiet"), None, self.write)
        return card(
            label("Load per annotator", "heading"), self.plan, self._summary, self._notes, self._place, ways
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
        return card(label("Deliveries", "heading"), self._progress, row(self._again, None), zone)

    def _show(self, loads: list[Workload], slices: list[tuple[str, str]]) -> None:
        self._progress.show_loads(loads)
        self._again.setEnabled(False)
        self._form.offer_slices(slices)
        if not (names := self._form.controls["to"]).text():
            names.setText(", ".join(sorted({load.annotator for load in loads} - {"anyone"})))
        self._plan()

    def _plan(self) -> None:
        controls = self._form.controls
        controls["to"].setEnabled(not controls["open"].isChecked())
        self._form.narrow_to(controls["aim"].value)
        if not (controls["to"].text() or controls["experts"].text() or controls["open"].isChecked()):
            self._show_no_plan("Type your annotators' names, and each one's load shows here.")
            return
        try:
            request = self._form.read()
        except InputError as error:
            self._show_no_plan(error)
        else:
            self.read(
                "plan",
                lambda workspace: plan_round(workspace.study, request, workspace.progress),
                self._show_plan,
                self._show_no_plan,
            )

    def _show_no_plan(self, why: object) -> None:
        self.plan.empty = in_window(why, self.command)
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
        self._summary.setText(f"Round {planned.number}: {planned.extent}, as {counted(tasks, 'task')}.")
        left_out = [f"Left out: {planned.omissions}."] if planned.omissions else []
        self._notes.setText(" ".join([*left_out, *(in_window(each, self.command) for each in planned.notes)]))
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
            lambda workspace: issue_round(workspace.study, planned, folder, workspace.progress), self._written
        )

    def _write_again(self) -> None:
        load, folder, container = (
            self._progress.loads[self._progress.chosen or 0],
            self._folder,
            self._form.controls["container"].value,
        )
        names = [] if load.annotator == "anyone" else [load.annotator]
        self.lead.write(
            lambda workspace: rewrite_round(
                workspace.study, load.round, folder, container, names, workspace.progress
            ),
            self._written,
        )

    def _written(self, issued: list[Issued]) -> None:
        folder, skipped = (
            issued[0].file.parent,
            [in_window(each.skipped, self.command) for each in issued if each.skipped],
        )
        said = (
            f"Wrote {listed((each.file.name for each in issued), 4)} in {folder}. Send each to its annotator."
        )
        self.lead.reload()
        self.lead.notice.say(
            f"Not written: {listed(skipped)}." if skipped else said,
            ("Show the folder", lambda: QDesktopServices.openUrl(QUrl.fromLocalFile(folder))),
        )
