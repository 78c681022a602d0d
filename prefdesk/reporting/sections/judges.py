"""Model judges, checks and references, each set beside the people, and how much of the data is on-policy."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl
from msgspec import Struct
from polars import col

from prefdesk import stats
from prefdesk.aggregation.arrays import length_ratios, side_with
from prefdesk.aggregation.consensus import Consensus
from prefdesk.aggregation.needs import times_asked
from prefdesk.aggregation.sources import counted_judgments, counted_votes
from prefdesk.records.base import Key
from prefdesk.records.types import Generator, Source, folded, model_name
from prefdesk.reporting.sample import ABSTAINED, Sample, share, shares
from prefdesk.reporting.sections.bias import lean
from prefdesk.reporting.sections.slices import groups_of
from prefdesk.stats import Estimate
from prefdesk.study.decisions.settings import settings_of
from prefdesk.study.tables.core import Tables
from prefdesk.study.tables.judgments import ANONYMOUS
from prefdesk.study.tables.status import USABLE

ONE_ORDER = "it was not asked in both orders"
NO_COMMON = "none of its verdicts can be compared"


class Comparison(Struct, frozen=True):
    against: str
    """`people`, `gold` or `reference`."""
    accuracy: Estimate
    """Of its verdicts, which for a model are the answers that hold in both orders."""
    kappa: Estimate
    as_listed: Estimate
    swapped: Estimate
    """Of its single answers in each order, where a failure is a miss."""
    by_slice: dict[str, dict[str, Estimate]]


class Judge(Struct, frozen=True):
    name: str
    kind: Source
    items: int
    verdicts: int
    failures: Estimate
    """The share of its judgments that gave no answer. For a check, that includes draws."""
    consistency: Estimate
    shown_first: Estimate
    longer: Estimate
    people_longer: Estimate
    """How often people prefer the longer response on the same pairs."""
    own: Estimate
    """How often it prefers its own response to another model's."""
    people_own: Estimate
    comparisons: list[Comparison]


class Routing(Struct, frozen=True):
    routed: int
    audited: int
    """Items that people have judged because the judges left them open, and as a random sample of the rest."""
    audit_agreement: Estimate
    """On the sample, how often the automatic label is the people's."""
    routed_agreement: Estimate
    """On routed items, how often a model's single answer is."""
    automatic: int
    """Pairs whose label still comes from a model or a check."""


class Policy(Struct, frozen=True):
    models: tuple[str, ...]
    responses: Estimate
    pairs: Estimate
    """The share of pairs in which the policy wrote both responses."""


class _Asked(NamedTuple):
    """One judge's judgments, single answers and verdicts, each with its `prompt`."""

    judgments: pl.DataFrame
    answers: pl.DataFrame
    verdicts: pl.DataFrame


def judges_section(sample: Sample, slices: list[str]) -> list[Judge]:
    tables, found = sample.tables, []
    sources: tuple[Source, ...] = ("model", "check", "reference")
    judged = {source: sample.within(counted_judgments(tables, source)) for source in sources}
    groups = {name: groups_of(sample, name) for name in slices if any(map(len, judged.values()))}
    by_item = {name: (each.values, each.of_item) for name, each in groups.items() if each.of_item is not None}
    for source, judgments in judged.items():
        for person in judgments["person"].unique(maintain_order=True):
            frames = judgments, counted_votes(tables, source), sample.consensus.votes(source)
            own = (
                _with_prompt(tables, sample.within(each.filter(col("person") == person))) for each in frames
            )
            found.append(_judge(sample, _Asked(*own), by_item))
    return sorted(found, key=lambda judge: (sources.index(judge.kind), judge.name))


