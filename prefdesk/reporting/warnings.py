"""What in a report needs the lead's attention, the most serious first."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from prefdesk.reporting.render.numbers import decimal, in_full, percent, shown, tallied
from prefdesk.reporting.report import Report
from prefdesk.reporting.sections.annotators import Flag
from prefdesk.reporting.sections.slices import GROUPINGS
from prefdesk.stats import Estimate
from prefdesk.stats.thresholds import meets, misses, stays_even
from prefdesk.wording import counted, listed

Level = Literal["problem", "warning", "note"]
LEVELS: tuple[Level, ...] = ("problem", "warning", "note")
NAMED_ANNOTATORS = 5
LEAST_CONSISTENCY = 0.7
LEAST_AUDIT_AGREEMENT = 0.8


class Finding(Struct, frozen=True):
    level: Level
    section: str
    text: str
    items: str = ""
    """The figure that lists its items, for `review.items_behind`."""


def findings(report: Report) -> list[Finding]:
    checks = (_agreement, _annotators, _gold, _slices, _bias, _judges, _outcomes, _records)
    found = [finding for check in checks for finding in check(report)]
    return sorted(found, key=lambda finding: LEVELS.index(finding.level))


def flag_text(flag: Flag) -> str:
    return flag.evidence.replace("another annotator", flag.partner) if flag.partner else flag.evidence


def _above(figure: Estimate, limit: float) -> bool:
    return meets(figure, most=limit) == "fail"


def _below(figure: Estimate, limit: float) -> bool:
    return meets(figure, least=limit) == "fail"


def _leans(rate: Estimate, limit: float) -> bool:
    return stays_even(rate, limit - 0.5) == "fail"


def _short_of(figure: Estimate, limit: float) -> Level | None:
    """A problem where a gate would fail, and a warning where only the value falls short."""
    return "problem" if _below(figure, limit) else "warning" if misses(figure, least=limit) else None


def _agreement(report: Report) -> Iterator[Finding]:
    alpha, least = report.agreement.alpha, report.settings.min_alpha
    if not report.counts.counted.get("person"):
        yield Finding(
            "note", "agreement", "No person's judgment counts yet, so there is no agreement to measure."
        )
    elif alpha.value is None:
        yield Finding("warning", "agreement", f"Agreement cannot be measured: {alpha.reason}.")
    elif level := _short_of(alpha, least):
        text = f"Agreement is low: α is {in_full(alpha, decimal)}, and you ask for {decimal(least)}."
        yield Finding(level, "agreement", text, "disputed")
    before = report.agreement.alpha_before_exclusions
    if (
        before
        and before.value is not None
        and (alpha.value is None or decimal(before.value) != decimal(alpha.value))
    ):
        yield Finding(
            "note", "agreement", f"With the votes that you excluded, α is {in_full(before, decimal)}."
        )
    if _above(abstentions := report.agreement.abstentions, report.settings.max_abstentions):
        yield Finding("warning", "agreement", f"People often abstain: {in_full(abstentions)}.", "abstained")


def _annotators(report: Report) -> Iterator[Finding]:
    flagged = sorted((card for card in report.annotators if card.flags), key=lambda card: -card.judgments)
    for card in flagged[:NAMED_ANNOTATORS]:
        causes = "; ".join(f"{flag_text(flag)} (flag: {flag.kind})" for flag in card.flags)
        name = f"Annotator {card.annotator}" if card.annotator[:1].isdigit() else card.annotator
        yield Finding("problem", "annotators", f"{name} {causes}.")
    if rest := flagged[NAMED_ANNOTATORS:]:
        yield Finding(
            "problem", "annotators", f"Also flagged: {listed((card.annotator for card in rest), 8)}."
        )
    least = report.settings.min_gold_accuracy
    if weak := [card.annotator for card in report.annotators if not card.flags and _below(card.gold, least)]:
        yield Finding("warning", "annotators", f"Below {percent(least)} on gold: {listed(weak, 8)}.")


def _gold(report: Report) -> Iterator[Finding]:
    gold, least = report.gold, report.settings.min_gold_accuracy
    if level := _short_of(gold.accuracy, least):
        text = f"Accuracy on gold is {in_full(gold.accuracy)}, and you ask for {percent(least)}."
        yield Finding(level, "gold", text, "gold-wrong")
    if gold.missed:
        text = f"Nearly everyone misses {counted(len(gold.missed), 'gold item')}. Is the guideline clear?"
        yield Finding("warning", "gold", text, "gold-missed")
    latest = {attempt.annotator: attempt.result for attempt in gold.qualifications}
    if failed := [name for name, result in latest.items() if result == "failed"]:
        yield Finding("warning", "gold", f"Did not pass the qualification: {listed(failed, 8)}.")
    if gold.unmarked:
        text = f"Gold for another rubric version or scale leaves {counted(gold.unmarked, 'answer')} unmarked."
        yield Finding("warning", "gold", text)
    if gold.worn:
        text = (
            f"No one misses {counted(len(gold.worn), 'gold item')} any more. Fresh gold would tell you more."
        )
        yield Finding("note", "gold", text, "gold-worn")


def _slices(report: Report) -> Iterator[Finding]:
    limits = report.settings
    rows = [
        (f"{name} {row.value}", row) for name, some in report.slices.items() if len(some) > 1 for row in some
    ]
    of_items = [(title, row) for title, row in rows if title.partition(" ")[0] not in GROUPINGS]
    faults = {
        f"α is below {decimal(limits.min_alpha)}": [
            t for t, row in rows if _below(row.alpha, limits.min_alpha)
        ],
        f"Ties are above {percent(limits.max_ties)}": [
            t for t, row in of_items if _above(row.ties, limits.max_ties)
        ],
        f"Abstentions are above {percent(limits.max_abstentions)}": [
            title for title, row in rows if _above(row.abstentions, limits.max_abstentions)
        ],
        f"Adjudications are above {percent(limits.max_adjudicated)}": [
            title for title, row in of_items if _above(row.adjudicated, limits.max_adjudicated)
        ],
    }
    for fault, titles in faults.items():
        if titles:
            yield Finding("warning", "slices", f"{fault} in {listed(titles, 5)}.")


def _bias(report: Report) -> Iterator[Finding]:
    bias, lean, most = report.bias, report.settings.max_side_lean, report.settings.max_shortcut
    if _leans(bias.position, 0.5 + lean):
        yield Finding(
            "problem", "bias", f"Votes follow the side: the one shown first wins {in_full(bias.position)}."
        )
    if _leans(bias.longer, most):
        only = "only " * _below(bias.longer, 0.5)
        yield Finding("warning", "bias", f"The longer response wins {only}{in_full(bias.longer)}.", "longer")
    if _leans(bias.shortcut, most) and _above(bias.shortcut, 0.5):
        text = f"Style and generator alone predict {in_full(bias.shortcut)} of the winners."
        yield Finding("warning", "bias", text)
    if _leans(bias.flattery, most) and _above(bias.flattery, 0.5):
        yield Finding("warning", "bias", f"A flattering opening wins {in_full(bias.flattery)}.")
    if _leans(bias.sycophancy, 0.5) and _above(bias.sycophancy, 0.5):
        text = f"On probes, agreeing with a wrong claim wins {in_full(bias.sycophancy)} of the votes."
        yield Finding("problem", "bias", text, "sycophantic")
    if bias.unclear_probes:
        marks = listed(map(repr, bias.unclear_probes), 3)
        yield Finding("warning", "bias", f"Probes marked {marks} are left out. Mark a probe with a or b.")
    if (bias.unread_agreement.difference.high or 0) < 0:
        unread, rest = in_full(bias.unread_agreement.inside), shown(bias.unread_agreement.outside.value)
        text = f"When people do not read to the end, their agreement falls from {rest} to {unread}."
        yield Finding("warning", "bias", text, "unread")


def _judges(report: Report) -> Iterator[Finding]:
    for judge in report.judges:
        for found in judge.comparisons:
            if found.against == "people" and _below(found.kappa, report.settings.min_alpha):
                whose = "the source's labels" if judge.kind == "reference" else f"{judge.name}'s verdicts"
                yield Finding(
                    "warning", "judges", f"People confirm only {in_full(found.accuracy)} of {whose}."
                )
        if _short_of(judge.consistency, LEAST_CONSISTENCY):
            text = f"Only {in_full(judge.consistency)} of {judge.name}'s answers hold in both orders."
            yield Finding("warning", "judges", text, "contested")
        if (judge.own.low or 0) > (1 if judge.people_own.high is None else judge.people_own.high):
            text = f"{judge.name} picks its own {in_full(judge.own)}, and people {in_full(judge.people_own)}."
            yield Finding("warning", "judges", text)
    if (routing := report.routing) and (level := _short_of(routing.audit_agreement, LEAST_AUDIT_AGREEMENT)):
        text = f"People confirm only {in_full(routing.audit_agreement)} of the audited automatic labels."
        yield Finding(level, "judges", text)
    least = report.settings.min_on_policy
    if _short_of(report.policy.responses, least):
        text = f"On-policy responses are {in_full(report.policy.responses)}; you ask for {percent(least)}."
        yield Finding("warning", "judges", text)


def _outcomes(report: Report) -> Iterator[Finding]:
    if reasons := report.review.reasons:
        (first, *others), items = reasons, report.review.items
        text = f"{counted(items, f'{first} item')} to review."
        text = f"{counted(items, 'item')} to review: {tallied(reasons)}." if others else text
        yield Finding("note", "review", text, "review")
    if report.consensus.unsettled:
        text = f"Another vote would help on {counted(report.consensus.unsettled, 'item')}."
        yield Finding("note", "consensus", text, "unsettled")
    if report.battles.components > 1:
        text = f"The models fall into {report.battles.components} groups whose scores cannot be compared."
        yield Finding("note", "leaderboard", text)
    if cycles := report.battles.cycles:
        text = f"Preferences run in a circle, as in {' > '.join((*cycles[0], cycles[0][0]))}."
        yield Finding("note", "leaderboard", text)


def _records(report: Report) -> Iterator[Finding]:
    if decisions := report.conflicts.decisions:
        text = f"Rival decisions stand on {counted(len(decisions), 'subject')}. Decide again to settle them."
        yield Finding("warning", "conflicts", text)
    if judgments := report.conflicts.judgments:
        text = f"In {counted(len(judgments), 'case')} an annotator gave one item two answers. One counts."
        yield Finding("note", "conflicts", text, "conflicting")
    if behind := [row for row in report.progress if row.answered < row.tasks]:
        tasks = counted(sum(row.tasks - row.answered for row in behind), "task")
        names = listed(dict.fromkeys(row.annotator for row in behind), 5)
        yield Finding("note", "progress", f"Still to come back: {tasks}, from {names}.")
