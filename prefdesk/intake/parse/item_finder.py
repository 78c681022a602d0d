"""Finding the item, or the part of one, that a row of labels or scores speaks of."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property
from operator import itemgetter
from typing import TYPE_CHECKING, Any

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
from prefdesk.records.base import Id
from prefdesk.records.codec import encode, record_id
from prefdesk.records.types import Generator, Item, Listing, Prompt, Response, model_name
from prefdesk.records.verdict import IN_ORDER, Order, to_places
from prefdesk.study.pieces import cut_out
from prefdesk.study.study import Study
from prefdesk.wording import listed

if TYPE_CHECKING:
    from prefdesk.study.tables.core import Tables

_WITH_PLACES = re.compile(r"(.+)/([1-9](?:-[1-9])*)")
_REMEMBERED = 10_000


class UnknownItemError(RowError):
    """No item has the row's id or texts."""


class ItemFinder:
    """Looks among the pack's items, and among the single responses that came with the labels.

    With `as_exported`, a row's sides mean the order of `trace` and exports, also under a source's id.
    """

    def __init__(
        self,
        study: Study,
        reader: ComparisonReader,
        generations: Sequence[Comparison] = (),
        *,
        as_exported: bool = False,
    ) -> None:
        self._study, self._reader, self._as_exported = study, reader, as_exported
        self._by_source_id: dict[str, list[Listing]] = defaultdict(list)
        self._imported: dict[Id, list[Listing]] = defaultdict(list)
        self._derived: dict[Id, list[Listing]] = defaultdict(list)
        outdated, self._taken_back = self._corrected_listings()
        # Many listings have the same order, models and slices, and one copy of those is enough.
        once: Callable[[Any], Any] = cache(lambda value: value)
        listings = (
            (
                id_,
                replace(
                    each, order=once(each.order), generators=once(each.generators), slices=once(each.slices)
                ),
            )
            for id_, each in study.pack.read(Listing)
        )
        for _, listing in sorted(listings, key=itemgetter(0)):
            if listing.parent:
                self._derived[listing.item].append(listing)
            elif not (outdated and listing in outdated):
                self._imported[listing.item].append(listing)
                self._by_source_id[listing.source_id].append(listing)
        self._generations: dict[str, list[Comparison]] = defaultdict(list)
        for generation in generations:
            self._generations[generation.source_id].append(generation)
        self._found: dict[object, list[Subject]] = {}

    def by_id(self, row: Row) -> Subject:
        reader = self._reader
        typed = reader.text(row, "id")
        if not typed:
            raise RowError("it has no id")
        named = typed, reader.turn(row), reader.models(row), reader.places(row)
        if (found := self._found.get(named)) is None:
            if len(self._found) > _REMEMBERED:
                self._found.clear()
            found = self._found[named] = self._find(*named)
        if len(found) > 1:
            # Two sources may use the same id, and then the row's other columns may tell which is meant.
            slices = set(reader.slices(row))
            shared = [len(slices.intersection(each.listing.slices)) if each.listing else 0 for each in found]
            found = [each for each, count in zip(found, shared, strict=True) if count == max(shared)]
            if len({(each.item, each.order) for each in found}) > 1:
                raise RowError(
                    f"the id {quoted(typed)} stands for several items or orders; "
                    "give the texts too, or model_a and model_b"
                )
        return found[0]

    def by_texts(self, row: Row) -> Subject:
        """The texts say which response is which, in whatever order the row has them."""
        own = subject_of(self._reader.read(row))
        if own.item in self._items:
            return Subject(own.item, own.order)
        if part := self._part_with_texts(own, self._by_prompt.get(own.texts[0].id, ())):
            return part
        raise UnknownItemError("no item has exactly these texts; without them the row would go by its id")

    def exported_row(self, row: Row) -> Subject:
        """A row of an export goes back to its item if this is the study that it came from."""
        typed = self._reader.text(row, "id")
        if typed in self._items and typed not in self._by_source_id:
            try:
                return self.by_texts(row)
            except UnknownItemError:
                pass
        return subject_of(self._reader.read(row))

    def _find(self, typed: str, turn: int, models: tuple[Generator, ...], places: Order) -> list[Subject]:
        listings = self._by_source_id.get(typed, [])
        if (places or not listings) and typed in self._items:
            return self._by_item_id(typed, models, places)
        if not listings and typed not in self._generations:
            if places or not (split := _WITH_PLACES.fullmatch(typed)):
                raise UnknownItemError(f"no item has the id {quoted(typed)}")
            return self._find(split[1], turn, (), tuple(int(place) - 1 for place in split[2].split("-")))
        if self._taken_back:
            listings = [each for each in listings if each not in self._taken_back] or listings
        of_turn = [each for each in listings if not turn or dict(each.slices).get("turn") == str(turn)]
        if models and not places:
            return self._by_models(typed, of_turn, models) or [self._joined(typed, listings, turn, models)]
        if not of_turn:
            raise RowError(f"the id {quoted(typed)} needs model_a and model_b to name a pair")
        if self._as_exported and any(self._orders(each.item) != [each.order] for each in of_turn):
            raise RowError(
                f"the item {quoted(typed)} was also imported in another order, which exports show; "
                "give its 'item' id from an export, its texts, or model_a and model_b"
            )
        if places:
            return [self._part(each.item, _at(each.order, places)) for each in of_turn]
        of_turn.sort(key=lambda each: not each.generators)
        return [Subject(each.item, each.order, each) for each in of_turn]

    def _by_item_id(self, item: Id, models: tuple[Generator, ...], places: Order) -> list[Subject]:
        orders = self._orders(item)
        listings = self._imported.get(item) or self._derived.get(item, [])
        authored = [each for each in listings if each.generators]
        if models and authored and not places:
            found = [order for each in authored if (order := self._written_by(each, models))]
            if not found:
                known = listed(sorted({name for each in authored for name in self._models(each)}))
                raise RowError(f"its models do not each name one response of the item, which has {known}")
            orders = [each for each in found if each in orders] or found
        return [self._part(item, _at(order, places) if places else order) for order in orders]

    def _orders(self, item: Id) -> list[Order]:
        """The order that exports show. A part that an earlier release exported by its own id may have two."""
        listings = self._imported.get(item) or self._derived.get(item, [])
        orders = list({each.order: None for each in listings})
        if len(orders) > 1 and item in self._imported:
            return [self._tables.listed_order(item)]
        return orders or [IN_ORDER[: len(self._items[item].responses)]]

    def _by_models(self, typed: str, listings: list[Listing], models: tuple[Generator, ...]) -> list[Subject]:
        """The items of just these models, or else those that name none, or else parts of larger ones."""
        picked = [(each, order) for each in listings if (order := self._written_by(each, models))]
        whole = [
            Subject(each.item, order, replace(each, order=order))
            for each, order in picked
            if len(order) == len(each.order)
        ]
        unnamed = [each for each in listings if not each.generators and len(each.order) == len(models)]
        if whole or unnamed or typed in self._generations:
            return whole or [_with_models(each, models) for each in unnamed]
        return [self._part(each.item, order) for each, order in picked]

    def _written_by(self, listing: Listing, models: tuple[Generator, ...]) -> Order:
        """The responses of these models in turn; empty unless the names leave no doubt."""
        names = [each.model for each in models]
        made_by = (self._study.generators[each] for each in to_places(listing.generators, listing.order))
        # Exports add the checkpoint to a model's name.
        theirs = [model_name(each) if model_name(each) in names else each.model for each in made_by]
        if theirs == names:
            return listing.order
        distinct = all(theirs.count(name) == names.count(name) == 1 for name in names)
        return tuple(listing.order[theirs.index(name)] for name in names) if distinct else ()

    def _models(self, listing: Listing) -> list[str]:
        return [self._study.generators[each].model for each in to_places(listing.generators, listing.order)]

    def _part(self, item: Id, picked: Order) -> Subject:
        """Some or all of an item's responses, in the order picked."""
        if len(picked) == len(self._items[item].responses):
            return Subject(item, picked)
        if item in self._derived and item not in self._imported:
            number, picks = self._tables.locate([item]).select("item", "picks").row(0)
            item, picked = self._tables.items["id"][number], tuple(int(picks[index]) for index in picked)
        whole = self._items[item]
        # One text twice does not tell which responses are meant, so the part must state them.
        repeats = len(set(to_places(whole.responses, picked))) < len(picked)
        content = self._study.content(item) if repeats and not self._is_erased(item) else None
        texts: list[Prompt | Response] = [content.prompt, *content.responses] if content else []
        cut = cut_out(item, whole, self._imported.get(item, ()), picked, texts)
        order = tuple(map(cut.picks.index, picked))
        return Subject(record_id(cut.item), order, texts=[*map(encode, cut.records)], is_part=True)

    def _part_with_texts(self, own: Subject, among: Iterable[Id]) -> Subject | None:
        prompt, *responses, _ = (each.id for each in own.texts)
        for id_ in among:
            item = self._items[id_]
            if item.prompt == prompt and Counter(responses) < Counter(item.responses):
                free, picked = list(item.responses), []
                for response in responses:
                    picked.append(free.index(response))
                    free[picked[-1]] = ""
                return self._part(id_, tuple(picked))
        return None

    def _joined(
        self, typed: str, listings: list[Listing], turn: int, models: tuple[Generator, ...]
    ) -> Subject:
        """An item of these models' conversations, each as it stood at the turn."""
        sides = [self._conversation(typed, listings, turn, each.model) for each in models]
        prompt, responses = divided([up_to_turn((*side.prompt, *side.responses[0]), turn) for side in sides])
        shared = dict(set.intersection(*(set(side.slices) for side in sides)))
        slices = tuple(sorted((shared | ({"turn": str(turn)} if turn else {})).items()))
        generators = [side.generators[0] for side in sides]
        own = subject_of(Comparison(prompt, responses, sides[0].tools, typed, generators, slices=slices))
        return self._part_with_texts(own, (each.item for each in listings)) or own

    def _conversation(self, typed: str, listings: list[Listing], turn: int, model: str) -> Comparison:
        generations = self._generations.get(typed, ())
        found = [each for each in generations if each.model == model]
        for listing in () if found else listings:
            for index, generator in enumerate(self._study.generators[each] for each in listing.generators):
                if generator.model == model and not self._is_erased(listing.item):
                    content = self._study.content(listing.item)
                    texts = content.prompt.messages, [content.responses[index].messages], content.prompt.tools
                    found.append(Comparison(*texts, generators=[generator], slices=listing.slices))
        whole = {(*each.prompt, *each.responses[0]): each for each in found}
        cut = {up_to_turn(turns, turn): each for turns, each in whole.items() if user_turns(turns) >= turn}
        if len(cut) != 1:
            known = {name for each in listings for name in self._models(each)}
            known |= {each.model for each in generations}
            trouble = f"{'several texts' if cut else 'no text'} by {quoted(model)}"
            raise RowError(f"the id {quoted(typed)} has {trouble} (it has {listed(sorted(known))})")
        return next(iter(cut.values()))

    def _is_erased(self, item: Id) -> bool:
        record = self._items[item]
        return not self._study.rulings.erased.isdisjoint((record.prompt, *record.responses))

    @cached_property
    def _items(self) -> dict[Id, Item]:
        return dict(self._study.pack.read(Item))

    @cached_property
    def _by_prompt(self) -> dict[Id, list[Id]]:
        found = defaultdict(list)
        for item in self._imported:
            found[self._items[item].prompt].append(item)
        return found

    @cached_property
    def _tables(self) -> "Tables":
        """They load polars, so they are asked only where the listings leave a doubt."""
        from prefdesk.study.tables.core import tables_of

        return tables_of(self._study)

    def _corrected_listings(self) -> tuple[set[Listing], set[Listing]]:
        """Those that have given way to another of their item's, and all that corrections took back."""
        if not self._study.deliveries.replaced:
            return set(), set()
        gone = self._tables.listings.filter("taken_back")
        outdated, taken_back = map(self._tables.read_listings, (gone.filter(current=False), gone))
        return set(outdated), set(taken_back)


def _at(order: Order, places: Order) -> Order:
    if max(places) >= len(order) or len(set(places)) < len(places):
        raise RowError(f"it does not name different responses of its item, which has {len(order)}")
    return to_places(order, places)


def _with_models(listing: Listing, models: tuple[Generator, ...]) -> Subject:
    generators, made_by = generator_records(models, listing.order)
    return Subject(listing.item, listing.order, replace(listing, generators=made_by), generators=generators)
