"""A row's prompt and responses as its source lists them, and the records that they become."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, TypeVar

from msgspec import Struct

from prefdesk.errors import InputError
from prefdesk.intake.mapping.columns import EACH, Column, slice_name
from prefdesk.intake.mapping.fields import ColumnMapping
from prefdesk.intake.mapping.guesses import TEXT_FIELDS
from prefdesk.intake.parse.messages import (
    Turns,
    divided,
    divided_texts,
    refuse_media,
    spelled_out,
    turns_of,
    up_to_turn,
)
from prefdesk.intake.parse.problems import RowError, quoted
from prefdesk.intake.read.cells import (
    Row,
    is_blank,
    is_missing,
    name_of,
    number_of,
    structured,
    text_of,
    whole_number,
)
from prefdesk.intake.read.tables import Table
from prefdesk.intake.sheets import MAX_CELL_CHARACTERS, RESPONSE_COLUMNS
from prefdesk.records.base import MAX_RESPONSES, Id, Key
from prefdesk.records.codec import Encoded, encode
from prefdesk.records.types import Generator, Listing, Message, Prompt, Response, item_of
from prefdesk.records.verdict import Order, to_item_order
from prefdesk.records.words import LETTERS

T = TypeVar("T")
Slices = tuple[tuple[str, str], ...]
Settings = tuple[str, str, str, int | None]
"""A generator's checkpoint, template, decoding and seed."""

UNKNOWN = Generator("unknown")
_LETTERED = {field: [f"{field}_{letter}" for letter in LETTERS] for field in ("model", "score")}
_OPTIONAL = frozenset(RESPONSE_COLUMNS[2:])
_EMPTY = (Message("assistant", ""),)


class Comparison(Struct, frozen=True, gc=False):
    """Everything per response is in the order listed. The prompt is empty where another file holds it."""

    prompt: Turns
    responses: Sequence[Turns]
    tools: str = ""
    source_id: str = ""
    generators: Sequence[Generator] = ()
    scores: Sequence[str] = ()
    details: Sequence[str] = ()
    slices: Slices = ()
    conversation: str = ""

    @property
    def model(self) -> str:
        """What wrote the first response, if that is known."""
        return self.generators[0].model if self.generators else ""


class Subject(Struct, frozen=True, gc=False):
    """What a row's labels speak of: an item, the order that their sides mean, and its records.

    `texts` are a new item's prompt, responses and own record, or for one that `is_part` of an item, the
    records that cut it out.
    """

    item: Id
    order: Order
    listing: Listing | None = None
    texts: Sequence[Encoded] = ()
    generators: Sequence[Encoded] = ()
    assignment: Id = ""
    task: Key = ""
    is_part: bool = False


@lru_cache(4096)
def generator_records(
    generators: tuple[Generator, ...], order: Order
) -> tuple[list[Encoded], tuple[Id, ...]]:
    """Generators that are listed in this order as records, and their ids in the item's order."""
    records = [*map(encode, generators)]
    return records, to_item_order([record.id for record in records], order)


def subject_of(comparison: Comparison) -> Subject:
    try:
        prompt = encode(Prompt(comparison.prompt, comparison.tools))
        responses = [encode(Response(turns)) for turns in comparison.responses]
    except InputError as error:
        raise RowError(str(error).lower().rstrip(".")) from error
    item, order = item_of(prompt.id, [response.id for response in responses])
    encoded = encode(item)
    generators, made_by = generator_records(tuple(comparison.generators), order)
    listing = Listing(
        encoded.id,
        order,
        comparison.source_id,
        made_by,
        comparison.slices,
        to_item_order(comparison.scores, order) if comparison.scores else (),
        to_item_order(comparison.details, order) if comparison.details else (),
        comparison.conversation,
    )
    return Subject(encoded.id, order, listing, [prompt, *responses, encoded], generators)


def in_column(column: Column, read: Callable[..., T], *arguments: Any) -> T:
    """Read a cell, and name its column if that fails."""
    try:
        return read(*arguments)
    except RowError as error:
        error.column = error.column or column.name
        raise


