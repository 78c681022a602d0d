"""How responses are to be made, and the requests that this takes for each prompt."""

from collections.abc import Iterator
from hashlib import sha256
from itertools import cycle, islice, product
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from prefdesk.errors import InputError, Remedy
from prefdesk.intake.mapping.columns import slice_name
from prefdesk.intake.prompts import SourcePrompt
from prefdesk.models.endpoint import Endpoint, decoding_text
from prefdesk.models.rules import Rule, rule_of, rules_in
from prefdesk.records.base import MAX_RESPONSES
from prefdesk.records.codec import record_id
from prefdesk.records.types import Generator, Message, Prompt


class Model(Struct, frozen=True):
    """`checkpoint` and `template` are recorded as given, since the API tells neither."""

    name: str
    endpoint: Endpoint
    checkpoint: str = ""
    template: str = ""


class GenerationRequest(NamedTuple):
    """`key` is the same whenever the same thing is asked for."""

    key: str
    prompt: Prompt
    generator: Generator
    endpoint: Endpoint


class Wanted(NamedTuple):
    """An item to be made, whose prompt is that of its first request."""

    source: SourcePrompt
    requests: list[GenerationRequest]
    rules: list[Rule]


class Recipe(Struct, frozen=True, kw_only=True):
    """A prompt's `samples` take turns among the models and temperatures, each with the next seed.

    Under constraints, a sample is a pair: one response made with them, and one without.
    """

    models: tuple[Model, ...]
    temperatures: tuple[float, ...] = (1.0,)
    samples: int | None = None
    decoding: dict[str, Any] = {}
    seed: int | None = 1
    system: str = ""
    constraints: tuple[str, ...] = ()
    constraints_column: str = ""

    def __post_init__(self) -> None:
        settings = len(self.models) * len(self.temperatures)
        if not settings or not all(model.name.strip() for model in self.models):
            raise InputError("Name a model and a temperature.")
        if not settings <= self._samples <= MAX_RESPONSES:
            raise InputError(
                f"A prompt takes a response for each model and temperature, here {settings}, "
                f"and at most {MAX_RESPONSES}. This asks for {self._samples}."
            )
        decoding_text(self.decoding)
        _askable(list(map(rule_of, self.constraints)))

    @property
    def is_constrained(self) -> bool:
        return bool(self.constraints or self.constraints_column)

    @property
    def items_per_prompt(self) -> int:
        return self._samples if self.is_constrained else 1

    @property
    def _samples(self) -> int:
        return self.samples or max(len(self.models) * len(self.temperatures), 1 if self.is_constrained else 2)

    def opened(self, source: SourcePrompt) -> SourcePrompt:
        """With the system message, unless the prompt has its own."""
        messages = source.prompt.messages
        if not self.system or messages[0].role == "system":
            return source
        return replace(
            source, prompt=replace(source.prompt, messages=(Message("system", self.system), *messages))
        )

    def rules(self, source: SourcePrompt) -> list[Rule]:
        cell = self.constraints_column and dict(source.slices).get(slice_name(self.constraints_column), "")
        return _askable([*map(rule_of, self.constraints), *rules_in(cell)])

    def wanted(self, source: SourcePrompt, rules: list[Rule]) -> list[Wanted]:
        plain = source.prompt
        if not rules:
            return [Wanted(source, list(self._requests(plain)), rules)]
        *before, last = plain.messages
        asked = replace(last, content=f"{last.content}\n\n{' '.join(rule.request for rule in rules)}")
        told = self._requests(replace(plain, messages=(*before, asked)))
        return [Wanted(source, list(pair), rules) for pair in zip(told, self._requests(plain), strict=True)]

    def _requests(self, prompt: Prompt) -> Iterator[GenerationRequest]:
        prompt_id, settings = record_id(prompt), cycle(product(self.temperatures, self.models))
        for place, (temperature, model) in enumerate(islice(settings, self._samples)):
            decoding = decoding_text({"temperature": float(temperature)} | self.decoding)
            seed = None if self.seed is None else self.seed + place
            generator = Generator(model.name, model.checkpoint, model.template, decoding, seed)
            # With no seed, only their places tell two samples of one model apart.
            key = sha256(f"{prompt_id}{record_id(generator)}{place if seed is None else ''}".encode())
            yield GenerationRequest(key.hexdigest()[:32], prompt, generator, model.endpoint)


def _askable(rules: list[Rule]) -> list[Rule]:
    if key := next((rule for rule in rules if not rule.request), None):
        raise InputError(
            f"{key.text!r} is an answer key, and no constraint.",
            Remedy("To check responses against it", command="check"),
        )
    return rules
