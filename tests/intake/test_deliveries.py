import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prefdesk.errors import CancelledError
from prefdesk.intake.importing import take_in
from prefdesk.records.types import Item, Judgment
from prefdesk.study.decisions.erasure import erasure_of_annotator, redact
from prefdesk.study.decisions.settings import price_of
from prefdesk.study.lookup import find_annotator, find_deliveries
from prefdesk.study.study import Study
from prefdesk.study.tables.core import tables_of
from tests.support.commands import run, run_json
from tests.support.records import answer, issue, make_project
from tests.support.rounds import assign, judge
from tests.support.tables import counted, imported, pair, refusal, votes, write

ROWS = st.lists(
    st.builds(
        pair,
        st.integers(0, 3),
        annotator=st.sampled_from(["ana", "ben", ""]),
        choice=st.sampled_from(["a", "b", "tie"]),
    ),
    min_size=1,
    max_size=8,
)


def week(count, **changed):
    return [pair(n, annotator="ana", choice=changed.get(f"q{n}", "a")) for n in range(count)]


def take(folder, name, *files):
    """The digest, judgments and items of a pack that takes these lists of rows one by one."""
    with Study.open_or_create(Path(folder, f"{name}.prefpack")) as study:
        for rows in files:
            take_in(study, [write(Path(folder, f"{len(list(Path(folder).iterdir()))}.csv"), rows)])
        return study.digest, list(study.all(Judgment)), list(study.all(Item))


@settings(max_examples=25)
@given(ROWS, ROWS, st.randoms())
def test_a_cumulative_file_adds_only_its_new_rows_in_any_order(first, more, random):
    whole = random.sample(first + more, len(first + more))
    with tempfile.TemporaryDirectory() as folder:
        digest, judgments, _ = take(folder, "series", first, whole)
        assert len(judgments) == len(whole)
        assert judgments == take(folder, "last", first + more)[1]
        assert digest == take(folder, "backwards", whole, first, whole, first)[0]


@settings(max_examples=25)
@given(ROWS)
def test_mirroring_a_file_changes_no_item_and_no_judgment(rows):
    other = {"a": "b", "b": "a", "tie": "tie"}
    mirrored = [
        row
        | {"response_a": row["response_b"], "response_b": row["response_a"], "choice": other[row["choice"]]}
        for row in rows
    ]
    with tempfile.TemporaryDirectory() as folder:
        assert (
            take(folder, "plain", rows)[1:]
            == take(folder, "mirrored", mirrored)[1:]
            == take(folder, "both", rows, mirrored)[1:]
        )


@pytest.mark.parametrize("at_once", [True, False])
def test_three_weeks_merged_twice_count_each_vote_once_and_corrections_win(tmp_path, pack, at_once):
    third = [row for row in week(9, q4="b") if row["id"] != "q5"]
    weeks = [
        write(tmp_path / name, rows)
        for name, rows in (("1.csv", week(3)), ("2.xlsx", week(6)[::-1]), ("3.csv", third))
    ]
    for files in ([weeks] if at_once else [[each] for each in weeks]) * 2:
        run("merge", *files, "--into", pack, "--vendor", "acme", "--replace")
    assert [choice for _, choice in votes(pack)] == ["A0", "A1", "A2", "A3", "A6", "A7", "A8", "B4"]
    with Study.open(pack) as study:
        assert len(tables_of(study).judgments.filter(standing="replaced")) == 2
    run("verify", pack)


def test_a_correction_is_refused_until_the_lead_answers(tmp_path, pack):
    old = write(tmp_path / "1.csv", week(4))
    imported(pack, write(tmp_path / "0.csv", week(2)), old)
    fixed = write(tmp_path / "2.csv", [row for row in week(5, q1="b") if row["id"] != "q2"])
    assert "1 added (row 5), 1 corrected (row 3), 1 withdrawn (row 4)" in refusal(
        pack, fixed, command="merge"
    )
    assert len(imported(pack, fixed, "--replace")["replaced"]) == 2
    assert "stays so" in imported(pack, old, "--replace", "--values", "0=tie")["notes"][0]
    assert "changes rows" in refusal(pack, write(tmp_path / "late.csv", week(3)))
    assert [choice for _, choice in votes(pack)] == ["A0", "A3", "A4", "B1"]
    assert imported(pack, tmp_path / "late.csv", "--keep-both")["replaced"] == []


