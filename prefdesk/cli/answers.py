"""The lead's own answers: `gold` and `adjudicate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from prefdesk.cli.decisions import finish, list_decisions, reason_option, who_option
from prefdesk.cli.output import PATH, json_option, pack_argument, progress_bar
from prefdesk.cli.parsing import click_options, options_from
from prefdesk.options.imports import READING, ImportOptions
from prefdesk.wording import counted

if TYPE_CHECKING:
    from prefdesk.records.decisions import Cause

strength_option = click.option(
    "--strength",
    type=click.IntRange(1, 4),
    default=1,
    help="By how much a or b is better, from 1 to 4 on the Likert scale.",
)


@click.command("gold")
@pack_argument
@click.argument("item", required=False)
@click.argument("answer", required=False)
@click.option("--from", "file", type=PATH, help="A labelled file in any layout; new items come in with it.")
@click.option("--from-annotator", metavar="NAME", help="This annotator's judgments, such as the lead's own.")
@click.option("--from-adjudications", is_flag=True, help="Adjudications, less those of real disagreement.")
@click.option("--undo", is_flag=True, help="ITEM is no longer gold.")
@strength_option
@reason_option
@who_option
@click_options(ImportOptions, *READING)
@json_option
def gold(
    pack: Path,
    item: str | None,
    answer: str | None,
    file: Path | None,
    from_annotator: str | None,
    from_adjudications: bool,
    undo: bool,
    strength: int,
    reason: str,
    who: str,
    as_json: bool,
    **reading: Any,
) -> None:
    """Mark known answers that test annotators, or list them.

    ANSWER is a, b or tie in the order that `trace` shows; good or bad; or a ranking such as 'c>a=b'.
    """
    from prefdesk.intake.gold import gold_from_file
    from prefdesk.study.decisions import gold as marking
    from prefdesk.study.items.answers import typed_verdict
    from prefdesk.study.items.lookup import find_target
    from prefdesk.study.lookup import find_annotator
    from prefdesk.study.study import Study

    sources = sum(map(bool, (item, file, from_annotator, from_adjudications)))
    if not sources and not undo:
        return list_decisions(pack, as_json, "gold")
    if sources != 1 or bool(item) != (bool(answer) or undo):
        raise click.UsageError("Give ITEM and ANSWER, ITEM and --undo, or one of the --from options.")
    with Study.open(pack, write=True) as study, study.change(), progress_bar() as progress:
        if item and undo:
            marking.unmark_gold(study, find_target(study, item), reason=reason, who=who)
            return finish(pack, as_json, {"unmarked": 1}, "The item is no longer gold.")
        if file:
            result = gold_from_file(
                study, file, options_from(ImportOptions, reading), reason=reason, who=who, progress=progress
            )
        else:
            if item and answer:
                answers = {(found := find_target(study, item)): typed_verdict(study, found, answer, strength)}
            elif from_annotator:
                answers = marking.answers_of_annotator(study, find_annotator(study, from_annotator))
            else:
                answers = marking.answers_of_adjudications(study)
            result = marking.mark_gold(study, answers, reason=reason, who=who)
    left_out = "".join(f", {count:,} left out ({why})" for why, count in result.left_out.items())
    text = f"{result.marked:,} marked as gold, {result.already_gold:,} already gold{left_out}"
    return finish(pack, as_json, result, f"{counted(result.offered, 'answer')}: {text}.")


@click.command("adjudicate")
@pack_argument
@click.argument("item", required=False)
@click.argument("answer", required=False)
@click.option(
    "--cause",
    type=click.Choice(["error", "ambiguity", "disagreement"], case_sensitive=False),
    help="Why the votes differed: a mistake, an unclear item or guideline, or legitimate disagreement.",
)
@click.option("--gold", "as_gold", is_flag=True, help="Also mark the answer as gold.")
@strength_option
@reason_option
@who_option
@json_option
def adjudicate(
    pack: Path,
    item: str | None,
    answer: str | None,
    cause: "Cause | None",
    as_gold: bool,
    strength: int,
    reason: str,
    who: str,
    as_json: bool,
) -> None:
    """Give an item its final answer, or list those given. The raw votes stay.

    ANSWER is a, b or tie in the order that `trace` shows; good or bad; or a ranking such as 'c>a=b'.
    """
    from prefdesk.records.words import describe
    from prefdesk.study.decisions.gold import adjudicate
    from prefdesk.study.items.answers import typed_verdict
    from prefdesk.study.items.lookup import find_target, item_name
    from prefdesk.study.study import Study
    from prefdesk.study.tables.core import tables_about

    if item is None:
        return list_decisions(pack, as_json, "adjudication")
    if not (answer and cause and reason and who):
        given = {"ANSWER": answer, "--cause": cause, "--reason": reason, "--who": who}
        missing = ", ".join(name for name, value in given.items() if not value)
        raise click.UsageError(f"An adjudication also needs {missing}.")
    with Study.open(pack, write=True) as study, study.change():
        found = find_target(study, item)
        verdict = typed_verdict(study, found, answer, strength)
        words = describe(verdict.placed(tables_about(study, [found]).listed_order(found)))
        name = item_name(study, found)
        adjudicate(study, found, verdict, cause=cause, reason=reason, who=who, as_gold=as_gold)
    text = f"Item {name} is settled: {words}." + " It is gold too." * as_gold
    return finish(pack, as_json, {"item": found, "answer": words, "gold": as_gold}, text)
