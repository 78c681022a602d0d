"""The lead's decisions: `exclude`, `alias`, `redact`, `set` and `undo`."""

from pathlib import Path
from typing import Any

import click

from prefdesk.cli.output import (
    json_option,
    note,
    pack_argument,
    say,
    say_json,
    say_table,
    suggest,
)
from prefdesk.wording import counted, listed

reason_option = click.option("--reason", default="", help="Why; it stays in the pack's history.")
who_option = click.option("--who", default="", help="Who decides.")


def finish(pack: Path, as_json: bool, result: Any, text: str) -> None:
    if as_json:
        say_json(result)
    else:
        say(text)
        suggest("report", pack)


def list_decisions(pack: Path, as_json: bool, kind: str = "") -> None:
    """The decisions of one kind that are in force, or with no kind the whole history."""
    from prefdesk.study.decisions.history import history
    from prefdesk.study.items.trace_text import decided_text
    from prefdesk.study.study import Study

    with Study.open(pack) as study:
        found = [d for d in history(study) if not kind or (d.kind == kind and d.current and not d.undone)]
    if as_json:
        say_json({"decisions": found})
    else:
        say("\n".join(map(decided_text, found)) or f"There is no {kind or 'decision'} yet.")


@click.command("exclude")
@pack_argument
@click.option("--annotator", "annotators", metavar="NAME", multiple=True, help="An annotator's votes.")
@click.option("--delivery", "deliveries", metavar="NAME", multiple=True, help="The votes that it added.")
@click.option("--item", "items", metavar="ITEM", multiple=True, help="An item, with all its votes.")
@click.option("--since", default="", metavar="DATE", help="Votes from this day or time on (UTC).")
@click.option("--until", default="", metavar="DATE", help="Votes up to and including this day.")
@click.option("--undo", is_flag=True, help="Count them again.")
@reason_option
@who_option
@json_option
def exclude(pack: Path, undo: bool, as_json: bool, **named: Any) -> None:
    """Set votes or items aside with a reason, or list what is set aside."""
    from prefdesk.study.decisions import excluding
    from prefdesk.study.study import Study

    if not undo and not any(named.values()):
        return list_decisions(pack, as_json, "exclusion")
    with Study.open(pack, write=True) as study, study.change():
        exclusions = excluding.exclusions_named(study, **named)
        if not exclusions:
            raise click.UsageError("Name an --annotator, a --delivery, an --item, or --since and --until.")
        result = excluding.exclude(study, exclusions, undo=undo)
    change = counted(abs(result.after - result.before), "judgment")
    text = f"{'Restored' if undo else 'Set aside'} {change}; {result.after:,} are now set aside in all."
    return finish(pack, as_json, result, text)


@click.command("alias")
@pack_argument
@click.argument("name", required=False)
@click.argument("same_as", required=False)
@click.option("--undo", is_flag=True, help="NAME is a person of their own again.")
@reason_option
@who_option
@json_option
def alias(
    pack: Path, name: str | None, same_as: str | None, undo: bool, reason: str, who: str, as_json: bool
) -> None:
    """Count NAME as the same person as SAME_AS, or list such names."""
    from prefdesk.study.decisions.deciding import join_annotators, part_annotator
    from prefdesk.study.lookup import find_annotator
    from prefdesk.study.study import Study

    if name is None:
        return list_decisions(pack, as_json, "alias")
    if undo == bool(same_as):
        raise click.UsageError("Give NAME and SAME_AS, or NAME and --undo.")
    with Study.open(pack, write=True) as study:
        annotator = find_annotator(study, name)
        if same_as:
            join_annotators(study, annotator, find_annotator(study, same_as), reason=reason, who=who)
        else:
            part_annotator(study, annotator, reason=reason, who=who)
        spelling, person = study.name_of(annotator), study.name_of(study.rulings.person(annotator))
        people = len(study.people)
    text = f"{spelling} now counts as {person if same_as else 'a person of their own'}."
    result = {"name": spelling, "counts_as": person, "annotators": people}
    return finish(pack, as_json, result, f"{text} The pack has {counted(people, 'annotator')}.")


