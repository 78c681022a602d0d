import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from prefdesk.errors import InputError
from prefdesk.judging.clock import IDLE_SECONDS, ActiveClock
from prefdesk.judging.desk import Desk
from prefdesk.judging.draft import Draft, placed, stored
from prefdesk.judging.work import Work
from prefdesk.pack.opening import open_pack
from prefdesk.records.codec import record_id
from prefdesk.records.rubric import Checkbox, Form
from prefdesk.records.types import Span, Task
from prefdesk.records.verdict import Verdict
from prefdesk.study.study import Study
from prefdesk.study.tables.core import tables_of
from tests.support.assignments import assigned, merge, pairs, rubric_with
from tests.support.commands import run, run_json
from tests.support.records import answer_records, issue, make_project

RULED = Form(checkboxes=(Checkbox("rule", "Rule", hard=True), Checkbox("soft", "Soft")))


def answer(work, strength=-1):
    work.draft.choose(Verdict(strength=strength))
    return work.save()


def answered_in(path, more=0):
    with Desk(path) as desk:
        work = Work(desk)
        for _ in range(more):
            answer(work)
        return work.answered


@given(st.data(), st.integers(2, 9))
def test_all_that_is_said_of_a_place_is_stored_with_the_response_shown_there(data, count):
    task = Task("t", "item", tuple(data.draw(st.permutations(range(count)))))
    place = data.draw(st.integers(0, count - 1))
    draft = Draft.blank(count)
    for each in range(count):
        draft.rank(each, 1 if each == place else 2)
    draft.checked[place], draft.ratings[place], draft.read_to_end[place] = {"soft"}, {"x": 1}, True
    draft.mark(Span(place, 0, 1, True))
    draft.rewritten, draft.rewrite = place, "better"
    judgment, note = stored(draft, RULED, task, "sitting")
    assert {
        judgment.verdict.ranks.index(1),
        judgment.checked.index(("soft",)),
        judgment.ratings.index({"x": 1}),
        judgment.read_to_end.index(True),
        judgment.spans[0].response,
        note.rewritten,
    } == {task.shown[place]}
    assert placed(judgment, note, task) == draft


@pytest.mark.parametrize(
    ("verdict", "ticks", "allowed"),
    [
        (Verdict(strength=-1), ["rule", ""], False),
        (Verdict(strength=1), ["rule", ""], True),
        (Verdict(strength=-1), ["rule", "rule"], True),
        (Verdict(strength=-1), ["soft", ""], True),
        (Verdict(ranks=(1, 2, 3)), ["", "rule", ""], False),
        (Verdict(ranks=(1, 3, 2)), ["", "rule", ""], True),
        (Verdict(best=2), ["rule", "", "rule"], False),
        (Verdict(good=True), ["rule"], False),
        (Verdict(good=False), ["rule"], True),
    ],
)
def test_hard_rules(verdict, ticks, allowed):
    draft = Draft.blank(len(ticks))
    draft.choose(verdict)
    draft.checked = [{tick} for tick in ticks]
    assert (draft.blocker(RULED) == "") == allowed


def test_a_new_span_replaces_only_those_that_it_overlaps():
    draft = Draft.blank(2)
    spans = [Span(0, 0, 5, True), Span(0, 5, 9, True), Span(1, 0, 5, True), Span(0, 2, 5, False)]
    for span in spans:
        draft.mark(span)
    assert draft.spans == tuple(spans[1:])


def test_the_clock_leaves_out_pauses_and_long_silences():
    clock = ActiveClock(iter([0, 10, 12, 500, 4000]).__next__)
    for step in (clock.touch, clock.touch, clock.pause, clock.touch, clock.touch):
        step()
    assert (clock.take_ms(), clock.take_ms()) == ((12 + IDLE_SECONDS) * 1000, 0)


def test_nothing_is_saved_without_consent_or_off_the_scale(tmp_path):
    _, pack = assigned(tmp_path, pairs(1), rubric_with(consent="I agree."))
    with Desk(pack) as desk:
        work = Work(desk)
        with pytest.raises(InputError, match="consent"):
            answer(work)
        work.give_consent()
        with pytest.raises(InputError, match="strength 0"):
            answer(work, 0)
    assert answered_in(pack) == 0


def test_saving_the_same_answer_again_adds_nothing(tmp_path):
    _, pack = assigned(tmp_path, pairs(2))
    with Desk(pack) as desk:
        work = Work(desk)
        answer(work)
        work.go(0)
        work.draft.active_ms += 500
        assert (answer(work), work.position) == (True, 1)
    assert run_json("info", pack)["counts"]["judgments"] == 1


@settings(max_examples=25)
@given(st.lists(st.tuples(st.integers(0, 1), st.integers(1, 3), st.integers(0, 6)), min_size=1, max_size=6))
def test_the_answer_on_screen_is_the_one_that_the_tables_count(tmp_path_factory, saves):
    """Clocks that tie or run backwards, and revisions that branch, as two copies of one pack leave them."""
    folder = tmp_path_factory.mktemp("latest")
    with Desk(issue(make_project(folder / "project", pairs=2), "ana", folder / "ana")) as desk:
        sitting, *first = answer_records(desk.study, [1, 1])
        made = []
        for counter, (task, time, link) in enumerate(saves):
            earlier = ["", *(record_id(each) for each in made if each.task == first[task].task)]
            changes = {"time": time, "active_ms": counter + 1, "supersedes": earlier[link % len(earlier)]}
            made.append(replace(first[task], **changes))
        desk.study.pack.add([sitting, *made])
        work, on_screen = Work(desk), set()
        for position in work.positions(answered=True):
            work.go(position)
            on_screen.add(work.draft.active_ms)
        judgments = tables_of(Study(desk.study.pack)).judgments
        assert on_screen == set(judgments.filter(standing="counted")["active_ms"])


