"""Why a row cannot be read, and the refusal of a file that has such rows."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from prefdesk.errors import Advice, InputError, Remedy
from prefdesk.wording import counted

PROBLEMS_SHOWN = 8
_CORRECT_OR_SKIP = Advice(
    "Correct those rows and import it again.", Remedy("To take the other rows", "--skip-bad")
)


class RowError(InputError):
    """One row cannot be read. The message is a clause that follows the row's number and the column."""

    def __init__(self, reason: str, column: str = "", *remedies: Remedy) -> None:
        super().__init__(f"{reason}." if remedies else reason, *remedies)
        self.column = column


def name_column(field: str, purpose: str = "") -> Remedy:
    return Remedy(purpose or f"To name the column for {field}", "--map", value=f"{field}=COLUMN")


def ignore_column(field: str, purpose: str) -> Remedy:
    return Remedy(purpose, "--map", value=f"{field}=")


class Problem(Struct, frozen=True, gc=False):
    row: int
    column: str
    reason: str

    def __str__(self) -> str:
        return f"row {self.row}{f', column {self.column!r}' if self.column else ''}: {self.reason}"


def message_of(error: InputError) -> str:
    """For an outcome to keep: the `Advice` where there are remedies to show, and else plain text."""
    return error.advice if error.advice.remedies else error.advice.cause


class BadRowsError(InputError):
    """A file is refused for the rows in `problems`."""

    def __init__(self, file: str, problems: Sequence[Problem], advice: str = "") -> None:
        lines: list[str] = []
        remedies: list[Remedy] = []
        for problem in problems[:PROBLEMS_SHOWN]:
            reason = InputError(problem.reason).advice
            lines.append(f"  {replace(problem, reason=reason.cause)}")
            remedies += reason.remedies
        if len(problems) > PROBLEMS_SHOWN:
            lines.append(f"  and {len(problems) - PROBLEMS_SHOWN:,} more")
        closing = InputError(advice or _CORRECT_OR_SKIP).advice
        heading = f"{file} has {counted(len(problems), 'row')} that cannot be read:"
        cause = "\n".join([heading, *lines, closing.cause])
        super().__init__(cause, *dict.fromkeys([*remedies, *closing.remedies]))
        self.problems = problems


def quoted(text: str, most: int = 60) -> str:
    """The start of a value, for a message."""
    return repr(text if len(text) <= most else text[:most] + "…")
