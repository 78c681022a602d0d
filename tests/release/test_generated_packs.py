"""Releases of generated packs, full of pieces, nameless copies, rival answers and rulings on parts."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow.parquet as pq
from hypothesis import Phase, assume, given, settings
from hypothesis import strategies as st

import prefdesk
from tests.tables.packs import packs

OPTIONS = (
    {},
    {"also": ["critique", "ranking"], "method": "majority"},
    {"counted_only": True, "include": "rationales"},
    {"labels": "all", "method": "mean"},
)


@settings(max_examples=12, phases=[Phase.generate])
@given(packs(), st.sampled_from(OPTIONS))
def test_the_pseudonymised_pack_gives_every_row_again_and_only_open_items_leave(pack, options):
    with TemporaryDirectory() as folder, prefdesk.open(pack.write(Path(folder, "a.prefpack"))) as study:
        out = Path(folder, "out")
        try:
            study.publish("lab/prefs", "mit", format="votes", dry_run=out, **options)
        except prefdesk.PrefdeskError as error:
            assume("rows to write" not in str(error))
            raise
        released = set(pq.read_table(out / "votes")["item"].to_pylist())
        assert released <= set(study.items().filter(status="open")["item"])
        # What was said of a pair in another item that holds it too is the documented limit of the check.
        if not any(study.trace(item).overlaps for item in released):
            check = study.verify_release(out)
            assert (check.problems, check.recomputed) == ([], True)
