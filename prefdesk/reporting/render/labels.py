"""The sections on the labels: consensus, the review queue, the other forms, bias and conflicts."""

from collections.abc import Iterator

from prefdesk.records.codec import short
from prefdesk.reporting.render.document import (
    Badge,
    Block,
    Cell,
    Chart,
    Figure,
    Measured,
    Number,
    Split,
    Table,
    Text,
    known,
)
from prefdesk.reporting.render.numbers import decimal, percent, points, tallied
from prefdesk.reporting.render.panel import ITEM_HEADER, item_cells
from prefdesk.reporting.report import SHOWN_ITEMS, Report
from prefdesk.reporting.sections.outcomes import ConsensusSection
from prefdesk.study.tables.judgments import STANDINGS
from prefdesk.wording import counted, excerpt

DECIDER_WORDS = {
    "adjudication": "adjudication",
    "people": "annotators",
    "reference": "reference labels",
    "check": "checks",
    "model": "LLM judges",
    "no one": "no one",
}
_OUTCOMES = {
    "won": "with a winner",
    "tied": "tied",
    "undecided": "undecided",
    "identical": "identical",
    "unjudged": "not judged",
}
_FORMATS = {
    "lists": "More list items",
    "bold": "More bold",
    "headings": "More headings",
    "emoji": "More emoji",
}


def outcome_split(found: ConsensusSection) -> Split:
    """The pairs by their outcome or, in a study with none, the responses."""
    if not found.pairs:
        return Split(f"{counted(sum(found.alone.values()), 'response')} judged", found.alone)
    parts = {words: getattr(found, key) for key, words in _OUTCOMES.items()}
    return Split(counted(found.pairs, "usable pair"), parts, list(_OUTCOMES), brief=True)


def consensus_blocks(report: Report) -> Iterator[Block]:
    found = report.consensus
    if found.pairs:
        yield outcome_split(found)
    if found.alone:
        yield Text(f"Responses judged alone: {tallied(found.alone)}.", brief=True)
    sentences = []
    if found.decided_by.keys() - {"people"}:
        deciders = {DECIDER_WORDS[who]: n for who, n in found.decided_by.items()}
        sentences.append(f"Decided: {tallied(deciders, '{n:,} by {what}')}.")
    if found.confidence.n or found.undecided:
        why = f", because {found.reason}" if found.reason else ""
        sentences.append(f"Annotators' votes are aggregated by the method '{found.method}'{why}.")
    if found.overruled:
        sentences.append(f"On {counted(found.overruled, 'pair')} it differs from the majority vote.")
    if found.adjudications:
        sentences.append(f"Adjudications by cause: {tallied(found.adjudications, '{what} {n:,}')}.")
    if found.rule_breakers:
        sentences.append(f"Responses that break a hard rule: {found.rule_breakers:,}.")
    if sentences:
        yield Text(" ".join(sentences), brief=True)
    meaning = "The mean posterior probability that a consensus label is right."
    yield from known(Figure("Confidence", found.confidence, "pair", meaning, items="unsettled"))
    if aside := report.counts.set_aside:
        yield set_aside_table(aside)


def set_aside_table(counts: dict[str, int]) -> Table:
    rows: list[list[Cell]] = [
        [why, counts[standing]] for standing, why in STANDINGS.items() if standing in counts
    ]
    return Table("Judgments that are kept but do not count", ("Why", "Judgments"), rows)


def review_blocks(report: Report) -> Iterator[Block]:
    yield Table(
        "",
        (*ITEM_HEADER, "Why", "Judgments", "Confidence"),
        [
            [
                *item_cells(report, each.item),
                Badge(each.reasons[0], "warning"),
                each.judgments,
                Number(percent(each.confidence)),
            ]
            for each in report.review.first
        ],
        f"In all: {tallied(report.review.reasons)}.",
        report.review.items,
        of_items=True,
    )


