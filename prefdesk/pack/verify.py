"""The full check of a pack: file structure, hashes, seal, references and limits."""

from collections.abc import Collection
from functools import cache, reduce
from operator import or_

import msgspec

from prefdesk.pack import database
from prefdesk.pack.bodies import BodyError, unpacked
from prefdesk.pack.file import BULK_CACHE_KIB, Pack, Row
from prefdesk.pack.seal import compute_seal
from prefdesk.progress import Progress, silent
from prefdesk.records.base import Id, Record
from prefdesk.records.codec import BLINDED_KINDS, ERASABLE_KINDS, KINDS, RECORD_TYPES, short
from prefdesk.records.decisions import Redaction, Ruling
from prefdesk.records.fit import judgment_misfit, listing_misfit, order_misfit
from prefdesk.records.types import (
    Assignment,
    AssignmentPart,
    DeliveryPart,
    Item,
    Judgment,
    Listing,
    Plan,
    Sitting,
)

MOST_PROBLEMS = 20
# Prose shrinks to about half. A pack that swells past both bounds is built to exhaust its reader.
FREE_EXPANSION_BYTES = 256 * 2**20
MAX_EXPANSION_RATIO = 50

# Each kind comes after those that it refers to, so most references can be checked at once.
_ORDER = (
    *("redaction", "rubric", "prompt", "response", "item", "generator", "listing", "annotator"),
    *("assignment_part", "assignment", "sitting", "note", "judgment", "delivery_part", "release_part"),
)
_TEXT_KINDS = ("prompt", "response")
# Of each kind of which a returned pack holds only copies, about so many are read.
SPOT_CHECKS = 64


@cache
def any_record() -> msgspec.json.Decoder[Record]:
    """Decodes a record of whatever kind it says it is."""
    return msgspec.json.Decoder(reduce(or_, RECORD_TYPES))


class _Bodies:
    """Decodes a pack's stored bodies, within the limit on how far they may swell."""

    def __init__(self, pack: Pack) -> None:
        query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        self.bytes_left = max(
            FREE_EXPANSION_BYTES, MAX_EXPANSION_RATIO * pack.db.execute(query).fetchone()[0]
        )
        self._decode = any_record().decode

    def decode(self, kind: str, id_: bytes, body: bytes) -> Record:
        data = unpacked(id_, body)
        self.bytes_left -= len(data)
        if self.bytes_left < 0:
            raise BodyError(
                f"takes the pack past the limit of {MAX_EXPANSION_RATIO} times its size when unpacked"
            )
        try:
            record = self._decode(data)
        except (msgspec.DecodeError, RecursionError, UnicodeDecodeError) as error:
            raise BodyError(f"is malformed ({error})") from error
        if record.kind != kind:
            raise BodyError(f"is a {record.kind} inside")
        return record


