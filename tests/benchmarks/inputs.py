"""Simulated studies of any size, in prose that does not repeat and so compresses as real text does."""

import json
import re
from itertools import islice
from pydoc_data.topics import topics

import numpy as np
import polars as pl

from prefdesk.records.codec import record_id
from prefdesk.records.types import Judgment, sitting_for
from prefdesk.records.verdict import Verdict
from prefdesk.study.study import Study

DOMAINS = ("code", "law", "medicine", "maths", "writing")
MODELS = 12


class Prose:
    """English words at their natural frequency, in random order, with a tail of rare made-up ones."""

    def __init__(self, seed):
        self.chance = np.random.default_rng(seed)
        words = re.findall(r"[A-Za-z]+[,.]?", " ".join(topics.values()))
        letters = np.array(list("etaoinshrdlucmfwypvbg"))
        rare = ["".join(self.chance.choice(letters, 7)) for _ in range(len(words) // 8)]
        breaks = ["\n\n"] * (len(words) // 70) + ["\n- ", "**note**", "`x = 1`"] * (len(words) // 400)
        self.words = np.array(words + rare + breaks, dtype=object)

    def text(self, typical_characters):
        count = max(3, int(self.chance.lognormal(-0.125, 0.5) * typical_characters / 5.9))
        return " ".join(self.words[self.chance.integers(len(self.words), size=count)])


def write_pairs(path, pairs, *, seed=1, votes_each=0, annotators=40, length=1255, prefix="pair"):
    """Pairs in the plain layout, by default of 3.1 KB. With `votes_each`, also a file of votes by id."""
    prose = Prose(seed)
    with path.open("w", encoding="utf-8") as file:
        for number in range(pairs):
            first, second = prose.chance.choice(MODELS, 2, replace=False)
            row = {
                "id": f"{prefix}-{number}",
                "prompt": prose.text(length * 330 // 1255),
                "response_a": prose.text(length),
                "response_b": prose.text(length),
                "model_a": f"model-{first}",
                "model_b": f"model-{second}",
                "domain": DOMAINS[number % len(DOMAINS)],
            }
            file.write(json.dumps(row) + "\n")
    if votes_each:
        with path.with_suffix(".csv").open("w", encoding="utf-8") as file:
            file.write("id,annotator,choice\n")
            for number in range(pairs):
                margin = prose.chance.normal()
                for worker in prose.chance.choice(annotators, votes_each, replace=False):
                    file.write(
                        f"{prefix}-{number},worker {worker},{'ab'[int(margin + prose.chance.normal() > 0)]}\n"
                    )
    return path


def write_other_layouts(source):
    """Beside a file of pairs with its votes: a row for each vote with its texts, and lists of messages."""
    pairs, votes = pl.read_ndjson(source), pl.read_csv(source.with_suffix(".csv"))
    votes.join(pairs, on="id", maintain_order="left").write_csv(source.with_name("labelled.csv"))

    def turn(role, column):
        return pl.struct(role=pl.lit(role), content=column)

    pairs.select(
        pl.concat_list(turn("user", "prompt"), turn("assistant", column)).alias(name)
        for name, column in (("chosen", "response_a"), ("rejected", "response_b"))
    ).write_parquet(source.with_name("conversations.parquet"))


def write_crowd(path, annotators, items):
    """Everyone votes on every item."""
    prose = Prose(1)
    with path.open("w", encoding="utf-8") as file:
        for margin in prose.chance.normal(0, 1.5, items):
            item = {name: prose.text(200) for name in ("prompt", "response_a", "response_b")}
            for worker, noise in enumerate(prose.chance.normal(size=annotators)):
                vote = {"annotator": f"worker {worker}", "choice": "ab"[int(margin + noise > 0)]}
                file.write(json.dumps(item | vote) + "\n")
    return path


def write_agent_runs(path, pairs, steps):
    """Each step is a tool call and its result."""
    prose = Prose(1)

    def agent_run():
        for step in range(steps):
            search = {"name": "search", "arguments": json.dumps({"query": prose.text(40)})}
            call = {"id": f"call-{step}", "type": "function", "function": search}
            yield {"role": "assistant", "content": prose.text(120), "tool_calls": [call]}
            yield {"role": "tool", "tool_call_id": call["id"], "content": prose.text(500)}
        yield {"role": "assistant", "content": prose.text(500)}

    with path.open("w", encoding="utf-8") as file:
        for _ in range(pairs):
            row = {"prompt": prose.text(330), "response_a": [*agent_run()], "response_b": [*agent_run()]}
            file.write(json.dumps(row) + "\n")
    return path


def answer_everything(path, seed, most=None):
    """Fill a blinded pack with a noisy simulated annotator's answers, without the cost of saving each."""
    chance = np.random.default_rng(seed)
    with Study.open(path, write=True) as study:
        ((assignment_id, assignment),) = study.assignments.items()
        sitting = sitting_for(assignment_id, assignment, 8)
        sitting_id, records = record_id(sitting), [sitting]
        for counter, task in enumerate(islice(study.tasks(assignment_id), most)):
            felt = (int(task.item[:4], 16) / 0xFFFF - 0.5) * 6 + chance.normal(0, 1.3)
            verdict = Verdict(strength=int(np.sign(felt) * min(4, 1 + int(abs(felt)))))
            judgment = Judgment(
                sitting_id,
                task.item,
                verdict,
                task.shown,
                task.key,
                counter,
                checked=(("padded",) if chance.random() < 0.1 else (), ()),
                read_to_end=(True, bool(chance.random() < 0.9)),
                time=1_800_000_000_000 + counter * 90_000,
                active_ms=int(chance.lognormal(11, 0.4)),
            )
            records.append(judgment)
        study.pack.add(records)
