"""Prompts become items: several responses to each, or pairs made with and without a constraint."""

from collections import Counter

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from prefdesk.errors import InputError
from prefdesk.files import StrPath
from prefdesk.intake.parse.comparisons import Comparison, Subject, subject_of
from prefdesk.intake.parse.problems import BadRowsError, Problem
from prefdesk.intake.prompts import Prompts
from prefdesk.intake.read.cells import text_of
from prefdesk.models.calls import DEFAULT_LIMITS, Call, Limits, Spent, make_calls
from prefdesk.models.checks import check_items, mark_of, rule_check
from prefdesk.models.conversations import Conversations, conversation_of
from prefdesk.models.endpoint import request_body
from prefdesk.models.recipe import GenerationRequest, Recipe, Wanted
from prefdesk.models.rules import Rule
from prefdesk.models.store import Generated, ReplyStore
from prefdesk.progress import Progress, silent
from prefdesk.records.base import Id
from prefdesk.records.codec import record_id
from prefdesk.records.parts import delivery_records
from prefdesk.records.types import Item, Response
from prefdesk.study.rubrics import add_rubric, load_rubric
from prefdesk.study.study import Study

CONSTRAINTS = "constraints"


class Made(Struct, frozen=True, kw_only=True):
    """items = added + already there + left out. `truncated` counts responses, and `identical` items."""

    prompts: int
    items: int
    added: int
    already_there: int
    left_out: dict[str, int]
    truncated: int
    identical: int
    spent: Spent


def start_project(path: StrPath, rubric: str = "") -> None:
    """Make the pack if it is missing. Unlike an import's, it must be on disk before the first reply comes."""
    with Study.open_or_create(path) as study:
        if rubric or not study.rubrics:
            add_rubric(study, load_rubric(rubric or "default"))


def generate(
    study: Study,
    prompts: Prompts,
    recipe: Recipe,
    *,
    carry_on: bool = False,
    limits: Limits = DEFAULT_LIMITS,
    limit: int | None = None,
    dry_run: bool = False,
    progress: Progress = silent,
) -> Made:
    """Ask for each response that the pack lacks, and add every item that is then whole.

    With `carry_on`, each row is the next turn of a conversation in the pack. `limit` takes the first rows.
    """
    study.require_project()
    wanted, left_out = _plan(study, prompts, recipe, carry_on, limit)
    store, known = ReplyStore(study), study.pack.ids(Item.kind)
    requests = {request.key: request for each in wanted for request in each.requests}
    missing = [request for key, request in requests.items() if not store.holds(key)]
    # What failed before goes last, where it cannot hold up the rest.
    missing.sort(key=lambda request: store.has_failed(request.key))
    spent = Spent(len(missing), len(requests) - len(missing))
    try:
        if not dry_run:
            spent = make_calls(map(_call, missing), store.save, spent, limits, progress)
    finally:
        outcomes = [(each, _responses(store, each)) for each in wanted]
        whole = [(each, found) for each, found in outcomes if not isinstance(found, str)]
        subjects = [(each, _subject(each, found)) for each, found in whole]
        if subjects and not dry_run:
            _write(study, prompts, store, subjects)
    left_out.update(reason for _, reason in outcomes if isinstance(reason, str))
    added = len({subject.item for _, subject in subjects} - known)
    return Made(
        prompts=len(prompts.prompts) + len(prompts.skipped),
        items=len(whole) + left_out.total(),
        added=added,
        already_there=len(whole) - added,
        left_out=dict(left_out.most_common()),
        truncated=sum(each.details.truncated for _, found in whole for each in found),
        identical=sum(len({each.messages for each in found}) < len(found) for _, found in whole),
        spent=spent,
    )