def form_blocks(report: Report) -> Iterator[Block]:
    forms = report.forms
    if forms.verdicts.keys() - {"pair", "abstention"} or forms.spans:
        spans = f" Marked spans: {forms.spans:,}." if forms.spans else ""
        yield Text(f"Judgments by form: {tallied(forms.verdicts, '{what} {n:,}')}.{spans}", brief=True)
    yield from known(
        Figure(
            "Preference cycles",
            forms.circular,
            "item",
            "Items whose pairs are intransitive, as in a > b > c > a.",
        )
    )
    if score := forms.score:
        formula = " + ".join(f"{weight:g} × {key}" for key, weight in score.weights.items())
        yield from known(
            Figure(
                "Weighted score",
                score.mean,
                "response",
                f"The mean of {formula}.",
                decimal,
                bounded=False,
                brief=True,
            ),
            Figure(
                "The higher score wins",
                score.higher_wins,
                "pair",
                "How well the weights explain the verdicts.",
                mark=0.5,
            ),
        )
        by_model = sorted(score.by_model.items(), key=lambda each: -(each[1].value or 0))
        yield Table(
            "Weighted score by model",
            ("Model", "Score"),
            [[name, Measured(mean, decimal)] for name, mean in by_model],
        )
    rated = any(row.kind in ("rating", "good") for row in forms.questions)
    yield Table(
        "Likert ratings and checkboxes"
        + ("" if forms.answered_by == "people" else f", from {DECIDER_WORDS[forms.answered_by]}"),
        ("Question", "Kind", "Mean", "α", "Observed"),
        [
            [
                row.label,
                row.kind,
                Measured(row.mean, decimal if row.kind == "rating" else percent),
                Measured(row.alpha, decimal),
                Measured(row.observed),
            ]
            for row in sorted(forms.questions, key=lambda row: row.kind not in ("rating", "good"))
        ],
        "A checkbox's mean is the share ticked. Where few tick it, chance agreement is high, so read α.",
        brief=rated,
    )
    yield Table(
        "Stated confidence",
        ("Confidence", "Agreement with others"),
        [[word, Measured(rate)] for word, rate in forms.by_confidence.items()],
    )


def bias_blocks(report: Report) -> Iterator[Block]:
    bias, most = report.bias, report.settings.max_shortcut
    if not (bias.longer.n or bias.position.n):
        return
    fair = "With the sides shuffled, unbiased annotators give 50%."
    yield Figure(
        "Position bias: first shown wins", bias.position, "vote", fair, mark=0.5, brief=bool(bias.position.n)
    )
    yield from known(
        Figure(
            "Length bias: longer wins",
            bias.longer,
            "pair",
            "Longer is often better, but a model trained on this learns to pad.",
            mark=0.5,
            brief=True,
            items="longer",
        ),
        Figure(
            "Style-only baseline accuracy",
            bias.shortcut,
            "pair",
            "A classifier that sees only length, formatting, flattery and generator. Chance is 50%.",
            mark=most,
            brief=True,
            items="won",
        ),
        Figure(
            "The sycophantic response wins",
            bias.sycophancy,
            "vote",
            "On probes, the one that agrees with a wrong claim. It should be near 0%.",
            mark=0.5,
            brief=True,
            items="sycophantic",
        ),
        Figure(
            "Position bias, in file order",
            bias.position_unshuffled,
            "vote",
            "A bias only if the source shuffled the sides. Otherwise it may be quality.",
            mark=0.5,
        ),
        Figure(
            "Position bias on identical texts",
            bias.position_on_identical,
            "vote",
            "Nothing but the side differs here.",
            mark=0.5,
            items="identical",
        ),
        Figure(
            "Judged without reading to the end",
            bias.unread,
            "judgment",
            "The end of a response was never on screen.",
            items="unread",
        ),
        Figure(
            "Agreement gap when unread",
            bias.unread_agreement.difference,
            "vote",
            "In percentage points. Below zero, the unread endings mattered.",
            points,
            bounded=False,
            items="unread",
        ),
    )
    yield Chart("Win rate of the longer response", lambda charts: charts.length_chart(bias))
    rates = {_FORMATS[name]: rate for name, rate in bias.formatting.items()} | {
        "A flattering opening": bias.flattery
    }
    yield Table(
        "Formatting and flattery",
        ("The response with", "Wins"),
        [[name, Measured(rate)] for name, rate in rates.items() if rate.n],
        "Of the pairs with a winner in which the two differ in this.",
    )


def conflict_blocks(report: Report) -> Iterator[Block]:
    conflicts = report.conflicts
    yield Table(
        "Conflicting decisions",
        ("Kind", "Subject", "In force", "Gives way"),
        [
            [
                each.kind,
                excerpt(each.subject, 32),
                short(each.decisions[-1]),
                ", ".join(map(short, each.decisions[:-1])),
            ]
            for each in conflicts.decisions
        ],
        "These were made without knowledge of each other.",
        brief=True,
    )
    yield Table(
        "One annotator, two answers",
        (*ITEM_HEADER, "Annotator"),
        [[*item_cells(report, each.item), each.annotator] for each in conflicts.judgments[:SHOWN_ITEMS]],
        "Both are kept. The later one counts, or without times the one with the greater id.",
        len(conflicts.judgments),
        of_items=True,
    )
