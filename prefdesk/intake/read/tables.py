"""A file of any container as numbered rows."""

import codecs
import gzip
import hashlib
import io
import json
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import IO, Any, cast

import zstandard

from prefdesk.errors import InputError, Remedy
from prefdesk.intake.mapping.layouts import field_names
from prefdesk.intake.parse.problems import RowError
from prefdesk.intake.read import grids
from prefdesk.intake.read.cells import Numeral, Row, decode_json, is_blank, text_of
from prefdesk.intake.read.grids import MAX_ROW_BYTES, MAX_WHOLE_BYTES, Rows
from prefdesk.options.imports import ImportOptions
from prefdesk.progress import Progress, silent

SAMPLE_ROWS = 200
BATCH_ROWS = 1000
MAX_COLUMNS = 2000
MAX_EXPANSION = 500
DATA_SUFFIX = re.compile(r"\.(jsonl?|ndjson|csv|tsv|xlsx?|parquet)(\.gz|\.zst)?$", re.IGNORECASE)
NAME_ENCODING = Remedy("To read it in another encoding", "--encoding", value="NAME")
_BLOCK = 2**20
_LINE_AFTER_LINE = re.compile(r"[^\n]*(\n\s*\{|\}\s*\n\s*\S)")
# No spreadsheet saves these, and ordinary text can pass for them.
_NEVER_SAVED = (
    "shift_jis_2004",
    "hz",
    "utf-7",
    "iso2022_jp_2",
    "iso2022_jp_2004",
    "iso2022_jp_ext",
    "iso2022_kr",
)
_WRAPPERS = ("data", "rows", "records", "items", "pairs", "tasks", "examples", "instances", "results")


@dataclass
class Table:
    """`rows` starts afresh at each call. A row that the container cannot make out comes as its error."""

    name: str
    hash: str
    container: str
    rows: Callable[[], Rows]
    encoding: str = ""
    size: int = 0
    decimal_comma: bool = False
    in_memory: bool = False
    scanned: bool = field(default=False, init=False)

    @property
    def stem(self) -> str:
        """What a model or a judge that the rows do not name is called. Rows in memory have no such name."""
        name = Path(self.name).name.removesuffix(".gz").removesuffix(".zst")
        return "" if self.in_memory else Path(name).stem

    @property
    def is_grid(self) -> bool:
        return self.container in ("CSV", "TSV", "workbook")

    @cached_property
    def sample(self) -> list[Row]:
        """The first rows, from which the layout is told."""
        return [row for _, row in islice(self.rows(), SAMPLE_ROWS) if isinstance(row, dict)]

    @property
    def columns(self) -> list[str]:
        names = list({name: None for row in self.sample for name in row})
        if len(names) > MAX_COLUMNS:
            raise InputError(f"{self.name} has {len(names):,} columns, over the limit of {MAX_COLUMNS:,}.")
        return names

    def filled(self) -> set[str]:
        """The columns that have a value somewhere in the sample."""
        return {name for row in self.sample for name, value in row.items() if not is_blank(value)}

    def scan(self) -> None:
        """Add to the sample each later row that is the first to fill a column."""
        filled = self.filled()
        for _, row in self.rows():
            new = row.keys() - filled if isinstance(row, dict) and len(filled) <= MAX_COLUMNS else ()
            if isinstance(row, dict) and (new := {name for name in new if not is_blank(row[name])}):
                filled |= new
                self.sample.append(row)
        self.scanned = True


