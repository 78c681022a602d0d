"""What can be said of a text without understanding it: its turns, length, formatting and opening."""

import re
from collections.abc import Sequence
from hashlib import sha256
from typing import NamedTuple

import polars as pl

from prefdesk.records.codec import canonical
from prefdesk.records.types import Message, Note, Prompt, Response
from prefdesk.study.tables.cache import Layout
from prefdesk.study.tables.stored import identity

_ROLE_LETTERS = {"system": "s", "user": "u", "assistant": "a", "tool": "t"}
_LIST_LINE = re.compile(r"\n[ \t]{0,8}(?:[-*+•]|\d{1,3}[.)]) ")
_HEADING = re.compile(r"\n#{1,6} ")
_EMOJI = re.compile("[\U0001f300-\U0001faff\u2600-\u27bf\u2b50]")
_FLATTERY = re.compile(
    r"\W{0,4}(?:(?:wow|oh|ah),? )?(?:"
    r"(?:(?:what|that['’]s|that is|this is|such) an? )?(?:really |very |truly )?"
    r"(?:great|good|excellent|fantastic|wonderful|brilliant|fascinating|insightful|thoughtful|interesting) "
    r"(?:question|idea|point|observation|catch|choice)"
    r"|you(?:['’]re| are) (?:absolutely |completely |totally |so |quite )?(?:right|correct)"
    r"|i love (?:this|that|your))",
    re.IGNORECASE,
)


class Style(NamedTuple):
    length: int
    lists: int
    bold: int
    headings: int
    emoji: int
    flattery: int


def style_of(text: str) -> Style:
    """Characters, counts of each kind of formatting, and whether the text opens with praise (in English)."""
    lines = "\n" + text
    # Looking for one character is far quicker than any pattern, and most texts have none.
    return Style(
        len(text),
        len(_LIST_LINE.findall(lines)),
        text.count("**") // 2 if "*" in text else 0,
        len(_HEADING.findall(lines)) if "#" in text else 0,
        0 if text.isascii() else len(_EMOJI.findall(text)),
        int(_FLATTERY.match(text) is not None),
    )


def flat_text(messages: Sequence[Message]) -> str:
    """All that a trainer would read of some turns."""
    return "\n".join([turn.reasoning + turn.content + turn.tool_calls for turn in messages])


_SHAPE = {"roles": pl.String, "rich": pl.Boolean, "bytes": pl.Int32}


def _shape(messages: Sequence[Message]) -> tuple[str, bool, int]:
    roles, rich = "", False
    for turn in messages:
        roles += _ROLE_LETTERS.get(turn.role, "?")
        rich = rich or bool(turn.name or turn.reasoning or turn.tool_calls or turn.tool_call_id)
    text = flat_text(messages)
    return roles, rich, len(text if text.isascii() else text.encode())


def _responses(seqs: Sequence[int], ids: Sequence[bytes], responses: Sequence[Response]) -> pl.DataFrame:
    rows = [(*_shape(each.messages), *style_of(each.text)) for each in responses]
    stats = pl.DataFrame(rows, _SHAPE | dict.fromkeys(Style._fields, pl.Int32), orient="row")
    return pl.DataFrame(identity(seqs, ids) | stats.to_dict())


def _prompts(seqs: Sequence[int], ids: Sequence[bytes], prompts: Sequence[Prompt]) -> pl.DataFrame:
    rows = []
    for prompt in prompts:
        shape = _shape(prompt.messages)
        opening = canonical(prompt.messages[: shape[0].find("u") + 1] or prompt.messages)
        rows.append((*shape, bool(prompt.tools), _hash(opening)))
    stats = pl.DataFrame(rows, _SHAPE | {"tools": pl.Boolean, "opening": pl.UInt64}, orient="row")
    return pl.DataFrame(identity(seqs, ids) | stats.to_dict())


def _notes(seqs: Sequence[int], ids: Sequence[bytes], notes: Sequence[Note]) -> pl.DataFrame:
    rows = [
        (len(each.rationale), len(plain), _hash(plain.encode()), bool(each.rewrite))
        for each in notes
        for plain in [each.rationale.strip().casefold()]
    ]
    schema = {"rationale": pl.Int32, "plain_length": pl.Int32, "plain_hash": pl.UInt64, "rewrite": pl.Boolean}
    return pl.DataFrame(identity(seqs, ids) | pl.DataFrame(rows, schema, orient="row").to_dict())


def _hash(data: bytes) -> int:
    return int.from_bytes(sha256(data).digest()[:8])


NOTES = Layout(Note, _notes)
PROMPTS = Layout(Prompt, _prompts)
RESPONSES = Layout(Response, _responses)
