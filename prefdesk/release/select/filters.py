"""The filters. Each writes a `reason` for the candidates that it leaves out and that have none yet."""

from collections.abc import Mapping
from hashlib import sha256
from os.path import commonprefix
from typing import NamedTuple

import polars as pl
from polars import col

from prefdesk.aggregation.consensus import Consensus
from prefdesk.aggregation.responses import checkboxes_of
from prefdesk.aggregation.sources import DECIDERS, SOURCES
from prefdesk.errors import InputError
from prefdesk.options.exports import PAIR_FORMATS, TRAINING_FORMATS, ExportOptions
from prefdesk.records.types import Response, folded
from prefdesk.release.blocks import read_at, runs
from prefdesk.release.select.candidates import BAD, GIVEN, GOOD, NO_ONE, UNJUDGED, WON, judged_pairs
from prefdesk.study.tables.core import Tables
from prefdesk.study.tables.judgments import STANDINGS
from prefdesk.study.tables.slices import Where, items_within
from prefdesk.study.tables.source import lookup, numbered
from prefdesk.study.tables.status import MAY_LEAVE, STATUSES
from prefdesk.study.tables.text_stats import flat_text
from prefdesk.wording import listed

BYTES_PER_TOKEN = 4
USER_TURNS = "a response holds a user's turn"
PAST_LIMIT = "the responses differ only past the length limit"
ONLY_BY = {
    "adjudication": "labelled only by the lead",
    "people": "labelled only by people",
    "check": "labelled only by a check",
    "model": "labelled only by a model",
    "reference": "labelled only by a reference",
    "score": "labelled only by a source's score",
}
KEPT = col("reason").is_null()


def of(values: pl.Series, number: str | pl.Expr) -> pl.Expr:
    """The value that another table has for the row that a column names."""
    return pl.lit(values).gather(col(number) if isinstance(number, str) else number)


def explain(candidates: pl.DataFrame, *reasons: pl.Expr) -> pl.DataFrame:
    """Each of `reasons` is null for a candidate that it lets pass. The first that is not stands."""
    return candidates.with_columns(pl.coalesce("reason", *(each.cast(pl.Categorical) for each in reasons)))


def leave_out(candidates: pl.DataFrame, rules: Mapping[str, pl.Expr]) -> pl.DataFrame:
    return explain(candidates, *(pl.when(applies).then(pl.lit(reason)) for reason, applies in rules.items()))


class Withheld(NamedTuple):
    """For each item and each pair, why it stays behind in every format; null if it may leave."""

    items: pl.Series
    pairs: pl.Series

    @classmethod
    def of(cls, tables: Tables, where: Where) -> "Withheld":
        outside = ~items_within(tables, where)
        reason = (
            pl.when(~MAY_LEAVE)
            .then(col("status").replace_strict(STATUSES, return_dtype=pl.String))
            .when(of(outside, "item"))
            .then(pl.lit("outside the chosen slices"))
            .cast(pl.Categorical)
        )
        return cls(tables.items.select(reason).to_series(), tables.pairs.select(reason).to_series())


def by_status(candidates: pl.DataFrame, tables: Tables, withheld: Withheld) -> pl.DataFrame:
    rival = of(tables.responses["item"], "second")
    return explain(
        candidates, of(withheld.pairs, "pair"), of(withheld.items, "item"), of(withheld.items, rival)
    )


def deciders_of(tables: Tables, options: ExportOptions) -> frozenset[str]:
    """Whose labels may go out. An adjudication counts as the people's."""
    if options.labels:
        return frozenset([*options.labels, *(["adjudication"] if "people" in options.labels else [])])
    judged = tables.judgments.select(((col("standing") == "counted") & (col("by") == "person")).any()).item()
    people_only = options.format in TRAINING_FORMATS and judged
    return frozenset(ONLY_BY.keys() - ({"model", "check"} if people_only else set()))


