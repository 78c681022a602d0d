"""The fitted consensus that a pseudonymised pack carries, because the fit also saw votes that stay behind."""

from collections.abc import Collection, Iterator
from functools import cached_property
from itertools import combinations
from typing import Any

import msgspec
import numpy as np
import polars as pl
from msgspec import Struct
from msgspec.structs import asdict, replace
from polars import col

from prefdesk.aggregation.consensus import Consensus
from prefdesk.aggregation.sources import Decider
from prefdesk.pack.file import Pack
from prefdesk.records.base import Id
from prefdesk.records.codec import RELEASE_KINDS
from prefdesk.records.decisions import Setting
from prefdesk.records.parts import PART_SIZE, in_parts
from prefdesk.records.types import Source
from prefdesk.stats import winners
from prefdesk.stats.winners import Method
from prefdesk.study.study import Study
from prefdesk.study.tables.core import Tables
from prefdesk.study.tables.stored import order_of

FITTED_METHODS = ("model", "dawid-skene")
_COLUMNS = ("winner", "decided", "confidence", "strength", "disagreement", "overruled")
_SETTING, ORDERS_SETTING = "published", "published:orders"


class Published(Struct, frozen=True):
    """`records` is the size of the pack as published. `ranges` holds the extremes of open-ended scores."""

    records: int
    ranges: dict[str, tuple[float, float]]
    asked: str
    used: Method
    parts: int


class _Response(Struct, frozen=True, gc=False):
    """A row of `Consensus.responses`. `response` is its index in the item."""

    item: Id
    response: int
    decided_by: Decider
    votes: int
    good: bool | None
    agreement: float | None
    confidence: float | None
    ratings: dict[str, float]
    checked: tuple[str, ...]
    score: float | None
    breaks_rule: bool


class _Fit(Struct, frozen=True, omit_defaults=True):
    """A run of the fit. `pairs` has a row of `_COLUMNS` for each pair of each item record, in order of id.

    Where some of the votes stayed behind, a row ends with their number.
    """

    pairs: tuple[tuple[float, ...], ...] = ()
    responses: tuple[_Response, ...] = ()
    rule_breakers: tuple[tuple[Id, int], ...] = ()


def published_of(study: Study) -> Published | None:
    """What a pseudonymised pack carries; None for any other pack, and once votes or decisions were added."""
    found: Published | None = study.rulings.setting(_SETTING, Published | None, None)  # type: ignore[arg-type]
    return found if found and found.records == _size(study.pack) else None


def rationale_orders(study: Study) -> dict[str, str]:
    """A pseudonymised pack lists each item in one order. These judgments' rationales go by another.

    The key is the start of a judgment's id, and the value the order of its own source row.
    """
    return study.rulings.setting(ORDERS_SETTING, dict[str, str], {})


def consensus_for_release(tables: Tables, method: Method, sources: Collection[Source]) -> Consensus:
    published = published_of(tables.study)
    if published and published.parts and published.asked == method and "person" in sources:
        return _CarriedConsensus(tables, published, method, sources)
    return Consensus(tables, method, sources)


def fit_settings(
    public: Pack,
    stored: pl.DataFrame,
    withheld: pl.Series,
    consensus: Consensus,
    ranges: dict[str, tuple[float, float]],
    *,
    responses: bool,
) -> Iterator[Setting]:
    """The settings that carry the lead's consensus into the otherwise finished pack `public`.

    `stored` has its item records in order of id, each as the lead's `item` and `picks`. `withheld` says which
    of the lead's pairs stay behind.
    """
    size, parts = _size(public), 0
    fits = _fits(consensus, stored, withheld, responses) if "person" in consensus.sources else ()
    for parts, fit in enumerate(fits, 1):
        yield _setting(f"{_SETTING}:{parts - 1}", fit)
    yield _setting(_SETTING, Published(size, ranges, consensus.asked, consensus.method, parts))


def _fits(consensus: Consensus, stored: pl.DataFrame, withheld: pl.Series, responses: bool) -> Iterator[_Fit]:
    tables, pairs = consensus.tables, _pairs_of(consensus.tables, stored)
    released = col("item").is_in(stored["item"].implode())
    elsewhere = ~released & col("pair").is_in(pairs["pair"].implode())
    unseen = len(tables.item_pairs.filter(elsewhere)) and len(consensus.votes("person").filter(elsewhere))
    if consensus.asked not in FITTED_METHODS and not unseen:
        return
    if consensus.method in FITTED_METHODS or unseen:
        names = (*_COLUMNS, "votes") if unseen else _COLUMNS
        rows = np.column_stack([getattr(consensus.panel, name)[pairs["pair"]] for name in names])
        rows[withheld.gather(pairs["pair"]).to_numpy()] = 0
        for start in range(0, len(rows), PART_SIZE):
            yield _Fit(pairs=tuple(map(tuple, rows[start : start + PART_SIZE].tolist())))
    ids = tables.items["id"]
    if responses:
        mine = consensus.responses.filter(released, col("decided_by").is_in(["people", "adjudication"]))
        for run in mine.with_columns(item=ids.gather(mine["item"]), response="index").iter_slices(PART_SIZE):
            yield _Fit(responses=tuple(map(_response, run.iter_rows(named=True))))
    broken = tables.responses[consensus.rule_breakers].filter(released)
    breakers = list(zip(ids.gather(broken["item"]), broken["index"], strict=True))
    yield from (_Fit(rule_breakers=run) for run in list(in_parts(breakers)) or [()])


