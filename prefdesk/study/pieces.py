"""Items that are made from others so that they can be asked or ruled on: pieces, and nameless copies.

A copy lacks an assistant's name and a provider's tool-call ids, which tell the model. The tables fold both
back.
"""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from prefdesk.records.base import Id, Record
from prefdesk.records.codec import record_id
from prefdesk.records.types import Item, Listing, Message, Prompt, Response, item_of
from prefdesk.records.verdict import IN_ORDER, Order, to_item_order, to_places

NAMING_KEYS = (b'"name"', b'"tool_call')
"""A record whose bytes hold neither is nameless already."""
CALL_FIELDS = ("id", "type", "function", "name", "arguments")


class Cut(NamedTuple):
    """An item made from a source, the index there of each of its responses, and the records it takes."""

    item: Item
    picks: Order
    records: list[Record]


def cut_out(
    source: Id,
    whole: Item,
    listings: Sequence[Listing],
    picked: Order,
    texts: Sequence[Prompt | Response] = (),
) -> Cut:
    """The `picked` responses as an item. `texts` are the source's nameless texts, if it needs those."""
    prompt, *responses = map(record_id, texts) if texts else (whole.prompt, *whole.responses)
    item, order = item_of(prompt, [responses[index] for index in picked])
    picks, id_ = to_item_order(picked, order), record_id(item)
    records: list[Record] = [texts[0], *(texts[1 + index] for index in picks), item] if texts else [item]
    for listing in listings or [Listing(source, IN_ORDER[: len(responses)])]:
        places = [str(place + 1) for place, index in enumerate(listing.order) if index in picks]
        own = replace(
            listing,
            item=id_,
            order=tuple(picks.index(index) for index in listing.order if index in picks),
            source_id=listing.source_id and f"{listing.source_id}/{'-'.join(places)}",
            generators=to_places(listing.generators, picks),
            scores=to_places(listing.scores, picks),
            details=to_places(listing.details, picks),
            parent=source,
            picks=picks if texts else (),
        )
        records.append(own)
    return Cut(item, picks, records)


def nameless(prompt: Prompt, responses: Sequence[Response]) -> tuple[Prompt, list[Response]]:
    call_ids: dict[str, str] = {}
    prompt = replace(prompt, messages=_anonymous(prompt.messages, call_ids))
    return prompt, [Response(_anonymous(each.messages, dict(call_ids))) for each in responses]


def _anonymous(messages: Sequence[Message], call_ids: dict[str, str]) -> tuple[Message, ...]:
    """The same turns with calls numbered call_1, call_2 and so on. `call_ids` carries the numbering on."""

    def numbered(call_id: object) -> str:
        return call_ids.setdefault(str(call_id), f"call_{len(call_ids) + 1}") if call_id else ""

    def plain(call: Any) -> Any:
        if not isinstance(call, dict):
            return call
        kept = {field: value for field, value in call.items() if field in CALL_FIELDS}
        return kept | {"id": numbered(kept["id"])} if kept.get("id") else kept

    def plain_calls(text: str) -> str:
        try:
            calls = json.loads(text)
        except (ValueError, RecursionError):
            return text
        cleaned = [plain(call) for call in calls] if isinstance(calls, list) else plain(calls)
        return text if cleaned == calls else json.dumps(cleaned, ensure_ascii=False)

    return tuple(
        replace(
            turn,
            name="" if turn.role == "assistant" else turn.name,
            tool_calls=turn.tool_calls and plain_calls(turn.tool_calls),
            tool_call_id=numbered(turn.tool_call_id),
        )
        for turn in messages
    )
