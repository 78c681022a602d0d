import shutil
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from prefdesk.errors import CancelledError, InputError
from prefdesk.pack.file import create_pack
from prefdesk.records.codec import KINDS, record_id
from prefdesk.records.decisions import Exclusion, Gold, Redaction
from prefdesk.records.types import Plan, annotator_named
from prefdesk.records.verdict import Verdict
from prefdesk.study.decisions.deciding import decide
from prefdesk.study.decisions.erasure import erasure_of_text, redact
from prefdesk.study.merging.packs import merge_packs
from prefdesk.study.rubrics import add_rubric, current_rubric, load_rubric
from prefdesk.study.study import Study
from prefdesk.study.tables.core import tables_of
from prefdesk.study.verification import verify_pack
from tests.support.records import answer, answer_records, issue, item_records, make_project


def merge(into, *packs, **options):
    with Study.open_or_create(into) as study:
        return merge_packs(study, packs, **options)


def digest(path):
    verdict = verify_pack(path)
    assert verdict.problems == []
    return verdict.digest


@pytest.fixture(scope="module")
def field(tmp_path_factory):
    """A project, and four deliveries to it: ana's early copy, her final one, ben's and chen's."""
    folder = tmp_path_factory.mktemp("field")
    project = make_project(folder / "project.prefpack")
    ana, ben, chen = (issue(project, name, folder / f"{name}.prefpack") for name in ("ana", "ben", "chen"))
    early = shutil.copy(answer(ana, [1, -2], rationale="First go."), folder / "early.prefpack")
    return project, [early, answer(ana, [1, -2, 3, 4], time=2), answer(ben, [-1] * 4), answer(chen, [2])]


@settings(max_examples=12)
@given(order=st.permutations([0, 1, 2, 3, 0, 2]), cut=st.integers(1, 5))
def test_merging_is_commutative_and_idempotent(field, tmp_path_factory, order, cut):
    project, packs = field
    one, other = (shutil.copy(project, tmp_path_factory.mktemp("merge")) for _ in "12")
    merge(one, *packs)
    outcomes = merge(other, *(packs[at] for at in order[:cut])) + merge(
        other, *(packs[at] for at in order[cut:])
    )
    assert digest(one) == digest(other)
    assert sum(outcome.new for outcome in outcomes) == 11


@settings(max_examples=8)
@given(order=st.permutations(range(4)), cut=st.integers(1, 3))
def test_merging_is_associative(field, tmp_path_factory, order, cut):
    packs, folder = [field[1][at] for at in order], tmp_path_factory.mktemp("merge")
    merge(folder / "left", *packs[:cut])
    merge(folder / "right", *packs[cut:])
    merge(folder / "nested", folder / "left", folder / "right")
    merge(folder / "flat", *field[1])
    assert digest(folder / "nested") == digest(folder / "flat")


def test_each_delivery_is_accounted_for_and_left_unchanged(field, tmp_path):
    project, packs = shutil.copy(field[0], tmp_path), field[1]
    (tmp_path / "notes.txt").write_text("hello")
    before = [pack.read_bytes() for pack in packs]
    early, refused, final = merge(project, packs[0], tmp_path / "notes.txt", packs[1])
    assert (early.annotators, early.new, early.already_there, early.unanswered) == (["ana"], 2, 0, 2)
    assert (final.new, final.already_there, final.unanswered, final.digest) == (4, 2, 0, digest(packs[1]))
    assert "not a prefdesk pack" in refused.refused
    assert [pack.read_bytes() for pack in packs] == before


def test_a_dry_run_or_a_cancelled_merge_changes_nothing(field, tmp_path):
    def cancel(stage, done, total):
        if stage == "Merging" and done == 2:
            raise CancelledError

    project = shutil.copy(field[0], tmp_path)
    assert [each.new for each in merge(project, *field[1], dry_run=True)] == [2, 4, 4, 1]
    with pytest.raises(CancelledError):
        merge(project, *field[1], progress=cancel)
    assert digest(project) == digest(field[0])


def with_sitting(**changes):
    def forge(records, study):
        sitting = replace(records[0], **changes)
        return [sitting, replace(records[1], sitting=record_id(sitting))]

    return forge


def with_judgment(**changes):
    return lambda records, study: [records[0], replace(records[1], **changes)]


def with_extra(make):
    return lambda records, study: [*records, *make(records[1], study)]


FORGERIES = {
    "another person's votes": with_sitting(annotator=annotator_named("ben").key),
    "outside the assignment": with_sitting(assignment=""),
    "kind of judge": with_sitting(by="check"),
    "another rubric, scale": with_sitting(points=101),
    "task that was not assigned": with_judgment(task="mine"),
    "assigned order": with_judgment(shown=(1, 0)),
    "no checkbox called": with_judgment(checked=(("invented",), ())),
    "does not answer": with_judgment(verdict=Verdict(best=0)),
    "marks are not for 2 responses": with_judgment(read_to_end=(True,)),
    "names someone else": with_extra(lambda judgment, study: [annotator_named("ben")]),
    "1 rubric record": with_extra(lambda judgment, study: [load_rubric("arena")]),
    "1 item record": with_extra(lambda judgment, study: item_records("Mine?", ["x", "y"])[:-1]),
    "1 gold record": with_extra(
        lambda j, study: [Gold(target=j.item, verdict=j.verdict, rubric=current_rubric(study))]
    ),
    "1 redaction record": with_extra(
        lambda j, study: [Redaction(target=annotator_named("ben").key, records=())]
    ),
    "1 plan record": with_extra(lambda judgment, study: [Plan(next(iter(study.assignments)), "guess")]),
}


