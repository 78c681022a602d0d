"""What the tables should hold, worked out with plain loops from the reference reader's result."""

import runpy
from collections import defaultdict
from itertools import combinations

from tests.format.schema import FORMAT
from tests.tables.packs import RESTRICTED

reader = runpy.run_path(str(FORMAT / "reader.py"))
sign = reader["sign"]


def pair_of(prompt, one, other):
    return (prompt, *sorted((one, other)))


def oriented(value, one, other):
    """A value on two texts in this order, as one on them in ascending order. Equal texts have no sides."""
    return None if value is None else abs(value) if one == other else value if one < other else -value


class Naive:
    def __init__(self, path):
        self.result = reader["read"](path)
        assert self.result["valid"]
        self.pack = pack = reader["decode"](reader["read_rows"](path)[1], 2**28)
        self.decisions = sorted(reader["in_force"](pack).values(), key=lambda each: each["time"])
        self.judgments = reader["on_originals"](pack)
        self.listings = {id_: each for id_, each in pack["listing"].items() if not each["parent"]}
        self.items = sorted({each["item"] for each in self.listings.values()})

    def _in_force(self, kind):
        return [each for each in self.decisions if each["kind"] == kind]

    def source(self, item):
        """The imported item that a stored one is, or was cut from, and the texts there that it stands for."""
        texts = self.pack["item"][item]["responses"]
        if item in self.items:
            return item, texts
        cuts = [each for each in self.pack["listing"].values() if each["item"] == item]
        _, parent, picks = min((not each["picks"], each["parent"], each["picks"]) for each in cuts)
        return parent, [self.pack["item"][parent]["responses"][index] for index in picks] or texts

    def prompt(self, item):
        return self.pack["item"][self.source(item)[0]]["prompt"]

    def pairs_in(self, item):
        return {pair_of(self.prompt(item), *both) for both in combinations(self.source(item)[1], 2)}

    def pairs(self):
        return set().union(*map(self.pairs_in, self.items))

    def _on_pairs(self, item, votes):
        texts = self.source(item)[1]
        return [
            (pair_of(self.prompt(item), texts[a], texts[b]), oriented(value, texts[a], texts[b]), a, b)
            for a, b, value in votes
        ]

    def votes(self, id_):
        """A judgment's votes as (pair, value, 1 or -1 for the text shown first, or 0)."""
        item, shown = self.judgments[id_]["item"], self.judgments[id_]["shown"]
        texts = self.source(item)[1]
        return [
            (pair, value, oriented(sign(shown.index(b) - shown.index(a)), texts[a], texts[b]) if shown else 0)
            for pair, value, a, b in self._on_pairs(item, self.result["judgments"][id_]["votes"])
        ]

    def counted_votes(self):
        """(judgment, pair, sign) of the one vote that each person has on a pair of different texts."""
        rivals = defaultdict(list)
        for id_, judged in self.result["judgments"].items():
            sitting = self.pack["sitting"][self.judgments[id_]["sitting"]]
            round = self.pack["assignment"].get(sitting["assignment"], sitting)["round"]
            said = defaultdict(list)
            for pair, value, shown in self.votes(id_) if judged["standing"] == "counted" else ():
                said[pair].append((sign(value), shown))
            for pair, answers in said.items():
                # An item with one text twice puts a pair twice, and two answers that differ are no vote.
                if (
                    pair[1] != pair[2]
                    and pair not in self.excluded_pairs()
                    and len({value for value, _ in answers}) == 1
                ):
                    value, shown = answers[0]
                    voter = judged["person"] or id_, sitting["by"], shown * (sitting["by"] == "model")
                    rivals[voter, pair].append((round, self.judgments[id_]["time"], id_, pair, value))
        return sorted(max(votes)[2:] for votes in rivals.values())

    def marks(self):
        """(judgment, text, question, value) for each ticked checkbox, rating, and good or bad."""
        found = []
        for id_, judgment in self.pack["judgment"].items():
            for index, text in enumerate(self.source(judgment["item"])[1]):
                said = dict.fromkeys(judgment["checked"][index], 1) if judgment["checked"] else {}
                said |= judgment["ratings"][index] if judgment["ratings"] else {}
                said |= {} if (good := judgment["verdict"]["good"]) is None else {"good": int(good)}
                found += [(id_, text, *each) for each in said.items()]
        return sorted(found)

    def ruled(self, kind):
        """The latest `gold` or `adjudication` on each pair; None where it says that there is no answer."""
        found = {}
        for ruling in self._in_force(kind):
            size = len(self.pack["item"][ruling["target"]]["responses"])
            votes = reader["votes"](ruling["verdict"], size)
            votes += [(*both, None) for both in combinations(range(size), 2) if ruling["verdict"]["abstain"]]
            found |= {pair: value for pair, value, *_ in self._on_pairs(ruling["target"], votes)}
        return found

    def _taken_back_listings(self):
        replaced, brought = {each["target"] for each in self._in_force("replacement")}, defaultdict(set)
        for id_, delivery in self.pack["delivery"].items():
            for part in delivery["parts"]:
                for listing in self.pack["delivery_part"][part]["listings"]:
                    brought[listing].add(id_)
        return {listing for listing, deliveries in brought.items() if deliveries <= replaced}

    def excluded_pairs(self):
        """Those that an exclusion names. Naming a whole copy does nothing."""
        named = {each["target"] for each in self._in_force("exclusion") if each["scope"] == "item"}
        sizes = {
            target: [len(self.pack["item"][each]["responses"]) for each in (target, self.source(target)[0])]
            for target in named
        }
        alone = [
            target
            for target, (own, whole) in sizes.items()
            if own == 2 and (whole > 2 or target in self.items)
        ]
        return set().union(*map(self.pairs_in, alone))

    def statuses(self):
        taken_back = self._taken_back_listings()
        kept = [each for id_, each in self.listings.items() if id_ not in taken_back]
        named = {each["target"] for each in self._in_force("exclusion") if each["scope"] == "item"}
        gold = {self.source(each["target"])[0] for each in self._in_force("gold")}
        restricted = {each["item"] for each in kept if list(RESTRICTED) in each["slices"]}

        def reveals(item, barred):
            return item in barred or any(self.pairs_in(item) & self.pairs_in(other) for other in barred)

        def status(item):
            record = self.pack["item"][item]
            rules = {
                "erased": {record["prompt"], *record["responses"]} & set(self.result["erased"]),
                "taken back": all(each["item"] != item for each in kept),
                "excluded": any(self._excludes(target, item) for target in named)
                or set() < self.pairs_in(item) <= self.excluded_pairs(),
                "gold": reveals(item, gold),
                "restricted": reveals(item, restricted),
            }
            return next((name for name, holds in rules.items() if holds), "open")

        return {item: status(item) for item in self.items}

    def _excludes(self, target, item):
        """An exclusion bars the item that it names, those cut from that, and the source of a named part.

        One pair can be excluded alone. A whole copy has no judgments of its own, so naming it does nothing.
        """
        cuts = {(each["item"], each["parent"]) for each in self.pack["listing"].values()}
        source, texts = self.source(target)
        is_part = source == item and len(texts) not in (2, len(self.pack["item"][item]["responses"]))
        return target == item or (item, target) in cuts or is_part
