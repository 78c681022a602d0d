"""Carrying a conversation on from the response that won its latest turn."""

from collections import Counter
from collections.abc import Sequence

import polars as pl
from msgspec.structs import replace
from polars import col

from prefdesk.aggregation.consensus import Consensus
from prefdesk.intake.mapping.guesses import SLICE_FIELDS
from prefdesk.intake.parse.messages import user_turns
from prefdesk.intake.prompts import SourcePrompt
from prefdesk.records.base import Id
from prefdesk.records.codec import record_id, short
from prefdesk.records.types import Item, Prompt, Response
from prefdesk.rounds.questions import STATUS_REASON
from prefdesk.study.study import Study
from prefdesk.study.tables.core import tables_of
from prefdesk.study.tables.slices import slice_values
from prefdesk.study.tables.status import USABLE


def conversation_of(source: SourcePrompt) -> str:
    """The name that the file gives, or else the opening's id. Row ids would clash between files."""
    return source.conversation or short(record_id(source.prompt))


class Conversations:
    """The conversations in a pack. An item that names none is the start of its own."""

    def __init__(self, study: Study) -> None:
        self._study, tables = study, tables_of(study)
        self._ids: list[Id] = tables.items["id"].to_list()
        self._records = study.pack.get_many(self._ids, Item)
        # The next turn's prompt would show a gold item's answer.
        self._closed: dict[int, str] = dict(
            tables.items.filter(~USABLE).select("item", STATUS_REASON).iter_rows()
        )
        self._slices = pl.DataFrame([slice_values(tables, name) for name in SLICE_FIELDS])
        self._items: dict[str, set[int]] = {}
        self._by_source_id: dict[str, set[str]] = {}
        current = tables.listings.filter("current")
        for item, listing in zip(current["item"], tables.read_listings(current), strict=True):
            name = listing.conversation or short(self._records[listing.item].prompt)
            self._items.setdefault(name, set()).add(item)
            self._by_source_id.setdefault(listing.source_id, set()).add(name)
        outcomes = Consensus(tables).outcomes.filter(col("decided_by") != "no one")
        by_people = col("decided_by").is_in(["people", "adjudication"])
        held = tables.item_pairs.join(
            outcomes.select("pair", "winner", by_people=by_people), on="pair", maintain_order="left"
        )
        self._outcomes = held.select("item", "pair", "first", "second", "winner", "by_people").rows_by_key(
            "item"
        )

    def carried_on(self, source: SourcePrompt) -> SourcePrompt | str:
        """The row's next turn after the conversation so far, or the reason why it cannot go on."""
        names = self._named(source)
        if len(names) != 1:
            return (
                "with an id that several conversations have" if names else "with no conversation in the pack"
            )
        (name,) = names
        items = sorted(self._items[name])
        if "erased" in map(self._closed.get, items):
            return "erased"
        contents = self._study.contents(self._ids[item] for item in items)
        prompts = {item: content.prompt for item, (_, content) in zip(items, contents, strict=True)}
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
        slices = {
            key: value for key, value in self._slices.row(item, named=True).items() if value is not None
        }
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

    def _winner(self, items: Sequence[int]) -> tuple[int, Id] | None:
        """The item and the unbeaten response with the most wins. Where people have voted, only they count."""
        pairs = {pair: (item, *rest) for item in items for pair, *rest in self._outcomes.get(item, ())}
        counting = [row for row in pairs.values() if row[-1]] or pairs.values()
        won_in: dict[Id, int] = {}
        wins, beaten = Counter[Id](), set[Id]()
        for item, first, second, side, _ in counting:
            if side:
                responses = self._records[self._ids[item]].responses
                winner, loser = (responses[first], responses[second])[::-side]
                wins[winner] += 1
                won_in[winner] = item
                beaten.add(loser)
        return next(((won_in[each], each) for each, _ in wins.most_common() if each not in beaten), None)


def _ends_with(prompt: Prompt, turn: str) -> bool:
    """A constraint may follow the turn, after a blank line."""
    last = prompt.messages[-1].content
    return last == turn or last.startswith(f"{turn}\n\n")
