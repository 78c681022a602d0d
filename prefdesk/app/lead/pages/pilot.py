"""Judging in the project itself, for someone who works alone."""

from collections.abc import Callable

from prefdesk.app.judge.controls import control
from prefdesk.app.judge.remembered import remember
from prefdesk.app.judge.screen import JudgingScreen
from prefdesk.app.lead.page import Lead, Page, own_name
from prefdesk.app.lead.widgets.controls import SpinBox, after_a_pause, form, holder, line, prose, wide
from prefdesk.app.lead.widgets.figures import Tiles, figure_tile
from prefdesk.app.lead.widgets.table import Cell, TableView
from prefdesk.app.lead.worker import Workspace
from prefdesk.app.widgets import button, card, column, divider, label, row
from prefdesk.judging.desk import Desk
from prefdesk.records.base import Id
from prefdesk.reporting.render.document import Figure
from prefdesk.rounds.issuing import record_round
from prefdesk.rounds.pilot import plan_sample, plan_second_pass
from prefdesk.rounds.self_check import Pass, SelfCheck, passes_here, self_check

SAMPLE = 100


class _UnsealedDesk(Desk):
    """Sealing a large project takes a while, so that is left to the worker."""

    def close(self) -> None:
        self.study.close()


class PilotPage(Page):
    def __init__(self, lead: Lead) -> None:
        super().__init__(lead)
        self.screen_in_use: JudgingScreen | None = None
        self._passes: list[Pass] = []
        self._at_once = False
        self._name, self._size = line(text=own_name()), SpinBox(1, 100_000, SAMPLE)
        self._name.textEdited.connect(after_a_pause(self, self.load))
        start = card(
            label("A first pass", "heading"),
            prose(
                "Random items that you have not seen, with models and labels hidden and sides shuffled.",
                "muted",
            ),
            form({"Your name": self._name, "Items": self._size}),
            row(None, button("Judge a new sample", self._sample, "primary")),
            divider(),
            label("A second pass", "heading"),
            prose(
                "Judge the same items on another day, with sides swapped, to measure your self-consistency.",
                "muted",
            ),
            row(None, button("Start a second pass", self._second_pass)),
            None,
            spacing=12,
        )
        start.setFixedWidth(390)
        self._figures = Tiles(2)
        self._table = TableView(
            "Passes", stretch=2, empty="You have not judged here yet. Start with a new sample."
        )
        self._table.opened.connect(self._resume)
        results = column(self._figures, self._table, spacing=10)
        results.setStretch(1, 1)
        self.lay_out(
            "Judge here", "Your answers go straight into the study.", wide(start, results, grow=1, spacing=10)
        )

    def arrive(self, argument: str) -> None:
        """Go straight to judging."""
        self._at_once = True

    def load(self) -> None:
        name = self._name.text().strip() or own_name()
        self.read(
            "passes",
            lambda workspace: (passes_here(workspace.study), self_check(workspace.study, name)),
            lambda found: self._show(*found),
        )

    def may_leave(self) -> bool:
        return self.screen_in_use is None or self._leave()

    def _show(self, passes: list[Pass], check: SelfCheck) -> None:
        self._passes = passes[::-1]
        rows: list[list[Cell]] = [
            [
                f"Round {each.round}, {'second pass' if each.is_second else 'sample'}",
                each.name,
                each.answered / each.tasks,
                f"{each.answered:,} of {each.tasks:,}",
                "Go on ›" if each.answered < each.tasks else "Revise ›",
            ]
            for each in self._passes
        ]
        self._table.show_rows(("Pass", "Name", "Progress", "Answered", ""), rows)
        figures = (
            Figure(
                "Agreement with the source's labels",
                check.with_source,
                "pair",
                "How often you pick the same winner.",
                mark=0.5,
            ),
            Figure(
                "Self-consistency",
                check.with_oneself,
                "pair",
                "How often your second pass picks the same winner.",
                mark=0.5,
            ),
        )
        for at, figure in enumerate(figures):
            self._figures.put(at, figure_tile(figure))
        if self._at_once:
            self._at_once = False
            unfinished = next(
                (at for at, each in enumerate(self._passes) if each.answered < each.tasks), None
            )
            self._sample() if unfinished is None else self._resume(unfinished)

    def _resume(self, at: int) -> None:
        assignment = self._passes[at].assignment
        self._judge(lambda workspace: assignment)

    def _sample(self) -> None:
        name, size = self._name.text(), self._size.value()
        self._judge(
            lambda workspace: record_round(
                workspace.study, plan_sample(workspace.study, name, size, progress=workspace.progress)
            )[0]
        )

    def _second_pass(self) -> None:
        name = self._name.text()
        self._judge(
            lambda workspace: record_round(workspace.study, plan_second_pass(workspace.study, name))[0]
        )

    def _judge(self, assignment: Callable[[Workspace], Id]) -> None:
        remember(name=self._name.text().strip() or own_name())
        self.lead.write(
            lambda workspace: _UnsealedDesk(workspace.study.pack.path, assignment(workspace)), self._show_desk
        )

    def _show_desk(self, desk: Desk) -> None:
        self.screen_in_use = screen = JudgingScreen(desk)
        screen.done.connect(self._leave)
        back = control("← Back to the study", self._leave, tip="Your answers are saved")
        way_out = row(back, None)
        way_out.setContentsMargins(10, 4, 0, 0)
        self.lead.cover(holder(column(way_out, screen, spacing=0)))
        (screen.view or screen.welcome or screen).setFocus()

    def _leave(self) -> bool:
        assert self.screen_in_use
        if not self.screen_in_use.leave():
            return False
        self.screen_in_use = None
        self.lead.cover(None)
        self.lead.write(_seal, lambda _: self.lead.reload())
        return True


def _seal(workspace: Workspace) -> None:
    with workspace.study.change():
        pass
