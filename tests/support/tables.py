"""Writing rows in each container, and reading back what a pack made of them."""

import csv
import io
import json

import polars as pl

from prefdesk.records.types import Judgment
from prefdesk.records.verdict import sign
from prefdesk.study.study import Study
from prefdesk.study.tables.core import tables_of
from tests.support.commands import run, run_json


def pair(n, **more):
    return {"id": f"q{n}", "prompt": f"Question {n}?", "response_a": f"A{n}", "response_b": f"B{n}", **more}


def csv_text(rows, **dialect):
    text = io.StringIO()
    writer = csv.DictWriter(text, list({name: None for row in rows for name in row}), **dialect)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def write_workbook(path, **sheets):
    from xlsxwriter import Workbook

    with Workbook(path, {"strings_to_formulas": False, "default_date_format": "yyyy-mm-dd"}) as book:
        for title, grid in sheets.items():
            sheet = book.add_worksheet(title)
            for number, cells in enumerate(grid):
                sheet.write_row(number, 0, cells)
    return path


def grid_of(rows):
    return [list(rows[0]), *(list(row.values()) for row in rows)]


def write(path, rows):
    """Rows in the container that the suffix names."""
    if path.suffix == ".xlsx":
        return write_workbook(path, Votes=grid_of(rows))
    if path.suffix == ".parquet":
        pl.DataFrame(rows, infer_schema_length=None).write_parquet(path)
        return path
    if path.suffix in (".csv", ".tsv"):
        text = csv_text(rows, delimiter="," if path.suffix == ".csv" else "\t")
    else:
        text = json.dumps(rows) if path.suffix == ".json" else "".join(f"{json.dumps(row)}\n" for row in rows)
    path.write_bytes(text.encode())
    return path


def imported(pack, *words):
    """The outcome of the last table, once its counts are seen to add up."""
    tables = run_json("import", *words, "--into", pack)["tables"]
    for table in tables:
        assert table["read"] == table["added"] + table["already_there"] + sum(table["left_out"].values())
        assert table["already_there"] >= 0
    return tables[-1]


def refusal(pack, *words, command="import"):
    """The message of a refusal that left the pack as it was."""
    before = pack.read_bytes() if pack.exists() else None
    message = run(command, *words, "--into", pack, status=1).stderr
    assert (pack.read_bytes() if pack.exists() else None) == before
    return message


def counted(pack):
    """The judgments that count, by row of their file, each with its sitting. They go by the order listed."""
    with Study.open(pack) as study:
        tables = tables_of(study)
        rows = tables.judgments.filter(standing="counted").sort("row")
        stored = dict(study.pack.read_rows(rows["seq"], Judgment))
        return [
            (study.sittings[each.sitting], stored[id_].placed(tables.listed_order(each.item)))
            for id_, each in tables.read_judgments(rows)
        ]


def votes(pack):
    """Who chose which text, for each judgment that counts."""
    with Study.open(pack) as study:
        rows = tables_of(study).judgments.filter(standing="counted")
        return sorted(
            (_voter(study, study.sittings[each.sitting]), _choice(each.verdict, study.content(each.item)))
            for _, each in study.pack.read_rows(rows["seq"], Judgment)
        )


def texts(pack):
    """Each item's last prompt message and its responses as listed."""
    with Study.open(pack) as study:
        tables = tables_of(study)
        return sorted(
            (
                content.prompt.messages[-1].content,
                *(content.responses[at].text for at in tables.listed_order(item)),
            )
            for item, content in study.contents(tables.items["id"])
        )


def records(pack, kind):
    with Study.open(pack) as study:
        return study.all(kind)


def _voter(study, sitting):
    return study.name_of(study.rulings.person(sitting.annotator)) if sitting.annotator else sitting.by


def _choice(verdict, content):
    said = [response.text for response in content.responses]
    if verdict.strength is not None:
        return {-1: said[0], 0: "both bad" if verdict.both_bad else "tie", 1: said[1]}[sign(verdict.strength)]
    if verdict.ranks:
        return " ".join(f"{rank}:{text}" for rank, text in sorted(zip(verdict.ranks, said, strict=True)))
    if verdict.good is not None:
        return f"{said[0]} is {'good' if verdict.good else 'bad'}"
    return verdict.abstain or ("no verdict" if verdict.best is None else said[verdict.best])
