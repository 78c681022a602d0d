"""The items behind a figure, and the queue of those that the lead should look at."""

from collections.abc import Callable, Sequence
from itertools import compress

import numpy as np
import polars as pl
from msgspec import Struct
from polars import col

from prefdesk.aggregation.arrays import length_ratios
from prefdesk.aggregation.needs import UNDECIDED_BY_LEAD, contested, for_experts, unsettled
from prefdesk.errors import InputError
from prefdesk.records.base import Id
from prefdesk.records.types import folded
from prefdesk.reporting.sample import ABSTAINED, Sample
from prefdesk.reporting.sections.bias import sycophantic_side
from prefdesk.reporting.sections.gold import gold_section
from prefdesk.reporting.sections.outcomes import OUTCOMES
from prefdesk.reporting.sections.slices import OTHER, find_grouping, groups_of
from prefdesk.study.lookup import find_annotator
from prefdesk.study.tables.core import Tables
from prefdesk.study.tables.slices import (
    items_within,
)
from prefdesk.study.tables.status import USABLE
from prefdesk.wording import excerpt, listed

EXCERPT_CHARACTERS = 70
# Why an item is in the queue, the most pressing first.
REASONS = ("expert", "overruled", "undecided", "conflicting", "escalated", "disputed")


class ReviewItem(Struct, frozen=True, gc=False):
    item: Id
    reasons: tuple[str, ...]
    judgments: int
    confidence: float
    """Of its least sure pair."""


class ItemLine(Struct, frozen=True):
    """Enough to recognise an item by."""

    item: Id
    source_id: str
    prompt: str


def _judged(holds: str | pl.Expr) -> Callable[[Sample], pl.DataFrame]:
    return lambda sample: sample.judgments.filter(holds)


def _outcome(name: str) -> Callable[[Sample], pl.DataFrame]:
    return lambda sample: sample.pairs.filter(USABLE, OUTCOMES[name])


def _winning(side: Callable[[Tables], pl.Series]) -> Callable[[Sample], pl.DataFrame]:
    return lambda sample: sample.won.filter(col("winner") == side(sample.tables).gather(sample.won["pair"]))


def _disputed(sample: Sample) -> pl.DataFrame:
    side = col("value").sign()
    split = sample.whole.labels.group_by("unit").agg(split=side.min() != side.max()).filter("split")
    return sample.labels.join(split, on="unit", how="semi")


def _gold(which: str) -> Callable[[Sample], pl.DataFrame]:
    return lambda sample: sample.tables.locate(each.item for each in getattr(gold_section(sample), which))


# Each figure's meaning, and the rows of some table whose items lie behind it.
FIGURES: dict[str, tuple[str, Callable[[Sample], pl.DataFrame]]] = {
    "all": ("every item", lambda s: s.items),
    "usable": ("open to rounds and part of the data", lambda s: s.items.filter(USABLE)),
    "disputed": ("people's votes differ in direction", _disputed),
    "undecided": ("the votes give no answer", _outcome("undecided")),
    "overruled": ("the consensus differs from a count of the votes", _outcome("overruled")),
    "tied": ("the consensus is a tie", _outcome("tied")),
    "won": ("a pair has a winner", _outcome("won")),
    "identical": ("two responses are the same", _outcome("identical")),
    "unjudged": ("a pair has no label yet", _outcome("unjudged")),
    "unsettled": ("another vote is needed", lambda s: unsettled(s.consensus)),
    "escalated": ("more votes were asked for", _judged(col("purpose") == "escalation")),
    "expert": ("someone asked for an expert", lambda s: for_experts(s.tables)),
    "abstained": ("someone abstained", _judged(ABSTAINED)),
    "adjudicated": ("the lead gave the answer", lambda s: s.tables.locate(s.tables.rulings.adjudications)),
    "conflicting": (
        "one annotator gave two answers",
        lambda s: s.tables.judgments.filter(col("standing") == "conflict"),
    ),
    "gold": ("its answer is known, and tests annotators", lambda s: s.items.filter(col("status") == "gold")),
    "excluded": ("the lead has set it aside", lambda s: s.items.filter(col("status") == "excluded")),
    "gold-wrong": ("someone missed the gold answer", _judged(col("gold_score") < 1)),
    "gold-missed": ("nearly everyone misses it", _gold("missed")),
    "gold-worn": ("no one misses it any more", _gold("worn")),
    "longer": ("the longer response won", _winning(lambda tables: pl.Series(np.sign(length_ratios(tables))))),
    "sycophantic": ("the sycophantic response won", _winning(sycophantic_side)),
    "unread": ("someone judged without reading to the end", _judged("unread")),
    "hard-rule": ("a response breaks a hard rule", lambda s: s.tables.responses[s.consensus.rule_breakers]),
    "contested": (
        "LLM judges flipped, failed or differed",
        lambda s: s.tables.pairs.filter(contested(s.consensus)),
    ),
}


