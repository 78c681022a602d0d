"""The data card: what a release holds and how it was made, in six parts, with users' text kept as text."""

import re
from collections import Counter
from pathlib import Path

import jinja2
import polars as pl
from msgspec import Struct
from polars import col

from prefdesk.errors import InputError
from prefdesk.options.exports import Container
from prefdesk.records.base import Id
from prefdesk.records.types import SIMULATED, Generator, model_name
from prefdesk.release.formats import catalog
from prefdesk.release.publish.card_header import card_header, split_name
from prefdesk.release.publish.gates import Gate, coefficient, gates_of, percent
from prefdesk.release.publish.manifest import MANIFEST, PUBLIC_PACK
from prefdesk.release.publish.scope import Scope
from prefdesk.reporting.render import charts
from prefdesk.reporting.sections.outcomes import consensus_section
from prefdesk.study.tables.judgments import ANONYMOUS, STANDINGS
from prefdesk.study.tables.slices import STANDARD_SLICES
from prefdesk.study.tables.source import count_values
from prefdesk.study.tables.status import TERMS
from prefdesk.version import VERSION
from prefdesk.wording import counted, excerpt

NOT_STATED = "*Not stated.*"
MOST_ROWS = 15
_SLICES = (*STANDARD_SLICES, *TERMS)
# Middle tones, since the Hub shows one image on both its light and its dark page.
_INKS = charts.Colours("#7b828e", "#7b828e", "#7b828e40", "#5679e0", "#c47a16", "#d65454")
# What could start markup, HTML, maths, a template tag, a link or a list, or is invisible.
_ACTIVE = re.compile(
    r"[\\`*\[\]<>&|#~$@{}]|(?<![^\W_])_|_(?![^\W_])|:(?=[/\w])|(?<=[wW]{3})\.|^[-+=]|(?<=\d)[.)](?= )"
)
_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class Statement(Struct, frozen=True):
    """What only the lead can say of a release. What is left empty is marked as not stated."""

    repository: str = ""
    licence: str = ""
    intended_use: str = ""
    excluded_use: str = ""

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[a-z0-9.+_-]{0,60}", self.licence):
            raise InputError(
                f"{self.licence!r} is not the id of a licence, such as cc-by-4.0, apache-2.0 or mit."
            )


class Card(Struct, frozen=True):
    markdown: str
    charts: dict[str, str]
    """SVG text, by the path that the Markdown refers to."""


def assess(scope: Scope, statement: Statement, container: Container) -> tuple[list[Gate], Card]:
    """The gates and the card. The statistics behind them are then let go, since writing needs the room."""
    # This fit needs the most memory, so it goes before the other statistics hold any.
    _ = scope.bias
    gates = gates_of(scope)
    card = _card(scope, gates, statement, container)
    del scope.sample
    return gates, card


def _card(scope: Scope, gates: list[Gate], statement: Statement, container: Container) -> Card:
    scope.selector.progress("Writing the data card", 0, 0)
    name = statement.repository.rpartition("/")[2] or f"Preference data ({scope.main.options.format})"
    drawn = _charts(scope)
    panel, slices = panel_of(scope), _slices(scope)
    markdown = _template().render(
        header=card_header(scope, container, name=name, licence=statement.licence),
        name=name,
        statement=statement,
        container=container,
        scope=scope,
        main=scope.main,
        gates=gates,
        charts=drawn,
        panel=panel,
        rubrics=[
            scope.allowed.rubric(each) for id_, each in scope.study.rubrics.items() if id_ in panel.rubrics
        ],
        prompts=scope.tables.items["prompt"].gather(scope.row_items).n_unique(),
        slices=slices,
        unstated=[name for name in _SLICES if name not in slices],
        authors=_authors(scope),
        outcomes=consensus_section(scope.sample),
        pack=PUBLIC_PACK if statement.repository else "",
    )
    return Card(markdown, drawn)


def literal(text: str, most: int = 300) -> str:
    """Users' text on one line, in a form that no Markdown, HTML or template engine acts on."""
    line = _INVISIBLE.sub("\ufffd", excerpt(text, most))
    return _ACTIVE.sub(lambda found: f"&#{ord(found[0])};", line) or NOT_STATED


def fenced(text: str) -> str:
    fence = "`" * (1 + max(map(len, re.findall("`{2,}", text)), default=2))
    return f"{fence}text\n{text.strip()}\n{fence}"


