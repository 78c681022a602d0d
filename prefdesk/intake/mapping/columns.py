"""Finding a column by the name that someone typed, and reaching into nested ones."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import lru_cache
from operator import methodcaller
from typing import Any, NamedTuple

from prefdesk.intake.read.cells import Row, structured

EACH = "*"
# MTurk and Toloka put these before the names that the requester chose.
_TOOL_PREFIX = re.compile(r"^\s*(input|output|answer|assignment)[.:]", re.IGNORECASE)


class Column(NamedTuple):
    """The keys and list positions that lead to a value. The first `*` gives a list of all entries."""

    path: tuple[str, ...]

    @property
    def name(self) -> str:
        return ".".join(self.path)

    def reader(self) -> Callable[[Row], Any]:
        if len(self.path) == 1:
            return methodcaller("get", self.path[0])
        return lambda row: _reach(row, self.path)


@lru_cache(4096)
def bare(name: str) -> str:
    """A name without case, spaces, punctuation or a tool's prefix: `Input.Response A` is `responsea`."""
    return slice_name(name).replace("_", "")


@lru_cache(4096)
def slice_name(name: str) -> str:
    folded = unicodedata.normalize("NFKC", _TOOL_PREFIX.sub("", name)).casefold()
    return re.sub(r"[^\w.]+|\.(?!\w)", "_", folded).replace(".", "_").strip("_") or name.strip()


def find_column(typed: str, rows: Sequence[Row]) -> Column | None:
    """The column that `typed` names in any of the rows. Dots lead into objects and lists."""
    steps = typed.split(".")
    path = next((path for row in rows if (path := _path(row, steps))), None)
    return Column(path) if path else None


def is_answer(name: str) -> bool:
    """Whether a crowd tool marks a column as filled in by the worker."""
    return bool(_TOOL_PREFIX.match(name)) and name.lower().startswith(("answer", "output"))


def _answers_to(key: str, wanted: str) -> bool:
    return bare(key) == bare(wanted) and bool(_TOOL_PREFIX.match(key) or not _TOOL_PREFIX.match(wanted))


def _path(value: Any, steps: list[str]) -> tuple[str, ...] | None:
    if not steps:
        return ()
    value = structured(value)
    ways: list[tuple[str, Any, list[str]]] = []
    if isinstance(value, list) and steps[0] == EACH:
        ways = [(EACH, entry, steps[1:]) for entry in value]
    elif isinstance(value, list) and steps[0].isdecimal():
        ways = [(steps[0], entry, steps[1:]) for entry in value[int(steps[0]) :][:1]]
    elif isinstance(value, dict):
        # A key may have dots of its own.
        for taken in range(steps.index(EACH) if EACH in steps else len(steps), 0, -1):
            wanted = ".".join(steps[:taken])
            keys = [wanted] if wanted in value else [key for key in value if _answers_to(str(key), wanted)]
            ways += [(key, value[key], steps[taken:]) for key in keys]
    for step, inner, rest in ways:
        if (path := _path(inner, rest)) is not None:
            return (step, *path)
    return None


def _reach(value: Any, path: tuple[str, ...], *, spread: bool = True) -> Any:
    for depth, step in enumerate(path):
        value = structured(value)
        if isinstance(value, dict):
            value = value.get(step)
        elif isinstance(value, list) and step == EACH:
            entries = [_reach(entry, path[depth + 1 :], spread=False) for entry in value]
            return entries if spread else next((entry for entry in entries if entry is not None), None)
        elif isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        else:
            return None
    return value
