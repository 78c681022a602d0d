"""Checking a release folder against its manifest, and its rows against a pack."""

import csv
from collections.abc import Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

import msgspec
from msgspec import Struct

from prefdesk.errors import InputError, PackError
from prefdesk.files import StrPath
from prefdesk.options.exports import UNSPLIT, Container, ExportOptions
from prefdesk.pack.verify import require_whole
from prefdesk.progress import Progress, silent
from prefdesk.records.codec import MAX_RECORD_BYTES, short
from prefdesk.records.types import ReleasePart
from prefdesk.release.formats.writers import ROWS_PER_GROUP, file_hash, write_splits
from prefdesk.release.history import released_splits, releases
from prefdesk.release.publish.manifest import MANIFEST, PUBLIC_PACK, Manifest, read_manifest
from prefdesk.release.select.selection import Selector
from prefdesk.study.study import Study


class FolderCheck(Struct, frozen=True):
    ok: bool
    files: int
    rows: int
    digest: str
    """Of the lead's pack, as the manifest gives it."""
    recomputed: bool
    """Whether the rows were made again from a pack and compared."""
    problems: list[str]


def check_folder(folder: StrPath, pack: StrPath | None = None, progress: Progress = silent) -> FolderCheck:
    """`pack` is the lead's own. A pseudonymised pack in the folder is always used."""
    folder = Path(folder)
    manifest = read_manifest(folder)
    problems, recomputed = list(_file_problems(folder, manifest, progress)), False
    if not problems and PUBLIC_PACK in manifest.files:
        problems, recomputed = _public_pack_problems(folder, manifest, progress), True
    if not problems and pack is not None:
        with Study.open(pack) as study:
            problems, options = _recorded_in(study, folder, manifest)
            if options:
                problems, recomputed = list(_row_problems(study, folder, manifest, options, progress)), True
    rows = sum(file.rows for file in manifest.files.values())
    return FolderCheck(not problems, len(manifest.paths), rows, manifest.digest, recomputed, problems)


def _file_problems(folder: Path, manifest: Manifest, progress: Progress) -> Iterator[str]:
    for done, (name, file) in enumerate(manifest.files.items()):
        progress("Checking files", done, len(manifest.files))
        if not (folder / name).is_file():
            yield f"{name} is missing"
        elif (folder / name).stat().st_size != file.bytes or file_hash(folder / name) != file.sha256:
            yield f"{name} has been changed"
    # A licence or a script beside the card is harmless. A file among the rows could be read with them.
    for name, suffix in sorted({(file.format, Path(path).suffix) for path, file in manifest.files.items()}):
        for path in sorted(folder.glob(f"{name}/*{suffix}")) if name in manifest.options else ():
            if f"{name}/{path.name}" not in manifest.files:
                yield f"{name}/{path.name} is not part of the release"


def _public_pack_problems(folder: Path, manifest: Manifest, progress: Progress) -> list[str]:
    try:
        with Study.open(folder / PUBLIC_PACK) as study:
            require_whole(study.pack, progress)
            rows = tuple((name, file.sha256) for name, file in sorted(manifest.files.items()) if file.format)
            if not any((each.digest, each.files) == (manifest.digest, rows) for each in releases(study)):
                return [f"{PUBLIC_PACK} records other files than {MANIFEST} lists"]
            return list(_row_problems(study, folder, manifest, manifest.options, progress))
    except (InputError, PackError) as error:
        return [str(error)]


def _recorded_in(
    study: Study, folder: Path, manifest: Manifest
) -> tuple[list[str], dict[str, ExportOptions]]:
    """What speaks against this being the pack's release, and its options if the pack can still repeat it."""
    entry = (MANIFEST, file_hash(folder / MANIFEST))
    release = next((each for each in releases(study) if entry in each.files), None)
    unchanged = study.digest == manifest.digest
    if release is None:
        # A dry run leaves no record.
        if unchanged and PUBLIC_PACK in manifest.files:
            return [], {} if manifest.abridged else manifest.options
        digests = f"the release is from {short(manifest.digest)}, and the pack is {short(study.digest)}"
        return [f"{study.pack.path} has no record of these files ({digests})"], {}
    pinned, parts = released_splits(study), study.pack.get_many(release.parts, ReleasePart).values()
    same_splits = all(part.split in (UNSPLIT, pinned.get(item)) for part in parts for item in part.items)
    options = msgspec.json.decode(release.options, type=dict[str, ExportOptions])
    return [], options if unchanged and same_splits else {}


def _row_problems(
    study: Study, folder: Path, manifest: Manifest, options: Mapping[str, ExportOptions], progress: Progress
) -> Iterator[str]:
    selector = Selector(study, progress)
    unmade = {name: file for name, file in manifest.files.items() if file.format}
    container = cast(Container, Path(min(unmade, default="rows.parquet")).suffix[1:])
    with TemporaryDirectory(prefix="prefdesk-") as scratch:
        for made in write_splits([*map(selector.select, options.values())], Path(scratch), container):
            listed = unmade.pop(made.path, None)
            if listed is None:
                yield f"{study.pack.path.name} also gives {made.path}, which the release lacks"
            elif listed.rows != made.rows or not (
                listed.sha256 == made.sha256 or _same_rows(folder / made.path, Path(scratch, made.path))
            ):
                yield f"{made.path} differs from the rows that {study.pack.path.name} gives"
    yield from (f"{study.pack.path.name} gives no rows for {name}" for name in unmade)


def _same_rows(released: Path, made: Path) -> bool:
    """A later prefdesk may add columns, and Parquet names the version of the library that wrote it."""
    import pyarrow

    try:
        return all(old.items() <= new.items() for old, new in zip(_rows(released), _rows(made), strict=True))
    except (pyarrow.ArrowException, csv.Error, ValueError, OSError):
        return False


def _rows(path: Path) -> Iterator[dict[str, object]]:
    import pyarrow.parquet

    if path.suffix == ".parquet":
        with pyarrow.parquet.ParquetFile(path) as file:
            yield from (row for batch in file.iter_batches(ROWS_PER_GROUP) for row in batch.to_pylist())
        return
    csv.field_size_limit(2 * MAX_RECORD_BYTES)
    with path.open(encoding="utf-8-sig", newline="") as lines:
        decode = msgspec.json.Decoder(dict[str, object]).decode
        yield from csv.DictReader(lines) if path.suffix == ".csv" else map(decode, lines)
