"""What has happened to each question so far: who was given it, who answered, and what is still out."""

from collections.abc import Collection, Iterable
from functools import cached_property

import polars as pl
from polars import col

from prefdesk.records.base import Key
from prefdesk.rounds.people import barred_people
from prefdesk.rounds.questions import Questions
from prefdesk.study.tables.core import Tables
from prefdesk.study.tables.judgments import ANONYMOUS

# Assignment labels. The annotator can read these, so none may speak of gold or of a disagreement.
HERE = "here"
REISSUE = "reissue"

CHECKS = ("gold", "qualification", "repeat")
_ANSWERED = ("counted", "outdated", "duplicate", "conflict")


class Roster:
    """A number for everyone who has judged or was given work. `ANONYMOUS` holds the open assignments."""

    def __init__(self, tables: Tables) -> None:
        self.tables, study = tables, tables.study
        self._holders = [study.rulings.person(each.annotator) for each in study.assignments.values()]
        self.keys: list[Key] = [*tables.people, *sorted({*self._holders} - {*tables.people, ""}), ""]
        self._numbers = {key: number for number, key in enumerate(self.keys)} | {"": ANONYMOUS}

    def numbers(self, people: Iterable[Key]) -> list[int]:
        """Of those among these people who are on the roster."""
        return [self._numbers[key] for key in people if key in self._numbers]

    def free(self, people: Collection[Key]) -> pl.Expr:
        """How many of these people a question has not `barred`."""
        barred = col("barred").list.filter(pl.element().is_in(self.numbers(people)))
        return len(people) - barred.list.n_unique().cast(pl.Int64)

    @cached_property
    def tasks(self) -> pl.DataFrame:
        """`tables.tasks` with the `person` who holds each, its `round` and its assignment's `label`.

        It is `answered` if it has an answer that counts, and `pending` if its holder may yet return one.
        """
        tables, assignments = self.tables, self.tables.study.assignments.values()
        given = pl.DataFrame(
            [
                (person, each.round, each.label)
                for person, each in zip(self.numbers(self._holders), assignments, strict=True)
            ],
            {"person": pl.Int64, "round": pl.Int64, "label": pl.String},
            orient="row",
        )
        returned = tables.judgments.select("by", "task", "standing").filter(col("by") == "person")
        answered = returned.filter(col("standing").is_in(_ANSWERED))
        barred = self.numbers(barred_people(tables.study))
        return tables.tasks.with_columns(given[tables.tasks["assignment"]]).with_columns(
            answered=col("task").is_in(answered["task"].implode()),
            pending=~col("task").is_in(returned["task"].implode()) & ~col("person").is_in(barred),
        )


def with_history(rows: pl.DataFrame, questions: Questions, roster: Roster) -> pl.DataFrame:
    """Some questions, with these columns more. Lists hold people, by their number on the roster.

    `judged` and `given` are who has answered it and who had a task on it, and `seen` is both.
    `votes` are people's answers that count and are no abstention, of which some were `imported`.
    `lean` is how many more of those saw a pair as listed than swapped.
    Of the rounds that have `assigned` it, gold and repeats aside: the last `purpose`; the answers still
    `owed`; the holders of `unanswered` and of `pending` tasks; and the answers `awaited`, for which a task
    and its reissue are one.
    """
    tables = questions.tables
    asked = "item", "picks", "pair", "response", "person"
    tasks = roster.tasks.select(*asked, "round", "label", "purpose", "answered", "pending")
    judgments = tables.judgments.select(*asked, "by").filter(
        col("by") == "person", col("person") != ANONYMOUS
    )
    ordinary = tasks.filter(col("label") != HERE, ~col("purpose").is_in(CHECKS))
    out = (
        questions.answered_by(ordinary)
        .sort("round", maintain_order=True)
        .group_by("question")
        .agg(
            col("purpose").last(),
            owed=(col("label") != REISSUE).sum().cast(pl.Int64) - col("answered").sum(),
            unanswered=col("person").filter(~col("answered")),
            pending=col("person").filter("pending"),
        )
    )
    seen = _seen(questions, judgments, "judged"), _seen(questions, tasks, "given")
    for found in (out, *seen, _votes(questions)):
        rows = rows.join(found, on="question", how="left", maintain_order="left")
    return rows.with_columns(
        col("judged", "given", "unanswered", "pending").fill_null(pl.lit([], pl.List(pl.Int64))),
        col("votes", "imported", "lean", "owed").fill_null(0).cast(pl.Int64),
        col("purpose").cast(pl.String).fill_null("first"),
        assigned=col("purpose").is_not_null(),
    ).with_columns(
        seen=pl.concat_list("judged", "given"),
        awaited=pl.min_horizontal("owed", col("pending").list.len()).clip(0),
    )


def _seen(questions: Questions, rows: pl.DataFrame, name: str) -> pl.DataFrame:
    """Someone who has had every pair of an item has seen the item too."""
    ranked = questions.ranked_pairs.with_columns(pairs=pl.len().over("question"))
    by_pair = rows.join(ranked, on="pair").group_by("question", "person")
    complete = by_pair.agg(all=col("pair").n_unique() == col("pairs").first()).filter("all")
    found = (frame.select("question", "person") for frame in (questions.answered_by(rows), complete))
    return pl.concat(found).group_by("question").agg(col("person").alias(name))


def _votes(questions: Questions) -> pl.DataFrame:
    """A ranking has as many votes as were given on the whole of it, or on each of its pairs."""
    tables = questions.tables
    is_imported = col("assignment").is_null()
    counts = {"votes": pl.len(), "imported": is_imported.sum()}
    cast = tables.judgments.select(
        "item", "picks", "pair", "response", "assignment", "standing", "by", "abstain"
    )
    cast = cast.filter(
        col("standing") == "counted", col("by") == "person", col("abstain").is_null(), col("pair").is_null()
    )
    direct = questions.answered_by(cast).filter(col("pair").is_null()).group_by("question").agg(**counts)
    votes = tables.votes.select("judgment", "pair", "shown", "counted", "by").filter(
        "counted", col("by") == "person"
    )
    on_pairs = (
        votes.with_columns(
            tables.judgments["assignment"].gather(votes["judgment"]),
            lean=col("shown") * tables.pairs["listed"].gather(votes["pair"]),
        )
        .group_by("pair")
        .agg(col("lean").sum(), **counts)
    )
    on_each = questions.ranked_pairs.join(on_pairs, on="pair", how="left").group_by("question")
    found = (
        direct,
        on_each.agg(col(list(counts)).fill_null(0).min()),
        questions.single_pairs.join(on_pairs, on="pair").drop("pair"),
    )
    return pl.concat(found, how="diagonal").group_by("question").max()
