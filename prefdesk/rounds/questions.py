"""The questions that a project's items give under one form: each item as it is, or cut to fit."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations

from msgspec import Struct
from msgspec.structs import replace

from prefdesk.intake.sheets import shown_text
from prefdesk.progress import Progress
from prefdesk.records.base import Id, Record
from prefdesk.records.codec import record_id
from prefdesk.records.rubric import Form
from prefdesk.records.types import Item, Listing, Message, Prompt, Response, item_of
from prefdesk.records.verdict import Order, to_item_order, to_places
from prefdesk.rounds.sheets import fits_a_cell
from prefdesk.study.derived import may_name_model, nameless
from prefdesk.study.study import Study


class Question(Struct, frozen=True, gc=False):
    """An item that the form can ask, with its order as listed, and the imported item that it comes from.

    One that is not its own `source` has the records that make it, and each response's index in the source.
    """

    item: Id
    listed: Order
    source: Id
    picks: Order = ()
    records: tuple[Record, ...] = ()

    @property
    def is_nameless(self) -> bool:
        """Whether it brings texts of its own beside its item."""
        return len(self.records) > 1

    def stands_for(self, study: Study) -> tuple[Id, ...]:
        """The items whose votes are votes on this question: a nameless copy answers for its original."""
        is_copy = self.picks and len(self.picks) == len(study.items[self.source].responses)
        return (self.item, self.source) if is_copy else (self.item,)


def askable(
    study: Study, form: Form, left_out: Counter[str], progress: Progress, *, in_cells: bool
) -> list[Question]:
    """Every question that may be put to someone. Counts the rest in `left_out`, by reason."""
    unusable = unusable_items(study)
    progress("Reading the items", 0, 0)
    telling = _texts_where(study, may_name_model)
    if in_cells and (too_long := _texts_where(study, lambda turns: not fits_a_cell(shown_text(turns)))):
        unfit = (
            id_ for id_, item in study.items.items() if too_long.intersection((item.prompt, *item.responses))
        )
        unusable = dict.fromkeys(unfit, "too long for a workbook's cell") | unusable
    questions: dict[Id, Question] = {}
    for done, (id_, item) in enumerate(study.items.items()):
        if done % 10_000 == 0:
            progress("Planning", done, len(study.items))
        listings = study.listings_of.get(id_)
        if listings and listings[0].parent and all(listing.parent for listing in listings):
            continue
        size = len(item.responses)
        if id_ in unusable:
            left_out[unusable[id_]] += 1
        elif not form.fits(size) and size == 1:
            left_out["with only one response"] += 1
        elif not form.fits(size) and id_ in study.rulings.gold:
            left_out["kept as gold for another form"] += 1
        elif form.fits(size) and (not telling or telling.isdisjoint((item.prompt, *item.responses))):
            questions[id_] = Question(id_, study.listed_order(id_), id_)
        else:
            for question in _derived(study, id_, form, telling):
                questions.setdefault(question.item, question)
    left_out.update(unusable[id_] for id_ in questions.keys() & unusable.keys())
    return [question for id_, question in questions.items() if id_ not in unusable]


def unusable_items(study: Study) -> dict[Id, str]:
    """The items that no one is to see, and why."""
    reasons = dict.fromkeys(study.taken_back_items, "taken back by a corrected file")
    reasons |= dict.fromkeys(study.rulings.excluded("item"), "excluded")
    reasons |= dict.fromkeys(study.erased_items, "erased")
    for id_, listings in study.listings_of.items() if reasons else ():
        if all(listing.parent in reasons for listing in listings):
            reasons.setdefault(id_, reasons[listings[0].parent])
    return reasons


def derived_listings(study: Study, question: Question) -> Iterator[Listing]:
    """What the source's listings say of the responses that a question takes from it."""
    picks = question.picks
    own_order = Listing(question.source, study.listed_order(question.source))
    for listing in study.listings_of.get(question.source) or [own_order]:
        places = [str(place + 1) for place, index in enumerate(listing.order) if index in picks]
        yield replace(
            listing,
            item=question.item,
            order=tuple(picks.index(index) for index in listing.order if index in picks),
            source_id=listing.source_id and f"{listing.source_id}/{'-'.join(places)}",
            generators=to_places(listing.generators, picks),
            scores=to_places(listing.scores, picks),
            details=to_places(listing.details, picks),
            parent=question.source,
            picks=picks if question.is_nameless else (),
        )


def _texts_where(study: Study, test: Callable[[Sequence[Message]], bool]) -> set[Id]:
    prompts = {id_ for id_, prompt in study.pack.read(Prompt) if test(prompt.messages)}
    return prompts | {id_ for id_, response in study.pack.read(Response) if test(response.messages)}


def _derived(study: Study, source: Id, form: Form, telling: set[Id]) -> Iterator[Question]:
    item = study.items[source]
    prompt, responses = item.prompt, item.responses
    texts: list[Record] = []
    if not telling.isdisjoint((prompt, *responses)):
        content = study.content(source)
        own_prompt, own_responses = nameless(content.prompt, content.responses)
        texts = [own_prompt, *own_responses]
        prompt, responses = record_id(texts[0]), tuple(map(record_id, texts[1:]))
    listed = study.listed_order(source)
    size = len(listed) if form.fits(len(listed)) else 1 if form.ask == "single" else 2
    for picked in combinations(listed, size):
        cut, order = item_of(prompt, [responses[index] for index in picked])
        if cut == item:
            yield Question(source, listed, source)
        elif size == len(listed) or not cut.identical:
            yield _question(cut, order, source, to_item_order(picked, order), texts)


def _question(cut: Item, order: Order, source: Id, picks: Order, texts: list[Record]) -> Question:
    own_texts = (texts[0], *(texts[1 + index] for index in picks)) if texts else ()
    return Question(record_id(cut), order, source, picks, (*own_texts, cut))
