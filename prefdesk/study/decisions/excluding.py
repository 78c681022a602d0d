"""Setting votes aside with a reason, and taking them back."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from msgspec import Struct
from msgspec.structs import replace

from prefdesk.errors import InputError
from prefdesk.records.base import MAX_SAFE_INTEGER
from prefdesk.records.decisions import Exclusion
from prefdesk.study.decisions.deciding import decide, lift
from prefdesk.study.items.lookup import find_target, itself_or_parts
from prefdesk.study.lookup import find_annotator, find_deliveries
from prefdesk.study.study import Study
from prefdesk.study.tables.core import count_excluded


class Excluded(Struct, frozen=True):
    """How many exclusions were made or lifted, and how many judgments were set aside before and after."""

    decisions: int
    before: int
    after: int


def exclusions_named(
    study: Study,
    *,
    items: Sequence[str] = (),
    deliveries: Sequence[str] = (),
    annotators: Sequence[str] = (),
    since: str = "",
    until: str = "",
    reason: str = "",
    who: str = "",
) -> list[Exclusion]:
    """Exclusions for what the lead typed. With a period, only that part of the annotators' work is meant."""
    people = [find_annotator(study, name) for name in annotators]
    if since or until:
        if items or deliveries:
            raise InputError("A period goes with annotators, or with everyone; not with items or deliveries.")
        start = _moment(since, end=False) if since else 0
        end = _moment(until, end=True) if until else MAX_SAFE_INTEGER
        if start >= end:
            raise InputError(f"The period from {since} to {until} ends before it starts.")
        return [
            Exclusion(scope="period", target=key, since=start, until=end, reason=reason, who=who)
            for key in people or [""]
        ]
    found = [id_ for name in deliveries for id_ in find_deliveries(study, name)]
    return [
        *(Exclusion(scope="item", target=find_target(study, item), reason=reason, who=who) for item in items),
        *(Exclusion(scope="delivery", target=id_, reason=reason, who=who) for id_ in found),
        *(Exclusion(scope="annotator", target=key, reason=reason, who=who) for key in people),
    ]


def exclude(study: Study, exclusions: Sequence[Exclusion], *, undo: bool = False) -> Excluded:
    if not exclusions:
        raise InputError("Name an annotator, a delivery, an item or a period.")
    with study.change():
        before = count_excluded(study)
        if undo:
            in_force, items = (
                {each.subject for each in study.rulings.exclusions},
                study.rulings.excluded("item"),
            )
            lifted = [each for each in exclusions if each.scope != "item" and each.subject in in_force] + [
                replace(each, target=id_)
                for each in exclusions
                if each.scope == "item"
                for id_ in itself_or_parts(study, each.target, items)
            ]
            if not lifted:
                raise InputError("That is not excluded, so there is nothing to undo.")
            made = lift(study, lifted)
        elif all(exclusion.reason.strip() for exclusion in exclusions):
            made = decide(study, exclusions)
        else:
            raise InputError("An exclusion needs a reason, which stays in the pack's history.")
    return Excluded(len(made), before, count_excluded(study))


def _moment(typed: str, *, end: bool) -> int:
    """A day means the whole of it, in UTC."""
    try:
        moment = datetime.fromisoformat(typed.strip())
    except ValueError as error:
        raise InputError(f"{typed!r} is not a date. Write 2027-03-31, or 2027-03-31T14:00+01:00.") from error
    whole_day = timedelta(days=end and len(typed.strip()) <= len("2027-03-31"))
    return int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() + whole_day.total_seconds()) * 1000
