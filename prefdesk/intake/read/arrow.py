"""Parquet and Arrow files as rows, a batch at a time. polars is loaded only when one is opened."""

import struct
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any
from uuid import UUID

from prefdesk.errors import InputError
from prefdesk.intake.read.cells import Row, decode_json
from prefdesk.intake.read.grids import MAX_WHOLE_BYTES, Rows

if TYPE_CHECKING:
    import polars as pl

BATCH_ROWS = 1000
PARQUET, ARROW_FILE, ARROW_STREAM = b"PAR1", b"ARROW1", b"\xff\xff\xff\xff"
"""What each starts with."""
_RECORD_BATCH = 3


def indexed_file(source: Path | bytes, name: str, container: str) -> tuple[Callable[[], Rows], int]:
    """The rows of a Parquet or Arrow IPC file, and their number."""
    import polars as pl

    scan = pl.scan_parquet if container == "Parquet" else pl.scan_ipc
    with _refused_if_damaged(name, container):
        frame = scan(source, glob=False, hive_partitioning=False)
        size = frame.select(pl.len()).collect().item()

    def batches() -> Iterator["pl.DataFrame"]:
        # Telling the layout takes only the first rows, and a streaming query cannot be stopped.
        yield frame.head(BATCH_ROWS).collect()
        if size > BATCH_ROWS:
            yield from frame.slice(BATCH_ROWS).collect_batches(chunk_size=BATCH_ROWS)

    return lambda: _rows(batches(), name, container), size


def stream_rows(opened: Callable[[], AbstractContextManager[IO[bytes]]], name: str) -> Rows:
    """The rows of an Arrow IPC stream, as `datasets` saves one. polars alone would read all of it at once."""
    import polars as pl

    def batches() -> Iterator["pl.DataFrame"]:
        schema_and_dictionaries = b""
        with opened() as stream:
            for kind, message in _messages(stream):
                if kind == _RECORD_BATCH:
                    yield from pl.read_ipc_stream(schema_and_dictionaries + message).iter_slices(BATCH_ROWS)
                else:
                    schema_and_dictionaries += message

    return _rows(batches(), name, "Arrow")


def rows_of_frame(frame: "pl.DataFrame") -> list[Row]:
    rows = frame.to_dicts()
    for name, dtype in frame.schema.items():
        if decode := _decoder(dtype):
            for row in rows:
                row[name] = decode(row[name])
    return rows


def _rows(batches: Iterable["pl.DataFrame"], name: str, container: str) -> Rows:
    with _refused_if_damaged(name, container):
        yield from enumerate((row for batch in batches for row in rows_of_frame(batch)), 1)


@contextmanager
def _refused_if_damaged(name: str, container: str) -> Iterator[None]:
    from polars.exceptions import PanicException, PolarsError

    try:
        yield
    except (PolarsError, PanicException, OSError, ValueError, OverflowError, struct.error) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{name} is a damaged {container} file ({cause}). Get a fresh copy.") from error


def _messages(stream: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    """Each message of a stream with its kind, up to the mark that tells a whole stream from one cut short."""

    def read(size: int) -> bytes:
        if not 0 <= size <= 2 * MAX_WHOLE_BYTES or len(data := stream.read(size)) < size:
            raise ValueError("it is cut short")
        return data

    while size := struct.unpack("<4xi", prefix := read(8))[0]:
        header = read(size)
        yield _field(header, 1, "<B"), prefix + header + read(_field(header, 3, "<q"))
    if stream.read(1):
        raise ValueError("it goes on past its end")


def _field(header: bytes, number: int, form: str) -> int:
    """A field of the flatbuffer that heads a message: 1 is its kind, and 3 the length of its body."""
    (table,) = struct.unpack_from("<I", header)
    offsets = table - struct.unpack_from("<i", header, table)[0]
    if 4 + 2 * number >= struct.unpack_from("<H", header, offsets)[0]:
        return 0
    (offset,) = struct.unpack_from("<H", header, offsets + 4 + 2 * number)
    return int(struct.unpack_from(form, header, table + offset)[0]) if offset else 0


def _decoder(dtype: Any) -> Callable[[Any], Any] | None:
    """For a column that stores JSON as text or UUIDs as bytes, at any depth, what turns a cell back."""
    import polars as pl

    if isinstance(dtype, pl.Extension):
        return _EXTENSIONS.get(dtype.ext_name())
    if isinstance(dtype, pl.List | pl.Array) and (entry := _decoder(dtype.inner)):
        return lambda cell: cell and [*map(entry, cell)]
    if isinstance(dtype, pl.Struct):
        members = {field.name: decode for field in dtype.fields if (decode := _decoder(field.dtype))}
        if members:
            return lambda cell: cell and cell | {name: decode(cell[name]) for name, decode in members.items()}
    return None


def _json(text: str | None) -> Any:
    with suppress(ValueError, RecursionError):
        return text and decode_json(text)
    return text


def _uuid(data: bytes | None) -> str | None:
    return str(UUID(bytes=data)) if data else None


_EXTENSIONS: dict[str, Callable[[Any], Any]] = {"arrow.json": _json, "arrow.uuid": _uuid}
