"""Consensus on each response by itself: good or bad, ratings, checkboxes and the rubric's score."""

from collections.abc import Collection, Iterator
from typing import Literal, get_args

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from prefdesk.records.base import MAX_RESPONSES, Id
from prefdesk.records.rubric import Checkbox, Rating
from prefdesk.records.types import Source
from prefdesk.reporting.columns import Judgments, expanded
from prefdesk.reporting.table import VoteTable
from prefdesk.stats.arrays import Bools, Floats, Ints, ratio, totals
from prefdesk.stats.ratings import RatingConsensus, rating_consensus
from prefdesk.stats.winners import Method
from prefdesk.study.study import Study

Decider = Literal["adjudication", "people", "reference", "check", "model", "no one"]
DECIDERS: tuple[Decider, ...] = get_args(Decider)
SOURCES: dict[Source, Decider] = {
    "person": "people",
    "reference": "reference",
    "check": "check",
    "model": "model",
}
Question = tuple[Literal["good", "checkbox", "rating"], str]
GOOD: Question = ("good", "good")


class ResponseOutcome(Struct, frozen=True, gc=False):
    item: Id
    response: int
    """Its index in the item."""
    decided_by: Decider
    votes: int
    good: bool | None
    """None where no one was asked, or the votes split evenly."""
    agreement: float | None
    """The share of the good or bad votes that are on the winning side."""
    confidence: float | None
    ratings: dict[str, float]
    checked: tuple[str, ...]
    """The checkboxes that hold. An even split counts, since each one names a fault or a risk."""
    score: float | None
    """The ratings, weighted as the rubric says."""
    breaks_rule: bool


class Answers(Struct, frozen=True, eq=False):
    """One row per answer to one question. Responses are numbered item by item."""

    response: Ints
    annotator: Ints
    value: NDArray[np.int16]


def checkboxes_of(study: Study) -> dict[str, Checkbox]:
    """Every rubric version's checkboxes, as the latest to have each describes it."""
    return {box.key: box for rubric in study.rubrics.values() for box in rubric.form.checkboxes}


def ratings_of(study: Study) -> dict[str, Rating]:
    return {rating.key: rating for rubric in study.rubrics.values() for rating in rubric.form.ratings}


def answers_of(table: VoteTable, judgments: Judgments, kept: Bools | bool = True) -> dict[Question, Answers]:
    """The answers to each question about single responses."""
    kept = kept & ~judgments.abstained
    rated = kept & (judgments.each("judgment.ratings", len) > 0)
    ratings = [each for entry in judgments.at(rated) for each in entry.judgment.ratings]
    found = {GOOD: good_answers(table, judgments, kept)} | _ticks(table, judgments, kept)
    for key in set().union(*ratings):
        found["rating", key] = _answers(
            table, judgments, rated, np.array([each.get(key, np.nan) for each in ratings], float)
        )
    return {question: found[question] for question in sorted(found) if len(found[question].value)}


def good_answers(table: VoteTable, judgments: Judgments, kept: Bools | bool = True) -> Answers:
    good = judgments.column(
        "judgment.verdict", lambda verdict: np.nan if verdict.good is None else verdict.good, float
    )
    given = kept & ~np.isnan(good)
    return _answers(table, judgments, given, good[given])


def _answers(table: VoteTable, judgments: Judgments, given: Bools, value: Floats) -> Answers:
    """`value` has an entry for each response of each judgment that is `given`; NaN for no answer."""
    judgment, response = expanded(table.sizes, judgments.item[given])
    known = ~np.isnan(value)
    return Answers(
        response[known], judgments.annotator[given][judgment[known]], value[known].astype(np.int16)
    )


def _ticks(table: VoteTable, judgments: Judgments, kept: Bools) -> dict[Question, Answers]:
    """A box that was offered and left empty is a no. A file offers every box that any judgment ticks."""
    marks, mark = judgments.kinds("judgment.checked")
    has_marks, in_round = judgments.column("judgment.checked"), judgments.column("round")
    rubrics, imported = table.study.rubrics, np.unique(mark[~in_round])
    offered = {id_: {box.key for box in rubric.form.checkboxes} for id_, rubric in rubrics.items()}
    by_response = [[*each, *[()] * (MAX_RESPONSES - len(each))] for each in marks]
    found: dict[Question, Answers] = {}
    rows: dict[bytes, tuple[Ints, Ints, Ints]] = {}
    for key in {key for each in marks for keys in each for key in keys}.union(*offered.values()):
        ticked = np.array([key in keys for each in by_response for keys in each], bool)
        on_form = judgments.column(
            "sitting.rubric", {id_ for id_ in offered if key in offered[id_]}.__contains__
        )
        in_files = ticked.reshape(-1, MAX_RESPONSES)[imported].any()
        given = kept & np.where(in_round, on_form, has_marks & in_files)
        # Most boxes are offered together, and share their rows.
        if (same := given.tobytes()) not in rows:
            judgment, response = expanded(table.sizes, judgments.item[given])
            index = response - table.first_response[judgments.item[given]][judgment]
            cell = mark[given].astype(np.int64)[judgment] * MAX_RESPONSES + index
            rows[same] = response, judgments.annotator[given][judgment], cell
        response, annotator, cell = rows[same]
        found["checkbox", key] = Answers(response, annotator, ticked.astype(np.int16)[cell])
    return found


