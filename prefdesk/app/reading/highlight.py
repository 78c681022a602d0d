"""Colours code by its stated language, loading a lexer only when one is asked for."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING

from prefdesk.app.reading.blocks import TextStyle

if TYPE_CHECKING:
    from pygments.lexer import Lexer

# A lexer's patterns can take quadratic time, during which no other Python thread runs.
LONGEST_CODE = 40_000
LONGEST_LINE = 1000

_STYLES = {
    "Token.Comment": TextStyle.MUTED,
    "Token.Comment.Preproc": TextStyle.KEYWORD,
    "Token.Comment.PreprocFile": TextStyle.STRING,
    "Token.Keyword": TextStyle.KEYWORD,
    "Token.Keyword.Constant": TextStyle.NUMBER,
    "Token.Operator.Word": TextStyle.KEYWORD,
    "Token.Literal.String": TextStyle.STRING,
    "Token.Literal.Number": TextStyle.NUMBER,
    "Token.Name.Attribute": TextStyle.NUMBER,
    "Token.Name.Builtin": TextStyle.FUNCTION,
    "Token.Name.Class": TextStyle.FUNCTION,
    "Token.Name.Decorator": TextStyle.FUNCTION,
    "Token.Name.Function": TextStyle.FUNCTION,
    "Token.Name.Tag": TextStyle.FUNCTION,
    "Token.Generic.Inserted": TextStyle.STRING,
    "Token.Generic.Deleted": TextStyle.NUMBER,
    "Token.Generic.Heading": TextStyle.FUNCTION,
}


def colours(lines: list[str], language: str) -> Iterator[list[tuple[int, int, TextStyle]]]:
    """For each line, ranges that cover it and their styles. The lexer supplies no text, so it loses none."""
    tokens = _tokens(lines, language)
    left, style = 0, TextStyle.PLAIN
    for line in lines:
        pieces: list[tuple[int, int, TextStyle]] = []
        position = 0
        while position <= len(line):
            if not left:
                left, style = next(tokens, (LONGEST_CODE, TextStyle.PLAIN))
            taken = min(left, len(line) + 1 - position)
            start = pieces.pop()[0] if pieces and pieces[-1][2] == style else position
            position, left = position + taken, left - taken
            pieces.append((start, min(position, len(line)), style))
        yield pieces


def _tokens(lines: list[str], language: str) -> Iterator[tuple[int, TextStyle]]:
    lexer = _lexer(language.lower()) if language else None
    if lexer is None:
        return
    code = "".join(f"{line if len(line) <= LONGEST_LINE else ' ' * len(line)}\n" for line in lines)
    with suppress(Exception):  # A lexer that trips leaves the rest plain, not unseen.
        for _, token, text in lexer.get_tokens_unprocessed(code[:LONGEST_CODE]):
            yield len(text), _style(str(token))


@cache
def _style(token: str) -> TextStyle:
    return _STYLES.get(token) or (_style(token.rpartition(".")[0]) if token else TextStyle.PLAIN)


@cache
def _languages() -> frozenset[str]:
    from pygments.lexers import get_all_lexers

    return frozenset(alias for _, aliases, _, _ in get_all_lexers(plugins=False) for alias in aliases)


def _lexer(language: str) -> "Lexer | None":
    from pygments.lexers import get_lexer_by_name

    # For any other name pygments would import every installed plug-in, as it would for a nested fence.
    return get_lexer_by_name(language, handlecodeblocks=False) if language in _languages() else None
