"""An open pack: read records, add records, keep drafts."""

import re
import sqlite3
from collections.abc import Collection, Container, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import chain, islice
from pathlib import Path
from threading import Lock
from typing import NamedTuple, Self, TypeVar

import msgspec

from prefdesk.errors import DamagedPackError, PackError
from prefdesk.files import StrPath, written_beside
from prefdesk.pack import database
from prefdesk.pack.bodies import ZSTD_MAGIC, Body, BodyError, packed, unpacked
from prefdesk.pack.seal import Role, Seal, compute_seal, extended_seal, last_seq, read_seal, write_seal
from prefdesk.records.base import Id, Record
from prefdesk.records.codec import ERASABLE_KINDS, Encoded, canonical, decoder, encode, short
from prefdesk.records.parts import in_parts

R = TypeVar("R", bound=Record)
Row = tuple[int, bytes, bytes | None]
"""A record as it is stored, unchecked: seq, id and body."""
Values = tuple[bytes | bytearray, str, Body | bytearray]
"""A record as it is inserted: id, kind and body."""

# Reading in chunks lets go of the lock often enough for another program's saves to get through.
CHUNK_ROWS = 2000
BULK_CACHE_KIB, SMALL_CACHE_KIB = 256 * 1024, 16 * 1024
# Sealing goes through every id. Up to this many records, that takes no longer than a commit.
SEALED_AT_ONCE = 20_000
_IDS_PER_QUERY, _ROWS_PER_INSERT, _FEW_NEEDLES = 500, 50, 16
_INSERT = "INSERT OR IGNORE INTO record(id, kind, body) VALUES "
_IN_RUN = "WHERE kind = ? AND seq > ? AND seq <= ? ORDER BY seq LIMIT ?"
_CHUNK = f"SELECT seq, ifnull(CAST(id AS BLOB), x''), CAST(body AS BLOB) FROM record {_IN_RUN}"


class Run(NamedTuple):
    """Rows of one kind from `after` a seq to the `last`."""

    after: int
    last: int
    rows: int


