"""Exporting a study: one unsplit file, or a folder of splits with its data card."""

import os
from pathlib import Path
from typing import get_args

import msgspec
import polars as pl
from msgspec.structs import replace

from prefdesk.errors import Advice, InputError, Remedy
from prefdesk.files import StrPath, written_beside
from prefdesk.options.exports import STRING_FORMATS, Container, ExportOptions
from prefdesk.progress import Progress, silent
from prefdesk.release.blocks import Block, read_blocks
from prefdesk.release.destination import DATABASE_SUFFIXES, hashes_in, require_replaceable, staged
from prefdesk.release.formats.catalog import FORMATS, llamafactory_entries, require_fit
from prefdesk.release.formats.messages import json_text
from prefdesk.release.formats.rows import RowBuilder
from prefdesk.release.formats.writers import DataFile, frame_of, write_file
from prefdesk.release.history import record_release, released_hashes
from prefdesk.release.select.counts import Counts
from prefdesk.release.select.selection import Selection, Selector, release_records
from prefdesk.release.select.splits import SPLIT
from prefdesk.study.study import Study

_SUFFIXES: dict[str, Container] = {f".{name}": name for name in get_args(Container)}
_SUFFIXES |= dict.fromkeys(DATABASE_SUFFIXES, "sqlite")
_NO_GATES = Advice(
    "The gates before training were not run for one file.", Remedy("To run them", "--check", "report")
)
_NOT_RECORDED = (
    "The pack cannot be written to (it is read-only, or in use), so this release was not recorded: "
    "it cannot be traced, and does not fix the splits of later ones."
)


class Exported(msgspec.Struct, frozen=True):
    out: Path
    format: str
    method: str
    digest: str
    release: int | None
    """The number under which the pack recorded it; None where it could not."""
    counts: Counts
    files: list[DataFile]
    notes: list[str]


def export(
    study: Study,
    out: StrPath,
    options: ExportOptions | None = None,
    *,
    container: Container | None = None,
    overwrite: bool = False,
    dry_run: bool = False,
    progress: Progress = silent,
) -> Exported:
    """Write a release and record it in the pack. A name that ends in a container's suffix is one file."""
    options, container, is_file = fitted_to(out, options or ExportOptions(), container)
    selection = Selector(study, progress).select(options)
    selection.require_releasable()
    planned = Exported(
        Path(out),
        options.format,
        selection.method,
        selection.digest,
        None,
        selection.counts,
        [],
        selection.notes,
    )
    if dry_run:
        return planned
    write = _write_file if is_file else _write_folder
    files, hashes, notes = write(selection, Path(out), container, overwrite)
    if release := record_release(study, *release_records([selection], hashes)):
        return replace(planned, release=release.number, files=files, notes=[*planned.notes, *notes])
    return replace(planned, files=files, notes=[*planned.notes, *notes, _NOT_RECORDED])


def rows_frame(study: Study, options: ExportOptions, progress: Progress = silent) -> pl.DataFrame:
    """The rows that a folder would hold, each with its `split`. What has no fixed type is JSON text."""
    if options.format == "sqlite":
        raise InputError("sqlite is a database of several tables, and has no rows of its own.")
    selection = Selector(study, progress).select(options)
    selection.require_releasable()
    builder, frames = RowBuilder(selection, uniform=True), []

    def read(block: Block) -> None:
        for split, cells in builder.cells(block).items():
            rows = frame_of(cells, builder.columns).collect().rename({"split": "extra_split"}, strict=False)
            frames.append(rows.with_columns(split=pl.lit(split)))

    read_blocks(selection.tables, selection.items["item"], "Making rows", [read])
    return pl.concat(frames).sort(pl.col("split").cast(SPLIT), maintain_order=True)


def fitted_to(
    out: StrPath, options: ExportOptions, container: Container | None = None
) -> tuple[ExportOptions, Container, bool]:
    """The options that an export to `out` really uses, its container, and whether it is one file."""
    path = Path(out)
    if container is not None and container not in get_args(Container):
        raise InputError(f"{container!r} is no kind of file. The rows to write are given as the format.")
    if os.fspath(out) in ("", "-"):
        raise InputError("An export goes into a file or a folder. Give its name.")
    suffix = path.suffix.lower()
    is_file = suffix[1:].isalpha() and not path.is_dir() and not os.fspath(out).endswith(("/", os.sep))
    if is_file:
        if suffix not in _SUFFIXES:
            raise InputError(
                f"{path} ends in {suffix}, and an export is .jsonl, .parquet or .csv, or .db for sqlite. "
                "For a folder, end the name with a slash."
            )
        if container not in (None, _SUFFIXES[suffix]):
            raise InputError(
                f"{path} ends in {suffix}, but {container} was asked for. Change one of the two."
            )
        if options.by_source or options.resplit or options.shares not in (None, ExportOptions().shares):
            raise InputError(f"{path} is one file, which has no splits. Name a folder to get them.")
        if _SUFFIXES[suffix] == "sqlite" != options.format:
            raise InputError(f"{path} is a database.", Remedy("To export one", "--format", value="sqlite"))
        options, container = replace(options, shares=None), _SUFFIXES[suffix]
    elif options.format == "sqlite":
        raise InputError(f"A database is one file. Give it a name such as {path.name or 'study'}.db.")
    container = container or FORMATS[options.format].containers[0]
    require_fit(options.format, container)
    if container == "csv" and options.format in STRING_FORMATS:
        options = replace(options, strings=True)
    return options, container, is_file


_Written = tuple[list[DataFile], dict[str, str], list[str]]


def _write_file(selection: Selection, path: Path, container: Container, overwrite: bool) -> _Written:
    with written_beside(path) as partial:
        if container == "sqlite":
            from prefdesk.release.formats.database import write_database

            file = write_database(selection, partial, path.name)
        else:
            file = write_file(selection, partial, path.name, container)
        require_replaceable(path, file.sha256, released_hashes(selection.tables.study), overwrite)
    notes: list[str] = [] if container == "sqlite" else [_NO_GATES]
    if selection.options.format == "llamafactory":
        entry = json_text(llamafactory_entries(selection, {path.stem: path.name}))[1:-1]
        notes.append(f"Add this to LLaMA-Factory's dataset_info.json: {entry}")
    return [file], {file.path: file.sha256}, notes


def _write_folder(selection: Selection, folder: Path, container: Container, overwrite: bool) -> _Written:
    from prefdesk.release.publish.folder import write_folder

    with staged(selection.tables.study, folder, overwrite) as stage:
        files, notes = write_folder(selection, stage, container)
        return files, hashes_in(stage), notes
