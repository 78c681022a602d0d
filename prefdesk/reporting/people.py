"""People's judgments as columns, and how each one fares against gold and against the others."""

from functools import cached_property, lru_cache

import numpy as np

from prefdesk.records.verdict import Verdict, sign
from prefdesk.reporting.table import Ballots, VoteTable
from prefdesk.stats.arrays import Bools, Floats, Ints, ratio, totals
from prefdesk.stats.votes import Votes
from prefdesk.study.ledger import Entry
from prefdesk.study.study import Study

ISSUED_AS_GOLD = ("gold", "qualification")


class People:
    """Arrays with one entry per judgment, and the votes that those judgments imply."""

    def __init__(self, table: VoteTable, ballots: Ballots) -> None:
        self.table, self.ballots, self.judgments = table, ballots, ballots.judgments
        self.item, self.annotator = self.judgments.item, self.judgments.annotator
        self.abstained = self.judgments.abstained
        self.prompt: Ints = table.item_prompt[self.item]

    def issued_for(self, *purposes: str) -> Bools:
        return self.judgments.column("purpose", purposes.__contains__)

    @cached_property
    def time(self) -> Ints:
        return self.judgments.each("judgment.time")

    @cached_property
    def unread(self) -> Bools:
        return self.judgments.column("judgment.read_to_end", lambda ends: not all(ends))

    @cached_property
    def on_gold(self) -> Bools:
        """Where an adjudication became gold, the votes that disputed the item stay plain ones."""
        rulings = self.table.study.rulings
        settled = self.table.marked(rulings.gold.keys() - rulings.adjudications.keys())
        return self.issued_for(*ISSUED_AS_GOLD) | settled[self.item]

    @cached_property
    def escalated(self) -> Bools:
        return self.issued_for("escalation")

    @cached_property
    def raw(self) -> Bools:
        """The judgments that agreement is measured on."""
        return ~self.on_gold & ~self.escalated

    @cached_property
    def gold_score(self) -> Floats:
        """From 0 to 1; NaN where a judgment cannot be marked."""
        scores = np.full(len(self.item), np.nan)
        scores[self.on_gold] = [
            gold_score(self.table.study, each) for each in self.judgments.at(self.on_gold)
        ]
        return scores

    @cached_property
    def thumbs(self) -> bool:
        """Whether the study mostly asks good or bad, so that those answers stand in for directions."""
        return len(self._good[0]) > int(np.count_nonzero(np.bincount(self.ballots.entry)))

    @cached_property
    def _good(self) -> tuple[Ints, Ints]:
        value = self.judgments.column("judgment.verdict", _thumb, np.int64)
        return np.flatnonzero(value), value[value != 0]

    @cached_property
    def entry(self) -> Ints:
        """The judgment behind each of `votes`."""
        return self._good[0] if self.thumbs else self.ballots.entry[~self.table.identical[self.ballots.pair]]

    @cached_property
    def votes(self) -> Votes:
        """The votes on pairs that differ, with no lengths; or else good (1) and bad (-1) on items."""
        table = self.table
        if not self.thumbs:
            return table.votes(self.ballots.where(~table.identical[self.ballots.pair]), lengths=False)
        gold = np.full(len(table.items), np.nan)
        for item, known in table.study.rulings.gold.items():
            gold[table.item_number[item]] = _thumb(known.verdict) or np.nan
        item_of, who = self.item[self.entry], self.annotator[self.entry]
        return Votes.of(item_of, who, self._good[1], items=len(gold), prompt=table.item_prompt, gold=gold)

    @cached_property
    def with_others(self) -> Floats:
        """For each of `votes`, the share of the other raw votes on its pair that go its way; else NaN."""
        votes, raw = self.votes, self.raw[self.entry]
        counts = votes.where(raw).counts()
        alike = counts[votes.item, votes.direction + 1] - 1
        others = totals(votes.item, raw, votes.items)[votes.item] - 1
        return np.where(raw, ratio(alike, others), np.nan)


def gold_score(study: Study, entry: Entry) -> float:
    """How right a judgment is. Gold holds under its own rubric, and wherever it was issued as gold."""
    gold = study.rulings.gold.get(entry.judgment.item)
    if gold is None or not (entry.sitting.rubric in ("", gold.rubric) or entry.purpose in ISSUED_AS_GOLD):
        return np.nan
    if gold.verdict.strength == 0 and entry.sitting.points % 2 == 0:
        return np.nan  # the scale offered no tie
    return _score(entry.judgment.verdict, gold.verdict, len(study.items[entry.judgment.item].responses))


@lru_cache(4096)
def _score(given: Verdict, known: Verdict, responses: int) -> float:
    if known.abstain:
        return float(bool(given.abstain))
    if known.good is not None and given.good is not None:
        return float(given.good == known.good)
    wanted = {(first, second): sign(value) for first, second, value in known.pairs(responses)}
    hits = [sign(value) == wanted[a, b] for a, b, value in given.pairs(responses) if (a, b) in wanted]
    return sum(hits) / len(hits) if hits else np.nan


def _thumb(verdict: Verdict) -> int:
    return 0 if verdict.good is None else 2 * verdict.good - 1
