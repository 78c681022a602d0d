"""Lays messages out as blocks: their roles, reasoning, `<think>` sections, content and tool calls."""

import re
from collections.abc import Iterator, Sequence

import msgspec

from prefdesk.app.reading.blocks import Block, BlockFrame, BlockPosition, Line, MessageField, Run, TextStyle
from prefdesk.app.reading.characters import visible
from prefdesk.app.reading.lines import PARAGRAPH_GAP, code_lines, line_ranges, source_lines
from prefdesk.app.reading.markdown import markdown_blocks
from prefdesk.records.types import Message

_LABEL = TextStyle.BOLD | TextStyle.SMALL
_NOTE = TextStyle.MUTED | TextStyle.SMALL
_FENCE_OR_THINK = re.compile(r"^[ \t]*(?:```|(<(think|thinking)>))", re.MULTILINE)
_ARGUMENTS = re.compile(r'(?<="arguments":)\s*("(?:[^"\\]|\\.)*")')


def texts(messages: Sequence[Message], *, source: bool) -> dict[MessageField, str]:
    """Every text of the messages in reading order, as the offsets of runs count it."""
    return {
        MessageField(index, field): text
        for index, message in enumerate(messages)
        for field, text in [
            ("reasoning", message.reasoning),
            ("content", message.content),
            ("tool_calls", message.tool_calls if source else _indented(message.tool_calls)),
        ]
    }


def conversation_blocks(messages: Sequence[Message], *, source: bool, roles: bool) -> Iterator[Block]:
    """Everything in the messages, rendered or as source. One message has a role label only on request."""
    for part, text in texts(messages, source=source).items():
        message, place = messages[part.message], BlockPosition(part)
        if part.field == "reasoning":
            if roles or len(messages) > 1 or message.name or message.tool_call_id:
                yield _role_line(message, place)
            yield from _reasoning(text, place, source)
        elif part.field == "content":
            yield from _content(message, place, source)
        elif text:
            caption = [Run("Tools on offer" if message.role == "tools" else "Tool call", _NOTE)]
            yield from code_lines(text, line_ranges(text, 0, len(text)), place, "json", caption)


def _role_line(message: Message, place: BlockPosition) -> Line:
    details = "".join(f"  ·  {visible(detail)}" for detail in (message.name, message.tool_call_id) if detail)
    role = visible(message.role)
    return Line(
        [Run(role[:1].upper() + role[1:], _LABEL | TextStyle.ACCENT), Run(details, _NOTE)], place, 1.4
    )


def _reasoning(text: str, place: BlockPosition, source: bool) -> Iterator[Block]:
    if text:
        place = _thinking(place)
        yield Line([Run("Reasoning", _LABEL)], place, PARAGRAPH_GAP)
        yield from (source_lines if source else markdown_blocks)(text, 0, len(text), place)


def _content(message: Message, place: BlockPosition, source: bool) -> Iterator[Block]:
    text = message.content
    if not text.strip(" \t\r\n"):
        if not message.tool_calls:
            what = "response" if message.role == "assistant" else "message"
            yield Line([Run(f"(empty {what})", TextStyle.MUTED | TextStyle.ITALIC)], place, PARAGRAPH_GAP)
    elif source:
        yield from source_lines(text, 0, len(text), place)
    elif message.role == "tool" and text.lstrip().startswith(("{", "[")):
        yield from code_lines(text, line_ranges(text, 0, len(text)), place, "json")
    else:
        yield from _sections(text, place)


def _sections(text: str, place: BlockPosition) -> Iterator[Block]:
    """Markdown, in which a `<think>` that starts a line outside code opens a section of its own."""
    start = position = 0
    in_code = False
    while found := _FENCE_OR_THINK.search(text, position):
        position = found.end()
        if not found[1]:
            in_code = not in_code
        elif not in_code:
            yield from markdown_blocks(text, start, found.start(), place)
            inside, closer = _thinking(place), f"</{found[2]}>"
            close = text.find(closer, position)
            label = [Run("Thinking  ", _LABEL), Run(found[1], _NOTE, *found.span(1))]
            unclosed = [Run("  never closed", TextStyle.ALERT | TextStyle.SMALL)] if close < 0 else []
            yield Line(label + unclosed, inside, PARAGRAPH_GAP)
            yield from markdown_blocks(text, position, len(text) if unclosed else close, inside)
            if unclosed:
                return
            start = position = close + len(closer)
            yield Line([Run(closer, _NOTE, close, position)], inside, 0.3)
    yield from markdown_blocks(text, start, len(text), place)


def _thinking(place: BlockPosition) -> BlockPosition:
    return place.inside(BlockFrame("thinking"), 1, TextStyle.MUTED)


def _indented(calls: str) -> str:
    """JSON with indentation, token for token, and with `arguments` taken out of its string."""
    try:
        return msgspec.json.format(_ARGUMENTS.sub(_unquoted, calls), indent=2)
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        return calls


def _unquoted(arguments: re.Match[str]) -> str:
    try:
        return msgspec.json.format(msgspec.json.decode(arguments[1], type=str))
    except msgspec.DecodeError:
        return arguments[1]
