"""Planning a round. Nothing here writes, so a plan can be shown, dropped and made again."""

import secrets
from collections import Counter
from random import Random

import polars as pl
from polars import col

from prefdesk.aggregation.consensus import Consensus
from prefdesk.errors import InputError, Remedy
from prefdesk.options.rounds import DEFAULT_GOLD_PERCENT, Request
from prefdesk.progress import Progress, silent
from prefdesk.records.base import Id, Key
from prefdesk.records.types import Annotator
from prefdesk.records.verdict import Order
from prefdesk.rounds.aims import ASSIGNED, ENOUGH_VOTES, Aims, needs, open_to_votes
from prefdesk.rounds.dealing import Seats, deal
from prefdesk.rounds.gold import GoldTask, gold_tasks, has_seen_gold
from prefdesk.rounds.history import HERE, REISSUE, Roster, with_history
from prefdesk.rounds.mixing import extra_tasks, in_task_order
from prefdesk.rounds.people import people_named, unqualified
from prefdesk.rounds.questions import HELD_BACK, Questions, Tally
from prefdesk.rounds.round import Load, Round, load_of
from prefdesk.rounds.sheets import too_long_for_cells
from prefdesk.rounds.sides import Showing, choose_sides
from prefdesk.rounds.task_items import ALIKE_WITHOUT_NAMES, TaskItem, task_items
from prefdesk.study.rubrics import current_rubric
from prefdesk.study.study import Study
from prefdesk.study.tables.core import tables_of
from prefdesk.study.tables.status import USABLE
from prefdesk.wording import counted, listed

LABELS = {"sample": HERE, "unanswered": REISSUE}
_ONCE_MORE = (
    Remedy("To bring items up to a higher overlap", "--top-up"),
    Remedy("To reissue the tasks that have not come back", "--unanswered"),
    Remedy("To issue every item afresh", "--again"),
)


class NothingToIssueError(InputError):
    """No item qualifies for the round that was asked for. `left_out` counts the items by reason."""

    def __init__(self, items: Tally, questions: Tally) -> None:
        self.left_out = items.left_out
        remedies = _ONCE_MORE if questions.left_out.keys() & {ASSIGNED, ENOUGH_VOTES} else ()
        super().__init__(
            f"There is nothing to issue: {questions.omissions or 'the pack has no items'}.", *remedies
        )


def reasons(left_out: dict[str, int]) -> str:
    return Tally("item", 0, left_out).omissions


