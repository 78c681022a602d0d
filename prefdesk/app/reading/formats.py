"""The Qt formats of runs, lines and tables for one palette and zoom."""

import sys
from dataclasses import dataclass
from functools import lru_cache

from PySide6.QtCore import Qt
from PySide6.QtGui import (
    QColor,
    QFont,
    QTextBlockFormat,
    QTextCharFormat,
    QTextFrameFormat,
    QTextLength,
    QTextOption,
    QTextTableCellFormat,
    QTextTableFormat,
)

from prefdesk.app import theme
from prefdesk.app.reading.blocks import Align, TextStyle

TEXT_PIXELS = 15
MARGIN = 14
CELL_PADDING = 0.5

_HEADING_SCALES = [1, 1.4, 1.25, 1.12, 1, 1, 1]
# Later entries win.
_COLOURS = {
    TextStyle.MUTED: "muted",
    TextStyle.ACCENT: "accent_text",
    TextStyle.KEYWORD: "keyword",
    TextStyle.STRING: "string",
    TextStyle.NUMBER: "number",
    TextStyle.FUNCTION: "function",
    TextStyle.ALERT: "warning",
}
_SCRIPT_FAMILIES = {
    "win32": {"japanese": "Yu Gothic UI", "korean": "Malgun Gothic", "chinese": "Microsoft YaHei UI"},
    "darwin": {"japanese": "Hiragino Sans", "korean": "Apple SD Gothic Neo", "chinese": "PingFang SC"},
}.get(
    sys.platform,
    {
        "japanese": "Noto Sans CJK JP",
        "korean": "Noto Sans CJK KR",
        "chinese": "Noto Sans CJK SC",
        "arabic": "Noto Naskh Arabic",
    },
)
_ALIGNMENTS = {
    "start": Qt.AlignmentFlag.AlignLeading,
    "center": Qt.AlignmentFlag.AlignHCenter,
    "right": Qt.AlignmentFlag.AlignTrailing,
}


@dataclass(frozen=True)
class Look:
    """A palette, and the size of body text in pixels."""

    palette: theme.Palette
    em: int

    def font(self, style: TextStyle = TextStyle.PLAIN, heading: int = 0) -> QFont:
        scale = _HEADING_SCALES[heading] * (
            0.8 if TextStyle.SMALL in style else 0.87 if TextStyle.MONO in style else 1
        )
        font = (theme.code_font if TextStyle.MONO in style else theme.text_font)(round(self.em * scale))
        font.setBold(TextStyle.BOLD in style or heading > 0)
        font.setItalic(TextStyle.ITALIC in style)
        font.setStrikeOut(TextStyle.STRUCK in style)
        return font

    def colour(self, style: TextStyle) -> str:
        token = next((token for flag, token in reversed(_COLOURS.items()) if flag in style), "text")
        return str(getattr(self.palette, token))


@lru_cache(maxsize=512)
def run_format(look: Look, style: TextStyle, heading: int, script: str) -> QTextCharFormat:
    font = look.font(style, heading)
    if script in _SCRIPT_FAMILIES:
        font.setFamilies([font.family(), _SCRIPT_FAMILIES[script]])
    characters = QTextCharFormat()
    characters.setFont(font)
    characters.setForeground(QColor(look.colour(style)))
    if style & (TextStyle.SHADED | TextStyle.ALERT):
        characters.setBackground(
            QColor(look.palette.warning_soft if TextStyle.ALERT in style else look.palette.sunken)
        )
    return characters


@lru_cache(maxsize=512)
def line_format(
    em: int, gap: float, margins: tuple[float, float], hang: float, align: Align, rtl: bool, *, tabbed: bool
) -> QTextBlockFormat:
    """`margins` are those at the start and at the end of a row, in ems like `gap` and `hang`.

    In a `tabbed` line, the tab after a list marker leads to the margin.
    """
    line = QTextBlockFormat()
    left, right = reversed(margins) if rtl else margins
    line.setTopMargin(round(gap * em))
    line.setLeftMargin(round(left * em))
    line.setRightMargin(round(right * em))
    line.setLineHeight(round(em * 0.15), QTextBlockFormat.LineHeightTypes.LineDistanceHeight.value)
    line.setLayoutDirection(_direction(rtl))
    line.setAlignment(_ALIGNMENTS[align])
    line.setTextIndent(-round(hang * em))
    if tabbed:
        kind = QTextOption.TabType.RightTab if rtl else QTextOption.TabType.LeftTab
        line.setTabPositions([QTextOption.Tab(round(hang * em), kind)])
    return line


def table_format(widths: list[int], top: float, bottom: float, left: float) -> QTextTableFormat:
    """A table with columns of these widths and these margins, all in pixels."""
    frame = QTextTableFormat()
    frame.setBorderCollapse(True)
    frame.setBorder(0)
    frame.setCellSpacing(0)
    frame.setTopMargin(round(top))
    frame.setBottomMargin(round(bottom))
    frame.setLeftMargin(round(left))
    frame.setColumnWidthConstraints([QTextLength(QTextLength.Type.FixedLength, width) for width in widths])
    return frame


@lru_cache(maxsize=8)
def cell_format(look: Look, header: bool) -> QTextTableCellFormat:
    cell = QTextTableCellFormat()
    cell.setPadding(round(look.em * CELL_PADDING))
    cell.setTopPadding(round(look.em * 0.35))
    cell.setBottomPadding(round(look.em * 0.25))
    cell.setBorder(1)
    cell.setBorderStyle(QTextFrameFormat.BorderStyle.BorderStyle_Solid)
    cell.setBorderBrush(QColor(look.palette.line))
    if header:
        cell.setBackground(QColor(look.palette.sunken))
    return cell


def _direction(rtl: bool) -> Qt.LayoutDirection:
    return Qt.LayoutDirection.RightToLeft if rtl else Qt.LayoutDirection.LeftToRight
