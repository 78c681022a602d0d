"""Decisions on one pair of a larger item, beside rankings of the whole. All votes are simulated."""

import pytest

import prefdesk

RULING = {"cause": "error", "reason": "A slip.", "who": "lead"}


def row(n, text="", **more):
    responses = {f"response_{side}": f"{side}{text} {n}" for side in "abc"}
    models = {f"model_{side}": f"model {side}" for side in "abc"}
    return {"id": f"q{n}", "prompt": f"Question {n}?"} | responses | models | more


@pytest.fixture
def study(tmp_path):
    study = prefdesk.open(tmp_path / "study.prefpack")
    study.import_([row(n, annotator=who, choice="a>b>c") for n in range(12) for who in ("ana", "ben")])
    return study


def test_gold_from_adjudications_is_the_final_ruling_whichever_came_last(study):
    for n in range(12):
        rulings = [(f"q{n}/1-2", "b"), (f"q{n}", "a>b>c")]
        for item, answer in rulings[:: 1 if n % 2 else -1]:
            study.adjudicate(item, answer, **RULING)
    assert study.gold(from_adjudications=True).marked == 18
    first = study.pairs().filter(a=0, b=1)
    assert first["winner"].to_list() == first["gold"].to_list() == ["b", "a"] * 6


def test_an_overruled_ruling_can_be_made_again(study):
    for item, answer in [("q1/1-2", "b"), ("q1", "a>b>c"), ("q1/1-2", "b")]:
        study.adjudicate(item, answer, **RULING)
    assert study.pairs().filter(source_id="q1")["winner"].to_list() == ["b", "a", "a"]


def test_an_excluded_pair_loses_the_votes_that_rankings_gave_it(study):
    study.exclude(item="q1/2-3", reason="Alike.")
    votes = study.votes(counted_only=False).filter(source_id="q1", annotator="ana")
    assert votes["standing", "status"].rows() == [("counted", "open")] * 2 + [("excluded", "excluded")]
    assert len(study.votes()) == study.report().counts.votes == len(study.rows("votes")) == 70
    assert study.report().battles.count == 70
    (decision,) = study.decisions()
    assert decision.what == f"item {study.trace('q1').item[:12]}/2-3"
    study.exclude(item=["q1/1-2", "q1/1-3"], reason="Alike.")
    assert study.info().counts.usable == 11
    study.exclude(item="q1", undo=True)
    assert (study.info().counts.usable, len(study.votes())) == (12, 72)


def test_gold_on_a_pair_is_lifted_by_the_name_of_its_item(study):
    study.gold("q1/1-3", "a")
    study.unmark_gold("q1")
    assert study.info().counts.usable == 12


def test_a_vote_that_a_later_ranking_outdates_says_so_everywhere(study):
    pair = {"prompt": "Question 1?", "response_a": "a 1", "response_b": "b 1"}
    study.import_([pair | {"id": "pair", "annotator": "chen", "choice": "b", "time": "2026-01-01"}])
    study.import_([row(1, annotator="chen", choice="a>b>c", time="2026-01-02")])
    assert [each.standing for each in study.trace("pair").judgments] == ["outdated"]
    for votes in study.votes(counted_only=False), study.rows("votes"):
        assert len(votes.filter(standing="outdated")) == 1


def test_ranks_never_order_responses_that_no_one_compared(tmp_path):
    study = prefdesk.open(tmp_path / "study.prefpack")
    study.import_([row(1, response_d="d 1", model_d="model d")])
    for pair in ("q1/1-2", "q1/3-4"):
        study.adjudicate(pair, "a", **RULING)
    assert study.rows("ranking")["ranks"].to_list() == [[]]
    study.adjudicate("q1/2-3", "a", **RULING)
    assert study.rows("ranking")["ranks"].to_list() == [[1, 2, 3, 4]]


def test_a_corrected_file_of_items_asks_and_then_takes_the_old_versions_back(tmp_path):
    study = prefdesk.open(tmp_path / "study.prefpack")
    study.import_([row(n, domain="law") for n in range(3)])
    corrected = [row(0, domain="law"), row(1, " mended", domain="law"), row(2, domain="art")]
    with pytest.raises(prefdesk.PrefdeskError, match="2 corrected"):
        study.import_(corrected)
    study.import_(corrected, replace=True)
    items = study.items().sort("source_id", "status")["source_id", "status", "domain"].rows()
    assert items == [
        ("q0", "open", "law"),
        ("q1", "open", "law"),
        ("q1", "taken back", "law"),
        ("q2", "open", "art"),
    ]
    assert "mended" in study.trace("q1").responses[0][0].content
