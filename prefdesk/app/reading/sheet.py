"""The Qt document that blocks are written into. No HTML is involved, so no text can become markup."""

import math
from collections.abc import Iterable

from PySide6.QtCore import QObject, QRectF, Qt, QUrl
from PySide6.QtGui import QColor, QFontMetricsF, QImage, QPainter, QTextCursor, QTextDocument, QTextFormat

from prefdesk.app.reading.blocks import (
    NEWLINE,
    TAB,
    Block,
    BlockFrame,
    Formula,
    Line,
    Run,
    TextStyle,
    TextTable,
)
from prefdesk.app.reading.characters import script_of
from prefdesk.app.reading.columns import column_needs, share
from prefdesk.app.reading.formats import (
    CELL_PADDING,
    MARGIN,
    Look,
    cell_format,
    line_format,
    run_format,
    table_format,
)
from prefdesk.app.reading.offsets import OffsetMap
from prefdesk.app.reading.pictures import ENLARGEMENT, Picture, fit

_BOX_PADDING = 0.55


class Sheet(QTextDocument):
    """A document for one look and width, which grows at its end."""

    def __init__(self, parent: QObject, look: Look, width: int, pixel_ratio: float) -> None:
        super().__init__(parent)
        self.look, self.width, self.pixel_ratio = look, width, pixel_ratio
        self.offsets = OffsetMap()
        self.block_count = 0
        self.wanted_width = 0.0
        """Above this width, no table or formula would be set differently."""
        self.overflows = False
        self._widths: list[int] = []
        self._pictures: dict[str, Picture] = {}
        self._panels: dict[BlockFrame, tuple[int, int]] = {}
        self._previous: Block | None = None
        self._script = ""
        self.setUndoRedoEnabled(False)
        self.setDocumentMargin(MARGIN)
        self.setDefaultFont(look.font())
        option = self.defaultTextOption()
        option.setTabStopDistance(4 * QFontMetricsF(look.font(TextStyle.MONO)).horizontalAdvance(" "))
        self.setDefaultTextOption(option)

    def loadResource(self, _kind: int, name: QUrl | str) -> QImage:
        """Draw a formula as it comes into view. Given anything but an image, Qt would open the name."""
        picture = self._pictures.get(QUrl(name).toString())
        return picture.draw(self.pixel_ratio) if picture else QImage()

    def write(self, blocks: Iterable[Block]) -> None:
        cursor = QTextCursor(self)
        cursor.beginEditBlock()
        for block in blocks:
            cursor.movePosition(QTextCursor.MoveOperation.End)
            if isinstance(block, TextTable):
                first = self._write_table(cursor, block)
            else:
                # A new document, and one that ends in a table, already has an empty line to fill.
                first = self._write_line(
                    cursor,
                    block,
                    self._gap(block),
                    self._room(block),
                    is_new=isinstance(self._previous, Line),
                )
            for panel in block.place.panels:
                self._panels[panel] = self._panels.get(panel, (first,))[0], cursor.position()
            self._previous = block
            self.block_count += 1
        cursor.endEditBlock()

    def paint_panels(self, painter: QPainter, first: int, last: int) -> None:
        """Paint the boxes, bars and rules that lie behind the text between two positions."""
        palette, em = self.look.palette, self.look.em
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        for panel, (start, end) in self._panels.items():
            if end < first or start > last:
                continue
            top = round(self._line_rect(max(start, first)).top())
            height = round(self._line_rect(min(end, last)).bottom()) - top
            inset = MARGIN + round(panel.indent * em)
            box = QRectF(inset, top, self.textWidth() - MARGIN - inset, height)
            if panel.kind == "code":
                painter.setBrush(QColor(palette.sunken))
                painter.drawRoundedRect(box.adjusted(0, -_BOX_PADDING * em, 0, _BOX_PADDING * em), 6, 6)
            elif panel.kind == "rule":
                painter.fillRect(QRectF(inset, top + height * 2 // 3, box.width(), 1), QColor(palette.edge))
            else:
                painter.setBrush(QColor(palette.edge if panel.kind == "quote" else palette.selection))
                left = self.textWidth() - inset - 3 if panel.rtl else inset
                painter.drawRoundedRect(QRectF(left, top, 3, height), 1.5, 1.5)

    def selected_text(self, cursor: QTextCursor) -> str:
        """A selection as plain text, with formulas as their TeX and a tab between cells."""
        if not cursor.hasComplexSelection():
            return self.offsets.text(cursor.selectionStart(), cursor.selectionEnd())
        grid = cursor.currentTable()
        corners = grid.cellAt(cursor.anchor()), grid.cellAt(cursor.position())
        top, bottom = sorted(cell.row() for cell in corners)
        left, right = sorted(cell.column() for cell in corners)
        return "\n".join(
            self.offsets.text(grid.cellAt(row, left).firstPosition(), grid.cellAt(row, right).lastPosition())
            for row in range(top, bottom + 1)
        )

    def _line_rect(self, position: int) -> QRectF:
        return self.documentLayout().blockBoundingRect(self.findBlock(position))

    def _gap(self, block: Block) -> float:
        """The space above a block, with room for the edge of any box that ends or begins there."""
        if self._previous is None:
            return 0
        before, after = _box_of(self._previous), _box_of(block)
        edges = 0 if before is after else bool(before) + bool(after)
        gap = block.gap
        if isinstance(self._previous, Line) and self._previous.heading:
            gap = min(gap, 0.4)
        elif isinstance(self._previous, Line) and self._previous.runs and self._previous.runs[0].start < 0:
            gap = min(gap, 0.25)
        return gap + edges * _BOX_PADDING

    def _write_line(self, cursor: QTextCursor, line: Line, gap: float, room: float, *, is_new: bool) -> int:
        place, em = line.place, self.look.em
        # A line that runs the other way from its quote must stay clear of the bar at its far end.
        opposed = any(panel.kind != "code" and panel.rtl != line.rtl for panel in place.panels)
        margins = place.indent, 0.8 if _box_of(line) else place.indent if opposed else 0
        shape = line_format(em, gap, margins, line.hang, line.align, line.rtl, tabbed=TAB in line.runs[:2])
        blank = run_format(self.look, place.style, line.heading, "")
        if is_new:
            if not line.continued:
                self.offsets.add(cursor.position(), NEWLINE)
            cursor.insertBlock(shape, blank)
        else:
            cursor.setBlockFormat(shape)
        first = position = cursor.position()
        script = self._script_for(line)
        for run in line.runs:
            style = run.style | place.style
            if run.formula:
                self._write_formula(cursor, run, run.formula, line, room)
            else:
                cursor.insertText(run.text, run_format(self.look, style, line.heading, script))
            position = self.offsets.add(position, run, place.part)
        return first

    def _script_for(self, line: Line) -> str:
        script = script_of("".join(run.text for run in line.runs))
        # A heading of Han characters alone belongs to the Japanese or Korean around it.
        if script == "chinese" and self._script in ("japanese", "korean"):
            return self._script
        self._script = script or self._script
        return script

    def _write_formula(
        self, cursor: QTextCursor, run: Run, formula: Formula, line: Line, room: float
    ) -> None:
        font, colour = self.look.font(heading=line.heading), self.look.colour(line.place.style)
        picture, image = fit(formula, font, colour, room, alone=TextStyle.DISPLAY in run.style)
        self._note_width(formula.width * font.pixelSize() * ENLARGEMENT, picture.width - 1, room)
        image.setName(f"formula:{len(self._pictures)}")
        image.setProperty(QTextFormat.Property.ImageAltText, run.text)
        self._pictures[image.name()] = picture
        cursor.insertImage(image)

    def _write_table(self, cursor: QTextCursor, table: TextTable) -> int:
        em, room = self.look.em, self._room(table)
        widths = self._column_widths(table, room)[:: -1 if table.rtl else 1]
        left = max(0, room - sum(widths)) if table.rtl else table.place.indent * em
        shape = table_format(widths, self._gap(table) * em, table.gap_below * em, left)
        grid = cursor.insertTable(len(table.rows), len(widths), shape)
        for row, cells in enumerate(table.rows):
            for column, lines in enumerate(cells[::-1] if table.rtl else cells):
                cell = grid.cellAt(row, column)
                cell.setFormat(cell_format(self.look, table.has_header and not row))
                cursor.setPosition(cell.firstPosition())
                self.offsets.add(cursor.position() - 1, TAB if column else NEWLINE)
                for index, line in enumerate(lines):
                    self._write_line(
                        cursor, line, 0, widths[column] - 2 * round(CELL_PADDING * em) - 2, is_new=index > 0
                    )
        self.offsets.add(cursor.position(), NEWLINE)
        return grid.firstPosition()

    def _column_widths(self, table: TextTable, room: float) -> list[int]:
        needs = column_needs(table, self.look)
        # The later stretches of a long table line up with the first for as long as their words fit.
        if table.has_header or any(int(n.least) > w for n, w in zip(needs, self._widths, strict=True)):
            self._widths = share(needs, room)
        self._note_width(math.inf if table.rtl else sum(need.most for need in needs), sum(self._widths), room)
        return self._widths

    def _room(self, block: Block) -> float:
        return self.width - 2 * MARGIN - block.place.indent * self.look.em - 2

    def _note_width(self, wanted: float, given: float, room: float) -> None:
        self.wanted_width = max(self.wanted_width, wanted + self.width - room)
        self.overflows |= given > room + 1


def _box_of(block: Block) -> BlockFrame | None:
    panels = block.place.panels
    return panels[-1] if panels and panels[-1].kind == "code" else None
