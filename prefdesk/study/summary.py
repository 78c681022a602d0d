"""What a pack holds, and how two packs differ."""

from collections import Counter

from msgspec import Struct

from prefdesk.pack.database import FORMAT_VERSION
from prefdesk.pack.seal import Role
from prefdesk.records.base import Id
from prefdesk.records.codec import KINDS
from prefdesk.records.types import Judgment
from prefdesk.study.decisions.history import Decided, history
from prefdesk.study.rubrics import latest_rubrics
from prefdesk.study.study import Study
from prefdesk.study.tables.core import tables_of
from prefdesk.study.tables.status import USABLE


class Counts(Struct, frozen=True):
    items: int
    usable: int
    judgments: int
    annotators: int


class Info(Struct, frozen=True):
    """`has_sources` is false for a project that was merged from blinded packs alone."""

    digest: str
    role: Role
    format: int
    counts: Counts
    rubrics: list[str]
    rounds: list[int]
    tasks: int
    assigned_to: list[str]
    has_sources: bool
    past_seal: int
    records: dict[str, int]


class Side(Struct, frozen=True):
    """What one of two packs has and the other lacks."""

    digest: str
    records: dict[str, int]
    judgments_by: dict[str, int]
    items: list[Id]
    decisions: list[Decided]


class Difference(Struct, frozen=True):
    same: bool
    shared: int
    only_first: Side
    only_second: Side


def info(study: Study) -> Info:
    """It reads no judgment and no text."""
    items = tables_of(study).items
    contents, assignments = study.pack.contents(), study.assignments.values()
    return Info(
        contents.digest,
        contents.role,
        FORMAT_VERSION,
        Counts(len(items), len(items.filter(USABLE)), contents.counts.get("judgment", 0), len(study.people)),
        rubrics=[study.rubrics[id_].title for id_ in latest_rubrics(study)],
        rounds=sorted({assignment.round for assignment in assignments}),
        tasks=sum(assignment.size for assignment in assignments),
        assigned_to=sorted({study.name_of(each.annotator) for each in assignments if each.annotator}),
        has_sources="listing" in contents.counts,
        past_seal=sum(contents.counts.values()) - sum(study.pack.seal.counts.values()),
        records=contents.counts,
    )


def difference(first: Study, second: Study) -> Difference:
    only_first: dict[str, set[Id]] = {}
    only_second: dict[str, set[Id]] = {}
    shared = 0
    for kind in KINDS:
        ours, theirs = first.pack.ids(kind), second.pack.ids(kind)
        only_first[kind], only_second[kind] = ours - theirs, theirs - ours
        shared += len(ours) - len(only_first[kind])
    return Difference(
        first.digest == second.digest, shared, _side(first, only_first), _side(second, only_second)
    )


def _side(study: Study, only: dict[str, set[Id]]) -> Side:
    tables = tables_of(study)
    sittings = Counter(
        judgment.sitting for judgment in study.pack.get_many(only["judgment"], Judgment).values()
    )
    judgments_by: Counter[str] = Counter()
    for sitting, count in sittings.items():
        judgments_by[study.name_of(study.rulings.person(study.sittings[sitting].annotator))] += count
    return Side(
        study.digest,
        {kind: len(ids) for kind, ids in only.items() if ids},
        dict(sorted(judgments_by.items())),
        sorted(only["item"].intersection(tables.items["id"])),
        [decided for decided in history(study) if decided.id in only[decided.kind]],
    )
