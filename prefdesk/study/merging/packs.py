"""Taking delivered packs into a project, in any order and any number of times."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from prefdesk.errors import CancelledError, PackError, PrefdeskError
from prefdesk.files import StrPath
from prefdesk.pack.opening import open_pack
from prefdesk.progress import Progress, silent
from prefdesk.records.base import Id
from prefdesk.records.codec import Encoded
from prefdesk.study.decisions.withdrawal import keep_withdrawn_out
from prefdesk.study.merging.admission import Admission, Admitter
from prefdesk.study.study import Study


class MergedPack(Struct, frozen=True):
    """What one pack brought: `new + already_there` judgments, or nothing and the reason it was refused."""

    file: str
    refused: str = ""
    digest: str = ""
    annotators: Sequence[str] = ()
    new: int = 0
    already_there: int = 0
    unanswered: int = 0
    adopted: bool = False
    decisions_left_out: int = 0
    deliveries: Sequence[Id] = ()


def merge_packs(
    study: Study,
    paths: Sequence[StrPath],
    *,
    adopt: bool = False,
    with_decisions: bool = False,
    dry_run: bool = False,
    progress: Progress = silent,
) -> list[MergedPack]:
    """Check each pack, then add the good ones in one transaction. An empty project adopts."""
    study.require_project()
    adopt = adopt or not study.pack.horizon
    outcomes, admissions = _check(
        Admitter(study, adopt=adopt, with_decisions=with_decisions), paths, progress
    )
    if admissions and not dry_run:
        _take(study, admissions, progress)
    return outcomes


def _check(
    admitter: Admitter, paths: Sequence[StrPath], progress: Progress
) -> tuple[list[MergedPack], list[Admission]]:
    outcomes, admissions = [], []
    arrived: set[Id] = set()
    for done, path in enumerate(paths):

        def while_checking(stage: str, part: int, whole: int, done: int = done) -> None:
            progress("Checking packs", done, len(paths)) if len(paths) > 1 else progress(stage, part, whole)

        try:
            admission = admitter.admit(Path(path), while_checking)
        except CancelledError:
            raise
        except PrefdeskError as refusal:
            outcomes.append(MergedPack(str(path), refused=refusal.advice))
        else:
            admissions.append(admission)
            outcomes.append(_outcome(admission, admitter.held, arrived))
    return outcomes, admissions


def _outcome(admission: Admission, held: set[bytes], arrived: set[Id]) -> MergedPack:
    judgments = admission.take.get("judgment", set())
    new = {id_ for id_ in judgments - arrived if bytes.fromhex(id_) not in held}
    arrived |= new
    return MergedPack(
        str(admission.path),
        digest=admission.digest,
        annotators=admission.annotators,
        new=len(new),
        already_there=len(judgments) - len(new),
        unanswered=admission.unanswered,
        adopted=admission.adopted,
        decisions_left_out=admission.decisions_left_out,
        deliveries=[
            each.id for each in admission.write if isinstance(each, Encoded) and each.kind == "delivery"
        ],
    )


def _take(study: Study, admissions: list[Admission], progress: Progress) -> None:
    with study.change():
        for done, admission in enumerate(admissions):
            progress("Merging", done, len(admissions))
            with open_pack(admission.path) as pack:
                if pack.contents().digest != admission.digest:
                    raise PackError(f"{admission.path} changed while it was being merged. Merge it again.")
                for kind, ids in admission.take.items():
                    study.pack.copy_from(pack, kind, ids)
            study.pack.add(admission.write)
        study.forget()
        if any(admission.adopted for admission in admissions):
            # One of two packs merged together may hold a text that the other has had erased.
            study.pack.erase(study.pack.holds(study.rulings.erased, erased=False))
        keep_withdrawn_out(study)
