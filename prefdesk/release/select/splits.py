"""Train, validation and test by cluster, so that nothing is tested on what it was trained on."""

from collections import Counter
from collections.abc import Iterator
from hashlib import sha256

import numpy as np
import polars as pl
from polars import col

from prefdesk.errors import InputError, Remedy
from prefdesk.options.exports import SPLITS, UNSPLIT, ExportOptions
from prefdesk.records.types import Item, Prompt
from prefdesk.release.blocks import read_at, runs
from prefdesk.release.history import released_splits
from prefdesk.release.select.near_duplicates import Components, letters_of, similar_groups
from prefdesk.study.tables.core import Tables
from prefdesk.study.tables.source import lookup, numbered

BRIDGE = "the prompt ties two released splits together"
SPLIT = pl.Enum([*SPLITS, UNSPLIT])


def sources(tables: Tables) -> pl.DataFrame:
    """The current listings, each with its `source`, which may be empty."""
    names = pl.Series([dict(each).get("source", "") for each in tables.slice_sets], dtype=pl.String)
    return tables.listings.filter("current").with_columns(source=pl.lit(names).gather(col("slices")))


def conversations(tables: Tables) -> pl.DataFrame:
    """Each `item` and a `conversation` that its listings name, by number. Two sources' may be alike."""
    rows = sources(tables).filter("in_conversation")
    names = [each.conversation for each in tables.read_listings(rows)]
    named = rows.select("item", "source", name=pl.Series(names, dtype=pl.String))
    return named.select("item", conversation=pl.struct("source", "name").rank("dense").cast(pl.Int64))


def clusters(tables: Tables, items: pl.Series, by_source: bool) -> pl.DataFrame:
    """Each `item` with its `prompt`, its `cluster`, and the least prompt id in that cluster as its `name`.

    A cluster joins a conversation, a prompt, near-duplicates and on request a source.
    """
    rows = tables.items[items]
    prompts = rows.select("prompt", record="seq").unique("prompt").join(tables.prompt_stats, on="prompt")
    prompts = numbered(prompts.sort(pl.lit(tables.prompt_keys).gather(col("prompt"))), "place")
    ids: list[str] = []
    askers: list[int] = []
    similar = similar_groups(_user_texts(tables, prompts, ids, askers))
    asker = np.array(askers, np.intp)
    joined = Components(len(prompts))
    joined.join(asker, asker[similar])
    rows = rows.select("item", "prompt", place=lookup(rows["prompt"], prompts["prompt"]))
    bonds = {"conversation": conversations(tables)}
    if by_source:
        bonds["source"] = sources(tables).filter(col("source") != "")
    for bond, named in bonds.items():
        links = named.join(rows, on="item").select("place", first=col("place").min().over(bond))
        joined.join(links["place"].to_numpy(), links["first"].to_numpy())
    cluster = pl.Series("cluster", joined.label).gather(rows["place"])
    return rows.select("item", "prompt", cluster, name=pl.Series(ids, dtype=pl.String).gather(cluster))


def _user_texts(tables: Tables, prompts: pl.DataFrame, ids: list[str], askers: list[int]) -> Iterator[bytes]:
    """The user's opening, and all that they said. Adds to `ids` per prompt, and to `askers` per text."""
    for run in runs(prompts):
        tables.progress("Finding near-duplicate prompts", len(ids), len(prompts))
        found = iter(read_at(tables, run["seq"].drop_nulls(), Prompt))
        for seq, record in run.select("seq", "record").iter_rows():
            if seq is None:
                # Only its item still names an erased prompt.
                ids += [item.prompt for _, item in tables.study.pack.read_rows([record], Item)]
                continue
            id_, prompt = next(found)
            # A system message that many prompts share does not make them alike.
            turns = [turn.content for turn in prompt.messages if turn.role == "user"]
            turns = turns or [turn.content for turn in prompt.messages]
            for text in dict.fromkeys(("".join(turns[:1]), " ".join(turns))):
                askers.append(len(ids))
                yield letters_of(text)
            ids.append(id_)


def pinned_splits(tables: Tables) -> pl.Series:
    """For each item, the split in which it or a piece of it went out first; null if it has not."""
    released = released_splits(tables.study)
    places = tables.locate(released).with_columns(split=pl.Series(released.values(), dtype=SPLIT))
    first = places.drop_nulls("item").unique("item", keep="first")
    return first["split"].gather(lookup(tables.items["item"], first["item"]))


def draw_splits(
    tables: Tables, clustered: pl.DataFrame, pinned: pl.Series, options: ExportOptions
) -> pl.Series:
    """Keep each released item where it is, with its cluster, and place the other clusters by a hash.

    Where a cluster has come to span two released splits, its new prompts get null.
    """
    if options.by_source and (sources(tables)["source"] == "").all():
        raise InputError("No item has a slice called 'source', so there is nothing to split by.")
    items = clustered.with_columns(pinned=pinned)
    known = col("pinned").drop_nulls()
    groups = items.group_by("cluster").agg(
        col("name").first(), size=pl.len(), settled=known.cast(pl.String).min(), bridged=known.n_unique() > 1
    )
    if options.by_source and groups["bridged"].any():
        raise InputError(
            "Earlier releases put one source into several splits. New splits would put rows that a model may "
            "have been trained on into the test split.",
            Remedy("To draw them afresh all the same", "--resplit"),
        )
    groups = groups.with_columns(placed=pl.Series(_place(groups, len(items), options), dtype=SPLIT))
    items = items.join(groups.select("cluster", "bridged", "placed"), on="cluster", maintain_order="left")
    of_prompt = known.last().over("prompt") if groups["bridged"].any() else col("pinned")
    return items.select(
        pl.coalesce("pinned", pl.when("bridged").then(of_prompt).otherwise("placed"))
    ).to_series()


def _place(groups: pl.DataFrame, items: int, options: ExportOptions) -> list[str]:
    shares = dict(zip(SPLITS, options.shares or (100, 0, 0), strict=True))
    largest = max(shares, key=shares.__getitem__)
    by_percent = [split for split, share in shares.items() for _ in range(share)]
    placed: list[str] = groups["settled"].to_list()
    sizes = groups["size"].to_list()
    lots = {
        at: sha256(f"{options.seed}\n{name}".encode()).digest()
        for at, name in enumerate(groups["name"].to_list())
        if not placed[at]
    }
    for at, lot in lots.items():
        split = by_percent[int.from_bytes(lot[:8]) % 100]
        swamps_it = sizes[at] > 1 and sizes[at] * 100 > 2 * shares[split] * items
        placed[at] = largest if swamps_it else split
    # With few clusters the draw can miss a split, which then takes the smallest that another can spare.
    held = Counter(placed)
    for split in sorted(shares, key=shares.__getitem__, reverse=True):
        missed = shares[split] and not held[split]
        if missed and (spare := [at for at in lots if held[placed[at]] > 1 or split == largest]):
            at = min(spare, key=lambda each: (sizes[each], lots[each]))
            held[placed[at]] -= 1
            placed[at], held[split] = split, 1
    return placed