def by_label(candidates: pl.DataFrame, tables: Tables, options: ExportOptions) -> pl.DataFrame:
    """Who decided, what they decided, and how surely."""
    voted = options.format != "kto" and options.pairs == "votes"
    allowed = deciders_of(tables, options)
    rules = {UNJUDGED: col("outcome") == UNJUDGED}
    rules |= {ONLY_BY[each]: col("decided_by") == each for each in ONLY_BY if each not in allowed}
    if unheard := [source for source, decider in SOURCES.items() if decider not in allowed]:
        unit = "pair" if voted else "item"
        judged = judged_pairs(tables) if voted else tables.judgments.filter(col("standing") == "counted")
        for source in unheard:
            theirs = col(unit).is_in(judged.filter(col("by") == source)[unit].implode())
            rules[ONLY_BY[SOURCES[source]]] |= (col("decided_by") == NO_ONE) & theirs
    order = [UNJUDGED, *(ONLY_BY.get(each) for each in (*DECIDERS, "score"))]
    candidates = leave_out(candidates, {reason: rules[reason] for reason in order if reason in rules})
    if not voted:
        candidates = _once_each(candidates, tables)
    if options.format in TRAINING_FORMATS:
        candidates = explain(
            candidates, pl.when(~col("outcome").is_in([WON, GOOD, BAD, GIVEN])).then("outcome")
        )
    # The lead's ruling stands above the votes, however few or divided they were.
    unruled = col("decided_by") != "adjudication"
    return leave_out(
        candidates,
        {
            f"fewer than {options.min_votes} votes": unruled & (col("votes") < options.min_votes),
            f"agreement below {options.min_agreement:g}": unruled
            & (col("agreement") < options.min_agreement),
            f"confidence below {options.min_confidence:g}": col("confidence") < options.min_confidence,
            f"strength below {options.min_strength:g}": col("strength") < options.min_strength,
        },
    )


def _once_each(candidates: pl.DataFrame, tables: Tables) -> pl.DataFrame:
    """Two items can hold the same response, each with its own score. The best-founded label stays."""
    texts = [of(tables.responses["text"], side) for side in ("first", "second")]
    same = pl.struct(
        prompt=of(tables.items["prompt"], "item"), low=pl.min_horizontal(texts), high=pl.max_horizontal(texts)
    )
    say = {decider: place for place, decider in enumerate((*DECIDERS, "score"))}
    again = (
        numbered(candidates, "row")
        .filter(KEPT, col("decided_by") != NO_ONE)
        .sort(col("decided_by").cast(pl.String).replace_strict(say), -col("votes"), maintain_order=True)
        .filter(~same.is_first_distinct())
    )
    return leave_out(candidates, {"labelled again in another item": _is_among(again)})


def _is_among(some: pl.DataFrame) -> pl.Expr:
    return pl.int_range(pl.len()).is_in(some["row"].implode())


def by_checkbox(candidates: pl.DataFrame, consensus: Consensus, options: ExportOptions) -> pl.DataFrame:
    rules = {}
    if "hard-rule" not in options.keep:
        rules["the winner breaks a hard rule"] = _has_tick(consensus.rule_breakers, "chosen")
    for asked in options.drop_ticked:
        outcomes = consensus.responses
        ticked = {
            box.name.removeprefix("checkbox:"): outcomes["response"].filter(box)
            for box in outcomes.select(col("^checkbox:.*$"))
        }
        known = checkboxes_of(consensus.tables.study).keys() | {key for key in ticked if len(ticked[key])}
        side, _, key = folded(asked).rpartition(":")
        if key not in known or side not in ("", "chosen", "rejected"):
            raise InputError(
                f"{asked!r} is not a checkbox, alone or after 'chosen:' or 'rejected:'. "
                f"The pack has {listed(sorted(known)) or 'none'}."
            )
        if key in ticked:
            rules[f"{key} is ticked on {f'the {side}' if side else 'a'} response"] = _has_tick(
                ticked[key], side
            )
    return leave_out(candidates, rules)


def _has_tick(responses: pl.Series, side: str) -> pl.Expr:
    on_chosen = (col("outcome") != BAD) & col("first").is_in(responses.implode())
    on_rejected = (col("outcome") != GOOD) & col("second").is_in(responses.implode())
    return {"chosen": on_chosen, "rejected": on_rejected}.get(side, on_chosen | on_rejected)


def leaving_votes(votes: pl.DataFrame, withheld: Withheld, options: ExportOptions) -> pl.DataFrame:
    """Votes with a `reason` where they stay behind, whatever becomes of the rest of their judgment."""
    outdated = (col("standing") == "outdated") & options.counted_only
    again = pl.when(outdated).then(pl.lit(STANDINGS["outdated"], pl.Categorical))
    return votes.with_columns(reason=pl.coalesce(of(withheld.pairs, "pair"), again))


