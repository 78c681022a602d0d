"""A lead who works through the commands, with simulated annotators who know which response is better."""

import json
from itertools import count

from prefdesk.records.rubric import Form, Rubric
from prefdesk.records.verdict import Verdict, sign
from prefdesk.study.rubrics import add_rubric
from prefdesk.study.study import Study
from tests.support.commands import run, run_json
from tests.support.rounds import judge

QUALITIES = ("good", "fair", "poor")


def row_of(name, qualities=QUALITIES, assistant="", **columns):
    """Each text is a quality and the item's name, so that any exported text tells where it belongs."""
    speaker = {"role": "assistant"} | ({"name": assistant} if assistant else {})
    return {
        "id": name,
        "prompt": f"What about {name}?",
        "responses": [speaker | {"content": f"{quality} {name}"} for quality in qualities],
        "models": [f"{quality}-model" for quality in qualities],
    } | columns


def text_of(value):
    """Of a response in an exported row, which is a string or a list of messages."""
    return value if isinstance(value, str) else value[-1]["content"]


def rank_of(text):
    return QUALITIES.index(text.split()[0])


def rightly(content):
    first, second = (rank_of(each.text) for each in content.responses)
    return Verdict(strength=3 * sign(first - second))


def wrongly(content):
    return Verdict(strength=-rightly(content).strength)


def ranking(content):
    ranks = [rank_of(each.text) for each in content.responses]
    return Verdict(ranks=tuple(sorted(ranks).index(rank) + 1 for rank in ranks))


class Lead:
    def __init__(self, folder):
        self.folder, self.pack, self._numbers = folder, folder / "study.prefpack", count()

    def path(self, ending=""):
        return self.folder / f"file{next(self._numbers)}{ending}"

    def run(self, command, *words, status=0):
        return run_json(command, self.pack, *words, status=status)

    def write(self, rows):
        (file := self.path(".jsonl")).write_text("".join(json.dumps(row) + "\n" for row in rows))
        return file

    def take_in(self, rows, *options):
        run("import", self.write(rows), "--into", self.pack, *options)

    def ask_for(self, ask):
        with Study.open(self.pack, write=True) as study:
            add_rubric(study, Rubric(ask, "Prefer the better one.", Form(ask)))

    def issue(self, names, *options):
        """A round in which each of these people gets every item. Returns their packs by name."""
        people = "--to", ",".join(names), "--overlap", len(names)
        issued = self.run("assign", *people, "--out", self.path(), "--seed", 1, *options)
        return {each["annotator"]: each["file"] for each in issued["assignments"] if each["file"]}

    def collect(self, packs, choose):
        run("merge", *(judge(pack, choose) for pack in packs.values()), "--into", self.pack)

    def export(self, format, *options):
        """The counts and the rows."""
        result = self.run("export", "--format", format, "--out", out := self.path(".jsonl"), *options)
        return result["counts"], [json.loads(line) for line in out.read_text().splitlines()]

    def counts(self):
        """The items by `info`, and the items and pairs by `report`."""
        report = self.run("report")["counts"]
        return self.run("info")["counts"]["items"], report["items"], report["pairs"]
