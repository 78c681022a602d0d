"""The labels, ratings and rationales in a row."""

from collections.abc import Callable
from typing import Any

from msgspec import Struct

from prefdesk.errors import Remedy
from prefdesk.intake.mapping.columns import EACH, Column
from prefdesk.intake.mapping.fields import ColumnMapping
from prefdesk.intake.mapping.guesses import LABEL_FIELDS, MARK
from prefdesk.intake.parse.labels import Labels, Meaning, label_key, label_text
from prefdesk.intake.parse.problems import RowError, quoted
from prefdesk.intake.read.cells import (
    TICKS,
    Row,
    duration_ms,
    is_missing,
    name_of,
    text_of,
    time_ms,
    whole_number,
)
from prefdesk.intake.read.tables import Table
from prefdesk.records.rubric import Form
from prefdesk.records.types import Source
from prefdesk.records.verdict import Verdict
from prefdesk.records.words import LETTERS

HIGHEST_RATING = 100
_CHOSEN = Meaning(Verdict(strength=-1), 2)
_NO_ANSWER = Meaning(Verdict(), 0)
_SOURCES: dict[str, Source] = {
    "person": "person",
    "people": "person",
    "check": "check",
    "reference": "reference",
    "model": "model",
}
_DETAILS = ("annotator", "by", "rationale", "seconds", "time", "confidence")


class RowVote(Struct, gc=False):
    """One label as the file gives it, by place. `shown` is the places in the order seen, where known."""

    by: Source
    who: str
    verdict: Verdict
    points: int
    shown: tuple[int, ...] = ()
    checked: tuple[tuple[str, ...], ...] = ()
    ratings: tuple[dict[str, int], ...] = ()
    rationale: str = ""
    active_ms: int = 0
    time: int = 0
    confidence: int = 0
    output: str = ""


class _Cell(Struct, frozen=True):
    """A column whose value is one for the row, or a list with one for each vote."""

    column: Column
    read: Callable[[Row], Any]
    is_list: bool

    @classmethod
    def of(cls, column: Column) -> "_Cell":
        return cls(column, column.reader(), EACH in column.path)

    def values(self, row: Row) -> list[Any]:
        return self.read(row) or [] if self.is_list else [self.read(row)]

    def at(self, row: Row, number: int) -> Any:
        return next(iter(self.values(row)[number:]), None) if self.is_list else self.read(row)


