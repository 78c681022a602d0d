"""Planning a round. Nothing here writes, so a plan can be shown, dropped and made again."""

import secrets
from collections import Counter
from collections.abc import Iterator, Sequence
from random import Random

from msgspec.structs import replace

from prefdesk.errors import InputError
from prefdesk.options.rounds import DEFAULT_GOLD_PERCENT, Request
from prefdesk.progress import Progress, silent
from prefdesk.records.base import Id, Key, Record
from prefdesk.records.decisions import Gold
from prefdesk.records.types import Annotator, Purpose
from prefdesk.rounds.aims import ASSIGNED, ENOUGH_VOTES, Candidate, Demand, Need, Outcome, within_reach
from prefdesk.rounds.dealing import Seats, deal
from prefdesk.rounds.history import HERE, REISSUE, History
from prefdesk.rounds.mixing import extra_tasks, in_task_order, winner_first
from prefdesk.rounds.people import people_named
from prefdesk.rounds.questions import Question, askable, derived_listings
from prefdesk.rounds.round import Round, load_of
from prefdesk.rounds.sides import Showing, choose_sides
from prefdesk.rounds.slices import slice_test
from prefdesk.study.rubrics import current_rubric
from prefdesk.study.study import Study
from prefdesk.study.tables.core import tables_of
from prefdesk.wording import counted, listed

LABELS = {"sample": HERE, "unanswered": REISSUE}


class NothingToIssueError(InputError):
    """No item qualifies for the round that was asked for. `left_out` counts them by reason."""

    def __init__(self, left_out: dict[str, int]) -> None:
        self.left_out = left_out
        advice = ""
        if left_out.keys() & {ASSIGNED, ENOUGH_VOTES}:
            advice = " To issue items once more, choose --top-up with an overlap, --unanswered or --again."
        super().__init__(
            f"There is nothing to issue: {reasons(left_out) or 'the pack has no items'}.{advice}"
        )


def reasons(left_out: dict[str, int]) -> str:
    """`30 items already assigned, 2 items excluded`."""
    return ", ".join(f"{counted(count, 'item')} {reason}" for reason, count in left_out.items())


def plan_round(study: Study, request: Request, progress: Progress = silent) -> Round:
    """Who would judge what. The same project, request and seed give the same plan."""
    request.check()
    study.require_project()
    return _Planner(study, request, progress).plan()


def next_round(study: Study) -> int:
    return 1 + max((assignment.round for assignment in study.assignments.values()), default=0)


def fresh_seed(given: int | None = None) -> str:
    return secrets.token_hex(16) if given is None else str(given)


