"""The lists from which the lead says how a file is to be read."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from prefdesk.app.lead.widgets.controls import (
    ComboBox,
    Stack,
    after_a_pause,
    capitalised,
    form,
    holder,
    prose,
)
from prefdesk.app.lead.widgets.option_form import OptionForm
from prefdesk.app.widgets import Part, column, label, set_style_property
from prefdesk.intake.parse.labels import label_key
from prefdesk.intake.previews import Preview
from prefdesk.intake.read.cells import whole_number
from prefdesk.options.imports import ImportOptions
from prefdesk.options.kinds import declared
from prefdesk.wording import excerpt

FIELDS = {
    "prompt": "Prompt",
    "response_a": "Response A",
    "response_b": "Response B",
    "chosen": "Chosen",
    "rejected": "Rejected",
    "responses": "Responses",
    "choice": "Label",
    "annotator": "Annotator",
    "id": "Item id",
    "model_a": "Model of A",
    "model_b": "Model of B",
    "system": "System prompt",
    "rationale": "Rationale",
}
# A file holds its responses in one of these ways.
_TEXTS = (("chosen", "rejected"), ("responses",), ("response_a", "response_b"))
MEANINGS = {
    "A is better": "a",
    "B is better": "b",
    "Tie": "tie",
    "Both bad": "both bad",
    **{
        f"{side} is {how} better": f"{side} {how} better"
        for side in "AB"
        for how in ("slightly", "clearly", "much")
    },
    "Good": "good",
    "Bad": "bad",
    "No answer": "skip",
}
SEVERAL = "These apply to every file. To choose the columns of a spreadsheet, bring it in by itself."
NONE, MOST_LABELS = "—", 16
_OPTION = declared(ImportOptions)


class MappingPanel(Stack):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__(boxed=True)
        self._maps: dict[str, str] = {}
        self._meanings: dict[str, str] = {}
        self._scale = ""
        self._lists = column()
        self._form = OptionForm(
            ImportOptions, after_a_pause(self, self.changed.emit), own=("maps", "values", "scale")
        )
        self._sketched: QWidget = QWidget()
        self._lists.addWidget(self._sketched)
        self.fill(self._lists, self._form.layout)

    @property
    def options(self) -> ImportOptions:
        return self._form.read(maps=self._maps, values=self._meanings, scale=self._scale)

    def show_lists(self, found: Preview | None) -> None:
        """Without one there are no columns to choose, since the files are packs or several."""
        focused = self.focusWidget()
        parts = (
            [*self._labels(found), *self._columns(found)]
            if found
            else [label("Options", "heading"), prose(SEVERAL, "muted")]
        )
        old, self._sketched = self._sketched, holder(column(*parts))
        self._lists.replaceWidget(old, self._sketched)
        for field in self._sketched.findChildren(ComboBox):
            if focused and field.accessibleName() == focused.accessibleName():
                field.setFocus()
        old.hide()
        old.deleteLater()

    def _columns(self, found: Preview) -> list[Part]:
        known = {field: [name] for field, name in self._maps.items() if name} | found.mapping
        texts = next((way for way in _TEXTS if any(map(known.get, way))), _TEXTS[-1])
        lists = {}
        for field, words in FIELDS.items():
            if field in texts or not any(field in way for way in _TEXTS):
                columns = {NONE: ""} | {name: name for name in found.columns}
                lists[words] = choice = ComboBox({" + ".join(known.get(field, ())) or NONE: None} | columns)
                choice.activated.connect(partial(self._map, field, choice))
        return [label(_OPTION["maps"].label, "heading"), form(lists)]

    def _labels(self, found: Preview) -> list[Part]:
        lists = {}
        numbers = [number for each in found.labels if (number := whole_number(each.text)) is not None]
        if len(numbers) == len(found.labels) > 2:
            ends = min(numbers), max(numbers)
            scales = {f"{a} is A, {b} is B": f"{a}..{b}" for a, b in (ends, ends[::-1])}
            lists[_OPTION["scale"].label] = scale = ComboBox({"None: map each label": ""} | scales)
            scale.choose(self._scale if self._scale in scales.values() else "")
            scale.activated.connect(lambda: self._rescale(scale.value))
        for each in found.labels[:MOST_LABELS]:
            choice = ComboBox({capitalised(each.meaning) or "Choose…": None} | MEANINGS)
            set_style_property(choice, "wanting", not each.meaning)
            choice.activated.connect(partial(self._mean, each.text, choice))
            lists[f"“{excerpt(each.text, 17)}” means"] = choice
        return [label(_OPTION["values"].label, "heading"), form(lists)] if lists else []

    def _map(self, field: str, choice: ComboBox, _: int) -> None:
        if choice.value is not None:
            self._maps[field] = choice.value
            self._rescale("") if field == "choice" else self.changed.emit()

    def _mean(self, text: str, choice: ComboBox, _: int) -> None:
        if choice.value is not None:
            self._meanings[label_key(text)] = choice.value
            self.changed.emit()

    def _rescale(self, scale: str) -> None:
        self._meanings, self._scale = {}, scale
        self.changed.emit()
