"""An item as a row lists it, for the lead to check that the row was understood."""

from collections.abc import Sequence

from msgspec import Struct

from prefdesk.intake.parse.comparisons import Comparison, Subject
from prefdesk.intake.parse.votes import Vote
from prefdesk.intake.sheets import LETTERS, shown_text
from prefdesk.records.verdict import Verdict, to_places
from prefdesk.study.study import Study

GLIMPSES = 3


class Glimpse(Struct, frozen=True):
    """Each vote is who gave it and what it says, in words."""

    row: int
    prompt: str
    responses: Sequence[str]
    models: Sequence[str]
    votes: Sequence[tuple[str, str]]


def glimpse_of(row: int, comparison: Comparison, votes: Sequence[Vote]) -> Glimpse:
    voters = (vote.who or ("anonymous" if vote.by == "person" else vote.by) for vote in votes)
    return Glimpse(
        row,
        shown_text(comparison.prompt),
        [*map(shown_text, comparison.responses)],
        [generator.model for generator in comparison.generators],
        [(who, verdict_text(vote.verdict, vote.points)) for who, vote in zip(voters, votes, strict=True)],
    )


def comparison_in(study: Study, subject: Subject) -> Comparison:
    """The texts and models of an item that is in the pack, in the order of a row."""
    content = study.content(subject.item)
    made_by = to_places(subject.listing.generators, subject.order) if subject.listing else ()
    return Comparison(
        content.prompt.messages,
        [response.messages for response in to_places(content.responses, subject.order)],
        generators=[study.generators[id_] for id_ in made_by if id_ in study.generators],
    )


def verdict_text(verdict: Verdict, points: int) -> str:
    """A verdict by place, in words that show how a label was understood."""
    if verdict.strength:
        side = f"{'a' if verdict.strength < 0 else 'b'} better"
        return side if points <= 3 else f"{side} ({abs(verdict.strength)} of {points // 2})"
    if verdict.ranks:
        tiers = sorted(set(verdict.ranks))
        places = list(zip(LETTERS, verdict.ranks, strict=False))
        return " > ".join(" = ".join(letter for letter, rank in places if rank == tier) for tier in tiers)
    if verdict.best is not None:
        return f"{LETTERS[verdict.best]} best"
    if verdict.good is not None:
        return "good" if verdict.good else "bad"
    if verdict.strength == 0:
        return "both bad" if verdict.both_bad else "tie"
    return "abstains" if verdict.abstain else "ratings only"
