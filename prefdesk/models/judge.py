"""A model as a judge: the pack's rubric on every item, in both orders, with each reply kept."""

from collections import Counter
from collections.abc import Iterator, Sequence
from hashlib import sha256
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from prefdesk.errors import InputError
from prefdesk.models.calls import DEFAULT_LIMITS, Call, Limits, Spent, make_calls
from prefdesk.models.endpoint import TRUNCATED, Endpoint, EndpointError, Reply, decoding_text, request_body
from prefdesk.models.judge_prompt import FRAME, INSTRUCTIONS, JudgeInput
from prefdesk.models.questions import Question, earlier_judgments, judge_named, questions_for, with_texts
from prefdesk.options.rounds import Slices
from prefdesk.progress import Progress, silent
from prefdesk.records.base import Record
from prefdesk.records.codec import canonical, record_id
from prefdesk.records.rubric import Form
from prefdesk.records.types import Generator, Judgment, Note, Sitting
from prefdesk.records.verdict import Order, Verdict, sign, to_places
from prefdesk.rounds.questions import Unit
from prefdesk.study.rubrics import current_rubric
from prefdesk.study.study import Study
from prefdesk.study.tables.core import Tables, tables_of

# Reasons to abstain. A request that failed is made again, and a reply with no verdict only on demand.
FAILED, UNPARSABLE = "failed", "unparsable"


class Judge(Struct, frozen=True):
    """A model judge's settings. `decoding` holds fields of the request; its temperature defaults to 0."""

    model: str
    checkpoint: str = ""
    template: str = ""
    decoding: dict[str, Any] = {}
    seed: int | None = None
    instructions: str = INSTRUCTIONS


class Judged(Struct, frozen=True):
    """Where the judge stands on the chosen items, earlier runs included.

    `items` = outcomes + left out, and they count in `unit`: pairs, where items have more than two responses.
    """

    judge: str
    items: int
    unit: Unit
    outcomes: dict[str, int]
    left_out: dict[str, int]
    spent: Spent


class _JudgeCall(NamedTuple):
    question: Question
    shown: Order
    case: JudgeInput


def judge_items(
    study: Study,
    endpoint: Endpoint,
    judge: Judge,
    *,
    limits: Limits = DEFAULT_LIMITS,
    where: Slices = (),
    limit: int | None = None,
    retry_unparsable: bool = False,
    dry_run: bool = False,
    progress: Progress = silent,
) -> Judged:
    """Ask the judge whatever it has not answered yet. A `limit` takes the same items each time."""
    study.require_project()
    tables = tables_of(study, progress)
    run = _JudgeRun(tables, judge, retry_unparsable)
    asks = run.rubric.form.ask
    questions, unit, left_out = questions_for(tables, Form("pair" if asks == "single" else asks), where)
    if limit is not None and len(questions) > limit:
        left_out["past the limit"], questions = len(questions) - limit, questions[:limit]
    requests = sum(len(run.open_orders(question)) for question in questions)
    spent = Spent(requests, 2 * len(questions) - requests)
    if not dry_run:
        try:
            spent = make_calls(run.calls(endpoint, questions), run.save, spent, limits, progress)
        finally:
            study.add([])  # Seals what was saved.
            study.forget()
    if spent.failures and not run.latest:
        raise EndpointError(f"No request succeeded, so no judge was added: {next(iter(spent.failures))}")
    return Judged(
        run.annotator.name,
        len(questions) + left_out.total(),
        unit,
        dict(Counter(map(run.outcome, questions)).most_common()),
        dict(left_out),
        spent,
    )