def test_a_corrected_text_or_a_corrected_mapping_is_a_correction(tmp_path, pack):
    rows = [pair(n, annotator="ana", choice=1) for n in range(3)]
    imported(pack, write(tmp_path / "1.csv", rows), "--values", "1=b")
    assert "3 corrected" in refusal(pack, tmp_path / "1.csv", "--values", "1=a")
    imported(pack, tmp_path / "1.csv", "--values", "1=a", "--replace")
    rows[0]["response_a"] = "A0, mended"
    assert "1 corrected" in refusal(pack, write(tmp_path / "2.csv", rows), "--values", "1=a")
    assert [choice for _, choice in votes(pack)] == ["A0", "A1", "A2"]


def test_rows_that_a_file_lacks_count_until_it_replaces(tmp_path, pack):
    imported(pack, write(tmp_path / "1.csv", week(3)))
    later = write(tmp_path / "2.csv", week(5)[1:])
    assert "lacks 1 row" in imported(pack, later)["notes"][0]
    assert len(votes(pack)) == 5
    imported(pack, later, "--replace")
    assert len(votes(pack)) == 4


def test_a_file_that_only_drops_rows_withdraws_them(tmp_path, pack):
    whole, fewer = write(tmp_path / "1.csv", week(4)), write(tmp_path / "2.csv", week(3))
    imported(pack, whole)
    assert "--withdraw-missing" in imported(pack, fewer)["notes"][0]
    assert imported(pack, fewer, "--replace")["replaced"] == []
    imported(pack, fewer, "--withdraw-missing")
    assert len(votes(pack)) == 3
    imported(tmp_path / "other.prefpack", whole)
    assert imported(tmp_path / "other.prefpack", fewer, "--replace")["replaced"][0]["withdrawn"] == [5]


def test_a_file_of_items_alone_withdraws_those_that_it_lacks_only_when_told_to(tmp_path, pack):
    imported(
        pack, write(tmp_path / "other.csv", [pair(9)]), write(tmp_path / "1.csv", [*map(pair, range(3))])
    )
    fewer = write(tmp_path / "2.csv", [pair(0), pair(1)])
    assert imported(pack, fewer)["replaced"] == []
    assert [each["withdrawn"] for each in imported(pack, fewer, "--withdraw-missing")["replaced"]] == [[4]]
    assert [run_json("trace", pack, id_)["status"] for id_ in ("q1", "q2", "q9")] == [
        "open",
        "taken back",
        "open",
    ]


def test_a_vendors_mapping_is_remembered_without_its_people_or_file_names(tmp_path, pack):
    def sheet(count, *people):
        return [
            {"Q": f"p{n}", "X": f"A{n}", "Y": f"B{n}", "batch": 1} | dict.fromkeys(people, 2)
            for n in range(count)
        ]

    maps = [
        f"--map={each}"
        for each in ("prompt=Q", "response_a=X", "response_b=Y", "choice=Anabel", "choice=Benedict")
    ]
    imported(
        pack,
        write(tmp_path / "monday.csv", sheet(1, "Anabel", "Benedict")),
        *maps,
        "--values",
        "1=a,2=b",
        "--vendor",
        "Acme",
    )
    outcome = imported(pack, write(tmp_path / "friday.csv", sheet(2, "chen", "ANABEL ")), "--vendor", "acme")
    assert (outcome["new"], outcome["votes_already_there"]) == (3, 1)
    with Study.open(pack) as study:
        kept = " ".join(delivery.mapping for delivery in study.deliveries.all.values()).lower()
        assert len(study.people) == 3
    assert not any(word in kept for word in ("anabel", "benedict", "chen", "monday"))


def test_one_vendors_rows_do_not_enter_under_another_name(tmp_path, pack):
    imported(pack, write(tmp_path / "1.csv", week(6)), "--vendor", "acme")
    later = write(tmp_path / "2.csv", week(9))
    for options in ([], ["--vendor", "acme inc"]):
        assert "add --vendor acme" in refusal(pack, later, *options)
    imported(pack, write(tmp_path / "3.csv", week(6, q2="b")), "--vendor", "zenith")
    assert {who for who, _ in votes(pack)} == {"ana (acme)", "ana (zenith)"}


def test_a_withdrawn_annotators_name_and_notes_do_not_come_back(tmp_path, pack):
    rows = [pair(n, annotator="Anabel", choice="a", rationale=f"private thought {n}") for n in range(2)]
    imported(pack, write(tmp_path / "1.csv", rows[:1]))
    with Study.open(pack, write=True) as study:
        redact(study, erasure_of_annotator(study, find_annotator(study, "anabel")), reason="asked")
    imported(pack, write(tmp_path / "2.csv", [rows[0], rows[1] | {"annotator": "ANABEL"}]))
    assert votes(pack) == []
    assert not any(word in pack.read_bytes().lower() for word in (b"anabel", b"private thought"))


