"""Finds the code, maths and emphasis in a paragraph, as ranges of its source.

CommonMark's inline rules hide addresses, swallow the stars of `2*3*4` and keep no positions, so only its
block rules are used, and this stricter reading takes over inside a block.
"""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Literal, NamedTuple

from prefdesk.app.reading.blocks import TextStyle
from prefdesk.app.reading.characters import CJK

ENVIRONMENT = r"(?:equation|align|aligned|gather|cases|array|[pbvBV]?matrix)\*?"


class Stretch(NamedTuple):
    """A range of the paragraph. Maths includes its delimiters; a line break follows a `break`."""

    start: int
    end: int
    style: TextStyle = TextStyle.PLAIN
    kind: Literal["text", "maths", "display", "break"] = "text"


_TOKEN = re.compile(
    rf"""(?P<ticks>`+)
    |(?P<display>\$\$(?:[^$\\]|\\.){{1,4000}}?\$\$
        |\\\[(?:[^\\]|\\[^\[\]]){{1,4000}}\\\]
        |\\begin\{{(?P<name>{ENVIRONMENT})\}}(?:(?!\\begin\{{(?P=name)\}}).){{1,4000}}?\\end\{{(?P=name)\}})
    |(?P<maths>\\\((?:[^\\]|\\[^()]){{1,2000}}\\\))
    |(?P<dollars>(?<![A-Za-z0-9$])\$(?:[^$\\\n`]|\\.){{1,1000}}\$(?![0-9${{(]))
    |(?P<escape>\\[*_$|\#`~\\])
    |(?P<marks>\*+|_+|~+)
    |(?P<break><br\ ?/?>)
    |(?<=\])(?P<address>\((?:https?://|mailto:|\#)[^\s()]*\))
    |(?P<bare>https?://[A-Za-z0-9/._~%?=&\#+:-]*[A-Za-z0-9/])""",
    re.VERBOSE | re.DOTALL,
)
_TICKS = re.compile("`+")
_MATHS_SIGN = re.compile(r"[\\^_=<>+]|^\s*[A-Za-z]\s*$|[A-Za-z]\(")
_PROSE = re.compile(rf"[A-Za-z]{{2}} [A-Za-z]{{2}}|^[\d.,]+[kKM]?[ /]+[a-z]{{2}}|[{CJK}]|\*\*|[-,;:/(=+]\s*$")
_SPACED_WORD = re.compile(rf"[^\W{CJK}]")
_UNSPACED = re.compile(f"[{CJK}]")
_IDENTIFIER = re.compile(r"\w+")
_EMPHASIS = {
    "*": TextStyle.ITALIC,
    "_": TextStyle.ITALIC,
    "**": TextStyle.BOLD,
    "__": TextStyle.BOLD,
    "~~": TextStyle.STRUCK,
}


class _Marks(NamedTuple):
    start: int
    end: int


def stretches(text: str) -> Iterator[Stretch]:
    """What to show of a paragraph, in order. Only markup falls between the stretches."""
    found: list[Stretch | tuple[int, int, TextStyle, int]] = []
    openers: dict[str, list[_Marks]] = {"*": [], "_": [], "~": []}
    for start, end, stretch in _tokens(text):
        if stretch is None:
            found += _pair(text, _Marks(start, end), openers[text[start]])
        else:
            found += [
                (start, stretch.start, TextStyle.PLAIN, 0),
                stretch,
                (stretch.end, end, TextStyle.PLAIN, 0),
            ]
    position, depth, style = 0, Counter[TextStyle](), TextStyle.PLAIN
    for item in sorted(found, key=lambda item: item[:2]):
        if item[0] > position:
            yield Stretch(position, item[0], style)
        position = item[1]
        if isinstance(item, Stretch):
            yield item._replace(style=item.style | style)
        elif item[3]:
            depth[item[2]] += item[3]
            style = TextStyle(sum(+depth))
    if position < len(text):
        yield Stretch(position, len(text), style)


def tex_of(maths: str) -> str:
    """A formula without its delimiters."""
    if maths.startswith("\\begin"):
        return maths
    width = 2 if maths.startswith(("$$", "\\")) else 1
    return maths[width:-width]


