"""Publishing a study: a draft to look at, then the same files in a folder or on the Hub."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import Struct
from msgspec.structs import replace

from prefdesk.errors import InputError, Remedy
from prefdesk.files import StrPath
from prefdesk.options.exports import ExportOptions, FormatName
from prefdesk.pack.file import create_pack
from prefdesk.progress import Progress, silent
from prefdesk.release.destination import hashes_in, staged
from prefdesk.release.formats.catalog import require_fit
from prefdesk.release.formats.writers import write_splits
from prefdesk.release.history import record_release
from prefdesk.release.privacy.scan import Finding, Scanner, accept
from prefdesk.release.publish.card import Statement, assess
from prefdesk.release.publish.folder import cautions, finish_folder
from prefdesk.release.publish.gates import Gate
from prefdesk.release.publish.hub import Destination, Upload, require_token, upload
from prefdesk.release.publish.manifest import PUBLIC_PACK
from prefdesk.release.publish.public_pack import PublicPack
from prefdesk.release.publish.scope import Scope
from prefdesk.release.select.counts import Counts
from prefdesk.release.select.selection import Selection, Selector, release_records
from prefdesk.study.study import Study
from prefdesk.wording import counted

_EVIDENCE: tuple[FormatName, ...] = ("consensus", "votes")
# These choose training rows. Applied to the raw votes they would hide the disagreement.
_QUALITY_FILTERS = {"min_votes": 0, "min_strength": 0.0, "min_agreement": 0.0, "min_confidence": 0.0}
_STILL_THERE = (
    "Rows dropped for a checkbox are still in consensus and votes. Exclude an item to hold it back."
)
_NOT_RECORDED = (
    "The pack is read-only or in use, so it has no record of this release. Publish again to add one."
)


class FindingsError(InputError):
    """A public release holds text that the lead has neither redacted nor accepted."""

    def __init__(self, findings: list[Finding]) -> None:
        super().__init__(
            f"Nothing was published: {counted(len(findings), 'text')} may be PII or a key. "
            "Redact each one, or exclude its items.",
            Remedy("To redact one", command="redact", value="PACK --text TEXT"),
            Remedy("To accept them as harmless", "--accept-findings"),
        )
        self.findings = findings


class Draft:
    """A release that is worked out and not yet written. It holds for as long as the pack does not change."""

    def __init__(self, to: Destination, scope: Scope, statement: Statement) -> None:
        self.to, self.scope = to, scope
        self.gates, self.card = assess(scope, statement, "parquet")
        self.counts: dict[str, Counts] = {each.options.format: each.counts for each in scope.selections}
        self.scanner = Scanner(scope)

    @property
    def findings(self) -> list[Finding]:
        return self.scanner.findings()

    @property
    def notes(self) -> list[str]:
        notes = [*self.scope.main.notes, *cautions(self.gates, self.findings)]
        return notes + [_STILL_THERE] * bool(self.scope.options.drop_ticked)


class Publication(Struct, frozen=True):
    repository: str
    digest: str
    counts: dict[str, Counts]
    files: list[str]
    gates: list[Gate]
    findings: list[Finding]
    notes: list[str]
    upload: Upload | None = None
    """None for a dry run."""
    release: int | None = None
    """The number under which the pack recorded it."""


def draft_release(
    study: Study,
    to: Destination,
    licence: str,
    options: ExportOptions | None = None,
    *,
    also: Sequence[FormatName] = (),
    intended_use: str = "",
    excluded_use: str = "",
    accept_findings: bool = False,
    scan_later: bool = False,
    progress: Progress = silent,
) -> Draft:
    """Choose the rows, run the gates and the scan, and write the card, all in memory and offline.

    The configs are the format of `options`, those in `also`, the consensus and the raw votes.
    Only `accept_findings` changes the pack. With `scan_later`, the scan reads along as the files are written.
    """
    if not licence.strip():
        raise InputError("Name the licence of the release, such as cc-by-4.0, apache-2.0 or mit.")
    statement = Statement(to.repository, licence.strip().lower(), intended_use, excluded_use)
    options = options or ExportOptions()
    scope = _scope(study, options, also, progress)
    if accept_findings and accept(study, Scanner(scope).findings()):
        # Accepting is a decision, so the pack now has another digest.
        scope = _scope(study, options, also, progress)
    draft = Draft(to, scope, statement)
    if not scan_later:
        draft.scanner.findings()
    return draft


def write_draft(
    draft: Draft, folder: StrPath, *, overwrite: bool = False, progress: Progress = silent
) -> Publication:
    """Write the files that `publish` would upload, with no network and no change to the pack."""
    _require_current(draft)
    with staged(draft.scope.study, Path(folder), overwrite) as stage:
        return _publication(draft, _assemble(draft, stage, progress))


def publish(draft: Draft, progress: Progress = silent) -> Publication:
    """Upload a draft as one tagged commit, and record the release in the pack."""
    _require_current(draft)
    require_token()
    numbers: list[int] = []

    def record(commit: str, tag: str) -> None:
        place = {"repository": draft.to.repository, "commit": commit, "tag": tag}
        if release := record_release(
            draft.scope.study, *release_records(draft.scope.selections, hashes, **place)
        ):
            numbers.append(release.number)

    with TemporaryDirectory(prefix="prefdesk-") as folder:
        hashes = _assemble(draft, Path(folder), progress)
        done = replace(_publication(draft, hashes), upload=upload(Path(folder), draft.to, record, progress))
    return replace(done, release=numbers[0]) if numbers else replace(done, notes=[*done.notes, _NOT_RECORDED])


def _scope(study: Study, options: ExportOptions, also: Sequence[FormatName], progress: Progress) -> Scope:
    selector, asked = Selector(study, progress), dict.fromkeys([options.format, *also])
    selections: list[Selection] = []
    for name in asked | dict.fromkeys(_EVIDENCE):
        require_fit(name, "parquet")
        own = replace(options, format=name, **(_QUALITY_FILTERS if name in _EVIDENCE else {}))
        selection = selector.select(replace(own, **own.unheeded()) if selections else own)
        if len(selection.kept) or name in asked:
            selection.require_releasable()
            selections.append(selection)
    return Scope(selections)


def _require_current(draft: Draft) -> None:
    if draft.scope.study.digest != draft.scope.main.digest:
        raise InputError("The pack has changed since this release was drafted. Draft it again.")


def _assemble(draft: Draft, folder: Path, progress: Progress) -> dict[str, str]:
    scope = draft.scope
    scope.tables.progress = progress
    with create_pack(folder / PUBLIC_PACK) as pack:
        public = PublicPack(scope, pack)
        scope.selector.make_room()
        files = write_splits(scope.selections, folder, "parquet", [public.add, draft.scanner.read])
        if draft.to.public and (waiting := [each for each in draft.findings if not each.accepted]):
            raise FindingsError(waiting)
        public.finish({file.path: file.sha256 for file in files})
    finish_folder(folder, scope, files, draft.gates, draft.card)
    return hashes_in(folder)


def _publication(draft: Draft, hashes: dict[str, str]) -> Publication:
    digest = draft.scope.main.digest
    return Publication(
        draft.to.repository, digest, draft.counts, [*hashes], draft.gates, draft.findings, draft.notes
    )
