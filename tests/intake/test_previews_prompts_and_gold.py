import pytest

from prefdesk.errors import InputError
from prefdesk.intake.gold import read_answers
from prefdesk.intake.previews import LabelCount, preview
from prefdesk.intake.prompts import read_prompts
from prefdesk.options.imports import ImportOptions
from prefdesk.records.types import Message
from prefdesk.study.study import Study
from tests.support.tables import imported, pair, write


def test_a_preview_shows_items_and_labels_before_the_labels_have_meanings(tmp_path):
    file = write(
        tmp_path / "a.csv", [pair(1, winner=1), pair(2, winner=2), pair(3, winner=2) | {"prompt": ""}]
    )
    found = preview(file)
    assert (found.mapping["choice"], found.labels) == (
        ["winner"],
        [LabelCount("1", 1, ""), LabelCount("2", 2, "")],
    )
    assert [item.responses for item in found.first_items] == [["A1", "B1"], ["A2", "B2"]]
    assert "--values" in found.refusal
    found = preview(file, ImportOptions(values="1=a,2=b"))
    assert [label.meaning for label in found.labels] == ["a is better", "b is better"]
    assert [(problem.row, problem.column) for problem in found.problems] == [(4, "prompt")]
    assert found.first_items[1].votes == [("anonymous", "b is better")]
    assert list(tmp_path.iterdir()) == [file]


def test_a_preview_of_an_unknown_layout_still_has_its_columns(tmp_path):
    found = preview(write(tmp_path / "a.csv", [{"x": "1", "y": "2"}]))
    assert (found.columns, found.mapping) == (["x", "y"], {})
    assert "known layout" in found.refusal


def test_a_preview_of_labels_shows_the_items_that_they_join(tmp_path, pack):
    imported(pack, write(tmp_path / "a.csv", [pair(1)]))
    labels = write(tmp_path / "b.csv", [{"id": "q1", "choice": "b"}])
    assert "no texts" in preview(labels).refusal
    with Study.open(pack) as study:
        assert preview(labels, study=study).first_items[0].responses == ["A1", "B1"]


def test_prompts_come_with_their_follow_ups_ids_and_other_columns(tmp_path):
    rows = [{"question_id": 81, "label": "writing", "system": "Be brief.", "turns": ["p", "q"]}]
    (found,) = read_prompts(write(tmp_path / "a.jsonl", rows)).prompts
    assert found.prompt.messages == (Message("system", "Be brief."), Message("user", "p"))
    assert (found.follow_ups, found.source_id, found.slices) == (
        (Message("user", "q"),),
        "81",
        (("label", "writing"),),
    )
    (found,) = read_prompts(write(tmp_path / "b.csv", [pair(1, annotator="ana", choice=7)])).prompts
    assert (found.prompt.messages[0].content, found.slices) == ("Question 1?", ())


def test_a_lone_answer_beside_a_question_is_kept_as_a_slice(tmp_path):
    (found,) = read_prompts(write(tmp_path / "a.csv", [{"id": 1, "question": "p", "answer": "B"}])).prompts
    assert found.slices == (("answer", "B"),)


def test_answers_bring_the_items_that_the_pack_lacks(tmp_path, pack):
    imported(pack, write(tmp_path / "a.csv", [pair(0)]))
    rows = [pair(n, gold="b", choice="a") for n in range(6)] + [pair(6, gold="", choice="a")]
    with Study.open(pack, write=True) as study:
        found = read_answers(study, write(tmp_path / "gold.csv", rows))
        assert (found.new_items, found.unanswered) == (5, 1)
        study.add(found.records)
        winners = [
            study.content(each.item).responses[each.verdict.strength > 0].text for each in found.answers
        ]
        assert winners == [f"B{n}" for n in range(6)]
        by_id = read_answers(
            study, write(tmp_path / "ids.csv", [{"item": "q0", "truth": 1}]), ImportOptions(values="1=b")
        )
        assert by_id.answers[0].verdict == found.answers[0].verdict
        with pytest.raises(InputError, match="another answer"):
            read_answers(study, write(tmp_path / "split.csv", [pair(0, choice="a"), pair(0, choice="b")]))
