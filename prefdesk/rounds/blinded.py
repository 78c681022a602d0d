"""Assignments' blinded packs, built fresh from the few records that judging needs."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from prefdesk.pack.file import Pack, Values, create_pack
from prefdesk.progress import Progress, silent
from prefdesk.records.base import Id
from prefdesk.records.codec import record_id, short
from prefdesk.records.parts import in_parts
from prefdesk.records.types import Item
from prefdesk.study.study import Study
from prefdesk.threads import Task, run_alongside

# macOS lets a process have 256 files open.
PACKS_AT_ONCE = 128
_RECORDS_AT_ONCE, _CACHE_KIB = 12_000, 256


def write_blinded_packs(study: Study, paths: Mapping[Id, Path], progress: Progress = silent) -> None:
    """Write each assignment's pack to its path. A text that several hold is read once.

    Records go in by id, so that their order tells nothing of sources, gold or other people. The caller has
    checked the texts, through `named_texts`.
    """
    for number, assignments in enumerate(in_parts(list(paths), PACKS_AT_ONCE)):
        with ExitStack() as on_failure, ThreadPoolExecutor(2) as threads:
            finishing = [on_failure.enter_context(ExitStack()) for _ in assignments]
            packs = [
                stack.enter_context(create_pack(paths[id_], "blinded", overwrite=True))
                for stack, id_ in zip(finishing, assignments, strict=True)
            ]
            for pack in packs:
                pack.limit_cache(_CACHE_KIB)

            def written(share: float, before: int = number * PACKS_AT_ONCE, count: int = len(packs)) -> None:
                progress("Writing", before + int(share * count), len(paths))

            run_alongside(_insertions(study, packs, _holders(study, assignments), written))
            # Sealing and syncing need no Python.
            list(threads.map(ExitStack.close, finishing))


def _insertions(
    study: Study, packs: list[Pack], holders: dict[bytes, tuple[int, ...]], written: Callable[[float], None]
) -> Iterator[list[Task]]:
    for done, ids in enumerate(in_parts(sorted(holders), _RECORDS_AT_ONCE)):
        written(done * _RECORDS_AT_ONCE / len(holders))
        rows: list[list[Values]] = [[] for _ in packs]
        for id_, row in zip(ids, study.pack.copies(ids, checked=("prompt", "response")), strict=True):
            for holder in holders[id_]:
                rows[holder].append(row)
        yield [partial(pack.insert, own, at_once=100) for pack, own in zip(packs, rows, strict=True)]


def _holders(study: Study, assignments: Sequence[Id]) -> dict[bytes, tuple[int, ...]]:
    """Each record that may go out, with the places in `assignments` of the only packs that may hold it."""
    holders: dict[bytes, tuple[int, ...]] = {}
    asked: dict[Id, tuple[int, ...]] = {}

    def allow(ids: Sequence[Id], places: tuple[int, ...]) -> None:
        for id_ in map(bytes.fromhex, ids):
            holders[id_] = tuple({*holders[id_], *places}) if id_ in holders else places

    for place, id_ in enumerate(assignments):
        assignment = study.assignments[id_]
        allow([id_, *assignment.parts, assignment.rubric], (place,))
        if assignment.annotator:
            allow([record_id(study.annotators[assignment.annotator]), _last_rubric(study, id_)], (place,))
        for item in {task.item for task in study.tasks(id_)}:
            asked[item] = (*asked.get(item, ()), place)
    for id_, record in study.pack.read(Item):
        if places := asked.pop(id_, ()):
            allow([id_, record.prompt, *record.responses], places)
    if asked:
        raise study.pack.damaged(f"the item {short(min(asked))} is missing")
    return holders


def _last_rubric(study: Study, assignment_id: Id) -> Id:
    """The version under which the assignment's annotator last worked, or else the assignment's own."""
    assignment = study.assignments[assignment_id]
    person = study.rulings.person(assignment.annotator)
    worked = [
        (earlier.round, earlier.rubric)
        for sitting in study.sittings.values()
        if (earlier := study.assignments.get(sitting.assignment))
        and earlier.round < assignment.round
        and study.rulings.person(sitting.annotator) == person
    ]
    return max(worked, default=(0, assignment.rubric))[1]
