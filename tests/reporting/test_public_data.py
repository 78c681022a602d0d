"""Published and recomputed figures for public data sets, through `import` and `report`."""

import csv
import json
import shutil

import pytest
from scipy.stats import spearmanr

from prefdesk.aggregation.consensus import consensus
from prefdesk.records.types import Listing
from prefdesk.study.study import Study
from tests.support.commands import run, run_json

FILES = {
    "pandalm": ["testset-v1.json"],
    "tulu1": ["eval_annotations_tulu_1.csv"],
    "mtbench": ["conversations_derived.jsonl", "human.jsonl"],
    "llmfao": ["pairs-crowd.jsonl", "crowd-comparisons.csv"],
}


@pytest.fixture(scope="module")
def reports(datasets_dir, tmp_path_factory):
    found = {}
    for name, files in FILES.items():
        folder = tmp_path_factory.mktemp(name)
        copies = [shutil.copy(datasets_dir / name / file, folder) for file in files]
        run("import", *copies, "--into", folder / "study.prefpack", *["--skip-bad"] * (name == "mtbench"))
        found[name] = run_json("report", folder / "study.prefpack")
    return found


def table(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(
    ("name", "counts", "alpha", "observed", "tolerance"),
    [
        ("pandalm", (2997, 3, 863), 0.861, 0.919, 0.01),
        ("tulu1", (1150, 16, 979), 0.343, 0.561, 0.03),
        ("mtbench", (3241, 65, 1709), 0.479, 0.661, 0.01),
        ("llmfao", (8931, 124, 1906), 0.285, 0.527, 0.01),
    ],
)
def test_counts_and_agreement(reports, name, counts, alpha, observed, tolerance):
    found = reports[name]
    assert tuple(found["counts"][key] for key in ("judgments", "annotators", "items")) == counts
    assert found["agreement"]["alpha"]["value"] == pytest.approx(alpha, abs=tolerance)
    assert found["agreement"]["observed"]["value"] == pytest.approx(observed, abs=tolerance)


def test_repeats_identical_pairs_and_kappa_as_listed(reports):
    kappas = [pair["kappa_as_listed"] for pair in reports["pandalm"]["agreement"]["pairs"]]
    assert kappas == pytest.approx([0.848, 0.875, 0.857], abs=0.01)
    assert sum(reports["pandalm"]["counts"]["set_aside"].values()) == 408
    assert [reports[name]["counts"]["identical"] for name in ("tulu1", "mtbench")] == [24, 9]


def test_the_llmfao_leaderboard_follows_the_published_one(reports, datasets_dir):
    rows = table(datasets_dir / "llmfao" / "llmfao-golden.csv")
    published = {row["item"]: float(row["score"]) for row in rows if row["algorithm"] == "bradley_terry"}
    ours = {place["model"]: place["score"] for place in reports["llmfao"]["leaderboard"]}
    assert (next(iter(ours)), len(ours)) == ("GPT 4", 59)
    assert spearmanr(list(ours.values()), [published[model] for model in ours]).statistic > 0.99


@pytest.mark.parametrize(
    ("judge", "as_listed", "swapped", "consistent"),
    [("GPT-4", 95, 96, 95), ("ChatGPT", 80, 83, 71), ("Falcon", 71, 77, 52), ("PaLM2", 78, 88, 78)],
)
def test_llmbar_judges(datasets_dir, pack, judge, as_listed, swapped, consistent):
    """The published 80 for PaLM2 counts two pairs as consistent on which it failed in both orders."""
    run("import", datasets_dir / "llmbar" / f"natural_{judge}_result.json", "--into", pack)
    found = run_json("report", pack)["judges"][0]
    [against] = found["comparisons"]
    hits = [
        round(rate["value"] * rate["n"])
        for rate in (against["as_listed"], against["swapped"], found["consistency"])
    ]
    assert (hits, against["as_listed"]["n"]) == ([as_listed, swapped, consistent], 100)


@pytest.mark.parametrize(
    ("name", "majority", "dawid_skene"),
    [("product", 89.66, 93.97), ("rte", 89.69, 92.75), ("bluebird", 75.93, 88.89)],
)
def test_the_default_consensus_keeps_up_with_dawid_skene(
    datasets_dir, pack, tmp_path, name, majority, dawid_skene
):
    folder, votes = datasets_dir / "crowd_truth" / name, tmp_path / "votes.jsonl"
    rows = [
        {
            "id": row["item"],
            "prompt": f"Item {row['item']}",
            "response_a": "0",
            "response_b": "1",
            "annotator": row["worker"],
            "choice": "ab"[int(row["label"])],
        }
        for row in table(folder / "label.csv")
    ]
    votes.write_text("\n".join(map(json.dumps, rows)), encoding="utf-8")
    run("import", votes, "--into", pack)
    truth = {row["item"]: int(row["truth"]) for row in table(folder / "truth.csv")}
    with Study.open(pack) as study:
        listings = {listing.item: listing for listing in study.all(Listing).values()}

        def accuracy(method):
            hits = []
            for outcome in consensus(study, method).pairs:
                listing = listings[outcome.item]
                right = ("first", "second")[listing.order[truth[listing.source_id]]]
                hits.append(0.5 if outcome.winner == "undecided" else outcome.winner == right)
            return 100 * sum(hits) / len(hits)

        assert accuracy("majority") == pytest.approx(majority, abs=0.01)
        assert accuracy("dawid-skene") == pytest.approx(dawid_skene, abs=1)
        assert accuracy("model") >= dawid_skene - 0.7
