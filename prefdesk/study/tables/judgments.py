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
from prefdesk.study.tables.source import Source, compacted, lookup, numbered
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
    # Few rows have a rival, and a hash finds those far sooner than grouping all would.
    rows = numbered(judgments.select("judgment", "round", "time", group=pl.struct(*group)), "row")
    hashes = rows["group"].hash()
    ordered = hashes.sort()
    rivals = rows.filter(hashes.is_in(ordered.filter(ordered == ordered.shift()).implode()))
    winners = rivals.select("row", col("judgment").sort_by("round", "time", "judgment").last().over("group"))
    return judgments["judgment"].clone().scatter(winners["row"], winners["judgment"])


class JudgmentTables:
    """`core.Tables` describes the columns."""

    def __init__(self, source: Source) -> None:
        self._source, self._study = source, source.study
        people = {self._study.rulings.person(sitting.annotator) for sitting in self._study.sittings.values()}
        self.people: list[Key] = sorted(people - {""})
        self.person_number = {key: number for number, key in enumerate(self.people)} | {"": ANONYMOUS}
        self._assignment_number = {id_: number for number, id_ in enumerate(self._study.assignments)}

    @cached_property
    def items(self) -> ItemTables:
        return ItemTables(self._source)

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

    def _purposes(self, judgments: pl.DataFrame) -> pl.Series:
        study = self._study
        if study.plans.keys() == study.assignments.keys() and not any(
            each.purposes for each in study.plans.values()
        ):
            return judgments["purpose"]
        special = self._stored_tasks().filter(col("purpose") != "first").sort(col("purpose") != "repeat")
        special = special.unique(["assignment", "task"], keep="first").select(
            "assignment", "task", planned="purpose"
        )
        asked = judgments.select("assignment", "task", "purpose")
        asked = asked.join(special, on=["assignment", "task"], how="left", maintain_order="left")
        purpose = (
            pl.when(col("purpose") == "repeat").then("purpose").otherwise(pl.coalesce("planned", "purpose"))
        )
        return asked.select(purpose=purpose).to_series().rechunk()

    def _deliveries(self, wanted: pl.Series) -> pl.DataFrame:
        mentions = self._source.delivered("judgment", wanted)
        mentions = mentions.with_columns(judgment=lookup(mentions["judgment"], wanted)).drop_nulls("judgment")
        first = mentions.filter(col("judgment").is_first_distinct())
        # The last delivery has the last word on the listing, so a corrected model name takes hold.
        last = mentions.drop_nulls("listing").filter(col("judgment").is_last_distinct())
        last = last.with_columns(listing=lookup(last["listing"], self.items.listings["key"]))
        return pl.DataFrame(
            pl.repeat(None, len(wanted), dtype=pl.Int64, eager=True)
            .scatter(rows["judgment"], rows[name])
            .alias(name)
            for name, rows in (("delivery", first), ("row", first), ("listing", last))
        )

    def _stored_rows(self, items: pl.Series) -> pl.Series:
        return self._source.rows_of(items, self.items.stored["key"], "a judgment's item")

    def _revised(self, judgments: pl.DataFrame) -> pl.Series:
        """Nobody can revise another person's vote, or a vote on another item."""
        later = judgments.select("supersedes", "person", "item").drop_nulls()
        earlier = judgments.select("key", "person", "item").filter(
            col("key").is_in(later["supersedes"].implode())
        )
        links = earlier.join(later, left_on=["key", "person"], right_on=["supersedes", "person"])
        if (links["item"] != links["item_right"]).any():
            subjects = (
                self.items.stored["subject"].gather(self._stored_rows(links[each]))
                for each in ("item", "item_right")
            )
            links = links.filter(next(subjects) == next(subjects))
        return judgments["key"].is_in(links["key"].implode())

    def set_aside(self) -> pl.DataFrame:
        """Judgments by id, with those standings that set one aside whatever its purpose and its rivals."""
        source, found = self._source, self._source.read(JUDGMENTS).sort("key")
        sitting = source.rows_of(
            found["sitting"], self.sittings["id"].cast(pl.Categorical), "a judgment's sitting"
        )
        found = found.with_columns(self.sittings.drop("id", "points", "rubric", "vendor")[sitting])
        if self._study.rulings.excluded("delivery"):
            found = found.with_columns(self._deliveries(found["key"]))
        rules: dict[Standing, pl.Expr | pl.Series] = {
            "withdrawn": col("withdrawn"),
            "replaced": source.taken_back("judgment", found["key"]),
            "revised": self._revised(found),
            "excluded": pl.any_horizontal("excluded", *self._exclusions(found["item"])),
        }
        standing = pl.coalesce(
            *(pl.when(holds).then(pl.lit(name, STANDING)) for name, holds in rules.items())
        )
        return found.with_columns(standing=standing).drop("withdrawn", "excluded", "supersedes")

    def _exclusions(self, items: pl.Series) -> list[pl.Expr]:
        rulings, time = self._study.rulings, col("time")
        numbers = [
            at for at, id_ in enumerate(self._study.deliveries.all) if id_ in rulings.excluded("delivery")
        ]
        found = [col("delivery").is_in(numbers)] if numbers else []
        if rulings.excluded("item"):
            found.append(pl.lit(self.items.stored["excluded"].gather(self._stored_rows(items))))
        for period in rulings.exclusions:
            person = self.person_number.get(rulings.person(period.target))
            if period.scope == "period" and person is not None:
                within = (time != 0) & time.is_between(period.since, period.until, closed="left")
                found.append(within if person == ANONYMOUS else within & (col("person") == person))
        return found

    @cached_property
    def _answered(self) -> tuple[pl.DataFrame, list[Answer], pl.DataFrame]:
        found = numbered(self.set_aside(), "judgment")
        if "delivery" not in found.columns:
            found = found.with_columns(self._deliveries(found["key"]))
        found = found.with_columns(
            *self.items.stored["item", "subject", "picks"][self._stored_rows(found["item"])],
            self._purposes(found),
        ).drop("key")
        otherwise = (
            pl.when(col("purpose") == "repeat")
            .then(pl.lit("repeat", STANDING))
            .otherwise(pl.lit("counted", STANDING))
        )
        on_its_item = pl.lit(self.items.listings["item"]).gather(col("listing")) == col("item")
        found = found.with_columns(col("standing").fill_null(otherwise), pl.when(on_its_item).then("listing"))
        shapes = found.select("answer", "picks").unique().sort("picks", "answer")
        answers = [self._answer(text, picks) for text, picks in shapes.iter_rows()]
        shown: dict[Order, int] = {}
        shapes = shapes.with_columns(
            number=pl.int_range(pl.len(), dtype=pl.Int64),
            abstain=pl.Series([each.verdict.abstain or None for each in answers], dtype=pl.Categorical),
            good=pl.Series([each.verdict.good for each in answers], dtype=pl.Boolean),
            shown=pl.Series([shown.setdefault(each.shown, len(shown)) for each in answers], dtype=pl.Int64),
        )
        answered = found["answer", "picks"].join(
            shapes, on=["answer", "picks"], how="left", maintain_order="left"
        )
        found = found.with_columns(
            *answered.select("abstain", "good", "shown", answer="number").rechunk(),
            **self.items.asked(col("item"), col("picks")),
        )
        rivals = col("standing").is_in(["counted", "excluded"]) & (col("purpose") != "repeat")
        before = (
            rivals & (col("judgment") == self._winners(found, rivals))
            if self._study.rulings.exclusions
            else None
        )
        found = found.with_columns(standing=self._among_rivals(found, answers))
        found = found.with_columns(unexcluded=col("standing") == "counted" if before is None else before)
        # Only a key has quotes.
        ticked = [text for text in found["marks"].unique() if '"' in text]
        marks = found["judgment", "item", "marks", "picks"].filter(col("marks").is_in(ticked))
        small = col("sitting", "answer", "assignment", "delivery").cast(pl.Int32)
        return compacted(found.drop("shown", "subject", "marks").with_columns(small)), answers, marks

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
        return found["standing"].clone().scatter(losers["judgment"], pl.Series(standings, dtype=STANDING))

    @property
    def judgments(self) -> pl.DataFrame:
        return self._answered[0]

    @property
    def answers(self) -> list[Answer]:
        return self._answered[1]

    @property
    def stored_marks(self) -> pl.DataFrame:
        return self._answered[2]
