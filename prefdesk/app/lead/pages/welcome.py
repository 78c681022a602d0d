"""The first screen: start a study, open one, or try the demo."""

import json
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt

from prefdesk.app.judge.remembered import recalled, remember
from prefdesk.app.lead.page import Lead, Page
from prefdesk.app.lead.widgets.controls import Stack, drop_zone, holder, one_line, prose, wide
from prefdesk.app.lead.widgets.files import PACKS, documents, pick_files
from prefdesk.app.lead.worker import Workspace
from prefdesk.app.widgets import Part, button, column, label, row

MOST_RECENT = 6


def recent() -> list[Path]:
    return [Path(name) for name in json.loads(recalled("recent", "[]"))]


def note_recent(path: Path) -> None:
    paths = dict.fromkeys([path.absolute(), *recent()])
    remember(recent=json.dumps(list(map(str, paths))[:MOST_RECENT]))


class WelcomePage(Page):
    def __init__(self, lead: Lead) -> None:
        super().__init__(lead)
        about = prose(
            "Choose a spreadsheet or data file of prompts and responses, with or without labels, or drop one "
            "on this window. It stays on this computer.",
            "muted",
        )
        about.setAlignment(Qt.AlignmentFlag.AlignCenter)
        new = button(
            "New study from a file…", lambda: lead.take(pick_files(self, "Start a study from")), "primary"
        )
        opener = button("Open a pack…", lambda: lead.take(pick_files(self, "Open", PACKS)[:1]))
        start = drop_zone(
            row(None, label("Start with your own pairs", "heading"), None),
            about,
            row(None, new, opener, button("Try the demo", self._try_demo), None, margin=8),
        )
        start.setContentsMargins(40, 20, 40, 10)
        self._recent = Stack(spacing=0)
        self._recent.setFixedHeight(MOST_RECENT * 32 + 40)
        middle = holder(
            column(
                None,
                row(None, label("Which response is better?", "figure"), None),
                row(
                    None,
                    label(
                        "Have experts judge responses blind, see how far they agree, and release the data.",
                        "muted",
                    ),
                    None,
                ),
                column(start, self._recent, spacing=22, margin=14),
                None,
                spacing=12,
            )
        )
        middle.setFixedWidth(680)
        middle.setContentsMargins(0, 70, 0, 0)
        self.setLayout(row(None, middle, None))

    def load(self) -> None:
        lines: list[Part] = [
            wide(
                button(path.stem, partial(self.lead.take, [path]), "quiet"),
                one_line(str(path.parent), "caption"),
                grow=1,
            )
            for path in recent()
            if path.exists()
        ]
        self._recent.fill(*([label("Recent", "heading"), *lines] if lines else []))

    def _try_demo(self) -> None:
        folder, lead = documents() / "prefdesk-demo", self.lead

        def build(workspace: Workspace) -> tuple[Path, Path, str]:
            from prefdesk.demo.building import NOTICE, build_demo

            demo = build_demo(folder, workspace.progress)
            return demo.project, demo.pack, NOTICE

        def show(built: tuple[Path, Path, str]) -> None:
            project, blinded, notice = built
            lead.open_study(project)
            lead.notice.say(notice, ("Judge as an annotator", partial(lead.open_to_judge, blinded)))

        lead.write(build, show)
