"""The fields of a rubric, as a form with no file format in sight."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QDoubleSpinBox, QLineEdit, QSpinBox, QTabWidget, QWidget

from prefdesk.app.judge.controls import TextBox
from prefdesk.app.lead.widgets.controls import (
    ComboBox,
    SpinBox,
    Stack,
    form,
    holder,
    line,
    on_change,
    prose,
    wide,
)
from prefdesk.app.widgets import Part, button, checkbox, column, label, row
from prefdesk.study.rubric_fields import Fields

ASKS = {
    "Which of two is better": "pair",
    "Rank them all": "ranking",
    "Pick the best": "best",
    "Good or bad": "single",
}
SCALES = {
    "8 points, no tie": "8",
    "7 points, with a tie": "7",
    "5 points, with a tie": "5",
    "A, tie, both bad or B": "arena",
}
RATIONALES = {
    "Optional": "optional",
    "Required": "required",
    "For strong verdicts": "strong",
    "Not asked": "off",
}
Maker = Callable[[], QWidget]


def _text(name: str, height: int = 64) -> TextBox:
    box = TextBox(name)
    box.setPlaceholderText(name)
    box.setFixedHeight(height)
    return box


def _value(field: QWidget) -> Any:
    match field:
        case ComboBox():
            return field.value
        case Entries():
            return field.entries()
        case QCheckBox():
            return field.isChecked()
        case QSpinBox() | QDoubleSpinBox():
            return field.value()
    assert isinstance(field, QLineEdit | TextBox)
    return field.text()


def _show(field: QWidget, value: Any) -> None:
    match field:
        case ComboBox():
            field.choose(value)
        case Entries():
            field.show_entries(value or [])
        case QCheckBox():
            field.setChecked(bool(value))
        case QSpinBox() | QDoubleSpinBox():
            field.setValue(value or 0)
        case QLineEdit():
            field.setText(value or "")
            field.setCursorPosition(0)
        case TextBox():
            field.setPlainText(value or "")


class Entries(QWidget):
    """A list to add to and remove from. `lines` has an entry's fields; one named "" is the whole entry."""

    changed = Signal()

    def __init__(self, noun: str, *lines: Mapping[str, Maker], new: Any = "") -> None:
        super().__init__()
        self._noun, self._lines = noun, lines
        self._rows: dict[QWidget, tuple[Any, dict[str, QWidget]]] = {}
        self._list = column(spacing=16 if len(lines) > 1 else 4)
        self.setLayout(
            column(
                self._list,
                row(button(f"+ Add {noun}", lambda: self._add(new).setFocus(), "quiet"), None),
                spacing=2,
            )
        )

    def entries(self) -> list[Any]:
        """Those whose first field has been filled in."""
        found = []
        for entry, fields in self._rows.values():
            values = {name: _value(field) for name, field in fields.items()}
            if next(iter(values.values())).strip():
                found.append(values.get("") or entry | values)
        return found

    def show_entries(self, entries: list[Any]) -> None:
        for each in list(self._rows):
            self._remove(each)
        for entry in entries:
            self._add(entry)

    def _add(self, entry: Any) -> QWidget:
        lines = [{name: make() for name, make in each.items()} for each in self._lines]
        fields = {name: field for each in lines for name, field in each.items()}
        for name, field in fields.items():
            field.setAccessibleName(f"{self._noun} {name}".strip())
            _show(field, entry.get(name) if name else entry)
            on_change(field, lambda *_: self.changed.emit())
        remove = button("×", lambda: self._remove(whole), "quiet", tip="Remove")
        remove.setAccessibleName(f"Remove {self._noun}")
        whole = holder(
            wide(
                column(*(wide(*each.values(), spacing=4) for each in lines), spacing=3),
                column(remove, None),
                spacing=0,
            )
        )
        self._rows[whole] = entry, fields
        self._list.addWidget(whole)
        return next(iter(fields.values()))

    def _remove(self, whole: QWidget) -> None:
        del self._rows[whole]
        whole.hide()
        whole.deleteLater()
        self.changed.emit()


def _lists() -> dict[str, Entries]:
    words, explained = {"label": partial(line, "Label")}, {"help": partial(line, "What it means")}
    hard = partial(checkbox, "Hard rule", tip="A response with this ticked cannot beat one without")
    ends = {"low": partial(SpinBox, 0, 1), "high": partial(SpinBox, 1, 10)}
    weight = partial(QDoubleSpinBox, prefix="weight ", minimum=-1000, maximum=1000, decimals=3)
    quality = partial(ComboBox, {"Good": "good", "Bad": "bad", "Borderline": "borderline"})
    return {
        "priorities": Entries("a priority", {"": line}),
        "checkboxes": Entries("a checkbox", {**words, "hard": hard}, explained, new={}),
        "ratings": Entries(
            "a rating", {**words, **ends}, {**explained, "weight": weight}, new={"low": 1, "high": 5}
        ),
        "abstain": Entries("a reason", words, new={}),
        "span_labels": Entries("a span label", {"": line}),
        "examples": Entries(
            "an example",
            {"prompt": partial(_text, "Prompt", 46)},
            {"response": partial(_text, "Response")},
            {"why": partial(line, "Why"), "quality": quality},
            new={"quality": "good"},
        ),
    }


class RubricEditor(QTabWidget):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._fields: dict[str, QWidget] = {
            "name": line(),
            "ask": ComboBox(ASKS),
            "scale": ComboBox(SCALES),
            "rationale": ComboBox(RATIONALES),
            "confidence": checkbox("Ask for their confidence"),
            "rewrite": checkbox("Let them rewrite the better response"),
            "guideline": _text("Guideline", 300),
            "spec": _text("How the model should behave", 90),
            **{name: _text(name.title()) for name in ("consent", "retention", "warning")},
            **_lists(),
        }
        for field in self._fields.values():
            if isinstance(field, Entries):
                field.changed.connect(self.changed)
            on_change(field, lambda *_: self.changed.emit())
        on = self._fields
        asked = {
            "Name": "name",
            "Question": "ask",
            "Likert scale": "scale",
            "Rationale": "rationale",
            "Confidence": "confidence",
            "Rewrite": "rewrite",
        }
        self._add_tab(
            "Questions",
            {
                "checkboxes": "Checkboxes for each response",
                "ratings": "Likert ratings of each response",
                "abstain": "Reasons for “Can't judge”",
                "span_labels": "Span labels",
            },
            form({words: on[name] for words, name in asked.items()}),
        )
        self._add_tab(
            "Guideline",
            {
                "guideline": "What annotators should know",
                "priorities": "Priorities, the highest first",
                "spec": "How the model should behave",
            },
        )
        self._add_tab("Examples", {"examples": "Worked examples"})
        self._add_tab(
            "Consent",
            {
                "consent": "What they agree to",
                "retention": "What happens to their data",
                "warning": "A warning about the content",
            },
            prose("What you fill in here is shown before the first task.", "muted"),
        )

    @property
    def fields(self) -> Fields:
        return {name: _value(field) for name, field in self._fields.items()}

    def show_fields(self, fields: Fields) -> None:
        for name, field in self._fields.items():
            _show(field, fields.get(name))

    def _add_tab(self, title: str, headings: Mapping[str, str], *first: Part) -> None:
        parts = [
            column(label(words, "heading"), self._fields[name], spacing=6) for name, words in headings.items()
        ]
        self.addTab(page := Stack(*first, *parts, spacing=14), title)
        page.setViewportMargins(4, 12, 4, 0)
