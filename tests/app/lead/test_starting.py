import pytest

from prefdesk.app.judge.window import JudgingWindow
from tests.app.lead.driving import button, cells, drop, fill, press, words
from tests.support.assignments import assigned
from tests.support.commands import run_json
from tests.support.lab import read_jsonl


def table(tmp_path, *rows, header="prompt,response_a,response_b,choice"):
    path = tmp_path / "votes.csv"
    path.write_text("\n".join([header, *rows]) + "\n", encoding="utf-8")
    return path


def winners(window, tmp_path):
    run_json("export", window.path, "--format", "consensus", "--out", tmp_path / "out.jsonl")
    return {row["prompt"]: row["winner"] for row in read_jsonl(tmp_path / "out.jsonl")}


@pytest.mark.parametrize(
    ("meanings", "expected"),
    [
        ({"“1” means": "B is better", "“2” means": "Tie", "“3” means": "A is better"}, ["b", "tie", "a"]),
        ({"Likert scale": "1 is A, 3 is B"}, ["a", "tie", "b"]),
        ({"Likert scale": "3 is A, 1 is B"}, ["b", "tie", "a"]),
    ],
)
def test_numbers_mean_only_what_the_lead_chooses(lead, tmp_path, meanings, expected):
    window = lead()
    drop(window, table(tmp_path, "p1,x1,y1,1", "p2,x2,y2,2", "p3,x3,y3,3"))
    assert not button(window, "Import").isEnabled()
    assert "--" not in words(window)
    fill(window, **meanings)
    assert not list(tmp_path.rglob("*.prefpack"))
    press(window, "Import")
    assert winners(window, tmp_path) == dict(zip(["p1", "p2", "p3"], expected, strict=True))


def test_problems_show_by_row_and_can_be_skipped(lead, tmp_path):
    window = lead()
    drop(window, table(tmp_path, "p1,x1,y1,a", "p2,x2,y2,perhaps", "p3,x3,y3,b"))
    assert [row[:2] for row in cells(window, "Problems")] == [["3", "choice"]]
    press(window, "Skip bad rows")
    press(window, "Import")
    assert winners(window, tmp_path) == {"p1": "a", "p3": "b"}


def test_a_new_study_never_takes_the_place_of_a_file(lead, tmp_path):
    source, window, paths = table(tmp_path, "p1,x1,y1,a"), lead(), set()
    for _ in range(2):
        drop(window, source)
        press(window, "Import")
        paths.add(window.path)
        press(window, "Close study")
    assert {path.name for path in paths} == {"votes.prefpack", "votes-2.prefpack"}
    press(window, "votes")
    assert window.path.name == "votes.prefpack"


@pytest.mark.parametrize(
    ("name", "said"),
    [("broken.prefpack", "is not a prefdesk pack"), ("notes.csv", "use the lists under “Columns”")],
)
def test_a_file_that_cannot_be_used_gets_a_plain_sentence(lead, tmp_path, name, said):
    (tmp_path / name).write_text("one,two\nthis is,no study\n" * 20, encoding="utf-8")
    window = lead()
    drop(window, tmp_path / name)
    assert said in words(window)
    assert "--" not in words(window)
    assert window.path is None


def test_a_blinded_pack_opens_for_judging(lead, tmp_path):
    window = lead()
    drop(window, assigned(tmp_path, [("p", "x", "y")])[1])
    assert [type(other) for other in window.others if other.isVisible()] == [JudgingWindow]


def test_a_refused_delivery_says_why_and_changes_nothing(lead, lab, tmp_path):
    lab.item("ours", "x", "y")
    _, foreign = assigned(tmp_path / "other", [("theirs", "x", "y")])
    window, before = lead(lab.pack), lab.pack.read_bytes()
    drop(window, foreign)
    assert "answers no assignment of this project" in words(window)
    assert not button(window, "Merge").isEnabled()
    assert lab.pack.read_bytes() == before


def test_the_demo_opens_with_its_notice(lead):
    window = lead()
    press(window, "Try the demo")
    assert "Nothing in the demo is real data" in words(window)
    assert str(run_json("info", window.path)["counts"]["usable"]) in words(window).splitlines()
