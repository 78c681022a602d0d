"""Editing the rubric beside the real judging screen, and saving it as a new version."""

from functools import partial
from itertools import cycle, islice

from msgspec.structs import replace
from PySide6.QtWidgets import QStackedWidget, QTabWidget

from prefdesk.app.judge.task import TaskView
from prefdesk.app.lead.page import Lead, Page
from prefdesk.app.lead.widgets.controls import ComboBox, after_a_pause, holder, wide
from prefdesk.app.lead.widgets.rubric_editor import RubricEditor
from prefdesk.app.lead.worker import Workspace
from prefdesk.app.reading.pane import ReadingPane
from prefdesk.app.widgets import button, column, confirm, set_role
from prefdesk.errors import InputError
from prefdesk.judging.guideline import guideline_text
from prefdesk.records.rubric import Form, Rubric
from prefdesk.records.types import Item, Message, Prompt, Response
from prefdesk.study.rubric_fields import fields_of, rubric_from
from prefdesk.study.rubrics import PRESETS, add_rubric, load_rubric
from prefdesk.study.study import Content

BLANK = Content(Prompt((Message("user", "A prompt"),)), (Response((Message("assistant", "A response"),)),))


def _material(workspace: Workspace) -> tuple[list[Rubric], list[Rubric], Content]:
    """The study's versions, the presets, and an item to show."""
    study = workspace.study
    item = next(study.pack.read(Item), None)
    presets = [load_rubric(name) for name in PRESETS]
    return list(study.rubrics.values()), presets, study.content(item[0]) if item else BLANK


class RubricPage(Page):
    def __init__(self, lead: Lead) -> None:
        super().__init__(lead)
        self._saved: Rubric | None = None
        self._edited: Rubric | None = None
        self._content = BLANK
        self.preview: TaskView | None = None
        self._previewed: Form | None = None
        self.editor = RubricEditor()
        self.editor.setFixedWidth(370)
        self.editor.changed.connect(after_a_pause(self, self._refresh))
        self._start = ComboBox({"Start from…": None})
        self._start.setAccessibleName("Start from")
        self._start.setFixedWidth(200)
        self._start.activated.connect(self._start_from)
        self.save = button("Save as a new version", self._save, "primary")
        self._screen, self._guideline, shown = (
            QStackedWidget(),
            ReadingPane("Guideline preview"),
            QTabWidget(),
        )
        for part, title in ((self._screen, "What annotators see"), (self._guideline, "Their guideline")):
            padded = holder(column(part))
            padded.setContentsMargins(0, 10, 0, 0)
            shown.addTab(padded, title)
        self.editor.currentChanged.connect(lambda tab: shown.setCurrentIndex(tab in (1, 2)))
        self.lay_out(
            "Rubric", "", wide(self.editor, shown, grow=1, spacing=14), tools=(self._start, self.save)
        )

    def load(self) -> None:
        self.read("rubrics", _material, lambda found: self._show(*found))

    def may_leave(self) -> bool:
        question = "Your changes to the rubric are not saved."
        return not self._is_changed() or confirm(self, "Rubric", question, "Discard them")

    def _is_changed(self) -> bool:
        return self._saved is not None and self._edited != replace(self._saved, version=1, revises=())

    def _show(self, versions: list[Rubric], presets: list[Rubric], content: Content) -> None:
        self._start.offer(
            {"Start from…": None}
            | {each.title: each for each in reversed(versions)}
            | {f"Preset: {each.name}": each for each in presets}
        )
        keeps_edits = self._is_changed()
        self._saved, self._content = (versions or presets[:1])[-1], content
        self._previewed = None
        if not keeps_edits:
            self.editor.show_fields(fields_of(self._saved))
        self._refresh()

    def _start_from(self) -> None:
        chosen = self._start.value
        self._start.setCurrentIndex(0)
        if chosen and self.may_leave():
            self.editor.show_fields(fields_of(chosen))
            self._refresh()

    def _refresh(self) -> None:
        if self._saved is None:
            return
        try:
            self._edited = rubric = rubric_from(self.editor.fields)
        except InputError as error:
            self._edited = None
            self.about.setText(str(error))
        else:
            changed = "Changed, and not yet saved. Rounds that are out keep their version."
            self.about.setText(changed if self._is_changed() else f"New rounds use {self._saved.title}.")
            self._show_preview(rubric)
        set_role(self.about, "muted" if self._edited else "bad")
        self.save.setEnabled(self._edited is not None and self._is_changed())

    def _show_preview(self, rubric: Rubric) -> None:
        self._guideline.show_markdown(guideline_text(rubric))
        if self._previewed != rubric.form:
            self._previewed = rubric.form
            if self.preview:
                self.preview.deleteLater()
            self.preview = TaskView(rubric.form)
            self._screen.setCurrentIndex(self._screen.addWidget(self.preview))
            focused, given = self.focusWidget(), self._content.responses
            count = {"single": 1, "pair": 2}.get(rubric.form.ask, max(len(given), 2))
            self.preview.show_task(Content(self._content.prompt, tuple(islice(cycle(given), count))))
            (focused or self).setFocus()

    def _save(self) -> None:
        def save(rubric: Rubric, workspace: Workspace) -> str:
            added = add_rubric(workspace.study, rubric)
            return f"Saved as {workspace.study.rubrics[added].title}."

        self._refresh()
        if self._edited:
            self.lead.write(partial(save, self._edited), self.lead.finish)
