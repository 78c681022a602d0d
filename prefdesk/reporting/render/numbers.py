"""Figures as people read them."""

from collections.abc import Callable, Mapping

from prefdesk.stats import Estimate

Show = Callable[[float], str]
MISSING = "–"


def percent(share: float) -> str:
    """Never rounded to none or to all, unless it is."""
    rounded = round(share * 100)
    return "<1%" if rounded == 0 < share else ">99%" if rounded == 100 and share < 1 else f"{rounded}%"


def decimal(value: float) -> str:
    return f"{round(value, 2) + 0.0:,.2f}".replace("-", "−")


def points(change: float) -> str:
    """A difference of two shares."""
    return f"{round(change * 100):+d}".replace("-", "−")


def shown(value: float | None, show: Show = percent) -> str:
    return MISSING if value is None else show(value)


def interval(figure: Estimate, show: Show = percent) -> str:
    return "" if figure.low is None or figure.high is None else f"{show(figure.low)} to {show(figure.high)}"


def in_full(figure: Estimate, show: Show = percent) -> str:
    """`0.43 (0.38 to 0.48, n = 1,200)`."""
    if figure.value is None:
        return MISSING
    return f"{show(figure.value)} ({', '.join(filter(None, (interval(figure, show), f'n = {figure.n:,}')))})"


def tallied(counts: Mapping[str, int], pattern: str = "{n:,} {what}") -> str:
    """`12 won, 3 tied`, without the zeros."""
    return ", ".join(pattern.format(n=n, what=what) for what, n in counts.items() if n)
