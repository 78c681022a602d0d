"""Valid project packs for Hypothesis, with few prompts, texts and people so that they keep colliding."""

from collections import defaultdict
from random import Random

from hypothesis import strategies as st
from msgspec.structs import replace

from prefdesk.pack.file import create_pack
from prefdesk.records import decisions as rule
from prefdesk.records import types as t
from prefdesk.records.codec import Encoded, encode, record_id
from prefdesk.records.parts import assignment_records, delivery_records
from prefdesk.records.rubric import Form, Rubric
from prefdesk.records.verdict import Verdict, strengths
from prefdesk.study.pieces import cut_out, nameless

PRIVATE = "zq-private"
"""Every text that a user would have supplied holds this."""
RESTRICTED = ("licence", "proprietary")


class GeneratedPack:
    def __init__(self, seed):
        self._seed, self.rows, self._records = seed, {}, defaultdict(dict)
        self._random = random = Random(seed)
        self._rubric = self._add(Rubric("plain", "Pick the better one.", Form()))
        self._people = [t.annotator_named(f"{PRIVATE} {name}") for name in ("ana", "ben", "chen")]
        self._add(*self._people)
        self._keys = [each.key for each in self._people]
        imported = [self._import() for _ in range(random.randint(1, 5))]
        self._imported = list(self._records["listing"])
        steps = [
            (lambda: self._cut(*random.choice(imported)), 0, 5),
            (self._judge_assignment, 0, 3),
            (self._judge_unassigned, 1, 5),
            (self._ask_model, 0, 2),
            (self._revise, 0, 3),
            (self._deliver, 0, 3),
            (self._alias, -2, 3),
            (self._exclude, -1, 3),
            (self._rule, -1, 3),
            (self._erase, -3, 1),
        ]
        for step, least, most in steps:
            for _ in range(random.randint(least, most)):
                step()

    def __repr__(self):
        return f"GeneratedPack({self._seed})"

    def write(self, path, shuffle=None):
        rows = list(self.rows.values())
        if shuffle:
            shuffle(rows)
        with create_pack(path) as pack:
            pack.add(rows)
        return path

    def _add(self, *records):
        for record in records:
            row = record if isinstance(record, Encoded) else encode(record)
            self.rows[row.id], self._records[row.kind][row.id] = row, record
        return row.id

    def _any(self, kind):
        return self._random.choice(list(self._records[kind]))

    def _one_in(self, count):
        return self._random.randint(1, count) == count

    def _size(self, item):
        return len(self._records["item"][item].responses)

    def _order(self, size):
        return tuple(self._random.sample(range(size), size))

    def _import(self):
        random = self._random
        prompt = t.Prompt((t.Message("user", f"{PRIVATE} question {self._one_in(4)}"),))
        size, name = random.choice([2, 3, 3, 4, 1]), random.choice(["", "", "", "bot", "other"])
        words = random.choices("abc", k=size) if self._one_in(5) else random.sample("abcd", size)
        responses = {
            self._add(response): response
            for word in words
            for response in [t.Response((t.Message("assistant", f"{PRIVATE} {word}", name),))]
        }
        by_word = {response.text[-1]: id_ for id_, response in responses.items()}
        item, order = t.item_of(self._add(prompt), [by_word[word] for word in words])
        models = [self._add(t.Generator(f"{PRIVATE} model {n}")) for n in self._order(size)]
        slices = (RESTRICTED,) if self._one_in(6) else (("domain", f"{PRIVATE} {size}"),)
        listing = t.Listing(self._add(item), order, f"{PRIVATE} {len(self.rows)}", tuple(models), slices)
        self._add(listing)
        return item, listing, prompt, [responses[id_] for id_ in item.responses]

    def _cut(self, item, listing, prompt, responses):
        """A piece or a nameless copy, as a round or a ruling on a part makes one."""
        named = any(each.messages[0].name for each in responses)
        size = len(responses) if named and self._one_in(3) else self._random.choice([2, 2, 1, 3])
        if size < len(responses) + named:
            prompt, responses = nameless(prompt, responses)
            picked = tuple(sorted(self._random.sample(range(len(responses)), size)))
            texts = [prompt, *responses] if named else ()
            self._add(*cut_out(record_id(item), item, [listing], picked, texts).records)

    def _verdict(self, size, points):
        random = self._random
        if self._one_in(10):
            return Verdict(abstain="unsure")
        if size == 1:
            return Verdict(good=random.choice([True, False, None]))
        if size == 2 and not self._one_in(5):
            strength = random.choice(strengths(points))
            return Verdict(strength=strength, both_bad=not strength and self._one_in(2))
        if self._one_in(3):
            return Verdict(best=random.randrange(size))
        return Verdict(ranks=tuple(random.randint(1, size) for _ in range(size)))

    def _judge(self, sitting, item, shown, **fields):
        size = self._size(item)
        if self._one_in(4):
            marked = self._random.randrange(size)
            fields |= {
                "checked": tuple(("unsafe",) * (index == marked) for index in range(size)),
                "ratings": tuple({"clarity": index + 1} for index in range(size)),
                "note": self._add(t.Note(str(len(self.rows)), f"{PRIVATE} rationale")),
            }
        verdict = self._verdict(size, self._records["sitting"][sitting].points)
        self._add(t.Judgment(sitting, item, verdict, shown, time=self._random.randint(0, 4), **fields))

    def _sitting(self, **fields):
        return self._add(t.Sitting(points=self._random.choice([3, 2, 7, 8]), **fields))

    def _some_items(self):
        return [self._any("item") for _ in range(self._random.randint(1, 4))]

    def _judge_assignment(self):
        random, items = self._random, self._some_items()
        tasks = [t.Task(f"task{n}", item, self._order(self._size(item))) for n, item in enumerate(items)]
        key, round = random.choice(self._keys), random.randint(1, 2)
        assignment = self._add(*assignment_records(tasks, round=round, rubric=self._rubric, annotator=key))
        if not self._one_in(3):
            purposes = dict(zip(("repeat", "gold"), self._order(len(tasks)), strict=False))
            planned = {why: (at,) for why, at in purposes.items() if self._one_in(2)}
            self._add(t.Plan(assignment, "seed", planned))
        sitting = self._sitting(annotator=key, rubric=self._rubric, assignment=assignment)
        for task in tasks:
            self._judge(sitting, task.item, task.shown, task=task.key)

    def _judge_unassigned(self):
        sitting = self._sitting(
            annotator=self._random.choice([*self._keys, ""]),
            by="reference" if self._one_in(6) else "person",
            round=self._random.randint(0, 2),
            purpose="repeat" if self._one_in(8) else "first",
        )
        for item in self._some_items():
            self._judge(sitting, item, self._order(self._size(item)) if self._one_in(2) else ())

    def _ask_model(self):
        self._add(judge := t.annotator_named(f"{PRIVATE} judge"))
        sitting = self._sitting(by="model", annotator=judge.key, generator=self._add(t.Generator("judge")))
        for item in self._some_items():
            order = self._order(self._size(item))
            self._judge(sitting, item, order)
            self._judge(sitting, item, order[::-1])

    def _revise(self):
        """Mostly a true revision; else a link from another sitting or item, which may count for nothing."""
        earlier = self._records["judgment"][id_ := self._any("judgment")]
        if self._one_in(4):
            self._judge(earlier.sitting, self._any("item"), (), supersedes=id_)
        else:
            sitting = self._any("sitting") if self._one_in(3) else earlier.sitting
            self._judge(sitting, earlier.item, earlier.shown, task=earlier.task, supersedes=id_)

    def _deliver(self):
        earlier, rows = list(self._records["delivery"]), range(1, self._random.randint(2, 5))
        listings = [self._random.choice(["", *self._imported]) for _ in rows]
        judgments = [self._any("judgment") for _ in rows]
        delivery = self._add(*delivery_records(str(len(earlier)) * 64, rows, listings, judgments))
        if earlier and self._one_in(2):
            self._decide(rule.Replacement(target=self._random.choice(earlier), by=delivery))

    def _decide(self, decision):
        decision = replace(decision, time=len(self.rows), reason=f"{PRIVATE} reason")
        id_ = self._add(decision)
        if self._one_in(6):
            self._add(replace(decision, undone=True, supersedes=(id_,)))

    def _alias(self):
        target, same_as = self._random.sample(self._keys, 2)
        self._decide(rule.Alias(target=target, same_as=same_as))

    def _exclude(self):
        random = self._random
        scope = random.choice(["item", "period", "annotator", "delivery"])
        if scope == "period":
            target, since = random.choice([*self._keys, ""]), random.randint(0, 3)
            self._decide(rule.Exclusion(scope=scope, target=target, since=since, until=random.randint(0, 5)))
        elif scope == "annotator":
            self._decide(rule.Exclusion(scope=scope, target=random.choice(self._keys)))
        elif self._records[scope]:
            self._decide(rule.Exclusion(scope=scope, target=self._any(scope)))

    def _rule(self):
        verdict = self._verdict(self._size(item := self._any("item")), 3)
        if self._one_in(2) and not verdict.abstain:
            self._decide(rule.Gold(target=item, verdict=verdict, rubric=self._rubric))
        else:
            self._decide(rule.Adjudication(target=item, verdict=verdict, cause="error"))

    def _erase(self):
        if self._one_in(2):
            person = self._random.choice(self._people)
            target, id_ = person.key, record_id(person)
        else:
            item = self._records["item"][self._records["listing"][self._random.choice(self._imported)].item]
            target, id_ = "", self._random.choice([*item.responses, item.prompt])
        self._add(rule.Redaction(target=target, records=(id_,)))
        self.rows[id_] = self.rows[id_]._replace(data=None)


def packs():
    """From a seed: drawing each choice gives mostly bare packs, and shrinking one takes minutes."""
    return st.integers(0, 2**32).map(GeneratedPack)