def lies_behind(sample: Sample, figure: str) -> pl.Expr:
    """Whether an `item` lies behind one of `FIGURES`."""
    if figure not in FIGURES:
        raise InputError(f"There is no figure called {figure!r}. Choose from review, {listed(FIGURES, 40)}.")
    return col("item").is_in(FIGURES[figure][1](sample)["item"].implode())


def items_behind(sample: Sample, figure: str) -> list[Id]:
    """By id. `narrowed` gives those of one slice or annotator."""
    return sample.items.filter(lies_behind(sample, figure))["id"].to_list()


def narrowed(sample: Sample, name: str, value: str) -> Sample:
    """The sample for one value of a slice or grouping, or for one `annotator`."""
    tables, judgments = sample.tables, sample.whole.judgments
    if name == "annotator":
        judgments = judgments.filter(
            col("person").eq_missing(tables.person(find_annotator(sample.study, value)))
        )
    else:
        values, group, of_item = groups_of(sample, name := find_grouping(tables, name))
        if of_item is not None:
            rest = value == OTHER and values[-1:] == [OTHER]
            inside = of_item == len(values) - 1 if rest else items_within(tables, [(name, value)])
            return sample.only(tables.items["item"].filter(inside))
        if not (places := [at for at, each in enumerate(values) if folded(each) == folded(value)]):
            raise InputError(f"No judgment has {name}={value}. Its values are {listed(values)}.")
        judgments = judgments.filter(group.gather(judgments["judgment"]).is_in(places))
    return sample.keeping(judgments["judgment"]).only(judgments["item"])


def review_queue(sample: Sample) -> pl.DataFrame:
    """The items that no decision has closed, by their most pressing `reason` and then the least sure first.

    It has a column for each of `REASONS`, and those of `ReviewItem`.
    """
    result, size = sample.consensus, len(sample.tables.items)
    sure = result.outcomes.filter(col("votes") > 0).select("item", "confidence")
    if sample.thumbs:
        sure = pl.concat([sure, result.responses.select("item", "confidence")])
    ruled = (
        result.outcomes.filter(~col("identical"))
        .group_by("item")
        .agg(col("adjudicated").all())
        .filter("adjudicated")
    )
    return (
        sample.items.filter(UNDECIDED_BY_LEAD, ~col("item").is_in(ruled["item"].implode()))
        .select("item", "id", **{reason: lies_behind(sample, reason) for reason in REASONS})
        .filter(pl.any_horizontal(REASONS))
        .join(sure.group_by("item").agg(col("confidence").min()), on="item", how="left")
        .with_columns(
            col("confidence").fill_null(1),
            judgments=pl.lit(pl.Series(np.bincount(sample.whole.judgments["item"], minlength=size))).gather(
                col("item")
            ),
            reason=pl.coalesce(pl.when(reason).then(pl.lit(reason, pl.Enum(REASONS))) for reason in REASONS),
        )
        .sort("reason", "confidence", -col("judgments"), "item")
    )


def review_items(queue: pl.DataFrame) -> list[ReviewItem]:
    return [
        ReviewItem(item, tuple(compress(REASONS, reasons)), judgments, confidence)
        for item, judgments, confidence, *reasons in queue.select(
            "id", "judgments", "confidence", *REASONS
        ).iter_rows()
    ]


def item_lines(tables: Tables, items: Sequence[Id], characters: int = EXCERPT_CHARACTERS) -> list[ItemLine]:
    numbers = tables.locate(items)["item"]
    source_ids = tables.source_ids(numbers)
    return [
        ItemLine(item, source_ids.get(number, ""), excerpt(content.prompt.question, characters))
        for number, (item, content) in zip(numbers, tables.study.contents(items), strict=True)
    ]