class Inspection:
    """The outcome of reading every record of a pack. It is whole if there are no `problems`."""

    def __init__(self, pack: Pack) -> None:
        self._bodies = _Bodies(pack)
        self.problems: list[str] = []
        self.ids: dict[str, set[Id]] = {kind: set() for kind in KINDS}
        self.erased: set[Id] = set()
        self._pack = pack
        self._redacted: set[Id] = set()
        self._awaited: set[tuple[str, Id]] = set()
        self._responses: dict[Id, int] = {}
        self._points: dict[Id, int] = {}
        self._tasks: dict[Id, int] = {}

    def _run(self, progress: Progress) -> None:
        db, seal = self._pack.db, self._pack.seal
        progress("Checking the file", 0, 0)
        # The check looks up every row in the indexes, which is slow unless they stay in memory.
        self._pack.limit_cache(BULK_CACHE_KIB // 2)
        # Hashes cannot see a damaged index, and `quick_check` does not compare indexes with their table.
        if (verdict := db.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
            self.problems.append(f"SQLite finds it broken ({verdict.splitlines()[-1]})")
            return
        if compute_seal(db, seal.role, seal.seq) != seal:
            self.problems.append("its records do not match its seal")
        kinds = [str(kind) for (kind,) in db.execute("SELECT DISTINCT CAST(kind AS TEXT) FROM record")]
        allowed = BLINDED_KINDS if seal.role == "blinded" else KINDS
        self.problems += [
            f"a {seal.role} pack cannot hold {kind!a} records" for kind in kinds if kind not in allowed
        ]
        done = 0
        for kind in (*_ORDER, *(kind for kind in KINDS if kind not in _ORDER)):
            for chunk in self._pack.chunks(kind) if kind in kinds else ():
                progress("Checking records", done := done + len(chunk), self._pack.horizon)
                self._check_chunk(kind, chunk)
                if self._must_stop():
                    return
        if not self._redacted.isdisjoint(self.ids["redaction"]):
            self.problems.append("a redaction claims to have erased another")
        missing = sorted((kind, id_) for kind, id_ in self._awaited if id_ not in self.ids[kind])
        self.problems += [f"the {kind} {short(id_)!a} is missing" for kind, id_ in missing[:MOST_PROBLEMS]]

    def _must_stop(self) -> bool:
        return len(self.problems) >= MOST_PROBLEMS or self._bodies.bytes_left < 0

    def _check_chunk(self, kind: str, chunk: list[Row]) -> None:
        self.ids[kind].update([id_.hex() for _, id_, _ in chunk])
        for _, id_, body in chunk:
            if problem := self._problem(kind, id_, body):
                self.problems.append(f"the {kind} {short(id_.hex())} {problem}")
                if self._must_stop():
                    return

    def _problem(self, kind: str, id_: bytes, body: bytes | None) -> str:
        is_redacted = bool(self._redacted) and id_.hex() in self._redacted
        if body is None:
            self.erased.add(id_.hex())
            accounted = is_redacted and kind in ERASABLE_KINDS
            return "" if accounted else "has lost its body, and no redaction says why"
        try:
            record = self._bodies.decode(kind, id_, body)
        except BodyError as error:
            return str(error)
        if is_redacted:
            return "is redacted but still has its body"
        return "" if kind in _TEXT_KINDS else self._relation_problem(id_.hex(), record)

    def _relation_problem(self, id_: Id, record: Record) -> str:
        for wanted, target in record.references():
            if target not in self.ids[wanted]:
                self._awaited.add((wanted, target))
        self._remember(id_, record)
        return f"is invalid: {misfit}" if (misfit := self._misfit(record)) else ""

    def _remember(self, id_: Id, record: Record) -> None:
        if type(record) is Item:
            self._responses[id_] = len(record.responses)
        elif type(record) is Sitting:
            self._points[id_] = record.points
        elif type(record) is AssignmentPart:
            self._tasks[id_] = len(record.tasks)
        elif type(record) is Assignment:
            self._tasks[id_] = record.size
        elif type(record) is Redaction:
            self._redacted.update(record.records)

    def _misfit(self, record: Record) -> str:
        try:
            if type(record) is Judgment:
                return judgment_misfit(record, self._responses[record.item], self._points[record.sitting])
            if type(record) is Item:
                in_order = list(record.responses) == sorted(record.responses)
                return "" if in_order else "its responses are not sorted by id"
            if type(record) is Listing:
                return listing_misfit(
                    record, self._responses[record.item], self._responses.get(record.parent, 0)
                )
            if isinstance(record, Ruling):
                return record.verdict.misfit(self._responses[record.target])
            return self._list_misfit(record)
        except KeyError:
            return "what it speaks of is missing"

    def _list_misfit(self, record: Record) -> str:
        match record:
            case AssignmentPart(tasks=tasks):
                shapes = {(task.shown, self._responses[task.item]) for task in tasks}
                return max((order_misfit(*shape) for shape in shapes), default="")
            case Assignment(parts=parts, size=size):
                whole = sum(self._tasks.get(part, 0) for part in set(parts)) == size and len(
                    set(parts)
                ) == len(parts)
                return "" if whole else "its size is not that of its parts"
            case Plan(assignment=assignment, purposes=purposes):
                places = [place for some in purposes.values() for place in some]
                fits = max(places, default=-1) < self._tasks[assignment] and len(set(places)) == len(places)
                return "" if fits else "it names a task twice, or one that was not assigned"
            case DeliveryPart(rows=rows, listings=listings, judgments=judgments):
                return "" if len(rows) == len(listings) == len(judgments) else "its lists differ in length"
        return ""


def inspect_pack(pack: Pack, progress: Progress = silent) -> Inspection:
    with database.explained(pack.path):
        inspection = Inspection(pack)
        inspection._run(progress)
    return inspection


def require_whole(pack: Pack, progress: Progress = silent) -> Inspection:
    """Inspect a pack, and refuse it if anything is wrong."""
    inspection = inspect_pack(pack, progress)
    if inspection.problems:
        raise pack.damaged("; ".join(inspection.problems[:3]))
    return inspection


def accounts_for_all(pack: Pack, known: set[bytes], read: Collection[Id]) -> bool:
    """Whether the ids behind a pack's seal and digest are just those that were `read`, and `known` ones."""
    ids, taken = pack.all_ids(), set(map(bytes.fromhex, read))
    with database.explained(pack.path):
        sealed = compute_seal(pack.db, pack.role, pack.seal.seq) == pack.seal
    return sealed and taken <= ids and ids.difference(known) <= taken


def strictly_read(pack: Pack, whole: Collection[str], sampled: Collection[str]) -> dict[Id, Record | None]:
    """The records of the kinds in `whole`, with None for an erased one. Of `sampled` kinds, some are checked.

    Each body is checked as an inspection would check it. References are left to the caller.
    """
    found: dict[Id, Record | None] = {}
    spread = "SELECT id, CAST(body AS BLOB) FROM record WHERE kind = ? AND seq % ? = 0 AND body IS NOT NULL"
    with database.explained(pack.path):
        decode = _Bodies(pack).decode
        try:
            for kind in whole:
                for chunk in pack.chunks(kind):
                    found |= {
                        id_.hex(): None if body is None else decode(kind, id_, body) for _, id_, body in chunk
                    }
            for kind in sampled:
                for id_, body in pack.db.execute(
                    spread, (kind, 1 + pack.seal.counts.get(kind, 0) // SPOT_CHECKS)
                ):
                    decode(kind, id_, body)
        except BodyError as error:
            raise pack.damaged(f"a {kind} record {error}") from error
    return found
