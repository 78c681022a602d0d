"""How far each annotator has got in each round."""

from collections.abc import Sequence
from typing import Any

import polars as pl
from msgspec import Struct
from polars import col

from prefdesk.records.base import Id, Key
from prefdesk.reporting.sample import ABSTAINED
from prefdesk.study.tables.core import Tables
from prefdesk.study.tables.judgments import latest


class Workload(Struct, frozen=True):
    round: int
    annotator: str
    tasks: int
    answered: int
    abstained: int
    active_hours: float
    last_time: int
    """Of the latest answer, in milliseconds since 1970; 0 where there is none."""


def answer_totals(
    tables: Tables, *sums: pl.Expr, greatest: Sequence[str] = ()
) -> dict[tuple[Id, Key], tuple[Any, ...]]:
    """By assignment and person who has it: the tasks answered, then totals over the latest answers."""
    study, ids = tables.study, list(tables.study.assignments)
    nothing = (0,) * (1 + len(sums) + len(greatest))
    found = {
        (id_, study.rulings.person(each.annotator)): nothing
        for id_, each in study.assignments.items()
        if each.annotator
    }
    if study.assignments:
        answers = tables.judgments.filter(
            col("assignment").is_not_null(), ~col("standing").is_in(["revised", "replaced"])
        )
        answers = answers.with_columns(**{f"sum{at}": each for at, each in enumerate(sums)})
        answers = answers.filter(col("judgment") == latest(answers, "assignment", "person", "task"))
        totals = answers.group_by("assignment", "person").agg(
            pl.len(), col(r"^sum\d+$").sum(), *(col(name).max() for name in greatest)
        )
        people = [*tables.people, ""]
        found |= {
            (ids[assignment], people[person]): tuple(rest) for assignment, person, *rest in totals.iter_rows()
        }
    return {key: found[key] for key in sorted(found) if key[1] not in study.rulings.withdrawn}


def workloads(tables: Tables) -> list[Workload]:
    """By round and name. An open assignment that no one has taken up has the annotator "anyone"."""
    study, found = tables.study, answer_totals(tables, ABSTAINED, col("active_ms"), greatest=["time"])
    taken = {assignment for assignment, _ in found}
    found |= {
        (id_, ""): (0, 0, 0, 0)
        for id_, each in study.assignments.items()
        if not each.annotator and id_ not in taken
    }
    rows = [
        Workload(
            round=study.assignments[assignment].round,
            annotator=study.name_of(annotator) if annotator else "anyone",
            tasks=study.assignments[assignment].size,
            answered=answered,
            abstained=abstained,
            active_hours=round(active_ms / 3_600_000, 3),
            last_time=last_time,
        )
        for (assignment, annotator), (answered, abstained, active_ms, last_time) in found.items()
    ]
    return sorted(rows, key=lambda row: (row.round, row.annotator))
