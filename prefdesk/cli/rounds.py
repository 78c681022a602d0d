"""The `assign` command."""

from collections.abc import Sequence
from functools import partial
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
from prefdesk.cli.parsing import typed_pairs

if TYPE_CHECKING:
    from prefdesk.options.rounds import Aim, Container, Request
    from prefdesk.rounds.issuing import Issued
    from prefdesk.rounds.round import Round

# The option that chooses each aim, and the options that mean nothing without it.
AIMS: dict[str, tuple["Aim", tuple[str, ...]]] = {
    "top_up": ("top-up", ()),
    "again": ("again", ()),
    "unsettled": ("unsettled", ("rule", "confidence", "max_votes")),
    "unanswered": ("unanswered", ("unanswered_by",)),
    "routed": ("routed", ("audit",)),
    "qualify": ("qualification", ("pass_percent",)),
}
WITHOUT_OVERLAP = ("unsettled", "unanswered", "qualify")


def _names(ctx: click.Context, param: click.Parameter, lists: Sequence[str]) -> tuple[str, ...]:
    return tuple(name.strip() for names in lists for name in names.split(",") if name.strip())


def _percent(ctx: click.Context, param: click.Parameter, typed: str | None) -> float | None:
    return typed if typed is None else float(click.FLOAT(typed.strip().removesuffix("%"), param, ctx))


_names_option = partial(click.option, multiple=True, metavar="NAME,...", callback=_names)
_slices_option = partial(click.option, multiple=True, metavar="SLICE=VALUE", callback=typed_pairs)
_percent_option = partial(click.option, metavar="PCT", callback=_percent)


