import pytest

from prefdesk.pack.carve import carved_records
from prefdesk.records.types import Judgment
from prefdesk.records.verdict import to_places
from prefdesk.study.decisions.settings import price_of
from prefdesk.study.items.lookup import find_item
from prefdesk.study.merging.packs import merge_packs
from prefdesk.study.study import Study
from prefdesk.study.tables.core import tables_of
from tests.support.commands import run, run_json
from tests.support.records import answer, item_records


def counted_by(pack):
    with Study.open(pack) as study:
        tables = tables_of(study)
        return sorted(
            study.name_of(tables.people[at]) for at in tables.judgments.filter(standing="counted")["person"]
        )


def everything_in(pack):
    data = pack.read_bytes()
    return data + b"".join(row.data or b"" for row in carved_records(data))


@pytest.mark.parametrize(
    ("named", "left"),
    [
        (["--annotator", " ANA "], ["ben"] * 4),
        (["--delivery", "ben-round1"], ["ana"] * 4),
        (["--item", "q2"], ["ana"] * 3 + ["ben"] * 3),
        (["--since", "2027-01-03"], ["ana"] * 4),
        (["--until", "2027-01-02"], ["ben"] * 4),
        (["--annotator", "ben", "--since", "2027-01-01", "--until", "2027-01-03"], ["ana"] * 4),
    ],
)
def test_an_exclusion_sets_votes_aside_until_it_is_undone(judged, named, left):
    assert "needs a reason" in run("exclude", judged, *named, status=1).stderr
    assert run_json("exclude", judged, *named, "--reason", "Rushed.")["after"] == 8 - len(left)
    assert counted_by(judged) == left
    assert "Rushed." in run("exclude", judged).stdout
    run("exclude", judged, *named, "--undo")
    assert len(counted_by(judged)) == 8
    assert "nothing to undo" in run("exclude", judged, *named, "--undo", status=1).stderr


def test_an_alias_makes_one_person_with_one_vote_an_item(judged):
    assert run_json("alias", judged, "ben", "ana") == {"name": "ben", "counts_as": "ana", "annotators": 1}
    assert counted_by(judged) == ["ana"] * 4
    assert "already count as one" in run("alias", judged, "ana", "ben", status=1).stderr
    assert run_json("alias", judged, "ben", "--undo")["annotators"] == 2
    assert "The pack knows ana, ben" in run("alias", judged, "dee", "ana", status=1).stderr


@pytest.mark.parametrize("source_id", ["q0", "q1", "q2", "q3"])
def test_the_lead_answers_in_the_order_listed(project, source_id):
    run("gold", project, source_id, "A")
    run("adjudicate", project, source_id, "b", "--cause", "error", "--reason", "Checked.", "--who", "lead")
    with Study.open(project) as study:
        item = find_item(study, source_id)
        texts = [response.text for response in study.content(item).responses]
        assert texts[study.rulings.gold[item].verdict.strength > 0].startswith("good")
        assert texts[study.rulings.adjudications[item].verdict.strength > 0].startswith("poor")


def test_a_typed_ranking_lands_on_the_right_responses(project):
    with Study.open(project, write=True) as study:
        study.add(item_records("Many?", ["one", "two", "three", "four"], source_id="many"))
    run("gold", project, "many", "C > a = d > b")
    assert "a ranking such as" in run("gold", project, "many", "c>a", status=1).stderr
    with Study.open(project) as study:
        ((item, gold),) = study.rulings.gold.items()
        assert to_places(gold.verdict.ranks, tables_of(study).listed_order(item)) == (2, 3, 1, 2)
    assert "c > a = d > b" in run("gold", project).stdout


def test_gold_comes_from_a_person_or_from_adjudications(judged):
    for item, cause in [("q0", "error"), ("q1", "disagreement")]:
        run("adjudicate", judged, item, "a", "--cause", cause, "--reason", "Checked.", "--who", "lead")
    assert run_json("gold", judged, "--from-adjudications")["marked"] == 1
    run("gold", judged, "q0", "--undo")
    assert run_json("gold", judged, "--from-annotator", "ana")["marked"] == 4
    assert run_json("gold", judged, "--from-annotator", "ana")["already_gold"] == 4
    assert run_json("gold", judged, "q0", "tie")["left_out"] == {"a tie, which the scale does not offer": 1}


def test_undo_goes_back_to_the_decision_before(project):
    run("set", project, "min-alpha", "0.5")
    run("set", project, "min_alpha", "60%")
    first, second = run_json("undo", project)["decisions"]
    assert "superseded" in run("undo", project, first["id"], status=1).stderr
    run("undo", project, second["id"][:8])
    assert run_json("set", project)["min_alpha"] == 0.5


@pytest.mark.parametrize(
    ("name", "value"), [("min_alpha", "80"), ("target_mix", "code"), ("colour", "red"), ("max_ties", "nan")]
)
def test_a_setting_that_makes_no_sense_is_refused(project, name, value):
    assert name in run("set", project, name, value, status=1).stderr
    assert run_json("undo", project) == {"decisions": []}


def test_a_delivery_takes_a_name_and_a_price(judged):
    run("set", judged, "name", "week 1", "--delivery", "ana")
    run("set", judged, "price", "12.50", "--delivery", "Week 1")
    assert "plain number" in run("set", judged, "price", "1,250", "--delivery", "ana", status=1).stderr
    with Study.open(judged) as study:
        assert {price_of(study, id_) for id_ in study.deliveries.all} == {12.5, None}


