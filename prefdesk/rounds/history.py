"""What has happened to each item so far: who was given it, who answered, and what is still out."""

from collections import defaultdict

from msgspec import Struct
from msgspec.structs import replace

from prefdesk.records.base import Id, Key
from prefdesk.records.types import Purpose
from prefdesk.records.verdict import Order
from prefdesk.rounds.people import barred_people
from prefdesk.study.study import Study

# Assignment labels. The annotator can read these, so none may speak of gold or of a disagreement.
HERE = "here"
REISSUE = "reissue"

CHECKS = ("gold", "qualification", "repeat")
_ANSWERED = ("counted", "outdated", "duplicate", "conflict")


class Past(Struct, gc=False):
    """One item's history with people. An open assignment is held by the person "".

    `votes` are the answers that count and are no abstention; `imported` is how many of them came in a file.
    `unanswered` has the holder of each task that has no answer that counts, and `pending` those who may yet
    give one. `owed` is how many answers the rounds so far were meant to bring, and have not.
    """

    judged: tuple[Key, ...] = ()
    given: tuple[Key, ...] = ()
    votes: tuple[Key, ...] = ()
    unanswered: tuple[Key, ...] = ()
    pending: tuple[Key, ...] = ()
    imported: int = 0
    owed: int = 0
    assigned: bool = False
    purpose: Purpose = "first"

    @property
    def seen(self) -> tuple[Key, ...]:
        return self.judged + self.given

    @property
    def awaited(self) -> int:
        """The answers still to come. A task and its reissue are one."""
        return max(0, min(self.owed, len(self.pending)))


class History:
    def __init__(self, study: Study) -> None:
        self._past: defaultdict[Id, Past] = defaultdict(Past)
        self.shown: dict[Id, list[Order]] = {}
        self._read_tasks(study, *self._read_answers(study))

    def of(self, items: tuple[Id, ...]) -> Past:
        """The history of a question, joined over the items that it stands for."""
        if len(items) == 1:
            return self._past.get(items[0], _NOTHING)
        own, original = (self._past.get(item, _NOTHING) for item in items)
        return replace(
            own,
            judged=own.judged + original.judged,
            votes=own.votes + original.votes,
            imported=own.imported + original.imported,
        )

    def _read_answers(self, study: Study) -> tuple[set[Key], set[Key]]:
        """Returns the tasks with an answer that counts, and those with any answer."""
        answered, returned = set(), set()
        for entry in study.ledger.entries:
            if entry.sitting.by != "person":
                continue
            judgment = entry.judgment
            past = self._past[judgment.item]
            if entry.annotator:
                past.judged += (entry.annotator,)
            returned.add(judgment.task)
            if entry.standing in _ANSWERED:
                answered.add(judgment.task)
            if entry.standing == "counted" and not judgment.verdict.abstain:
                past.votes += (entry.annotator,)
                past.imported += not entry.sitting.assignment
                if judgment.shown:
                    self.shown.setdefault(judgment.item, []).append(judgment.shown)
        return answered, returned

    def _read_tasks(self, study: Study, answered: set[Key], returned: set[Key]) -> None:
        barred = barred_people(study)
        for id_, assignment in sorted(study.assignments.items(), key=lambda entry: entry[1].round):
            person, purposes = study.rulings.person(assignment.annotator), study.purposes(id_)
            for task in study.tasks(id_):
                past, purpose = self._past[task.item], purposes.get(task.key, "first")
                past.given += (person,)
                if assignment.label == HERE or purpose in CHECKS:
                    continue
                past.assigned, past.purpose = True, purpose
                past.owed += (assignment.label != REISSUE) - (task.key in answered)
                if task.key not in answered:
                    past.unanswered += (person,)
                if task.key not in returned and person not in barred:
                    past.pending += (person,)


_NOTHING = Past()
