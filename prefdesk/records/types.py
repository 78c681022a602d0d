"""The records of evidence: what was asked, who was shown what, and what they answered."""

import hashlib
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Annotated, Literal, Self

from msgspec import Meta
from msgspec.structs import replace

from prefdesk.records.base import MAX_RESPONSES, Count, Id, Index, Key, Millis, Record, Slug, Value, optional
from prefdesk.records.verdict import IN_ORDER, MAX_POINTS, Order, Verdict, inverse, to_places

Source = Literal["person", "reference", "model", "check"]
Purpose = Literal["first", "gold", "qualification", "repeat", "escalation", "routed", "audit"]
Score = Annotated[int, Meta(ge=-1000, le=1000)]
SIMULATED = "simulated"
"""The `method` of a sitting in which a script stood in for a person."""


class Message(Value, frozen=True):
    """One turn of a conversation. `tool_calls` is JSON text: a list in OpenAI's chat shape."""

    role: str
    content: str
    name: str = ""
    reasoning: str = ""
    tool_calls: str = ""
    tool_call_id: str = ""


class Prompt(Record, frozen=True):
    """The messages up to the point of comparison. `tools` is JSON text."""

    messages: tuple[Message, ...]
    tools: str = ""

    @property
    def question(self) -> str:
        """The user's last turn."""
        return next((turn.content for turn in reversed(self.messages) if turn.role == "user"), "")


class Response(Record, frozen=True):
    """What a model answered: one message, or several where the conversation goes on."""

    messages: tuple[Message, ...]

    @property
    def text(self) -> str:
        """All that the model itself wrote to the user."""
        return "\n\n".join([turn.content for turn in self.messages if turn.role == "assistant"])


class Item(Record, frozen=True):
    """A prompt and its responses, sorted by id so that their order tells nothing."""

    prompt: Id
    responses: Annotated[tuple[Id, ...], Meta(min_length=1, max_length=MAX_RESPONSES)]

    @property
    def identical(self) -> bool:
        return len(self.responses) > 1 and self.responses[0] == self.responses[-1]

    def references(self) -> Iterator[tuple[str, Id]]:
        yield "prompt", self.prompt
        yield from (("response", response) for response in self.responses)


def item_of(prompt: Id, listed: Sequence[Id]) -> tuple[Item, Order]:
    """The item that holds these responses, and the order in which they were given."""
    ids = sorted(listed)
    order: list[int] = []
    for response in listed:
        index = ids.index(response)
        while index in order:
            index += 1
        order.append(index)
    return Item(prompt, tuple(ids)), tuple(order)


class Generator(Record, frozen=True):
    """What wrote a response, or judged one. `decoding` is JSON text."""

    model: str
    checkpoint: str = ""
    template: str = ""
    decoding: str = ""
    seed: Millis | None = None


def model_name(generator: Generator) -> str:
    """Decoding settings do not make another model, but a checkpoint does."""
    return f"{generator.model} @ {generator.checkpoint}" if generator.checkpoint else generator.model


class Listing(Record, frozen=True):
    """How a source presented an item. Generators, scores and details are in the item's order.

    A nameless copy of its `parent`, or of a part of it, has `picks`: each response's index in the parent.
    """

    item: Id
    order: tuple[Index, ...]
    source_id: str = ""
    generators: tuple[Id, ...] = ()
    slices: tuple[tuple[str, str], ...] = ()
    scores: tuple[str, ...] = ()
    details: tuple[str, ...] = ()
    conversation: str = ""
    parent: Id = ""
    picks: tuple[Index, ...] = ()

    def references(self) -> Iterator[tuple[str, Id]]:
        yield "item", self.item
        yield from optional("item", self.parent)
        yield from optional("generator", *self.generators)


class Annotator(Record, frozen=True):
    """The name behind a key. Every other record uses the key, so that the name can be erased."""

    key: Key
    name: str
    vendor: str = ""


def folded(name: str) -> str:
    """A name without regard to case or outer spaces."""
    return unicodedata.normalize("NFC", name.strip().casefold())


def annotator_named(name: str, vendor: str = "") -> Annotator:
    """The same name at the same vendor has the same key in every pack."""
    key = hashlib.sha256(f"{folded(vendor)}\n{folded(name)}".encode()).hexdigest()[:32]
    return Annotator(key, name.strip(), vendor.strip())


class Task(Value, frozen=True):
    key: Key
    item: Id
    shown: tuple[Index, ...]


class AssignmentPart(Record, frozen=True):
    """A run of an assignment's tasks, in the order in which they are asked."""

    tasks: tuple[Task, ...]

    def references(self) -> Iterator[tuple[str, Id]]:
        return (("item", task.item) for task in self.tasks)


class Assignment(Record, frozen=True):
    """One annotator's work in one round. With no annotator it is open to whoever gives a name."""

    round: Count
    rubric: Id
    parts: tuple[Id, ...]
    size: Count
    annotator: Key = ""
    label: str = ""

    def references(self) -> Iterator[tuple[str, Id]]:
        yield "rubric", self.rubric
        yield from (("assignment_part", part) for part in self.parts)


