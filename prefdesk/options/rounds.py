"""What the lead asks of a round."""

from typing import Literal

from msgspec import Struct

from prefdesk.errors import InputError

Aim = Literal["new", "top-up", "again", "unsettled", "unanswered", "routed", "qualification", "sample"]
Container = Literal["pack", "csv", "xlsx"]
Slices = tuple[tuple[str, str], ...]

DEFAULT_OVERLAP = 2
DEFAULT_GOLD_PERCENT = 5
MAX_CHECK_PERCENT = 50


class Request(Struct, frozen=True, kw_only=True):
    """A round as it is asked for. Shares are percentages, and None leaves a choice to prefdesk."""

    to: tuple[str, ...] = ()
    open: bool = False
    container: Container = "pack"
    aim: Aim = "new"
    overlap: int | None = None
    limit: int | None = None
    where: Slices = ()
    items: tuple[str, ...] = ()
    gold: float | None = None
    repeat: float = 0
    experts: tuple[str, ...] = ()
    expert_slices: Slices = ()
    rule: Literal["posterior", "helpsteer"] = "posterior"
    confidence: float | None = None
    max_votes: int = 5
    unanswered_by: tuple[str, ...] = ()
    audit: float = 10
    pass_percent: float = 80
    seed: int | None = None

    def check(self) -> None:
        """Refuse a request that contradicts itself."""
        shares = self.gold or 0, self.repeat
        rules = (
            (self.to or self.experts or self.open, "Name the annotators, or make the assignment open."),
            (not self.open or not (self.to or self.experts), "An open assignment names no one."),
            (
                not self.open or self.aim != "unsettled",
                "Unsettled items must go to people who have not seen them, so name the annotators.",
            ),
            (
                not self.open or self.overlap in (None, 1),
                "An open assignment is one file, and its overlap is the number of people who answer it.",
            ),
            (self.overlap is None or self.overlap >= 1, "The overlap must be 1 or more."),
            (self.limit is None or self.limit >= 1, "The limit must be 1 or more."),
            (
                all(share >= 0 for share in shares) and sum(shares) <= MAX_CHECK_PERCENT,
                f"Gold and repeats together can be 0 to {MAX_CHECK_PERCENT}% of the tasks.",
            ),
            (self.experts or not self.expert_slices, "Slices for experts need the names of the experts."),
            (
                self.confidence is None or 0.5 < self.confidence < 1,
                "The confidence must lie between 0.5 and 1.",
            ),
            (self.max_votes >= 1, "The cap on an item's votes must be 1 or more."),
            (0 < self.audit <= 100, "The audit sample must be above 0% and at most 100%."),
            (1 <= self.pass_percent <= 100, "The pass mark must be 1 to 100%."),
        )
        for holds, refusal in rules:
            if not holds:
                raise InputError(refusal)
