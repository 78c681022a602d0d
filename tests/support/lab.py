"""A project built item by item and vote by vote, and the rows that it exports. All votes are simulated."""

import json

from prefdesk.records.codec import record_id
from prefdesk.records.types import (
    Generator,
    Judgment,
    Listing,
    Message,
    Note,
    Prompt,
    Response,
    Sitting,
    annotator_named,
    item_of,
)
from prefdesk.records.verdict import Verdict, to_item_order
from prefdesk.study.decisions.deciding import decide
from prefdesk.study.rubrics import add_rubric, load_rubric
from prefdesk.study.study import Study
from tests.support.commands import run, run_json


def turns(*texts, first="user"):
    """Messages in which the user and the assistant take turns."""
    roles = ("user", "assistant") if first == "user" else ("assistant", "user")
    return tuple(Message(roles[at % 2], text) for at, text in enumerate(texts))


def read_jsonl(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


class Lab:
    """Everything is given as listed. Records reach the pack when it is next used."""

    def __init__(self, folder, rubric="default"):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self._path = folder, folder / "study.prefpack"
        self._waiting, self.order, self._exports = [], {}, 0
        with Study.open_or_create(self._path) as study:
            self.rubric = add_rubric(study, load_rubric(rubric) if isinstance(rubric, str) else rubric)

    @property
    def pack(self):
        if self._waiting:
            with Study.open(self._path, write=True) as study:
                study.add(self._waiting)
            self._waiting = []
        return self._path

    def add(self, *records):
        self._waiting += records

    def item(self, prompt, *responses, tools="", scores=(), slices=None, **listing):
        asked = Prompt(turns(prompt) if isinstance(prompt, str) else prompt, tools)
        answers = [
            Response(turns(each, first="assistant") if isinstance(each, str) else each) for each in responses
        ]
        item, order = item_of(record_id(asked), [record_id(answer) for answer in answers])
        id_ = record_id(item)
        self.order[id_] = order
        scores, slices = to_item_order(scores, order), tuple(sorted((slices or {}).items()))
        self.add(asked, *answers, item, Listing(id_, order, slices=slices, scores=scores, **listing))
        return id_

    def vote(self, item, verdict, who="ana", *, by="person", vendor="", points=7, note=None, **marks):
        """`verdict` may be a strength. Returns the judgment's id."""
        order = self.order[item]
        verdict = Verdict(strength=verdict) if isinstance(verdict, int) else verdict
        people = [] if by == "reference" else [annotator_named(who, vendor)]
        models = [Generator(who)] if by == "model" else []
        key, generator = people[0].key if people else "", record_id(models[0]) if models else ""
        sitting = Sitting(by, key, vendor, points, self.rubric, generator=generator)
        notes = [Note(f"{item}{who}", **note)] if note else []
        for name in {"checked", "ratings", "read_to_end"} & marks.keys():
            marks[name] = to_item_order(marks[name], order)
        marks["shown"] = tuple(order[place] for place in marks.get("shown", ()))
        note_id = record_id(notes[0]) if notes else ""
        judgment = Judgment(record_id(sitting), item, verdict.stored(order), note=note_id, **marks)
        self.add(*people, *models, sitting, *notes, judgment)
        return record_id(judgment)

    def pair(self, prompt, *strengths, first="good", second="poor", **listing):
        """An item with one vote per strength, by default one for the first response."""
        item = self.item(prompt, first, second, **listing)
        for who, strength in zip(("ana", "ben", "chen"), strengths or (-2,), strict=False):
            self.vote(item, strength, who)
        return item

    def decide(self, *decisions):
        with Study.open(self.pack, write=True) as study:
            decide(study, decisions)

    def export(self, format="dpo", *options):
        """The rows of one JSON Lines file, and the command's result, whose counts must add up."""
        self._exports += 1
        out = self.folder / f"export{self._exports}.jsonl"
        result = run_json("export", self.pack, "--format", format, "--out", out, *options)
        counts, rows = result["counts"], read_jsonl(out)
        assert counts["considered"] == counts["kept"] + sum(counts["left_out"].values())
        assert counts["rows"] == {"all": len(rows)}
        return rows, result

    def rows(self, format="dpo", *options):
        return self.export(format, *options)[0]

    def splits(self, format="dpo", *options):
        """The rows of each split of a folder."""
        self._exports += 1
        out = self.folder / f"export{self._exports}"
        result = run_json("export", self.pack, "--format", format, "--out", out, "--as", "jsonl", *options)
        found = {file["split"]: read_jsonl(out / file["path"]) for file in result["files"]}
        assert result["counts"]["rows"] == {split: len(rows) for split, rows in found.items()}
        return found, result

    def refusal(self, *options, out="refused.jsonl", status=1):
        output = run("export", self.pack, "--out", self.folder / out, *options, status=status).output
        assert not (self.folder / out).exists()
        return output


def said(messages):
    return " ".join(message["content"] for message in messages)
