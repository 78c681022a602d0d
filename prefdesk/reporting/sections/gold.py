"""How people do on the items whose answers are known, and who passed a qualification round."""

from typing import Literal

import numpy as np
from msgspec import Struct

from prefdesk.records.base import Id
from prefdesk.reporting.evidence import Evidence, share, shares
from prefdesk.reporting.people import gold_score
from prefdesk.reporting.sections.workload import answers_by_assignment
from prefdesk.stats import Estimate
from prefdesk.stats.arrays import Floats, Ints, renumber
from prefdesk.study.study import Study

QUARTERS = 4
# Gold is too hard when this share or less get it right, and worn out after this many hits in a row.
MISSED_SHARE, MISSED_VOTES = 0.25, 3
WORN_STREAK = 10
NO_GOLD = "no one has answered a gold item"


class GoldItem(Struct, frozen=True):
    item: Id
    accuracy: Estimate


class Qualification(Struct, frozen=True):
    annotator: str
    round: int
    tasks: int
    answered: int
    right: float
    pass_percent: int
    result: Literal["passed", "failed", "unfinished"]


class GoldSection(Struct, frozen=True):
    items: int
    accuracy: Estimate
    by_quarter: list[Estimate]
    """Over the four quarters of each person's own work, where judgments have times."""
    annotators: dict[str, list[Estimate]]
    """The same for each person."""
    missed: list[GoldItem]
    """Nearly everyone gets these wrong: the answer or the guideline needs another look."""
    worn: list[GoldItem]
    """No one gets these wrong any more."""
    unmarked: int
    """Answers given under another version of the rubric than the gold's, or on a scale that lacks it."""
    qualifications: list[Qualification]


def gold_accuracy(evidence: Evidence) -> Estimate:
    return share(evidence.people.gold_score, evidence.people.prompt, evidence.kept, NO_GOLD)


def gold_section(evidence: Evidence) -> GoldSection:
    people, kept, table = evidence.people, evidence.kept, evidence.table
    score, marked = people.gold_score, evidence.kept & ~np.isnan(people.gold_score)
    timed = marked & (people.time != 0) & (people.annotator >= 0)
    quarter = _quarters(people.annotator, people.time) if timed.any() else np.zeros(len(kept), np.int64)
    who = np.unique(people.annotator[timed])
    cell = np.searchsorted(who, people.annotator) * QUARTERS + quarter
    cells = shares(cell, score, people.prompt, timed, len(who) * QUARTERS)
    names = [evidence.study.name_of(table.annotators[number]) for number in who.tolist()]
    missed, worn = _odd_items(evidence, score, np.flatnonzero(marked))
    still_gold = table.marked(evidence.study.rulings.gold)
    return GoldSection(
        items=int(np.count_nonzero(still_gold & evidence.items)),
        accuracy=gold_accuracy(evidence),
        by_quarter=shares(quarter, score, people.prompt, timed, QUARTERS) if timed.any() else [],
        annotators=dict(
            sorted((name, cells[at * QUARTERS : (at + 1) * QUARTERS]) for at, name in enumerate(names))
        ),
        missed=missed,
        worn=worn,
        unmarked=int(
            np.count_nonzero(kept & people.on_gold & still_gold[people.item] & ~marked & ~people.abstained)
        ),
        qualifications=qualifications(evidence.study),
    )


def _quarters(annotator: Ints, time: Ints) -> Ints:
    """The quarter of its annotator's timed work that each judgment falls in."""
    quarter, known = np.zeros(len(time), np.int64), np.flatnonzero(time)
    moments, moment = np.unique(time[known], return_inverse=True)
    base = (annotator[known] + 1) * len(moments)
    ranked = np.sort(base + moment)
    start, at, end = (np.searchsorted(ranked, key) for key in (base, base + moment, base + len(moments)))
    quarter[known] = (at - start) * QUARTERS // (end - start)
    return quarter


def _odd_items(evidence: Evidence, score: Floats, rows: Ints) -> tuple[list[GoldItem], list[GoldItem]]:
    people = evidence.people
    items, item = renumber(people.item[rows])
    hits, time = score[rows], people.time[rows]
    # Here each answer is a draw of its own, since all are on one prompt.
    accuracy = shares(item, hits, np.arange(len(rows)), np.ones(len(rows), bool), len(items))
    last_miss = np.full(len(items), np.iinfo(np.int64).min)
    np.maximum.at(last_miss, item[hits < 1], time[hits < 1])
    streak = np.bincount(item[time > last_miss[item]], minlength=len(items))
    found = [
        GoldItem(evidence.table.items[number], each) for number, each in zip(items, accuracy, strict=True)
    ]
    missed = [
        each
        for each in found
        if each.accuracy.n >= MISSED_VOTES and (each.accuracy.value or 0) <= MISSED_SHARE
    ]
    worn = [each for each, run in zip(found, streak, strict=True) if run >= WORN_STREAK]
    return sorted(missed, key=lambda each: each.accuracy.high or 1), worn


def qualifications(study: Study) -> list[Qualification]:
    """Each attempt at a round that has a pass mark. An abstention or an unanswered task earns nothing."""
    marks = {assignment: plan.pass_percent for assignment, plan in study.plans.items() if plan.pass_percent}
    found = []
    for (assignment_id, annotator), answers in answers_by_assignment(study).items() if marks else ():
        if assignment_id not in marks:
            continue
        assignment, mark = study.assignments[assignment_id], marks[assignment_id]
        right = round(float(np.nansum([gold_score(study, entry) for entry in answers.values()])), 6)
        needed, left = mark * assignment.size / 100, assignment.size - len(answers)
        result: Literal["passed", "failed", "unfinished"] = (
            "passed" if right >= needed else "failed" if right + left < needed else "unfinished"
        )
        name = study.name_of(annotator)
        found.append(
            Qualification(name, assignment.round, assignment.size, len(answers), right, mark, result)
        )
    return sorted(found, key=lambda each: (each.round, each.annotator))
