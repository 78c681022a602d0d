"""What the lead can say about the files that come in."""

from collections.abc import Mapping
from os import PathLike
from typing import Annotated, Any, Literal

from msgspec import Struct

from prefdesk.options.kinds import (
    EMPTY,
    Converted,
    Meanings,
    NamedValues,
    Number,
    OneOf,
    OptionError,
    Pairs,
    Switch,
    Text,
    declared,
    read_fields,
)

_NO_TEXT: Any = ""
_ENCODINGS = {
    "cp1252": "Western European",
    "cp1250": "Central European",
    "cp1251": "Cyrillic",
    "cp1256": "Arabic",
    "cp932": "Japanese",
    "gb18030": "Chinese",
    "cp949": "Korean",
    "utf-8": "Unicode",
}


class ImportOptions(Struct, frozen=True, kw_only=True):
    """The options of `import` and `merge`, which docs/import.md explains."""

    maps: Annotated[
        Pairs, NamedValues("--map", "Columns", "Say which column fills a field.", metavar="FIELD=COLUMN")
    ] = EMPTY
    values: Annotated[
        Converted[str, str | Mapping[Any, str]],
        Meanings("--values", "Labels", "What each label means.", metavar="1=a,2=b,0=tie"),
    ] = _NO_TEXT
    scale: Annotated[
        str,
        Text(
            "--scale",
            "Likert scale",
            "A Likert scale, from 'a far better' to 'b far better'.",
            metavar="LOW..HIGH",
        ),
    ] = ""
    vendor: Annotated[
        str, Text("--vendor", "Vendor", "Who delivered it. Their mapping is remembered.", unset="Who sent it")
    ] = ""
    annotator: Annotated[
        str,
        Text("--annotator", "Judged by", "Who gave the labels that name no one.", unset="For unnamed labels"),
    ] = ""
    judge: Annotated[
        str,
        Text(
            "--judge",
            "Scores by",
            "The file holds this reward model's or LLM judge's scores, by item id.",
            unset="A reward model or LLM judge",
        ),
    ] = ""
    by: Annotated[
        Literal["person", "reference", "model"] | None,
        OneOf(
            "--by",
            "Label source",
            "The source of the labels.",
            choices={"person": "Annotators", "reference": "Reference labels", "model": "An LLM judge"},
            unset="Detect",
        ),
    ] = None
    as_shown: Annotated[
        bool,
        Switch(
            "--as-shown",
            "Annotators saw A on the left",
            "Annotators saw the responses in column order, so position bias can be measured.",
        ),
    ] = False
    dates: Annotated[
        str,
        OneOf(
            "--dates",
            "Dates",
            "How to read 01/02/2025.",
            choices={"day-first": "Day first", "month-first": "Month first"},
            unset="Detect",
        ),
    ] = ""
    encoding: Annotated[
        str,
        Text(
            "--encoding",
            "Encoding",
            "The encoding of a text file, if it is misread.",
            choices=_ENCODINGS,
            unset="Detect",
        ),
    ] = ""
    sheet: Annotated[
        str, Text("--sheet", "Sheet", "The sheet of a workbook that has several.", unset="Of a workbook")
    ] = ""
    split: Annotated[str, Text("--split", "", "The split of a Hub dataset that has several.")] = ""
    skip_bad: Annotated[
        bool, Switch("--skip-bad", "Skip bad rows", "Take the readable rows, and write the others out.")
    ] = False
    replace: Annotated[
        bool,
        Switch(
            "--replace",
            "Replace earlier deliveries",
            "The file corrects earlier deliveries, and takes their place.",
        ),
    ] = False
    withdraw_missing: Annotated[
        bool,
        Switch(
            "--withdraw-missing",
            "Withdraw the rows it lacks",
            "Replace earlier deliveries, even if the file only lacks rows.",
        ),
    ] = False
    keep_both: Annotated[
        bool,
        Switch(
            "--keep-both", "Keep earlier votes too", "The file corrects nothing: its votes are further ones."
        ),
    ] = False
    adopt: Annotated[
        bool,
        Switch("--adopt", "Adopt another study", "Take in another project's pack, with its items and votes."),
    ] = False
    with_decisions: Annotated[
        bool,
        Switch("--with-decisions", "Take a pack's decisions too", "Take that pack's gold and rulings too."),
    ] = False
    rubric: Annotated[
        Converted[str, str | PathLike[str]],
        Text("--rubric", "", "The rubric for new work.", metavar="NAME|FILE"),
    ] = _NO_TEXT
    name: Annotated[str, Text("--name", "", "A name to call the delivery by.")] = ""
    price: Annotated[
        float | None, Number("--price", "", "What was paid for the delivery.", metavar="AMOUNT")
    ] = None
    dry_run: Annotated[bool, Switch("--dry-run", "", "Show what would happen, and change nothing.")] = False

    def __post_init__(self) -> None:
        read_fields(self)
        option = declared(ImportOptions)
        if self.keep_both and (self.replace or self.withdraw_missing):
            replacing = option["replace" if self.replace else "withdraw_missing"]
            raise OptionError("Choose one of ", replacing, " and ", option["keep_both"], ".")


READING = ("maps", "values", "scale", "encoding", "sheet", "split", "dates", "skip_bad")
"""The options that say how to read a table, whatever it is read for."""