def response_outcomes(table: VoteTable, method: Method, sources: Collection[Source]) -> list[ResponseOutcome]:
    """Each response that has any answer of its own, from the first source in precedence that gave one."""
    found: dict[tuple[Id, int], ResponseOutcome] = {}
    for source, decider in reversed(SOURCES.items()):
        answers = answers_of(table, table.counted[source]) if source in sources else {}
        for outcome in _outcomes(table, answers, method if source == "person" else "majority", decider):
            found[outcome.item, outcome.response] = outcome
    for item, ruling in table.study.rulings.adjudications.items() if "person" in sources else ():
        if len(table.study.items[item].responses) == 1:
            found[item, 0] = _adjudicated(item, ruling.verdict.good, found.get((item, 0)))
    return [found[key] for key in sorted(found)]


def rule_breakers(table: VoteTable, method: Method) -> set[tuple[Id, int]]:
    """The responses for which people ticked a hard rule."""
    hard: set[Question] = {("checkbox", key) for key, box in checkboxes_of(table.study).items() if box.hard}
    people = table.counted["person"]
    ticked = {
        ("checkbox", key) for each in people.kinds("judgment.checked")[0] for keys in each for key in keys
    }
    answers = _ticks(table, people, ~people.abstained) if hard & ticked else {}
    broken = np.zeros(table.sizes.sum(), bool)
    for question in hard.intersection(ticked, answers):
        broken |= combined(table, question, answers[question], method).value >= 0.5
    return set(table.responses_at(np.flatnonzero(broken)))


def combined(table: VoteTable, question: Question, answers: Answers, method: Method) -> RatingConsensus:
    """The consensus on one question, for every response."""
    yes_or_no = question[0] != "rating"
    return rating_consensus(
        answers.response,
        answers.annotator,
        answers.value,
        scale=(0, 1) if yes_or_no else scale_of(table.study, question[1], answers),
        # Nothing is to be learnt of annotators from a box that none of them ticks.
        method=method if np.ptp(answers.value) else "majority",
        items=int(table.sizes.sum()),
    )


def scale_of(study: Study, rating: str, answers: Answers) -> list[int]:
    """Every point of a rating's scale, used or not."""
    known = ratings_of(study).get(rating)
    return sorted({*(range(known.low, known.high + 1) if known else ()), *np.unique(answers.value).tolist()})


def _adjudicated(item: Id, good: bool | None, voted: ResponseOutcome | None) -> ResponseOutcome:
    voted = voted or ResponseOutcome(item, 0, "no one", 0, None, None, None, {}, (), None, False)
    agreement = voted.agreement
    if agreement is not None and voted.good is not None and voted.good != good:
        agreement = round(1 - agreement, 6)
    return replace(voted, decided_by="adjudication", good=good, agreement=agreement, confidence=1.0)


def _outcomes(
    table: VoteTable, answers: dict[Question, Answers], method: Method, decider: Decider
) -> Iterator[ResponseOutcome]:
    results = {question: combined(table, question, each, method) for question, each in answers.items()}
    if not results:
        return
    votes = np.max([result.votes for result in results.values()], axis=0)
    answered = np.flatnonzero(votes)
    rated, boxes = (
        [
            (key, np.where(result.votes > 0, result.value, np.nan)[answered].round(6).tolist())
            for (kind, key), result in results.items()
            if kind == wanted
        ]
        for wanted in ("rating", "checkbox")
    )
    thumbs = _thumbs(answers[GOOD], results[GOOD]) if GOOD in answers else {}
    hard = {key for key, box in checkboxes_of(table.study).items() if box.hard}
    weights = {key: rating.weight for key, rating in ratings_of(table.study).items() if rating.weight}
    rows = zip(answered.tolist(), table.responses_at(answered), votes[answered].tolist(), strict=True)
    for row, (number, (item, index), cast) in enumerate(rows):
        ratings = {key: value for key, column in rated if (value := column[row]) == value}
        checked = tuple([key for key, column in boxes if column[row] >= 0.5])
        good, agreement, confidence = thumbs.get(number) or (None, None, None)
        score, breaks_rule = _score(ratings, weights), not hard.isdisjoint(checked)
        yield ResponseOutcome(
            item, index, decider, cast, good, agreement, confidence, ratings, checked, score, breaks_rule
        )


def _thumbs(answers: Answers, result: RatingConsensus) -> dict[int, tuple[bool | None, float, float]]:
    """For each response that was called good or bad: the outcome, its agreement and its confidence."""
    share = ratio(totals(answers.response, answers.value, len(result.votes)), result.votes, 0)
    good, decided = result.value > 0.5, result.decided & (result.value != 0.5)
    agreement = np.where(good, share, 1 - share).round(6)
    return {
        at: (bool(good[at]) if decided[at] else None, float(agreement[at]), float(result.confidence[at]))
        for at in np.flatnonzero(result.votes).tolist()
    }


def _score(ratings: dict[str, float], weights: dict[str, int]) -> float | None:
    if not weights or not weights.keys() <= ratings.keys():
        return None
    return round(sum(ratings[key] * weight for key, weight in weights.items()) / 1000, 6)
