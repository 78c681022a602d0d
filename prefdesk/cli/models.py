"""The `generate`, `judge` and `check` commands."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from prefdesk.cli.endpoints import (
    POSITIVE,
    SEED,
    TEMPERATURE,
    decoding_from,
    dry_run_option,
    end_run,
    limits_from,
    model_options,
    models_from,
    request_options,
    watched,
    where_option,
)
from prefdesk.cli.output import PATH, json_option, note, pack_argument, progress_bar, say, say_json, suggest
from prefdesk.cli.parsing import click_options, options_from
from prefdesk.options.imports import ImportOptions
from prefdesk.wording import counted

if TYPE_CHECKING:
    from prefdesk.models.generation import Made

READING_OPTIONS = ("maps", "encoding", "sheet", "split", "skip_bad")
TO_PEOPLE = ("--to", "ana,ben", "--out", "round")


@click.command("generate")
@click.argument("file", metavar="PROMPTS")
@click.option(
    "--into", "pack", type=PATH, required=True, metavar="PACK", help="The project; made if it is missing."
)
@model_options(several=True)
@click.option("-n", "--samples", type=POSITIVE, metavar="N", help="Responses for each prompt (2).")
@click.option(
    "--temperature", type=TEMPERATURE, multiple=True, default=[1.0], metavar="T", help="May be repeated (1)."
)
@click.option("--seed", type=SEED, default=1, metavar="N", help="Of the first response; others count on (1).")
@click.option("--no-seed", is_flag=True, help="For a server that refuses seeds.")
@click.option("--system", default="", metavar="TEXT", help="A system message for prompts that have none.")
@click.option("--continue", "carry_on", is_flag=True, help="Carry conversations on from their winners.")
@click.option("--constraint", multiple=True, metavar="RULE", help="Make pairs with and without this rule.")
@click.option("--constraints-from", default="", metavar="COLUMN", help="The same, with each row's own rules.")
@click.option("--rubric", default="", metavar="NAME|FILE", help="The rubric for new work.")
@click_options(ImportOptions, "maps", "encoding", "sheet", "split")
@click.option("--skip-bad", is_flag=True, help="Pass over the rows that cannot be read.")
@request_options
def generate(file: str, pack: Path, rubric: str, dry_run: bool, as_json: bool, **given: Any) -> None:
    """Have models answer a file of prompts.

    Each reply is saved as it arrives, so the same command carries on where it was stopped.
    """
    from tempfile import TemporaryDirectory

    from prefdesk.intake.prompts import read_prompts
    from prefdesk.models import generation
    from prefdesk.models.recipe import Recipe
    from prefdesk.study.study import Study

    recipe = Recipe(
        models=models_from(given),
        temperatures=given["temperature"],
        samples=given["samples"],
        decoding=decoding_from(given),
        seed=None if given["no_seed"] else given["seed"],
        system=given["system"],
        constraints=given["constraint"],
        constraints_column=given["constraints_from"],
    )
    reading = options_from(ImportOptions, {name: given[name] for name in READING_OPTIONS})
    run = {"carry_on": given["carry_on"], "limit": given["limit"], "limits": limits_from(given)}
    is_new = not pack.exists() and not given["carry_on"]
    with watched() as progress, TemporaryDirectory() as scratch:
        prompts = read_prompts(file, reading, progress)
        path = Path(scratch, pack.name) if is_new and dry_run else pack
        if is_new or (pack.exists() and not dry_run):
            generation.start_project(path, rubric)
        if is_new and not dry_run:
            note(f"Created {pack}.")
        with Study.open(path, write=not dry_run) as study:
            made = generation.generate(study, prompts, recipe, **run, dry_run=dry_run, progress=progress)
    if as_json:
        say_json(made)
    else:
        _say_made(made, dry_run)
    end_run(made.spent, dry_run, as_json)
    if not dry_run and made.added + made.already_there and recipe.is_constrained:
        suggest("export", pack, "--format", "dpo", "--labels", "check", "--out", "pairs.jsonl")
    elif not dry_run and made.added + made.already_there:
        suggest("assign", pack, *TO_PEOPLE)


@click.command("judge")
@pack_argument
@model_options(several=False)
@click.option("--prompt", type=PATH, metavar="FILE", help="Your own instructions, put before the rubric.")
@click.option("--temperature", type=TEMPERATURE, default=0.0, metavar="T", help="The temperature (0).")
@click.option("--seed", type=SEED, metavar="N", help="The seed of each request.")
@click.option("--retry-unparsable", is_flag=True, help="Pay again for the replies that held no verdict.")
@where_option
@request_options
def judge(pack: Path, prompt: Path | None, dry_run: bool, as_json: bool, **given: Any) -> None:
    """Have an LLM judge apply the rubric to each pair, in both orders.

    Each reply is saved as it arrives, so the same command carries on where it was stopped.
    """
    from prefdesk.models.endpoint import Endpoint
    from prefdesk.models.judge import Judge, judge_items
    from prefdesk.models.judge_prompt import INSTRUCTIONS, read_instructions
    from prefdesk.study.study import Study

    endpoint = Endpoint(given["endpoint"], given["key_env"] or "")
    settings = Judge(
        given["model"],
        given["checkpoint"] or "",
        given["template"] or "",
        {"temperature": given["temperature"]} | decoding_from(given),
        given["seed"],
        read_instructions(prompt) if prompt else INSTRUCTIONS,
    )
    run = {name: given[name] for name in ("where", "limit", "retry_unparsable")}
    run["limits"] = limits_from(given)
    with Study.open(pack, write=not dry_run) as study, watched() as progress:
        judged = judge_items(study, endpoint, settings, **run, dry_run=dry_run, progress=progress)
    if as_json:
        say_json(judged)
    else:
        say(
            f"The judge is {judged.judge}. "
            + _sum(judged.items, judged.outcomes, judged.left_out, judged.unit)
        )
    if "unparsable" in judged.outcomes:
        note("A reply with no verdict is kept, and 'prefdesk trace' shows it. It may need more --max-tokens.")
    end_run(judged.spent, dry_run, as_json)
    if not dry_run:
        suggest("assign", pack, "--routed", *TO_PEOPLE)


@click.command("check")
@pack_argument
@click.option("--answer", metavar="COLUMN", help="An answer key, matched as text.")
@click.option("--number", metavar="COLUMN", help="An answer key, matched as a number.")
@click.option("--regex", multiple=True, metavar="PATTERN", help="A regular expression to be found.")
@click.option("--valid-json", is_flag=True, help="The response is JSON.")
@click.option(
    "--constraint",
    multiple=True,
    metavar="RULE",
    help="Such as case=lower, words=..50, sentences=3, first-letters=SEA, keywords=a,b or forbidden=c.",
)
@click.option("--constraints-from", multiple=True, metavar="COLUMN", help="Each item's own rules.")
@click.option("--scorer", metavar="FILE.py:FUNCTION", help="Your own function(prompt, response, columns).")
@where_option
@dry_run_option
@json_option
def check(pack: Path, scorer: str | None, dry_run: bool, as_json: bool, **given: Any) -> None:
    """Label the pairs that a rule decides: passing beats failing.

    A response passes if it passes every rule given. Nothing in the pack is ever run.
    """
    from prefdesk.models.checks import check_items, rule_check, scorer_in_file
    from prefdesk.study.study import Study

    rules = [
        *given["constraint"],
        *(f"regex={each}" for each in given["regex"]),
        *["json"] * given["valid_json"],
    ]
    keys = {kind: given[kind] for kind in ("answer", "number") if given[kind]}
    columns = given["constraints_from"]
    if bool(scorer) == bool(rules or keys or columns):
        raise click.UsageError("Give either rules, such as --number COLUMN, or --scorer.")
    chosen = scorer_in_file(scorer) if scorer else rule_check(rules, keys=keys, columns=columns)
    with Study.open(pack, write=not dry_run) as study, progress_bar() as progress:
        checked = check_items(study, chosen, where=given["where"], dry_run=dry_run, progress=progress)
    if as_json:
        say_json(checked)
    else:
        say(
            f"The check is {checked.check}. "
            + _sum(checked.items, checked.outcomes, checked.left_out, checked.unit)
        )
        new = f"{checked.added:,} {'to add' if dry_run else 'added'}"
        say(f"Results: {new}, {checked.already_there:,} already there.")
    if not dry_run:
        suggest("assign", pack, "--routed", *TO_PEOPLE)


def _say_made(made: "Made", dry_run: bool) -> None:
    outcomes = {"to add" if dry_run else "added": made.added, "already there": made.already_there}
    say(f"Read {counted(made.prompts, 'prompt')}. {_sum(made.items, outcomes, made.left_out)}")
    if made.truncated:
        say(f"{counted(made.truncated, 'response')} stopped at the token limit (slice truncated=yes).")
    if made.identical:
        say(f"Responses are identical in {counted(made.identical, 'item')}.")
    if made.identical * 2 > made.added + made.already_there:
        note("The server may not be sampling. docs/models.md says how to make it.")


def _sum(items: int, outcomes: dict[str, int], left_out: dict[str, int], unit: str = "item") -> str:
    """`Of 12 items: 9 added, 3 left out`, and then the reasons."""
    parts = outcomes | {"left out": sum(left_out.values())}
    terms = ", ".join(f"{count:,} {name}" for name, count in parts.items() if count)
    reasons = "".join(f"\n  {count:,} {reason}" for reason, count in left_out.items())
    return f"Of {counted(items, unit)}{terms and ': '}{terms}.{reasons}"
