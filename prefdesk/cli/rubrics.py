"""`prefdesk rubric`: write a rubric out, add a version, show it."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from prefdesk.cli.output import PATH, json_option, note, pack_argument, say, say_json, say_table, suggest

if TYPE_CHECKING:
    from prefdesk.records.rubric import Rubric

version_option = click.option(
    "--version", type=int, help="Which of a pack's versions; the latest by default."
)


@click.group("rubric")
def rubric() -> None:
    """Write a rubric out to edit, add it as a new version, or show it.

    The presets are default, helpsteer, instructgpt, arena and thumbs.
    """


@rubric.command("write")
@click.argument("source", default="default")
@click.option("--out", type=PATH, help="A new TOML file. Without it, the text is printed.")
@version_option
@json_option
def write(source: str, out: Path | None, version: int | None, as_json: bool) -> None:
    """Write SOURCE, a pack's rubric or a preset, as TOML."""
    from prefdesk.files import written_beside
    from prefdesk.records.rubric_text import rubric_text
    from prefdesk.study.rubrics import PRESETS, rubric_source

    # A preset's own text has the comments that explain each field.
    text = rubric_source(source) if source.lower() in PRESETS else rubric_text(_rubric_of(source, version))
    if out is not None:
        with written_beside(out, overwrite=False) as partial:
            partial.write_text(text, encoding="utf-8")
    if as_json:
        say_json({"out": out, "text": text})
    elif out is None:
        say(text.rstrip("\n"))
    else:
        say(f"Wrote {out}. Edit it, then add it to a pack.")
        suggest("rubric", "add", source if _is_pack(source) else "PACK", out)


@rubric.command("add")
@pack_argument
@click.argument("source", metavar="NAME|FILE")
@json_option
def add(pack: Path, source: str, as_json: bool) -> None:
    """Make a file or a preset the rubric for new rounds. Earlier votes keep their version."""
    from prefdesk.study.rubrics import add_rubric, load_rubric
    from prefdesk.study.study import Study

    loaded = load_rubric(source)
    with Study.open(pack, write=True) as study:
        known = set(study.rubrics)
        added = add_rubric(study, loaded)
        current = study.rubrics[added]
    if as_json:
        say_json({"id": added, "name": current.name, "version": current.version, "added": added not in known})
    elif added in known:
        say(f"{current.title} is already the current rubric. Nothing was added.")
    else:
        say(f"Added {current.title}. New rounds will use it.")
        suggest("assign", pack, "--to", "ana,ben", "--out", "packs")


@rubric.command("show")
@click.argument("source", default="default")
@version_option
@json_option
def show(source: str, version: int | None, as_json: bool) -> None:
    """Show the guideline and form of SOURCE: a pack, a rubric file or a preset."""
    shown = _rubric_of(source, version)
    if as_json:
        say_json(shown)
        return
    say(shown.title, bold=True)
    for number, priority in enumerate(shown.priorities, 1):
        say(f"{number}. {priority}")
    say(f"\n{shown.guideline.strip()}\n")
    form = shown.form
    rows = {
        "Asks for": form.ask + (f", on the {form.scale} scale" if form.ask == "pair" else ""),
        "Checkboxes": ", ".join(box.label + " (hard rule)" * box.hard for box in form.checkboxes),
        "Likert ratings": ", ".join(f"{rating.label} {rating.low}–{rating.high}" for rating in form.ratings),
        "Spans": ", ".join(form.span_labels),
        "Also": ", ".join(name for name in ("confidence", "rewrite") if getattr(form, name)),
        "Rationale": form.rationale,
        "Can't judge": ", ".join(reason.label for reason in form.abstain),
    }
    say_table(row for row in rows.items() if row[1])
    note("To edit it, write it out with 'prefdesk rubric write'.")


def _is_pack(source: str) -> bool:
    return source.lower().endswith(".prefpack")


def _rubric_of(source: str, version: int | None) -> "Rubric":
    from prefdesk.study.rubrics import load_rubric, rubric_version
    from prefdesk.study.study import Study

    if not _is_pack(source):
        return load_rubric(source)
    with Study.open(source) as study:
        return rubric_version(study, version)
