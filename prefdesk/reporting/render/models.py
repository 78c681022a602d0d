"""The sections on models: those that wrote the responses, and those that judged them."""

from collections.abc import Iterator

from prefdesk.reporting.render.document import (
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
from prefdesk.reporting.render.labels import DECIDER_WORDS
from prefdesk.reporting.render.numbers import decimal, percent
from prefdesk.reporting.report import Report
from prefdesk.reporting.sections.judges import Judge
from prefdesk.stats import Estimate
from prefdesk.wording import counted, listed


def leaderboard_blocks(report: Report) -> Iterator[Block]:
    battles, places = report.battles, report.leaderboard
    if battles.reason:
        yield Text(f"There is no leaderboard: {battles.reason}.", brief=True)
    if not places:
        return
    yield Chart("", lambda charts: charts.leaderboard_chart(places))
    apart = " Scores compare only within a group." if battles.components > 1 else ""
    yield Table(
        "",
        ("Model", "Group", "Score", "Style-controlled", "Wins"),
        [
            [
                place.model,
                place.component + 1 if apart else "",
                Measured(Estimate(place.score, place.low, place.high, place.n, place.reason), decimal),
                Measured(place.controlled, decimal),
                Number(percent(place.wins / place.battles)),
            ]
            for place in places
        ],
        f"Bradley-Terry, from {counted(battles.count, 'vote')} by {DECIDER_WORDS[battles.judged_by]}. "
        f"A lead of 1 means winning 73% of the time, and a tie is half a win.{apart}",
        brief=True,
    )
    if battles.cycles:
        yield Text(f"Preference cycles: {listed((' > '.join(cycle) for cycle in battles.cycles), 5)}.")


def _by_slice(judges: list[Judge]) -> Iterator[Table]:
    rows: dict[str, list[list[Cell]]] = {}
    for judge in judges:
        for found in judge.comparisons[:1]:
            for name, rates in found.by_slice.items():
                cells: list[list[Cell]] = [
                    [judge.name, found.against, value, Measured(rate)] for value, rate in rates.items()
                ]
                rows.setdefault(name, []).extend(cells)
    for name, some in rows.items():
        yield Table(f"Agreement by {name}", ("Judge", "With", name[:1].upper() + name[1:], "Agrees"), some)


def judge_blocks(report: Report) -> Iterator[Block]:
    judges, policy = report.judges, report.policy
    yield from known(
        Figure(
            "On-policy responses",
            policy.responses,
            "response",
            f"Written by {listed(policy.models)}.",
            mark=report.settings.min_on_policy,
            brief=True,
        ),
        Figure("On-policy pairs", policy.pairs, "pair", "The policy wrote both responses."),
    )
    if routing := report.routing:
        meaning = f"A random sample of the {counted(routing.automatic, 'pair')} labelled automatically."
        yield Figure("Automatic labels confirmed", routing.audit_agreement, "pair", meaning, brief=True)
        meaning = "An LLM judge's single answers on the pairs sent to annotators. Good routing lowers it."
        yield from known(
            Figure("Accuracy on routed pairs", routing.routed_agreement, "answer", meaning, brief=True)
        )
    yield Table(
        "",
        ("Judge", "Kind", "Items", "Verdicts", "Position consistency", "No answer"),
        [
            [
                each.name,
                each.kind,
                each.items,
                each.verdicts,
                Measured(each.consistency),
                Measured(each.failures, rare=True),
            ]
            for each in judges
        ],
        "None counts towards inter-annotator agreement. An answer that flips with the order is no verdict.",
        brief=any(judge.kind != "reference" for judge in judges),
    )
    yield Table(
        "Agreement of their verdicts",
        ("Judge", "With", "Agrees", "Cohen's κ", "Asked as listed", "Asked swapped"),
        [
            [
                judge.name,
                each.against,
                Measured(each.accuracy),
                Measured(each.kappa, decimal),
                Measured(each.as_listed),
                Measured(each.swapped),
            ]
            for judge in judges
            for each in judge.comparisons
        ],
        "Annotators saw mostly the routed pairs, which are the hard ones." if report.routing else "",
        brief=True,
    )
    yield Table(
        "Position, length and self-preference bias",
        (
            "Judge",
            "Picks first shown",
            "Picks longer",
            "Annotators pick longer",
            "Picks its own",
            "Annotators pick its own",
        ),
        [
            [
                each.name,
                *map(
                    Measured, (each.shown_first, each.longer, each.people_longer, each.own, each.people_own)
                ),
            ]
            for each in judges
            if each.longer.n or each.shown_first.n
        ],
    )
    yield from _by_slice(judges)
