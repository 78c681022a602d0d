"""Which column fills which field: what the layout says, then the saved mapping, then the lead."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import repeat
from typing import Literal

from msgspec import Struct

from prefdesk.errors import InputError, Remedy
from prefdesk.intake.mapping.columns import Column, bare, find_column, slice_name
from prefdesk.intake.mapping.guesses import (
    LABEL_FIELDS,
    MARK,
    SCORE_FIELDS,
    SLICE_FIELDS,
    TEXT_FIELDS,
    VOTE_FIELDS,
    FieldGuesser,
    Fields,
)
from prefdesk.intake.mapping.layouts import Layout, field_names, first_column, known_names, layouts, recognise
from prefdesk.intake.mapping.reshapes import reshaped
from prefdesk.intake.mapping.saved_mapping import SavedMapping, fitting_mapping
from prefdesk.intake.parse.labels import Labels, is_label, label_text, words_points
from prefdesk.intake.parse.problems import RowError, ignore_column, name_column
from prefdesk.intake.read.cells import Row, is_blank
from prefdesk.intake.read.tables import Table
from prefdesk.intake.sheets import RESPONSE_COLUMNS, TASK_KEY
from prefdesk.options.imports import ImportOptions
from prefdesk.records.types import Source
from prefdesk.wording import listed, shell_line

Kind = Literal["items", "generations", "labels", "sheet", "prompts"]

_REPEATABLE = ("prompt", "responses", "decoding", "rationale", "annotator", "seconds", "time", *LABEL_FIELDS)
_SCORE_BY_OUTCOME = re.compile("(?=.*(score|reward)).*(chosen|rejected)")
_SINGLE = {"response": "response_a", "model": "model_a", "score": "score_a", "license": "licence"}


class ColumnMapping(Struct, frozen=True):
    """`per_annotator` says that each column of labels is named after whoever filled it."""

    layout: Layout
    kind: Kind
    fields: Fields
    slices: dict[str, Column]
    values: str
    scale: str
    points: int
    by: Source
    as_shown: bool
    per_annotator: bool
    dates: str
    remembered: bool
    judge: str

    @property
    def has_texts(self) -> bool:
        return any(map(self.fields.get, TEXT_FIELDS))

    @property
    def has_judge_scores(self) -> bool:
        return bool(self.judge) and any(map(self.fields.get, ("scores", *SCORE_FIELDS)))

    @property
    def names(self) -> dict[str, list[str]]:
        return {
            field: [column.name for column in columns] for field, columns in self.fields.items() if columns
        }

    def labels(self) -> Labels:
        labels = Labels(self.values, self.scale, self.points, leading=self.layout.leading_labels)
        labels.name_responses(
            each.path[-1] for field in RESPONSE_COLUMNS for each in self.fields.get(field, ())
        )
        return labels

    def saved(self) -> SavedMapping:
        """What a delivery keeps of this mapping."""
        rules = self.values, self.scale, self.points, self.by, self.as_shown, self.per_annotator, self.dates
        saved = SavedMapping(self.layout.name, {}, (), *rules, judge=bool(self.judge))
        return saved.with_columns(self.fields, self.slices.values())


class MappingError(InputError):
    """The columns do not say enough, and the lead must."""


def mapping_of(table: Table, options: ImportOptions, earlier: Sequence[SavedMapping] = ()) -> ColumnMapping:
    """The mapping that the first rows call for or, failing that, the whole table."""
    with suppress(MappingError):
        mapping = _mapping(table, options, earlier)
        if table.scanned or mapping.kind not in ("prompts", "generations"):
            return mapping
    if not table.scanned:
        table.scan()
    return _mapping(table, options, earlier)


def unknown_layout(table: Table, trouble: str, *remedies: Remedy) -> MappingError:
    """A refusal that lists the columns, and proposes the longest texts as prompt and responses."""
    lengths = dict.fromkeys(table.columns, 0)
    for row in table.sample:
        for name, value in row.items():
            lengths[name] += (
                value.count(" ") if isinstance(value, str) else 20 * isinstance(value, list | dict)
            )
    guess = FieldGuesser(table.sample, _shape(table.sample), {})
    guess.texts()
    missing = [field for field in ("prompt", "response_a", "response_b") if not guess.has(field)]
    free = [column.name for column in guess.unused() if lengths.get(column.name)]
    longest = sorted(free, key=lambda name: -lengths[name])[: len(missing)]
    names = [name for name in free if name in longest] if len(longest) == len(missing) else repeat("COLUMN")
    maps = [f"{field}={name}" for field, name in zip(missing, names, strict=False)] or ["choice=COLUMN"]
    purpose = "If it holds pairs, to say which column is which (and, for labels, choice and annotator)"
    proposal = Remedy(purpose, "--map", value=" --map ".join(map(shell_line, maps)))
    return _refusal(table, trouble, *remedies, proposal)


def _refusal(table: Table, trouble: str, *remedies: Remedy) -> MappingError:
    columns = listed(map(repr, table.columns), 40)
    return MappingError(f"{table.name} {trouble}. Its columns are {columns}.", *remedies)


def _mapping(table: Table, options: ImportOptions, earlier: Sequence[SavedMapping]) -> ColumnMapping:
    _require_rows(table)
    layout, rows, typed = _layout(table, options)
    shape, judge = _shape(rows), options.judge.strip()
    preset = _preset_fields(layout, shape)
    saved = fitting_mapping([each for each in earlier if each.judge == bool(judge)], layout.name, rows)
    recalled = saved.resolved(rows) if saved else {}
    taken = {column for columns in typed.values() for column in columns}
    given = {field: columns for field, columns in (preset | recalled).items() if taken.isdisjoint(columns)}
    guess = FieldGuesser(rows, shape, given | typed)
    _guess_texts(guess, judged=bool(judge))
    if judge:
        _keep_to_the_judge(guess, table, typed)
    values, scale = options.values, options.scale
    for said, fields in ((saved, recalled), (layout, preset)):
        if said and not (values or scale) and _owns(fields, typed):
            values, scale = said.values, said.scale
    usual = saved if "choice" not in typed else None
    per_annotator = _guess_votes(guess, table, layout, usual, Labels(values, scale))
    kind = _judge_kind(guess, table, layout) if judge else _kind(guess, table, layout, bool(values or scale))
    return ColumnMapping(
        layout,
        kind,
        guess.fields,
        _slices(guess, layout, preset),
        values,
        scale,
        # On a sheet the drop-down's words carry the strength, and a bare side has none.
        3
        if kind == "sheet"
        else saved.points
        if saved and "choice" in saved.fields
        else _words_points(guess),
        "model" if judge else options.by or (saved or layout).by,
        options.as_shown or (saved or layout).as_shown,
        per_annotator,
        options.dates or (saved.dates if saved else ""),
        remembered=saved is not None and kind != "sheet" and _needed_options(saved, recalled),
        judge=judge,
    )


def _require_rows(table: Table) -> None:
    if not table.columns:
        for number, row in table.rows():
            if isinstance(row, RowError):
                raise InputError(f"{table.name} has no row that can be read; row {number}: {row}.")
        raise InputError(f"{table.name} has no rows.")


def _layout(table: Table, options: ImportOptions) -> tuple[Layout, list[Row], Fields]:
    """The layout that is recognised, unless the lead's own mapping contradicts it."""
    shape = _shape(table.sample)
    layout, rows = recognise([shape]), table.sample
    if layout.reshape:
        rows = []
        for row in table.sample:
            with suppress(RowError):
                rows += reshaped(row, layout.reshape)
    with suppress(MappingError):
        typed = _typed_fields(table, options, rows, flattened=bool(layout.reshape))
        natural = FieldGuesser(rows, _shape(rows), _preset_fields(layout, shape))
        natural.texts()
        renamed = [
            field for field in TEXT_FIELDS if field in typed and typed[field] != natural.fields.get(field)
        ]
        if not renamed or layout.guess_choice:
            return layout, rows, typed
    return layouts()[-1], table.sample, _typed_fields(table, options, table.sample, flattened=False)


