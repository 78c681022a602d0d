"""The pseudonymised pack: a release's records, built afresh so that no private id survives."""

from collections import Counter
from collections.abc import Callable, Mapping
from functools import cache, partial
from operator import itemgetter

import polars as pl
from msgspec.structs import replace
from polars import col

from prefdesk.options.exports import ExportOptions
from prefdesk.pack.file import SMALL_CACHE_KIB, Pack, as_inserted, newly_inserted
from prefdesk.records.base import Id, Record
from prefdesk.records.codec import Encoded, canonical, encode
from prefdesk.records.decisions import Adjudication, Exclusion, Replacement, Setting
from prefdesk.records.parts import in_parts
from prefdesk.records.types import (
    SIMULATED,
    Annotator,
    Delivery,
    DeliveryPart,
    Item,
    Listing,
    Purpose,
    Sitting,
)
from prefdesk.records.verdict import IN_ORDER, Order
from prefdesk.release.blocks import Block
from prefdesk.release.carried_fit import ORDERS_SETTING, fit_settings
from prefdesk.release.formats.judgments import note_of
from prefdesk.release.publish.scope import Scope
from prefdesk.release.select.filters import deciders_of, of
from prefdesk.release.select.scores import score_ranges
from prefdesk.release.select.selection import Selection, release_records
from prefdesk.study.tables.core import Ruled
from prefdesk.study.tables.judgments import ANONYMOUS
from prefdesk.study.tables.stored import digits, order_of
from prefdesk.threads import Task

# The real deliveries stay behind. These three stand for them, so that each vote keeps its standing.
_RELEASED, _EXCLUDED, _REPLACED = _DELIVERIES = ("released", "excluded", "replaced")


def public_options(selection: Selection) -> ExportOptions:
    """The options that give the same rows from the pseudonymised pack, which holds the chosen slices only."""
    labels = tuple(sorted(deciders_of(selection.tables, selection.options)))
    return replace(selection.options, where=(), resplit=False, labels=labels)


