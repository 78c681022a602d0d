"""Which questions a round asks, of how many people and why: one rule for each aim."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from math import ceil

from msgspec import Struct
from msgspec.structs import replace

from prefdesk.options.rounds import DEFAULT_OVERLAP, Aim, Request
from prefdesk.records.base import Id, Key
from prefdesk.records.types import Purpose
from prefdesk.rounds.history import Past
from prefdesk.rounds.questions import Question
from prefdesk.study.lookup import find_annotator
from prefdesk.study.study import Study

ASSIGNED = "already assigned"
ENOUGH_VOTES = "with enough votes"
FOR_EXPERTS = "waiting for an expert"


class Candidate(Struct, frozen=True, gc=False):
    """A question, the items whose votes are its own, and what has happened to it."""

    question: Question
    items: tuple[Id, ...]
    past: Past

    def among(self, items: Collection[Id]) -> bool:
        return self.items[0] in items or self.items[-1] in items


class Need(Struct, frozen=True, gc=False):
    """A question for `count` people who are not `barred`. Under a limit, the lowest `rank` goes first."""

    question: Question
    count: int
    barred: tuple[Key, ...]
    rank: float = 0
    purpose: Purpose = "first"
    for_experts: bool = False


Outcome = Need | str
"""A need, or the reason why a question is left out."""


@dataclass(frozen=True)
class Demand:
    """The rules of the aims. Each gives one outcome for each candidate, and these come in random order."""

    study: Study
    request: Request
    experts: Collection[Key]
    notes: list[str]

    def outcomes(self, candidates: Sequence[Candidate]) -> Iterator[Outcome]:
        rules: dict[Aim, Callable[[Sequence[Candidate]], Iterator[Outcome]]] = {
            "new": self._new,
            "top-up": self._top_up,
            "again": self._again,
            "unsettled": self._unsettled,
            "unanswered": self._unanswered,
            "routed": self._routed,
            "sample": self._sample,
        }
        passed_on = self._passed_on_to_experts()
        yield from (self._for_an_expert(each) for each in candidates if passed_on and each.among(passed_on))
        rest = [each for each in candidates if not each.among(passed_on)] if passed_on else candidates
        yield from rules[self.request.aim](rest)

    @property
    def _overlap(self) -> int:
        return self.request.overlap or DEFAULT_OVERLAP

    def _new(self, candidates: Sequence[Candidate]) -> Iterator[Outcome]:
        # Where every item came with votes, the only thing to ask for is an opinion of one's own panel.
        second_opinion = bool(candidates) and all(each.past.imported for each in candidates)
        if second_opinion:
            self.notes.append(
                "Every item came with people's votes, so this round is a second opinion, and those votes "
                "do not count towards the overlap. A top-up round would count them."
            )
        return (self._first_votes(each, each.past.imported * second_opinion) for each in candidates)

    def _first_votes(self, candidate: Candidate, ignored_votes: int = 0) -> Outcome:
        past = candidate.past
        if past.assigned:
            return ASSIGNED
        count = self._overlap - len(past.votes) + ignored_votes
        return Need(candidate.question, count, past.seen, len(past.votes)) if count > 0 else ENOUGH_VOTES

    def _top_up(self, candidates: Sequence[Candidate]) -> Iterator[Outcome]:
        for each in candidates:
            have = len(each.past.votes) + each.past.awaited
            if have >= self._overlap:
                yield ASSIGNED if each.past.awaited else ENOUGH_VOTES
            else:
                yield Need(each.question, self._overlap - have, each.past.seen, have)

    def _again(self, candidates: Sequence[Candidate]) -> Iterator[Outcome]:
        return (Need(each.question, self._overlap, (), len(each.past.given)) for each in candidates)

    def _sample(self, candidates: Sequence[Candidate]) -> Iterator[Outcome]:
        return (Need(each.question, 1, each.past.seen) for each in candidates)

    def _unanswered(self, candidates: Sequence[Candidate]) -> Iterator[Outcome]:
        study = self.study
        absent = {study.rulings.person(find_annotator(study, name)) for name in self.request.unanswered_by}
        for each in candidates:
            past = each.past
            lost = sum(not absent or holder in absent for holder in past.unanswered)
            still_working = tuple(holder for holder in past.pending if absent and holder not in absent)
            if (count := min(lost, past.owed - len(still_working))) > 0:
                yield Need(each.question, count, past.judged + still_working, len(past.votes), past.purpose)
            else:
                yield "with no unanswered task"

    def _unsettled(self, candidates: Sequence[Candidate]) -> Iterator[Outcome]:
        from prefdesk.reporting.consensus import consensus
        from prefdesk.reporting.needs import unsettled_items
        from prefdesk.stats import SETTLED

        request, confidence = self.request, self.request.confidence or SETTLED
        wanted = unsettled_items(consensus(self.study), rule=request.rule, confidence=confidence)
        ranks = {item: rank for rank, item in enumerate(wanted)}
        for each in candidates:
            past = each.past
            item = each.items[-1]
            if past.awaited:
                yield "with answers still to come"
            elif item not in wanted:
                yield "settled" if past.votes else "not judged yet"
            elif (count := min(wanted[item], request.max_votes - len(past.votes))) <= 0:
                yield f"at the cap of {request.max_votes} votes"
            else:
                # Until two votes can differ, another one is not asked for because of a disagreement.
                purpose: Purpose = "escalation" if len(past.votes) >= DEFAULT_OVERLAP else "first"
                yield Need(each.question, count, past.seen, ranks[item], purpose)

    def _routed(self, candidates: Sequence[Candidate]) -> Iterator[Outcome]:
        from prefdesk.reporting.consensus import consensus
        from prefdesk.reporting.needs import routing

        left_open, decided = map(set, routing(consensus(self.study)))
        routed: list[Need] = []
        rest: list[Need] = []
        audited = 0
        for each in candidates:
            if not each.among(left_open) and not each.among(decided):
                yield "not put to a model judge or a check"
            elif isinstance(outcome := self._first_votes(each), str):
                audited += each.past.purpose == "audit"
                yield outcome
            else:
                (routed if each.among(left_open) else rest).append(outcome)
        due = ceil((len(rest) + audited) * self.request.audit / 100) - audited
        sample = rest[: max(due, bool(routed))]
        yield from ["decided by model judges or checks"] * (len(rest) - len(sample))
        groups: dict[Purpose, list[Need]] = {"audit": sample, "routed": routed}
        for purpose, needs in groups.items():
            # Ranks from 0 to 1 in each group, so that a limit keeps the audit sample in proportion.
            yield from (replace(need, rank=at / len(needs), purpose=purpose) for at, need in enumerate(needs))

    def _passed_on_to_experts(self) -> set[Id]:
        if not self.experts and self.request.aim != "unsettled":
            return set()
        from prefdesk.reporting.needs import expert_items

        return set(expert_items(self.study))

    def _for_an_expert(self, candidate: Candidate) -> Outcome:
        past = candidate.past
        is_with_one = self.request.aim != "unanswered" and any(each in self.experts for each in past.pending)
        if is_with_one or not self.experts:
            return FOR_EXPERTS
        return Need(candidate.question, 1, past.seen, -1, "escalation", for_experts=True)


def within_reach(
    outcomes: Iterator[Outcome], pools: dict[bool, set[Key]], left_out: Counter[str]
) -> Iterator[tuple[Need, int]]:
    """The needs that someone can meet, and how many people could. `pools[True]` holds the experts."""
    for need in outcomes:
        if isinstance(need, str):
            left_out[need] += 1
            continue
        pool = pools[need.for_experts]
        if free := len(pool) - len(pool.intersection(need.barred)):
            yield need, free
        else:
            left_out["seen by everyone who is named" if pool else "not for the experts"] += 1
