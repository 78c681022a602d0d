"""A project pack for a notebook: a method for every command, and the study's tables as polars frames."""

import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import Any, Self

import polars as pl
from msgspec import Struct
from msgspec.structs import asdict

from prefdesk.aggregation.consensus import consensus
from prefdesk.api import frames
from prefdesk.api.calls import AssignCall, ExportCall, ImportCall, PublishCall, RowsCall, options_in, takes
from prefdesk.demo.building import DEFAULT_FOLDER, build_demo
from prefdesk.errors import InputError, PackError, joined_error
from prefdesk.files import StrPath
from prefdesk.intake.gold import gold_from_file
from prefdesk.intake.importing import take_in
from prefdesk.intake.outcomes import Intake
from prefdesk.intake.prompts import read_prompts
from prefdesk.intake.read.sources import Importable
from prefdesk.models import checks, generation
from prefdesk.models.calls import DEFAULT_LIMITS, Limits
from prefdesk.models.endpoint import Endpoint
from prefdesk.models.judge import Judge, Judged, judge_items
from prefdesk.models.judge_prompt import INSTRUCTIONS
from prefdesk.models.recipe import Model, Recipe
from prefdesk.options.exports import ExportOptions
from prefdesk.options.imports import ImportOptions
from prefdesk.options.kinds import GivenPairs, declared
from prefdesk.options.rounds import Container as RoundContainer
from prefdesk.options.rounds import Request
from prefdesk.pack.salvage import Salvage, salvage
from prefdesk.progress import Progress, silent
from prefdesk.records.decisions import Cause
from prefdesk.records.rubric import Rubric
from prefdesk.release.export import Exported, export, rows_frame
from prefdesk.release.publish.checking import FolderCheck, check_folder
from prefdesk.release.publish.draft import Publication, draft_release, publish, write_draft
from prefdesk.release.publish.gates import Gate, check_gates
from prefdesk.release.publish.hub import Destination
from prefdesk.reporting.acceptance import Acceptance, acceptance
from prefdesk.reporting.render.contents import report_document
from prefdesk.reporting.render.html import write_html
from prefdesk.reporting.report import Report, build_report
from prefdesk.reporting.review import lies_behind, review_queue
from prefdesk.reporting.sample import Sample
from prefdesk.rounds.issuing import Issued, issue_round, rewrite_round
from prefdesk.rounds.planning import plan_round
from prefdesk.rounds.questions import Tally
from prefdesk.stats.winners import Method
from prefdesk.study import rubrics, summary
from prefdesk.study.decisions import deciding, erasure, excluding, gold, settings
from prefdesk.study.decisions.gold import GoldMarked, adjudicate
from prefdesk.study.decisions.history import Decided, history
from prefdesk.study.decisions.settings import Settings
from prefdesk.study.items.answers import typed_verdict
from prefdesk.study.items.lookup import find_target
from prefdesk.study.items.trace import Trace, trace
from prefdesk.study.lookup import find_annotator, find_decision
from prefdesk.study.study import Study
from prefdesk.study.tables.core import Tables, tables_of
from prefdesk.study.verification import Verification, verify_pack
from prefdesk.wording import counted

Names = str | Iterable[str]


class Assigned(Struct, frozen=True):
    """A round: each annotator's number of tasks, and their files unless it was a dry run."""

    round: int
    items: int
    questions: Tally
    tasks: dict[str, int]
    left_out: dict[str, int]
    notes: tuple[str, ...]
    files: list[Path]


class Published(Publication, frozen=True):
    card: str = ""
    """The data card, in Markdown."""


def open(path: StrPath, *, progress: Progress = silent) -> "Project":
    """The project in a `.prefpack` file. If there is none yet, the first import makes it."""
    return Project(path, progress=progress)


