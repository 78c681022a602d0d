"""From a study and options to the rows of a release, with a count for all that is left out."""

from collections.abc import Hashable, Iterable
from functools import cached_property
from operator import attrgetter
from typing import cast

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from prefdesk.errors import InputError
from prefdesk.options.exports import JUDGMENT_FORMATS, PAIR_FORMATS, TRAINING_FORMATS, UNSPLIT, ExportOptions
from prefdesk.pack.file import SMALL_CACHE_KIB
from prefdesk.progress import Progress, silent
from prefdesk.records.base import Id
from prefdesk.records.types import Source
from prefdesk.release.history import released_splits
from prefdesk.release.privacy.allow_list import AllowList
from prefdesk.release.publish.published_consensus import consensus_for_release
from prefdesk.release.select import filters
from prefdesk.release.select.candidates import Pick, judgments, voted_pairs
from prefdesk.release.select.counts import Counts, count, notes_on, why_empty
from prefdesk.release.select.filters import Sieve
from prefdesk.release.select.scores import labelled_responses, sampled_pairs
from prefdesk.release.select.splits import BRIDGE, clusters, draw_splits
from prefdesk.release.select.text_stats import Outline, Texts
from prefdesk.reporting.consensus import Consensus
from prefdesk.reporting.responses import SOURCES
from prefdesk.reporting.table import VoteTable
from prefdesk.stats.arrays import Floats
from prefdesk.stats.winners import Method
from prefdesk.study.study import Study
from prefdesk.wording import counted


class Selection(Struct, frozen=True, kw_only=True, eq=False):
    """The rows of one format, chosen and not yet written."""

    selector: "Selector"
    study: Study
    digest: str
    options: ExportOptions
    allowed: AllowList
    texts: Texts
    outline: Outline
    method: str
    """The consensus method that was used; empty where the format needs none."""
    picks: list[Pick]
    """Ordered by item."""
    items: dict[Id, str]
    """The split of each item that the rows draw on."""
    weights: dict[Id, float]
    """For items in a conversation of several turns. All others weigh one."""
    counts: Counts
    notes: list[str]
    unsourced: int
    """The items that no source row is known for."""

    def require_releasable(self) -> None:
        if not self.picks:
            raise InputError(why_empty(self.study, self.options, self.counts))
        if self.unsourced and not self.options.without_sources:
            raise InputError(
                f"{counted(self.unsourced, 'item')} came from blinded packs alone, with no sources, gold "
                "marks or decisions, so gold or restricted items could go out unseen. Merge into the "
                "project pack, import the source files again, or accept this (--without-sources)."
            )


class _Table(VoteTable):
    """Takes the lengths from the reading that a release needs anyway."""

    def __init__(self, study: Study, progress: Progress, texts: Texts) -> None:
        super().__init__(study, progress)
        self._texts = texts

    @cached_property
    def response_lengths(self) -> Floats:
        self._texts.learn(self.items, self.progress)
        return np.array([length for item in self.items for length in self._texts.facts[item].lengths], float)