class _Planner:
    def __init__(self, study: Study, request: Request, progress: Progress) -> None:
        self.study, self.request, self.progress = study, request, progress
        self.rubric, self.number = current_rubric(study), next_round(study)
        self.seed = fresh_seed(request.seed)
        self.rng = Random(f"{self.seed} {self.number}")
        annotators, experts = people_named(study, request.to), people_named(study, request.experts)
        self.people: dict[Key, Annotator | None] = {"": None} if request.open else {**annotators, **experts}
        self.pools = {False: {""} if request.open else set(annotators), True: set(experts)}
        if request.aim in ("new", "again", "routed") and (request.overlap or 1) > max(
            map(len, self.pools.values())
        ):
            raise InputError(
                f"An overlap of {request.overlap} needs at least {request.overlap} annotators. "
                "Name more people, or lower the overlap."
            )
        self.is_wanted = slice_test(study, request.where, all)
        self.is_for_experts = slice_test(study, request.expert_slices, any)
        self.history = History(study)
        self.left_out: Counter[str] = Counter()
        self.notes: list[str] = []
        self.gold: dict[Id, tuple[Candidate, Gold]] = {}

    def plan(self) -> Round:
        needs = self._needs(self._candidates())
        self.progress("Dealing", 0, 0)
        dealt = self._deal(needs)
        gold_percent = self._gold_percent()
        # People whose loads differ by one get equally many extra tasks, so that their totals stay as close.
        most = max(map(len, dealt.values()))
        bases = {person: most if len(own) == most - 1 > 0 else len(own) for person, own in dealt.items()}
        for person, own in dealt.items():
            own += self._gold_for(person, extra_tasks(bases[person], gold_percent, self.request.repeat))
        choose_sides([showing for own in dealt.values() for showing in own], self.history.shown, self.rng)
        loads = []
        for person, own in dealt.items():
            repeats = extra_tasks(bases[person], self.request.repeat, gold_percent)
            ordered = in_task_order(own, repeats, self.rng)
            loads.append(load_of(self.people[person], ordered, self.seed, self.number))
        if idle := [load.name for load in loads if not load.tasks]:
            self.notes.append(f"There is nothing in this round for {listed(idle)}.")
        self.notes += self._derivations([need.question for need in needs if need.question.picks])
        self.notes += self._unqualified([person for person, own in dealt.items() if own])
        asked = {showing.item for own in dealt.values() for showing in own}
        questions = [need.question for need in needs] + [each.question for each, _ in self.gold.values()]
        return Round(
            number=self.number,
            digest=self.study.digest,
            rubric=self.rubric,
            seed=self.seed,
            loads=tuple(load for load in loads if load.tasks),
            items=len(needs),
            left_out=dict(self.left_out.most_common()),
            notes=tuple(self.notes),
            container=self.request.container,
            label=LABELS.get(self.request.aim, ""),
            pass_percent=round(self.request.pass_percent) if self.request.aim == "qualification" else 0,
            derived=list(self._derived([each for each in questions if each.picks and each.item in asked])),
        )

    def _candidates(self) -> list[Candidate]:
        """The ordinary questions that the request covers, in random order. Sets the gold ones aside."""
        study, candidates = self.study, []
        gold, adjudicated = study.rulings.gold, study.rulings.adjudications
        form, in_cells = study.rubrics[self.rubric].form, self.request.container == "xlsx"
        for question in askable(study, form, self.left_out, self.progress, in_cells=in_cells):
            items = question.stands_for(study)
            candidate = Candidate(question, items, self.history.of(items))
            if gold and candidate.among(gold):
                self._set_aside(candidate, gold.get(question.item) or _moved(gold[question.source], question))
            elif not self.is_wanted(question.source):
                self.left_out["in other slices"] += 1
            elif adjudicated and self.request.aim != "again" and candidate.among(adjudicated):
                self.left_out["adjudicated"] += 1
            else:
                candidates.append(candidate)
        self.rng.shuffle(candidates)
        return candidates

    def _set_aside(self, candidate: Candidate, gold: Gold) -> None:
        if gold.rubric == self.rubric:
            self.gold[candidate.question.item] = candidate, gold
        else:
            self.left_out["marked as gold under an earlier rubric"] += 1

    def _needs(self, candidates: Sequence[Candidate]) -> list[Need]:
        if self.request.aim == "qualification":
            self.left_out += Counter({"not gold": len(candidates)})
            outcomes = self._qualification()
        else:
            self.left_out += Counter({"kept as gold": len(self.gold)})
            demand = Demand(self.study, self.request, self.pools[True], self.notes)
            outcomes = demand.outcomes(candidates)
        if self.request.expert_slices:
            outcomes = map(self._to_experts_by_slice, outcomes)
        reachable = sorted(within_reach(outcomes, self.pools, self.left_out), key=lambda each: each[0].rank)
        chosen = reachable[: self.request.limit]
        self.left_out += Counter({"past the limit": len(reachable) - len(chosen)})
        if not chosen:
            raise NothingToIssueError(dict(self.left_out.most_common()))
        if short := sum(free < min(need.count, len(self.pools[need.for_experts])) for need, free in chosen):
            self.notes.append(
                f"Too few of these people are new to {counted(short, 'item')}, so fewer get them than is due."
            )
        return [need for need, _ in chosen]

    def _qualification(self) -> Iterator[Outcome]:
        if not self.gold:
            raise self._no_gold()
        self.pools[False] |= self.pools[True]
        for candidate, _ in self.rng.sample(list(self.gold.values()), len(self.gold)):
            seen = self._has_seen_gold(candidate)
            need = Need(candidate.question, len(self.people), seen, len(seen), "qualification")
            yield need if self.is_wanted(candidate.question.source) else "in other slices"

    def _to_experts_by_slice(self, need: Outcome) -> Outcome:
        if isinstance(need, Need) and self.is_for_experts(need.question.source):
            return replace(need, for_experts=True)
        return need

    def _deal(self, needs: Sequence[Need]) -> dict[Key, list[Showing]]:
        dealt: dict[Key, list[Showing]] = {person: [] for person in self.people}
        loads: Counter[Key] = Counter()
        for for_experts in (True, False):
            some = [need for need in needs if need.for_experts == for_experts]
            seats = [Seats(need.count, need.barred) for need in some]
            panels = deal(seats, sorted(self.pools[for_experts]), loads, self.rng)
            for need, panel in zip(some, panels, strict=True):
                for person in panel:
                    dealt[person].append(self._showing(person, need.question, need.purpose))
        return dealt

    def _showing(self, person: Key, question: Question, purpose: Purpose) -> Showing:
        gold = self.gold.get(question.item)
        frame = winner_first(gold[1], question.listed) if gold else question.listed
        return Showing(person, question.item, frame, purpose)

    def _gold_percent(self) -> float:
        if self.request.aim in ("qualification", "sample"):
            return 0
        if self.request.gold and not self.gold:
            raise self._no_gold()
        return DEFAULT_GOLD_PERCENT * bool(self.gold) if self.request.gold is None else self.request.gold

    def _no_gold(self) -> InputError:
        title = self.study.rubrics[self.rubric].title
        return InputError(f"The pack has no gold under the rubric {title}. Mark some with 'prefdesk gold'.")

    def _has_seen_gold(self, candidate: Candidate) -> tuple[Key, ...]:
        """Anyone may take an open assignment, so it gets only gold that no one has seen."""
        return ("",) if self.request.open and candidate.past.seen else candidate.past.seen

    def _gold_for(self, person: Key, count: int) -> list[Showing]:
        if not count:
            return []
        unseen = [each.question for each, _ in self.gold.values() if person not in self._has_seen_gold(each)]
        if person not in self.pools[True]:
            unseen = [question for question in unseen if not self.is_for_experts(question.source)]
        self.rng.shuffle(unseen)
        # Gold from the round's own slices stands out least.
        unseen.sort(key=lambda question: not self.is_wanted(question.source))
        if len(unseen) < count:
            name = annotator.name if (annotator := self.people[person]) else "The open assignment"
            self.notes.append(
                f"{name} gets {len(unseen):,} of {counted(count, 'gold task')}: no more gold is new to them."
            )
        return [self._showing(person, question, "gold") for question in unseen[:count]]

    def _derivations(self, questions: Sequence[Question]) -> Iterator[str]:
        copies = sum(len(question.stands_for(self.study)) > 1 for question in questions)
        if pieces := len(questions) - copies:
            yield f"Cut from items with more responses than the rubric asks about: {counted(pieces, 'item')}."
        if copies:
            yield f"Copied without a name or tool-call id that tells the model: {counted(copies, 'item')}."

    def _unqualified(self, people: Sequence[Key]) -> list[str]:
        study = self.study
        if self.request.aim == "qualification" or not any(plan.pass_percent for plan in study.plans.values()):
            return []
        from prefdesk.reporting.sections.gold import qualifications

        latest = {
            each.annotator: each
            for each in sorted(qualifications(tables_of(study)), key=lambda each: each.round)
        }
        return [
            f"{last.annotator} {'failed' if last.result == 'failed' else 'has not finished'} the "
            f"qualification in round {last.round}, and gets work all the same."
            for person in people
            if (last := latest.get(study.name_of(person))) and last.result != "passed"
        ]

    def _derived(self, questions: Sequence[Question]) -> Iterator[Record]:
        for question in questions:
            yield from question.records
            yield from derived_listings(self.study, question)


def _moved(gold: Gold, copy: Question) -> Gold:
    """An item's gold answer, for its nameless copy."""
    return replace(gold, target=copy.item, verdict=gold.verdict.placed(copy.picks), supersedes=())
