"""Prompts and responses from the many shapes of a conversation."""

import re
from collections.abc import Sequence
from os.path import commonprefix
from typing import Any

from prefdesk.errors import Remedy
from prefdesk.intake.parse.problems import RowError, name_column, quoted
from prefdesk.intake.read.cells import structured, text_of
from prefdesk.records.types import Message

Turns = tuple[Message, ...]

_ROLES = {
    **dict.fromkeys(("user", "human", "prompter"), "user"),
    **dict.fromkeys(("assistant", "gpt", "model", "bot", "ai", "chatgpt", "function_call"), "assistant"),
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("tool", "function", "observation", "ipython"), "tool"),
}
_TEXT_KEYS = ("content", "value", "text", "answer", "response", "completion", "output", "parts")
_PART_KINDS = {
    **dict.fromkeys(("text", "input_text", "output_text", "refusal", "tool_result"), "content"),
    **dict.fromkeys(("reasoning", "thinking"), "reasoning"),
    **dict.fromkeys(("tool_call", "tool_use"), "call"),
}
_MEDIA_KEYS = ("image", "images", "image_url", "audio", "audios", "video", "videos")
_SPEAKER = re.compile(r"\n\n(Human|Assistant): ?")
_ASSISTANT = "\n\nAssistant:"
_SPELLED_OUT = re.compile(r"""\[\s*\{\s*["'](role|content|from)["']""")


def turns_of(value: Any, role: str) -> Turns:
    """The messages in a cell. Those that name no role get `role`."""
    # pandas has NaN for a missing text.
    if value is None or value != value:
        raise RowError("it has no value")
    if isinstance(value, dict) and "messages" in value:
        value = value["messages"]
    if not isinstance(value, list) or (value and all(map(_is_part, value))):
        return (_message(value, role),)
    return tuple(_message(entry, role) for entry in value) or (Message(role, ""),)


def spelled_out(value: Any) -> Any:
    """The conversation that a spreadsheet's cell holds as JSON, or else the cell."""
    if type(value) is str and _SPELLED_OUT.match(value):
        found = structured(value)
        if isinstance(found, list) and all(
            type(each) is dict and each.keys() & {"role", "from"} for each in found
        ):
            return found
    return value


def refuse_media(holder: dict[str, Any]) -> None:
    for key in _MEDIA_KEYS:
        if holder.get(key):
            raise RowError(f"it comes with {key!r}, and prefdesk shows only text")


def divided(conversations: Sequence[Turns]) -> tuple[Turns, list[Turns]]:
    """The turns that all share, up to one that the model answers, and what follows in each."""
    first = conversations[0]
    shared = 0
    while all(len(each) > shared + 1 and each[shared] == first[shared] for each in conversations):
        shared += 1
    while shared and not all(each[shared].role == "assistant" for each in conversations):
        shared -= 1
    if not shared:
        raise RowError("it has no prompt, and its responses do not answer the same opening turn")
    return first[:shared], [each[shared:] for each in conversations]


def divided_texts(texts: Sequence[str]) -> tuple[Turns, list[Turns]]:
    """The same for texts that each begin with the prompt: transcripts, or a text and its continuations."""
    shared = commonprefix(list(texts))  # noqa: RUF071 (these are no paths)
    if _SPEAKER.match(shared) and _ASSISTANT in shared:
        end = shared.rindex(_ASSISTANT)
        _, *pieces = _SPEAKER.split(shared[:end])
        spoken = zip(pieces[::2], pieces[1::2], strict=True)
        prompt = tuple(Message(_ROLES[who.lower()], said) for who, said in spoken)
        rests = [text[end + len(_ASSISTANT) :].removeprefix(" ") for text in texts]
    else:
        end = max(shared.rfind(" "), shared.rfind("\n")) if shared.isascii() else len(shared)
        prompt = (Message("user", shared[: max(end, 0)]),)
        rests = [text[end:] for text in texts]
    if not any(turn.content.strip() for turn in prompt):
        raise RowError("its responses do not begin with a shared prompt", "", name_column("prompt"))
    return prompt, [(Message("assistant", rest),) for rest in rests]


def up_to_turn(conversation: Turns, turn: int) -> Turns:
    """A conversation as it stood when the user's `turn`-th message had been answered. 0 is all of it."""
    asked = [place for place, message in enumerate(conversation) if message.role == "user"]
    return conversation[: asked[turn]] if 0 < turn < len(asked) else conversation


def user_turns(conversation: Turns) -> int:
    return sum(message.role == "user" for message in conversation)


def _is_part(value: Any) -> bool:
    return isinstance(value, dict) and "type" in value and not value.keys() & {"role", "from"}


def _message(value: Any, role: str) -> Message:
    if isinstance(value, dict) and isinstance(value.get("choices"), list) and value["choices"]:
        value = value["choices"][0]
    if isinstance(value, dict) and isinstance(value.get("message"), dict):
        value = value["message"]
    if not isinstance(value, dict) or _is_part(value):
        value = {"content": value}
    refuse_media(value)
    speaker = text_of(value.get("role") or value.get("from") or role).strip().lower()
    if speaker not in _ROLES:
        raise RowError(f"the role {quoted(speaker)} is none of user, assistant, system and tool")
    if not value.keys() & {*_TEXT_KEYS, "tool_calls"}:
        remedy = Remedy("To reach into it", "--map", value="FIELD=COLUMN.KEY")
        raise RowError(f"it holds an object with no text, only {quoted(', '.join(value))}", "", remedy)
    parts: dict[str, list[Any]] = {"content": [], "reasoning": [], "call": []}
    content = next((value[key] for key in (*_TEXT_KEYS, "refusal") if value.get(key) is not None), "")
    _sort_parts(content, parts, "call" if speaker == "function_call" else "content")
    parts["reasoning"] += filter(None, [value.get("reasoning") or value.get("reasoning_content")])
    parts["call"] += filter(None, [value.get("tool_calls") or value.get("function_call")])
    calls = [_tool_call(call) for found in map(structured, parts["call"]) for call in _as_list(found)]
    return Message(
        _ROLES[speaker],
        "".join(map(text_of, parts["content"])),
        text_of(value.get("name")),
        "\n\n".join(map(text_of, parts["reasoning"])),
        text_of(calls) if calls else "",
        text_of(value.get("tool_call_id")),
    )


def _sort_parts(content: Any, parts: dict[str, list[Any]], kind: str) -> None:
    for part in _as_list(content):
        if not isinstance(part, dict) or kind == "call":
            parts[kind].append(part)
            continue
        named = text_of(part.get("type") or "text")
        if named not in _PART_KINDS:
            raise RowError(f"it has a part of type {quoted(named)}, and prefdesk shows only text")
        refuse_media(part)
        inner = next((part[key] for key in (*_TEXT_KEYS, named) if part.get(key) is not None), None)
        if inner is None and _PART_KINDS[named] != "call":
            raise RowError(f"it has a part with no text, only {quoted(', '.join(part))}")
        parts["reasoning"] += filter(None, [part.get("thought")])
        _sort_parts(part if inner is None else inner, parts, kind if named == "text" else _PART_KINDS[named])


def _tool_call(call: Any) -> dict[str, Any]:
    """A call in OpenAI's chat shape."""
    if not isinstance(call, dict) or not call.keys() & {"function", "name"}:
        raise RowError(f"the tool call {quoted(text_of(call))} names no function")
    if "function" in call:
        return call
    function = {"name": call["name"], "arguments": call.get("arguments", call.get("input", {}))}
    return ({"id": call["id"]} if call.get("id") else {}) | {"type": "function", "function": function}


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
