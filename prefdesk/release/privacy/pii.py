"""Finding text that looks like an e-mail address, a phone number or an access key."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

import re2

Kind = Literal["e-mail address", "phone number", "access key"]

_KEYS = (
    r"(?:AKIA|ASIA)[A-Z0-9]{16}",
    r"AIza[\w-]{35}",
    r"(?:hf|api_org|gh[pousr]|npm|gsk|r8|hf_oauth)_[A-Za-z0-9]{30,}",
    r"(?:github_pat_|glpat-|pypi-AgE|xox[abeprs]-|ya29\.)[\w-]{20,}",
    r"[sr]k_(?:live|test)_[A-Za-z0-9]{16,}",
    r"(?:sk|xai|pplx)-[\w-]{20,}",
    r"SG\.[\w-]{20,}\.[\w-]{20,}",
    r"eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{10,}",
)
_KEY = "|".join(_KEYS)
_NAMED_KEY = (
    r"(?i:api[_ -]?key|(?:secret|access|private)[_ -]?key|secret|token|password|passwd|bearer)"
    r"""[\\"']{0,2}(?: ?[:=] ?| is | )[\\"']{0,2}(?P<it>[\w+/=-]{20,})"""
)
_PHONES = (
    r"\+[1-9](?:[ .()-]{0,2}\d){7,14}",
    r"(?:1[ .-])?(?:\([2-9]\d\d\) ?\d{3}[ .-]?|[2-9]\d\d[.-]\d{3}[.-]|(?<!\d )[2-9]\d\d \d{3}[ -])\d{4}",
    r"\(?0[1-9](?:\)?[ -]\d{4}[ -]?\d{4}|\d{1,3}\)?[ -]\d{3,4}[ -]?\d{3,4})",
    r"0[1-9](?:[ .]\d\d){4}",
    r"1[3-9]\d[ -]\d{4}[ -]\d{4}",
)
_PHONE = "|".join(_PHONES)
_NAMED_PHONE = (
    r"(?:\b(?i:(?:tele)?phone|tel|telefon|mobile|cell|fax|whatsapp|call (?:me|us)|text me)\b"
    r"|电话|電話|手机|전화)"
    r"[^\d\n]{0,16}(?P<it>\d(?:[ .()-]{0,2}\d){6,14})"
)


class _Pattern(NamedTuple):
    kind: Kind
    hint: Any
    """Any find holds this too. RE2 passes over the texts without it far faster than `re`."""
    exact: re.Pattern[str]


def _pattern(kind: Kind, hint: str, exact: str) -> _Pattern:
    return _Pattern(kind, re2.compile(hint.replace("?P<it>", "?:").encode()), re.compile(exact, re.ASCII))


_DIGITS_END = r"(?!\w|[.,-]\d)"
_PATTERNS = (
    _pattern(
        "e-mail address",
        r"\S@[\w-]+\.\w",
        r"(?<![\w.%+-])[\w.%+-]{1,64}@(?:[A-Za-z0-9-]+\.){1,8}[A-Za-z]{2,24}(?![\w(])",
    ),
    _pattern("access key", re.sub(r"\{[\d,]+\}", "{6,}", _KEY), rf"(?<![\w-])(?:{_KEY})(?!\w)"),
    _pattern("access key", "PRIVATE KEY", r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"),
    _pattern("access key", _NAMED_KEY, _NAMED_KEY + r"(?![\w(])"),
    _pattern("access key", r"://\S+@", r"://[^\s:/@]{1,64}:(?P<it>[^\s/@]{8,128})@"),
    _pattern(
        "phone number", _PHONE.replace(r"(?<!\d )", ""), rf"(?<![\w+])(?<!\d[.,-])(?:{_PHONE}){_DIGITS_END}"
    ),
    _pattern("phone number", _NAMED_PHONE.replace(r"\b", ""), _NAMED_PHONE + _DIGITS_END),
)
_ANY_HINT = re2.compile(b"|".join(pattern.hint.pattern for pattern in _PATTERNS))
_FILE_NAME = re.compile(r"@\dx\.(png|jpe?g|gif|svg|webp)$")
_NO_PHONE = re.compile(r"\d{4}-\d\d-\d\d|\d{4} ?- ?\d{4}|\+\d+\.\d+")


def sensitive_parts(texts: Sequence[str]) -> Iterator[tuple[int, Kind, int, str]]:
    """For each find: the index of its text, its kind, where it starts, and what it says."""
    suspects = {index: data for index, text in enumerate(texts) if _ANY_HINT.search(data := text.encode())}
    spans: list[tuple[int, int, int, Kind]] = []
    for kind, hint, exact in _PATTERNS:
        for index in (index for index, data in suspects.items() if hint.search(data)):
            for found in exact.finditer(texts[index]):
                start, end = found.span(exact.groupindex.get("it", 0))
                if _is_plausible(kind, texts[index][start:end]):
                    spans.append((index, start, end, kind))
    # Of finds that overlap, the one that starts first stays, and of those the longest.
    reached = (0, 0)
    for index, start, end, kind in sorted(spans, key=lambda span: (span[0], span[1], -span[2])):
        if (index, start) >= reached:
            reached = index, end
            yield index, kind, start, texts[index][start:end]


def _is_plausible(kind: Kind, text: str) -> bool:
    if kind == "e-mail address":
        return not _FILE_NAME.search(text)
    if kind == "phone number":
        return not _NO_PHONE.fullmatch(text)
    # Placeholders such as YOUR_API_KEY_GOES_HERE, and words joined by hyphens, have no digit.
    return text.startswith(("-", "hf_", "gh", "AKIA", "ASIA", "AIza")) or any(map(str.isdigit, text))
