import json

import polars as pl
import pytest

from prefdesk.records.types import Listing
from prefdesk.records.verdict import to_places
from prefdesk.study.study import Study
from tests.support.commands import run, run_json
from tests.support.tables import imported, pair, refusal, texts, votes, write


def authors(pack):
    """Which model each listing credits with which text."""
    with Study.open(pack) as study:
        return {
            (study.generators[generator].model, response.text)
            for listing in study.all(Listing).values()
            for generator, response in zip(
                listing.generators, study.content(listing.item).responses, strict=False
            )
        }


def test_labels_join_by_id_in_the_sources_order_whatever_the_order_of_the_files(tmp_path, pack):
    labels = write(
        tmp_path / "labels.csv", [{"id": f"q{n}", "worker": 7.0, "winner": "left"} for n in range(6)]
    )
    assert "Import the pairs first" in refusal(pack, labels)
    imported(pack, labels, write(tmp_path / "pairs.jsonl", [*map(pair, range(6))]))
    assert votes(pack) == [("7", f"A{n}") for n in range(6)]
    stray = write(
        tmp_path / "more.csv", [{"id": each, "worker": "ben", "winner": "a"} for each in ("q1", "q9")]
    )
    assert "row 3: no item has the id 'q9'" in refusal(pack, stray)


def test_an_id_that_stands_for_both_orders_needs_the_models(tmp_path, pack):
    row = pair(1, model_a="big", model_b="small")
    mirrored = row | {"response_a": "B1", "response_b": "A1", "model_a": "small", "model_b": "big"}
    imported(pack, write(tmp_path / "pairs.csv", [row, mirrored]))
    label = {"id": "q1", "annotator": "ana", "choice": "a"}
    assert "several items or orders" in refusal(pack, write(tmp_path / "a.csv", [label]))
    imported(pack, write(tmp_path / "b.csv", [label | {"model_a": "small", "model_b": "big"}]))
    assert votes(pack) == [("ana", "B1")]


def test_votes_may_name_the_models_that_the_pairs_did_not(tmp_path, pack):
    rows = [
        {"id": f"q{n}", "model_x": 1, "left": "big", "right": "small", "winner": "right", "worker": 3}
        for n in range(4)
    ]
    imported(pack, write(tmp_path / "pairs.csv", [*map(pair, range(4))]), write(tmp_path / "votes.csv", rows))
    assert {(model, text[0]) for model, text in authors(pack)} == {("big", "A"), ("small", "B")}


def test_generation_files_join_by_prompt_and_keep_their_settings(tmp_path, pack):
    big = write(
        tmp_path / "big.jsonl",
        [{"prompt": p, "output": f"big {p}", "temperature": 0.7, "seed": 3, "dataset": "exam"} for p in "pq"],
    )
    small = write(
        tmp_path / "b.csv",
        [{"prompt": p, "output": f"small {p}", "model": "small", "dataset": "exam"} for p in "qpp"],
    )
    outcome = imported(pack, big, small)
    assert (outcome["added"], outcome["already_there"]) == (2, 1)
    assert texts(pack) == [("p", "big p", "small p"), ("q", "big q", "small q")]
    with Study.open(pack) as study:
        for listing in study.all(Listing).values():
            first, _ = (study.generators[id_] for id_ in to_places(listing.generators, listing.order))
            assert (first.model, json.loads(first.decoding), first.seed) == ("big", {"temperature": 0.7}, 3)
            assert dict(listing.slices)["source"] == "exam"
        digest = study.digest
    imported(tmp_path / "other.prefpack", small, big)
    assert run_json("info", tmp_path / "other.prefpack")["digest"] == digest


def test_one_files_name_is_not_taken_for_a_model(tmp_path, pack):
    imported(pack, write(tmp_path / "samples.csv", [{"prompt": "p", "response": text} for text in "xy"]))
    assert (texts(pack), authors(pack)) == ([("p", "x", "y")], set())


def test_more_models_than_an_item_holds(tmp_path, pack):
    rows = [{"prompt": "p", "output": str(n), "model": str(n)} for n in range(10)]
    assert "10 responses, over the limit of 9" in refusal(pack, write(tmp_path / "a.csv", rows))


@pytest.mark.parametrize("together", [True, False])
def test_votes_by_question_turn_and_models_cut_pairs_from_answer_files(tmp_path, pack, together):
    files = [
        write(
            tmp_path / f"{name}.jsonl",
            [{"question_id": 81, "model_id": name, "choices": [{"turns": [f"{name}1", f"{name}2"]}]}],
        )
        for name in "xyz"
    ]
    assert "not their prompts" in refusal(pack, *files)
    files.append(write(tmp_path / "questions.jsonl", [{"question_id": 81, "turns": ["p", "q"]}]))
    vote = {"question_id": 81, "model_a": "z", "model_b": "x", "winner": "model_a"}
    judged = write(
        tmp_path / "votes.jsonl",
        [vote | {"turn": 1, "judge": "ana"}, vote | {"turn": 2, "judge": "gpt4_pair"}],
    )
    if not together:
        imported(pack, *files)
    imported(pack, *files * together, judged)
    assert votes(pack) == [("ana", "z1"), ("gpt4_pair", "z1\n\nz2")]
    assert all(text.startswith(model) for model, text in authors(pack))
    assert len(texts(pack)) == 2
    run("verify", pack)


@pytest.mark.parametrize(
    "kept", [("item", "a", "b"), ("item", "a", "b", "prompt", "response_a", "response_b")]
)
def test_labels_on_exported_pairs_go_back_to_their_item(tmp_path, pack, kept):
    imported(pack, write(tmp_path / "a.csv", [pair(0, response_c="C0", annotator="ana", choice="c > b > a")]))
    run("export", pack, "--format", "votes", "--strings", "--out", tmp_path / "out.jsonl")
    rows = pl.read_ndjson(tmp_path / "out.jsonl").select(kept).to_dicts()
    labelled = [row | {"annotator": "ben", "choice": "a"} for row in rows]
    assert imported(pack, write(tmp_path / "ben.csv", labelled))["new_items"] == 0
    assert [choice for who, choice in votes(pack) if who == "ben"] == ["A0", "A0", "B0"]
    assert run_json("info", pack)["counts"]["items"] == 1
