"""Studies with so many annotators or models that some figures cannot be given for all of them."""

import numpy as np

from prefdesk.stats.overlap import compared
from tests.support.commands import run
from tests.tables.lead import Lead, row_of


def test_a_crowd_on_the_same_items_is_reported_with_only_its_busiest_compared(tmp_path):
    lead, chance = Lead(tmp_path), np.random.default_rng(1)
    lead.take_in(
        row_of(f"q{item}", ("good", "poor"), annotator=f"w{who}", choice="ab"[int(chance.random() < 0.4)])
        for who in range(1010)
        for item in range(10 if who < 10 else 11 if who < 710 else 12)
    )
    report = lead.run("report")
    assert (report["counts"]["judgments"], report["agreement"]["not_compared"]) == (11_400, 710)
    listed = {name for pair in report["agreement"]["pairs"] for name in pair["annotators"]}
    assert listed == {f"w{who}" for who in range(710, 1010)}
    untested = {card["annotator"] for card in report["annotators"] if "copied votes" in card["untested"]}
    assert untested == {f"w{who}" for who in range(10)}
    assert "not for the other 710" in " ".join(run("report", lead.pack).stdout.split())


def test_a_crowd_that_forms_few_pairs_is_compared_whole():
    item, annotator = np.repeat(np.arange(6), 2), np.arange(12)
    assert compared(item, annotator, 1, most=4).tolist() == annotator.tolist()
    assert compared(item, annotator, 1, most=3).tolist() == [0, 1, 2, *[-1] * 9]


def test_with_too_many_models_only_the_leaderboard_is_left_out(tmp_path):
    lead = Lead(tmp_path)
    lead.take_in(
        row_of(f"q{n}", ("good", "poor"), models=[f"big{n}", f"small{n}"], choice="a", annotator="eve")
        for n in range(1001)
    )
    report = lead.run("report")
    assert (report["consensus"]["won"], report["leaderboard"]) == (1001, [])
    assert report["bias"]["shortcut"]["n"] == 1001
    assert "There is no leaderboard: the items name 2,002 models" in run("report", lead.pack).stdout
    lead.run("publish", "lab/set", "--license", "mit", "--dry-run", folder := lead.path())
    assert (folder / "README.md").exists()
