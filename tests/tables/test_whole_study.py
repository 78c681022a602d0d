"""Whatever a lead does, every command and the window agree with a plain model on what the study holds."""

import re
import shutil
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path
from tempfile import mkdtemp

import polars as pl
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from prefdesk.records.types import Response
from prefdesk.study.study import Study
from tests.app.lead.driving import cells, lead_window, settle, words
from tests.support.commands import run
from tests.tables.lead import QUALITIES, Lead, rank_of, ranking, rightly, row_of, text_of

BARS = ("erased", "taken back", "excluded", "gold", "restricted")


@dataclass
class Item:
    """The model of one imported item. A pair is a set of two texts."""

    name: str
    qualities: tuple
    assistant: str
    bars: set
    labelled: bool
    voters: dict = field(default_factory=lambda: defaultdict(set))
    adjudicated: set = field(default_factory=set)

    @property
    def row(self):
        licence = "proprietary" if "restricted" in self.bars else "mit"
        label = {"choice": self.right_answer(False)[1], "annotator": "eve"} if self.labelled else {}
        return row_of(self.name, self.qualities, self.assistant, licence=licence, **label)

    @property
    def texts(self):
        return [f"{quality} {self.name}" for quality in self.qualities]

    @property
    def pairs(self):
        return pairs_of(self.texts)

    @property
    def status(self):
        return next((bar for bar in BARS if bar in self.bars), "open")

    @property
    def usable(self):
        return self.status in ("open", "restricted")

    def right_answer(self, only_first_two):
        """What to type for the item or for its part, and the pairs that this rules on."""
        texts = self.texts[:2] if only_first_two else self.texts
        letters = ["abc"[texts.index(text)] for text in sorted(texts, key=rank_of)]
        target = self.name if texts == self.texts else f"{self.name}/1-2"
        return target, letters[0] if len(texts) == 2 else ">".join(letters), pairs_of(texts)


def pairs_of(texts):
    return set(map(frozenset, combinations(texts, 2)))


def tasks_in(pack):
    """The texts of each task in a blinded pack."""
    with Study.open(pack) as study:
        items = [task.item for id_ in study.assignments for task in study.tasks(id_)]
        return [[each.text for each in study.content(item).responses] for item in items]


