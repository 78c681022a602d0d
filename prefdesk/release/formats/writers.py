"""Rows into JSON Lines, Parquet and CSV files, streamed, and the same to the byte each time."""

import csv
import hashlib
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec

from prefdesk.errors import InputError
from prefdesk.options.exports import Container, FormatName
from prefdesk.progress import Progress, silent
from prefdesk.release.formats.catalog import FORMATS, Column, Table, Type
from prefdesk.release.formats.messages import Json, json_text
from prefdesk.release.select.selection import Selection
from prefdesk.wording import listed

ROWS_PER_GROUP = 1000
# A spreadsheet runs a cell that starts with one of these; an apostrophe in front keeps it text.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")

Batches = Iterator[list[Json]]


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


def require_fit(format_name: FormatName, container: Container) -> None:
    if container not in (fitting := FORMATS[format_name].containers):
        raise InputError(
            f"The format {format_name} does not fit into {container}. Choose from {listed(fitting)}."
        )


def write_splits(
    selection: Selection, folder: Path, container: Container, progress: Progress = silent
) -> list[DataFile]:
    """Write `folder/FORMAT/SPLIT.CONTAINER` for each split that has rows."""
    # A folder is for `datasets`, which reads "007" as 7 in a column that mixes strings and lists.
    table = Table(selection, uniform=True)
    written = []
    for split in selection.counts.rows:
        name = f"{selection.options.format}/{split}.{container}"
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        written.append(write_split(selection, split, folder / name, name, container, progress, table))
    return written


def write_split(
    selection: Selection,
    split: str,
    path: Path,
    name: str,
    container: Container,
    progress: Progress = silent,
    table: Table | None = None,
) -> DataFile:
    require_fit(selection.options.format, container)
    table = table or Table(selection, uniform=container == "parquet")
    rows, done = table.rows(split), 0

    def batches() -> Batches:
        nonlocal done
        while batch := list(islice(rows, ROWS_PER_GROUP)):
            progress(f"Writing {name}", done, selection.counts.rows[split])
            done += len(batch)
            yield batch

    _WRITERS[container](path, table.columns, batches())
    return DataFile(name, selection.options.format, split, done, path.stat().st_size, file_hash(path))


def _write_jsonl(path: Path, columns: list[Column], batches: Batches) -> None:
    with path.open("wb") as file:
        file.writelines(map(msgspec.json.Encoder().encode_lines, batches))


def _write_csv(path: Path, columns: list[Column], batches: Batches) -> None:
    # Without the byte order mark, Excel takes UTF-8 for a local code page.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow([_cell(column.name) for column in columns])
        for batch in batches:
            writer.writerows([map(_cell, row.values()) for row in batch])


def _cell(value: object) -> str:
    if isinstance(value, str):
        return f"'{value}" if value.startswith(_FORMULA_STARTS) else value
    return "" if value is None else json_text(value)


def _write_parquet(path: Path, columns: list[Column], batches: Batches) -> None:
    import pyarrow as pa
    import pyarrow.json
    import pyarrow.parquet as pq

    schema = pa.schema([(column.name, arrow_type(column.type)) for column in columns])
    as_read = pa.schema([(column.name, arrow_type(column.type, json_as="string")) for column in columns])
    holding_json = [column for column in columns if column.type in ("json", ["json"], [["json"]])]
    parsing = pyarrow.json.ParseOptions(explicit_schema=as_read)
    # Statistics and dictionaries of long texts only cost time.
    plainly = {"compression": "zstd", "write_statistics": False, "use_dictionary": False}
    # Arrow's own allocator keeps what it frees.
    pool = pa.system_memory_pool()

    def as_lines(batch: list[Json]) -> bytes:
        for name, kind, _ in holding_json:
            for row in batch:
                row[name] = _as_text(row[name], kind)
        return msgspec.json.Encoder().encode_lines(batch)

    def write(lines: bytes) -> None:
        # Arrow reads JSON sooner than it converts Python's objects, for which it would load pandas.
        reading = pyarrow.json.ReadOptions(use_threads=False, block_size=len(lines) + 1)
        table = pyarrow.json.read_json(pa.BufferReader(lines), reading, parsing, pool)
        writer.write_table(table.cast(schema) if holding_json else table)

    with (
        path.open("wb") as file,
        pq.ParquetWriter(file, schema, write_page_index=True, memory_pool=pool, **plainly) as writer,
    ):
        _write_alongside(write, map(as_lines, batches))


def _write_alongside(write: Callable[[bytes], object], blocks: Iterable[bytes]) -> None:
    """Write each block on a second thread, while the next one is made."""
    with ThreadPoolExecutor(1) as thread:
        writing: Future[object] = thread.submit(bool)
        for block in blocks:
            writing.result()
            writing = thread.submit(write, block)
        writing.result()


def arrow_type(kind: Type, json_as: str = "json") -> Any:
    import pyarrow as pa

    if isinstance(kind, list):
        return pa.list_(arrow_type(kind[0], json_as))
    if isinstance(kind, dict):
        return pa.struct([(name, arrow_type(field)) for name, field in kind.items()])
    types = {"string": pa.string, "int": pa.int64, "float": pa.float64, "bool": pa.bool_, "json": pa.json_}
    return types[json_as if kind == "json" else kind]()


def _as_text(value: Any, kind: Type) -> Any:
    if value is None:
        return None
    return json_text(value) if kind == "json" else [_as_text(part, kind[0]) for part in value]


_WRITERS: dict[Container, Callable[[Path, list[Column], Batches], None]] = {
    "jsonl": _write_jsonl,
    "csv": _write_csv,
    "parquet": _write_parquet,
}
