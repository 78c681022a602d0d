"""Projects to assign, and simulated annotators who answer their packs through the judging functions."""

from prefdesk.judging.desk import Desk
from prefdesk.judging.work import Work
from prefdesk.options.rounds import Request
from prefdesk.records.codec import record_id
from prefdesk.records.decisions import Gold
from prefdesk.records.types import Judgment, Sitting, annotator_named
from prefdesk.records.verdict import Verdict
from prefdesk.rounds.planning import plan_round
from prefdesk.study.decisions.deciding import decide
from prefdesk.study.items.lookup import find_item
from prefdesk.study.merging.packs import merge_packs
from prefdesk.study.rubrics import add_rubric, current_rubric, load_rubric
from prefdesk.study.study import Study
from prefdesk.study.tables.core import tables_of
from tests.support.commands import run_json


def project_of(path, records, rubric="default"):
    with Study.open_or_create(path) as study:
        add_rubric(study, load_rubric(rubric))
        study.add(records)
    return path


def planned(project, to="ana,ben,chen", **options):
    with Study.open(project) as study:
        return plan_round(study, Request(to=tuple(filter(None, to.split(","))), **{"seed": 1, **options}))


def assign(project, *options):
    """Run `assign`, and return its result with the files by annotator."""
    result = run_json("assign", project, "--out", project.with_name("out"), "--seed", 1, *options)
    return result | {"files": {each["annotator"]: each["file"] for each in result["assignments"]}}


def items_in(pack):
    with Study.open(pack) as study:
        return [task.item for id_ in study.assignments for task in study.tasks(id_)]


def item_ids(project, *source_ids):
    with Study.open(project) as study:
        return [find_item(study, source_id) for source_id in source_ids]


def mark_gold(project, *source_ids):
    """The first listed response is the right answer."""
    items = item_ids(project, *source_ids)
    with Study.open(project, write=True) as study:
        right = {item: Verdict(strength=-3).stored(tables_of(study).listed_order(item)) for item in items}
        decide(
            study, [Gold(target=item, verdict=right[item], rubric=current_rubric(study)) for item in items]
        )
    return items


def add_votes(project, name, listed_strengths, by="person"):
    """Votes that came in a file, by source id. A model's are given once for each order, as a pair."""
    items = item_ids(project, *listed_strengths)
    annotator = annotator_named(name)
    sitting = Sitting(by=by, annotator=annotator.key, points=8)
    with Study.open(project, write=True) as study:
        judgments = [
            Judgment(
                record_id(sitting),
                item,
                Verdict(strength=level).stored(tables_of(study).listed_order(item)),
                shown,
            )
            for item, given in zip(items, listed_strengths.values(), strict=True)
            for shown, level in (
                zip([(0, 1), (1, 0)], given, strict=True) if by == "model" else [((), given)]
            )
        ]
        study.add([annotator, sitting, *judgments])


def prefers_good(content):
    return Verdict(strength=-3 if content.responses[0].text.startswith("good") else 3)


def prefers_poor(content):
    return Verdict(strength=-prefers_good(content).strength)


def judge(pack, choose=prefers_good, *, tasks=None, assignment="", name=""):
    with Desk(pack, assignment) as desk:
        work = Work(desk, name)
        for _ in range(tasks or len(work.queue)):
            work.draft.choose(choose(work.content))
            work.save()
    return pack


def merge(project, *packs):
    with Study.open(project, write=True) as study:
        assert [each.refused for each in merge_packs(study, packs)] == [""] * len(packs)
