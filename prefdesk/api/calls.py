"""The arguments of those methods of `Project` that take an import's, a round's or an export's options.

Each adds its own few to the options as they are declared, so a type checker and `help` see them all.
"""

import inspect
from collections.abc import Callable, Sequence
from difflib import get_close_matches
from typing import Concatenate, ParamSpec, TypeVar

from msgspec import Struct

from prefdesk.errors import InputError
from prefdesk.files import StrPath
from prefdesk.intake.read.sources import Importable
from prefdesk.options.exports import Container, ExportOptions, FormatName
from prefdesk.options.imports import ImportOptions
from prefdesk.options.rounds import Request

P = ParamSpec("P")
Call = TypeVar("Call", bound=Struct)
Options = TypeVar("Options", bound=Struct)
Owner = TypeVar("Owner")
Result = TypeVar("Result")


def takes(
    call: Callable[P, Call],
) -> Callable[[Callable[[Owner, Call], Result]], Callable[Concatenate[Owner, P], Result]]:
    """Give a method of one `call` the arguments that make that call."""

    def decorate(method: Callable[[Owner, Call], Result]) -> Callable[Concatenate[Owner, P], Result]:
        names = inspect.signature(call).parameters.keys()

        def called(owner: Owner, /, *args: P.args, **kwargs: P.kwargs) -> Result:
            if unknown := sorted(kwargs.keys() - names):
                guess = "".join(f" Did you mean {each}?" for each in get_close_matches(unknown[0], names, 1))
                raise InputError(f"{method.__name__} has no option {unknown[0]!r}.{guess}")
            return method(owner, call(*args, **kwargs))

        own = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)
        plain = [each.replace(annotation=each.empty) for each in inspect.signature(call).parameters.values()]
        called.__name__, called.__doc__ = method.__name__, method.__doc__
        called.__dict__["__signature__"] = inspect.Signature([own, *plain])
        return called

    return decorate


def options_in(call: Options, kind: type[Options]) -> Options:
    """The options alone, which checks them."""
    return kind(**{name: getattr(call, name) for name in kind.__struct_fields__})


class _Unchecked:
    __slots__ = ()

    def __post_init__(self) -> None:
        """`options_in` checks the options."""


class ImportCall(_Unchecked, ImportOptions, frozen=True):
    source: Importable | Sequence[Importable]


class AssignCall(_Unchecked, Request, frozen=True):
    out: StrPath | None = None
    dry_run: bool = False


class RowsCall(_Unchecked, ExportOptions, frozen=True):
    format: FormatName = "dpo"


class ExportCall(_Unchecked, ExportOptions, frozen=True):
    out: StrPath
    container: Container | None = None
    overwrite: bool = False
    dry_run: bool = False


class PublishCall(_Unchecked, ExportOptions, frozen=True):
    repository: str
    license: str
    public: bool = False
    tag: str = ""
    dry_run: bool | StrPath = False
    overwrite: bool = False
    also: Sequence[FormatName] = ()
    intended_use: str = ""
    excluded_use: str = ""
    accept_findings: bool = False