def _pairs_of(tables: Tables, stored: pl.DataFrame) -> pl.DataFrame:
    """Each `pair` of these item records in turn. It is `swapped` in a record that has it the other way."""
    shapes = pl.DataFrame(
        [
            (picks, min(both), max(both), both[0] > both[1])
            for picks in stored["picks"].unique()
            for both in combinations(order_of(picks), 2)
        ],
        {"picks": pl.String, "first": pl.Int64, "second": pl.Int64, "swapped": pl.Boolean},
        orient="row",
    )
    return stored.join(shapes, on="picks", maintain_order="left_right").join(
        tables.item_pairs, on=["item", "first", "second"], maintain_order="left"
    )


def _response(row: dict[str, Any]) -> _Response:
    def named(kind: str) -> dict[str, Any]:
        return {name.removeprefix(kind): value for name, value in row.items() if name.startswith(kind)}

    ratings = {key: value for key, value in named("rating:").items() if value is not None}
    checked = tuple(key for key, holds in named("checkbox:").items() if holds)
    return msgspec.convert(row | {"ratings": ratings, "checked": checked}, _Response)


def _setting(name: str, value: Struct) -> Setting:
    return Setting(target=name, value=msgspec.json.encode(value, order="sorted").decode())


def _size(pack: Pack) -> int:
    counts = pack.contents().counts
    return sum(number for kind, number in counts.items() if kind not in (Setting.kind, *RELEASE_KINDS))


class _CarriedConsensus(Consensus):
    """All but the fit is worked out from the votes, as for any pack."""

    def __init__(
        self, tables: Tables, published: Published, method: Method, sources: Collection[Source]
    ) -> None:
        super().__init__(tables, method, sources)
        setting = tables.study.rulings.setting
        self._fits = [setting(f"{_SETTING}:{number}", _Fit, _Fit()) for number in range(published.parts)]
        self._used = published.used

    @cached_property
    def panel(self) -> winners.Consensus:
        counted, rows = self.majority("person"), [row for fit in self._fits for row in fit.pairs]
        if not rows:
            return counted
        pairs, widths = _pairs_of(self.tables, self.tables.stored_items), set(map(len, rows))
        if len(rows) != len(pairs) or widths not in ({len(_COLUMNS)}, {len(_COLUMNS) + 1}):
            raise self.tables.study.pack.damaged("the consensus that it carries does not fit its items")
        names = (*_COLUMNS, "votes")[: widths.pop()]
        carried = pairs.select("pair", "swapped").hstack(pl.DataFrame(np.array(rows), names, orient="row"))
        # A pair that several records hold has a row for each. Where those differ, its votes were not pooled.
        own = (
            carried.with_columns(col("winner", "strength") * (1 - 2 * col("swapped").cast(pl.Int64)))
            .filter(col("confidence") > 0)
            .unique(["pair", *names])
            .filter(col("pair").is_unique())
        )
        fitted: dict[str, Any] = {name: getattr(counted, name).copy() for name in names}
        for name, column in fitted.items():
            column[own["pair"].to_numpy()] = own[name].to_numpy()
        return replace(counted, method=self._used, **fitted)

    @cached_property
    def responses(self) -> pl.DataFrame:
        counted, carried = super().responses, [each for fit in self._fits for each in fit.responses]
        numbers = self._numbers([(each.item, each.response) for each in carried])
        unticked = {name: False for name in counted.columns if name.startswith("checkbox:")}
        rows = [
            asdict(each)
            | unticked
            | {f"rating:{key}": value for key, value in each.ratings.items()}
            | {f"checkbox:{key}": True for key in each.checked}
            for each in carried
        ]
        fitted = pl.DataFrame(rows, counted.drop("response", "item", "index").schema).with_columns(numbers)
        return counted.update(fitted.unique("response", keep="first"), on="response", include_nulls=True)

    @cached_property
    def rule_breakers(self) -> pl.Series:
        return self._numbers([each for fit in self._fits for each in fit.rule_breakers]).drop_nulls()

    def _numbers(self, responses: list[tuple[Id, int]]) -> pl.Series:
        """Rows of `tables.responses`, from item records and indexes in them."""
        index = pl.Series([index for _, index in responses], dtype=pl.Int64)
        start = pl.lit(self.tables.items["first_response"]).gather(col("item"))
        pick = col("picks").str.slice(col("index"), 1).cast(pl.Int64, strict=False)
        places = self.tables.locate(item for item, _ in responses).with_columns(index=index)
        return places.select(response=start + pick).to_series()
