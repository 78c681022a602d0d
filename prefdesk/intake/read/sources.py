"""From what the lead names to a pack, a local table or a dataset on the Hub."""

import re
from contextlib import suppress
from pathlib import Path

from prefdesk.files import StrPath
from prefdesk.intake.read.tables import Table, open_table
from prefdesk.options.imports import ImportOptions
from prefdesk.progress import Progress, silent

DATA_SUFFIX = re.compile(r"\.(jsonl?|ndjson|csv|tsv|xlsx?|parquet)(\.gz|\.zst)?$", re.IGNORECASE)
_HUB_PREFIX = re.compile(r"^hf:(//datasets/)?")


def is_pack(source: StrPath) -> bool:
    path = Path(source)
    if path.suffix.lower() == ".prefpack":
        return True
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(15) == b"SQLite format 3"
    return False


def table_of(source: StrPath, options: ImportOptions, progress: Progress = silent) -> Table:
    """A text such as `owner/name` is a dataset on the Hub, unless it could be a mistyped path."""
    if isinstance(source, str) and (_HUB_PREFIX.match(source) or _is_dataset_name(source)):
        from prefdesk.intake.read.hub import dataset_table

        return dataset_table(_HUB_PREFIX.sub("", source), options, progress)
    return open_table(Path(source), options, progress)


def _is_dataset_name(text: str) -> bool:
    found = re.fullmatch(r"([\w-]+)/[\w.-]+", text, re.ASCII)
    return bool(found and not Path(found[1]).exists() and not DATA_SUFFIX.search(text))
