"""The responses that are already paid for: in a pack's items, or in its drafts until their item is whole."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

import msgspec

from prefdesk.intake.parse.messages import Turns
from prefdesk.models.endpoint import TRUNCATED, Reply
from prefdesk.records.base import Id
from prefdesk.records.types import Item, Listing, Response
from prefdesk.study.study import Study

_DRAFT = "reply:"


class Details(msgspec.Struct, frozen=True, omit_defaults=True, kw_only=True):
    """What a listing says of one generated response. `request` is the hash of prompt and generator."""

    finish_reason: str = ""
    time: str = ""
    seconds: float = 0
    tokens: int = 0
    served_by: str = ""
    constraint_withheld: bool = False
    request: str

    @property
    def truncated(self) -> bool:
        return self.finish_reason == TRUNCATED


class Generated(NamedTuple):
    messages: Turns
    details: Details


def listed_details(study: Study) -> Iterator[tuple[Id, Details]]:
    """Each generated response in the pack's items, with its details."""
    listings = [each for _, each in study.pack.read(Listing) if each.details and not each.parent]
    items = study.pack.get_many((listing.item for listing in listings), Item)
    for listing in listings:
        for response, text in zip(items[listing.item].responses, listing.details, strict=False):
            # An imported listing's details are its source's, in any shape.
            with suppress(msgspec.DecodeError, RecursionError):
                yield response, msgspec.json.decode(text, type=Details)


class ReplyStore:
    """Replies by the key of their request."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self._drafts: dict[str, Reply] = {}
        for task, body in study.pack.drafts().items():
            if task.startswith(_DRAFT):
                with suppress(msgspec.DecodeError):
                    self._drafts[task.removeprefix(_DRAFT)] = msgspec.json.decode(body, type=Reply)
        self._listed = {details.request: (response, details) for response, details in listed_details(study)}

    def holds(self, key: str) -> bool:
        return key in self._listed or (key in self._drafts and not self.has_failed(key))

    def has_failed(self, key: str) -> bool:
        return key in self._drafts and bool(self._drafts[key].failure)

    def is_erased(self, key: str) -> bool:
        return key in self._listed and self._listed[key][0] in self._study.rulings.erased

    def get(self, key: str) -> Generated:
        if key in self._listed:
            response, details = self._listed[key]
            return Generated(self._study.pack.get(response, Response).messages, details)
        reply = self._drafts[key]
        details = Details(
            finish_reason=reply.finish_reason,
            time=datetime.fromtimestamp(reply.time // 1000, UTC).isoformat(),
            seconds=reply.ms / 1000,
            tokens=reply.tokens,
            served_by=reply.served_by,
            request=key,
        )
        return Generated((reply.message,) if reply.message else (), details)

    def save(self, arrived: Sequence[tuple[str, Reply]]) -> None:
        with self._study.pack.transaction(seal=False):
            for key, reply in arrived:
                self._study.pack.set_draft(_DRAFT + key, msgspec.json.encode(reply).decode())
        self._drafts.update(arrived)

    def drop_drafts(self, keys: Iterable[str]) -> None:
        """Call it in the change that puts these replies into items."""
        for key in self._drafts.keys() & keys:
            self._study.pack.set_draft(_DRAFT + key, None)
