from prefdesk.records.verdict import Verdict
from tests.reporting.studies import Row, Vote, both_orders, build, pairs
from tests.support.commands import run, run_json


def test_a_judge_that_always_says_first_gives_no_label(pack):
    build(pack, pairs(20), [vote for row in range(20) for vote in both_orders(row, "judge", -1, 1)])
    found = run_json("report", pack)
    [judge] = found["judges"]
    assert (judge["verdicts"], judge["consistency"]["value"], judge["shown_first"]["value"]) == (0, 0, 1)
    assert (found["consensus"]["won"], found["leaderboard"]) == (0, [])
    assert "hold in both orders" in found["attention"][0]["text"]


def test_a_judge_is_set_beside_the_people(pack):
    """The judge always picks its own, longer, response. People pick it in law only."""
    rows = [
        Row(
            f"Q{n}?",
            [f"a long answer {n}", f"short {n}"],
            ("judge", "rival"),
            {"domain": ("law", "code")[n % 2]},
        )
        for n in range(41)
    ]
    people = [Vote(row, "ana", 1 if row % 2 else -1) for row in range(40)]
    judged = [vote for row in range(40) for vote in both_orders(row, "Judge", -1, -1)]
    build(pack, rows, people + judged + both_orders(40, "Judge", -1, Verdict(abstain="failed")))
    found = run_json("report", pack)
    [judge] = found["judges"]
    values = {
        name: judge[name]["value"] for name in ("consistency", "longer", "people_longer", "own", "people_own")
    }
    assert values == {"consistency": 1, "longer": 1, "people_longer": 0.5, "own": 1, "people_own": 0.5}
    assert (judge["items"], judge["verdicts"], round(judge["failures"]["value"] * 82)) == (41, 40, 1)
    [with_people] = judge["comparisons"]
    assert (with_people["against"], with_people["accuracy"]["value"]) == ("people", 0.5)
    assert {value: rate["value"] for value, rate in with_people["by_slice"]["domain"].items()} == {
        "code": 0,
        "law": 1,
    }
    assert any("picks its own" in finding["text"] for finding in found["attention"])
    assert [card["annotator"] for card in found["annotators"]] == ["ana"]


def test_checks_and_references_are_compared_too(pack):
    checks = [Vote(row, "key", answer, by="check") for row, answer in enumerate((-1, -1, 0, 0))]
    references = [Vote(row, "", -1, by="reference") for row in range(4)]
    build(pack, pairs(4), [*checks, *references, *(Vote(row, "ana", -1 if row else 1) for row in range(4))])
    found = [
        (each["name"], each["verdicts"], each["comparisons"][0]["accuracy"]["value"])
        for each in run_json("report", pack)["judges"]
    ]
    assert found == [("key", 2, 0.5), ("reference", 4, 0.75)]


def test_routing_is_tested_on_the_audit_sample_alone(pack):
    judged = [vote for row in range(30) for vote in both_orders(row, "judge", -1, 1 if row < 10 else -1)]
    routed = [Vote(row, "ana", -1, round=1, purpose="routed") for row in range(10)]
    audit = [Vote(row, "ana", -1 if row < 17 else 1, round=1, purpose="audit") for row in range(10, 20)]
    build(pack, pairs(30), judged + routed + audit)
    routing = run_json("report", pack)["routing"]
    assert (routing["routed"], routing["audited"], routing["automatic"]) == (10, 10, 10)
    assert (routing["audit_agreement"]["value"], routing["routed_agreement"]["value"]) == (0.7, 0.5)
    assert "People confirm only 70%" in run("report", pack).stdout


def test_the_on_policy_share_needs_a_named_policy(pack):
    build(pack, [*pairs(3, ("sft-v3", "old")), Row("Both?", ["x", "y"], ("sft-v3", "sft-v3"))])
    assert "names no model" in run_json("report", pack)["policy"]["responses"]["reason"]
    run("set", pack, "policy", "SFT-v3")
    policy = run_json("report", pack)["policy"]
    assert (policy["responses"]["value"], policy["pairs"]["value"]) == (5 / 8, 1 / 4)
