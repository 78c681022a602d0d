"""A release with its counts, gates, findings and card in view, then exported or published."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace
from PySide6.QtWidgets import QTabWidget

from prefdesk.app.lead.advice import in_window
from prefdesk.app.lead.page import Lead, Page
from prefdesk.app.lead.widgets.card import CardView, card_html
from prefdesk.app.lead.widgets.controls import Stack, after_a_pause, holder, prose, wide
from prefdesk.app.lead.widgets.erasing import erase
from prefdesk.app.lead.widgets.figures import checks
from prefdesk.app.lead.widgets.files import pick_folder, pick_new_file, unused_path
from prefdesk.app.lead.widgets.publishing import PublishPanel, PublishRequest
from prefdesk.app.lead.widgets.release_form import ReleaseForm
from prefdesk.app.lead.widgets.table import Cell, TableView, Toned
from prefdesk.app.lead.worker import Workspace
from prefdesk.app.widgets import Part, button, card, column, label, row
from prefdesk.errors import InputError
from prefdesk.options.exports import ExportOptions
from prefdesk.release.export import Exported, export
from prefdesk.release.formats.catalog import FORMATS
from prefdesk.release.privacy.scan import Finding, accept
from prefdesk.release.publish.gates import Gate
from prefdesk.release.publish.hub import Destination
from prefdesk.release.select.counts import Counts
from prefdesk.release.select.selection import Selector
from prefdesk.reporting.item_list import Query
from prefdesk.study.decisions.erasure import erasure_named
from prefdesk.wording import counted, listed

_FILE_KINDS = {
    "jsonl": ("JSON Lines", ".jsonl"),
    "parquet": ("Parquet", ".parquet"),
    "csv": ("CSV", ".csv"),
    "sqlite": ("SQLite", ".db"),
}
NO_FINDINGS = (
    "No e-mail address, phone number or access key was found. Names and street addresses are not looked for."
)


class ReleaseChecks(NamedTuple):
    gates: list[Gate]
    findings: list[Finding]
    html: str
    charts: dict[str, str]


def _counts(options: ExportOptions, workspace: Workspace) -> tuple[Counts, list[str]]:
    selection = workspace.keep(Selector, lambda: Selector(workspace.study, workspace.progress)).select(
        options
    )
    selection.require_releasable()
    return selection.counts, selection.notes


def _preview(request: PublishRequest, workspace: Workspace) -> ReleaseChecks:
    """It needs no name or licence yet. A format that the Hub cannot hold is checked as the same pairs."""
    options = (
        request.options
        if "parquet" in FORMATS[request.options.format].containers
        else replace(request.options, format="dpo")
    )
    try:
        repository = Destination(request.repository).repository
    except InputError:
        repository = "your-lab/your-dataset"
    draft = request._replace(
        options=options, repository=repository, licence=request.licence or "unknown"
    ).draft(workspace)
    return ReleaseChecks(draft.gates, draft.findings, card_html(draft.card.markdown), draft.card.charts)


class ReleasePage(Page):
    command = "export"

    def __init__(self, lead: Lead) -> None:
        super().__init__(lead)
        self._previewed = ReleaseChecks([], [], "", {})
        changed = after_a_pause(self, self._refresh)
        self._form = ReleaseForm(changed)
        self._form.setFixedWidth(370)
        self.rows, self._splits, self._notes = (
            label("–", "figure"),
            prose(role="muted"),
            prose(role="caption"),
        )
        self._gates, self._card, self._tabs = Stack(boxed=True), CardView(), QTabWidget()
        self._findings = TableView("Findings", stretch=1, empty=NO_FINDINGS)
        self._on_findings = holder(
            row(
                button("Show its items", lambda: self._with_finding("show")),
                button("Erase it…", lambda: self._with_finding("erase"), "danger"),
                None,
                button("It is harmless", lambda: self._with_finding("accept")),
                button("All are harmless", lambda: self._accept(self._previewed.findings)),
            )
        )
        self._hub = PublishPanel(self, lambda: self._form.options, changed)
        tools = (
            button("Export one file…", self._export_file),
            button("Export a folder…", self._export_folder),
            button("Publish…", lambda: self._tabs.setCurrentIndex(3), "primary"),
        )
        self._outlets = (*tools, self._hub.send)
        tabs: dict[str, list[Part]] = {
            "Gates": [self._gates],
            "PII": [self._findings, self._on_findings],
            "Data card": [self._card],
            "Publish": [self._hub],
        }
        for title, parts in tabs.items():
            page = holder(column(*parts))
            page.setContentsMargins(0, 10, 0, 0)
            self._tabs.addTab(page, title)
        right = column(
            card(wide(self.rows, self._splits, grow=1, spacing=14), self._notes, spacing=2, margin=14),
            self._tabs,
            spacing=4,
        )
        right.setStretch(1, 1)
        parts_across = wide(self._form, right, grow=1, spacing=10)
        self.lay_out("Release", "Training data, with the evidence for it.", parts_across, tools=tools)

    def load(self) -> None:
        def choices(workspace: Workspace) -> tuple[list[tuple[str, str]], dict[str, str], dict[str, str]]:
            forms = [rubric.form for rubric in workspace.study.rubrics.values()]
            boxes = {box.key: box.label for each in forms for box in each.checkboxes}
            return (
                workspace.item_list.slices,
                boxes,
                {one.key: one.label for each in forms for one in each.ratings},
            )

        self.read("choices", choices, lambda found: self._form.offer(*found))
        self._refresh()

    def _refresh(self) -> None:
        self.lead.worker.drop(lambda key: key == "preview")
        self._clear("Checking…")
        try:
            count = partial(_counts, self._form.options)
        except InputError as error:
            self.lead.worker.drop(lambda key: key == "counts")
            self._show_nothing(error)
        else:
            self.read("counts", count, lambda found: self._show_counts(*found), self._show_nothing)

    def _clear(self, why: str) -> None:
        """The checks of other rows must not pass for those of these."""
        self._previewed = ReleaseChecks([], [], "", {})
        self._gates.fill(prose(why, "muted"))
        self._findings.empty = why
        self._findings.show_rows((), [])
        self._on_findings.hide()
        self._card.setPlainText(why)

    def _show_nothing(self, error: InputError) -> None:
        self.rows.setText("No rows")
        self._splits.clear()
        self._notes.setText(in_window(error, self.command))
        self._clear("There is nothing to check until there are rows.")
        for outlet in self._outlets:
            outlet.setEnabled(False)

    def _show_counts(self, counts: Counts, notes: list[str]) -> None:
        self.rows.setText(counted(sum(counts.rows.values()), "row"))
        splits = listed(f"{number:,} {split}" for split, number in counts.rows.items() if split != "all")
        self._splits.setText(f"From {counted(counts.considered, counts.unit)}" + f": {splits}" * bool(splits))
        left_out = "; ".join(f"{number:,} {why}" for why, number in counts.left_out.items())
        self._notes.setText(
            " ".join([f"Left out: {left_out or 'none'}.", *(in_window(each, self.command) for each in notes)])
        )
        request = self._hub.request
        is_database = request.options.format == "sqlite"  # It is one file, and is not published.
        for outlet in self._outlets:
            outlet.setEnabled(outlet is self._outlets[0] or not is_database)
        self.read(
            "preview",
            partial(_preview, request),
            self._show_preview,
            lambda error: self._clear(in_window(error, self.command)),
        )

    def _show_preview(self, preview: ReleaseChecks) -> None:
        self._previewed = preview
        self._gates.fill(*checks((gate.title, gate.status, gate.evidence) for gate in preview.gates))
        rows: list[list[Cell]] = [
            [
                each.kind,
                each.text,
                len(each.items),
                Toned("harmless", "good") if each.accepted else Toned("to check", "warning"),
            ]
            for each in preview.findings
        ]
        self._findings.empty = NO_FINDINGS
        self._findings.show_rows(("Looks like", "Text", "Items", "State"), rows)
        self._findings.selectRow(0)
        self._on_findings.setVisible(bool(rows))
        failed, waiting = (
            sum(gate.status == "fail" for gate in preview.gates),
            sum(not each.accepted for each in preview.findings),
        )
        self._tabs.setTabText(0, "Gates" + f" ({failed} failed)" * bool(failed))
        self._tabs.setTabText(1, "PII" + f" ({waiting:,} to check)" * bool(waiting))
        self._card.show_card(preview.html, preview.charts)

    def _with_finding(self, action: str) -> None:
        finding = self._previewed.findings[self._findings.chosen or 0]
        if action == "show":
            self.lead.go("items", Query(finding.text))
        elif action == "erase":
            erase(self, partial(erasure_named, text=finding.text), f"It looked like: {finding.kind}")
        else:
            self._accept([finding])

    def _accept(self, findings: list[Finding]) -> None:
        self.lead.decide(
            f"Accepted {counted(len(findings), 'text')} as harmless.",
            lambda workspace: accept(workspace.study, findings),
        )

    def _export_file(self) -> None:
        options, pack = replace(self._form.options, shares=None, resplit=False, by_source=False), self._pack
        kinds = [_FILE_KINDS[each] for each in FORMATS[options.format].containers]
        filters, suffix = ";;".join(f"{name} (*{ending})" for name, ending in kinds), kinds[0][1]
        proposed = pack.with_name(f"{pack.stem}-{options.format}{suffix}")
        if path := pick_new_file(self, "Export", proposed, filters):
            # The dialog has asked about replacing the very name that it gave.
            named = path if path.suffix else path.with_suffix(suffix)
            self.lead.write(
                lambda workspace: export(
                    workspace.study, named, options, overwrite=named == path, progress=workspace.progress
                ),
                self._exported,
            )

    def _export_folder(self) -> None:
        def write(chosen: Path, workspace: Workspace) -> Exported:
            # A release is passed on whole, so it must not lie among other files, least of all the project.
            folder = unused_path(chosen, name) if any(chosen.glob("*")) else chosen
            return export(workspace.study, folder, options, progress=workspace.progress)

        options = self._form.options
        name = f"{self._pack.stem}-{options.format}"
        if chosen := pick_folder(self, "Where to put the release", self._pack.parent):
            self.lead.write(partial(write, chosen), self._exported)

    @property
    def _pack(self) -> Path:
        assert self.lead.path
        return self.lead.path

    def _exported(self, done: Exported) -> None:
        self.lead.finish(f"Exported {counted(sum(done.counts.rows.values()), 'row')} to {done.out}.")
        if done.release is None:
            self.lead.advise(done.notes[-1])
