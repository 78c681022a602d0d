import pytest

from prefdesk import PrefdeskError, Request
from prefdesk.app.lead.advice import in_window
from prefdesk.errors import Advice, InputError, Remedy
from prefdesk.options.exports import ExportOptions
from prefdesk.options.imports import ImportOptions
from prefdesk.options.kinds import declared
from tests.app.lead.driving import button, drop, fill, named, press, shown, words
from tests.app.lead.studies import stock


@pytest.mark.parametrize(
    ("remedy", "doing", "step"),
    [
        (Remedy("To go on", "--skip-bad"), "import", "tick “Skip bad rows”"),
        (
            Remedy("To go on", "--dates", value="day-first"),
            "import",
            "choose “Day first” under “Dates” (see More)",
        ),
        (Remedy("To go on", "--unanswered"), "assign", "choose “Unanswered tasks” under “Which items”"),
        (Remedy("To go on", "--overlap", "assign", "3"), "export", "go to Rounds and set “Overlap” to 3"),
        (
            Remedy("To go on", "--labels", value="model"),
            "export",
            "tick “LLM judges” under “Label sources” (see More)",
        ),
        (Remedy("To go on", "--split"), "export", "set “Train/val/test”"),
        (
            Remedy("To go on", "--split", value="NAME"),
            "import",
            "run 'prefdesk import --split NAME' in a terminal",
        ),
        (Remedy("To go on", "--labels", value="all"), "export", "tick all under “Label sources” (see More)"),
        (Remedy("To go on", "--accept-findings"), "export", "press “All are harmless” under PII"),
        (Remedy("To go on", "--map", value="id=COLUMN"), "import", "use the lists under “Columns”"),
        (Remedy("To go on", command="undo"), "import", "go to Decisions"),
        (Remedy("To go on", command="salvage"), "", "run 'prefdesk salvage' in a terminal"),
    ],
)
def test_a_remedy_names_its_control_or_else_its_command(remedy, doing, step):
    assert in_window(InputError("It failed.", remedy), doing) == f"It failed. To go on, {step}."
    assert in_window(Advice("Note.", remedy), doing) == f"Note. To go on, {step}."


def test_a_remedy_on_another_page_comes_with_a_button(lead, lab):
    stock(lab)
    window = lead(lab.pack)
    window.report(InputError("It failed.", Remedy("To take that back", command="undo")))
    press(window, "Go to Decisions")
    assert window.page.title.text() == "Decisions"


def test_a_refused_option_goes_by_its_label():
    with pytest.raises(PrefdeskError) as refused:
        Request(to="ana", aim="routed", audit=0)
    assert in_window(refused.value) == "“Audit sample” must be above 0%."


def test_quoted_text_that_looks_like_an_option_is_left_alone(lead, lab):
    stock(lab)
    window, typed = lead(lab.pack), "q1; add --skip-bad (--keep)"
    press(window, "Rounds")
    press(window, "More")
    fill(window, Annotators="chen", Item_ids=typed)
    assert typed in words(window)


def test_every_option_with_a_label_has_a_control(lead, lab, tmp_path):
    stock(lab)
    (source := tmp_path / "votes.csv").write_text(
        "prompt,response_a,response_b,choice\np,x,y,1\nq,x,y,2\nr,x,y,3\n", encoding="utf-8"
    )
    window = lead(lab.pack)
    for options, title in ((Request, "Rounds"), (ExportOptions, "Release"), (ImportOptions, "")):
        press(window, title) if title else drop(window, source)
        press(window, "More")
        on_screen = {*words(window).splitlines(), *(each.accessibleName() for each in shown(window))}
        assert {option.label for option in declared(options).values()} - {""} <= on_screen


def test_options_that_do_not_apply_are_off_and_a_contradiction_is_said_in_place(lead, lab):
    stock(lab)
    window = lead(lab.pack)
    press(window, "Rounds")
    fill(window, Annotators="chen, dee", Overlap="2", Which_items="Unsettled: need another vote")
    assert not named(window, "Overlap").isEnabled()
    assert button(window, "Write the files").isEnabled()
    press(window, "Release")
    press(window, "More")
    fill(window, Format="KTO", Good_from="30")
    assert "“Bad up to” must lie below “Good from”." in words(window)
    assert not button(window, "Export one file…").isEnabled()
