"""Lays Markdown out as blocks. markdown-it finds the structure; all shown text is cut from the source."""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from prefdesk.app.reading.blocks import TAB, Align, Block, BlockFrame, BlockPosition, Line, Run, TextStyle
from prefdesk.app.reading.characters import is_rtl, visible_runs
from prefdesk.app.reading.inline import ENVIRONMENT
from prefdesk.app.reading.lines import (
    PARAGRAPH_GAP,
    Range,
    code_lines,
    line_ranges,
    prose_lines,
    source_lines,
)
from prefdesk.app.reading.tables import table_blocks

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import StateBlock
    from markdown_it.token import Token

DEEPEST_INDENT = 12
DEEPEST_NESTING = 30
LONGEST_DISPLAY = 80

_BULLETS = "•◦▪"
_ALIGNS: dict[object, Align] = {"text-align:center": "center", "text-align:right": "right"}
# The parser would strip or replace these, and its lines would no longer be the ends of the source's.
_ODD_SPACE = re.compile(r"[^\S \t\r\n]|\x00")
_DISPLAY_OPENER = re.compile(rf"\$\$|\\\[|\\begin\{{({ENVIRONMENT})\}}")


def markdown_blocks(source: str, start: int, end: int, place: BlockPosition) -> Iterator[Block]:
    """The blocks of `source[start:end]`."""
    lines = line_ranges(source, start, end)
    text = _ODD_SPACE.sub("\ufffd", "\n".join(source[first:last] for first, last in lines))
    walk = _Walk(source, lines, text.split("\n"), place)
    tokens = _parser().parse(text)
    starts = [index for index, token in enumerate(tokens) if token.level == 0 and token.nesting >= 0]
    for first, last in zip(starts, [*starts[1:], len(tokens)], strict=False):
        yield from walk.top_block(tokens[first:last])


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    parser = MarkdownIt("zero", {"maxNesting": DEEPEST_NESTING})
    parser.enable(["table", "code", "fence", "blockquote", "hr", "list", "heading", "lheading"])
    parser.disable(["inline", "text_join"])
    parser.block.ruler.before("table", "display", _display_rule, {"alt": ["paragraph", "blockquote", "list"]})
    return parser


def _display_rule(state: "StateBlock", first: int, limit: int, silent: bool) -> bool:
    """Keep a formula of several lines in one piece, though a line of it looks like a list or an underline."""

    def row(number: int) -> str:
        return state.src[state.bMarks[number] + state.tShift[number] : state.eMarks[number]]

    opener = _DISPLAY_OPENER.match(state.src, state.bMarks[first] + state.tShift[first])
    if not opener:
        return False
    closer = f"\\end{{{opener[1]}}}" if opener[1] else opener[0].replace("[", "]")
    if closer in row(first)[len(opener[0]) :]:
        return False
    # Where the formula opened within a sentence, this `$$` is its end.
    if silent and closer == "$$" and row(first - 1).count("$$") % 2 and row(first - 1).strip() != "$$":
        return False
    for last in range(first + 1, min(limit, first + LONGEST_DISPLAY)):
        if state.isEmpty(last) or row(last).startswith("```"):
            break
        if closer in row(last):
            if not silent:
                token = state.push("inline", "", 0)
                token.content = "\n".join(map(row, range(first, last + 1)))
                token.map, state.line = [first, last + 1], last + 1
            return True
    return False


