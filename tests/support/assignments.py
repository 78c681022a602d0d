"""A project and its blinded packs, from texts and a form, by way of the real planner."""

from msgspec.structs import replace

from prefdesk.options.rounds import Request
from prefdesk.rounds.issuing import issue_round
from prefdesk.rounds.planning import plan_round
from prefdesk.study.rubrics import load_rubric
from prefdesk.study.study import Study
from tests.support.commands import run_json
from tests.support.lab import Lab


def rubric_with(preset="default", **changes):
    """A preset with some fields of the rubric, or of its form, changed."""
    rubric = load_rubric(preset)
    of_form = {name: changes.pop(name) for name in rubric.form.__struct_fields__ if name in changes}
    return replace(rubric, form=replace(rubric.form, **of_form), **changes)


def pairs(count):
    return [(f"Question {n}?", f"good answer {n}", f"poor answer {n}") for n in range(count)]


def assigned(folder, items, rubric="default", **request):
    """The lab, and a pack for each annotator. An item is a prompt and its responses, as listed."""
    lab = Lab(folder, rubric)
    for item in items:
        lab.item(*item)
    return lab, *issued(lab, **request)


def merge(lab, *packs):
    return run_json("merge", *packs, "--into", lab.pack)


def issued(lab, **request):
    request = {"to": () if request.get("open") else ("ana",), "seed": 1} | request
    with Study.open(lab.pack, write=True) as study:
        files = issue_round(study, plan_round(study, Request(**request)), lab.folder / "out")
    return [each.file for each in files]