def _shape(rows: Sequence[Row]) -> Row:
    """One row with every column, filled wherever any row fills it."""
    shape: Row = {}
    for row in rows:
        shape.update({name: value for name, value in row.items() if is_blank(shape.get(name))})
    return shape


def _preset_fields(layout: Layout, shape: Row) -> Fields:
    fields = {}
    for field, choices in layout.fields.items():
        found = (first_column(each, [shape]) for each in ([choices] if isinstance(choices, str) else choices))
        fields[field] = tuple(filter(None, found))
    return {field: columns for field, columns in fields.items() if columns}


def _typed_fields(table: Table, options: ImportOptions, rows: Sequence[Row], *, flattened: bool) -> Fields:
    fields: Fields = {}
    for typed, name in options.maps:
        field = _SINGLE.get(slice_name(typed), slice_name(typed))
        if field not in field_names() and not MARK.fullmatch(field):
            raise InputError(
                f"There is no field called {typed!r}. The usual ones are id, prompt, system, response_a, "
                "response_b, model_a, model_b, annotator, choice, rationale, seconds and time."
            )
        column = find_column(re.sub(r"^(data|fields|metadata)\.", "", name) if flattened else name, rows)
        if name.strip() and column is None:
            raise _refusal(table, f"has no column {name!r}")
        if (column and fields.get(field) and field not in _REPEATABLE) or column in fields.get(field, ()):
            raise InputError(f"The mapping gives {field} twice.")
        fields[field] = (*fields.get(field, ()), column) if column else ()
    return fields


