"""The digest that names a pack's content, and the seal that shows nothing has gone missing."""

import sqlite3
from collections import Counter
from hashlib import sha256
from typing import Literal

import msgspec

from prefdesk.records.base import Count
from prefdesk.records.codec import RELEASE_KINDS, canonical

Role = Literal["project", "blinded"]


class Seal(msgspec.Struct, frozen=True):
    """What a pack held up to row `seq`, when it was last sealed."""

    role: Role
    seq: Count
    digest: str
    counts: dict[str, Count]
    hash: str = ""


def last_seq(db: sqlite3.Connection) -> int:
    return int(db.execute("SELECT ifnull(max(seq), 0) FROM record").fetchone()[0])


def compute_seal(db: sqlite3.Connection, role: Role, seq: int) -> Seal:
    rows = db.execute("SELECT CAST(kind AS TEXT), count(*) FROM record WHERE +seq <= ? GROUP BY kind", (seq,))
    counts = {str(kind): count for kind, count in rows}
    digest, releases = sha256(), _release_ids(db, seq)
    for first_bytes in _stretches(seq):
        digest.update(_joined_ids(db, first_bytes, seq, releases))
    return _bound(db, Seal(role, seq, digest.hexdigest(), counts))


def extended_seal(db: sqlite3.Connection, old: Seal, seq: int) -> Seal | None:
    """The seal up to a later row, or None if the records no longer match the old one.

    One pass over the ids gives both digests. The old counts are carried over, so they hide no loss either.
    """
    later = "FROM record NOT INDEXED WHERE seq > ? AND seq <= ?"
    added = db.execute(f"SELECT CAST(kind AS TEXT), count(*) {later} GROUP BY 1", (old.seq, seq))
    counts = Counter(old.counts) + Counter({str(kind): count for kind, count in added})
    starts = db.execute(f"SELECT DISTINCT hex(substr(id, 1, 1)) {later} LIMIT 256", (old.seq, seq))
    grown = set(bytes.fromhex("".join(start for (start,) in starts)))
    before, after, releases = sha256(), sha256(), _release_ids(db, seq)
    for first_bytes in _stretches(seq):
        before.update(ids := _joined_ids(db, first_bytes, old.seq, releases))
        after.update(ids if grown.isdisjoint(first_bytes) else _joined_ids(db, first_bytes, seq, releases))
    if before.hexdigest() != old.digest or _bound(db, old) != old:
        return None
    return _bound(db, Seal(old.role, seq, after.hexdigest(), dict(sorted(counts.items()))))


def read_seal(db: sqlite3.Connection) -> Seal | None:
    """The stored seal, unless it is missing or contradicts itself. Its digest is not recomputed."""
    meta = dict(db.execute("SELECT key, CAST(value AS TEXT) FROM meta"))
    try:
        seal = msgspec.json.decode(meta.get("seal") or "", type=Seal)
    except (msgspec.DecodeError, RecursionError):
        return None
    whole = seal.role == meta.get("role") and seal.seq <= last_seq(db) and _bound(db, seal) == seal
    return seal if whole else None


def write_seal(db: sqlite3.Connection, seal: Seal) -> None:
    rows = [("role", seal.role), ("seal", canonical(seal).decode())]
    db.executemany("INSERT OR REPLACE INTO meta VALUES (?, ?)", rows)


def _stretches(rows: int) -> list[range]:
    """All ids, cut by their first byte into stretches of a few thousand."""
    step = max(1, 256 // (1 + rows // 2000))
    return [range(start, min(start + step, 256)) for start in range(0, 256, step)]


def _joined_ids(db: sqlite3.Connection, first_bytes: range, seq: int, releases: list[bytes]) -> bytes:
    # In hex, because SQLite leaves text with a zero byte undefined. The plus keeps it on the sorted index.
    query = "SELECT ifnull(group_concat(hex(id), ''), '') FROM record WHERE id BETWEEN ? AND ? AND +seq <= ?"
    bounds = bytes([first_bytes[0]]), bytes([first_bytes[-1]]) + b"\xff" * 32
    ids = bytes.fromhex(db.execute(query, (*bounds, seq)).fetchone()[0])
    for release in releases:
        if release and release[0] in first_bytes:
            ids = ids.replace(release, b"")
    return ids


def _release_ids(db: sqlite3.Connection, seq: int) -> list[bytes]:
    query = "SELECT id FROM record WHERE kind IN (?, ?) AND seq <= ? AND typeof(id) = 'blob'"
    return sorted(record for (record,) in db.execute(query, (*RELEASE_KINDS, seq)))


def _bound(db: sqlite3.Connection, seal: Seal) -> Seal:
    facts = canonical({"counts": seal.counts, "digest": seal.digest, "role": seal.role, "seq": seal.seq})
    return msgspec.structs.replace(
        seal, hash=sha256(facts + b"".join(_release_ids(db, seal.seq))).hexdigest()
    )
