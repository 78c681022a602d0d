"""The models that wrote the responses, ranked by the votes: as cast, and with style held equal."""

import numpy as np
from msgspec import Struct

from prefdesk import stats
from prefdesk.records.base import MAX_RESPONSES
from prefdesk.records.types import Source
from prefdesk.reporting.authors import UNKNOWN, Lineup, lineups_of
from prefdesk.reporting.columns import expanded
from prefdesk.reporting.evidence import Evidence
from prefdesk.reporting.responses import SOURCES, Decider
from prefdesk.reporting.style import Style
from prefdesk.reporting.table import Ballots
from prefdesk.stats import Estimate
from prefdesk.stats.arrays import Ints
from prefdesk.stats.logistic import MAX_MODELS
from prefdesk.study.ledger import Entry

CONTROLS = Style._fields[:-1]


class Place(Struct, frozen=True):
    model: str
    score: float | None
    """Natural-log strength, with mean zero in its component."""
    low: float | None
    high: float | None
    n: int
    """The battles within its component, on which the score rests."""
    reason: str | None
    battles: int
    wins: float
    component: int
    """Scores compare only within a component."""
    controlled: Estimate
    """The score with length and formatting held equal."""


class Battles(Struct, frozen=True):
    """What the leaderboard rests on."""

    judged_by: Decider = "no one"
    count: int = 0
    components: int = 0
    effects: dict[str, Estimate] = {}
    """The log-odds of winning that a natural-log unit more of each style feature adds."""
    cycles: list[tuple[str, ...]] = []


def leaderboard_section(evidence: Evidence) -> tuple[list[Place], Battles]:
    """From people's votes; where there are none, from the next source in precedence that has any."""
    table, names = evidence.table, evidence.authors.names
    for source, decider in SOURCES.items() if 1 < len(names) <= MAX_MODELS else ():
        first, second, pair, direction = _battles(evidence, source)
        if not len(pair):
            continue
        table.progress("Ranking models", 0, 0)
        # Two models that wrote the same text have drawn, whichever side a voter picked.
        value, prompt = direction * ~table.identical[pair], table.prompt[pair]
        plain = stats.bradley_terry(first, second, value, cluster=prompt)
        features = table.differences(table.response_styles[:, : len(CONTROLS)])[pair]
        even = stats.bradley_terry(first, second, value, cluster=prompt, features=features)
        controlled = {row.model: row.score for row in even.standings}
        places = [
            Place(
                names[row.model],
                row.score.value,
                row.score.low,
                row.score.high,
                row.score.n,
                row.score.reason,
                row.battles,
                row.wins,
                row.component,
                controlled[row.model],
            )
            for row in plain.standings
        ]
        cycles = [tuple(names[model] for model in cycle) for cycle in plain.cycles]
        return places, Battles(
            decider, len(pair), plain.components, dict(zip(CONTROLS, even.effects, strict=True)), cycles
        )
    return [], Battles()


def _battles(evidence: Evidence, source: Source) -> Ints:
    """A column per battle: the two models, the pair, and the vote's direction."""
    if source == "person":
        cast = evidence.people.ballots
        cast = cast.where((evidence.kept & evidence.people.raw)[cast.entry])
    else:
        cast = evidence.consensus.ballots(source)
        cast = cast.where(evidence.pairs[cast.pair])
    battles = _fought(evidence, cast)
    if source == "person":
        battles = np.c_[battles, _fought(evidence, evidence.table.ballots(_on_other_lineups(evidence)))]
    return battles


def _lineups(evidence: Evidence, entry: Entry) -> tuple[Lineup, ...]:
    """A vote from a file is on its own row's models, and any other on all who wrote the item's responses."""
    listing = evidence.study.listings.get(entry.listing)
    if listing and listing.generators:
        return (listing.generators,)
    return lineups_of(evidence.study, entry.judgment.item)


def _on_other_lineups(evidence: Evidence) -> list[Entry]:
    """Second votes on an item that were given on other models, which happened to write the same texts."""
    ledger, table = evidence.study.ledger, evidence.table
    again = [
        entry
        for entry in ledger.entries
        if entry.standing in ("duplicate", "conflict") and entry.sitting.by == "person" and entry.listing
    ]
    open_items = evidence.data[[table.item_number[entry.judgment.item] for entry in again]]
    again = [entry for entry, is_open in zip(again, open_items, strict=True) if is_open]
    near = table.marked(entry.judgment.item for entry in again)[evidence.people.item]
    latest_last = sorted(again, key=lambda entry: entry.judgment.time)
    by_lineup = {
        (entry.annotator, entry.judgment.item, _lineups(evidence, entry)): entry
        for entry in [*latest_last, *evidence.people.judgments.at(near)]
    }
    return [entry for entry in by_lineup.values() if entry.standing != "counted"]


def _fought(evidence: Evidence, cast: Ballots) -> Ints:
    table, number = evidence.table, evidence.authors.number
    # An item's line-ups are those of all its votes, unless it has several.
    kinds, kind = dict(evidence.authors.lineups), evidence.authors.lineups_of[cast.judgments.item]
    several = np.array([len(lineups) > 1 for lineups in kinds], bool)[kind]
    kind[several] = [
        kinds.setdefault(_lineups(evidence, each), len(kinds)) for each in cast.judgments.at(several)
    ]
    models = np.full((sum(map(len, kinds)), MAX_RESPONSES), UNKNOWN)
    for row, lineup in enumerate(lineup for lineups in kinds for lineup in lineups):
        models[row, : len(lineup)] = [number.get(generator, UNKNOWN) for generator in lineup]
    vote, lineup_row = expanded(np.array([len(lineups) for lineups in kinds], np.int64), kind[cast.entry])
    pair = cast.pair[vote]
    first, second = models[lineup_row, table.first[pair]], models[lineup_row, table.second[pair]]
    battles = np.array([first, second, pair, cast.direction[vote]])
    return battles.compress((first != second) & (first != UNKNOWN) & (second != UNKNOWN), axis=1)
