import pyarrow.parquet as pq
import pytest

from prefdesk.records.decisions import Alias, Gold
from prefdesk.records.types import Annotator, Judgment, Release, Sitting, annotator_named
from prefdesk.records.verdict import Verdict
from prefdesk.release.formats.catalog import FORMATS
from prefdesk.study.decisions.erasure import erasure_of_annotator, erasure_of_text, redact
from prefdesk.study.study import Study
from tests.support.commands import run
from tests.support.lab import Lab, said

PLANTED = (
    "Quillfeather",
    "Zyxcorp",
    "GOLDEN",
    "WORKER-77",
    "ROW-9",
    "MY-REASONS",
    "MY-REWRITE",
    "RAW-OUTPUT",
)
ASKED_FOR = {"sft": "MY-REWRITE", "critique": "MY-REASONS"}


@pytest.fixture
def lab(tmp_path):
    lab = Lab(tmp_path, "helpsteer")
    note = {"rationale": "MY-REASONS", "rewrite": "MY-REWRITE", "rewritten": 0, "output": "RAW-OUTPUT"}
    slices = {"worker": "WORKER-77", "label": "WORKER-77", "source": "zyxcorp_week1", "language": "en"}
    for prompt in ("Why is the sea salty?", "Name a prime.", "GOLDEN"):
        item = lab.item(
            prompt, "good", "poor", slices=slices, source_id="ROW-9", conversation=f"ROW-9{prompt}"
        )
        ratings = ({"helpfulness": 4}, {"helpfulness": 0})
        lab.vote(item, -2, "Quillfeather", vendor="Zyxcorp", note=note, ratings=ratings)
    lab.decide(Gold(target=item, verdict=Verdict(strength=1), rubric=lab.rubric, reason="GOLDEN"))
    lab.gold = item
    return lab


def everything_in(folder):
    """The bytes of each file, and the text of those that are compressed."""
    files = [path for path in folder.rglob("*") if path.is_file()]
    tables = [str(pq.read_table(path).to_pylist()).encode() for path in files if path.suffix == ".parquet"]
    return b"".join([*(path.read_bytes() for path in files), *tables]).lower()


@pytest.mark.parametrize("name", FORMATS)
def test_nothing_planted_is_in_a_default_release(lab, name):
    out = lab.folder / "out"
    out.mkdir()
    if name != "sqlite":
        run("export", lab.pack, "--format", name, "--out", out / "folder")
    for container in FORMATS[name].containers:
        run("export", lab.pack, "--format", name, "--out", out / f"rows.{container}")
    with Study.open(lab.pack) as study:
        private = [*study.all(Sitting), *study.all(Judgment), *study.all(Annotator), *study.annotators]
        private += [release.secret for release in study.all(Release).values()]
    released = everything_in(out)
    hidden = [*PLANTED, lab.gold, *(id_[:12] for id_ in private)]
    assert [text for text in hidden if text.lower().encode() in released] == (
        [ASKED_FOR[name]] if name in ASKED_FOR else []
    )


def test_what_is_asked_for_goes_out_and_no_column_takes_a_trainers_name(lab):
    row = lab.rows("dpo", "--include", "source-ids", "--column", "Worker", "--column", "label")[0]
    assert (row["source_id"], row["worker"], row["extra_label"]) == ("ROW-9", "WORKER-77", "WORKER-77")
    assert "label" not in row
    assert (row["language"], row["source"][:7], row["source"][-6:]) == ("en", "vendor-", "_week1")


def test_pseudonyms_last_across_releases_join_aliases_and_differ_between_studies(lab, tmp_path):
    (pseudonym,) = {row["annotator"] for row in lab.rows("votes")}
    lab.vote(lab.item("Later", "good", "poor"), 1, "Quill")
    lab.pair("By someone else")
    same_as = annotator_named("Quillfeather", "Zyxcorp").key
    lab.decide(Alias(target=annotator_named("Quill").key, same_as=same_as))
    later = {row["prompt"]: row["annotator"] for row in lab.rows("votes")}
    assert later["Later"] == later["Name a prime."] == pseudonym != later["By someone else"]
    other = Lab(tmp_path / "other")
    other.vote(other.item("Name a prime.", "good", "poor"), -2, "Quillfeather", vendor="Zyxcorp")
    assert other.rows("votes")[0]["annotator"] != pseudonym


@pytest.mark.parametrize(
    ("slices", "goes_out"),
    [
        ({"licence": "CC-BY-4.0", "consent": "Yes"}, True),
        ({"licence": "Unrestricted", "consent": "given"}, True),
        ({"licence": "cc-by-nc-4.0", "consent": "not required"}, True),
        ({"licence": " RESTRICTED "}, False),
        ({"licence": "internal_only"}, False),
        ({"licence": "Do not redistribute"}, False),
        ({"licence": "All Rights Reserved"}, False),
        *[
            ({"consent": value}, False)
            for value in ("No", "FALSE", "0", "withdrawn", "opted-out", "not given")
        ],
    ],
)
def test_any_listing_can_restrict_an_item(lab, slices, goes_out):
    lab.pair("Mine?")
    lab.item("Mine?", "good", "poor", slices=slices)
    assert ("Mine?" in {row["prompt"] for row in lab.rows("votes")}) == goes_out


def test_gold_stays_out_with_the_items_that_hold_its_answer(lab):
    whole = lab.item("Rank", "a", "b", "c")
    lab.vote(whole, Verdict(ranks=(1, 2, 3)))
    lab.pair("Rank", first="a", second="b", parent=whole)
    other = lab.item("Order", "a", "b", "c")
    lab.vote(other, Verdict(ranks=(1, 2, 3)))
    part = lab.pair("Order", first="a", second="b", parent=other)
    lab.decide(
        Gold(target=whole, verdict=Verdict(ranks=(1, 2, 3)), rubric=lab.rubric),
        Gold(target=part, verdict=Verdict(strength=1), rubric=lab.rubric),
    )
    assert not {"Rank", "Order"} & {said(row["prompt"]) for row in lab.rows()}


def test_erased_text_and_a_withdrawn_annotators_votes_are_in_no_row(lab):
    lab.pair("Kept", -1, 2)
    with Study.open(lab.pack, write=True) as study:
        redact(study, erasure_of_text(study, "salty"), reason="asked")
        redact(study, erasure_of_annotator(study, annotator_named("ben").key), reason="asked")
    rows, result = lab.export("votes", "--include", "all")
    assert sorted((row["prompt"], row["winner"]) for row in rows) == [("Kept", "a"), ("Name a prime.", "a")]
    assert result["counts"]["left_out"] == {"erased": 1, "gold": 1, "from an annotator who withdrew": 1}


def test_items_without_sources_need_acknowledging(tmp_path):
    lab = Lab(tmp_path)
    lab.pair("Why?")
    lab._waiting = [record for record in lab._waiting if record.kind != "listing"]
    assert "1 item came from blinded packs alone" in lab.refusal()
    assert len(lab.rows("dpo", "--without-sources")) == 1
