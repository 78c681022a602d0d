"""The SQLite connection: its schema, its settings, and its errors in the user's words."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from prefdesk.errors import BusyPackError, DamagedPackError, PackError, Remedy
from prefdesk.records.codec import MAX_RECORD_BYTES

APPLICATION_ID = int.from_bytes(b"PREF")
FORMAT_VERSION = 1
PAGE_SIZE = 16384
BUSY_SECONDS = 30.0

SCHEMA = (
    "CREATE TABLE record(seq INTEGER PRIMARY KEY, id BLOB NOT NULL UNIQUE, kind TEXT NOT NULL, body)",
    "CREATE INDEX record_kind ON record(kind)",
    "CREATE TABLE meta(key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID",
    "CREATE TABLE draft(task TEXT PRIMARY KEY, body TEXT NOT NULL) WITHOUT ROWID",
)

Mode = Literal["mode=ro", "mode=rw", "mode=ro&immutable=1"]


class HotJournalError(PackError):
    """A write was cut short, and its journal still lies beside the pack."""


def journal_of(path: Path) -> Path:
    real = path.resolve()
    return real.with_name(real.name + "-journal")


def connect(path: Path, mode: Mode, busy_seconds: float = BUSY_SECONDS) -> sqlite3.Connection:
    # SQLite refuses a host in a URI, so a Windows share goes into the path.
    address = re.sub(r"^file://(?=[^/])", "file:////", path.resolve().as_uri())
    db = sqlite3.connect(
        f"{address}?{mode}", uri=True, timeout=busy_seconds, isolation_level=None, check_same_thread=False
    )
    try:
        # The spare page is for the row's other columns.
        db.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_RECORD_BYTES + PAGE_SIZE)
        db.executescript(
            "PRAGMA trusted_schema=OFF; PRAGMA cell_size_check=ON; PRAGMA mmap_size=0;"
            "PRAGMA secure_delete=ON; PRAGMA synchronous=EXTRA; PRAGMA fullfsync=ON;"
        )
    except BaseException:
        db.close()
        raise
    return db


def create_schema(db: sqlite3.Connection) -> None:
    # A new file is renamed into place only when it is complete, so it needs no journal on disk.
    db.executescript(
        f"PRAGMA page_size={PAGE_SIZE}; PRAGMA journal_mode=MEMORY; BEGIN;"
        f"PRAGMA application_id={APPLICATION_ID}; PRAGMA user_version={FORMAT_VERSION};" + ";".join(SCHEMA)
    )


def check_schema(db: sqlite3.Connection, path: Path) -> None:
    if db.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise PackError(f"{path} is not a prefdesk pack.")
    version = db.execute("PRAGMA user_version").fetchone()[0]
    if version > FORMAT_VERSION:
        raise PackError(
            f"{path} has format version {version}, and this prefdesk reads version {FORMAT_VERSION}. "
            "Install a newer prefdesk."
        )
    # A view or a trigger in a table's place would run the sender's SQL.
    found = {sql for (sql,) in db.execute("SELECT sql FROM sqlite_schema WHERE sql IS NOT NULL")}
    if version != FORMAT_VERSION or found != set(SCHEMA):
        raise DamagedPackError(path, "its tables are not those of a pack")
    if db.execute("PRAGMA journal_mode").fetchone()[0] == "wal":
        raise DamagedPackError(path, "another program has switched it to write-ahead logging")


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn SQLite's errors into ones that say what happened to which pack."""
    try:
        yield
    except sqlite3.ProgrammingError:
        raise
    except sqlite3.Error as error:
        raise _explanation(path, getattr(error, "sqlite_errorname", ""), str(error)) from error
    except UnicodeDecodeError as error:
        raise DamagedPackError(path, "it holds text that is not UTF-8") from error


def _explanation(path: Path, name: str, detail: str) -> PackError:
    if name == "SQLITE_READONLY_ROLLBACK":
        return HotJournalError(f"A write to {path} was cut short. Open it again to recover.")
    if name.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
        return BusyPackError(f"{path} is in use by another program. Try again when that has finished.")
    if name == "SQLITE_NOTADB":
        return PackError(f"{path} is not a prefdesk pack.", Remedy("If it once was", command="salvage"))
    causes = {
        "SQLITE_FULL": "the disk is full. Free some space and try again",
        "SQLITE_READONLY_DBMOVED": "it was moved or deleted while it was open",
        "SQLITE_READONLY": "the file or its folder is read-only",
        "SQLITE_CANTOPEN": "it cannot be opened. Check the permissions of the file and its folder",
        "SQLITE_IOERR": "the disk reported an error. It may be full or disconnected",
    }
    for prefix, cause in causes.items():
        if name.startswith(prefix):
            return PackError(f"Cannot use {path}: {cause}. Nothing was changed.")
    return DamagedPackError(path, detail)
