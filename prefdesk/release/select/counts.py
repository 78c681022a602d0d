"""A release's counts, and what the lead should be told about them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from msgspec import Struct

from prefdesk.options.exports import JUDGMENT_FORMATS, PAIR_FORMATS, SPLITS, UNSPLIT, ExportOptions
from prefdesk.records.base import Id
from prefdesk.records.codec import short
from prefdesk.release.privacy.allow_list import RESTRICTED
from prefdesk.release.select.candidates import NO_ONE, UNJUDGED, Pick
from prefdesk.release.select.filters import ONLY_BY, USER_TURNS, Sieve
from prefdesk.release.select.scores import UNRATED, UNSCORED
from prefdesk.release.select.splits import BRIDGE
from prefdesk.release.select.text_stats import Outline
from prefdesk.study.study import Study
from prefdesk.wording import counted, listed


class Counts(Struct, frozen=True, kw_only=True):
    """Considered = kept + all that was left out, counted in pairs, responses or judgments."""

    unit: str
    considered: int
    kept: int
    left_out: dict[str, int]
    rows: dict[str, int]
    """By split. A ranking gathers several pairs into a row, and a judgment can imply several votes."""
    decided_by: dict[str, int]
    past_limit: int


def count(
    study: Study,
    options: ExportOptions,
    sieve: Sieve,
    picks: list[Pick],
    placed: Mapping[Id, str],
    past_limit: int,
) -> Counts:
    row_items = [pick.item for pick in picks]
    rows = Counter(map(placed.__getitem__, set(row_items) if options.format == "ranking" else row_items))
    for pick in picks if options.format == "votes" else ():
        if pick.entry and (responses := len(study.items[pick.item].responses)) > 2:
            rows[placed[pick.item]] += len(pick.entry.judgment.verdict.pairs(responses)[1:])
    deciders = Counter(pick.decided_by for pick in picks if pick.decided_by != NO_ONE)
    return Counts(
        unit=_UNITS.get(options.format, "pair"),
        considered=sieve.considered,
        kept=len(picks),
        left_out=dict(sorted(sieve.left_out.items(), key=lambda entry: (-entry[1], entry[0]))),
        rows={split: rows[split] for split in (*SPLITS, UNSPLIT) if rows[split]},
        decided_by=dict(sorted(deciders.items())),
        past_limit=past_limit,
    )


_UNITS = dict.fromkeys(JUDGMENT_FORMATS, "judgment") | {"kto": "response"}
_WAYS_FORWARD = {
    UNJUDGED: "Assign the items and merge the answers first.",
    UNRATED: "KTO needs thumbs or ratings, since the better of two responses may still be bad.",
    UNSCORED: "Rejection sampling needs ratings, or scores in the source file.",
    USER_TURNS: "To keep responses that hold a user's turn, say so (--keep user-turns).",
    ONLY_BY["model"]: "To take the models' labels too, name them (--labels all).",
    ONLY_BY["check"]: "To take the checks' labels too, name them (--labels all).",
    BRIDGE: "Prompts that tie two splits together stay out until the splits are drawn afresh (--resplit).",
}


def notes_on(
    options: ExportOptions,
    counts: Counts,
    outline: Outline,
    unheeded: Iterable[str],
    past_limit: Sequence[Id],
    pinned: int,
) -> Iterator[str]:
    for name in unheeded:
        yield f"The option {name.replace('_', '-')} does not apply to the format {options.format}."
    if refused := counts.left_out.get(RESTRICTED):
        yield f"Refused {counted(refused, counts.unit)} whose licence or consent forbids a release."
    if by_model := counts.decided_by.get("model"):
        yield f"Model-labelled: {counted(by_model, counts.unit)}."
    if options.strings and not outline.plain:
        yield "Some rows have several messages, so all strings are transcripts with Human: and Assistant:."
    if past_limit:
        yield (
            f"In {counted(len(past_limit), 'pair')} ({listed(map(short, past_limit), 3)}) the responses "
            f"differ only after about {options.max_tokens:,} tokens, so a trainer that cuts there sees no "
            "difference. Raise the trainer's max_length, or leave them out (--drop-past-limit)."
        )
    for reason in (ONLY_BY["model"], ONLY_BY["check"], USER_TURNS, BRIDGE):
        if reason in counts.left_out:
            yield _WAYS_FORWARD[reason]
    if pinned:
        yield f"An earlier release fixed the split of {counted(pinned, 'item')}."
    for split, share in zip(SPLITS, options.shares or (0, 0, 0), strict=True):
        found = 100 * counts.rows.get(split, 0) / max(sum(counts.rows.values()), 1)
        if counts.rows and (abs(found - share) > 10 or (share and not found)):
            yield (
                f"The {split} split has {found:.0f}% of the rows, not {share}%, "
                "because clusters stay whole and released items stay where they were."
            )


def why_empty(study: Study, options: ExportOptions, counts: Counts) -> str:
    """The message for a release that would have no rows."""
    if counts.considered:
        reasons = "; ".join(f"{reason}: {number:,}" for reason, number in counts.left_out.items())
        cause = f"of {counted(counts.considered, counts.unit)}, none is left ({reasons})."
    else:
        cause = f"the pack holds no {counts.unit}s."
    ways = [_WAYS_FORWARD[reason] for reason in counts.left_out if reason in _WAYS_FORWARD]
    if options.format in PAIR_FORMATS and options.pairs == "votes":
        if any(each.scores for each in study.listings.values()) or any(
            e.judgment.ratings for e in study.ledger.counted
        ):
            ways.insert(0, "The pack has ratings or scores, which can give pairs (--pairs best-worst).")
        elif any(entry.judgment.verdict.good is not None for entry in study.ledger.counted):
            ways.append("Good or bad on single responses goes out in the format kto.")
    return " ".join([f"There are no {options.format} rows to write: {cause}", *ways])
