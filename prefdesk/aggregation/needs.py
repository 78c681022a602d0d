"""What needs another vote, an expert, or a person in place of the model judges.

A need names an `item`, and within it the `pair` or the `response` that is meant. Where both are null, it is
all.
"""

import numpy as np
import polars as pl
from polars import col

from prefdesk.aggregation.arrays import pair_votes
from prefdesk.aggregation.consensus import Consensus
from prefdesk.aggregation.responses import GOOD, answers_of
from prefdesk.aggregation.sources import counted_judgments
from prefdesk.stats.arrays import Ints, tally
from prefdesk.stats.winners import SETTLED, Rule, lead_chance, leader, needs_vote
from prefdesk.study.tables.core import Tables
from prefdesk.study.tables.status import USABLE

NEEDS_EXPERT = "needs_expert"
UNDECIDED_BY_LEAD = USABLE & ~col("adjudicated")
"""The items, pairs and responses on which a further vote could change something."""

# The votes that each rule asks for at first, and then at a time.
_BATCHES: dict[Rule, tuple[int, int]] = {"posterior": (2, 1), "helpsteer": (3, 2)}


def times_asked(tables: Tables, rows: pl.DataFrame) -> Ints:
    """For each pair, how many of these judgments or tasks are on it, alone or as part of a larger item."""
    larger = rows.filter(col("pair").is_null(), col("response").is_null()).select("item")
    within = larger.join(tables.item_pairs.unique(["item", "pair"]), on="item")["pair"]
    return np.bincount(pl.concat([rows["pair"].drop_nulls(), within]), minlength=len(tables.pairs))


def unsettled(result: Consensus, *, rule: Rule = "posterior", confidence: float = SETTLED) -> pl.DataFrame:
    """How many `more` votes each judged pair or response wants now. The least sure come first."""
    tables, panel = result.tables, result.panel
    people, votes = counted_judgments(tables, "person"), pair_votes(tables, result.votes("person"))
    answered = people.filter(col("abstain").is_null())
    outdone = tables.votes.filter(~col("counted"), col("judgment").is_in(answered["judgment"].implode()))[
        "pair"
    ]
    wanting = needs_vote(votes, rule, result=panel, threshold=confidence, cap=len(votes.item) + 2) & (
        panel.votes > 0
    )
    pairs = tables.pairs.with_columns(
        seen=times_asked(tables, people),
        answers=np.maximum(
            times_asked(tables, answered) - np.bincount(outdone, minlength=votes.items), panel.votes
        ),
        doubt=np.where(wanting, 1 - panel.confidence * panel.decided, -1),
    ).filter(~col("identical"))
    found = [pairs]
    if len(single := people.drop_nulls("response")):
        size, thumbs = len(tables.responses), answers_of(tables, single, [GOOD]).get(GOOD)
        counts = np.zeros((size, 2))
        if thumbs is not None:
            counts = tally(thumbs["response"].to_numpy(), thumbs["value"].to_numpy(), size, 2)
        sure = lead_chance(counts, leader(counts)[0])
        split = sure < confidence if rule == "posterior" else counts.all(axis=1)
        responses = tables.responses.with_columns(
            status=tables.items["status"].gather(tables.responses["item"]),
            seen=np.bincount(single["response"], minlength=size),
            answers=np.bincount(answered["response"].drop_nulls(), minlength=size),
            doubt=np.where(counts.any(axis=1) & split, 1 - sure, -1),
        )
        found.append(responses)
    at_first, at_a_time = _BATCHES[rule]
    more = (
        pl.when(col("answers") < at_first)
        .then(at_first - col("answers"))
        .otherwise(at_a_time * (col("doubt") >= 0))
    )
    return (
        pl.concat([*found, pl.DataFrame(schema={"response": pl.Int64})], how="diagonal")
        .filter(UNDECIDED_BY_LEAD, col("seen") > 0, more > 0)
        .sort("doubt", "item", descending=[True, False], maintain_order=True)
        .select("item", "pair", "response", more=more.cast(pl.Int64))
    )


def for_experts(tables: Tables) -> pl.DataFrame:
    """What someone passed on to an expert, and no one has answered in a later round."""
    counted = tables.judgments.filter(col("standing") == "counted")
    asked = counted.filter(col("abstain") == NEEDS_EXPERT, col("by") == "person")
    asked = asked.group_by("item", "pair", "response").agg(col("round").max())
    answers = counted.filter(col("abstain").is_null()).select("item", "pair", "response", "round")
    same = [
        col(f"{unit}_right").is_null() | col(unit).is_null() | (col(unit) == col(f"{unit}_right"))
        for unit in ("pair", "response")
    ]
    answered = asked.join(answers, on="item").filter(col("round_right") > col("round"), *same)
    waiting = asked.join(answered, on=["item", "pair", "response"], how="anti", nulls_equal=True)
    still_open = [
        pl.lit(frame.select(rule).to_series()).gather(col(unit)).fill_null(True)
        for unit, frame, rule in (
            ("item", tables.items, UNDECIDED_BY_LEAD),
            ("pair", tables.pairs, UNDECIDED_BY_LEAD),
            ("response", tables.responses, ~col("adjudicated")),
        )
    ]
    return waiting.filter(still_open).sort("item", "pair", "response").drop("round")


def contested(result: Consensus) -> pl.Series:
    """For each pair, whether model judges were asked, and one gave no verdict or two differ."""
    tables, verdicts = result.tables, result.model_verdicts
    split = verdicts.group_by("pair").agg(split=~col("firm").all() | (col("value").sign().n_unique() > 1))
    failed = times_asked(tables, counted_judgments(tables, "model").drop_nulls("abstain")) > 0
    found = tables.pairs["pair"].is_in(split.filter("split")["pair"].implode()) | pl.Series(failed)
    return found & ~tables.pairs["identical"]


def routing(result: Consensus) -> pl.DataFrame:
    """The open pairs that model judges or checks were asked about, and whether they `decided` each."""
    tables = result.tables
    ruled, judged = (
        col("pair").is_in(result.votes(source)["pair"].implode()) for source in ("check", "model")
    )
    asked = times_asked(
        tables, pl.concat([counted_judgments(tables, "check"), counted_judgments(tables, "model")])
    )
    decided = (
        pl.when(ruled)
        .then(pl.Series(result.majority("check").decided))
        .otherwise(judged & ~contested(result))
    )
    pairs = tables.pairs.with_columns(decided=decided).filter(
        pl.Series(asked > 0), ~col("identical"), UNDECIDED_BY_LEAD
    )
    return pairs.select("item", "pair", "decided")