class Project:
    """Each call sees the pack as it is now, and each change is on disk when its method returns.

    `progress` is told of long work, and cancels it by raising.
    """

    def __init__(self, path: StrPath, *, progress: Progress = silent) -> None:
        self.path, self.progress = Path(path).expanduser().absolute(), progress
        self._opened: tuple[object, Study, Callable[[], object]] | None = None

    @classmethod
    def demo(cls, folder: StrPath = DEFAULT_FOLDER) -> Self:
        """The sample study, built in this folder unless it is there."""
        return cls(build_demo(folder).project)

    def __repr__(self) -> str:
        if not self.path.exists():
            return f"<Project {self.path.name}: not created yet>"
        tables, study = self._tables(), self._read()
        sizes = (
            len(tables.items),
            len(tables.pairs),
            study.pack.contents().counts.get("judgment", 0),
            len(study.people),
        )
        held = ", ".join(map(counted, sizes, ("item", "pair", "judgment", "annotator")))
        return f"<Project {self.path.name}: {held}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Let go of the file and of the tables in memory. The next call opens it again."""
        if self._opened:
            self._opened[2]()
        self._opened = None

    def _read(self) -> Study:
        if not self.path.exists():
            raise PackError(f"There is no file {self.path}. Importing something makes it.")
        status = self.path.stat()
        stamp = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        if self._opened is None or self._opened[0] != stamp:
            self.close()
            study = Study.open(self.path)
            self._opened = stamp, study, weakref.finalize(self, study.close)
        return self._opened[1]

    @contextmanager
    def _write(self, *, dry_run: bool = False) -> Iterator[Study]:
        if dry_run:
            yield self._read()
            return
        self._read().require_project()
        self.close()
        with Study.open(self.path, write=True) as study:
            yield study

    def _tables(self) -> Tables:
        return tables_of(self._read(), self.progress)

    def _sample(self, method: Method) -> Sample:
        samples = self._read().view(_samples)
        if method not in samples:
            samples[method] = Sample(consensus(self._read(), method, progress=self.progress))
        return samples[method]

    # Tables

    def items(self, figure: str = "all", *, method: Method = "model") -> pl.DataFrame:
        """A row for each item, or for those behind a figure of the report, such as `disputed` or `review`."""
        sample = self._sample(method)
        if figure == "review":
            return frames.item_frame(
                sample.tables, sample.items[review_queue(sample)["item"]], keep_order=True
            )
        return frames.item_frame(sample.tables, sample.items.filter(lies_behind(sample, figure)))

    def pairs(self, method: Method = "model", *, texts: bool = False) -> pl.DataFrame:
        """A row for each pair of responses, with its consensus. `winner` is null where there is no label."""
        return frames.pair_frame(self._sample(method), texts=texts)

    def votes(self, *, counted_only: bool = True, texts: bool = False) -> pl.DataFrame:
        """A row for each vote on a pair, by annotators and LLM judges alike. A ranking gives several."""
        return frames.vote_frame(self._tables(), counted_only=counted_only, texts=texts)

    def judgments(self, *, counted_only: bool = True) -> pl.DataFrame:
        """A row for each saved answer, abstentions too, with its rationale."""
        return frames.judgment_frame(self._tables(), counted_only=counted_only)

    def marks(self) -> pl.DataFrame:
        """A row for each ticked checkbox, Likert rating, and good (1) or bad (0) that counts."""
        return frames.mark_frame(self._tables())

    def annotators(self) -> pl.DataFrame:
        """A row for each named annotator, with their flags, and each figure with its confidence interval."""
        return frames.annotator_frame(self._sample("model"))

    @takes(RowsCall)
    def rows(self, call: RowsCall) -> pl.DataFrame:
        """The rows that `export` would write, each with its `split`. Nothing is written or recorded."""
        return rows_frame(self._read(), options_in(call, ExportOptions), self.progress)

    # Running a study

    @takes(ImportCall)
    def import_(self, call: ImportCall) -> Intake:
        """Bring in files, data frames or datasets. If one is refused, none enters."""
        return self._take_in(call, each_alone=False)

    @takes(ImportCall)
    def merge(self, call: ImportCall) -> Intake:
        """Add the packs and sheets that came back. A refused one raises, once the others have entered."""
        intake = self._take_in(call, each_alone=True)
        if refused := intake.refused:
            others = len(intake.packs) + len(intake.tables) - len(refused)
            raise joined_error([*refused, *[f"{counted(others, 'other file')} entered."] * bool(others)])
        return intake

    def _take_in(self, call: ImportCall, *, each_alone: bool) -> Intake:
        options = options_in(call, ImportOptions)
        self.close()
        with Study.open_or_create(self.path) as study:
            return take_in(study, call.source, options, each_alone=each_alone, progress=self.progress)

    def rubric(self, version: int | None = None) -> Rubric:
        """The latest version of the rubric, or the one with this number."""
        return rubrics.rubric_version(self._read(), version)

    def add_rubric(self, rubric: Rubric | StrPath) -> Rubric:
        """Make a preset, a TOML file or a `Rubric` the one for new rounds."""
        with self._write() as study:
            added = rubrics.add_rubric(
                study, rubric if isinstance(rubric, Rubric) else rubrics.load_rubric(rubric)
            )
            return study.rubrics[added]

    @takes(AssignCall)
    def assign(self, call: AssignCall) -> Assigned:
        """Issue a round, with a blinded pack or sheet for each annotator in the folder `out`."""
        request = options_in(call, Request)
        if call.out is None and not call.dry_run:
            raise InputError("Give `out`, the folder for the round's files.")
        with self._write(dry_run=call.dry_run) as study:
            planned = plan_round(study, request, self.progress)
            issued = (
                []
                if call.dry_run or call.out is None
                else issue_round(study, planned, call.out, self.progress)
            )
        tasks = {load.name: len(load.tasks) for load in planned.loads}
        return Assigned(
            planned.number,
            planned.items,
            planned.questions,
            tasks,
            planned.left_out,
            planned.notes,
            [each.file for each in issued],
        )

    def rewrite(
        self, round: int, out: StrPath, *, container: RoundContainer = "pack", to: Names = ()
    ) -> list[Issued]:
        """Write a recorded round's files again."""
        return rewrite_round(self._read(), round, out, container, _names(to), self.progress)

    def report(self, method: Method = "model", *, by: Names = (), html: StrPath | None = None) -> Report:
        """Agreement, the consensus, bias and the leaderboard. `by` names slices to compare."""
        found = build_report(self._sample(method), _names(by))
        if html is not None:
            write_html(report_document(found, len(_names(by))), Path(html))
        return found

    def acceptance(self, delivery: str, method: Method = "model") -> Acceptance:
        """Whether a delivery, or all of a vendor's, meets the thresholds."""
        return acceptance(self._sample(method), delivery)

    def gates(self, method: Method = "model") -> list[Gate]:
        """The checks before training, on what a default release would hold."""
        return check_gates(self._read(), method, self.progress)

    @takes(ExportCall)
    def export(self, call: ExportCall) -> Exported:
        """Write one file, or a folder of splits with a data card, and record the release."""
        with self._write(dry_run=call.dry_run) as study:
            return export(
                study,
                call.out,
                options_in(call, ExportOptions),
                container=call.container,
                overwrite=call.overwrite,
                dry_run=call.dry_run,
                progress=self.progress,
            )

    @takes(PublishCall)
    def publish(self, call: PublishCall) -> Published:
        """Put a release on the Hugging Face Hub, private unless `public`.

        `dry_run=True` only works out the card, the gates and the counts. A folder as `dry_run` gets the
        files.
        """
        with self._write(dry_run=bool(call.dry_run) and not call.accept_findings) as study:
            draft = draft_release(
                study,
                Destination(call.repository, call.public, call.tag),
                call.license,
                options_in(call, ExportOptions),
                also=call.also,
                intended_use=call.intended_use,
                excluded_use=call.excluded_use,
                accept_findings=call.accept_findings,
                scan_later=True,
                progress=self.progress,
            )
            if call.dry_run is True:
                done = Publication(
                    call.repository, study.digest, draft.counts, [], draft.gates, draft.findings, draft.notes
                )
            elif call.dry_run:
                done = write_draft(draft, call.dry_run, overwrite=call.overwrite, progress=self.progress)
            else:
                done = publish(draft, self.progress)
        return Published(**asdict(done), card=draft.card.markdown)

    # Decisions

    def gold(
        self,
        item: str | None = None,
        answer: str | None = None,
        *,
        source: Importable | None = None,
        from_annotator: str = "",
        from_adjudications: bool = False,
        strength: int = 1,
        reason: str = "",
        who: str = "",
    ) -> GoldMarked:
        """Mark known answers: one item's, a labelled `source`'s, an annotator's, or the adjudications."""
        if sum((item is not None, source is not None, bool(from_annotator), from_adjudications)) != 1 or (
            item is None
        ) != (answer is None):
            raise InputError(
                "Give an item and its answer, or one of source, from_annotator and from_adjudications."
            )
        with self._write() as study, study.change():
            if source is not None:
                return gold_from_file(study, source, reason=reason, who=who, progress=self.progress)
            if item is not None and answer is not None:
                answers = {
                    (target := find_target(study, item)): typed_verdict(study, target, answer, strength)
                }
            elif from_annotator:
                answers = gold.answers_of_annotator(study, find_annotator(study, from_annotator))
            else:
                answers = gold.answers_of_adjudications(study)
            return gold.mark_gold(study, answers, reason=reason, who=who)

    def unmark_gold(self, item: str, *, reason: str = "", who: str = "") -> None:
        with self._write() as study, study.change():
            gold.unmark_gold(study, find_target(study, item), reason=reason, who=who)

    def adjudicate(
        self,
        item: str,
        answer: str,
        *,
        cause: Cause,
        reason: str,
        who: str,
        strength: int = 1,
        gold: bool = False,
    ) -> None:
        """Give an item its final answer: `a`, `b`, `tie`, `good`, `bad`, or a ranking such as `c>a=b`."""
        with self._write() as study, study.change():
            target = find_target(study, item)
            verdict = typed_verdict(study, target, answer, strength)
            adjudicate(study, target, verdict, cause=cause, reason=reason, who=who, as_gold=gold)

    def exclude(
        self,
        *,
        annotator: Names = (),
        delivery: Names = (),
        item: Names = (),
        since: str | date = "",
        until: str | date = "",
        reason: str = "",
        who: str = "",
        undo: bool = False,
    ) -> excluding.Excluded:
        """Set votes or items aside with a reason, or with `undo` count them again."""
        with self._write() as study, study.change():
            exclusions = excluding.exclusions_named(
                study,
                items=_names(item),
                deliveries=_names(delivery),
                annotators=_names(annotator),
                since=str(since),
                until=str(until),
                reason=reason,
                who=who,
            )
            return excluding.exclude(study, exclusions, undo=undo)

    def alias(self, name: str, same_as: str | None, *, reason: str = "", who: str = "") -> None:
        """Count `name` as the same person as `same_as`, or with None as a person of their own again."""
        with self._write() as study:
            annotator = find_annotator(study, name)
            if same_as is None:
                deciding.part_annotator(study, annotator, reason=reason, who=who)
            else:
                deciding.join_annotators(
                    study, annotator, find_annotator(study, same_as), reason=reason, who=who
                )

    def redact(
        self,
        *,
        text: str | None = None,
        item: str | None = None,
        part: str = "all",
        annotator: str | None = None,
        reason: str = "",
        who: str = "",
        dry_run: bool = False,
    ) -> erasure.Erasure:
        """Erase a text, a part of an item, or an annotator who withdrew, for good. It does not ask."""
        with self._write(dry_run=dry_run) as study:
            found = erasure.erasure_named(study, text=text, item=item, part=part, annotator=annotator)
            if not dry_run:
                erasure.redact(study, found, reason=reason, who=who)
            return found

    def settings(self) -> Settings:
        return settings.settings_of(self._read())

    def set(
        self, name: str, value: str | float | Iterable[str] | Mapping[str, float], *, delivery: str = ""
    ) -> None:
        """Set a threshold, the `policy` or the `target_mix`; or a delivery's `price` or `name`."""
        if isinstance(value, Mapping):
            value = [f"{part}:{share}" for part, share in value.items()]
        typed = str(value) if isinstance(value, str | int | float) else ",".join(value)
        with self._write() as study:
            if delivery:
                settings.change_delivery_setting(study, delivery, name, typed)
            else:
                settings.change_setting(study, name, typed)

    def decisions(self) -> list[Decided]:
        """Every decision, the oldest first."""
        return history(self._read())

    def undo(self, decision: str | Decided, *, reason: str = "", who: str = "") -> None:
        """Go back to what held before one of `decisions`."""
        with self._write() as study:
            found = find_decision(study, decision if isinstance(decision, str) else decision.id)
            deciding.undo(study, found, reason=reason, who=who)

    # Models

    def generate(
        self,
        prompts: Importable,
        *,
        endpoint: str,
        model: Names,
        samples: int | None = None,
        temperature: float | Sequence[float] = 1.0,
        seed: int | None = 1,
        system: str = "",
        constraint: Names = (),
        decoding: Mapping[str, Any] | None = None,
        carry_on: bool = False,
        key_env: str = "",
        limit: int | None = None,
        limits: Limits = DEFAULT_LIMITS,
        dry_run: bool = False,
    ) -> generation.Made:
        """Have models at an OpenAI-compatible endpoint answer prompts. Each reply is saved as it arrives."""
        server = Endpoint(endpoint, key_env)
        recipe = Recipe(
            models=tuple(Model(name, server) for name in _names(model)),
            temperatures=(temperature,) if isinstance(temperature, int | float) else tuple(temperature),
            samples=samples,
            decoding=dict(decoding or {}),
            seed=seed,
            system=system,
            constraints=tuple(_names(constraint)),
        )
        asked = read_prompts(prompts, progress=self.progress)
        if not dry_run:
            generation.start_project(self.path)
        with self._write(dry_run=dry_run) as study:
            return generation.generate(
                study,
                asked,
                recipe,
                carry_on=carry_on,
                limits=limits,
                limit=limit,
                dry_run=dry_run,
                progress=self.progress,
            )

    def judge(
        self,
        *,
        endpoint: str,
        model: str,
        instructions: str = INSTRUCTIONS,
        seed: int | None = None,
        decoding: Mapping[str, Any] | None = None,
        where: GivenPairs = (),
        retry_unparsable: bool = False,
        key_env: str = "",
        limit: int | None = None,
        limits: Limits = DEFAULT_LIMITS,
        dry_run: bool = False,
    ) -> Judged:
        """Have an LLM judge apply the rubric to each pair, in both orders."""
        judge = Judge(
            model, decoding={"temperature": 0.0, **(decoding or {})}, seed=seed, instructions=instructions
        )
        with self._write(dry_run=dry_run) as study:
            return judge_items(
                study,
                Endpoint(endpoint, key_env),
                judge,
                limits=limits,
                where=_slices(where),
                limit=limit,
                retry_unparsable=retry_unparsable,
                dry_run=dry_run,
                progress=self.progress,
            )

    def check(
        self,
        constraint: Names = (),
        *,
        answer: str = "",
        number: str = "",
        constraints_from: Names = (),
        scorer: Callable[[str, str, dict[str, str]], bool | float | None] | None = None,
        where: GivenPairs = (),
        dry_run: bool = False,
    ) -> checks.Checked:
        """Label the pairs that rules, an answer key or `scorer(prompt, response, columns)` decide."""
        keys = {kind: column for kind, column in (("answer", answer), ("number", number)) if column}
        if bool(scorer) == bool(_names(constraint) or keys or _names(constraints_from)):
            raise InputError("Give either rules or a scorer.")
        chosen = (
            checks.scorer_check(scorer)
            if scorer
            else checks.rule_check(_names(constraint), keys=keys, columns=_names(constraints_from))
        )
        with self._write(dry_run=dry_run) as study:
            return checks.check_items(
                study, chosen, where=_slices(where), dry_run=dry_run, progress=self.progress
            )

    # Looking into the pack

    def info(self) -> summary.Info:
        return summary.info(self._read())

    def verify(self) -> Verification:
        """Check every record against its hash and the seal."""
        return verify_pack(self.path, self.progress)

    def verify_release(self, folder: StrPath) -> FolderCheck:
        """Check a release folder against its manifest and against this pack."""
        return check_folder(folder, self.path, self.progress)

    def trace(self, item: str) -> Trace:
        """An item's sources, judgments, decisions and releases."""
        return trace(self._read(), item)

    def diff(self, other: "Project | StrPath") -> summary.Difference:
        with Study.open(other.path if isinstance(other, Project) else other) as theirs:
            return summary.difference(self._read(), theirs)

    def salvage(self, out: StrPath, *, spares: Sequence[StrPath] = ()) -> Salvage:
        """Recover what is left of a damaged pack into a new one."""
        return salvage(self.path, out, spares=spares, progress=self.progress)

    def open_window(self) -> None:
        """Show the pack in the desktop app, until its window is closed."""
        from prefdesk.app.main import run

        run(self.path)


def _samples(study: Study) -> dict[str, Sample]:
    return {}


def _names(given: Names) -> list[str]:
    return [str(given)] if isinstance(given, str | int) else list(map(str, given))


def _slices(where: GivenPairs) -> tuple[tuple[str, str], ...]:
    found: tuple[tuple[str, str], ...] = declared(Request)["where"].read(where)
    return found
