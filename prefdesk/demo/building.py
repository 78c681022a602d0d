"""Building the demo study with the real import, assign, judge, merge and export."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import Struct

from prefdesk.demo.pairs import Pair, demo_pairs, write_pairs
from prefdesk.demo.panel import PANEL, answer_pack
from prefdesk.errors import InputError
from prefdesk.files import StrPath, written_beside
from prefdesk.intake.importing import take_in
from prefdesk.options.rounds import Request
from prefdesk.progress import Progress, silent
from prefdesk.records.decisions import Gold
from prefdesk.records.types import annotator_named
from prefdesk.records.verdict import Verdict
from prefdesk.release.export import export
from prefdesk.rounds.issuing import issue_round, record_round, rewrite_round
from prefdesk.rounds.planning import plan_round
from prefdesk.study.decisions.deciding import decide
from prefdesk.study.items.lookup import find_item
from prefdesk.study.rubrics import current_rubric
from prefdesk.study.study import Study

DEFAULT_FOLDER = "prefdesk-demo"
VISITOR = "you"
NOTICE = (
    "Nothing in the demo is real data. A model wrote its prompts, responses, gold answers and rationales, "
    "the names of its four models are invented, and the annotators called simulated-… are a script."
)
SIMULATED_ROUNDS = (
    Request(to=tuple(PANEL), overlap=4, gold=12, repeat=10, seed=1),
    Request(to=tuple(PANEL), aim="unsettled", confidence=0.9, gold=0, seed=1),
)


class Demo(Struct, frozen=True):
    """The demo's files. `pack` is the blinded one to judge, and `built` is false if the study was there."""

    project: Path
    pack: Path
    pairs: Path
    export: Path
    built: bool


def build_demo(folder: StrPath = DEFAULT_FOLDER, progress: Progress = silent) -> Demo:
    """Make those of the demo's files that are missing from a folder. None that is there is replaced."""
    home = Path(folder)
    project, pairs, rows = home / "demo.prefpack", home / "demo-pairs.jsonl", home / "demo-dpo.jsonl"
    if built := not project.exists():
        with written_beside(project, overwrite=False) as partial, TemporaryDirectory() as scratch:
            shutil.copyfile(_simulated_study(Path(scratch), progress), partial)
    with Study.open(project, write=True) as study:
        (issued,) = rewrite_round(study, _visitors_round(study), home, names=[VISITOR])
        if not pairs.exists():
            write_pairs(pairs)
        if not rows.exists():
            export(study, rows, progress=progress)
    return Demo(project, issued.file, pairs, rows, built)


def _simulated_study(scratch: Path, progress: Progress) -> Path:
    pairs, source, project = demo_pairs(), scratch / "pairs.jsonl", scratch / "demo.prefpack"
    by_prompt = {pair.prompt: pair for pair in pairs}
    write_pairs(source)
    with Study.open_or_create(project) as study:
        take_in(study, [source])
        decide(study, [_gold(study, pair) for pair in pairs if pair.gold])
    with Study.open(project, write=True) as study:
        for done, request in enumerate(SIMULATED_ROUNDS):
            progress("Simulating annotators", done, len(SIMULATED_ROUNDS))
            issued = issue_round(study, plan_round(study, request), scratch)
            take_in(study, [answer_pack(each.file, by_prompt) for each in issued])
        record_round(study, plan_round(study, Request(to=(VISITOR,), aim="again")))
    return project


def _gold(study: Study, pair: Pair) -> Gold:
    item = find_item(study, pair.id)
    first_is_worse = study.content(item).responses[0].text == pair.worse
    verdict = Verdict(strength=pair.margin if first_is_worse else -pair.margin)
    return Gold(target=item, verdict=verdict, rubric=current_rubric(study), reason=pair.why, who="demo")


def _visitors_round(study: Study) -> int:
    visitor = annotator_named(VISITOR).key
    rounds = [
        assignment.round for assignment in study.assignments.values() if assignment.annotator == visitor
    ]
    if not rounds:
        raise InputError(f"{study.pack.path} is a study of your own. Name another folder for the demo.")
    return min(rounds)
