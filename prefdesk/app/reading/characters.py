"""What single characters need: invisible ones a visible stand-in, and each script its direction and font."""

import re
from collections.abc import Iterator

from prefdesk.app.reading.blocks import Run, TextStyle

CJK = "\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff\uff00-\uffef\U00020000-\U000323af"
_RTL = "\u0590-\u08ff\ufb1d-\ufdcf\ufdf0-\ufdff\ufe70-\ufefc"
_JOINING = "\u0600-\u0dff\u1000-\u109f\u1780-\u17ff"
_EMOJI = "\u2190-\u2bff\U0001f000-\U0001faff"
# Controls, format characters, fillers, private use, and those that Qt takes for a break or an object.
_INVISIBLE = (
    "\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f"
    "\u2028-\u202e\u2060-\u206f\u3164\ud800-\uf8ff\ufdd0-\ufdef\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffc"
    "\ufffe\uffff\U00013430-\U0001343f\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U0010ffff"
)
_FLAG_TAGS = "|".join(
    "".join(chr(0xE0000 + ord(c)) for c in f"gb{land}\x7f") for land in ("eng", "sct", "wls")
)
_SUSPECT = re.compile(f"([{_INVISIBLE}])\\1*")
_NEEDED = re.compile(
    f"(?<=[{_JOINING}])[\u200c\u200d]"
    f"|(?<=[{_EMOJI}\ufe0f])\u200d(?=[{_EMOJI}])"
    f"|(?<=[{_EMOJI}\xa9\xae\u203c\u2049\u2122\u2139\u3030\u303d\u3297\u3299])[\ufe0e\ufe0f]"
    "|(?<=[0-9#*])\ufe0f(?=\u20e3)"
    f"|(?<=[{CJK}])[\U000e0100-\U000e010f]"
    f"|(?<=\U0001f3f4)(?:{_FLAG_TAGS})"
)
_RTL_WORD = re.compile(f"[{_RTL}]+")
_WORD = re.compile(r"[^\W\d_]+")
_SCRIPTS = {
    "japanese": re.compile("[\u3041-\u30fa]"),
    "korean": re.compile("[\uac00-\ud7af]"),
    "chinese": re.compile("[\u4e00-\u9fff]"),
    "arabic": re.compile("[\u0600-\u06ff]"),
}


def visible_runs(source: str, start: int, end: int, style: TextStyle) -> Iterator[Run]:
    """The runs for `source[start:end]`, in which what cannot be seen reads `⟦U+200B⟧`."""
    position = start
    while suspect := _SUSPECT.search(source, position, end):
        first, position = suspect.span()
        if needed := _NEEDED.match(source, first, end):
            position = needed.end()
            continue
        if first > start:
            yield Run(source[start:first], style, start, first)
        times = f" ×{position - first}" if position - first > 1 else ""
        yield Run(f"⟦U+{ord(suspect[1]):04X}{times}⟧", TextStyle.ALERT | TextStyle.SMALL, first, position)
        start = position
    if start < end:
        yield Run(source[start:end], style, start, end)


def visible(text: str) -> str:
    """A name or an id on one line, with its invisible characters spelt out."""
    text = re.sub("[\r\n]", " ", text)
    return "".join(run.text for run in visible_runs(text, 0, len(text), TextStyle.PLAIN))


def is_rtl(text: str, *, otherwise: bool = False) -> bool:
    """Whether text reads from the right: its first word decides, unless two thirds of the words disagree."""
    first = _WORD.search(text)
    if not first:
        return otherwise
    if not _RTL_WORD.search(text):
        return False
    words = _WORD.findall(text)
    share = sum(1 for word in words if _RTL_WORD.match(word)) / len(words)
    return share >= 1 / 3 if _RTL_WORD.match(first[0]) else share >= 2 / 3


def script_of(text: str) -> str:
    """The script that should choose the fallback font, as one Han character has a form for each country."""
    if text.isascii():
        return ""
    return next((name for name, letter in _SCRIPTS.items() if letter.search(text)), "")


def utf16_length(text: str) -> int:
    """The number of positions that text takes in Qt."""
    return len(text) if text.isascii() else len(text.encode("utf-16-le")) // 2
