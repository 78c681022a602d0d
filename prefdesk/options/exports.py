"""What the lead asks of a release: its format, its filters, its splits, and what else may leave the lab."""

from typing import Annotated, Literal, get_args

import msgspec
from msgspec import Meta, Struct

from prefdesk.errors import InputError
from prefdesk.records.base import MAX_SAFE_INTEGER

FormatName = Literal[
    "dpo", "reward", "kto", "ranking", "sft", "critique", "llamafactory", "openai", "consensus", "votes"
]
Container = Literal["jsonl", "parquet", "csv"]
Decider = Literal["adjudication", "people", "check", "model", "reference", "score"]
Pairing = Literal["votes", "best-worst", "best-random", "all-scored"]
Keepable = Literal["hard-rule", "user-turns"]
Extra = Literal["rationales", "rewrites", "guideline", "source-ids"]
Share = Annotated[float, Meta(ge=0, le=1)]
Percent = Annotated[int, Meta(ge=0, le=100)]

SPLITS = ("train", "validation", "test")
UNSPLIT = "all"

PAIR_FORMATS = frozenset({"dpo", "reward", "ranking", "llamafactory", "openai"})
"""Formats that train on one response against another."""
TRAINING_FORMATS = PAIR_FORMATS | {"kto", "sft", "critique"}
JUDGMENT_FORMATS = frozenset({"votes", "sft", "critique"})
STRING_FORMATS = frozenset({"dpo", "reward", "kto", "ranking", "sft", "critique"})
_VOTED = PAIR_FORMATS | {"kto", "consensus"}
# The options that only some formats heed.
_HEEDED_BY = {
    "pairs": PAIR_FORMATS,
    "rating": PAIR_FORMATS | {"kto"},
    "good_from": {"kto"},
    "bad_up_to": {"kto"},
    "min_votes": _VOTED,
    "min_strength": _VOTED - {"kto"},
    "min_agreement": _VOTED,
    "min_confidence": _VOTED,
    "drop_ticked": PAIR_FORMATS | {"kto"},
    "balance_length": PAIR_FORMATS,
    "drop_past_limit": PAIR_FORMATS,
    "counted_only": {"votes"},
    "strings": STRING_FORMATS,
    "bare": TRAINING_FORMATS,
}


class ExportOptions(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Everything that decides a release's rows. The same pack and options give the same bytes."""

    format: FormatName = "dpo"
    method: str = "model"
    """How votes become a consensus."""
    pairs: Pairing = "votes"
    """Where pairs come from: the consensus of votes, or rejection sampling on ratings or scores."""
    rating: str = ""
    """The rating that scores a response. By default the rubric's weighted score, or its first rating."""
    good_from: Share = 0.6
    bad_up_to: Share = 0.4

    labels: tuple[Decider, ...] = ()
    """Whose labels to take. By default everyone's, less models' and checks' once people have judged."""
    min_votes: Annotated[int, Meta(ge=0)] = 0
    min_strength: Share = 0.0
    min_agreement: Share = 0.0
    min_confidence: Share = 0.0
    where: tuple[tuple[str, str], ...] = ()
    """Slice and value. An item needs one of the values given for each slice."""
    drop_ticked: tuple[str, ...] = ()
    """Checkboxes, as `unsafe`, `chosen:unsafe` or `rejected:unsafe`."""
    balance_length: bool = False
    max_tokens: Annotated[int, Meta(ge=1)] = 1024
    drop_past_limit: bool = False
    keep: tuple[Keepable, ...] = ()
    counted_only: bool = False

    shares: tuple[Percent, Percent, Percent] | None = (90, 5, 5)
    """Train, validation and test in per cent; None for no splits."""
    by_source: bool = False
    resplit: bool = False
    seed: Annotated[int, Meta(ge=0, le=MAX_SAFE_INTEGER)] = 0

    strings: bool = False
    bare: bool = False
    include: tuple[Extra, ...] = ()
    columns: tuple[str, ...] = ()
    """Extra columns of the source files that may leave, beside the standard slices."""
    without_sources: bool = False
    """Acknowledges items that came from blinded packs alone."""

    def checked(self) -> "ExportOptions":
        """These options with every value in range, whoever built them."""
        try:
            options = msgspec.convert(msgspec.to_builtins(self), ExportOptions)
        except msgspec.ValidationError as error:
            raise InputError(f"An option is not valid: {error}.") from error
        if options.shares is not None and sum(options.shares) != 100:
            raise InputError(f"The splits' shares add up to {sum(options.shares)}%. Make them 100%.")
        if options.bad_up_to >= options.good_from:
            raise InputError("The score up to which a response is bad must lie below the one for good.")
        return options

    def unheeded(self) -> dict[str, object]:
        """The options that were set and mean nothing to the format, each with its default."""
        usual = msgspec.structs.asdict(ExportOptions())
        idle = (name for name, formats in _HEEDED_BY.items() if self.format not in formats)
        return {name: usual[name] for name in idle if getattr(self, name) != usual[name]}


FORMAT_NAMES: tuple[FormatName, ...] = get_args(FormatName)
