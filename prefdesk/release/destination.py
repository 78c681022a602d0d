"""Puts a release's files in place without destroying any that prefdesk did not write."""

import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from prefdesk.errors import InputError, Remedy
from prefdesk.pack.database import APPLICATION_ID
from prefdesk.release.formats.writers import file_hash
from prefdesk.release.history import released_hashes
from prefdesk.release.publish.manifest import MANIFEST, read_manifest
from prefdesk.study.study import Study
from prefdesk.wording import listed

DATABASE_SUFFIXES = (".db", ".sqlite")
_SQLITE, _HEADER_BYTES = b"SQLite format 3\0", 100
_OVERWRITE = Remedy("Choose another name. Or, to replace it", "--overwrite")


def require_replaceable(path: Path, new_hash: str, ours: Collection[str], overwrite: bool) -> None:
    """`ours` holds the hashes of the files that the pack's releases wrote."""
    if not path.exists():
        return
    if not path.is_file():
        raise InputError(f"{path} is not an ordinary file. Choose another name.")
    with path.open("rb") as file:
        start = file.read(_HEADER_BYTES)
    if not start or (old_hash := file_hash(path)) == new_hash or old_hash in ours:
        return
    if start.startswith(_SQLITE) and (
        int.from_bytes(start[68:72]) == APPLICATION_ID or path.suffix.lower() not in DATABASE_SUFFIXES
    ):
        raise InputError(
            f"{path} is a pack or another database, which no export replaces. Choose another name."
        )
    if not overwrite:
        raise InputError(f"{path} exists, and is not an unchanged export of this pack.", _OVERWRITE)


def hashes_in(folder: Path) -> dict[str, str]:
    """The SHA-256 of each file of a release that has just been written, by its path within the folder."""
    listed = {name: file.sha256 for name, file in read_manifest(folder).files.items()}
    return dict(sorted((listed | {MANIFEST: file_hash(folder / MANIFEST)}).items()))


@contextmanager
def staged(study: Study, folder: Path, overwrite: bool = False) -> Iterator[Path]:
    """An empty folder to fill. If the block succeeds, its files move into `folder`, and our stale ones go."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, not a folder. Choose another name.")
    created = not folder.exists()
    stage = folder / f".{os.urandom(6).hex()}.partial"
    try:
        stage.mkdir(parents=True)
        yield stage
        _move_in(study, stage, folder, overwrite)
    except OSError as error:
        raise InputError(f"Cannot write into {folder}: {error.strerror or error}.") from error
    finally:
        shutil.rmtree(stage, ignore_errors=True)
        if created:
            with suppress(OSError):
                folder.rmdir()


def _move_in(study: Study, stage: Path, folder: Path, overwrite: bool) -> None:
    new = hashes_in(stage)
    ours = released_hashes(study)
    earlier = _earlier_release(study, folder, new, ours, overwrite)
    for name, digest in new.items():
        if name not in earlier:
            require_replaceable(folder / name, digest, ours, overwrite)
    for name in new:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
    # The manifest goes last, so that a folder that was left half done does not pass for whole.
    for name in sorted(new, key=MANIFEST.__eq__):
        (stage / name).replace(folder / name)
    for name in earlier - new.keys():
        (folder / name).unlink()
        with suppress(OSError):
            (folder / name).parent.rmdir()


def _earlier_release(
    study: Study, folder: Path, new: Collection[str], ours: Collection[str], overwrite: bool
) -> set[str]:
    """The unchanged files of the release that is in the folder, if the new one may take its place."""
    try:
        manifest = read_manifest(folder)
    except InputError:
        return set()
    same_study = manifest.digest == study.digest or file_hash(folder / MANIFEST) in ours
    lost = sorted(name for name in manifest.options if not any(path.startswith(f"{name}/") for path in new))
    if not overwrite and (lost or not same_study):
        what = f"a release of {listed(lost)}" if same_study else "a release that this pack has no record of"
        raise InputError(f"{folder} holds {what}.", _OVERWRITE)
    present = (name for name in manifest.files if (folder / name).is_file())
    return {MANIFEST, *(name for name in present if file_hash(folder / name) == manifest.files[name].sha256)}
