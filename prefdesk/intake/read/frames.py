"""Rows that are already in memory as a table: a polars or pandas frame, a Dataset, or a list of dicts."""

import hashlib
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import date, timedelta
from os import PathLike
from typing import Any, Protocol, TypeAlias

from msgspec import msgpack, to_builtins

from prefdesk.errors import InputError
from prefdesk.intake.parse.problems import RowError
from prefdesk.intake.read.cells import Row
from prefdesk.intake.read.grids import Rows
from prefdesk.intake.read.tables import BATCH_ROWS, Table

_HINTS = {
    "LazyFrame": " Call collect() on it.",
    "DatasetDict": " Choose one of its splits.",
    "dict": " Put one row in a list, or make a DataFrame of columns.",
}


class PolarsFrame(Protocol):
    def to_dicts(self) -> Any: ...


class PandasFrame(Protocol):
    def itertuples(self) -> Any: ...


class Dataset(Protocol):
    def flatten_indices(self) -> Any: ...


InMemory: TypeAlias = PolarsFrame | PandasFrame | Dataset | Sequence[Mapping[str, Any]]


def memory_table(source: Any, number: int = 0) -> Table:
    """`number` tells several in one call apart. The hash is of the rows, so equal rows are one delivery."""
    container, records = _records_of(source)

    def rows() -> Rows:
        for row, packed in enumerate(map(_packed, records()), 1):
            yield row, packed if isinstance(packed, RowError) else msgpack.decode(packed)

    digest = hashlib.sha256()
    for packed in map(_packed, records()):
        digest.update(b"" if isinstance(packed, RowError) else packed)
    name = f"{container} {number}" if number else f"The {container}"
    return Table(name, digest.hexdigest(), container, rows, size=len(source), in_memory=True)


def _records_of(source: Any) -> tuple[str, Callable[[], Iterable[object]]]:
    if _is_a(source, "polars", "DataFrame"):
        return "DataFrame", lambda: source.iter_rows(named=True)
    if _is_a(source, "pandas", "DataFrame"):
        return "DataFrame", lambda: _pandas_rows(source)
    if _is_a(source, "datasets", "Dataset"):
        return "Dataset", lambda: _dataset_rows(source)
    if isinstance(source, list | tuple) and any(isinstance(each, Mapping) for each in source):
        return "list of dicts", lambda: source
    kind = type(source).__name__
    raise InputError(
        f"An object of type {kind} cannot be imported. Give a path, a polars or pandas DataFrame, "
        f"a datasets.Dataset or a list of dicts.{_HINTS.get(kind, '')}"
    )


def _is_a(thing: object, module: str, name: str) -> bool:
    """Whoever has such an object has imported its library, so we need not."""
    return isinstance(thing, getattr(sys.modules.get(module), name, ()))


def _pandas_rows(frame: Any) -> Iterator[Row]:
    frame = frame.reset_index([name for name in frame.index.names if name and name not in frame.columns])
    if twice := list(frame.columns[frame.columns.duplicated()]):
        raise InputError(f"The DataFrame has two columns called {twice[0]!r}. Rename or remove one.")
    names = [*map(str, frame.columns)]
    return (dict(zip(names, cells, strict=False)) for cells in frame.itertuples(index=False, name=None))


def _dataset_rows(dataset: Any) -> Iterator[Row]:
    """Unlike iteration, `to_list` decodes no image or sound, and pays no heed to a format or transform."""
    for start in range(0, len(dataset), BATCH_ROWS):
        part = range(start, min(start + BATCH_ROWS, len(dataset)))
        yield from dataset.select(part, keep_in_memory=True, new_fingerprint="prefdesk").to_list()


def _packed(record: object) -> bytes | RowError:
    """The row as MessagePack, which gives back only the types that a file can hold."""
    if not isinstance(record, Mapping):
        return RowError("it is not a dict")
    try:
        return msgpack.encode(to_builtins(record, builtin_types=[bytes], str_keys=True, enc_hook=_builtin))
    except (TypeError, ValueError, OverflowError, RecursionError) as error:
        return RowError(f"it holds a value that no file could ({error})")


def _builtin(value: Any) -> Any:
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, str | date | PathLike):
        return str(value)
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"an object of type {type(value).__name__}")
