"""What every record shares: immutability, the kind tag, and the shapes of ids and keys."""

import re
import time
from collections.abc import Iterator
from typing import Annotated, ClassVar, TypeAlias

from msgspec import Meta, Struct

MAX_RESPONSES = 9
MAX_SAFE_INTEGER = 2**53 - 1

Id: TypeAlias = str
"""The SHA-256 of a record's canonical bytes, in lower-case hex. Empty where a reference is optional."""

Key: TypeAlias = str
"""An opaque name for an annotator or a task."""

Count: TypeAlias = Annotated[int, Meta(ge=0, le=MAX_SAFE_INTEGER)]
Millis: TypeAlias = Annotated[int, Meta(ge=-MAX_SAFE_INTEGER, le=MAX_SAFE_INTEGER)]
Index: TypeAlias = Annotated[int, Meta(ge=0, lt=MAX_RESPONSES)]

# ASCII only, because these become JSON keys, and ASCII keys sort alike in every implementation.
Slug: TypeAlias = Annotated[str, Meta(pattern=r"^[a-z0-9_]+$")]


def now_ms() -> Millis:
    return time.time_ns() // 1_000_000


class Value(Struct, frozen=True, omit_defaults=True, gc=False):
    """A part of a record. Defaults are left out, so a field added later changes no id."""


def _kind_of_class(name: str) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower()


class Record(Value, frozen=True, tag_field="kind", tag=_kind_of_class):
    """One immutable fact, named by the hash of its content."""

    kind: ClassVar[str]

    def __init_subclass__(cls) -> None:
        cls.kind = _kind_of_class(cls.__name__)

    def references(self) -> Iterator[tuple[str, Id]]:
        """The kind and id of each record that must be in the same pack."""
        return iter(())


def optional(kind: str, *ids: Id) -> Iterator[tuple[str, Id]]:
    """References that may be left empty."""
    return ((kind, id_) for id_ in ids if id_)
