"""Consensus on each response by itself: good or bad, ratings, checkboxes and the rubric's score."""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
import polars as pl
from polars import col

from prefdesk.aggregation.sources import DECIDER, SOURCES, Decider, counted_judgments
from prefdesk.records.rubric import Checkbox, Rating
from prefdesk.records.types import Source
from prefdesk.stats.arrays import ratio, totals
from prefdesk.stats.ratings import RatingConsensus, rating_consensus
from prefdesk.stats.winners import Method
from prefdesk.study.study import Study
from prefdesk.study.tables.core import Tables
from prefdesk.study.tables.judgments import ANONYMOUS, latest
from prefdesk.study.tables.source import numbered
from prefdesk.study.tables.votes import MarkKind

Question = tuple[MarkKind, str]
GOOD: Question = ("good", "good")

_OUTCOME: dict[str, Any] = {
    "response": pl.Int64,
    "decided_by": DECIDER,
    "votes": pl.Int64,
    "good": pl.Boolean,
    "agreement": pl.Float64,
    "confidence": pl.Float64,
    "score": pl.Float64,
    "breaks_rule": pl.Boolean,
}


def checkboxes_of(study: Study) -> dict[str, Checkbox]:
    """Every rubric version's checkboxes, as the latest to have each describes it."""
    return {box.key: box for rubric in study.rubrics.values() for box in rubric.form.checkboxes}


def ratings_of(study: Study) -> dict[str, Rating]:
    return {rating.key: rating for rubric in study.rubrics.values() for rating in rubric.form.ratings}


def answers_of(
    tables: Tables, judgments: pl.DataFrame, only: Collection[Question] | None = None
) -> dict[Question, pl.DataFrame]:
    """These judgments' answers to each question about responses: `response`, `person` and `value`."""
    judgments = judgments.filter(col("abstain").is_null())
    marks = tables.marks.join(judgments.select("judgment", "person"), on="judgment", maintain_order="left")
    found = dict(_ticks(tables, judgments, marks.filter(col("kind") == "checkbox"), only))
    for question, given in (
        marks.filter(col("kind") != "checkbox").partition_by("kind", "question", as_dict=True).items()
    ):
        if only is None or question in only:
            found[question[0], question[1]] = given
    if (tables.items["size"] > 2).any():
        found = {question: _once_each(tables, given, question[0]) for question, given in found.items()}
    return {key: found[key].select("response", "person", "value") for key in sorted(found) if len(found[key])}


def _ticks(
    tables: Tables, judgments: pl.DataFrame, ticks: pl.DataFrame, only: Collection[Question] | None
) -> Iterator[tuple[Question, pl.DataFrame]]:
    """A box that was offered and left empty is a no. A file offers every box that any judgment ticks."""
    offered = {
        id_: {box.key for box in rubric.form.checkboxes} for id_, rubric in tables.study.rubrics.items()
    }
    in_files = set(ticks.filter(pl.lit(tables.judgments["round"]).gather(col("judgment")) == 0)["question"])
    keys = [key for key in in_files.union(*offered.values()) if only is None or ("checkbox", key) in only]
    if not keys:
        return
    seen = (
        judgments.filter((col("round") > 0) | col("has_checkboxes"))
        .select(
            "judgment",
            "person",
            "sitting",
            "round",
            "item",
            "picks",
            at=pl.int_ranges(col("picks").str.len_bytes()),
        )
        .explode("at")
        .with_columns(
            response=pl.lit(tables.items["first_response"]).gather(col("item"))
            + col("picks").str.slice(col("at"), 1).cast(pl.Int64)
        )
        .select("judgment", "person", "sitting", "round", "response")
    )
    seen = numbered(seen, "row")
    ticked = seen.join(ticks.select("judgment", "response", "question"), on=["judgment", "response"])
    for key in keys:
        on_form = tables.sittings["rubric"].is_in([id_ for id_, boxes in offered.items() if key in boxes])
        was_offered = (
            pl.when(col("round") > 0).then(pl.lit(on_form).gather(col("sitting"))).otherwise(key in in_files)
        )
        value = pl.zeros(len(seen), pl.Int8, eager=True).scatter(
            ticked.filter(col("question") == key)["row"], 1
        )
        yield ("checkbox", key), seen.with_columns(value=value).filter(was_offered)


def _once_each(tables: Tables, answers: pl.DataFrame, kind: MarkKind) -> pl.DataFrame:
    """A person meets a response in each of its pairs. Their latest answer stands, and any tick of theirs."""
    answers = answers.with_columns(
        tables.judgments.select(col("round", "time", "by").gather(answers["judgment"]))
    )
    someone = (col("by") == "person") & (col("person") != ANONYMOUS)
    answers = answers.with_columns(who=pl.when(someone).then("person").otherwise(-2 - col("judgment")))
    if kind == "checkbox":
        answers = answers.with_columns(col("value").max().over("who", "response"))
    return answers.filter(col("judgment") == latest(answers, "who", "response"))


def combined(tables: Tables, question: Question, answers: pl.DataFrame, method: Method) -> RatingConsensus:
    """The consensus on one question, for every response."""
    return rating_consensus(
        answers["response"],
        answers["person"],
        answers["value"],
        scale=scale_of(tables.study, question[1], answers) if question[0] == "rating" else (0, 1),
        # Nothing is to be learnt of annotators from a box that none of them ticks.
        method=method if answers["value"].n_unique() > 1 else "majority",
        items=len(tables.responses),
    )