class _JudgeRun:
    """One judge's work on one pack."""

    def __init__(self, tables: Tables, judge: Judge, retry_unparsable: bool) -> None:
        if not judge.model.strip() or not judge.instructions.strip():
            raise InputError("A judge needs a model's name and instructions, and one of them is empty.")
        self._tables, self._study, self._instructions = tables, tables.study, judge.instructions.strip()
        rubric = current_rubric(self._study)
        self.rubric = self._study.rubrics[rubric]
        form = self.rubric.form
        self._form = form if form.ask == "pair" else replace(form, ask="pair", scale="arena")
        decoding = decoding_text({"temperature": 0.0} | judge.decoding)
        self._generator = Generator(judge.model, judge.checkpoint, judge.template, decoding, judge.seed)
        method = f"{self._instructions}\n\n{FRAME}"
        settings = Sitting(
            "model", points=form.points, rubric=rubric, generator=record_id(self._generator), method=method
        )
        self.annotator = judge_named(judge.model, record_id(settings))
        self._sitting = replace(settings, annotator=self.annotator.key)
        self._sitting_id = record_id(self._sitting)
        self._to_retry = (FAILED, UNPARSABLE) if retry_unparsable else (FAILED,)
        self._earlier = earlier_judgments(self._study, self.annotator.key)
        self.latest = {key: judgment.verdict for key, (_, judgment) in self._earlier.items()}
        self._held: list[tuple[_JudgeCall, Reply]] = []

    def open_orders(self, question: Question) -> list[Order]:
        answers = ((shown, self.latest.get((question.item.id, shown))) for shown in _orders(question))
        return [shown for shown, answer in answers if answer is None or answer.abstain in self._to_retry]

    def calls(self, endpoint: Endpoint, questions: list[Question]) -> Iterator[Call[_JudgeCall]]:
        # What failed before goes last, where it cannot hold up the rest.
        wanted = sorted(filter(self.open_orders, questions), key=lambda each: self.outcome(each) == FAILED)
        for question, prompt, responses in with_texts(self._tables, wanted):
            for shown in self.open_orders(question):
                case = JudgeInput(self._form, prompt, to_places(responses, shown))
                body = request_body(self._generator, case.prompt(self._instructions, self.rubric))
                yield Call(_JudgeCall(question, shown, case), endpoint, body)

    def save(self, arrived: Sequence[tuple[_JudgeCall, Reply]]) -> None:
        # A judge that never answers, as under a mistyped name, would have every item routed to people.
        if not self.latest and all(reply.failure for _, reply in arrived):
            self._held += arrived
            return
        records: list[Record] = [self.annotator, self._generator, self._sitting]
        for asked, reply in [*self._held, *arrived]:
            note, judgment = self._judgment(asked, reply)
            records += [*asked.question.item.records, note, judgment]
            self.latest[judgment.item, judgment.shown] = judgment.verdict
        # Sealing reads the whole pack, so it waits for the end of the run.
        with self._study.pack.transaction(seal=False):
            self._study.pack.add(records)
        self._held = []

    def outcome(self, question: Question) -> str:
        answers = [self.latest.get((question.item.id, shown)) for shown in _orders(question)]
        reasons = {answer.abstain for answer in answers if answer} - {""}
        if reasons:
            return next((each for each in (FAILED, UNPARSABLE) if each in reasons), "abstained")
        if None in answers:
            return "not asked yet"
        size = len(question.item.listed)
        votes = {tuple(sign(vote) for *_, vote in answer.pairs(size)) for answer in answers if answer}
        return "flipped" if len(votes) > 1 else "decided" if any(votes.pop()) else "tied"

    def _judgment(self, asked: _JudgeCall, reply: Reply) -> tuple[Note, Judgment]:
        verdict, output = Verdict(abstain=FAILED), reply.failure
        if said := reply.message:
            by_place = asked.case.verdict(said.content, truncated=reply.finish_reason == TRUNCATED)
            verdict = by_place.stored(asked.shown) if by_place else Verdict(abstain=UNPARSABLE)
            thought = said.reasoning and f"<think>{said.reasoning}</think>"
            output = thought + said.content + said.tool_calls
        item = asked.question.item.id
        note = Note(sha256(canonical([item, asked.shown, reply])).hexdigest()[:32], output=output)
        earlier, _ = self._earlier.get((item, asked.shown), ("", None))
        judgment = Judgment(self._sitting_id, item, verdict, asked.shown, note=record_id(note))
        return note, replace(judgment, time=reply.time, active_ms=reply.ms, supersedes=earlier)


def _orders(question: Question) -> tuple[Order, Order]:
    return question.item.listed, question.item.listed[::-1]
