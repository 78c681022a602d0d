"""A study with something private planted wherever a pack can hold it, to test what a release lets out."""

import random

from msgspec.structs import replace

from prefdesk.records.codec import record_id
from prefdesk.records.decisions import Adjudication, Exclusion, Gold, Replacement
from prefdesk.records.parts import assignment_records, delivery_records
from prefdesk.records.types import Generator, Judgment, Listing, Note, Plan, Sitting, Task, annotator_named
from prefdesk.records.verdict import Verdict
from prefdesk.study.decisions.deciding import decide
from prefdesk.study.rubrics import add_rubric, load_rubric
from prefdesk.study.study import Study
from tests.support.records import item_records

PLANTED = "planted"
PEOPLE = [annotator_named(f"planted-{name}", "PlantedVendor") for name in ("ana", "ben", "chen")]
GOLD_ITEMS = 6


def words(rng, count):
    return " ".join("".join(rng.choices("abcdefghijklmnopqrstuvwxyz", k=6)) for _ in range(count))


def add_items(study, texts, **slices):
    """Add pairs (prompt, better, worse). Returns each item with the strength's sign that picks the better."""
    found = []
    for prompt, *responses in texts:
        records = item_records(prompt, responses, models=["big", "small"], **slices)
        study.add(records)
        found.append((records[-1].item, 1 if records[-1].order[0] else -1))
    return found


def add_round(study, annotator, answers, *, round=1, purposes=None, rubric=None, method=""):
    """One person's assignment and their answers, each (item, shown, verdict). Returns the judgments."""
    rubric = rubric or next(iter(study.rubrics))
    tasks = [Task(f"planted{round}-{n}", item, shown) for n, (item, shown, _) in enumerate(answers)]
    records = assignment_records(tasks, round=round, rubric=rubric, annotator=annotator.key, label=PLANTED)
    sitting = Sitting(
        "person", annotator.key, annotator.vendor, 8, rubric, records[-1].id, nonce=PLANTED, method=method
    )
    note = Note(PLANTED, "a planted rationale")
    judgments = [
        Judgment(
            record_id(sitting),
            task.item,
            verdict,
            task.shown,
            task.key,
            n,
            note=record_id(note),
            time=5000 + n,
        )
        for n, (task, (_, _, verdict)) in enumerate(zip(tasks, answers, strict=True))
    ]
    study.add([annotator, *records, Plan(records[-1].id, PLANTED, purposes or {}), sitting, note, *judgments])
    return judgments


def add_delivery(study, name, judgments):
    ids = [record_id(judgment) for judgment in judgments]
    records = list(delivery_records(name, range(len(ids)), [""] * len(ids), ids, vendor="PlantedVendor"))
    study.add([*judgments, *records])
    return records[-1].id


def make_study(path, pairs=60, seed=1):
    """Three annotators, with gold, a model judge, a second round, decisions, and votes of every standing."""
    rng = random.Random(seed)
    with Study.open_or_create(path) as study:
        rubric = add_rubric(study, replace(load_rubric("default"), guideline="A planted guideline."))
        items = []
        for n in range(pairs):
            mark = "planted gold " if n < GOLD_ITEMS else ""
            texts = [mark + words(rng, rng.randint(5, 40)) for _ in range(3)]
            slices = {"domain": ("law", "code")[n % 2], "language": "no", "source": "PlantedVendor batch"}
            items += add_items(study, [texts], source_id=f"planted-{n}", worker="planted-worker", **slices)
        items += add_items(study, [("planted secret", "planted a", "planted b")], licence="proprietary")

        def answer(item, sign, skill):
            strength = sign * rng.randint(1, 4) * (1 if rng.random() < skill else -1)
            verdict = Verdict(abstain="unclear_prompt") if rng.random() < 0.05 else Verdict(strength=strength)
            return item, rng.choice([(0, 1), (1, 0)]), verdict

        given = [
            add_round(
                study,
                person,
                [answer(*each, skill) for each in [*items, items[20]]],
                purposes={"gold": tuple(range(GOLD_ITEMS)), "repeat": (len(items),)},
            )
            for person, skill in zip(PEOPLE, (0.95, 0.9, 0.7), strict=True)
        ]
        again = [answer(*each, 1) for each in items[10:13]]
        add_round(study, PEOPLE[2], again, round=2, purposes={"escalation": (0, 1)})
        _add_odd_votes(study, given[0], items)
        lead = {"reason": PLANTED, "who": PLANTED}
        decide(
            study,
            [
                Gold(target=i, verdict=Verdict(strength=s), rubric=rubric, **lead)
                for i, s in items[:GOLD_ITEMS]
            ],
        )
        decide(study, [Adjudication(target=items[15][0], verdict=Verdict(strength=2), cause="error", **lead)])
    return path


def _add_odd_votes(study, earlier, items):
    revision = replace(
        earlier[30], verdict=Verdict(strength=1), supersedes=record_id(earlier[30]), counter=900
    )
    rivals = [
        replace(earlier[31], verdict=Verdict(strength=s), counter=901, time=9000 + s) for s in (-2, 2, 3)
    ]
    anonymous = Sitting(vendor="PlantedVendor", points=3)
    judge = Generator("judge-7b")
    model = Sitting(
        "model", annotator_named("judge").key, points=3, generator=record_id(judge), method=PLANTED
    )
    unjudged = add_items(study, [("Which colour is the sky?", "Blue.", "Green.")], source_id="planted-sky")
    study.add([revision, *rivals, anonymous, judge, model])
    for item, sign in [*unjudged, items[40]]:
        study.add(
            Judgment(record_id(model), item, Verdict(strength=sign), shown) for shown in [(0, 1), (1, 0)]
        )

    def votes(strength, start):
        verdict = Verdict(strength=strength)
        return [Judgment(record_id(anonymous), items[start][0], verdict, occurrence=n) for n in range(2)]

    old, new, bad = (add_delivery(study, f"planted {n}", votes(n - 1, 32 + n // 2)) for n in range(3))
    decide(study, [Replacement(target=old, by=new), Exclusion(target=bad, scope="delivery", reason=PLANTED)])
    # The same pair again, listed the other way round.
    for item, _ in items[44:50]:
        listing = next(each for each in study.all(Listing).values() if each.item == item)
        study.add([replace(listing, order=listing.order[::-1], source_id="planted twin")])
