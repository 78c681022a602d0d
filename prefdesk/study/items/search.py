"""Finding items by the words in them."""

import polars as pl
from polars import col

from prefdesk.records.base import Id
from prefdesk.records.types import Prompt, Response, folded
from prefdesk.study.decisions.erasure import texts_of
from prefdesk.study.lookup import SHORTEST_PREFIX
from prefdesk.study.tables.core import Tables
from prefdesk.study.tables.stored import keys

_TEXTS_PER_REPORT = 500


def search_items(tables: Tables, typed: str) -> pl.Series:
    """The items whose texts or source id hold this in any letter case, or whose id starts with it."""
    study, wanted, counts = tables.study, folded(typed), tables.study.pack.seal.counts
    total, done = counts.get("prompt", 0) + counts.get("response", 0), 0
    holding: set[Id] = set()
    for kind in (Prompt, Response):
        for id_, record in study.pack.read(kind):
            if not done % _TEXTS_PER_REPORT:
                tables.progress("Searching", done, total)
            done += 1
            if wanted in folded("\0".join(texts_of(record))):
                holding.add(id_)
    texts, items = keys(holding).implode(), tables.items
    named = [wanted in folded(listing.source_id) for listing in tables.read_listings(tables.listings)]
    found = [
        items.filter(pl.lit(tables.prompt_keys).gather(col("prompt")).is_in(texts)),
        items.filter(col("id").str.starts_with(wanted) & (len(wanted) >= SHORTEST_PREFIX)),
        tables.responses.filter(col("text").is_in(texts)),
        tables.listings.filter(pl.Series(named, dtype=pl.Boolean)),
    ]
    return pl.concat([each["item"] for each in found])
