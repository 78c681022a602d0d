"""Presets, rubric files, and the versions of a study's rubric."""

from pathlib import Path

from msgspec.structs import replace

from prefdesk.errors import InputError, Remedy
from prefdesk.files import StrPath
from prefdesk.records.base import Id
from prefdesk.records.codec import record_id
from prefdesk.records.rubric import Rubric
from prefdesk.records.rubric_text import MAX_RUBRIC_CHARACTERS, parse_rubric
from prefdesk.study.study import Study
from prefdesk.wording import listed

PRESETS = ("default", "helpsteer", "instructgpt", "arena", "thumbs")


def rubric_source(name_or_file: StrPath) -> str:
    """The TOML text of a preset or a file."""
    name = str(name_or_file).lower()
    path = Path(__file__).with_name("presets") / f"{name}.toml" if name in PRESETS else Path(name_or_file)
    if not path.is_file():
        raise InputError(f"{name_or_file} is neither a rubric file nor a preset ({listed(PRESETS)}).")
    try:
        with path.open(encoding="utf-8-sig") as file:
            return file.read(MAX_RUBRIC_CHARACTERS + 1)
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8, which TOML requires. Save it as UTF-8.") from error


def load_rubric(name_or_file: StrPath) -> Rubric:
    return parse_rubric(rubric_source(name_or_file), str(name_or_file))


def latest_rubrics(study: Study) -> list[Id]:
    """The versions that no other revises. There are several after adopting a pack with another rubric."""
    revised = {earlier for rubric in study.rubrics.values() for earlier in rubric.revises}
    return [id_ for id_ in study.rubrics if id_ not in revised]


def current_rubric(study: Study) -> Id:
    """The rubric for new work."""
    latest = latest_rubrics(study)
    if len(latest) != 1:
        titles = listed(study.rubrics[id_].title for id_ in latest) or "none"
        raise InputError(
            f"{study.pack.path} needs one current rubric, and has these: {titles}.",
            Remedy("To choose one", command="rubric", value="add PACK NAME_OR_FILE"),
        )
    return latest[0]


def add_rubric(study: Study, rubric: Rubric) -> Id:
    """Make a rubric the current one, as a new version unless it already is."""
    with study.change():
        latest = latest_rubrics(study)
        unversioned = replace(rubric, version=1, revises=())
        if len(latest) == 1 and replace(study.rubrics[latest[0]], version=1, revises=()) == unversioned:
            return latest[0]
        version = 1 + max((study.rubrics[id_].version for id_ in latest), default=0)
        added = replace(rubric, version=version, revises=tuple(sorted(latest)))
        study.add([added])
    return record_id(added)


def rubric_version(study: Study, version: int | None = None) -> Rubric:
    """One version by its number, or the latest."""
    found = [rubric for rubric in study.rubrics.values() if version in (None, rubric.version)]
    if not found:
        titles = listed(rubric.title for rubric in study.rubrics.values()) or "none"
        raise InputError(f"{study.pack.path} has no such rubric. It has: {titles}.")
    return found[-1]
