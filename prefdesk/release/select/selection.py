"""From a study and options to the rows of a release, with a count for all that is left out."""

import ctypes
import sys
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, cast

import numpy as np
import polars as pl
from msgspec import Struct
from msgspec.structs import replace
from polars import col

from prefdesk.aggregation.consensus import Consensus
from prefdesk.aggregation.sources import SOURCES
from prefdesk.errors import InputError, Remedy
from prefdesk.options.exports import (
    JUDGMENT_FORMATS,
    PAIR_FORMATS,
    SPLITS,
    TRAINING_FORMATS,
    UNSPLIT,
    ExportOptions,
)
from prefdesk.pack.file import SMALL_CACHE_KIB
from prefdesk.progress import Progress, silent
from prefdesk.records.codec import canonical, record_id
from prefdesk.records.parts import in_parts
from prefdesk.records.types import Release, ReleasePart, Source
from prefdesk.release.carried_fit import consensus_for_release, published_of
from prefdesk.release.history import releases
from prefdesk.release.privacy.allow_list import AllowList
from prefdesk.release.select import filters
from prefdesk.release.select.candidates import as_candidates, single_judgments, voted_pairs
from prefdesk.release.select.counts import Counts, count, no_rows_error, notes_on
from prefdesk.release.select.filters import KEPT, Withheld, of
from prefdesk.release.select.scores import labelled_responses, sampled_pairs
from prefdesk.release.select.splits import BRIDGE, SPLIT, clusters, conversations, draw_splits, pinned_splits
from prefdesk.stats.winners import Method
from prefdesk.study.study import Study
from prefdesk.study.tables.core import LARGE_STUDY, Tables, tables_of
from prefdesk.study.tables.slices import find_slice
from prefdesk.study.tables.source import compacted, least_of
from prefdesk.version import VERSION
from prefdesk.wording import counted


class Outline(NamedTuple):
    """What holds across the items of a release, and so decides its columns. Plain is one bare message."""

    tools: bool
    rich: bool
    plain_prompts: bool
    plain_responses: bool

    @property
    def plain(self) -> bool:
        return self.plain_prompts and self.plain_responses


class Selection(Struct, frozen=True, kw_only=True, eq=False):
    """The rows of one format, chosen and not yet written."""

    selector: "Selector"
    tables: Tables
    digest: str
    options: ExportOptions
    allowed: AllowList
    withheld: Withheld
    outline: Outline
    method: str
    """The consensus method that was used; empty where the format needs none."""
    kept: pl.DataFrame
    """The candidates that are in, ordered by item."""
    votes_apart: pl.DataFrame
    """For raw votes: those that stay behind, or whose standing is not their judgment's."""
    items: pl.DataFrame
    """Each `item` that the rows draw on, in order, with its `id`, `split` and `weight`."""
    counts: Counts
    notes: list[str]

    def require_releasable(self) -> None:
        if not self.counts.kept:
            raise no_rows_error(self.tables, self.options, self.counts)
        unsourced = self.tables.items["listing"].gather(self.items["item"]).null_count()
        if unsourced and not self.options.without_sources:
            raise InputError(
                f"{counted(unsourced, 'item')} came from blinded packs alone, with no sources, gold "
                "marks or decisions, so gold or restricted items could go out unseen. Merge into the "
                "project pack, or import the source files again.",
                Remedy("To accept this", "--without-sources"),
            )


