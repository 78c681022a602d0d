"""Free labels where code decides: rules, an answer key, or the lead's own scoring function."""

import math
import re
import runpy
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple, SupportsFloat

from msgspec import Struct

from prefdesk.errors import InputError
from prefdesk.intake.mapping.columns import slice_name
from prefdesk.intake.sheets import shown_text
from prefdesk.models.questions import Question, earlier_judgments, judge_named, questions_for, with_texts
from prefdesk.models.rules import Rule, rule_of, rules_in, without_thinking
from prefdesk.models.store import listed_details
from prefdesk.options.rounds import Slices
from prefdesk.progress import Progress, silent
from prefdesk.records.base import Id, Record
from prefdesk.records.codec import canonical, record_id, short
from prefdesk.records.rubric import Form
from prefdesk.records.types import Judgment, Note, Prompt, Response, Sitting
from prefdesk.records.verdict import Verdict, sign, to_places
from prefdesk.records.words import letter
from prefdesk.rounds.questions import Unit
from prefdesk.study.rubrics import current_rubric
from prefdesk.study.study import Study
from prefdesk.study.tables.core import Tables, tables_of
from prefdesk.study.tables.slices import slice_names, slice_values
from prefdesk.wording import listed

Scorer = Callable[[str, str, dict[str, str]], Any]
"""From a prompt, a response and the item's columns: True or False, a number (higher is better), or None."""


class Mark(NamedTuple):
    score: float
    remark: str
    passed: bool | None = None


class Check(NamedTuple):
    """`method` says in full what is checked. `marks` gives one for each response, or none if it cannot."""

    title: str
    method: str
    marks: Callable[[Prompt, list[Response], dict[str, str]], list[Mark]]
    columns: tuple[str, ...] = ()


class Checked(Struct, frozen=True):
    """items = outcomes + left out, and outcomes = added + already there. All count in `unit`."""

    check: str
    items: int
    unit: Unit
    outcomes: dict[str, int]
    left_out: dict[str, int]
    added: int
    already_there: int


def rule_check(
    rules: Collection[str] = (), *, keys: Mapping[str, str] | None = None, columns: Collection[str] = ()
) -> Check:
    """A response passes if it passes every rule: those given, and those that its item has in `columns`.

    `keys` names the column with each item's value for a kind of rule, as in `{"number": "answer"}`.
    """
    shared = sorted({rule_of(text).text for text in rules})
    keyed = sorted((kind, slice_name(column)) for kind, column in (keys or {}).items())
    own = sorted(map(slice_name, columns))
    needed = (*(column for _, column in keyed), *own)

    def marks(prompt: Prompt, responses: list[Response], cells: dict[str, str]) -> list[Mark]:
        if not cells.keys() >= set(needed):
            return []
        found = [*map(rule_of, shared), *(rule_of(f"{kind}={cells[column]}") for kind, column in keyed)]
        found += [rule for column in own for rule in rules_in(cells[column])]
        return [mark_of(found, response) for response in responses] if found else []

    parts = [*shared, *(f"{kind} in column {column}" for kind, column in keyed)]
    parts += [f"constraints in column {column}" for column in own]
    title = "+".join(dict.fromkeys(re.split("[= ]", part)[0] for part in parts))
    return Check(title, "; ".join(parts), marks, needed)


def mark_of(rules: list[Rule], response: Response) -> Mark:
    answer = without_thinking(response.text)
    broken = [rule.text.partition("=")[0] for rule in rules if not rule.passes(answer)]
    return Mark(not broken, f"fails {', '.join(broken)}" if broken else "passes", not broken)


def scorer_check(scorer: Scorer, method: str = "") -> Check:
    def mark(value: Any) -> Mark:
        if not isinstance(value, SupportsFloat) or math.isnan(value):
            raise InputError(f"The scorer returned {value!r:.60}, not True, False, a number or None.")
        if isinstance(value, bool):
            return Mark(value, "passes" if value else "fails", value)
        return Mark(float(value), f"scores {float(value):g}")

    def marks(prompt: Prompt, responses: list[Response], cells: dict[str, str]) -> list[Mark]:
        try:
            values = [scorer(shown_text(prompt.messages), each.text, dict(cells)) for each in responses]
        except Exception as error:
            raise InputError(f"The scorer raised {error!r}.") from error
        return [] if any(value is None for value in values) else list(map(mark, values))

    name = getattr(scorer, "__name__", "scorer")
    return Check(name, method or f"the function {name}", marks)


