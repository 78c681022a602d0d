"""Where the study stands, and the one next step."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from prefdesk.app.lead.page import Lead, Page
from prefdesk.app.lead.widgets.controls import Stack, one_line, prose, wide
from prefdesk.app.lead.widgets.figures import ProgressTable, Tile, Tiles, checks, figure_tile, split
from prefdesk.app.lead.widgets.files import pick_files
from prefdesk.app.lead.worker import Workspace
from prefdesk.app.widgets import Part, button, card, column, label, row, set_style_property
from prefdesk.reporting.item_list import Query
from prefdesk.reporting.render.document import Figure
from prefdesk.reporting.render.labels import outcome_split
from prefdesk.reporting.render.numbers import decimal
from prefdesk.reporting.sections.agreement import agreement_section
from prefdesk.reporting.sections.outcomes import ConsensusSection, consensus_section
from prefdesk.reporting.sections.workload import Workload, workloads
from prefdesk.rounds.next_step import Action, Step, next_step
from prefdesk.study.decisions.settings import settings_of
from prefdesk.study.summary import Counts, info
from prefdesk.wording import counted

# For each step: its heading, its button, and the page to go to with its argument. No page: choose files.
STEPS: dict[Action, tuple[str, str, str, Any]] = {
    "import": ("Bring in items", "Choose files…", "", None),
    "judge": ("Judge a sample yourself", "Start judging", "pilot", "start"),
    "merge": ("Take in the deliveries", "Choose deliveries…", "", None),
    "issue": ("Send a round to your annotators", "Plan the round", "rounds", "new"),
    "reissue": ("Reissue the unanswered tasks", "Plan the round", "rounds", "unanswered"),
    "settle": ("Ask for more votes", "Plan the round", "rounds", "unsettled"),
    "review": ("Rule on the open items", "Start the review", "review", None),
    "release": ("Release the data", "Prepare the release", "release", None),
}
# The gates read every text, which in a larger study takes a minute and much memory.
MOST_JUDGMENTS_UNASKED = 150_000


class StudyState(NamedTuple):
    consensus: ConsensusSection
    step: Step


def _agreement(workspace: Workspace) -> tuple[Figure, list[Workload]]:
    """These need no consensus, and so no text, and come first."""
    alpha = workspace.keep(agreement_section, lambda: agreement_section(workspace.sample)).alpha
    meaning, least = (
        "Inter-annotator agreement: 1 is perfect, 0 is chance.",
        settings_of(workspace.study).min_alpha,
    )
    return Figure("Agreement (α)", alpha, "pair", meaning, decimal, least), workloads(workspace.sample.tables)


def _standing(workspace: Workspace) -> StudyState:
    return workspace.keep(
        StudyState, lambda: StudyState(consensus_section(workspace.sample), next_step(workspace.sample))
    )


def _gates(workspace: Workspace) -> list[tuple[str, str, list[str]]]:
    from prefdesk.release.publish.gates import check_gates

    gates = workspace.keep(check_gates, lambda: check_gates(workspace.study, progress=workspace.progress))
    failed_first = sorted(gates, key=lambda gate: gate.status != "fail")
    return [(gate.title, gate.status, gate.evidence[:1]) for gate in failed_first]


class OverviewPage(Page):
    def __init__(self, lead: Lead) -> None:
        super().__init__(lead)
        self.counts: Counts | None = None
        self.agreement: Figure | None = None
        self.standing: StudyState | None = None
        self._act: Callable[[], object] = lambda: None
        self._heading, self._why = label("Reading the study…", "heading"), one_line(role="muted")
        self.step = button("", lambda: self._act(), "primary")
        self.step.hide()
        step = card(wide(column(self._heading, self._why, spacing=2), self.step), margin=14)
        set_style_property(step, "active", True)
        self._tiles, self._outcomes, self._gates = Tiles(4), Stack(boxed=True, spacing=4), Stack(boxed=True)

        self._outcomes.setFixedHeight(112)
        self._progress = ProgressTable(
            "No round has gone out. Under Rounds you can write a pack for each annotator."
        )
        left = column(self._outcomes, self._progress, spacing=10)
        lower = row(left, self._gates, spacing=10)
        for at in range(2):
            lower.setStretch(at, 1)
        more = button("Add files…", self._choose_files, tip="More items, or votes that came back")
        self.lay_out(
            "Overview", "Click a figure to see the items behind it.", step, self._tiles, lower, tools=(more,)
        )

    def load(self) -> None:
        self.step.setEnabled(False)
        self.read("counts", lambda workspace: info(workspace.study).counts, self._show_counts)
        self.read("agreement", _agreement, lambda found: self._show_agreement(*found))
        self.read("standing", _standing, self._show)

    def _choose_files(self) -> None:
        if paths := pick_files(self, "Bring in"):
            self.lead.go("intake", paths)

    def _items(self, figure: str) -> None:
        self.lead.go("items", Query(figure=figure))

    def _show_counts(self, counts: Counts) -> None:
        self.counts = counts
        others = " The others are gold or set aside." * (counts.usable < counts.items)
        what = prose(f"Of {counted(counts.items, 'item')}.{others}", "caption")
        named = f"From {counted(counts.annotators, 'named annotator')}." if counts.annotators else ""
        whose = prose(named or "Each is one answer to one item.", "caption")
        annotators = partial(self.lead.go, "quality", "annotators")
        self._tiles.put(
            0, Tile("Usable items", f"{counts.usable:,}", "", what, opens=partial(self._items, "usable"))
        )
        self._tiles.put(1, Tile("Judgments", f"{counts.judgments:,}", "", whose, opens=annotators))

    def _show_agreement(self, agreement: Figure, loads: list[Workload]) -> None:
        self.agreement = agreement
        self._tiles.put(2, figure_tile(agreement, partial(self._items, "disputed")))
        self._progress.show_loads(loads)

    def _show(self, standing: StudyState) -> None:
        self.standing, found = standing, standing.consensus
        heading, words, page, argument = STEPS[standing.step.action]
        self._heading.setText(f"Next: {heading[0].lower()}{heading[1:]}")
        self._why.setText(standing.step.why)
        self._act = partial(self.lead.go, page, argument) if page else self._choose_files
        self.step.setText(words)
        self.step.setEnabled(True)
        self.step.show()
        why, unsettled = prose("Judged, but another vote would help.", "caption"), f"{found.unsettled:,}"
        self._tiles.put(
            3, Tile("Unsettled items", unsettled, "", why, opens=partial(self._items, "unsettled"))
        )
        block = outcome_split(found)
        self._outcomes.fill(label(block.whole, "heading"), split(block, self._items))
        self._offer_gates(self.counts.judgments if self.counts else 0)

    def _offer_gates(self, judgments: int) -> None:
        about = "These checks show whether the data is fit to train on."
        if not judgments:
            self._show_gates([prose(f"{about} They appear with the first judgments.", "muted")])
        elif judgments > MOST_JUDGMENTS_UNASKED:
            ask = row(button("Check the gates", self._check_gates), None)
            self._show_gates([prose(f"{about} In a study of this size they take a while.", "muted"), ask])
        else:
            self._check_gates()

    def _check_gates(self) -> None:
        self._show_gates([prose("Checking…", "muted")])
        self.read("gates", _gates, lambda gates: self._show_gates(checks(gates)))

    def _show_gates(self, lines: list[Part]) -> None:
        self._gates.fill(label("Gates before training", "heading"), *lines)
