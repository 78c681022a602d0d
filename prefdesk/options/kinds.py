"""The kinds of option. Each reads a typed string or a Python value, so every caller gets the same answer."""

import copy
import inspect
import math
import os
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cache
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeAlias, TypeVar

from msgspec import Struct
from msgspec.structs import force_setattr

from prefdesk.errors import InputError

if TYPE_CHECKING:
    Kept = TypeVar("Kept")
    Given = TypeVar("Given")

    class Converted(Generic[Kept, Given]):
        """Tells a type checker that a field takes a `Given`, and then holds a `Kept`."""

        def __get__(self, instance: object, owner: object) -> Kept: ...
        def __set__(self, instance: object, value: Given) -> None: ...

else:

    class Converted:
        def __class_getitem__(cls, types):
            return types[0]


GivenPairs: TypeAlias = str | Mapping[str, object] | Iterable[str | tuple[str, str]]
Words: TypeAlias = Converted[tuple[str, ...], str | Iterable[str]]
Pairs: TypeAlias = Converted[tuple[tuple[str, str], ...], GivenPairs]
EMPTY: Any = ()
"""The default of a `Converted` tuple."""


class Option:
    """`flag` names it in a terminal, and `label` in the window. Without a label it has no control there.

    `choices` has a label for each value, and `unset` says what happens when none is given. It `applies` to
    these aims or formats only. `name` and `default` come from its field.
    """

    name: str
    default: Any
    metavar = "NAME"
    repeats = False

    def __init__(
        self,
        flag: str,
        label: str,
        help: str,
        *,
        metavar: str = "",
        choices: Mapping[Any, str] | None = None,
        unset: str = "",
        applies: Collection[str] = (),
    ) -> None:
        self.flag, self.label, self.help, self.unset, self.applies = flag, label, help, unset, applies
        self.metavar, self.choices = metavar or self.metavar, choices or {}

    def read(self, given: Any) -> Any:
        raise NotImplementedError

    def refusal(self, given: object, wanted: str) -> "OptionError":
        return OptionError(self, f" must be {wanted}, not {given!r}.")


class OptionError(InputError):
    """Its sentence is made of words and options, which a terminal, the window and Python name differently."""

    def __init__(self, *parts: str | Option) -> None:
        self.parts = parts
        super().__init__(self.worded(lambda option: option.name))

    def worded(self, name: Callable[[Option], str]) -> str:
        return "".join(part if isinstance(part, str) else name(part) for part in self.parts)


class Switch(Option):
    def read(self, given: Any) -> bool:
        if given not in (True, False):
            raise self.refusal(given, "True or False")
        return bool(given)


class Text(Option):
    """Any text. Its `choices` are only what the window offers."""

    def read(self, given: Any) -> str:
        if not isinstance(given, str | os.PathLike):
            raise self.refusal(given, "text")
        return str(given)


class Meanings(Text):
    """`1=a,2=b`, or a mapping that says the same."""

    def read(self, given: Any) -> str:
        if isinstance(given, Mapping):
            return ",".join(f"{label}={meaning}" for label, meaning in given.items())
        return super().read(given)


class OneOf(Option):
    def read(self, given: Any) -> str:
        word = given.strip().lower() if isinstance(given, str) else None
        if word is None or (word not in self.choices and word != self.default):
            raise self.refusal(given, f"one of {', '.join(self.choices)}")
        return word


class OneSwitchOf(OneOf):
    """A choice whose values each have a flag of their own."""

    def __init__(self, label: str, help: str, switches: Mapping[Any, Switch]) -> None:
        super().__init__("", label, help, choices={value: each.label for value, each in switches.items()})
        self.switches = switches


class Number(Option):
    """From `low` to `high`, or strictly between them if `exclusive`."""

    metavar, unit, noun = "N", "", "a number"

    def __init__(
        self, *words: str, low: float = 0, high: float = math.inf, exclusive: bool = False, **rest: Any
    ) -> None:
        super().__init__(*words, **rest)
        self.low, self.high, self.exclusive = low, high, exclusive

    def read(self, given: Any) -> float:
        try:
            number = self._parse(given.strip()) if isinstance(given, str) else given
        except ValueError:
            number = None
        if isinstance(number, bool) or not isinstance(number, Real) or not math.isfinite(number):
            raise self.refusal(given, self.noun)
        if not self.low <= float(number) <= self.high or (self.exclusive and number in (self.low, self.high)):
            raise self.refusal(given, self._range())
        return self._kept(number, given)

    def _range(self) -> str:
        if self.exclusive:
            return f"above {self.low} and below {self.high}"
        return f"{self.low} or more" if self.high == math.inf else f"{self.low} to {self.high:,}{self.unit}"

    def _parse(self, text: str) -> float:
        return float(text)

    def _kept(self, number: Any, given: object) -> float:
        return float(number)


class Whole(Number):
    noun = "a whole number"

    def _parse(self, text: str) -> float:
        return int(text)

    def _kept(self, number: Any, given: object) -> int:
        if number % 1:
            raise self.refusal(given, self.noun)
        return int(number)


class Percent(Number):
    metavar, unit, noun = "PCT", "%", "a percentage"

    def _parse(self, text: str) -> float:
        return float(text.removesuffix("%"))


