"""Recording a planned round in the project, and writing its files."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from msgspec import Struct

from prefdesk.errors import Advice, InputError, PackError, PrefdeskError, Remedy
from prefdesk.files import StrPath, written_beside
from prefdesk.options.rounds import Container
from prefdesk.progress import Progress, silent
from prefdesk.records.base import Id
from prefdesk.records.types import Plan, folded
from prefdesk.rounds.blinded import write_blinded_packs
from prefdesk.rounds.history import HERE
from prefdesk.rounds.people import barred_people
from prefdesk.rounds.questions import may_be_shown
from prefdesk.rounds.round import Round
from prefdesk.rounds.sheets import sheet_guideline, write_sheets
from prefdesk.rounds.task_items import named_texts
from prefdesk.study.lookup import find_annotator
from prefdesk.study.study import Study
from prefdesk.study.tables.core import tables_of
from prefdesk.wording import counted, listed

SUFFIXES: dict[Container, str] = {"pack": ".prefpack", "csv": ".csv", "xlsx": ".xlsx"}
LONGEST_FILE_NAME = 50


class Issued(Struct, frozen=True):
    """An assignment's file. Where it was not written, `skipped` says why."""

    name: str
    assignment: Id
    tasks: int
    file: Path
    skipped: str = ""


def record_round(study: Study, planned: Round) -> list[Id]:
    """Add a round to the project it was planned for. Returns the assignments, in the order of its loads."""
    with study.change():
        if study.digest != planned.digest:
            raise InputError(f"{study.pack.path} has changed since this round was planned. Plan it again.")
        records = [record for load in planned.loads for record in planned.records(load)]
        study.add([*planned.derived, *records])
    return [record.assignment for record in records if isinstance(record, Plan)]


def issue_round(study: Study, planned: Round, folder: StrPath, progress: Progress = silent) -> list[Issued]:
    """Record a round and write its files, or do neither. Call it outside any other change to the project.

    The files get their names only after the project has the round, so none can go out that it does not know.
    """
    with ExitStack() as naming:
        with study.change():
            assignments = record_round(study, planned)
            files = _files(study, planned.number, Path(folder), planned.container)
            issued = [files[assignment] for assignment in assignments]
            _write(study, issued, planned.container, naming, progress)
        try:
            naming.close()
        except (PrefdeskError, OSError) as error:
            raise PackError(
                f"Round {planned.number} is recorded, but not all of its files are there. {error}",
                Remedy("To write the rest", "--rewrite", "assign", str(planned.number)),
            ) from error
    return issued


def rewrite_round(
    study: Study,
    number: int,
    folder: StrPath,
    container: Container = "pack",
    names: Sequence[str] = (),
    progress: Progress = silent,
) -> list[Issued]:
    """Write a recorded round's files again, with the same tasks, for everyone or for those named."""
    study.require_project()
    files = _files(study, number, Path(folder), container)
    if names:
        people = {study.rulings.person(find_annotator(study, name)) for name in names}
        holders = {id_: study.rulings.person(study.assignments[id_].annotator) for id_ in files}
        files = {id_: file for id_, file in files.items() if holders[id_] in people}
    if not files:
        rounds = sorted({each.round for each in study.assignments.values() if each.label != HERE})
        raise InputError(
            f"Round {number} has no assignment{f' for {listed(names)}' if names else ''}. "
            f"The rounds with files are: {listed(map(str, rounds)) or 'none yet'}."
        )
    tables, ids = tables_of(study, progress), list(study.assignments)
    named_texts(study)
    gone = Counter(ids[at] for at in tables.tasks.filter(~may_be_shown(tables))["assignment"])
    issued = [
        _checked(study, each, gone[each.assignment])
        for each in sorted(files.values(), key=lambda each: each.file)
    ]
    with ExitStack() as naming:
        _write(study, [each for each in issued if not each.skipped], container, naming, progress)
    return issued


def _checked(study: Study, issued: Issued, gone: int) -> Issued:
    person = study.rulings.person(study.assignments[issued.assignment].annotator)
    skipped = ""
    if why := barred_people(study).get(person):
        skipped = f"the annotator {why}"
    elif issued.file.exists():
        skipped = "the file is already there"
    elif gone:
        others = Remedy("To reissue the others", "--unanswered", "assign")
        skipped = Advice(f"{counted(gone, 'task')} may no longer be shown.", others)
    return Issued(issued.name, issued.assignment, issued.tasks, issued.file, skipped)


def _files(study: Study, number: int, folder: Path, container: Container) -> dict[Id, Issued]:
    """Where each assignment of a round goes. Names that a file system would confuse get part of their key."""
    assignments = {id_: a for id_, a in study.assignments.items() if a.round == number and a.label != HERE}
    names = {id_: study.name_of(a.annotator) if a.annotator else "open" for id_, a in assignments.items()}
    stems = {id_: _file_stem(name) for id_, name in names.items()}
    uses = Counter(map(folded, stems.values()))
    files = {}
    for id_, assignment in assignments.items():
        stem = stems[id_] if uses[folded(stems[id_])] == 1 else f"{stems[id_]}-{assignment.annotator[:6]}"
        path = folder / f"{stem}-round{number}{SUFFIXES[container]}"
        files[id_] = Issued(names[id_], id_, assignment.size, path)
    return files


def _file_stem(name: str) -> str:
    return re.sub(r"""[\s<>:"/\\|?*.()'$&;`-]+""", "-", name)[:LONGEST_FILE_NAME].strip("-") or "annotator"


def _write(
    study: Study, issued: Sequence[Issued], container: Container, naming: ExitStack, progress: Progress
) -> None:
    """Write each file beside its place. They move into place when `naming` closes without an error."""
    partials = {
        each.assignment: naming.enter_context(written_beside(each.file, overwrite=False)) for each in issued
    }
    try:
        if container == "pack":
            write_blinded_packs(study, partials, progress)
        else:
            write_sheets(study, partials, container, progress)
    except PrefdeskError as error:
        # The user knows a file by the name that it was to have.
        cause = error.advice.cause
        for each in issued:
            cause = cause.replace(str(partials[each.assignment]), str(each.file))
        if cause == error.advice.cause:
            raise
        raise type(error)(cause, *error.advice.remedies) from error
    if issued and container == "csv":
        _write_guideline(study, issued[0], naming)


def _write_guideline(study: Study, beside: Issued, naming: ExitStack) -> None:
    """A CSV file has no room for the guideline, so a round's files share one."""
    assignment = study.assignments[beside.assignment]
    text = sheet_guideline(study.rubrics[assignment.rubric]).encode()
    path = beside.file.with_name(f"guideline-round{assignment.round}.md")
    if not path.is_file() or path.read_bytes() != text:
        naming.enter_context(written_beside(path, overwrite=False)).write_bytes(text)
