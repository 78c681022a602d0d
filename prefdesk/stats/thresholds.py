"""Whether an estimate meets a threshold. The report's warnings, acceptance and the gates all ask here."""

from typing import Literal

from prefdesk.stats.estimate import Estimate

Status = Literal["pass", "fail", "unknown"]

# On fewer observations a miss may well be chance, unless the whole interval misses.
ENOUGH = 30


def misses(figure: Estimate, *, least: float | None = None, most: float | None = None) -> bool:
    """Whether the value itself lies on the wrong side, however unsure it is."""
    return figure.value is not None and _outside(figure.value, least, most)


def meets(
    figure: Estimate, *, least: float | None = None, most: float | None = None, exact: bool = False
) -> Status:
    """An estimate passes only if its whole interval does. An `exact` figure is a count of the data itself."""
    if figure.value is None:
        return "unknown"
    if exact:
        return "fail" if misses(figure, least=least, most=most) else "pass"
    # Shares and coefficients lie between -1 and 1.
    low, high = (
        max(-1 if figure.low is None else figure.low, -1),
        min(1 if figure.high is None else figure.high, 1),
    )
    if not misses(figure, least=least, most=most):
        return "unknown" if _outside(low, least, None) or _outside(high, None, most) else "pass"
    surely = _outside(high, least, None) or _outside(low, None, most)
    return "fail" if surely or figure.n >= ENOUGH else "unknown"


def stays_even(rate: Estimate, lean: float) -> Status:
    """Whether a win rate lies within `lean` of a half. A fair panel can leave a narrow band by chance."""
    status = meets(rate, least=0.5 - lean, most=0.5 + lean)
    may_be_even = rate.low is None or rate.high is None or rate.low <= 0.5 <= rate.high
    return "unknown" if status == "fail" and may_be_even else status


def _outside(value: float, least: float | None, most: float | None) -> bool:
    return (least is not None and value < least) or (most is not None and value > most)