class VoteReader:
    """`annotator` is for votes that name no one, and `form` is that of a sheet."""

    def __init__(
        self, table: Table, mapping: ColumnMapping, annotator: str = "", form: Form | None = None
    ) -> None:
        self._table = table
        self._mapping = mapping
        self._annotator = mapping.judge or annotator.strip()
        self._checkboxes = {checkbox.key for checkbox in form.checkboxes} if form else set()
        self._cells = {
            field: [*map(_Cell.of, columns)] for field, columns in mapping.fields.items() if columns
        }
        self._details = [(field, self._cells[field]) for field in _DETAILS if field in self._cells]
        marks = filter(None, map(MARK.fullmatch, self._cells))
        self._marks = [(found[1], found[2], self._cells[found[0]][0]) for found in marks]
        others = LABEL_FIELDS[1:] if mapping.judge else ("chosen", *LABEL_FIELDS[1:])
        self._others = [field for field in others if field in self._cells]
        self._labels = mapping.labels()
        if form:
            self._labels.offer(form)

    def read(self, row: Row, responses: int) -> list[RowVote]:
        votes = []
        for place, cell in enumerate(self._cells.get("choice", ())):
            for number, value in enumerate(cell.values(row)):
                meaning = _meaning(self._labels, cell, value, responses)
                if meaning is not None:
                    who = cell.column.path[-1] if self._mapping.per_annotator else self._annotator
                    votes.append(self._vote(row, meaning, who, responses, place, number))
        if "choice" in self._cells and not self._others:
            return votes
        others = [vote for field in self._others for vote in self._other(row, field, responses)]
        if "choice" not in self._cells:
            if others:
                self._describe(others[0], row, responses, 0, 0)
            elif self._marks:
                return self._ratings_alone(row, responses)
        return votes + others

    def with_verdict(self, row: Row, verdict: Verdict, responses: int) -> RowVote:
        return self._vote(row, Meaning(verdict, 3), self._annotator, responses, 0, 0)

    def _vote(self, row: Row, meaning: Meaning, who: str, responses: int, place: int, number: int) -> RowVote:
        vote = RowVote(self._mapping.by, who, *meaning)
        self._describe(vote, row, responses, place, number)
        if vote.who in self._mapping.layout.model_judges:
            vote.by = "model"
        if vote.by == "model":
            vote.who = vote.who or self._file_as_judge()
        elif vote.by == "reference":
            vote.who = ""
        elif self._mapping.as_shown:
            vote.shown = tuple(range(responses))
        return vote

    def _other(self, row: Row, field: str, responses: int) -> list[RowVote]:
        if field == "chosen":
            return [RowVote("reference", "", *_CHOSEN)]
        votes = []
        # One order alone says nothing about position, so it is kept only where both were asked.
        shown = {"model_choice": (0, 1), "swapped_model_choice": (1, 0)}.get(field, ())
        shown = shown if "swapped_model_choice" in self._cells and responses == 2 else ()
        for place, cell in enumerate(self._cells[field]):
            meaning = _meaning(self._labels, cell, cell.read(row), responses)
            if meaning and field == "reference":
                votes.append(RowVote("reference", "", *meaning))
            elif meaning:
                votes.append(RowVote("model", self._judge(place), *meaning, shown))
        return votes

    def _judge(self, place: int) -> str:
        columns = self._cells.get("model_choice") or self._cells["swapped_model_choice"]
        if len(columns) == 1 and (self._annotator or "model_choice" in self._mapping.layout.fields):
            return self._annotator or self._file_as_judge()
        return columns[min(place, len(columns) - 1)].column.name

    def _file_as_judge(self) -> str:
        if not self._table.stem:
            raise RowError(
                "nothing names the model that judged", "", Remedy("To name it", "--annotator", value="NAME")
            )
        return self._table.stem

    def _ratings_alone(self, row: Row, responses: int) -> list[RowVote]:
        raters = max(1 if letter == "each" else len(cell.values(row)) for letter, _, cell in self._marks)
        votes = [
            self._vote(row, _NO_ANSWER, self._annotator, responses, 0, number) for number in range(raters)
        ]
        return [vote for vote in votes if vote.ratings or vote.checked]

    def _describe(self, vote: RowVote, row: Row, responses: int, place: int, number: int) -> None:
        for field, cells in self._details:
            cell = cells[min(place, len(cells) - 1)]
            try:
                self._set(vote, field, cell.at(row, number))
            except RowError as error:
                error.column = cell.column.name
                raise
        if self._marks:
            self._mark(vote, row, responses, number)

    def _set(self, vote: RowVote, field: str, value: Any) -> None:
        if field == "annotator":
            vote.who = name_of(value) or vote.who
        elif field == "rationale":
            vote.rationale = text if (text := text_of(value)).strip() else ""
        elif is_missing(value):
            return
        elif field == "time":
            vote.time = time_ms(value, self._mapping.dates)
        elif field == "seconds":
            vote.active_ms = duration_ms(str(value), self._table.decimal_comma)
        elif field == "by" and label_key(text_of(value)) in _SOURCES:
            vote.by = _SOURCES[label_key(text_of(value))]
        elif field == "confidence" and (level := whole_number(value)) in (1, 2, 3):
            vote.confidence = level
        else:
            allowed = "1, 2 or 3" if field == "confidence" else "person, reference or model"
            raise RowError(f"{quoted(text_of(value))} is not {allowed}")

    def _mark(self, vote: RowVote, row: Row, responses: int, number: int) -> None:
        checked: list[list[str]] = [[] for _ in range(responses)]
        ratings: list[dict[str, int]] = [{} for _ in range(responses)]
        # On a sheet, an empty cell is a box that was not ticked.
        asked = any(key in self._checkboxes for _, key, _ in self._marks)
        for letter, key, cell in self._marks:
            given = (
                enumerate(cell.values(row))
                if letter == "each"
                else [(LETTERS.index(letter), cell.at(row, number))]
            )
            for place, value in given:
                if place >= responses or is_missing(value):
                    continue
                mark = self._tick_or_rating(key, label_text(value), cell)
                if isinstance(mark, bool):
                    asked = True
                    checked[place] += [key] * mark
                else:
                    ratings[place][key] = mark
        vote.checked = tuple(tuple(sorted(keys)) for keys in checked) if asked else ()
        vote.ratings = tuple(ratings) if any(ratings) else ()

    def _tick_or_rating(self, key: str, text: str, cell: _Cell) -> bool | int:
        rating = whole_number(text)
        if rating is None and label_key(text) in TICKS:
            return TICKS[label_key(text)]
        if rating is None or not 0 <= rating <= HIGHEST_RATING:
            raise RowError(f"{quoted(text)} is neither yes, no nor a whole-number rating", cell.column.name)
        return bool(rating) if key in self._checkboxes and rating <= 1 else rating


def _meaning(labels: Labels, cell: _Cell, value: Any, responses: int) -> Meaning | None:
    try:
        return labels.meaning(label_text(value), responses)
    except RowError as error:
        error.column = cell.column.name
        raise