class Pack:
    """A `.prefpack` file, from `open_pack` or `create_pack`.

    Reads see the records that were there when it was opened or last written to, each checked against its id.
    """

    def __init__(self, path: Path, db: sqlite3.Connection, seal: Seal, *, writable: bool = False) -> None:
        self.path = path
        self.db = db
        self.seal = seal
        self.horizon = self._opened_at = last_seq(db)
        self.on_close = ExitStack()
        self._contents, self._writable, self._reading = seal, writable, Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Seal what was written past the seal. It raises only if that shows the pack to be damaged."""
        unsealed, self._writable = self._writable and self.horizon != self.seal.seq, False
        with self.on_close, closing(self.db):
            try:
                if unsealed:
                    self.reseal()
            except DamagedPackError:
                raise
            except PackError:
                pass  # Records past the seal are valid, and the next program to write seals them.

    @property
    def role(self) -> Role:
        return self.seal.role

    @property
    def revision(self) -> tuple[int, bytes]:
        """Differs once records were added or erased, and costs far less than the digest."""
        with database.explained(self.path):
            last = self.db.execute("SELECT id FROM record WHERE seq = ?", (self.horizon,)).fetchone()
        # The id tells a write from another of the same size that was rolled back.
        return self.horizon, last[0] if last else b""

    def contents(self) -> Seal:
        """The digest and the counts by kind, records past the seal included."""
        if self._contents.seq != self.horizon:
            with database.explained(self.path):
                self._contents = self._extended(self._contents)
        return self._contents

    def read(self, record_type: type[R]) -> Iterator[tuple[Id, R]]:
        """Each record of a type that has not been erased, in no meaningful order."""
        for chunk in self.chunks(record_type.kind):
            yield from self.decoded(chunk, record_type)

    def read_mentioning(self, record_type: type[R], ids: Iterable[Id]) -> Iterator[tuple[Id, R]]:
        """At least the records of a type that hold one of a few ids. It spares decoding the rest."""
        mentions = re.compile(
            b"|".join([b"^" + re.escape(ZSTD_MAGIC), *(id_.encode() for id_ in ids)])
        ).search
        for chunk in self.chunks(record_type.kind):
            yield from self.decoded([row for row in chunk if row[2] and mentions(row[2])], record_type)

    def rows_holding(self, kind: str, needles: Collection[bytes], at_once: int = CHUNK_ROWS) -> Iterator[Row]:
        """The rows, compressed ones too, whose bytes hold one of a few needles. All rows are checked."""
        return (
            (seq, id_, body)
            for chunk in self.chunks(kind, at_once)
            for seq, id_, body in chunk
            if body is None or any(map(self._unpacked(kind, id_, body).__contains__, needles))
        )

    def rows_where(
        self, kind: str, values: Collection[str], *, always: str = "", maybe: str = ""
    ) -> list[Row]:
        """At least the rows in which a field has one of these values, which are of one length.

        Every record has the field `always`, and some have `maybe`. SQLite looks at the stored text, which
        spares decoding the rest. Half of a value is enough, so that a damaged row is found and then fails its
        hash.
        """
        wanted = [canonical(value).decode() for value in values]
        length = max(map(len, wanted), default=0)
        half = length // 2 if length > 64 else 0
        tests = [f"instr(body, '\"{always}\":') = 0"] if always else []
        for field in filter(None, (always, maybe)):
            for start, size in ((0, half), (half, length - half)) if half else ((0, length),):
                at = f"instr(body, '\"{field}\":') + {len(field) + 3 + start}"
                known = f"SELECT substr(value, {start + 1}, {size}) FROM json_each(:wanted)"
                tests.append(f"substr(body, {at}, {size}) IN ({known})")
        query = (
            "SELECT seq, id, CAST(body AS BLOB) FROM record WHERE kind = :kind AND seq > :after "
            f"AND seq <= :last AND (typeof(body) = 'blob' OR {' OR '.join(tests)})"
        )
        given, needles = (
            {"kind": kind, "wanted": canonical(wanted).decode()},
            [each.encode() for each in wanted],
        )
        halves = [part for each in needles for part in (each[:half], each[half:]) if part]
        found: list[tuple[int, bytes, bytes]] = []
        for run, stored in self.runs(kind, columns=("body",)):
            # Searching a run's bytes for a few values is several times as fast as testing its rows.
            if (
                len(halves) > _FEW_NEEDLES
                or not stored
                or any(map(stored[0].__contains__, [ZSTD_MAGIC, *halves]))
            ):
                with database.explained(self.path):
                    found += self.db.execute(query, given | {"after": run.after, "last": run.last})
        return [
            row
            for row in found
            if not row[2].startswith(ZSTD_MAGIC)
            or any(map(self._unpacked(kind, row[1], row[2]).__contains__, needles))
        ]

    def rows(self, ids: Iterable[Id]) -> list[Row]:
        """The rows of those of these records that are in the pack."""
        query = "SELECT seq, id, CAST(body AS BLOB) FROM record WHERE id IN ({})"
        return [
            row
            for some in in_parts([bytes.fromhex(record) for record in set(ids)], _IDS_PER_QUERY)
            for row in self._fetch(query.format(",".join("?" * len(some))), *some)
        ]

    def rows_at(self, seqs: Iterable[int]) -> list[Row]:
        """The rows at these `seq`, in stored order, which is several times as fast as by id."""
        query = "SELECT seq, id, CAST(body AS BLOB) FROM record WHERE seq IN (SELECT value FROM json_each(?))"
        return self._fetch(query, canonical(list(seqs)).decode())

    def read_rows(self, seqs: Iterable[int], record_type: type[R]) -> Iterator[tuple[Id, R]]:
        """The records of `rows_at`, a few at a time."""
        for some in in_parts(sorted(set(seqs)), CHUNK_ROWS):
            yield from self.decoded(self.rows_at(some), record_type)

    def ids_starting(self, kind: str, prefix: str) -> set[Id]:
        """The ids of one kind that start with these hex digits."""
        bounds = [bytes.fromhex(prefix.ljust(64, digit)) for digit in "0f"]
        query = "SELECT id FROM record WHERE id BETWEEN ? AND ? AND +kind = ?"
        with database.explained(self.path):
            return {record.hex() for (record,) in self.db.execute(query, (*bounds, kind))}

    def ids_after(self, horizon: int) -> list[Id]:
        """The records that were added since the pack had that horizon, in order."""
        query = "SELECT id FROM record WHERE seq > ? AND seq <= ? ORDER BY seq"
        with database.explained(self.path):
            return [record.hex() for (record,) in self.db.execute(query, (horizon, self.horizon))]

    def ids(self, kind: str) -> set[Id]:
        return {record.hex() for chunk in self.chunks(kind) for _, record, _ in chunk}

    def all_ids(self) -> set[bytes]:
        """Every id that goes into the digest or the seal. It reads no record."""
        with database.explained(self.path):
            return set(chain.from_iterable(self.db.execute("SELECT id FROM record ORDER BY id")))

    def get_many(self, ids: Iterable[Id], record_type: type[R]) -> dict[Id, R]:
        """The records with these ids, less those that are absent or erased."""
        return dict(self.decoded(self.rows(ids), record_type))

    def get(self, record: Id, record_type: type[R]) -> R:
        """A record that another one refers to, and that cannot be erased."""
        found = self.get_many([record], record_type)
        if record not in found:
            raise self.damaged(f"the {record_type.kind} {short(record)} is missing")
        return found[record]

    def holds(self, ids: Iterable[Id], *, erased: bool = True) -> set[Id]:
        """Those of the ids that are in the pack; with `erased=False`, only those that still have a body."""
        held: set[Id] = set()
        having = "" if erased else "AND typeof(body) != 'null'"
        with database.explained(self.path):
            for some in in_parts(sorted(map(bytes.fromhex, ids)), _IDS_PER_QUERY):
                query = f"SELECT id FROM record WHERE id IN ({','.join('?' * len(some))}) {having}"
                held.update([record.hex() for (record,) in self.db.execute(query, some)])
        return held

    @contextmanager
    def transaction(self, *, seal: bool = True) -> Iterator[None]:
        """All of the block's writes are on disk when it ends, or none. An inner one joins the outer.

        A small write to a large pack, or any without `seal`, stays past the seal until the pack is closed.
        """
        if self.db.in_transaction:
            yield
            return
        before = self.seal, self._contents, self.horizon
        with database.explained(self.path):
            try:
                if seal:
                    self.limit_cache(BULK_CACHE_KIB)
                self.db.execute("BEGIN IMMEDIATE")
                start = last_seq(self.db)
                if start < self.horizon:
                    raise self.damaged("it has lost records since it was opened")
                self.horizon = start
                yield
                if seal and (self.horizon <= SEALED_AT_ONCE or self.horizon - start >= CHUNK_ROWS):
                    self.reseal()
                self.db.execute("COMMIT")
            except BaseException:
                self.seal, self._contents, self.horizon = before
                self._abandon()
                raise

    def reseal(self) -> None:
        """Take the records past the seal into it, unless that would hide a loss."""
        with self.transaction(seal=False):
            # Another program may have sealed since this one opened the pack.
            stored = read_seal(self.db)
            if stored is None:
                raise self.damaged("its seal is missing or broken")
            if stored != self.seal or stored.seq == self.horizon:
                self._contents = stored
            self.seal = self.contents()
            if self.seal != stored:
                write_seal(self.db, self.seal)

    @contextmanager
    def savepoint(self) -> Iterator[None]:
        """If the block fails, its writes are undone and the transaction around it goes on."""
        with self.transaction():
            before = self.seal, self._contents, self.horizon
            self.db.execute("SAVEPOINT attempt")
            try:
                yield
            except BaseException:
                self.seal, self._contents, self.horizon = before
                # After a full disk, SQLite has already rolled the whole transaction back.
                if self.db.in_transaction:
                    self.db.execute("ROLLBACK TO attempt")
                raise
            finally:
                if self.db.in_transaction:
                    self.db.execute("RELEASE attempt")

    def add(self, records: Iterable[Record | Encoded]) -> int:
        """Add records, and count those that were new. An erased record stays erased."""
        encoded = (record if isinstance(record, tuple) else encode(record) for record in records)
        return self.insert(map(newly_inserted, encoded))

    def copy_from(self, source: "Pack", kind: str, ids: Collection[Id] | None = None) -> int:
        """Add another pack's records of one kind, or the given ones among them, byte for byte."""
        return self.insert(
            source._checked(kind, record, body)
            for chunk in source.chunks(kind)
            for _, record, body in chunk
            if ids is None or record.hex() in ids
        )

    def copies(self, ids: Iterable[bytes], checked: Container[str] = ()) -> Iterator[Values]:
        """These records in the order given, for other packs to `insert`. Kinds not yet `checked` are now."""
        for id_, kind, body in self._rows(ids):
            yield as_inserted(kind, id_, body) if kind in checked else self._checked(kind, id_, body)

    def encoded(self, ids: Iterable[Id]) -> Iterator[Encoded]:
        """The canonical bytes of these records, in the order given."""
        for id_, kind, body in self._rows(map(bytes.fromhex, ids)):
            yield Encoded(id_.hex(), kind, body and self._unpacked(kind, id_, body))

    def erase(self, ids: Iterable[Id]) -> None:
        """Remove bodies for good. The caller adds the redaction that accounts for them."""
        with self.transaction():
            rows = [(bytes.fromhex(record),) for record in ids]
            self.db.executemany("UPDATE record SET body = NULL WHERE id = ?", rows)

    def vacuum(self) -> None:
        with database.explained(self.path):
            try:
                self.db.execute("VACUUM")
            finally:
                self._abandon()

    def drafts(self) -> dict[str, str]:
        with database.explained(self.path):
            return dict(self.db.execute("SELECT task, body FROM draft"))

    def set_draft(self, task: str, body: str | None) -> None:
        """Keep a half-written answer, or drop it with None. Drafts are outside the digest and the seal."""
        with self.transaction(seal=False):
            if body is None:
                self.db.execute("DELETE FROM draft WHERE task = ?", (task,))
            else:
                self.db.execute("INSERT OR REPLACE INTO draft VALUES (?, ?)", (task, body))

    def limit_cache(self, kib: int) -> None:
        """Let SQLite keep so much of the file in memory. Work by id is quickest if the index of ids fits."""
        with database.explained(self.path):
            self.db.execute(f"PRAGMA cache_size=-{kib}")

    def damaged(self, problem: str) -> DamagedPackError:
        return DamagedPackError(self.path, problem)

    def insert(self, rows: Iterable[Values], at_once: int = _ROWS_PER_INSERT) -> int:
        """Add rows in the order given, and count the new ones. `sqlite3` binds a bytearray fastest."""
        added, waiting = 0, iter(rows)
        with self.transaction(), database.explained(self.path):
            while some := list(islice(waiting, at_once)):
                # A prepared statement keeps its last values, so there are few of them.
                for part in [some] if len(some) == at_once else in_parts(some, 8):
                    statement = _INSERT + ",".join(["(?, ?, ?)"] * len(part))
                    added += self.db.execute(statement, list(chain.from_iterable(part))).rowcount
            self.horizon = last_seq(self.db)
        return added

    def _extended(self, old: Seal) -> Seal:
        if self.horizon - old.seq < CHUNK_ROWS:
            # Going through every id would fill a large cache for nothing.
            self.limit_cache(SMALL_CACHE_KIB)
        # Rows are numbered without gaps, which shows the loss of one that no seal has counted yet.
        since = max(old.seq, self._opened_at)
        query = "SELECT count(*) FROM record WHERE seq > ? AND seq <= ?"
        unbroken = self.db.execute(query, (since, self.horizon)).fetchone()[0] == self.horizon - since
        if not unbroken or (seal := extended_seal(self.db, old, self.horizon)) is None:
            raise self.damaged("its records do not match its seal")
        return seal

    def _abandon(self) -> None:
        with suppress(sqlite3.Error):
            self.db.rollback()
        # After a failed write the journal stays hot until the next read plays it back.
        with suppress(sqlite3.Error):
            if database.journal_of(self.path).exists():
                self.db.execute("PRAGMA schema_version")

    def chunks(self, kind: str, rows: int = CHUNK_ROWS) -> Iterator[list[Row]]:
        """The rows of one kind, in stored order."""
        after, seen, horizon = 0, 0, self.horizon
        while chunk := self._fetch(_CHUNK, kind, after, horizon, rows):
            if chunk[-1][0] <= after:
                raise self.damaged("its index is out of order")
            after, seen = chunk[-1][0], seen + len(chunk)
            yield chunk
        self._require_count(kind, seen)

    def runs(
        self, kind: str, rows: int = CHUNK_ROWS, columns: Sequence[str] = ("seq", "id", "body")
    ) -> Iterator[tuple[Run, list[bytes]]]:
        """The `chunks` with all their bytes, if SQLite can join them: a quicker way to see any change."""
        joined = (f"ifnull(CAST(group_concat({each}, '') AS BLOB), x'')" for each in columns)
        chunk = f"SELECT {', '.join({'seq', *columns})} FROM record {_IN_RUN}"
        query = f"SELECT max(seq), count(*), {', '.join(joined)} FROM ({chunk})"
        # An older SQLite cuts what it joins at the first zero byte.
        is_whole = self._fetch("SELECT CAST(group_concat(x'00', '') AS BLOB) > x''")[0][0]
        after, seen, horizon = 0, 0, self.horizon
        while True:
            with self._reading, database.explained(self.path):
                try:
                    found = self.db.execute(query, (kind, after, horizon, rows)).fetchone()
                except sqlite3.DataError:
                    # Joined, they are longer than a record may be.
                    if rows := rows // 2:
                        continue
                    raise
            last, count, *stored = found
            if not count:
                return self._require_count(kind, seen)
            if last <= after:
                raise self.damaged("its index is out of order")
            yield Run(after, last, count), stored if is_whole else []
            after, seen = last, seen + count

    def rows_of(self, kind: str, run: Run) -> list[Row]:
        return self._fetch(_CHUNK, kind, run.after, run.last, run.rows)

    def _fetch(self, query: str, *values: object) -> list[Row]:
        # A report reads from two threads, which would otherwise share one prepared statement.
        with self._reading, database.explained(self.path):
            return self.db.execute(query, values).fetchall()

    def _require_count(self, kind: str, seen: int) -> None:
        if seen < self.seal.counts.get(kind, 0):
            raise self.damaged(f"it has fewer {kind} records than its seal counts")

    def _rows(self, ids: Iterable[bytes]) -> Iterator[tuple[bytes, str, bytes | None]]:
        for some in in_parts(list(ids), _IDS_PER_QUERY):
            query = (
                f"SELECT id, kind, CAST(body AS BLOB) FROM record WHERE id IN ({','.join('?' * len(some))})"
            )
            with database.explained(self.path):
                found = {row[0]: row for row in self.db.execute(query, some)}
            for id_ in some:
                if id_ not in found:
                    raise self.damaged(f"the record {short(id_.hex())} is missing")
                yield found[id_]

    def decoded(self, rows: list[Row], record_type: type[R]) -> list[tuple[Id, R]]:
        decode = decoder(record_type).decode
        try:
            found = [(id_.hex(), decode(unpacked(id_, body))) for _, id_, body in rows if body is not None]
        except BodyError as error:
            raise self.damaged(f"a {record_type.kind} record {error}") from error
        except (msgspec.DecodeError, RecursionError, UnicodeDecodeError) as error:
            raise self.damaged(f"a {record_type.kind} record is malformed ({error})") from error
        if len(found) < len(rows) and record_type.kind not in ERASABLE_KINDS:
            raise self.damaged(f"a {record_type.kind} record has lost its body")
        return found

    def _unpacked(self, kind: str, record: bytes, body: bytes) -> bytes:
        try:
            return unpacked(record, body)
        except BodyError as error:
            raise self.damaged(f"a {kind} record {error}") from error

    def _checked(self, kind: str, record: bytes, body: bytes | None) -> Values:
        if body is not None:
            self._unpacked(kind, record, body)
        return as_inserted(kind, record, body)


