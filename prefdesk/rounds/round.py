"""A planned round: who gets which tasks, to look at before it is issued."""

from collections.abc import Iterator, Sequence
from hashlib import blake2b

from msgspec import Struct

from prefdesk.options.rounds import Container
from prefdesk.records.base import Id, Record
from prefdesk.records.codec import Encoded
from prefdesk.records.parts import assignment_records
from prefdesk.records.types import Annotator, Plan, Purpose, Task
from prefdesk.rounds.questions import Tally
from prefdesk.rounds.sides import Showing


class Load(Struct, frozen=True):
    """One person's tasks, and the positions of those that are not plain first votes. No annotator: open."""

    annotator: Annotator | None
    tasks: Sequence[Task]
    purposes: dict[Purpose, tuple[int, ...]]

    @property
    def name(self) -> str:
        return self.annotator.name if self.annotator else "open"

    @property
    def counts(self) -> dict[Purpose, int]:
        """The tasks by purpose."""
        others = {purpose: len(positions) for purpose, positions in self.purposes.items()}
        first: dict[Purpose, int] = {"first": len(self.tasks) - sum(others.values())}
        return first | others if first["first"] else others


class Round(Struct, frozen=True, kw_only=True):
    """The plan of a round for the project whose digest is `digest`.

    So many imported `items` are issued, gold aside, and `left_out` counts the others by reason. `questions`
    does the same for pairs or responses, where items are asked in parts. `derived` has the records of those.
    """

    number: int
    digest: str
    rubric: Id
    seed: str
    loads: tuple[Load, ...]
    items: int
    left_out: dict[str, int] = {}
    questions: Tally
    notes: tuple[str, ...] = ()
    container: Container = "pack"
    label: str = ""
    pass_percent: int = 0
    derived: Sequence[Record] = ()

    @property
    def extent(self) -> str:
        """`4 of 6 items`, or `40 of 100 items (50 of 300 pairs)`."""
        items = Tally("item", self.items, self.left_out).extent
        return items if self.questions.unit == "item" else f"{items} ({self.questions.extent})"

    @property
    def omissions(self) -> str:
        return self.questions.omissions

    def records(self, load: Load) -> Iterator[Record | Encoded]:
        """What the project keeps of one load. The last is its plan."""
        if load.annotator:
            yield load.annotator
        key = load.annotator.key if load.annotator else ""
        parts = assignment_records(
            load.tasks, round=self.number, rubric=self.rubric, annotator=key, label=self.label
        )
        yield from parts
        yield Plan(parts[-1].id, self.seed, load.purposes, self.pass_percent)


def load_of(annotator: Annotator | None, showings: Sequence[Showing], seed: str, number: int) -> Load:
    """Tasks in this order. A key is drawn from the seed and from what the annotator sees anyway."""
    tasks = []
    purposes: dict[Purpose, list[int]] = {}
    for position, each in enumerate(showings):
        drawn = blake2b(f"{seed} {number} {each.person} {position} {each.item} {each.shown}".encode())
        # The letter keeps a spreadsheet from reading the key as a number.
        tasks.append(Task(f"t{drawn.hexdigest()[:15]}", each.item, each.shown))
        if each.purpose != "first":
            purposes.setdefault(each.purpose, []).append(position)
    return Load(annotator, tasks, {purpose: tuple(positions) for purpose, positions in purposes.items()})
