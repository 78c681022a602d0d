"""The two documents: the report on a study, and the acceptance report on a delivery."""

from collections.abc import Sequence

from msgspec.structs import replace

from prefdesk.records.codec import short
from prefdesk.reporting.acceptance import Acceptance, Criterion, Measure
from prefdesk.reporting.render import labels, models, panel
from prefdesk.reporting.render.document import (
    Badge,
    Cell,
    Check,
    Document,
    Figure,
    Measured,
    Split,
    Table,
    known,
    section,
)
from prefdesk.reporting.render.numbers import Show, decimal, percent
from prefdesk.reporting.report import Report
from prefdesk.reporting.warnings import Finding, findings
from prefdesk.wording import counted, listed

TONES = {"pass": "good", "fail": "bad", "unknown": "plain"}
_VERDICTS = {
    "pass": "Meets every threshold that could be measured",
    "fail": "Misses a threshold",
    "unknown": "Its quality could not be measured",
}
_MEASURES: dict[Measure, tuple[str, Show]] = {
    "completeness": ("Tasks answered", percent),
    "gold": ("Accuracy on gold", percent),
    "alpha": ("Inter-annotator agreement (α)", decimal),
    "alpha_with_others": ("Agreement (α) with other votes", decimal),
    "flagged": ("Work by flagged annotators", percent),
    "price": ("Price per usable pair", decimal),
}


def report_document(report: Report, asked: int = 0) -> Document:
    """`asked` is the number of slices that were asked for by name."""
    counts = report.counts
    totals = {
        "item": counts.items,
        "prompt": counts.prompts,
        "judgment": counts.judgments,
        "annotator": counts.annotators,
    }
    sections = [
        *section("agreement", "Inter-annotator agreement", panel.agreement_blocks(report)),
        *section("consensus", "Consensus", labels.consensus_blocks(report)),
        *section("review", "To review", labels.review_blocks(report)),
        *section("annotators", "Annotators", panel.annotator_blocks(report.annotators, brief=False)),
        *section("gold", "Gold", panel.gold_blocks(report)),
        *section("slices", "Slices", panel.slice_blocks(report, asked)),
        *section("forms", "Likert ratings, checkboxes", labels.form_blocks(report)),
        *section("bias", "Bias", labels.bias_blocks(report)),
        *section("leaderboard", "Leaderboard", models.leaderboard_blocks(report)),
        *section("judges", "LLM judges and checks", models.judge_blocks(report)),
        *section("progress", "Progress", panel.progress_blocks(report)),
        *section("conflicts", "Conflicts", labels.conflict_blocks(report)),
    ]
    return Document("Study report", f"Digest {short(report.digest)}", totals, findings(report), sections)


def with_gates(document: Document, gates: Sequence[tuple[str, str, Sequence[str]]]) -> Document:
    """The report with each gate's title, status and evidence at its head."""
    checks = (
        Check(title, Badge(status, TONES[status]), list(lines), brief=True) for title, status, lines in gates
    )
    failed = [title for title, status, _ in gates if status == "fail"]
    problems = [Finding("problem", "gates", f"Failed gates: {listed(failed)}.")] if failed else []
    return replace(
        document,
        findings=problems + (document.findings or []),
        sections=section("gates", "Gates before training", checks) + document.sections,
    )


def acceptance_document(found: Acceptance) -> Document:
    thresholds = Table(
        "",
        ("Measure", "Found", "Required", "Result", "Note"),
        [_criterion_row(each) for each in found.criteria],
        "Usable pairs have a winner and a counted vote from an unflagged annotator, and are not gold.",
        brief=True,
    )
    usable = {"usable": found.usable_pairs, "not usable": found.pairs - found.usable_pairs}
    figures = known(
        Figure(
            "Observed agreement",
            found.observed,
            "pair",
            "How often two of these votes on one pair go the same way.",
            brief=True,
            items="disputed",
        ),
        Figure(
            "Agreement with other votes",
            found.with_others,
            "vote",
            "How often these votes go the way of any other vote on the pair.",
            brief=True,
        ),
        Figure(
            "Abstentions",
            found.abstentions,
            "judgment",
            "They count as answered tasks, and give no pair.",
            brief=True,
            items="abstained",
        ),
    )
    parts = [Split(counted(found.pairs, "pair"), usable, brief=True)] if found.pairs else []
    sections = [
        *section("thresholds", "Thresholds", [thresholds]),
        *section("votes", "Votes", [*parts, *figures, labels.set_aside_table(found.set_aside)]),
        *section("annotators", "Annotators", panel.annotator_blocks(found.annotators, brief=True)),
    ]
    totals = {
        "judgment": found.judgments,
        "annotator": len(found.annotators),
        "usable pair": found.usable_pairs,
    }
    paid = "" if found.price is None else f". Price {decimal(found.price)}"
    verdict = Badge(_VERDICTS[found.status], TONES[found.status])
    return Document(
        f"Acceptance report: {found.name}", listed(found.deliveries) + paid, totals, None, sections, verdict
    )


def _criterion_row(criterion: Criterion) -> list[Cell]:
    title, show = _MEASURES[criterion.key]
    limits = {"at least": criterion.least, "at most": criterion.most}
    required = "".join(f"{words} {show(limit)}" for words, limit in limits.items() if limit is not None)
    note = criterion.figure.reason if criterion.figure.value is None else ""
    return [
        title,
        Measured(criterion.figure, show),
        required,
        Badge(criterion.status, TONES[criterion.status]) if required else "",
        "close: more votes could turn it" if criterion.close else note or "",
    ]
