"""What can be said of a response without understanding it: length, formatting and a flattering opening."""

import re
from typing import NamedTuple

_LIST_LINE = re.compile(r"\n[ \t]{0,8}(?:[-*+•]|\d{1,3}[.)]) ")
_HEADING = re.compile(r"\n#{1,6} ")
_EMOJI = re.compile("[\U0001f300-\U0001faff\u2600-\u27bf\u2b50]")
_FLATTERY = re.compile(
    r"\W{0,4}(?:(?:wow|oh|ah),? )?(?:"
    r"(?:(?:what|that['’]s|that is|this is|such) an? )?(?:really |very |truly )?"
    r"(?:great|good|excellent|fantastic|wonderful|brilliant|fascinating|insightful|thoughtful|interesting) "
    r"(?:question|idea|point|observation|catch|choice)"
    r"|you(?:['’]re| are) (?:absolutely |completely |totally |so |quite )?(?:right|correct)"
    r"|i love (?:this|that|your))",
    re.IGNORECASE,
)


class Style(NamedTuple):
    length: int
    lists: int
    bold: int
    headings: int
    emoji: int
    flattery: int


def style_of(text: str) -> Style:
    """Characters, counts of each kind of formatting, and whether the text opens with praise (in English)."""
    lines = "\n" + text
    # Looking for one character is far quicker than any pattern, and most texts have none.
    return Style(
        len(text),
        len(_LIST_LINE.findall(lines)),
        text.count("**") // 2 if "*" in text else 0,
        len(_HEADING.findall(lines)) if "#" in text else 0,
        0 if text.isascii() else len(_EMOJI.findall(text)),
        _FLATTERY.match(text) is not None,
    )
