"""What the study holds, what came of it, and where its records contradict each other."""

import polars as pl
from msgspec import Struct
from polars import col

from prefdesk.aggregation.needs import for_experts, unsettled
from prefdesk.aggregation.sources import DECIDERS
from prefdesk.records.base import Id
from prefdesk.reporting.sample import Sample, share
from prefdesk.stats import Estimate
from prefdesk.study.tables.core import Tables
from prefdesk.study.tables.source import count_values
from prefdesk.study.tables.status import USABLE


class Counts(Struct, frozen=True):
    """Of the whole pack."""

    items: int
    usable: int
    """The items that are open to rounds and make up the data: not gold, excluded, taken back or erased."""
    statuses: dict[str, int]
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


# The outcomes of usable pairs, which add up to all of them, and the overruled among them.
OUTCOMES = {
    "won": ~col("identical") & (col("winner") != 0),
    "tied": ~col("identical") & col("decided") & (col("winner") == 0),
    "undecided": ~col("decided") & (col("decided_by") != "no one"),
    "identical": col("identical"),
    "unjudged": ~col("identical") & (col("decided_by") == "no one"),
    "overruled": col("overruled") & (col("decided_by") == "people"),
}


def counts_section(sample: Sample) -> Counts:
    study, tables = sample.study, sample.tables
    counted = col("standing") == "counted"
    return Counts(
        items=len(tables.items),
        usable=len(tables.items.filter(USABLE)),
        statuses=count_values(tables.items["status"]),
        prompts=tables.items["prompt"].n_unique(),
        pairs=len(tables.pairs),
        identical=int(tables.pairs["identical"].sum()),
        judgments=len(tables.judgments),
        annotators=len(study.people),
        deliveries=len(study.deliveries.all),
        votes=len(sample.votes),
        counted=count_values(
            tables.judgments["by"].filter(tables.judgments.select(counted).to_series()),
            ("person", "reference", "check", "model"),
        ),
        set_aside=count_values(tables.judgments.select("standing").filter(~counted).to_series()),
        abstentions=count_values(sample.judgments["abstain"]),
    )


def consensus_section(sample: Sample) -> ConsensusSection:
    tables, result = sample.tables, sample.consensus
    pairs, usable = sample.pairs.filter(USABLE), sample.items.filter(USABLE)["item"]
    decided, is_usable = pairs.filter(OUTCOMES["won"] | OUTCOMES["tied"]), col("item").is_in(usable.implode())
    rulings = tables.rulings.adjudications
    causes = tables.locate(rulings).with_columns(
        cause=pl.Series([each.cause for each in rulings.values()], dtype=pl.String)
    )
    alone: dict[str, int] = {}
    if tables.judgments["good"].count() or tables.responses["adjudicated"].any():
        called = result.responses.filter(is_usable, col("confidence").is_not_null())["good"]
        alone = count_values(
            called.replace_strict({True: "good", False: "bad"}, return_dtype=pl.String).fill_null("undecided")
        )
    return ConsensusSection(
        method=result.method,
        reason=result.reason,
        pairs=len(pairs),
        decided_by=count_values(decided["decided_by"], DECIDERS),
        confidence=share(
            decided.filter(col("decided_by") == "people"), "confidence", "people have decided no pair"
        ),
        adjudications=count_values(causes.filter(is_usable)["cause"]),
        alone=alone,
        rule_breakers=len(tables.responses[result.rule_breakers].filter(is_usable)),
        unsettled=unsettled(result).filter(is_usable)["item"].n_unique(),
        for_experts=for_experts(tables).filter(is_usable)["item"].n_unique(),
        **pairs.select(**{name: holds.sum() for name, holds in OUTCOMES.items()}).row(0, named=True),
    )


def conflicts_section(tables: Tables) -> Conflicts:
    study, history = tables.study, tables.rulings.history
    losers = tables.judgments.filter(col("standing") == "conflict")
    named = zip(
        tables.items["id"].gather(losers["item"]),
        losers["person"],
        tables.read_judgments(losers),
        strict=True,
    )
    judgments = [
        JudgmentConflict(item, study.name_of(tables.people[person]), id_) for item, person, (id_, _) in named
    ]
    decisions = [
        DecisionConflict(history[ids[-1]].kind, history[ids[-1]].subject, ids)
        for ids in tables.rulings.conflicts
    ]
    return Conflicts(sorted(judgments, key=lambda each: (each.item, each.annotator)), decisions)