def _with_prompt(tables: Tables, frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(tables.items["prompt"].gather(frame["item"]))


def _people_say(result: Consensus) -> pl.Series:
    theirs = col("decided_by").is_in(["people", "adjudication"]) & col("decided")
    return result.outcomes.select(pl.when(theirs).then("winner")).to_series()


def _judge(sample: Sample, asked: _Asked, slices: dict[str, tuple[list[str], pl.Series]]) -> Judge:
    tables, result, (judgments, answers, verdicts) = sample.tables, sample.consensus, asked
    person, source = judgments["person", "by"].row(0)
    key, people = "" if person == ANONYMOUS else tables.people[person], _people_say(result)
    truths = {"people": people, "gold": tables.pairs["gold"].sign()}
    if source != "reference":
        references = result.majority("reference")
        truths["reference"] = pl.Series(references.winner).set(pl.Series(~references.decided), None)
    draws = [at for at, each in enumerate(tables.answers) if source == "check" and each.verdict.strength == 0]
    twice = result.model_verdicts.filter(col("person") == person, "both_orders", col("by") == source)
    longer, own = pl.Series(np.sign(length_ratios(tables))), _own_side(tables, key, judgments)
    # The people's rate is on the pairs that the judge has a verdict on, so that the two compare.
    theirs = verdicts.with_columns(value=people.gather(verdicts["pair"]))
    placed = answers.filter(col("value") * col("shown") != 0)
    return Judge(
        name=sample.study.name_of(key) if key else source,
        kind=source,
        items=judgments["item"].n_unique(),
        verdicts=len(verdicts) or judgments["good"].count(),
        failures=share(judgments, ABSTAINED | col("answer").is_in(draws), ""),
        consistency=share(_with_prompt(tables, sample.within(twice)), ~col("flipped"), ONE_ORDER),
        shown_first=share(placed, col("value") * col("shown") < 0, "its order is not known"),
        longer=lean(verdicts, longer, "it has picked no winner"),
        people_longer=lean(theirs, longer, NO_COMMON),
        own=lean(verdicts, own, "it judged none of its own responses"),
        people_own=lean(theirs, own, NO_COMMON),
        comparisons=[
            _compared(tables, asked, name, truth, slices)
            for name, truth in truths.items()
            if truth.gather(answers["pair"]).count()
        ],
    )


def _own_side(tables: Tables, key: Key, judgments: pl.DataFrame) -> pl.Series:
    """For every pair, the direction of the response that the judge's own model wrote; else 0."""
    study = tables.study
    sittings = (study.sittings[id_] for id_ in tables.sittings["id"].gather(judgments["sitting"].unique()))
    names = {study.generators[each.generator].model for each in sittings if each.generator}
    names |= {study.annotators[key].name} if key in study.annotators else set()
    wanted = set(map(folded, names))
    return side_with(tables, written_by(tables, lambda each: folded(each.model) in wanted))


def written_by(tables: Tables, wanted: Callable[[Generator], bool]) -> pl.Series:
    """The responses that have such a generator among their authors."""
    ids = [id_ for id_, generator in tables.study.generators.items() if wanted(generator)]
    return tables.authors.filter(col("generator").is_in(ids))["response"]


def _compared(
    tables: Tables,
    asked: _Asked,
    against: str,
    truth: pl.Series,
    slices: dict[str, tuple[list[str], pl.Series]],
) -> Comparison:
    known = pl.lit(truth).gather(col("pair"))
    verdicts, right = (
        asked.verdicts.with_columns(truth=known).drop_nulls("truth"),
        col("value").sign() == known,
    )
    by_slice = {}
    for name, (values, group) in slices.items():
        rates = shares(verdicts, right, pl.lit(group).gather(col("item")), len(values))
        by_slice[name] = {value: rate for value, rate in zip(values, rates, strict=True) if rate.n}
    sides: dict[tuple[int, ...], int] = {(0, 1): 1, (1, 0): -1}
    shown = pl.Series([sides.get(each.shown, 0) for each in tables.answers], dtype=pl.Int64)
    failures = asked.judgments.filter(ABSTAINED).drop_nulls("pair")
    singles = pl.concat(
        [
            asked.answers.select("pair", "prompt", "shown", hit=right),
            failures.select("pair", "prompt", shown=pl.lit(shown).gather(col("answer")), hit=known > 1),
        ],
        how="vertical_relaxed",
    )
    side = col("shown") * pl.lit(tables.pairs["listed"]).gather(col("pair"))
    as_listed, swapped = (share(singles.filter(side == each), "hit", ONE_ORDER) for each in (1, -1))
    kappa = stats.cohen_kappa(
        verdicts["value"].sign(), verdicts["truth"], scale=(-1, 0, 1), cluster=verdicts["prompt"], mirror=True
    )
    return Comparison(against, share(verdicts, right, NO_COMMON), kappa.kappa, as_listed, swapped, by_slice)


def routing_section(sample: Sample) -> Routing | None:
    """None where no task was routed."""
    tables = sample.tables
    routed, audited = (sample.judgments.filter(col("purpose") == why) for why in ("routed", "audit"))
    automatic = tables.judgments.filter(col("standing") == "counted", col("by").is_in(["model", "check"]))
    if not (len(automatic) and len(routed) + len(audited)):
        return None
    truth = pl.lit(_people_say(sample.consensus)).gather(col("pair"))
    in_audit, in_routed = (
        pl.lit(pl.Series(times_asked(tables, each) > 0)).gather(col("pair")) for each in (audited, routed)
    )
    labels = Consensus(tables, "majority", ("check", "model")).outcomes.filter(
        in_audit, "decided", ~col("identical")
    )
    answers = _with_prompt(tables, counted_votes(tables, "model")).filter(in_routed)
    return Routing(
        routed=routed.n_unique(["item", "pair", "response"]),
        audited=audited.n_unique(["item", "pair", "response"]),
        audit_agreement=share(labels, col("winner") == truth, "no one has judged the audit sample yet"),
        routed_agreement=share(answers, col("value").sign() == truth, NO_COMMON),
        automatic=len(sample.pairs.filter("decided", col("decided_by").is_in(["model", "check"]))),
    )


def policy_section(sample: Sample) -> Policy:
    tables, models = sample.tables, settings_of(sample.study).policy
    if not models:
        unknown = Estimate(reason="the setting 'policy' names no model")
        return Policy((), unknown, unknown)
    wanted = set(map(folded, models))
    ours = written_by(
        tables,
        lambda each: not wanted.isdisjoint(map(folded, (each.model, each.checkpoint, model_name(each)))),
    ).implode()
    responses = tables.responses.join(
        sample.items.filter(USABLE).select("item", "prompt"), on="item", maintain_order="left"
    )
    both = col("first_response").is_in(ours) & col("second_response").is_in(ours)
    return Policy(
        models,
        share(responses, col("response").is_in(ours), "there are no responses"),
        share(sample.within(tables.pairs).filter(USABLE), both, "there are no pairs"),
    )
