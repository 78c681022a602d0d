"""Judgments with their standing, as section 6 of the format defines it, and the tasks that they answer."""

from functools import cache, cached_property
from typing import Any, Literal, NamedTuple, get_args

import msgspec
import polars as pl
from polars import col

from prefdesk.records.base import Key
from prefdesk.records.types import Purpose
from prefdesk.records.types import Source as By
from prefdesk.records.verdict import Order, Verdict
from prefdesk.study.tables.items import ItemTables
from prefdesk.study.tables.source import lookup, numbered
from prefdesk.study.tables.stored import JUDGMENTS, TASKS, keys, order_of

Standing = Literal[
    "counted", "revised", "repeat", "outdated", "duplicate", "conflict", "replaced", "excluded", "withdrawn"
]
STANDINGS: dict[Standing, str] = {
    "counted": "counts",
    "revised": "revised by the annotator",
    "repeat": "a planned repeat",
    "outdated": "judged again in a later round",
    "duplicate": "the same annotator on the same item again",
    "conflict": "the same annotator on the same item again, with another answer",
    "replaced": "taken back by a corrected delivery",
    "excluded": "excluded by the lead",
    "withdrawn": "from an annotator who withdrew",
}
ANONYMOUS = -1

BY, PURPOSE, STANDING = (pl.Enum(get_args(each)) for each in (By, Purpose, Standing))
_SITTING: dict[str, Any] = {
    "id": pl.String,
    "person": pl.Int64,
    "by": BY,
    "round": pl.Int64,
    "purpose": PURPOSE,
    "assignment": pl.Int64,
    "points": pl.Int64,
    "rubric": pl.String,
    "vendor": pl.String,
    "withdrawn": pl.Boolean,
    "excluded": pl.Boolean,
}
_decode_answer = msgspec.json.Decoder(tuple[Verdict, Order]).decode


class Answer(NamedTuple):
    """A verdict on some of an item's `responses`, in ascending order. It and `shown` index those."""

    responses: Order
    verdict: Verdict
    shown: Order

    @classmethod
    def of(cls, picks: Order, verdict: Verdict, shown: Order = ()) -> "Answer":
        """From an answer on a stored item whose responses are these of its source."""
        ranks = ranks_of(picks)
        return cls(tuple(sorted(picks)), verdict.stored(ranks), tuple([ranks[index] for index in shown]))

    def votes(self) -> list[tuple[int, int, int]]:
        """The votes implied, on the item's own indexes."""
        return [
            (self.responses[a], self.responses[b], value)
            for a, b, value in self.verdict.pairs(len(self.responses))
        ]


@cache
def ranks_of(picks: Order) -> Order:
    """The order that takes a stored item's responses to their ascending order in its source."""
    return tuple(map(sorted(picks).index, picks))


def latest(judgments: pl.DataFrame, *group: str | pl.Expr) -> pl.Series:
    """For each row, the `judgment` of its group that stands: the latest by round, then time, then id."""
    rows = judgments.select("judgment", "round", "time", group=pl.struct(*group))
    rivals = numbered(rows, "row").filter(col("group").is_duplicated())
    winners = rivals.select("row", col("judgment").sort_by("round", "time", "judgment").last().over("group"))
    return judgments["judgment"].clone().scatter(winners["row"], winners["judgment"])


