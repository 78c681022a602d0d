"""The form for a struct of options, made from their declarations."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Generic, TypeVar

from msgspec import Struct
from PySide6.QtWidgets import QCheckBox, QLayout, QLineEdit, QWidget

from prefdesk.app.lead.widgets.controls import ComboBox, SliceChoice, SpinBox, disclosure, form, line, prose
from prefdesk.app.widgets import checkbox, column, set_tooltip
from prefdesk.options import kinds
from prefdesk.options.exports import ExportOptions
from prefdesk.options.imports import ImportOptions
from prefdesk.options.rounds import Request

S = TypeVar("S", bound=Struct)

MORE = "More"
# What shows at once. Every other option that has a label is under More.
IN_VIEW: dict[type[Struct], tuple[str, ...]] = {
    ImportOptions: ("maps", "values", "scale", "skip_bad"),
    Request: ("to", "aim", "limit", "overlap", "gold", "repeat", "container"),
    ExportOptions: (
        "format",
        "shares",
        "min_votes",
        "min_agreement",
        "min_confidence",
        "min_strength",
        "where",
        "drop_ticked",
    ),
}
_LARGEST_SPIN = 10**9


class CheckList(QWidget):
    """A checkbox for each choice, under the option's label."""

    def __init__(self, option: kinds.Option, changed: Callable[..., object]) -> None:
        super().__init__()
        self._boxes = {value: checkbox(words) for value, words in option.choices.items()}
        for box in self._boxes.values():
            box.toggled.connect(changed)
        self.setLayout(column(prose(option.label, "muted"), *self._boxes.values(), spacing=5))
        self.setContentsMargins(0, 6, 0, 6)

    @property
    def value(self) -> list[str]:
        return [value for value, box in self._boxes.items() if box.isChecked()]


class OptionForm(Generic[S]):
    """`controls` has one for each option with a label, but for those that the page provides as its `own`.

    The choices of those that are `offered` depend on the study, and come with `offer`.
    """

    def __init__(
        self,
        options: type[S],
        changed: Callable[..., object],
        *,
        own: Iterable[str] = (),
        offered: Iterable[str] = (),
    ) -> None:
        self._struct, self._declared, self._changed = options, kinds.declared(options), changed
        self.controls: dict[str, Any] = {
            name: ComboBox({option.unset: option.default}) if name in offered else _control(option, changed)
            for name, option in self._declared.items()
            if option.label and name not in own
        }
        for name, control in self.controls.items():
            set_tooltip(control, self._declared[name].help)
        self._more = self._fields([name for name in self.controls if name not in IN_VIEW[options]])
        self.layout: QLayout = column(
            self._fields(IN_VIEW[options]), disclosure(MORE, self._more), spacing=10
        )

    def offer(self, name: str, choices: Mapping[str, Any]) -> None:
        option = self._declared[name]
        self.controls[name].offer({option.unset: option.default} | dict(choices))

    def offer_slices(self, slices: list[tuple[str, str]]) -> None:
        for control in self.controls.values():
            if isinstance(control, SliceChoice):
                control.offer_slices(slices)

    def narrow_to(self, choice: str) -> None:
        """Disable the options that mean nothing to this aim or format."""
        for name, control in self.controls.items():
            if applies := self._declared[name].applies:
                control.setEnabled(choice in applies)

    def read(self, **own: Any) -> S:
        """What the enabled controls say, or an `OptionError`."""
        enabled = {name: control for name, control in self.controls.items() if control.isEnabled()}
        given = {name: _value(control, self._declared[name]) for name, control in enabled.items()}
        return self._struct(**given | own)

    def _fields(self, names: Iterable[str]) -> QLayout:
        controls = {
            self._declared[name].label: self.controls[name] for name in names if name in self.controls
        }
        # Fields with a caption first, then those that carry their own words.
        captioned = {
            label: each for label, each in controls.items() if not isinstance(each, QCheckBox | CheckList)
        }
        layout = form(
            captioned | {label: each for label, each in controls.items() if isinstance(each, QCheckBox)},
            self._changed,
        )
        for each in controls.values():
            if isinstance(each, CheckList):
                layout.addRow(each)
        return layout


def _control(option: kinds.Option, changed: Callable[..., object]) -> QWidget:
    if isinstance(option, kinds.Switch):
        return checkbox(option.label)
    if isinstance(option, kinds.SliceValues):
        return SliceChoice(option.unset)
    if isinstance(option, kinds.Number):
        return _spin_box(option)
    if isinstance(option, kinds.NameSet):
        return CheckList(option, changed)
    if option.choices:
        unset = {option.unset: option.default} if option.unset else {}
        return ComboBox(unset | {words: value for value, words in option.choices.items() if words})
    return line(option.unset)


def _spin_box(option: kinds.Number) -> SpinBox:
    """Shares show as percentages. Where no number is the default, one step below the range stands for it."""
    scale, suffix = (
        100 if isinstance(option, kinds.Share) else 1,
        "" if isinstance(option, kinds.Whole) else "%",
    )
    least = round(max(option.low, 0) * scale) + option.exclusive - (option.default is None)
    most = round(min(option.high * scale, _LARGEST_SPIN)) - option.exclusive
    value = least if option.default is None else round(option.default * scale)
    return SpinBox(least, most, value, none=option.unset, suffix=suffix)


def _value(control: Any, option: kinds.Option) -> Any:
    if isinstance(control, QCheckBox):
        return control.isChecked()
    if isinstance(control, SpinBox):
        if option.default is None and control.given is None:
            return None
        return f"{control.value()}{control.suffix()}"
    if isinstance(control, QLineEdit):
        return control.text() or option.default
    return control.value