class ComparisonReader:
    """Reads all of a row but its votes. `model` is for responses that name none."""

    def __init__(self, table: Table, mapping: ColumnMapping, model: str = "") -> None:
        self._model = model
        self.file = table.name
        self._table = table
        self._mapping = mapping
        self._is_grid = table.is_grid
        self._fields = {
            field: [(column, column.reader()) for column in columns]
            for field, columns in mapping.fields.items()
            if columns
        }
        self._responses = [(field, *each) for field in TEXT_FIELDS for each in self._fields.get(field, ())]
        self._lettered = {
            field: [self._fields[name][0][1] if name in self._fields else _absent for name in names]
            for field, names in _LETTERED.items()
            if self._fields.keys() & names
        }
        self._slices = [(name, column.reader()) for name, column in sorted(mapping.slices.items())]
        self._has_scores = "score" in self._lettered or "scores" in self._fields
        self._has_settings = bool(self._fields.keys() & {"checkpoint", "template", "decoding", "seed"})
        self._has_media = any(name.startswith(("image", "audio", "video")) for name in table.columns)

    def read(self, row: Row) -> Comparison:
        if self._has_media:
            refuse_media(row)
        fields = self._fields
        prompt, responses = self._texts(row)
        count = len(responses)
        if count > MAX_RESPONSES:
            raise RowError(f"it has {count} responses, over the limit of {MAX_RESPONSES}")
        return Comparison(
            prompt,
            responses,
            self._tools(row) if "tools" in fields else "",
            self.text(row, "id") if "id" in fields else "",
            self.generators(row, count),
            self._scores(row, count) if self._has_scores else (),
            self._details(row, count) if "responses" in fields else (),
            self.slices(row),
            self.text(row, "conversation") if "conversation" in fields else "",
        )

    def text(self, row: Row, field: str) -> str:
        for column, read in self._fields.get(field, ()):
            return in_column(column, name_of, read(row))
        return ""

    def places(self, row: Row) -> Order:
        """Which of an item's responses a row speaks of, counted from 0; empty for all of them."""
        if "place_a" not in self._fields:
            return ()
        texts = [self.text(row, field) for field in ("place_a", "place_b")]
        texts = [] if all(map(is_missing, texts)) else texts[:1] if is_missing(texts[1]) else texts
        for text in texts:
            if not text.isdecimal():
                raise RowError(f"{quoted(text)} is not the place of a response, counted from 0")
        return tuple(map(int, texts))

    def models(self, row: Row) -> tuple[Generator, ...]:
        """The two or more models that a row without texts names, if any."""
        if "model" in self._lettered:
            names = [read(row) for read in self._lettered["model"]]
            count = max((place for place, name in enumerate(names, 1) if not is_blank(name)), default=0)
        elif "models" in self._fields:
            given = structured(self._fields["models"][0][1](row))
            count = len(given) if isinstance(given, list) else 0
        else:
            return ()
        return self.generators(row, max(count, 2))

    def turn(self, row: Row) -> int:
        if "turn" not in self._fields:
            return 0
        text = self.text(row, "turn")
        turn = whole_number(text or "0")
        if turn is None or turn < 0:
            raise RowError(f"{quoted(text)} is not the number of a turn", self._fields["turn"][0][0].name)
        return turn

    def slices(self, row: Row) -> Slices:
        found = [(name, text) for name, read in self._slices if (text := _slice_text(read(row)))]
        if turn := self.turn(row):
            return tuple(sorted([*found, ("turn", str(turn))]))
        return tuple(found)

    def generators(self, row: Row, count: int) -> tuple[Generator, ...]:
        names = tuple(map(text_of, self._per_response(row, "model", count)))
        names = names or (self._model,) * count
        return _generators(names, self._settings(row) if self._has_settings else None)

    def _texts(self, row: Row) -> tuple[Turns, list[Turns]]:
        fields = self._fields
        prompt, responses = self._prompt(row), self._listed(row)
        if any(turns[0].role != "assistant" for turns in responses):
            turn = self.turn(row)
            opening, responses = divided([up_to_turn(each, turn) for each in responses])
            # Responses that are whole conversations repeat the prompt, but not always its system message.
            prompt = _with_system(prompt[:1], opening)
        elif "chosen" in fields and "prompt" not in fields:
            prompt, responses = divided_texts([turns[0].content for turns in responses])
        if not prompt and ("prompt" in fields or self._mapping.kind == "items"):
            raise RowError("the prompt is empty", fields["prompt"][0][0].name if "prompt" in fields else "")
        for column, read in fields.get("system", ()):
            if prompt and not is_blank(value := read(row)):
                prompt = _with_system(self._turns(column, value, "system"), prompt)
        return prompt, responses

    def _turns(self, column: Column, value: Any, role: str) -> Turns:
        if type(value) is not str:
            return in_column(column, turns_of, value, role)
        if len(value) == MAX_CELL_CHARACTERS and self._table.container == "workbook":
            raise RowError(f"it was cut off at a cell's limit of {len(value):,} characters", column.name)
        if self._is_grid and value.startswith("["):
            return in_column(column, turns_of, spelled_out(value), role)
        return (Message(role, value),)

    def _listed(self, row: Row) -> list[Turns]:
        responses = []
        for field, column, read in self._responses:
            value = read(row)
            if field == "responses" and isinstance(entries := structured(value), list):
                if not entries:
                    raise RowError("it lists no responses", column.name)
                responses += [in_column(column, turns_of, entry, "assistant") for entry in entries]
            else:
                responses.append(
                    () if field in _OPTIONAL and is_blank(value) else self._turns(column, value, "assistant")
                )
        # Some rows may have fewer responses than others, but a gap must not move a letter.
        while responses and not responses[-1]:
            responses.pop()
        return [turns or _EMPTY for turns in responses]

    def _prompt(self, row: Row) -> Turns:
        prompt: Turns = ()
        for column, read in self._fields.get("prompt", ()):
            value = read(row)
            turns = () if is_blank(value) else self._turns(column, value, "user")
            if prompt and turns and prompt[-1].role == turns[0].role == "user":
                joined = Message("user", f"{prompt[-1].content}\n\n{turns[0].content}")
                prompt, turns = prompt[:-1], (joined, *turns[1:])
            prompt += turns
        return prompt

    def _per_response(self, row: Row, field: str, count: int) -> list[Any]:
        if field in self._lettered:
            return [read(row) for read in self._lettered[field][:count]]
        for column, read in self._fields.get(f"{field}s", ()):
            value, separator = structured(read(row)), self._mapping.layout.separator
            values = value.split(separator) if separator and isinstance(value, str) else value
            if isinstance(values, list) and len(values) != count:
                raise RowError(f"it has {len(values)} entries for {count} responses", column.name)
            return values if isinstance(values, list) else [value] * count
        return []

    def _scores(self, row: Row, count: int) -> Sequence[str]:
        scores = [
            "" if is_missing(value) else text_of(number_of(value, decimal_comma=self._table.decimal_comma))
            for value in self._per_response(row, "score", count)
        ]
        return scores if any(scores) else ()

    def _tools(self, row: Row) -> str:
        tools = structured(self._fields["tools"][0][1](row))
        # Our exports spell "no tools" so.
        return "" if is_blank(tools) or tools == "null" else text_of(tools)

    def _settings(self, row: Row) -> Settings:
        decoding: Row = {}
        for column, read in self._fields.get("decoding", ()):
            value = structured(read(row))
            if isinstance(value, dict):
                decoding |= value
            elif not is_missing(value):
                decoding[slice_name(column.path[-1])] = in_column(column, number_of, value)
        seed = self.text(row, "seed")
        if not is_missing(seed) and whole_number(seed) is None:
            decoding["seed"] = seed
        settings = text_of(dict(sorted(decoding.items()))) if decoding else ""
        return self.text(row, "checkpoint"), self.text(row, "template"), settings, whole_number(seed)

    def _details(self, row: Row, count: int) -> list[str]:
        """What a list of response objects says of each, apart from its text."""
        path = self._fields["responses"][0][0].path
        entries = structured(row.get(path[0]))
        if not isinstance(entries, list) or len(entries) != count or path[1:2] not in ((), (EACH,)):
            return []
        said = {*path[2:3], "index", "role", "content", "text", "response", "completion", "output", "model"}
        rests = [
            {k: v for k, v in each.items() if k not in said} if type(each) is dict else {} for each in entries
        ]
        return [text_of(rest) for rest in rests] if any(rests) else []


def _slice_text(value: Any) -> str:
    try:
        return "" if value == [] or value == {} else text_of(value).strip()
    except RowError:
        # A spreadsheet's error or binary data in a side column is no reason to refuse the row.
        return "(unreadable)"


def _absent(row: Row) -> None:
    return None


@lru_cache(4096)
def _generators(names: tuple[str, ...], settings: Settings | None) -> tuple[Generator, ...]:
    if not any(map(str.strip, names)):
        return ()
    return tuple(
        Generator(name.strip() or UNKNOWN.model, *(settings or ("", "", "", None))) for name in names
    )


def _with_system(system: Turns, prompt: Turns) -> Turns:
    return system + prompt if system and system[0].role == "system" != prompt[0].role else prompt