class JudgmentTables:
    """`core.Tables` describes the columns."""

    def __init__(self, items: ItemTables) -> None:
        self.items, self._source, self._study = items, items.source, items.source.study
        people = {self._study.rulings.person(sitting.annotator) for sitting in self._study.sittings.values()}
        self.people: list[Key] = sorted(people - {""})
        self.person_number = {key: number for number, key in enumerate(self.people)} | {"": ANONYMOUS}
        self._assignment_number = {id_: number for number, id_ in enumerate(self._study.assignments)}

    @cached_property
    def sittings(self) -> pl.DataFrame:
        study, rulings = self._study, self._study.rulings
        excluded, rows = set(map(rulings.person, rulings.excluded("annotator"))) - {""}, []
        for id_, each in study.sittings.items():
            person, assignment = rulings.person(each.annotator), study.assignments.get(each.assignment)
            who = id_, self.person_number[person], each.by
            when = (assignment or each).round, each.purpose, self._assignment_number.get(each.assignment)
            how = each.points, each.rubric, each.vendor
            rows.append((*who, *when, *how, person in rulings.withdrawn, person in excluded))
        return numbered(pl.DataFrame(rows, _SITTING, orient="row"), "sitting")

    @cached_property
    def tasks(self) -> pl.DataFrame:
        tasks, stored = self._stored_tasks(), self.items.stored
        rows = self._source.rows_of(tasks["item"], stored["key"], "a task's item")
        tasks = tasks.with_columns(item=stored["item"].gather(rows), picks=stored["picks"].gather(rows))
        return tasks.with_columns(**self.items.asked(col("item"), col("picks"))).rechunk()

    def _stored_tasks(self) -> pl.DataFrame:
        study, numbers = self._study, self._assignment_number
        parts = [(numbers[id_], part) for id_, each in study.assignments.items() for part in each.parts]
        owners = pl.DataFrame(parts, {"assignment": pl.Int64, "part": pl.String}, orient="row")
        planned = pl.DataFrame(
            [
                (numbers[id_], position, purpose)
                for id_, plan in study.plans.items()
                for purpose, positions in plan.purposes.items()
                for position in positions
            ],
            {"assignment": pl.Int64, "position": pl.Int64, "purpose": PURPOSE},
            orient="row",
        )
        tasks = (
            owners.with_columns(part=keys(owners["part"]))
            .join(self._source.read(TASKS), on="part", maintain_order="left_right")
            .select("assignment", "task", "item", "shown", position=pl.int_range(pl.len()).over("assignment"))
            .join(planned, on=["assignment", "position"], how="left", maintain_order="left")
        )
        if unplanned := [number for id_, number in numbers.items() if id_ not in study.plans]:
            # Without the lead's plan, an item that comes again in one assignment is still plainly a repeat.
            again = col("assignment").is_in(unplanned) & ~pl.struct("assignment", "item").is_first_distinct()
            tasks = tasks.with_columns(
                purpose=pl.when(again).then(pl.lit("repeat", PURPOSE)).otherwise("purpose")
            )
        return tasks.with_columns(col("purpose").fill_null("first"))

    def _with_purposes(self, judgments: pl.DataFrame) -> pl.DataFrame:
        study = self._study
        if study.plans.keys() == study.assignments.keys() and not any(
            each.purposes for each in study.plans.values()
        ):
            return judgments
        special = self._stored_tasks().filter(col("purpose") != "first").sort(col("purpose") != "repeat")
        special = special.unique(["assignment", "task"], keep="first").select(
            "assignment", "task", planned="purpose"
        )
        joined = judgments.join(special, on=["assignment", "task"], how="left", maintain_order="left")
        purpose = (
            pl.when(col("purpose") == "repeat").then("purpose").otherwise(pl.coalesce("planned", "purpose"))
        )
        return joined.with_columns(purpose=purpose).drop("planned")

    def _with_deliveries(self, judgments: pl.DataFrame) -> pl.DataFrame:
        mentions = self._source.delivered("judgment", judgments["key"])
        first = mentions.filter(col("judgment").is_first_distinct())
        rows = lookup(judgments["key"], first["judgment"])
        # The last delivery has the last word on the listing, so a corrected model name takes hold.
        last = mentions.drop_nulls("listing").filter(col("judgment").is_last_distinct())
        listing = lookup(last["listing"], self.items.listings["key"]).gather(
            lookup(judgments["key"], last["judgment"])
        )
        return judgments.with_columns(
            first["delivery"].gather(rows), first["row"].gather(rows), listing=listing
        )

    def set_aside(self, *, with_deliveries: bool = False) -> pl.DataFrame:
        """Judgments in stored order, with the standing that they have whoever else judged."""
        source, stored, rulings = self._source, self.items.stored, self._study.rulings
        found = source.read(JUDGMENTS)
        sitting = source.rows_of(found["sitting"], keys(self.sittings["id"]), "a judgment's sitting")
        row = source.rows_of(found["item"], stored["key"], "a judgment's item")
        found = found.with_columns(
            *self.sittings.drop("id", "points", "rubric", "vendor").select(pl.all().gather(sitting)),
            *stored.select(col("item", "subject", "picks").gather(row)),
            item_excluded=stored["excluded"].gather(row),
            replaced=source.taken_back("judgment", found["key"]),
        )
        found = self._with_purposes(found)
        if with_deliveries or rulings.excluded("delivery"):
            found = self._with_deliveries(found)
        # Nobody can revise another person's vote, or a vote on another item.
        links = (
            found.drop_nulls("supersedes")
            .select("person", "subject", key="supersedes", revised=True)
            .unique()
        )
        found = (
            found.join(links, on=["key", "person", "subject"], how="left", maintain_order="left")
            if len(links)
            else found.with_columns(revised=False)
        )
        rules: dict[Standing, pl.Expr] = {
            "withdrawn": col("withdrawn"),
            "replaced": col("replaced"),
            "revised": col("revised"),
            "excluded": pl.any_horizontal("excluded", "item_excluded", *self._exclusions()),
            "repeat": col("purpose") == "repeat",
        }
        standing = pl.coalesce(
            *(pl.when(holds).then(pl.lit(name, STANDING)) for name, holds in rules.items())
        )
        found = found.with_columns(standing=standing.fill_null("counted"))
        return found.drop("withdrawn", "replaced", "revised", "excluded", "item_excluded", "supersedes")

    def _exclusions(self) -> list[pl.Expr]:
        rulings, time = self._study.rulings, col("time")
        numbers = [
            at for at, id_ in enumerate(self._study.deliveries.all) if id_ in rulings.excluded("delivery")
        ]
        found = [col("delivery").is_in(numbers)] if numbers else []
        for period in rulings.exclusions:
            person = self.person_number.get(rulings.person(period.target))
            if period.scope == "period" and person is not None:
                within = (time != 0) & time.is_between(period.since, period.until, closed="left")
                found.append(within if person == ANONYMOUS else within & (col("person") == person))
        return found

    @cached_property
    def _answered(self) -> tuple[pl.DataFrame, list[Answer], pl.DataFrame]:
        found = numbered(self.set_aside(with_deliveries=True).sort("key"), "judgment")
        shapes = found.select("answer", "picks").unique().sort("picks", "answer")
        answers = [self._answer(text, picks) for text, picks in shapes.iter_rows()]
        shown: dict[Order, int] = {}
        shapes = shapes.with_columns(
            number=pl.int_range(pl.len(), dtype=pl.Int64),
            abstain=pl.Series([each.verdict.abstain or None for each in answers], dtype=pl.Categorical),
            good=pl.Series([each.verdict.good for each in answers], dtype=pl.Boolean),
            shown=pl.Series([shown.setdefault(each.shown, len(shown)) for each in answers], dtype=pl.Int64),
        )
        found = found.join(shapes, on=["answer", "picks"], how="left", maintain_order="left")
        found = found.with_columns(answer="number", **self.items.asked(col("item"), col("picks")))
        rivals = col("standing").is_in(["counted", "excluded"]) & (col("purpose") != "repeat")
        before = (
            rivals & (col("judgment") == self._winners(found, rivals))
            if self._study.rulings.exclusions
            else None
        )
        found = found.with_columns(standing=self._among_rivals(found, answers))
        found = found.with_columns(unexcluded=col("standing") == "counted" if before is None else before)
        marks = found.filter(col("marks") != "[[],[]]").select("judgment", "item", "marks", "picks")
        return found.drop("number", "shown", "subject", "marks", "key").rechunk(), answers, marks

    def _answer(self, text: str, picks: str) -> Answer:
        verdict, shown = _decode_answer(text)
        if verdict.misfit(len(picks)) or (shown and sorted(shown) != list(range(len(picks)))):
            raise self._study.pack.damaged("a judgment does not fit its item")
        return Answer.of(order_of(picks), verdict, shown)

    def _winners(self, found: pl.DataFrame, eligible: pl.Expr) -> pl.Series:
        """For each judgment, the one of its annotator's on that item that stands, which may be itself."""
        rivals = found.filter(eligible & (col("person") != ANONYMOUS))
        # A model is asked once in each order, and both answers count.
        winners = latest(rivals, "person", "subject", "by", col("shown") * (col("by") == "model"))
        return found["judgment"].clone().scatter(rivals["judgment"], winners)

    def _among_rivals(self, found: pl.DataFrame, answers: list[Answer]) -> pl.Series:
        winner = self._winners(found, col("standing") == "counted")
        losers = found.select(
            "judgment",
            "answer",
            theirs=col("answer").gather(winner),
            outdated=col("round") < col("round").gather(winner),
        ).filter(winner != found["judgment"])
        standings = [
            "outdated"
            if outdated
            else "duplicate"
            if answers[own].verdict.agrees_with(answers[theirs].verdict)
            else "conflict"
            for _, own, theirs, outdated in losers.iter_rows()
        ]
        return (
            found["standing"]
            .cast(pl.String)
            .scatter(losers["judgment"], pl.Series(standings, dtype=pl.String))
            .cast(STANDING)
        )

    @property
    def judgments(self) -> pl.DataFrame:
        return self._answered[0]

    @property
    def answers(self) -> list[Answer]:
        return self._answered[1]

    @property
    def stored_marks(self) -> pl.DataFrame:
        return self._answered[2]
