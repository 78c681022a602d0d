"""Making and undoing the lead's decisions."""

from collections.abc import Iterable

import msgspec
from msgspec.structs import replace

from prefdesk.errors import InputError, Remedy
from prefdesk.records.base import Id, Key, now_ms
from prefdesk.records.codec import record_id, short
from prefdesk.records.decisions import Alias, Decision, Gold, Redaction, Ruling, Setting
from prefdesk.records.types import Item
from prefdesk.records.verdict import Verdict
from prefdesk.study.study import Study


def decide(study: Study, decisions: Iterable[Decision]) -> list[Id]:
    """Record decisions, each superseding those on its subject. Returns those that changed anything.

    Their times keep their order whatever the clock says: of two rulings that overlap, the later prevails.
    """
    with study.change():
        rulings, stamped = study.rulings, list[Decision]()
        moment = max(now_ms(), 1 + max((each.time for each in rulings.history.values()), default=0))
        distinct = {(each.kind, each.subject): each for each in decisions}.values()
        for decision in distinct:
            _check(study, decision)
            heads = rulings.heads(decision)
            repeats = [_substance(rulings.history[head]) for head in heads] == [_substance(decision)]
            if not repeats or (len(distinct) == 1 and _is_overruled(study, decision)):
                stamped.append(replace(decision, time=moment + len(stamped), supersedes=tuple(sorted(heads))))
        study.add_decisions(stamped)
    return [record_id(decision) for decision in stamped]


def undo(study: Study, decision: Id, *, reason: str = "", who: str = "") -> None:
    """Go back to what held before a decision: the one that it superseded, or none."""
    made = study.rulings.history[decision]
    if isinstance(made, Redaction):
        raise InputError("A redaction cannot be undone: what it erased is gone.")
    if decision not in study.rulings.heads(made):
        raise InputError(f"The decision {short(decision)} has been superseded. Undo the later one instead.")
    earlier = [each for id_, each in study.rulings.history.items() if id_ in made.supersedes]
    decide(study, [earlier[-1] if earlier else replace(made, undone=True, reason=reason, who=who)])


def lift(study: Study, decisions: Iterable[Decision], *, reason: str = "", who: str = "") -> list[Id]:
    """End decisions that are in force, and leave their subjects with none."""
    return decide(study, [replace(each, undone=True, reason=reason, who=who) for each in decisions])


def set_setting(study: Study, name: str, value: object) -> None:
    """Keep any JSON value under a name, for `study.rulings.setting` to read."""
    decide(study, [Setting(target=name, value=msgspec.json.encode(value, order="sorted").decode())])


def join_annotators(study: Study, annotator: Key, same_as: Key, *, reason: str = "", who: str = "") -> None:
    """Count two spellings as one person, who goes by the second."""
    person, other = study.rulings.person(annotator), study.rulings.person(same_as)
    if person == other:
        raise InputError(
            f"{study.name_of(annotator)} and {study.name_of(same_as)} already count as one person."
        )
    if study.rulings.withdrawn & {person, other}:
        raise InputError(
            "One of the two has withdrawn.", Remedy("To withdraw the other spelling too", command="redact")
        )
    decide(study, [Alias(target=person, same_as=other, reason=reason, who=who)])


def part_annotator(study: Study, annotator: Key, *, reason: str = "", who: str = "") -> None:
    """Count a spelling as a person of their own again."""
    aliases = [alias for alias in study.rulings.in_force(Alias).values() if alias.target == annotator]
    if not lift(study, aliases, reason=reason, who=who):
        raise InputError(f"{study.name_of(annotator)} is not an alias of anyone.")


def _check(study: Study, decision: Decision) -> None:
    if isinstance(decision, Ruling):
        responses = len(study.pack.get(decision.target, Item).responses)
        misfit = "it gives no answer" if decision.verdict == Verdict() else decision.verdict.misfit(responses)
        if misfit:
            raise InputError(f"That answer does not fit the item {short(decision.target)}: {misfit}.")


def _is_overruled(study: Study, decision: Decision) -> bool:
    if not isinstance(decision, Ruling):
        return False
    from prefdesk.study.tables.core import tables_about

    tables = tables_about(study, [decision.target])
    ruled = tables.gold if isinstance(decision, Gold) else tables.adjudications
    own = next((each for each in ruled if each.ruling.target == decision.target), None)
    return own is not None and any(each.overrules(own) for each in ruled)


def _substance(decision: Decision) -> Decision:
    return replace(decision, time=0, supersedes=())
