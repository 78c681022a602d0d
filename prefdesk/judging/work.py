"""One person's way through an assignment: go to a task, keep its draft, save it, revise it."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from operator import attrgetter
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from prefdesk.errors import InputError
from prefdesk.judging.desk import Desk
from prefdesk.judging.draft import Draft, placed, stored
from prefdesk.judging.queue import Queue
from prefdesk.pack.file import Pack
from prefdesk.records.base import Id, Key, Record, now_ms
from prefdesk.records.codec import encode, record_id
from prefdesk.records.fit import form_misfit, judgment_misfit
from prefdesk.records.latest import latest_judgments
from prefdesk.records.types import SIMULATED, Judgment, Note, Sitting, Task, sitting_for
from prefdesk.records.verdict import to_places
from prefdesk.study.study import Content
from prefdesk.version import VERSION

State = Literal["open", "begun", "done", "changed"]
"""`begun` has a draft and no judgment; `changed` has a judgment and a draft that differs from it."""


class Bookmark(Struct, frozen=True):
    """Where to resume, and the positions marked for later. It is kept among the pack's drafts."""

    position: int = 0
    later: frozenset[int] = frozenset()


class Work:
    """One sitting. `draft` is the answer to the task at `position`, and `content` its texts as shown.

    A call that cannot write raises, and leaves the position and the draft as they were.
    """

    def __init__(self, desk: Desk, name: str = "", *, simulated: bool = False) -> None:
        self.desk, self.form = desk, desk.rubric.form
        assigned = desk.assignment.annotator
        self._introduction: list[Record] = [] if assigned else [newcomer := desk.newcomer(name)]
        annotator = assigned or newcomer.key
        self.name = desk.study.name_of(assigned) if assigned else newcomer.name
        self.queue = Queue(self._pack, desk.assignment, annotator)
        common = sitting_for(desk.assignment_id, desk.assignment, self.form.points)
        self._sitting = replace(
            common,
            annotator=annotator,
            app=f"prefdesk {VERSION}",
            nonce=secrets.token_hex(16),
            method=SIMULATED if simulated else "",
        )
        self._counter = self._horizon = 0
        # Reading a task and skipping it leaves no draft, but the answer that follows was not rushed.
        self._measured: dict[Key, tuple[int, list[bool]]] = {}
        self._prefix = f"{desk.assignment_id}/{annotator}/"
        self._texts = lru_cache(maxsize=4)(desk.study.content)
        self._read_answers()
        self._sitting = replace(self._sitting, consent=any(each.consent for each in self._earlier.values()))
        rows = self._pack.drafts().items()
        self._drafts = {
            key.removeprefix(self._prefix): body for key, body in rows if key.startswith(self._prefix)
        }
        self._bookmark = self._read_bookmark()
        self._arrive(self._load(self.position))

    @property
    def position(self) -> int:
        return self._bookmark.position

    @property
    def later(self) -> frozenset[int]:
        return self._bookmark.later

    @property
    def task(self) -> Task:
        return self.queue[self.position]

    @property
    def answered(self) -> int:
        return len(self._answers)

    @property
    def unsaved(self) -> int:
        """The tasks with a draft, which handing in leaves out."""
        return len(self._drafts)

    @property
    def is_first_sitting(self) -> bool:
        return not self._earlier

    @property
    def needs_consent(self) -> bool:
        return bool(self.desk.rubric.consent) and not self._sitting.consent

    def give_consent(self) -> None:
        self._sitting = replace(self._sitting, consent=True)

    def state(self, position: int) -> State:
        key = self.queue[position].key
        drafted = self._is_edited() if position == self.position else key in self._drafts
        if key in self._answers:
            return "changed" if drafted else "done"
        return "begun" if drafted else "open"

    def content_at(self, position: int) -> Content:
        task = self.queue[position]
        content = self._texts(task.item)
        return Content(content.prompt, to_places(content.responses, task.shown))

    def next_open(self, start: int | None = None) -> int | None:
        """The first unanswered position from `start` on, or after the current one."""
        if self.answered >= len(self.queue):
            return None
        positions = range(self.position + 1 if start is None else start, len(self.queue))
        return next((at for at in positions if self.queue[at].key not in self._answers), None)

    def positions(self, *, answered: bool) -> list[int]:
        return [at for at in range(len(self.queue)) if (self.queue[at].key in self._answers) == answered]

    def go(self, position: int) -> None:
        """Keep the draft, and move to another task."""
        if position != self.position:
            loaded = self._load(position)
            left = self.task.key
            self._keep(replace(self._bookmark, position=position))
            self._measured[left] = self.draft.active_ms, self.draft.read_to_end
            self._arrive(loaded)

    def keep_draft(self) -> None:
        if self._draft_body() != self._drafts.get(self.task.key):
            self._keep(self._bookmark)

    def toggle_later(self) -> None:
        self._keep(replace(self._bookmark, later=self.later ^ {self.position}))
        self._was_marked = False

    def save(self) -> bool:
        """Put the answer on disk and move to the next open task. False if none follows."""
        if self.needs_consent:
            raise InputError("This study needs your consent before your first answer.")
        if blocker := self.draft.blocker(self.form):
            raise InputError(blocker)
        key, following = self.task.key, self.next_open()
        loaded = None if following is None else self._load(following)
        # Coming back to a marked task and saving it is what the mark was for.
        later = self.later - {self.position} if self._was_marked else self.later
        with self._writing(Bookmark(self.position if following is None else following, later), None):
            judgment = self._add_judgment() if self._is_edited() else self._answers[key]
        self._answers[key] = judgment
        self._measured.pop(key, None)
        self._arrive(loaded or self._load(self.position))
        return following is not None

    @property
    def _pack(self) -> Pack:
        return self.desk.study.pack

    def _is_edited(self) -> bool:
        return not self.draft.says_the_same(self._saved)

    def _draft_body(self) -> str | None:
        return msgspec.json.encode(self.draft).decode() if self._is_edited() else None

    def _keep(self, bookmark: Bookmark) -> None:
        with self._writing(bookmark, self._draft_body()):
            pass

    @contextmanager
    def _writing(self, bookmark: Bookmark, draft: str | None) -> Iterator[None]:
        """One transaction that also holds the bookmark and the current task's draft."""
        key = self.task.key
        with self._pack.transaction(seal=False):
            if self._pack.horizon != self._horizon:
                # A second window on this pack has saved, and a revision must link to its answer.
                self._read_answers()
            yield
            self._pack.set_draft(self._prefix + key, draft)
            self._pack.set_draft(self._prefix, msgspec.json.encode(bookmark).decode())
        self._horizon, self._bookmark = self._pack.horizon, bookmark
        self._drafts.pop(key, None)
        if draft:
            self._drafts[key] = draft

    def _add_judgment(self) -> Id:
        judgment, note = stored(self.draft, self.form, self.task, record_id(self._sitting))
        misfit = judgment_misfit(judgment, len(self.task.shown), self.form.points)
        if misfit := misfit or form_misfit(judgment, self.form):
            raise InputError(f"This answer cannot be saved, as {misfit}.")
        earlier = self._answers.get(self.task.key, "")
        record = encode(replace(judgment, counter=self._counter, time=now_ms(), supersedes=earlier))
        self._pack.add([*self._introduction, self._sitting, *([note] if note else []), record])
        self._counter += 1
        return record.id

    def _load(self, position: int) -> tuple[Content, Draft, Draft]:
        """A task's texts, its saved answer and its draft."""
        task = self.queue[position]
        saved = Draft.blank(len(task.shown))
        if task.key in self._answers:
            judgment = self._pack.get(self._answers[task.key], Judgment)
            notes = self._pack.get_many([judgment.note] if judgment.note else [], Note)
            saved = placed(judgment, notes.get(judgment.note), task)
        draft = msgspec.json.decode(msgspec.json.encode(saved), type=Draft)
        # Drafts have no hash, and a damaged one must not lock the annotator out.
        with suppress(KeyError, msgspec.DecodeError):
            draft = msgspec.json.decode(self._drafts[task.key], type=Draft)
        draft.active_ms, draft.read_to_end = self._measured.get(
            task.key, (draft.active_ms, draft.read_to_end)
        )
        return self.content_at(position), saved, draft

    def _arrive(self, loaded: tuple[Content, Draft, Draft]) -> None:
        self.content, self._saved, self.draft = loaded
        self._was_marked = self.position in self.later

    def _read_answers(self) -> None:
        whose = self._sitting.assignment, self._sitting.annotator
        sittings = self._pack.read(Sitting)
        self._earlier = {id_: each for id_, each in sittings if (each.assignment, each.annotator) == whose}
        found = self._pack.read_mentioning(Judgment, self._earlier) if self._earlier else ()
        own = (each for each in found if each[1].sitting in self._earlier)
        self._answers: dict[Key, Id] = latest_judgments(own, attrgetter("task"))
        self._horizon = self._pack.horizon

    def _read_bookmark(self) -> Bookmark:
        with suppress(KeyError, msgspec.DecodeError):
            bookmark = msgspec.json.decode(self._drafts.pop(""), type=Bookmark)
            if all(0 <= position < len(self.queue) for position in (bookmark.position, *bookmark.later)):
                return bookmark
        return Bookmark(self.next_open(0) or 0)
