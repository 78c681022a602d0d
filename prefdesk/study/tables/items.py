"""Items, responses, listings and pairs. Pieces and nameless copies fold into their source here."""

from functools import cached_property
from itertools import combinations

import polars as pl
from polars import col

from prefdesk.records.base import MAX_RESPONSES
from prefdesk.records.types import Listing
from prefdesk.records.verdict import IN_ORDER
from prefdesk.study.tables.source import Source, lookup, numbered, row_numbers
from prefdesk.study.tables.stored import ID_BYTES, ITEMS, LISTINGS, digits, key_of, keys
from prefdesk.study.tables.text_stats import PROMPTS, RESPONSES

Slices = tuple[tuple[str, str], ...]

_OWN_ORDER = pl.lit(digits(IN_ORDER)).str.slice(0, col("size"))
_COMBINATIONS = pl.DataFrame(
    [(size, *pair) for size in range(MAX_RESPONSES + 1) for pair in combinations(range(size), 2)],
    dict.fromkeys(("size", "first", "second"), pl.Int64),
    orient="row",
)


class ItemTables:
    """All that can be said of items without a ruling on them. `core.Tables` describes the columns."""

    def __init__(self, source: Source) -> None:
        self.source, self._study = source, source.study
        stored = source.read(ITEMS).sort("key")
        if (stored["responses"].bin.size() != stored["size"] * ID_BYTES).fill_null(True).any():
            raise self._study.pack.damaged("an item names something that is no response")
        listings = source.read(LISTINGS).sort("key")
        cuts = listings.filter(col("parent").is_not_null())
        listings = listings.with_columns(
            stored=source.rows_of(listings["item"], stored["key"], "a listing's item"),
            taken_back=source.taken_back("listing", listings["key"]),
        )
        stored = self._fold(
            numbered(stored, "stored"), cuts, listings.filter(col("parent").is_null())["item"]
        )
        self.stored = stored.select("key", "id", "item", "picks", "derived", "subject", "excluded")
        self.listings = self._imported(listings)
        own = stored.filter(~col("derived"))
        self.prompt_keys = own["prompt"].unique(maintain_order=True)
        responses = _responses_of(own.select("item", "size", "responses"))
        self.responses = numbered(responses.select("item", "index", "text"), "response")
        self.items = self._items(own)

    def _fold(self, stored: pl.DataFrame, cuts: pl.DataFrame, imported: pl.Series) -> pl.DataFrame:
        """Give each stored item the `item` that it is, or is a part of, and its responses' indexes there."""
        origins = _origins(stored, cuts.filter(~col("item").is_in(imported.implode())))
        named = keys(self._study.rulings.excluded("item"))
        excluded = pl.concat([named, cuts.filter(col("parent").is_in(named.implode()))["item"]])
        stored = stored.join(origins, on="stored", how="left", maintain_order="left")
        derived = col("parent").is_not_null() & col("parent").gather(col("parent")).is_null()
        # Section 6 of the format reads a judgment on a whole copy as one on its original.
        is_copy = col("named") & (col("size") == col("size").gather(col("parent")))
        return (
            stored.with_columns(derived=derived, subject=pl.when(is_copy).then("parent").otherwise("stored"))
            .with_columns(item=(~col("derived")).cum_sum().cast(pl.Int64) - 1)
            .with_columns(
                item=col("item").gather(pl.when("derived").then("parent").otherwise("stored")),
                picks=pl.when("derived").then("picks").otherwise(_OWN_ORDER),
                excluded=col("key").gather(col("subject")).is_in(excluded.implode()),
            )
            .drop("parent", "named")
            .rechunk()
        )

    def _imported(self, listings: pl.DataFrame) -> pl.DataFrame:
        """A listing of a cut only repeats its source's, unless the item has no other."""
        listings = listings.with_columns(
            item=self.stored["item"].gather(listings["stored"]),
            derived=self.stored["derived"].gather(listings["stored"]),
        )
        if listings["parent"].null_count() < len(listings):
            is_cut = col("parent").is_not_null()
            listings = listings.filter(~col("derived") & (~is_cut | is_cut.all().over("stored")))
        current = (
            ~col("taken_back") | col("taken_back").all().over("item")
            if listings["taken_back"].any()
            else True
        )
        lineups = listings["generators"].unique().sort()
        self.lineups = [tuple(each.split(",")) if each else () for each in lineups]
        examples = listings.group_by("slices").agg(col("seq").min()).sort("seq")
        self._slice_examples = examples["seq"]
        listings = listings.select(
            "seq",
            "key",
            "item",
            "order",
            "taken_back",
            "in_conversation",
            "scored",
            current=current,
            lineup=lookup(listings["generators"], lineups),
            slices=lookup(listings["slices"], examples["slices"]),
        )
        return numbered(listings, "listing")

    @cached_property
    def slice_sets(self) -> list[Slices]:
        return [each.slices for _, each in self._study.pack.read_rows(self._slice_examples, Listing)]

    def _items(self, own: pl.DataFrame) -> pl.DataFrame:
        first = self.listings.filter("current").unique("item", keep="first", maintain_order=True)
        listing = first["listing"].gather(lookup(own["item"], first["item"]))
        erased = own["prompt"].is_in(self.source.erased.implode())
        if len(self.source.erased):
            lost = self.responses.filter(col("text").is_in(self.source.erased.implode()))["item"]
            erased |= own["item"].is_in(lost.implode())
        return own.select(
            "item",
            "seq",
            "size",
            "excluded",
            id=col("id").bin.encode("hex"),
            prompt=lookup(own["prompt"], self.prompt_keys),
            first_response=col("size").cum_sum() - col("size"),
            listing=listing,
            order=pl.coalesce(self.listings["order"].gather(listing), _OWN_ORDER),
            taken_back=self.listings["taken_back"].gather(listing).fill_null(False),
            erased=erased,
        ).rechunk()

    @cached_property
    def _numbered_pairs(self) -> tuple[pl.DataFrame, pl.DataFrame]:
        items, text = self.items, self.responses["text"]
        held = items.select(
            "item", "size", "prompt", "first_response", "order", "taken_back", "excluded", "erased"
        )
        held = numbered(held.join(_COMBINATIONS, on="size", maintain_order="left_right"), "row")
        a, b = (col("first_response") + col(side) for side in ("first", "second"))
        first_at, second_at = (
            col("order").str.find(col(side).cast(pl.String), literal=True) for side in ("first", "second")
        )
        held = held.with_columns(
            first_response=a,
            second_response=b,
            first_text=pl.lit(text).gather(a),
            second_text=pl.lit(text).gather(b),
            listed=pl.when(first_at < second_at).then(1).otherwise(-1).cast(pl.Int64),
            owner=col("row"),
        )
        if (held["size"] > 2).any():
            # The pair belongs to the item that is nothing else, or else to the smallest that is in use.
            claim = ["taken_back", col("size") > 2, col("excluded") | col("erased"), "size", "row"]
            held = held.with_columns(
                owner=col("row").sort_by(claim).first().over("prompt", "first_text", "second_text")
            )
        is_owner = col("owner") == col("row")
        held = held.with_columns(
            pair=(is_owner.cum_sum().cast(pl.Int64) - 1).gather(col("owner")),
            identical=col("first_text") == col("second_text"),
        )
        columns = (
            "pair",
            "item",
            "first",
            "second",
            "first_response",
            "second_response",
            "prompt",
            "listed",
            "identical",
        )
        return held.filter(is_owner).select(columns).rechunk(), held.select(
            "item", "first", "second", "pair"
        ).rechunk()

    @property
    def pairs(self) -> pl.DataFrame:
        return self._numbered_pairs[0]

    @property
    def item_pairs(self) -> pl.DataFrame:
        return self._numbered_pairs[1]

    @cached_property
    def excluded_pairs(self) -> pl.Series:
        """For each pair, whether the lead excluded just that: as a piece, or as an item of two responses."""
        named = col("key").is_in(keys(self._study.rulings.excluded("item")).implode())
        alone = self.stored.filter("excluded", named).select(self.asked(col("item"), col("picks"))["pair"])
        return self.pairs["pair"].is_in(alone.to_series().drop_nulls().implode())

    def pair_at(self, item: pl.Expr, first: pl.Expr, second: pl.Expr) -> pl.Expr:
        """The pair of two of an item's responses, `first` being the lower index."""
        size = self.items["size"]
        before = (count := size * (size - 1) // 2).cum_sum() - count
        place = first * (2 * pl.lit(size).gather(item) - first - 1) // 2 + second - first - 1
        return pl.lit(self.item_pairs["pair"]).gather(pl.lit(before).gather(item) + place)

    def asked(self, item: pl.Expr, picks: pl.Expr) -> dict[str, pl.Expr]:
        """The `pair` where two of an item's responses were asked about, and the `response` where one was."""
        one, other = (picks.str.slice(at, 1).cast(pl.Int64, strict=False) for at in (0, 1))
        two, single = (pl.when(picks.str.len_bytes() == count).then(item) for count in (2, 1))
        return {
            "pair": self.pair_at(two, pl.min_horizontal(one, other), pl.max_horizontal(one, other)),
            "response": pl.lit(self.items["first_response"]).gather(single) + one,
        }

    @cached_property
    def prompt_stats(self) -> pl.DataFrame:
        return self._stats(self.source.read(PROMPTS), self.prompt_keys, "prompt")

    @cached_property
    def response_stats(self) -> pl.DataFrame:
        return self._stats(self.source.read(RESPONSES), self.responses["text"], "response")

    def _stats(self, stats: pl.DataFrame, texts: pl.Series, kind: str) -> pl.DataFrame:
        rows = lookup(texts, stats["key"])
        if not texts.filter(rows.is_null()).is_in(self.source.erased.implode()).all():
            raise self._study.pack.damaged(f"the text of a {kind} is missing")
        found = stats.drop("key").select(pl.all().gather(rows))
        blank = col("roles").fill_null(""), pl.exclude("seq", "roles").fill_null(strategy="zero")
        return found.with_columns(*blank, row_numbers(len(found)).alias(kind)).rechunk()


def _responses_of(items: pl.DataFrame) -> pl.DataFrame:
    """A row for each response of some stored items, with its `index` and the key of its `text`."""
    each = items.with_columns(index=pl.int_ranges("size")).explode("index")
    return each.with_columns(text=key_of(col("responses").bin.slice(col("index") * ID_BYTES, ID_BYTES)))


def _origins(stored: pl.DataFrame, cuts: pl.DataFrame) -> pl.DataFrame:
    """For each item that only cuts list: its `parent` and `picks`, and whether a listing `named` those."""
    cuts = cuts.select(
        "picks", stored=lookup(cuts["item"], stored["key"]), parent=lookup(cuts["parent"], stored["key"])
    )
    cuts = cuts.drop_nulls().unique()
    # A plain piece has its parent's own texts, so its listing has no need of picks.
    plain = cuts.filter(col("picks") == "")
    texts = _responses_of(
        stored.filter(col("stored").is_in(pl.concat([plain["stored"], plain["parent"]]).implode()))
    )
    # Equal texts stand side by side, and the piece's second is matched with the parent's second.
    texts = texts.with_columns(again=col("index") - col("index").min().over("stored", "text"))
    there = texts.select("prompt", "text", "again", parent="stored", pick="index")
    matched = (
        plain.join(texts.select("stored", "size", "prompt", "index", "text", "again"), on="stored")
        .join(there, on=["parent", "prompt", "text", "again"])
        .group_by("stored", "parent")
        .agg(
            picks=col("pick").sort_by("index").cast(pl.String).str.join(),
            whole=pl.len() == col("size").first(),
        )
        .filter("whole")
    )
    found = [
        cuts.filter(col("picks") != "").select("stored", "parent", "picks", named=True),
        matched.select("stored", "parent", "picks", named=False),
    ]
    return pl.concat(found).sort(~col("named"), "parent", "picks").unique("stored", keep="first")
