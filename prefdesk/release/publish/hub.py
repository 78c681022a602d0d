"""Putting a release folder on the Hugging Face Hub as one tagged commit."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx2
import huggingface_hub
from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi
from huggingface_hub.errors import HfHubHTTPError, OfflineModeIsEnabled
from huggingface_hub.utils import (  # type: ignore[attr-defined]
    build_hf_headers,
    disable_progress_bars,
    validate_repo_id,
)
from huggingface_hub.utils._http import default_client_factory
from msgspec import Struct

from prefdesk.errors import InputError, PrefdeskError, Remedy
from prefdesk.progress import Progress, silent
from prefdesk.release.publish.manifest import CARD, MANIFEST, Manifest, parse_manifest, read_manifest
from prefdesk.wording import listed

TIMEOUT = httpx2.Timeout(120, connect=15)
_TAG = re.compile(r"(?!.*\.\.|.*\.lock$|main$|HEAD$)[A-Za-z0-9]([\w.-]{0,80}[A-Za-z0-9])?", re.ASCII)
_REFUSALS = {
    401: "the Hub does not accept the token. Run 'hf auth login', or set HF_TOKEN to a valid one",
    403: "the token may not do that. It needs write access to this owner's datasets",
    412: "someone else changed the dataset in the meantime. Look at their change first",
    429: "the Hub asks for fewer requests. Wait a few minutes",
}


class HubError(PrefdeskError):
    """The Hub cannot be reached, or refuses. Publishing again is safe."""


class Destination(Struct, frozen=True):
    """Where a release goes. Without a tag it gets the next free one of v1, v2 and so on."""

    repository: str
    public: bool = False
    tag: str = ""

    def __post_init__(self) -> None:
        try:
            validate_repo_id(self.repository)
            self.repository.index("/")
        except ValueError as error:
            raise InputError(
                f"{self.repository!r} cannot name a dataset. Write OWNER/NAME, such as my-lab/preferences, "
                "with letters, digits and single '-', '_' or '.' inside each part."
            ) from error
        if self.tag and not _TAG.fullmatch(self.tag):
            raise InputError(
                f"{self.tag!r} cannot be a tag. Use letters, digits, '.', '_' and '-', as in v1.2."
            )


class Upload(Struct, frozen=True):
    """A release as it stands on the Hub. `changed` is false where the same files were already there."""

    url: str
    commit: str
    tag: str
    public: bool
    changed: bool
    removed: tuple[str, ...]


class _Remote(Struct, frozen=True):
    head: str
    private: bool
    files: frozenset[str]
    tags: frozenset[str]
    manifest: Manifest | None

    @property
    def ours(self) -> frozenset[str]:
        return self.files.intersection(self.manifest.paths if self.manifest else ())


def has_token() -> bool:
    """Whether this computer is logged in to the Hub. Whether the Hub accepts the token shows on upload."""
    return bool(huggingface_hub.get_token())


def require_token() -> None:
    if not has_token():
        raise HubError(
            "There is no Hugging Face token on this computer. Create one with write access at "
            "huggingface.co/settings/tokens, then run 'hf auth login' or set HF_TOKEN."
        )


def upload(
    folder: Path, to: Destination, landed: Callable[[str, str], object], progress: Progress = silent
) -> Upload:
    """Make the folder's files the dataset's release. After a failure, the same call does what is left.

    `landed` gets the commit and the tag as soon as the files are on the Hub, whatever fails later.
    """
    require_token()
    huggingface_hub.set_client_factory(_impatient_client)
    api, manifest = HfApi(), read_manifest(folder)
    progress("Asking the Hub", 0, 0)
    with _explained(f"Nothing was published to {to.repository}"):
        remote = _look(api, to)
        _check_visibility(api, to, remote, manifest)
        _check_neighbours(to, remote, manifest)
        tag = _tag_for(api, to, remote, manifest)
    stale = sorted(remote.ours - set(manifest.paths))
    progress(f"Uploading {sum(file.bytes for file in manifest.files.values()) / 1e6:,.1f} MB", 0, 0)
    unsure = f"The upload to {to.repository} was not confirmed (a release lands whole or not at all)"
    with _explained(unsure), disable_progress_bars():
        commit = api.create_commit(
            to.repository,
            [
                *(CommitOperationAdd(path, folder / path) for path in manifest.paths),
                *(CommitOperationDelete(path, is_folder=False) for path in stale),
            ],
            commit_message=f"Release {tag}",
            commit_description=f"Made by prefdesk {manifest.app} from the pack {manifest.digest}.",
            repo_type="dataset",
            parent_commit=remote.head,
        ).oid
    landed(commit, tag)
    if tag not in remote.tags:
        with _explained(f"The release is on {to.repository}, but its tag {tag} was not confirmed"):
            api.create_tag(to.repository, tag=tag, revision=commit, repo_type="dataset")
    if remote.private and to.public:
        with _explained(f"The release is on {to.repository} as {tag}, but may still be private"):
            api.update_repo_settings(to.repository, private=False, repo_type="dataset")
    url = f"{api.endpoint}/datasets/{to.repository}"
    return Upload(url, commit, tag, to.public, commit != remote.head, tuple(stale))


def _look(api: HfApi, to: Destination) -> _Remote:
    # Even a public dataset starts private, so that nobody sees it before the release is in it.
    api.create_repo(to.repository, repo_type="dataset", private=True, exist_ok=True)
    info = api.dataset_info(to.repository, timeout=TIMEOUT.read)
    head = str(info.sha)
    files = frozenset(api.list_repo_files(to.repository, repo_type="dataset", revision=head))
    tags = frozenset(tag.name for tag in api.list_repo_refs(to.repository, repo_type="dataset").tags)
    manifest = _manifest_at(api, to, head) if MANIFEST in files else None
    return _Remote(head, info.private is True, files, tags, manifest)


def _check_visibility(api: HfApi, to: Destination, remote: _Remote, manifest: Manifest) -> None:
    if not remote.private and not to.public:
        raise HubError(
            f"{to.repository} exists and is public, so anyone could read this release. Nothing was "
            "published. Make it private on the Hub, or choose another name.",
            Remedy("To publish it as public", "--public"),
        )
    if remote.private and to.public:
        commits = api.list_repo_commits(to.repository, repo_type="dataset")
        others = remote.files - remote.ours - {".gitattributes", CARD}
        if others or len(commits) > 1 + (remote.manifest == manifest):
            raise HubError(
                f"{to.repository} is private and has earlier commits, which would become public too, with "
                "any text redacted since. Nothing was published. Choose a new name, or make the dataset "
                "public in its settings on the Hub and publish again."
            )


def _check_neighbours(to: Destination, remote: _Remote, manifest: Manifest) -> None:
    # The Hub's own form gives a new dataset a card, which a release is expected to replace.
    if theirs := sorted(remote.files.intersection(manifest.paths) - remote.ours - {CARD}):
        raise HubError(
            f"{to.repository} holds files that prefdesk did not write and would overwrite: {listed(theirs)}. "
            "Nothing was published. Move them, or choose another name."
        )


def _manifest_at(api: HfApi, to: Destination, revision: str) -> Manifest | None:
    """Our manifest at a revision, or None where there is no such file or it is someone else's."""
    url = huggingface_hub.hf_hub_url(to.repository, MANIFEST, repo_type="dataset", revision=revision)
    response = huggingface_hub.get_session().get(url, headers=build_hf_headers())
    if response.status_code == httpx2.codes.NOT_FOUND:
        return None
    huggingface_hub.hf_raise_for_status(response)
    try:
        return parse_manifest(response.content, MANIFEST)
    except InputError:
        return None


