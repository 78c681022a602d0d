"""What a delivered pack may contribute to a project, decided before anything is written."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from prefdesk.errors import InputError, Remedy
from prefdesk.pack.file import Pack
from prefdesk.pack.opening import open_pack
from prefdesk.pack.verify import accounts_for_all, require_whole, strictly_read
from prefdesk.progress import Progress
from prefdesk.records.base import Id, Record
from prefdesk.records.codec import DECISIONS, KINDS, RELEASE_KINDS, Encoded, short
from prefdesk.records.decisions import Redaction
from prefdesk.records.fit import form_misfit, judgment_misfit
from prefdesk.records.parts import delivery_records
from prefdesk.records.types import SIMULATED, Annotator, Judgment, Plan, Release, annotator_named, sitting_for
from prefdesk.study.study import Study
from prefdesk.wording import counted, listed

ANSWER_KINDS = ("annotator", "sitting", "note", "judgment")
# Another project's account of its own merges and exports. It is neither taken nor held against the sender.
BOOKKEEPING_KINDS = ("delivery", "delivery_part", *RELEASE_KINDS)
# The project has these already, and a judgment names them by their hashes, so few are read.
COPIED_KINDS = ("prompt", "response", "item")
DECISION_KINDS = tuple(decision.kind for decision in DECISIONS if decision is not Redaction)


class Admission(Struct, frozen=True):
    """The records to copy from a pack, by kind, and those that the project writes about it."""

    path: Path
    digest: str
    take: dict[str, set[Id]]
    write: list[Record | Encoded]
    annotators: list[str]
    unanswered: int = 0
    adopted: bool = False
    decisions_left_out: int = 0


class Admitter:
    """Checks packs against a project as it stands. `admit` raises, with the reason, if one may not enter."""

    def __init__(self, study: Study, *, adopt: bool, with_decisions: bool) -> None:
        self._study, self._adopt, self._with_decisions = study, adopt, with_decisions
        self._plan_ids = {plan.assignment: id_ for id_, plan in study.all(Plan).items()}

    @cached_property
    def held(self) -> set[bytes]:
        """The ids of all the project's records."""
        return self._study.pack.all_ids()

    def admit(self, path: Path, progress: Progress) -> Admission:
        project = self._study.pack.path
        if path.exists() and project.exists() and path.samefile(project):
            raise InputError(f"{path} is the project pack itself.")
        with open_pack(path) as pack:
            admit = self._returned if self._answers_ours(pack) else self._adopted
            return admit(Study(pack), progress)

    def _answers_ours(self, pack: Pack) -> bool:
        """Only a copy of the project holds our plan for an assignment, so the role that it claims is moot."""
        return any(
            not pack.holds([self._plan_ids[id_]]) if id_ in self._plan_ids else pack.role == "blinded"
            for id_ in pack.holds(self._study.assignments)
        )

    def _returned(self, delivered: Study, progress: Progress) -> Admission:
        pack = delivered.pack
        progress("Checking records", 0, 0)
        records = strictly_read(pack, (*ANSWER_KINDS, *BOOKKEEPING_KINDS), COPIED_KINDS)
        only_ours = delivered.assignments.keys() <= self._study.assignments.keys()
        if not (only_ours and all(records.values()) and accounts_for_all(pack, self.held, records)):
            # Something is erased, foreign or damaged, and the full check tells which.
            _require_only_answers(self._study, pack, require_whole(pack, progress).ids)
        judgments = {id_: each for id_, each in records.items() if type(each) is Judgment}
        take = {kind: set(judgments) if kind == Judgment.kind else pack.ids(kind) for kind in ANSWER_KINDS}
        return _with_answers(delivered, judgments, take)

    def _adopted(self, delivered: Study, progress: Progress) -> Admission:
        study, pack = self._study, delivered.pack
        ids = require_whole(pack, progress).ids
        if not self._adopt:
            raise InputError(
                f"{pack.path} answers no assignment of this project. Check that it is the right file.",
                Remedy("To take in another project's items and votes", "--adopt"),
            )
        if _is_our_release(study, delivered):
            raise InputError(f"{pack.path} was published from this project. Its votes would count twice.")
        left = {"redaction"} if self._with_decisions else {"redaction", *DECISION_KINDS, *RELEASE_KINDS}
        take = {kind: ids[kind] for kind in KINDS if kind not in left and ids[kind]}
        undecided = set().union(*(ids[kind] for kind in DECISION_KINDS if kind in left))
        admission = (
            _with_answers(delivered, dict(pack.read(Judgment)), take)
            if pack.role == "blinded"
            else Admission(pack.path, pack.contents().digest, take, [], _names(delivered))
        )
        return replace(
            admission,
            write=[*_redactions_to_keep(study, pack), *admission.write],
            adopted=True,
            decisions_left_out=len(undecided - study.pack.holds(undecided)),
        )


