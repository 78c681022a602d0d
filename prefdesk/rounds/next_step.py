"""The one thing that a study most needs next. A round is suggested only if the planner would issue it."""

from collections.abc import Collection
from typing import Literal

import polars as pl
from msgspec import Struct
from polars import col

from prefdesk.options.rounds import Aim, Request
from prefdesk.records.base import Key
from prefdesk.reporting.review import review_queue
from prefdesk.reporting.sample import Sample
from prefdesk.rounds.aims import Aims, open_to_votes
from prefdesk.rounds.history import HERE, Roster, with_history
from prefdesk.rounds.people import barred_people
from prefdesk.rounds.questions import Questions, may_be_shown
from prefdesk.rounds.task_items import task_items
from prefdesk.study.rubrics import current_rubric
from prefdesk.study.tables.status import MAY_BE_SHOWN, MAY_LEAVE
from prefdesk.wording import counted, listed

Action = Literal["import", "judge", "merge", "issue", "reissue", "settle", "review", "release"]
# An item that is only disputed has an answer all the same.
_WITHOUT_ANSWER = {"expert", "overruled", "undecided", "conflicting"}


class Step(Struct, frozen=True):
    action: Action
    why: str


def next_step(sample: Sample) -> Step:
    items = sample.tables.items
    if items.filter(MAY_BE_SHOWN).is_empty():
        why = "Every item is excluded, erased or taken back." if len(items) else "The study has no items yet."
        return Step("import", why)
    roster = Roster(sample.tables)
    if step := _work_that_is_out(roster) or _round_to_issue(sample, roster):
        return step
    if waiting := len(review_queue(sample).filter(pl.any_horizontal(_WITHOUT_ANSWER))):
        return Step("review", f"First in the queue: {counted(waiting, 'item')} without a sure answer.")
    if sample.tables.judgments.is_empty() or items.filter(MAY_LEAVE).is_empty():
        return Step("import", "No item is left to judge under the current rubric, and none can be released.")
    return Step("release", "Every item has been judged, and none waits for your ruling.")


def _work_that_is_out(roster: Roster) -> Step | None:
    tasks, is_own = roster.tasks, col("label") == HERE
    pending = tasks.filter("pending", may_be_shown(roster.tables))
    if left := len(pending.filter(is_own)):
        return Step("judge", f"Your own sample has {counted(left, 'task')} left.")
    # A later round has taken over from an earlier one that never came back.
    out = pending.filter(col("round") == tasks.select(col("round").filter(~is_own).max().fill_null(0)).item())
    if out.is_empty():
        return None
    holders = (roster.keys[person] for person in out["person"].unique())
    names = listed(sorted(roster.tables.study.name_of(key) if key else "anyone" for key in holders), 5)
    return Step(
        "merge", f"Still to come back in round {out['round'][0]}: {counted(len(out), 'task')}, from {names}."
    )


def _round_to_issue(sample: Sample, roster: Roster) -> Step | None:
    study, tables = sample.study, sample.tables
    questions = Questions(tables, study.rubrics[current_rubric(study)].form)
    rows = with_history(open_to_votes(questions, questions.askable()), questions, roster)

    def issuable(aim: Aim, among: pl.DataFrame, people: Collection[Key] = ()) -> int:
        """How many items a round of this aim would take: to these people, or else to someone new."""
        needs = Aims(questions, roster, sample.consensus, Request(to=("anyone",), aim=aim)).needs(among)
        needs = needs.filter(roster.free(people) > 0) if people else needs
        return needs["item"].n_unique() if any(task_items(tables, needs)) else 0

    if not study.assignments and sample.judgments.is_empty() and issuable("sample", rows):
        return Step(
            "judge", "No one has judged yet. A sample shows whether the rubric fits, before others see it."
        )
    labels = tables.judgments.filter(col("standing") == "counted", col("by").is_in(["person", "reference"]))
    labelled = questions.answered_by(labels.select("item", "picks", "pair", "response"))["question"]
    fresh = rows.filter(~col("identical"), col("votes") == 0, ~col("question").is_in(labelled.implode()))
    if count := issuable("new", fresh):
        return Step("issue", f"Not yet judged by anyone: {counted(count, 'item')}.")
    if count := issuable("unanswered", fresh):
        return Step("reissue", f"Issued, but with no answer that counts: {counted(count, 'item')}.")
    holders = roster.tasks.filter(col("label") != HERE)["person"].unique()
    panel = {roster.keys[person] for person in holders} - {"", *barred_people(study)}
    escalated = any("escalation" in plan.purposes for plan in study.plans.values())
    if len(panel) > 2 and not escalated and (count := issuable("unsettled", rows, panel)):
        return Step("settle", f"Another vote would help on {counted(count, 'item')}.")
    return None