def _needed_options(saved: SavedMapping, recalled: Fields) -> bool:
    """Whether a saved mapping says anything that the columns' names do not."""
    names = {bare(column.name) for columns in recalled.values() for column in columns}
    return bool(saved.values or saved.scale or names - known_names())


def _owns(fields: Fields, typed: Fields) -> bool:
    """Whether meanings that were given for these fields still apply to the columns that the lead names."""
    theirs = {column for field in LABEL_FIELDS for column in fields.get(field, ())}
    return bool(fields) and all(column in theirs for field in LABEL_FIELDS for column in typed.get(field, ()))


def _guess_texts(guess: FieldGuesser, *, judged: bool) -> None:
    for column in guess.unused() if "task" not in guess.fields else ():
        if guess.share(column, TASK_KEY.fullmatch) > 0.5:
            guess.fields["task"] = (column,)
    guess.exported_item(judged=judged)
    guess.texts()
    guess.generators(judged=judged)
    guess.by_name(*SLICE_FIELDS)


def _guess_votes(
    guess: FieldGuesser, table: Table, layout: Layout, saved: SavedMapping | None, labels: Labels
) -> bool:
    """Fills the fields of votes, and tells whether each column of labels is one annotator's."""
    named = guess.fields.keys() & {"choice", "reference", "chosen"}
    guess.by_name("model_choice", "reference", *([] if named else ["choice"]))
    if saved and saved.per_annotator:
        joined = [each for each in guess.label_columns(labels.reads) if not saved.had(each)]
        guess.fields["choice"] = (*guess.fields.get("choice", ()), *joined)
    elif not named and not guess.has(*LABEL_FIELDS):
        found = guess.label_columns(is_label if guess.has("responses", "response_c") else Labels().reads)
        # More often a column of this name holds a model answer, so only its values can tell.
        if [bare(column.name) for column in found] == ["reference"]:
            guess.fields["reference"] = (found.pop(),)
        if layout.guess_choice and (answers := guess.answers()):
            found = [column for column in found if column in answers] or answers
        if found and (len(found) > 1) == layout.guess_choice and guess.has(*TEXT_FIELDS, "id", "task"):
            raise MappingError(
                f"{table.name} seems to hold labels in {listed(repr(each.name) for each in found)}.",
                Remedy("If it does", "--map", value=shell_line(f"choice={found[0].name}")),
                ignore_column("choice", "To take only the texts"),
            )
        if found:
            guess.fields["choice"] = tuple(found)
    if guess.has(*LABEL_FIELDS, "task") or any(map(MARK.fullmatch, guess.fields)):
        guess.by_name(*VOTE_FIELDS)
        guess.marks(1 if guess.has("task") else sum(map(guess.has, RESPONSE_COLUMNS)) or 2)
    elif "choice" not in guess.fields and guess.has("response_b"):
        guess.by_name("annotator")
        if guess.has("annotator") and guess.values(guess.fields["annotator"][0]):
            raise unknown_layout(table, "names annotators, but no column of labels is recognised")
    if guess.has("task") and (column := find_column("confidence", [guess.shape])):
        guess.fields.setdefault("confidence", (column,))
    choices = len(guess.fields.get("choice", ()))
    if choices > 1 and len(guess.fields.get("annotator", ())) not in (0, choices):
        raise MappingError(
            f"{table.name} has {choices} columns of labels, but one of annotators. "
            "Name one column of labels, or an annotator for each.",
            ignore_column("annotator", "To name each annotator after their column"),
        )
    return not guess.has("annotator") and (choices > 1 or bool(saved and saved.per_annotator))


