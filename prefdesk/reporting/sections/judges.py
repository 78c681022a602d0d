"""Model judges, checks and references, each set beside the people, and how much of the data is on-policy."""

from typing import NamedTuple

import numpy as np
from msgspec import Struct

from prefdesk import stats
from prefdesk.records.types import Generator, Source, folded
from prefdesk.reporting.authors import model_name
from prefdesk.reporting.consensus import Consensus
from prefdesk.reporting.evidence import Evidence, share, shares
from prefdesk.reporting.sections.slices import groups_of
from prefdesk.reporting.table import Ballots
from prefdesk.stats import Estimate
from prefdesk.stats.arrays import Bools, Floats, Ints
from prefdesk.study.ledger import Entry
from prefdesk.study.settings import settings_of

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
    """One judge's judgments, single answers and verdicts."""

    entries: list[Entry]
    answers: Ballots
    verdicts: Ballots


def judges_section(evidence: Evidence, slices: list[str]) -> list[Judge]:
    table, found = evidence.table, []
    sources: tuple[Source, ...] = ("model", "check", "reference")
    groups = {name: groups_of(evidence, name) for name in slices if any(table.counted[by] for by in sources)}
    by_item = {name: (each.values, each.of_item) for name, each in groups.items() if each.of_item is not None}
    for source in sources:
        by_key: dict[str, list[Entry]] = {}
        judgments = table.counted[source]
        for entry in judgments.at(evidence.items[judgments.item]):
            by_key.setdefault(entry.annotator, []).append(entry)
        for key, entries in by_key.items():
            answers, verdicts = (
                cast.where(
                    (cast.annotator == table.annotator_number[key])
                    & (evidence.pairs & ~table.identical)[cast.pair]
                )
                for cast in (table.cast[source], evidence.consensus.ballots(source))
            )
            found.append(_judge(evidence, _Asked(entries, answers, verdicts), by_item))
    return sorted(found, key=lambda judge: (sources.index(judge.kind), judge.name))


def _people_say(result: Consensus) -> Floats:
    theirs = result.decided_by("people") | result.decided_by("adjudication")
    return np.where(theirs & result.decided, result.winner, np.nan)


def _judge(evidence: Evidence, asked: _Asked, slices: dict[str, tuple[list[str], Ints]]) -> Judge:
    table, result, (entries, answers, verdicts) = evidence.table, evidence.consensus, asked
    key, source = entries[0].annotator, entries[0].sitting.by
    references, people = result.by("reference"), _people_say(result)
    truths = {"people": people, "gold": np.sign(table.gold)}
    if source != "reference":
        truths["reference"] = np.where(references.decided, references.winner, np.nan)
    item = np.array([table.item_number[entry.judgment.item] for entry in entries])
    failed = np.array([_failed(entry) for entry in entries])
    both, twice = result.verdicts, result.verdicts.ballots
    mine = (twice.annotator == table.annotator_number[key]) & evidence.pairs[twice.pair] & (source == "model")
    longer, own = np.sign(table.length).astype(np.int64), _own_side(evidence, entries)
    # The people's rate is on the pairs that the judge has a verdict on, so that the two compare.
    theirs = np.nan_to_num(people[verdicts.pair])
    return Judge(
        name=evidence.study.name_of(key) if key else source,
        kind=source,
        items=len(np.unique(item)),
        verdicts=len(verdicts) or sum(entry.judgment.verdict.good is not None for entry in entries),
        failures=stats.proportion(failed, cluster=table.item_prompt[item]),
        consistency=share(~both.flipped, table.prompt[twice.pair], mine & both.both_orders, ONE_ORDER),
        shown_first=_lean(evidence, answers, answers.direction * -answers.shown, "its order is not known"),
        longer=_lean(
            evidence, verdicts, verdicts.direction * longer[verdicts.pair], "it has picked no winner"
        ),
        people_longer=_lean(evidence, verdicts, theirs * longer[verdicts.pair], NO_COMMON),
        own=_lean(
            evidence, verdicts, verdicts.direction * own[verdicts.pair], "it judged none of its own responses"
        ),
        people_own=_lean(evidence, verdicts, theirs * own[verdicts.pair], NO_COMMON),
        comparisons=[
            _compared(evidence, asked, name, truth, slices)
            for name, truth in truths.items()
            if not np.isnan(truth[answers.pair]).all()
        ],
    )


def _failed(entry: Entry) -> bool:
    verdict = entry.judgment.verdict
    return bool(verdict.abstain) or (entry.sitting.by == "check" and verdict.strength == 0)


def _lean(evidence: Evidence, cast: Ballots, outcome: Floats | Ints, reason: str) -> Estimate:
    return share(outcome > 0, evidence.table.prompt[cast.pair], outcome != 0, reason)


