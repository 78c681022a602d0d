"""A selection names exactly the stored characters that were selected, or is refused."""

import random

import pytest
from PySide6.QtGui import QTextDocument

from prefdesk.app import theme
from prefdesk.app.reading.offsets import TextRange
from prefdesk.records.types import Message
from tests.support.reading import highlighted, select, show

SURROUNDINGS = [
    "😀👩\u200d🔬 x\r\n\r\nsay @ now",
    "a\xa0b\rc\u200b\u2029 **@**",
    "> 1. 😀\r\n>    - *a* @",
    "- a\n\n\t```py\n\t😀 = @\n\t```",
    "## $x^2$ @ ##",
    "| 😀 | b |\r\n|-|-|\r\n| `a|b` | @ |",
    "| اسم | سنة |\n|-|-|\n| @ | نص |",
    "<think>😀</think>@",
    "$$\r\nx\r\n$$\r\n@",
    "😀 " * 4000 + "@",
]


@pytest.mark.parametrize("source", [False, True])
@pytest.mark.parametrize("around", SURROUNDINGS, ids=range(len(SURROUNDINGS)))
def test_a_selected_word_maps_to_its_code_points_and_back(pane, around, source):
    pane.set_source(source)
    show(pane, around.replace("@", "t𝐚rget"))
    pane.setTextCursor(pane.document().find("t𝐚rget", 0, QTextDocument.FindFlag.FindCaseSensitively))
    span = TextRange(0, around.index("@"), around.index("@") + 6)
    assert pane.selected_span() == span
    pane.set_marks(bad=[span])
    assert highlighted(pane, theme.current().palette.bad_soft) == ["t𝐚rget"]


def test_random_selections_start_and_end_on_the_characters_selected(pane):
    chance = random.Random(1)
    glue = [
        " ",
        "\r\n",
        "\n\n",
        "\n- ",
        "\n> ",
        "\n# ",
        " **",
        "** ",
        "`",
        "\n```\n",
        " 😀",
        "\u200b",
        "\n  1. ",
    ]
    for _ in range(100):
        # Each character occurs once, so there is only one right answer.
        marks = [chr(chance.choice([0x4E00, 0x20000]) + n) for n in range(20)]
        text = "".join(mark + chance.choice(glue) for mark in marks)
        show(pane, text)
        for _ in range(5):
            first, last = (marks[n] for n in sorted(chance.choices(range(20), k=2)))
            select(
                pane, pane.document().find(first).selectionStart(), pane.document().find(last).selectionEnd()
            )
            assert pane.selected_span() == TextRange(0, text.index(first), text.index(last) + 1), repr(text)


@pytest.mark.parametrize(
    ("text", "whole"), [(r"a \(x+y\) b", r"\(x+y\)"), ("a " + "\u200b" * 12, "\u200b" * 12)]
)
def test_a_formula_or_stand_in_is_selected_whole(pane, text, whole):
    show(pane, text)
    select(pane, 2, 3)
    assert pane.selected_span() == TextRange(0, 2, 2 + len(whole))


@pytest.mark.parametrize(
    ("first", "last", "expected"),
    [
        ("two", "two", TextRange(1, 0, 3)),
        ("User", "one", TextRange(0, 0, 3)),
        ("one", "two", None),
        ("hmm", "hmm", None),
        ("hmm", "two", None),
        ("User", "User", None),
        ("left", "right", None),
    ],
)
def test_a_span_lies_within_one_messages_content(pane, first, last, expected):
    table = "two\n\n|left|x|\n|-|-|\n|right|y|"
    pane.show_messages([Message("user", "one"), Message("assistant", table, reasoning="hmm")])
    pane.wait()
    assert pane.selected_span() is None
    select(pane, pane.document().find(first).selectionStart(), pane.document().find(last).selectionEnd())
    assert pane.selected_span() == expected


def test_a_mark_across_table_cells_covers_only_its_own_words(pane):
    text = "|a|b|\n|-|-|\n|c|d|"
    show(pane, text)
    pane.set_marks(good=[TextRange(0, text.index("b"), text.index("c") + 1)])
    assert highlighted(pane, theme.current().palette.good_soft) == ["b", "c"]