class Plan(Record, frozen=True):
    """Why an assignment's tasks were issued, by position; the rest are first votes. Stays with the lead."""

    assignment: Id
    seed: str
    purposes: dict[Purpose, tuple[Count, ...]] = {}  # noqa: RUF012 (msgspec copies it)
    pass_percent: Count = 0

    def references(self) -> Iterator[tuple[str, Id]]:
        yield "assignment", self.assignment


class Sitting(Record, frozen=True):
    """Who judged and how: one launch of the app, one source's votes, or one model judge's settings.

    `round` and `purpose` stand in for an assignment and its plan, in a published pack that has neither.
    """

    by: Source = "person"
    annotator: Key = ""
    vendor: str = ""
    points: Annotated[int, Meta(ge=0, le=MAX_POINTS)] = 0
    rubric: Id = ""
    assignment: Id = ""
    consent: bool = False
    app: str = ""
    nonce: str = ""
    generator: Id = ""
    method: str = ""
    round: Count = 0
    purpose: Purpose = "first"

    def references(self) -> Iterator[tuple[str, Id]]:
        yield from optional("rubric", self.rubric)
        yield from optional("assignment", self.assignment)
        yield from optional("generator", self.generator)


def sitting_for(assignment_id: Id, assignment: Assignment, points: int) -> Sitting:
    """What every sitting on an assignment has in common."""
    return Sitting("person", assignment.annotator, "", points, assignment.rubric, assignment_id)


class Span(Value, frozen=True):
    """Code points `start` up to `end` of one message's content."""

    response: Index
    start: Count
    end: Count
    good: bool
    label: str = ""
    message: Count = 0


class Judgment(Record, frozen=True):
    """One saved answer. All that is given per response is in the item's order, never by screen side."""

    sitting: Id
    item: Id
    verdict: Verdict
    shown: tuple[Index, ...] = ()
    task: Key = ""
    counter: Count = 0
    occurrence: Count = 0
    checked: tuple[tuple[Slug, ...], ...] = ()
    ratings: tuple[dict[Slug, Score], ...] = ()
    spans: tuple[Span, ...] = ()
    confidence: Annotated[int, Meta(ge=0, le=3)] = 0
    read_to_end: tuple[bool, ...] = ()
    note: Id = ""
    time: Millis = 0
    active_ms: Count = 0
    supersedes: Id = ""

    def references(self) -> Iterator[tuple[str, Id]]:
        yield "sitting", self.sitting
        yield "item", self.item
        if self.note or self.supersedes:
            yield from optional("note", self.note)
            yield from optional("judgment", self.supersedes)

    def placed(self, order: Order) -> Self:
        """This judgment with all that it holds per response going by place in `order`."""
        if order == IN_ORDER[: len(order)]:
            return self
        place = inverse(order)
        return replace(
            self,
            verdict=self.verdict.placed(order),
            shown=tuple([place[index] for index in self.shown]),
            checked=to_places(self.checked, order),
            ratings=to_places(self.ratings, order),
            spans=tuple([replace(span, response=place[span.response]) for span in self.spans]),
            read_to_end=to_places(self.read_to_end, order),
        )

    def stored(self, order: Order) -> Self:
        """This judgment, given by place on a screen or in a file, in the item's order."""
        return self.placed(inverse(order))


class Note(Record, frozen=True):
    """A judgment's free text, kept apart and salted so that it can be erased without touching the vote."""

    salt: str
    rationale: str = ""
    rewrite: str = ""
    rewritten: Index | None = None
    output: str = ""


class DeliveryPart(Record, frozen=True):
    """A run of what a delivery brought, as three lists of one length. An id is empty where there is none."""

    rows: tuple[Count, ...]
    listings: tuple[Id, ...]
    judgments: tuple[Id, ...]

    def references(self) -> Iterator[tuple[str, Id]]:
        yield from optional("listing", *self.listings)
        yield from optional("judgment", *self.judgments)


class Delivery(Record, frozen=True):
    """A file that came in, known by its hash (a pack by its digest). `mapping` is JSON text."""

    file: str
    parts: tuple[Id, ...]
    size: Count
    vendor: str = ""
    mapping: str = ""
    assignment: Id = ""

    def references(self) -> Iterator[tuple[str, Id]]:
        yield from optional("assignment", self.assignment)
        yield from (("delivery_part", part) for part in self.parts)


class ReleasePart(Record, frozen=True):
    """A run of the items that a release put into one split."""

    split: str
    items: tuple[Id, ...]

    def references(self) -> Iterator[tuple[str, Id]]:
        return (("item", item) for item in self.items)


class Release(Record, frozen=True):
    """An export or a publication. `options` and `counts` are JSON text; `files` pairs path and SHA-256."""

    digest: str
    options: str
    counts: str
    files: tuple[tuple[str, str], ...]
    parts: tuple[Id, ...]
    app: str
    number: Count
    secret: str = ""
    repository: str = ""
    commit: str = ""
    tag: str = ""

    def references(self) -> Iterator[tuple[str, Id]]:
        return (("release_part", part) for part in self.parts)
