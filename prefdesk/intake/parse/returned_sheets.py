"""Reading back a sheet that this project issued: its labels join by task key and mean the sides on it."""

import unicodedata
from functools import cache

from prefdesk.errors import Remedy
from prefdesk.intake.mapping.fields import ColumnMapping
from prefdesk.intake.parse.comparisons import Subject, in_column
from prefdesk.intake.parse.problems import RowError, ignore_column, quoted
from prefdesk.intake.parse.votes import RowVote, VoteReader
from prefdesk.intake.read.cells import Row, text_of
from prefdesk.intake.read.tables import Table
from prefdesk.intake.sheets import RESPONSE_COLUMNS, shown_text
from prefdesk.records.base import Id, Key
from prefdesk.records.rubric import Form
from prefdesk.records.types import Prompt, Response, Task, folded
from prefdesk.records.verdict import Verdict, to_places
from prefdesk.study.study import ERASED_PROMPT, ERASED_RESPONSE, Study

_ERASED = (ERASED_PROMPT, ERASED_RESPONSE)


class SheetReader:
    def __init__(self, study: Study, table: Table, mapping: ColumnMapping, annotator: str) -> None:
        self._study = study
        self._fields = {field: columns[0] for field, columns in mapping.fields.items() if columns}
        self._assignments, self._rubrics, self._names = study.assignments, study.rubrics, study.annotators
        self._erased = bool(study.rulings.erased)
        self._tasks = {task.key: (id_, task) for id_ in study.assignments for task in study.tasks(id_)}
        self._votes = cache(lambda form: VoteReader(table, mapping, annotator, form))
        self._answered: dict[tuple[Key, str], Verdict] = {}

    def read(self, row: Row) -> tuple[Subject, list[RowVote]]:
        key = self._text(row, "task").strip().lower()
        if key not in self._tasks:
            reason = f"this project issued no task with the key {quoted(key)}"
            raise RowError(reason, self._fields["task"].name)
        assignment_id, task = self._tasks[key]
        assignment = self._assignments[assignment_id]
        form = self._rubrics[assignment.rubric].form
        self._check_texts(row, task)
        votes = self._votes(form).read(row, len(task.shown))
        for vote in votes:
            self._check_annotator(vote, assignment.annotator)
            _check_marks(vote, form)
            vote.shown = tuple(range(len(task.shown)))
            if self._answered.setdefault((key, folded(vote.who)), vote.verdict) != vote.verdict:
                raise RowError(f"an earlier row gives another answer to the task {key}")
        return Subject(task.item, task.shown, assignment=assignment_id, task=key), votes

    def _text(self, row: Row, field: str) -> str:
        column = self._fields[field]
        return in_column(column, text_of, column.reader()(row))

    def _check_annotator(self, vote: RowVote, assigned: Id) -> None:
        if not assigned and not vote.who:
            remedy = Remedy("If one person filled it in", "--annotator", value="NAME")
            raise RowError("a sheet that is open to anyone needs a name under 'annotator'", "", remedy)
        known = self._names.get(assigned)
        if known and vote.who and folded(vote.who) != folded(known.name):
            raise RowError(
                f"it names {quoted(vote.who)}, but the sheet was issued to {quoted(known.name)}",
                "",
                ignore_column("annotator", "To count it as theirs all the same"),
            )

    def _check_texts(self, row: Row, task: Task) -> None:
        fields = ["prompt", *RESPONSE_COLUMNS[: len(task.shown)]]
        returned = {field: _comparable(self._text(row, field)) for field in fields if field in self._fields}
        if not any(returned.values()):
            return
        content = self._study.content(task.item)
        texts: list[Prompt | Response] = [content.prompt, *to_places(content.responses, task.shown)]
        for field, text in zip(fields, texts, strict=True):
            issued = _comparable(shown_text(text.messages))
            if returned.get(field, issued) != issued and not (self._erased and text in _ERASED):
                fault = "cut short" if issued.startswith(returned[field]) else "altered"
                reason = f"the text of the task {task.key} was {fault}, so its label may be of another text"
                raise RowError(reason, self._fields[field].name)


def _comparable(text: str) -> str:
    """What is left of a text however a spreadsheet has saved it."""
    return "".join(unicodedata.normalize("NFC", text).split()).lstrip("'")


def _check_marks(vote: RowVote, form: Form) -> None:
    allowed = {rating.key: range(rating.low, rating.high + 1) for rating in form.ratings}
    for key, value in (pair for ratings in vote.ratings for pair in ratings.items()):
        if value not in allowed.get(key, ()):
            raise RowError(f"the rubric has no rating {key!r} that allows {value}")
    for key in {key for keys in vote.checked for key in keys} - {each.key for each in form.checkboxes}:
        raise RowError(f"the rubric has no checkbox called {key!r}")
