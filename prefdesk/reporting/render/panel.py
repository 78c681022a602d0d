"""The sections on the people who judged: agreement, annotators, gold, slices and progress."""

from collections.abc import Iterator, Sequence

from prefdesk.records.base import Id
from prefdesk.records.codec import short
from prefdesk.reporting.render.document import (
    Badge,
    Block,
    Cell,
    Chart,
    Figure,
    Measured,
    Number,
    Table,
    Text,
    known,
)
from prefdesk.reporting.render.numbers import decimal, percent, points, tallied
from prefdesk.reporting.report import SHOWN_ITEMS, Report
from prefdesk.reporting.sections.agreement import MOST_COMPARED
from prefdesk.reporting.sections.annotators import Card
from prefdesk.reporting.warnings import flag_text
from prefdesk.stats import Estimate
from prefdesk.study.decisions.history import time_text

TREND_ANSWERS = 12
_RESULT_TONES = {"passed": "good", "failed": "bad", "unfinished": "plain"}


def item_cells(report: Report, item: Id) -> list[Cell]:
    line = report.items[item]
    return [short(item), line.source_id, line.prompt]


ITEM_HEADER = ("Item", "Source id", "Prompt")


def agreement_blocks(report: Report) -> Iterator[Block]:
    found = report.agreement
    unit = "pair" if found.on == "direction" else "response"
    if not report.counts.counted.get("person"):
        return
    meaning = "Inter-annotator agreement beyond chance: 1 is perfect, and 0 is no better than guessing."
    least = report.settings.min_alpha
    yield Figure(
        f"Krippendorff's α on {found.on}",
        found.alpha,
        unit,
        meaning,
        decimal,
        least,
        brief=True,
        items="disputed",
    )
    yield from known(
        Figure(
            "Observed agreement",
            found.observed,
            unit,
            f"How often two votes on one {unit} go the same way.",
            brief=True,
            items="disputed",
        ),
        Figure(
            "Fleiss' κ",
            found.fleiss,
            unit,
            f"Like α, but every {unit} weighs the same however many votes it has.",
            decimal,
            brief=True,
            items="disputed",
        ),
        Figure(
            "Gwet's AC1",
            found.ac1,
            unit,
            "Like α, but steadier where one answer is rare.",
            decimal,
            items="disputed",
        ),
        Figure(
            "α with the excluded votes",
            found.alpha_before_exclusions or Estimate(),
            unit,
            "The same α before you set any votes aside.",
            decimal,
            least,
            brief=True,
            items="disputed",
        ),
        *(
            Figure(
                f"α on strength, {scale.points} points",
                scale.alpha,
                unit,
                "Ordinal: a near miss on the Likert scale costs less than a far one.",
                decimal,
                brief=True,
                items="disputed",
            )
            for scale in found.scales
            if scale.points > 3
        ),
        Figure(
            "Ties",
            found.ties,
            "vote",
            "Of the votes on a scale that offers one.",
            mark=report.settings.max_ties,
            items="tied",
        ),
        Figure(
            "Abstentions",
            found.abstentions,
            "judgment",
            "They count as missing, never as an answer.",
            mark=report.settings.max_abstentions,
            items="abstained",
        ),
    )
    yield Chart("Cohen's κ between annotators", lambda charts: charts.kappa_chart(found))
    yield Chart("Use of the Likert scale", lambda charts: charts.scale_chart(found))
    yield Table(
        "Pairwise agreement, lowest first",
        ("Annotators", "Cohen's κ", "As listed", "Quadratic", "Observed"),
        [
            [
                " and ".join(pair.annotators),
                Measured(Estimate(pair.kappa, pair.low, pair.high, pair.items, pair.reason), decimal),
                *(
                    "" if value is None else Number(decimal(value))
                    for value in (pair.kappa_as_listed, pair.kappa_quadratic)
                ),
                Number(percent(pair.observed)),
            ]
            for pair in sorted(found.pairs, key=lambda pair: 2 if pair.kappa is None else pair.kappa)
        ],
        "κ counts each pair in both orientations. As listed, it depends on which response was called A.",
        brief=len(found.pairs) <= 6,
    )
    if found.not_compared:
        yield Text(
            f"Cohen's κ is given for the {MOST_COMPARED} annotators with the most votes, "
            f"and not for the other {found.not_compared:,}.",
            brief=True,
        )
    if found.left_out:
        yield Text(f"Judgments left out of agreement: {tallied(found.left_out)}.", brief=True)
    if report.counts.abstentions:
        yield Text(f"Reasons to abstain: {tallied(report.counts.abstentions, '{what} {n:,}')}.")


def _standing(card: Card) -> Badge:
    if card.flags:
        return Badge(", ".join(flag.kind for flag in card.flags), "bad")
    return Badge("too few shared votes", "plain") if "random" in card.untested else Badge("none", "good")


