"""The items that need another vote, an expert, or a person in place of the model judges."""

import numpy as np

from prefdesk.records.base import Id
from prefdesk.reporting.consensus import Consensus
from prefdesk.reporting.responses import good_answers
from prefdesk.reporting.table import VoteTable
from prefdesk.stats.arrays import Bools, Ints, tally, totals
from prefdesk.stats.winners import SETTLED, Rule, lead_chance, leader, needs_vote
from prefdesk.study.study import Study

NEEDS_EXPERT = "needs_expert"
# The votes that each rule asks for at first, and then at a time.
_BATCHES: dict[Rule, tuple[int, int]] = {"posterior": (2, 1), "helpsteer": (3, 2)}


def closed_items(study: Study) -> set[Id]:
    """The items on which no further vote would change anything."""
    rulings = study.rulings
    return {*rulings.gold, *rulings.adjudications, *study.excluded_items, *study.erased_items}


def unsettled_items(
    result: Consensus, *, rule: Rule = "posterior", confidence: float = SETTLED
) -> dict[Id, int]:
    """Of the items that people have judged, how many more votes each wants now. The least sure come first."""
    table, panel = result.table, result.panel
    votes = table.votes(result.ballots("person"), lengths=False)
    wanting = needs_vote(votes, rule, result=panel, threshold=confidence, cap=len(votes.item) + 2)
    wanting &= panel.votes > 0
    doubt = np.full(len(table.items), -1.0)
    np.maximum.at(doubt, table.item[wanting], (1 - panel.confidence * panel.decided)[wanting])
    people = table.counted["person"]
    thumbs = good_answers(table, people)
    counts = tally(table.item_of_response(thumbs.response), thumbs.value.astype(np.int64), len(doubt), 2)
    sure = lead_chance(counts, leader(counts)[0])
    split = sure < confidence if rule == "posterior" else counts.all(axis=1)
    doubt = np.where(counts.any(axis=1) & split, 1 - sure, doubt)
    seen, answered = (
        np.bincount(item, minlength=len(doubt)) for item in (people.item, people.item[~people.abstained])
    )
    at_first, at_a_time = _BATCHES[rule]
    more = np.where(answered < at_first, at_first - answered, at_a_time * (doubt >= 0))
    all_alike = (table.sizes > 1) & (totals(table.item, ~table.identical, len(doubt)) == 0)
    wanted = np.flatnonzero((more > 0) & (seen > 0) & ~all_alike & ~table.marked(closed_items(table.study)))
    return {
        table.items[at]: int(more[at]) for at in wanted[np.argsort(-doubt[wanted], kind="stable")].tolist()
    }


def expert_items(study: Study) -> list[Id]:
    """The items that someone passed on to an expert, and that no one has answered in a later round."""
    asked: dict[Id, int] = {}
    counted = [entry for entry in study.ledger.as_stored if entry.standing == "counted"]
    for entry in counted:
        if entry.judgment.verdict.abstain == NEEDS_EXPERT and entry.sitting.by == "person":
            asked[entry.judgment.item] = max(entry.round, asked.get(entry.judgment.item, 0))
    answered = {
        entry.judgment.item
        for entry in (counted if asked else ())
        if entry.round > asked.get(entry.judgment.item, entry.round) and not entry.judgment.verdict.abstain
    }
    return sorted(asked.keys() - answered - closed_items(study))


def contested_pairs(result: Consensus) -> Bools:
    """The pairs that model judges were asked about, and on which one gave no verdict or two differ."""
    table, verdicts = result.table, result.verdicts
    firm = result.ballots("model")
    answers = tally(firm.pair, firm.direction + 1, table.pairs, 3)
    contested: Bools = np.count_nonzero(answers, axis=1) > 1
    contested[verdicts.ballots.pair[~verdicts.firm]] = True
    models = table.counted["model"]
    return (contested | np.isin(table.item, models.item[models.abstained])) & ~table.identical


def routing(result: Consensus) -> tuple[list[Id], list[Id]]:
    """The items that model judges and checks left open, and those that they decided."""
    table = result.table
    ruled, judged = (_voted(table, result.ballots(source).pair) for source in ("check", "model"))
    asked = np.isin(table.item, np.r_[table.counted["check"].item, table.counted["model"].item])
    decided = (ruled & result.by("check").decided) | (~ruled & judged & ~contested_pairs(result))
    asked &= ~table.identical & ~table.among(closed_items(table.study))
    left_open = table.items_of(asked & ~decided)
    return left_open, table.items_of(asked & ~table.among(left_open))


def _voted(table: VoteTable, pairs: Ints) -> Bools:
    return np.bincount(pairs, minlength=table.pairs) > 0
