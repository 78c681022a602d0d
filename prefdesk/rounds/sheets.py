"""An assignment as a CSV file or a workbook, for a vendor who judges with their own tools."""

import csv
import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from polars import col

from prefdesk.errors import InputError
from prefdesk.intake.sheets import MAX_CELL_CHARACTERS, RESPONSE_COLUMNS, shown_text, verdict_words
from prefdesk.judging.guideline import RECORDED, guideline_text
from prefdesk.options.rounds import Container
from prefdesk.progress import Progress
from prefdesk.records.base import Id
from prefdesk.records.codec import short
from prefdesk.records.rubric import Form, Rubric
from prefdesk.records.verdict import to_places
from prefdesk.records.words import LETTERS
from prefdesk.study.study import Study
from prefdesk.study.tables.core import Tables

MAX_WORKBOOK_ROWS = 1_048_576
# More than `shown_text` adds to a turn.
_TURN_LABEL_CHARACTERS = 100
# What a spreadsheet would run as a formula, or turn into a number, a date or a truth value, on opening a CSV.
_NOT_READ_AS_TEXT = re.compile(
    r"(?![1-9]\d{0,10}\Z|0\Z)(?:[\t\r']|\s*[=+\-@]|\s*(?:true|false|[$€£(.]?\d[\d\s.,:/%e+\-)]{0,40})\s*\Z)",
    re.IGNORECASE,
)


def fits_a_cell(text: str) -> bool:
    """A spreadsheet counts in UTF-16, where an emoji is two characters."""
    return len(text) * 2 < MAX_CELL_CHARACTERS or len(text.encode("utf-16-le")) // 2 < MAX_CELL_CHARACTERS


def too_long_for_cells(tables: Tables) -> list[int]:
    """The items with a text that no cell of a workbook can hold. It reads only those that come close."""
    close = col("bytes") + _TURN_LABEL_CHARACTERS * col("roles").str.len_bytes() >= MAX_CELL_CHARACTERS
    prompts, responses = (
        each.select(close).to_series() for each in (tables.prompt_stats, tables.response_stats)
    )
    items = tables.items.filter(
        prompts.gather(tables.items["prompt"])
        | col("item").is_in(tables.responses["item"].filter(responses).implode())
    )
    return [
        item
        for item, (_, content) in zip(items["item"], tables.study.contents(items["id"]), strict=True)
        if not all(fits_a_cell(shown_text(text.messages)) for text in content.responses)
        or not fits_a_cell(shown_text(content.prompt.messages))
    ]


def sheet_guideline(rubric: Rubric) -> str:
    """How to fill in a sheet, and the rubric, as Markdown."""
    form = rubric.form
    words = "; ".join(verdict_words(form, len(LETTERS)))
    ranking = "a ranking from best to worst, such as `B > A = C`, or " if form.ask == "ranking" else ""
    steps = [
        f"Under `choice`, give {ranking}one of: {words}.",
        *(f"Under `a_{box.key}` and the like, write `yes` where it applies." for box in form.checkboxes[:1]),
        *(f"Under `a_{each.key}` and the like, rate that response." for each in form.ratings[:1]),
        *(["Under `confidence`, write 1 (unsure), 2 or 3 (sure)."] if form.confidence else []),
        "A long text may not show in full. Open its cell, and read it to the end.",
        "You may sort the rows and leave some empty. Change neither `task` nor the texts.",
    ]
    rubric_text = guideline_text(rubric).replace(RECORDED, "A sheet holds only what you type into it.")
    return "\n".join(["# Filling in the sheet", "", *(f"- {step}" for step in steps), "", rubric_text, ""])


def write_sheets(study: Study, paths: Mapping[Id, Path], container: Container, progress: Progress) -> None:
    for done, (assignment, path) in enumerate(paths.items()):
        progress("Writing", done, len(paths))
        sheet = _Sheet(study, assignment)
        write = sheet.write_csv if container == "csv" else sheet.write_workbook
        write(path)


