"""The releases that a pack remembers: adding one, and the splits and files of the earlier ones."""

from collections.abc import Iterable

import msgspec
from msgspec.structs import replace

from prefdesk.errors import DamagedPackError, PackError
from prefdesk.options.exports import SPLITS
from prefdesk.records.base import Id
from prefdesk.records.types import Release, ReleasePart
from prefdesk.study.study import Study


class _Splitting(msgspec.Struct):
    resplit: bool = False


def releases(study: Study) -> list[Release]:
    """The oldest first."""
    return sorted(study.all(Release).values(), key=lambda release: release.number)


def released_hashes(study: Study) -> set[str]:
    """The SHA-256 of every file that a recorded release wrote."""
    return {digest for release in releases(study) for _, digest in release.files}


def released_splits(study: Study) -> dict[Id, str]:
    """The split in which each item went out first, since the splits were last drawn afresh."""
    pinned: dict[Id, str] = {}
    for part_id in dict.fromkeys(part for release in _since_resplit(study) for part in release.parts):
        part = study.pack.get(part_id, ReleasePart)
        for item in part.items if part.split in SPLITS else ():
            pinned.setdefault(item, part.split)
    return pinned


def record_release(study: Study, release: Release, parts: Iterable[ReleasePart]) -> Release | None:
    """Add a release to its pack, unless the same one is there. None if the pack cannot be written to."""
    for earlier in _since_resplit(study):
        if replace(earlier, number=0) == release:
            return earlier
    try:
        with study.change():
            release = replace(release, number=1 + max((each.number for each in releases(study)), default=0))
            # None of the study's views depends on releases, so they are kept.
            study.pack.add([*parts, release])
    except DamagedPackError:
        raise
    except PackError:
        return None
    return release


def _since_resplit(study: Study) -> list[Release]:
    recent: list[Release] = []
    for release in releases(study):
        try:
            asked = msgspec.json.decode(release.options, type=dict[str, _Splitting])
        except (msgspec.DecodeError, RecursionError) as error:
            raise study.pack.damaged(f"the options of release {release.number} cannot be read") from error
        recent = [release] if any(options.resplit for options in asked.values()) else [*recent, release]
    return recent
