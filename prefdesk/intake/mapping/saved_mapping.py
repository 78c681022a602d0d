"""A mapping as a delivery keeps it, so that a vendor's next file needs no options."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from prefdesk.intake.mapping.columns import Column, bare, find_column
from prefdesk.intake.mapping.guesses import LABEL_FIELDS, VOTE_FIELDS, Fields
from prefdesk.intake.mapping.layouts import known_names
from prefdesk.intake.read.cells import Row
from prefdesk.records.codec import canonical
from prefdesk.records.types import Source, annotator_named, folded
from prefdesk.study.study import Study


class SavedMapping(Struct, frozen=True, omit_defaults=True):
    """A column that may bear a person's name stands here by its key, since a name must be erasable."""

    layout: str
    fields: dict[str, tuple[str, ...]]
    slices: tuple[str, ...] = ()
    values: str = ""
    scale: str = ""
    points: int = 3
    by: Source = "person"
    as_shown: bool = False
    per_annotator: bool = False
    dates: str = ""
    judge: bool = False

    @property
    def text(self) -> str:
        return canonical(self).decode()

    def with_columns(self, fields: Fields, slices: Iterable[Column]) -> "SavedMapping":
        def kept(field: str, column: Column) -> str:
            head, *rest = column.path
            is_personal = field in (*LABEL_FIELDS, *VOTE_FIELDS) or self.per_annotator
            return ".".join(
                [_keyed(head) if is_personal and bare(head) not in known_names() else head, *rest]
            )

        # That one file's labels were passed over must not lose those of the next.
        filled = {field: columns for field, columns in fields.items() if columns or field not in LABEL_FIELDS}
        names = {field: tuple(kept(field, column) for column in columns) for field, columns in filled.items()}
        others = sorted({_keyed(column.name) for column in slices}) if self.per_annotator else ()
        return replace(self, fields=names, slices=tuple(others))

    def had(self, column: Column) -> bool:
        """Whether a column was there before, and was no annotator's."""
        return _keyed(column.name) in self.slices

    def resolved(self, rows: Sequence[Row]) -> Fields:
        """The fields whose columns this file has too."""
        keyed = {_keyed(name): name for name in {name for row in rows for name in row}}
        fields: Fields = {}
        for field, names in self.fields.items():
            heads = (name.partition(".") for name in names)
            found = [find_column(keyed.get(head, head) + dot + rest, rows) for head, dot, rest in heads]
            if all(found) or (self.per_annotator and field == "choice" and any(found)):
                fields[field] = tuple(filter(None, found))
        return fields


def saved_mappings(study: Study, vendor: str) -> list[SavedMapping]:
    """The mappings of a named vendor's deliveries, less those that were replaced."""
    earlier = []
    for id_, delivery in study.deliveries.all.items() if vendor.strip() else ():
        if folded(delivery.vendor) == folded(vendor) and id_ not in study.deliveries.replaced:
            with suppress(msgspec.DecodeError):
                earlier.append(msgspec.json.decode(delivery.mapping, type=SavedMapping))
    return earlier


def fitting_mapping(earlier: Sequence[SavedMapping], layout: str, rows: Sequence[Row]) -> SavedMapping | None:
    """The last mapping whose columns of labels are here, unless those differ on what labels mean."""
    fitting = []
    for saved in {saved.text: saved for saved in earlier if saved.layout == layout}.values():
        needed = {field for field, names in saved.fields.items() if names and field in LABEL_FIELDS}
        if (needed or saved.fields.keys()) <= saved.resolved(rows).keys():
            fitting.append(saved)
    labelled = [saved for saved in fitting if saved.fields.keys() & LABEL_FIELDS] or fitting
    return labelled[-1] if len({(saved.values, saved.scale) for saved in labelled}) == 1 else None


def _keyed(name: str) -> str:
    return "key:" + annotator_named(bare(name)).key
