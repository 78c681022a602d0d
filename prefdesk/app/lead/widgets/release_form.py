"""The choices that make a release: its format, its filters and its splits."""

from collections.abc import Callable, Mapping
from typing import Any, cast

from prefdesk.app.lead.widgets.controls import Choice, Number, SliceChoice, Stack, disclosure, form, prose
from prefdesk.app.widgets import checkbox, label
from prefdesk.options.exports import ExportOptions, Extra, FormatName, Keepable
from prefdesk.release.formats.catalog import FORMATS

NAMES: dict[str, FormatName] = {
    "Chosen and rejected (DPO)": "dpo",
    "Pairs with a margin": "reward",
    "Good or bad (KTO)": "kto",
    "Rankings": "ranking",
    "Rewritten responses": "sft",
    "Rationales and marks": "critique",
    "For LLaMA-Factory": "llamafactory",
    "For OpenAI": "openai",
    "The consensus": "consensus",
    "Every vote": "votes",
}
METHODS = {
    "Weigh by reliability": "model",
    "Plain majority": "majority",
    "Mean strength": "mean",
    "HelpSteer's rule": "helpsteer",
    "Dawid-Skene": "dawid-skene",
}
PAIRINGS = {
    "Votes": "votes",
    "Best and worst score": "best-worst",
    "Best score and any": "best-random",
    "All scores": "all-scored",
}
LABELS = {
    "The usual": (),
    "People only": ("people",),
    "Models too": ("people", "reference", "score", "check", "model"),
}
SPLITS = {
    "90, 5 and 5%": (90, 5, 5),
    "80, 10 and 10%": (80, 10, 10),
    "90 and 10% test": (90, 0, 10),
    "No splits": None,
}
EXTRAS: dict[Extra, str] = {
    "rationales": "Release the rationales",
    "rewrites": "Release the rewrites",
    "guideline": "Release the guideline",
    "source-ids": "Release the source's ids",
}
KEEPABLE: dict[Keepable, str] = {
    "hard-rule": "Keep winners that break a hard rule",
    "user-turns": "Keep responses that hold a user's turn",
}
SWITCHES = {
    "balance_length": "Let the longer response win only half",
    "drop_past_limit": "Leave out pairs that differ only late",
    "strings": "Plain text in place of messages",
    "resplit": "Draw the splits afresh",
    "without_sources": "Accept items with no known source",
}


class ReleaseForm(Stack):
    def __init__(self, changed: Callable[..., object]) -> None:
        super().__init__(boxed=True)
        self._format, self._summary, self._splits = Choice(NAMES), prose(role="caption"), Choice(SPLITS)
        self._votes = Number(0, 99, none="Any")
        self._shares = {
            name: Number(0, 100, none="Any", suffix="%") for name in ("agreement", "confidence", "strength")
        }
        self._method, self._labels, self._pairs = Choice(METHODS), Choice(LABELS), Choice(PAIRINGS)
        self._slice, self._ticked = SliceChoice(), Choice({"Nothing": ()})
        self._rating = Choice({"The rubric's own": ""})
        self._boxes = {name: checkbox(words) for name, words in (SWITCHES | EXTRAS | KEEPABLE).items()}
        filters = {
            "Least votes": self._votes,
            **{f"Least {name}": field for name, field in self._shares.items()},
            "Only within": self._slice,
            "Drop if ticked": self._ticked,
        }
        rare = {
            "Consensus": self._method,
            "Whose labels": self._labels,
            "Pairs from": self._pairs,
            "Score": self._rating,
        }
        self.fill(
            label("What goes out", "heading"),
            form({"Format": self._format, "Splits": self._splits}, changed),
            self._summary,
            label("Filters", "heading"),
            form(filters, changed),
            disclosure("More", form(rare | {box.text(): box for box in self._boxes.values()}, changed)),
        )

    def offer(
        self, slices: list[tuple[str, str]], boxes: Mapping[str, str], ratings: Mapping[str, str]
    ) -> None:
        """`boxes` and `ratings` have the labels of those in the rubrics, by key."""
        self._rating.offer({"The rubric's own": ""} | {words: key for key, words in ratings.items()})
        self._slice.offer_slices(slices)
        self._ticked.offer(
            {"Nothing": ()} | {f"Winner: {words}": (f"chosen:{key}",) for key, words in boxes.items()}
        )

    @property
    def options(self) -> ExportOptions:
        self._summary.setText(
            f"{FORMATS[self._format.value].summary}. Splits are for training, validation and test."
        )
        ticked = [name for name, box in self._boxes.items() if box.isChecked()]
        return ExportOptions(
            format=self._format.value,
            shares=self._splits.value,
            method=self._method.value,
            labels=self._labels.value,
            pairs=self._pairs.value,
            rating=self._rating.value,
            min_votes=self._votes.value(),
            where=self._slice.value,
            drop_ticked=self._ticked.value,
            include=tuple(name for name in EXTRAS if name in ticked),
            keep=tuple(name for name in KEEPABLE if name in ticked),
            **cast(
                dict[str, Any], {f"min_{name}": field.value() / 100 for name, field in self._shares.items()}
            ),
            **cast(dict[str, Any], {name: name in ticked for name in SWITCHES}),
        )
