"""A document as one HTML file that loads nothing and runs nothing."""

import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from prefdesk.files import StrPath, written_beside
from prefdesk.reporting.render import charts, numbers
from prefdesk.reporting.render.document import Block, Chart, Document, Figure, Measured, Number, Table
from prefdesk.version import VERSION
from prefdesk.wording import counted

OPEN_ROWS, MOST_ROWS = 8, 1000
_VARIABLES = {colour: f"var(--{name})" for name, colour in charts.LIGHT._asdict().items()}


def html_page(document: Document) -> str:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html.j2").render(
        document=document,
        runs=_runs,
        drawn=_drawn,
        gauge=_gauge,
        kind=_kind,
        figure_columns=_figure_columns,
        counted=counted,
        shown=numbers.shown,
        interval=numbers.interval,
        light=charts.LIGHT._asdict(),
        dark=charts.DARK._asdict(),
        open_rows=OPEN_ROWS,
        most_rows=MOST_ROWS,
        version=VERSION,
    )


def write_html(document: Document, path: StrPath) -> None:
    page = html_page(document)
    with written_beside(Path(path)) as partial:
        partial.write_text(page, encoding="utf-8", newline="\n")


def _kind(thing: object) -> str:
    return type(thing).__name__


def _runs(blocks: list[Block]) -> Iterator[tuple[str, list[Block]]]:
    """Neighbouring blocks of one kind, which share a row."""
    return ((kind, list(run)) for kind, run in groupby(blocks, _kind))


def _figure_columns(table: Table) -> set[int]:
    """The columns that stand on the right."""
    return {
        at for row in table.rows for at, cell in enumerate(row) if isinstance(cell, int | Number | Measured)
    }


def _gauge(figure: Figure) -> list[float] | None:
    """The interval, value and mark in per cent of a bar from 0 to 1, for figures that are on such a scale."""
    value, low, high = figure.estimate.value, figure.estimate.low, figure.estimate.high
    if value is None or low is None or high is None or not figure.bounded:
        return None
    places = [low, value, high, *([] if figure.mark is None else [figure.mark])]
    return [round(100 * min(max(place, 0), 1), 1) for place in places]


def _drawn(chart: Chart) -> tuple[Markup, bool]:
    """The chart in the page's own colours and font, so that it follows the theme, and whether it is wide."""

    def themed(tag: re.Match[str]) -> str:
        # Every chart names its parts alike, and a page may use an id only once.
        unnamed = re.sub(r' id="[a-zA-Z.\d]+_\d+"', "", tag[0])
        return re.sub(r"#[0-9a-f]{6}\b", lambda colour: _VARIABLES.get(colour[0], colour[0]), unnamed)

    svg = chart.draw(charts)
    svg = re.sub(r"<[^<>]*>", themed, svg[max(svg.find("<svg"), 0) :])
    return Markup(svg), f'width="{charts.HALF * 72:g}pt"' not in svg
