"""The annotator sees every letter and digit that the model wrote, and the text opens nothing."""

import json
import random
import socket
from collections import Counter

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PySide6.QtCore import QPoint, Qt, QUrl
from PySide6.QtGui import QColor, QImage, QTextDocument

from prefdesk.app.reading.blocks import TextStyle, lines_of
from prefdesk.app.reading.conversation import conversation_blocks
from tests.support.reading import formulas, fragments, reply, show

PIECES = [
    *["\n", "\n", "\n\n", "\r\n", "\r", " ", " ", "  ", "    ", "\t", "\xa0", "\u3000"],
    *["\x0c", "\x00", "\u2029", "\u200d", "\u202e", "\ufffc", "\ud800"],
    *["# ", "## ", "#", "> ", ">", "- ", "* ", "+ ", "1. ", "07) ", "---", "===", "```", "```py x\n", "~~~"],
    *["*", "**", "***", "_", "__", "~~", "`", "``", "\\", "\\*", "|", "| a | b |\n|-|:-:|\n", "|-|\n", "\\|"],
    *["$", "$$", "\\(", "\\)", "\\[", "\\]", "$x_1$", "\\frac{a}{2}", "\\begin{align}", "\\end{align}", "&"],
    *["[t](u 'v')", "![alt](f.png)", "[r]: http://e.org 'w'", "<div id=k>", "<!-- c -->", "&amp;", "<br>"],
    *["<think>", "</think>", "word", "Z", "42", "東京", "「", "مرحبا", "😀"],
]  # fmt: skip
MARKUP = set("*_~`#>|:=-\\ \t\r\n\xa0\u3000")


def letters(text):
    return Counter(filter(str.isalnum, text))


def strings_in(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from strings_in(inner)


def texts_of(path):
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".tsv":
        return text.split("\n")
    try:
        return list(strings_in(json.loads(text)))
    except json.JSONDecodeError:
        return list(strings_in([json.loads(line) for line in text.split("\n") if line.strip()]))


@pytest.mark.parametrize("folder", ["generations", "shapes"])
def test_real_responses_lose_no_letter_or_digit(pane, datasets_dir, folder):
    paths = [path for path in (datasets_dir / folder).rglob("*") if path.is_file()]
    texts = {text for path in paths for text in texts_of(path)}
    assert len(texts) > 1000
    for text in sorted(texts):
        assert not letters(text) - letters(show(pane, text)), text


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=40).map("".join), st.booleans())
def test_generated_markdown_loses_no_letter_or_digit(pane, text, source):
    pane.set_source(source)
    assert not letters(text) - letters(show(pane, text))


@pytest.mark.parametrize("seed", range(4))
def test_fuzzed_text_is_shown_once_in_order_with_only_markup_left_out(seed):
    chance = random.Random(seed)
    for _ in range(1000):
        text = "".join(chance.choices(PIECES, k=chance.randint(1, 40)))
        position = 0
        for block in conversation_blocks(reply(text), source=False, roles=False):
            for run in (run for line in lines_of(block) for run in line.runs if run.start >= 0):
                assert position <= run.start < run.end, repr(text)
                assert set(text[position : run.start]) <= MARKUP, repr(text)
                if not (run.formula or TextStyle.ALERT in run.style or run.text in "•◦▪"):
                    assert run.text == text[run.start : run.end], repr(text)
                position = run.end
        assert set(text[position:]) <= MARKUP, repr(text)


@pytest.mark.parametrize(
    "text",
    [
        "> " * 200 + "deep",
        "".join(f"{'  ' * depth}- level{depth}\n" for depth in range(60)) + "\nafter",
        "|" + "c|" * 40 + "\n|" + "-|" * 40 + "\n|" + "v|" * 45,
        "|a|b|\n|-|-|\n" + "".join(f"|r{row}|x|\n" for row in range(100)),
        "x" * 200_000,
        "```python\n" + "y = 1; " * 10_000,
    ],
    ids=["quotes", "lists", "columns", "rows", "line", "code"],
)
def test_extreme_shapes_are_whole_and_stay_on_screen(pane, text):
    assert letters(show(pane, text)) == letters(text)
    assert pane.horizontalScrollBar().maximum() <= 1


def test_no_file_or_address_in_a_text_is_opened(pane, qtbot, tmp_path):
    picture = QImage(300, 300, QImage.Format.Format_RGB32)
    picture.fill(QColor("#ff00ff"))
    path = tmp_path / "secret.png"
    assert picture.save(str(path))
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        for name in [str(path), path.as_uri(), f"http://127.0.0.1:{server.getsockname()[1]}/a.png"]:
            text = (
                f'[link]({name}) ![]({name}) <img src="{name}"> <{name}> <a href="{name}">x</a>\n\n'
                f'<table background="{name}"> $\\href{{{name}}}{{x}}$ $\\includegraphics{{{name}}}$'
            )
            assert show(pane, text).count(name) == 8
            assert not formulas(pane)
            assert not any(look.isAnchor() for _, look in fragments(pane))
            with qtbot.assertNotEmitted(pane.anchorClicked):
                qtbot.mouseClick(pane.viewport(), Qt.MouseButton.LeftButton, pos=QPoint(30, 24))
            assert pane.document().resource(QTextDocument.ResourceType.ImageResource, QUrl(name)).isNull()
        with pytest.raises(BlockingIOError):
            server.accept()