class Share(Number):
    metavar, noun = "SHARE", "a share such as 0.8 or 80%"

    def __init__(self, *words: str, **rest: Any) -> None:
        super().__init__(*words, high=1, **rest)

    def _range(self) -> str:
        return super()._range() if self.exclusive else self.noun

    def _parse(self, text: str) -> float:
        return float(text.removesuffix("%").replace(",", ".")) / (100 if text.endswith("%") else 1)


class Splits(Option):
    """Train, validation and test in per cent, or None for no splits."""

    def read(self, given: Any) -> tuple[int, ...] | None:
        if given is None:
            return None
        text = re.sub(r"[\s%]", "", "/".join(map(str, _each(given))))
        if not re.fullmatch(r"\d{1,3}([/,:]\d{1,3}){0,2}", text):
            raise self.refusal(given, "train, validation and test in per cent, such as 80/10/10")
        shares = (*map(int, re.split("[/,:]", text)), 0, 0)[:3]
        if sum(shares) != 100:
            raise OptionError("The shares of ", self, f" add up to {sum(shares)}%. Make them 100%.")
        return shares


class Texts(Option):
    """Any number of texts. A string is one of them."""

    repeats = True

    def read(self, given: Any) -> tuple[str, ...]:
        texts = tuple(self._split(given) if isinstance(given, str) else _each(given))
        if not all(isinstance(each, str) for each in texts):
            raise self.refusal(given, "text, or a list of texts")
        return texts

    def _split(self, text: str) -> list[str]:
        return [text]


class Names(Texts):
    """A string lists them with commas. Those in a list are taken as they are."""

    metavar = "NAME,..."

    def _split(self, text: str) -> list[str]:
        return [name.strip() for name in text.split(",") if name.strip()]


class NameSet(Names):
    """Names whose order means nothing. Where there are `choices`, `all` stands for every one."""

    def read(self, given: Any) -> tuple[str, ...]:
        names = set(super().read(given))
        if self.choices:
            names = {name.lower() for name in names}
            if unknown := names - {*self.choices, "all"}:
                raise self.refusal(min(unknown), f"any of {', '.join(self.choices)} or all")
        return tuple(sorted(self.choices if self.choices and "all" in names else names))


class Ids(Names):
    """Names or whole numbers. `@FILE` reads one from each line."""

    metavar = "ID,...|@FILE"

    def read(self, given: Any) -> tuple[str, ...]:
        ids = self._split(given) if isinstance(given, str) else _each(given)
        if not ids:
            # Taken as no choice at all, an empty list would issue every item.
            raise OptionError(self, " names no item.")
        return super().read([str(each) if hasattr(each, "__index__") else each for each in ids])

    def _split(self, text: str) -> list[str]:
        if not text.startswith("@"):
            return super()._split(text)
        try:
            lines = Path(text[1:]).read_text(encoding="utf-8-sig").split("\n")
        except (OSError, ValueError) as error:
            why = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
            raise OptionError(self, f" names the file {text[1:]!r}, which cannot be read: {why}.") from error
        return [line.strip() for line in lines if line.strip()]


class NamedValues(Option):
    """`NAME=VALUE`, a list of those or of pairs, or a mapping in which a name may have a list of values."""

    repeats = True

    def read(self, given: Any) -> tuple[tuple[str, str], ...]:
        if isinstance(given, Mapping):
            given = [(name, value) for name, values in given.items() for value in _each(values) or [[]]]
        pairs = []
        for each in _each(given):
            pair = each.split("=", 1) if isinstance(each, str) else _each(each)
            if len(pair) != 2 or not isinstance(pair[0], str) or not isinstance(pair[1], str | Real | None):
                raise self.refusal(each, self.metavar)
            pairs.append((pair[0], "" if pair[1] is None else str(pair[1])))
        return tuple(pairs)


class SliceValues(NamedValues):
    metavar = "SLICE=VALUE"

    def read(self, given: Any) -> tuple[tuple[str, str], ...]:
        return tuple(sorted({(name.strip(), value.strip()) for name, value in super().read(given)}))


def _each(given: Any) -> list[Any]:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


@cache
def declared(options: type[Struct]) -> dict[str, Option]:
    """The option of each field that declares one, by the field's name."""
    found = {}
    hints = {
        name: hint for each in options.__mro__[::-1] for name, hint in inspect.get_annotations(each).items()
    }
    defaults = dict(zip(options.__struct_fields__[::-1], options.__struct_defaults__[::-1], strict=False))
    for name in options.__struct_fields__:
        if not isinstance(declaration := getattr(hints[name], "__metadata__", [None])[0], Option):
            continue
        found[name] = option = copy.copy(declaration)
        option.name, option.default = name, defaults[name]
        for value, switch in option.switches.items() if isinstance(option, OneSwitchOf) else ():
            switch.name = f"{name}={value!r}"
    return found


def read_fields(options: Struct) -> None:
    """For `__post_init__`: put each field in its one form, or refuse it."""
    for name, option in declared(type(options)).items():
        if (given := getattr(options, name)) is not option.default:
            value = option.read(given)
            # msgspec leaves a default out of the JSON only if it is the very same object.
            force_setattr(options, name, option.default if value == option.default else value)


def not_applying(options: Struct, choice: str) -> list[Option]:
    """The options that were set, and mean nothing to this aim or format."""
    return [
        option
        for name, option in declared(type(options)).items()
        if option.applies and choice not in option.applies and getattr(options, name) != option.default
    ]
