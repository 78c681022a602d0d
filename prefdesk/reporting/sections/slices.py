"""The same few figures for each value of a slice, or for each round, rubric version, delivery or week."""

from collections.abc import Callable
from datetime import date, timedelta
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct

from prefdesk.errors import InputError
from prefdesk.records.types import folded
from prefdesk.reporting.columns import numbered
from prefdesk.reporting.evidence import Evidence, shares
from prefdesk.reporting.sections.agreement import coefficients
from prefdesk.stats import Estimate
from prefdesk.stats.arrays import Ints, totals
from prefdesk.study.lookup import delivery_name
from prefdesk.study.study import Study
from prefdesk.wording import listed

STANDARD = ("source", "language", "domain", "risk")
NONE, OTHER = "(none)", "(other)"
MAX_VALUES = 200
_DAY_MS = 86_400_000
_LAST_DAY = (date(9999, 1, 1) - date(1970, 1, 1)).days


def _week(day: int) -> str:
    """The Monday, in UTC. 1 January 1970 was a Thursday."""
    return str(date(1970, 1, 1) + timedelta(day - (day + 3) % 7)) if 0 < day < _LAST_DAY else ""


# The field that judgments are grouped by, and the name of a group. Weeks go by the day.
GROUPINGS: dict[str, tuple[str, Callable[[Study, Any], str]]] = {
    "round": ("round", lambda _, number: str(number or "imported")),
    "rubric": ("sitting.rubric", lambda study, id_: id_ and study.rubrics[id_].title),
    "delivery": ("delivery", lambda study, id_: id_ and delivery_name(study, id_)),
    "vendor": ("sitting.vendor", lambda _, vendor: vendor),
    "week": ("", lambda _, day: _week(day)),
}


class SliceRow(Struct, frozen=True):
    value: str
    items: int
    judgments: int
    alpha: Estimate
    observed: Estimate
    """Among the row's own votes."""
    with_others: Estimate
    """Of the row's votes with every other vote on the same pairs."""
    gold: Estimate
    ties: Estimate
    abstentions: Estimate
    adjudicated: Estimate


class Groups(NamedTuple):
    values: list[str]
    of_judgment: Ints
    of_item: Ints | None
    """None where the grouping is one of judgments."""


def slice_names(evidence: Evidence) -> list[str]:
    """The slices that the items have, without the groupings that every study has."""
    return sorted({name for slices in evidence.item_slices[0] for name in slices})


def find_slice(evidence: Evidence, typed: str) -> str:
    """A slice of the items comes before a grouping of the same name."""
    known = [*slice_names(evidence), *GROUPINGS]
    matches = [typed] if typed in known else [name for name in known if folded(name) == folded(typed)]
    if not matches:
        raise InputError(f"There is no slice called {typed!r}. Choose from {listed(known, 40)}.")
    return matches[0]


def groups_of(evidence: Evidence, name: str) -> Groups:
    people, (sets, kind) = evidence.people, evidence.item_slices
    if name in GROUPINGS and not any(name in slices for slices in sets):
        path, title = GROUPINGS[name]
        keys, key = people.judgments.kinds(path) if path else numbered((people.time // _DAY_MS).tolist())
        return Groups(*_ordered([title(evidence.study, each) for each in keys], key), None)
    values, group = _ordered([slices.get(name, "") for slices in sets], kind)
    return Groups(values, group[people.item], group)


def _ordered(titles: list[str], key: Ints) -> tuple[list[str], Ints]:
    """Groups in the order of their titles, numbers by size. The smallest of very many become one."""
    distinct, title = numbered(each or NONE for each in titles)
    sizes = dict(zip(distinct, np.bincount(title[key], minlength=len(distinct)).tolist(), strict=True))
    largest = sorted(sizes, key=lambda value: (-sizes[value], value))[:MAX_VALUES]
    values = sorted(largest, key=lambda value: (value == NONE, len(value) * value.isdecimal(), value))
    place = {value: number for number, value in enumerate(values)}
    group = np.array([place.get(value, len(values)) for value in distinct], np.int64)[title[key]]
    return values + [OTHER] * (len(sizes) > len(values)), group


def slice_rows(evidence: Evidence, name: str) -> list[SliceRow]:
    people, kept, table = evidence.people, evidence.kept, evidence.table
    values, group, item_group = groups_of(evidence, name)
    size, votes, raw = len(values), people.votes, evidence.raw
    if item_group is None:
        cells = np.unique((group * len(table.items) + people.item)[kept])
        item_group, item = np.divmod(cells, max(len(table.items), 1))
    else:
        item = np.flatnonzero(evidence.items)
        item_group = item_group[item]
    vote_group = group[people.entry]
    order = np.flatnonzero(raw)[np.argsort(vote_group[raw], kind="stable")]
    runs = np.split(order, np.searchsorted(vote_group[order], np.arange(1, size)))[:size]
    within = [coefficients(votes.where(run), mirror=not people.thumbs) for run in runs]
    adjudicated = table.marked(evidence.study.rulings.adjudications)
    judged = adjudicated | (totals(people.item, kept, len(table.items)) > 0)
    rows = map(
        SliceRow,
        values,
        np.bincount(item_group, minlength=size).tolist(),
        np.bincount(group[kept], minlength=size).tolist(),
        [each.alpha for each in within],
        [each.observed for each in within],
        shares(vote_group, people.with_others, votes.cluster, raw, size),
        shares(group, people.gold_score, people.prompt, kept, size),
        shares(vote_group, votes.value == 0, votes.cluster, raw & votes.ties, size),
        shares(group, people.abstained, people.prompt, kept, size),
        shares(item_group, adjudicated[item], table.item_prompt[item], judged[item], size),
    )
    return [row for row in rows if row.items]


def slices_section(evidence: Evidence, asked: list[str]) -> dict[str, list[SliceRow]]:
    """The slices that were asked for, then each standard one and each grouping that divides the study."""
    found = {name: slice_rows(evidence, name) for name in asked}
    present = slice_names(evidence)
    for name in [*(name for name in STANDARD if name in present), *GROUPINGS]:
        if name not in found and len(set(groups_of(evidence, name).values) - {NONE}) > 1:
            found[name] = slice_rows(evidence, name)
    return found