def newly_inserted(record: Encoded) -> Values:
    return bytearray.fromhex(record.id), record.kind, packed(record.kind, record.data)


def as_inserted(kind: str, id_: bytes, body: bytes | None) -> Values:
    """A stored record that has been checked, for another pack to `insert`."""
    if body is None:
        return bytearray(id_), kind, None
    return bytearray(id_), kind, bytearray(body) if body.startswith(ZSTD_MAGIC) else body.decode()


def connect_pack(
    file: Path, mode: database.Mode, *, named: Path, busy_seconds: float = database.BUSY_SECONDS
) -> Pack:
    """Open `file` as it is, with no thought for a journal. Messages call it `named`."""
    with database.explained(named), ExitStack() as on_failure:
        db = database.connect(file, mode, busy_seconds)
        on_failure.callback(db.close)
        # One read transaction, so that another program's commit cannot fall between the seal and its rows.
        db.execute("BEGIN")
        database.check_schema(db, named)
        seal = read_seal(db)
        if seal is None:
            raise DamagedPackError(named, "its seal is missing or broken")
        pack = Pack(named, db, seal, writable=mode == "mode=rw")
        db.execute("COMMIT")
        on_failure.pop_all()
    return pack


@contextmanager
def create_pack(path: StrPath, role: Role = "project", *, overwrite: bool = False) -> Iterator[Pack]:
    """A new pack, which appears at `path`, sealed, only if the block succeeds."""
    target = Path(path)
    with (
        written_beside(target, overwrite=overwrite) as partial,
        database.explained(target),
        closing(database.connect(partial, "mode=rw")) as db,
    ):
        database.create_schema(db)
        pack = Pack(target, db, compute_seal(db, role, 0))
        pack.limit_cache(BULK_CACHE_KIB)
        yield pack
        pack.seal = compute_seal(db, role, pack.horizon)
        write_seal(db, pack.seal)
        db.execute("COMMIT")
