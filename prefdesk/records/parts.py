"""Long assignments, deliveries and releases, cut into records of bounded size."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

from prefdesk.records.base import Id, Key
from prefdesk.records.codec import Encoded, encode
from prefdesk.records.types import Assignment, AssignmentPart, Delivery, DeliveryPart, Task

T = TypeVar("T")

PART_SIZE = 10_000


def in_parts(values: Sequence[T], size: int = PART_SIZE) -> Iterator[tuple[T, ...]]:
    return (tuple(values[start : start + size]) for start in range(0, len(values), size))


def assignment_records(
    tasks: Sequence[Task], *, round: int, rubric: Id, annotator: Key = "", label: str = ""
) -> list[Encoded]:
    """The parts of an assignment, then the assignment itself."""
    parts = [encode(AssignmentPart(run)) for run in in_parts(tasks)]
    part_ids = tuple(part.id for part in parts)
    return [*parts, encode(Assignment(round, rubric, part_ids, len(tasks), annotator, label))]


def delivery_records(
    file: str,
    rows: Sequence[int],
    listings: Sequence[Id],
    judgments: Sequence[Id],
    *,
    vendor: str = "",
    mapping: str = "",
    assignment: Id = "",
) -> Iterator[Encoded]:
    """The parts of a delivery, then the delivery itself. The three lists have one entry per thing brought."""
    part_ids = []
    for run in zip(in_parts(rows), in_parts(listings), in_parts(judgments), strict=True):
        yield (record := encode(DeliveryPart(*run)))
        part_ids.append(record.id)
    yield encode(Delivery(file, tuple(part_ids), len(rows), vendor, mapping, assignment))
