"""The releases that a pack remembers: adding one, and the splits and files of the earlier ones."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from prefdesk.errors import DamagedPackError, PackError
from prefdesk.options.exports import SPLITS, UNSPLIT
from prefdesk.records.base import Id
from prefdesk.records.codec import canonical, record_id
from prefdesk.records.parts import in_parts
from prefdesk.records.types import Release, ReleasePart
from prefdesk.study.study import Study
from prefdesk.version import VERSION

if TYPE_CHECKING:
    from prefdesk.release.select.selection import Selection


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
    parts = dict.fromkeys(part for release in _since_resplit(study) for part in release.parts)
    pinned: dict[Id, str] = {}
    for part_id in reversed(parts):
        part = study.pack.get(part_id, ReleasePart)
        if part.split in SPLITS:
            pinned |= dict.fromkeys(part.items, part.split)
    return pinned


def release_records(
    selections: Sequence["Selection"], files: Mapping[str, str]
) -> tuple[Release, list[ReleasePart]]:
    """The records of a release that has no number yet. `files` maps each path to its SHA-256."""

    def items_in(split: str) -> list[Id]:
        return sorted({item for each in selections for item, its in each.items.items() if its == split})

    parts = [ReleasePart(split, run) for split in (*SPLITS, UNSPLIT) for run in in_parts(items_in(split))]
    release = Release(
        digest=selections[0].digest,
        options=canonical({each.options.format: each.options for each in selections}).decode(),
        counts=canonical({each.options.format: each.counts for each in selections}).decode(),
        files=tuple(sorted(files.items())),
        parts=tuple(map(record_id, parts)),
        app=VERSION,
        number=0,
        secret=selections[0].allowed.secret,
    )
    return release, parts


def record_release(
    selections: Sequence["Selection"],
    files: Mapping[str, str],
    *,
    repository: str = "",
    commit: str = "",
    tag: str = "",
) -> Release | None:
    """Add a release to its pack, unless the same one is there. None if the pack cannot be written to."""
    study = selections[0].study
    release, parts = release_records(selections, files)
    release = replace(release, repository=repository, commit=commit, tag=tag)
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