@pytest.mark.parametrize("reason", FORGERIES)
def test_a_delivery_that_brings_more_than_its_answers_changes_nothing(project, tmp_path, reason):
    with (
        Study.open(issue(project, "ana", tmp_path / "sent")) as sent,
        create_pack(tmp_path / "forged") as forged,
    ):
        for kind in KINDS:
            forged.copy_from(sent.pack, kind)
        forged.add(FORGERIES[reason](answer_records(sent, [1]), sent))
    before = project.read_bytes()
    (outcome,) = merge(project, tmp_path / "forged", adopt=True, with_decisions=True)
    assert reason in outcome.refused
    assert project.read_bytes() == before


@pytest.mark.parametrize("field", ["sitting", "note", "supersedes"])
def test_a_judgment_that_refers_to_nothing_is_refused(project, tmp_path, field):
    with Study.open(issue(project, "ana", tmp_path / "ana"), write=True) as sent:
        sent.pack.add(with_judgment(**{field: "0" * 64})(answer_records(sent, [1]), sent))
    assert "is missing" in merge(project, tmp_path / "ana")[0].refused


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE record SET body = replace(body, 'poor', 'fine') WHERE kind = 'response'",
        "UPDATE record SET body = replace(body, ':1}', ':-1}') WHERE kind = 'judgment'",
        "UPDATE record SET body = NULL WHERE kind = 'note'",
        "UPDATE record SET kind = 'response' WHERE seq = (SELECT max(seq) FROM record)",
        "DELETE FROM record WHERE seq = (SELECT min(seq) FROM record WHERE kind = 'note')",
        "DELETE FROM record WHERE seq = (SELECT min(seq) FROM record WHERE kind = 'response')",
    ],
)
@pytest.mark.parametrize("sealed", [True, False])
def test_a_long_delivery_with_altered_texts_or_a_damaged_answer_is_refused(tmp_path, damage, sealed):
    project = tmp_path / "project"
    with Study.open(make_project(project, pairs=0), write=True) as study:
        study.add(each for n in range(200) for each in item_records(f"{n}?", [f"good {n}", f"poor {n}"]))
    delivery = issue(project, "ana", tmp_path / "ana")
    with Study.open(delivery, write=True) as sent:
        with sent.pack.transaction(seal=sealed):
            sent.pack.add(answer_records(sent, [1] * 200, rationale="Why."))
        returned = shutil.copy(delivery, tmp_path / "returned")
    assert merge(project, returned, dry_run=True)[0].new == 200
    with closing(sqlite3.connect(returned, isolation_level=None)) as db:
        db.execute(damage)
    assert "is damaged" in merge(project, returned)[0].refused


def test_a_view_that_poses_as_the_table_is_never_run(project, tmp_path):
    delivery = answer(issue(project, "ana", tmp_path / "ana"), [1])
    with closing(sqlite3.connect(delivery)) as db:
        db.executescript(
            "DROP TABLE record; CREATE VIEW record AS WITH RECURSIVE n(seq) AS "
            "(SELECT 1 UNION ALL SELECT seq + 1 FROM n) SELECT seq, seq id, seq kind, seq body FROM n"
        )
    assert "tables are not those of a pack" in merge(project, delivery)[0].refused


def test_another_project_needs_adopting_and_its_decisions_a_further_word(judged, tmp_path):
    with Study.open(judged, write=True) as theirs:
        decide(theirs, [Exclusion(scope="annotator", target=annotator_named("ana").key, reason="Theirs.")])
    ours = make_project(tmp_path / "ours.prefpack", pairs=1)
    assert "--adopt" in merge(ours, judged)[0].refused
    for with_decisions, left_out, counted in [(False, 1, 8), (True, 0, 4)]:
        (outcome,) = merge(ours, judged, adopt=True, with_decisions=with_decisions)
        with Study.open(ours) as study:
            standings = tables_of(study).judgments["standing"]
            assert (outcome.decisions_left_out, (standings == "counted").sum()) == (left_out, counted)
    assert digest(ours) == digest(judged)


def test_an_adopted_pack_erases_nothing_that_is_already_here(judged, tmp_path):
    with Study.open(judged, write=True) as theirs:
        redact(theirs, erasure_of_text(theirs, "poor answer"), reason="Theirs.")
    ours = make_project(tmp_path / "ours.prefpack", pairs=1)
    merge(ours, judged, adopt=True, with_decisions=True)
    with Study.open(ours) as study:
        assert sorted(tables_of(study).items["status"]) == ["erased", "erased", "erased", "open"]
    assert verify_pack(ours).problems == []


def test_after_adopting_another_rubric_the_lead_has_to_choose(project, tmp_path):
    merge(project, make_project(tmp_path / "theirs", rubric="arena"), adopt=True)
    with Study.open(project, write=True) as study:
        with pytest.raises(InputError, match="needs one current rubric"):
            current_rubric(study)
        assert add_rubric(study, load_rubric("default")) == current_rubric(study)


def test_no_pack_is_created_when_all_is_refused(tmp_path):
    assert "There is no file" in merge(tmp_path / "new.prefpack", tmp_path / "absent")[0].refused
    assert list(tmp_path.iterdir()) == []
