"""From what the lead gives to a pack, a local file, a dataset on the Hub or rows in memory."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeAlias, TypeGuard, cast

from prefdesk.errors import InputError
from prefdesk.files import StrPath
from prefdesk.intake.read.frames import InMemory, memory_table
from prefdesk.intake.read.tables import DATA_SUFFIX, Table, open_table
from prefdesk.options.imports import ImportOptions
from prefdesk.progress import Progress, silent

Importable: TypeAlias = StrPath | InMemory
"""A path, a Hub dataset's name, a polars or pandas DataFrame, a `datasets.Dataset` or a list of dicts."""

_HUB_PREFIX = re.compile(r"^hf:(//datasets/)?")


def each_source(given: Importable | Sequence[Importable]) -> list[Importable]:
    """A list of dicts is one table, and any other list is several sources."""
    if not isinstance(given, list | tuple) or any(isinstance(each, Mapping) for each in given):
        return [cast(Importable, given)]
    if not given:
        raise InputError("The list is empty, so there is nothing to import.")
    return list(given)


def is_path(source: object) -> TypeGuard[StrPath]:
    return isinstance(source, str | os.PathLike)


def is_pack(source: object) -> TypeGuard[StrPath]:
    if not is_path(source):
        return False
    path = Path(source)
    if path.suffix.lower() == ".prefpack":
        return True
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(15) == b"SQLite format 3"
    return False


def table_of(
    source: Importable, options: ImportOptions, progress: Progress = silent, number: int = 0
) -> Table:
    """A text such as `owner/name` is a dataset on the Hub, unless it could be a mistyped path."""
    if not is_path(source):
        return memory_table(source, number)
    if isinstance(source, str) and (_HUB_PREFIX.match(source) or _is_dataset_name(source)):
        from prefdesk.intake.read.hub import dataset_table

        return dataset_table(_HUB_PREFIX.sub("", source), options, progress)
    return open_table(Path(source), options, progress)


def _is_dataset_name(text: str) -> bool:
    found = re.fullmatch(r"([\w-]+)/[\w.-]+", text, re.ASCII)
    return bool(found and not Path(found[1]).exists() and not DATA_SUFFIX.search(text))
