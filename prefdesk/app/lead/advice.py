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
_PAGES = {
    "assign": "rounds",
    "rubric": "rubric",
    "report": "quality",
    "adjudicate": "review",
    **dict.fromkeys(("gold", "trace"), "items"),
    **dict.fromkeys(("export", "publish"), "release"),
    **dict.fromkeys(("import", "merge"), "overview"),
    **dict.fromkeys(("exclude", "alias", "redact", "set", "undo"), "decisions"),
}
# Flags whose work is done by a page's own controls. The lists of an import are made from its file.
_OWN_CONTROLS = {
    "--map": "use the lists under “Columns”",
    **dict.fromkeys(("--values", "--scale"), "use the lists under “Labels”"),
    "--accept-findings": "press “All are harmless” under PII",
    "--check": "look under Gates on the Release page",
    "--overwrite": "delete it first",
    "--public": "tick “Public”",
    "--rewrite": "choose a row under Deliveries and press “Write that file again”",
}


def in_window(message: object, command: str = "") -> str:
    """`command` is the one whose work was being done, and so whose options a remedy means."""
    if isinstance(message, OptionError):
        return message.worded(lambda option: f"“{option.label}”")
    advice = _advice(message)
    # Where two remedies lead to one control, the first says enough.
    purposes: dict[str, str] = {}
    for remedy in advice.remedies:
        purposes.setdefault(_step(remedy, command), remedy.purpose)
    return " ".join([advice.cause, *(f"{purpose}, {step}." for step, purpose in purposes.items())])


def remedy_pages(message: object) -> list[str]:
    """The pages that do the work of the commands that its remedies name."""
    return list(filter(None, (_page_of(each.command) for each in _advice(message).remedies)))


def _advice(message: object) -> Advice:
    if isinstance(message, PrefdeskError):
        return message.advice
    return message if isinstance(message, Advice) else Advice(str(message))


def _page_of(command: str) -> str:
    return _PAGES.get(command.partition(" ")[0], "")


def _step(remedy: Remedy, doing: str) -> str:
    if remedy.option in _OWN_CONTROLS:
        return _OWN_CONTROLS[remedy.option]
    command = remedy.command or doing
    page = _page_of(command)
    if page and not remedy.option:
        return f"go to {page.title()}"
    for options in [each for name, each in _OPTIONS.items() if command in (name, "")]:
        for option in declared(options).values():
            if option.label and (step := _use_of(option, remedy)):
                place = "" if option.name in IN_VIEW[options] else f" (see {MORE})"
                return f"go to {page.title()} and " * (command != doing) + step + place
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
    if isinstance(option, NameSet) and remedy.value == "all":
        return f"tick all under “{option.label}”"
    values = remedy.value.split(",")
    if all(value in option.choices for value in values):
        words = " and ".join(f"“{option.choices[value]}”" for value in values)
        return f"{'tick' if isinstance(option, NameSet) else 'choose'} {words} under “{option.label}”"
    is_example = remedy.value in ("", option.metavar) or remedy.value.isupper()
    return f"set “{option.label}”" + ("" if is_example else f" to {remedy.value}")
