"""A card of figures and flags for each person."""

from collections.abc import Mapping

import numpy as np
import polars as pl
from msgspec import Struct
from msgspec.structs import asdict
from polars import col

from prefdesk import stats
from prefdesk.records.base import Key
from prefdesk.reporting.sample import ABSTAINED, Sample, shares
from prefdesk.stats import Fault
from prefdesk.stats.annotators import AnnotatorFigures
from prefdesk.stats.arrays import Ints
from prefdesk.study.tables.core import Tables
from prefdesk.study.tables.judgments import ANONYMOUS

# Shorter rationales, such as "A is correct", repeat without being pasted.
SHORTEST_PASTE = 25


class Flag(Struct, frozen=True):
    kind: Fault
    p: float
    evidence: str
    partner: str | None
    """For copied votes, the other annotator, unless they are outside the report."""


class Card(AnnotatorFigures, frozen=True):
    annotator: str
    key: Key
    judgments: int
    flags: list[Flag]


def annotators_section(sample: Sample, spellings: Mapping[Key, Key] | None = None) -> list[Card]:
    """Flagged people first, then by name. Votes outside the sample still serve as the others' votes.

    `spellings` says under which of their aliases people are to appear.
    """
    tables, named = sample.tables, len(sample.tables.people)
    mine = sample.judgments.filter(col("person") != ANONYMOUS)
    if mine.is_empty():
        return []
    # A person's work outside the sample stands as someone else's.
    outside = (col("person") != ANONYMOUS) & ~col("judgment").is_in(mine["judgment"].implode())
    apart = (col("person") + named * outside).alias("person")
    labels, judgments = sample.whole.labels.with_columns(apart), sample.whole.judgments.with_columns(apart)
    notes, rows = tables.note_stats, labels["judgment"]
    rationale = notes.select(
        pl.when(col("plain_length") >= SHORTEST_PASTE).then("plain_hash").rank("dense")
    ).to_series()
    cards = stats.annotator_cards(
        sample.arrays(labels, lengths=True),
        annotators=named,
        judgment=labels["row"],
        order=tables.judgments["time"].replace(0, None).gather(rows).cast(pl.Float64),
        seconds=tables.judgments["active_ms"].replace(0, None).gather(rows) / 1000,
        reading=_reading(tables).gather(rows),
        rationale=(rationale.cast(pl.Int64).fill_null(0) - 1).gather(rows),
        repeats=_repeats(sample.whole, apart),
        abstained=judgments.filter(ABSTAINED)["person"],
    )
    gold = shares(mine, "gold_score", "person", named)
    counts = dict(mine["person"].value_counts().iter_rows())
    keys = [(spellings or {}).get(key, key) for key in tables.people]
    names = {number: sample.study.name_of(keys[number]) for number in sorted(counts)}
    found = []
    for number, name in names.items():
        flags = [
            Flag(flag.kind, flag.p, flag.evidence, names.get(flag.partner)) for flag in cards[number].flags
        ]
        own = {
            "annotator": name,
            "key": keys[number],
            "judgments": counts[number],
            "gold": gold[number],
            "flags": flags,
        }
        found.append(Card(**asdict(cards[number]) | own))
    return sorted(found, key=lambda card: (not card.flags, card.annotator))


def _reading(tables: Tables) -> pl.Series:
    """For each judgment, the characters of the responses that it is on."""
    length, judgments = tables.response_stats["length"].cast(pl.Int64), tables.judgments
    of_item = pl.Series(np.bincount(tables.responses["item"], length, len(tables.items)))
    of_pair = length.gather(tables.pairs["first_response"]) + length.gather(tables.pairs["second_response"])
    amounts = {"response": length, "pair": of_pair, "item": of_item}
    return judgments.select(
        pl.coalesce(pl.lit(each).gather(col(unit)) for unit, each in amounts.items())
    ).to_series()


def _repeats(whole: Sample, person: pl.Expr) -> tuple[Ints, Ints, Ints]:
    """Annotator, counted answer and other answer, for planned repeats and for items twice in one's files."""
    in_files = col("standing").is_in(["duplicate", "conflict"]) & (col("round") == 0)
    again = whole.tables.judgments.filter(
        col("by") == "person", col("person") != ANONYMOUS, (col("standing") == "repeat") | in_files
    )
    good = col("good").cast(pl.Int64).alias("value")
    on_pairs = whole.tables.votes.join(again, on="judgment", how="semi", maintain_order="left").join(
        whole.votes.filter(~col("identical")), on=["person", "pair"], suffix="_first", maintain_order="left"
    )
    on_responses = (
        again.drop_nulls("good")
        .select("judgment", "person", "response", good)
        .join(
            whole.judgments.drop_nulls("good").select("judgment", "person", "response", good),
            on=["person", "response"],
            suffix="_first",
            maintain_order="left",
        )
    )
    columns = col("judgment_first").alias("judgment"), "person", "value_first", "value"
    both = pl.concat([on_pairs.select(columns), on_responses.select(columns)])
    annotator, first, second = both.select(person, "value_first", "value").to_numpy().T
    return annotator, first, second
