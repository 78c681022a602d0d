"""What turns files of rows into a release folder: the card, its charts and the manifest."""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from prefdesk.options.exports import Container
from prefdesk.release.formats.catalog import llamafactory_entries
from prefdesk.release.formats.writers import DataFile, file_hash, write_splits
from prefdesk.release.privacy.scan import Finding, Scanner
from prefdesk.release.publish.card import Card, Statement, assess
from prefdesk.release.publish.gates import Gate
from prefdesk.release.publish.manifest import CARD, Listed, Manifest, write_manifest
from prefdesk.release.publish.public_pack import public_options
from prefdesk.release.publish.scope import Scope
from prefdesk.release.select.selection import Selection
from prefdesk.version import VERSION
from prefdesk.wording import counted, listed


def write_folder(
    selection: Selection, folder: Path, container: Container
) -> tuple[list[DataFile], list[str]]:
    """Fill the folder of an export. Returns its files of rows, and what the lead should be told."""
    scanner = Scanner(scope := Scope([selection]))
    gates, card = assess(scope, Statement(), container)
    scope.selector.make_room()
    files = write_splits([selection], folder, container, [scanner.read])
    if selection.options.format == "llamafactory":
        entries = llamafactory_entries(selection, {file.split: Path(file.path).name for file in files})
        (folder / "llamafactory/dataset_info.json").write_bytes(
            msgspec.json.format(msgspec.json.encode(entries))
        )
    finish_folder(folder, scope, files, gates, card)
    return files, cautions(gates, scanner.findings())


def finish_folder(
    folder: Path, scope: Scope, files: Sequence[DataFile], gates: list[Gate], card: Card
) -> None:
    """Write the card, then a manifest of everything in the folder."""
    for name, text in {CARD: card.markdown, **card.charts}.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(text.encode())
    entries = {
        file.path: Listed(file.sha256, file.bytes, file.format, file.split, file.rows) for file in files
    }
    for path in folder.rglob("*"):
        if path.is_file() and (name := path.relative_to(folder).as_posix()) not in entries:
            entries[name] = Listed(file_hash(path), path.stat().st_size)
    manifest = Manifest(
        manifest="prefdesk release 1",
        app=VERSION,
        digest=scope.main.digest,
        options={each.options.format: public_options(each) for each in scope.selections},
        gates={gate.key: gate.status for gate in gates},
        files=dict(sorted(entries.items())),
        abridged=bool(scope.options.where or scope.options.resplit),
    )
    write_manifest(folder, manifest)


def cautions(gates: list[Gate], findings: list[Finding]) -> list[str]:
    notes = [f"Failed gate: {gate.title}. {gate.evidence[0]}" for gate in gates if gate.status == "fail"]
    if waiting := [finding for finding in findings if not finding.accepted]:
        notes.append(
            f"{counted(len(waiting), 'text')} in the release may be PII or a key, "
            f"which stops a public release: {listed((finding.text for finding in waiting), 5)}."
        )
    return notes
