"""What the study holds, what came of it, and where its records contradict each other."""

from collections import Counter
from operator import attrgetter

import numpy as np
from msgspec import Struct

from prefdesk.records.base import Id
from prefdesk.reporting.evidence import Evidence, share
from prefdesk.reporting.needs import expert_items, unsettled_items
from prefdesk.reporting.responses import DECIDERS
from prefdesk.stats import Estimate
from prefdesk.stats.arrays import Bools, span
from prefdesk.study.study import Study


class Counts(Struct, frozen=True):
    """Of the whole pack."""

    items: int
    prompts: int
    pairs: int
    identical: int
    judgments: int
    annotators: int
    deliveries: int
    votes: int
    """The pairwise votes of people that count."""
    counted: dict[str, int]
    """The judgments that count, by who gave them."""
    set_aside: dict[str, int]
    """The other judgments, by their standing."""
    abstentions: dict[str, int]


class ConsensusSection(Struct, frozen=True):
    """Of the pairs, gold and excluded ones aside. The five outcomes add up to `pairs`."""

    method: str
    reason: str | None
    pairs: int
    won: int
    tied: int
    undecided: int
    identical: int
    unjudged: int
    decided_by: dict[str, int]
    """Of the pairs that were won or tied."""
    overruled: int
    """Pairs on which the method gives another answer than a count of the votes."""
    confidence: Estimate
    """The mean for the pairs that people's votes decided."""
    adjudications: dict[str, int]
    """By cause."""
    alone: dict[str, int]
    """Responses that were called good or bad, by outcome."""
    rule_breakers: int
    unsettled: int
    """Items that need another vote."""
    for_experts: int


class JudgmentConflict(Struct, frozen=True):
    item: Id
    annotator: str
    judgment: Id
    """The one that gave way."""


class DecisionConflict(Struct, frozen=True):
    kind: str
    subject: str
    decisions: list[Id]
    """The last is in force."""


class Conflicts(Struct, frozen=True):
    judgments: list[JudgmentConflict]
    decisions: list[DecisionConflict]


def counts_section(evidence: Evidence) -> Counts:
    study, table, people = evidence.study, evidence.table, evidence.people
    standings = Counter(map(attrgetter("standing"), study.ledger.entries))
    del standings["counted"]
    reasons = Counter(entry.judgment.verdict.abstain for entry in people.judgments.at(people.abstained))
    return Counts(
        items=len(table.items),
        prompts=span(table.item_prompt),
        pairs=table.pairs,
        identical=_count(table.identical),
        judgments=len(study.ledger.entries),
        annotators=len(study.people),
        deliveries=len(study.deliveries.all),
        votes=len(people.ballots),
        counted={source: len(entries) for source, entries in table.counted.items() if entries},
        set_aside=dict(sorted(standings.items())),
        abstentions=dict(sorted(reasons.items())),
    )


def pair_outcomes(evidence: Evidence) -> dict[str, Bools]:
    """The pairs with each outcome, and the overruled among them."""
    table, result = evidence.table, evidence.consensus
    data = evidence.data[table.item]
    differing, unjudged = data & ~table.identical, result.decided_by("no one")
    return {
        "won": differing & (result.winner != 0),
        "tied": differing & result.decided & (result.winner == 0),
        "undecided": differing & ~result.decided & ~unjudged,
        "identical": data & table.identical,
        "unjudged": differing & unjudged,
        "overruled": differing & result.overruled & result.decided_by("people"),
    }


def consensus_section(evidence: Evidence) -> ConsensusSection:
    study, table, result = evidence.study, evidence.table, evidence.consensus
    outcomes, data = pair_outcomes(evidence), evidence.data
    decided = outcomes["won"] | outcomes["tied"]

    def in_data(item: Id) -> bool:
        return bool(data[table.item_number[item]])

    causes = Counter(each.cause for item, each in study.rulings.adjudications.items() if in_data(item))
    alone = Counter(
        {True: "good", False: "bad", None: "undecided"}[each.good]
        for each in (result.responses if (table.sizes == 1).any() else ())
        if each.confidence is not None and in_data(each.item)
    )
    return ConsensusSection(
        method=result.method,
        reason=result.reason,
        pairs=_count(data[table.item]),
        decided_by={who: n for who in DECIDERS if (n := _count(decided & result.decided_by(who)))},
        confidence=share(
            result.confidence,
            table.prompt,
            decided & result.decided_by("people"),
            "people have decided no pair",
        ),
        adjudications=dict(sorted(causes.items())),
        alone=dict(sorted(alone.items())),
        rule_breakers=sum(in_data(item) for item, _ in result.rule_breakers),
        unsettled=_count(table.marked(unsettled_items(result)) & data),
        for_experts=sum(map(in_data, expert_items(study))),
        **{name: _count(pairs) for name, pairs in outcomes.items()},
    )


def conflicts_section(study: Study) -> Conflicts:
    history = study.rulings.history
    judgments = [
        JudgmentConflict(entry.judgment.item, study.name_of(entry.annotator), entry.id)
        for entry in study.ledger.entries
        if entry.standing == "conflict"
    ]
    decisions = [
        DecisionConflict(history[ids[-1]].kind, history[ids[-1]].subject, ids)
        for ids in study.rulings.conflicts
    ]
    return Conflicts(sorted(judgments, key=lambda each: (each.item, each.annotator)), decisions)


def _count(mask: Bools) -> int:
    return int(np.count_nonzero(mask))
