"""The fitted consensus that a pseudonymised pack carries, because the fit also saw votes that stay behind."""

from collections.abc import Collection, Iterator
from functools import cached_property

import msgspec
import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from prefdesk.pack.file import Pack
from prefdesk.records.base import Id
from prefdesk.records.codec import RELEASE_KINDS
from prefdesk.records.decisions import Setting
from prefdesk.records.parts import PART_SIZE, in_parts
from prefdesk.records.types import Source
from prefdesk.reporting.consensus import Consensus
from prefdesk.reporting.responses import ResponseOutcome
from prefdesk.reporting.table import VoteTable
from prefdesk.stats import winners
from prefdesk.stats.winners import Method
from prefdesk.study.study import Study

FITTED_METHODS = ("model", "dawid-skene")
_COLUMNS = ("winner", "decided", "confidence", "strength", "disagreement", "overruled")
_SETTING = "published"
_BY_PEOPLE = ("people", "adjudication")


class Published(Struct, frozen=True):
    """`records` is the size of the pack as published. `ranges` holds the extremes of open-ended scores."""

    records: int
    ranges: dict[str, tuple[float, float]]
    asked: str
    used: Method
    parts: int


class _Fit(Struct, frozen=True, omit_defaults=True):
    """A run of the fit. `pairs` has a row of `_COLUMNS` for each pair, in the order of the vote table."""

    pairs: tuple[tuple[float, ...], ...] = ()
    responses: tuple[ResponseOutcome, ...] = ()
    rule_breakers: tuple[tuple[Id, int], ...] = ()


def published_of(study: Study) -> Published | None:
    """What a pseudonymised pack carries; None for any other pack, and once votes or decisions were added."""
    found: Published | None = study.rulings.setting(_SETTING, Published | None, None)  # type: ignore[arg-type]
    return found if found and found.records == _size(study.pack) else None


def consensus_for_release(table: VoteTable, method: Method, sources: Collection[Source]) -> Consensus:
    published = published_of(table.study)
    if published and published.parts and published.asked == method and "person" in sources:
        return _CarriedConsensus(table, published, method, sources)
    return Consensus(table, method, sources)


def fit_settings(
    public: Pack,
    items: Collection[Id],
    consensus: Consensus,
    ranges: dict[str, tuple[float, float]],
    *,
    responses: bool,
) -> list[Setting]:
    """The settings that carry the lead's consensus on `items` into the otherwise finished pack `public`."""
    fitted = consensus.asked in FITTED_METHODS and "person" in consensus.sources
    fits = _fits(consensus, items, responses) if fitted else ()
    parts = [_setting(f"{_SETTING}:{number}", fit) for number, fit in enumerate(fits)]
    published = Published(_size(public), ranges, consensus.asked, consensus.method, len(parts))
    return [_setting(_SETTING, published), *parts]


def _fits(consensus: Consensus, items: Collection[Id], responses: bool) -> Iterator[_Fit]:
    kept = consensus.table.among(items)
    rows = np.column_stack([getattr(consensus.panel, name)[kept] for name in _COLUMNS])
    for start in range(0, len(rows) if consensus.method in FITTED_METHODS else 0, PART_SIZE):
        yield _Fit(pairs=tuple(map(tuple, rows[start : start + PART_SIZE].tolist())))
    outcomes = consensus.responses if responses else ()
    mine = [each for each in outcomes if each.item in items and each.decided_by in _BY_PEOPLE]
    yield from (_Fit(responses=run) for run in in_parts(mine))
    breakers = sorted(each for each in consensus.rule_breakers if each[0] in items)
    yield from (_Fit(rule_breakers=run) for run in list(in_parts(breakers)) or [()])


def _setting(name: str, value: Struct) -> Setting:
    return Setting(target=name, value=msgspec.json.encode(value, order="sorted").decode())


def _size(pack: Pack) -> int:
    counts = pack.contents().counts
    return sum(number for kind, number in counts.items() if kind not in (Setting.kind, *RELEASE_KINDS))


class _CarriedConsensus(Consensus):
    """All but the fit is worked out from the votes, as for any pack."""

    def __init__(
        self, table: VoteTable, published: Published, method: Method, sources: Collection[Source]
    ) -> None:
        setting = table.study.rulings.setting
        self._fits = [setting(f"{_SETTING}:{number}", _Fit, _Fit()) for number in range(published.parts)]
        self._used = published.used
        super().__init__(table, method, sources)

    @cached_property
    def panel(self) -> winners.Consensus:
        counted = self.by("person")
        rows = [row for fit in self._fits for row in fit.pairs]
        if not rows:
            return counted
        if len(rows) != self.table.pairs or {len(row) for row in rows} != {len(_COLUMNS)}:
            raise self.table.study.pack.damaged("the consensus that it carries does not fit its items")
        columns = zip(_COLUMNS, np.array(rows).T, strict=True)
        fitted = {name: column.astype(getattr(counted, name).dtype) for name, column in columns}
        return replace(counted, method=self._used, **fitted)

    @cached_property
    def responses(self) -> list[ResponseOutcome]:
        carried = {(each.item, each.response): each for fit in self._fits for each in fit.responses}
        return [carried.get((each.item, each.response), each) for each in super().responses]

    @cached_property
    def rule_breakers(self) -> set[tuple[Id, int]]:
        return {each for fit in self._fits for each in fit.rule_breakers}
