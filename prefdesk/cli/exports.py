"""`prefdesk export`, and the options for choosing rows that it shares with `publish`."""

import re
from collections.abc import Callable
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
from prefdesk.cli.parsing import together, typed_pairs
from prefdesk.options.exports import (
    FORMAT_NAMES,
    UNSPLIT,
    Container,
    Decider,
    ExportOptions,
    Extra,
    FormatName,
    Keepable,
    Pairing,
)
from prefdesk.wording import counted

if TYPE_CHECKING:
    from prefdesk.release.select.counts import Counts


class Share(click.ParamType):  # type: ignore[type-arg]
    name = "share"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        text = str(value).strip().replace(",", ".")
        number = re.fullmatch(r"(\d*\.?\d+) *(%?)", text)
        share = float(number[1]) / (100 if number[2] else 1) if number else -1
        if not 0 <= share <= 1:
            self.fail(f"{value} is not a share. Write it as 0.8 or 80%.", param, ctx)
        return share


def _words(
    choices: tuple[str, ...] = (),
) -> Callable[[click.Context, click.Parameter, tuple[str, ...]], tuple[str, ...]]:
    """Reads an option that may be repeated, or list its values with commas."""

    def read(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> tuple[str, ...]:
        words = [word.strip() for text in given for word in text.split(",") if word.strip()]
        if choices:
            choice = click.Choice([*choices, "all"], case_sensitive=False)
            words = [choice.convert(word, param, ctx) for word in words]
        return tuple(sorted(set(choices if choices and "all" in words else words)))

    return read


def _slices(
    ctx: click.Context, param: click.Parameter, given: tuple[str, ...]
) -> tuple[tuple[str, str], ...]:
    return tuple(sorted({(name.strip(), value.strip()) for name, value in typed_pairs(ctx, param, given)}))


def _shares(ctx: click.Context, param: click.Parameter, given: str | None) -> tuple[int, ...] | None:
    if given is None:
        return None
    if not re.fullmatch(r"\d{1,3}([/,:]\d{1,3}){0,2}", text := re.sub(r"[\s%]", "", given)):
        raise click.BadParameter(
            f"{given!r} is not train, validation and test in per cent, such as 80/10/10."
        )
    return (*map(int, re.split("[/,:]", text)), 0, 0)[:3]


def _many(*names: str, choices: Any = None, metavar: str = "", help: str) -> Any:
    values = get_args(choices)
    listing = f" Any of: {', '.join(values)}, all." if values else ""
    return click.option(
        *names, multiple=True, callback=_words(values), metavar=metavar or "NAME,...", help=help + listing
    )


release_options = together(
    click.option(
        "--method",
        metavar="NAME",
        help="Consensus: model (default), majority, mean, helpsteer or dawid-skene.",
    ),
    click.option(
        "--pairs",
        type=click.Choice(get_args(Pairing), case_sensitive=False),
        help="Take pairs from votes (default), or from ratings or scores.",
    ),
    click.option("--rating", metavar="KEY", help="The rating that scores a response."),
    click.option("--good-from", type=Share(), help="For kto: where on its scale a rating is good (0.6)."),
    click.option("--bad-up-to", type=Share(), help="For kto: where on its scale a rating is bad (0.4)."),
    _many(
        "--labels",
        choices=Decider,
        help="Whose labels to take. By default no model's or check's once people have judged.",
    ),
    click.option("--min-votes", type=click.IntRange(0), metavar="N", help="Least number of votes."),
    click.option("--min-strength", type=Share(), help="Least strength, as a share of the scale."),
    click.option("--min-agreement", type=Share(), help="Least share of the votes for the winner."),
    click.option("--min-confidence", type=Share(), help="Least chance that the label is right."),
    click.option("--where", multiple=True, callback=_slices, metavar="SLICE=VALUE", help="Only this slice."),
    _many(
        "--drop-ticked",
        metavar="[SIDE:]KEY",
        help="Leave out rows with this checkbox, such as rejected:unsafe.",
    ),
    click.option(
        "--balance-length", is_flag=True, help="Let longer and shorter responses win equally often."
    ),
    click.option(
        "--max-tokens", type=click.IntRange(1), metavar="N", help="The trainer's length limit (1024)."
    ),
    click.option("--drop-past-limit", is_flag=True, help="Leave out pairs that differ only past that limit."),
    _many("--keep", choices=Keepable, help="Keep rows that are left out by default."),
    click.option("--counted-only", is_flag=True, help="For votes: only those that count."),
    click.option(
        "--split",
        "shares",
        callback=_shares,
        metavar="90/5/5",
        help="Train, validation and test in per cent.",
    ),
    click.option("--by-source", is_flag=True, help="Keep each source within one split."),
    click.option("--resplit", is_flag=True, help="Draw the splits afresh, whatever earlier releases did."),
    click.option(
        "--seed", type=click.IntRange(0), metavar="N", help="For splits, sampling and balancing (0)."
    ),
    click.option("--strings", is_flag=True, help="Write strings in place of lists of messages."),
    click.option("--bare", is_flag=True, help="Write only the columns that the trainer reads."),
    _many("--include", choices=Extra, help="Let more leave the lab."),
    click.option(
        "--column", "columns", multiple=True, metavar="NAME", help="Let an extra column leave the lab."
    ),
    click.option("--without-sources", is_flag=True, help="Accept items that came from blinded packs alone."),
)


def options_from(format_name: FormatName, **given: Any) -> ExportOptions:
    return ExportOptions(
        format=format_name, **{name: value for name, value in given.items() if value is not None}
    )


def say_counts(counts: "Counts") -> None:
    """The sum that accounts for every candidate."""
    left_out = [(f"Left out: {reason}", number) for reason, number in counts.left_out.items()]
    kept = [(f"Kept, decided by {decider}", number) for decider, number in counts.decided_by.items()]
    if undecided := counts.kept - sum(counts.decided_by.values()):
        kept.append(("Kept, decided by no one", undecided))
    say_table([(f"{counts.unit.capitalize()}s in the pack", counts.considered), *kept, *left_out])


@click.command("export")
@pack_argument
@click.option(
    "--format",
    "format_name",
    type=click.Choice(FORMAT_NAMES, case_sensitive=False),
    default="dpo",
    help="The rows to write (dpo).",
)
@click.option(
    "--out",
    required=True,
    metavar="FILE|DIR",
    help="One .jsonl, .parquet or .csv file, or a folder of splits with a data card.",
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
    format_name: FormatName,
    out: str,
    container: Container | None,
    overwrite: bool,
    dry_run: bool,
    as_json: bool,
    **given: Any,
) -> None:
    """Write training rows, the consensus or the raw votes."""
    from prefdesk.release.export import export
    from prefdesk.study.study import Study

    options = options_from(format_name, **given)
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
    if not dry_run:
        suggest("publish", pack, "OWNER/NAME", "--license", "ID")