def _with_answers(delivered: Study, judgments: Mapping[Id, Judgment], take: dict[str, set[Id]]) -> Admission:
    """Checks a pack's answers to its assignments, and adds the records of their arrival."""
    digest, unanswered = delivered.pack.contents().digest, 0
    write: list[Record | Encoded] = []
    for assignment, answers in _checked_answers(delivered, judgments, take).items():
        unanswered += delivered.assignments[assignment].size - len({judgments[id_].task for id_ in answers})
        if answers:
            rows, blank = range(1, len(answers) + 1), [""] * len(answers)
            write += delivery_records(digest, rows, blank, sorted(answers), assignment=assignment)
    # A note that has lost its judgment would have no owner, so no withdrawal could reach it.
    notes = {each.note for each in judgments.values()} - {""}
    return Admission(
        delivered.pack.path, digest, take | {"note": notes}, write, _names(delivered), unanswered
    )


def _names(delivered: Study) -> list[str]:
    return sorted(map(delivered.name_of, delivered.people or delivered.annotators))


def _is_our_release(study: Study, delivered: Study) -> bool:
    """A published pack names the digest that it came from, and holds the same votes under other ids."""
    theirs = {release.digest for release in delivered.all(Release).values()}
    if not theirs or not delivered.sittings.keys().isdisjoint(study.sittings) or not study.sittings:
        return False
    return not theirs.isdisjoint([study.digest, *(release.digest for release in study.all(Release).values())])


def _require_only_answers(study: Study, pack: Pack, by_kind: dict[str, set[Id]]) -> None:
    foreign = []
    for kind, ids in by_kind.items():
        if kind not in (*ANSWER_KINDS, *BOOKKEEPING_KINDS) and (new := ids - study.pack.holds(ids)):
            foreign.append(counted(len(new), f"{kind} record"))
    if foreign:
        raise InputError(
            f"{pack.path} may only bring answers, but holds {listed(foreign)} that it was not sent."
        )


def _checked_answers(
    delivered: Study, judgments: Mapping[Id, Judgment], take: dict[str, set[Id]]
) -> dict[Id, list[Id]]:
    """The judgments by assignment, if each is the assigned annotator's answer to an assigned task."""

    def refuse(problem: str) -> InputError:
        return InputError(f"{delivered.pack.path} holds more than its assignment allows: {problem}.")

    if problem := _sittings_misfit(delivered):
        raise refuse(problem)
    tasks = {id_: {task.key: task for task in delivered.tasks(id_)} for id_ in delivered.assignments}
    answers: dict[Id, list[Id]] = {id_: [] for id_ in tasks}
    sittings, notes = delivered.sittings, {"", *take.get("note", ())}
    forms = {id_: rubric.form for id_, rubric in delivered.rubrics.items()}
    for id_, judgment in judgments.items():
        sitting = sittings.get(judgment.sitting)
        earlier = judgments.get(judgment.supersedes) if judgment.supersedes else judgment
        if sitting is None or earlier is None or judgment.note not in notes:
            raise delivered.pack.damaged(f"a record that the judgment {short(id_)} refers to is missing")
        task = tasks[sitting.assignment].get(judgment.task)
        if task is None or task.item != judgment.item:
            raise refuse(f"the judgment {short(id_)} is on a task that was not assigned")
        if judgment.shown != task.shown and (
            not judgment.shown or delivered.assignments[sitting.assignment].annotator
        ):
            raise refuse(f"the judgment {short(id_)} was not shown in the assigned order")
        if earlier.task != judgment.task:
            raise refuse(f"the judgment {short(id_)} revises an answer to another task")
        misfit = judgment_misfit(judgment, len(task.shown), sitting.points)
        if misfit := misfit or form_misfit(judgment, forms[sitting.rubric]):
            raise refuse(f"the judgment {short(id_)} does not fit, as {misfit}")
        answers[sitting.assignment].append(id_)
    return answers


def _sittings_misfit(delivered: Study) -> str:
    assignments = delivered.assignments
    if any(each.rubric not in delivered.rubrics for each in assignments.values()):
        raise delivered.pack.damaged("the rubric of its assignment is missing")
    assigned = {assignment.annotator for assignment in assignments.values()}
    for _, known in delivered.pack.read(Annotator):
        if known != annotator_named(known.name, known.vendor) or not assigned & {known.key, ""}:
            return f"it names someone else ({known.name!r})"
    for sitting in delivered.sittings.values():
        assignment = assignments.get(sitting.assignment)
        if assignment is None:
            return "it has votes from outside the assignment"
        if sitting.annotator not in (
            [assignment.annotator] if assignment.annotator else delivered.annotators
        ):
            return "it has another person's votes"
        expected = sitting_for(
            sitting.assignment, assignment, delivered.rubrics[assignment.rubric].form.points
        )
        common = replace(sitting, annotator=assignment.annotator, consent=False, app="", nonce="")
        if common not in (expected, replace(expected, method=SIMULATED)):
            return "it has votes under another rubric, scale or kind of judge"
    return ""


def _redactions_to_keep(study: Study, pack: Pack) -> list[Redaction]:
    """An adopted pack's redactions account for what arrives erased, and reach nothing already here."""
    kept = []
    for _, redaction in pack.read(Redaction):
        ours = study.pack.holds(redaction.records, erased=False)
        records = tuple(record for record in redaction.records if record not in ours)
        target = "" if redaction.target in study.annotators else redaction.target
        if records or target:
            kept.append(replace(redaction, records=records, target=target))
    return kept
