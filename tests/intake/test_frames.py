"""Rows in memory come in as the same rows in a file would."""

from datetime import UTC, datetime
from types import MappingProxyType

import datasets
import numpy as np
import pandas as pd
import polars as pl
import pytest

import prefdesk
from prefdesk.errors import InputError
from prefdesk.options.imports import ImportOptions
from prefdesk.study.study import Study
from tests.support.tables import counted, imported, pair, texts, votes, write

KINDS = {"polars": pl.DataFrame, "pandas": pd.DataFrame, "Dataset": datasets.Dataset.from_list, "dicts": list}
each_kind = pytest.mark.parametrize("make", KINDS.values(), ids=KINDS)


def take(pack, source, **options):
    with Study.open_or_create(pack) as study:
        return prefdesk.take_in(study, source, ImportOptions(**options)).tables


def conversation(n):
    return [{"role": "system", "content": "Be brief."}, {"role": "user", "content": f"Größe {n}?\r\n"}]


@each_kind
def test_a_frame_brings_the_records_that_its_file_would(tmp_path, pack, make):
    # More rows than one batch, with gaps that make pandas hold whole numbers as floats.
    rows = [
        pair(
            n,
            prompt=conversation(n),
            choice=(1, 2, None)[n % 3],
            worker=(7, None)[n % 2],
            level=n % 4 or None,
        )
        for n in range(1100)
    ]
    (table,) = take(pack, make(rows), values="1=a,2=b")
    assert (table.read, table.new_items, table.new, table.annotators) == (1100, 1100, 734, ["7"])
    again = imported(pack, write(tmp_path / "a.jsonl", rows), "--values", "1=a,2=b")
    assert (again["already_there"], again["new"]) == (1100, 0)
    assert take(pack, make(rows), values="1=a,2=b")[0].deliveries == table.deliveries


@each_kind
def test_a_bad_row_is_named_and_can_be_skipped(pack, make):
    rows = [pair(0, choice="b"), pair(1, choice="perhaps")]
    with pytest.raises(InputError, match="row 2, column 'choice'") as refused:
        take(pack, make(rows))
    assert "--" not in refused.value.advice.cause
    assert "--values" in [remedy.option for remedy in refused.value.advice.remedies]
    assert not pack.exists()
    (table,) = take(pack, make(rows), skip_bad=True)
    assert votes(pack) == [("person", "B0")]
    assert pl.read_ndjson(table.skipped_file)["choice"].to_list() == ["perhaps"]


@pytest.mark.parametrize("named", [str, lambda path: path, lambda path: [str(path)]])
def test_one_path_needs_no_list(tmp_path, pack, named):
    take(pack, named(write(tmp_path / "a.jsonl", [pair(0, choice="a")])))
    assert votes(pack) == [("person", "A0")]


def test_frames_and_files_mix_in_one_call(tmp_path, pack):
    labels = pl.DataFrame({"id": ["q0", "q1"], "choice": ["a", "b"]})
    tables = take(pack, [labels, write(tmp_path / "a.csv", [pair(0)]), [pair(1)]])
    assert (tables[0].file, tables[2].file) == ("DataFrame 1", "list of dicts 3")
    assert votes(pack) == [("person", "A0"), ("person", "B1")]


def test_the_types_of_pandas_and_numpy(pack):
    frame = pd.DataFrame(
        {
            "prompt": pd.array(["P0", "P1"], dtype="string"),
            "responses": [np.array(["x", "y"]), ("v", "w")],
            "choice": pd.Categorical(["b", "a"]),
            "annotator": pd.array([None, 12], dtype="Int64"),
            "time": pd.to_datetime(["2025-03-01 12:00+01:00", None]),
            "seconds": pd.to_timedelta([1.5, None], unit="s"),
            7: [np.float32(0.5), np.nan],
        },
        index=pd.Index(["q0", "q1"], name="id"),
    )
    assert take(pack, frame)[0].mapping["id"] == ["id"]
    assert votes(pack) == [("12", "v"), ("person", "y")]
    eleven = datetime(2025, 3, 1, 11, tzinfo=UTC).timestamp() * 1000
    assert [(each.time, each.active_ms) for _, each in counted(pack)] == [(eleven, 1500), (0, 0)]


def test_a_dataset_is_read_as_selected_whatever_its_format(pack):
    dataset = datasets.Dataset.from_list([*map(pair, range(4))]).select([3, 1]).with_format("numpy")
    take(pack, dataset)
    take(pack, [MappingProxyType(pair(5))])
    assert texts(pack) == [(f"Question {n}?", f"A{n}", f"B{n}") for n in (1, 3, 5)]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (42, "type int cannot be imported"),
        ([], "empty"),
        (pair(0), "Put one row in a list"),
        (pl.LazyFrame([pair(0)]), "collect"),
        (datasets.DatasetDict(), "one of its splits"),
        (pl.DataFrame(), "has no rows"),
        (pd.DataFrame(columns=list(pair(0))), "has no rows"),
        (pd.DataFrame([["Q", "x", "y"]], columns=["prompt", "response", "response"]), "two columns called"),
        ([pair(0), "text"], "row 2: it is not a dict"),
        ([pair(0), pair(1, response_a=object())], "row 2: .* type object"),
        ([pair(0), pair(1, response_a="\ud83d")], "row 2: .*surrogate"),
        ([pair(0), pair(1, response_a=b"\x89PNG")], "row 2, column 'response_a': .*binary"),
        (pd.DataFrame([pair(0), pair(1, response_b=np.nan)]), "row 2, column 'response_b'"),
    ],
)
def test_what_cannot_be_imported_says_why(pack, source, cause):
    with pytest.raises(InputError, match=cause):
        take(pack, source)
    assert not pack.exists()


def test_rows_in_memory_have_no_file_name_to_call_a_model_by(pack):
    with pytest.raises(InputError, match="nothing names the model"):
        take(pack, [pair(0, choice="a")], by="model")
