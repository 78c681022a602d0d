"""What turns files of rows into a release folder: the card, its charts and the manifest."""

from collections.abc import Sequence
from pathlib import Path
from typing import cast

from prefdesk.options.exports import Container
from prefdesk.progress import Progress, silent
from prefdesk.release.formats.writers import DataFile, file_hash
from prefdesk.release.privacy.scan import Finding, scan
from prefdesk.release.publish.card import Card, Statement, card_of
from prefdesk.release.publish.gates import Gate, gates_of
from prefdesk.release.publish.manifest import CARD, Listed, Manifest, write_manifest
from prefdesk.release.publish.public_pack import public_options
from prefdesk.release.publish.scope import Scope
from prefdesk.release.select.selection import Selection
from prefdesk.version import VERSION
from prefdesk.wording import counted, listed


def describe(
    folder: Path, selections: Sequence[Selection], files: Sequence[DataFile], *, progress: Progress = silent
) -> list[str]:
    """Finish the folder of an export. Returns what the lead should be told."""
    scope = Scope(selections)
    gates = gates_of(scope)
    container = cast(Container, Path(files[0].path).suffix[1:])
    finish_folder(folder, scope, files, gates, card_of(scope, gates, Statement(), container))
    return cautions(gates, scan(scope, progress))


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
            f"{counted(len(waiting), 'text')} in the release may be personal or secret, "
            f"which stops a public release: {listed((finding.text for finding in waiting), 5)}."
        )
    return notes
