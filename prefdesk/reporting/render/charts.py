"""The report's charts, as SVG that browsers and QtSvg draw alike; empty where there is nothing to show."""

import io
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import combinations
from typing import NamedTuple

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator, PercentFormatter, StrMethodFormatter

from prefdesk.reporting.render.numbers import decimal, percent
from prefdesk.reporting.sections.agreement import AgreementSection
from prefdesk.reporting.sections.bias import BiasSection
from prefdesk.reporting.sections.gold import GoldSection
from prefdesk.reporting.sections.leaderboard import Place
from prefdesk.reporting.sections.slices import OTHER, SliceRow
from prefdesk.stats import Estimate
from prefdesk.stats.arrays import Floats
from prefdesk.study.tables.slices import NO_VALUE
from prefdesk.wording import excerpt

MOST_ANNOTATORS, MOST_LABELLED, MOST_MODELS, MOST_WEEKS = 24, 11, 60, 26
WIDE, HALF = 9.6, 4.7


class Colours(NamedTuple):
    text: str
    muted: str
    line: str
    accent: str
    second: str
    bad: str


LIGHT = Colours("#1f2329", "#5f6570", "#e1e1dd", "#3558c7", "#c47a16", "#b92d2d")
DARK = Colours("#dfe2e7", "#9fa6b2", "#32363e", "#7f9df7", "#e6b95c", "#ff958c")


@contextmanager
def _drawing(out: io.StringIO, colours: Colours, width: float, height: float) -> Iterator[Axes]:
    style = {
        "svg.fonttype": "none",
        "svg.hashsalt": "prefdesk",
        "text.parse_math": False,
        "text.usetex": False,
        "font.size": 9.5,
        "font.family": "sans-serif",
        "font.sans-serif": ["DejaVu Sans"],
        "text.color": colours.text,
        "axes.labelcolor": colours.muted,
        "axes.edgecolor": colours.line,
        "axes.axisbelow": True,
        "grid.color": colours.line,
        "legend.frameon": False,
    }
    with rc_context(style), warnings.catch_warnings():  # type: ignore[arg-type]
        # The viewer's fonts draw the text. This one only measures it.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure((width, height), layout="constrained")
        axes = figure.subplots()
        axes.spines[:].set_visible(False)
        axes.tick_params(length=0, pad=6, colors=colours.muted)
        yield axes
        figure.savefig(
            out, format="svg", transparent=True, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
        )


def _label(name: str, most: int = 34) -> str:
    """XML cannot hold control characters."""
    return excerpt("".join(letter if letter.isprintable() else " " for letter in name), most)


def _bounds(figures: Sequence[Estimate]) -> Floats:
    """Values, lows and highs, with NaN for what is missing."""
    return np.array([(each.value, each.low, each.high) for each in figures], np.float64).T


def _shares_upwards(axes: Axes) -> None:
    axes.set_ylim(-0.03, 1.03)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set_yticks([0, 0.25, 0.5, 0.75, 1])
    axes.grid(axis="y")


def _dots(axes: Axes, figures: Sequence[Estimate], colour: str, label: str = "") -> None:
    value, low, high = _bounds(figures)
    axes.vlines(range(len(figures)), low, high, color=colour, linewidth=5, alpha=0.25)
    axes.plot(value, "o-", color=colour, linewidth=1.8, markersize=6, label=label)
    axes.set_xlim(-0.5, len(figures) - 0.5)


def kappa_chart(section: AgreementSection, colours: Colours = LIGHT) -> str:
    """κ for each two of the annotators who share the most items."""
    kappas = {pair.annotators: pair.kappa for pair in section.pairs}
    shared: Counter[str] = Counter()
    for pair in section.pairs:
        shared.update(dict.fromkeys(pair.annotators, pair.items))
    names = sorted(sorted(shared, key=lambda name: (-shared[name], name))[:MOST_ANNOTATORS])
    if len(names) < 3:
        return ""
    out, few = io.StringIO(), len(names) <= MOST_LABELLED
    size = (HALF, 1.5 + 0.28 * len(names) + 0.7) if few else (WIDE, 1.6 + 0.2 * len(names))
    with _drawing(out, colours, *size) as axes:
        for column, row in combinations(range(len(names)), 2):
            kappa = kappas.get((names[column], names[row]))
            ink = to_rgba(colours.line, 0.25)
            if kappa is not None:
                ink = to_rgba(colours.accent if kappa >= 0 else colours.bad, 0.08 + 0.6 * abs(kappa))
                text = decimal(kappa) if few else decimal(kappa).replace("0.", ".")
                axes.text(
                    column,
                    row,
                    text,
                    ha="center",
                    va="center",
                    size=min(9, 210 / len(names)),
                    in_layout=False,
                )
            axes.add_artist(
                Rectangle((column - 0.47, row - 0.46), 0.94, 0.92, color=ink, linewidth=0, in_layout=False)
            )
        labels = [_label(name, 22) for name in names]
        slant = (
            {}
            if len(names) * max(map(len, labels)) < 40
            else {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
        )
        axes.set_xticks(range(len(names) - 1), labels[:-1], **slant)  # type: ignore[arg-type]
        axes.set_yticks(range(1, len(names)), labels[1:])
        axes.set(xlim=(-0.5, len(names) - 1.5), ylim=(len(names) - 0.5, 0.5))
    return out.getvalue()


def scale_chart(section: AgreementSection, colours: Colours = LIGHT) -> str:
    """How often each strength of the commonest scale is used, where it has degrees."""
    if not section.scales or section.scales[0].points <= 3:
        return ""
    scale, out = section.scales[0], io.StringIO()
    levels = list(range(1 - scale.points % 2, len(scale.votes)))
    used = [scale.votes[level] / sum(scale.votes) for level in levels]
    labels = [str(level or "tie") for level in levels]
    with _drawing(out, colours, HALF, 3.0) as axes:
        bars = axes.bar(levels, used, width=0.62, color=colours.accent)
        if len(levels) <= MOST_LABELLED:
            axes.bar_label(bars, [percent(share) for share in used], padding=4)
        step = len(levels) // MOST_LABELLED + 1
        axes.set_xticks(levels[::step], labels[::step])
        axes.set(yticks=[], ylim=(0, max(used) * 1.15))
        axes.set_xlabel("strength of the preference, to either side")
        axes.spines["bottom"].set_visible(True)
    return out.getvalue()


def gold_chart(section: GoldSection, colours: Colours = LIGHT, flagged: Sequence[str] = ()) -> str:
    """Accuracy on gold through each person's work, for the panel and, faintly, for each of them."""
    if sum(each.value is not None for each in section.by_quarter) < 2:
        return ""
    out = io.StringIO()
    with _drawing(out, colours, WIDE, 3.0) as axes:
        labels = {True: "flagged annotators", False: "other annotators" if flagged else "each annotator"}
        for name in sorted(section.annotators, key=lambda name: name not in flagged)[:MOST_MODELS]:
            bad = name in flagged
            colour, label = colours.bad if bad else colours.muted, labels.pop(bad, "")
            value = _bounds(section.annotators[name])[0]
            axes.plot(
                value, ".-", color=colour, alpha=0.6 if bad else 0.25, linewidth=1, markersize=4, label=label
            )
        _dots(axes, section.by_quarter, colours.accent, "everyone")
        _shares_upwards(axes)
        axes.set_xticks(range(4), ["first quarter of their work", "second", "third", "last quarter"])
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, borderaxespad=0.2)
    return out.getvalue()


