from hashlib import sha256

import pytest
from huggingface_hub import constants

from prefdesk.errors import InputError
from prefdesk.release.publish import hub as client
from prefdesk.release.publish.hub import Destination, HubError, has_token
from prefdesk.release.publish.manifest import Listed, Manifest, write_manifest
from tests.support.hub import TOKEN, serve

NAME = "lab/prefs"
FIRST = {
    "README.md": b"---\nlicense: mit\n---\nA card",
    "dpo/train.parquet": b"rows " * 40_000,
    "dpo/test.parquet": bytes(range(256)) * 9,
}
SECOND = {"README.md": FIRST["README.md"], "dpo/train.parquet": b"other rows " * 40_000}
SHARED_ROUTES = ["create", "info", "tree", "refs", "resolve", "validate", "preupload", "commit", "tag"]
ROUTES = [("lfs", route) for route in [*SHARED_ROUTES, "lfs_batch", "lfs_put"]]
ROUTES += [("xet", route) for route in ["xet_token", "xorb", "shard", "commit", "tag"]]
FAILURES = [(transfer, route, fault) for transfer, route in ROUTES for fault in (500, "lost")]
FAILURES += [("lfs", route, fault) for route in ("validate", "commit") for fault in (403, "page", "drop")]


@pytest.fixture
def hub(tmp_path, monkeypatch):
    yield from serve(tmp_path / "hf", monkeypatch)


@pytest.fixture
def upload(tmp_path_factory, hub):
    def upload(files, **destination):
        folder = tmp_path_factory.mktemp("release")
        for path, data in files.items():
            (folder / path).parent.mkdir(exist_ok=True)
            (folder / path).write_bytes(data)
        listed = {path: Listed(sha256(data).hexdigest(), len(data)) for path, data in files.items()}
        write_manifest(folder, Manifest("prefdesk release 1", "1", "digest", {}, {}, listed))
        return client.upload(folder, Destination(NAME, **destination), lambda *at: upload.landed.append(at))

    upload.landed = []
    return upload


def released(files):
    return {path: data for path, data in files.items() if path not in (".gitattributes", "manifest.json")}


def test_a_release_is_one_tagged_commit_to_a_private_dataset(hub, upload):
    done = upload(FIRST)
    repository = hub.repositories[NAME]
    assert (repository.private, len(repository.commits), repository.tags) == (True, 2, {"v1": done.commit})
    assert released(repository.files) == FIRST
    assert (done.changed, done.public, upload.landed) == (True, False, [(done.commit, "v1")])


def test_the_same_release_again_changes_nothing(hub, upload):
    first, again = upload(FIRST), upload(FIRST)
    assert (again.commit, again.tag, again.changed) == (first.commit, "v1", False)
    assert list(hub.repositories[NAME].tags) == ["v1"]


def test_a_new_release_drops_our_stale_files_and_leaves_others(hub, upload):
    upload(FIRST)
    repository = hub.repositories[NAME]
    theirs = {"LICENSE": b"terms", "dpo/extra.parquet": b"theirs"}
    repository.commit(repository.files | theirs)
    done = upload(SECOND)
    assert (done.tag, done.removed) == ("v2", ("dpo/test.parquet",))
    assert released(repository.files) == SECOND | theirs
    assert released(repository.at("v1")[1]) == FIRST


@pytest.mark.parametrize(("transfer", "route", "fault"), FAILURES)
def test_a_failure_leaves_no_half_release_and_a_retry_finishes(
    hub, upload, monkeypatch, transfer, route, fault
):
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", transfer == "lfs")
    upload(FIRST)
    hub.faults[route] = fault
    with pytest.raises(HubError, match="safe to publish again") as failure:
        upload(SECOND)
    assert TOKEN not in str(failure.value)
    repository = hub.repositories[NAME]
    assert released(repository.files) == (
        SECOND if route == "tag" or (route, fault) == ("commit", "lost") else FIRST
    )
    hub.faults.clear()
    done = upload(SECOND)
    assert (done.tag, repository.tags["v2"], len(repository.commits)) == ("v2", repository.head, 3)
    assert released(repository.files) == SECOND
    assert ("xorb" in hub.calls, "lfs_put" in hub.calls) == (transfer == "xet", transfer == "lfs")


