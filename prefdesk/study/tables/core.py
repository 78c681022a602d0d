"""The tables of a study, from which every report, round and release is made.

Each table is a polars frame that is built on first use. A column named after a table (`item`, `pair`) holds
row numbers of that table, so `frame["x"].gather(numbers)` looks values up. Items, listings and judgments are
in the order of their ids, so no result depends on the order in which records arrived.

Rounds store an item's pieces and nameless copies as items of their own. Here they have none: whatever was
said of them is said of the item that was imported.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property
from itertools import combinations
from typing import Any, NamedTuple

import polars as pl
from polars import col

from prefdesk.progress import Progress, silent
from prefdesk.records.base import Id, Key
from prefdesk.records.decisions import Gold, Ruling
from prefdesk.records.types import Judgment, Listing, model_name
from prefdesk.records.verdict import Order
from prefdesk.study.study import Study
from prefdesk.study.tables.items import Slices
from prefdesk.study.tables.judgments import Answer, JudgmentTables, ranks_of
from prefdesk.study.tables.source import Source, compacted, lookup, row_numbers, rows_about
from prefdesk.study.tables.status import item_statuses, pair_statuses
from prefdesk.study.tables.stored import keys, order_of
from prefdesk.study.tables.text_stats import NOTES
from prefdesk.study.tables.votes import VoteTables

LARGE_STUDY = 500_000
"""Above so many judgments, memory matters more than speed."""


class Ruled(NamedTuple):
    """Gold or an adjudication, on an item or on some of its responses."""

    item: int
    answer: Answer
    ruling: Ruling

    def overrules(self, other: "Ruled") -> bool:
        """Whether it came later, and speaks of a pair or a single response that the other does."""
        mine, theirs = set(self.answer.responses), set(other.answer.responses)
        overlaps = self.item == other.item and (len(mine & theirs) > 1 or mine == theirs)
        return overlaps and self.ruling.time > other.ruling.time


def tables_of(study: Study, progress: Progress = silent) -> "Tables":
    """The study's tables, which it keeps until the pack changes. Building them reports to `progress`."""
    study.view(Source, reads_rulings=False).progress = progress
    return study.view(_whole)


def tables_about(study: Study, items: Collection[Id]) -> "Tables":
    """Tables that hold at least all that bears on a few stored items. Quick on a pack of any size."""
    if study.has_view(_layers):
        return study.view(_whole)
    known, wanted = study.view(_narrow), frozenset(items)
    if wanted not in known:
        known.clear()
        known[wanted] = Tables(VoteTables(JudgmentTables(Source(study, rows_about(study, wanted)))))
    return known[wanted]


def count_excluded(study: Study) -> int:
    """The judgments that the lead has set aside. Where all are named people's, only theirs are read."""
    rulings, rows = study.rulings, {}
    if all(each.scope in ("annotator", "period") and each.target for each in rulings.exclusions):
        people = {rulings.person(each.target) for each in rulings.exclusions}
        sittings = [id_ for id_, each in study.sittings.items() if rulings.person(each.annotator) in people]
        if not sittings:
            return 0
        rows[Judgment.kind] = study.pack.rows_where(Judgment.kind, sittings, always="sitting")
    return int((JudgmentTables(Source(study, rows)).set_aside()["standing"] == "excluded").sum())


def _whole(study: Study) -> "Tables":
    return Tables(study.view(_layers, reads_rulings=False))


def _layers(study: Study) -> VoteTables:
    return VoteTables(JudgmentTables(study.view(Source, reads_rulings=False)))


def _narrow(study: Study) -> dict[frozenset[Id], "Tables"]:
    return {}


