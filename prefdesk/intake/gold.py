"""Marking gold from a file."""

from msgspec.structs import replace

from prefdesk.files import StrPath
from prefdesk.intake.extracts import read_answers
from prefdesk.options.imports import ImportOptions
from prefdesk.progress import Progress, silent
from prefdesk.study.gold import GoldMarked, mark_gold
from prefdesk.study.study import Study


def gold_from_file(
    study: Study,
    file: StrPath,
    options: ImportOptions | None = None,
    *,
    reason: str = "",
    who: str = "",
    progress: Progress = silent,
) -> GoldMarked:
    """Mark each answer in a file of any layout as gold. Items that the pack lacks come in with it."""
    with study.change():
        read = read_answers(study, file, options, progress)
        study.add(read.records)
        answers = {answer.item: answer.verdict for answer in read.answers}
        reasons = {answer.item: answer.reason for answer in read.answers}
        marked = mark_gold(study, answers, reason=reason, who=who, reasons=reasons)
    unread = {"no answer in the row": read.unanswered, "unreadable": len(read.skipped)}
    left_out = marked.left_out | {why: count for why, count in unread.items() if count}
    return replace(marked, offered=marked.offered + sum(unread.values()), left_out=left_out)
