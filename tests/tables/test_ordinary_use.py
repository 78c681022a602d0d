"""Several ordinary steps in a row, where counts once drifted and the commands disagreed."""

import subprocess
import sys

import polars as pl
import pytest

import prefdesk
from prefdesk.aggregation.consensus import consensus
from prefdesk.reporting.sample import Sample
from prefdesk.rounds.next_step import next_step
from prefdesk.study.study import Study
from tests.tables.lead import Lead, ranking, rightly, row_of, text_of, wrongly

PAIR = ("good", "poor")
LABELLED = {"choice": "a", "annotator": "eve"}


@pytest.fixture
def lead(tmp_path):
    return Lead(tmp_path)


def winners(rows):
    return sorted((text_of(row["chosen"]), text_of(row["rejected"])) for row in rows)


def test_rounds_move_no_count_of_items_or_pairs(lead):
    lead.take_in(row_of(f"q{n}") for n in range(100))
    for names in (["ana", "ben"], ["chen"], ["dee"]):
        packs = lead.issue(names, "--limit", 30)
        assert lead.counts() == (100, 100, 300)
        lead.collect(packs, rightly)
        assert lead.counts() == (100, 100, 300)
        assert lead.export("dpo")[0]["considered"] == 300


def test_an_item_whose_pairs_were_judged_shows_those_judgments(lead):
    lead.take_in([row_of("q1")])
    lead.collect(lead.issue(["ana"]), rightly)
    assert len(lead.run("trace", "q1")["judgments"]) == 3


def test_rankings_and_pair_votes_pool_so_the_majority_is_exported(lead):
    lead.take_in([row_of("q1")])
    lead.ask_for("ranking")
    lead.collect(lead.issue(["ana", "ben", "chen"]), ranking)
    lead.ask_for("pair")
    lead.collect(lead.issue(["dee", "eve"], "--again"), wrongly)
    _, rows = lead.export("dpo", "--method", "majority")
    assert winners(rows) == [("fair q1", "poor q1"), ("good q1", "fair q1"), ("good q1", "poor q1")]
    assert {(row["votes"], row["agreement"]) for row in rows} == {(5, 0.6)}


def test_hiding_an_assistants_name_adds_no_item(lead):
    lead.take_in(row_of(f"q{n}", PAIR, assistant="bot") for n in range(10))
    packs = lead.issue(["ana", "ben"])
    assert lead.counts() == (10, 10, 10)
    lead.collect(packs, rightly)
    assert lead.counts() == (10, 10, 10)
    assert winners(lead.export("dpo")[1]) == [(f"good q{n}", f"poor q{n}") for n in range(10)]


@pytest.mark.parametrize("format", ["dpo", "reward", "ranking", "consensus", "votes"])
def test_gold_on_one_pair_keeps_its_sibling_pairs_out_of_exports(lead, format):
    lead.take_in([row_of("q1"), row_of("q2")])
    lead.collect(lead.issue(["ana", "ben"]), rightly)
    lead.run("gold", "q1/1-2", "a")
    exported = str(lead.export(format)[1])
    assert "good q2" in exported
    assert " q1" not in exported


def test_items_that_a_correction_took_back_are_open_nowhere(lead):
    rows = [row_of(f"q{n}", PAIR, **LABELLED) for n in range(10)]
    lead.take_in(rows)
    lead.take_in(rows[3:], "--withdraw-missing")
    lead.collect(lead.issue(["ana", "ben", "chen"], "--again"), rightly)
    report = lead.run("report")
    assert lead.run("info")["counts"]["usable"] == report["counts"]["usable"] == 7
    assert (report["consensus"]["pairs"], report["consensus"]["unjudged"]) == (7, 0)
    assert winners(lead.export("dpo")[1]) == [(f"good q{n}", f"poor q{n}") for n in range(3, 10)]
    with Study.open(lead.pack) as study:
        assert next_step(Sample(consensus(study))).action == "release"


@pytest.mark.parametrize("size", [2**20, 31 * 2**20], ids=["1 MiB", "31 MiB"])
def test_a_huge_response_goes_out_whole_in_parquet(lead, size):
    huge = "good " + "so " * (size // 3)
    lead.take_in([{"prompt": "Why?", "chosen": huge, "rejected": "poor"}])
    lead.run("export", "--out", file := lead.path(".parquet"))
    lead.run("publish", "lab/set", "--license", "mit", "--dry-run", folder := lead.path())
    published = [pl.read_parquet(each) for each in folder.rglob("*.parquet")]
    (rows,) = [frame for frame in published if "chosen" in frame.columns]
    for frame in (pl.read_parquet(file), rows):
        assert text_of(frame.row(0, named=True)["chosen"]) == huge


def test_the_api_takes_one_name_one_file_and_a_source_id_as_they_were_meant(lead):
    with prefdesk.Study.open_or_create(lead.pack) as study:
        assert prefdesk.take_in(study, str(lead.write([row_of("q1", PAIR)]))).tables[0].new_items == 1
        planned = prefdesk.plan_round(study, prefdesk.Request(to="ben", overlap=1))
        assert [each.name for each in prefdesk.issue_round(study, planned, lead.path())] == ["ben"]
        assert prefdesk.trace(study, "q1").item == prefdesk.find_item(study, "q1")
        with pytest.raises(prefdesk.PrefdeskError, match="q2"):
            prefdesk.trace(study, "q2")


def test_the_statistics_are_there_after_a_bare_import():
    program = "import prefdesk; print(prefdesk.stats.__name__)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "prefdesk.stats"
