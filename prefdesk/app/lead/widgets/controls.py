"""The inputs, small displays and questions that the lead's pages share."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import (
    QAbstractButton,
    QComboBox,
    QDialog,
    QDoubleSpinBox,
    QFormLayout,
    QFrame,
    QLabel,
    QLayout,
    QLineEdit,
    QScrollArea,
    QSizePolicy,
    QSpinBox,
    QTextEdit,
    QWidget,
)

from prefdesk.app.widgets import LabelRole, Part, button, column, label, row, set_role, set_style_property
from prefdesk.wording import excerpt

PAUSE_MS = 200


class ComboBox(QComboBox):
    """A list of words, each of which stands for a value."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        super().__init__()
        self._options: dict[str, Any] = {}
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(8)
        self.setMaxVisibleItems(24)
        self.offer(options)

    @property
    def value(self) -> Any:
        return self._options[self.currentText()]

    def offer(self, options: Mapping[str, Any]) -> None:
        """Other words to choose from. The choice stays if it is among them."""
        chosen, self._options = self.currentText(), dict(options)
        self.clear()
        self.addItems(list(options))
        self.setCurrentText(chosen)

    def choose(self, value: Any) -> None:
        self.setCurrentIndex(list(self._options.values()).index(value))

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # Scrolling past a field must not change it.


class SliceChoice(ComboBox):
    """Its value holds one slice and its value, or none."""

    def __init__(self, unset: str = "All slices") -> None:
        super().__init__({unset: ()})
        self._unset = unset

    def offer_slices(self, slices: Iterable[tuple[str, str]]) -> None:
        named = {excerpt(": ".join(each), 60): (each,) for each in (*self.value, *slices)}
        self.offer({self._unset: ()} | named)


class SpinBox(QSpinBox):
    """With `none`, the least value reads as those words, and stands for no number."""

    def __init__(self, least: int, most: int, value: int = 0, *, none: str = "", suffix: str = "") -> None:
        super().__init__(minimum=least, maximum=most, value=value, suffix=suffix)
        self.setSpecialValueText(none)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    @property
    def given(self) -> int | None:
        return None if self.value() == self.minimum() else self.value()

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


def capitalised(words: str) -> str:
    return words[:1].upper() + words[1:]


def line(hint: str = "", text: str = "") -> QLineEdit:
    return QLineEdit(text, placeholderText=hint)


def after_a_pause(parent: QWidget, run: Callable[[], object]) -> Callable[..., None]:
    """A slot that runs once the changes have stopped for a moment."""
    timer = QTimer(parent, interval=PAUSE_MS, singleShot=True)
    timer.timeout.connect(run)
    return lambda *_: timer.start()


def form(fields: Mapping[str, QWidget], changed: Callable[..., object] | None = None) -> QFormLayout:
    """Named fields, one to a line. A checkbox carries its own words."""
    layout = QFormLayout(horizontalSpacing=14, verticalSpacing=7)
    layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    layout.setLabelAlignment(Qt.AlignmentFlag.AlignLeft)
    for name, field in fields.items():
        field.setAccessibleName(name)
        if isinstance(field, QAbstractButton) and field.isCheckable():
            layout.addRow(row(field, None))
        else:
            caption = label(excerpt(name, 26), "muted")
            caption.setMinimumSize(104, 30)
            layout.addRow(caption, field)
        if changed:
            on_change(field, changed)
    return layout


def on_change(field: QWidget, changed: Callable[..., object]) -> None:
    if isinstance(field, QComboBox):
        field.activated.connect(changed)
    elif isinstance(field, QSpinBox | QDoubleSpinBox | QLineEdit | QTextEdit):
        field.textChanged.connect(changed)
    elif isinstance(field, QAbstractButton):
        field.toggled.connect(changed)


def prose(text: str = "", role: LabelRole = "body") -> QLabel:
    """Wrapped words that never widen what holds them."""
    widget = label(text, role, wrap=True)
    widget.setMinimumWidth(1)
    return widget


def one_line(text: str = "", role: LabelRole = "body") -> QLabel:
    """Words that take the room that is left, and are cut off at its end."""
    widget = label(text, role)
    widget.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
    return widget


def badge(text: str, tone: str) -> QLabel:
    """`tone` is good, warning, bad or plain."""
    widget = label(text, "badge")
    widget.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
    widget.setAlignment(Qt.AlignmentFlag.AlignCenter)
    set_style_property(widget, "tone", tone)
    return widget


def wide(*parts: Part, grow: int = 0, spacing: int = 8) -> QLayout:
    """A row in which one part takes the spare width."""
    layout = row(*parts, spacing=spacing)
    layout.setStretch(grow, 1)
    return layout


def holder(layout: QLayout) -> QWidget:
    widget = QWidget()
    widget.setLayout(layout)
    return widget


class Stack(QScrollArea):
    """A column that scrolls, and whose parts are replaced all at once. With `boxed` it is a card."""

    def __init__(self, *parts: Part, boxed: bool = False, spacing: int = 10) -> None:
        super().__init__(widgetResizable=True)
        self._spacing, self._margin = spacing, 16 * boxed
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        set_role(self, "card" if boxed else "bare")
        self.fill(*parts)

    def fill(self, *parts: Part) -> None:
        if old := self.takeWidget():
            old.deleteLater()  # One of its buttons may be in the middle of a click.
        inner = holder(column(*parts, None, spacing=self._spacing, margin=self._margin))
        self.setWidget(inner)
        inner.setAutoFillBackground(False)
        self.viewport().setAutoFillBackground(False)


def disclosure(title: str, layout: QLayout) -> QLayout:
    """Fields that few need, behind one button."""
    inner = holder(layout)
    inner.hide()
    layout.setContentsMargins(0, 0, 0, 0)

    def toggle() -> None:
        inner.setVisible(inner.isHidden())
        opener.setText(f"{'▸' if inner.isHidden() else '▾'} {title}")

    opener = button(f"▸ {title}", toggle, "quiet")
    opener.setAccessibleName(title)
    return column(row(opener, None), inner)


def drop_zone(*parts: Part) -> QFrame:
    frame = QFrame()
    set_role(frame, "drop")
    frame.setLayout(column(*parts, margin=18))
    return frame


def inquire(parent: QWidget, title: str, text: str, fields: Mapping[str, QWidget], action: str) -> bool:
    """Ask for a few fields, which the caller reads if the answer is yes."""
    dialog = QDialog(parent)
    dialog.setWindowTitle(title)
    dialog.setMinimumWidth(460)
    agree, cancel = button(action, dialog.accept, "primary"), button("Cancel", dialog.reject)
    agree.setDefault(True)
    parts = label(title, "heading"), prose(text, "muted"), form(fields), row(None, cancel, agree)
    dialog.setLayout(column(*parts, spacing=12, margin=20))
    agreed = dialog.exec() == QDialog.DialogCode.Accepted
    dialog.deleteLater()
    return agreed
