"""What the lead can say about the files that come in."""

from msgspec import Struct

from prefdesk.records.types import Source


class ImportOptions(Struct, frozen=True, kw_only=True):
    """The options of `import` and `merge`, which docs/import.md explains. `maps` pairs field and column."""

    maps: tuple[tuple[str, str], ...] = ()
    values: str = ""
    scale: str = ""
    vendor: str = ""
    annotator: str = ""
    judge: str = ""
    by: Source | None = None
    as_shown: bool = False
    dates: str = ""
    encoding: str = ""
    sheet: str = ""
    split: str = ""
    skip_bad: bool = False
    replace: bool = False
    withdraw_missing: bool = False
    keep_both: bool = False
    adopt: bool = False
    with_decisions: bool = False
    rubric: str = ""
    name: str = ""
    price: float | None = None
    dry_run: bool = False