def annotator_blocks(cards: Sequence[Card], *, brief: bool) -> Iterator[Block]:
    cards = sorted(cards, key=lambda card: (not card.flags, -card.judgments))
    yield Table(
        "",
        ("Annotator", "Judgments", "Flags", "Agreement", "Gold accuracy", "Self-consistency"),
        [
            [
                card.annotator,
                card.judgments,
                _standing(card),
                *map(Measured, (card.agreement, card.gold, card.consistency)),
            ]
            for card in cards
        ],
        "Agreement is on direction, with the other annotators' votes. Self-consistency is on repeated items.",
        brief=brief,
        by="annotator",
    )
    yield Table(
        "Flags",
        ("Annotator", "Flag", "Evidence"),
        [[card.annotator, Badge(flag.kind, "bad"), flag_text(flag)] for card in cards for flag in card.flags],
        "A flag is a reason to read the work, and no proof. The false discovery rate is at most 5%.",
        by="annotator",
    )
    yield Table(
        "Bias and behaviour",
        (
            "Annotator",
            "Picks first shown",
            "Picks longer",
            "Ties",
            "Abstains",
            "Rushed",
            "Pasted",
            "Gold trend",
            "Median time",
        ),
        [
            [
                card.annotator,
                *map(Measured, (card.shown_first, card.longer, card.ties)),
                *(Measured(rate, rare=True) for rate in (card.abstentions, card.rushed, card.pasted)),
                Measured(card.gold_trend, points) if card.gold_trend.n >= TREND_ANSWERS else "",
                "" if card.median_seconds is None else Number(f"{card.median_seconds:,.0f} s"),
            ]
            for card in cards
        ],
        by="annotator",
    )


def gold_blocks(report: Report) -> Iterator[Block]:
    gold = report.gold
    if gold.items or gold.accuracy.n:
        meaning = f"How often annotators give the known answer. Gold items: {gold.items:,}."
        least = report.settings.min_gold_accuracy
        yield Figure(
            "Accuracy on gold", gold.accuracy, "answer", meaning, mark=least, brief=True, items="gold-wrong"
        )
        flagged = [card.annotator for card in report.annotators if card.flags]
        yield Chart("Accuracy on gold over time", lambda charts: charts.gold_chart(gold, flagged=flagged))
    yield Table(
        "Qualification",
        ("Annotator", "Round", "Right", "Answered", "Pass mark", "Result"),
        [
            [
                each.annotator,
                each.round,
                Number(f"{each.right:g} of {each.tasks:,}"),
                each.answered,
                Number(f"{each.pass_percent}%"),
                Badge(each.result, _RESULT_TONES[each.result]),
            ]
            for each in gold.qualifications
        ],
        by="annotator",
        brief=True,
    )
    for title, items in {
        "Gold that nearly everyone misses": gold.missed,
        "Gold that no one misses any more": gold.worn,
    }.items():
        rows = [[*item_cells(report, each.item), Measured(each.accuracy)] for each in items[:SHOWN_ITEMS]]
        yield Table(title, (*ITEM_HEADER, "Right"), rows, total=len(items), of_items=True)


def slice_blocks(report: Report, asked: int) -> Iterator[Block]:
    """The first `asked` slices are in the short report too."""
    for place, (name, rows) in enumerate(report.slices.items()):
        if name == "week":
            yield Chart("Week by week", lambda charts: charts.weekly_chart(report.slices["week"]))
        yield Table(
            f"By {name}",
            (
                name[:1].upper() + name[1:],
                "Items",
                "Judgments",
                "α",
                "Agreement",
                "Gold accuracy",
                "Ties",
                "Abstentions",
                "Adjudicated",
            ),
            [
                [
                    row.value,
                    row.items,
                    row.judgments,
                    Measured(row.alpha, decimal),
                    *map(Measured, (row.with_others, row.gold, row.ties)),
                    *(Measured(rate, rare=True) for rate in (row.abstentions, row.adjudicated)),
                ]
                for row in rows
            ],
            brief=place < asked,
            whole=place < asked,
            by=name,
        )


def _duration(hours: float) -> Cell:
    return Number(f"{hours:,.1f} h" if hours >= 1 else f"{hours * 60:.0f} min") if hours else ""


def progress_blocks(report: Report) -> Iterator[Block]:
    yield Table(
        "",
        ("Annotator", "Round", "Tasks", "Answered", "Abstained", "State", "Active time", "Last answer"),
        [
            [
                row.annotator,
                row.round,
                row.tasks,
                row.answered,
                row.abstained,
                Badge("done", "good")
                if row.answered >= row.tasks
                else Badge(f"{row.tasks - row.answered:,} open", "warning"),
                _duration(row.active_hours),
                time_text(row.last_time),
            ]
            for row in report.progress
        ],
        by="annotator",
    )
