"""One table as a delivery: its records written, its corrections settled, its counts added up."""

from collections.abc import Collection, Sequence
from hashlib import sha256
from itertools import groupby
from operator import itemgetter

from msgspec.structs import replace

from prefdesk.errors import Advice, Remedy
from prefdesk.intake.corrections import (
    Change,
    CorrectionError,
    DeliveredRows,
    changes_of,
    item_changes,
    refuse_another_vendors,
    same_sender,
)
from prefdesk.intake.mapping.guesses import LABEL_FIELDS
from prefdesk.intake.outcomes import ImportedTable
from prefdesk.intake.parse.comparisons import Subject
from prefdesk.intake.parse.rows import TableReading
from prefdesk.intake.parse.votes import RowVote
from prefdesk.intake.previews import ITEMS_PREVIEWED, comparison_in, item_preview
from prefdesk.intake.read.tables import NAME_ENCODING
from prefdesk.records.base import Id
from prefdesk.records.codec import Encoded, decoder, encode
from prefdesk.records.decisions import Replacement
from prefdesk.records.parts import PART_SIZE, delivery_records, in_parts
from prefdesk.records.types import (
    Delivery,
    Generator,
    Judgment,
    Listing,
    Note,
    Sitting,
    annotator_named,
    folded,
)
from prefdesk.study.decisions.deciding import decide
from prefdesk.study.lookup import delivery_name
from prefdesk.study.study import Study
from prefdesk.wording import counted, listed

_NO_LISTING = -1

# Records wait in memory only until they are worth a call to SQLite.
_RECORDS_PER_WRITE = 4000


class DeliveryWriter:
    """Give it each row with `add`, then call `finish`. The caller holds the transaction."""

    def __init__(self, study: Study, reading: TableReading) -> None:
        self._study, self.reading = study, reading
        fields = reading.mapping.fields
        self._vendor = _vendor_as_known(study, reading.options.vendor)
        shared = any(fields.get(field) for field in ("choice", "annotator"))
        self._recorder = _RecordWriter(study, self._vendor, votes_share_listings=shared)
        self._first: list[tuple[int, Subject, Sequence[RowVote]]] = []
        self._expects_votes = any(fields.get(field) for field in LABEL_FIELDS)
        self._unlabelled = 0
        self.notes: list[str] = []

    def add(self, row: int, subject: Subject, votes: Sequence[RowVote]) -> None:
        if len(self._first) < ITEMS_PREVIEWED and self.reading.options.dry_run:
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
                item_preview(row, comparison_in(self._study, subject), votes)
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

    def _record(self, assignment: Id, brought: DeliveredRows) -> tuple[Id, bool]:
        """The delivery's id, and whether it is new. The same rows under other options are not."""
        study, mapping = self._study, self.reading.mapping.saved().text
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

    def _settle(
        self, id_: Id, is_new: bool, brought: DeliveredRows, alongside: Collection[Id]
    ) -> list[Change]:
        """Refuse a delivery that changes earlier ones, or replace those as the lead has said."""
        study, options, file = self._study, self.reading.options, self.reading.table.name
        replacing = options.replace or options.withdraw_missing
        if (successor := study.deliveries.replaced.get(id_)) is not None:
            way_back = [Remedy("To take that back", command="undo")] * replacing
            cause = f"It was replaced by {delivery_name(study, successor)}, and stays so."
            self.notes.append(Advice(cause, *way_back) if way_back else cause)
            return []
        if options.keep_both or not (is_new or replacing):
            return []
        delivery = study.deliveries.all[id_]
        if is_new:
            refuse_another_vendors(study, file, delivery, brought)
        changes = changes_of(study, delivery, brought)
        if self.reading.mapping.kind == "items":
            items = item_changes(study, delivery, brought, replacing=replacing)
            changes += [each for each in items if each.corrected or options.withdraw_missing]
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
            notes.append(Advice(f"It was read as {reading.table.encoding}.", NAME_ENCODING))
        if reading.mapping.remembered:
            notes.append(f"The mapping is that of {self._vendor}'s earlier deliveries.")
        if self._unlabelled:
            notes.append(f"{counted(self._unlabelled, 'row')} with no label brought only the item.")
        if self._recorder.per_vote:
            columns = listed(sorted(self._recorder.per_vote))
            notes.append(f"Not kept, since they differ between votes on one item: {columns}.")
        return notes


def _vendor_as_known(study: Study, typed: str) -> str:
    """The spelling under which a vendor first delivered, since it is a part of each vote's id."""
    known = (each.vendor for each in study.deliveries.all.values() if folded(each.vendor) == folded(typed))
    return next(known, typed.strip()) if typed.strip() else ""


def _still_counting(change: Change) -> str:
    rows = counted(len(change.withdrawn), "row")
    cause = f"It lacks {rows} of {change.name}, whose votes still count."
    return Advice(cause, Remedy("To withdraw them", "--withdraw-missing"))


