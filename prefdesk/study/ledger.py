"""Every judgment with its standing: which ones count, and why the others do not."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import groupby
from operator import attrgetter
from sys import intern
from typing import Literal

from msgspec import Struct
from msgspec.structs import force_setattr

from prefdesk.pack.file import Pack
from prefdesk.records.base import Id, Key
from prefdesk.records.types import Assignment, Judgment, Purpose, Sitting
from prefdesk.study.deliveries import Deliveries
from prefdesk.study.derived import Origin
from prefdesk.study.rulings import Rulings

Standing = Literal[
    "counted", "revised", "repeat", "outdated", "duplicate", "conflict", "replaced", "excluded", "withdrawn"
]
STANDINGS: dict[Standing, str] = {
    "counted": "counts",
    "revised": "revised by the annotator",
    "repeat": "a planned repeat",
    "outdated": "judged again in a later round",
    "duplicate": "the same annotator on the same item again",
    "conflict": "the same annotator on the same item again, with another answer",
    "replaced": "taken back by a corrected delivery",
    "excluded": "excluded by the lead",
    "withdrawn": "from an annotator who withdrew",
}
_ID, _ITEM = attrgetter("number"), attrgetter("judgment.item")


class Entry(Struct, gc=False):
    """A judgment in its setting. `annotator` is the person after aliases, and empty for no one in particular.

    `delivery` and `row` say what brought it first, and `listing` which source row it was given on.
    Round 0 is anything that answers no assignment.
    A judgment on a nameless copy reads as one on its original.
    """

    number: int
    """The id as a number, which takes half the memory."""
    judgment: Judgment
    sitting: Sitting
    annotator: Key
    round: int
    purpose: Purpose
    standing: Standing = "counted"
    delivery: Id = ""
    row: int = 0
    listing: Id = ""

    @property
    def id(self) -> Id:
        return f"{self.number:064x}"


class Ledger:
    """A pack's judgments, ordered by id.

    `as_stored` has them as they lie in memory, which is far quicker for a pass whose order does not matter.
    """

    def __init__(self, as_stored: list[Entry], without_exclusions: list[Entry] | None) -> None:
        self.as_stored, self.entries = as_stored, sorted(as_stored, key=_ID)
        self.counted = [entry for entry in self.entries if entry.standing == "counted"]
        self.counted_without_exclusions = self.counted if without_exclusions is None else without_exclusions

    @cached_property
    def by_item(self) -> dict[Id, list[Entry]]:
        found: dict[Id, list[Entry]] = {}
        for entry in self.entries:
            found.setdefault(entry.judgment.item, []).append(entry)
        return found

    @cached_property
    def in_item_order(self) -> list[Entry]:
        """For going through all items, in a fifth of the memory that `by_item` takes."""
        return sorted(self.entries, key=_ITEM)

    def on_run(self, items: Sequence[Id]) -> dict[Id, list[Entry]]:
        """The entries on each of some sorted items that lie close together."""
        entries = self.in_item_order
        run = entries[bisect_left(entries, items[0], key=_ITEM) : bisect_right(entries, items[-1], key=_ITEM)]
        found = {item: list(some) for item, some in groupby(run, _ITEM)}
        return {item: found.get(item, []) for item in items}


def build_ledger(
    pack: Pack,
    rulings: Rulings,
    deliveries: Deliveries,
    sittings: Mapping[Id, Sitting],
    assignments: Mapping[Id, Assignment],
    purposes: Mapping[Id, Mapping[Key, Purpose]],
    copies: Mapping[Id, Origin],
    excluded_items: Container[Id],
) -> Ledger:
    by_id = _load(pack, rulings, sittings, assignments, purposes)
    for entry in by_id.values() if copies else ():
        if original := copies.get(entry.judgment.item):
            entry.judgment = original.moved(entry.judgment)
    _attach_deliveries(by_id, deliveries)
    _mark_set_aside(by_id, rulings, deliveries)
    entries = list(by_id.values())
    without_exclusions = None
    if rulings.exclusions:
        rivals = [entry for entry in entries if entry.standing == "counted"]
        beaten = {entry.number for entry, _ in _beaten(rivals)}
        without_exclusions = sorted((entry for entry in rivals if entry.number not in beaten), key=_ID)
        for entry in filter(_exclusion_test(rulings, excluded_items), entries):
            if entry.standing in ("counted", "repeat"):
                entry.standing = "excluded"
    for entry, winner in _beaten(entry for entry in entries if entry.standing == "counted"):
        if entry.round < winner.round:
            entry.standing = "outdated"
        else:
            same = entry.judgment.verdict.agrees_with(winner.judgment.verdict)
            entry.standing = "duplicate" if same else "conflict"
    return Ledger(entries, without_exclusions)


def _load(
    pack: Pack,
    rulings: Rulings,
    sittings: Mapping[Id, Sitting],
    assignments: Mapping[Id, Assignment],
    purposes: Mapping[Id, Mapping[Key, Purpose]],
) -> dict[int, Entry]:
    settings = {
        id_: (
            id_,
            sitting,
            rulings.person(sitting.annotator),
            assignments[sitting.assignment].round if sitting.assignment in assignments else sitting.round,
            purposes.get(sitting.assignment, {}).get,
        )
        for id_, sitting in sittings.items()
    }
    # Equal values share one object, which halves the memory that a million judgments take.
    # Flags are kept apart, since (False, True) equals the order (0, 1).
    shared, flags = {}.setdefault, {}.setdefault  # type: ignore[var-annotated]
    entries: dict[int, Entry] = {}
    for id_, judgment in pack.read(Judgment):
        if judgment.sitting not in settings:
            raise pack.damaged("a judgment's sitting is missing")
        sitting_id, sitting, annotator, round_, purpose_of = settings[judgment.sitting]
        force_setattr(judgment, "sitting", sitting_id)
        force_setattr(judgment, "item", intern(judgment.item))
        force_setattr(judgment, "verdict", shared(judgment.verdict, judgment.verdict))
        force_setattr(judgment, "shown", shared(judgment.shown, judgment.shown))
        if judgment.task:
            force_setattr(judgment, "counter", shared(judgment.counter, judgment.counter))
            force_setattr(judgment, "checked", shared(judgment.checked, judgment.checked))
            force_setattr(judgment, "read_to_end", flags(judgment.read_to_end, judgment.read_to_end))
            force_setattr(judgment, "active_ms", shared(judgment.active_ms, judgment.active_ms))
        number, purpose = int(id_, 16), purpose_of(judgment.task, sitting.purpose)
        entries[number] = Entry(number, judgment, sitting, annotator, round_, purpose)
    return entries


def _named(entries: Mapping[int, Entry], id_: Id) -> Entry | None:
    try:
        return entries.get(int(id_, 16)) if id_ else None
    except ValueError:
        return None


def _attach_deliveries(entries: Mapping[int, Entry], deliveries: Deliveries) -> None:
    rows: dict[int, int] = {}
    for delivery in deliveries.all:
        for row, listing, judgment in deliveries.brought(delivery):
            if (entry := _named(entries, judgment)) is None:
                continue
            if not entry.delivery:
                entry.delivery, entry.row = delivery, rows.setdefault(row, row)
            # The last delivery has the last word on the listing, so a corrected model name takes hold.
            if listing:
                entry.listing = intern(listing)


def _mark_set_aside(entries: Mapping[int, Entry], rulings: Rulings, deliveries: Deliveries) -> None:
    """Later rules override earlier ones."""
    for entry in entries.values():
        if entry.purpose == "repeat":
            entry.standing = "repeat"
    for entry in entries.values():
        earlier = _named(entries, entry.judgment.supersedes) if entry.judgment.supersedes else None
        # Nobody can revise another person's vote, or a vote on another item.
        if earlier and (earlier.annotator, earlier.judgment.item) == (entry.annotator, entry.judgment.item):
            earlier.standing = "revised"
    for id_ in deliveries.taken_back:
        if replaced := _named(entries, id_):
            replaced.standing = "replaced"
    for entry in entries.values() if rulings.withdrawn else ():
        if entry.annotator in rulings.withdrawn:
            entry.standing = "withdrawn"


def _exclusion_test(rulings: Rulings, items: Container[Id]) -> Callable[[Entry], bool]:
    deliveries = rulings.excluded("delivery")
    people = {rulings.person(key) for key in rulings.excluded("annotator")}
    periods = [
        (rulings.person(period.target), period.since, period.until)
        for period in rulings.exclusions
        if period.scope == "period"
    ]

    def is_excluded(entry: Entry) -> bool:
        if entry.delivery in deliveries or entry.annotator in people or entry.judgment.item in items:
            return True
        time = entry.judgment.time
        return bool(time and periods) and any(
            who in ("", entry.annotator) and since <= time < until for who, since, until in periods
        )

    return is_excluded


def _beaten(entries: Iterable[Entry]) -> list[tuple[Entry, Entry]]:
    """Each judgment that gives way to another by the same annotator on the same item, with that other."""
    first: defaultdict[tuple[object, ...], dict[Id, Entry]] = defaultdict(dict)
    rivals: dict[int, list[Entry]] = {}
    for entry in entries:
        if not entry.annotator:
            continue
        # A model is asked once in each order, and both answers count.
        shown = entry.judgment.shown if entry.sitting.by == "model" else entry.sitting.by
        holder = first[entry.annotator, shown].setdefault(entry.judgment.item, entry)
        if holder is not entry:
            rivals.setdefault(holder.number, [holder]).append(entry)
    beaten: list[tuple[Entry, Entry]] = []
    for group in rivals.values():
        winner = max(group, key=lambda entry: (entry.round, entry.judgment.time, entry.number))
        beaten += [(entry, winner) for entry in group if entry is not winner]
    return beaten
