"""The items and judgments behind a release, whether or not they made a training row."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import polars as pl
from msgspec.structs import replace

from prefdesk.aggregation.consensus import Consensus
from prefdesk.records.base import Id
from prefdesk.records.types import Generator, Sitting
from prefdesk.release.privacy.allow_list import AllowList
from prefdesk.release.select import filters
from prefdesk.release.select.candidates import WON
from prefdesk.release.select.selection import Selection
from prefdesk.reporting.sample import Sample
from prefdesk.reporting.sections.agreement import AgreementSection, agreement_section
from prefdesk.reporting.sections.bias import BiasSection, bias_section
from prefdesk.study.ledger import Entry
from prefdesk.study.tables.core import tables_of

SIMULATED = "simulated"


class Scope:
    """One or more formats of one release. The first is the one to train on."""

    def __init__(self, selections: Sequence[Selection]) -> None:
        self.selections, self.main = selections, selections[0]
        self.study, self.selector = self.main.study, self.main.selector
        extras = {extra for selection in selections for extra in selection.allowed.extras}
        self.options = replace(self.main.options, format="consensus", include=tuple(sorted(extras)))
        self.allowed = AllowList(self.study, self.options)
        self.consensus = self.selector.consensus(self.main.options)
        # The rows are chosen, and only choosing needs them.
        self.main.texts.forget_facts()

    @cached_property
    def released(self) -> list[Id]:
        """The items whose text leaves."""
        return sorted({item for selection in self.selections for item in selection.items})

    @cached_property
    def judged(self) -> list[Id]:
        """What the rows were chosen from. Figures on the rows alone would hide ties and disagreement."""
        study = self.study
        if any(selection.options.format == "votes" for selection in self.selections):
            return self.released
        items = {entry.judgment.item for entry in study.ledger.as_stored}
        items.update(study.rulings.adjudications, self.released)
        items.difference_update(self.allowed.bars)
        return sorted(items - filters.outside_slices(study, items, self.options))

    @cached_property
    def sources(self) -> frozenset[str]:
        """Whose judgments may leave."""
        return frozenset(self.selector.sources(self.options))

    @cached_property
    def evidence(self) -> Sample:
        tables = tables_of(self.study, self.selector.progress)
        return Sample(Consensus(tables, self.consensus.asked, self.consensus.sources)).only(
            tables.locate(self.judged)["item"]
        )

    @cached_property
    def agreement(self) -> AgreementSection:
        return agreement_section(self.evidence)

    @cached_property
    def bias(self) -> BiasSection:
        """Sides are measured on the votes, and shortcuts on the pairs that go out for training."""
        tables, won = (
            self.evidence.tables,
            [pick for pick in self.main.picks if pick.outcome == WON and not pick.rival],
        )
        places = tables.locate(pick.item for pick in won).select("item", "picks").iter_rows()
        rows = [
            (
                item,
                *sorted(both := (int(picks[pick.first]), int(picks[pick.second]))),
                1 if both[0] > both[1] else -1,
            )
            for pick, (item, picks) in zip(won, places, strict=True)
        ]
        frame = pl.DataFrame(
            rows, dict.fromkeys(("item", "first", "second", "winner"), pl.Int64), orient="row"
        )
        return bias_section(
            self.evidence, frame.join(tables.item_pairs, on=["item", "first", "second"]).sort("pair")
        )

    @cached_property
    def row_items(self) -> Counter[Id]:
        """The number of the first format's rows for each item; for raw votes, of judgments."""
        if self.main.options.format == "ranking":
            return Counter({pick.item for pick in self.main.picks})
        return Counter(pick.item for pick in self.main.picks)

    @cached_property
    def generators(self) -> dict[Id, Generator]:
        """Those that wrote or judged something that leaves, as outsiders may see them."""
        listings = (each for item in self.released for each in self.study.listings_of.get(item, ()))
        used = {id_ for listing in listings for id_ in listing.generators}
        used |= {sitting.generator for sitting in self.study.sittings.values() if sitting.by in self.sources}
        return {id_: self.allowed.generator(self.study.generators[id_]) for id_ in sorted(used - {""})}

    def leaving(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        """Of some judgments on released items, those that may leave."""
        counted_only = any(selection.options.counted_only for selection in self.selections)
        for entry in entries:
            stays = entry.standing == "counted" if counted_only else entry.standing != "withdrawn"
            if stays and entry.sitting.by in self.sources:
                yield entry

    def is_simulated(self, sitting: Sitting) -> bool:
        """A pseudonym must not turn a simulated annotator into a person."""
        known = self.study.annotators.get(sitting.annotator)
        words = f"{sitting.method} {sitting.vendor} {known.name if known else ''}"
        return sitting.by == "person" and SIMULATED in words.lower()