def test_trace_shows_each_vote_in_the_order_listed(judged):
    run("adjudicate", judged, "q1", "a", "--cause", "ambiguity", "--reason", "Both fine.", "--who", "lead")
    trace = run_json("trace", judged, "q1")
    with Study.open(judged) as study:
        judgment = study.pack.get(trace["judgments"][0]["id"], Judgment)
        texts = [response.text for response in study.content(trace["item"]).responses]
    listed = [messages[0]["content"] for messages in trace["responses"]]
    assert [each["model"] for each in trace["listings"][0]["generators"]] == ["big", "small"]
    assert [each["annotator"] for each in trace["judgments"]] == ["ana", "ben"]
    for vote in trace["judgments"]:
        assert listed["ab".index(vote["answer"][0])] == texts[1]
        assert listed["ab".index(vote["shown"][0])] == texts[judgment.shown[0]]
    text = run("trace", judged, trace["item"][:6]).stdout
    assert all(
        fact in text
        for fact in ("a by big", "ana's private thought", "default v1", "Both fine.", "ana-round1")
    )


def test_terminal_escapes_in_a_text_stay_text(project):
    with Study.open(project, write=True) as study:
        study.add(item_records("\x1b[2J[bold]x", ["a", "b"], source_id="odd"))
    assert "⟦U+001B⟧[2J[bold]x" in run("trace", project, "odd").stdout


def test_diff_and_info_say_what_a_pack_has(judged, tmp_path):
    run("gold", judged, "q0", "a")
    found = run_json("diff", judged, tmp_path / "ana.prefpack")
    assert (found["same"], found["only_first"]["judgments_by"], found["only_second"]["records"]) == (
        False,
        {"ben": 4},
        {},
    )
    assert "Gold" in run("diff", judged, tmp_path / "ana.prefpack").stdout
    assert run_json("diff", judged, judged)["same"] is True
    assert run_json("info", judged)["counts"] == {"items": 4, "usable": 3, "judgments": 8, "annotators": 2}
    assert run_json("info", tmp_path / "ana.prefpack")["role"] == "blinded"


@pytest.mark.parametrize(
    ("named", "secret"),
    [
        (["--text", "good answer 2"], b"good answer 2"),
        (["--text", "private thought"], b"private thought"),
        (["--item", "q1", "--part", "b"], b"poor answer 1"),
        (["--annotator", "ana"], b"private thought"),
        (["--annotator", "ana"], b'"name":"ana"'),
    ],
)
def test_what_is_redacted_is_gone_and_stays_gone(judged, tmp_path, named, secret):
    run("redact", judged, *named, "--dry-run")
    run("redact", judged, *named, input="n\n", status=1)
    assert secret in everything_in(judged)
    run("redact", judged, *named, "--reason", "On request.", input="y\n")
    assert secret not in everything_in(judged)
    with Study.open(judged, write=True) as study:
        assert merge_packs(study, [tmp_path / "ana.prefpack"])[0].already_there == 4
    assert secret not in everything_in(judged)
    assert run_json("verify", judged)["erased"] > 0
    assert (
        "cannot be undone"
        in run("undo", judged, run_json("undo", judged)["decisions"][0]["id"], status=1).stderr
    )


def test_a_withdrawn_annotators_later_work_is_erased_and_counts_nowhere(judged, tmp_path):
    run("redact", judged, "--annotator", "ana", "--yes")
    late = answer(tmp_path / "ana.prefpack", [-1], rationale="a later confidence", time=9)
    with Study.open(judged, write=True) as study:
        assert merge_packs(study, [late])[0].new == 1
    assert b"later confidence" not in everything_in(judged)
    assert (counted_by(judged), run_json("verify", judged)["ok"]) == (["ben"] * 4, True)


def test_erasing_a_source_field_keeps_the_rest_of_its_row(project):
    with Study.open(project, write=True) as study:
        study.add(
            item_records(
                "Who?", ["x", "y"], models="mn", source_id="who", contact="ana@example.org", domain="law"
            )
        )
    run("redact", project, "--text", "ana@example.org", "--yes")
    (listing,) = run_json("trace", project, "who")["listings"]
    assert (listing["slices"], listing["generators"][0]["model"]) == ({"domain": "law"}, "m")
    assert b"example.org" not in everything_in(project)


def test_gold_from_a_file_marks_known_items_and_brings_new_ones(project, tmp_path):
    (tmp_path / "gold.csv").write_text(
        "prompt,response_a,response_b,choice,rationale\n"
        "Question 0?,poor answer 0,good answer 0 ,B,Swapped on purpose.\n"
        "New?,good one,poor one,a,\n"
        "Unanswered?,x,y,,\n"
    )
    result = run_json("gold", project, "--from", tmp_path / "gold.csv", "--reason", "Agreed.")
    assert result == {"offered": 3, "marked": 2, "already_gold": 0, "left_out": {"no answer in the row": 1}}
    with Study.open(project) as study:
        assert (len(tables_of(study).items), len(tables_of(study).judgments)) == (5, 0)
        assert {gold.reason for gold in study.rulings.gold.values()} == {"Swapped on purpose.", "Agreed."}
        for item, gold in study.rulings.gold.items():
            assert study.content(item).responses[gold.verdict.strength > 0].text.startswith("good")