def _plan(
    study: Study, prompts: Prompts, recipe: Recipe, carry_on: bool, limit: int | None
) -> tuple[list[Wanted], Counter[str]]:
    conversations = Conversations(study) if carry_on else None
    rows = prompts.prompts[:limit]
    reasons = ["unreadable"] * len(prompts.skipped) + ["past the limit"] * (len(prompts.prompts) - len(rows))
    wanted: dict[Id, list[Wanted]] = {}
    for given, rules in zip(rows, _rules(prompts, recipe), strict=False):
        source = conversations.carried_on(recipe.opened(given)) if conversations else recipe.opened(given)
        if isinstance(source, str):
            reasons.append(source)
        elif source.prompt.messages[-1].role not in ("user", "tool"):
            reasons.append("with no turn left for the model to answer")
        elif recipe.is_constrained and not rules:
            reasons.append("with no constraint")
        else:
            items = recipe.wanted(source, rules)
            prompt = record_id(items[0].requests[0].prompt)
            if prompt in study.rulings.erased:
                reasons.append("erased")
            elif wanted.setdefault(prompt, items) is not items:
                reasons.append("repeating an earlier row")
    return [each for items in wanted.values() for each in items], Counter(reasons * recipe.items_per_prompt)


def _rules(prompts: Prompts, recipe: Recipe) -> list[list[Rule]]:
    """The constraints on each row, all read before anything is paid for."""
    found, problems, column = [], [], recipe.constraints_column
    for source in prompts.prompts:
        try:
            found.append(recipe.rules(source))
        except InputError as error:
            problems.append(Problem(source.row, column, str(error)))
    if problems:
        raise BadRowsError("The file of prompts", problems, "Correct or remove them. Nothing was sent.")
    if column and all(len(rules) == len(recipe.constraints) for rules in found):
        raise InputError(f"The file of prompts has no column {column!r}, or no constraint in it.")
    return found


def _call(request: GenerationRequest) -> Call[str]:
    return Call(request.key, request.endpoint, request_body(request.generator, request.prompt))


def _responses(store: ReplyStore, wanted: Wanted) -> list[Generated] | str:
    """An item's responses, or the reason why it is not made."""
    keys = [request.key for request in wanted.requests]
    if not all(map(store.holds, keys)):
        return "with responses still to come"
    if any(map(store.is_erased, keys)):
        return "erased"
    responses = list(map(store.get, keys))
    if wanted.rules:
        told, untold = (mark_of(wanted.rules, Response(each.messages)).passed for each in responses)
        if not told or responses[0].details.truncated:
            return "where the constrained response fails or is cut off"
        if untold:
            return "where the other response passes too"
    return responses


def _subject(wanted: Wanted, responses: list[Generated]) -> Subject:
    source, prompt = wanted.source, wanted.requests[0].prompt
    slices = dict(source.slices) | {
        "truncated": "yes" if any(each.details.truncated for each in responses) else "no"
    }
    if wanted.rules:
        slices[CONSTRAINTS] = text_of([rule.text for rule in wanted.rules])
    details = [
        replace(each.details, constraint_withheld=request.prompt != prompt)
        for each, request in zip(responses, wanted.requests, strict=True)
    ]
    comparison = Comparison(
        prompt.messages,
        [each.messages for each in responses],
        prompt.tools,
        source.source_id,
        generators=[request.generator for request in wanted.requests],
        details=[msgspec.json.encode(each).decode() for each in details],
        slices=tuple(sorted(slices.items())),
        conversation=conversation_of(source),
    )
    return subject_of(comparison)


def _write(study: Study, prompts: Prompts, store: ReplyStore, made: list[tuple[Wanted, Subject]]) -> None:
    listings = [subject.listing for _, subject in made if subject.listing]
    rows = [wanted.source.row for wanted, _ in made]
    delivery = delivery_records(prompts.file_hash, rows, list(map(record_id, listings)), [""] * len(rows))
    with study.change():
        study.add(record for _, subject in made for record in (*subject.texts, *subject.generators))
        study.add([*listings, *delivery])
        store.drop_drafts(request.key for wanted, _ in made for request in wanted.requests)
        if constrained := {subject.item for wanted, subject in made if wanted.rules}:
            check_items(study, rule_check(columns=[CONSTRAINTS]), among=constrained)
