"""The whole report as data. Its fields are the keys of `prefdesk report --json`."""

from collections import Counter
from collections.abc import Iterable

from msgspec import Struct

from prefdesk.progress import Progress, silent
from prefdesk.records.base import Id
from prefdesk.reporting.evidence import Evidence
from prefdesk.reporting.review import REASONS, ItemLine, ReviewItem, item_lines, review_queue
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
from prefdesk.reporting.sections.slices import SliceRow, find_slice, slices_section
from prefdesk.reporting.sections.workload import Workload, workloads
from prefdesk.stats import Method
from prefdesk.study.settings import Settings, settings_of
from prefdesk.study.study import Study

SHOWN_ITEMS = 20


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
    return build_report(Evidence(study, method, progress), by)


def build_report(evidence: Evidence, by: Iterable[str] = ()) -> Report:
    """Every section. `by` names slices to show beside the standard ones."""
    study = evidence.study
    asked = [find_slice(evidence, name) for name in by]
    # These two need the most memory, so they run before the others have cached anything.
    (leaderboard, battles), annotators = leaderboard_section(evidence), annotators_section(evidence)
    evidence.table.progress("Measuring agreement and bias", 0, 0)
    slices = slices_section(evidence, asked)
    queue, gold, conflicts = review_queue(evidence), gold_section(evidence), conflicts_section(study)
    reasons = Counter([each.reasons[0] for each in queue])
    named = {
        each.item
        for some in (queue, gold.missed, gold.worn, conflicts.judgments)
        for each in some[:SHOWN_ITEMS]
    }
    return Report(
        digest=study.digest,
        counts=counts_section(evidence),
        agreement=agreement_section(evidence),
        consensus=consensus_section(evidence),
        review=Review(
            len(queue), {why: reasons[why] for why in REASONS if reasons[why]}, queue[:SHOWN_ITEMS]
        ),
        annotators=annotators,
        gold=gold,
        slices=slices,
        forms=forms_section(evidence),
        bias=bias_section(evidence),
        leaderboard=leaderboard,
        battles=battles,
        judges=judges_section(evidence, list(slices)),
        routing=routing_section(evidence),
        policy=policy_section(evidence),
        progress=workloads(study),
        conflicts=conflicts,
        settings=settings_of(study),
        items={line.item: line for line in item_lines(study, sorted(named))},
    )
