"""The texts and records of a release, read a block of items at a time so that one pass feeds every file."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property
from typing import Literal

import polars as pl
from msgspec.structs import replace
from polars import col

from prefdesk.pack.file import Row
from prefdesk.records.base import Id
from prefdesk.records.codec import R
from prefdesk.records.types import Judgment, Listing, Note, Prompt, Response
from prefdesk.study.tables.core import LARGE_STUDY, Tables
from prefdesk.study.tables.judgments import ranks_of
from prefdesk.study.tables.stored import order_of
from prefdesk.threads import Task, run_alongside

BLOCK_ITEMS, BLOCK_BYTES = 15_000, 30 * 2**20

Reader = Callable[["Block"], Iterable[Task] | None]
"""It may leave work that needs little Python, such as compressing, to tasks for a second thread."""


def runs(rows: pl.DataFrame, share: float = 1) -> list[pl.DataFrame]:
    """Consecutive rows, cut where their number and their `bytes` of text make that share of a block."""
    before = col("bytes").cast(pl.Int64).cum_sum() - col("bytes")
    run = (pl.int_range(pl.len()) / BLOCK_ITEMS + before / BLOCK_BYTES) // share
    ends = rows.select(run.rle().struct.field("len")).to_series()
    return [rows.slice(end - size, size) for end, size in zip(ends.cum_sum(), ends, strict=True)]


def read_at(tables: Tables, seqs: pl.Series, record_type: type[R]) -> list[tuple[Id, R]]:
    """The record at each `seq`, read once and in stored order."""
    return _in_order(seqs, tables.study.pack.read_rows(seqs.to_list(), record_type))


def _in_order(seqs: pl.Series, stored: Iterable[tuple[Id, R]]) -> list[tuple[Id, R]]:
    found = dict(zip(seqs.unique().sort().to_list(), stored, strict=True))
    return list(map(found.__getitem__, seqs.to_list()))


def read_blocks(tables: Tables, items: pl.Series, doing: str, readers: Sequence[Reader]) -> None:
    """Give each reader the items, which are ascending row numbers, block by block."""
    written = tables.response_stats["bytes"].cast(pl.Int64).cum_sum()
    ends = pl.lit(written.extend_constant(0, 1).shift(fill_value=0))
    size = ends.gather(col("first_response") + col("size")) - ends.gather(col("first_response"))
    asked = pl.lit(tables.prompt_stats["bytes"]).gather(col("prompt"))
    by_item = cache(lambda name: getattr(tables, name)[["item"]].with_row_index().sort("item", "index"))

    # Large blocks are quicker, but the tables of a large study leave no room for them.
    share = 1 if len(tables.judgments) <= LARGE_STUDY else 0.15

    def batches() -> Iterator[Iterable[Task]]:
        done = 0
        for run in runs(tables.items[items].with_columns(bytes=size + asked), share):
            tables.progress(doing, done, len(items))
            block, done = Block(tables, run, by_item), done + len(run)
            yield (task for reader in readers for task in reader(block) or ())

    run_alongside(batches())


class Block:
    """Some rows of `tables.items`. Each kind of record is read when it is first asked for, with its id."""

    def __init__(self, tables: Tables, items: pl.DataFrame, by_item: Callable[[str], pl.DataFrame]) -> None:
        """`by_item` gives the `index` of each row of a table, ordered by `item`."""
        self.tables, self.items, self._pack, self._by_item = tables, items, tables.study.pack, by_item
        self.stored_texts: dict[str, list[Row]] = {}
        """The prompts and responses that have been read and checked, by kind."""

    def part_of(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Of a frame that is ordered by item, the rows on the block's items."""
        items = self.items["item"]
        start, end = frame["item"].search_sorted(pl.Series([items[0], items[-1] + 1]), "left")
        return frame[start:end].filter(col("item").is_in(items.implode()))

    def _rows_of(self, table: Literal["listings", "judgments"]) -> pl.DataFrame:
        whole: pl.DataFrame = getattr(self.tables, table)
        return whole[self.part_of(self._by_item(table))["index"]]

    @cached_property
    def prompts(self) -> dict[int, tuple[Id, Prompt]]:
        """By item."""
        seqs = self.tables.prompt_stats["seq"].gather(self.items["prompt"])
        return dict(zip(self.items["item"].to_list(), self._texts(seqs, Prompt), strict=True))

    @cached_property
    def responses(self) -> dict[int, tuple[Id, Response]]:
        """By row of `tables.responses`."""
        numbers = self.part_of(self.tables.responses)["response"]
        seqs = self.tables.response_stats["seq"].gather(numbers)
        return dict(zip(numbers.to_list(), self._texts(seqs, Response), strict=True))

    def _texts(self, seqs: pl.Series, record_type: type[R]) -> list[tuple[Id, R]]:
        rows = self._pack.rows_at(seqs.to_list())
        found = _in_order(seqs, self._pack.decoded(rows, record_type))
        self.stored_texts[record_type.kind] = rows
        return found

    def prompts_of(self, items: pl.Series) -> list[Prompt]:
        return [self.prompts[item][1] for item in items.to_list()]

    def responses_at(self, numbers: list[int]) -> list[Response]:
        """A response that was rated alone may have its rival in another block."""
        known = self.responses
        if elsewhere := list(set(numbers) - known.keys()):
            seqs = self.tables.response_stats["seq"].gather(elsewhere)
            known = known | dict(zip(elsewhere, read_at(self.tables, seqs, Response), strict=True))
        return [known[number][1] for number in numbers]

    @cached_property
    def listings(self) -> list[tuple[int, int, Id, Listing]]:
        """The current ones, each with its number, its item and its id."""
        rows = self._rows_of("listings").filter("current")
        found = zip(rows["listing"], rows["item"], read_at(self.tables, rows["seq"], Listing), strict=True)
        return [(number, item, *record) for number, item, record in found]

    @cached_property
    def judgment_rows(self) -> pl.DataFrame:
        return self._rows_of("judgments")

    @cached_property
    def judgments(self) -> dict[int, tuple[Id, Judgment]]:
        """By number. What they hold per response goes by the responses of their `answer`."""
        rows = self.judgment_rows
        return dict(zip(rows["judgment"].to_list(), self.tables.read_judgments(rows), strict=True))

    @cached_property
    def notes(self) -> dict[int, tuple[Id, Note]]:
        """By the number of their judgment, and going by its responses too. An erased note is absent."""
        rows = self.judgment_rows.select("judgment", "picks")
        rows = rows.with_columns(self.tables.note_stats["seq"].gather(rows["judgment"])).drop_nulls()
        found = {}
        for (number, picks, _), (id_, note) in zip(
            rows.iter_rows(), read_at(self.tables, rows["seq"], Note), strict=True
        ):
            ranks = dict(enumerate(ranks_of(order_of(picks))))
            rewritten = None if note.rewritten is None else ranks.get(note.rewritten)
            found[number] = id_, replace(note, rewritten=rewritten)
        return found
