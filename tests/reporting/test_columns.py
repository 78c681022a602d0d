import random

import pytest
from msgspec.structs import replace

from prefdesk.records.types import Judgment
from prefdesk.reporting.columns import Judgments
from prefdesk.study.study import Study
from tests.support.records import answer_records, issue, make_project


@pytest.fixture
def study(tmp_path):
    """Flags that equal the shown order as tuples do, and strengths that repeat."""
    pack = issue(make_project(tmp_path / "project.prefpack", pairs=12), "ana", tmp_path / "ana.prefpack")
    with Study.open(pack, write=True) as study:
        sitting, *judgments = answer_records(study, [1, -2, 3] * 4)
        study.pack.add([sitting, *(replace(each, read_to_end=(False, True)) for each in judgments)])
        yield study


def test_shared_values_leave_each_judgment_as_it_was_stored(study):
    stored = {id_: repr(judgment) for id_, judgment in study.pack.read(Judgment)}
    assert {entry.id: repr(entry.judgment) for entry in study.ledger.entries} == stored


@pytest.mark.parametrize("seed", range(3))
def test_columns_follow_the_given_order_wherever_entries_lie_in_memory(study, seed):
    entries = random.Random(seed).sample(study.ledger.entries, 12)
    items = {item: number for number, item in enumerate(study.items)}
    columns = Judgments(entries, items, {entries[0].annotator: 0})
    verdicts = [entry.judgment.verdict for entry in entries]
    values, kind = columns.kinds("judgment.verdict")
    assert values == list(dict.fromkeys(verdicts))
    assert [values[at] for at in kind] == verdicts
    assert columns.item.tolist() == [items[entry.judgment.item] for entry in entries]
