"""What the lead asks of a release: its format, its filters, its splits, and which private fields it has."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Any, Literal, get_args

from msgspec import Struct

from prefdesk.options.kinds import (
    EMPTY,
    Converted,
    NameSet,
    OneOf,
    OptionError,
    Pairs,
    Share,
    SliceValues,
    Splits,
    Switch,
    Text,
    Texts,
    Whole,
    Words,
    declared,
    not_applying,
    read_fields,
)
from prefdesk.records.base import MAX_SAFE_INTEGER

FormatName = Literal[
    "dpo",
    "reward",
    "kto",
    "ranking",
    "sft",
    "critique",
    "llamafactory",
    "openai",
    "consensus",
    "votes",
    "sqlite",
]
Container = Literal["jsonl", "parquet", "csv", "sqlite"]
Decider = Literal["adjudication", "people", "check", "model", "reference", "score"]
Pairing = Literal["votes", "best-worst", "best-random", "all-scored"]
Keepable = Literal["hard-rule", "user-turns"]
Extra = Literal["rationales", "rewrites", "guideline", "source-ids"]

FORMAT_NAMES: tuple[FormatName, ...] = get_args(FormatName)
SPLITS = ("train", "validation", "test")
UNSPLIT = "all"

PAIR_FORMATS = frozenset({"dpo", "reward", "ranking", "llamafactory", "openai"})
"""Formats that train on one response against another."""
TRAINING_FORMATS = PAIR_FORMATS | {"kto", "sft", "critique"}
JUDGMENT_FORMATS = frozenset({"votes", "sft", "critique"})
STRING_FORMATS = frozenset({"dpo", "reward", "kto", "ranking", "sft", "critique"})
_VOTED = PAIR_FORMATS | {"kto", "consensus"}

_FORMATS: dict[FormatName, str] = {
    "dpo": "DPO",
    "reward": "Reward modelling",
    "kto": "KTO",
    "ranking": "Rankings",
    "sft": "SFT",
    "critique": "Critiques",
    "llamafactory": "LLaMA-Factory",
    "openai": "OpenAI",
    "consensus": "Consensus labels",
    "votes": "Raw votes",
    "sqlite": "SQLite database",
}
_METHODS = {
    "model": "Weighted by reliability",
    "majority": "Majority vote",
    "mean": "Mean strength",
    "helpsteer": "HelpSteer",
    "dawid-skene": "Dawid-Skene",
}
_PAIRINGS: dict[Pairing, str] = {
    "votes": "Votes",
    "best-worst": "Best and worst score",
    "best-random": "Best score and a random one",
    "all-scored": "All scores",
}
_DECIDERS: dict[Decider, str] = {
    "adjudication": "Adjudications",
    "people": "Annotators",
    "check": "Rule-based checks",
    "model": "LLM judges",
    "reference": "Reference labels",
    "score": "Scores",
}
_KEEPABLE: dict[Keepable, str] = {
    "hard-rule": "Winners that break a hard rule",
    "user-turns": "Responses that hold a user turn",
}
_EXTRAS: dict[Extra, str] = {
    "rationales": "Rationales",
    "rewrites": "Rewrites",
    "guideline": "The guideline",
    "source-ids": "Source ids",
}
_SHARES: Any = (90, 5, 5)
_SPLITS = {_SHARES: "90/5/5", (80, 10, 10): "80/10/10", (90, 0, 10): "90/0/10", None: "No splits"}


class ExportOptions(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Everything that decides a release's rows. The same pack and options give the same bytes."""

    format: Annotated[FormatName, OneOf("--format", "Format", "The rows to write.", choices=_FORMATS)] = "dpo"
    method: Annotated[
        str, OneOf("--method", "Consensus", "How votes are aggregated into a label.", choices=_METHODS)
    ] = "model"
    pairs: Annotated[
        Pairing,
        OneOf(
            "--pairs",
            "Pairs from",
            "Take pairs from votes, or by rejection sampling on ratings or scores.",
            choices=_PAIRINGS,
            applies=PAIR_FORMATS,
        ),
    ] = "votes"
    rating: Annotated[
        str,
        Text(
            "--rating",
            "Score",
            "The Likert rating that scores a response. By default the rubric's weighted score.",
            metavar="KEY",
            unset="The rubric's own",
            applies=PAIR_FORMATS | {"kto"},
        ),
    ] = ""
    good_from: Annotated[
        float,
        Share("--good-from", "Good from", "For kto: where on its scale a rating is good.", applies={"kto"}),
    ] = 0.6
    bad_up_to: Annotated[
        float,
        Share("--bad-up-to", "Bad up to", "For kto: where on its scale a rating is bad.", applies={"kto"}),
    ] = 0.4

    labels: Annotated[
        Converted[tuple[Decider, ...], str | Iterable[str]],
        NameSet(
            "--labels",
            "Label sources",
            "Label sources. By default all, less LLM judges and checks once annotators have judged.",
            choices=_DECIDERS,
        ),
    ] = EMPTY
    min_votes: Annotated[
        int, Whole("--min-votes", "Minimum votes", "Minimum number of votes.", unset="Any", applies=_VOTED)
    ] = 0
    min_strength: Annotated[
        float,
        Share(
            "--min-strength",
            "Minimum strength",
            "Minimum preference strength, as a share of the scale.",
            unset="Any",
            applies=_VOTED - {"kto"},
        ),
    ] = 0.0
    min_agreement: Annotated[
        float,
        Share(
            "--min-agreement",
            "Minimum agreement",
            "Minimum share of the votes for the winner.",
            unset="Any",
            applies=_VOTED,
        ),
    ] = 0.0
    min_confidence: Annotated[
        float,
        Share(
            "--min-confidence",
            "Minimum confidence",
            "Minimum posterior probability that the label is right.",
            unset="Any",
            applies=_VOTED,
        ),
    ] = 0.0
    where: Annotated[Pairs, SliceValues("--where", "Slice", "Only items in this slice.", unset="All")] = EMPTY
    drop_ticked: Annotated[
        Words,
        NameSet(
            "--drop-ticked",
            "Drop if ticked",
            "Leave out rows with this checkbox, such as unsafe or rejected:unsafe.",
            metavar="[SIDE:]KEY",
            unset="Nothing",
            applies=PAIR_FORMATS | {"kto"},
        ),
    ] = EMPTY
    balance_length: Annotated[
        bool,
        Switch(
            "--balance-length",
            "Balance length bias",
            "Let longer and shorter responses win equally often.",
            applies=PAIR_FORMATS,
        ),
    ] = False
    max_tokens: Annotated[int, Whole("--max-tokens", "Token limit", "The trainer's length limit.", low=1)] = (
        1024
    )
    drop_past_limit: Annotated[
        bool,
        Switch(
            "--drop-past-limit",
            "Drop pairs that differ only past the limit",
            "Leave out pairs that differ only past the trainer's length limit.",
            applies=PAIR_FORMATS,
        ),
    ] = False
    keep: Annotated[
        Converted[tuple[Keepable, ...], str | Iterable[str]],
        NameSet("--keep", "Also keep", "Keep rows that are left out by default.", choices=_KEEPABLE),
    ] = EMPTY
    counted_only: Annotated[
        bool,
        Switch(
            "--counted-only",
            "Only votes that count",
            "For votes and sqlite: only those that count.",
            applies={"votes", "sqlite"},
        ),
    ] = False

    shares: Annotated[
        Converted[tuple[int, int, int] | None, str | Sequence[int] | None],
        Splits(
            "--split",
            "Train/val/test",
            "Train, validation and test in per cent.",
            metavar="90/5/5",
            choices=_SPLITS,
        ),
    ] = _SHARES
    by_source: Annotated[
        bool, Switch("--by-source", "Split by source", "Keep each source within one split.")
    ] = False
    resplit: Annotated[
        bool, Switch("--resplit", "Draw new splits", "Draw new splits, whatever earlier releases did.")
    ] = False
    seed: Annotated[
        int, Whole("--seed", "Seed", "The seed for splits, sampling and balancing.", high=MAX_SAFE_INTEGER)
    ] = 0

    strings: Annotated[
        bool,
        Switch(
            "--strings",
            "Strings in place of messages",
            "Write strings in place of lists of messages.",
            applies=STRING_FORMATS,
        ),
    ] = False
    bare: Annotated[
        bool,
        Switch(
            "--bare",
            "Only the trainer's columns",
            "Write only the columns that the trainer reads.",
            applies=TRAINING_FORMATS,
        ),
    ] = False
    include: Annotated[
        Converted[tuple[Extra, ...], str | Iterable[str]],
        NameSet(
            "--include",
            "Also export these private fields",
            "Also export these private fields.",
            choices=_EXTRAS,
        ),
    ] = EMPTY
    columns: Annotated[
        Words, Texts("--column", "Extra column", "Also export this column of the source files.", unset="None")
    ] = EMPTY
    without_sources: Annotated[
        bool,
        Switch(
            "--without-sources",
            "Accept items with no known source",
            "Accept items that came from blinded packs alone.",
        ),
    ] = False

    def __post_init__(self) -> None:
        read_fields(self)
        if self.bad_up_to >= self.good_from:
            option = declared(ExportOptions)
            raise OptionError(option["bad_up_to"], " must lie below ", option["good_from"], ".")

    def unheeded(self) -> dict[str, Any]:
        """The options that were set and mean nothing to the format, each with its default."""
        return {option.name: option.default for option in not_applying(self, self.format)}
