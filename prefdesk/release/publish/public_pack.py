"""The pseudonymised pack: a release's records, built afresh so that no private id survives."""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import count
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from prefdesk.options.exports import ExportOptions
from prefdesk.pack.file import SMALL_CACHE_KIB, Pack, create_pack
from prefdesk.progress import Progress, silent
from prefdesk.records.base import Id, Record
from prefdesk.records.codec import Encoded, canonical, encode, record_id
from prefdesk.records.decisions import Adjudication, Exclusion, Replacement
from prefdesk.records.parts import PART_SIZE, delivery_in_parts, in_parts
from prefdesk.records.types import Annotator, DeliveryPart, Judgment, Listing, Note, Sitting
from prefdesk.release.history import release_records
from prefdesk.release.publish.published_consensus import fit_settings
from prefdesk.release.publish.scope import SIMULATED, Scope
from prefdesk.release.select.filters import deciders_of
from prefdesk.release.select.scores import score_ranges
from prefdesk.release.select.selection import Selection
from prefdesk.study.ledger import Entry

# The real deliveries stay behind. These three stand for them, so that each vote keeps its standing.
_RELEASED, _EXCLUDED, _REPLACED = _DELIVERIES = ("released", "excluded", "replaced")
_NO_ID = "0" * 64


def public_options(selection: Selection) -> ExportOptions:
    """The options that give the same rows from the pseudonymised pack, which holds the chosen slices only."""
    labels = tuple(sorted(deciders_of(selection.study, selection.options)))
    return replace(selection.options, where=(), resplit=False, labels=labels)


def write_public_pack(
    scope: Scope, path: Path, files: Mapping[str, str], progress: Progress = silent
) -> None:
    """`files` holds the SHA-256 of each file of rows, which the pack's own release record names."""
    with create_pack(path) as pack:
        # The lead's whole study is in memory too.
        pack.limit_cache(SMALL_CACHE_KIB)
        builder = _Builder(scope, pack)
        for done, items in enumerate(in_parts(scope.released, 1000)):
            progress(f"Writing {path.name}", done * 1000, len(scope.released))
            builder.add_items(items)
        pack.add(builder.deliveries())
        asked = [selection.options for selection in scope.selections]
        by_response = any(each.format == "kto" or each.pairs != "votes" or each.drop_ticked for each in asked)
        ranges = score_ranges(scope.study, scope.consensus) if by_response else {}
        pack.add(fit_settings(pack, builder.released, scope.consensus, ranges, responses=by_response))
        release, parts = release_records(scope.selections, files)
        options = canonical({each.options.format: public_options(each) for each in scope.selections})
        pack.add([*parts, replace(release, options=options.decode(), number=1, secret="")])


