"""Erasing records, and keeping out the names and notes of people who have withdrawn."""

from collections.abc import Collection, Iterable

from msgspec.structs import replace

from prefdesk.records.base import Id, Key
from prefdesk.records.decisions import Redaction
from prefdesk.records.parts import in_parts
from prefdesk.records.types import Annotator, Judgment
from prefdesk.study.study import Study


def keep_withdrawn_out(study: Study) -> None:
    """Erase the names and notes that have just arrived for people who withdrew. Call it before committing."""
    withdrawn = study.rulings.withdrawn
    if withdrawn and (late := study.pack.holds(names_and_notes(study, withdrawn), erased=False)):
        erase(study, sorted(late), Redaction(target="", records=(), reason="The annotator had withdrawn."))


def erase(study: Study, records: Iterable[Id], redaction: Redaction) -> None:
    ids = tuple(records)
    study.pack.erase(ids)
    study.add(replace(redaction, records=part) for part in list(in_parts(ids)) or [()])
    study.forget()


def names_and_notes(study: Study, people: Collection[Key]) -> list[Id]:
    person = study.rulings.person
    names = [id_ for id_, known in study.pack.read(Annotator) if person(known.key) in people]
    sittings = {id_ for id_, sitting in study.sittings.items() if person(sitting.annotator) in people}
    return names + [
        each.note for _, each in study.pack.read(Judgment) if each.note and each.sitting in sittings
    ]
