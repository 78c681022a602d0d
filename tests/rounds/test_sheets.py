import csv
import zipfile
from pathlib import Path

import pytest
import xlsxwriter
from python_calamine import CalamineWorkbook

from prefdesk.records.types import Judgment
from prefdesk.records.verdict import to_places
from prefdesk.study.study import Study
from tests.support.commands import run
from tests.support.records import item_records, make_project
from tests.support.rounds import assign, project_of

RISKY = ["=1+1", "+cmd", "- a list", "@SUM(A1)", " =2", "'quoted", "007", "1e5", "2024-01-02", "TRUE", "50%"]
PLAIN = [
    "42",
    "<r><t>x</t></r>",
    "_x0041_",
    "http://example.com",
    "مرحبا 😀",
    'a "b",\nc',
    "3 apples",
    "\x07",
]


def cells(file, sheet="Tasks"):
    if file.endswith(".csv"):
        with Path(file).open(encoding="utf-8-sig", newline="") as text:
            return list(csv.reader(text))
    with CalamineWorkbook.from_path(file) as book:
        return book.get_sheet_by_name(sheet, load_merged_cells=False).to_python()


def unzipped(file, part):
    with zipfile.ZipFile(file) as book:
        return book.read(part).decode()


@pytest.mark.parametrize("container", ["csv", "xlsx"])
def test_a_sheet_shows_each_task_by_its_key_in_the_assigned_order(tmp_path, container):
    project = make_project(tmp_path / "p.prefpack", 6)
    header, *rows = cells(assign(project, "--to", "ana", "--as", container)["files"]["ana"])
    assert header[:7] == [
        "task",
        "prompt",
        "response_a",
        "response_b",
        "choice",
        "rationale",
        "a_factual_error",
    ]
    with Study.open(project) as study:
        for row, task in zip(rows, study.tasks(*study.assignments), strict=True):
            shown = [each.text for each in to_places(study.content(task.item).responses, task.shown)]
            assert [row[0], *row[2:5]] == [task.key, *shown, ""]


@pytest.mark.parametrize(("container", "guard"), [("csv", "'"), ("xlsx", "")])
def test_text_stays_text(tmp_path, container, guard):
    records = [record for text in RISKY + PLAIN for record in item_records(text, ["a", "b"])]
    file = assign(project_of(tmp_path / "p.prefpack", records), "--to", "ana", "--as", container)["files"][
        "ana"
    ]
    assert {row[1] for row in cells(file)[1:]} == {*(guard + text for text in RISKY), *PLAIN}


def test_a_workbook_has_a_drop_down_and_the_guideline_and_no_author(tmp_path):
    file = assign(make_project(tmp_path / "p.prefpack"), "--open", "--as", "xlsx")["files"]["open"]
    assert 'sqref="E2:E5"><formula1>Choices!$A$1:$A$13<' in unzipped(file, "xl/worksheets/sheet1.xml")
    assert cells(file, "Choices")[0] == ["A far better"]
    assert ["What must not count"] in cells(file, "Guideline")
    assert "annotator" in cells(file)[0]
    assert "<dc:creator></dc:creator>" in unzipped(file, "docProps/core.xml")


def test_the_guideline_lies_beside_csv_files(tmp_path):
    assign(make_project(tmp_path / "p.prefpack"), "--to", "ana,ben", "--as", "csv")
    guideline = (tmp_path / "out" / "guideline-round1.md").read_text(encoding="utf-8")
    assert "A far better; A clearly better" in guideline
    assert "the app records" not in guideline


@pytest.mark.parametrize("text", ["x" * 40_000, "😀" * 17_000], ids=["letters", "emoji"])
def test_text_too_long_for_a_cell_is_never_cut(tmp_path, text):
    project = project_of(
        tmp_path / "p.prefpack", item_records("Q", [text, "b"]) + item_records("R", ["a", "b"])
    )
    assert assign(project, "--to", "ana", "--as", "xlsx")["left_out"] == {"too long for a workbook's cell": 1}
    assert assign(project, "--to", "ana")["items"] == 1
    refusal = run("assign", project, "--rewrite", 2, "--as", "xlsx", "--out", tmp_path / "x", status=1).stderr
    assert "too long for a cell" in refusal
    assert list((tmp_path / "x").iterdir()) == []


def save(path, rows):
    if path.suffix == ".csv":
        with path.open("w", encoding="utf-8", newline="") as text:
            csv.writer(text).writerows(rows)
        return
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows):
            for at, cell in enumerate(row):
                sheet.write_string(number, at, cell)


@pytest.mark.parametrize("container", ["csv", "xlsx"])
def test_a_filled_sheet_comes_back_with_the_right_winners(tmp_path, container):
    records = [record for text in RISKY + PLAIN for record in item_records(text, ["good", text])]
    project = project_of(tmp_path / "p.prefpack", records)
    header, *rows = cells(assign(project, "--to", "ana", "--as", container)["files"]["ana"])
    for row in rows:
        row[4] = "A clearly better" if row[2] == "good" else "B clearly better"
    save(tmp_path / f"back.{container}", [header, *sorted(rows)])
    run("merge", tmp_path / f"back.{container}", "--into", project)
    with Study.open(project) as study:
        votes = [judgment for _, judgment in study.pack.read(Judgment)]
        winners = [study.content(vote.item).responses[vote.verdict.strength > 0].text for vote in votes]
    assert winners == ["good"] * len(RISKY + PLAIN)
    assert (
        "no unanswered task"
        in run("assign", project, "--to", "ben", "--unanswered", "--dry-run", status=1).stderr
    )


@pytest.mark.parametrize(("rubric", "choice"), [("instructgpt", "C > A = B"), ("thumbs", "Good")])
def test_an_open_sheet_of_another_form_comes_back_by_its_places(tmp_path, rubric, choice):
    project = project_of(tmp_path / "p.prefpack", item_records("Q", ["x", "y", "z"]), rubric)
    header, row, *_ = cells(assign(project, "--open", "--as", "csv")["files"]["open"])
    filled = dict(zip(header, row, strict=True)) | {"choice": choice, "annotator": "ana"}
    save(tmp_path / "back.csv", [header, list(filled.values())])
    run("merge", tmp_path / "back.csv", "--into", project)
    with Study.open(project) as study:
        ((_, judgment),) = study.pack.read(Judgment)
        verdict, responses = judgment.verdict, study.content(judgment.item).responses
        best = responses[0 if verdict.good else verdict.ranks.index(1)].text
        assert (study.name_of(study.sittings[judgment.sitting].annotator), best) == (
            "ana",
            filled.get("response_c", filled["response_a"]),
        )
