"""How someone who judges alone agrees with the labels that came with the files, and with themselves."""

from collections.abc import Iterable

from msgspec import Struct

from prefdesk.records.base import Id
from prefdesk.records.verdict import sign
from prefdesk.reporting.sections.workload import answer_totals
from prefdesk.rounds.pilot import assignments_here
from prefdesk.stats import Estimate, proportion
from prefdesk.study.ledger import Entry
from prefdesk.study.study import Study
from prefdesk.study.tables.core import tables_of

_Leanings = dict[tuple[Id, int, int], int]


class Pass(Struct, frozen=True):
    """A sample, or a second pass over one."""

    assignment: Id
    round: int
    name: str
    is_second: bool
    tasks: int
    answered: int


class SelfCheck(Struct, frozen=True):
    """Shares of the pairs that both sides gave a winner, in which it is the same one."""

    with_source: Estimate
    with_oneself: Estimate


def passes_here(study: Study) -> list[Pass]:
    """Everyone's, the oldest first."""
    answers = {assignment: count for (assignment, _), (count,) in answer_totals(tables_of(study)).items()}
    return [
        Pass(
            id_,
            (assignment := study.assignments[id_]).round,
            study.name_of(assignment.annotator),
            len(study.plans[id_].purposes.get("repeat", ())) == assignment.size,
            assignment.size,
            answers[id_],
        )
        for id_ in assignments_here(study)
        if id_ in answers
    ]


def self_check(study: Study, name: str) -> SelfCheck:
    """The source's label is the majority of the imported votes and reference labels."""
    own = set(assignments_here(study, name))
    mine = [entry for entry in study.ledger.entries if entry.sitting.assignment in own] if own else []
    first = _leanings(study, (entry for entry in mine if entry.standing == "counted"))
    second = _leanings(study, (entry for entry in mine if entry.standing == "repeat"))
    imported = (
        entry
        for item in {item for item, _, _ in first}
        for entry in study.ledger.by_item[item]
        if entry.standing == "counted" and not entry.round and entry.sitting.by in ("person", "reference")
    )
    return SelfCheck(
        _alike(study, first, _leanings(study, imported), "none of your items came with a label"),
        _alike(study, first, second, "there has been no second pass"),
    )


def _leanings(study: Study, entries: Iterable[Entry]) -> _Leanings:
    """For each pair the sum of the votes' directions. Good and bad count as the two sides of one pair."""
    sums: _Leanings = {}
    for entry in entries:
        item, verdict = entry.judgment.item, entry.judgment.verdict
        thumb = [] if verdict.good is None else [(0, 0, 1 if verdict.good else -1)]
        for first, second, strength in thumb or verdict.pairs(len(study.items[item].responses)):
            sums[item, first, second] = sums.get((item, first, second), 0) + sign(strength)
    return sums


def _alike(study: Study, ours: _Leanings, theirs: _Leanings, reason: str) -> Estimate:
    shared = sorted(pair for pair in ours if ours[pair] and theirs.get(pair))
    prompts: dict[Id, int] = {}
    cluster = [prompts.setdefault(study.items[item].prompt, len(prompts)) for item, _, _ in shared]
    hits = [sign(ours[pair]) == sign(theirs[pair]) for pair in shared]
    return proportion(hits, cluster=cluster) if shared else Estimate(reason=reason)
