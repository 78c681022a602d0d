"""The other forms of answer: rankings, good or bad, checkboxes, ratings and the weighted score."""

from collections import Counter
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from prefdesk import stats
from prefdesk.records.verdict import Verdict
from prefdesk.reporting.evidence import Evidence, share, shares
from prefdesk.reporting.responses import (
    SOURCES,
    Answers,
    Decider,
    Question,
    answers_of,
    checkboxes_of,
    combined,
    ratings_of,
    scale_of,
)
from prefdesk.stats import Estimate
from prefdesk.stats.arrays import Ints
from prefdesk.stats.coefficients import NO_VARIATION

_CONFIDENCE = ("low", "medium", "high")


class QuestionRow(Struct, frozen=True):
    key: str
    label: str
    kind: str
    """`good`, `checkbox`, `hard rule` or `rating`."""
    mean: Estimate
    """Of the answers: a share of yes, or a point on the rating's scale."""
    answers: dict[int, int]
    alpha: Estimate
    """Ordinal for a rating."""
    observed: Estimate


class Score(Struct, frozen=True):
    weights: dict[str, float]
    mean: Estimate
    by_model: dict[str, Estimate]
    higher_wins: Estimate
    """How often the response with the higher score is the winner of its pair."""


class FormsSection(Struct, frozen=True):
    verdicts: dict[str, int]
    """People's judgments by their form."""
    answered_by: Decider
    questions: list[QuestionRow]
    score: Score | None
    circular: Estimate
    """Of the items with three or more responses, the share whose winners run in a circle."""
    by_confidence: dict[str, Estimate]
    """Agreement with the others, by how sure the annotator said they were."""
    spans: int


def forms_section(evidence: Evidence) -> FormsSection:
    people, table = evidence.people, evidence.table
    verdicts, verdict = people.judgments.kinds("judgment.verdict")
    forms: Counter[str] = Counter()
    for each, times in zip(verdicts, np.bincount(verdict[evidence.kept]).tolist(), strict=False):
        forms[_form_of(each)] += times
    decider, answers = _answers(evidence)
    sure = people.judgments.each("judgment.confidence")[people.entry]
    by_confidence = shares(sure, people.with_others, people.votes.cluster, evidence.raw & (sure > 0), 4)[1:]
    prompt = np.repeat(table.item_prompt, table.sizes)
    return FormsSection(
        verdicts=dict(sorted((+forms).items())),
        answered_by=decider,
        questions=[_row(evidence, question, each, prompt) for question, each in answers.items()],
        score=_score(evidence, answers, prompt),
        circular=_circular(evidence),
        by_confidence={word: rate for word, rate in zip(_CONFIDENCE, by_confidence, strict=True) if rate.n},
        spans=int(people.judgments.each("judgment.spans", len)[evidence.kept].sum()),
    )


def _form_of(verdict: Verdict) -> str:
    given = {
        "abstention": verdict.abstain,
        "both bad": verdict.both_bad,
        "pair": verdict.strength is not None,
        "ranking": verdict.ranks,
        "best of several": verdict.best is not None,
        "good or bad": verdict.good is not None,
    }
    return next((form for form, answer in given.items() if answer), "marks only")


def _answers(evidence: Evidence) -> tuple[Decider, dict[Question, Answers]]:
    """People's raw answers; where there are none, those of the next source in precedence."""
    people, table = evidence.people, evidence.table
    for source, decider in SOURCES.items():
        judgments = people.judgments if source == "person" else table.counted[source]
        kept = evidence.kept & people.raw if source == "person" else evidence.items[judgments.item]
        if answers := answers_of(table, judgments, kept):
            return decider, answers
    return "no one", {}


def _means(
    group: Ints, value: NDArray[Any], prompt: Ints, groups: int, low: float, high: float
) -> list[Estimate]:
    """Means of bounded values, as shares of their range."""
    width = high - low or 1
    found = shares(group, np.clip((value - low) / width, 0, 1), prompt, group >= 0, groups)
    return [
        replace(
            each,
            **{
                part: round(low + at * width, 9)
                for part in ("value", "low", "high")
                if (at := getattr(each, part)) is not None
            },
        )
        for each in found
    ]


def _row(evidence: Evidence, question: Question, answers: Answers, prompts: Ints) -> QuestionRow:
    kind, key = question
    rated, prompt = kind == "rating", prompts[answers.response]
    scale = scale_of(evidence.study, key, answers) if rated else [0, 1]
    known = (ratings_of if rated else checkboxes_of)(evidence.study).get(key)
    alpha = observed = Estimate(reason=NO_VARIATION)
    if np.ptp(answers.value):
        level: stats.Level = "ordinal" if rated else "nominal"
        found = stats.agreement(answers.response, answers.value, level=level, scale=scale, cluster=prompt)
        alpha, observed = found.alpha, found.observed
    return QuestionRow(
        key=key,
        label="Good" if kind == "good" else known.label if known else key,
        kind="hard rule" if kind == "checkbox" and getattr(known, "hard", False) else kind,
        mean=_means(np.zeros_like(prompt), answers.value, prompt, 1, scale[0], scale[-1])[0],
        answers={point: int(np.count_nonzero(answers.value == point)) for point in scale},
        alpha=alpha,
        observed=observed,
    )


def _score(evidence: Evidence, answers: dict[Question, Answers], prompt: Ints) -> Score | None:
    table, ratings = evidence.table, ratings_of(evidence.study)
    weights = {key: rating.weight / 1000 for key, rating in ratings.items() if rating.weight}
    if not weights or any(("rating", key) not in answers for key in weights):
        return None
    score, bounds = np.zeros(len(prompt)), np.zeros(2)
    for key, weight in weights.items():
        given = answers["rating", key]
        result, scale = (
            combined(table, ("rating", key), given, evidence.consensus.asked),
            scale_of(evidence.study, key, given),
        )
        score += weight * np.where(result.votes > 0, result.value, np.nan)
        bounds += sorted((weight * scale[0], weight * scale[-1]))
    names, won = evidence.authors.names, evidence.won
    by_model = _means(evidence.authors.first_author(), score, prompt, len(names), *bounds.tolist())
    first, second = table.sides(score)
    gap = np.nan_to_num(second - first).round(9)
    return Score(
        weights,
        _means(np.zeros_like(prompt), score, prompt, 1, *bounds.tolist())[0],
        {name: mean for name, mean in zip(names, by_model, strict=True) if mean.n},
        stats.win_rate(evidence.consensus.winner[won], gap[won], cluster=table.prompt[won]),
    )


def _circular(evidence: Evidence) -> Estimate:
    table, result = evidence.table, evidence.consensus
    ranked = evidence.pairs & (table.sizes[table.item] > 2) & (result.votes > 0)
    items, item = np.unique(table.item[ranked], return_inverse=True)
    cyclic = stats.rank_from_pairs(
        item, table.first[ranked], table.second[ranked], result.winner[ranked]
    ).cyclic
    return share(cyclic, table.item_prompt[items], np.ones(len(items), bool), "no item was ranked")
