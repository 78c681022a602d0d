import hashlib
import json
import random
import re
import shutil

import pyarrow.parquet as pq
import pytest
from huggingface_hub import constants
from msgspec.structs import replace

from prefdesk.errors import InputError
from prefdesk.pack.verify import inspect_pack
from prefdesk.records.codec import KINDS, record_id
from prefdesk.records.decisions import Gold
from prefdesk.records.types import Judgment, Sitting
from prefdesk.records.verdict import Verdict
from prefdesk.release.history import releases
from prefdesk.release.publish.checking import check_folder
from prefdesk.release.publish.draft import draft_release, publish
from prefdesk.release.publish.hub import Destination
from prefdesk.study.decisions.deciding import decide
from prefdesk.study.rubrics import add_rubric, load_rubric
from prefdesk.study.study import Study
from tests.support.commands import run, run_json
from tests.support.hub import TOKEN, load_from, serve
from tests.support.records import item_records
from tests.support.releases import PEOPLE, PLANTED, add_items, add_round, make_study, words

NAME = "lab/prefs"
CONFIGS = ("dpo", "consensus", "votes")


@pytest.fixture
def hub(tmp_path, monkeypatch):
    yield from serve(tmp_path / "hf", monkeypatch)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return make_study(tmp_path_factory.mktemp("study") / "study.prefpack")


@pytest.fixture
def pack(original, tmp_path):
    return shutil.copy(original, tmp_path / "study.prefpack")


@pytest.fixture(scope="module")
def released(original, tmp_path_factory):
    return dry_run(original, tmp_path_factory.mktemp("release"))


def dry_run(pack, folder, *options, status=0):
    run("publish", pack, NAME, "--license", "mit", "--dry-run", folder, *options, status=status)
    return folder


