"""`prefdesk export`, and the options for choosing rows that it shares with `publish`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import click

from prefdesk.cli.output import (
    json_option,
    note,
    pack_argument,
    progress_bar,
    say,
    say_json,
    say_table,
    suggest,
)
from prefdesk.cli.parsing import click_options, options_from
from prefdesk.options.exports import UNSPLIT, Container, ExportOptions
from prefdesk.wording import counted

if TYPE_CHECKING:
    from prefdesk.release.select.counts import Counts


release_options = click_options(ExportOptions, without={"format"})


def say_counts(counts: "Counts") -> None:
    """The sum that accounts for every candidate."""
    left_out = [(f"Left out: {reason}", number) for reason, number in counts.left_out.items()]
    decided = {decider: number for decider, number in counts.decided_by.items() if decider != "no one"}
    kept = [(f"Kept, decided by {decider}", number) for decider, number in decided.items()]
    if rest := counts.kept - sum(decided.values()):
        kept.append(("Kept, with no consensus label" if decided else "Kept", rest))
    say_table([(f"{counts.unit.capitalize()}s in the pack", counts.considered), *kept, *left_out])


@click.command("export")
@pack_argument
@click_options(ExportOptions, "format")
@click.option(
    "--out",
    required=True,
    metavar="FILE|DIR",
    help="One .jsonl, .parquet or .csv file, a .db file for sqlite, or a folder of splits with a data card.",
)
@click.option(
    "--as",
    "container",
    type=click.Choice(get_args(Container), case_sensitive=False),
    help="The kind of file in a folder.",
)
@click.option("--overwrite", is_flag=True, help="Replace files that are not exports of this pack.")
@click.option("--dry-run", is_flag=True, help="Count the rows, and write nothing.")
@release_options
@json_option
def export_command(
    pack: Path,
    out: str,
    container: Container | None,
    overwrite: bool,
    dry_run: bool,
    as_json: bool,
    **given: Any,
) -> None:
    """Write training rows, the consensus, the raw votes or an SQLite database."""
    from prefdesk.release.export import export
    from prefdesk.study.study import Study

    options = options_from(ExportOptions, given)
    with Study.open(pack, write=not dry_run) as study, progress_bar() as progress:
        done = export(
            study, out, options, container=container, overwrite=overwrite, dry_run=dry_run, progress=progress
        )
    if as_json:
        say_json(done)
        return
    say_counts(done.counts)
    rows = counted(sum(done.counts.rows.values()), f"{done.format} row")
    splits = ", ".join(f"{split} {n:,}" for split, n in done.counts.rows.items() if split != UNSPLIT)
    where = f"{done.out} ({splits})" if splits else done.out
    number = f", as release {done.release}" if done.release else ""
    say(f"{'Would write' if dry_run else 'Wrote'} {rows} to {where}{number}.", bold=True)
    for text in done.notes:
        note(text)
    if not dry_run and done.format != "sqlite":
        suggest("publish", pack, "OWNER/NAME", "--license", "ID")
