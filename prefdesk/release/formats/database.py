"""The study's tables as an SQLite database, with their texts, foreign keys and full-text search."""

from contextlib import closing
from pathlib import Path
from typing import Any

import polars as pl
from msgspec.structs import replace
from polars import col
from sqlite_utils import Database

from prefdesk.options.exports import UNSPLIT
from prefdesk.release.blocks import Block, read_blocks
from prefdesk.release.formats.catalog import slice_columns
from prefdesk.release.formats.judgments import judgment_rows, note_of, with_models
from prefdesk.release.formats.messages import chat, json_text, readable
from prefdesk.release.formats.writers import DataFile, file_hash
from prefdesk.release.select.candidates import IDENTICAL, TIE, WON
from prefdesk.release.select.filters import KEPT, leaving_votes, of
from prefdesk.release.select.selection import Selection
from prefdesk.study.tables.listed import as_listed, place_of, side_of

_PARENTS = {
    "item": "items",
    "response": "responses",
    "response_a": "responses",
    "response_b": "responses",
    "pair": "pairs",
    "judgment": "judgments",
}
_SIGNS = {WON: 1, TIE: 0, IDENTICAL: 0}
_SEARCHED = {"items": ["prompt"], "responses": ["text"], "judgments": ["rationale"]}


def write_database(selection: Selection, path: Path, name: str) -> DataFile:
    with closing(Database(path)) as db:
        db.execute("PRAGMA journal_mode=OFF")
        db.execute("PRAGMA synchronous=OFF")
        tables = _PublicTables(selection)

        def write(block: Block) -> None:
            for title, rows in tables.of(block).items():
                table = db.table(title)
                if not table.exists():
                    table.create(
                        {column: _sql_type(kind) for column, kind in rows.schema.items()},
                        pk="id" if "id" in rows.columns else None,
                        foreign_keys=[
                            (each, _PARENTS[each], "id") for each in rows.columns if each in _PARENTS
                        ],
                    )
                table.insert_all([rows.columns, *rows.iter_rows()], batch_size=1000)

        read_blocks(selection.tables, selection.items["item"], "Writing rows", [write])
        db.index_foreign_keys()
        for title, texts in _SEARCHED.items():
            if set(texts) <= db.table(title).columns_dict.keys():
                db.table(title).enable_fts(texts)
    return DataFile(name, "sqlite", UNSPLIT, len(selection.items), path.stat().st_size, file_hash(path))


def _sql_type(kind: Any) -> type:
    return float if kind.is_float() else int if kind.is_integer() or kind == pl.Boolean else str


