"""The people whom a round names, and those who get no more work."""

from collections.abc import Iterator, Sequence

from prefdesk.errors import InputError
from prefdesk.records.base import Key
from prefdesk.records.types import Annotator, annotator_named, folded
from prefdesk.reporting.sections.gold import qualifications
from prefdesk.study.study import Study
from prefdesk.study.tables.core import Tables

MAX_NAME_LENGTH = 80


def people_named(study: Study, names: Sequence[str]) -> dict[Key, Annotator]:
    """The annotators behind these names, by person. A name that the pack does not know is a new person."""
    known = {folded(study.name_of(key)): annotator for key, annotator in study.annotators.items()}
    barred = barred_people(study)
    people: dict[Key, Annotator] = {}
    for name in names:
        if not 0 < len(name.strip()) <= MAX_NAME_LENGTH or any(letter < " " for letter in name.strip()):
            raise InputError(f"{name!r} is no name: give 1 to {MAX_NAME_LENGTH} characters on one line.")
        annotator = known.get(folded(name)) or annotator_named(name)
        person = study.rulings.person(annotator.key)
        if person in barred:
            raise InputError(f"{name} {barred[person]}, so their votes would not count. Leave them out.")
        if person in people:
            raise InputError(f"{people[person].name} and {name} are one person. Name them once.")
        people[person] = annotator
    return people


def barred_people(study: Study) -> dict[Key, str]:
    """Those who get no more work, and why."""
    rulings = study.rulings
    excluded = dict.fromkeys(map(rulings.person, rulings.excluded("annotator")), "is excluded")
    return excluded | dict.fromkeys(rulings.withdrawn, "has withdrawn")


def unqualified(tables: Tables, people: Sequence[Key]) -> Iterator[str]:
    """A note on each of these people who has not passed their latest qualification round."""
    if not any(plan.pass_percent for plan in tables.study.plans.values()):
        return
    latest = {each.annotator: each for each in sorted(qualifications(tables), key=lambda each: each.round)}
    for person in people:
        if (last := latest.get(tables.study.name_of(person))) and last.result != "passed":
            yield (
                f"{last.annotator} {'failed' if last.result == 'failed' else 'has not finished'} the "
                f"qualification in round {last.round}, and gets work all the same."
            )