def by_judgment(
    candidates: pl.DataFrame, tables: Tables, withheld: Withheld, options: ExportOptions
) -> pl.DataFrame:
    """For the formats whose rows are single judgments."""
    standing = of(tables.judgments["standing"], "judgment")
    raw = options.format == "votes" and not options.counted_only
    stays = standing != "withdrawn" if raw else standing == "counted"
    candidates = explain(
        candidates, pl.when(~stays).then(standing.replace_strict(STANDINGS, return_dtype=pl.String))
    )
    if options.format == "votes":
        votes = leaving_votes(tables.votes, withheld, options)
        some_leave = col("judgment").is_in(votes.filter(KEPT)["judgment"].implode())
        none = votes.filter(~some_leave, col("judgment").is_first_distinct())
        return explain(
            candidates, pl.lit(none["reason"].gather(lookup(candidates["judgment"], none["judgment"])))
        )
    notes = tables.note_stats
    if options.format == "sft":
        return leave_out(candidates, {"no rewrite": ~of(notes["rewrite"].fill_null(False), "judgment")})
    silent = (notes["rationale"].fill_null(0) == 0) & (tables.judgments["spans"] == 0)
    return leave_out(candidates, {"no rationale or marked span": of(silent, "judgment")})


def by_text(candidates: pl.DataFrame, tables: Tables, options: ExportOptions) -> pl.DataFrame:
    """Texts that a trainer would choke on or learn the wrong thing from."""

    def prompt(holds: pl.Expr) -> pl.Expr:
        return of(tables.prompt_stats.select(holds).to_series(), of(tables.items["prompt"], "item"))

    def a_response(holds: pl.Expr) -> pl.Expr:
        """Of the candidate's two, or for a judgment of its item's."""
        found = tables.response_stats.select(holds).to_series()
        in_item = col("item").is_in(tables.responses["item"].filter(found).implode())
        return (of(found, "first") | of(found, "second")).fill_null(in_item)

    roles = col("roles")
    rules = {"no prompt, or no response": prompt(roles == "") | a_response(roles == "")}
    if "user-turns" not in options.keep and options.format != "critique":
        rules[USER_TURNS] = a_response(roles.str.contains("u"))
    if options.strings:
        rich = prompt(col("tools") | col("rich")) | a_response(col("rich"))
        rules["tools or reasoning, which strings cannot hold"] = rich
    if options.format == "llamafactory":
        alternates = roles.str.contains("^s?([ut]a)*[ut]$")
        rules["the turns do not alternate, as LLaMA-Factory requires"] = prompt(~alternates)
    if options.format in ("llamafactory", "openai"):
        rules["a response is not one assistant message, as the format requires"] = a_response(roles != "a")
    return leave_out(candidates, rules)


def past_limit(candidates: pl.DataFrame, tables: Tables, options: ExportOptions) -> pl.Expr:
    """Whether a trainer that cuts at the limit would see two equal texts."""
    if options.format not in PAIR_FORMATS:
        return pl.lit(False)
    stats = tables.response_stats
    asked = of(tables.prompt_stats["bytes"], of(tables.items["prompt"], "item"))
    room = pl.lit(options.max_tokens * BYTES_PER_TOKEN, pl.Int64) - asked
    sizes = [of(stats["bytes"], side) for side in ("first", "second")]
    # Only where both responses reach the limit do their texts have to be compared.
    long = numbered(candidates, "row").with_columns(room=room, bytes=sizes[0] + sizes[1])
    alike: list[int] = []
    for run in runs(long.filter(KEPT, col("room").is_between(1, pl.min_horizontal(sizes)))):
        ones, others = (
            read_at(tables, stats["seq"].gather(run[side]), Response) for side in ("first", "second")
        )
        for row, left, (_, one), (_, other) in zip(run["row"], run["room"], ones, others, strict=True):
            shared = commonprefix([flat_text(each.messages)[:left] for each in (one, other)])  # noqa: RUF071
            alike += [row] * (len(shared.encode()) >= left)
    return (room <= 0) | _is_among(pl.DataFrame({"row": alike}, {"row": pl.Int64}))


def by_length(candidates: pl.DataFrame, tables: Tables, options: ExportOptions) -> pl.DataFrame:
    """Drop pairs by lot until the longer response wins exactly as often as the shorter."""
    length, responses, ids = tables.response_stats["length"], tables.responses, tables.items["id"]
    rows = (
        numbered(candidates, "row").filter(KEPT).with_columns(gap=of(length, "first") - of(length, "second"))
    )
    fewer, more = sorted((rows.filter(col("gap") > 0), rows.filter(col("gap") < 0)), key=len)
    rival = of(responses["item"], "second")
    names = more.select(
        of(ids, "item"),
        first=of(responses["index"], "first"),
        second=of(responses["index"], "second"),
        rival=pl.when(rival != col("item")).then(of(ids, rival)).otherwise(pl.lit("")),
    )
    lots = pl.Series([sha256(repr((options.seed, *each)).encode()).digest() for each in names.iter_rows()])
    surplus = more[lots.cast(pl.Binary).arg_sort()].slice(len(fewer))
    return leave_out(candidates, {"to balance longer and shorter winners": _is_among(surplus)})
