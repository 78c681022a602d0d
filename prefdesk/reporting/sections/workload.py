"""How far each annotator has got in each round."""

from msgspec import Struct

from prefdesk.records.base import Id, Key
from prefdesk.study.ledger import Entry
from prefdesk.study.study import Study


class Workload(Struct, frozen=True):
    round: int
    annotator: str
    tasks: int
    answered: int
    abstained: int
    active_hours: float
    last_time: int
    """Of the latest answer, in milliseconds since 1970; 0 where there is none."""


def answers_by_assignment(study: Study) -> dict[tuple[Id, Key], dict[Key, Entry]]:
    """For each assignment and each person who has it, the latest answer to each task."""
    found: dict[tuple[Id, Key], dict[Key, Entry]] = {
        (id_, study.rulings.person(assignment.annotator)): {}
        for id_, assignment in study.assignments.items()
        if assignment.annotator
    }
    for entry in study.ledger.as_stored if study.assignments else ():
        if entry.sitting.assignment and entry.standing not in ("revised", "replaced"):
            answers = found.setdefault((entry.sitting.assignment, entry.annotator), {})
            earlier = answers.setdefault(entry.judgment.task, entry)
            if earlier is not entry and (earlier.judgment.time, earlier.id) < (entry.judgment.time, entry.id):
                answers[entry.judgment.task] = entry
    return {key: found[key] for key in sorted(found) if key[1] not in study.rulings.withdrawn}


def workloads(study: Study) -> list[Workload]:
    """By round and name. An open assignment that no one has taken up has the annotator "anyone"."""
    found = answers_by_assignment(study)
    taken = {assignment for assignment, _ in found}
    found |= {
        (id_, ""): {} for id_, each in study.assignments.items() if not each.annotator and id_ not in taken
    }
    rows = []
    for (assignment, annotator), answers in found.items():
        judgments = [entry.judgment for entry in answers.values()]
        rows.append(
            Workload(
                round=study.assignments[assignment].round,
                annotator=study.name_of(annotator) if annotator else "anyone",
                tasks=study.assignments[assignment].size,
                answered=len(judgments),
                abstained=sum([judgment.verdict.abstain != "" for judgment in judgments]),
                active_hours=round(sum([judgment.active_ms for judgment in judgments]) / 3_600_000, 3),
                last_time=max([judgment.time for judgment in judgments], default=0),
            )
        )
    return sorted(rows, key=lambda row: (row.round, row.annotator))
