"""The report, section by section."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from prefdesk.app import theme
from prefdesk.app.lead.advice import in_window
from prefdesk.app.lead.page import Lead, Page
from prefdesk.app.lead.pages.decisions import exclude_annotator
from prefdesk.app.lead.widgets.blocks import annotator_card, drawn, widgets_of
from prefdesk.app.lead.widgets.controls import ComboBox, Stack, badge, prose, wide
from prefdesk.app.lead.widgets.figures import grid
from prefdesk.app.lead.widgets.files import pick_new_file
from prefdesk.app.lead.worker import Workspace
from prefdesk.app.widgets import Part, button, card, label, row, sidebar
from prefdesk.reporting.acceptance import acceptance
from prefdesk.reporting.item_list import Query
from prefdesk.reporting.render.contents import acceptance_document, report_document
from prefdesk.reporting.render.document import Block, Document, Section
from prefdesk.reporting.report import build_report
from prefdesk.reporting.sections.annotators import Card
from prefdesk.reporting.sections.slices import GROUPINGS
from prefdesk.reporting.warnings import Finding
from prefdesk.study.lookup import delivery_name
from prefdesk.study.tables.slices import slice_names
from prefdesk.wording import counted, excerpt

MOST_CARDS = 9
ATTENTION = Section("attention", "Needs attention", [])
_TONES = {"problem": "bad", "warning": "warning", "note": "plain"}


def _document(workspace: Workspace, delivery: str, by: str) -> tuple[Document, list[Card]]:
    def make() -> tuple[Document, list[Card]]:
        if delivery:
            found = acceptance(workspace.sample, delivery)
            return acceptance_document(found), found.annotators
        report = build_report(workspace.sample, [by] if by else [])
        return report_document(report, bool(by)), report.annotators

    return workspace.keep((Document, delivery, by), make)


class QualityPage(Page):
    def __init__(self, lead: Lead) -> None:
        super().__init__(lead)
        self._key = ATTENTION.key
        self._shown = Document("", "", {}, [], [])
        self._cards: Sequence[Card] = ()
        self._sections: list[Section] = []
        self._of, self._by = ComboBox({"The whole study": ""}), ComboBox({"Standard slices": ""})
        for choice, name in ((self._of, "Report on"), (self._by, "Slices")):
            choice.setAccessibleName(name)
            choice.setFixedWidth(210)
            choice.activated.connect(self.load)
        self.contents, self.body = sidebar([]), Stack(spacing=12)
        self.contents.setAccessibleName("Sections")
        self.contents.setFixedWidth(214)
        self.contents.currentRowChanged.connect(self._turn)
        save = button("Save as a web page…", self._save)
        self.lay_out(
            "Quality",
            "",
            wide(self.contents, self.body, grow=1, spacing=10),
            tools=(self._by, self._of, save),
        )

    def arrive(self, argument: str) -> None:
        self._key = argument

    def load(self) -> None:
        def choices(workspace: Workspace) -> tuple[list[str], list[str]]:
            deliveries = workspace.study.deliveries
            names = [
                delivery_name(workspace.study, id_)
                for id_ in deliveries.all
                if id_ not in deliveries.replaced
            ]
            return names, [*slice_names(workspace.sample.tables), *GROUPINGS]

        self._by.setVisible(not self._of.value)
        self.read("choices", choices, lambda found: self._offer(*found))
        self.read(
            "report",
            partial(_document, delivery=self._of.value, by=self._by.value),
            lambda found: self._show(*found),
        )

    def _offer(self, deliveries: list[str], slices: list[str]) -> None:
        self._of.offer(
            {"The whole study": ""} | {f"Delivery {excerpt(name, 50)}": name for name in deliveries}
        )
        self._by.offer({"Standard slices": ""} | {f"Also by {excerpt(name, 50)}": name for name in slices})

    def _show(self, document: Document, cards: list[Card]) -> None:
        self._shown, self._cards = document, cards
        self._sections = [ATTENTION] * (document.findings is not None) + document.sections
        totals = ", ".join(counted(number, noun) for noun, number in document.totals.items())
        self.about.setText(f"{totals}. Ranges are 95% confidence intervals.")
        key = self._key
        self.contents.clear()
        self.contents.addItems([section.title for section in self._sections])
        self._go(key)

    def _go(self, key: str) -> None:
        self.contents.setCurrentRow(
            next((at for at, each in enumerate(self._sections) if each.key == key), 0)
        )

    def _turn(self, at: int) -> None:
        if at >= 0:
            section, dark = self._sections[at], theme.current().palette is theme.DARK
            self._key = section.key
            self.read("section", lambda workspace: drawn(section.blocks, dark=dark), self._show_section)

    def _show_section(self, blocks: list[Block]) -> None:
        first: list[Part] = []
        if self._key == ATTENTION.key:
            first = [*map(self._finding, self._shown.findings or ())]
            first = first or [
                card(
                    wide(badge("clear", "good"), prose("Nothing that was measured is out of bounds."), grow=1)
                )
            ]
        elif self._key == "annotators":
            first = [grid([self._card(person) for person in self._cards[:MOST_CARDS]], 3)]
        elif verdict := self._shown.verdict:
            first = [row(label(self._shown.title, "heading"), badge(verdict.text, verdict.tone), None)]
        self.body.fill(*first, *widgets_of(blocks, partial(self.lead.go, "items")))

    def _finding(self, finding: Finding) -> Part:
        level = badge(finding.level, _TONES[finding.level])
        level.setFixedWidth(72)
        titles = {each.key: each.title for each in self._sections}
        ways: list[Part] = []
        if finding.items:
            argument = (
                ("review", None) if finding.items == "review" else ("items", Query(figure=finding.items))
            )
            ways.append(button("The items ›", partial(self.lead.go, *argument), "quiet"))
        if finding.section in titles:
            ways.append(button(f"{titles[finding.section]} ›", partial(self._go, finding.section), "quiet"))
        return card(wide(level, prose(in_window(finding.text)), *ways, grow=1, spacing=12), margin=10)

    def _card(self, person: Card) -> QWidget:
        items = button(
            "Their items ›",
            partial(self.lead.go, "items", Query(within=("annotator", person.annotator))),
            "quiet",
        )
        return annotator_card(
            person, items, button("Exclude…", partial(exclude_annotator, self, person.annotator), "quiet")
        )

    def _save(self) -> None:
        def write(path: Path, workspace: Workspace) -> None:
            from prefdesk.reporting.render.html import write_html

            write_html(_document(workspace, delivery, by)[0], path)

        assert self.lead.path
        delivery, by = self._of.value, self._by.value
        if path := pick_new_file(
            self, "Save the report", self.lead.path.with_suffix(".html"), "Web pages (*.html)"
        ):
            self.lead.write(partial(write, path), lambda _: self.lead.finish(f"Saved {path}."))