def test_a_simulated_annotators_answers_are_still_marked_after_merging(tmp_path):
    lab, pack = assigned(tmp_path, pairs(1))
    with Desk(pack) as desk:
        answer(Work(desk, simulated=True))
    merge(lab, pack)
    with Study.open(lab.pack) as study:
        assert [each.method for each in study.sittings.values()] == ["simulated"]


def test_time_spent_before_a_skip_counts_for_the_later_answer(tmp_path):
    lab, pack = assigned(tmp_path, pairs(2))
    with Desk(pack) as desk:
        work = Work(desk)
        work.draft.active_ms = 40_000
        work.go(1)
        assert (work.state(0), work.unsaved) == ("open", 0)
        work.go(0)
        answer(work)
    merge(lab, pack)
    assert lab.rows("votes")[0]["seconds"] == 40


def test_a_second_window_on_one_pack_revises_rather_than_conflicts(tmp_path):
    lab, pack = assigned(tmp_path, pairs(2))
    with Desk(pack) as one, Desk(pack) as other:
        first, second = Work(one), Work(other)
        answer(first, -1)
        answer(second, 4)
    merge(lab, pack)
    assert {abs(row["strength"]): row["standing"] for row in lab.rows("votes")} == {
        1: "revised",
        4: "counted",
    }


def test_a_damaged_draft_does_not_lock_the_annotator_out(tmp_path):
    _, pack = assigned(tmp_path, pairs(3))
    with Desk(pack) as desk:
        work = Work(desk)
        answer(work)
        work.draft.rationale = "half"
        work.keep_draft()
        for key in desk.study.pack.drafts():
            desk.study.pack.set_draft(key, "{")
    assert answered_in(pack, more=2) == 3


def test_handing_in_writes_a_sealed_copy_without_drafts(tmp_path):
    lab, pack = assigned(tmp_path, pairs(2))
    with Desk(pack) as desk:
        work = Work(desk)
        answer(work)
        work.draft.rationale = "private musing"
        work.keep_draft()
        handed = desk.hand_in()
        assert desk.hand_in() == handed
    assert b"private musing" not in handed.path.read_bytes()
    with open_pack(handed.path) as copy:
        assert (copy.seal.seq, copy.seal.digest[:12]) == (copy.horizon, handed.digest)
    run("verify", handed.path)
    merge(lab, handed.path)
    assert len(lab.rows("votes")) == 1


def test_an_open_assignment_is_shuffled_per_person_and_keeps_its_repeats_apart(tmp_path):
    _, pack = assigned(tmp_path, pairs(60), open=True, repeat=10)
    with Desk(pack) as desk:
        planned = desk.study.tasks(desk.assignment_id)
        queues = [Work(desk, name).queue for name in ("ana", " ANA ", "ben")]
        ana, same, ben = ([queue[at] for at in range(len(queue))] for queue in queues)

    def repeats(tasks):
        first = {}
        pairings = [(first.setdefault(task.item, at), at) for at, task in enumerate(tasks)]
        return [(a, b, tasks[a].shown == tasks[b].shown) for a, b in pairings if a != b]

    assert ana == same
    assert sorted(task.key for task in ana) == sorted(task.key for task in planned)
    assert sum(a.key == b.key for a, b in zip(ana, ben, strict=True)) < 15
    assert 15 < len(set(ana) & set(ben)) < 50
    assert repeats(ana) == repeats(planned) != []


FLEETING = [
    "INetCache/Content.Outlook/X1Y2",
    "tmp/pid-4242",
    "tmp/mozilla_ana0",
    "Library/Mail Downloads/0A1B",
    "AppData/Local/Temp/Temp1_packs.zip",
    "AppData/Local/Temp/7zO4C2A11F0",
    ".cache/.fr-Ab3dE9",
]


def copied_to(folder, pack):
    folder.mkdir(parents=True)
    return shutil.copyfile(pack, folder / pack.name)


@pytest.mark.parametrize("place", [*FLEETING, "read-only"])
def test_an_attachment_opened_again_resumes(tmp_path, place):
    _, pack = assigned(tmp_path, pairs(3))
    for time, folder in enumerate(("first", "second"), 1):
        attachment = copied_to(tmp_path / folder / place, pack)
        if place == "read-only":
            attachment.chmod(0o444)
        assert answered_in(attachment, more=1) == time
        assert attachment.read_bytes() == pack.read_bytes()


@pytest.mark.parametrize("place", ["tmp", "tmp/tmpab12cd34/out", "AppData/Local/Temp/study", "Downloads"])
def test_a_pack_that_is_kept_in_a_temp_folder_holds_its_own_answers(tmp_path, place):
    kept = copied_to(tmp_path / place, assigned(tmp_path, pairs(2))[1])
    answered_in(kept, more=1)
    assert run_json("info", kept)["counts"]["judgments"] == 1


def test_answers_follow_the_annotator_from_the_attachment_to_a_saved_copy_and_back(tmp_path):
    lab, pack = assigned(tmp_path, pairs(5))
    attachment = copied_to(tmp_path / FLEETING[0], pack)
    assert [answered_in(path, more=1) for path in (attachment, pack, attachment, pack)] == [1, 2, 3, 4]
    merge(lab, pack)
    assert [row["standing"] for row in lab.rows("votes")] == ["counted"] * 4
