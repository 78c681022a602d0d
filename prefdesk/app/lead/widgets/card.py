"""A data card as the Hub would show it, in a view that loads nothing but the card's own charts."""

import re
from collections.abc import Mapping

from markdown_it import MarkdownIt
from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QImage, QPainter
from PySide6.QtWidgets import QTextBrowser

from prefdesk.app import theme
from prefdesk.app.lead.widgets.figures import renderer

CHART_WIDTH = 620
_STYLE = """
table {{ border-collapse: collapse; margin: 8px 0; }}
td, th {{ border: 1px solid {0.line}; padding: 4px 8px; }}
th, pre {{ background: {0.sunken}; }}
pre {{ white-space: pre-wrap; }}
h1, h2 {{ font-weight: 600; }}
"""


def card_html(markdown: str) -> str:
    """Without the header that only the Hub reads. Any HTML in the text stays text, and there are no links."""
    body = re.sub(r"\A---\n.*?\n---\n", "", markdown, flags=re.DOTALL)
    # The card breaks lines in its own tables with a tag, which users' text cannot hold unescaped.
    body = re.sub(r"(?m)^\|.*", lambda line: line[0].replace("<br>", "\u2028"), body)
    parser = MarkdownIt("commonmark", {"html": False}).enable("table").disable("autolink")
    return re.sub(r"</?a\b[^>]*>", "", parser.render(body))


class CardView(QTextBrowser):
    def __init__(self) -> None:
        super().__init__(openLinks=False)
        self.setAccessibleName("Data card")
        self._charts: Mapping[str, str] = {}
        self.document().setDocumentMargin(16)

    def show_card(self, html: str, charts: Mapping[str, str]) -> None:
        self._charts, place = charts, self.verticalScrollBar().value()
        self.document().clear()
        self.document().setDefaultStyleSheet(_STYLE.format(theme.current().palette))
        self.setHtml(html)
        self.verticalScrollBar().setValue(place)

    def loadResource(self, kind: int, name: QUrl | str) -> QImage:
        """Anything but an image, even an empty one, would have Qt load the file itself."""
        svg = self._charts.get(QUrl(name).toString())
        if svg is None:
            return QImage()
        drawing, ratio = renderer(svg), self.devicePixelRatioF()
        size = drawing.viewBoxF().size()
        size *= min(1.3, CHART_WIDTH / size.width()) * ratio
        image = QImage(size.toSize(), QImage.Format.Format_ARGB32_Premultiplied)
        image.fill(Qt.GlobalColor.transparent)
        with QPainter(image) as painter:
            drawing.render(painter)
        image.setDevicePixelRatio(ratio)
        return image
