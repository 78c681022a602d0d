"""A reward model's scores for an item's responses, as its verdict on them."""

import re

from prefdesk.intake.mapping.fields import ColumnMapping
from prefdesk.intake.mapping.guesses import SCORE_FIELDS
from prefdesk.intake.parse.comparisons import Subject, in_column
from prefdesk.intake.parse.problems import RowError, quoted
from prefdesk.intake.parse.votes import RowVote, VoteReader
from prefdesk.intake.read.cells import Row, is_missing, number_of, structured, text_of
from prefdesk.intake.read.tables import Table
from prefdesk.records.base import Id
from prefdesk.records.verdict import Verdict, sign
from prefdesk.records.words import letter
from prefdesk.wording import counted

_MAYBE_THOUSANDS = re.compile(r"\W?[1-9]\d{0,2}[.,]\d{3}")
_LAST_MARK = re.compile(r"[.,](?=\d+$)")


class ScoreReader:
    def __init__(self, table: Table, mapping: ColumnMapping) -> None:
        self._decimal_comma = table.decimal_comma
        self._votes = VoteReader(table, mapping)
        self._list = next(iter(mapping.fields.get("scores", ())), None)
        self._columns = [column for field in SCORE_FIELDS for column in mapping.fields.get(field, ())]
        self._verdicts: dict[Id, Verdict] = {}
        cells = (column.reader()(row) for column in self._columns for row in table.sample)
        self._has_both_marks = (
            len({mark for cell in cells for mark in _LAST_MARK.findall(str(cell).strip())}) > 1
        )

    def read(self, row: Row, subject: Subject) -> list[RowVote]:
        """The higher score wins and equal scores tie. A row with no score has no vote."""
        scores, count = self._scores(row), len(subject.order)
        if not scores:
            return []
        if count == 1:
            raise RowError("it is about one response, and a score needs another to be compared with")
        if len(scores) != count:
            hint = "; to score one pair, give its places under a and b" * (2 == len(scores) < count)
            raise RowError(f"it has {counted(len(scores), 'score')} for {count} responses{hint}")
        levels = sorted(set(scores), reverse=True)
        ranks = tuple(levels.index(score) + 1 for score in scores)
        verdict = Verdict(ranks=ranks) if count > 2 else Verdict(strength=sign(ranks[0] - ranks[1]))
        stored = verdict.stored(subject.order)
        if self._verdicts.setdefault(subject.item, stored) != stored:
            raise RowError("an earlier row ranks the same responses otherwise")
        vote = self._votes.with_verdict(row, verdict, count)
        # Without letters, the note stays true in whatever order the item is shown.
        vote.output = f"scores, highest first: {', '.join(map(text_of, sorted(scores, reverse=True)))}"
        return [vote]

    def _scores(self, row: Row) -> list[float]:
        cells = [(column, column.reader()(row)) for column in self._columns]
        if self._list and not is_missing(given := structured(self._list.reader()(row))):
            if not isinstance(given, list):
                raise RowError(f"{quoted(text_of(given))} is not a list such as [0.5, -1.2]", self._list.name)
            cells = [(self._list, value) for value in given]
        while cells and is_missing(cells[-1][1]):
            cells.pop()
        for place, (column, value) in enumerate(cells):
            if is_missing(value):
                raise RowError(f"response {letter(place)} has no score", column.name)
        return [in_column(column, self._number, value) for column, value in cells]

    def _number(self, value: object) -> float:
        if self._has_both_marks and _MAYBE_THOUSANDS.fullmatch(text := str(value).strip()):
            raise RowError(f"{quoted(text)} may have thousands or decimals, as the scores use both . and ,")
        return number_of(value, decimal_comma=self._decimal_comma)
