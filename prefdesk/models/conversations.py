"""Carrying a conversation on from the response that won its latest turn."""

from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from prefdesk.intake.extracts import SourcePrompt
from prefdesk.intake.mapping.guesses import SLICE_FIELDS
from prefdesk.intake.parse.messages import user_turns
from prefdesk.records.base import Id
from prefdesk.records.codec import record_id, short
from prefdesk.records.types import Prompt, Response
from prefdesk.rounds.questions import unusable_items
from prefdesk.study.study import Study


def conversation_of(source: SourcePrompt) -> str:
    """The name that the file gives, or else the opening's id. Row ids would clash between files."""
    return source.conversation or short(record_id(source.prompt))


class Conversations:
    """The conversations in a pack. An item that names none is the start of its own."""

    def __init__(self, study: Study) -> None:
        from prefdesk.reporting.consensus import PairOutcome, consensus

        self._study = study
        # The next turn's prompt would show a gold item's answer.
        self._closed = unusable_items(study) | dict.fromkeys(study.rulings.gold, "gold")
        self._items: dict[str, set[Id]] = {}
        self._by_source_id: dict[str, set[str]] = {}
        for item, listings in study.listings_of.items():
            for listing in listings:
                name = listing.conversation or short(study.items[listing.parent or item].prompt)
                self._items.setdefault(name, set()).add(item)
                self._by_source_id.setdefault(listing.source_id, set()).add(name)
        self._outcomes: dict[Id, list[PairOutcome]] = {}
        for pair in consensus(study).pairs:
            if pair.decided_by != "no one":
                self._outcomes.setdefault(pair.item, []).append(pair)

    def carried_on(self, source: SourcePrompt) -> SourcePrompt | str:
        """The row's next turn after the conversation so far, or the reason why it cannot go on."""
        names = self._named(source)
        if len(names) != 1:
            return (
                "with an id that several conversations have" if names else "with no conversation in the pack"
            )
        (name,) = names
        if self._items[name] & self._study.erased_items:
            return "erased"
        prompts = {item: content.prompt for item, content in self._study.contents(sorted(self._items[name]))}
        depth = max(user_turns(prompt.messages) for prompt in prompts.values())
        latest = [item for item, prompt in prompts.items() if user_turns(prompt.messages) == depth]
        turn = source.follow_ups[depth - 1 : depth] if source.follow_ups else source.prompt.messages[-1:]
        if not turn:
            return "at the end of their turns"
        if not source.follow_ups and any(_ends_with(prompts[item], turn[0].content) for item in latest):
            return "with this turn already asked"
        if not (usable := [item for item in latest if item not in self._closed]):
            return self._closed[latest[0]]
        if (won := self._winner(usable)) is None:
            return "with no winner yet"
        item, response = won
        answer = self._study.pack.get(response, Response).messages
        # Other columns, such as an answer key, speak of the earlier turn.
        slices = {key: value for key, value in self._study.slices(item).items() if key in SLICE_FIELDS}
        return replace(
            source,
            prompt=replace(prompts[item], messages=(*prompts[item].messages, *answer, *turn)),
            source_id=f"{source.source_id or name}/turn-{depth + 1}",
            slices=tuple((slices | dict(source.slices) | {"turn": str(depth + 1)}).items()),
            conversation=name,
        )

    def _named(self, source: SourcePrompt) -> set[str]:
        if source.source_id and not source.conversation and source.source_id in self._by_source_id:
            return self._by_source_id[source.source_id]
        return {conversation_of(source)} & self._items.keys()

    def _winner(self, items: Sequence[Id]) -> tuple[Id, Id] | None:
        """The item and the unbeaten response with the most wins. Where people have voted, only they count."""
        pairs = [pair for item in items for pair in self._outcomes.get(item, ())]
        pairs = [pair for pair in pairs if pair.decided_by in ("people", "adjudication")] or pairs
        won_in: dict[Id, Id] = {}
        wins, beaten = Counter[Id](), set[Id]()
        for pair in pairs:
            if pair.winner in ("first", "second"):
                responses = self._study.items[pair.item].responses
                sides = responses[pair.first], responses[pair.second]
                winner, loser = sides if pair.winner == "first" else sides[::-1]
                wins[winner] += 1
                won_in[winner] = pair.item
                beaten.add(loser)
        return next(((won_in[each], each) for each, _ in wins.most_common() if each not in beaten), None)


def _ends_with(prompt: Prompt, turn: str) -> bool:
    """A constraint may follow the turn, after a blank line."""
    last = prompt.messages[-1].content
    return last == turn or last.startswith(f"{turn}\n\n")