def scorer_in_file(typed: str) -> Check:
    """From `FILE.py:FUNCTION`. This runs the file, so it must come from the user and never from a pack."""
    file, _, name = typed.rpartition(":")
    if not name.isidentifier() or not Path(file).is_file():
        raise InputError(f"{typed!r} is not a Python file and a function in it, such as score.py:score.")
    try:
        scorer = runpy.run_path(file).get(name)
    except Exception as error:
        raise InputError(f"{file} cannot be loaded: {error!r}.") from error
    if not callable(scorer):
        raise InputError(f"{file} has no function {name!r}.")
    digest = sha256(Path(file).read_bytes()).hexdigest()
    return scorer_check(scorer, f"{Path(file).name}:{name}, SHA-256 {digest}")


def check_items(
    study: Study,
    check: Check,
    *,
    where: Slices = (),
    among: Collection[Id] | None = None,
    dry_run: bool = False,
    progress: Progress = silent,
) -> Checked:
    """Label every item that the check can mark. An earlier label is revised if the marks have changed."""
    tables = tables_of(study, progress)
    columns = _columns(tables, check)
    form = study.rubrics[current_rubric(study)].form
    annotator = judge_named(f"check-{check.title}", sha256(canonical(check.method)).hexdigest())
    sitting = Sitting("check", annotator.key, points=2, method=check.method)
    earlier, sitting_id = earlier_judgments(study, annotator.key), record_id(sitting)
    outcomes, added = Counter[str](), 0
    questions, unit, left_out = questions_for(tables, Form(form.ask), where, among)
    cut_off = {response for response, details in listed_details(study) if details.truncated}
    records: list[Record] = []
    for done, (question, prompt, responses) in enumerate(with_texts(tables, questions)):
        progress("Checking", done, len(questions))
        cells = {
            name: cell for name, values in columns.items() if (cell := values[question.source]) is not None
        }
        try:
            marks = _unless_cut_off(check.marks(prompt, responses, cells), responses, cut_off)
        except InputError as error:
            name = tables.source_ids([question.source]).get(question.source)
            raise InputError(
                f"Item {name or short(tables.items['id'][question.source])}: {error} Nothing was changed."
            ) from error
        if not marks or (len(marks) == 1 and marks[0].passed is None):
            left_out["with nothing to check against"] += 1
            continue
        verdict, note = _verdict(marks), _note(question, marks)
        outcomes[verdict.abstain.replace("_", " ") or "decided"] += 1
        last_id, last = earlier.get((question.item.id, ()), ("", None))
        if last is None or last.verdict != verdict:
            judgment = Judgment(
                sitting_id, question.item.id, verdict, note=record_id(note), supersedes=last_id
            )
            records += [*question.item.records, note, judgment]
            added += 1
    if records and not dry_run:
        study.add([annotator, sitting, *records])
    items, found = outcomes.total() + left_out.total(), dict(outcomes.most_common())
    return Checked(annotator.name, items, unit, found, dict(left_out), added, outcomes.total() - added)


def _columns(tables: Tables, check: Check) -> dict[str, list[str | None]]:
    """Every slice, with each item's value."""
    known = slice_names(tables)
    if missing := [column for column in check.columns if column not in known]:
        raise InputError(f"No item has a column {missing[0]!r}. The pack has {listed(known) or 'none'}.")
    return {name: slice_values(tables, name).to_list() for name in known}


def _unless_cut_off(marks: list[Mark], texts: list[Response], cut_off: set[Id]) -> list[Mark]:
    # Only by accident is an unfinished response short enough, or does it end on the right number.
    return [
        Mark(False, "is cut off", False) if mark.passed and cut_off and record_id(text) in cut_off else mark
        for mark, text in zip(marks, texts, strict=False)
    ]


def _verdict(marks: list[Mark]) -> Verdict:
    scores = sorted({mark.score for mark in marks}, reverse=True)
    if len(marks) == 1:
        return Verdict(good=marks[0].passed)
    if len(scores) == 1:
        return Verdict(abstain={True: "all_pass", False: "all_fail", None: "equal_scores"}[marks[0].passed])
    ranks = tuple(scores.index(mark.score) + 1 for mark in marks)
    return Verdict(ranks=ranks) if len(marks) > 2 else Verdict(strength=sign(ranks[0] - ranks[1]))


def _note(question: Question, marks: list[Mark]) -> Note:
    remarks = (
        f"{letter(at)} {mark.remark}" for at, mark in enumerate(to_places(marks, question.item.listed))
    )
    return Note(question.item.id, output="; ".join(remarks))
