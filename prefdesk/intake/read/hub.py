"""A dataset on the Hugging Face Hub as one table."""

import hashlib
import re
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import httpx2
from huggingface_hub import HfApi
from huggingface_hub.errors import HfHubHTTPError
from huggingface_hub.utils import disable_progress_bars  # type: ignore[attr-defined]

from prefdesk.errors import InputError, Remedy
from prefdesk.intake.read.grids import Rows
from prefdesk.intake.read.tables import DATA_SUFFIX, Table, open_table
from prefdesk.options.imports import ImportOptions
from prefdesk.progress import Progress
from prefdesk.wording import listed

TIMEOUT_SECONDS = 60
_NOT_DATA = re.compile(r"(.*/)?(\..*|(dataset_infos?|dataset_dict|state|config|manifest)\.json)")
_SHARD = re.compile(r"[-_/]?\d{4,}(-of-\d+)?(-[0-9a-f]+)?$")


def dataset_table(address: str, options: ImportOptions, progress: Progress) -> Table:
    """`address` is `owner/name`, then perhaps `@revision`, then perhaps a folder or a file in the dataset."""
    found = re.fullmatch(r"([^/@]+/[^/@]+)(?:@([^/]+))?/?(.*)", address)
    if not found:
        raise InputError(f"A dataset on the Hub is named OWNER/NAME, and not {address!r}.")
    name, revision, inner = found.groups()
    api, paths = HfApi(), []
    try:
        info = api.dataset_info(name, revision=revision, timeout=TIMEOUT_SECONDS)
        files = _one_split(name, [each.rfilename for each in info.siblings or ()], inner, options.split)
        for done, file in enumerate(files):
            progress(f"Downloading {name}", done, len(files))
            with disable_progress_bars():
                paths.append(Path(api.hf_hub_download(name, file, repo_type="dataset", revision=info.sha)))
    except (httpx2.HTTPError, OSError, RuntimeError, ValueError) as error:
        # The client's own message can quote a request's headers, so only its kind is passed on.
        raise InputError(
            f"{address} is no file here, and the Hub did not give it: {_cause(error)}."
        ) from None
    return _joined(address, [open_table(path, options, progress) for path in paths])


def _one_split(name: str, files: Sequence[str], inner: str, split: str) -> list[str]:
    """The shards of one split. Taking several at once would mix test data into the rest."""
    splits: dict[str, list[str]] = {}
    for file in sorted(files):
        is_inside = f"{file}/".startswith(f"{inner.rstrip('/')}/") or not inner
        if is_inside and DATA_SUFFIX.search(file) and not _NOT_DATA.fullmatch(file):
            splits.setdefault(_SHARD.sub("", DATA_SUFFIX.sub("", file)), []).append(file)
    chosen = [each for each in splits if f"/{split}/" in f"/{each}/" or not split]
    if not splits:
        raise InputError(f"{name} has no JSON, CSV or Parquet files{f' under {inner}' if inner else ''}.")
    if len(chosen) != 1:
        trouble = "has several splits" if chosen else f"has no split {split!r}, only"
        remedy = Remedy("To choose one", "--split", value="NAME")
        raise InputError(f"{name} {trouble}: {listed(chosen or splits, 30)}.", remedy)
    shards = splits[chosen[0]]
    # One split may be there in two containers.
    return [file for file in shards if Path(file).suffix == Path(shards[0]).suffix]


def _joined(name: str, shards: Sequence[Table]) -> Table:
    def rows() -> Rows:
        return enumerate((row for _, row in chain.from_iterable(shard.rows() for shard in shards)), 1)

    first = shards[0]
    digest = hashlib.sha256("".join(shard.hash for shard in shards).encode()).hexdigest()
    size = sum(shard.size for shard in shards)
    return Table(name, digest if shards[1:] else first.hash, first.container, rows, first.encoding, size)


def _cause(error: Exception) -> str:
    if not isinstance(error, HfHubHTTPError):
        return f"it cannot be reached, or its answer cannot be read ({type(error).__name__})"
    if error.response.status_code in (401, 403, 404):
        return "there is no such dataset, or it is private or gated. Check the name, and run 'hf auth login'"
    return f"it answered {error.response.status_code}. Try again later"