def protected_ranges(text: str) -> Iterator[tuple[int, int]]:
    """The code, maths and escapes, inside which a pipe does not part table cells."""
    return ((start, end) for start, end, stretch in _tokens(text) if stretch)


def _tokens(text: str) -> Iterator[tuple[int, int, Stretch | None]]:
    """Each token's range and what it shows. Emphasis marks, which must be paired first, show `None`."""
    position = 0
    last_ticks = {len(ticks[0]): ticks.start() for ticks in _TICKS.finditer(text)}
    while match := _TOKEN.search(text, position):
        start, position = match.span()
        kind = match.lastgroup
        if kind == "marks":
            yield start, position, None
        elif kind == "ticks":
            if last_ticks.get(len(match[0]), -1) > start:
                close = next(t for t in _TICKS.finditer(text, position) if t[0] == match[0])
                yield start, close.end(), Stretch(position, close.start(), TextStyle.MONO | TextStyle.SHADED)
                position = close.end()
        elif stretch := _stretch_of(match):
            yield start, position, stretch
        else:
            position = start + 1


def _stretch_of(match: re.Match[str]) -> Stretch | None:
    start, end = match.span()
    match match.lastgroup:
        case "escape":
            # Both backslashes of `\\server` stay.
            return Stretch(start if match[0] == "\\\\" else start + 1, end)
        case "break":
            return Stretch(start, end, TextStyle.MUTED | TextStyle.SMALL, "break")
        case "address":
            return Stretch(start, end, TextStyle.MUTED)
        case "bare":
            return Stretch(start, end)
        case "display":
            is_citation = match[0].startswith("\\[") and re.fullmatch(r"[\w,]+", tex_of(match[0]))
            return None if is_citation else Stretch(start, end, kind="display")
        case "dollars" if not _is_maths(match[0][1:-1], match.string[end : end + 1]):
            return None
    return Stretch(start, end, kind="maths")


def _is_maths(inner: str, after: str) -> bool:
    """Tell `$x + 1$` and `$ x $` from `$5 and $10` and from `$HOME/$USER`."""
    if inner[0].isspace() != inner[-1].isspace():
        return False
    if inner[0].isspace() and not _MATHS_SIGN.search(inner):
        return False
    if _SPACED_WORD.match(after) and len(inner) > 1 and "\\" not in inner:
        return False
    return "\\" in inner or not _PROSE.search(inner)


def _pair(text: str, marks: _Marks, openers: list[_Marks]) -> Iterator[tuple[int, int, TextStyle, int]]:
    """Close what these marks can close, as hidden ranges that raise or lower a style; the rest may open."""
    start, end = marks
    if end - start > 3 or (text[start] == "~" and end - start != 2):
        return
    can_open, can_close = _flanks(text, start, end)
    while can_close and openers and start < end:
        opener = openers.pop()
        width = min(2, opener.end - opener.start, end - start)
        mark = text[start : start + width]
        if mark == "__" and _IDENTIFIER.fullmatch(text, opener.end, start):
            return
        yield opener.end - width, opener.end, _EMPHASIS[mark], 1
        yield start, start + width, _EMPHASIS[mark], -1
        if opener.end - width > opener.start:
            openers.append(_Marks(opener.start, opener.end - width))
        start += width
    if can_open and start < end:
        openers.append(_Marks(start, end))


def _flanks(text: str, start: int, end: int) -> tuple[bool, bool]:
    """Whether marks can open and can close emphasis. Beside a word or a bracket they are arithmetic."""
    before, after = text[start - 1 : start] or " ", text[end : end + 1] or " "
    if text[start] == "_":
        return not (before.isalnum() or after.isspace()), not (after.isalnum() or before.isspace())
    follows_operand = bool(_SPACED_WORD.match(before)) or before in ")]}/"
    precedes_operand = bool(_SPACED_WORD.match(after)) or after == "("
    can_open = not after.isspace() and after not in "/,)" and (not follows_operand or _UNSPACED.match(after))
    can_close = not before.isspace() and (end - start > 1 or not (precedes_operand or before == "/"))
    # In `**2**3 is 8**` the middle marks are a power.
    is_power = (before.isdigit() or before == ")") and after.isdigit()
    return bool(can_open), can_close and not is_power
