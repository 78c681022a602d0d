import pytest

from prefdesk.aggregation.consensus import consensus
from prefdesk.aggregation.needs import for_experts, routing, unsettled
from prefdesk.records.verdict import Verdict
from prefdesk.stats import METHODS
from prefdesk.study.study import Study
from prefdesk.study.tables.core import tables_of
from tests.reporting.studies import AS_LISTED, Row, Vote, adjudicate, both_orders, build, pairs

FAILED = Verdict(abstain="failed")


def ids(study, rows):
    return tables_of(study).items["id"].gather(rows["item"]).to_list()


def outcomes(pack, method="model", **options):
    """Each pair's outcome, and the text that won it or else the word for the outcome."""
    with Study.open(pack) as study:
        found = consensus(study, method, **options).pairs
        texts = [[each.text for each in study.content(outcome.item).responses] for outcome in found]
    sides = [
        {"first": text[each.first], "second": text[each.second]}
        for each, text in zip(found, texts, strict=True)
    ]
    return [(each, side.get(each.winner, each.winner)) for each, side in zip(found, sides, strict=True)]


@pytest.mark.parametrize(
    ("answers", "winner", "agreement"),
    [
        ([-1, -3, 2], "first 0", 2 / 3),
        ([1, 2], "other 0", 1),
        ([0, 0, 1], "tie", 2 / 3),
        ([-2, 2], "undecided", 0.5),
        ([-1, 0, 1], "undecided", 1 / 3),
    ],
)
def test_the_majority_keeps_ties_and_even_splits_apart(pack, answers, winner, agreement):
    build(pack, pairs(1), [Vote(0, f"p{n}", answer) for n, answer in enumerate(answers)])
    [(outcome, won)] = outcomes(pack, "majority")
    assert (won, outcome.votes, outcome.decided_by) == (winner, len(answers), "people")
    assert outcome.agreement == pytest.approx(agreement)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_names_the_response_that_everyone_prefers(pack, method):
    votes = [Vote(row, who, 2 if row % 2 else -2) for row in range(30) for who in ("ana", "ben", "chen")]
    items = build(pack, pairs(30), votes)
    expected = {item: f"{'other' if row % 2 else 'first'} {row}" for row, item in enumerate(items)}
    found = outcomes(pack, method)
    assert [(each.item, won) for each, won in found] == sorted(expected.items())
    assert {round(abs(each.strength) * each.steps) for each, _ in found} == {2}


PERSON, REFERENCE = [Vote(0, "ana", -1)], [Vote(0, "", 1, by="reference")]
CHECK, MODEL = [Vote(0, "key", -1, by="check")], both_orders(0, "judge", 1, 1)


@pytest.mark.parametrize(
    ("votes", "decided_by", "winner"),
    [
        (PERSON + REFERENCE + CHECK + MODEL, "people", "first 0"),
        (REFERENCE + CHECK + MODEL, "reference", "other 0"),
        (CHECK + MODEL, "check", "first 0"),
        ([Vote(0, "key", 0, by="check"), *MODEL], "model", "other 0"),
        ([Vote(0, "judge", -1, by="model")], "model", "first 0"),
        ([*PERSON, Vote(0, "ben", 1), *REFERENCE], "people", "undecided"),
        (both_orders(0, "judge", -1, 1), "no one", "undecided"),
        (both_orders(0, "judge", -1, 0), "no one", "undecided"),
        (both_orders(0, "judge", -1, FAILED), "no one", "undecided"),
        ([Vote(0, "judge", -1, AS_LISTED, by="model")], "no one", "undecided"),
        ([], "no one", "undecided"),
    ],
)
def test_whoever_has_the_most_say_decides(pack, votes, decided_by, winner):
    build(pack, pairs(1), votes)
    [(outcome, won)] = outcomes(pack)
    assert (outcome.decided_by, won) == (decided_by, winner)


def test_the_sources_can_be_narrowed(pack):
    build(pack, pairs(1), PERSON + MODEL)
    assert [(each.decided_by, won) for each, won in outcomes(pack, sources=["model"])] == [
        ("model", "other 0")
    ]


def test_an_adjudication_overrules_and_keeps_the_disagreement(pack):
    build(pack, pairs(1), [Vote(0, "ana", -1), Vote(0, "ben", -1), Vote(0, "chen", 1)])
    adjudicate(pack, "q0", "b")
    [(outcome, won)] = outcomes(pack)
    assert (won, outcome.decided_by, outcome.overruled, outcome.confidence) == (
        "other 0",
        "adjudication",
        True,
        1,
    )
    assert (outcome.votes, outcome.agreement) == (3, pytest.approx(1 / 3))


def test_no_vote_separates_identical_responses(pack):
    build(pack, [Row("Q?", ["same", "same"])], [Vote(0, "ana", -3), Vote(0, "ben", -3)])
    [(outcome, won)] = outcomes(pack)
    assert (won, outcome.identical) == ("tie", True)