def open_table(path: Path, options: ImportOptions, progress: Progress = silent) -> Table:
    """Tell the container by its content, whatever the file is called."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name the files in it.")
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    with _unpacked(path) as stream:
        start = stream.read(8)
    digest, lines, sample = _checksum_and_sample(path, progress)
    if start.startswith(b"PAR1"):
        return _parquet(path, digest)
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        sheet, rows, size = grids.workbook(_whole(path), str(path), options)
        # Each of several sheets is a delivery of its own.
        digest = hashlib.sha256(f"{digest}\n{sheet}".encode()).hexdigest() if sheet else digest
        return Table(str(path), digest, "workbook", rows, size=size)
    encoding = options.encoding or (_encoding_of(sample, path) if sample else "utf-8")
    return _text_table(path, digest, lines, encoding, options)


def _text_table(path: Path, digest: str, lines: int, encoding: str, options: ImportOptions) -> Table:
    @contextmanager
    def text() -> Iterator[IO[str]]:
        try:
            codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
            with _unpacked(path) as stream, io.TextIOWrapper(stream, codec, newline="") as decoded:
                yield decoded
        except (UnicodeError, LookupError) as error:
            raise InputError(f"{path} cannot be read as {encoding}.", NAME_ENCODING) from error

    with text() as stream:
        opening = stream.read(_BLOCK // 4).lstrip("\ufeff")
    start = opening.lstrip()
    if not start:
        raise InputError(f"{path} is empty.")
    suffixes = set(path.name.lower().split(".")[-2:])
    # A title may start with a bracket, and broken JSON is better reported as such.
    if not suffixes & {"json", "jsonl"} and (start[0] not in "{[" or suffixes & {"csv", "tsv"}):
        delimiter, rows = grids.delimited(text, opening, str(path), options)
        container = "TSV" if delimiter == "\t" else "CSV"
        return Table(str(path), digest, container, rows, encoding, lines, decimal_comma=delimiter == ";")

    def json_lines() -> Rows:
        with _unpacked(path) if encoding == "utf-8" else text() as stream:
            for number, line in enumerate(iter(lambda: stream.readline(MAX_ROW_BYTES) or None, None), 1):
                if len(line) == MAX_ROW_BYTES:
                    raise InputError(f"Line {number} of {path} is over the limit of {MAX_ROW_BYTES:,} bytes.")
                if not line.isspace():
                    yield number, _json_row(line)

    if start[0] != "[" and (_LINE_AFTER_LINE.match(start) or (lines > 1 and "\n" not in start)):
        return Table(str(path), digest, "JSON Lines", json_lines, encoding, lines)
    entries = _json_entries(_whole(path), encoding, path)
    return Table(
        str(path), digest, "JSON", lambda: enumerate(map(_json_row, entries), 1), encoding, len(entries)
    )


@contextmanager
def _unpacked(path: Path) -> Iterator[IO[bytes]]:
    with path.open("rb", buffering=_BLOCK) as file:
        magic = file.read(4)
        file.seek(0)
        try:
            if magic.startswith(b"\x1f\x8b"):
                yield cast(IO[bytes], gzip.GzipFile(fileobj=file))
            elif magic == b"\x28\xb5\x2f\xfd":
                yield io.BufferedReader(_ZstdFrames(file), _BLOCK)
            else:
                yield file
        except (EOFError, gzip.BadGzipFile, zlib.error, zstandard.ZstdError) as error:
            raise InputError(f"{path} is cut short or damaged ({error}). Get a fresh copy.") from error


class _ZstdFrames(io.RawIOBase):
    """The library's own reader takes a file that is cut short for one that has ended."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._frame = zstandard.ZstdDecompressor().decompressobj()
        self._ready = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._ready:
            # Small reads bound what one call can expand to.
            packed = (self._frame.eof and self._frame.unused_data) or self._file.read(4096)
            if not packed and not self._frame.eof:
                raise EOFError("it ends in the middle of a frame")
            if not packed:
                return 0
            if self._frame.eof:
                self._frame = zstandard.ZstdDecompressor().decompressobj()
            self._ready = memoryview(self._frame.decompress(packed))
        size = min(len(buffer), len(self._ready))
        buffer[:size], self._ready = self._ready[:size], self._ready[size:]
        return size


def _checksum_and_sample(path: Path, progress: Progress) -> tuple[str, int, bytes]:
    """The SHA-256 of the unpacked bytes, about how many lines they have, and their first block past ASCII."""
    digest, size = hashlib.sha256(), path.stat().st_size
    done = lines = counted = 0
    non_ascii = b""
    with _unpacked(path) as stream:
        while block := stream.read(_BLOCK):
            digest.update(block)
            # UTF-16 without a byte order mark passes for ASCII, with a NUL in each letter.
            if not non_ascii and (not block.isascii() or (not done and b"\0" in block[:16])):
                non_ascii = block
            done += len(block)
            if lines < SAMPLE_ROWS:
                lines, counted = lines + block.count(b"\n"), done
            if done > max(4 * MAX_ROW_BYTES, size * MAX_EXPANSION):
                raise InputError(f"{path} unpacks to over {MAX_EXPANSION} times its size. Unpack it first.")
            progress(f"Checking {path.name}", done, size if done <= size else 0)
    return digest.hexdigest(), lines * done // max(counted, 1), non_ascii


