"""An answer as it stands on screen, what keeps it from being saved, and its way to and from a judgment."""

import secrets
from collections.abc import Iterator
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from prefdesk.records.base import Id
from prefdesk.records.codec import record_id
from prefdesk.records.rubric import Form
from prefdesk.records.types import Judgment, Note, Span, Task
from prefdesk.records.verdict import Verdict
from prefdesk.records.words import LETTERS as SMALL_LETTERS

LETTERS = SMALL_LETTERS.upper()
CONFIDENCE = ("unsure", "fairly sure", "certain")
NO_VERDICT = Verdict()

_ASK_FOR = {
    "pair": "Choose which response is better.",
    "best": "Choose the best response.",
    "single": "Say whether the response is good or bad.",
}


class Draft(Struct, omit_defaults=True):
    """An answer in the making. All that is given per response is by place on the screen.

    `ranks` holds a ranking while it is built, with 0 for a response that has no rank yet.
    """

    ranks: list[int]
    checked: list[set[str]]
    ratings: list[dict[str, int]]
    read_to_end: list[bool]
    verdict: Verdict = NO_VERDICT
    spans: tuple[Span, ...] = ()
    confidence: int = 0
    rationale: str = ""
    rewrite: str = ""
    rewritten: int | None = None
    active_ms: int = 0

    @classmethod
    def blank(cls, responses: int) -> Self:
        places = range(responses)
        return cls([0] * responses, [set() for _ in places], [{} for _ in places], [False] * responses)

    def says_the_same(self, other: "Draft") -> bool:
        """Whether the two differ at most in what the app measures by itself."""
        return replace(self, active_ms=other.active_ms, read_to_end=other.read_to_end) == other

    def choose(self, verdict: Verdict) -> None:
        self.verdict = verdict
        self.ranks = list(verdict.ranks) or [0] * len(self.ranks)

    def rank(self, place: int, rank: int) -> None:
        """Give one response a rank, or none with 0. Equal ranks are a tie, and gaps mean nothing."""
        self.ranks[place] = rank
        used = sorted(set(self.ranks))
        complete = all(self.ranks)
        self.verdict = Verdict(ranks=tuple(used.index(each) + 1 for each in self.ranks) if complete else ())

    def mark(self, span: Span) -> None:
        """Add a span, in place of any that it overlaps."""
        self.unmark(span)
        self.spans = (*self.spans, span)

    def unmark(self, span: Span) -> None:
        self.spans = tuple(
            kept
            for kept in self.spans
            if (kept.response, kept.message) != (span.response, span.message)
            or kept.end <= span.start
            or kept.start >= span.end
        )

    def best_places(self) -> list[int]:
        """The responses that the verdict puts below no other."""
        beaten = {loser for _, loser in self._wins()}
        return [place for place in range(len(self.ranks)) if place not in beaten]

    def place_to_rewrite(self, wanted: int) -> int | None:
        """The response that a rewrite is of: the better one, and `wanted` where that is among the best."""
        if self.rewritten is not None:
            return self.rewritten
        if len(self.ranks) > 1 and not self.verdict.pairs(len(self.ranks)):
            return None
        best = self.best_places()
        return wanted if wanted in best else best[0]

    def place_to_rate(self, form: Form) -> int | None:
        """Once there is a verdict, the first response that still lacks a rating."""
        if self.verdict == NO_VERDICT or self.verdict.abstain:
            return None
        asked = {rating.key for rating in form.ratings}
        return next((place for place, given in enumerate(self.ratings) if asked - given.keys()), None)

    def blocker(self, form: Form) -> str:
        """The first thing that keeps this answer from being saved; empty if nothing does."""
        return "" if self.verdict.abstain else self.contradiction(form) or next(self._gaps(form), "")

    def contradiction(self, form: Form) -> str:
        """How the verdict goes against a hard rule or the rewrite; empty if it does not."""
        hard = [box for box in form.checkboxes if box.hard]
        broken = [next((box.label for box in hard if box.key in keys), "") for keys in self.checked]
        if self.verdict.good and broken[0]:
            return f"The response breaks a hard rule ({broken[0]}), so it cannot be good."
        for winner, loser in self._wins():
            if broken[winner] and not broken[loser]:
                return (
                    f"{LETTERS[winner]} breaks a hard rule ({broken[winner]}), "
                    f"so it cannot beat {LETTERS[loser]}."
                )
        if self.rewritten is not None and self.rewritten not in self.best_places():
            letter = LETTERS[self.rewritten]
            return f"You rewrote {letter}, but prefer another. Open the rewrite (E) and choose Discard."
        return ""

    def needs_rationale(self, form: Form) -> bool:
        strong = form.rationale == "strong" and form.is_strong(self.verdict.strength or 0)
        return (strong or form.rationale == "required") and not self.verdict.abstain

    def _wins(self) -> list[tuple[int, int]]:
        votes = self.verdict.pairs(len(self.ranks))
        return [(a, b) if strength < 0 else (b, a) for a, b, strength in votes if strength]

    def _gaps(self, form: Form) -> Iterator[str]:
        if self.verdict == NO_VERDICT:
            unranked = [letter for letter, rank in zip(LETTERS, self.ranks, strict=False) if not rank]
            yield _ASK_FOR.get(form.ask) or f"Give a rank to {', '.join(unranked)}."
        for letter, given in zip(LETTERS, self.ratings, strict=False):
            whose = letter if len(self.ratings) > 1 else "the response"
            yield from (f"Rate {whose} on {each.label}." for each in form.ratings if each.key not in given)
        if form.confidence and not self.confidence:
            yield "Say how sure you are."
        if self.needs_rationale(form) and not self.rationale.strip():
            yield "Say why: this verdict needs a reason."


def stored(draft: Draft, form: Form, task: Task, sitting: Id) -> tuple[Judgment, Note | None]:
    """The records that say what a draft says, in the item's order."""
    order = task.shown
    rewritten = None if draft.rewritten is None or draft.verdict.abstain else order[draft.rewritten]
    rationale = draft.rationale if draft.rationale.strip() else ""
    note = None
    if rationale or rewritten is not None:
        note = Note(secrets.token_hex(16), rationale, "" if rewritten is None else draft.rewrite, rewritten)
    by_place = Judgment(
        sitting,
        task.item,
        draft.verdict,
        shown=tuple(range(len(order))),
        task=task.key,
        checked=tuple(tuple(sorted(keys)) for keys in draft.checked) if form.checkboxes else (),
        ratings=tuple(draft.ratings) if any(draft.ratings) else (),
        spans=draft.spans,
        confidence=draft.confidence,
        read_to_end=tuple(draft.read_to_end),
        note=record_id(note) if note else "",
        active_ms=draft.active_ms,
    )
    return by_place.stored(order), note


def placed(judgment: Judgment, note: Note | None, task: Task) -> Draft:
    """A saved judgment as it stands on screen: the inverse of `stored`."""
    by_place, draft = judgment.placed(task.shown), Draft.blank(len(task.shown))
    draft.choose(by_place.verdict)
    draft.checked = list(map(set, by_place.checked)) or draft.checked
    draft.ratings = list(map(dict, by_place.ratings)) or draft.ratings
    draft.read_to_end = list(by_place.read_to_end) or draft.read_to_end
    draft.spans, draft.confidence, draft.active_ms = by_place.spans, by_place.confidence, by_place.active_ms
    if note:
        draft.rationale, draft.rewrite = note.rationale, note.rewrite
        draft.rewritten = None if note.rewritten is None else task.shown.index(note.rewritten)
    return draft
