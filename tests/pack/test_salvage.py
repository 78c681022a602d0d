import random
import re
import shutil

import pytest

from prefdesk.pack.database import PAGE_SIZE
from prefdesk.study.merging.packs import merge_packs
from prefdesk.study.study import Study
from prefdesk.study.verification import verify_pack
from tests.format.test_conformance import VALID
from tests.support.commands import run, run_json
from tests.support.records import answer, issue, item_records, make_project

PAIRS = 200
JUDGMENT = re.compile(rb'judgment\{[^{}]*"kind":"judgment"[^{}]*"verdict":\{[^{}]*\}\}')


@pytest.fixture(scope="module")
def field(tmp_path_factory):
    folder = tmp_path_factory.mktemp("field")
    project = make_project(folder / "project.prefpack", PAIRS - 1)
    with Study.open(project, write=True) as study:
        study.add(item_records("Long?", [random.Random(1).randbytes(60_000).hex(), "short"]))
    return project, answer(issue(project, "ana", folder / "ana.prefpack"), [2] * PAIRS, rationale="Why.")


def spoil(source, folder, edit):
    data = bytearray(source.read_bytes())
    edit(data)
    (folder / "spoiled.prefpack").write_bytes(data)
    return folder / "spoiled.prefpack"


def zero(data, start, size):
    data[start : start + size] = bytes(size)


def merged_into_copy(project, delivery, folder):
    with Study.open(shutil.copy(project, folder), write=True) as study:
        (outcome,) = merge_packs(study, [delivery])
    return outcome.refused, outcome.new


@pytest.mark.parametrize(
    "path", [path for path in VALID if "empty" not in path.name], ids=lambda path: path.stem
)
def test_every_kind_of_record_comes_back_when_the_first_page_is_gone(path, tmp_path):
    result = run_json("salvage", spoil(path, tmp_path, lambda data: zero(data, 0, PAGE_SIZE)))
    assert verify_pack(result["out"]).digest == verify_pack(path).digest
    assert result["missing"] == {}


@pytest.mark.parametrize("share", [0.8, 0.9, 0.97])
def test_every_judgment_still_in_a_truncated_file_is_recovered(field, tmp_path, share):
    project, delivery = field
    cut = spoil(delivery, tmp_path, lambda data: data.__delitem__(slice(int(len(data) * share), None)))
    before = cut.read_bytes()
    left = len(set(JUDGMENT.findall(before)))
    result = run_json("salvage", cut)
    assert 0 < left == result["recovered"]["judgment"] == PAIRS - result["missing"].get("judgment", 0)
    assert merged_into_copy(project, result["out"], tmp_path) == ("", left)
    assert cut.read_bytes() == before


def test_a_lost_sitting_or_note_costs_no_judgment(field, tmp_path):
    def edit(data):
        for mark in (b'"kind":"sitting"', b'"kind":"note"'):
            zero(data, data.rindex(mark), 4)

    result = run_json("salvage", spoil(field[1], tmp_path, edit))
    assert result["missing"] == {"sitting": 1, "note": 1}
    assert merged_into_copy(field[0], result["out"], tmp_path) == ("", PAIRS)


def test_lost_texts_and_items_come_back_from_the_project(field, tmp_path):
    project, delivery = field
    page = delivery.read_bytes().rindex(b"poor answer 77") // PAGE_SIZE * PAGE_SIZE
    spoiled = spoil(delivery, tmp_path, lambda data: zero(data, page, PAGE_SIZE))
    alone = run("salvage", spoiled)
    assert "Kept without their text" in alone.stdout
    assert "--with" in alone.stderr
    result = run_json("salvage", spoiled, "--with", project, "--out", tmp_path / "whole.prefpack")
    assert verify_pack(result["out"]).digest == verify_pack(delivery).digest


def test_whatever_is_lost_the_salvaged_pack_verifies(tmp_path):
    chance = random.Random(3)
    for trial in range(40):
        source = chance.choice([path for path in VALID if "empty" not in path.name])
        marks = [found.start() for found in re.finditer(b'"kind":', source.read_bytes())]
        lost = chance.sample(marks, min(3, len(marks) - 1))
        spoiled = spoil(source, tmp_path, lambda data, lost=lost: [zero(data, at, 3) for at in lost])
        assert verify_pack(run_json("salvage", spoiled, "--out", tmp_path / f"{trial}.prefpack")["out"]).ok


def test_a_file_that_never_was_a_pack_has_nothing_to_salvage(tmp_path):
    (tmp_path / "notes.txt").write_text("hello")
    assert "No record is left" in run("salvage", tmp_path / "notes.txt", status=1).stderr