def _kind(guess: FieldGuesser, table: Table, layout: Layout, has_meanings: bool) -> Kind:
    if guess.has("task"):
        if not guess.has("choice"):
            raise unknown_layout(table, "has task keys but no column 'choice'")
        return "sheet"
    if not guess.has(*TEXT_FIELDS):
        columns = [column for field in LABEL_FIELDS for column in guess.fields.get(field, ())]
        are_labels = has_meanings or layout.needs or any(guess.share(column, is_label) for column in columns)
        if columns and guess.has("id") and (are_labels or not guess.has("prompt")):
            guess.fields.pop("prompt", None)
            return "labels"
        scored = any(bare(name).startswith(("score", "reward")) for name in guess.shape)
        if scored and guess.has("id") and not guess.has("prompt"):
            remedy = Remedy("To import them as a reward model's or LLM judge's", "--judge", value="NAME")
            raise _refusal(table, "holds scores by id, but does not say whose they are", remedy)
        if not guess.has("prompt"):
            raise unknown_layout(table, "holds no prompts, responses or preferences in a known layout")
        for field in (*LABEL_FIELDS, *VOTE_FIELDS):
            guess.fields.pop(field, None)
        return "prompts"
    _require_texts(guess, table, layout)
    is_single = not guess.has("chosen", "response_b", "responses")
    return "generations" if layout.by_turn or (is_single and not guess.has(*LABEL_FIELDS)) else "items"


def _keep_to_the_judge(guess: FieldGuesser, table: Table, typed: Fields) -> None:
    """Choose its scores or else its labels. Any other label is someone else's, and is not read."""
    if not guess.has(*SCORE_FIELDS):
        guess.by_name("scores")
    guess.by_name("model_choice")
    if any(map(typed.get, LABEL_FIELDS)):
        theirs = typed.keys() | {"rationale", "seconds", "time"}
    elif guess.has("scores", *SCORE_FIELDS):
        theirs = {"scores", *SCORE_FIELDS, *typed}
    elif guess.has("model_choice"):
        theirs = {"model_choice", "swapped_model_choice", *typed}
    else:
        theirs = {"choice", *VOTE_FIELDS}
        guess.by_name("choice")
        if any(_SCORE_BY_OUTCOME.match(bare(name)) for name in guess.shape) and not guess.has("chosen"):
            raise _refusal(
                table,
                "has scores for a chosen and a rejected response, and nothing says which of an item's "
                "responses those are. Keep the prompt, chosen and rejected columns beside the scores",
            )
        if guess.has("chosen") or find_column("decided_by", [guess.shape]):
            # Taken for the judge's, the labels that it is to be measured against would agree perfectly.
            raise _no_verdicts(table)
    for field in sorted({"scores", *SCORE_FIELDS, *LABEL_FIELDS, *VOTE_FIELDS} - theirs | {"by"}):
        guess.fields[field] = ()


