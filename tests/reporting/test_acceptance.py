import pytest

from prefdesk.options.rounds import Request
from prefdesk.rounds.issuing import issue_round
from prefdesk.rounds.planning import plan_round
from prefdesk.study.study import Study
from tests.reporting.studies import Vote, build, pairs, simulated
from tests.support.commands import run, run_json
from tests.support.records import answer
from tests.support.tables import imported, pair, write


def criteria(pack, name, *words, status=0):
    found = run_json("report", pack, "--delivery", name, *words, status=status)
    return found, {each["key"]: (each["figure"]["value"], each["status"]) for each in found["criteria"]}


def test_a_delivery_is_held_against_the_thresholds(pack):
    """Of 14 pairs, two are gold, one ends in a tie and one is left undecided."""
    answers = {"ana": [-1, 1] * 6 + [0, 1], "ben": [-1, 1] * 6 + [0, -1]}
    votes = [Vote(row, who, x, vendor="acme") for who, some in answers.items() for row, x in enumerate(some)]
    build(pack, pairs(14), votes, gold={0: -1, 1: 1})
    run("set", pack, "price", "70", "--delivery", "acme")
    found, results = criteria(pack, "ACME", "--check")
    assert (found["status"], results["gold"]) == ("unknown", (1, "unknown")), "two gold items prove little"
    run("set", pack, "min_gold_accuracy", "1%")
    found, results = criteria(pack, "ACME", "--check")
    assert (found["status"], found["pairs"], found["usable_pairs"]) == ("pass", 14, 10)
    assert (results["completeness"], results["gold"], results["price"]) == (
        (1, "pass"),
        (1, "pass"),
        (7, "unknown"),
    )
    run("set", pack, "max_price_per_pair", "5")
    assert criteria(pack, "acme", "--check", status=1)[1]["price"] == (7, "fail")
    assert "misses a threshold" in run("report", pack, "--delivery", "acme").stdout


def test_unmeasured_quality_is_no_pass(pack):
    build(pack, pairs(3), [Vote(row, "ana", 1, vendor="acme") for row in range(3)])
    found, results = criteria(pack, "acme")
    assert (found["status"], results["gold"], results["alpha_with_others"]) == (
        "unknown",
        (None, "unknown"),
        (None, "unknown"),
    )


def test_one_persons_work_is_held_against_the_others_and_gains_nothing_from_their_harmony(pack):
    others = [Vote(row, who, 1 - row % 2 * 2) for row in range(40) for who in ("ben", "chen", "dana")]
    build(pack, pairs(40), [*others, *(Vote(row, "ana", 1, vendor="acme") for row in range(40))])
    assert criteria(pack, "acme")[1]["alpha_with_others"] == (pytest.approx(0, abs=0.01), "fail")


def test_excluding_a_delivery_leaves_its_faults_on_show(panel_pack):
    before, results = criteria(panel_pack, "acme")
    assert results["flagged"][1] == "fail"
    run("exclude", panel_pack, "--delivery", "acme", "--reason", "rejected")
    after, later = criteria(panel_pack, "acme")
    assert (later, after["annotators"]) == (results, before["annotators"])
    assert after["usable_pairs"] == 0 < before["usable_pairs"]


@pytest.mark.parametrize("form", [(), ("--full",), ("--json",)])
def test_the_vendor_sees_no_item_gold_or_other_vendor(panel_pack, tmp_path, form):
    run("alias", panel_pack, "honest-0", "honest-1")
    page = tmp_path / "acme.html"
    result = run("report", panel_pack, "--delivery", "acme", "--html", page, *form)
    with Study.open(panel_pack) as study:
        others = [key for key, each in study.annotators.items() if each.vendor != "acme"]
        secrets = [
            "zenith",
            "honest-1",
            "Question",
            "aspen",
            "maths",
            *others,
            *(item[:12] for item in study.pack.ids("item")),
        ]
    for text in (result.stdout, page.read_text(encoding="utf-8")):
        assert "left-6 (acme)" in text
        assert [secret for secret in secrets if secret in text] == []


def test_a_copier_at_another_vendor_is_not_named(pack):
    rows, votes, _ = simulated(["honest"] * 5 + ["copier"], 400, gold=0)
    build(pack, rows, votes)
    assert "copier-5 (zenith) matched honest-4 (acme)" in " ".join(run("report", pack).stdout.split())
    [flag] = [flag for card in criteria(pack, "zenith")[0]["annotators"] for flag in card["flags"]]
    assert (flag["kind"], flag["partner"]) == ("copied votes", None)


def test_progress_completeness_and_who_passed(pack, tmp_path):
    items = build(pack, pairs(5), gold=dict.fromkeys(range(5), -1))
    with Study.open(pack, write=True) as study:
        right = {item: study.rulings.gold[item].verdict.strength for item in items}
        request = Request(to=("ana", "ben", "chen"), aim="qualification", pass_percent=80, seed=1)
        issue_round(study, plan_round(study, request), tmp_path)
    for name, hits in {"ana": [1, 1, 1, 1, -1], "ben": [1, -1, -1], "chen": [1, 1]}.items():
        blinded = tmp_path / f"{name}-round1.prefpack"
        with Study.open(blinded) as own:
            tasks = own.tasks(*own.assignments)
        run(
            "merge",
            answer(blinded, [right[task.item] * hit for task, hit in zip(tasks, hits, strict=False)]),
            "--into",
            pack,
        )
    found = run_json("report", pack)
    assert [
        (each["annotator"], each["right"], each["result"]) for each in found["gold"]["qualifications"]
    ] == [
        ("ana", 4, "passed"),
        ("ben", 1, "failed"),
        ("chen", 2, "unfinished"),
    ]
    assert [(each["round"], each["tasks"], each["answered"]) for each in found["progress"]] == [
        (1, 5, 5),
        (1, 5, 3),
        (1, 5, 2),
    ]
    assert criteria(pack, "chen")[1]["completeness"] == (0.4, "fail")
    assert "Still to come back: 5 tasks, from ben, chen." in run("report", pack).stdout


@pytest.mark.parametrize(("prices", "paid"), [((60, 40), 100), ((60, None), 60), ((None, None), None)])
def test_a_corrected_file_answers_for_the_price_of_the_one_it_replaced(tmp_path, pack, prices, paid):
    weeks = [
        [pair(n, annotator="ana", choice="ab"[n < wrong]) for n in range(size)]
        for size, wrong in [(6, 1), (10, 0)]
    ]
    for number, (rows, price) in enumerate(zip(weeks, prices, strict=True), 1):
        options = [
            "--vendor",
            "acme",
            "--replace",
            "--name",
            f"week {number}",
            *(["--price", price] if price else []),
        ]
        imported(pack, write(tmp_path / f"{number}.csv", rows), *options)
    for name in ("acme", "week 2"):
        found, results = criteria(pack, name)
        assert (found["price"], results["price"][0]) == (paid, paid and paid / 10)
        assert found["deliveries"] == ["week 1", "week 2"]
    assert "replaced by week 2" in run("report", pack, "--delivery", "week 1", status=1).stderr


def test_a_pass_on_one_gold_answer_is_close(pack):
    build(pack, pairs(3), [Vote(row, "ana", 1, vendor="acme") for row in range(3)], gold={0: 1})
    close = {each["key"]: each["close"] for each in criteria(pack, "acme")[0]["criteria"]}
    assert (close["gold"], close["completeness"]) == (True, False)
