"""Who gave the judgments behind a release, and under what conditions."""

from collections import Counter

from msgspec import Struct
from polars import col

from prefdesk.records.base import Id
from prefdesk.records.types import SIMULATED
from prefdesk.release.publish.scope import Scope
from prefdesk.study.tables.judgments import ANONYMOUS, STANDINGS
from prefdesk.study.tables.source import count_values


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
    counting, sittings = (
        scope.judgments.filter(col("standing") == "counted"),
        [*scope.study.sittings.values()],
    )
    given = [(sittings[at], number) for at, number in sorted(counting["sitting"].value_counts().iter_rows())]
    judgments: Counter[str] = Counter()
    scales: Counter[int] = Counter()
    names: dict[str, set[str]] = {}
    for sitting, number in given:
        kind = SIMULATED if sitting.simulated else sitting.by
        judgments[kind] += number
        names.setdefault(kind, set()).add(scope.allowed.who(sitting))
        if sitting.by == "person" and sitting.points:
            scales[sitting.points] += number
    people, standings = counting.filter(col("by") == "person"), count_values(scope.judgments["standing"])
    return Panel(
        judgments=dict(judgments),
        names={kind: sorted(some - {""}) for kind, some in names.items()},
        set_aside={
            why: standings[key] for key, why in STANDINGS.items() if key in standings.keys() - {"counted"}
        },
        rubrics=frozenset(sitting.rubric for sitting, _ in given),
        anonymous=int((people["person"] == ANONYMOUS).sum()),
        blinded=int((people["round"] > 0).sum()),
        consented=sum(number for sitting, number in given if sitting.by == "person" and sitting.consent),
        scales=dict(scales),
        abstentions=count_values(people["abstain"]),
    )