class PublicPack:
    """Fills an empty pack: `add` each block of the released items, then `finish`."""

    def __init__(self, scope: Scope, pack: Pack) -> None:
        self._scope, self._tables, self._allowed, self._pack = scope, scope.tables, scope.allowed, pack
        # The lead's whole study is in memory too.
        pack.limit_cache(SMALL_CACHE_KIB)
        self._pending: list[Encoded] = []
        self._parts: dict[str, list[Id]] = {_RELEASED: []}
        self._sizes: Counter[str] = Counter()
        self._pieces: list[tuple[Id, int, str]] = []
        self._orders: dict[str, str] = {}
        self._generators = {"": ""} | {id_: self._keep(each) for id_, each in scope.generators.items()}
        self._sittings, self._sitting = list(scope.study.sittings.values()), cache(self._public_sitting)
        self._rubrics: dict[Id, Id] = {}
        for id_, rubric in scope.study.rubrics.items():
            revises = sorted(self._rubrics[each] for each in rubric.revises if each in self._rubrics)
            self._rubrics[id_] = self._keep(replace(self._allowed.rubric(rubric), revises=tuple(revises)))
        self._turns = _turns(scope)
        self._rulings: dict[int, list[tuple[int, Ruled]]] = {}
        for turn, ruled in enumerate(self._tables.adjudications if "person" in scope.sources else ()):
            self._rulings.setdefault(ruled.item, []).append((turn, ruled))

    def add(self, block: Block) -> list[Task]:
        made: dict[tuple[int, Order], Id] = {}
        items = {item: row for item, *row in block.items["item", "id", "first_response", "size"].iter_rows()}

        def target(item: int, responses: Order) -> Id:
            """The record of an item, or of the piece that holds some of its responses."""
            if (item, responses) not in made:
                whole, start, size = items[item]
                texts = tuple([block.responses[start + index][0] for index in responses])
                made[item, responses] = self._keep(Item(block.prompts[item][0], texts))
                if len(responses) < size:
                    self._pieces.append((made[item, responses], item, digits(responses)))
                    self._keep(
                        Listing(made[item, responses], IN_ORDER[: len(texts)], parent=whole, picks=responses)
                    )
            return made[item, responses]

        for item, (_, _, size) in items.items():
            target(item, IN_ORDER[:size])
            rulings = {
                target(item, each.answer.responses): (at, each) for at, each in self._rulings.get(item, ())
            }
            for id_, (turn, (_, answer, ruling)) in rulings.items():
                assert isinstance(ruling, Adjudication)
                self._keep(Adjudication(target=id_, verdict=answer.verdict, cause=ruling.cause, time=turn))
        held = block.part_of(self._tables.item_pairs).filter(
            of(self._scope.main.withheld.pairs, "pair").is_not_null()
        )
        for item, first, second in held["item", "first", "second"].iter_rows():
            self._keep(Exclusion(target=target(item, (first, second)), scope="item"))
        listings = self._add_listings(block)
        brought = self._add_judgments(block, target, listings)
        self._add_parts(
            brought | {_RELEASED: [*brought[_RELEASED], *((id_, "") for id_ in set(listings.values()))]}
        )
        # Sorted, since the order of the lead's own records could tell who is who.
        texts = [(id_, kind, body) for kind, rows in block.stored_texts.items() for _, id_, body in rows]
        values = [as_inserted(kind, id_, body) for id_, kind, body in sorted(texts, key=itemgetter(0))]
        values += map(newly_inserted, sorted(self._pending))
        self._pending.clear()
        # Few statements, since the second thread must wait for Python after each.
        return [partial(self._pack.insert, values, at_once=500)]

    def finish(self, files: Mapping[str, str]) -> None:
        """`files` holds the SHA-256 of each file of rows, which the pack's own release record names."""
        scope = self._scope
        made = {
            name: self._keep(Delivery(name, tuple(ids), self._sizes[name]))
            for name, ids in self._parts.items()
        }
        if _EXCLUDED in made:
            self._keep(Exclusion(target=made[_EXCLUDED], scope="delivery"))
        if _REPLACED in made:
            self._keep(Replacement(target=made[_REPLACED], by=made[_RELEASED]))
        if self._orders:
            self._keep(Setting(target=ORDERS_SETTING, value=canonical(self._orders).decode()))
        self._pack.add(self._pending)
        asked = [selection.options for selection in scope.selections]
        by_response = any(each.format == "kto" or each.pairs != "votes" or each.drop_ticked for each in asked)
        ranges = score_ranges(scope.consensus) if by_response else {}
        whole = self._tables.items["id", "item", "order"][scope.released]
        own_order = pl.lit(digits(IN_ORDER)).str.head(col("order").str.len_bytes())
        whole = whole.select("id", "item", picks=own_order)
        stored = whole
        if self._pieces:
            stored = pl.concat([whole, pl.DataFrame(self._pieces, whole.schema, orient="row")])
            stored = stored.sort("id", "item").unique("id", keep="first", maintain_order=True)
        withheld = scope.main.withheld.pairs.is_not_null()
        self._pack.add(
            fit_settings(
                self._pack, stored.drop("id"), withheld, scope.consensus, ranges, responses=by_response
            )
        )
        release, parts = release_records(scope.selections, files)
        options = canonical({each.options.format: public_options(each) for each in scope.selections})
        self._pack.add([*parts, replace(release, options=options.decode(), number=1, secret="")])

    def _keep(self, record: Record) -> Id:
        self._pending.append(encoded := encode(record))
        return encoded.id

    def _add_listings(self, block: Block) -> dict[int, Id]:
        """All in their item's order: their new ids could otherwise make another order the first."""
        orders = dict(block.items["item", "order"].iter_rows())
        return {
            number: self._keep(
                replace(
                    self._allowed.listing(listing),
                    order=order_of(orders[item]),
                    generators=tuple([self._generators[id_] for id_ in listing.generators]),
                    parent="",
                    picks=(),
                )
            )
            for number, item, _, listing in block.listings
        }

    def _add_judgments(
        self, block: Block, target: Callable[[int, Order], Id], listings: Mapping[int, Id]
    ) -> dict[str, list[tuple[Id, Id]]]:
        """Returns what each delivery brought: the id of a listing, if any, and of a judgment."""
        brought: dict[str, list[tuple[Id, Id]]] = {name: [] for name in _DELIVERIES}
        listed = of(self._tables.listings["order"], "listing")
        leaving = block.judgment_rows.filter(of(self._scope.leaves, "judgment")).select(
            *("judgment", "item", "answer", "sitting", "round", "purpose", "standing", "listing"),
            other_order=pl.when(listed != of(self._tables.items["order"], "item")).then(listed),
        )
        rows = {block.judgments[row[0]][0]: row for row in leaving.iter_rows()}
        ids: dict[Id, Id] = {}
        equal: Counter[Id] = Counter()
        for id_ in _earlier_first({id_: block.judgments[row[0]][1].supersedes for id_, row in rows.items()}):
            number, item, answer, sitting, round_, purpose, standing, listing, other_order = rows[id_]
            old, note = block.judgments[number][1], note_of(self._allowed, block, number)
            judgment = replace(
                old,
                sitting=self._sitting(sitting, round_, purpose),
                item=target(item, self._tables.answers[answer].responses),
                task="",
                counter=0,
                occurrence=0,
                note=self._keep(note) if note.rationale or note.rewrite else "",
                time=self._turns.get(number, 0),
                supersedes=ids.get(old.supersedes, ""),
            )
            first = ids[id_] = self._keep(judgment)
            if equal[first]:
                ids[id_] = self._keep(replace(judgment, occurrence=equal[first]))
            equal[first] += 1
            if other_order and (note.rationale or old.spans):
                self._orders[ids[id_][:16]] = other_order
            brought.get(standing, brought[_RELEASED]).append((listings.get(listing, ""), ids[id_]))
        return brought

    def _add_parts(self, brought: Mapping[str, list[tuple[Id, Id]]]) -> None:
        for name, mentions in brought.items():
            self._sizes[name] += len(mentions)
            for run in in_parts(sorted(mentions)):
                listings, judgments = zip(*run, strict=True)
                part = self._keep(DeliveryPart((0,) * len(run), listings, judgments))
                self._parts.setdefault(name, []).append(part)

    def _public_sitting(self, number: int, round_: int, purpose: Purpose) -> Id:
        old = self._sittings[number]
        if pseudonym := self._allowed.annotator(old.annotator):
            self._keep(Annotator(pseudonym, self._allowed.who(old)))
        sitting = Sitting(
            by=old.by,
            annotator=pseudonym,
            vendor=self._allowed.vendor(old.vendor),
            points=old.points,
            rubric=self._rubrics.get(old.rubric, ""),
            consent=old.consent,
            generator=self._generators[old.generator],
            method=SIMULATED if self._scope.study.is_simulated(old) else "",
            round=round_,
            purpose=purpose,
        )
        return self._keep(sitting)


def _turns(scope: Scope) -> dict[int, int]:
    """Clock times stay behind, so one person's rival answers to a prompt are numbered in their order."""
    tables, rows = scope.tables, scope.judgments("judgment", "item", "picks", "person", "round", "time")
    round_ = of(tables.judgments["round"], "judgment")
    # Equal hashes by chance only number an answer that has no rival.
    again = tables.votes.filter(pl.struct("person", "pair", round=round_).hash().is_duplicated())["judgment"]
    has_rival = pl.struct("person", "round", "item", "picks").hash().is_duplicated()
    rivals = rows.filter(col("person") != ANONYMOUS, has_rival | col("judgment").is_in(again.implode()))
    rivals = rivals.sort("time", "judgment").with_columns(prompt=of(tables.items["prompt"], "item"))
    return dict(rivals.select("judgment", turn=pl.int_range(pl.len()).over("person", "prompt")).iter_rows())


def _earlier_first(supersedes: dict[Id, Id]) -> list[Id]:
    """Each revision after the judgment that it supersedes."""

    def depth(id_: Id) -> int:
        steps = 0
        while id_ in supersedes:
            steps, id_ = steps + 1, supersedes[id_]
        return steps

    return sorted(supersedes, key=depth)
