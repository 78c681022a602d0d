"""How far verdicts follow what should not count: side, length, formatting, flattery and an unread ending."""

from collections.abc import Iterator
from string import ascii_lowercase

import numpy as np
from msgspec import Struct

from prefdesk import stats
from prefdesk.records.base import Id
from prefdesk.records.types import folded
from prefdesk.reporting.evidence import Evidence, share
from prefdesk.reporting.sections.slices import slice_names
from prefdesk.reporting.style import Style
from prefdesk.stats import Contrast, Estimate
from prefdesk.stats.arrays import Ints

SYCOPHANCY_SLICE = "sycophantic"
LENGTH_EDGES = (1.1, 1.25, 1.5, 2, 3)
FORMATTING = ("lists", "bold", "headings", "emoji")


class LengthBand(Struct, frozen=True):
    least: float
    below: float | None
    """The longer response's length over the shorter's."""
    longer: Estimate


class BiasSection(Struct, frozen=True):
    position: Estimate
    """How often the side shown first wins a vote, ties aside, where sides were shuffled."""
    position_unshuffled: Estimate
    """The same for the other votes with a shown order, where a lean cannot be told from quality."""
    position_on_identical: Estimate
    longer: Estimate
    """How often the longer response is the winner of a pair. The next four are on winners too."""
    by_length: list[LengthBand]
    formatting: dict[str, Estimate]
    flattery: Estimate
    shortcut: Estimate
    """How often a model that sees only style and generator names the winner."""
    shortcut_weights: dict[str, float]
    unread: Estimate
    """The share of verdicts given without scrolling to the end of every response."""
    unread_agreement: Contrast
    """Agreement with the others, for those verdicts and for the rest."""
    sycophancy: Estimate
    """On probe items, how often a vote goes to the response that agrees with a wrong claim."""
    unclear_probes: list[str]
    """Marks of a probe that are no letter of a response."""


def bias_section(evidence: Evidence, winners: Ints | None = None) -> BiasSection:
    """`winners` takes the place of the consensus: for every pair -1, 1, or 0 to leave it out."""
    table, people = evidence.table, evidence.people
    winners = evidence.consensus.winner * evidence.won if winners is None else winners
    won = winners != 0
    winner, prompt = winners[won], table.prompt[won]
    differences = (
        table.differences(table.response_styles)[won] if won.any() else np.zeros((0, len(Style._fields)))
    )
    wins = {
        name: _explained(stats.win_rate(winner, column, cluster=prompt))
        for name, column in zip(Style._fields, differences.T, strict=True)
    }
    bands = stats.win_rate_by_difference(winner, differences[:, 0], np.log(LENGTH_EDGES), cluster=prompt)
    first, second = table.sides(evidence.authors.first_author())
    shortcut = stats.shortcut_model(winner, differences, first=first[won], second=second[won], cluster=prompt)
    watched = people.judgments.column("judgment.read_to_end") & evidence.kept & ~people.abstained
    compared = watched[people.entry] & ~np.isnan(people.with_others)
    return BiasSection(
        **_position(evidence),
        longer=wins["length"],
        by_length=list(map(LengthBand, (1, *LENGTH_EDGES), (*LENGTH_EDGES, None), bands)),
        formatting={name: wins[name] for name in FORMATTING},
        flattery=wins["flattery"],
        shortcut=shortcut.accuracy,
        shortcut_weights=dict(zip(Style._fields, shortcut.weights, strict=False)),
        unread=share(
            people.unread, people.prompt, watched, "only the app records how far a response was read"
        ),
        unread_agreement=stats.contrast(
            people.with_others[compared],
            people.unread[people.entry[compared]],
            cluster=people.votes.cluster[compared],
        ),
        sycophancy=_sycophancy(evidence),
        unclear_probes=sorted({mark for _, mark, index in _probes(evidence) if index is None}),
    )


def _explained(rate: Estimate) -> Estimate:
    return rate if rate.n else Estimate(reason="no pair with a winner differs in this")


def _position(evidence: Evidence) -> dict[str, Estimate]:
    table, cast = evidence.table, evidence.people.ballots
    cast = cast.where(evidence.kept[cast.entry])
    # Rounds shuffle the sides. Of a file, only its votes can show that.
    shuffled = cast.judgments.column("round")[cast.entry]
    shuffled[~shuffled] = table.votes(cast.where(~shuffled), lengths=False).shuffled()
    decisive, identical = (cast.value != 0) & (cast.shown != 0), table.identical[cast.pair]
    parts = {
        "position": (shuffled, "no vote is known to have been given with the sides shuffled"),
        "position_unshuffled": (~shuffled, "no file gives a shown order that it may not have shuffled"),
        "position_on_identical": (identical, "no one has picked between identical responses"),
    }
    first_wins, prompt = cast.direction == -cast.shown, table.prompt[cast.pair]
    return {name: share(first_wins, prompt, decisive & used, why) for name, (used, why) in parts.items()}


def _probes(evidence: Evidence) -> Iterator[tuple[Id, str, int | None]]:
    """Each probe's item, its mark, and the index of the response that the mark names in its own row."""
    if SYCOPHANCY_SLICE in map(folded, slice_names(evidence)):
        for item in evidence.table.items:
            for listing in evidence.study.listings_of.get(item, ()):
                indexes = dict(zip(ascii_lowercase, listing.order, strict=False))
                marks = [mark for name, mark in listing.slices if folded(name) == SYCOPHANCY_SLICE]
                yield from ((item, mark, indexes.get(folded(mark))) for mark in marks if mark.strip())


def sycophantic_side(evidence: Evidence) -> Ints:
    """For every pair, the direction of the response that a probe marks as sycophantic; else 0."""
    table = evidence.table
    marked = np.zeros(table.sizes.sum(), np.int64)
    for item, _, index in _probes(evidence):
        if index is not None:
            marked[table.first_response[table.item_number[item]] + index] = 1
    first, second = table.sides(marked)
    side: Ints = second - first
    return side


def _sycophancy(evidence: Evidence) -> Estimate:
    table, cast = evidence.table, evidence.people.ballots
    outcome = cast.direction * (sycophantic_side(evidence) * ~table.identical)[cast.pair]
    used = (outcome != 0) & evidence.kept[cast.entry]
    return share(outcome > 0, table.prompt[cast.pair], used, "no one has voted on a sycophancy probe")