@click.command("assign")
@pack_argument
@_names_option("--to", help="The annotators.")
@click.option("--open", is_flag=True, help="One file for anyone, which asks for a name.")
@click.option("--out", type=PATH, metavar="DIR", help="The folder for the files.")
@click.option(
    "--as",
    "container",
    type=click.Choice(["pack", "csv", "xlsx"], case_sensitive=False),
    default="pack",
    help="Packs for the app (default), or sheets for a vendor's own tools.",
)
@click.option("--overlap", type=int, metavar="N", help="People for each item (default 2).")
@click.option("--limit", type=int, metavar="N", help="Issue at most this many items.")
@_slices_option("--where", help="Only items in this slice. May be repeated.")
@_percent_option("--gold", help="Share of the tasks that are gold (default 5, where there is gold).")
@_percent_option("--repeat", help="Share of the tasks that come again with sides swapped.")
@click.option("--top-up", is_flag=True, help="Bring every item up to the overlap, assigned before or not.")
@click.option("--again", is_flag=True, help="Issue every item afresh, also to those who have seen it.")
@click.option("--unanswered", is_flag=True, help="Reissue the tasks that have not come back.")
@_names_option("--from", "unanswered_by", help="With --unanswered: only these people's tasks.")
@click.option("--unsettled", is_flag=True, help="Only items that need another vote.")
@click.option(
    "--rule",
    type=click.Choice(["posterior", "helpsteer"], case_sensitive=False),
    help="With --unsettled: what settles an item (default posterior).",
)
@click.option("--confidence", type=float, metavar="P", help="With --unsettled: the posterior to reach (0.6).")
@click.option("--max-votes", type=int, metavar="N", help="With --unsettled: the cap for one item (5).")
@click.option("--routed", is_flag=True, help="What model judges and checks left open, and an audit sample.")
@_percent_option("--audit", help="With --routed: the share of the decided items to audit (10).")
@click.option("--qualify", is_flag=True, help="A qualification round: gold only, the same for everyone.")
@_percent_option("--pass-mark", "pass_percent", help="With --qualify: the share to get right (80).")
@_names_option("--experts", help="Those who get the items marked 'needs an expert'.")
@_slices_option("--expert-slice", "expert_slices", help="A slice that only the experts get.")
@click.option("--rewrite", type=int, metavar="ROUND", help="Write a recorded round's files again.")
@click.option("--seed", type=int, metavar="N", help="Make the shuffle repeatable (default: random).")
@click.option("--dry-run", is_flag=True, help="Show each person's load, and write nothing.")
@json_option
def assign(
    pack: Path,
    out: Path | None,
    container: "Container",
    rewrite: int | None,
    dry_run: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Write one blinded pack or sheet for each annotator.

    Without an option that says otherwise, a round takes the items that have not been assigned yet.
    """
    from prefdesk.rounds.issuing import issue_round, rewrite_round
    from prefdesk.rounds.planning import plan_round
    from prefdesk.study.study import Study

    given = {name: value for name, value in options.items() if value is not False and value not in (None, ())}
    if out is None and not dry_run:
        raise click.UsageError("Give --out DIR, the folder for the files.")
    if rewrite is not None:
        if out is None or dry_run or given.keys() - {"to"}:
            raise click.UsageError("--rewrite repeats a round as it was. It takes only --out, --as and --to.")
        with Study.open(pack) as study, progress_bar() as progress:
            issued = rewrite_round(study, rewrite, out, container, options["to"], progress)
        _say_rewritten(rewrite, issued, as_json)
        return
    request = _request(given | {"container": container})
    with Study.open(pack, write=not dry_run) as study, progress_bar() as progress:
        planned = plan_round(study, request, progress)
        issued = issue_round(study, planned, out, progress) if out and not dry_run else []
    if as_json:
        say_json(_summary(planned, issued))
    else:
        _say_round(planned, issued)
    if issued:
        guideline = ", with the guideline beside it" if container == "csv" else ""
        note(f"Send each file to its annotator{guideline}, and merge what comes back.")
        suggest("merge", "DELIVERY...", "--into", pack)


def _request(given: dict[str, Any]) -> "Request":
    from prefdesk.options.rounds import Request

    flags = {param.name: param.opts[0] for param in assign.params}
    chosen = [flag for flag in AIMS if given.pop(flag, False)]
    if len(chosen) > 1:
        raise click.UsageError(f"Choose one of {' and '.join(flags[flag] for flag in chosen)}.")
    for flag, (_, own_options) in AIMS.items():
        if flag not in chosen and (stray := given.keys() & own_options):
            raise click.UsageError(f"{flags[min(stray)]} goes with {flags[flag]}.")
    if "overlap" in given and chosen and chosen[0] in WITHOUT_OVERLAP:
        raise click.UsageError(f"{flags[chosen[0]]} sets how many people see an item. Leave out --overlap.")
    if not given.keys() & {"to", "open", "experts"}:
        raise click.UsageError("Give --to ana,ben,chen with the annotators' names, or --open.")
    return Request(**given, aim=AIMS[chosen[0]][0] if chosen else "new")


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
        "assignments": assignments,
        "notes": planned.notes,
    }


def _say_round(planned: "Round", issued: Sequence["Issued"]) -> None:
    from prefdesk.rounds.planning import reasons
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
    tasks, left_out = sum(len(load.tasks) for load in planned.loads), sum(planned.left_out.values())
    say(
        f"\nRound {planned.number} {'issues' if issued else 'would issue'} {planned.items:,} of "
        f"{counted(planned.items + left_out, 'item')}, as {counted(tasks, 'task')}."
    )
    if left_out:
        say(f"Left out: {reasons(planned.left_out)}.")
    for text in planned.notes:
        note(text)


def _say_rewritten(number: int, issued: Sequence["Issued"], as_json: bool) -> None:
    if as_json:
        say_json({"round": number, "assignments": issued})
        return
    rows = [[each.name, each.tasks, each.file, each.skipped or "written"] for each in issued]
    say_table(rows, ["Annotator", "Tasks", "File", "Outcome"])
    say(f"\nWrote {sum(not each.skipped for each in issued):,} of {len(issued):,} files of round {number}.")
