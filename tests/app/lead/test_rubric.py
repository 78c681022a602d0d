from prefdesk.records.rubric import Checkbox
from prefdesk.study.rubric_fields import fields_of, rubric_from
from prefdesk.study.rubrics import PRESETS, load_rubric, rubric_version
from prefdesk.study.study import Study
from tests.app.lead.driving import (
    answering,
    button,
    fill,
    press,
    words,
)
from tests.app.lead.studies import stock


def test_the_rubric_preview_follows_the_editor_and_a_bad_rubric_cannot_be_saved(lead, lab):
    stock(lab, 1)
    window = lead(lab.pack)
    press(window, "Rubric")
    assert not button(window, "Save as a new version").isEnabled()
    press(window, "+ Add a checkbox")
    fill(window, a_checkbox_label="Q&A <b>", Likert_scale="5 points, with a tie", Name="")
    assert "the name is empty" in words(window)
    assert not button(window, "Save as a new version").isEnabled()
    fill(window, Name="mine")
    assert len(window.page.preview.bar.buttons) == 5
    assert button(window.page.preview, "Q&&A <b>")
    answering("Cancel")
    assert not window.close()
    press(window, "Save as a new version")
    with Study.open(lab.pack) as study:
        saved = rubric_version(study)
    assert (saved.title, saved.form.checkboxes[-1]) == ("mine v2", Checkbox("q_a_b", "Q&A <b>"))


def test_the_editor_changes_no_preset_by_itself(lead, lab):
    window = lead(lab.pack)
    press(window, "Rubric")
    editor = window.page.editor
    for rubric in map(load_rubric, (*PRESETS[1:], PRESETS[0])):
        editor.show_fields(fields_of(rubric))
        assert rubric_from(editor.fields) == rubric


def test_labels_without_latin_letters_get_keys_of_their_own():
    fields = fields_of(load_rubric("default")) | {"checkboxes": [{"label": "誤り"}, {"label": "冗長"}]}
    assert [box.key for box in rubric_from(fields).form.checkboxes] == ["entry", "entry_2"]
