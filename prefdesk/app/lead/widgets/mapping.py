"""The lists from which the lead says how a file is to be read."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from prefdesk.app.lead.phrases import capitalised
from prefdesk.app.lead.widgets.controls import (
    Choice,
    Stack,
    after_a_pause,
    disclosure,
    form,
    holder,
    line,
    prose,
)
from prefdesk.app.widgets import Part, checkbox, column, label, set_style_property
from prefdesk.intake.parse.labels import label_key
from prefdesk.intake.previews import Preview
from prefdesk.intake.read.cells import whole_number
from prefdesk.options.imports import ImportOptions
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


class MappingPanel(Stack):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__(boxed=True)
        self._maps: dict[str, str] = {}
        self._meanings: dict[str, str] = {}
        self._scale = ""
        self._lists = column()
        self._by = Choice(
            {"As the file suggests": None, "People": "person", "The source": "reference", "A model": "model"}
        )
        self._again = Choice(
            {
                "Ask me": "",
                "It replaces them": "replace",
                "They are further votes": "keep",
                "Withdraw what it lacks": "withdraw",
            }
        )
        self._dates = Choice(
            {"As the file suggests": "", "Day first": "day-first", "Month first": "month-first"}
        )
        codes = {
            "Western European": "cp1252",
            "Central European": "cp1250",
            "Cyrillic": "cp1251",
            "Arabic": "cp1256",
        }
        codes |= {"Japanese": "cp932", "Chinese": "gb18030", "Korean": "cp949", "Unicode": "utf-8"}
        self._encoding = Choice({"As the file suggests": "", **codes})
        self._vendor, self._annotator, self._sheet = (
            line("Who sent it"),
            line("For unnamed labels"),
            line("Of a workbook"),
        )
        self._skip = checkbox(
            "Skip bad rows", tip="Take the other rows, and list these in a file beside the study"
        )
        self._shown = checkbox("Annotators saw A on the left")
        self._adopt = checkbox("Take in another study", tip="Its items and votes, without its decisions")
        self._more = {
            "Labels are by": self._by,
            "Vendor": self._vendor,
            "Judged by": self._annotator,
            "Earlier votes": self._again,
            "Sheet": self._sheet,
            "Dates": self._dates,
            "Encoding": self._encoding,
            "Sides as shown": self._shown,
            "Take in another study": self._adopt,
        }
        changed = after_a_pause(self, self.changed.emit)
        self._sketched: QWidget = QWidget()
        self._lists.addWidget(self._sketched)
        self.fill(
            self._lists,
            form({"Skip bad rows": self._skip}, changed),
            disclosure("More", form(self._more, changed)),
        )

    @property
    def options(self) -> ImportOptions:
        return ImportOptions(
            maps=tuple(self._maps.items()),
            values=",".join(f"{label}={meaning}" for label, meaning in self._meanings.items()),
            scale=self._scale,
            by=self._by.value,
            vendor=self._vendor.text(),
            annotator=self._annotator.text(),
            sheet=self._sheet.text(),
            dates=self._dates.value,
            encoding=self._encoding.value,
            replace=self._again.value == "replace",
            keep_both=self._again.value == "keep",
            withdraw_missing=self._again.value == "withdraw",
            skip_bad=self._skip.isChecked(),
            as_shown=self._shown.isChecked(),
            adopt=self._adopt.isChecked(),
        )

    def show_lists(self, found: Preview | None) -> None:
        """Without one there are no columns to choose, since the files are packs or several."""
        focused = self.focusWidget()
        parts = (
            [*self._labels(found), *self._columns(found)]
            if found
            else [label("ImportOptions", "heading"), prose(SEVERAL, "muted")]
        )
        old, self._sketched = self._sketched, holder(column(*parts))
        self._lists.replaceWidget(old, self._sketched)
        for field in self._sketched.findChildren(Choice):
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
                lists[words] = choice = Choice({" + ".join(known.get(field, ())) or NONE: None} | columns)
                choice.activated.connect(partial(self._map, field, choice))
        return [label("Columns", "heading"), form(lists)]

    def _labels(self, found: Preview) -> list[Part]:
        lists = {}
        numbers = [number for each in found.labels if (number := whole_number(each.text)) is not None]
        if len(numbers) == len(found.labels) > 2:
            ends = min(numbers), max(numbers)
            scales = {f"A scale: {a} is A, {b} is B": f"{a}..{b}" for a, b in (ends, ends[::-1])}
            lists["Numbers"] = scale = Choice({"Each by itself": ""} | scales)
            scale.choose(self._scale if self._scale in scales.values() else "")
            scale.activated.connect(lambda: self._rescale(scale.value))
        for each in found.labels[:MOST_LABELS]:
            choice = Choice({capitalised(each.meaning) or "Choose…": None} | MEANINGS)
            set_style_property(choice, "wanting", not each.meaning)
            choice.activated.connect(partial(self._mean, each.text, choice))
            lists[f"“{excerpt(each.text, 17)}” means"] = choice
        return [label("Labels", "heading"), form(lists)] if lists else []

    def _map(self, field: str, choice: Choice, _: int) -> None:
        if choice.value is not None:
            self._maps[field] = choice.value
            self._rescale("") if field == "choice" else self.changed.emit()

    def _mean(self, text: str, choice: Choice, _: int) -> None:
        if choice.value is not None:
            self._meanings[label_key(text)] = choice.value
            self.changed.emit()

    def _rescale(self, scale: str) -> None:
        self._meanings, self._scale = {}, scale
        self.changed.emit()
