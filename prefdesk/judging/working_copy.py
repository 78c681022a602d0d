"""Where an annotator's work is kept when the pack that they opened is no place to keep it."""

import os
import re
import sys
from contextlib import suppress
from pathlib import Path

from prefdesk.errors import PackError
from prefdesk.files import written_beside
from prefdesk.pack.file import Pack, create_pack
from prefdesk.pack.opening import open_pack
from prefdesk.records.base import Id
from prefdesk.records.codec import KINDS, short
from prefdesk.study.merging.admission import ANSWER_KINDS

# Folders that other programs unpack into and later empty. The system's temp folder as such is not among
# them: people keep real packs there, and then expect their answers in that very file.
_FLEETING = re.compile(
    r"""/(
        Content\.Outlook | INetCache | Temporary\ Internet\ Files | Olk/Attachments | Outlook\ Temp
      | Mail\ Downloads | TemporaryItems                                            # macOS
      | (te?mp|T)/(pid-\d+|mozilla_[^/]+|MozillaMailnews|thunderbird[^/]*)          # Thunderbird
      | evolution/tmp | tmp/evolution-[^/]+ | messageviewer_[^/]+ | mimetmp         # Linux mail
      | temp/(MicrosoftEdgeDownloads|[^/]+\.zip(\.[0-9a-f]{3})?)                    # Windows
      | 7zO[0-9a-f]+(\.tmp)? | Rar\$[^/]+ | \.fr-\w{6} | tmp/ark-\w{6}              # archive viewers
    )/""",
    re.IGNORECASE | re.VERBOSE,
)


def can_keep_work(path: Path) -> bool:
    """Whether answers written to this file would be there tomorrow."""
    real = path.resolve()
    # The journal is written beside the pack. The mode is asked too, since `access` lets root do anything.
    writable = all(os.access(each, os.W_OK) and each.stat().st_mode & 0o222 for each in (real, real.parent))
    return writable and not _FLEETING.search(real.as_posix())


def path_for(pack: Pack, assignment: Id) -> Path:
    """The copy that stands in for any read-only or temporary pack of this assignment."""
    path = _folder(assignment) / "working-copy.prefpack"
    if not path.exists():
        write_copy(pack, path, drafts=True)
        remember(path, assignment)
    return path


def write_copy(pack: Pack, path: Path, *, drafts: bool) -> None:
    """A sealed pack with the same records."""
    with create_pack(path, pack.role) as copy:
        for kind in KINDS:
            copy.copy_from(pack, kind)
        for task, body in pack.drafts().items() if drafts else ():
            copy.set_draft(task, body)


def remember(path: Path, assignment: Id) -> None:
    """Note a file in which the work went on, so that opening any other copy finds those answers."""
    others = [place for place in _places(assignment) if place != path.resolve()]
    with written_beside(_folder(assignment) / "places") as partial:
        partial.write_bytes(b"\0".join(map(os.fsencode, [*others, path.resolve()])))


def catch_up(pack: Pack, assignment: Id, opened: Path) -> None:
    """Take in the answers of the file that was opened, and of each remembered one."""
    places = _places(assignment)
    if not places:
        return
    here = pack.path.resolve()
    for place in {*places, opened.resolve()} - {here}:
        # A copy on a stick that is not plugged in must not stop the work.
        with suppress(PackError), open_pack(place) as other:
            if other.role == "blinded" and other.holds([assignment]):
                _take_answers(pack, other, with_drafts=place == places[-1])
    remember(here, assignment)


def _take_answers(pack: Pack, other: Pack, *, with_drafts: bool) -> None:
    with pack.transaction(seal=False):
        for kind in ANSWER_KINDS:
            pack.copy_from(other, kind)
        if with_drafts:
            for task, body in (dict.fromkeys(pack.drafts()) | other.drafts()).items():
                pack.set_draft(task, body)


def _places(assignment: Id) -> list[Path]:
    """The one that was used last comes last."""
    listing = _folder(assignment) / "places"
    return [Path(os.fsdecode(each)) for each in listing.read_bytes().split(b"\0")] if listing.exists() else []


def _folder(assignment: Id) -> Path:
    usual = {"win32": "AppData/Local", "darwin": "Library/Application Support"}.get(sys.platform)
    data = os.environ.get("XDG_DATA_HOME") or Path.home() / (usual or ".local/share")
    return Path(data) / "prefdesk" / short(assignment)
