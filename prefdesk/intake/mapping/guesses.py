"""Filling the fields that neither the layout nor the lead has named, from columns' names and values."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress

from prefdesk.intake.mapping.columns import Column, bare, find_column, is_answer, slice_name
from prefdesk.intake.mapping.layouts import field_names
from prefdesk.intake.parse.labels import label_key, label_text
from prefdesk.intake.parse.messages import spelled_out, turns_of
from prefdesk.intake.parse.problems import RowError
from prefdesk.intake.read.cells import TICKS, Row, is_blank, is_missing, structured, whole_number
from prefdesk.intake.sheets import RESPONSE_COLUMNS
from prefdesk.records.words import LETTERS

Fields = dict[str, tuple[Column, ...]]

LABEL_FIELDS = ("choice", "reference", "model_choice", "swapped_model_choice")
VOTE_FIELDS = ("annotator", "by", "rationale", "seconds", "time")
TEXT_FIELDS = ("chosen", "rejected", "responses", *RESPONSE_COLUMNS)
SCORE_FIELDS = tuple(f"score_{letter}" for letter in LETTERS)
SLICE_FIELDS = ("source", "language", "domain", "risk", "licence", "consent")
GOLD_COLUMNS = ("gold", "golden", "goldlabel", "goldanswer", "goldenresult", "truth", "expected", "correct")
MARK = re.compile(rf"([{LETTERS}]|each)_([a-z0-9_]+)")
# A larger number in a column that nobody has named is more likely a length than a rating.
_HIGHEST_RATING = 10
_DECODING = ("temperature", "top_p", "top_k", "min_p", "max_tokens", "max_new_tokens", "repetition_penalty")
_ITEM_ID = re.compile("[0-9a-f]{64}")
_NUMBERED_ANNOTATOR = re.compile(r"(annotator|rater|worker|judge|label|labeler|vote|choice)\d+")


class FieldGuesser:
    """Adds to `fields`. A field that is there, even with no column, is left alone."""

    def __init__(self, rows: Sequence[Row], shape: Row, fields: Fields) -> None:
        self.rows = rows
        self.shape = shape
        self.fields = fields

    def has(self, *fields: str) -> bool:
        return any(self.fields.get(field) for field in fields)

    def unused(self) -> list[Column]:
        """The columns that fill no field. An object's members are columns of their own."""
        fields = (columns for field, columns in self.fields.items() if field not in SLICE_FIELDS)
        used = {column.path[:depth] for columns in fields for column in columns for depth in (1, 2)}
        whole = {column.path for columns in self.fields.values() for column in columns}
        found: list[Column] = []
        for name, value in self.shape.items():
            if isinstance(value, dict) and (name,) not in whole:
                members = {key: None for row in self.rows if type(row.get(name)) is dict for key in row[name]}
                found += [Column((name, key)) for key in members if (name, key) not in used]
            elif (name,) not in used:
                found.append(Column((name,)))
        return found

    def values(self, column: Column) -> list[object]:
        return [value for value in map(column.reader(), self.rows) if not is_blank(value)]

    def share(self, column: Column, test: Callable[[str], object]) -> float:
        """The share of a column's filled cells that pass a test on their text."""
        values = self.values(column)
        with suppress(RowError):
            labels = map(label_text, values)
            return sum(len(label) < 60 and bool(test(label)) for label in labels) / max(len(values), 1)
        return 0

    def by_name(self, *fields: str) -> None:
        for field in fields:
            if field not in self.fields and (column := self._named(field_names()[field])):
                self.fields[field] = (column,)

    def exported_item(self, *, judged: bool) -> None:
        """The columns by which our own exports name an item, and one of its pairs: `item`, `a` and `b`."""
        item, a, b = (self._named([name]) for name in ("item", "a", "b"))
        is_ours = item and all(_ITEM_ID.fullmatch(str(value)) for value in self.values(item))
        paired = a and b and self.share(a, _is_place) == 1 and all(map(_is_place, self.values(b)))
        # Beside other ids and no judge, two small numbers may be ratings, which must not turn a pair around.
        if a and b and paired and (is_ours or judged):
            self.fields = {"place_a": (a,), "place_b": (b,)} | self.fields
        if item and is_ours and (paired or judged):
            self.fields.setdefault("id", (item,))

    def texts(self) -> None:
        self.by_name("id", "system", "tools", "conversation")
        # With columns counted from 0, "response 1" is the second, so the lead must say which is which.
        if not self.has("chosen", "responses") and not self._named(["response_0", "answer_0", "output_0"]):
            self._lettered("response", len(LETTERS))
        if not self.has("chosen", "responses", *RESPONSE_COLUMNS):
            self._listed_or_single()
        instruction, given = self._named(["instruction"]), self._named(["input"])
        if "prompt" not in self.fields and instruction and given and not self._named(["prompt"]):
            self.fields["prompt"] = (instruction, given)
        guessed = "prompt" not in self.fields
        self.by_name("prompt")
        if guessed and not self.has("chosen", "responses", *RESPONSE_COLUMNS) and self._ends_in_an_answer():
            self.fields["response_a"] = self.fields.pop("prompt")

    def generators(self, *, judged: bool) -> None:
        single = self.has("response_a") and not self.has("response_b")
        most = 2 if self.has(*TEXT_FIELDS, "prompt") and not judged else len(LETTERS)
        for field in ("model", "score"):
            if not self.has(f"{field}s"):
                self._lettered(field, sum(map(self.has, RESPONSE_COLUMNS)) or most)
            if self.has("responses") and f"{field}s" not in self.fields:
                entries = self.fields["responses"][0].path[0]
                paths = (f"{entries}.*.{name}" for name in field_names()[field])
                if column := next(filter(None, (find_column(path, [self.shape]) for path in paths)), None):
                    self.fields[f"{field}s"] = (column,)
                self.by_name(f"{field}s")
            column = self._named(field_names()[field])
            if column and not self.has(f"{field}s") and (single or self.has("responses") or field == "model"):
                self.fields.setdefault(f"{field}_a" if single else f"{field}s", (column,))
        if self.has("models", "model_a") or single:
            self.by_name("checkpoint", "template", "seed", "decoding")
            if settings := tuple(filter(None, (self._named([name]) for name in _DECODING))):
                self.fields.setdefault("decoding", settings)

    def label_columns(self, reads: Callable[[str], object]) -> list[Column]:
        """The unused columns that hold mostly labels, or are called as one of several annotators."""
        return [
            column
            for column in self.unused()
            if bare(column.name) not in (*GOLD_COLUMNS, "sycophantic")
            and (_NUMBERED_ANNOTATOR.fullmatch(bare(column.name)) or self.share(column, reads) > 0.6)
        ]

    def answers(self) -> list[Column]:
        return [column for column in self.unused() if is_answer(column.name) and self.values(column)]

    def marks(self, responses: int) -> None:
        """Columns such as `a_padded` and `b_padded`, or `clarity_a` and `clarity_b`, of ticks or ratings."""
        by_key: dict[str, dict[str, Column]] = {}
        for column in self.unused():
            name = re.sub(r"^(?:response|answer|completion)_(?=[a-i]_)", "", slice_name(column.name))
            found = MARK.fullmatch(name) or MARK.fullmatch("_".join(reversed(name.rsplit("_", 1))))
            if found and (not self.values(column) or self.share(column, _is_mark) > 0.9):
                by_key.setdefault(found[2], {})[found[1]] = column
        for key, columns in by_key.items():
            if columns.keys() >= set(LETTERS[:responses]):
                for letter, column in columns.items():
                    self.fields.setdefault(f"{letter}_{key}", (column,))

    def _named(self, names: Sequence[str]) -> Column | None:
        used = {column.path for columns in self.fields.values() for column in columns}
        nested = [(name, key) for name in ("data", "fields") for key in _keys(self.shape.get(name))]
        paths = [path for path in [*((name,) for name in self.shape), *nested] if path not in used]
        free = {bare(path[-1]): Column(path) for path in reversed(paths)}
        return next((free[bare(name)] for name in names if bare(name) in free), None)

    def _lettered(self, field: str, most: int) -> None:
        self.by_name(*(f"{field}_{letter}" for letter in LETTERS[:most]))

    def _listed_or_single(self) -> None:
        column = self._named(field_names()["responses"])
        if column and any(isinstance(structured(value), list) for value in self.values(column)):
            self.fields.setdefault("responses", (column,))
        elif column := self._named(field_names()["response"]):
            self.fields.setdefault("response_a", (column,))

    def _ends_in_an_answer(self) -> bool:
        for column in self.fields.get("prompt", ())[:1]:
            for value in self.values(column):
                with suppress(RowError):
                    return turns_of(spelled_out(value), "user")[-1].role == "assistant"
        return False


def _keys(value: object) -> list[str]:
    return list(value) if isinstance(value, dict) else []


def _is_place(value: object) -> bool:
    return whole_number(value) in range(len(LETTERS))


def _is_mark(text: str) -> bool:
    number = whole_number(text)
    return (
        label_key(text) in TICKS
        or is_missing(text)
        or (number is not None and 0 <= number <= _HIGHEST_RATING)
    )
