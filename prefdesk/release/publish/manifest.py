"""The manifest of a release folder: each file's hash, and the options that made the rows."""

from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from prefdesk.errors import InputError
from prefdesk.options.exports import ExportOptions

CARD = "README.md"
MANIFEST = "manifest.json"
PUBLIC_PACK = "release.prefpack"
MAX_MANIFEST_BYTES = 4 * 2**20

# Relative, and with no part that starts with a dot, so that a manifest cannot point outside its folder.
FilePath = Annotated[str, Meta(pattern=r"^[\w-][\w.-]*(/[\w-][\w.-]*)*$", max_length=200)]


class Listed(Struct, frozen=True, omit_defaults=True):
    """One file. Only a file of rows has a format, a split and a count."""

    sha256: str
    bytes: int
    format: str = ""
    split: str = ""
    rows: int = 0


class Manifest(Struct, frozen=True):
    """`digest` names the lead's pack. `gates` holds each gate's status, and `options` is keyed by format."""

    manifest: Literal["prefdesk release 1"]
    app: str
    digest: str
    options: dict[str, ExportOptions]
    gates: dict[str, str]
    files: dict[FilePath, Listed]
    abridged: bool = False
    """The lead also chose slices or drew the splits afresh, which `options` leaves out."""

    @property
    def paths(self) -> list[str]:
        """Every file of the release, this one included."""
        return [*self.files, MANIFEST]


def write_manifest(folder: Path, manifest: Manifest) -> None:
    (folder / MANIFEST).write_bytes(msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    if not path.is_file():
        raise InputError(f"{folder} is not a release folder: it has no {MANIFEST}.")
    with path.open("rb") as file:
        return parse_manifest(file.read(MAX_MANIFEST_BYTES + 1), str(path))


def parse_manifest(data: bytes, name: str) -> Manifest:
    if len(data) > MAX_MANIFEST_BYTES:
        raise InputError(f"{name} is over the limit of {MAX_MANIFEST_BYTES:,} bytes for a manifest.")
    try:
        return msgspec.json.decode(data, type=Manifest)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{name} is not a manifest that this prefdesk can read ({error}).") from error