def plan_round(study: Study, request: Request, progress: Progress = silent) -> Round:
    """Who would judge what. The same project, request and seed give the same plan."""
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
        self.form = study.rubrics[self.rubric].form
        self.seed = fresh_seed(request.seed)
        self.rng = Random(f"{self.seed} {self.number}")
        annotators, experts = people_named(study, request.to), people_named(study, request.experts)
        self.people: dict[Key, Annotator | None] = {"": None} if request.open else {**annotators, **experts}
        self.experts = set(experts)
        self.annotators = set(self.people if request.open or request.aim == "qualification" else annotators)
        most = max(len(self.annotators), len(self.experts))
        if request.aim in ("new", "again", "routed") and (request.overlap or 1) > most:
            raise InputError(
                f"An overlap of {request.overlap} needs at least {request.overlap} annotators. "
                "Name more people, or lower the overlap."
            )
        self.tables = tables_of(study, progress)
        self.questions, self.roster = Questions(self.tables, self.form), Roster(self.tables)
        self.is_in_slices = self.questions.within(request.where)
        self.is_named = self.questions.named(request.items) if request.items else pl.lit(True)
        self.is_for_experts = self.questions.within(request.expert_slices, every=False)
        self.notes: list[str] = []

    def plan(self) -> Round:
        request = self.request
        rows = self._askable()
        known = rows.filter(~USABLE).with_columns(
            seen=has_seen_gold(is_open=request.open),
            wanted=self.is_in_slices & self.is_named,
            expert=self.is_for_experts,
        )
        if known.is_empty() and (request.gold or request.aim == "qualification"):
            raise InputError(
                f"The pack has no gold under the rubric {self.study.rubrics[self.rubric].title}.",
                Remedy("To mark some", command="gold"),
            )
        chosen, items = self._choose(
            self._qualification(rows) if request.aim == "qualification" else self._needs(rows)
        )
        by_item, by_question = self.questions.tallies(chosen)
        if not items:
            raise NothingToIssueError(by_item, by_question)
        self.progress("Dealing", 0, 0)
        gold = list(gold_tasks(self.roster, known))
        loads = self._loads(chosen, items, gold)
        self._note(loads, chosen["item"].filter([item.is_nameless for item in items]).n_unique())
        as_gold = {load.tasks[at].item for load in loads for at in load.purposes.get("gold", ())}
        items += [each.item for each in gold if each.item.id in as_gold]
        return Round(
            number=self.number,
            digest=self.study.digest,
            rubric=self.rubric,
            seed=self.seed,
            loads=tuple(load for load in loads if load.tasks),
            items=by_item.taken,
            left_out=by_item.left_out,
            questions=by_question,
            notes=tuple(self.notes),
            container=request.container,
            label=LABELS.get(request.aim, ""),
            pass_percent=round(request.pass_percent) if request.aim == "qualification" else 0,
            derived=[record for item in items for record in item.records],
        )

    def _note(self, loads: list[Load], copies: int) -> None:
        if idle := [load.name for load in loads if not load.tasks]:
            self.notes.append(f"There is nothing in this round for {listed(idle)}.")
        if copies:
            self.notes.append(
                f"Copied without a name or tool-call id that tells the model: {counted(copies, 'item')}."
            )
        if self.request.aim != "qualification":
            busy = [person for person, load in zip(self.people, loads, strict=True) if load.tasks]
            self.notes += unqualified(self.tables, busy)

    def _askable(self) -> pl.DataFrame:
        """The ordinary questions and the gold that holds under this rubric, with their history."""
        tied = self.tables.pairs.filter(col("gold") == 0)["pair"]
        rules = {
            "too long for a workbook's cell": self.request.container == "xlsx"
            and col("item").is_in(too_long_for_cells(self.tables)),
            "marked as gold under an earlier rubric": col("gold_rubric") != self.rubric,
            # No one could give that answer.
            HELD_BACK: col("pair").is_in(tied.implode())
            & (self.form.ask == "pair" and self.form.points % 2 == 0),
        }
        rows = self.questions.leave_out(self.questions.askable(), rules)
        return with_history(rows, self.questions, self.roster)

    def _wanted(self, rows: pl.DataFrame, among: pl.Expr) -> pl.DataFrame:
        rules = {"not in the list": among & ~self.is_named, "in other slices": among & ~self.is_in_slices}
        return self.questions.leave_out(rows, rules)

    def _ordinary(self, rows: pl.DataFrame) -> pl.DataFrame:
        rows = open_to_votes(self.questions, self._wanted(rows, USABLE), again=self.request.aim == "again")
        places = list(range(len(rows)))
        self.rng.shuffle(places)
        return rows[pl.Series(places, dtype=pl.Int64)]

    def _needs(self, rows: pl.DataFrame) -> pl.DataFrame:
        aims = Aims(
            self.questions, self.roster, Consensus(self.tables), self.request, self.experts, self.notes
        )
        return aims.needs(self._ordinary(rows))

    def _qualification(self, rows: pl.DataFrame) -> pl.DataFrame:
        rows = self.questions.leave_out(rows, {"not gold": USABLE})
        rows = self._wanted(rows[self.rng.sample(range(len(rows)), len(rows))], ~USABLE)
        seen = has_seen_gold(is_open=self.request.open)
        return needs(rows, len(self.people), seen.list.len(), "qualification", seen)

    def _choose(self, wanted: pl.DataFrame) -> tuple[pl.DataFrame, list[TaskItem]]:
        """The needs that someone can meet, up to the limit, and the item that their tasks will name."""
        pool = pl.when("expert").then(len(self.experts)).otherwise(len(self.annotators))
        free = (
            pl.when("expert")
            .then(self.roster.free(self.experts))
            .otherwise(self.roster.free(self.annotators))
        )
        rows = wanted.with_columns(expert=col("expert") | self.is_for_experts).with_columns(
            free=free, pool=pool
        )
        rules = {"not for the experts": col("pool") == 0, "seen by everyone who is named": col("free") == 0}
        rows = self.questions.leave_out(rows, rules).sort("rank", maintain_order=True)
        items: list[TaskItem] = []
        alike: list[int] = []
        for at, item in enumerate(task_items(self.tables, rows)):
            if item is None:
                alike.append(at)
            else:
                items.append(item)
            if len(items) == self.request.limit:
                break
        place = pl.int_range(pl.len())
        rules = {ALIKE_WITHOUT_NAMES: place.is_in(alike), "past the limit": place >= len(items)}
        rows = self.questions.leave_out(rows, rules)
        if short := len(rows.filter(col("free") < pl.min_horizontal("count", "pool"))):
            self.notes.append(
                f"Too few of these people are new to {counted(short, self.questions.unit)}, "
                "so fewer get them than is due."
            )
        return rows, items

    def _loads(self, chosen: pl.DataFrame, items: list[TaskItem], gold: list[GoldTask]) -> list[Load]:
        request = self.request
        dealt = self._deal(chosen, items, {each.item.id: each.best_first for each in gold})
        gold_percent = DEFAULT_GOLD_PERCENT * bool(gold) if request.gold is None else request.gold
        gold_percent *= request.aim not in ("qualification", "sample")
        # People whose loads differ by one get equally many extra tasks, so that their totals stay as close.
        most = max(map(len, dealt.values()))
        bases = {person: most if len(own) == most - 1 > 0 else len(own) for person, own in dealt.items()}
        for person, own in dealt.items():
            own += self._gold_for(person, extra_tasks(bases[person], gold_percent, request.repeat), gold)
        leans = {item.id: lean for item, lean in zip(items, chosen["lean"].to_list(), strict=True) if lean}
        leans |= {each.item.id: each.lean for each in gold}
        choose_sides([showing for own in dealt.values() for showing in own], leans, self.rng)
        loads = []
        for person, own in dealt.items():
            ordered = in_task_order(own, extra_tasks(bases[person], request.repeat, gold_percent), self.rng)
            loads.append(load_of(self.people[person], ordered, self.seed, self.number))
        return loads

    def _deal(
        self, chosen: pl.DataFrame, items: list[TaskItem], best_first: dict[Id, Order]
    ) -> dict[Key, list[Showing]]:
        dealt: dict[Key, list[Showing]] = {person: [] for person in self.people}
        loads: Counter[Key] = Counter()
        key_of, numbered = self.roster.keys.__getitem__, chosen.with_row_index("at")
        for pool, some in (
            (self.experts, numbered.filter("expert")),
            (self.annotators, numbered.filter(~col("expert"))),
        ):
            seats = [
                Seats(count, tuple(map(key_of, barred)))
                for count, barred in some["count", "barred"].iter_rows()
            ]
            panels = deal(seats, sorted(pool), loads, self.rng)
            for (at, purpose), panel in zip(some["at", "purpose"].iter_rows(), panels, strict=True):
                item = items[at]
                frame = best_first.get(item.id, item.listed)
                for person in panel:
                    dealt[person].append(Showing(person, item.id, frame, purpose))
        return dealt

    def _gold_for(self, person: Key, count: int, gold: list[GoldTask]) -> list[Showing]:
        if not count:
            return []
        is_expert = person in self.experts
        unseen = [each for each in gold if person not in each.seen and (is_expert or not each.is_for_experts)]
        self.rng.shuffle(unseen)
        # Gold from the round's own slices stands out least.
        unseen.sort(key=lambda each: not each.is_wanted)
        if len(unseen) < count:
            name = annotator.name if (annotator := self.people[person]) else "The open assignment"
            self.notes.append(
                f"{name} gets {len(unseen):,} of {counted(count, 'gold task')}: no more gold is new to them."
            )
        return [Showing(person, each.item.id, each.best_first, "gold") for each in unseen[:count]]
