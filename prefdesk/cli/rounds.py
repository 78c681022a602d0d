"""The `assign` command."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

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
from prefdesk.cli.parsing import click_options, options_from, read_typed, was_typed
from prefdesk.options.kinds import declared
from prefdesk.options.rounds import Request

if TYPE_CHECKING:
    from prefdesk.rounds.issuing import Issued
    from prefdesk.rounds.round import Round


@click.command("assign")
@pack_argument
@click.option("--out", type=PATH, metavar="DIR", help="The folder for the files.")
@click_options(Request)
@click.option("--rewrite", type=int, metavar="ROUND", help="Write a recorded round's files again.")
@click.option("--dry-run", is_flag=True, help="Show each annotator's load, and write nothing.")
@json_option
def assign(
    pack: Path,
    out: Path | None,
    rewrite: int | None,
    dry_run: bool,
    as_json: bool,
    **given: Any,
) -> None:
    """Write one blinded pack or sheet for each annotator.

    Without an option that says otherwise, a round takes the items that have not been assigned yet.
    """
    from prefdesk.rounds.issuing import issue_round, rewrite_round
    from prefdesk.rounds.planning import plan_round
    from prefdesk.study.study import Study

    if out is None and not dry_run:
        raise click.UsageError("Give --out DIR, the folder for the files.")
    if rewrite is not None:
        if out is None or dry_run or {name for name in given if was_typed(given[name])} - {"to", "container"}:
            raise click.UsageError("--rewrite repeats a round as it was. It takes only --out, --as and --to.")
        container, to = (read_typed(declared(Request)[name], given[name]) for name in ("container", "to"))
        with Study.open(pack) as study, progress_bar() as progress:
            issued = rewrite_round(study, rewrite, out, container, to, progress)
        _say_rewritten(rewrite, issued, as_json)
        return
    request = options_from(Request, given)
    with Study.open(pack, write=not dry_run) as study, progress_bar() as progress:
        planned = plan_round(study, request, progress)
        issued = issue_round(study, planned, out, progress) if out and not dry_run else []
    if as_json:
        say_json(_summary(planned, issued))
    else:
        _say_round(planned, issued)
    if issued:
        guideline = ", with the guideline beside it" if request.container == "csv" else ""
        note(f"Send each file to its annotator{guideline}, and merge what comes back.")
        suggest("merge", "DELIVERY...", "--into", pack)


def _summary(planned: "Round", issued: Sequence["Issued"]) -> dict[str, object]:
    files = {at: each.file for at, each in enumerate(issued)}
    assignments = [
        {"annotator": load.name, "tasks": len(load.tasks), "purposes": load.counts, "file": files.get(at)}
        for at, load in enumerate(planned.loads)
    ]
    return {
        "round": planned.number,
        "written": bool(issued),
        "items": planned.items,
        "tasks": sum(len(load.tasks) for load in planned.loads),
        "left_out": planned.left_out,
        "questions": planned.questions,
        "assignments": assignments,
        "notes": planned.notes,
    }


def _say_round(planned: "Round", issued: Sequence["Issued"]) -> None:
    from prefdesk.wording import counted

    purposes = list(dict.fromkeys(purpose for load in planned.loads for purpose in load.counts))
    purposes = [] if purposes == ["first"] else purposes
    files = [[each.file] for each in issued] or [[]] * len(planned.loads)
    say_table(
        [
            [load.name, len(load.tasks), *(load.counts.get(purpose, 0) for purpose in purposes), *file]
            for load, file in zip(planned.loads, files, strict=True)
        ],
        ["Annotator", "Tasks", *map(str.capitalize, purposes), *(["File"] if issued else [])],
    )
    tasks = counted(sum(len(load.tasks) for load in planned.loads), "task")
    say(f"\nRound {planned.number} {'issues' if issued else 'would issue'} {planned.extent}, as {tasks}.")
    if planned.omissions:
        say(f"Left out: {planned.omissions}.")
    for text in planned.notes:
        note(text)


def _say_rewritten(number: int, issued: Sequence["Issued"], as_json: bool) -> None:
    if as_json:
        say_json({"round": number, "assignments": issued})
        return
    rows = [[each.name, each.tasks, each.file, each.skipped or "written"] for each in issued]
    say_table(rows, ["Annotator", "Tasks", "File", "Outcome"])
    say(f"\nWrote {sum(not each.skipped for each in issued):,} of {len(issued):,} files of round {number}.")
