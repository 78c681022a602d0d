"""Errors and notes as the window says them: the cause unchanged, and each remedy by its control."""

from msgspec import Struct

from prefdesk.app.lead.widgets.option_form import IN_VIEW, MORE
from prefdesk.errors import Advice, PrefdeskError, Remedy
from prefdesk.options.exports import ExportOptions
from prefdesk.options.imports import ImportOptions
from prefdesk.options.kinds import NameSet, OneSwitchOf, Option, OptionError, Switch, declared
from prefdesk.options.rounds import Request

_OPTIONS: dict[str, type[Struct]] = {
    "assign": Request,
    "export": ExportOptions,
    "publish": ExportOptions,
    "import": ImportOptions,
    "merge": ImportOptions,
}
# The page that does each command's work.
PAGES = {
    "assign": "Rounds",
    "rubric": "Rubric",
    "report": "Quality",
    "adjudicate": "Review",
    **dict.fromkeys(("gold", "trace"), "Items"),
    **dict.fromkeys(("export", "publish"), "Release"),
    **dict.fromkeys(("import", "merge"), "Overview"),
    **dict.fromkeys(("exclude", "alias", "redact", "set", "undo"), "Decisions"),
}


def in_window(message: object, command: str = "") -> str:
    """`command` is the one whose work was being done, and so whose options a remedy means."""
    if isinstance(message, OptionError):
        return message.worded(lambda option: f"“{option.label}”")
    advice = message.advice if isinstance(message, PrefdeskError) else message
    if not isinstance(advice, Advice):
        return str(message)
    return " ".join([advice.cause, *(f"{each.purpose}, {_step(each, command)}." for each in advice.remedies)])


def _step(remedy: Remedy, doing: str) -> str:
    command = remedy.command or doing
    page = PAGES.get(command.partition(" ")[0])
    if page and not remedy.option:
        return f"go to {page}"
    for options in [each for name, each in _OPTIONS.items() if command in (name, "")]:
        for option in declared(options).values():
            if option.label and (step := _use_of(option, remedy)):
                place = "" if option.name in IN_VIEW[options] else f" (see {MORE})"
                return f"go to {page} and " * (command != doing) + step + place
    typed = " ".join(filter(None, (command, remedy.option, remedy.value)))
    return f"run 'prefdesk {typed}' in a terminal" if command else f"add {typed} in a terminal"


def _use_of(option: Option, remedy: Remedy) -> str:
    """What to do with the option's control, if the remedy means this option."""
    if isinstance(option, OneSwitchOf):
        chosen = [each.label for each in option.switches.values() if each.flag == remedy.option]
        return f"choose “{chosen[0]}” under “{option.label}”" if chosen else ""
    if option.flag != remedy.option:
        return ""
    if isinstance(option, Switch):
        return f"tick “{option.label}”"
    if option.name in ("maps", "values", "scale"):
        # Their values are only examples, and the window has lists made from the file.
        heading = declared(ImportOptions)["maps" if option.name == "maps" else "values"].label
        return f"use the lists under “{heading}”"
    values = remedy.value.split(",")
    if all(value in option.choices for value in values):
        words = " and ".join(f"“{option.choices[value]}”" for value in values)
        return f"{'tick' if isinstance(option, NameSet) else 'choose'} {words} under “{option.label}”"
    is_example = remedy.value in ("", option.metavar) or remedy.value.isupper()
    return f"set “{option.label}”" + ("" if is_example else f" to {remedy.value}")
