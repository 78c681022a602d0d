"""The seven gates before training. A gate passes only on evidence, and is unknown without it."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

import polars as pl
from msgspec import Struct
from polars import col

from prefdesk.aggregation.consensus import Consensus
from prefdesk.options.exports import ExportOptions
from prefdesk.progress import Progress, silent
from prefdesk.records.codec import short
from prefdesk.records.types import folded
from prefdesk.release.publish.scope import Scope
from prefdesk.release.select.selection import Selector
from prefdesk.release.select.splits import clusters
from prefdesk.reporting.render.numbers import Show, decimal, in_full
from prefdesk.reporting.sections.judges import policy_section
from prefdesk.reporting.sections.slices import groups_of, slice_rows
from prefdesk.stats import Estimate
from prefdesk.stats.thresholds import Status, meets, stays_even
from prefdesk.study.decisions.settings import Settings, settings_of
from prefdesk.study.study import Study
from prefdesk.study.tables.slices import STANDARD_SLICES, slice_names, slice_values
from prefdesk.study.tables.source import count_values
from prefdesk.wording import counted, listed

MOST_LINES = 8
_OVERALL = "Overall"
_WORST_FIRST: tuple[Status, ...] = ("fail", "unknown", "pass")


class Gate(Struct, frozen=True):
    key: str
    title: str
    status: Status
    evidence: list[str]
    """Sentences, those that decide the status first. They hold nothing that the allow-list keeps back."""


class _Line(NamedTuple):
    status: Status
    text: str


def check_gates(
    study: Study, method: str = "model", progress: Progress = silent, consensus: Consensus | None = None
) -> list[Gate]:
    """The gates for what a default release of this study would hold. A report can lend its `consensus`."""
    selector = Selector(study, progress, consensus)
    selection = selector.select(ExportOptions(method=method))
    if selection.kept.is_empty() and (selector.tables.items["size"] == 1).any():
        selection = selector.select(ExportOptions(format="kto", method=method))
    return gates_of(Scope([selection]))


def gates_of(scope: Scope) -> list[Gate]:
    limits = settings_of(scope.study)
    gates: list[Gate] = []
    for key, title, check in _GATES:
        scope.selector.progress("Checking the gates", len(gates), len(_GATES))
        lines = sorted(check(scope, limits), key=lambda line: _WORST_FIRST.index(line.status))
        rest = Counter(line.status for line in lines[MOST_LINES:])
        more = [f"Not listed: {listed(f'{n:,} {status}' for status, n in rest.items())}."] if rest else []
        gates.append(Gate(key, title, lines[0].status, [line.text for line in lines[:MOST_LINES]] + more))
    return gates


def percent(figure: Estimate) -> str:
    return _figure(figure, "{:.1%}".format)


def coefficient(figure: Estimate) -> str:
    return _figure(figure, decimal)


def _figure(figure: Estimate, show: Show) -> str:
    return f"not known ({figure.reason})" if figure.value is None else in_full(figure, show)


def _line(status: Status, figure: Estimate, text: str) -> _Line:
    if figure.value is None:
        return _Line(status, text.rpartition(";")[0] + ".")
    return _Line(status, f"{text} The interval is too wide to tell." if status == "unknown" else text)


def _coverage(scope: Scope, limits: Settings) -> Iterator[_Line]:
    rows = len(scope.row_items)
    if not limits.target_mix or not rows:
        yield _Line(
            "unknown", "No wanted share of each slice has been set." if rows else "There are no rows."
        )
        return
    held: Counter[tuple[str, str]] = Counter()
    for name in slice_names(scope.tables):
        if any(folded(target.partition("=")[0]) == folded(name) for target in limits.target_mix):
            for value, number in count_values(
                slice_values(scope.tables, name).gather(scope.row_items)
            ).items():
                held[folded(name), folded(value)] += number
    public = {*STANDARD_SLICES, *map(folded, scope.options.columns)}
    for place, (target, wanted) in enumerate(limits.target_mix.items(), 1):
        name, _, value = map(folded, target.partition("="))
        title = scope.allowed.text(target) if name in public else f"Target {place}, on an extra column"
        found = held[name, value]
        # A slice that is wanted and absent is not covered, however small its share was to be.
        met = abs(found / rows - wanted) <= limits.mix_tolerance + 1e-9 and (found or not wanted)
        yield _Line(
            "pass" if met else "fail",
            f"{title}: {found:,} of {counted(rows, 'row')} ({found / rows:.1%}); "
            f"the target is {wanted:.0%} ± {limits.mix_tolerance:.0%}.",
        )


def _policy(scope: Scope, limits: Settings) -> Iterator[_Line]:
    sample = scope.sample.only(scope.row_items)
    ours = policy_section(sample).responses
    if ours.value is None:
        yield _Line(
            "unknown",
            "There are no rows." if limits.policy else "The model that is being trained has not been named.",
        )
        return
    unnamed = sample.tables.response_models.gather(
        sample.within(sample.tables.responses)["response"]
    ).null_count()
    short_by = limits.min_on_policy - ours.value
    yield _Line(
        "pass" if short_by <= 0 else "unknown" if unnamed / ours.n >= short_by else "fail",
        f"{scope.allowed.text(listed(limits.policy))} wrote {ours.value:.1%} of "
        f"{counted(ours.n, 'response')}; at least {limits.min_on_policy:.0%} is wanted."
        + (f" No generator is recorded for {unnamed:,}." if unnamed else ""),
    )


def _quality(scope: Scope, limits: Settings) -> Iterator[_Line]:
    sample, whole = scope.sample, scope.agreement
    ruled = int(scope.adjudicated.is_in(scope.judged.implode()).sum())
    adjudicated = (
        Estimate(ruled / len(scope.judged), n=len(scope.judged)) if len(scope.judged) else Estimate()
    )
    parts = [(_OVERALL, whole.alpha, whole.ties, whole.abstentions, adjudicated)]
    for name in sorted(set(STANDARD_SLICES).intersection(slice_names(sample.tables))):
        rows = [row for row in slice_rows(sample, groups_of(sample, name)) if row.judgments]
        parts += [
            (f"{name}={scope.allowed.text(row.value)}", row.alpha, row.ties, row.abstentions, row.adjudicated)
            for row in (rows if len(rows) > 1 else ())
        ]
    unclear = []
    for title, alpha, *shares in parts:
        lines = list(_part_quality(title, alpha, shares, limits))
        if title != _OVERALL and {line.status for line in lines} - {"pass"} == {"unknown"}:
            unclear.append(title)
        else:
            yield from lines
    if unclear:
        yield _Line("unknown", f"Too few votes to tell for {listed(unclear, 6)}.")


def _part_quality(title: str, alpha: Estimate, shares: list[Estimate], limits: Settings) -> Iterator[_Line]:
    text = f"{title}: α is {coefficient(alpha)}; at least {limits.min_alpha:g} is wanted."
    yield _line(meets(alpha, least=limits.min_alpha), alpha, text)
    most = {
        "ties": limits.max_ties,
        "abstentions": limits.max_abstentions,
        "adjudicated": limits.max_adjudicated,
    }
    for share, (what, limit) in zip(shares, most.items(), strict=True):
        if share.value:
            text = f"{title}: {share.value:.1%} {what} (n = {share.n:,}); the limit is {limit:.0%}."
            yield _line(meets(share, most=limit, exact=True), share, text)


def _order(scope: Scope, limits: Settings) -> Iterator[_Line]:
    first, lean = scope.bias.position, limits.max_side_lean
    status = stays_even(first, lean)
    yield _line(
        status, first, f"Votes for the side shown first: {percent(first)}; 50% ± {lean:.0%} is allowed."
    )


def _shortcuts(scope: Scope, limits: Settings) -> Iterator[_Line]:
    bias, most = scope.bias, limits.max_shortcut
    text = f"Style-only baseline accuracy: {percent(bias.shortcut)}; the limit is {most:.0%}."
    yield _line(meets(bias.shortcut, most=most), bias.shortcut, text)
    if bias.longer.value is not None:
        # Length alone is such a model too, and needs fewer pairs to show.
        text = f"The longer response wins: {percent(bias.longer)}; {1 - most:.0%} to {most:.0%} is allowed."
        yield _line(meets(bias.longer, least=1 - most, most=most), bias.longer, text)


def _isolation(scope: Scope, limits: Settings) -> Iterator[_Line]:
    splits = pl.concat([each.items["item", "split"] for each in scope.selections]).unique("item")
    if splits["split"].n_unique() < 2:
        yield _Line("unknown", "There are no two splits to keep apart.")
        return

    def straddling(clustered: pl.DataFrame) -> pl.Series:
        return splits.join(clustered, on="item").filter(col("split").n_unique().over("cluster") > 1)["item"]

    by_source = scope.options.by_source
    # An item that stays behind can tie two clusters together, so the suspects are clustered again alone.
    suspects = straddling(scope.selector.clusters(by_source))
    if len(suspects) and len(leaks := straddling(clusters(scope.tables, suspects.sort(), by_source))):
        shared = "share a prompt, a conversation or a near-duplicate across splits"
        yield _Line("fail", f"{_items(scope, leaks)} {shared}.")
    else:
        kept_apart = "No prompt, conversation or near-duplicate stands in two splits"
        yield _Line("pass", f"{kept_apart}, among {counted(len(splits), 'item')}.")


def _lineage(scope: Scope, limits: Settings) -> Iterator[_Line]:
    items = scope.row_items.unique()
    stray = (
        scope.judgments("item", "standing", "delivery", "assignment", "by")
        .filter(
            col("standing") == "counted",
            col("delivery").is_null() & col("assignment").is_null() & ~col("by").is_in(["model", "check"]),
            col("item").is_in(items.implode()),
        )["item"]
        .unique()
    )
    if len(unsourced := items.filter(scope.tables.items["listing"].gather(items).is_null())):
        yield _Line("fail", f"No source row is known for {_items(scope, unsourced)}.")
    if len(stray):
        yield _Line("fail", f"No delivery or assignment accounts for some votes on {_items(scope, stray)}.")
    if not len(items):
        yield _Line("unknown", "There are no rows.")
    elif not len(unsourced) and not len(stray):
        yield _Line(
            "pass", f"Each of {counted(len(items), 'item')} leads back to its source row and its labels."
        )


def _items(scope: Scope, items: pl.Series) -> str:
    ids = scope.tables.items["id"].gather(items).sort()
    return f"{counted(len(items), 'item')} ({listed(map(short, ids), 3)})"


_GATES: tuple[tuple[str, str, Callable[[Scope, Settings], Iterator[_Line]]], ...] = (
    ("coverage", "Slice coverage", _coverage),
    ("policy", "On-policy share", _policy),
    ("quality", "Label quality by slice", _quality),
    ("order", "Position bias", _order),
    ("shortcuts", "Shortcuts", _shortcuts),
    ("splits", "Split isolation", _isolation),
    ("lineage", "Traceable rows", _lineage),
)
