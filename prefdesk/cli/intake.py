"""The `import` and `merge` commands."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from prefdesk.cli.output import PATH, json_option, note, progress_bar, say, say_json, suggest
from prefdesk.cli.parsing import click_options, options_from, together
from prefdesk.options.imports import ImportOptions

if TYPE_CHECKING:
    from prefdesk.intake.outcomes import ImportedTable, Intake
    from prefdesk.intake.previews import ItemPreview
    from prefdesk.study.merging.packs import MergedPack


_delivery_options = together(
    click.option(
        "--into", "pack", type=PATH, required=True, metavar="PACK", help="The project; made if it is missing."
    ),
    click_options(ImportOptions),
    json_option,
)


@click.command("import")
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@_delivery_options
def import_files(files: tuple[str, ...], pack: Path, as_json: bool, **given: Any) -> None:
    """Bring pairs, generations or votes into a project.

    A FILE is JSON, JSON Lines, CSV, TSV, xlsx or Parquet, perhaps compressed, or a Hub dataset (OWNER/NAME).
    Common layouts need no options. If any file is refused, none enters.
    """
    _run(files, pack, options_from(ImportOptions, given), as_json, each_alone=False)


@click.command("merge")
@click.argument("deliveries", nargs=-1, required=True, metavar="DELIVERY...")
@_delivery_options
def merge(deliveries: tuple[str, ...], pack: Path, as_json: bool, **given: Any) -> None:
    """Check the packs and sheets that came back, and add their votes.

    Deliveries may come in any order, and again and again. One that is refused does not stop the others.
    """
    _run(deliveries, pack, options_from(ImportOptions, given), as_json, each_alone=True)


def _run(
    sources: tuple[str, ...], pack: Path, options: ImportOptions, as_json: bool, *, each_alone: bool
) -> None:
    from prefdesk.intake.importing import take_in
    from prefdesk.study.study import Study

    with progress_bar() as progress, Study.open_or_create(pack) as study:
        intake = take_in(study, sources, options, each_alone=each_alone, progress=progress)
    if as_json:
        say_json(intake)
    else:
        _say_intake(intake, pack, options.dry_run)
    if intake.refused:
        raise click.exceptions.Exit(1)
    if not options.dry_run and not as_json:
        has_votes = intake.packs or any(each.new or each.votes_already_there for each in intake.tables)
        suggest(*(("report", pack) if has_votes else ("assign", pack, "--to", "ana,ben", "--out", "packs")))


def _say_intake(intake: "Intake", pack: Path, dry_run: bool) -> None:
    from prefdesk.wording import counted

    for merged in intake.packs:
        _say_pack(merged)
    for table in intake.tables:
        _say_table(table)
    files = len(intake.packs) + len(intake.tables)
    if files > 1:
        new = sum(each.new for each in intake.packs) + sum(each.new for each in intake.tables)
        refused = f", {len(intake.refused)} refused" if intake.refused else ""
        items = sum(each.new_items for each in intake.tables)
        also = f", {counted(items, 'new item')}" if items else ""
        say(f"{counted(files, 'file')}{refused}: {counted(new, 'new judgment')}{also}.")
    rubric = f" with the rubric {intake.rubric}" if intake.rubric else ""
    if dry_run:
        say("This was a dry run, and nothing was changed.")
    elif intake.created or rubric:
        say(f"{'Created' if intake.created else 'New work goes into'} {pack}{rubric}.")
    for each in intake.notes:
        say(each)


def _say_refusal(file: str, reason: str) -> None:
    say(f"{file}: refused", bold=True)
    note("\n".join(f"  {line}" for line in reason.split("\n")))


def _say_pack(merged: "MergedPack") -> None:
    from prefdesk.records.codec import short
    from prefdesk.wording import counted, listed

    if merged.refused:
        _say_refusal(merged.file, merged.refused)
        return
    who = listed(merged.annotators, 5) or "no one"
    say(f"{merged.file}: {'adopted, ' * merged.adopted}from {who}, digest {short(merged.digest)}", bold=True)
    counts = f"{merged.new:,} new, {merged.already_there:,} already there; {merged.unanswered:,} unanswered"
    say(f"  {counted(merged.new + merged.already_there, 'judgment')}: {counts}")
    if merged.decisions_left_out:
        decisions = counted(merged.decisions_left_out, "decision")
        say(f"  {decisions} left out. To take them too, add --with-decisions.")


def _say_table(table: "ImportedTable") -> None:
    from prefdesk.records.codec import short
    from prefdesk.wording import counted, listed

    if table.refused:
        _say_refusal(table.file, table.refused)
        return
    say(f"{table.file}: {table.container}, layout {table.layout}, digest {short(table.digest)}", bold=True)
    # A sheet's columns are our own, so only those that were renamed are news.
    if fields := [
        field if names == [field] else f"{field}={'+'.join(names)}"
        for field, names in table.mapping.items()
        if names != [field] or table.layout != "issued sheet"
    ]:
        say(f"  Fields: {', '.join(fields)}")
    if table.slices:
        say(f"  Kept as slices: {listed(table.slices)}")
    for item in table.first_items:
        _say_item(item)
    left_out = "".join(f", {count:,} left out ({reason})" for reason, count in table.left_out.items())
    rows = f"{table.added:,} added, {table.already_there:,} already there{left_out}"
    say(f"  {counted(table.read, 'row')} read: {rows}")
    votes = f"{counted(table.new, 'new judgment')}, {table.votes_already_there:,} already there"
    who = f", from {listed(table.annotators, 5)}" if table.annotators else ""
    say(
        f"  {counted(table.new_items, 'new item')}"
        + (f"; {votes}{who}" if table.new or table.votes_already_there else "")
    )
    for change in table.replaced:
        say(f"  Replaces {change}")
    for problem in table.problems[:3]:
        say(f"  Skipped {problem}")
    if table.skipped_file:
        say(f"  The skipped rows are in {table.skipped_file}.")
    for each in table.notes:
        say(f"  {each}")


def _say_item(item: "ItemPreview") -> None:
    from itertools import zip_longest

    from prefdesk.intake.parse.problems import quoted
    from prefdesk.records.words import LETTERS

    say(f"  Row {item.row}: {quoted(item.prompt, 80)}")
    for letter, (text, model) in zip(LETTERS, zip_longest(item.responses, item.models), strict=False):
        say(f"    {letter}{f' ({model})' if model else ''}: {quoted(text, 70)}")
    if item.votes:
        say("    " + "; ".join(f"{who}: {verdict}" for who, verdict in item.votes))