class Tables:
    def __init__(self, voted: VoteTables) -> None:
        self._voted, self._judged, self._items = voted, voted.judged, voted.judged.items
        self._source = self._items.source
        self.study = self._source.study
        self.rulings = self.study.rulings

    @property
    def progress(self) -> Progress:
        return self._source.progress

    @progress.setter
    def progress(self, progress: Progress) -> None:
        self._source.progress = progress

    @cached_property
    def items(self) -> pl.DataFrame:
        """One row for what the user imported.

        `id`; `seq`, its row in the pack; `prompt`, a number; `size`, its responses, from `first_response` on;
        `listing`, the one that gives its `order` as listed, or null; `status`, which `status.py` explains;
        `gold` and `adjudicated`, whether the lead has given that answer for the whole of it.
        """
        items = self._items.items
        whole = {
            name: [each.item for each in rulings if len(each.answer.responses) == items["size"][each.item]]
            for name, rulings in (("gold", self.gold), ("adjudicated", self.adjudications))
        }
        return items.drop("excluded", "taken_back", "erased").with_columns(
            item_statuses(self._items, pl.Series([each.item for each in self.gold], dtype=pl.Int64)),
            **{name: col("item").is_in(numbers) for name, numbers in whole.items()},
        )

    @cached_property
    def responses(self) -> pl.DataFrame:
        """Each item's responses, in its own order: `item`, `index`, and a key for the `text`.

        Where the lead called one good (1) or bad (-1): `gold` under `gold_rubric`, `ruling`, `adjudicated`.
        """
        starts = self._items.items["first_response"]

        def rows(rulings: list[Ruled]) -> list[tuple[int, int | None, Ruling]]:
            single = [each for each in rulings if len(each.answer.responses) == 1]
            values = {True: 1, False: -1, None: None}
            return [
                (starts[item] + said.responses[0], values[said.verdict.good], ruling)
                for item, said, ruling in single
            ]

        return _with_rulings(self._items.responses, rows(self.gold), rows(self.adjudications))

    @cached_property
    def pairs(self) -> pl.DataFrame:
        """A prompt and two responses, once, however many items hold them and however they were asked.

        `item`, the one that it is exported under; `first` and `second`, ascending indexes there, and the same
        as rows of `responses`; `prompt`; `listed`, 1 if the source listed the first one first and else -1;
        `identical`; `status`. The lead's strengths are `gold`, under `gold_rubric`, and `ruling`, which is
        null for a pair that was `adjudicated` to have no answer.
        """
        pairs = _with_rulings(
            self._items.pairs, self._ruled_pairs(self.gold), self._ruled_pairs(self.adjudications)
        )
        return pairs.with_columns(pair_statuses(self._items, self.items["status"]))

    @property
    def item_pairs(self) -> pl.DataFrame:
        """Every two responses of every item: `item`, `first`, `second`, and the `pair` that they are."""
        return self._items.item_pairs

    @property
    def listings(self) -> pl.DataFrame:
        """How sources presented items: `item`, `seq`, `order`, `lineup` and `slices`, indexing those lists.

        One that is `taken_back` is `current` only if the item has no other. `scored` and `in_conversation`
        say whether its record has those fields.
        """
        return self._items.listings

    @property
    def lineups(self) -> list[tuple[Id, ...]]:
        """The distinct lists of generators, each in its item's order; empty where a listing has none."""
        return self._items.lineups

    @property
    def slice_sets(self) -> list[Slices]:
        return self._items.slice_sets

    @cached_property
    def models(self) -> list[str]:
        return sorted({model_name(generator) for generator in self.study.generators.values()})

    @cached_property
    def lineup_models(self) -> pl.DataFrame:
        """For each `lineup` and `index` that has one: the `generator` by id, and its place in `models`."""
        number, generators = {name: at for at, name in enumerate(self.models)}, self.study.generators
        rows = [
            (lineup, index, id_, number[model_name(generators[id_])])
            for lineup, ids in enumerate(self.lineups)
            for index, id_ in enumerate(ids)
            if id_
        ]
        schema = {"lineup": pl.Int64, "index": pl.Int64, "generator": pl.Categorical, "model": pl.Int64}
        return pl.DataFrame(rows, schema, orient="row")

    @cached_property
    def authors(self) -> pl.DataFrame:
        """Who wrote each `response`: `generator` and `model`. A text that two models wrote has both.

        An item's rows come listing by listing, so a response's first row goes with the item as listed.
        """
        lineups = self.listings.filter("current").select("item", "lineup").unique(maintain_order=True)
        found = lineups.join(self.lineup_models, on="lineup", maintain_order="left_right")
        response = pl.lit(self._items.items["first_response"]).gather(col("item")) + col("index")
        return found.select(response.alias("response"), "generator", "model")

    @cached_property
    def response_models(self) -> pl.Series:
        """For each response, the name of the model that wrote it as the item was listed; null if unknown."""
        first = self.authors.filter(col("response").is_first_distinct())
        model = first["model"].gather(lookup(self._items.responses["response"], first["response"]))
        return pl.Series("model", self.models, dtype=pl.String).gather(model)

    @property
    def prompt_keys(self) -> pl.Series:
        """For each prompt, the key of its record."""
        return self._items.prompt_keys

    @property
    def prompt_stats(self) -> pl.DataFrame:
        """For each `prompt`: `seq`, `roles` as letters, `bytes`, `tools`, and a hash of its `opening` turns.

        It is `rich` if it holds more than roles and content.
        """
        return self._items.prompt_stats

    @property
    def response_stats(self) -> pl.DataFrame:
        """For each `response`: the same but for `tools` and `opening`, and the fields of `text_stats.Style`.

        An erased text has no `seq`, and zeros.
        """
        return self._items.response_stats

    @property
    def people(self) -> list[Key]:
        """Everyone who has judged, model judges too, each once whatever their aliases."""
        return self._judged.people

    def person(self, annotator: Key) -> int | None:
        """An annotator's place among `people`, under any alias; -1 for no one in particular."""
        return self._judged.person_number.get(self.rulings.person(annotator))

    @property
    def sittings(self) -> pl.DataFrame:
        """`id`, `person`, `by`, `round`, `purpose`, `assignment`, `points`, `rubric` by id, and `vendor`."""
        return self._judged.sittings

    @property
    def tasks(self) -> pl.DataFrame:
        """`assignment` (its place in `study.assignments`), `position`, `task` key and `purpose`.

        It asks about the responses `picks` of an `item`, which are a `pair` if two and a `response` if one.
        `shown` is an order of `picks`.
        """
        return self._judged.tasks

    @property
    def judgments(self) -> pl.DataFrame:
        """Every judgment, whatever its `standing`. It is `unexcluded` if it would count but for exclusions.

        Who: `sitting`, `person` (-1 if anonymous), `by`. Why: `round`, `purpose`, `assignment`, `task`.
        On what: `item`, `picks`, `pair` and `response`, as in `tasks`.
        What: `answer`, which indexes `answers`; its `abstain` and `good`, or null; `confidence`; the number
        of `spans`; a key for its `note`; whether it `has_checkboxes`, ticked or not; `unread`, null where
        unknown. When: `time`, `active_ms`. From where: the `delivery` (its place in `study.deliveries.all`)
        and `row` that brought it first, the `listing` of that row, and its own `seq` in the pack.
        """
        return self._judged.judgments

    @property
    def answers(self) -> list[Answer]:
        return self._judged.answers

    @property
    def votes(self) -> pl.DataFrame:
        """What each `judgment` implies for each `pair`, which is `first` and `second` in the judged `item`.

        `value` is negative where the first is better, on a scale of `steps` each way that may have `ties`.
        `shown` is 1 if the first was shown first, -1 if not, and 0 if unknown. `person` and `by` are the
        judgment's. An annotator has one `counted` vote on a pair, or as a model one in each order;
        `unexcluded` is the same but for exclusions. Its `standing` is its judgment's, unless the pair is
        excluded or was judged again.
        """
        return self._voted.votes

    def forget_votes(self) -> None:
        vars(self._voted).pop("votes", None)
        vars(self._voted).pop("marks", None)

    @property
    def marks(self) -> pl.DataFrame:
        """What a `judgment` says of one `response`: the `kind`, the `question` and the `value`.

        A checkbox has a row only where it is ticked. Good is 1 and bad is 0.
        """
        return self._voted.marks

    @cached_property
    def note_stats(self) -> pl.DataFrame:
        """Of each judgment's note: `seq`, the length of the `rationale`, and whether it has a `rewrite`.

        `plain_length` and `plain_hash` are the rationale's without case or outer spaces. All are null for no
        note.
        """
        notes = self._source.read(NOTES)
        return notes.drop("key").select(pl.all().gather(lookup(self.judgments["note"], notes["key"])))

    def judgments_on(self, item: int) -> pl.DataFrame:
        return self.judgments[(self.judgments["item"] == item).arg_true()]

    def mentions(self, listings: pl.Series) -> pl.DataFrame:
        """Each `delivery` and `row` that brought one of these `listing`s, and whether it was `replaced`."""
        wanted = self.listings["key"].gather(listings)
        found = self._source.delivered("listing", wanted).drop("judgment")
        return found.with_columns(listing=listings.gather(lookup(found["listing"], wanted))).drop_nulls()

    @cached_property
    def gold(self) -> list[Ruled]:
        """The oldest first, so that a later one on a part or on the whole prevails."""
        return self._ruled(self.rulings.gold)

    @cached_property
    def adjudications(self) -> list[Ruled]:
        return self._ruled(self.rulings.adjudications)

    def _ruled(self, rulings: Mapping[Id, Ruling]) -> list[Ruled]:
        ordered = sorted(rulings.values(), key=lambda ruling: ruling.time)
        places = self.locate(ruling.target for ruling in ordered).select("item", "picks").iter_rows()
        return [
            Ruled(item, Answer.of(order_of(picks), ruling.verdict), ruling)
            for ruling, (item, picks) in zip(ordered, places, strict=True)
            if item is not None
        ]

    def _ruled_pairs(self, rulings: list[Ruled]) -> list[tuple[int, int | None, Ruling]]:
        rows: list[tuple[int, int, int, int | None, Ruling]] = []
        for item, said, ruling in rulings:
            # A ruling that abstains says that none of its pairs has an answer.
            unanswerable = combinations(said.responses if said.verdict.abstain else (), 2)
            rows += [(item, *vote, ruling) for vote in said.votes()]
            rows += [(item, *both, None, ruling) for both in unanswerable]
        places = pl.DataFrame(
            [row[:3] for row in rows], dict.fromkeys(("item", "a", "b"), pl.Int64), orient="row"
        )
        pairs = places.select(self._items.pair_at(col("item"), col("a"), col("b"))).to_series()
        return [(pair, value, ruling) for pair, (*_, value, ruling) in zip(pairs, rows, strict=True)]

    @property
    def stored_items(self) -> pl.DataFrame:
        """Each item record, for code that writes or erases records: its `id` in bytes, `item` and `picks`.

        A piece or a nameless copy is `derived`.
        """
        return self._items.stored.select("id", "item", "picks", "derived")

    def locate(self, ids: Iterable[Id]) -> pl.DataFrame:
        """The row of `stored_items` for each id that a record names; nulls for one that these tables lack."""
        return self.stored_items.select(pl.all().gather(lookup(keys(ids), self._items.stored["key"])))

    def number(self, item: Id) -> int:
        """The row in `items` of an item, or of the one that a piece or a copy belongs to."""
        return int(self._place(item)["item"])

    def listed_order(self, item: Id) -> Order:
        """The order in which the responses of an item, a piece or a copy are called a, b, c."""
        place = self._place(item)
        listed, picks = self._items.items["order"][place["item"]], place["picks"]
        return tuple(picks.index(index) for index in listed if index in picks)

    def _place(self, item: Id) -> dict[str, Any]:
        stored = self._items.stored
        row = stored["key"].search_sorted(keys([item]))[0]
        if row == len(stored) or stored["id"][row].hex() != item:
            raise KeyError(item)
        return stored.row(row, named=True)

    def read_listings(self, listings: pl.DataFrame) -> list[Listing]:
        """The records behind some rows of `listings`, for the texts that no table holds."""
        seqs = listings["seq"].to_list()
        records = (record for _, record in self.study.pack.read_rows(seqs, Listing))
        return list(map(dict(zip(sorted(set(seqs)), records, strict=True)).__getitem__, seqs))

    def source_ids(self, items: Iterable[int]) -> dict[int, str]:
        """The id that its source gave each of these items that has one; of several, the least."""
        rows = self.listings.filter("current", col("item").is_in(pl.Series(items, dtype=pl.Int64).implode()))
        named = zip(rows["item"], (each.source_id for each in self.read_listings(rows)), strict=True)
        return dict(sorted((each for each in named if each[1]), reverse=True))

    def read_judgments(self, judgments: pl.DataFrame) -> Iterator[tuple[Id, Judgment]]:
        """The records behind some rows of `judgments`, going by the responses of each one's `answer`."""
        seqs = judgments["seq"].to_list()
        records = dict(zip(sorted(set(seqs)), self.study.pack.read_rows(seqs, Judgment), strict=True))
        for seq, picks in zip(seqs, judgments["picks"], strict=True):
            id_, judgment = records[seq]
            yield id_, judgment.stored(ranks_of(order_of(picks)))


def _with_rulings(
    frame: pl.DataFrame,
    gold: list[tuple[int, int | None, Ruling]],
    adjudications: list[tuple[int, int | None, Ruling]],
) -> pl.DataFrame:
    """Each list has a row of the frame, a value and the ruling that gives it. A later entry prevails."""

    def column(values: dict[int, Any], dtype: type[pl.DataType]) -> pl.Series:
        return pl.Series([None, *values.values()], dtype=dtype).gather(
            pl.zeros(len(frame), pl.Int64, eager=True).scatter(
                pl.Series(values.keys(), dtype=pl.Int64), row_numbers(len(values)) + 1
            )
        )

    ruled = frame.with_columns(
        gold=column({row: value for row, value, _ in gold}, pl.Int64),
        gold_rubric=column({row: each.rubric for row, _, each in gold if isinstance(each, Gold)}, pl.String),
        ruling=column({row: value for row, value, _ in adjudications}, pl.Int64),
        adjudicated=column({row: True for row, _, _ in adjudications}, pl.Boolean).fill_null(False),
    )
    return compacted(ruled)