def scale_of(study: Study, rating: str, answers: pl.DataFrame) -> list[int]:
    """Every point of a rating's scale, used or not."""
    known = ratings_of(study).get(rating)
    return sorted({*(range(known.low, known.high + 1) if known else ()), *answers["value"].unique()})


def rule_breakers(tables: Tables, method: Method) -> pl.Series:
    """The responses for which people ticked a hard rule. An even split counts, since each names a fault."""
    hard = [key for key, box in checkboxes_of(tables.study).items() if box.hard]
    ticked = tables.marks.filter(col("kind") == "checkbox", col("question").is_in(hard))["question"].unique()
    broken = np.zeros(len(tables.responses), bool)
    if len(ticked):
        questions: list[Question] = [("checkbox", key) for key in ticked]
        for question, answers in answers_of(tables, counted_judgments(tables, "person"), questions).items():
            broken |= combined(tables, question, answers, method).value >= 0.5
    return pl.Series("response", np.flatnonzero(broken))


def response_outcomes(tables: Tables, method: Method, sources: Collection[Source]) -> pl.DataFrame:
    """Each `response` that has an answer of its own, from the first source in precedence that gave one.

    `good` is null where no one was asked or the votes split evenly; `agreement` and `confidence` are null
    where no one was asked. `score` weighs the ratings as the rubric says. Each question that has answers adds
    a column: `rating:KEY` with its value, or `checkbox:KEY` with whether it holds.
    """
    found = [pl.DataFrame(schema=_OUTCOME)]
    for source, decider in SOURCES.items():
        if source in sources and (answers := answers_of(tables, counted_judgments(tables, source))):
            found.append(_outcomes(tables, answers, method if source == "person" else "majority", decider))
    outcomes = pl.concat(found, how="diagonal").unique("response", keep="first")
    if "person" in sources:
        outcomes = _adjudicated(outcomes, tables.responses.filter("adjudicated").select("response", "ruling"))
    outcomes = outcomes.with_columns(col("^checkbox:.*$", "breaks_rule").fill_null(False))
    return tables.responses.select("response", "item", "index").join(
        outcomes, on="response", maintain_order="left"
    )


def _outcomes(
    tables: Tables, answers: dict[Question, pl.DataFrame], method: Method, decider: Decider
) -> pl.DataFrame:
    results = {question: combined(tables, question, each, method) for question, each in answers.items()}
    columns = {
        "votes": pl.Series(np.max([result.votes for result in results.values()], axis=0), dtype=pl.Int64)
    }
    for (kind, key), result in results.items():
        value = pl.Series(np.where(result.votes > 0, result.value, np.nan).round(6), nan_to_null=True)
        if kind == "good":
            columns |= _thumbs(answers[GOOD], result)
        else:
            columns[f"{kind}:{key}"] = value >= 0.5 if kind == "checkbox" else value
    frame = numbered(pl.DataFrame(columns), "response").filter(col("votes") > 0)
    hard = [f"checkbox:{key}" for key, box in checkboxes_of(tables.study).items() if box.hard]
    weights = {f"rating:{key}": each.weight for key, each in ratings_of(tables.study).items() if each.weight}
    if weights and weights.keys() <= columns.keys():
        score = pl.sum_horizontal(
            [col(name) * weight for name, weight in weights.items()], ignore_nulls=False
        )
        frame = frame.with_columns(score=(score / 1000).round(6))
    broken = pl.any_horizontal(False, *(name for name in hard if name in columns))
    return frame.with_columns(decided_by=pl.lit(decider, DECIDER), breaks_rule=broken)


def _thumbs(answers: pl.DataFrame, result: RatingConsensus) -> dict[str, pl.Series]:
    share = ratio(
        totals(answers["response"].to_numpy(), answers["value"].to_numpy(), len(result.votes)),
        result.votes,
        0,
    )
    good, asked = result.value > 0.5, result.votes > 0
    columns = {
        "good": np.where(asked & result.decided & (result.value != 0.5), good, np.nan),
        "agreement": np.where(asked, np.where(good, share, 1 - share).round(6), np.nan),
        "confidence": np.where(asked, result.confidence, np.nan),
    }
    return {
        name: pl.Series(values, nan_to_null=True).cast(_OUTCOME[name]) for name, values in columns.items()
    }


def _adjudicated(outcomes: pl.DataFrame, rulings: pl.DataFrame) -> pl.DataFrame:
    ruled = rulings.join(outcomes, on="response", how="left").with_columns(
        decided_by=pl.lit("adjudication", DECIDER),
        votes=col("votes").fill_null(0),
        good=col("ruling") > 0,
        agreement=pl.when(col("good").is_not_null() & col("good").ne_missing(col("ruling") > 0))
        .then((1 - col("agreement")).round(6))
        .otherwise("agreement"),
        confidence=pl.lit(1.0),
    )
    return pl.concat(
        [ruled.drop("ruling"), outcomes.join(rulings, on="response", how="anti")], how="diagonal"
    )