class _RecordWriter:
    """Take each row with `add`, then call `finish`. The caller holds the transaction."""

    def __init__(self, study: Study, vendor: str, *, votes_share_listings: bool) -> None:
        self._pack = study.pack
        self._vendor = vendor.strip()
        self._assignments = study.assignments
        self._shared = votes_share_listings
        self._was_empty = not study.pack.horizon
        self._waiting: list[Encoded] = []
        self._sittings: dict[tuple[str, str, int, Id], Id] = {}
        self._spellings: dict[str, str] = {}
        self._generators: set[Id] = set()
        self._listings: list[Listing] = []
        self._places: dict[object, int] = {}
        self._listed_at: dict[Id, list[int]] = {}
        self.brought: dict[Id, DeliveredRows] = {}
        """By the assignment that is answered, which is empty for anything but a sheet."""
        self.items: set[Id] = set()
        self.judgments: dict[Id, int] = {}
        """Each judgment, with the number of equal ones that follow it."""
        self.known: set[Id] = set()
        """The items, listings and judgments that the pack already had."""
        self.per_vote: set[str] = set()
        """The slices that differ between two votes on one pair, and so belong to neither listing."""

    @property
    def annotators(self) -> list[str]:
        return sorted(self._spellings.values())

    def add(self, row: int, subject: Subject, votes: Sequence[RowVote]) -> None:
        if subject.item not in self.items:
            self.items.add(subject.item)
            self._waiting += subject.texts
            if subject.is_part or not subject.texts:
                self.known.add(subject.item)
        place = _NO_LISTING if subject.listing is None else self._place(subject.listing, subject.generators)
        if subject.assignment not in self.brought:
            self.brought[subject.assignment], self._listed_at[subject.assignment] = DeliveredRows(), []
        brought = self.brought[subject.assignment]
        for judgment in [self._judgment(subject, vote) for vote in votes] or [""]:
            brought.rows.append(row)
            brought.judgments.append(judgment)
            self._listed_at[subject.assignment].append(place)
        if len(self._waiting) >= _RECORDS_PER_WRITE:
            self._write()

    def finish(self) -> None:
        self._places.clear()
        ids: list[Id] = []
        for some in in_parts(self._listings, PART_SIZE):
            encoded = [encode(self._without_per_vote(each) if self.per_vote else each) for each in some]
            ids += [each.id for each in encoded]
            self._waiting += encoded
            self._write()
        self._write()
        self._listings.clear()
        ids.append("")
        for assignment, brought in self.brought.items():
            brought.listings = [ids[place] for place in self._listed_at.pop(assignment)]

    def _write(self) -> None:
        if not self._was_empty:
            counted = (each.id for each in self._waiting if each.kind in ("item", "listing", "judgment"))
            self.known |= self._pack.holds(counted)
        self._pack.add(self._waiting)
        self._waiting = []

    def _once(self, generator: Encoded) -> Id:
        if generator.id not in self._generators:
            self._generators.add(generator.id)
            self._waiting.append(generator)
        return generator.id

    def _place(self, listing: Listing, generators: Sequence[Encoded]) -> int:
        key = (
            (listing.item, listing.order, listing.source_id, listing.generators) if self._shared else listing
        )
        place = self._places.setdefault(key, len(self._listings))
        if place == len(self._listings):
            self._listings.append(listing)
            for generator in generators:
                self._once(generator)
        elif (first := self._listings[place]).slices != listing.slices:
            self.per_vote.update(name for name, _ in set(first.slices) ^ set(listing.slices))
        return place

    def _without_per_vote(self, listing: Listing) -> Listing:
        return replace(listing, slices=tuple(pair for pair in listing.slices if pair[0] not in self.per_vote))

    def _judgment(self, subject: Subject, vote: RowVote) -> Id:
        key = (vote.by, vote.who, vote.points, subject.assignment)
        judgment = Judgment(
            self._sittings.get(key)
            or self._sittings.setdefault(key, self._sitting(vote, subject.assignment)),
            subject.item,
            vote.verdict,
            vote.shown,
            subject.task,
            checked=vote.checked,
            ratings=vote.ratings,
            confidence=vote.confidence,
            note=(vote.rationale or vote.output) and self._note(subject.item, vote),
            time=vote.time,
            active_ms=vote.active_ms,
        ).stored(subject.order)
        encoded = encode(judgment)
        if encoded.id in self.judgments:
            self.judgments[encoded.id] += 1
            encoded = encode(replace(judgment, occurrence=self.judgments[encoded.id]))
        self.judgments[encoded.id] = 0
        self._waiting.append(encoded)
        return encoded.id

    def _note(self, item: Id, vote: RowVote) -> Id:
        salt = sha256(f"{item}\n{annotator_named(vote.who).key}\n{vote.rationale}".encode()).hexdigest()[:32]
        self._waiting.append(encode(Note(salt, vote.rationale, output=vote.output)))
        return self._waiting[-1].id

    def _sitting(self, vote: RowVote, assignment_id: Id) -> Id:
        sitting = Sitting(vote.by, vendor=self._vendor, points=vote.points)
        if assignment_id:
            assignment = self._assignments[assignment_id]
            sitting = Sitting(
                vote.by, assignment.annotator, "", vote.points, assignment.rubric, assignment_id
            )
        if vote.who and not sitting.annotator:
            annotator = annotator_named(vote.who, self._vendor)
            self._spellings.setdefault(annotator.key, annotator.name)
            self._waiting.append(encode(annotator))
            sitting = replace(sitting, annotator=annotator.key)
        if vote.by == "model":
            sitting = replace(sitting, generator=self._once(encode(Generator(vote.who))))
        self._waiting.append(encode(sitting))
        return self._waiting[-1].id