def test_a_commit_is_reported_even_if_its_tag_fails(hub, upload):
    hub.faults["tag"] = 500
    with pytest.raises(HubError, match="The release is on lab/prefs, but its tag v1"):
        upload(FIRST)
    assert upload.landed == [(hub.repositories[NAME].head, "v1")]


def test_a_public_dataset_is_refused_unless_asked_for(hub, upload):
    repository = hub.add(NAME)
    with pytest.raises(HubError, match="exists and is public"):
        upload(FIRST)
    assert (len(repository.commits), hub.large) == (1, {})
    assert upload(FIRST, public=True).public


@pytest.mark.parametrize("route", ["history", "settings"])
def test_a_new_dataset_turns_public_only_when_it_is_whole(hub, upload, route):
    hub.faults[route] = 500
    with pytest.raises(HubError):
        upload(FIRST, public=True)
    assert hub.repositories[NAME].private
    hub.faults.clear()
    assert upload(FIRST, public=True).tag == "v1"
    assert not hub.repositories[NAME].private


def test_private_history_is_not_made_public(hub, upload):
    upload(FIRST)
    with pytest.raises(HubError, match="earlier commits, which would become public"):
        upload(SECOND, public=True)
    assert hub.repositories[NAME].private


def test_a_taken_tag_is_refused_before_anything_is_sent(hub, upload):
    upload(FIRST, tag="paper")
    assert not upload(FIRST, tag="paper").changed
    with pytest.raises(HubError, match="already has the tag paper"):
        upload(SECOND, tag="paper")
    assert released(hub.repositories[NAME].files) == FIRST


def test_a_concurrent_change_is_not_overwritten(hub, upload):
    repository = hub.add(NAME, private=True)
    hub.faults["commit"] = lambda: repository.commit(repository.files | {"notes.txt": b"mine"})
    with pytest.raises(HubError, match="someone else changed the dataset"):
        upload(FIRST)
    hub.faults.clear()
    upload(FIRST)
    assert released(repository.files) == FIRST | {"notes.txt": b"mine"}


@pytest.mark.parametrize("path", ["dpo/train.parquet", "manifest.json"])
def test_files_that_are_not_ours_are_not_overwritten(hub, upload, path):
    hub.add(NAME, {path: b"{}", "README.md": b"From the form"}, private=True)
    with pytest.raises(HubError, match=f"would overwrite: {path}. "):
        upload(FIRST)


def test_a_missing_or_wrong_token_is_named(hub, upload, monkeypatch):
    assert has_token()
    monkeypatch.setenv("HF_TOKEN", "another-made-up-token")
    with pytest.raises(HubError, match="does not accept the token"):
        upload(FIRST)
    monkeypatch.delenv("HF_TOKEN")
    assert not has_token()
    with pytest.raises(HubError, match="no Hugging Face token"):
        upload(FIRST)


def test_no_network_is_named(hub, upload):
    hub.shutdown()
    hub.server_close()
    with pytest.raises(HubError, match="cannot be reached"):
        upload(FIRST)


def test_a_hub_that_never_answers_times_out(hub, upload, monkeypatch):
    monkeypatch.setattr(client, "TIMEOUT", client.httpx2.Timeout(0.05))
    hub.shutdown()
    with pytest.raises(HubError, match=r"cannot be reached \(timed out"):
        upload(FIRST)


def test_a_licence_that_the_hub_rejects_is_named(hub, upload):
    with pytest.raises(HubError, match='"license" must be one of'):
        upload(FIRST | {"README.md": b"---\nlicense: mine\n---\n"})


@pytest.mark.parametrize(
    ("name", "tag"),
    [("prefs", ""), ("a/b/c", ""), ("lab/my prefs", ""), (NAME, "main"), (NAME, "v 1"), (NAME, "a..b")],
)
def test_bad_names_are_refused(name, tag):
    with pytest.raises(InputError, match="cannot"):
        Destination(name, tag=tag)