def _own_side(evidence: Evidence, entries: list[Entry]) -> Ints:
    """For every pair, the direction of the response that the judge's own model wrote; else 0."""
    study, key = evidence.study, entries[0].annotator
    names = {study.generators[id_].model for id_ in {entry.sitting.generator for entry in entries} if id_}
    names |= {study.annotators[key].name} if key in study.annotators else set()
    wanted = {folded(name) for name in names}
    first, second = evidence.table.sides(evidence.authors.wrote(lambda each: folded(each.model) in wanted))
    side: Ints = second.astype(np.int64) - first
    return side


def _compared(
    evidence: Evidence, asked: _Asked, against: str, truth: Floats, slices: dict[str, tuple[list[str], Ints]]
) -> Comparison:
    table = evidence.table
    verdicts = asked.verdicts.where(~np.isnan(truth[asked.verdicts.pair]))
    right, prompt = verdicts.direction == truth[verdicts.pair], table.prompt[verdicts.pair]
    every = np.ones(len(right), bool)
    by_slice = {}
    for name, (values, group) in slices.items():
        rates = shares(group[table.item[verdicts.pair]], right, prompt, every, len(values))
        by_slice[name] = {value: rate for value, rate in zip(values, rates, strict=True) if rate.n}
    pair, shown, hit = _single_answers(evidence, asked, truth)
    as_listed, swapped = (
        share(
            hit, table.prompt[pair], ~np.isnan(truth[pair]) & (shown * table.listed[pair] == side), ONE_ORDER
        )
        for side in (1, -1)
    )
    kappa = stats.cohen_kappa(
        verdicts.direction, truth[verdicts.pair], scale=(-1, 0, 1), cluster=prompt, mirror=True
    )
    return Comparison(
        against, share(right, prompt, every, NO_COMMON), kappa.kappa, as_listed, swapped, by_slice
    )


def _single_answers(evidence: Evidence, asked: _Asked, truth: Floats) -> tuple[Ints, Ints, Bools]:
    """The pair, shown order and rightness of each answer, and of each failure on a pair."""
    table, answers = evidence.table, asked.answers
    failures = [
        (table.first_pair[table.item_number[judgment.item]], -1 if judgment.shown[0] else 1)
        for judgment in (entry.judgment for entry in asked.entries)
        if judgment.verdict.abstain and len(judgment.shown) == 2
    ]
    pair, shown = np.array(failures, np.int64).reshape(-1, 2).T
    hit = np.r_[answers.direction == truth[answers.pair], np.zeros(len(pair), bool)]
    return np.r_[answers.pair, pair], np.r_[answers.shown, shown], hit


def routing_section(evidence: Evidence) -> Routing | None:
    """None where no task was routed."""
    table, people, result = evidence.table, evidence.people, evidence.consensus
    if not (table.counted["model"] or table.counted["check"]):
        return None
    routed, audited = (
        np.unique(people.item[evidence.kept & people.issued_for(why)]) for why in ("routed", "audit")
    )
    if not len(routed) + len(audited):
        return None
    truth, automatic = _people_say(result), Consensus(table, "majority", ("check", "model"))
    sample = np.isin(table.item, audited) & automatic.decided & ~table.identical & ~np.isnan(truth)
    answers = table.cast["model"]
    hard = (np.isin(table.item, routed) & ~np.isnan(truth))[answers.pair]
    return Routing(
        routed=len(routed),
        audited=len(audited),
        audit_agreement=share(
            automatic.winner == truth, table.prompt, sample, "no one has judged the audit sample yet"
        ),
        routed_agreement=share(
            answers.direction == truth[answers.pair], table.prompt[answers.pair], hard, NO_COMMON
        ),
        automatic=int(
            np.count_nonzero(
                evidence.pairs & result.decided & (result.decided_by("model") | result.decided_by("check"))
            )
        ),
    )


def policy_section(evidence: Evidence) -> Policy:
    table, models = evidence.table, settings_of(evidence.study).policy
    if not models:
        unknown = Estimate(reason="no policy is named; name it with 'prefdesk set PACK policy MODEL'")
        return Policy((), unknown, unknown)
    wanted = {folded(name) for name in models}

    def is_policy(generator: Generator) -> bool:
        return not wanted.isdisjoint(
            map(folded, (generator.model, generator.checkpoint, model_name(generator)))
        )

    ours, data = evidence.authors.wrote(is_policy), evidence.data
    prompt, used = np.repeat(table.item_prompt, table.sizes), np.repeat(data, table.sizes)
    return Policy(
        models,
        share(ours, prompt, used, "there are no responses"),
        share(np.logical_and(*table.sides(ours)), table.prompt, data[table.item], "there are no pairs"),
    )
