"""The tables as plain values that go by ids, so that tables with other row numbers can be compared."""

from functools import cached_property
from itertools import combinations

from prefdesk.records.types import Item
from tests.tables.naive import pair_of


class Plain:
    def __init__(self, tables):
        self._tables = tables
        self.item_ids = tables.items["id"].to_list()
        self._records = [tables.study.pack.get(id_, Item) for id_ in self.item_ids]
        self._texts = [text for item in self._records for text in item.responses]
        self._pairs = [self._pair(*row) for row in tables.pairs["item", "first", "second"].iter_rows()]
        self._judgment_ids = [id_ for id_, _ in tables.read_judgments(tables.judgments)]

    def _pair(self, item, first, second):
        record = self._records[item]
        return pair_of(record.prompt, record.responses[first], record.responses[second])

    @cached_property
    def items(self):
        rows = self._tables.items["size", "order", "status", "gold", "adjudicated"].to_dicts()
        return dict(zip(self.item_ids, rows, strict=True))

    @cached_property
    def pairs(self):
        """A list, so that a pair which came twice would show."""
        columns = "listed", "identical", "status", "gold", "ruling", "adjudicated"
        return [
            (pair, {"item": self.item_ids[row["item"]]} | {name: row[name] for name in columns})
            for pair, row in zip(self._pairs, self._tables.pairs.to_dicts(), strict=True)
        ]

    @cached_property
    def item_pairs(self):
        """For each two responses of an item: the pair that its texts make, and the one that it is given."""
        rows = self._tables.item_pairs["item", "first", "second", "pair"].iter_rows()
        return [(self._pair(*place), self._pairs[pair]) for *place, pair in rows]

    @cached_property
    def judgments(self):
        people, columns = [*self._tables.people, ""], ("standing", "unexcluded", "purpose", "delivery", "row")
        return {
            id_: {"item": self.item_ids[row["item"]], "person": people[row["person"]]}
            | {name: row[name] for name in columns}
            for id_, row in zip(self._judgment_ids, self._tables.judgments.to_dicts(), strict=True)
        }

    @cached_property
    def votes(self):
        """(judgment, pair, value, shown, counted, unexcluded)."""
        found = []
        for row in self._tables.votes.to_dicts():
            pair = self._pairs[row["pair"]]
            value, shown = (
                abs(row[name]) if pair[1] == pair[2] else row[name] for name in ("value", "shown")
            )
            found.append(
                (self._judgment_ids[row["judgment"]], pair, value, shown, row["counted"], row["unexcluded"])
            )
        return sorted(found)

    @cached_property
    def marks(self):
        rows = self._tables.marks["judgment", "response", "question", "value"].iter_rows()
        return sorted((self._judgment_ids[id_], self._texts[at], *said) for id_, at, *said in rows)

    def pairs_in(self, item):
        record = self._records[self.item_ids.index(item)]
        return {pair_of(record.prompt, *both) for both in combinations(record.responses, 2)}


FRAMES = (
    *("items", "responses", "pairs", "item_pairs", "listings", "authors", "sittings", "tasks"),
    *("judgments", "votes", "marks", "prompt_stats", "response_stats", "note_stats"),
)


def frames_of(tables):
    """Every table row by row, less what only says where in the file a record lies."""
    found = {name: getattr(tables, name).drop("seq", strict=False).to_dicts() for name in FRAMES}
    for listing in found["listings"]:
        listing["slices"] = tables.slice_sets[listing["slices"]]
    return found | {"answers": tables.answers, "lineups": tables.lineups}
