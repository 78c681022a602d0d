"""The tables as people read them: responses are a and b as listed, never first and second by id."""

import polars as pl
from polars import col

from prefdesk.study.tables.core import Tables


def place_of(tables: Tables, index: str) -> pl.Expr:
    """Where a row's `item` lists the response whose index is in this column, from 0."""
    order = pl.lit(tables.items["order"]).gather(col("item"))
    return order.str.find(col(index).cast(pl.String), literal=True).cast(pl.Int64)


def as_listed(tables: Tables, rows: pl.DataFrame) -> pl.DataFrame:
    """Rows with an `item`, `first` and `second`, and for each of the two as the item was listed:

    its place (`a`, `b`), its index (`index_a`, `index_b`) and its row in `responses` (`response_a`,
    `response_b`). A value that is negative where the first is better, times `listed`, is so where a is.
    """
    rows = rows.with_columns(a=place_of(tables, "first"), b=place_of(tables, "second"))
    kept, start = col("a") < col("b"), pl.lit(tables.items["first_response"]).gather(col("item"))
    return rows.with_columns(
        a=pl.min_horizontal("a", "b"),
        b=pl.max_horizontal("a", "b"),
        index_a=pl.when(kept).then("first").otherwise("second"),
        index_b=pl.when(kept).then("second").otherwise("first"),
        listed=pl.when(kept).then(1).otherwise(-1),
    ).with_columns(response_a=start + col("index_a"), response_b=start + col("index_b"))


def side_of(value: pl.Expr) -> pl.Expr:
    """`a`, `tie` or `b`, for a value that is negative where a is better."""
    return value.sign().replace_strict({-1: "a", 0: "tie", 1: "b"}, return_dtype=pl.String)
