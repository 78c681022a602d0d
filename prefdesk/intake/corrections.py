"""How a table stands to the deliveries before it: whether it corrects them, or repeats another vendor's."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from heapq import nsmallest

from msgspec import Struct
from msgspec.structs import replace

from prefdesk.errors import InputError, Remedy
from prefdesk.records.base import Id
from prefdesk.records.codec import record_id
from prefdesk.records.parts import PART_SIZE, in_parts
from prefdesk.records.types import (
    Delivery,
    Judgment,
    Listing,
    annotator_named,
    folded,
)
from prefdesk.study.lookup import delivery_name
from prefdesk.study.study import Study
from prefdesk.wording import listed, shell_line

FEWEST_REPEATS = 5

_SAMPLE = 200


class DeliveredRows(Struct):
    """What a delivery brought, as three lists of one length."""

    rows: list[int] = []
    listings: list[Id] = []
    judgments: list[Id] = []


class Change(Struct, frozen=True):
    """What a table would change in one earlier delivery. Withdrawn rows are numbered as in that one."""

    delivery: Id
    name: str
    added: list[int]
    corrected: list[int]
    withdrawn: list[int]
    is_subset: bool
    same_file: bool

    def __str__(self) -> str:
        kinds = ("added", self.added), ("corrected", self.corrected), ("withdrawn", self.withdrawn)
        parts = [
            f"{len(rows):,} {kind}"
            + (f" ({'row' if len(rows) == 1 else 'rows'} {listed(map(str, rows))})" * bool(rows))
            for kind, rows in kinds
        ]
        return f"{self.name}: {', '.join(parts)}"


class CorrectionError(InputError):
    """A table changes earlier votes, and the lead has not said whether it replaces them."""

    def __init__(self, file: str, changes: Sequence[Change]) -> None:
        lines = "".join(f"  {change}\n" for change in changes)
        super().__init__(
            f"{file} changes rows that came earlier. It would make these changes:\n{lines}"
            "Replaced rows stay in the history, and no longer count.",
            Remedy("If these are further rows", "--keep-both"),
            Remedy("If it is the corrected whole", "--replace"),
        )
        self.changes = changes


def changes_of(study: Study, delivery: Delivery, brought: DeliveredRows) -> list[Change]:
    """The standing deliveries of the same sender that this one overlaps but does not contain."""
    earlier = [
        id_ for id_, each in _standing_tables(study) if same_sender(each, delivery) and each != delivery
    ]
    if not earlier:
        return []
    ours = dict(zip(brought.judgments, zip(brought.rows, brought.listings, strict=True), strict=True))
    ours.pop("", None)
    fresh, lacking = set(ours), {}
    for id_ in earlier:
        theirs = {
            judgment: (row, listing) for row, listing, judgment in study.deliveries.brought(id_) if judgment
        }
        fresh -= theirs.keys()
        gone = {judgment: place for judgment, place in theirs.items() if judgment not in ours}
        # Files of two model judges share their reference labels, and nothing that one could withdraw.
        lacking[id_] = (
            gone,
            bool(_kinds_of_voter(study, gone) & _kinds_of_voter(study, theirs.keys() - gone.keys())),
        )
    by_voter = (
        _rows_by_voter(study, {id_: ours[id_] for id_ in fresh})
        if any(gone for gone, _ in lacking.values())
        else {}
    )
    changes = []
    for id_, (gone, overlaps) in lacking.items():
        same_file = study.deliveries.all[id_].file == delivery.file
        theirs_by_voter = _rows_by_voter(study, gone) if by_voter else {}
        # Ids start afresh in unrelated files, so they identify a row only between files that share votes.
        met = [key for key in theirs_by_voter.keys() & by_voter.keys() if overlaps or key[0] == "item"]
        corrected = {row for key in met for row in by_voter[key]}
        kept = {row for key in met for row in theirs_by_voter[key]}
        if corrected or same_file or (gone and overlaps):
            added = sorted({ours[each][0] for each in fresh} - corrected)
            withdrawn = sorted({row for row, _ in gone.values()} - kept)
            name = delivery_name(study, id_)
            changes.append(Change(id_, name, added, sorted(corrected), withdrawn, not fresh, same_file))
    return changes


def item_changes(
    study: Study, delivery: Delivery, brought: DeliveredRows, *, replacing: bool
) -> list[Change]:
    """What this table changes in the sender's standing deliveries without votes.

    Ids start afresh in unrelated files, so without `replacing` only files that share a row are compared.
    """
    ours, changes = dict(zip(brought.listings, brought.rows, strict=True)), []
    for id_, other in _standing_tables(study):
        related = same_sender(other, delivery) and other.file != delivery.file
        mentions = list(study.deliveries.brought(id_)) if related else []
        theirs = {listing: row for row, listing, _ in mentions}
        gone, fresh = theirs.keys() - ours.keys(), ours.keys() - theirs.keys()
        overlaps = len(gone) < len(theirs)
        if not gone or not (overlaps or replacing) or any(judgment for _, _, judgment in mentions):
            continue
        old, new = (_rows_by_name(study, ids, rows) for ids, rows in ((gone, theirs), (fresh, ours)))
        corrected, kept = (
            {row for name in old.keys() & new.keys() for row in rows[name]} for rows in (new, old)
        )
        if corrected or overlaps:
            added, withdrawn = (
                {ours[each] for each in fresh} - corrected,
                {theirs[each] for each in gone} - kept,
            )
            rows = sorted(added), sorted(corrected), sorted(withdrawn)
            changes.append(Change(id_, delivery_name(study, id_), *rows, not fresh, False))
    return changes


def _rows_by_name(study: Study, listings: Iterable[Id], rows: dict[Id, int]) -> dict[str, list[int]]:
    """By the id that the source gave, or else by the item's own."""
    found: dict[str, list[int]] = {}
    for id_, listing in study.pack.get_many(set(listings) - {""}, Listing).items():
        found.setdefault(listing.source_id or listing.item, []).append(rows[id_])
    return found