class _Walk:
    """A pass over the parser's tokens that keeps track of the lists and quotes around each."""

    def __init__(
        self, source: str, lines: list[Range], parsed_lines: list[str], place: BlockPosition
    ) -> None:
        self._source, self._lines, self._parsed = source, lines, parsed_lines
        self._places = [place]
        self._lists = 0
        self._marker: Line | None = None
        self._marker_end = 0
        self._rtl = False

    def top_block(self, tokens: list["Token"]) -> Iterator[Block]:
        first, last = _rows(tokens[0])
        start, end = self._lines[first][0], self._lines[last - 1][1]
        # Beyond its nesting limit the parser skips text without a word.
        if any(token.level >= DEEPEST_NESTING - 2 for token in tokens):
            yield from source_lines(self._source, start, end, self._places[0])
            return
        self._rtl = is_rtl(self._source[start : min(end, start + 2000)], otherwise=self._rtl)
        shown = False
        for index, token in enumerate(tokens):
            if token.type not in ("paragraph_open", "heading_open", "inline"):
                yield from self._lone_marker()
            self._enter_or_leave(token)
            for block in self._leaf(tokens, index):
                shown = True
                yield block
        if not shown and tokens[0].type in ("heading_open", "blockquote_open") and len(tokens) <= 3:
            yield from source_lines(self._source, start, end, self._places[0])

    def _enter_or_leave(self, token: "Token") -> None:
        place = self._places[-1]
        room = max(0.0, DEEPEST_INDENT - place.indent)
        match token.type:
            case "blockquote_open":
                self._places.append(place.inside(BlockFrame("quote", place.indent, self._rtl), min(room, 1)))
            case "list_item_open":
                hang = 0.6 * max(2, len(token.info)) + 0.8 if token.info else 1.4
                self._places.append(place._replace(indent=place.indent + min(room, hang)))
                self._marker = Line(
                    [self._marker_run(token)], self._places[-1], 0.3, hang=hang, rtl=self._rtl
                )
                self._lists += 1
            case "list_item_close":
                self._places.pop()
                self._lists -= 1
            case "blockquote_close":
                self._places.pop()

    def _marker_run(self, token: "Token") -> Run:
        written = token.info + token.markup
        start = self._source.index(written, max(self._marker_end, self._lines[_rows(token)[0]][0]))
        self._marker_end = start + len(written)
        # A plus may be a sign, as in an unfenced patch, and a marker with no text after it may be the answer.
        is_bullet = (
            written in "-*" and self._source[self._marker_end : self._lines[_rows(token)[0]][1]].strip()
        )
        return Run(
            _BULLETS[self._lists % 3] if is_bullet else written, TextStyle.MUTED, start, self._marker_end
        )

    def _lone_marker(self) -> Iterator[Line]:
        if self._marker:
            yield self._marker
        self._marker = None

    def _leaf(self, tokens: list["Token"], index: int) -> Iterator[Block]:
        token, place = tokens[index], self._places[-1]
        match token.type:
            case "inline" if index == 0 or tokens[index - 1].type not in ("th_open", "td_open"):
                yield from self._prose(token, tokens[index - 1] if index else token)
            case "code_block":
                yield from code_lines(self._source, self._ranges(token.content, _rows(token)[0]), place)
            case "fence":
                yield from self._fence(token)
            case "table_open":
                yield from self._table(tokens, index)
            case "hr":
                yield Line([], place.inside(BlockFrame("rule", place.indent), 0, TextStyle.SMALL), 0.3)

    def _prose(self, token: "Token", opener: "Token") -> Iterator[Line]:
        heading = int(opener.tag[1]) if opener.type == "heading_open" else 0
        row = _rows(token)[0]
        if heading and opener.markup.startswith("#"):
            parsed = self._parsed[row]
            start = self._lines[row][0] + parsed.index(token.content, parsed.index("#") + heading)
            ranges = [(start, start + len(token.content))]
        else:
            ranges = self._ranges(token.content, row)
        first = Line([], self._places[-1], 1.1 if heading else PARAGRAPH_GAP, heading, rtl=self._rtl)
        if self._marker:
            gap = self._marker.gap if opener.hidden else PARAGRAPH_GAP
            first = first._replace(runs=[*self._marker.runs, TAB], hang=self._marker.hang, gap=gap)
            self._marker = None
        return prose_lines(self._source, ranges, first)

    def _fence(self, token: "Token") -> Iterator[Line]:
        row = _rows(token)[0]
        ((start, end),) = self._ranges(token.info.strip(), row)
        caption = list(visible_runs(self._source, start, end, TextStyle.MUTED | TextStyle.SMALL))
        ranges = self._ranges(token.content, row + 1) if token.content else [(end, end)]
        language = "".join(token.info.split()[:1])
        return code_lines(self._source, ranges, self._places[-1], language, caption)

    def _table(self, tokens: list["Token"], index: int) -> Iterator[Block]:
        place, (first, last) = self._places[-1], _rows(tokens[index])
        aligns: list[Align] = []
        while tokens[index].type != "tr_close":
            if tokens[index].type == "th_open":
                aligns.append(_ALIGNS.get(tokens[index].attrGet("style"), "start"))
            index += 1
        quotes = sum(panel.kind == "quote" for panel in place.panels)
        prefix = re.compile(rf"(?:[ \t]*>){{0,{quotes}}}")
        rows = []
        for start, end in [self._lines[first], *self._lines[first + 2 : last]]:
            start = max(start, self._marker_end)
            rows.append((marks.end() if (marks := prefix.match(self._source, start, end)) else start, end))
        return table_blocks(self._source, rows, aligns, place)

    def _ranges(self, content: str, first_row: int) -> list[Range]:
        """Where each line of a token's content lies: at the end of its source line, after any markers."""
        ranges = []
        for row, line in enumerate(content.removesuffix("\n").split("\n"), first_row):
            parsed, offset = self._parsed[row].rstrip(" \t"), self._lines[row][0]
            start = len(parsed) - len(line.strip(" \t"))
            indent = min(len(line) - len(line.lstrip(" \t")), start - len(parsed[:start].rstrip(" \t")))
            ranges.append((offset + start - indent, offset + len(parsed)))
        return ranges


def _rows(token: "Token") -> list[int]:
    assert token.map, "every token that opens a block has its lines"
    return token.map
