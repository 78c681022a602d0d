"""Writing one table's rows into the pack as they are read, and keeping count of what was new."""

from collections.abc import Sequence
from hashlib import sha256

from msgspec import Struct
from msgspec.structs import replace

from prefdesk.intake.parse.comparisons import Subject
from prefdesk.intake.parse.votes import Vote
from prefdesk.records.base import Id
from prefdesk.records.codec import Encoded, encode
from prefdesk.records.parts import PART_SIZE, in_parts
from prefdesk.records.types import Generator, Judgment, Listing, Note, Sitting, annotator_named
from prefdesk.records.verdict import to_item_order
from prefdesk.study.study import Study

_NO_LISTING = -1
# Records wait in memory only until they are worth a call to SQLite.
_RECORDS_PER_WRITE = 4000


class Brought(Struct):
    """What a delivery brought, as three lists of one length."""

    rows: list[int] = []
    listings: list[Id] = []
    judgments: list[Id] = []


class Recorder:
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
        self.brought: dict[Id, Brought] = {}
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

    def add(self, row: int, subject: Subject, votes: Sequence[Vote]) -> None:
        if subject.item not in self.items:
            self.items.add(subject.item)
            self._waiting += subject.texts
            if not subject.texts:
                self.known.add(subject.item)
        place = _NO_LISTING if subject.listing is None else self._place(subject.listing, subject.generators)
        if subject.assignment not in self.brought:
            self.brought[subject.assignment], self._listed_at[subject.assignment] = Brought(), []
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

    def _judgment(self, subject: Subject, vote: Vote) -> Id:
        order = subject.order
        key = (vote.by, vote.who, vote.points, subject.assignment)
        judgment = Judgment(
            self._sittings.get(key)
            or self._sittings.setdefault(key, self._sitting(vote, subject.assignment)),
            subject.item,
            vote.verdict.stored(order),
            vote.shown and tuple([order[place] for place in vote.shown]),
            subject.task,
            checked=vote.checked and to_item_order(vote.checked, order),
            ratings=vote.ratings and to_item_order(vote.ratings, order),
            confidence=vote.confidence,
            note=vote.rationale and self._note(subject.item, vote),
            time=vote.time,
            active_ms=vote.active_ms,
        )
        encoded = encode(judgment)
        if encoded.id in self.judgments:
            self.judgments[encoded.id] += 1
            encoded = encode(replace(judgment, occurrence=self.judgments[encoded.id]))
        self.judgments[encoded.id] = 0
        self._waiting.append(encoded)
        return encoded.id

    def _note(self, item: Id, vote: Vote) -> Id:
        salt = sha256(f"{item}\n{annotator_named(vote.who).key}\n{vote.rationale}".encode()).hexdigest()[:32]
        self._waiting.append(encode(Note(salt, vote.rationale)))
        return self._waiting[-1].id

    def _sitting(self, vote: Vote, assignment_id: Id) -> Id:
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