class Lab(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.lead, self.ask = Lead(Path(mkdtemp())), "pair"
        self.items, self.files = {}, []
        # Gold tests annotators only under the rubric that it was marked under.
        self.fresh_gold = []

    def those(self, *statuses):
        return [item for item in self.items.values() if item.status in statuses]

    def usable(self):
        return self.those("open", "restricted")

    def item_of(self, text):
        return self.items[text.split()[1]]

    def pairs(self, items):
        return set().union(*(item.pairs for item in items))

    def add_items(self, random, count, labelled):
        new = [
            Item(
                f"q{len(self.items) + n}",
                tuple(random.sample(QUALITIES, random.choice([3, 2]))),
                random.choice(["", "bot"]),
                set(random.choice([(), (), (), ("restricted",)])),
                labelled,
            )
            for n in range(count)
        ]
        self.lead.take_in([item.row for item in new])
        self.items |= {item.name: item for item in new}
        if labelled:
            self.files.append(new)
            self.note_votes("eve", self.pairs(new))

    def note_votes(self, name, pairs):
        for pair in pairs:
            self.item_of(min(pair)).voters[pair].add(name)

    @initialize(random=st.randoms(use_true_random=True))
    def start(self, random):
        self.add_items(random, 4, labelled=True)
        self.add_items(random, 3, labelled=False)
        self.issue_a_round(random)

    @rule(random=st.randoms(use_true_random=True))
    def import_items(self, random):
        self.add_items(random, 2, labelled=random.random() < 0.5)

    @precondition(usable)
    @rule(random=st.randoms(use_true_random=True))
    def issue_a_round(self, random):
        if random.random() < 0.5:
            self.ask, self.fresh_gold = "ranking" if self.ask == "pair" else "pair", []
            self.lead.ask_for(self.ask)
        share = 30 if any(item.status == "gold" for item in self.fresh_gold) else 0
        before = self.lead.run("report")["counts"]
        packs = self.lead.issue(random.sample(["ana", "ben", "chen"], 2), "--again", "--gold", share)
        assert self.lead.run("report")["counts"] == before
        asked = {name: set().union(*map(pairs_of, tasks_in(pack))) for name, pack in packs.items()}
        for pairs in asked.values():
            assert pairs - self.pairs(self.those("gold")) == self.pairs(self.usable())
        if random.random() < 0.8:
            self.lead.collect(packs, rightly if self.ask == "pair" else ranking)
            for name, pairs in asked.items():
                self.note_votes(name, pairs)

    @precondition(usable)
    @rule(random=st.randoms(use_true_random=True), part=st.booleans())
    def mark_gold(self, random, part):
        item = random.choice(self.usable())
        target, answer, _ = item.right_answer(part or self.ask == "pair")
        self.lead.run("gold", target, answer)
        item.bars.add("gold")
        # Only gold on what the rubric asks about, a pair or a whole item, can test an annotator.
        if self.ask == "pair" or target == item.name:
            self.fresh_gold.append(item)

    @precondition(usable)
    @rule(random=st.randoms(use_true_random=True), part=st.booleans())
    def adjudicate(self, random, part):
        item = random.choice(self.usable())
        target, answer, pairs = item.right_answer(part)
        self.lead.run("adjudicate", target, answer, "--cause", "error", "--reason", "Plain.", "--who", "lead")
        item.adjudicated |= pairs

    @precondition(lambda self: self.those("open", "restricted", "gold"))
    @rule(random=st.randoms(use_true_random=True))
    def exclude(self, random):
        item = random.choice(self.those("open", "restricted", "gold"))
        self.lead.run("exclude", "--item", item.name, "--reason", "Off topic.")
        item.bars.add("excluded")

    @precondition(lambda self: self.those("excluded"))
    @rule(random=st.randoms(use_true_random=True))
    def undo_an_exclusion(self, random):
        item = random.choice(self.those("excluded"))
        self.lead.run("exclude", "--item", item.name, "--undo")
        item.bars.remove("excluded")

    def correctable(self):
        return [file for file in self.files if len(file) > 1 and all(i.status != "erased" for i in file)]

    @precondition(correctable)
    @rule(random=st.randoms(use_true_random=True))
    def correct_a_file(self, random):
        file = random.choice(self.correctable())
        file.pop(random.randrange(len(file))).bars.add("taken back")
        self.lead.take_in([item.row for item in file], "--withdraw-missing")

    @precondition(lambda self: self.those("open", "restricted", "gold", "excluded"))
    @rule(random=st.randoms(use_true_random=True), part=st.sampled_from(["prompt", "a", "all"]))
    def redact(self, random, part):
        item = random.choice(self.those("open", "restricted", "gold", "excluded"))
        self.lead.run("redact", "--item", item.name, "--part", part, "--reason", "On request.", "--yes")
        item.bars.add("erased")

    @invariant()
    def info_and_report_count_what_the_model_holds(self):
        info, report = self.lead.run("info")["counts"], self.lead.run("report")
        counts = report["counts"]
        assert (info["items"], info["usable"]) == (len(self.items), len(self.usable()))
        assert (counts["items"], counts["usable"]) == (len(self.items), len(self.usable()))
        assert counts["statuses"] == Counter(item.status for item in self.items.values())
        assert counts["pairs"] == len(self.pairs(self.items.values()))
        assert report["consensus"]["pairs"] == len(self.pairs(self.usable()))
        assert report["consensus"]["won"] == len(self.decided(self.usable()))

    @precondition(usable)
    @invariant()
    def a_round_would_take_the_usable_items(self):
        planned = self.lead.run("assign", "--to", "dee", "--overlap", 1, "--again", "--gold", 0, "--dry-run")
        assert planned["tasks"] == len(self.pairs(self.usable()) if self.ask == "pair" else self.usable())

    def decided(self, items):
        return {
            pair for item in items for pair in item.pairs if item.voters[pair] or pair in item.adjudicated
        }

    @invariant()
    def the_open_pairs_are_exported_and_nothing_else(self):
        if not (expected := self.decided(self.those("open"))):
            run("export", self.lead.pack, "--out", self.lead.path(".jsonl"), status=1)
            return
        counts, rows = self.lead.export("dpo")
        assert counts["considered"] == len(self.pairs(self.items.values()))
        found = [(text_of(row["chosen"]), text_of(row["rejected"])) for row in rows]
        assert sorted(found) == sorted(tuple(sorted(pair, key=rank_of)) for pair in expected)
        for row, texts in zip(rows, found, strict=True):
            item, pair = self.item_of(texts[0]), frozenset(texts)
            if pair not in item.adjudicated:
                assert row["votes"] == len(item.voters[pair])

    def check_the_published_files(self):
        if self.decided(self.those("open")):
            out = self.lead.path()
            formats = (f"--format={each}" for each in ("dpo", "ranking"))
            run("publish", self.lead.pack, "lab/set", "--license", "mit", "--dry-run", out, *formats)
            with Study.open(out / "release.prefpack") as study:
                texts = [each.text for _, each in study.pack.read(Response)]
            for file in out.rglob("*.parquet"):
                texts += re.findall(r"(?:good|fair|poor) q\d+", str(pl.read_parquet(file).rows()))
            assert {self.item_of(text).status for text in texts} == {"open"}

    def check_the_window(self):
        window = lead_window(self.lead.pack)
        try:
            overview = words(window).splitlines()
            assert overview[overview.index("Usable items") + 2] == str(len(self.usable()))
            if pairs := len(self.pairs(self.usable())):
                assert f"{pairs} usable pair{'s' * (pairs > 1)}" in overview
            window.tabs["items"].click()
            states = {row[0]: row[-1] for row in cells(settle(window), "Items")}
            assert {name: state if state in BARS else "open" for name, state in states.items()} == {
                name: item.status for name, item in self.items.items()
            }
        finally:
            window.close()
            window.deleteLater()

    def teardown(self):
        if self.items:
            self.check_the_published_files()
            self.check_the_window()
        shutil.rmtree(self.lead.folder)


def test_the_commands_and_the_window_agree_with_a_plain_model(qapp):
    unshrunk = settings(max_examples=4, stateful_step_count=9, phases=[Phase.generate])
    run_state_machine_as_test(Lab, settings=unshrunk)
