"""Records as columns, block by block, with large blocks kept in the user's cache folder.

A block is named by a hash of its stored bytes, so a damaged, erased or new row simply misses.
"""

import io
import shutil
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple
from zlib import crc32

import polars as pl
from platformdirs import user_cache_path

from prefdesk.pack.file import CHUNK_ROWS, Pack, Row, Run
from prefdesk.progress import Progress
from prefdesk.records.base import Record
from prefdesk.version import VERSION

BLOCK_CHUNKS, BLOCK_BYTES = 16, 16 * 2**20
# A smaller block is decoded as fast as a file is opened.
SMALLEST_KEPT_BYTES = 128 * 2**10
MOST_KEPT_BYTES = 2 * 2**30


class Layout(NamedTuple):
    """How one kind of record becomes columns, none of which may hold users' text.

    `columns` gets each record's seq, id and content. Raise `revision` when it comes to give other values.
    """

    record: type[Record]
    columns: Callable[[Sequence[int], Sequence[bytes], Sequence[Any]], pl.DataFrame]
    chunk_rows: int = CHUNK_ROWS
    revision: int = 1

    def decode(self, pack: Pack, rows: list[Row]) -> pl.DataFrame:
        records = [record for _, record in pack.decoded(rows, self.record)]
        kept = rows if len(records) == len(rows) else [row for row in rows if row[2] is not None]
        return self.columns([row[0] for row in kept], [row[1] for row in kept], records)


def read_columns(pack: Pack, layout: Layout, progress: Progress) -> pl.DataFrame:
    """Every record of a kind that has not been erased, in stored order."""
    frames, done = [empty := layout.decode(pack, [])], 0
    kind, salt = layout.record.kind, f"{VERSION} {layout.revision} {empty.schema}"
    for name, runs in _blocks(pack, layout, salt):
        progress(f"Reading {kind.replace('_', ' ')}s", done, pack.seal.counts.get(kind, 0))
        done += sum(run.rows for run in runs)
        frame = _load(name) if name else None
        if frame is None:
            frame = pl.concat([layout.decode(pack, pack.rows_of(kind, run)) for run in runs], rechunk=True)
            if name:
                _keep(name, frame)
        frames.append(frame)
    return pl.concat(frames, rechunk=True)


def purge_cache() -> None:
    """A block holds no text, but it does hold lengths and hashes of texts."""
    shutil.rmtree(_folder(), ignore_errors=True)


def _blocks(pack: Pack, layout: Layout, salt: str) -> Iterator[tuple[str | None, list[Run]]]:
    """Each block's name, unless it is not to be kept, and its rows."""
    kind = layout.record.kind
    waiting = pack.runs(kind, layout.chunk_rows)
    # One run is hashed while the next is read.
    with ThreadPoolExecutor(1) as thread:
        while True:
            digest, size, runs = sha256(salt.encode()), 0, list[Run]()
            while len(runs) < BLOCK_CHUNKS and size < BLOCK_BYTES and (found := next(waiting, None)):
                run, stored = found
                runs.append(run)
                size += sum(map(len, stored))
                for part in stored:
                    thread.submit(digest.update, part)
            if not runs:
                return
            name = f"{kind}-{thread.submit(digest.hexdigest).result()}"
            yield name if size > SMALLEST_KEPT_BYTES else None, runs


def _folder() -> Path:
    return user_cache_path("prefdesk", appauthor=False) / "columns"


def _load(name: str) -> pl.DataFrame | None:
    with suppress(OSError), (path := _folder() / name).open("rb", buffering=0) as file:
        checksum, data = file.read(4), file.read()
        # Nothing else would notice a flipped bit, or a file that is still being written.
        if data and crc32(data).to_bytes(4) == checksum:
            path.touch()
            return pl.read_ipc(data)
    return None


def _keep(name: str, frame: pl.DataFrame) -> None:
    frame.write_ipc(buffer := io.BytesIO())
    with suppress(OSError):
        (folder := _folder()).mkdir(mode=0o700, parents=True, exist_ok=True)
        (folder / name).write_bytes(crc32(buffer.getbuffer()).to_bytes(4) + buffer.getbuffer())
        room = MOST_KEPT_BYTES
        for status, path in sorted(
            ((each.stat(), each) for each in folder.iterdir()), key=lambda e: -e[0].st_mtime
        ):
            if (room := room - status.st_size) < 0:
                path.unlink()