def refuse_another_vendors(study: Study, file: str, delivery: Delivery, brought: DeliveredRows) -> None:
    """Under a second vendor's name, the same people and votes would count twice."""
    ours = set(brought.judgments) - {""}
    others = {
        id_: each
        for id_, each in _standing_tables(study)
        if not same_sender(each, delivery) and not each.assignment
    }
    for id_, other in others.items() if ours and not delivery.assignment else ():
        theirs = {judgment for _, _, judgment in study.deliveries.brought(id_) if judgment}
        smaller, larger, vendor = (
            (ours, theirs, other) if len(ours) < len(theirs) else (theirs, ours, delivery)
        )
        sample = nsmallest(_SAMPLE, smaller)
        repeats = len(larger.intersection(_under_vendor(study, sample, vendor.vendor)))
        # Two vendors' workers may share numbers and mostly agree; a forgotten vendor is likelier than that.
        share = 0.98 if other.vendor and delivery.vendor else 0.5
        if (other.file == delivery.file and repeats) or repeats >= max(FEWEST_REPEATS, share * len(sample)):
            how = f"from the vendor {other.vendor!r}" if other.vendor else "with no vendor"
            same = Remedy("To import it as theirs too", "--vendor", value=shell_line(other.vendor))
            raise InputError(
                f"{file} repeats the votes of the delivery {delivery_name(study, id_)}, which came {how}."
                + " Import it with no vendor too." * (not other.vendor),
                *[same] * bool(other.vendor),
                Remedy("If these are other people", "--keep-both"),
            )


def _kinds_of_voter(study: Study, judgments: Iterable[Id]) -> set[str]:
    sample = study.pack.get_many(nsmallest(_SAMPLE, judgments), Judgment)
    return {study.sittings[judgment.sitting].by for judgment in sample.values()}


def _standing_tables(study: Study) -> Iterator[tuple[Id, Delivery]]:
    deliveries = study.deliveries
    return (
        (id_, each) for id_, each in deliveries.all.items() if each.mapping and id_ not in deliveries.replaced
    )


def same_sender(one: Delivery, other: Delivery) -> bool:
    return one.assignment == other.assignment and bool(
        one.assignment or folded(one.vendor) == folded(other.vendor)
    )


def _rows_by_voter(study: Study, places: dict[Id, tuple[int, Id]]) -> dict[tuple[object, ...], list[int]]:
    """Rows by who voted on what, the latter named both by content and by the source's id."""
    by_voter: dict[tuple[object, ...], list[int]] = {}
    for some in in_parts(list(places), PART_SIZE):
        listings = study.pack.get_many({places[id_][1] for id_ in some} - {""}, Listing)
        for id_, judgment in study.pack.get_many(some, Judgment).items():
            row, listing = places[id_]
            sitting = study.sittings[judgment.sitting]
            who = sitting.by, study.rulings.person(sitting.annotator), judgment.task
            by_voter.setdefault(("item", judgment.item, *who), []).append(row)
            if listing in listings and listings[listing].source_id:
                by_voter.setdefault(("id", listings[listing].source_id, *who), []).append(row)
    return by_voter


def _under_vendor(study: Study, judgments: Collection[Id], vendor: str) -> Iterable[Id]:
    for judgment in study.pack.get_many(judgments, Judgment).values():
        sitting = study.sittings[judgment.sitting]
        known = study.annotators.get(sitting.annotator)
        annotator = annotator_named(known.name, vendor).key if known else ""
        yield record_id(
            replace(judgment, sitting=record_id(replace(sitting, annotator=annotator, vendor=vendor)))
        )
