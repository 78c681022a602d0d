"""The whole report as data. Its fields are the keys of `prefdesk report --json`."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from msgspec import Struct

from prefdesk.aggregation.consensus import Consensus
from prefdesk.progress import Progress, silent
from prefdesk.records.base import Id
from prefdesk.reporting.review import REASONS, ItemLine, ReviewItem, item_lines, review_items, review_queue
from prefdesk.reporting.sample import Sample
from prefdesk.reporting.sections.agreement import AgreementSection, agreement_section
from prefdesk.reporting.sections.annotators import Card, annotators_section
from prefdesk.reporting.sections.bias import BiasSection, bias_section
from prefdesk.reporting.sections.forms import FormsSection, forms_section
from prefdesk.reporting.sections.gold import GoldSection, gold_section
from prefdesk.reporting.sections.judges import (
    Judge,
    Policy,
    Routing,
    judges_section,
    policy_section,
    routing_section,
)
from prefdesk.reporting.sections.leaderboard import Battles, Place, leaderboard_section
from prefdesk.reporting.sections.outcomes import (
    Conflicts,
    ConsensusSection,
    Counts,
    conflicts_section,
    consensus_section,
    counts_section,
)
from prefdesk.reporting.sections.slices import SliceRow, find_grouping, slices_section
from prefdesk.reporting.sections.workload import Workload, workloads
from prefdesk.stats import Method
from prefdesk.study.decisions.settings import Settings, settings_of
from prefdesk.study.study import Study
from prefdesk.study.tables.core import LARGE_STUDY, tables_of
from prefdesk.study.tables.source import count_values

SHOWN_ITEMS = 20

_OnVotes = tuple[tuple[list[Place], Battles], list[Card], dict[str, list[SliceRow]]]


class Review(Struct, frozen=True):
    items: int
    reasons: dict[str, int]
    """Each item under its most pressing reason."""
    first: list[ReviewItem]


class Report(Struct, frozen=True):
    digest: str
    counts: Counts
    agreement: AgreementSection
    consensus: ConsensusSection
    review: Review
    annotators: list[Card]
    gold: GoldSection
    slices: dict[str, list[SliceRow]]
    forms: FormsSection
    bias: BiasSection
    leaderboard: list[Place]
    battles: Battles
    judges: list[Judge]
    routing: Routing | None
    policy: Policy
    progress: list[Workload]
    conflicts: Conflicts
    settings: Settings
    items: dict[Id, ItemLine]
    """The first of the items that each section names."""


def report_on(
    study: Study, method: Method = "model", by: Iterable[str] = (), progress: Progress = silent
) -> Report:
    """The report on a study, with the consensus found by `method`."""
    return build_report(Sample(Consensus(tables_of(study, progress), method)), by)


def build_report(sample: Sample, by: Iterable[str] = ()) -> Report:
    """Every section. `by` names slices to show beside the standard ones."""
    study, tables = sample.study, sample.tables
    asked = [find_grouping(tables, name) for name in ([by] if isinstance(by, str) else by)]
    if len(tables.judgments):
        # Both threads need these. Read first, they are read once, and only this thread reports progress.
        _ = tables.response_stats, tables.note_stats, sample.raw
    with ThreadPoolExecutor(1) as thread:
        # These need no consensus, and numpy and polars leave the interpreter free while they work.
        on_votes: Callable[[], _OnVotes] = partial(_sections_on_votes, sample, asked)
        if len(tables.judgments) <= LARGE_STUDY:
            on_votes = thread.submit(on_votes).result
        # This one needs the most memory, so it goes before the others hold any.
        forms = forms_section(sample)
        queue, gold, conflicts = review_queue(sample), gold_section(sample), conflicts_section(tables)
        tables.progress("Measuring agreement and bias", 0, 0)
        consensus, bias, agreement = (
            consensus_section(sample),
            bias_section(sample),
            agreement_section(sample),
        )
    (leaderboard, battles), annotators, slices = on_votes()
    first = review_items(queue.head(SHOWN_ITEMS))
    named = {
        each.item
        for some in (first, gold.missed, gold.worn, conflicts.judgments)
        for each in some[:SHOWN_ITEMS]
    }
    return Report(
        digest=study.digest,
        counts=counts_section(sample),
        agreement=agreement,
        consensus=consensus,
        review=Review(len(queue), count_values(queue["reason"], REASONS), first),
        annotators=annotators,
        gold=gold,
        slices=slices,
        forms=forms,
        bias=bias,
        leaderboard=leaderboard,
        battles=battles,
        judges=judges_section(sample, list(slices)),
        routing=routing_section(sample),
        policy=policy_section(sample),
        progress=workloads(tables),
        conflicts=conflicts,
        settings=settings_of(study),
        items={line.item: line for line in item_lines(tables, sorted(named))},
    )


def _sections_on_votes(sample: Sample, asked: list[str]) -> _OnVotes:
    return leaderboard_section(sample), annotators_section(sample), slices_section(sample, asked)
