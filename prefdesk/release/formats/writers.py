"""Rows into JSON Lines, Parquet and CSV files, streamed, and the same to the byte each time."""

import csv
import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from prefdesk.options.exports import Container
from prefdesk.release.blocks import BLOCK_BYTES, Block, Reader, read_blocks
from prefdesk.release.formats.catalog import Column, Type, require_fit
from prefdesk.release.formats.messages import json_text
from prefdesk.release.formats.rows import Cells, RowBuilder
from prefdesk.release.select.selection import Selection, items_of
from prefdesk.threads import Task

ROWS_PER_GROUP, MOST_GROUPS = 1000, 500
# A spreadsheet runs a cell that starts with one of these; an apostrophe in front keeps it text.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")

_Writer = Callable[[Cells], Task]


class DataFile(msgspec.Struct, frozen=True):
    path: str
    """Within the release's folder, with forward slashes."""
    format: str
    split: str
    rows: int
    bytes: int
    sha256: str


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_splits(
    selections: Sequence[Selection], folder: Path, container: Container, also: Iterable[Reader] = ()
) -> list[DataFile]:
    """Write `folder/FORMAT/SPLIT.CONTAINER` for each split that has rows. `also` gets the same blocks."""
    # A folder is for `datasets`, which reads "007" as 7 in a column that mixes strings and lists.
    builders = [RowBuilder(each, uniform=True) for each in selections]
    files = [
        (builder, split, folder / (name := f"{each.options.format}/{split}.{container}"), name)
        for each, builder in zip(selections, builders, strict=True)
        for split in each.counts.rows
    ]
    for _, _, path, _ in files:
        path.parent.mkdir(parents=True, exist_ok=True)
    return _write(files, container, also) if files else []


def write_file(selection: Selection, path: Path, name: str, container: Container) -> DataFile:
    (split,) = selection.counts.rows
    return _write([(RowBuilder(selection, container == "parquet"), split, path, name)], container, ())[0]


def _write(
    files: list[tuple[RowBuilder, str, Path, str]], container: Container, also: Iterable[Reader]
) -> list[DataFile]:
    selections = [builder.selection for builder, *_ in files]
    writers: dict[RowBuilder, dict[str, _Writer]] = {builder: {} for builder, *_ in files}

    def write(block: Block) -> Iterator[Task]:
        for builder, by_split in writers.items():
            yield from (by_split[split](cells) for split, cells in builder.cells(block).items())

    with ExitStack() as stack:
        for builder, split, path, _ in files:
            require_fit(builder.selection.options.format, container)
            writers[builder][split] = stack.enter_context(
                _WRITERS[container](path, builder.columns, builder.selection.counts.rows[split])
            )
        items = items_of([builder.selection for builder in writers])
        read_blocks(selections[0].tables, items, "Writing rows", [write, *also])
    return [
        DataFile(
            name, each.options.format, split, each.counts.rows[split], path.stat().st_size, file_hash(path)
        )
        for (_, split, path, name), each in zip(files, selections, strict=True)
    ]


def _values(cells: Cells) -> list[list[Any]]:
    return [column.to_list() if isinstance(column, pl.Series) else column for column in cells.values()]


@contextmanager
def _jsonl(path: Path, columns: list[Column], rows: int) -> Iterator[_Writer]:
    names = {f"column{place}": column.name for place, column in enumerate(columns)}
    row, encode = msgspec.defstruct("Row", names, rename=names, gc=False), msgspec.json.Encoder().encode_lines
    with path.open("wb") as file:
        yield lambda cells: partial(file.write, encode(list(map(row, *_values(cells)))))


@contextmanager
def _csv(path: Path, columns: list[Column], rows: int) -> Iterator[_Writer]:
    # Without the byte order mark, Excel takes UTF-8 for a local code page.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        (writer := csv.writer(file)).writerow([_cell(column.name) for column in columns])
        yield lambda cells: partial(
            writer.writerows, (map(_cell, row) for row in zip(*_values(cells), strict=True))
        )


def _cell(value: object) -> str:
    if isinstance(value, str):
        return f"'{value}" if value.startswith(_FORMULA_STARTS) else value
    return "" if value is None else json_text(value)


@contextmanager
def _parquet(path: Path, columns: list[Column], rows: int) -> Iterator[_Writer]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    schema = pa.schema([(column.name, _arrow_type(column.type)) for column in columns])
    waiting = pa.Table.from_batches([], schema)
    # Statistics and dictionaries of long texts only cost time.
    plainly = {"compression": "zstd", "write_statistics": False, "use_dictionary": False}

    # The writer holds every group's metadata to the end.
    group = max(ROWS_PER_GROUP, rows // MOST_GROUPS)

    def write(some: pl.LazyFrame) -> None:
        nonlocal waiting
        frame = some.collect()
        # A text that many rows share is copied for each of them, so one group is converted at a time.
        while len(frame):
            room = group - len(waiting)
            waiting, frame = (
                pa.concat_tables([waiting, frame.head(room).to_arrow().cast(schema)]),
                frame.slice(room),
            )
            if len(waiting) == group or waiting.nbytes > BLOCK_BYTES:
                writer.write_table(waiting.combine_chunks())
                waiting = pa.Table.from_batches([], schema)

    with pq.ParquetWriter(path, schema, write_page_index=True, **plainly) as writer:
        yield lambda cells: partial(write, frame_of(cells, columns))
        if len(waiting):
            writer.write_table(waiting.combine_chunks())


def frame_of(cells: Cells, columns: list[Column]) -> pl.LazyFrame:
    """Rows with each column's own type, in which `json` is text."""
    given, typed = [], []
    for place, (column, values) in enumerate(zip(columns, cells.values(), strict=True)):
        kind, value = _polars_type(column.type), pl.nth(place)
        if isinstance(values, list) and column.type in ("json", ["json"], [["json"]]):
            values = [_as_text(each, column.type) for each in values]
        if isinstance(values, list) and kind.is_nested():
            # Polars reads JSON many times sooner than it converts nested Python objects.
            values = pl.Series(list(map(msgspec.json.encode, values)), dtype=pl.Binary)
            value = value.cast(pl.String).str.json_decode(kind)
        given.append(
            values.alias(column.name)
            if isinstance(values, pl.Series)
            else pl.Series(column.name, values, kind)
        )
        typed.append(value.cast(kind))
    return pl.LazyFrame(given).select(typed)


def _polars_type(kind: Type) -> pl.DataType:
    if isinstance(kind, list):
        return pl.List(_polars_type(kind[0]))
    if isinstance(kind, dict):
        return pl.Struct({name: _polars_type(field) for name, field in kind.items()})
    return {"int": pl.Int64(), "float": pl.Float64(), "bool": pl.Boolean()}.get(kind, pl.String())


def _arrow_type(kind: Type) -> Any:
    import pyarrow as pa

    if isinstance(kind, list):
        return pa.list_(_arrow_type(kind[0]))
    if isinstance(kind, dict):
        return pa.struct([(name, _arrow_type(field)) for name, field in kind.items()])
    types = {"string": pa.string, "int": pa.int64, "float": pa.float64, "bool": pa.bool_, "json": pa.json_}
    return types[kind]()


def _as_text(value: Any, kind: Type) -> Any:
    if value is None:
        return None
    return json_text(value) if kind == "json" else [_as_text(part, kind[0]) for part in value]


_WRITERS = {"jsonl": _jsonl, "csv": _csv, "parquet": _parquet}
