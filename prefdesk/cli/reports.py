"""The `report` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import click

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
from prefdesk.cli.parsing import click_options, options_from
from prefdesk.options.exports import ExportOptions

if TYPE_CHECKING:
    from prefdesk.release.publish.gates import Gate
    from prefdesk.reporting.render.document import Document
    from prefdesk.reporting.sample import Sample
    from prefdesk.stats import Method

    Outcome = tuple[object, Document, bool]


@click.command("report")
@pack_argument
@click.option(
    "--by",
    multiple=True,
    metavar="SLICE",
    help="Break down by a slice, or by round, rubric, delivery, vendor or week.",
)
@click_options(ExportOptions, "method")
@click.option(
    "--delivery", metavar="NAME", help="An acceptance report on a delivery or a sender, which they may see."
)
@click.option(
    "--html", type=PATH, metavar="FILE", help="Also write the report, with charts, as one offline page."
)
@click.option(
    "--check",
    is_flag=True,
    help="Run the gates before training, or a delivery's thresholds; exit 1 if one fails.",
)
@click.option("--full", is_flag=True, help="Print every figure and table.")
@click.option(
    "--items",
    metavar="FIGURE",
    help="List the items behind a figure: review, disputed, overruled, gold-missed…",
)
@click.option(
    "--where",
    multiple=True,
    metavar="SLICE=VALUE",
    help="With --items: only those of a slice, or of annotator=NAME.",
)
@json_option
def report(
    pack: Path,
    by: tuple[str, ...],
    method: str | None,
    delivery: str | None,
    html: Path | None,
    check: bool,
    full: bool,
    items: str | None,
    where: tuple[str, ...],
    as_json: bool,
) -> None:
    """Show inter-annotator agreement, consensus, annotators and bias.

    What needs attention comes first. Figures have 95% confidence intervals.
    """
    if items is not None and (by or delivery is not None or html or check):
        raise click.UsageError(
            "--items lists items, and does not go with --by, --delivery, --html or --check."
        )
    if where and (items is None or not all("=" in each for each in where)):
        raise click.UsageError(
            "--where takes SLICE=VALUE and goes with --items. For a slice's figures use --by."
        )
    if by and delivery is not None:
        raise click.UsageError("--by does not go with --delivery: slices are not for the vendor to see.")
    if html and html.suffix.lower() not in (".html", ".htm"):
        raise click.UsageError(f"--html takes a file name that ends in .html, which {html} does not.")

    method = options_from(ExportOptions, {"method": method}).method

    from prefdesk.aggregation.consensus import consensus
    from prefdesk.reporting.sample import Sample
    from prefdesk.study.study import Study

    with Study.open(pack) as study, progress_bar() as progress:
        sample = Sample(consensus(study, cast("Method", method), progress=progress))
        if items is not None:
            rows = _items(sample, items.strip().lower(), where)
        else:
            data, document, failed = (
                _on_study(sample, method, by, check) if delivery is None else _on_delivery(sample, delivery)
            )
    if items is not None:
        _say_items(rows, as_json)
        return
    if html:
        from prefdesk.reporting.render.html import write_html

        write_html(document, html)
    if as_json:
        say_json(data)
    else:
        _say_document(document, full)
    if html:
        note(f"Wrote {html}.")
    if not as_json and delivery is None:
        _suggest_next(pack, document, wrote_html=html is not None)
    if check and failed:
        raise click.exceptions.Exit(1)


def _on_study(sample: "Sample", method: str, by: tuple[str, ...], check: bool) -> "Outcome":
    from msgspec.structs import asdict

    from prefdesk.reporting.render.contents import report_document, with_gates
    from prefdesk.reporting.report import build_report

    # The gates go first, so that what they need has been freed before the report fills its caches.
    gates = _gates(sample, method) if check else []
    found = build_report(sample, by)
    document = report_document(found, len({name.strip().casefold() for name in by}))
    if not check:
        return {"attention": document.findings, **asdict(found)}, document, False
    document = with_gates(document, [(gate.title, gate.status, gate.evidence) for gate in gates])
    failed = any(gate.status == "fail" for gate in gates)
    return {"attention": document.findings, "gates": gates, **asdict(found)}, document, failed


def _gates(sample: "Sample", method: str) -> "list[Gate]":
    from prefdesk.release.publish.gates import check_gates

    return check_gates(sample.study, method, sample.tables.progress, sample.consensus)


def _on_delivery(sample: "Sample", name: str) -> "Outcome":
    from prefdesk.reporting.acceptance import acceptance
    from prefdesk.reporting.render.contents import acceptance_document

    found = acceptance(sample, name)
    return found, acceptance_document(found), found.status == "fail"


def _items(sample: "Sample", figure: str, where: tuple[str, ...]) -> list[dict[str, object]]:
    from msgspec.structs import asdict

    from prefdesk.reporting.review import item_lines, items_behind, narrowed, review_items, review_queue

    for condition in where:
        name, _, value = condition.partition("=")
        sample = narrowed(sample, name.strip(), value.strip())
    if figure != "review":
        return [asdict(line) for line in item_lines(sample.tables, items_behind(sample, figure))]
    queue = review_items(review_queue(sample))
    lines = item_lines(sample.tables, [each.item for each in queue])
    return [asdict(each) | asdict(line) for each, line in zip(queue, lines, strict=True)]


def _say_items(rows: list[dict[str, Any]], as_json: bool) -> None:
    from prefdesk.records.codec import short
    from prefdesk.wording import counted

    if as_json:
        say_json({"items": rows})
        return
    say_table(
        [short(row["item"]), row["source_id"], ", ".join(row.get("reasons", ())), row["prompt"]]
        for row in rows
    )
    note(
        f"{counted(len(rows), 'item')}."
        + (" 'prefdesk trace PACK ITEM' shows one with its votes." if rows else "")
    )


def _say_document(document: "Document", full: bool) -> None:
    import shutil

    from prefdesk.cli.report_text import Grid, Heading, lines_of

    for line in lines_of(
        document, full=full, width=min(max(shutil.get_terminal_size((100, 24)).columns, 60), 110)
    ):
        if isinstance(line, Grid):
            say_table(line.rows, line.header)
        elif isinstance(line, Heading):
            say(line.text, bold=True)
        else:
            say(line)


def _suggest_next(pack: Path, document: "Document", *, wrote_html: bool) -> None:
    note("")
    if not document.totals["judgment"] and not any(each.key == "progress" for each in document.sections):
        suggest("assign", pack, "--to", "ana,ben", "--out", "round1")
    elif not wrote_html:
        suggest("report", pack, "--html", "report.html")
    else:
        suggest("export", pack, "--format", "dpo", "--out", "dpo.jsonl")
