"""From what a person types to the annotator, delivery or decision that they mean."""

from collections.abc import Collection, Iterable
from typing import TypeVar

from prefdesk.errors import InputError, Remedy
from prefdesk.records.base import Id, Key
from prefdesk.records.types import folded
from prefdesk.study.study import Study
from prefdesk.wording import listed

T = TypeVar("T")

SHORTEST_PREFIX = 6


def with_prefix(ids: Iterable[Id], typed: str) -> set[Id]:
    prefix = folded(typed)
    return {id_ for id_ in ids if id_.startswith(prefix)} if len(prefix) >= SHORTEST_PREFIX else set()


def find_annotator(study: Study, typed: str) -> Key:
    """An annotator by name, or by `name (vendor)` where two vendors use the name."""
    wanted = folded(typed)
    found = {key for key in study.annotators if folded(study.name_of(key)) == wanted}
    found = found or {key for key, known in study.annotators.items() if folded(known.name) == wanted}
    hint = f"The pack knows {listed(sorted(map(study.name_of, study.annotators))) or 'no one yet'}."
    return the_one(found, "annotator", typed, sorted(map(study.name_of, found)), hint)


def delivery_name(study: Study, delivery: Id) -> str:
    """The name that the lead gave, or else who sent it and the start of its hash."""
    record = study.deliveries.all[delivery]
    given = study.rulings.setting(f"name:{delivery}", str, "")
    return given or f"{delivery_sender(study, delivery) or 'file'}-{record.file[:8]}"


def delivery_sender(study: Study, delivery: Id) -> str:
    """The vendor, or the annotator and round of the assignment that it answers; else empty."""
    record = study.deliveries.all[delivery]
    return record.vendor or _assignment_name(study, record.assignment)


def _assignment_name(study: Study, id_: Id) -> str:
    if not id_:
        return ""
    annotator, number = study.assignments[id_].annotator, study.assignments[id_].round
    return f"{study.name_of(annotator) if annotator else 'open'}-round{number}"


def find_deliveries(study: Study, typed: str) -> list[Id]:
    """One delivery by name or hash, or all those of a vendor, an annotator or `ana-round1`."""

    def answers_to(id_: Id) -> bool:
        record = study.deliveries.all[id_]
        issued = _assignment_name(study, record.assignment)
        names = {delivery_name(study, id_), record.vendor, issued, issued.rpartition("-round")[0]} - {""}
        return wanted in map(folded, names) or bool(with_prefix((id_, record.file), wanted))

    wanted = folded(typed).removesuffix(".prefpack")
    if found := [id_ for id_ in study.deliveries.all if answers_to(id_)]:
        return found
    names = listed(delivery_name(study, id_) for id_ in study.deliveries.all) or "none yet"
    raise InputError(f"No delivery is called {typed!r}. The pack has {names}.")


def find_decision(study: Study, typed: str) -> Id:
    found = with_prefix(study.rulings.history, typed)
    return the_one(
        found, "decision", typed, sorted(found), Remedy("To list them", command="undo", value="PACK")
    )


def find_delivery(study: Study, typed: str) -> Id:
    found = find_deliveries(study, typed)
    return the_one(found, "delivery", typed, [delivery_name(study, id_) for id_ in found], "")


def the_one(found: Collection[T], noun: str, typed: str, names: list[str], hint: str | Remedy) -> T:
    if not found:
        cause = f"No {noun} is called {typed!r}."
        raise InputError(cause, hint) if isinstance(hint, Remedy) else InputError(f"{cause} {hint}")
    if len(found) > 1:
        raise InputError(f"{typed!r} could be more than one {noun}: {listed(names)}. Name one of them.")
    return next(iter(found))
