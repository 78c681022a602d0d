"""Prompts and responses in the shapes that trainers read."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import msgspec

from prefdesk.records.types import Message

Json = dict[str, Any]

_SPEAKERS = {"user": "Human", "assistant": "Assistant"}
_SHAREGPT_ROLES = {"user": "human", "assistant": "gpt", "tool": "observation"}


def chat(messages: Sequence[Message]) -> list[Json]:
    """Role and content, as chat templates take them: a tool call's arguments are an object."""
    return [
        _in_full(turn)
        if turn.name or turn.reasoning or turn.tool_calls or turn.tool_call_id
        else {"role": turn.role, "content": turn.content}
        for turn in messages
    ]


def openai_chat(messages: Sequence[Message]) -> list[Json]:
    """As OpenAI takes them: a tool call's arguments are JSON text, and reasoning has no field."""
    turns = chat(messages)
    for turn in turns:
        turn.pop("reasoning_content", None)
        for function in _functions(turn):
            if not isinstance(function.get("arguments", ""), str):
                function["arguments"] = json_text(function["arguments"])
    return turns


def sharegpt(turn: Message) -> Json:
    """One turn as LLaMA-Factory takes it, where calling tools is a role of its own."""
    thought = f"<think>\n{turn.reasoning}\n</think>\n\n" if turn.reasoning else ""
    if calls := _functions(_in_full(turn)):
        return {"from": "function_call", "value": thought + json_text(calls if len(calls) > 1 else calls[0])}
    return {"from": _SHAREGPT_ROLES[turn.role], "value": thought + turn.content}


def transcript(messages: Sequence[Message]) -> str:
    """Turns in one string, after the manner of hh-rlhf."""
    return "".join(
        [f"\n\n{_SPEAKERS.get(turn.role, turn.role.title())}: {turn.content}" for turn in messages]
    )


def readable(messages: Sequence[Message]) -> str:
    """One message as it is, and several as a transcript."""
    return messages[0].content if len(messages) == 1 else transcript(messages).lstrip()


def json_text(value: object) -> str:
    return msgspec.json.encode(value).decode()


def _in_full(turn: Message) -> Json:
    extras = {
        "name": turn.name,
        "reasoning_content": turn.reasoning,
        "tool_calls": turn.tool_calls and msgspec.json.decode(turn.tool_calls, type=list[Json]),
        "tool_call_id": turn.tool_call_id,
    }
    message = {"role": turn.role, "content": turn.content} | {
        key: value for key, value in extras.items() if value
    }
    for function in _functions(message):
        if isinstance(function.get("arguments"), str):
            # A model may have written arguments that are no JSON object. They stay as written.
            with suppress(msgspec.DecodeError, RecursionError):
                function["arguments"] = msgspec.json.decode(function["arguments"], type=Json)
    return message


def _functions(message: Json) -> list[Json]:
    found = (call.get("function", call) for call in message.get("tool_calls", ()))
    return [function for function in found if isinstance(function, dict)]