def _tag_for(api: HfApi, to: Destination, remote: _Remote, manifest: Manifest) -> str:
    """A tag that is free, or that already marks this very release."""
    numbers = [int(tag[1:]) for tag in remote.tags if re.fullmatch(r"v[0-9]{1,9}", tag)]
    tag = to.tag or f"v{max(numbers, default=1)}"
    if tag not in remote.tags or (remote.manifest == manifest == _manifest_at(api, to, tag)):
        return tag
    if to.tag:
        raise HubError(
            f"{to.repository} already has the tag {tag}, on another release. Nothing was published. "
            "Choose another tag, or none for the next free one."
        )
    return f"v{max(numbers) + 1}"


def _impatient_client() -> httpx2.Client:
    client = default_client_factory()
    client.timeout = TIMEOUT
    return client


@contextmanager
def _explained(state: str) -> Iterator[None]:
    try:
        yield
    except (httpx2.HTTPError, OSError, RuntimeError, ValueError) as error:
        cause = _cause(error).replace(huggingface_hub.get_token() or "\0", "(the token)")
        # The client's own error can quote a request's headers, so it is not chained.
        raise HubError(f"{state}: {cause}. It is safe to publish again.") from None


def _cause(error: BaseException) -> str:
    if isinstance(error, RuntimeError) and error.__cause__:
        return _cause(error.__cause__)
    if isinstance(error, HfHubHTTPError):
        status = error.response.status_code
        said = f" ({_first_words(error.server_message)})" if error.server_message else ""
        return _REFUSALS.get(status, f"the Hub answered {status}{said}")
    if isinstance(error, OfflineModeIsEnabled):
        return "HF_HUB_OFFLINE is set, which keeps the Hub's client off the network"
    if isinstance(error, httpx2.TransportError):
        return f"the Hub cannot be reached ({_first_words(str(error))}). Check the network"
    if isinstance(error, json.JSONDecodeError):
        return "the Hub, or a proxy on the way, sent an error page"
    return _first_words(str(error))


def _first_words(message: str) -> str:
    return " ".join(message.split())[:300].rstrip(".")


def log_in(token: str) -> None:
    try:
        huggingface_hub.login(token.strip())
    except (httpx2.HTTPError, OSError, ValueError):
        # The client's own error can quote the token, so it is not chained.
        raise HubError(
            "The Hub did not accept that token, or cannot be reached. Check the network, and copy a token "
            "with write access from huggingface.co/settings/tokens."
        ) from None
