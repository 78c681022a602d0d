"""What came of bringing files into a project."""

from collections.abc import Sequence

from msgspec import Struct

from prefdesk.intake.corrections import Change
from prefdesk.intake.parse.problems import Problem
from prefdesk.intake.previews import ItemPreview
from prefdesk.records.base import Id
from prefdesk.study.merging.packs import MergedPack


class ImportedTable(Struct, frozen=True):
    """`read` rows are `added + already_there + left_out`; `new` and `votes_already_there` count judgments."""

    file: str
    refused: str = ""
    digest: str = ""
    container: str = ""
    encoding: str = ""
    layout: str = ""
    mapping: dict[str, list[str]] = {}
    slices: Sequence[str] = ()
    read: int = 0
    added: int = 0
    already_there: int = 0
    left_out: dict[str, int] = {}
    new_items: int = 0
    new: int = 0
    votes_already_there: int = 0
    annotators: Sequence[str] = ()
    replaced: Sequence[Change] = ()
    problems: Sequence[Problem] = ()
    skipped_file: str = ""
    first_items: Sequence[ItemPreview] = ()
    notes: Sequence[str] = ()
    deliveries: Sequence[Id] = ()


class Intake(Struct, frozen=True):
    """Packs and tables each in the order given. `rubric` is the title of one that this gave the project."""

    packs: Sequence[MergedPack]
    tables: Sequence[ImportedTable]
    created: bool = False
    rubric: str = ""
    notes: Sequence[str] = ()

    @property
    def refused(self) -> list[str]:
        return [each.refused for each in self.packs if each.refused] + [
            each.refused for each in self.tables if each.refused
        ]
