"""The layouts that are recognised by their columns, and the column names that any layout understands."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import msgspec
from msgspec import Struct

from prefdesk.intake.mapping.columns import Column, bare, find_column
from prefdesk.intake.read.cells import Row
from prefdesk.records.types import Source
from prefdesk.records.words import LETTERS

_RESPONSE_WORDS = ("response", "answer", "completion", "output", "text", "option", "candidate")
_PER_RESPONSE = {"response": _RESPONSE_WORDS, "model": ("model", "generator"), "score": ("score", "reward")}


class Layout(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    needs: tuple[str, ...]
    unless: str = ""
    exact: bool = False
    """Its column names are so common that it is taken only when there are no others."""
    fields: dict[str, str | tuple[str, ...]] = {}
    values: str = ""
    scale: str = ""
    leading_labels: bool = False
    """The label is the start of a free text."""
    guess_choice: bool = False
    """The tool's user names the question, so the column of labels is told by its values."""
    separator: str = ""
    """What divides the names in the `models` column."""
    by: Source = "person"
    model_judges: tuple[str, ...] = ()
    as_shown: bool = False
    by_turn: bool = False
    """Each turn of a generated conversation makes an item."""
    reshape: str = ""
    drop: str = ""
    """A pattern for the columns that are not kept as slices."""
    leave_out: dict[str, str] = {}
    """Rows with this value in this column are counted and left out."""


class _Presets(Struct, frozen=True):
    names: dict[str, str]
    layout: tuple[Layout, ...]


@cache
def _presets() -> _Presets:
    return msgspec.toml.decode(Path(__file__).with_suffix(".toml").read_bytes(), type=_Presets)


def layouts() -> tuple[Layout, ...]:
    """In the order in which they are tried. The last is the plain layout."""
    return _presets().layout


@cache
def field_names() -> dict[str, list[str]]:
    """Each field, with the names of the columns that fill it unasked."""
    names = {field: [*filter(None, choices.split("|"))] for field, choices in _presets().names.items()}
    for field, words in _PER_RESPONSE.items():
        for number, letter in enumerate(LETTERS, 1):
            marks = (letter, str(number), *("left", "right")[number - 1 : number])
            names[f"{field}_{letter}"] = [f"{word}_{mark}" for word in words for mark in marks]
    return names


@cache
def known_names() -> frozenset[str]:
    """The bare names that mark a row as a header."""
    needed = [name for layout in layouts() for need in layout.needs for name in need.split("|")]
    return frozenset(map(bare, [*needed, *(name for names in field_names().values() for name in names)]))


def first_column(choices: str, rows: Sequence[Row]) -> Column | None:
    return next(filter(None, (find_column(name, rows) for name in choices.split("|"))), None)


def recognise(rows: Sequence[Row]) -> Layout:
    """The layout of rows that between them show each column filled."""
    columns = {name for row in rows for name in row}
    return next(
        layout
        for layout in layouts()
        if all(first_column(need, rows) for need in layout.needs)
        and not (layout.unless and first_column(layout.unless, rows))
        and not (layout.exact and len(columns) > len(layout.needs))
    )
