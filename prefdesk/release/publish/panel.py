"""Who gave the judgments behind a release, and under what conditions."""

from collections import Counter

from msgspec import Struct

from prefdesk.records.base import Id
from prefdesk.release.publish.scope import SIMULATED, Scope
from prefdesk.study.ledger import STANDINGS


class Panel(Struct, frozen=True):
    """Judgments that count, but for `set_aside`. The last five are of annotators, simulated or not."""

    judgments: dict[str, int]
    """By who gave them: person, simulated, reference, model or check."""
    names: dict[str, list[str]]
    """Pseudonyms and model names, under the same keys."""
    set_aside: dict[str, int]
    rubrics: frozenset[Id]
    anonymous: int
    blinded: int
    consented: int
    scales: dict[int, int]
    abstentions: dict[str, int]


def panel_of(scope: Scope) -> Panel:
    judged = set(scope.judged)
    entries = [entry for entry in scope.leaving(scope.study.ledger.entries) if entry.judgment.item in judged]
    counting = [entry for entry in entries if entry.standing == "counted"]
    judgments: Counter[str] = Counter()
    names: dict[str, set[str]] = {}
    sittings = Counter(entry.judgment.sitting for entry in counting)
    for id_, number in sittings.items():
        sitting = scope.study.sittings[id_]
        kind = SIMULATED if scope.is_simulated(sitting) else sitting.by
        judgments[kind] += number
        names.setdefault(kind, set()).add(scope.allowed.who(sitting))
    people = [entry for entry in counting if entry.sitting.by == "person"]
    set_aside = Counter(STANDINGS[entry.standing] for entry in entries if entry.standing != "counted")
    return Panel(
        judgments=dict(judgments),
        names={kind: sorted(some - {""}) for kind, some in names.items()},
        set_aside=dict(set_aside),
        rubrics=frozenset(scope.study.sittings[id_].rubric for id_ in sittings),
        anonymous=sum(not entry.annotator for entry in people),
        blinded=sum(entry.round > 0 for entry in people),
        consented=sum(entry.sitting.consent for entry in people),
        scales=dict(Counter(entry.sitting.points for entry in people if entry.sitting.points)),
        abstentions=dict(Counter(filter(None, (entry.judgment.verdict.abstain for entry in people)))),
    )