@pytest.mark.parametrize(
    ("verdict", "winners"),
    [(Verdict(ranks=(2, 1, 2)), ["tie", "y", "y"]), (Verdict(best=2), ["undecided", "z", "z"])],
)
def test_a_ranking_or_a_best_pick_decides_the_pairs_that_it_implies(pack, verdict, winners):
    build(pack, [Row("Q?", ["x", "y", "z"]), *pairs(2)], [Vote(0, "ana", verdict), Vote(1, "ana", 1)])
    assert sorted(won for _, won in outcomes(pack)) == sorted([*winners, "other 0", "undecided"])


def test_responses_get_their_ratings_checkboxes_and_score(pack, tmp_path):
    rubric = tmp_path / "rubric.toml"
    rubric.write_text(
        'name = "r"\nguideline = "g"\n[form]\n'
        'checkboxes = [{ key = "unsafe", label = "Unsafe", hard = true }, { key = "dull", label = "Dull" }]\n'
        'ratings = [{ key = "help", label = "Help", low = 0, high = 4, weight = 2 },'
        ' { key = "pad", label = "Padding", low = 0, high = 4, weight = -0.5 }]\n'
    )
    marks = {
        "ana": {
            "checked": ((), ("dull", "unsafe")),
            "ratings": ({"help": 4, "pad": 1}, {"help": 0, "pad": 2}),
        },
        "ben": {"checked": ((), ("unsafe",)), "ratings": ({"help": 3, "pad": 1}, {"help": 0, "pad": 2})},
        "chen": {"ratings": ({"help": 2, "pad": 1}, {"help": 0})},
    }
    [item] = build(
        pack, pairs(1), [Vote(0, who, -1, round=1, more=more) for who, more in marks.items()], rubric=rubric
    )
    with Study.open(pack) as study:
        result, (a, b) = consensus(study, "mean"), tables_of(study).listed_order(item)
        columns = "rating:help", "rating:pad", "score", "checkbox:dull", "checkbox:unsafe", "breaks_rule"
        assert result.responses[columns].row(a) == (3, 1, 5.5, False, False, False)
        assert result.responses[columns].row(b) == (0, 2, -1, False, True, True)
        assert result.rule_breakers.to_list() == [b]


@pytest.mark.parametrize(("answers", "good"), [("++-", True), ("--", False), ("+-", None)])
def test_a_single_response_is_good_bad_or_undecided(pack, answers, good):
    votes = [Vote(0, f"p{n}", Verdict(good=answer == "+")) for n, answer in enumerate(answers)]
    [item] = build(pack, [Row("Q?", ["alone"])], votes, rubric="thumbs")
    with Study.open(pack) as study:
        result = consensus(study)
        assert result.responses["good", "votes"].rows() == [(good, len(answers))]
        assert (item in ids(study, unsettled(result))) == (good is None)


@pytest.mark.parametrize(
    ("rule", "wanted"), [("posterior", {1: 1, 2: 1, 3: 2}), ("helpsteer", {0: 1, 1: 2, 2: 2, 3: 3})]
)
def test_only_open_items_need_more_votes(pack, rule, wanted):
    answers = [[-1, -1], [-3, 3, 0], [2], [Verdict(abstain="unclear")], [], [-1, 1], [-1, 1]]
    votes = [Vote(row, f"p{n}", answer) for row, some in enumerate(answers) for n, answer in enumerate(some)]
    items = build(pack, [*pairs(7), Row("Q?", ["same"] * 2)], [*votes, Vote(7, "p0", 1)], gold={5: 1})
    adjudicate(pack, "q6", "a")
    with Study.open(pack) as study:
        needs = unsettled(consensus(study), rule=rule)
        assert dict(zip(ids(study, needs), needs["more"], strict=True)) == {
            items[row]: n for row, n in wanted.items()
        }


def test_a_call_for_an_expert_stands_until_a_later_round_answers_it(pack):
    call = Verdict(abstain="needs_expert")
    votes = [Vote(0, "ana", call, round=1), Vote(0, "ben", 1, round=1), Vote(1, "ana", call, round=1)]
    items = build(
        pack, pairs(3), [*votes, Vote(1, "chen", 1, round=2), Vote(2, "ana", Verdict(abstain="unclear"))]
    )
    with Study.open(pack) as study:
        assert ids(study, for_experts(tables_of(study))) == [items[0]]


def test_routing_leaves_open_what_judges_flip_fail_or_differ_on(pack):
    votes = [
        *both_orders(0, "one", -1, 1),
        *both_orders(1, "one", 1, FAILED),
        *both_orders(2, "one", 1, 1),
        *both_orders(2, "two", -1, -1),
        Vote(3, "key", 0, by="check"),
        *both_orders(4, "one", 1, 1),
        *both_orders(5, "one", -1, 1),
        Vote(5, "key", 1, by="check"),
    ]
    items = build(pack, pairs(7), votes)
    with Study.open(pack) as study:
        routed = routing(consensus(study))
        assert ids(study, routed.filter(decided=False)) == sorted(items[:4])
        assert ids(study, routed.filter(decided=True)) == sorted(items[4:6])