def files_in(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


def everything_in(folder):
    """Each file's bytes, and all that is compressed inside them."""
    parts = list(files_in(folder).values())
    parts += [repr(pq.read_table(path).to_pylist()).encode() for path in folder.rglob("*.parquet")]
    with Study.open(folder / "release.prefpack") as study:
        parts += [repr(record).encode() for kind in KINDS.values() for record in study.pack.read(kind)]
    return b"\n".join(parts)


@pytest.mark.parametrize("transfer", ["lfs", "xet"])
def test_every_config_and_split_loads_and_equals_the_local_export(
    pack, released, hub, tmp_path, monkeypatch, transfer
):
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", transfer == "lfs")
    done = run_json("publish", pack, NAME, "--license", "MIT")
    repository = hub.repositories[NAME]
    assert ("xorb" in hub.calls) == (transfer == "xet")
    assert (repository.private, len(repository.commits)) == (True, 2)
    assert repository.tags == {"v1": done["upload"]["commit"]}
    assert files_in(released).items() < repository.files.items()
    assert set(load_from(hub, NAME, tmp_path / "cache")["train"].column_names) > {"chosen", "rejected"}
    for config in CONFIGS:
        run("export", pack, "--format", config, "--as", "jsonl", "--out", tmp_path / config)
        local = {path.stem: path for path in (tmp_path / config / config).iterdir()}
        loaded = load_from(hub, NAME, tmp_path / "cache", config, revision="v1")
        assert loaded.keys() == local.keys() == {"train", "validation", "test"}
        for split, path in local.items():
            assert list(loaded[split]) == [json.loads(line) for line in path.read_bytes().splitlines()]


def test_publishing_again_changes_neither_the_hub_nor_the_pack(pack, hub):
    first = run_json("publish", pack, NAME, "--license", "mit")
    before = pack.read_bytes()
    assert "Already published" in run("publish", pack, NAME, "--license", "mit").stdout
    assert (len(hub.repositories[NAME].commits), pack.read_bytes()) == (2, before)
    assert TOKEN.encode() not in before
    with Study.open(pack) as study:
        assert [(each.repository, each.commit, each.tag) for each in releases(study)] == [
            (NAME, first["upload"]["commit"], "v1")
        ]


@pytest.mark.parametrize(("route", "fault"), [("lfs_put", 500), ("commit", "lost"), ("tag", 500)])
def test_the_same_command_finishes_a_failed_publication(pack, hub, route, fault):
    hub.faults[route] = fault
    assert "safe to publish again" in run("publish", pack, NAME, "--license", "mit", status=1).stderr
    hub.faults.clear()
    assert run_json("publish", pack, NAME, "--license", "mit")["release"] == 1
    repository = hub.repositories[NAME]
    assert (len(repository.commits), repository.tags) == (2, {"v1": repository.head})


def test_a_dry_run_needs_no_token_and_changes_nothing(pack, hub, tmp_path, monkeypatch):
    monkeypatch.delenv("HF_TOKEN")
    before = pack.read_bytes()
    dry_run(pack, tmp_path / "out")
    dry_run(pack, tmp_path / "out", "--split", "100")
    assert not (tmp_path / "out/dpo/test.parquet").exists()
    assert "no Hugging Face token" in run("publish", pack, NAME, "--license", "mit", status=1).stderr
    assert (hub.calls, pack.read_bytes()) == ([], before)


def test_nothing_planted_and_no_private_id_leaves(original, released):
    leaving = everything_in(released)
    assert PLANTED.encode() not in leaving.lower()
    with Study.open(original) as study:
        ids = inspect_pack(study.pack).ids
        public = set().union(*(ids[kind] for kind in ("prompt", "response", "item", "generator")))
        private = (
            set().union(*ids.values()) - public | set(study.rulings.gold) | {each.key for each in PEOPLE}
        )
    assert len(private) > 300
    assert not [id_ for id_ in private if id_[:12].encode() in leaving or bytes.fromhex(id_) in leaving]
    with Study.open(released / "release.prefpack") as study:
        assert not {"gold", "note", "plan", "assignment"} & study.pack.contents().counts.keys()
        assert [release.secret for release in releases(study)] == [""]


def test_what_is_asked_for_leaves_and_nothing_more(pack, tmp_path):
    asked = "--include", "rationales,guideline", "--column", "worker"
    found = set(re.findall(rb"planted[ -]\w+", everything_in(dry_run(pack, tmp_path / "out", *asked))))
    assert {text for text in found if not re.match(b"planted[ -](rationale|guideline|worker)", text)} == set()
    assert len(found) >= 3
    assert check_folder(tmp_path / "out").ok


def test_the_pseudonymised_pack_verifies_and_exports_the_released_rows(released, tmp_path):
    public = shutil.copy(released / "release.prefpack", tmp_path)
    run("verify", public)
    assert run_json("verify", released)["recomputed"]
    for config in CONFIGS:
        run("export", public, "--format", config, "--out", tmp_path / config)
        assert files_in(tmp_path / config / config) == files_in(released / config)
    votes = pq.read_table(released / "votes").to_pydict()
    assert set(votes["standing"]) == {
        *("counted", "revised", "repeat", "outdated", "duplicate", "conflict", "replaced", "excluded")
    }


def test_a_report_on_the_pseudonymised_pack_gives_the_agreement_on_the_card(released):
    agreement = run_json("report", released / "release.prefpack")["agreement"]
    card = (released / "README.md").read_text(encoding="utf-8")
    assert f"| Krippendorff's α | {agreement['alpha']['value']:.2f} (" in card
    assert f"exclusions | {agreement['alpha_before_exclusions']['value']:.2f} (" in card


@pytest.mark.parametrize(
    "options",
    [
        "--where source=plantedvendor_batch --where domain=law --min-confidence 0.8",
        "--method dawid-skene --labels all --format reward --format ranking --balance-length",
        "--method majority --counted-only --resplit --split 50/25/25 --bare --strings",
        "--format critique --labels people",
        "--labels model",
    ],
)
def test_any_options_can_be_recomputed(pack, tmp_path, options):
    dry_run(pack, tmp_path / "out", *(word.replace("_", " ") for word in options.split()))
    check = check_folder(tmp_path / "out", pack)
    assert (check.problems, check.recomputed) == ([], True)
    assert b"plantedvendor" not in everything_in(tmp_path / "out").lower()


def test_filters_choose_training_rows_and_leave_the_votes_raw(pack, released, tmp_path):
    strict = dry_run(pack, tmp_path / "out", "--min-agreement", "1")
    assert pq.read_table(strict / "dpo").num_rows < pq.read_table(released / "dpo").num_rows
    assert files_in(strict / "votes") == files_in(released / "votes")


def test_a_public_release_stops_until_findings_are_redacted_or_accepted(pack, hub, tmp_path):
    def add(prompt):
        with Study.open(pack, write=True) as study:
            ((item, sign),) = add_items(study, [(prompt, "Yes.", "No.")])
            add_round(study, PEOPLE[0], [(item, (0, 1), Verdict(strength=sign))], round=3)

    key = "hf_" + "abcdEFGHij" * 4
    add("Is ana@example.org on +44 20 7946 0958?")
    add(f"Does {key} work?")
    command = "publish", pack, NAME, "--license", "mit", "--public"
    stopped = run(*command, status=1)
    assert all(text in stopped.stdout for text in ("ana@example.org", "+44 20 7946 0958", key[:16]))
    assert (key not in stopped.output, hub.calls) == (True, [])
    assert not dry_run(pack, tmp_path / "public", "--public", status=1).exists()
    assert len(run_json(*command[:-1], "--dry-run", tmp_path / "private")["findings"]) == 3
    run("redact", pack, "--text", key[:16], "--yes", "--reason", "a key")
    run(*command, "--accept-findings")
    assert not hub.repositories[NAME].private
    assert not run_json(*command)["upload"]["changed"]
    add("Is ana@example.org still there?")
    assert [each["text"] for each in run_json(*command, status=1)["findings"]] == ["ana@example.org"]
    run("redact", pack, "--text", "ana@example.org", "--yes", "--reason", "asked")
    assert not re.search(rb"ana@example|7946 0958", pack.read_bytes())


def test_a_draft_is_refused_once_the_pack_has_changed(pack, hub):
    with Study.open(pack, write=True) as study:
        draft = draft_release(study, Destination(NAME), "mit")
        assert ("## 6. Dataset" in draft.card.markdown, len(draft.gates), draft.findings) == (True, 7, [])
        add_items(study, [("New?", "Yes.", "No.")])
        with pytest.raises(InputError, match="has changed"):
            publish(draft)


@pytest.mark.parametrize("licence", [" ", "CC BY 4.0", "mit\nviewer: false"])
def test_a_licence_must_be_an_id(pack, tmp_path, licence):
    assert (
        "cc-by-4.0"
        in run("publish", pack, NAME, "--license", licence, "--dry-run", tmp_path, status=1).stderr
    )


def relisted(folder, name):
    """Bring the manifest into line with a changed file."""
    manifest, data = json.loads((folder / "manifest.json").read_bytes()), (folder / name).read_bytes()
    manifest["files"][name] |= {"sha256": hashlib.sha256(data).hexdigest(), "bytes": len(data)}
    (folder / "manifest.json").write_text(json.dumps(manifest))


def swap_winners(path):
    table = pq.read_table(path)
    swapped = {"chosen": "rejected", "rejected": "chosen"}
    pq.write_table(table.rename_columns(swapped).select(table.column_names), path)


def changed_options(folder):
    manifest = json.loads((folder / "manifest.json").read_bytes())
    manifest["options"]["dpo"]["min_agreement"] = 1
    (folder / "manifest.json").write_text(json.dumps(manifest))


@pytest.mark.parametrize(
    ("damage", "problem"),
    [
        (lambda out: (out / "votes/test.parquet").unlink(), "votes/test.parquet is missing"),
        (lambda out: (out / "README.md").write_text("Better"), "README.md has been changed"),
        (lambda out: (out / "dpo/more.parquet").touch(), "dpo/more.parquet is not part of the release"),
        (
            lambda out: (swap_winners(out / "dpo/test.parquet"), relisted(out, "dpo/test.parquet")),
            "other files",
        ),
        (
            lambda out: ((out / "release.prefpack").write_text("no"), relisted(out, "release.prefpack")),
            "pack",
        ),
        (changed_options, "dpo/train.parquet differs from the rows"),
    ],
)
def test_a_changed_folder_fails_its_check(released, tmp_path, damage, problem):
    folder = shutil.copytree(released, tmp_path / "out")
    (folder / "LICENSE").write_text("Harmless")
    damage(folder)
    check = check_folder(folder)
    assert not check.ok
    assert problem in check.problems[0]


def test_a_manifest_cannot_point_outside_its_folder(released, tmp_path):
    (tmp_path / "manifest.json").write_text(
        (released / "manifest.json").read_text().replace("README", "../README")
    )
    with pytest.raises(InputError, match="not a manifest"):
        check_folder(tmp_path)


def test_an_export_is_checked_against_the_pack_that_made_it(pack, original, tmp_path):
    folder = tmp_path / "out"
    run("export", pack, "--out", folder, "--where", "domain=law")
    assert (check_folder(folder).ok, check_folder(folder).recomputed) == (True, False)
    assert (check_folder(folder, pack).ok, check_folder(folder, pack).recomputed) == (True, True)
    assert "has no record of these files" in check_folder(folder, original).problems[0]
    with Study.open(pack, write=True) as study:
        add_items(study, [("New?", "Yes.", "No.")])
    assert (check_folder(folder, pack).ok, check_folder(folder, pack).recomputed) == (True, False)
    swap_winners(folder / "dpo/train.parquet")
    relisted(folder, "dpo/train.parquet")
    assert not check_folder(folder, pack).ok


@pytest.mark.parametrize(
    "options",
    [
        "--format kto",
        "--format reward --pairs best-worst --rating tone",
        "--format reward --pairs best-worst",
    ],
)
def test_rows_from_ratings_and_scores_are_recomputed_without_the_gold(tmp_path, options):
    rng = random.Random(0)
    with Study.open_or_create(tmp_path / "study.prefpack") as study:
        rubric = add_rubric(study, load_rubric("default"))
        sittings = [Sitting(annotator=person.key) for person in PEOPLE]
        for n in range(40):
            *records, listing = item_records(words(rng, 5), ["Yes.", "No."])
            # Only the gold item has the highest rating and score.
            top = 5 if n else 9
            study.add([*records, *sittings, replace(listing, scores=("1", str(top)))])
            rated = [tuple({"tone": rng.randint(1, 5) if n else top} for _ in "ab") for _ in sittings]
            study.add(
                Judgment(record_id(by), listing.item, Verdict(), ratings=each)
                for by, each in zip(sittings, rated, strict=True)
            )
            if not n:
                decide(study, [Gold(target=listing.item, verdict=Verdict(strength=1), rubric=rubric)])
    check = check_folder(dry_run(tmp_path / "study.prefpack", tmp_path / "out", *options.split()))
    assert (check.problems, check.recomputed) == ([], True)
