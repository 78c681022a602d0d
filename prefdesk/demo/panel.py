"""The demo's simulated annotators, who answer their packs through the same functions as the window."""

from collections.abc import Mapping
from pathlib import Path
from random import Random
from typing import NamedTuple

from prefdesk.demo.pairs import Pair
from prefdesk.judging.desk import Desk
from prefdesk.judging.draft import Draft
from prefdesk.judging.work import Work
from prefdesk.records.verdict import Verdict
from prefdesk.study.study import Content

STRONGEST = 4


class Traits(NamedTuple):
    """How much a pair's true margin moves an annotator, and what else does, in points of the scale."""

    care: float
    noise: float
    ms_per_character: float
    to_the_left: float = 0
    to_the_longer: float = 0


PANEL = {
    "simulated-careful": Traits(care=1.0, noise=0.7, ms_per_character=90),
    "simulated-decisive": Traits(care=1.3, noise=1.1, ms_per_character=60),
    "simulated-cautious": Traits(care=0.7, noise=0.6, ms_per_character=110),
    "simulated-likes-length": Traits(care=0.8, noise=0.8, ms_per_character=70, to_the_longer=1.2),
    "simulated-hasty": Traits(care=0.3, noise=0.6, ms_per_character=3, to_the_left=2),
}


def answer_pack(pack: Path, pairs: Mapping[str, Pair]) -> Path:
    """Answer every task as the pack's annotator would, and hand it in. `pairs` go by their last prompt."""
    with Desk(pack) as desk:
        work = Work(desk, simulated=True)
        for _ in range(len(work.queue)):
            pair = pairs[work.content.prompt.messages[-1].content]
            _answer(work.draft, work.content, pair, PANEL[work.name], Random(work.task.key))
            work.save()
        return desk.hand_in().path


def _answer(draft: Draft, shown: Content, pair: Pair, traits: Traits, rng: Random) -> None:
    left, right = (response.text for response in shown.responses)
    worse = int(right == pair.worse)
    for_right = traits.care * pair.margin * (-1 if worse else 1) + rng.gauss(0, traits.noise)
    for_right += traits.to_the_longer * (1 if len(right) > len(left) else -1) - traits.to_the_left
    strength = min(STRONGEST, max(1, round(abs(for_right))))
    draft.choose(Verdict(strength=strength if for_right > 0 else -strength))
    if (for_right < 0) == bool(worse) and rng.random() < traits.care:
        draft.checked[worse].update([pair.flaw] if pair.flaw else [])
        draft.rationale = pair.why if rng.random() < 0.3 else ""
    reading = len(pair.prompt) + len(left) + len(right)
    draft.active_ms = round(reading * traits.ms_per_character * rng.uniform(0.7, 1.4))
    draft.read_to_end = [rng.random() < traits.care + 0.3 for _ in shown.responses]