class Selector:
    """Selects from one study, again and again. What does not depend on the options is worked out once."""

    def __init__(self, study: Study, progress: Progress = silent, table: VoteTable | None = None) -> None:
        """`table` spares making one, where the caller has that of the study as it is."""
        study.require_project()
        study.pack.limit_cache(SMALL_CACHE_KIB)
        self.study, self.progress = study, progress
        self._start(table)

    def _start(self, table: VoteTable | None = None) -> None:
        self._digest = self.study.digest
        self._texts = Texts(self.study)
        self._table = table
        self._consensus: dict[Hashable, Consensus] = {}
        self._voted: dict[Consensus, list[Pick]] = {}
        self._clusters: dict[bool, dict[Id, int]] = {}

    def sources(self, options: ExportOptions) -> tuple[Source, ...]:
        """Those whose votes have a say. An adjudication rests on the people's."""
        deciders = filters.deciders_of(self.study, options)
        deciders |= {"people"} if "adjudication" in deciders else set()
        return tuple(source for source, decider in SOURCES.items() if decider in deciders)

    def consensus(self, options: ExportOptions) -> Consensus:
        table = self._table = self._table or _Table(self.study, self.progress, self._texts)
        # A source with no votes changes nothing, so most formats share one consensus.
        sources = tuple(each for each in self.sources(options) if each == "person" or table.counted[each])
        key = cast(Method, options.method), sources
        if key not in self._consensus:
            self._consensus[key] = consensus_for_release(table, *key)
        return self._consensus[key]

    def clusters(self, by_source: bool = False) -> dict[Id, int]:
        """The cluster of every item in the study."""
        if by_source not in self._clusters:
            self._clusters[by_source] = clusters(self.study, self.study.items, by_source, self.progress)
        return self._clusters[by_source]

    def select(self, options: ExportOptions) -> Selection:
        """Choose the rows. Nothing is written, so this also serves to preview the counts."""
        study = self.study
        if study.digest != self._digest:
            self._start()
        unheeded = options.checked().unheeded()
        columns = tuple(sorted({filters.slice_named(study, name) for name in options.columns}))
        options = replace(options.checked(), **unheeded, columns=columns)
        pinned = released_splits(study) if options.shares and not options.resplit else {}
        # Splits are drawn over the whole study, so that all formats and filters agree on them.
        split_of = (
            draw_splits(study, self.clusters(options.by_source), pinned, options) if options.shares else {}
        )
        allowed = AllowList(study, options)
        sieve = self._sieve(options, allowed, split_of)
        pairs = sieve.picks if options.format in PAIR_FORMATS else ()
        past_limit = [pick.item for pick in pairs if filters.is_past_limit(pick, self._texts.facts, options)]
        items, picks = sieve.items(), sieve.picks
        if options.format == "ranking":
            picks = [self._under_parent(pick, allowed, split_of) for pick in picks]
            items.update(pick.item for pick in picks)
            self._texts.learn(items, self.progress)
        picks.sort(key=attrgetter("item"))
        placed = {item: split_of.get(item, UNSPLIT) for item in sorted(items)}
        outline = self._texts.outline(items)
        counts = count(study, options, sieve, picks, placed, len(past_limit))
        return Selection(
            selector=self,
            study=study,
            digest=self._digest,
            options=options,
            allowed=allowed,
            texts=self._texts,
            outline=outline,
            method="" if options.format in JUDGMENT_FORMATS else self.consensus(options).method,
            picks=picks,
            items=placed,
            weights=self._texts.weights(items) if options.format in TRAINING_FORMATS else {},
            counts=counts,
            notes=list(notes_on(options, counts, outline, unheeded, past_limit, len(items & pinned.keys()))),
            unsourced=sum(item not in study.listings_of for item in items),
        )

    def _candidates(self, options: ExportOptions, allowed: AllowList) -> Iterable[Pick]:
        if options.format in JUDGMENT_FORMATS:
            return judgments(self.study)
        consensus = self.consensus(options)
        if options.format == "kto":
            return labelled_responses(self.study, consensus, options)
        if options.pairs == "votes":
            if consensus not in self._voted:
                self._voted[consensus] = list(voted_pairs(self.study, consensus))
            return self._voted[consensus]
        return sampled_pairs(self.study, consensus, options, allowed.bars)

    def _sieve(self, options: ExportOptions, allowed: AllowList, split_of: dict[Id, str]) -> Sieve:
        study = self.study
        sieve = Sieve(self._candidates(options, allowed))
        sieve.sort_out(lambda pick: allowed.barred(pick.item))
        filters.by_slice(sieve, study, options)
        if options.format in JUDGMENT_FORMATS:
            filters.by_judgment(sieve, study, options)
        elif options.pairs == "votes" and "people" in filters.deciders_of(study, options):
            filters.by_parts(sieve, study)
        filters.by_label(sieve, study, options)
        if options.format in PAIR_FORMATS | {"kto"}:
            filters.by_checkbox(sieve, study, self.consensus(options), options)
        self._texts.learn(sieve.items(), self.progress)
        if options.format in TRAINING_FORMATS:
            filters.by_text(sieve, self._texts.facts, options)
        if options.shares:
            sieve.drop(BRIDGE, lambda pick: pick.item not in split_of)
        if options.balance_length:
            filters.by_length(sieve, self._texts.facts, options)
        return sieve

    def _under_parent(self, pick: Pick, allowed: AllowList, split_of: dict[Id, str]) -> Pick:
        """A pair that was cut from an item with many responses returns to it."""
        listings = self.study.listings_of.get(pick.item, ())
        parent = min((listing.parent for listing in listings if listing.parent), default="")
        if not parent or allowed.barred(parent) or split_of.get(parent) != split_of.get(pick.item):
            return pick
        part, whole = self.study.items[pick.item], self.study.items[parent]
        if part.prompt != whole.prompt or not set(part.responses) <= set(whole.responses):
            return pick
        first, second = (whole.responses.index(part.responses[index]) for index in (pick.first, pick.second))
        return replace(pick, item=parent, first=first, second=second)
