"""Finding the item that a row of ids and labels speaks of."""

from collections.abc import Sequence
from functools import lru_cache

from msgspec.structs import replace

from prefdesk.intake.parse.comparisons import (
    Comparison,
    ComparisonReader,
    Subject,
    generator_records,
    subject_of,
)
from prefdesk.intake.parse.messages import divided, up_to_turn, user_turns
from prefdesk.intake.parse.problems import RowError, quoted
from prefdesk.intake.read.cells import Row
from prefdesk.records.types import Generator, Listing
from prefdesk.records.verdict import to_places
from prefdesk.study.study import Study
from prefdesk.wording import listed


class UnknownIdError(RowError):
    """No item has the row's id."""


class ItemFinder:
    """Looks among the pack's listings, and among the single responses that came with the labels."""

    def __init__(
        self, study: Study, reader: ComparisonReader, generations: Sequence[Comparison] = ()
    ) -> None:
        self._study, self._reader = study, reader
        self._items, self._generators = study.items, study.generators
        self._listings: dict[str, list[Listing]] = {}
        for listings in study.listings_of.values():
            for listing in listings:
                self._listings.setdefault(listing.source_id, []).append(listing)
        self._generations: dict[str, list[Comparison]] = {}
        for generation in generations:
            self._generations.setdefault(generation.source_id, []).append(generation)
        self._candidates = lru_cache(10_000)(self._find)

    def subject(self, row: Row) -> Subject:
        source_id = self._reader.text(row, "id")
        if not source_id:
            raise RowError("it has no id")
        found = self._candidates(source_id, self._reader.turn(row), self._reader.generators(row, 2))
        if len(found) > 1:
            # Two sources may use the same id, and then the row's other columns may tell which is meant.
            slices = set(self._reader.slices(row))
            shared = [len(slices.intersection(each.listing.slices)) if each.listing else 0 for each in found]
            found = [each for each, count in zip(found, shared, strict=True) if count == max(shared)]
        if len({(each.item, each.order) for each in found}) > 1:
            raise RowError(
                f"the id {quoted(source_id)} stands for several items or orders; "
                "give the texts too, or model_a and model_b"
            )
        return found[0]

    def _find(self, source_id: str, turn: int, models: tuple[Generator, ...]) -> list[Subject]:
        listings = self._listings.get(source_id, [])
        if not listings and source_id in self._items:
            return [Subject(source_id, self._study.listed_order(source_id))]
        if not listings and source_id not in self._generations:
            raise UnknownIdError(f"no item has the id {quoted(source_id)}")
        of_turn = [each for each in listings if not turn or dict(each.slices).get("turn") == str(turn)]
        if not models:
            whole = sorted(
                (each for each in of_turn if not each.parent), key=lambda each: not each.generators
            )
            if not whole:
                raise RowError(f"the id {quoted(source_id)} needs model_a and model_b to name a pair")
            return [Subject(each.item, each.order, each) for each in whole]
        names = [each.model for each in models]
        found = [_reordered(each, self._models(each), names) for each in of_turn]
        unnamed = [_named(each, models) for each in of_turn if not each.generators and len(each.order) == 2]
        return [*filter(None, found)] or unnamed or [self._cut(source_id, turn, names)]

    def _models(self, listing: Listing) -> list[str]:
        return [self._generators[each].model for each in to_places(listing.generators, listing.order)]

    def _cut(self, source_id: str, turn: int, names: list[str]) -> Subject:
        """A pair of two models' conversations, each as it stood at the turn."""
        sides = [self._conversation(source_id, turn, name) for name in names]
        conversations = [(*side.prompt, *side.responses[0]) for side in sides]
        prompt, responses = divided([up_to_turn(each, turn) for each in conversations])
        slices = dict(set(sides[0].slices) & set(sides[1].slices)) | ({"turn": str(turn)} if turn else {})
        generators = [side.generators[0] for side in sides]
        pair = subject_of(
            Comparison(
                prompt, responses, sides[0].tools, source_id, generators, slices=tuple(sorted(slices.items()))
            )
        )
        asked, *answers, _ = (each.id for each in pair.texts)
        for listing in self._listings.get(source_id, ()):
            item = self._items[listing.item]
            if (
                pair.listing
                and item.prompt == asked
                and len(item.responses) > 2
                and {*answers} <= {*item.responses}
            ):
                return replace(pair, listing=replace(pair.listing, parent=listing.item))
        return pair

    def _conversation(self, source_id: str, turn: int, model: str) -> Comparison:
        found = [each for each in self._generations.get(source_id, ()) if each.model == model]
        for listing in () if found else self._listings.get(source_id, ()):
            for place, generator in enumerate(self._generators[each] for each in listing.generators):
                if generator.model == model and listing.item not in self._study.erased_items:
                    content = self._study.content(listing.item)
                    texts = content.prompt.messages, [content.responses[place].messages], content.prompt.tools
                    found.append(Comparison(*texts, generators=[generator], slices=listing.slices))
        whole = {(*each.prompt, *each.responses[0]): each for each in found}
        cut = {up_to_turn(turns, turn): each for turns, each in whole.items() if user_turns(turns) >= turn}
        if len(cut) != 1:
            known = {name for each in self._listings.get(source_id, ()) for name in self._models(each)}
            known |= {each.model for each in self._generations.get(source_id, ())}
            trouble = f"{'several texts' if cut else 'no text'} by {quoted(model)}"
            raise RowError(f"the id {quoted(source_id)} has {trouble} (it has {listed(sorted(known))})")
        return next(iter(cut.values()))


def _reordered(listing: Listing, theirs: list[str], names: list[str]) -> Subject | None:
    """The listing with its sides as the row names them, if it is of these models."""
    if theirs != names and theirs[::-1] != names:
        return None
    order = listing.order if theirs == names else listing.order[::-1]
    return Subject(listing.item, order, replace(listing, order=order))


def _named(listing: Listing, models: tuple[Generator, ...]) -> Subject:
    generators, made_by = generator_records(models, listing.order)
    return Subject(listing.item, listing.order, replace(listing, generators=made_by), generators=generators)