def _whole(path: Path) -> bytes:
    with _unpacked(path) as stream:
        data = stream.read(MAX_WHOLE_BYTES + 1)
    if len(data) > MAX_WHOLE_BYTES:
        raise InputError(
            f"{path} is over {MAX_WHOLE_BYTES:,} bytes, which only JSON Lines, CSV and Parquet may be. "
            "Convert or split it."
        )
    return data


def _encoding_of(sample: bytes, path: Path) -> str:
    import chardet

    found = chardet.detect(
        sample, max_bytes=len(sample), prefer_superset=True, exclude_encodings=_NEVER_SAVED
    )
    if not found["encoding"]:
        raise InputError(f"{path} is none of JSON, JSON Lines, CSV, TSV, a workbook and Parquet.")
    return "utf-8" if found["encoding"] == "UTF-8-SIG" else found["encoding"]


def _json_value(data: Any) -> Any:
    try:
        return decode_json(data)
    except ValueError:
        # Python and pandas write NaN, which strict JSON lacks. This reader also names line and column.
        text = data if isinstance(data, str) else bytes(data).decode()
        value = json.loads(text.lstrip("\ufeff"), parse_float=Numeral, parse_constant=lambda _: None)
        # It lets half of a character through, which fails here.
        text_of([value])
        return value


def _json_row(entry: Any) -> Row | RowError:
    try:
        row = entry if isinstance(entry, dict) else _json_value(entry)
    except RecursionError:
        return RowError("it is nested too deeply")
    except UnicodeDecodeError:
        return RowError("it is not UTF-8, unlike the rows before it")
    except UnicodeEncodeError:
        return RowError("it holds half of a character (a lone surrogate)")
    except ValueError as error:
        return RowError(f"it is not valid JSON ({str(error).replace('line 1 ', '')})")
    return row if isinstance(row, dict) else RowError("it is not an object with named fields")


def _json_entries(data: bytes, encoding: str, path: Path) -> list[Any]:
    """The rows of a JSON document: an array's entries stay undecoded until they are read."""
    import msgspec

    try:
        data = data.removeprefix(codecs.BOM_UTF8) if encoding == "utf-8" else data.decode(encoding).encode()
        try:
            return msgspec.json.decode(data, type=list[msgspec.Raw])
        except msgspec.DecodeError:
            document = _json_value(data)
    except RecursionError as error:
        raise InputError(f"{path} is nested too deeply.") from error
    except ValueError as error:
        raise InputError(f"{path} is not valid JSON: {error}.") from error
    if isinstance(document, dict):
        lists = [key for key, value in document.items() if isinstance(value, list)]
        wrapped = [key for key in lists if key.lower() in _WRAPPERS or len(document) == 1]
        is_a_row = not document.keys().isdisjoint(field_names()["prompt"])
        document = document[wrapped[0]] if len(wrapped) == 1 and not is_a_row else [document]
    if not isinstance(document, list):
        raise InputError(f"{path} holds one JSON value, and no rows.")
    return [entry if isinstance(entry, dict) else "null" for entry in document]


def _parquet(path: Path, digest: str) -> Table:
    import pyarrow
    from pyarrow.parquet import ParquetFile

    @contextmanager
    def opened() -> Iterator[Any]:
        with _unpacked(path) as stream:
            try:
                yield ParquetFile(stream if stream.seekable() else io.BytesIO(_whole(path)))
            except (pyarrow.ArrowException, OSError, UnicodeDecodeError) as error:
                raise InputError(f"{path} is a damaged Parquet file ({error}). Get a fresh copy.") from error

    def rows() -> Rows:
        with opened() as file:
            batches = file.iter_batches(batch_size=BATCH_ROWS)
            yield from enumerate((row for batch in batches for row in batch.to_pylist()), 1)

    with opened() as file:
        return Table(str(path), digest, "Parquet", rows, size=file.metadata.num_rows)
