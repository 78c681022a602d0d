"""Rows that are already in memory as a table: a polars or pandas frame, a Dataset, or a list of dicts."""

import hashlib
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from math import isfinite
from os import PathLike
from typing import Any, Protocol, TypeAlias
from uuid import UUID

import msgspec

from prefdesk.errors import InputError
from prefdesk.intake.parse.problems import RowError
from prefdesk.intake.read.arrow import BATCH_ROWS, rows_of_frame
from prefdesk.intake.read.cells import Numeral, Row
from prefdesk.intake.read.grids import Rows
from prefdesk.intake.read.tables import Table


class PolarsFrame(Protocol):
    def to_dicts(self) -> Any: ...


class PandasFrame(Protocol):
    def itertuples(self) -> Any: ...


class Dataset(Protocol):
    @property
    def features(self) -> Any: ...

    def to_list(self) -> Any: ...


InMemory: TypeAlias = PolarsFrame | PandasFrame | Dataset | Sequence[Mapping[str, Any]]


class _NotText:
    """Stands for an object that no file could hold, so that only a field that reads it is refused."""

    def __init__(self, thing: object) -> None:
        self.value = f"an object of type {type(thing).__name__}"


def memory_table(source: object, number: int = 0) -> Table:
    """`number` tells several in one call apart. The hash is of the rows, so equal rows are one delivery."""
    container, size, records = _records_of(source)
    name = f"{container} {number}" if number else f"The {container}"

    def rows() -> Rows:
        return enumerate(map(_row, records()), 1)

    digest = hashlib.sha256()
    encode = msgspec.json.Encoder(enc_hook=_for_hashing, order="sorted").encode
    for _, row in rows():
        digest.update(encode(row))
    return Table(name, digest.hexdigest(), container, rows, size=size, in_memory=True)


def _records_of(source: Any) -> tuple[str, int, Callable[[], Iterable[object]]]:
    if _is_a(source, "polars", "DataFrame"):
        batches = source.iter_slices
        return "DataFrame", len(source), lambda: (r for b in batches(BATCH_ROWS) for r in rows_of_frame(b))
    if _is_a(source, "pandas", "DataFrame"):
        return "DataFrame", len(source), lambda: _pandas_rows(source)
    if _is_a(source, "datasets", "Dataset"):
        return "Dataset", len(source), lambda: _dataset_rows(source)
    if isinstance(source, list | tuple) and any(isinstance(each, Mapping) for each in source):
        return "list of dicts", len(source), lambda: source
    hints = {
        "LazyFrame": " Call collect() on it.",
        "DatasetDict": " Choose one of its splits.",
        "dict": " Put one row in a list, or make a DataFrame of columns.",
    }
    kind = type(source).__name__
    raise InputError(
        f"An object of type {kind} cannot be imported. Give a path, a polars or pandas DataFrame, "
        f"a datasets.Dataset or a list of dicts.{hints.get(kind, '')}"
    )


def _is_a(thing: object, module: str, name: str) -> bool:
    """Whoever has such an object has imported its library, so we need not."""
    return isinstance(thing, getattr(sys.modules.get(module), name, ()))


def _pandas_rows(frame: Any) -> Iterator[Row]:
    if named := [name for name in frame.index.names if name is not None and name not in frame.columns]:
        frame = frame.reset_index(named)
    names = [".".join(filter(None, map(str, each))) if type(each) is tuple else str(each) for each in frame]
    if twice := [name for name in dict.fromkeys(names) if names.count(name) > 1]:
        raise InputError(f"The DataFrame has two columns called {twice[0]!r}. Rename or remove one.")
    columns = []
    for _, column in frame.items():
        gaps = column.isna()
        # pandas turns whole numbers into floats where a column has gaps.
        were_whole = column.dtype.kind == "f" and gaps.any() and (column[~gaps] % 1 == 0).all()
        columns.append(_filled(column, gaps, int if were_whole else None))
    return (dict(zip(names, cells, strict=True)) for cells in zip(*columns, strict=True))


def _filled(column: Any, gaps: Any, convert: type | None) -> Iterator[Any]:
    for cell, is_gap in zip(column, gaps, strict=True):
        yield None if is_gap else convert(cell) if convert else cell


def _dataset_rows(dataset: Any) -> Iterator[Row]:
    """Unlike iteration, `to_list` decodes no image or sound, and pays no heed to a format or transform."""
    for start in range(0, len(dataset), BATCH_ROWS):
        part = range(start, min(start + BATCH_ROWS, len(dataset)))
        yield from dataset.select(part, keep_in_memory=True, new_fingerprint="prefdesk").to_list()


def _row(record: object) -> Row | RowError:
    if not isinstance(record, Mapping):
        return RowError("it is not a dict")
    try:
        row: Row = _as_in_json(record)
    except RecursionError:
        return RowError("it is nested too deeply")
    except UnicodeEncodeError:
        return RowError("it holds half of a character (a lone surrogate)")
    return row


def _as_in_json(value: Any) -> Any:
    """The value as it would be read back from a JSON Lines file."""
    if type(value) is str:
        return value if value.isascii() else value.encode().decode()
    if value is None or type(value) in (int, bool, bytes, Numeral):
        return value
    if isinstance(value, float):
        # NaN is an empty cell. Infinity has no spelling in JSON, and stays a word.
        return Numeral(float(value)) if isfinite(value) else None if value != value else str(value)
    if isinstance(value, Mapping):
        return {_as_in_json(str(key)): _as_in_json(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [*map(_as_in_json, value)]
    plain = _builtin(value)
    return _NotText(value) if type(plain) is type(value) else _as_in_json(plain)


def _builtin(value: Any) -> Any:
    """A value of numpy, pandas or the standard library in a simpler type; itself if there is none."""
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, str | date | time | UUID | PathLike):
        return str(value)
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, Decimal):
        return Numeral(value) if value.is_finite() else float(value)
    if _is_a(value, "numpy", "datetime64") or _is_a(value, "numpy", "timedelta64"):
        # In nanoseconds, numpy gives a bare integer.
        return value.astype(f"{value.dtype.char}8[us]").item()
    return value.tolist() if hasattr(value, "tolist") else value


def _for_hashing(value: object) -> object:
    return {type(value).__name__: value.value if isinstance(value, _NotText) else str(value)}
