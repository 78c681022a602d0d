"""What each delivery brought."""

from collections.abc import Iterator

from prefdesk.pack.file import Pack
from prefdesk.records.base import Id
from prefdesk.records.types import Delivery, DeliveryPart
from prefdesk.study.rulings import Rulings


class Deliveries:
    """A pack's deliveries in the order in which a series would have arrived, worked out with no clock.

    A delivery comes after those that it replaces, and a cumulative file after the smaller ones before it.
    """

    def __init__(self, pack: Pack, rulings: Rulings) -> None:
        self._pack = pack
        self.replaced = rulings.replacements
        found = dict(pack.read(Delivery))
        place = {id_: (delivery.size, 0) for id_, delivery in found.items()}
        for _ in self.replaced:
            for old, new in sorted(self.replaced.items()):
                if old in place and new in place:
                    place[new] = max(place[new], (place[old][0], place[old][1] + 1))
        self.all: dict[Id, Delivery] = {id_: found[id_] for id_ in sorted(found, key=lambda d: (place[d], d))}

    def parts(self, delivery: Id) -> Iterator[DeliveryPart]:
        return (self._pack.get(part, DeliveryPart) for part in self.all[delivery].parts)

    def brought(self, delivery: Id) -> Iterator[tuple[int, Id, Id]]:
        """Row number, listing and judgment of each thing in a delivery. An id may be empty."""
        for part in self.parts(delivery):
            yield from zip(part.rows, part.listings, part.judgments, strict=True)
