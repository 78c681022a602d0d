"""One table as a delivery: its rows recorded, its corrections settled, its counts added up."""

from collections.abc import Collection, Sequence
from itertools import groupby
from operator import itemgetter

from prefdesk.intake.corrections import (
    Change,
    CorrectionError,
    changes_of,
    refuse_another_vendors,
    same_sender,
)
from prefdesk.intake.item_preview import GLIMPSES, comparison_in, glimpse_of
from prefdesk.intake.mapping.guesses import LABEL_FIELDS
from prefdesk.intake.outcomes import ImportedTable
from prefdesk.intake.parse.comparisons import Subject
from prefdesk.intake.parse.rows import Reading
from prefdesk.intake.parse.votes import Vote
from prefdesk.intake.recording import Brought, Recorder
from prefdesk.records.base import Id
from prefdesk.records.codec import decoder
from prefdesk.records.decisions import Replacement
from prefdesk.records.parts import delivery_records
from prefdesk.records.types import Delivery, folded
from prefdesk.study.deciding import decide
from prefdesk.study.lookup import delivery_name
from prefdesk.study.study import Study
from prefdesk.wording import counted, listed


class Delivering:
    """Give it each row with `add`, then call `finish`. The caller holds the transaction."""

    def __init__(self, study: Study, reading: Reading) -> None:
        self._study, self.reading = study, reading
        fields = reading.mapping.fields
        self._vendor = vendor_as_known(study, reading.options.vendor)
        shared = any(fields.get(field) for field in ("choice", "annotator"))
        self._recorder = Recorder(study, self._vendor, votes_share_listings=shared)
        self._first: list[tuple[int, Subject, Sequence[Vote]]] = []
        self._expects_votes = any(fields.get(field) for field in LABEL_FIELDS)
        self._unlabelled = 0
        self.notes: list[str] = []

    def add(self, row: int, subject: Subject, votes: Sequence[Vote]) -> None:
        if len(self._first) < GLIMPSES and self.reading.options.dry_run:
            self._first.append((row, subject, votes))
        self._unlabelled += self._expects_votes and not votes
        self._recorder.add(row, subject, votes)

    def finish(self, alongside: Collection[Id] = (), arrived: set[Id] | None = None) -> ImportedTable:
        """`alongside` are this command's earlier deliveries; `arrived` gathers listings that files share."""
        reading, recorder, table = self.reading, self._recorder, self.reading.table
        reading.require_good(has_votes=bool(recorder.judgments))
        recorder.finish()
        self._study.forget()
        deliveries, replaced = [], []
        for assignment, brought in recorder.brought.items():
            delivery, is_new = self._record(assignment, brought)
            deliveries.append(delivery)
            replaced += self._settle(delivery, is_new, brought, alongside)
        added = self._added_rows(arrived)
        new = len(recorder.judgments.keys() - recorder.known)
        return ImportedTable(
            table.name,
            digest=table.hash,
            container=table.container,
            encoding=table.encoding,
            layout=reading.mapping.layout.name if reading.mapping.kind != "sheet" else "issued sheet",
            mapping=reading.mapping.names,
            slices=sorted(reading.mapping.slices.keys() - recorder.per_vote) if self._has_slices else (),
            read=reading.rows,
            added=added,
            already_there=reading.rows - added - reading.left_out.total(),
            left_out=dict(reading.left_out),
            new_items=len(recorder.items - recorder.known),
            new=new,
            votes_already_there=len(recorder.judgments) - new,
            annotators=self._annotators(),
            replaced=replaced,
            problems=reading.problems,
            first_items=[
                glimpse_of(row, comparison_in(self._study, subject), votes)
                for row, subject, votes in self._first
            ],
            notes=self._notes(),
            deliveries=deliveries,
        )

    @property
    def _has_slices(self) -> bool:
        return self.reading.mapping.kind not in ("labels", "sheet")

    def _annotators(self) -> list[str]:
        assigned = {self._study.assignments[id_].annotator for id_ in self._recorder.brought if id_} - {""}
        return sorted([*self._recorder.annotators, *map(self._study.name_of, assigned)])

    def _record(self, assignment: Id, brought: Brought) -> tuple[Id, bool]:
        """The delivery's id, and whether it is new. The same rows under other options are not."""
        study, mapping = self._study, self.reading.mapping.habit().text
        lists = brought.rows, brought.listings, brought.judgments
        for record in delivery_records(
            self.reading.table.hash, *lists, vendor=self._vendor, mapping=mapping, assignment=assignment
        ):
            if record.kind != Delivery.kind:
                study.pack.add([record])
        ours = decoder(Delivery).decode(record.data or b"")
        for id_, known in study.deliveries.all.items():
            if (known.file, known.parts) == (ours.file, ours.parts) and same_sender(known, ours):
                return id_, False
        study.add([record])
        return record.id, True

    def _settle(self, id_: Id, is_new: bool, brought: Brought, alongside: Collection[Id]) -> list[Change]:
        """Refuse a delivery that changes earlier ones, or replace those as the lead has said."""
        study, options, file = self._study, self.reading.options, self.reading.table.name
        replacing = options.replace or options.withdraw_missing
        if (successor := study.deliveries.replaced.get(id_)) is not None:
            way_back = " To take that back, use 'prefdesk undo'." * replacing
            self.notes.append(
                f"It was replaced by {delivery_name(study, successor)}, and stays so.{way_back}"
            )
            return []
        if options.keep_both or not (is_new or replacing):
            return []
        delivery = study.deliveries.all[id_]
        if is_new:
            refuse_another_vendors(study, file, delivery, brought)
        changes = changes_of(study, delivery, brought)
        refused = [each for each in changes if each.corrected or (each.same_file and each.withdrawn)]
        if refused and not replacing:
            raise CorrectionError(file, refused)
        # An older file of a cumulative series lacks the later rows, and must not withdraw them.
        older = [each for each in changes if each.is_subset and (not is_new or each.delivery in alongside)]
        made = [each for each in changes if options.withdraw_missing or (replacing and each not in older)]
        decide(study, [Replacement(target=each.delivery, by=id_) for each in made])
        self.notes += [_still_counting(each) for each in changes if each.withdrawn and each not in made]
        return made

    def _added_rows(self, arrived: set[Id] | None) -> int:
        known, rows = self._recorder.known, set()
        seen: set[Id] = set()
        for brought in self._recorder.brought.values():
            entries = zip(brought.rows, brought.listings, brought.judgments, strict=True)
            for row, same_row in groupby(entries, itemgetter(0)):
                things = {judgment or listing for _, listing, judgment in same_row} - {""}
                if arrived is not None:
                    arrived |= things - known
                if things & arrived if arrived is not None else things - known - seen:
                    rows.add(row)
                seen.update(each for each in things if each not in self._recorder.judgments)
        return len(rows)

    def _notes(self) -> list[str]:
        reading, notes = self.reading, list(self.notes)
        if reading.table.encoding.lower() not in ("", "utf-8"):
            notes.append(
                f"It was read as {reading.table.encoding}. If letters look wrong, name its --encoding."
            )
        if reading.mapping.remembered:
            notes.append(f"The mapping is that of {self._vendor}'s earlier deliveries.")
        if self._unlabelled:
            notes.append(f"{counted(self._unlabelled, 'row')} with no label brought only the item.")
        if self._recorder.per_vote:
            columns = listed(sorted(self._recorder.per_vote))
            notes.append(f"Not kept, since they differ between votes on one item: {columns}.")
        return notes


def vendor_as_known(study: Study, typed: str) -> str:
    """The spelling under which a vendor first delivered, since it is a part of each vote's id."""
    known = (each.vendor for each in study.deliveries.all.values() if folded(each.vendor) == folded(typed))
    return next(known, typed.strip()) if typed.strip() else ""


def _still_counting(change: Change) -> str:
    rows = counted(len(change.withdrawn), "row")
    return f"It lacks {rows} of {change.name}, whose votes count until you add --withdraw-missing."