@click.command("redact")
@pack_argument
@click.option("--text", help="Erase each prompt, response, note and source field that contains this.")
@click.option("--item", help="Erase a part of this item.")
@click.option("--part", default="all", help="With --item: prompt, a, b, …, notes or all.", show_default=True)
@click.option(
    "--annotator", metavar="NAME", help="Withdraw an annotator: name and notes go, votes count nowhere."
)
@click.option("--dry-run", is_flag=True, help="Only say what would be erased.")
@click.option("--yes", is_flag=True, help="Do not ask first.")
@reason_option
@who_option
@json_option
def redact(
    pack: Path,
    text: str | None,
    item: str | None,
    part: str,
    annotator: str | None,
    dry_run: bool,
    yes: bool,
    reason: str,
    who: str,
    as_json: bool,
) -> None:
    """Erase PII or other text, a note or a withdrawn annotator for good."""
    from prefdesk.study.decisions import erasure as erasing
    from prefdesk.study.study import Study

    if sum(each is not None for each in (text, item, annotator)) != 1:
        raise click.UsageError("Give one of --text, --item and --annotator.")
    with Study.open(pack, write=not dry_run) as study:
        erasure = erasing.erasure_named(study, text=text, item=item, part=part, annotator=annotator)
        what = listed(
            counted(count, kind.replace("annotator", "name")) for kind, count in erasure.counts.items()
        )
        what = f"{what or 'nothing'}, touching {counted(len(erasure.items), 'item')}"
        if not dry_run:
            if not yes and erasure.records:
                click.confirm(f"Erase {what}? This cannot be undone.", abort=True, err=True)
            erasing.redact(study, erasure, reason=reason, who=who)
    releases = [
        f"release {each.number} ({each.repository or listed(dict(each.files), 2)})"
        for each in erasure.releases
    ]
    if as_json:
        say_json(
            {
                "erased": erasure.counts,
                "items": sorted(erasure.items),
                "releases": releases,
                "dry_run": dry_run,
            }
        )
        return
    say(f"{'Would erase' if dry_run else 'Erased'} {what}.")
    say(f"Releases that hold these items: {listed(releases) or 'none'}.")
    note("Exported files, the Hub's history, source files, backups and mailed packs keep what they have.")


@click.command("set")
@pack_argument
@click.argument("name", required=False)
@click.argument("value", required=False)
@click.option("--delivery", metavar="NAME", help="Set the `price` or the `name` of this delivery.")
@json_option
def set_value(pack: Path, name: str | None, value: str | None, delivery: str | None, as_json: bool) -> None:
    """Set a threshold, the current policy or a price, or list the settings."""
    from prefdesk.study.decisions import settings
    from prefdesk.study.study import Study

    if (name is None) != (value is None) or (delivery and not name):
        raise click.UsageError("Give NAME and VALUE to set one, or neither to list them all.")
    with Study.open(pack, write=name is not None) as study:
        if delivery and name and value:
            settings.change_delivery_setting(study, delivery, name, value)
        elif name is not None and value is not None:
            settings.change_setting(study, name, value)
        current = settings.settings_of(study)
    if as_json:
        say_json(current)
    elif name:
        say(f"Set {name} to {value}.")
        suggest(
            "report",
            pack,
            *(["--delivery", value if name == "name" else delivery] if delivery else ["--check"]),
        )
    else:
        rows = [(key, settings.setting_text(current, key), text) for key, text in settings.MEANINGS.items()]
        say_table(rows, ["Setting", "Value", "Meaning"])


@click.command("undo")
@pack_argument
@click.argument("decision", required=False)
@reason_option
@who_option
@json_option
def undo(pack: Path, decision: str | None, reason: str, who: str, as_json: bool) -> None:
    """Undo a decision by its id, or list all decisions with their ids."""
    from prefdesk.study.decisions import deciding
    from prefdesk.study.decisions.history import history
    from prefdesk.study.lookup import find_decision
    from prefdesk.study.study import Study

    if decision is None:
        return list_decisions(pack, as_json)
    with Study.open(pack, write=True) as study:
        found = find_decision(study, decision)
        undone = next(each for each in history(study) if each.id == found)
        deciding.undo(study, found, reason=reason, who=who)
    return finish(pack, as_json, undone, f"Undid the {undone.kind}: {undone.what}.")
