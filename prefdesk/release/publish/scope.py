"""The items and judgments behind a release, whether or not they made a training row."""

from collections.abc import Sequence
from functools import cached_property

import polars as pl
from msgspec.structs import replace
from polars import col

from prefdesk.records.base import Id
from prefdesk.records.types import Generator
from prefdesk.release.select.candidates import WON
from prefdesk.release.select.filters import of
from prefdesk.release.select.selection import Selection, items_of
from prefdesk.reporting.sample import Sample
from prefdesk.reporting.sections.agreement import AgreementSection, agreement_section
from prefdesk.reporting.sections.bias import BiasSection, bias_section


class Scope:
    """One or more formats of one release. The first is the one to train on."""

    def __init__(self, selections: Sequence[Selection]) -> None:
        self.selections, self.main = selections, selections[0]
        self.selector, self.tables, self.study = self.main.selector, self.main.tables, self.main.tables.study
        extras = {extra for selection in selections for extra in selection.allowed.extras}
        self.options = replace(self.main.options, format="consensus", include=tuple(sorted(extras)))
        self.allowed = self.selector.allowed(self.options)
        self.consensus = self.selector.consensus(self.main.options)
        self.sources = self.selector.sources(self.options)
        """Whose judgments may leave."""
        self.released = items_of(selections)

    @cached_property
    def judged(self) -> pl.Series:
        """The items that the rows were chosen from. The rows alone would hide ties and disagreement."""
        if any(selection.options.format == "votes" for selection in self.selections):
            return self.released
        items = (
            pl.concat([self.tables.judgments["item"].unique(), self.adjudicated, self.released])
            .unique()
            .sort()
        )
        return items.filter(self.main.withheld.items.gather(items).is_null())

    @cached_property
    def adjudicated(self) -> pl.Series:
        return pl.Series("item", sorted({each.item for each in self.tables.adjudications}), pl.Int64)

    @cached_property
    def leaves(self) -> pl.Series:
        """For each judgment, whether it is on a judged item and may leave."""
        counted_only = any(selection.options.counted_only for selection in self.selections)
        may_leave = pl.all_horizontal(
            col("standing") == "counted" if counted_only else col("standing") != "withdrawn",
            col("by").is_in(self.sources),
            col("item").is_in(self.judged.implode()),
            of(self.main.withheld.pairs, "pair").is_null(),
        )
        return self.tables.judgments.select(may_leave).to_series()

    def judgments(self, *columns: str) -> pl.DataFrame:
        """Those that leave."""
        return self.tables.judgments.select(columns).filter(self.leaves)

    @cached_property
    def sample(self) -> Sample:
        return Sample(self.consensus).only(self.judged)

    @cached_property
    def agreement(self) -> AgreementSection:
        return agreement_section(self.sample)

    @cached_property
    def bias(self) -> BiasSection:
        """Sides are measured on the votes, and shortcuts on the pairs that go out for training."""
        won = self.main.kept.filter(col("outcome") == WON).drop_nulls("pair").unique("pair", keep="first")
        winner = pl.when(col("first") < col("second")).then(-1).otherwise(1).cast(pl.Int64)
        return bias_section(self.sample, won.select("pair", winner=winner).sort("pair"))

    @cached_property
    def row_items(self) -> pl.Series:
        """The item of each of the first format's rows; for raw votes, of each judgment."""
        items = self.main.kept["item"]
        return items.unique() if self.main.options.format == "ranking" else items

    @cached_property
    def generators(self) -> dict[Id, Generator]:
        """Those that wrote or judged something that leaves, as outsiders may see them."""
        authors = self.tables.authors
        leaves = of(self.tables.responses["item"], "response").is_in(self.released.implode())
        used = set(authors.filter(leaves)["generator"].unique())
        used |= {sitting.generator for sitting in self.study.sittings.values() if sitting.by in self.sources}
        return {id_: self.allowed.generator(self.study.generators[id_]) for id_ in sorted(used - {""})}
