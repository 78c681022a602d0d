"""How someone who judges alone agrees with the labels that came with the files, and with themselves."""

import polars as pl
from msgspec import Struct
from polars import col

from prefdesk.records.base import Id
from prefdesk.reporting.sections.workload import answer_totals
from prefdesk.rounds.pilot import assignments_here
from prefdesk.stats.estimate import Estimate, proportion
from prefdesk.study.study import Study
from prefdesk.study.tables.core import Tables, tables_of


class Pass(Struct, frozen=True):
    """A sample, or a second pass over one."""

    assignment: Id
    round: int
    name: str
    is_second: bool
    tasks: int
    answered: int


class SelfCheck(Struct, frozen=True):
    """Shares of the pairs that both sides gave a winner, in which it is the same one."""

    with_source: Estimate
    with_oneself: Estimate


def passes_here(study: Study) -> list[Pass]:
    """Everyone's, the oldest first."""
    answers = {assignment: count for (assignment, _), (count,) in answer_totals(tables_of(study)).items()}
    return [
        Pass(
            id_,
            (assignment := study.assignments[id_]).round,
            study.name_of(assignment.annotator),
            len(study.plans[id_].purposes.get("repeat", ())) == assignment.size,
            assignment.size,
            answers[id_],
        )
        for id_ in assignments_here(study)
        if id_ in answers
    ]


def self_check(study: Study, name: str) -> SelfCheck:
    """The source's label is the majority of the imported votes and reference labels."""
    tables, own = tables_of(study), assignments_here(study, name)
    is_own = col("assignment").is_in([at for at, id_ in enumerate(study.assignments) if id_ in own])
    counts = col("standing") == "counted"
    first, second = (
        _leanings(tables, is_own & counts),
        _leanings(tables, is_own & (col("standing") == "repeat")),
    )
    source = _leanings(tables, counts & (col("round") == 0) & col("by").is_in(["person", "reference"]))
    return SelfCheck(
        _alike(first, source, "none of your items came with a label"),
        _alike(first, second, "there has been no second pass"),
    )


def _leanings(tables: Tables, which: pl.Expr) -> pl.DataFrame:
    """The `side` that most of some judgments take on each `pair`, or as good or bad on each `response`."""
    judgments = tables.judgments.filter(which)
    votes = tables.votes.filter(col("judgment").is_in(judgments["judgment"].implode()))
    sides = (
        votes.select("item", "pair", side=col("value").sign()),
        judgments.drop_nulls("good").select("item", "response", side=2 * col("good").cast(pl.Int64) - 1),
    )
    rows = pl.concat(sides, how="diagonal").with_columns(
        prompt=pl.lit(tables.items["prompt"]).gather(col("item"))
    )
    return rows.group_by("prompt", "pair", "response").agg(col("side").sum().sign()).filter(col("side") != 0)


def _alike(ours: pl.DataFrame, theirs: pl.DataFrame, reason: str) -> Estimate:
    unit = "prompt", "pair", "response"
    shared = ours.join(theirs, on=unit, nulls_equal=True).sort(unit)
    if shared.is_empty():
        return Estimate(reason=reason)
    return proportion(shared["side"] == shared["side_right"], cluster=shared["prompt"].rle_id())
