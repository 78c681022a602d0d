"""Small packs built record by record, for tests of the layers below import and assign."""

import itertools

from prefdesk.pack.file import create_pack
from prefdesk.records.codec import record_id
from prefdesk.records.parts import assignment_records
from prefdesk.records.types import (
    Generator,
    Item,
    Judgment,
    Listing,
    Message,
    Note,
    Plan,
    Prompt,
    Response,
    Sitting,
    Task,
    annotator_named,
    item_of,
)
from prefdesk.records.verdict import Verdict, to_item_order
from prefdesk.study.rubrics import add_rubric, current_rubric, load_rubric
from prefdesk.study.study import Study

_nonces = itertools.count()


def item_records(prompt, responses, *, models=(), source_id="", **slices):
    """An item's records. The last two are the item and its listing."""
    asked = Prompt((Message("user", prompt),))
    answers = [Response((Message("assistant", text),)) for text in responses]
    item, order = item_of(record_id(asked), [record_id(answer) for answer in answers])
    generators = [Generator(model) for model in models]
    by_item = to_item_order([record_id(generator) for generator in generators], order)
    listing = Listing(record_id(item), order, source_id, by_item, tuple(sorted(slices.items())))
    return [asked, *answers, *generators, item, listing]


def make_project(path, pairs=4, rubric="default"):
    """A project of pairs whose first listed response starts with "good" and whose second with "poor"."""
    with Study.open_or_create(path) as study:
        add_rubric(study, load_rubric(rubric))
        for n in range(pairs):
            texts = [f"good answer {n} " + "because it is so. " * (n % 3 * 20), f"poor answer {n}"]
            study.add(item_records(f"Question {n}?", texts, models=["big", "small"], source_id=f"q{n}"))
    return path


def issue(project, name, path, *, round=1, items=None, purposes=None):
    """Record an assignment in the project, and write its blinded pack."""
    with Study.open(project, write=True) as study:
        annotator = annotator_named(name)
        items = sorted(study.pack.ids(Item.kind)) if items is None else items
        tasks = [Task(f"{name}{round}-{n}", item, (n % 2, 1 - n % 2)) for n, item in enumerate(items)]
        rubric = current_rubric(study)
        records = assignment_records(tasks, round=round, rubric=rubric, annotator=annotator.key)
        study.add([annotator, *records, Plan(records[-1].id, "seed", purposes or {})])
        held = study.pack.get_many(items, Item)
        texts = [id_ for item in items for id_ in (held[item].prompt, *held[item].responses)]
        with create_pack(path, "blinded") as pack:
            pack.add([annotator, *records, *study.pack.encoded([rubric, *items, *texts])])
    return path


def answer_records(study, strengths, *, rationale="", time=1):
    """A sitting that answers a blinded pack's first tasks with these strengths, in the item's order."""
    ((assignment_id, assignment),) = study.assignments.items()
    sitting = Sitting(
        annotator=assignment.annotator,
        points=study.rubrics[assignment.rubric].form.points,
        rubric=assignment.rubric,
        assignment=assignment_id,
        nonce=str(next(_nonces)),
    )
    records = [sitting]
    for counter, (task, strength) in enumerate(zip(study.tasks(assignment_id), strengths, strict=False)):
        notes = [Note(f"{sitting.nonce}-{counter}", rationale)] if rationale else []
        note = record_id(notes[0]) if notes else ""
        verdict = Verdict(strength=strength)
        judgment = Judgment(
            record_id(sitting), task.item, verdict, task.shown, task.key, counter, note=note, time=time
        )
        records += [*notes, judgment]
    return records


def answer(path, strengths, **options):
    with Study.open(path, write=True) as study:
        study.pack.add(answer_records(study, strengths, **options))
    return path
