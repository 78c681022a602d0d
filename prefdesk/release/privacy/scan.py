"""What a release holds that looks personal or secret, and which of it the lead has accepted."""

from collections.abc import Iterable, Iterator

from msgspec import Struct
from msgspec.structs import astuple, replace

from prefdesk.records.base import Id, Record
from prefdesk.records.codec import canonical
from prefdesk.records.rubric import Rubric
from prefdesk.records.types import Listing
from prefdesk.release.blocks import Block, read_blocks
from prefdesk.release.privacy.pii import Kind, sensitive_parts
from prefdesk.release.publish.scope import Scope
from prefdesk.study.decisions.deciding import set_setting
from prefdesk.study.decisions.erasure import texts_of
from prefdesk.study.rulings import Rulings
from prefdesk.study.study import Study
from prefdesk.study.tables.items import Slices

_SETTING = "accepted_findings"
_KEY_SHOWN = 16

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


class Scanner:
    """Searches all the text that a release lets out. It can `read` along while the files are written."""

    def __init__(self, scope: Scope) -> None:
        self._scope, self._reached = scope, -1
        self._suspect: dict[Slices, bool] = {}
        self._found: dict[tuple[Kind, str], set[tuple[Id, str]]] = {}
        general = {id_: _prose(scope.allowed.rubric(each)) for id_, each in scope.study.rubrics.items()}
        general |= {id_: "\n".join(map(str, astuple(each))) for id_, each in scope.generators.items()}
        self._search([("", id_, text) for id_, text in general.items()])

    def read(self, block: Block) -> None:
        ids = dict(block.items["item", "id"].iter_rows())
        if max(ids) <= self._reached:
            return
        self._search(
            [(ids[item], id_, "\n".join(texts_of(each))) for item, id_, each in self._records(block)]
        )
        self._reached = max(ids)

    def findings(self) -> list[Finding]:
        if (self._scope.released > self._reached).any():
            read_blocks(self._scope.tables, self._scope.released, "Looking for PII and keys", [self.read])
        accepted = _accepted(self._scope.tables.rulings)
        return [
            Finding(
                kind,
                text[: min(_KEY_SHOWN, len(text) // 2)] if kind == "access key" else text,
                tuple(sorted({item for item, _ in where if item})),
                tuple(sorted({place for _, place in where})),
                all(place in accepted for _, place in where),
            )
            for (kind, text), where in sorted(self._found.items())
        ]

    def _search(self, texts: list[_Text]) -> None:
        for index, kind, start, text in sensitive_parts([text for _, _, text in texts]):
            item, record, _ = texts[index]
            self._found.setdefault((kind, text), set()).add((item, f"{record[:24]}:{start}"))

    def _may_hold_any(self, slices: Slices) -> bool:
        """Many listings have the same slices, which are searched once."""
        if slices not in self._suspect:
            shown = self._scope.allowed.listing(Listing("", (), slices=slices))
            self._suspect[slices] = any(sensitive_parts(["\n".join(texts_of(shown))]))
        return self._suspect[slices]

    def _records(self, block: Block) -> Iterator[tuple[int, Id, Record]]:
        allowed, items = self._scope.allowed, block.part_of(block.tables.responses)["item"].to_list()
        yield from ((item, *prompt) for item, prompt in block.prompts.items())
        yield from ((item, *each) for item, each in zip(items, block.responses.values(), strict=True))
        for _, item, id_, listing in block.listings:
            if "source-ids" in allowed.extras or self._may_hold_any(listing.slices):
                yield item, id_, replace(allowed.listing(listing), conversation="")
        if allowed.extras:
            for number, item in block.judgment_rows["judgment", "item"].iter_rows():
                if number in block.notes and self._scope.leaves[number]:
                    yield item, block.notes[number][0], allowed.note(block.notes[number][1])


def accept(study: Study, findings: Iterable[Finding]) -> bool:
    """Let these findings into public releases, and say if any was new. A later record is searched anew."""
    with study.change():
        if places := {place for finding in findings for place in finding.places} - _accepted(study.rulings):
            set_setting(study, _SETTING, sorted(_accepted(study.rulings) | places))
    return bool(places)


def _accepted(rulings: Rulings) -> set[str]:
    return set(rulings.setting(_SETTING, list[str], []))


def _prose(rubric: Rubric) -> str:
    # As JSON, since the form's labels and the examples are nested. Escaped line ends would hide a boundary.
    return canonical(replace(rubric, revises=())).decode().replace("\\n", "\n")