def length_chart(section: BiasSection, colours: Colours = LIGHT) -> str:
    """How often the longer response wins, by how much longer it is."""
    if not section.longer.n:
        return ""
    out = io.StringIO()
    labels = [
        (f"{band.least:g} to {band.below:g}" if band.below else f"over {band.least:g}")
        + f"×\nn = {band.longer.n:,}"
        for band in section.by_length
    ]
    with _drawing(out, colours, WIDE, 3.0) as axes:
        axes.axhline(0.5, color=colours.muted, linewidth=1, linestyle=(0, (4, 3)))
        _dots(axes, [band.longer for band in section.by_length], colours.accent)
        _shares_upwards(axes)
        axes.set_xticks(range(len(labels)), labels)
        axes.set_xlabel("length of the longer response over the shorter", labelpad=8)
    return out.getvalue()


def leaderboard_chart(places: Sequence[Place], colours: Colours = LIGHT) -> str:
    """Scores with their intervals, for the largest group of models that can be compared."""
    ranked = [place for place in places if place.component == 0 and place.score is not None][:MOST_MODELS]
    if not ranked:
        return ""
    out, rows = io.StringIO(), np.arange(len(ranked))
    series = {
        "as voted": (
            [Estimate(place.score, place.low, place.high) for place in ranked],
            colours.accent,
            -0.17,
        ),
        "length and formatting held equal": ([place.controlled for place in ranked], colours.second, 0.17),
    }
    with _drawing(out, colours, WIDE, 1.1 + len(ranked) * (0.36 if len(ranked) <= 12 else 0.21)) as axes:
        for label, (scores, colour, shift) in series.items():
            value, low, high = _bounds(scores)
            axes.hlines(rows + shift, low, high, color=colour, linewidth=2.5, alpha=0.35)
            axes.plot(value, rows + shift, "o", color=colour, markersize=4.5, label=label)
        axes.set_yticks(rows, [_label(place.model) for place in ranked], color=colours.text)
        axes.set(ylim=(len(ranked) - 0.4, -0.6), xlabel="Bradley-Terry score")
        axes.grid(axis="x")
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, borderaxespad=0.2)
    return out.getvalue()


def weekly_chart(rows: Sequence[SliceRow], colours: Colours = LIGHT) -> str:
    """The judgments made in each week, and how well they agree with the others and with gold."""
    weeks = [row for row in rows if row.value not in (NO_VALUE, OTHER)][-MOST_WEEKS:]
    if len(weeks) < 2:
        return ""
    out = io.StringIO()
    with _drawing(out, colours, WIDE, 3.0) as axes:
        axes.bar(
            range(len(weeks)), [row.judgments for row in weeks], 0.62, color=colours.line, label="judgments"
        )
        axes.yaxis.set(
            major_locator=MaxNLocator(4, integer=True), major_formatter=StrMethodFormatter("{x:,.0f}")
        )
        axes.set_ylim(np.array([-0.03, 1.03]) * max(row.judgments for row in weeks))
        step = len(weeks) // 9 + 1
        axes.set_xticks(range(0, len(weeks), step), [_label(row.value) for row in weeks[::step]])
        rates = axes.twinx()
        assert isinstance(rates, Axes)
        rates.spines[:].set_visible(False)
        rates.tick_params(length=0, colors=colours.muted)
        _dots(rates, [row.with_others for row in weeks], colours.accent, "agreement with the others")
        if any(row.gold.n for row in weeks):
            _dots(rates, [row.gold for row in weeks], colours.second, "accuracy on gold")
        _shares_upwards(rates)
        rates.grid(visible=False)
        handles = axes.get_legend_handles_labels()[0] + rates.get_legend_handles_labels()[0]
        axes.legend(handles=handles, loc="lower left", bbox_to_anchor=(0, 1), ncols=3, borderaxespad=0.2)
    return out.getvalue()
