"""Which questions a round asks, of how many people and why: one rule for each aim."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from math import ceil

import polars as pl
from polars import col

from prefdesk.aggregation.consensus import Consensus
from prefdesk.aggregation.needs import for_experts, routing, unsettled
from prefdesk.options.rounds import DEFAULT_OVERLAP, Aim, Request
from prefdesk.records.base import Key
from prefdesk.rounds.history import Roster
from prefdesk.rounds.questions import Questions
from prefdesk.stats.winners import SETTLED
from prefdesk.study.lookup import find_annotator
from prefdesk.study.tables.status import USABLE

ASSIGNED = "already assigned"
ENOUGH_VOTES = "with enough votes"


def open_to_votes(questions: Questions, rows: pl.DataFrame, *, again: bool = False) -> pl.DataFrame:
    """Those of the askable questions that an ordinary task may be on."""
    return questions.leave_out(
        rows, {"kept as gold": ~USABLE, "adjudicated": col("adjudicated") & (not again)}
    )


def needs(
    rows: pl.DataFrame,
    count: pl.Expr | int,
    rank: pl.Expr | int,
    purpose: pl.Expr | str = "first",
    barred: pl.Expr | str = "seen",
    *,
    expert: bool = False,
) -> pl.DataFrame:
    """Questions for `count` people who are not `barred`. Under a limit, the lowest `rank` goes first."""
    why = pl.lit(purpose) if isinstance(purpose, str) else purpose
    rows = rows.with_columns(count=count, rank=rank, purpose=why, barred=barred, expert=expert)
    kept = "question", "item", "pair", "order", "is_part", "lean", "purpose", "barred", "expert"
    return rows.select(*kept, col("count").cast(pl.Int64), col("rank").cast(pl.Float64))


@dataclass(frozen=True)
class Aims:
    """Each rule takes questions with their history, in random order, and gives `needs` or leaves them out."""

    questions: Questions
    roster: Roster
    consensus: Consensus
    request: Request
    experts: Collection[Key] = ()
    notes: list[str] = field(default_factory=list)

    def needs(self, rows: pl.DataFrame) -> pl.DataFrame:
        rules: dict[Aim, Callable[[pl.DataFrame], pl.DataFrame]] = {
            "new": self._new,
            "top-up": self._top_up,
            "again": self._again,
            "unsettled": self._unsettled,
            "unanswered": self._unanswered,
            "routed": self._routed,
            "sample": lambda rows: needs(rows, 1, 0),
        }
        rule = rules[self.request.aim]
        if not self.experts and self.request.aim != "unsettled":
            return rule(rows)
        passed_on = self.questions.bearing_on(for_experts(self.questions.tables))["question"]
        is_hard = col("question").is_in(passed_on.implode())
        return pl.concat([self._for_an_expert(rows.filter(is_hard)), rule(rows.filter(~is_hard))])

    @property
    def _overlap(self) -> int:
        return self.request.overlap or DEFAULT_OVERLAP

    def _new(self, rows: pl.DataFrame) -> pl.DataFrame:
        # Where every item came with votes, the only thing to ask for is an opinion of one's own panel.
        if rows.is_empty() or not (rows["imported"] > 0).all():
            return self._first_votes(rows, col("votes"))
        self.notes.append(
            "Every item came with people's votes, so this round is a second opinion, and those votes "
            "do not count towards the overlap. A top-up round would count them."
        )
        return self._first_votes(rows, col("votes") - col("imported"))

    def _first_votes(self, rows: pl.DataFrame, have: pl.Expr) -> pl.DataFrame:
        rows = self.questions.leave_out(
            rows, {ASSIGNED: col("assigned"), ENOUGH_VOTES: have >= self._overlap}
        )
        return needs(rows, self._overlap - have, col("votes"))

    def _top_up(self, rows: pl.DataFrame) -> pl.DataFrame:
        have = col("votes") + col("awaited")
        full = have >= self._overlap
        rows = self.questions.leave_out(rows, {ASSIGNED: full & (col("awaited") > 0), ENOUGH_VOTES: full})
        return needs(rows, self._overlap - have, have)

    def _again(self, rows: pl.DataFrame) -> pl.DataFrame:
        return needs(rows, self._overlap, col("given").list.len(), barred=col("seen").list.head(0))

    def _unanswered(self, rows: pl.DataFrame) -> pl.DataFrame:
        study, names = self.questions.tables.study, self.request.unanswered_by
        absent = self.roster.numbers(study.rulings.person(find_annotator(study, name)) for name in names)
        is_absent = pl.element().is_in(absent) | (not names)
        lost, working = col("unanswered").list.filter(is_absent), col("pending").list.filter(~is_absent)
        count = pl.min_horizontal(lost.list.len(), col("owed") - working.list.len())
        rows = self.questions.leave_out(rows, {"with no unanswered task": count <= 0})
        return needs(rows, count, col("votes"), col("purpose"), pl.concat_list("judged", working))

    def _unsettled(self, rows: pl.DataFrame) -> pl.DataFrame:
        request = self.request
        wanted = unsettled(self.consensus, rule=request.rule, confidence=request.confidence or SETTLED)
        wanted = self.questions.bearing_on(wanted.with_row_index("place"))
        wanted = wanted.group_by("question").agg(col("place").min(), col("more").max())
        rules = {
            "with answers still to come": col("awaited") > 0,
            "settled": col("more").is_null() & (col("votes") > 0),
            "not judged yet": col("more").is_null(),
            f"at the cap of {request.max_votes} votes": col("votes") >= request.max_votes,
        }
        rows = self.questions.leave_out(
            rows.join(wanted, on="question", how="left", maintain_order="left"), rules
        )
        # Until two votes can differ, another one is not asked for because of a disagreement.
        purpose = (
            pl.when(col("votes") >= DEFAULT_OVERLAP).then(pl.lit("escalation")).otherwise(pl.lit("first"))
        )
        return needs(rows, pl.min_horizontal("more", request.max_votes - col("votes")), col("place"), purpose)

    def _routed(self, rows: pl.DataFrame) -> pl.DataFrame:
        asked = (
            self.questions.bearing_on(routing(self.consensus)).group_by("question").agg(col("decided").all())
        )
        is_asked, is_decided = (
            col("question").is_in(found["question"].implode()) for found in (asked, asked.filter("decided"))
        )
        rows = self.questions.leave_out(rows, {"not put to a model judge or a check": ~is_asked})
        audited = int((rows["purpose"] == "audit").sum())
        rows = self._first_votes(rows, col("votes"))
        routed, decided = rows.filter(~is_decided), rows.filter(is_decided)
        due = max(ceil((len(decided) + audited) * self.request.audit / 100) - audited, min(len(routed), 1))
        place = pl.int_range(pl.len())
        sample = self.questions.leave_out(decided, {"decided by model judges or checks": place >= due})
        # Ranks from 0 to 1 in each group, so that a limit keeps the audit sample in proportion.
        return pl.concat(
            group.with_columns(rank=place / pl.len(), purpose=pl.lit(purpose))
            for purpose, group in (("audit", sample), ("routed", routed))
        )

    def _for_an_expert(self, rows: pl.DataFrame) -> pl.DataFrame:
        working = self.roster.numbers(self.experts if self.request.aim != "unanswered" else ())
        is_with_one = col("pending").list.filter(pl.element().is_in(working)).list.len() > 0
        rows = self.questions.leave_out(rows, {"waiting for an expert": is_with_one | (not self.experts)})
        return needs(rows, 1, -1, "escalation", expert=True)