class _Brought(bytearray):
    """Pairs of a listing's id and a judgment's, as bytes, which take a quarter of the memory of texts."""

    def add(self, listing: Id, judgment: Id) -> None:
        self.extend(bytes.fromhex((listing or _NO_ID) + (judgment or _NO_ID)))

    def parts(self) -> Iterator[DeliveryPart]:
        """In the order of the ids."""
        pairs = np.frombuffer(self, "S64")
        pairs.sort()
        for start in range(0, len(pairs), PART_SIZE):
            written = pairs[start : start + PART_SIZE].tobytes().hex(" ", 32).split()
            ids = tuple(["" if id_ == _NO_ID else id_ for id_ in written])
            yield DeliveryPart((0,) * (len(ids) // 2), ids[::2], ids[1::2])


class _Builder:
    def __init__(self, scope: Scope, pack: Pack) -> None:
        self._scope, self._study, self._allowed, self._pack = scope, scope.study, scope.allowed, pack
        self.released = set(scope.released)
        self._pending: list[Encoded] = []
        self._generators = {"": ""} | {id_: self._keep(each) for id_, each in scope.generators.items()}
        self._sittings: dict[tuple[Id, str], Id] = {}
        self._brought = {name: _Brought() for name in _DELIVERIES}
        self._rubrics: dict[Id, Id] = {}
        for id_, rubric in self._study.rubrics.items():
            revises = sorted(self._rubrics[each] for each in rubric.revises if each in self._rubrics)
            self._rubrics[id_] = self._keep(replace(self._allowed.rubric(rubric), revises=tuple(revises)))

    def add_items(self, items: tuple[Id, ...]) -> None:
        study = self._study
        entries = {item: list(self._scope.leaving(some)) for item, some in study.ledger.on_run(items).items()}
        noted = (entry.judgment.note for some in entries.values() for entry in some if entry.judgment.note)
        notes = study.pack.get_many(noted, Note) if self._allowed.extras else {}
        for item in items:
            self._add_judgments(entries[item], self._add_listings(item), notes)
            if "person" in self._scope.sources and (ruling := study.rulings.adjudications.get(item)):
                self._keep(Adjudication(target=item, verdict=ruling.verdict, cause=ruling.cause))
        texts = {id_ for item in items for id_ in (study.items[item].prompt, *study.items[item].responses)}
        self._pack.copy_ids(study.pack, sorted([*items, *texts]))
        # Sorted, since the order of the lead's own ids could tell who is who.
        self._pack.add(sorted(self._pending))
        self._pending.clear()

    def deliveries(self) -> Iterator[Record | Encoded]:
        made: dict[str, Id] = {}
        for name, brought in self._brought.items():
            if brought or name == _RELEASED:
                for record in delivery_in_parts(name, brought.parts()):
                    made[name] = record.id
                    yield record
        if _EXCLUDED in made:
            yield Exclusion(target=made[_EXCLUDED], scope="delivery")
        if _REPLACED in made:
            yield Replacement(target=made[_REPLACED], by=made[_RELEASED])

    def _keep(self, record: Record) -> Id:
        self._pending.append(encode(record))
        return self._pending[-1].id

    def _add_listings(self, item: Id) -> dict[Listing, Id]:
        listings = self._study.listings_of.get(item, [])
        stripped = [
            replace(
                self._allowed.listing(listing),
                generators=tuple([self._generators[id_] for id_ in listing.generators]),
                parent=listing.parent if listing.parent in self.released else "",
                picks=listing.picks if listing.parent in self.released else (),
            )
            for listing in listings
        ]
        if rivals := [record_id(each) for each in stripped if each.order != listings[0].order]:
            # The listing with the lowest id says what "as listed" means, so the same one must come first.
            tries = (replace(stripped[0], details=(str(n),) * len(listings[0].order)) for n in count())
            stripped[0] = next(each for each in tries if record_id(each) < min(rivals))
        ids = dict(zip(listings, map(self._keep, stripped), strict=True))
        for id_ in set(ids.values()):
            self._brought[_RELEASED].add(id_, "")
        return ids

    def _add_judgments(
        self, entries: list[Entry], listings: Mapping[Listing, Id], notes: Mapping[Id, Note]
    ) -> None:
        # Clock times stay behind, so a time of 1 marks the later of two unlinked answers by one person.
        contested = any(entry.standing in ("duplicate", "conflict") for entry in entries)
        ids: dict[Id, Id] = {}
        equal: Counter[bytes] = Counter()
        for entry in _earlier_first(entries):
            old = entry.judgment
            note = self._allowed.note(notes[old.note]) if old.note in notes else None
            judgment: Judgment = replace(
                old,
                sitting=self._sitting(entry),
                task="",
                counter=0,
                occurrence=0,
                note=self._keep(note) if note and (note.rationale or note.rewrite) else "",
                time=int(contested and entry.standing == "counted"),
                supersedes=ids.get(old.supersedes, ""),
            )
            content = canonical(judgment)
            ids[entry.id] = self._keep(replace(judgment, occurrence=equal[content]))
            equal[content] += 1
            listing = self._study.listings.get(entry.listing)
            delivery = entry.standing if entry.standing in _DELIVERIES else _RELEASED
            self._brought[delivery].add(listings.get(listing, "") if listing else "", ids[entry.id])

    def _sitting(self, entry: Entry) -> Id:
        key, old = (entry.judgment.sitting, entry.purpose), entry.sitting
        if key not in self._sittings:
            pseudonym = self._allowed.annotator(old.annotator)
            if pseudonym:
                self._keep(Annotator(pseudonym, self._allowed.who(old)))
            sitting = Sitting(
                by=old.by,
                annotator=pseudonym,
                vendor=self._allowed.vendor(old.vendor),
                points=old.points,
                rubric=self._rubrics.get(old.rubric, ""),
                consent=old.consent,
                generator=self._generators[old.generator],
                method=SIMULATED if self._scope.is_simulated(old) else "",
                round=entry.round,
                purpose=entry.purpose,
            )
            self._sittings[key] = self._keep(sitting)
        return self._sittings[key]


def _earlier_first(entries: list[Entry]) -> list[Entry]:
    """Each revision after the judgment that it supersedes."""
    earlier = {entry.id: entry.judgment.supersedes for entry in entries}

    def depth(entry: Entry) -> int:
        steps, id_ = 0, entry.id
        while id_ in earlier:
            steps, id_ = steps + 1, earlier[id_]
        return steps

    return sorted(entries, key=depth)
