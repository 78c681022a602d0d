"""A release's counts, and what the lead should be told about them."""

from collections.abc import Iterable, Iterator, Sequence

import polars as pl
from msgspec import Struct
from polars import col

from prefdesk.errors import Advice, InputError, Remedy
from prefdesk.options.exports import JUDGMENT_FORMATS, PAIR_FORMATS, SPLITS, UNSPLIT, ExportOptions
from prefdesk.records.base import Id
from prefdesk.records.codec import short
from prefdesk.release.select.candidates import NO_ONE, UNJUDGED
from prefdesk.release.select.filters import KEPT, ONLY_BY, USER_TURNS
from prefdesk.release.select.scores import UNRATED, UNSCORED
from prefdesk.release.select.splits import BRIDGE
from prefdesk.study.tables.core import Tables
from prefdesk.study.tables.source import count_values
from prefdesk.study.tables.status import STATUSES
from prefdesk.wording import counted, listed

_UNITS = dict.fromkeys(JUDGMENT_FORMATS, "judgment") | {"kto": "response", "sqlite": "item"}
_WAYS_FORWARD = {
    UNJUDGED: Advice("Assign the items and merge the answers first."),
    UNRATED: Advice("KTO needs thumbs or ratings, since the better of two responses may still be bad."),
    UNSCORED: Advice("Rejection sampling needs ratings, or scores in the source file."),
    ONLY_BY["model"]: Advice(
        "Labels by an LLM judge alone are left out.", Remedy("To take them too", "--labels", value="all")
    ),
    ONLY_BY["check"]: Advice(
        "Labels by a check alone are left out.", Remedy("To take them too", "--labels", value="all")
    ),
    USER_TURNS: Advice(
        "Responses that hold a user's turn are left out.",
        Remedy("To keep them", "--keep", value="user-turns"),
    ),
    BRIDGE: Advice(
        "Prompts that tie two splits together are left out.", Remedy("To draw the splits afresh", "--resplit")
    ),
}


class Counts(Struct, frozen=True, kw_only=True):
    """Considered = kept + all that was left out, counted in pairs, responses, judgments or items."""

    unit: str
    considered: int
    kept: int
    left_out: dict[str, int]
    rows: dict[str, int]
    """By split. A ranking gathers several pairs into a row, and a judgment can imply several votes."""
    decided_by: dict[str, int]
    past_limit: int


def count(candidates: pl.DataFrame, row_splits: pl.Series, past_limit: int, options: ExportOptions) -> Counts:
    kept = candidates.filter(KEPT)
    return Counts(
        unit=_UNITS.get(options.format, "pair"),
        considered=len(candidates),
        kept=len(kept),
        left_out=dict(sorted(count_values(candidates["reason"]).items(), key=lambda entry: -entry[1])),
        rows=count_values(row_splits, (*SPLITS, UNSPLIT)),
        decided_by=count_values(kept.filter(col("decided_by") != NO_ONE)["decided_by"]),
        past_limit=past_limit,
    )


def notes_on(
    options: ExportOptions,
    counts: Counts,
    *,
    plain: bool,
    unheeded: Iterable[str],
    past_limit: Sequence[Id],
    pinned: int,
) -> Iterator[str]:
    for name in unheeded:
        yield f"The option {name.replace('_', '-')} does not apply to the format {options.format}."
    if refused := counts.left_out.get(STATUSES["restricted"]):
        yield f"Refused {counted(refused, counts.unit)} whose licence or consent forbids a release."
    if by_model := counts.decided_by.get("model"):
        yield f"Model-labelled: {counted(by_model, counts.unit)}."
    if options.strings and not plain:
        yield "Some rows have several messages, so all strings are transcripts with Human: and Assistant:."
    if past_limit:
        yield Advice(
            f"In {counted(len(past_limit), 'pair')} ({listed(map(short, past_limit), 3)}) the responses "
            f"differ only after about {options.max_tokens:,} tokens, so a trainer that truncates there sees "
            "no difference. Raise the trainer's max_length.",
            Remedy("To leave them out", "--drop-past-limit"),
        )
    yield from (way for reason, way in _WAYS_FORWARD.items() if way.remedies and reason in counts.left_out)
    if pinned:
        yield f"An earlier release fixed the split of {counted(pinned, 'item')}."
    for split, share in zip(SPLITS, options.shares or (), strict=False):
        found = 100 * counts.rows.get(split, 0) / max(sum(counts.rows.values()), 1)
        if counts.rows and (abs(found - share) > 10 or (share and not found)):
            yield (
                f"The {split} split has {found:.0f}% of the rows, not {share}%, "
                "because clusters stay whole and released items stay where they were."
            )


def no_rows_error(tables: Tables, options: ExportOptions, counts: Counts) -> InputError:
    reasons = "; ".join(f"{reason}: {number:,}" for reason, number in counts.left_out.items())
    cause = (
        f"of {counted(counts.considered, counts.unit)}, none is left ({reasons})."
        if counts.considered
        else f"the pack holds no {counts.unit}s."
    )
    ways = [_WAYS_FORWARD[reason] for reason in counts.left_out if reason in _WAYS_FORWARD]
    if options.format in PAIR_FORMATS and options.pairs == "votes":
        standing = pl.lit(tables.judgments["standing"]).gather(col("judgment"))
        marked = set(tables.marks.filter(standing == "counted")["kind"].unique())
        if "rating" in marked or tables.listings["scored"].any():
            sample = Remedy("To make pairs of them", "--pairs", value="best-worst")
            ways.insert(0, Advice("The pack has ratings or scores.", sample))
        elif "good" in marked:
            ways.append(Advice("Good or bad on single responses goes out in the format kto."))
    return InputError(
        " ".join([f"There are no {options.format} rows to write: {cause}", *(way.cause for way in ways)]),
        *dict.fromkeys(remedy for way in ways for remedy in way.remedies),
    )
