"""Everything that the lead has decided, each to undo, and the decisions that belong to no one item."""

from functools import partial
from typing import Any, NamedTuple

from prefdesk.app.lead.page import Lead, Page, own_name
from prefdesk.app.lead.widgets.controls import ComboBox, inquire, line, prose, wide
from prefdesk.app.lead.widgets.erasing import erase
from prefdesk.app.lead.widgets.table import Cell, TableView, Toned
from prefdesk.app.lead.worker import Workspace
from prefdesk.app.widgets import button, card, divider, label
from prefdesk.study.decisions.deciding import join_annotators
from prefdesk.study.decisions.erasure import erasure_named
from prefdesk.study.decisions.excluding import exclude, exclusions_named
from prefdesk.study.decisions.gold import answers_of_annotator, mark_gold
from prefdesk.study.decisions.history import Decided, history
from prefdesk.study.decisions.settings import MEANINGS, change_setting, setting_text, settings_of
from prefdesk.study.lookup import delivery_name, find_annotator

NOTHING = "Your rulings, gold marks and exclusions will be listed here, and each can be undone."


class Decisions(NamedTuple):
    made: list[Decided]
    people: list[str]
    deliveries: list[str]
    settings: dict[str, str]


def _decisions(workspace: Workspace) -> Decisions:
    study, settings = workspace.study, settings_of(workspace.study)
    return Decisions(
        history(study)[::-1],
        sorted(map(study.name_of, study.people)),
        [delivery_name(study, id_) for id_ in study.deliveries.all],
        {name: setting_text(settings, name) for name in MEANINGS},
    )


def exclude_annotator(page: Page, name: str) -> None:
    about = (
        "Their votes stay in the study, and stop counting. The report goes on showing agreement with them."
    )
    if (reason := page.reason_for(f"Exclude {name}", about, "Exclude")) is not None:
        _exclude(page, name, reason, annotators=[name])


def _exclude(page: Page, what: str, reason: str, **named: Any) -> None:
    who = own_name()
    page.lead.decide(
        f"Excluded {what}.",
        lambda workspace: exclude(
            workspace.study, exclusions_named(workspace.study, reason=reason, who=who, **named)
        ),
    )


def _one_of(names: list[str]) -> ComboBox:
    return ComboBox({name: name for name in names})