class _PublicTables:
    """What leaves is what the formats `consensus` and `votes` would hold, and the items that await votes."""

    def __init__(self, selection: Selection) -> None:
        self._selection, self._tables, self._allowed = selection, selection.tables, selection.allowed
        asked = [replace(selection.options, format=name) for name in ("consensus", "votes")]
        self._consensus, self._judged = map(selection.selector.select, asked)
        self._votes = leaving_votes(self._tables.votes, selection.withheld, selection.options).filter(KEPT)
        self._pairs = as_listed(self._tables, self._tables.pairs.filter(selection.withheld.pairs.is_null()))
        self._pairs = self._pairs.with_columns(id=self._name("a", "b"))

    def _name(self, *places: str | pl.Expr) -> pl.Expr:
        """The start of the item's id and the places of some of its responses, as the commands take them."""
        numbers = pl.concat_str(
            [(col(each) if isinstance(each, str) else each) + 1 for each in places], separator="-"
        )
        return pl.format("{}/{}", of(self._tables.items["id"], "item").str.head(16), numbers)

    def of(self, block: Block) -> dict[str, pl.DataFrame]:
        item = of(self._tables.items["id"], "item")
        judgments = judgment_rows(self._judged, block, block.part_of(self._judged.kept))
        found = {
            "items": self._items(block),
            "responses": self._responses(block),
            "pairs": self._pair_rows(block),
            "judgments": self._judgments(block, judgments),
            "votes": self._vote_rows(judgments),
            "marks": self._marks(judgments),
        }
        return {
            name: rows.with_columns(item=item) if "item" in rows.columns else rows
            for name, rows in found.items()
        }

    def _items(self, block: Block) -> pl.DataFrame:
        numbers, allowed = block.items["item"], self._allowed
        prompts, named = block.prompts_of(numbers), allowed.source_ids(numbers)
        columns: dict[str, list[str | None]] = {
            "prompt": [readable(each.messages) for each in prompts],
            "messages": [json_text(chat(each.messages)) for each in prompts],
            "tools": [each.tools or None for each in prompts],
        }
        if "source-ids" in allowed.extras:
            columns["source_id"] = list(map(named.get, numbers))
        slices = slice_columns(self._selection).items()
        return block.items.select("id").hstack(
            [pl.Series(name, values, pl.String) for name, values in columns.items()]
            + [allowed.slice(name, numbers).alias(column) for column, name in slices]
        )

    def _responses(self, block: Block) -> pl.DataFrame:
        rows = block.part_of(self._tables.responses).with_columns(place=place_of(self._tables, "index"))
        rows = rows.sort("item", "place")
        responses = block.responses_at(rows["response"].to_list())
        return rows.select(
            self._name("place").alias("id"),
            "item",
            "place",
            model=of(self._allowed.models, "response").replace("", None),
            text=pl.Series([readable(each.messages) for each in responses], dtype=pl.String),
            messages=pl.Series([json_text(chat(each.messages)) for each in responses], dtype=pl.String),
        )

    def _pair_rows(self, block: Block) -> pl.DataFrame:
        figures = "confidence", "votes", "agreement", "decided_by"
        labels = block.part_of(self._consensus.kept).select(
            "pair", "outcome", "strength", *figures, best="first"
        )
        rows = block.part_of(self._pairs).join(labels, on="pair", how="left").sort("id")
        won = pl.when(col("best") == col("response_a")).then(-1).otherwise(1)
        sign = col("outcome").cast(pl.String).replace_strict(_SIGNS, default=None) * won
        return rows.select(
            "id",
            "item",
            *(self._name(side).alias(f"response_{side}") for side in "ab"),
            *(of(self._allowed.models, f"response_{s}").replace("", None).alias(f"model_{s}") for s in "ab"),
            pl.coalesce(side_of(sign), col("outcome").cast(pl.String)).alias("winner"),
            (sign * col("strength")).alias("strength"),
            *figures,
        )

    def _judgments(self, block: Block, rows: pl.DataFrame) -> pl.DataFrame:
        notes = [note_of(self._allowed, block, number) for number in rows["judgment"]]
        return rows.select(
            col("name").alias("id"),
            "item",
            col("annotator", "vendor").replace("", None),
            *("decided_by", "standing", "round", "purpose", "rubric", "scale"),
            col("abstain").replace("", None),
            col("confidence", "seconds").replace(0, None),
            *(
                pl.Series(name, [getattr(note, name) or None for note in notes], pl.String)
                for name in ("rationale", "rewrite")
                if f"{name}s" in self._allowed.extras
            ),
        )

    def _vote_rows(self, judgments: pl.DataFrame) -> pl.DataFrame:
        """`a` and `b` are those of the pair's row."""
        rows = judgments["judgment", "name", "annotator", "lineup", "first_response"].join(
            self._votes, on="judgment"
        )
        rows = rows.join(self._pairs.select("pair", "id", "listed"), on="pair").sort("name", "id")
        as_pair = col("listed") > 0
        rows = rows.with_columns(
            index_a=pl.when(as_pair).then("first").otherwise("second"),
            index_b=pl.when(as_pair).then("second").otherwise("first"),
        )
        rows = with_models(self._allowed, rows).with_columns(col("model_a", "model_b").replace("", None))
        return rows.select(
            judgment="name",
            pair="id",
            annotator=col("annotator").replace("", None),
            model_a="model_a",
            model_b="model_b",
            winner=side_of(col("value") * col("listed")),
            strength=col("value") * col("listed"),
            shown_first=pl.when(col("shown") != 0).then(side_of(-col("shown") * col("listed"))),
            standing="standing",
        )

    def _marks(self, judgments: pl.DataFrame) -> pl.DataFrame:
        rows = judgments.select("judgment", "name", "item").join(self._tables.marks, on="judgment")
        rows = rows.with_columns(index=of(self._tables.responses["index"], "response"))
        found = rows.select(
            col("name").alias("judgment"),
            self._name(place_of(self._tables, "index")).alias("response"),
            *("kind", "question", "value"),
        )
        return found.sort(pl.all())