def test_merge_takes_the_good_deliveries_beside_the_refused(tmp_path, pack):
    ana = answer(issue(make_project(pack), "ana", tmp_path / "ana.prefpack"), [1, -2, 3])
    (tmp_path / "junk.prefpack").write_text("not a pack")
    bad = write(
        tmp_path / "bad.csv",
        [*(pair(n, annotator="chen", choice="a") for n in range(2000)), pair(0, choice="?")],
    )
    files = [
        tmp_path / "junk.prefpack",
        ana,
        bad,
        write(tmp_path / "good.csv", [pair(7, annotator="ben", choice="b")]),
    ]
    assert "not a prefdesk pack" in refusal(pack, *files)
    result = run("merge", *files, "--into", pack, status=1)
    assert f"from ana, digest {run_json('info', ana)['digest'][:12]}" in result.stdout
    assert "3 judgments: 3 new, 0 already there; 1 unanswered" in result.stdout
    assert "4 files, 2 refused: 4 new judgments" in result.stdout
    assert [who for who, _ in votes(pack)] == ["ana", "ana", "ana", "ben"]
    run("verify", pack)


def test_another_labs_project_needs_adopting(tmp_path, pack):
    other = tmp_path / "other.prefpack"
    imported(other, write(tmp_path / "a.csv", week(2)))
    make_project(pack)
    assert "--adopt" in refusal(pack, other, command="merge")
    before = pack.read_bytes()
    assert run_json("merge", other, "--into", pack, "--adopt", "--dry-run")["packs"][0]["new"] == 2
    assert pack.read_bytes() == before
    run("merge", other, "--into", pack, "--adopt")
    assert len(votes(pack)) == 2


def test_a_delivery_carries_its_name_and_price(tmp_path, pack):
    run(
        "merge",
        write(tmp_path / "a.csv", week(2)),
        "--into",
        pack,
        "--name",
        "week 1",
        "--price",
        "12.5",
        "--rubric",
        "arena",
    )
    with Study.open(pack) as study:
        assert [price_of(study, each) for each in find_deliveries(study, "Week 1")] == [12.5]
        assert [rubric.name for rubric in study.rubrics.values()] == ["arena"]


@pytest.mark.parametrize("stop", [KeyboardInterrupt, CancelledError])
def test_stopping_half_way_leaves_the_pack_as_it_was(tmp_path, pack, stop):
    def progress(stage, done, total):
        if stage.startswith("Reading") and done >= 2000:
            raise stop

    before = make_project(pack).read_bytes()
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, week(2500))))
    with pytest.raises(stop), Study.open(pack, write=True) as study:
        take_in(study, [tmp_path / "a.jsonl"], each_alone=True, progress=progress)
    assert pack.read_bytes() == before


@pytest.mark.parametrize(("column", "is_news"), [("choice", False), ("Q1", True)])
def test_a_remembered_mapping_is_named_where_it_matters(tmp_path, pack, column, is_news):
    rows = [pair(n, annotator="ana", **{column: "a"}) for n in range(4)]
    imported(pack, write(tmp_path / "1.csv", rows[:2]), "--vendor", "acme", "--map", f"choice={column}")
    assert bool(imported(pack, write(tmp_path / "2.csv", rows), "--vendor", "acme")["notes"]) == is_news


@pytest.mark.parametrize(("value", "given"), [("b", [("reference", "B0")]), ("It is four.", [])])
def test_a_column_called_reference_is_one_if_it_holds_labels(tmp_path, pack, value, given):
    imported(pack, write(tmp_path / "a.csv", [pair(0, reference=value)]))
    assert votes(pack) == given


def test_a_project_made_of_blinded_packs_says_what_it_lacks(tmp_path, pack):
    imported(pack, write(tmp_path / "a.csv", [pair(0)]))
    blinded = judge(assign(pack, "--to", "ana")["files"]["ana"])
    assert "no sources, gold marks" in run("merge", blinded, "--into", tmp_path / "new.prefpack").stdout
    assert "no sources" not in run("merge", pack, "--into", tmp_path / "copy.prefpack").stdout


@pytest.mark.parametrize("column", ["Time (s)", "Duration (seconds)"])
def test_seconds_are_known_by_their_unit(tmp_path, pack, column):
    imported(pack, write(tmp_path / "a.csv", [pair(0, choice="a", **{column: "12.5"})]))
    assert [judgment.active_ms for _, judgment in counted(pack)] == [12_500]
