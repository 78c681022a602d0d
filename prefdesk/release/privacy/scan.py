"""What a release holds that looks personal or secret, and which of it the lead has accepted."""

from collections.abc import Iterable, Iterator
from itertools import chain

from msgspec import Struct
from msgspec.structs import astuple, replace

from prefdesk.progress import Progress, silent
from prefdesk.records.base import Id, Record
from prefdesk.records.codec import canonical, record_id
from prefdesk.records.parts import in_parts
from prefdesk.records.rubric import Rubric
from prefdesk.records.types import Note
from prefdesk.release.privacy.pii import Kind, sensitive_parts
from prefdesk.release.publish.scope import Scope
from prefdesk.study.deciding import set_setting
from prefdesk.study.erasure import texts_of
from prefdesk.study.study import Study

_SETTING = "accepted_findings"
_KEY_SHOWN = 16
_BATCH = 500

_Text = tuple[Id, Id, str]
"""The item (if any), the record in the lead's pack, and the record's text as it leaves."""


class Finding(Struct, frozen=True):
    """One text, wherever it stands. Of an access key `text` is only the start, which serves to redact it."""

    kind: Kind
    text: str
    items: tuple[Id, ...]
    places: tuple[str, ...]
    """Record and offset. Acceptance is kept by place, since a phone number can be guessed from its hash."""
    accepted: bool


def scan(scope: Scope, progress: Progress = silent) -> list[Finding]:
    """Search all the text that the release lets out."""
    found: dict[tuple[Kind, str], set[tuple[Id, str]]] = {}
    for texts in _batches(scope, progress):
        for index, kind, start, text in sensitive_parts([text for _, _, text in texts]):
            item, record, _ = texts[index]
            found.setdefault((kind, text), set()).add((item, f"{record[:24]}:{start}"))
    accepted = _accepted(scope.study)
    return [
        Finding(
            kind,
            text[: min(_KEY_SHOWN, len(text) // 2)] if kind == "access key" else text,
            tuple(sorted({item for item, _ in where if item})),
            tuple(sorted({place for _, place in where})),
            all(place in accepted for _, place in where),
        )
        for (kind, text), where in sorted(found.items())
    ]


def accept(study: Study, findings: Iterable[Finding]) -> None:
    """Let these findings into public releases. The same text in a record that comes later is found anew."""
    with study.change():
        if places := {place for finding in findings for place in finding.places} - _accepted(study):
            set_setting(study, _SETTING, sorted(_accepted(study) | places))


def _accepted(study: Study) -> set[str]:
    return set(study.rulings.setting(_SETTING, list[str], []))


def _batches(scope: Scope, progress: Progress) -> Iterator[list[_Text]]:
    general = {id_: _prose(scope.allowed.rubric(each)) for id_, each in scope.study.rubrics.items()}
    for id_, generator in scope.generators.items():
        general[id_] = "\n".join(map(str, astuple(generator)))
    yield [("", id_, text) for id_, text in general.items()]
    for done, items in enumerate(in_parts(scope.released, _BATCH)):
        progress("Looking for addresses and keys", done * _BATCH, len(scope.released))
        yield [(item, id_, "\n".join(texts_of(record))) for item, id_, record in _records(scope, items)]


def _records(scope: Scope, items: tuple[Id, ...]) -> Iterator[tuple[Id, Id, Record]]:
    study, allowed = scope.study, scope.allowed
    for item, content in zip(items, scope.main.texts.contents(items), strict=True):
        yield item, study.items[item].prompt, content.prompt
        for id_, response in zip(study.items[item].responses, content.responses, strict=True):
            yield item, id_, response
        for listing in study.listings_of.get(item, ()):
            if (shown := allowed.listing(listing)).slices or shown.source_id:
                yield item, record_id(listing), replace(shown, conversation="")
    entries = scope.leaving(chain(*study.ledger.on_run(items).values())) if allowed.extras else ()
    item_of = {entry.judgment.note: entry.judgment.item for entry in entries if entry.judgment.note}
    for id_, note in study.pack.get_many(item_of, Note).items():
        yield item_of[id_], id_, allowed.note(note)


def _prose(rubric: Rubric) -> str:
    # As JSON, since the form's labels and the examples are nested. Escaped line ends would hide a boundary.
    return canonical(replace(rubric, revises=())).decode().replace("\\n", "\n")
