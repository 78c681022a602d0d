"""How people do on the items whose answers are known, and who passed a qualification round."""

from typing import Literal

import polars as pl
from msgspec import Struct
from polars import col

from prefdesk.records.base import Id
from prefdesk.reporting.sample import ABSTAINED, Sample, gold_scores, share, shares
from prefdesk.reporting.sections.workload import answer_totals
from prefdesk.stats import Estimate
from prefdesk.study.tables.core import Tables
from prefdesk.study.tables.judgments import ANONYMOUS

QUARTERS = 4
# Gold is too hard when this share or less get it right, and worn out after this many hits in a row.
MISSED_SHARE, MISSED_VOTES = 0.25, 3
WORN_STREAK = 10
NO_GOLD = "no one has answered a gold item"


class GoldItem(Struct, frozen=True):
    item: Id
    accuracy: Estimate


class Qualification(Struct, frozen=True):
    annotator: str
    round: int
    tasks: int
    answered: int
    right: float
    pass_percent: int
    result: Literal["passed", "failed", "unfinished"]


class GoldSection(Struct, frozen=True):
    items: int
    accuracy: Estimate
    by_quarter: list[Estimate]
    """Over the four quarters of each person's own work, where judgments have times."""
    annotators: dict[str, list[Estimate]]
    """The same for each person."""
    missed: list[GoldItem]
    """Nearly everyone gets these wrong: the answer or the guideline needs another look."""
    worn: list[GoldItem]
    """No one gets these wrong any more."""
    unmarked: int
    """Answers given under another version of the rubric than the gold's, or on a scale that lacks it."""
    qualifications: list[Qualification]


def gold_accuracy(sample: Sample) -> Estimate:
    return share(sample.judgments, "gold_score", NO_GOLD)


def gold_section(sample: Sample) -> GoldSection:
    tables, marked = sample.tables, sample.judgments.drop_nulls("gold_score")
    timed = marked.filter(col("time") != 0, col("person") != ANONYMOUS)
    if len(timed):
        work = sample.whole.judgments.filter(col("time") != 0)
        quarter = ((col("time").rank("min").cast(pl.Int64) - 1) * QUARTERS // pl.len()).over("person")
        timed = timed.join(work.select("judgment", quarter=quarter), on="judgment", maintain_order="left")
    else:
        timed = timed.with_columns(quarter="person")
    names = [sample.study.name_of(tables.people[number]) for number in timed["person"].unique().sort()]
    cell = (col("person").rank("dense").cast(pl.Int64) - 1) * QUARTERS + col("quarter")
    cells = shares(timed, "gold_score", cell, len(names) * QUARTERS)
    missed, worn = _odd_items(tables, marked)
    still_gold = col("item").is_in([each.item for each in tables.gold])
    return GoldSection(
        items=len(sample.items.filter(still_gold)),
        accuracy=gold_accuracy(sample),
        by_quarter=shares(timed, "gold_score", "quarter", QUARTERS) if len(timed) else [],
        annotators=dict(
            sorted((name, cells[at * QUARTERS : (at + 1) * QUARTERS]) for at, name in enumerate(names))
        ),
        missed=missed,
        worn=worn,
        unmarked=len(sample.judgments.filter("on_gold", still_gold, col("gold_score").is_null(), ~ABSTAINED)),
        qualifications=qualifications(tables),
    )


def _odd_items(tables: Tables, marked: pl.DataFrame) -> tuple[list[GoldItem], list[GoldItem]]:
    last_miss = col("time").filter(col("gold_score") < 1).max()
    streaks = marked.group_by("item").agg(streak=(col("time") > last_miss).fill_null(True).sum()).sort("item")
    # Here each answer is a draw of its own, since all are on one prompt.
    draws = marked.with_columns(prompt=pl.int_range(pl.len()))
    accuracy = shares(draws, "gold_score", col("item").rank("dense").cast(pl.Int64) - 1, len(streaks))
    found = list(map(GoldItem, tables.items["id"].gather(streaks["item"]), accuracy))
    missed = [
        each
        for each in found
        if each.accuracy.n >= MISSED_VOTES and (each.accuracy.value or 0) <= MISSED_SHARE
    ]
    worn = [each for each, streak in zip(found, streaks["streak"], strict=True) if streak >= WORN_STREAK]
    return sorted(missed, key=lambda each: each.accuracy.high or 1), worn


def qualifications(tables: Tables) -> list[Qualification]:
    """Each attempt at a round that has a pass mark. An abstention or an unanswered task earns nothing."""
    study = tables.study
    marks = {assignment: plan.pass_percent for assignment, plan in study.plans.items() if plan.pass_percent}
    if not marks:
        return []
    found = []
    scores = pl.lit(gold_scores(tables)).gather(col("judgment"))
    for (id_, annotator), (answered, right) in answer_totals(tables, scores).items():
        if id_ in marks:
            assignment, mark, right = study.assignments[id_], marks[id_], round(float(right), 6)
            needed, left = mark * assignment.size / 100, assignment.size - answered
            result: Literal["passed", "failed", "unfinished"] = (
                "passed" if right >= needed else "failed" if right + left < needed else "unfinished"
            )
            name = study.name_of(annotator)
            found.append(
                Qualification(name, assignment.round, assignment.size, answered, right, mark, result)
            )
    return sorted(found, key=lambda each: (each.round, each.annotator))
