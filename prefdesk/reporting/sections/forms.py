"""The other forms of answer: rankings, good or bad, checkboxes, ratings and the weighted score."""

from collections import Counter
from typing import Any

import numpy as np
import polars as pl
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray
from polars import col

from prefdesk import stats
from prefdesk.aggregation.responses import Question, answers_of, checkboxes_of, combined, ratings_of, scale_of
from prefdesk.aggregation.sources import SOURCES, Decider, counted_judgments
from prefdesk.records.verdict import Verdict
from prefdesk.reporting.sample import Sample, share, shares
from prefdesk.reporting.sections.bias import first_authors
from prefdesk.stats import Estimate
from prefdesk.stats.arrays import Ints
from prefdesk.stats.coefficients import NO_VARIATION
from prefdesk.study.study import Study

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


def forms_section(sample: Sample) -> FormsSection:
    tables, forms = sample.tables, Counter[str]()
    for answer, times in sample.judgments["answer"].value_counts().iter_rows():
        forms[_form_of(tables.answers[answer].verdict)] += times
    decider, answers = _answers(sample)
    sure = sample.of_judgment(col("confidence").cast(pl.Int64).replace(0, None) - 1)
    by_confidence = shares(sample.labels, "with_others", sure, len(_CONFIDENCE))
    prompt = tables.items["prompt"].gather(tables.responses["item"]).to_numpy()
    return FormsSection(
        verdicts=dict(sorted(forms.items())),
        answered_by=decider,
        questions=[_row(sample.study, question, each, prompt) for question, each in answers.items()],
        score=_score(sample, answers, prompt),
        circular=_circular(sample),
        by_confidence={word: rate for word, rate in zip(_CONFIDENCE, by_confidence, strict=True) if rate.n},
        spans=int(sample.judgments["spans"].sum()),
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


def _answers(sample: Sample) -> tuple[Decider, dict[Question, pl.DataFrame]]:
    """People's raw answers; where there are none, those of the next source in precedence."""
    for source, decider in SOURCES.items():
        judgments = (
            sample.judgments.filter("raw")
            if source == "person"
            else sample.within(counted_judgments(sample.tables, source))
        )
        if len(judgments) and (answers := answers_of(sample.tables, judgments)):
            return decider, answers
    return "no one", {}


def _means(
    group: Ints, value: NDArray[Any], prompt: Ints, groups: int, low: float, high: float
) -> list[Estimate]:
    """Means of bounded values, as shares of their range."""
    width = high - low or 1
    used = slice(None) if (known := (group >= 0) & (value == value)).all() else known
    hit = np.clip((value[used] - low) / width, 0, 1)
    found = stats.proportions(group[used], hit, cluster=prompt[used], groups=groups)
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


def _row(study: Study, question: Question, answers: pl.DataFrame, prompts: Ints) -> QuestionRow:
    kind, key = question
    response, value = answers["response"].to_numpy(), answers["value"].to_numpy()
    rated, prompt = kind == "rating", prompts[response]
    scale = scale_of(study, key, answers) if rated else [0, 1]
    known = (ratings_of if rated else checkboxes_of)(study).get(key)
    alpha = observed = Estimate(reason=NO_VARIATION)
    if np.ptp(value):
        level: stats.Level = "ordinal" if rated else "nominal"
        found = stats.agreement(response, value, level=level, scale=scale, cluster=prompt)
        alpha, observed = found.alpha, found.observed
    return QuestionRow(
        key=key,
        label="Good" if kind == "good" else known.label if known else key,
        kind="hard rule" if kind == "checkbox" and getattr(known, "hard", False) else kind,
        mean=_means(np.zeros_like(prompt), value, prompt, 1, scale[0], scale[-1])[0],
        answers={point: int(np.count_nonzero(value == point)) for point in scale},
        alpha=alpha,
        observed=observed,
    )


def _score(sample: Sample, answers: dict[Question, pl.DataFrame], prompt: Ints) -> Score | None:
    tables = sample.tables
    weights = {key: rating.weight / 1000 for key, rating in ratings_of(sample.study).items() if rating.weight}
    if not weights or any(("rating", key) not in answers for key in weights):
        return None
    score, bounds = np.zeros(len(prompt)), np.zeros(2)
    for key, weight in weights.items():
        given = answers["rating", key]
        result, scale = (
            combined(tables, ("rating", key), given, sample.consensus.asked),
            scale_of(sample.study, key, given),
        )
        score += weight * np.where(result.votes > 0, result.value, np.nan)
        bounds += sorted((weight * scale[0], weight * scale[-1]))
    names, won = tables.models, sample.won
    by_model = _means(
        first_authors(tables).fill_null(-1).to_numpy(), score, prompt, len(names), *bounds.tolist()
    )
    gap = np.nan_to_num(
        score[won["second_response"].to_numpy()] - score[won["first_response"].to_numpy()]
    ).round(9)
    return Score(
        weights,
        _means(np.zeros_like(prompt), score, prompt, 1, *bounds.tolist())[0],
        {name: mean for name, mean in zip(names, by_model, strict=True) if mean.n},
        stats.win_rate(won["winner"], gap, cluster=won["prompt"]),
    )


def _circular(sample: Sample) -> Estimate:
    larger = sample.items.filter(col("size") > 2).select("item", "prompt")
    voted = sample.consensus.outcomes.filter(col("votes") > 0).select("pair", "winner")
    ranked = (
        larger.join(sample.tables.item_pairs, on="item")
        .join(voted, on="pair")
        .sort("item", "first", "second")
    )
    ranks = stats.rank_from_pairs(
        ranked["item"].rle_id(), ranked["first"], ranked["second"], ranked["winner"]
    )
    items = ranked.unique("item", maintain_order=True).with_columns(
        cyclic=pl.Series(ranks.cyclic, dtype=pl.Boolean)
    )
    return share(items, "cyclic", "no item was ranked")
