"""Judging in the project pack itself, for someone who works alone: a sample, and a second pass over it."""

from random import Random

from polars import col

from prefdesk.errors import InputError
from prefdesk.options.rounds import Request, Slices
from prefdesk.progress import Progress, silent
from prefdesk.records.base import Id
from prefdesk.rounds.history import HERE
from prefdesk.rounds.mixing import swapped
from prefdesk.rounds.people import people_named
from prefdesk.rounds.planning import fresh_seed, next_round, plan_round
from prefdesk.rounds.questions import Tally, may_be_shown
from prefdesk.rounds.round import Round, load_of
from prefdesk.rounds.sides import Showing
from prefdesk.study.rubrics import current_rubric
from prefdesk.study.study import Study
from prefdesk.study.tables.core import tables_of


def plan_sample(
    study: Study,
    name: str,
    size: int | None = None,
    *,
    where: Slices = (),
    seed: int | None = None,
    progress: Progress = silent,
) -> Round:
    """A random sample of the items that this person has not seen, whoever else has. See `record_round`."""
    return plan_round(study, Request(to=(name,), aim="sample", limit=size, where=where, seed=seed), progress)


def plan_second_pass(study: Study, name: str, size: int | None = None, *, seed: int | None = None) -> Round:
    """What this person has judged here under the current rubric, once more: reordered, with sides swapped."""
    study.require_project()
    limit = Request(to=(name,), limit=size).limit
    ((person, annotator),) = people_named(study, [name]).items()
    tables, own, rubric = tables_of(study), assignments_here(study, name), current_rubric(study)
    done = {task.item for id_ in own if study.plans[id_].purposes for task in study.tasks(id_)}
    tasks = {task.key: task for id_ in own for task in study.tasks(id_) if task.item not in done}
    answers = tables.judgments.filter(
        col("task").is_in(list(tasks)),
        col("standing") == "counted",
        col("abstain").is_null(),
        col("sitting").is_in(tables.sittings.filter(rubric=rubric)["sitting"].implode()),
        may_be_shown(tables),
    )
    showings = [
        swapped(Showing(person, task.item, task.shown, "first", task.shown))
        for task in map(tasks.__getitem__, answers["task"])
    ]
    if not showings:
        raise InputError(f"{annotator.name} has no answers that await a second pass. Judge a sample first.")
    number, drawn = next_round(study), fresh_seed(seed)
    Random(f"{drawn} {number}").shuffle(showings)
    load = load_of(annotator, showings[:limit], drawn, number)
    return Round(
        number=number,
        digest=study.digest,
        rubric=rubric,
        seed=drawn,
        loads=(load,),
        items=tables.locate(task.item for task in load.tasks)["item"].n_unique(),
        questions=Tally("item", len(load.tasks), {}),
        label=HERE,
    )


def assignments_here(study: Study, name: str = "") -> list[Id]:
    """The samples and second passes of one person or of everyone, the oldest first."""
    people = people_named(study, [name]) if name else None
    return [
        id_
        for id_, assignment in sorted(study.assignments.items(), key=lambda entry: entry[1].round)
        if assignment.label == HERE and id_ in study.plans
        if people is None or study.rulings.person(assignment.annotator) in people
    ]
