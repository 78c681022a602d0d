"""What filters and formats need to know of an item's texts, learnt in one reading."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cache
from itertools import combinations
from os.path import commonprefix
from typing import Any

from msgspec import Struct

from prefdesk.progress import Progress
from prefdesk.records.base import Id
from prefdesk.records.types import Item, Message, Prompt
from prefdesk.study.study import Content, Study

BYTES_PER_TOKEN = 4
# Up to so much text stays in memory between choosing rows and writing them. More is read again.
KEPT_CHARACTERS = 64_000_000
_SHAREGPT_PROMPT = re.compile("s?([ut]a)*[ut]")
_ROLE_LETTERS = {"system": "s", "user": "u", "assistant": "a", "tool": "t"}


class Shape(Struct, frozen=True, gc=False):
    """How some messages are built: a letter per role, and whether any holds more than a role and content."""

    roles: str
    rich: bool

    @property
    def alternates(self) -> bool:
        """Whether this is a prompt in which the two sides take turns, and the assistant is next."""
        return bool(_SHAREGPT_PROMPT.fullmatch(self.roles))


class Facts(Struct, frozen=True, gc=False):
    opening: int
    """A hash of the conversation up to the user's first turn."""
    prompt: Shape
    prompt_tokens: int
    tools: bool
    responses: tuple[Shape, ...]
    lengths: tuple[int, ...]
    alike: tuple[int, ...]
    """For each two responses, the bytes of prompt and response that come before their first difference."""

    def tokens_alike(self, first: int, second: int) -> int:
        low, high = sorted((first, second))
        earlier_pairs = low * (2 * len(self.responses) - low - 1) // 2
        return self.alike[earlier_pairs + high - low - 1] // BYTES_PER_TOKEN


class Outline(Struct, frozen=True):
    """What holds across the items of a release, and so decides its columns. Plain is one bare message."""

    tools: bool
    rich: bool
    plain_prompts: bool
    plain_responses: bool

    @property
    def plain(self) -> bool:
        return self.plain_prompts and self.plain_responses


def user_turns(prompt: Prompt) -> list[str]:
    """What the user said. A system message that many prompts share does not make them alike."""
    turns = [turn.content for turn in prompt.messages if turn.role == "user"]
    return turns or [turn.content for turn in prompt.messages]


def named_conversations(study: Study, item: Id) -> list[tuple[str, str]]:
    """The conversations that an item's sources name, each with its source, since two may number alike."""
    named = (listing for listing in study.listings_of.get(item, ()) if listing.conversation)
    return [(dict(listing.slices).get("source", ""), listing.conversation) for listing in named]


class Texts:
    """A study's texts, each read once for its facts."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self.facts: dict[Id, Facts] = {}
        self._kept: dict[Id, Content] = {}
        self._room = KEPT_CHARACTERS
        # Equal values share one object, which halves the memory that the facts take.
        self._shared: Callable[[Any], Any] = cache(lambda value: value)

    def learn(self, items: Iterable[Id], progress: Progress) -> None:
        if not (wanted := {item: item for item in items if item not in self.facts}):
            return
        # Texts lie beside their item in the file, so reading in the order of arrival saves seeking.
        arrived = (id_.hex() for chunk in self._study.pack.chunks(Item.kind) for _, id_, _ in chunk)
        unread = [wanted[item] for item in arrived if item in wanted]
        for done, (item, content) in enumerate(self._study.contents(unread)):
            if done % 2000 == 0:
                progress("Reading the texts", done, len(unread))
            self.facts[item], characters = self._facts_of(content)
            self._room -= characters
            if self._room > 0:
                self._kept[item] = content
            else:
                self._kept.clear()

    def forget_facts(self) -> None:
        """Make room, in a study so large that its texts are not kept either."""
        if self._room <= 0:
            self.facts = {}

    def contents(self, items: Sequence[Id]) -> Iterator[Content]:
        if self._room > 0:
            return iter([self._kept[item] for item in items])
        return (content for _, content in self._study.contents(items))

    def outline(self, items: Iterable[Id]) -> Outline:
        facts = [self.facts[item] for item in items]
        prompts = {each.prompt for each in facts}
        responses = {shape for shapes in {each.responses for each in facts} for shape in shapes}
        return Outline(
            tools=any(each.tools for each in facts),
            rich=any(shape.rich for shape in prompts | responses),
            plain_prompts=prompts <= {Shape("u", rich=False)},
            plain_responses=responses <= {Shape("a", rich=False)},
        )

    def weights(self, items: Iterable[Id]) -> dict[Id, float]:
        """The turns of one conversation share a weight of one. Items that weigh one are not listed."""
        named = {listing.item for listing in self._study.listings.values() if listing.conversation}
        conversation_of: dict[Id, Hashable] = {}
        turns: set[tuple[Hashable, int, int]] = set()
        for item in items:
            facts = self.facts[item]
            names = named_conversations(self._study, item) if item in named else ()
            conversation = conversation_of[item] = min(names) if names else facts.opening
            depth = facts.prompt.roles.count("u") + facts.responses[0].roles.count("u")
            turns.add((conversation, facts.opening, depth))
        length = Counter(conversation for conversation, _, _ in turns)
        return {item: 1 / length[each] for item, each in conversation_of.items() if length[each] > 1}

    def _facts_of(self, content: Content) -> tuple[Facts, int]:
        messages, responses, shared = content.prompt.messages, content.responses, self._shared
        shape = _shape(messages)
        asked = len(_flat(messages).encode())
        texts = [_flat(response.messages) for response in responses]
        facts = Facts(
            hash(messages[: shape.roles.find("u") + 1] or messages),
            shared(shape),
            shared(asked // BYTES_PER_TOKEN),
            bool(content.prompt.tools),
            shared(tuple([_shape(response.messages) for response in responses])),
            tuple([shared(len(response.text)) for response in responses]),
            shared(tuple([asked + _bytes_alike(*pair) for pair in combinations(texts, 2)])),
        )
        return facts, asked + sum(map(len, texts))


def _shape(messages: tuple[Message, ...]) -> Shape:
    roles, rich = "", False
    for turn in messages:
        roles += _ROLE_LETTERS.get(turn.role, "?")
        rich = rich or bool(turn.name or turn.reasoning or turn.tool_calls or turn.tool_call_id)
    return Shape(roles, rich)


def _bytes_alike(one: str, other: str) -> int:
    if one[:1] != other[:1]:
        return 0
    return len(commonprefix([one, other]).encode())  # noqa: RUF071 (these are texts, not paths)


def _flat(messages: tuple[Message, ...]) -> str:
    return "\n".join([turn.reasoning + turn.content + turn.tool_calls for turn in messages])
