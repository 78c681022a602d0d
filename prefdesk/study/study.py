"""A pack read as a study: its items, rubrics, people, assignments and deliveries."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from operator import itemgetter
from pathlib import Path
from typing import Self, TypeVar, cast

from msgspec import Struct

from prefdesk.errors import InputError
from prefdesk.files import StrPath
from prefdesk.pack.file import Pack, create_pack
from prefdesk.pack.opening import open_pack
from prefdesk.records.base import Id, Key, Record
from prefdesk.records.codec import Encoded
from prefdesk.records.decisions import Decision, Ruling, Setting
from prefdesk.records.parts import in_parts
from prefdesk.records.rubric import Rubric
from prefdesk.records.types import (
    SIMULATED,
    Annotator,
    Assignment,
    AssignmentPart,
    Generator,
    Item,
    Message,
    Plan,
    Prompt,
    Response,
    Sitting,
    Task,
)
from prefdesk.study.deliveries import Deliveries
from prefdesk.study.rulings import Rulings

R = TypeVar("R", bound=Record)
T = TypeVar("T")

ERASED_PROMPT = Prompt((Message("user", "(erased)"),))
ERASED_RESPONSE = Response((Message("assistant", "(erased)"),))


class Content(Struct, frozen=True, gc=False):
    """An item's texts, with the responses in the item's order."""

    prompt: Prompt
    responses: tuple[Response, ...]


class Study:
    """What a pack means. Each view is computed on first use, and ordered by id rather than by arrival."""

    def __init__(self, pack: Pack) -> None:
        self.pack = pack

    @classmethod
    def open(cls, path: StrPath, *, write: bool = False) -> Self:
        return cls(open_pack(path, write=write))

    @classmethod
    @contextmanager
    def open_or_create(cls, path: StrPath) -> Iterator[Self]:
        """A project to write to. A new one appears only if the block succeeds and adds something."""
        if Path(path).exists():
            with cls.open(path, write=True) as study:
                study.require_project()
                yield study
            return
        try:
            with create_pack(path) as pack:
                yield cls(pack)
                if not pack.horizon:
                    raise _NothingAddedError
        except _NothingAddedError:
            pass

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        with self.pack:
            if isinstance(error, LookupError | ValueError):
                # Reads check hashes but not references, so a badly written pack can look like a bug of ours.
                from prefdesk.pack.verify import require_whole

                require_whole(self.pack)

    def close(self) -> None:
        self.pack.close()

    def require_project(self) -> None:
        if self.pack.role != "project":
            raise InputError(
                f"{self.pack.path} is one annotator's blinded pack. "
                "Use the project pack, or merge this one into a project first."
            )

    @contextmanager
    def change(self) -> Iterator[None]:
        """One transaction, in which the views show the pack as it is under the write lock."""
        self.require_project()
        horizon = self.pack.horizon
        try:
            with self.pack.transaction():
                if self.pack.horizon != horizon:
                    self.forget()
                yield
        except BaseException:
            self.forget()
            raise

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """Part of a change: if the block fails, its writes are undone and the change goes on."""
        with self.change(), self.pack.savepoint():
            yield

    def add(self, records: Iterable[Record | Encoded]) -> int:
        """Add records, and count those that were new."""
        with self.change():
            added = self.pack.add(records)
        if added:
            self.forget()
        return added

    def add_decisions(self, decisions: Sequence[Decision]) -> None:
        """Like `add`, but keeps the views that these decisions cannot change, so that a review is quick."""
        with self.change():
            self.pack.add(decisions)
        if all(isinstance(decision, Ruling | Setting) for decision in decisions):
            self.__dict__ = {
                name: view
                for name, view in vars(self).items()
                if name not in ("rulings", "digest", "_ruled_views")
            }
        else:
            self.forget()

    def forget(self) -> None:
        """Drop the computed views, because the pack has changed."""
        self.__dict__ = {"pack": self.pack}

    def view(self, make: Callable[[Self], T], *, reads_rulings: bool = True) -> T:
        """What `make` works out from this study, kept until the pack changes.

        One that reads no gold, adjudication or setting outlasts those, so that a review is quick.
        """
        views = self._ruled_views if reads_rulings else self._views
        if make not in views:
            views[make] = make(self)
        return cast(T, views[make])

    def has_view(self, make: object) -> bool:
        return make in self._views or make in self._ruled_views

    @cached_property
    def _views(self) -> dict[object, object]:
        return {}

    @cached_property
    def _ruled_views(self) -> dict[object, object]:
        return {}

    def all(self, record_type: type[R]) -> dict[Id, R]:
        return dict(sorted(self.pack.read(record_type), key=itemgetter(0)))

    @cached_property
    def digest(self) -> str:
        return self.pack.contents().digest

    @cached_property
    def rulings(self) -> Rulings:
        return Rulings(self.pack)

    @cached_property
    def deliveries(self) -> Deliveries:
        return Deliveries(self.pack, self.rulings)

    @cached_property
    def generators(self) -> dict[Id, Generator]:
        return self.all(Generator)

    @cached_property
    def sittings(self) -> dict[Id, Sitting]:
        return self.all(Sitting)

    def content(self, item: Id) -> Content:
        """One item's texts. It reads no other item, so it is quick on a pack of any size."""
        return next(self._contents([(item, self.pack.get(item, Item))]))[1]

    def contents(self, items: Iterable[Id]) -> Iterator[tuple[Id, Content]]:
        """The texts of many items, in the order given, a few hundred at a time."""
        for some in in_parts(list(items), 500):
            records = self.pack.get_many(some, Item)
            yield from self._contents([(item, records[item]) for item in some])

    def _contents(self, items: Sequence[tuple[Id, Item]]) -> Iterator[tuple[Id, Content]]:
        prompts = self.pack.get_many([item.prompt for _, item in items], Prompt)
        responses = self.pack.get_many([id_ for _, item in items for id_ in item.responses], Response)
        for id_, item in items:
            prompt = prompts.get(item.prompt) or self._erased(item.prompt, ERASED_PROMPT)
            texts = [responses.get(each) or self._erased(each, ERASED_RESPONSE) for each in item.responses]
            yield id_, Content(prompt, tuple(texts))

    def _erased(self, record: Id, placeholder: R) -> R:
        if record not in self.rulings.erased:
            raise self.pack.damaged(f"the text of a {placeholder.kind} is missing")
        return placeholder

    @cached_property
    def rubrics(self) -> dict[Id, Rubric]:
        """Every version, the oldest first."""
        return dict(sorted(self.all(Rubric).items(), key=lambda entry: entry[1].version))

    @cached_property
    def annotators(self) -> dict[Key, Annotator]:
        """Everyone with a name, model judges included. Of several spellings the first in order is shown."""
        spellings = sorted(self.all(Annotator).values(), key=lambda each: (each.name, each.vendor))
        return {annotator.key: annotator for annotator in reversed(spellings)}

    def name_of(self, annotator: Key) -> str:
        """A name to show, which tells two vendors' workers apart."""
        known = self.annotators.get(annotator)
        if known is None:
            return f"withdrawn {annotator[:6]}" if annotator else "anonymous"
        return f"{known.name} ({known.vendor})" if known.vendor else known.name

    def is_simulated(self, sitting: Sitting) -> bool:
        """The demo marks its sittings. Votes from a file can only say so in the annotator's name."""
        named = SIMULATED in self.name_of(sitting.annotator).lower()
        return sitting.by == "person" and (sitting.method == SIMULATED or named)

    @cached_property
    def people(self) -> frozenset[Key]:
        """The named people who have judged, each once however they were spelled."""
        keys = {sitting.annotator for sitting in self.sittings.values() if sitting.by == "person"}
        return frozenset({self.rulings.person(key) for key in keys - {""}} - self.rulings.withdrawn)

    @cached_property
    def assignments(self) -> dict[Id, Assignment]:
        return self.all(Assignment)

    @cached_property
    def plans(self) -> dict[Id, Plan]:
        """Plans by their assignment."""
        return {plan.assignment: plan for plan in self.all(Plan).values()}

    def tasks(self, assignment: Id) -> list[Task]:
        parts = self.assignments[assignment].parts
        return [task for part in parts for task in self.pack.get(part, AssignmentPart).tasks]


class _NothingAddedError(Exception):
    """Abandons a new pack that would be empty."""
