import pytest

from prefdesk.records.types import Judgment
from prefdesk.study.study import Study
from tests.support.tables import counted, imported, pair, refusal, votes, write


def strengths(pack):
    """Strength as listed and points, row by row."""
    return [(judgment.verdict.strength, sitting.points) for sitting, judgment in counted(pack)]


def labelled(tmp_path, labels, name="a.jsonl"):
    return write(tmp_path / name, [pair(n, annotator="ana", choice=label) for n, label in enumerate(labels)])


@pytest.mark.parametrize(
    ("label", "choice"),
    [
        *(
            (label, "A0")
            for label in ("a", "Left", "model_a", "Response 1", "A > B", "A is a bit better", "a>>b")
        ),
        *(
            (label, "B0")
            for label in ("B ", "second", "B wins", "B is much better than A", "A < B", "Ｂ", "I prefer B")
        ),
        *((label, "tie") for label in ("Tie", "about the same", "A = B")),
        *(("tie (bothbad)", "both bad"), ("Can't judge", "skipped"), ("Undecided", "skipped")),
    ],
)
def test_labels_in_words(tmp_path, pack, label, choice):
    imported(pack, labelled(tmp_path, [label]))
    assert votes(pack) == [("ana", choice)]


@pytest.mark.parametrize("label", ["1", 0, "A is worse", "not A", "response 0", "yes", "c", "A or B", "1.5"])
def test_a_label_that_could_mean_several_things_is_refused(tmp_path, pack, label):
    assert repr(str(label)) in refusal(pack, labelled(tmp_path, [label]))


def test_numbers_are_refused_with_the_values_seen_even_when_skipping(tmp_path, pack):
    message = refusal(pack, labelled(tmp_path, [1, 2, 2, 0]), "--skip-bad")
    assert "'0' (1), '1' (1), '2' (2)" in message
    assert "--values" in message


@pytest.mark.parametrize(
    ("labels", "options", "expected"),
    [
        ([1, 2, 0], ["--values", "1=a,2=b,0=tie"], [(-1, 3), (1, 3), (0, 3)]),
        ([1, 0], ["--values", "1=A, 0=B"], [(-1, 3), (1, 3)]),
        ([1, 4, 5, 8], ["--scale=1..8"], [(-4, 8), (-1, 8), (1, 8), (4, 8)]),
        ([5, 3, "1.0"], ["--scale=5..1"], [(-2, 5), (0, 5), (2, 5)]),
        ([-3, 0], ["--scale=-3..3"], [(-3, 7), (0, 7)]),
        (["++", "+", "-"], ["--values", "++=-2,+=-1,-=1,--=2"], [(-2, 4), (-1, 4), (1, 4)]),
        (
            ["A is slightly better", "tie", "B is better", "B much better"],
            [],
            [(-2, 9), (0, 9), (3, 9), (4, 9)],
        ),
    ],
)
def test_strengths_and_scales(tmp_path, pack, labels, options, expected):
    imported(pack, labelled(tmp_path, labels), *options)
    assert strengths(pack) == expected


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--scale=1..3"], "'4'"),
        (["--scale=4"], "Likert scale takes"),
        (["--values", "4=up"], "cannot mean 'up'"),
        (["--values", "4=a,4=b"], "each label one meaning"),
        (["--map", "winner=choice"], "no field called 'winner'"),
        (["--map", "choice=vote"], "no column 'vote'"),
        (["--map", "response_a=response_b", "--map", "response_b=response_b"], "same column"),
    ],
)
def test_options_that_make_no_sense(tmp_path, pack, options, cause):
    assert cause in refusal(pack, labelled(tmp_path, [4]), *options)


@pytest.mark.parametrize("first_week", [["tie"], ["A"], ["A is better", "tie"], ["A is slightly better"]])
def test_a_vendors_scale_does_not_shift_with_the_labels_that_occur(tmp_path, pack, first_week):
    imported(pack, labelled(tmp_path, first_week), "--vendor", "acme")
    later = labelled(tmp_path, [*first_week, "B is much better", "tie"], "b.jsonl")
    outcome = imported(pack, later, "--vendor", "acme")
    assert (outcome["new"], outcome["votes_already_there"]) == (2, len(first_week))


def test_a_label_that_names_a_column_means_that_column(tmp_path, pack):
    file = write(
        tmp_path / "a.csv", [{"prompt": "p", "response_0": "x", "response_1": "y", "winner": "response_1"}]
    )
    assert "no responses" in refusal(pack, file)
    imported(pack, file, "--map", "response_a=response_0", "--map", "response_b=response_1")
    assert votes(pack) == [("person", "y")]


def test_rankings_and_best_of_several(tmp_path, pack):
    rows = [
        pair(1, response_c="C1", choice="B > A = C"),
        pair(2, response_c="C2", choice="c"),
        pair(3, choice="b"),
    ]
    imported(pack, write(tmp_path / "a.csv", rows))
    assert [choice for _, choice in votes(pack)] == ["1:B1 2:A1 2:C1", "B3", "C2"]


def test_labels_under_an_unknown_heading_are_not_passed_over(tmp_path, pack):
    file = write(tmp_path / "a.csv", [pair(1) | {"Which one?": "B"}])
    assert "--map 'choice=Which one?'" in refusal(pack, file)
    assert imported(pack, file, "--map", "choice=")["new"] == 0
    assert "no column of labels" in refusal(pack, write(tmp_path / "b.csv", [pair(1, worker="ana", grade=2)]))


def test_all_that_comes_with_a_vote_is_in_the_items_order(tmp_path, pack):
    marks = {"a_padded": "yes", "b_padded": "no", "Clarity A": 2, "Clarity B": 5}
    rows = [pair(n, annotator="ana", choice="b", rationale="Shorter.", gpt="a", **marks) for n in range(8)]
    imported(pack, write(tmp_path / "a.csv", rows), "--as-shown", "--map", "model_choice=gpt")
    assert {(who, choice[0]) for who, choice in votes(pack)} == {("ana", "B"), ("gpt", "A")}
    with Study.open(pack) as study:
        judgments = [
            each for each in study.all(Judgment).values() if study.sittings[each.sitting].by == "person"
        ]
        assert {judgment.shown for judgment in judgments} == {(0, 1), (1, 0)}
        for judgment in judgments:
            first, second = judgment.shown
            assert study.content(judgment.item).responses[first].text[0] == "A"
            assert (judgment.checked[first], judgment.checked[second]) == (("padded",), ())
            assert (judgment.ratings[first], judgment.ratings[second]) == ({"clarity": 2}, {"clarity": 5})
            assert judgment.note