def _judge_kind(guess: FieldGuesser, table: Table, layout: Layout) -> Kind:
    """A judge's rows speak of items that are there already, whether by id or by their texts."""
    lettered = [field for field in SCORE_FIELDS if guess.has(field)]
    if guess.has("task"):
        raise MappingError(f"{table.name} is a sheet that was issued to annotators, and no judge's.")
    if not guess.has("scores", *lettered, *LABEL_FIELDS):
        raise _no_verdicts(table)
    if any(bare(column.name) in ("score0", "reward0") for column in guess.unused()):
        raise _refusal(table, "counts its scores from 0", name_column("score_a", "To name each in turn"))
    if lettered and (guess.has("scores") or lettered != list(SCORE_FIELDS[: max(len(lettered), 2)])):
        raise _refusal(table, "needs score_a, score_b and so on without a gap, or else one list of scores")
    if any(len(guess.fields.get(field, ())) > 1 for field in LABEL_FIELDS):
        raise _refusal(table, "has several columns of labels", name_column("choice", "To name the judge's"))
    for column in guess.fields.get("annotator", ()):
        if len(set(map(str, guess.values(column)))) > 1:
            remedy = ignore_column("annotator", "If all the labels are this judge's")
            raise MappingError(f"{table.name} names several annotators under {column.name!r}.", remedy)
    guess.fields["annotator"] = ()
    if guess.has(*TEXT_FIELDS):
        _require_texts(guess, table, layout)
    elif not guess.has("id"):
        raise _refusal(table, "has no column for the item's id", name_column("id"))
    return "labels"


def _no_verdicts(table: Table) -> MappingError:
    return _refusal(
        table,
        "has no scores or labels that are plainly the judge's. It needs score_a, score_b and so on, "
        "a list under scores, or a label under choice",
        name_column("score_a", "To name each column of scores"),
        name_column("choice", "To name the column of its labels"),
    )


def _require_texts(guess: FieldGuesser, table: Table, layout: Layout) -> None:
    given = [field for field in RESPONSE_COLUMNS if guess.has(field)]
    lone = given == ["response_a"] and bare(guess.fields["response_a"][0].name) in map(
        bare, field_names()["response_a"]
    )
    if lone or given != list(RESPONSE_COLUMNS[: len(given)]):
        raise unknown_layout(
            table, f"has no column for {next(f for f in RESPONSE_COLUMNS if f not in given)}"
        )
    if (
        guess.has("chosen") != guess.has("rejected")
        or (guess.has("chosen") + guess.has("responses") + bool(given)) > 1
    ):
        raise MappingError(
            "Map chosen and rejected, or responses, or response_a and response_b; not a mixture."
        )
    texts = [column for field in TEXT_FIELDS for column in guess.fields.get(field, ())]
    if len(set(texts)) < len(texts):
        raise MappingError("Two responses are mapped to the same column.")
    are_strings = all(isinstance(value, str) and value[:1] != "[" for value in guess.values(texts[0]))
    joins_by_id = guess.has("id") and (layout.by_turn or len(texts) == 1)
    if are_strings and not guess.has("prompt", "chosen") and not joins_by_id:
        raise unknown_layout(table, "has no column for prompt")


def _slices(guess: FieldGuesser, layout: Layout, preset: Fields) -> dict[str, Column]:
    """Every other column, less those that speak of one vote or one person."""
    personal = {bare(name) for field in ("annotator", "time", "seconds") for name in field_names()[field]}
    displaced = {column for field in LABEL_FIELDS for column in preset.get(field, ())}
    slices = {
        slice_name(column.path[-1] if column.path[0] in ("meta", "metadata") else column.name): column
        for column in guess.unused()
        if not re.fullmatch(layout.drop or "$^", column.path[0], re.IGNORECASE)
        and bare(column.name) not in personal
        and column not in displaced
    }
    return slices | {field: columns[0] for field in SLICE_FIELDS if (columns := guess.fields.get(field))}


def _words_points(guess: FieldGuesser) -> int:
    labels: list[str] = []
    for column in (column for field in LABEL_FIELDS for column in guess.fields.get(field, ())):
        for value in guess.values(column):
            with suppress(RowError):
                labels += map(label_text, value if isinstance(value, list) else [value])
    return words_points(labels)
