"""An assignment opened for judging: its pack, its rubric, and the copy that is handed in."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self

from prefdesk.errors import InputError, PackError, Remedy
from prefdesk.files import StrPath
from prefdesk.judging import working_copy
from prefdesk.pack.opening import open_pack
from prefdesk.records.base import Id
from prefdesk.records.codec import short
from prefdesk.records.rubric import Rubric
from prefdesk.records.types import Annotator, Assignment, annotator_named
from prefdesk.study.study import Study
from prefdesk.wording import counted

# A save waits this long for another program, so that the window stays alive and can try again.
PATIENCE_SECONDS = 0.25
MAX_NAME_CHARACTERS = 100


class HandedIn(NamedTuple):
    path: Path
    digest: str


class Desk:
    """A blinded pack, or one named assignment in any pack. Closing it seals the pack."""

    def __init__(self, path: StrPath, assignment: Id = "") -> None:
        self.opened = Path(path)
        with open_pack(path) as pack:
            self.assignment_id = assignment or _only_assignment(Study(pack))
            self.assignment = pack.get(self.assignment_id, Assignment)
            self.rubric = pack.get(self.assignment.rubric, Rubric)
            self.is_blinded = pack.role == "blinded"
            self.in_working_copy = self.is_blinded and not working_copy.can_keep_work(self.opened)
            home = working_copy.path_for(pack, self.assignment_id) if self.in_working_copy else self.opened
        self.study = Study(open_pack(home, write=True, busy_seconds=PATIENCE_SECONDS))
        if self.is_blinded:
            working_copy.catch_up(self.study.pack, self.assignment_id, self.opened)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self.study.close()

    @property
    def title(self) -> str:
        return f"Round {self.assignment.round}"

    def earlier_rubric(self) -> Rubric | None:
        """The newest version before this one that the pack holds."""
        earlier = [each for each in self.study.rubrics.values() if each.version < self.rubric.version]
        return earlier[-1] if earlier else None

    def names_given(self) -> list[str]:
        """Those who have answered an open assignment in this pack."""
        sittings = self.study.sittings.values()
        keys = {sitting.annotator for sitting in sittings if sitting.assignment == self.assignment_id}
        return sorted(map(self.study.name_of, keys))

    def newcomer(self, name: str) -> Annotator:
        """Whoever takes an open assignment under this name."""
        name = " ".join(name.split())
        if not name or len(name) > MAX_NAME_CHARACTERS:
            raise InputError(f"This assignment needs your name, in at most {MAX_NAME_CHARACTERS} characters.")
        annotator = annotator_named(name)
        return self.study.annotators.get(annotator.key, annotator)

    def move_to(self, path: StrPath) -> None:
        """Go on in a new file, because this one can no longer be written."""
        target = Path(path)
        working_copy.write_copy(self.study.pack, target, drafts=True)
        moved = Study(open_pack(target, write=True, busy_seconds=PATIENCE_SECONDS))
        with suppress(PackError):
            self.study.close()
        self.study.pack, self.opened, self.in_working_copy = moved.pack, target, False
        # The disk that failed may be the one with that list. The answers are safe without it.
        with suppress(InputError):
            working_copy.remember(target, self.assignment_id)

    def hand_in(self, folder: StrPath | None = None) -> HandedIn:
        """Seal the pack, and write a copy to send that holds no drafts. Its name ends in its short digest."""
        pack = self.study.pack
        pack.reseal()
        digest = short(pack.seal.digest)
        path = Path(folder or self.usual_folder()) / f"{self.opened.stem}-answers-{digest}.prefpack"
        if not (path.exists() and _digest_of(path) == pack.seal.digest):
            working_copy.write_copy(pack, path, drafts=False)
        return HandedIn(path.absolute(), digest)

    def usual_folder(self) -> Path:
        """Where the annotator will look for a file that the app writes."""
        documents = Path.home() / "Documents"
        if self.in_working_copy:
            return documents if documents.is_dir() else Path.home()
        return self.opened.absolute().parent


def _digest_of(path: Path) -> str:
    with open_pack(path) as pack:
        return pack.contents().digest


def _only_assignment(study: Study) -> Id:
    if len(study.assignments) != 1:
        raise InputError(
            f"{study.pack.path} holds {counted(len(study.assignments), 'assignment')}. Judging needs one.",
            Remedy("To write a pack for each annotator", command="assign"),
        )
    return next(iter(study.assignments))