class DecisionsPage(Page):
    def __init__(self, lead: Lead) -> None:
        super().__init__(lead)
        self._known = Decisions([], [], [], {})
        self.table = TableView("Decisions", stretch=2, empty=NOTHING)
        self.table.selectionModel().selectionChanged.connect(self._offer_undo)
        self._undo = button(
            "Undo the chosen one", lambda: lead.undo([self._known.made[self.table.chosen or 0].id])
        )
        self._on_people = [
            button("Exclude an annotator…", self._exclude_person),
            button("Join two names…", self._join),
            button("Make someone's answers gold…", self._gold),
            button("Withdraw an annotator…", self._withdraw, "danger"),
        ]
        self._on_deliveries = button("Exclude a delivery…", self._exclude_delivery)
        tools = card(
            label("Decide", "heading"),
            *self._on_people[:3],
            self._on_deliveries,
            button("Change a threshold…", self._set),
            None,
            divider(),
            label("Erase", "heading"),
            prose("This alone cannot be undone, so you see first what would go.", "caption"),
            button("Erase a text…", self._erase_text, "danger"),
            self._on_people[3],
        )
        tools.setFixedWidth(260)
        about = "None of them changes a vote. Letters are as on the Items page."
        self.lay_out("Decisions", about, wide(self.table, tools, spacing=10), tools=(self._undo,))

    def load(self) -> None:
        self.read("decisions", _decisions, self._show)

    def _show(self, known: Decisions) -> None:
        self._known = known
        rows: list[list[Cell]] = []
        for each in known.made:
            cells = each.time, each.kind.title(), each.what, each.reason, each.who
            rows.append([Toned(text, "text" if each.current else "faint") for text in cells])
        self.table.show_rows(("When", "Kind", "What", "Reason", "By"), rows, (170, 110, 0, 220, 90))
        for tool in self._on_people:
            tool.setEnabled(bool(known.people))
        self._on_deliveries.setEnabled(bool(known.deliveries))
        self._offer_undo()

    def _offer_undo(self) -> None:
        chosen = None if self.table.chosen is None else self._known.made[self.table.chosen]
        self._undo.setEnabled(bool(chosen and chosen.current and chosen.kind != "redaction"))

    def _exclude_person(self) -> None:
        person, since, until, reason = (
            _one_of(self._known.people),
            line("2027-03-01"),
            line("2027-03-31"),
            line(),
        )
        fields = {"Annotator": person, "From": since, "Until": until, "Reason": reason}
        if inquire(
            self,
            "Exclude an annotator",
            "Leave the dates empty to set all their votes aside.",
            fields,
            "Exclude",
        ):
            _exclude(
                self,
                person.value,
                reason.text(),
                annotators=[person.value],
                since=since.text(),
                until=until.text(),
            )

    def _exclude_delivery(self) -> None:
        delivery, reason = _one_of(self._known.deliveries), line()
        about = "The votes that it added stay in the study, and stop counting."
        if inquire(self, "Exclude a delivery", about, {"Delivery": delivery, "Reason": reason}, "Exclude"):
            _exclude(self, delivery.value, reason.text(), deliveries=[delivery.value])

    def _join(self) -> None:
        def join(names: list[str], who: str, workspace: Workspace) -> None:
            first, second = (find_annotator(workspace.study, name) for name in names)
            join_annotators(workspace.study, first, second, who=who)

        spelling, person = _one_of(self._known.people), _one_of(self._known.people)
        if inquire(
            self,
            "Join two names",
            "For one person who was spelled in two ways.",
            {"This name": spelling, "Is really": person},
            "Join",
        ):
            self.lead.decide(
                f"{spelling.value} counts as {person.value}.",
                partial(join, [spelling.value, person.value], own_name()),
            )

    def _gold(self) -> None:
        def mark(name: str, who: str, workspace: Workspace) -> None:
            mark_gold(
                workspace.study,
                answers_of_annotator(workspace.study, find_annotator(workspace.study, name)),
                who=who,
            )

        person = _one_of(self._known.people)
        about = "Every item that they gave a clear answer then tests the others, and is never released."
        if inquire(self, "Make someone's answers gold", about, {"Annotator": person}, "Make gold"):
            self.lead.decide(
                f"The answers of {person.value} are gold.", partial(mark, person.value, own_name())
            )

    def _set(self) -> None:
        setting, value = ComboBox({meaning: name for name, meaning in MEANINGS.items()}), line()
        setting.setMinimumWidth(440)
        setting.activated.connect(lambda: value.setText(self._known.settings[setting.value]))
        setting.activated.emit(0)
        about = "The gates and the report hold the study against these. Write a share as 0.8 or 80%."
        if inquire(self, "Change a threshold", about, {"Threshold": setting, "Value": value}, "Change"):
            name, typed = setting.value, value.text()
            self.lead.decide("Changed.", lambda workspace: change_setting(workspace.study, name, typed))

    def _erase_text(self) -> None:
        text, reason = line("Exactly as it is written"), line("Do not repeat the text here")
        about = "Every prompt, response and rationale that holds this text is erased whole."
        if inquire(self, "Erase a text", about, {"Text": text, "Reason": reason}, "Go on…"):
            erase(self, partial(erasure_named, text=text.text()), reason.text())

    def _withdraw(self) -> None:
        person, about = (
            _one_of(self._known.people),
            "Their name and rationales are erased, and their votes count nowhere.",
        )
        if inquire(self, "Withdraw an annotator", about, {"Annotator": person}, "Go on…"):
            erase(self, partial(erasure_named, annotator=person.value))
