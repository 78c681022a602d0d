"""Click options that are made from the declared ones, and the structs for what was typed."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import reduce
from typing import Any, Protocol, TypeVar

import click
from msgspec import Struct

from prefdesk.options.kinds import NameSet, OneOf, OneSwitchOf, Option, Splits, Switch, declared

F = TypeVar("F")
S = TypeVar("S", bound=Struct)


class Decorator(Protocol):
    def __call__(self, command: F, /) -> F: ...


def typed_pairs(ctx: click.Context, param: Any, typed: Sequence[str]) -> tuple[tuple[str, str], ...]:
    """The callback of an option that takes NAME=VALUE."""
    if wrong := [each for each in typed if "=" not in each]:
        raise click.BadParameter(f"write {param.metavar}, and not {wrong[0]!r}.")
    return tuple((name, value) for name, _, value in (each.partition("=") for each in typed))


def together(*options: Any) -> Decorator:
    """Several options as one decorator."""
    return lambda command: reduce(lambda inner, option: option(inner), reversed(options), command)


def click_options(options: type[Struct], *names: str, without: Collection[str] = ()) -> Decorator:
    """These declared options, or all. What is typed stays text: `options_from` has the struct read it."""
    fields = declared(options)
    aims = [each for each in fields.values() if isinstance(each, OneSwitchOf)]
    flags = {value: switch.flag for each in aims for value, switch in each.switches.items()}
    chosen = [fields[name] for name in names or fields if name not in without]
    return together(*(made for option in chosen for made in _click_options(option, flags)))


def _click_options(option: Option, aim_flags: Mapping[str, str]) -> Iterator[Any]:
    if isinstance(option, OneSwitchOf):
        for switch in option.switches.values():
            if switch.flag:
                yield click.option(switch.flag, _parameter(switch), is_flag=True, help=switch.help)
        return
    text, metavar = option.help, option.metavar
    if aim_flags and len(option.applies) == 1:
        text = f"With {aim_flags[min(option.applies)]}: {text[0].lower()}{text[1:]}"
    if option.default and not isinstance(option, Splits):
        text = f"{text.removesuffix('.')} ({option.default})."
    if isinstance(option, OneOf):
        metavar = f"[{'|'.join(option.choices)}]"
    elif isinstance(option, NameSet) and option.choices:
        text += f" Any of: {', '.join(option.choices)}, all."
    elif option.repeats:
        text += " May be repeated."
    if isinstance(option, Switch):
        yield click.option(option.flag, option.name, is_flag=True, help=text)
    else:
        yield click.option(option.flag, option.name, multiple=option.repeats, metavar=metavar, help=text)


def _parameter(switch: Switch) -> str:
    return switch.flag.removeprefix("--").replace("-", "_")


def was_typed(value: object) -> bool:
    return value not in (None, False, ())


def read_typed(option: Option, typed: Any) -> Any:
    """The value of one option, for a command that needs no whole struct."""
    if not was_typed(typed):
        return option.default
    return (
        tuple(each for text in typed for each in option.read(text)) if option.repeats else option.read(typed)
    )


def options_from(options: type[S], given: Mapping[str, Any]) -> S:
    """The struct for what was typed. `given` may lack some of its options."""
    values = {}
    for name, option in declared(options).items():
        if isinstance(option, OneSwitchOf):
            chosen = {
                value: each.flag for value, each in option.switches.items() if given.get(_parameter(each))
            }
            if len(chosen) > 1:
                raise click.UsageError(f"Choose one of {' and '.join(sorted(chosen.values()))}.")
            values[name] = next(iter(chosen), option.default)
        else:
            values[name] = read_typed(option, given.get(name))
    return options(**values)