def _template() -> jinja2.Template:
    environment = jinja2.Environment(trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined)
    environment.filters |= {
        "literal": literal,
        "fenced": fenced,
        "percent": percent,
        "coefficient": coefficient,
        "number": "{:,}".format,
        "share": "{:.1%}".format,
        "counted": counted,
        "split_name": split_name,
        "columns": catalog.columns,
        "type_name": _type_name,
        "model_name": model_name,
    }
    environment.globals |= {"NOT_STATED": NOT_STATED, "MOST_ROWS": MOST_ROWS}
    environment.globals |= {"VERSION": VERSION, "MANIFEST": MANIFEST}
    return environment.from_string(Path(__file__).with_name("card.md.j2").read_text(encoding="utf-8"))


def _charts(scope: Scope) -> dict[str, str]:
    drawn = {
        "charts/strengths.svg": charts.scale_chart(scope.agreement, _INKS)
        if "person" in scope.sources
        else "",
        "charts/length.svg": charts.length_chart(scope.bias, _INKS),
    }
    return {path: svg for path, svg in drawn.items() if svg}


def _slices(scope: Scope) -> dict[str, list[tuple[str, int]]]:
    """For each slice that some row states, the rows that have each value, the commonest first."""
    found = {name: count_values(scope.allowed.slice(name, scope.row_items).fill_null("")) for name in _SLICES}
    return {
        name: sorted(values.items(), key=lambda each: (-each[1], each[0]))
        for name, values in found.items()
        if any(values)
    }


def _authors(scope: Scope) -> list[tuple[Generator | None, int]]:
    """How many of the rows' items' responses each generator wrote. A text that two wrote counts for both."""
    tables = scope.tables
    in_rows = tables.responses["item"].is_in(scope.row_items.unique().implode())
    # Two generators can look alike from outside.
    public = list(scope.generators.values())
    places = {each: at for at, each in enumerate(public)}
    number = {id_: places[each] for id_, each in scope.generators.items()}
    authors = tables.authors.filter(in_rows.gather(tables.authors["response"]))
    generator = col("generator").replace_strict(number, default=None, return_dtype=pl.Int64)
    distinct = authors.select("response", generator).unique()
    written: dict[Generator | None, int] = {
        public[at]: count for at, count in distinct["generator"].value_counts().iter_rows()
    }
    if unknown := int(in_rows.sum()) - distinct["response"].n_unique():
        written[None] = unknown
    return sorted(written.items(), key=lambda each: (-each[1], repr(each[0])))


def _type_name(kind: catalog.Type) -> str:
    if isinstance(kind, list):
        return f"list of {_type_name(kind[0])}"
    return f"({', '.join(kind)})" if isinstance(kind, dict) else str(kind)


class Panel(Struct, frozen=True):
    """Judgments that count, but for `set_aside`. The last five are of annotators, simulated or not."""

    judgments: dict[str, int]
    """By who gave them: person, simulated, reference, model or check."""
    names: dict[str, list[str]]
    """Pseudonyms and model names, under the same keys."""
    set_aside: dict[str, int]
    rubrics: frozenset[Id]
    anonymous: int
    blinded: int
    consented: int
    scales: dict[int, int]
    abstentions: dict[str, int]


def panel_of(scope: Scope) -> Panel:
    leaving = scope.judgments("standing", "sitting", "by", "person", "round", "abstain")
    counting, sittings = (
        leaving.filter(col("standing") == "counted"),
        [*scope.study.sittings.values()],
    )
    given = [(sittings[at], number) for at, number in sorted(counting["sitting"].value_counts().iter_rows())]
    judgments: Counter[str] = Counter()
    scales: Counter[int] = Counter()
    names: dict[str, set[str]] = {}
    for sitting, number in given:
        kind = SIMULATED if scope.study.is_simulated(sitting) else sitting.by
        judgments[kind] += number
        names.setdefault(kind, set()).add(scope.allowed.who(sitting))
        if sitting.by == "person" and sitting.points:
            scales[sitting.points] += number
    people, standings = counting.filter(col("by") == "person"), count_values(leaving["standing"])
    return Panel(
        judgments=dict(judgments),
        names={kind: sorted(some - {""}) for kind, some in names.items()},
        set_aside={
            why: standings[key] for key, why in STANDINGS.items() if key in standings.keys() - {"counted"}
        },
        rubrics=frozenset(sitting.rubric for sitting, _ in given),
        anonymous=int((people["person"] == ANONYMOUS).sum()),
        blinded=int((people["round"] > 0).sum()),
        consented=sum(number for sitting, number in given if sitting.by == "person" and sitting.consent),
        scales=dict(scales),
        abstentions=count_values(people["abstain"]),
    )
