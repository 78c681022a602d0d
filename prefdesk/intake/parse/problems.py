"""Why a row cannot be read, and the refusal of a file that has such rows."""

from collections.abc import Sequence

from msgspec import Struct

from prefdesk.errors import InputError
from prefdesk.wording import counted

PROBLEMS_SHOWN = 8


class RowError(InputError):
    """One row cannot be read. The message is a clause that follows the row's number and the column."""

    def __init__(self, reason: str, column: str = "") -> None:
        super().__init__(reason)
        self.column = column


class Problem(Struct, frozen=True, gc=False):
    row: int
    column: str
    reason: str

    def __str__(self) -> str:
        return f"row {self.row}{f', column {self.column!r}' if self.column else ''}: {self.reason}"


class BadRowsError(InputError):
    """A file is refused for the rows in `problems`."""

    def __init__(self, file: str, problems: Sequence[Problem], advice: str = "") -> None:
        lines = [f"  {problem}" for problem in problems[:PROBLEMS_SHOWN]]
        if len(problems) > PROBLEMS_SHOWN:
            lines.append(f"  and {len(problems) - PROBLEMS_SHOWN:,} more")
        advice = advice or "Correct the file, or add --skip-bad to take the other rows."
        heading = f"{file} has {counted(len(problems), 'row')} that cannot be read:"
        super().__init__("\n".join([heading, *lines, advice]))
        self.problems = problems


def quoted(text: str, most: int = 60) -> str:
    """The start of a value, for a message."""
    return repr(text if len(text) <= most else text[:most] + "…")
