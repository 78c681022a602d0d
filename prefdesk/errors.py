"""Errors whose message is meant for the user, and is shown without a traceback."""

from collections.abc import Iterable
from typing import NamedTuple, Self


class Remedy(NamedTuple):
    """A way forward, as data, so that a terminal and the window can each name their own control.

    `purpose` starts the sentence: "To import the other rows". `option` is a flag such as `--skip-bad`,
    and `command` a command such as `undo`. `value` is what to type after either.
    """

    purpose: str
    option: str = ""
    command: str = ""
    value: str = ""

    def __str__(self) -> str:
        typed = " ".join(filter(None, (self.command, self.option, self.value)))
        return f"{self.purpose}, run 'prefdesk {typed}'." if self.command else f"{self.purpose}, add {typed}."


class Advice(str):
    """A cause with its remedies. As text, it is worded for a terminal."""

    cause: str
    remedies: tuple[Remedy, ...]

    def __new__(cls, cause: str, *remedies: Remedy) -> Self:
        advice = super().__new__(cls, " ".join([cause, *map(str, remedies)]))
        advice.cause, advice.remedies = cause, remedies
        return advice


class PrefdeskError(Exception):
    """Something the user can put right. The cause names no option or command: the remedies do."""

    def __init__(self, cause: str, *remedies: Remedy) -> None:
        if isinstance(cause, Advice):
            remedies = (*cause.remedies, *remedies)
            cause = cause.cause
        self.advice = Advice(cause, *remedies)
        super().__init__(self.advice)


class InputError(PrefdeskError):
    """A file, an option or an answer that prefdesk refuses. Nothing was changed."""


def joined_error(messages: Iterable[str]) -> InputError:
    """Several causes, each on its own line, with all their remedies once."""
    advice = [InputError(each).advice for each in messages]
    remedies = dict.fromkeys(remedy for each in advice for remedy in each.remedies)
    return InputError("\n".join(each.cause for each in advice), *remedies)


class PackError(PrefdeskError):
    """A pack cannot be opened, read or written."""


class DamagedPackError(PackError):
    """A pack's content does not match its hashes, its seal or the format."""

    def __init__(self, pack: object, problem: str) -> None:
        salvage = Remedy("To recover what is left of this one", command="salvage")
        super().__init__(f"{pack} is damaged: {problem}. Get a fresh copy if you can.", salvage)
        self.problem = problem


class BusyPackError(PackError):
    """Another program holds the pack. The same call may succeed later."""


class CancelledError(PrefdeskError):
    """The user stopped a long operation."""

    def __init__(self, cause: str = "Stopped.") -> None:
        super().__init__(cause)
