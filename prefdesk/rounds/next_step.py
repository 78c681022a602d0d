"""The one thing that a study most needs next."""

from typing import Literal

import polars as pl
from msgspec import Struct

from prefdesk.aggregation.needs import unsettled
from prefdesk.records.base import Id
from prefdesk.reporting.needs import closed_items
from prefdesk.reporting.review import review_queue
from prefdesk.reporting.sample import Sample
from prefdesk.reporting.sections.workload import workloads
from prefdesk.rounds.self_check import passes_here
from prefdesk.study.study import Study
from prefdesk.wording import counted, listed

Action = Literal["import", "judge", "merge", "issue", "settle", "review", "release"]
# An item that is only disputed has an answer all the same.
_WITHOUT_ANSWER = {"expert", "overruled", "undecided", "conflicting"}


class Step(Struct, frozen=True):
    action: Action
    why: str


def next_step(sample: Sample) -> Step:
    study, passes = sample.study, passes_here(sample.study)
    if not study.items:
        return Step("import", "The study has no items yet.")
    if left := sum(each.tasks - each.answered for each in passes):
        return Step("judge", f"Your own sample has {counted(left, 'task')} left.")
    loads = [row for row in workloads(sample.tables) if row.round not in {each.round for each in passes}]
    # A later round has taken over from an earlier one that never came back.
    if out := [row for row in loads if row.answered < row.tasks and row.round == loads[-1].round]:
        tasks, names = sum(row.tasks - row.answered for row in out), listed((r.annotator for r in out), 5)
        return Step(
            "merge", f"Still to come back in round {out[0].round}: {counted(tasks, 'task')}, from {names}."
        )
    if not (loads or passes or len(sample.judgments)):
        return Step(
            "judge", "No one has judged yet. A sample shows whether the rubric fits, before others see it."
        )
    if fresh := len(_unlabelled(study)):
        return Step("issue", f"Not yet judged by anyone: {counted(fresh, 'item')}.")
    escalated = any("escalation" in plan.purposes for plan in study.plans.values())
    has_spare_people = len({row.annotator for row in loads}) > 2
    if has_spare_people and not escalated and (open_items := unsettled(sample.consensus)["item"].n_unique()):
        return Step("settle", f"Another vote would help on {counted(open_items, 'item')}.")
    if waiting := len(review_queue(sample).filter(pl.any_horizontal(_WITHOUT_ANSWER))):
        return Step("review", f"First in the queue: {counted(waiting, 'item')} without a sure answer.")
    return Step("release", "Every item has been judged, and none waits for your ruling.")


def _unlabelled(study: Study) -> set[Id]:
    """An item that was cut into pairs is judged through those."""
    labelled = {e.judgment.item for e in study.ledger.counted if e.sitting.by in ("person", "reference")}
    differing = {id_ for id_, item in study.items.items() if not item.identical}
    return differing - labelled - study.cut_up - study.copies.keys() - closed_items(study)
