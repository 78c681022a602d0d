"""`prefdesk publish`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from prefdesk.cli.exports import release_options, say_counts
from prefdesk.cli.output import (
    PATH,
    json_option,
    note,
    pack_argument,
    progress_bar,
    say,
    say_json,
    say_table,
    suggest,
)
from prefdesk.cli.parsing import options_from
from prefdesk.options.exports import FORMAT_NAMES, ExportOptions, FormatName
from prefdesk.wording import counted, listed

if TYPE_CHECKING:
    from prefdesk.release.privacy.scan import Finding
    from prefdesk.release.publish.draft import Publication

MOST_FINDINGS = 50


@click.command("publish")
@pack_argument
@click.argument("repository", metavar="OWNER/NAME")
@click.option(
    "--license", "--licence", "licence", required=True, metavar="ID", help="Such as cc-by-4.0 or mit."
)
@click.option("--public", is_flag=True, help="Let anyone read it. By default the dataset is private.")
@click.option("--tag", default="", metavar="NAME", help="By default the next of v1, v2 and so on.")
@click.option("--dry-run", "folder", type=PATH, metavar="DIR", help="Write the same files here, offline.")
@click.option("--overwrite", is_flag=True, help="With --dry-run: replace other files in DIR.")
@click.option(
    "--format",
    "formats",
    type=click.Choice(
        [name for name in FORMAT_NAMES if name not in ("openai", "sqlite")], case_sensitive=False
    ),
    multiple=True,
    default=["dpo"],
    help="The training rows (dpo); may be repeated. The consensus and the votes always go with them.",
)
@click.option("--intended-use", default="", metavar="TEXT", help="For the card: what the data is for.")
@click.option(
    "--excluded-use", default="", metavar="TEXT", help="For the card: what it must not be used for."
)
@click.option(
    "--accept-findings",
    is_flag=True,
    help="Accept the e-mail addresses, phone numbers and keys found so far.",
)
@release_options
@json_option
def publish_command(
    pack: Path,
    repository: str,
    licence: str,
    public: bool,
    tag: str,
    folder: Path | None,
    overwrite: bool,
    formats: tuple[FormatName, ...],
    intended_use: str,
    excluded_use: str,
    accept_findings: bool,
    as_json: bool,
    **given: Any,
) -> None:
    """Put a release with its data card on the Hugging Face Hub."""
    from prefdesk.release.publish import draft as publish
    from prefdesk.release.publish.hub import Destination, require_token
    from prefdesk.study.study import Study

    to, options = (
        Destination(repository, public, tag),
        options_from(ExportOptions, given | {"format": formats[0]}),
    )
    if folder is None:
        require_token()
    try:
        with Study.open(pack, write=accept_findings or folder is None) as study, progress_bar() as progress:
            draft = publish.draft_release(
                study,
                to,
                licence,
                options,
                also=formats[1:],
                intended_use=intended_use,
                excluded_use=excluded_use,
                accept_findings=accept_findings,
                scan_later=True,
                progress=progress,
            )
            if folder is None:
                done = publish.publish(draft, progress)
            else:
                done = publish.write_draft(draft, folder, overwrite=overwrite, progress=progress)
    except publish.FindingsError as error:
        if as_json:
            say_json({"findings": error.findings})
        else:
            _say_findings(error.findings)
        raise
    if as_json:
        say_json(done)
    else:
        _say_publication(done, folder)


def _say_findings(findings: list["Finding"]) -> None:
    rows = [
        (
            each.kind,
            each.text,
            listed((item[:12] for item in each.items), 2),
            "yes" if each.accepted else "no",
        )
        for each in sorted(findings, key=lambda each: each.accepted)[:MOST_FINDINGS]
    ]
    say_table(rows, ("Looks like", "Text", "Items", "Accepted"))
    if len(findings) > MOST_FINDINGS:
        say(f"and {len(findings) - MOST_FINDINGS:,} more, which --json lists")
    say()


def _say_publication(done: "Publication", folder: Path | None) -> None:
    say_counts(next(iter(done.counts.values())))
    say()
    say_table([(gate.title, gate.status) for gate in done.gates], ("Gate", "Result"))
    say()
    if done.findings:
        _say_findings(done.findings)
    sizes = listed(f"{name} {sum(counts.rows.values()):,}" for name, counts in done.counts.items())
    release = f"{counted(len(done.files), 'file')} (rows: {sizes})"
    if sent := done.upload:
        start = "Published" if sent.changed else "Already published:"
        say(
            f"{start} {release} at {sent.url} ({'public' if sent.public else 'private'}, {sent.tag}).",
            bold=True,
        )
        if sent.removed:
            say(f"Removed from the earlier release: {listed(sent.removed)}.")
    else:
        say(f"Wrote {release} to {folder}. Nothing was sent.", bold=True)
    for text in done.notes:
        note(text)
    if sent:
        note(f'Next: datasets.load_dataset("{done.repository}", revision="{sent.tag}")')
    else:
        suggest("verify", folder)
