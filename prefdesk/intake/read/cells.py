"""One cell as text, as a number or as a time."""

import ast
import re
import unicodedata
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from functools import lru_cache
from typing import Any

import msgspec

from prefdesk.errors import Remedy
from prefdesk.intake.parse.problems import RowError, quoted

Row = dict[str, Any]

_YES = dict.fromkeys(("yes", "y", "true", "x", "on", "✓", "✔", "wahr", "vrai"), True)
TICKS = _YES | dict.fromkeys(("no", "n", "false", "off", "falsch", "faux"), False)
_NOTHING = frozenset({"", "na", "n/a", "nan", "null", "none", "-"})

_PYTHON_LITERAL = re.compile(r"[\[{]+['\"]")
_UNIX_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EXCEL_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_ZONES = {"z": 0, "utc": 0, "gmt": 0, "pst": -8, "pdt": -7, "est": -5, "edt": -4, "cet": 1, "cest": 2}
_CLOCK = re.compile(
    r"t?(\d{1,2}):(\d\d)(?::(\d\d(?:[.,]\d+)?))?\s*([ap]m)?\s*"
    rf"({'|'.join(_ZONES)})?(?:([+-]\d\d):?(\d\d)?)?(?![a-z])"
)


class Numeral(str):
    """A JSON number with a fraction or an exponent, spelled as in the file."""

    __slots__ = ()


def _as_json(value: Any) -> Any:
    if isinstance(value, Numeral):
        return msgspec.Raw(value.encode())
    raise RowError(f"it holds {getattr(value, 'value', type(value).__name__)} where text should be")


_encode = msgspec.json.Encoder(enc_hook=_as_json).encode
decode_json = msgspec.json.Decoder(float_hook=Numeral).decode


def text_of(value: Any) -> str:
    """Text as it is, and anything else as JSON spells it."""
    if type(value) is str:
        return value
    if type(value) is int:
        return str(value)
    # NaN, which Parquet has for a missing number, is the one value that differs from itself.
    if value is None or value != value:
        return ""
    if isinstance(value, bytes):
        raise RowError("it holds binary data where text should be")
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, date | time | Decimal):
        return str(value)
    return _encode(value).decode()


def name_of(value: Any) -> str:
    """An id or a name. pandas writes 12 as `12.0` in a column that has gaps."""
    text = text_of(value).strip()
    return text[:-2] if text.endswith(".0") and text[:-2].isdecimal() else text


def is_blank(value: Any) -> bool:
    if isinstance(value, str):
        return not value or value.isspace()
    return value is None or value != value or value in ([], {})


def is_missing(value: Any) -> bool:
    """Whether a cell that should hold a number or a time says that there is none."""
    return value.strip().casefold() in _NOTHING if isinstance(value, str) else is_blank(value)


def structured(value: Any) -> Any:
    """The list or object that a cell spells out in JSON, or as pandas writes one. Else the cell itself."""
    if isinstance(value, str) and value.startswith(("[", "{")):
        for read in (decode_json, ast.literal_eval) if _PYTHON_LITERAL.match(value) else (decode_json,):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return read(value)
    return value


def number_of(value: Any, *, decimal_comma: bool = False) -> float:
    text = _plain(value)
    if not decimal_comma and re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", text):
        raise RowError(f"the comma in {quoted(text)} may mark thousands or decimals; write it without one")
    text = re.sub(r"[.,\s'](?=\d{3}[.,])", "", text).replace(",", ".")
    if not re.fullmatch(r"[+-]?(\d{1,18}\.?\d*|\.\d+)([eE](-\d+|\+?0*\d))?", text):
        raise RowError(f"{quoted(text_of(value))} is not a number")
    return float(text)


def whole_number(value: Any) -> int | None:
    """3 for `3`, `3.0` and `3,0`; None for what is not a whole number."""
    found = re.fullmatch(r"([+-]?\d{1,15})(?:[.,]0{1,2})?", _plain(value))
    return int(found[1]) if found else None


@lru_cache(2**16)
def duration_ms(text: str, decimal_comma: bool = False) -> int:
    """Seconds, or hours, minutes and seconds with colons."""
    seconds = 0.0
    for part in _plain(text).removesuffix("s").split(":"):
        seconds = seconds * 60 + number_of(part, decimal_comma=decimal_comma)
    if not 0 <= seconds < 1e9:
        raise RowError(f"{quoted(text)} is not a number of seconds")
    return round(seconds * 1000)


def time_ms(value: Any, dates: str = "") -> int:
    """Milliseconds since 1970. A time with no zone is UTC; `dates` is `day-first` or `month-first`."""
    text = _plain(value)
    try:
        moment = _moment(text, dates)
        return round((moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp() * 1000)
    except (ValueError, OverflowError) as error:
        raise RowError(f"{quoted(text)} is not a time such as 2025-03-31 14:05") from error


def _plain(value: Any) -> str:
    return unicodedata.normalize("NFKC", text_of(value)).replace("−", "-").strip()


def _moment(text: str, dates: str) -> datetime:
    if text[4:5] == "-":
        with suppress(ValueError):
            return datetime.fromisoformat(text)
    if re.fullmatch(r"\d{5}([.,]\d+)?", text):
        return _EXCEL_EPOCH + timedelta(seconds=round(float(text.replace(",", ".")) * 86400))
    if re.fullmatch(r"\d{9,13}([.,]\d+)?", text):
        number = float(text.replace(",", "."))
        return _UNIX_EPOCH + timedelta(seconds=number / 1000 if number > 1e11 else number)
    clock = _CLOCK.search(text.lower())
    if clock is None:
        return _day(text.lower(), dates)
    hour, minute, second, half, zone, hours_ahead, minutes_ahead = clock.groups("")
    hours = int(hour) % 12 + 12 * (half == "pm") if half else int(hour)
    ahead = _ZONES.get(zone, 0) * 60
    if hours_ahead:
        ahead = int(hours_ahead) * 60 + int(hours_ahead[0] + (minutes_ahead or "0"))
    since_midnight = (hours * 60 + int(minute) - ahead) * 60 + float(second.replace(",", ".") or 0)
    return _day(text.lower().replace(clock[0], " "), dates) + timedelta(seconds=since_midnight)


def _day(text: str, dates: str) -> datetime:
    numbers = [int(digits) for digits in re.findall(r"\d+", text)]
    if named := [number for number, name in enumerate(_MONTHS, 1) if name in text]:
        day, year = reversed(numbers) if numbers and numbers[0] > 31 else numbers
        month = named[0]
    elif numbers and numbers[0] > 31:
        year, month, day = numbers
    else:
        day, month, year = numbers
        if month > 12 or (dates == "month-first" and day <= 12):
            day, month = month, day
        elif day <= 12 and day != month and not dates and "." not in text:
            remedies = (
                Remedy(f"If the {part} comes first", "--dates", value=f"{part}-first")
                for part in ("day", "month")
            )
            raise RowError(f"{quoted(text.strip())} could be two dates", "", *remedies)
    return datetime(year + 2000 * (year < 100), month, day, tzinfo=UTC)
