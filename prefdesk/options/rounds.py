"""What the lead asks of a round."""

from collections.abc import Iterable
from math import inf
from typing import Annotated, Literal

from msgspec import Struct

from prefdesk.options.kinds import (
    EMPTY,
    Converted,
    Ids,
    Names,
    OneOf,
    OneSwitchOf,
    OptionError,
    Pairs,
    Percent,
    Share,
    SliceValues,
    Switch,
    Whole,
    Words,
    declared,
    not_applying,
    read_fields,
)

Aim = Literal["new", "top-up", "again", "unsettled", "unanswered", "routed", "qualification", "sample"]
Container = Literal["pack", "csv", "xlsx"]
Slices = tuple[tuple[str, str], ...]

DEFAULT_OVERLAP = 2
DEFAULT_GOLD_PERCENT = 5
MAX_CHECK_PERCENT = 50

_AIMS: dict[Aim, Switch] = {
    "new": Switch("", "Not assigned yet", ""),
    "unsettled": Switch("--unsettled", "Unsettled: need another vote", "Only items that need another vote."),
    "unanswered": Switch("--unanswered", "Unanswered tasks", "Reissue the tasks that have not come back."),
    "top-up": Switch(
        "--top-up", "Below the overlap", "Bring every item up to the overlap, assigned before or not."
    ),
    "again": Switch("--again", "All, again", "Issue every item afresh, also to those who have seen it."),
    "routed": Switch(
        "--routed", "Left open by LLM judges", "What LLM judges and checks left open, and an audit sample."
    ),
    "qualification": Switch(
        "--qualify", "Gold only: qualification", "A qualification round: gold only, the same for everyone."
    ),
    "sample": Switch("", "", ""),  # The lead's own pilot.
}


class Request(Struct, frozen=True, kw_only=True):
    """A round as it is asked for. None leaves a choice to prefdesk."""

    to: Annotated[Words, Names("--to", "Annotators", "The annotators.", unset="Names, with commas")] = EMPTY
    open: Annotated[
        bool, Switch("--open", "One file for anyone", "One file for anyone, which asks for a name.")
    ] = False
    container: Annotated[
        Container,
        OneOf(
            "--as",
            "Send as",
            "Packs for the app, or sheets for a vendor's own tools.",
            choices={"pack": "Packs, for this app", "csv": "CSV sheets", "xlsx": "Excel sheets"},
        ),
    ] = "pack"
    aim: Annotated[Aim, OneSwitchOf("Which items", "The items that the round takes.", _AIMS)] = "new"
    overlap: Annotated[
        int | None,
        Whole(
            "--overlap",
            "Overlap",
            f"Annotators for each item ({DEFAULT_OVERLAP}).",
            low=1,
            unset=f"{DEFAULT_OVERLAP} annotators an item",
            applies=("new", "top-up", "again", "routed", "sample"),
        ),
    ] = None
    limit: Annotated[
        int | None, Whole("--limit", "Item limit", "Issue at most this many items.", low=1, unset="All")
    ] = None
    where: Annotated[Pairs, SliceValues("--where", "Slice", "Only items in this slice.", unset="All")] = EMPTY
    items: Annotated[
        Converted[tuple[str, ...], str | Iterable[str | int]],
        Ids(
            "--items",
            "Item ids",
            "Only these items, by their own ids or the source's. @FILE reads one id a line.",
            unset="Ids with commas, or @file",
        ),
    ] = EMPTY
    gold: Annotated[
        float | None,
        Percent(
            "--gold",
            "Gold",
            f"Share of the tasks that are hidden gold items ({DEFAULT_GOLD_PERCENT}, where there is gold).",
            high=MAX_CHECK_PERCENT,
            unset=f"{DEFAULT_GOLD_PERCENT}%, if there is any",
        ),
    ] = None
    repeat: Annotated[
        float,
        Percent(
            "--repeat",
            "Repeats",
            "Share of the tasks that come again with sides swapped, to measure self-consistency.",
            high=MAX_CHECK_PERCENT,
        ),
    ] = 0
    experts: Annotated[
        Words,
        Names(
            "--experts",
            "Experts",
            "Those who get the items marked 'needs an expert'.",
            unset="Names, with commas",
        ),
    ] = EMPTY
    expert_slices: Annotated[
        Pairs,
        SliceValues("--expert-slice", "Expert slice", "A slice that only the experts get.", unset="None"),
    ] = EMPTY
    rule: Annotated[
        Literal["posterior", "helpsteer"],
        OneOf(
            "--rule",
            "Stopping rule",
            "What settles an item.",
            choices={"posterior": "Posterior", "helpsteer": "HelpSteer"},
            applies=("unsettled",),
        ),
    ] = "posterior"
    confidence: Annotated[
        float | None,
        Share(
            "--confidence",
            "Posterior",
            "The posterior probability that settles an item (0.6).",
            low=0.5,
            exclusive=True,
            metavar="P",
            unset="60%",
            applies=("unsettled",),
        ),
    ] = None
    max_votes: Annotated[
        int,
        Whole("--max-votes", "Maximum votes", "The most votes for one item.", low=1, applies=("unsettled",)),
    ] = 5
    unanswered_by: Annotated[
        Words,
        Names(
            "--from",
            "Unanswered by",
            "Only these annotators' tasks.",
            unset="Anyone",
            applies=("unanswered",),
        ),
    ] = EMPTY
    audit: Annotated[
        float,
        Percent(
            "--audit", "Audit sample", "Share of the decided items to audit.", high=100, applies=("routed",)
        ),
    ] = 10
    pass_percent: Annotated[
        float,
        Percent(
            "--pass-mark",
            "Pass mark",
            "The gold accuracy that passes.",
            low=1,
            high=100,
            applies=("qualification",),
        ),
    ] = 80
    seed: Annotated[
        int | None,
        Whole("--seed", "Seed", "Make the shuffle repeatable (default: random).", low=-inf, unset="Random"),
    ] = None

    def __post_init__(self) -> None:
        read_fields(self)
        option = declared(Request)
        for stray in not_applying(self, self.aim):
            if len(stray.applies) == 1:
                raise OptionError(
                    stray, " goes with ", *(_AIMS[aim] for aim in _AIMS if aim in stray.applies), "."
                )
            raise OptionError(
                _AIMS[self.aim], " sets how many annotators see an item. Leave out ", stray, "."
            )
        if not (self.to or self.experts or self.open):
            raise OptionError(
                "Name the annotators (",
                option["to"],
                "), or leave the round to anyone (",
                option["open"],
                ").",
            )
        if self.open and (self.to or self.experts):
            raise OptionError("An open assignment names no one.")
        if self.open and self.aim == "unsettled":
            raise OptionError(
                "Unsettled items must go to people who have not seen them, so name the annotators."
            )
        if self.open and self.overlap not in (None, 1):
            raise OptionError(
                "An open assignment is one file, and its overlap is the number of people who answer it."
            )
        if (self.gold or 0) + self.repeat > MAX_CHECK_PERCENT:
            raise OptionError(f"Gold and repeats together can be 0 to {MAX_CHECK_PERCENT}% of the tasks.")
        if self.expert_slices and not self.experts:
            raise OptionError("Slices for experts need the names of the experts.")
        if not self.audit:
            raise OptionError(option["audit"], " must be above 0%.")