class Selector:
    """Selects from one study, again and again. What does not depend on the options is worked out once."""

    def __init__(self, study: Study, progress: Progress = silent, consensus: Consensus | None = None) -> None:
        """`consensus` spares a fit, where the caller has one of the study as it is."""
        study.require_project()
        study.pack.limit_cache(SMALL_CACHE_KIB)
        self.study, self.progress = study, progress
        self.tables = tables_of(study, progress)
        self._fitted = [consensus] if consensus and not published_of(study) else []
        self._clusters: dict[bool, pl.DataFrame] = {}
        self._allowed: dict[object, AllowList] = {}
        self._drawn: dict[tuple[object, ...], pl.Series] = {}

    def sources(self, options: ExportOptions) -> tuple[Source, ...]:
        """Those whose votes have a say. An adjudication rests on the people's."""
        deciders = filters.deciders_of(self.tables, options)
        deciders |= {"people"} if "adjudication" in deciders else set()
        return tuple(source for source, decider in SOURCES.items() if decider in deciders)

    def consensus(self, options: ExportOptions) -> Consensus:
        # A source with no votes changes nothing, so most formats share one consensus.
        present = {"person", *self.tables.sittings["by"]}
        sources = self.sources(options)
        alike = [each for each in self._fitted if each.asked == options.method]
        for each in alike:
            if present.intersection(each.sources) == present.intersection(sources):
                return each
        found = consensus_for_release(self.tables, cast(Method, options.method), sources)
        if alike and type(alike[0]) is type(found):
            found.panel = alike[0].panel
        self._fitted.append(found)
        return found

    def clusters(self, by_source: bool) -> pl.DataFrame:
        """Of the whole study, so that all formats and filters agree on the splits."""
        if by_source not in self._clusters:
            self._clusters[by_source] = clusters(self.tables, self.tables.items["item"], by_source)
        return self._clusters[by_source]

    def allowed(self, options: ExportOptions) -> AllowList:
        """Formats that let out the same share one."""
        new = AllowList(self.tables, options)
        return self._allowed.setdefault((options.columns, new.extras, len(releases(self.study))), new)

    def make_room(self) -> None:
        """In a large study, let go of what writing rows does not need. It can be worked out again."""
        if len(self.tables.judgments) > LARGE_STUDY:
            self._clusters.clear()
            self.tables.forget_votes()
            # Each block reads other pages, so none is worth keeping.
            self.study.pack.limit_cache(SMALL_CACHE_KIB // 8)
            for each in self._fitted:
                vars(each).pop("outcomes", None)
            # glibc keeps what the statistics freed, and gives none of it to polars or to the second thread.
            if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
                trim(0)

    def select(self, options: ExportOptions) -> Selection:
        """Choose the rows. Nothing is written, so this also serves to preview the counts."""
        if (tables := tables_of(self.study, self.progress)) is not self.tables:
            self.tables, self._fitted, self._clusters, self._drawn, self._allowed = tables, [], {}, {}, {}
        unheeded = options.unheeded()
        # A published pack lacks a column that none of its items has.
        also = options.columns if published_of(self.study) else ()
        columns = tuple(sorted({find_slice(tables, name, also) for name in options.columns}))
        options = replace(options, **unheeded, columns=columns)
        withheld = Withheld.of(tables, options.where)
        pinned, splits = self._splits(options)
        candidates = self._candidates(options, withheld)
        past_limit = filters.past_limit(candidates, tables, options)
        rules = {
            filters.PAST_LIMIT: past_limit & options.drop_past_limit,
            BRIDGE: of(splits, "item").is_null(),
        }
        candidates = filters.leave_out(candidates, rules)
        if options.balance_length:
            candidates = filters.by_length(candidates, tables, options)
        kept = candidates.filter(KEPT)
        if options.format in JUDGMENT_FORMATS:
            kept = kept.drop("votes", "agreement", "confidence", "strength")
        kept = compacted(kept.sort("item", maintain_order=True))
        rivals = tables.responses["item"].gather(kept["second"].drop_nulls())
        numbers = pl.concat([kept["item"], rivals]).unique().sort()
        items = tables.items[numbers].select(
            "item", "id", split=splits.gather(numbers), weight=_weights(tables, numbers, options.format)
        )
        cut_off = tables.items["id"].gather(candidates.filter(KEPT & past_limit)["item"]).to_list()
        voted = tables.votes if options.format == "votes" else tables.votes.clear()
        votes = filters.leaving_votes(voted, withheld, options)
        counts = count(
            candidates,
            splits.gather(_row_items(kept, votes, len(tables.judgments), options)),
            len(cut_off),
            options,
        )
        outline, fixed = _outline(tables, numbers), pinned.gather(numbers).count()
        notes = notes_on(
            options, counts, plain=outline.plain, unheeded=unheeded, past_limit=cut_off, pinned=fixed
        )
        return Selection(
            selector=self,
            tables=tables,
            digest=self.study.digest,
            options=options,
            allowed=self.allowed(options),
            withheld=withheld,
            outline=outline,
            method="" if options.format in JUDGMENT_FORMATS else self.consensus(options).method,
            kept=kept,
            votes_apart=votes.filter(~KEPT | (col("standing") == "outdated")),
            items=items,
            counts=counts,
            notes=list(notes),
        )

    def _splits(self, options: ExportOptions) -> tuple[pl.Series, pl.Series]:
        """For each item, the split that an earlier release fixed, and the one that it gets."""
        pinned = pl.repeat(None, len(self.tables.items), dtype=SPLIT, eager=True)
        if not options.shares:
            return pinned, pinned.fill_null(UNSPLIT)
        pinned = pinned if options.resplit else pinned_splits(self.tables)
        # Each format of a release gets the same splits.
        key = options.shares, options.seed, options.by_source, options.resplit, len(releases(self.study))
        if key not in self._drawn:
            self._drawn = {key: draw_splits(self.tables, self.clusters(options.by_source), pinned, options)}
        return pinned, self._drawn[key]

    def _candidates(self, options: ExportOptions, withheld: Withheld) -> pl.DataFrame:
        tables, name = self.tables, options.format
        if name == "sqlite":
            return filters.by_status(as_candidates(tables.items.select("item")), tables, withheld)
        if name in JUDGMENT_FORMATS:
            found = single_judgments(tables)
        elif name == "kto":
            found = labelled_responses(self.consensus(options), options)
        elif options.pairs == "votes":
            found = voted_pairs(self.consensus(options), in_every_item=name == "ranking")
        else:
            found = sampled_pairs(self.consensus(options), options)
        found = filters.by_status(found, tables, withheld)
        if name in JUDGMENT_FORMATS:
            found = filters.by_judgment(found, tables, withheld, options)
        found = filters.by_label(found, tables, options)
        if name in PAIR_FORMATS | {"kto"}:
            found = filters.by_checkbox(found, self.consensus(options), options)
        return filters.by_text(found, tables, options) if name in TRAINING_FORMATS else found


def _row_items(kept: pl.DataFrame, votes: pl.DataFrame, judgments: int, options: ExportOptions) -> pl.Series:
    """The item of each row."""
    if options.format == "votes":
        implied = np.bincount(votes["judgment"].filter(votes["reason"].is_null()), minlength=judgments)
        return pl.Series(
            np.repeat(kept["item"].to_numpy(), np.maximum(implied[kept["judgment"].to_numpy()], 1))
        )
    return kept["item"].unique() if options.format == "ranking" else kept["item"]


def _outline(tables: Tables, items: pl.Series) -> Outline:
    prompts = tables.prompt_stats[tables.items["prompt"].gather(items)]
    responses = tables.response_stats.filter(tables.responses["item"].is_in(items.implode()))
    return Outline(
        tools=prompts["tools"].any(),
        rich=prompts["rich"].any() or responses["rich"].any(),
        plain_prompts=(prompts["roles"] == "u").all() and not prompts["rich"].any(),
        plain_responses=(responses["roles"] == "a").all() and not responses["rich"].any(),
    )


def _weights(tables: Tables, items: pl.Series, format_name: str) -> pl.Series:
    """The turns of one conversation share a weight of one."""
    if format_name not in TRAINING_FORMATS:
        return pl.ones(len(items), eager=True)
    asked, answered = (
        each["roles"].str.count_matches("u") for each in (tables.prompt_stats, tables.response_stats)
    )
    named = conversations(tables)
    turns = tables.items["prompt", "first_response"][items].select(
        opening=of(tables.prompt_stats["opening"], "prompt"),
        depth=of(asked, "prompt") + of(answered, "first_response"),
        conversation=least_of(named["conversation"], named["item"], items),
    )
    group = pl.struct("conversation", pl.when(col("conversation").is_null()).then("opening")).hash()
    turns = turns.select(group=group, new=pl.struct(pl.all()).hash().is_first_distinct())
    length = turns.select(col("new").sum().over("group"))
    return pl.Series(1 / length.to_series().to_numpy())


def items_of(selections: Sequence[Selection]) -> pl.Series:
    """The items whose text leaves, in order."""
    return pl.concat([each.items["item"] for each in selections]).unique().sort()


def release_records(
    selections: Sequence[Selection], files: Mapping[str, str], **place: str
) -> tuple[Release, Collection[ReleasePart]]:
    """The records of a release that has no number yet. `files` maps each path to its SHA-256."""
    items = pl.concat([each.items for each in selections]).unique("item").sort("item")
    parts = [
        ReleasePart(split, run)
        for split in (*SPLITS, UNSPLIT)
        for run in in_parts(items.filter(col("split") == split)["id"].to_list())
    ]
    release = Release(
        digest=selections[0].digest,
        options=canonical({each.options.format: each.options for each in selections}).decode(),
        counts=canonical({each.options.format: each.counts for each in selections}).decode(),
        files=tuple(sorted(files.items())),
        parts=tuple(map(record_id, parts)),
        app=VERSION,
        number=0,
        secret=selections[0].allowed.secret,
        **place,
    )
    return release, parts
