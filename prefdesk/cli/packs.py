"""Looking into packs: `info`, `verify`, `trace`, `diff` and `salvage`."""

from collections.abc import Mapping
from pathlib import Path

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
from prefdesk.wording import counted, listed


@click.command("info")
@pack_argument
@json_option
def info(pack: Path, as_json: bool) -> None:
    """Show a pack's digest, role and counts."""
    from prefdesk.study import summary
    from prefdesk.study.study import Study

    with Study.open(pack) as study:
        found = summary.info(study)
    if as_json:
        say_json(found)
        return
    counts = found.counts
    rounds = f"{counted(found.tasks, 'task')} in {counted(len(found.rounds), 'round')}"
    rows = {
        "Role": f"{found.role} pack, format {found.format}",
        "Digest": found.digest,
        "Holds": f"{counted(counts.items, 'item')}, {counted(counts.judgments, 'judgment')}",
        "Usable": f"{counted(counts.usable, 'item')}: not gold, excluded, taken back or erased",
        "Judged by": counted(counts.annotators, "named annotator"),
        "Rubric": listed(found.rubrics) or "none",
        "Assigned": found.tasks and f"{rounds}, to {listed(found.assigned_to) or 'whoever gives a name'}",
        "Past the seal": found.past_seal and counted(found.past_seal, "record"),
    }
    say_table(row for row in rows.items() if row[1])
    if found.role == "project" and not found.has_sources:
        note("It has no sources, gold marks or decisions. Importing the source files restores the sources.")
    suggest(*([pack] if found.role == "blinded" else ["report", pack]))


@click.command("verify")
@click.argument("target", metavar="PACK|FOLDER", type=PATH)
@click.option("--pack", type=PATH, help="With a release folder: the project pack that it should come from.")
@json_option
def verify(target: Path, pack: Path | None, as_json: bool) -> None:
    """Check every record of a pack, or every file of a release folder."""
    if pack is not None and not target.is_dir():
        raise click.UsageError("--pack goes with a release folder.")
    if not (_verify_folder(target, pack, as_json) if target.is_dir() else _verify_pack(target, as_json)):
        raise click.exceptions.Exit(1)


def _verify_pack(pack: Path, as_json: bool) -> bool:
    from prefdesk.study.verification import verify_pack

    with progress_bar() as progress:
        verdict = verify_pack(pack, progress)
    if as_json:
        say_json(verdict)
    elif verdict.ok:
        erased = f", {verdict.erased:,} of them erased by a redaction" if verdict.erased else ""
        say(f"{pack} is whole: {counted(verdict.records, 'record')}{erased}.\nDigest {verdict.digest}")
        if verdict.past_seal:
            note(
                f"{counted(verdict.past_seal, 'record')} came after the seal, as when the app is still open."
            )
    else:
        say("\n  - ".join([f"{pack} is damaged:", *verdict.problems]))
        suggest("salvage", pack)
    return verdict.ok


def _verify_folder(folder: Path, pack: Path | None, as_json: bool) -> bool:
    from prefdesk.release.publish.checking import check_folder

    with progress_bar() as progress:
        check = check_folder(folder, pack, progress)
    if as_json:
        say_json(check)
    elif check.ok:
        say(f"{folder} matches its manifest: {counted(check.files, 'file')}, {counted(check.rows, 'row')}.")
        say(f"It was made from the pack with the digest {check.digest}.")
        if check.recomputed:
            say("Making the rows again from the pack gives the same rows.")
        elif pack:
            say(f"{pack} records this release, but has changed since, so the rows were not made again.")
        else:
            suggest("verify", folder, "--pack", "PACK")
    else:
        say("\n  - ".join([f"{folder} is not the release that its manifest describes:", *check.problems]))
    return check.ok


@click.command("trace")
@pack_argument
@click.argument("item")
@json_option
def trace(pack: Path, item: str, as_json: bool) -> None:
    """Show an item's sources, votes, decisions and releases.

    ITEM is the `item` of an exported row, its first six or more characters, or the id in the source file.
    """
    from prefdesk.study.items.trace import trace
    from prefdesk.study.items.trace_text import trace_text
    from prefdesk.study.study import Study

    with Study.open(pack) as study:
        lineage = trace(study, item)
    if as_json:
        say_json(lineage)
        return
    for title, lines in trace_text(lineage):
        say(title, bold=True)
        say("".join(f"  {line}\n" for line in lines or ["none"]))


@click.command("diff")
@click.argument("first", type=PATH)
@click.argument("second", type=PATH)
@json_option
def diff(first: Path, second: Path, as_json: bool) -> None:
    """Show what each of two packs has that the other lacks."""
    from prefdesk.records.codec import short
    from prefdesk.study.study import Study
    from prefdesk.study.summary import difference

    with Study.open(first) as one, Study.open(second) as other:
        found = difference(one, other)
    if as_json:
        say_json(found)
        return
    verdict = "have the same digest" if found.same else "differ"
    say(f"The packs {verdict}, and share {counted(found.shared, 'record')}.")
    for path, side in ((first, found.only_first), (second, found.only_second)):
        if side.records:
            say(f"\nOnly in {path} ({short(side.digest)})", bold=True)
            rows = [
                ("  Records", _by_kind(side.records)),
                ("  Judgments by", listed(f"{name} {count:,}" for name, count in side.judgments_by.items())),
                ("  Items", listed(map(short, side.items), 6)),
                *((f"  {each.kind.capitalize()}", each.what) for each in side.decisions[:20]),
            ]
            say_table(row for row in rows if row[1])


@click.command("salvage")
@pack_argument
@click.option("--out", type=PATH, help="The new pack. By default NAME-salvaged.prefpack, beside the old one.")
@click.option(
    "--with",
    "spares",
    type=PATH,
    multiple=True,
    metavar="PACK",
    help="A whole pack to take lost records from: the project, a backup, or the pack as it was sent.",
)
@json_option
def salvage(pack: Path, out: Path | None, spares: tuple[Path, ...], as_json: bool) -> None:
    """Recover what is left of a damaged pack into a new one."""
    from prefdesk.pack.salvage import salvage

    out = out or pack.with_name(f"{pack.stem}-salvaged.prefpack")
    with progress_bar() as progress:
        result = salvage(pack, out, spares=spares, progress=progress)
    if as_json:
        say_json(result)
        return
    say(f"Wrote {out}, a {result.role} pack with {counted(result.recovered.get('judgment', 0), 'judgment')}.")
    missing = "unknown, as the seal is lost too" if result.missing is None else _by_kind(result.missing)
    rows = {
        "Recovered": _by_kind(result.recovered),
        "Taken from other packs": _by_kind(result.borrowed),
        "Missing": missing or "nothing that the last seal counted",
        "Kept without their text": _by_kind(result.blank),
        "Rewritten around a loss": _by_kind(result.rewritten),
        "Left out, as what they rest on is lost": _by_kind(result.left_out),
    }
    say_table(row for row in rows.items() if row[1])
    if result.blank or result.rewritten or result.left_out:
        note(
            "More may come back if you salvage again --with the project, a backup or the pack as it was sent."
        )
    suggest("info", out)


def _by_kind(counts: Mapping[str, int]) -> str:
    return ", ".join(
        counted(count, kind.replace("_", " "), {"delivery": "deliveries", "alias": "aliases"}.get(kind, ""))
        for kind, count in sorted(counts.items(), key=lambda entry: (-entry[1], entry[0]))
    )
