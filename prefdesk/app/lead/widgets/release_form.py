"""The choices that make a release: its format, its filters and its splits."""

from collections.abc import Callable, Mapping

from prefdesk.app.lead.widgets.controls import Stack, prose
from prefdesk.app.lead.widgets.option_form import OptionForm
from prefdesk.app.widgets import label
from prefdesk.options.exports import ExportOptions
from prefdesk.release.formats.catalog import FORMATS


class ReleaseForm(Stack):
    def __init__(self, changed: Callable[..., object]) -> None:
        super().__init__(boxed=True)
        self._form = OptionForm(ExportOptions, changed, offered=("rating", "drop_ticked"))
        self._summary = prose(role="caption")
        self._form.controls["format"].activated.connect(self._fit_format)
        self.fill(label("What to export", "heading"), self._summary, self._form.layout)
        self._fit_format()

    def offer(
        self, slices: list[tuple[str, str]], boxes: Mapping[str, str], ratings: Mapping[str, str]
    ) -> None:
        """`boxes` and `ratings` have the labels of those in the rubrics, by key."""
        self._form.offer_slices(slices)
        self._form.offer("rating", {words: key for key, words in ratings.items()})
        self._form.offer(
            "drop_ticked", {f"Winner: {words}": (f"chosen:{key}",) for key, words in boxes.items()}
        )

    @property
    def options(self) -> ExportOptions:
        return (
            self._form.read() if self._form.controls["shares"].isEnabled() else self._form.read(shares=None)
        )

    def _fit_format(self) -> None:
        chosen = self._form.controls["format"].value
        self._form.narrow_to(chosen)
        for name in ("shares", "by_source", "resplit"):
            self._form.controls[name].setEnabled(chosen != "sqlite")
        self._summary.setText(f"{FORMATS[chosen].summary}.")