class _Sheet:
    """One row per task: its key, its texts in the order shown, and empty cells for the answer."""

    def __init__(self, study: Study, assignment: Id) -> None:
        self._study, self._tasks = study, study.tasks(assignment)
        record = study.assignments[assignment]
        self._rubric = study.rubrics[record.rubric]
        self._responses = max(len(task.shown) for task in self._tasks)
        self._given = ["task", "prompt", *RESPONSE_COLUMNS[: self._responses]]
        self._asked = _answer_columns(self._rubric.form, self._responses, is_open=not record.annotator)

    def write_csv(self, path: Path) -> None:
        blanks = [""] * len(self._asked)
        # Without the byte order mark, Excel takes UTF-8 for the local code page.
        with path.open("w", encoding="utf-8-sig", newline="") as file:
            writer = csv.writer(file)
            writer.writerow([*self._given, *self._asked])
            for row in self._rows():
                writer.writerow([*(f"'{t}" if _NOT_READ_AS_TEXT.match(t) else t for t in row), *blanks])

    def write_workbook(self, path: Path) -> None:
        from xlsxwriter import Workbook
        from xlsxwriter.exceptions import FileCreateError

        if len(self._tasks) >= MAX_WORKBOOK_ROWS:
            raise InputError(f"A workbook has no room for {len(self._tasks):,} tasks. Issue CSV, or fewer.")
        try:
            with (
                TemporaryDirectory() as scratch,
                Workbook(path, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}) as book,
            ):
                # A fixed date, as the file is to say nothing about the lead or the project.
                book.set_properties({"created": datetime(2000, 1, 1)})
                tasks, guideline, choices = map(book.add_worksheet, ("Tasks", "Guideline", "Choices"))
                self._write_tasks(book, tasks)
                self._offer_choices(tasks, choices)
                _write_guideline(book, guideline, self._rubric)
        except FileCreateError as error:
            raise InputError(f"Cannot write {path}: {error}.") from error

    def _rows(self) -> Iterator[list[str]]:
        contents = self._study.contents(task.item for task in self._tasks)
        for task, (_, content) in zip(self._tasks, contents, strict=True):
            shown = [shown_text(each.messages) for each in to_places(content.responses, task.shown)]
            absent = [""] * (self._responses - len(shown))
            yield [task.key, shown_text(content.prompt.messages), *shown, *absent]

    def _write_tasks(self, book: Any, sheet: Any) -> None:
        text = book.add_format({"text_wrap": True, "valign": "top"})
        answer = book.add_format({"text_wrap": True, "valign": "top", "num_format": "@"})
        grey, yellow = (book.add_format({"bold": True, "bg_color": tint}) for tint in ("#E8E8E8", "#FFF2CC"))
        widths = {"task": 18, "prompt": 45, "choice": 24, "rationale": 40}
        for at, name in enumerate([*self._given, *self._asked]):
            is_asked = name in self._asked
            width = widths.get(name, max(12, len(name) + 2) if is_asked else 60)
            sheet.set_column(at, at, width, answer if is_asked else text)
            sheet.write_string(0, at, name, yellow if is_asked else grey)
        sheet.freeze_panes(1, 0)
        for number, (task, row) in enumerate(zip(self._tasks, self._rows(), strict=True), 1):
            if not all(map(fits_a_cell, row)):
                raise InputError(
                    f"The item {short(task.item)} has a text too long for a cell, which holds "
                    f"{MAX_CELL_CHARACTERS:,} characters. Issue this round as packs or as CSV."
                )
            for at, cell in enumerate(row):
                sheet.write_string(number, at, cell, text)

    def _offer_choices(self, sheet: Any, choices: Any) -> None:
        """The verdicts lie on a hidden sheet, since a drop-down's own list is short and has no commas."""
        words = self._asked["choice"]
        for row, word in enumerate(words):
            choices.write_string(row, 0, word)
        choices.hide()
        for at, (name, offered) in enumerate(self._asked.items(), len(self._given)):
            if offered:
                source = f"=Choices!$A$1:$A${len(words)}" if name == "choice" else list(offered)
                typed = name == "choice" and self._rubric.form.ask == "ranking"
                rule = {"validate": "list", "source": source, "show_error": not typed}
                sheet.data_validation(1, at, len(self._tasks), at, rule)


def _answer_columns(form: Form, responses: int, *, is_open: bool) -> dict[str, Sequence[str]]:
    """The columns to fill in, each with the entries of its drop-down."""
    columns: dict[str, Sequence[str]] = {"choice": list(verdict_words(form, responses))}
    if form.rationale != "off":
        columns["rationale"] = ()
    if form.confidence:
        columns["confidence"] = ("1", "2", "3")
    if is_open:
        columns["annotator"] = ()
    for letter in LETTERS[:responses]:
        for rating in form.ratings:
            columns[f"{letter}_{rating.key}"] = [str(value) for value in range(rating.low, rating.high + 1)]
        columns |= {f"{letter}_{box.key}": ("yes", "no") for box in form.checkboxes}
    return columns


def _write_guideline(book: Any, sheet: Any, rubric: Rubric) -> None:
    plain, heading = book.add_format({"text_wrap": True}), book.add_format({"bold": True, "font_size": 13})
    sheet.set_column(0, 0, 120)
    sheet.hide_gridlines(2)
    # Half a cell's room, so that a line of nothing but emoji fits too.
    lines = re.findall(rf".{{1,{MAX_CELL_CHARACTERS // 2}}}|^$", sheet_guideline(rubric), re.MULTILINE)
    for row, line in enumerate(lines):
        title = re.fullmatch(r"#+ (.*)", line)
        sheet.write_string(row, 0, title[1] if title else line, heading if title else plain)
