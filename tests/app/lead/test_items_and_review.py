import pytest
from PySide6.QtWidgets import QApplication

from prefdesk.records.types import Message
from prefdesk.records.verdict import Verdict
from tests.app.lead.driving import (
    answering,
    cells,
    click_row,
    fill,
    keys,
    named,
    press,
    settle,
    turn,
    words,
)
from tests.app.lead.studies import place_of, rulings, stock


def test_items_are_searched_filtered_and_fetched_as_they_come_into_view(lead, lab):
    stock(lab, 300)
    window = lead(lab.pack)
    press(window, "Items")
    table = window.page.table
    assert len(table.rows.held) < 300
    table.scrollToBottom()
    settle(window)
    assert table.model().index(299, 1).data() == "prompt 299"
    fill(window, Search="POOR 29")
    assert [row[0] for row in cells(window, "Items")] == ["s29", *(f"s{n}" for n in range(290, 300))]
    fill(window, Within="domain: law")
    assert {(row[2], row[3]) for row in cells(window, "Items")} == {("2", "A is better")}
    fill(window, Show="People's votes differ in direction")
    assert "No item matches" in words(window)


def test_gold_and_exclusion_are_made_on_an_item_and_undone(lead, lab):
    first = stock(lab)[0]
    window = lead(lab.pack)
    press(window, "Items")
    click_row(window, "Items", 0)
    turn(window, "Lineage")
    assert "id s0" in words(window)
    keys(window, "2")
    press(window, "Mark as gold")
    assert rulings(lab).gold[first].verdict.placed(lab.order[first]) == Verdict(strength=-3)
    press(window, "Undo")
    assert not rulings(lab).gold
    answering("Exclude", Reason="off topic")
    press(window, "Exclude…")
    assert rulings(lab).excluded("item") == {first}
    press(window, "Decisions")
    click_row(window, "Decisions", 0)
    press(window, "Undo the chosen one")
    assert not rulings(lab).excluded("item")


def test_the_review_hides_names_ignores_the_sources_order_and_never_flips_a_ruling(lead, lab):
    disputed = stock(lab, 16)[1::2]
    window, places = lead(lab.pack), []
    press(window, "Review")
    keys(window, "V")
    assert "ana" in words(window).split()
    for number in range(len(disputed)):
        places.append(place_of(window, "good"))
        keys(window, "Return", "18"[places[-1]], "Return")
        assert len(rulings(lab).adjudications) == number
        keys(window, "O", "G", "Return", "X", "Ctrl+Return")
        assert not {"ana", "ben"} & set(words(window).split())
    assert set(places) == {0, 1}
    made = rulings(lab)
    assert {
        item: each.verdict.placed(lab.order[item]).strength for item, each in made.adjudications.items()
    } == (dict.fromkeys(disputed, -4))
    assert made.gold.keys() == set(disputed)
    keys(window, "Ctrl+Z")
    assert len(rulings(lab).adjudications) == len(rulings(lab).gold) == len(disputed) - 1
    assert "1 of 1" in words(window)


def test_votes_in_the_review_point_at_the_responses_as_they_stand_on_screen(lead, lab):
    for n in range(6):
        item = lab.item(f"prompt {n}", f"good {n}", f"poor {n}")
        lab.vote(item, -3, "ana", points=8, checked=((), ("padded",)))
        lab.vote(item, Verdict(abstain="needs_expert"), "ben")
    window = lead(lab.pack)
    press(window, "Review")
    for _ in range(6):
        good = place_of(window, "good")
        said = {f"{'AB'[good]} is clearly better", f"{'BA'[good]}: Padded", "Abstained (Needs an expert)"}
        assert said <= set(words(window).splitlines())
        keys(window, "N")


@pytest.mark.parametrize(
    ("responses", "digits", "expected"),
    [(2, "0", Verdict(strength=0)), (1, "2", Verdict(good=False)), (3, "111", Verdict(ranks=(1, 1, 1)))],
)
def test_any_item_can_be_ruled_on_whatever_its_shape(lead, lab, responses, digits, expected):
    item = lab.item("prompt", *(f"response {n}" for n in range(responses)))
    window = lead(lab.pack)
    press(window, "Items")
    click_row(window, "Items", 0)
    press(window, "Rule on it")
    keys(window, *digits, "U", "Return", "X", "Ctrl+Return")
    assert rulings(lab).adjudications[item].verdict == expected


@pytest.mark.parametrize(
    ("tool", "action", "values", "made"),
    [
        ("Exclude an annotator…", "Exclude", {"Annotator": "ben", "Reason": "hasty"}, "annotator ben"),
        ("Join two names…", "Join", {"This_name": "ben", "Is_really": "ana"}, "ben is ana"),
        ("Make someone's answers gold…", "Make gold", {"Annotator": "ana"}, "a is better, under default v1"),
        ("Change a threshold…", "Change", {"Value": "60%"}, "min_alpha = 0.6"),
    ],
)
def test_each_decision_is_listed_and_can_be_undone(lead, lab, tool, action, values, made):
    stock(lab, 2)
    window = lead(lab.pack)
    press(window, "Decisions")
    answering(action, **values)
    press(window, tool)
    assert made in cells(window, "Decisions")[0][2]
    assert QApplication.activeModalWidget() is None
    press(window, "Undo")
    assert cells(window, "Decisions")[0][2].startswith("lifted")


def test_the_review_drops_a_name_inside_a_response_that_tells_the_model(lead, lab):
    item = lab.item("prompt", *((Message("assistant", text, name=f"model-{text}"),) for text in "xy"))
    lab.vote(item, -1, "ana")
    lab.vote(item, 1, "ben")
    window = lead(lab.pack)
    press(window, "Review")
    assert [pane.messages[0].name for pane in window.page.case.view.responses.panes] == ["", ""]


def test_undoing_a_ruling_shows_its_item_again(lead, lab):
    stock(lab, 8)
    window = lead(lab.pack)
    press(window, "Review")
    ruled = named(window, "Prompt").toPlainText()
    keys(window, "1", "M", "Return", "X", "Ctrl+Return")
    assert named(window, "Prompt").toPlainText() != ruled
    keys(window, "Ctrl+Z")
    assert named(window, "Prompt").toPlainText() == ruled
