"""Many requests at once, with back-off, and each reply handed over to be saved as it arrives."""

import random
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Sequence
from queue import SimpleQueue
from typing import Generic, NamedTuple, TypeVar

import httpx2
from msgspec import Struct
from msgspec.structs import replace

from prefdesk.models.endpoint import Endpoint, EndpointError, Reply, TransientError
from prefdesk.progress import Progress
from prefdesk.records.base import now_ms

T = TypeVar("T")

FIRST_BACKOFF_SECONDS = 0.5
LONGEST_BACKOFF_SECONDS = 30
LONGEST_RETRY_AFTER_SECONDS = 600
MAX_FAILURES_IN_A_ROW = 32
STOPPING = "Stopping: the replies under way are paid for, so they are awaited. Ctrl-C again gives them up."
_NO_PROXY = dict.fromkeys(("all://127.0.0.1", "all://localhost", "all://[::1]"))


class Limits(Struct, frozen=True):
    """Requests at once, seconds for one attempt, and further attempts at one request."""

    concurrency: int = 4
    timeout: float = 300
    retries: int = 4


DEFAULT_LIMITS = Limits()


class Call(NamedTuple, Generic[T]):
    """A request, and what the caller needs in order to save its reply."""

    subject: T
    endpoint: Endpoint
    body: bytes


class Spent(Struct, frozen=True):
    """One run's requests = replies + failures, by cause. Earlier runs had paid for those `spared`."""

    requests: int
    spared: int
    replies: int = 0
    failures: dict[str, int] = {}
    tokens: int = 0


Save = Callable[[Sequence[tuple[T, Reply]]], None]


def make_calls(
    calls: Iterable[Call[T]], save: Save[T], planned: Spent, limits: Limits, progress: Progress
) -> Spent:
    """Make the calls, and save their replies on this thread. `save` may be given a reply twice.

    Whatever stops the run, Ctrl-C included, the requests under way are awaited and saved: they are paid for.
    """
    run = _Run(save, limits, lambda done: progress("Asking the model", done, planned.requests))
    try:
        for call in calls:
            # Further calls for each worker keep them busy while the disk is written to.
            run.save_until(3 * limits.concurrency - 1)
            run.submit(call)
        run.save_until(0)
    except KeyboardInterrupt:
        progress(STOPPING, 0, 0)
        raise
    finally:
        run.finish()
    return replace(planned, replies=run.replies, failures=dict(run.failures.most_common()), tokens=run.tokens)


class _Run(Generic[T]):
    def __init__(self, save: Save[T], limits: Limits, report: Callable[[int], None]) -> None:
        self._save, self._limits, self._report = save, limits, report
        self._tls = httpx2.create_ssl_context()
        self._queue: SimpleQueue[Call[T] | None] = SimpleQueue()
        self._arrived: deque[tuple[T, Reply]] = deque()
        self._workers: list[threading.Thread] = []
        self._news, self._stopping = threading.Event(), threading.Event()
        self._error: Exception | None = None
        self._quiet_until: dict[Endpoint, float] = {}
        self._submitted = self._saved = self._failed_in_a_row = self.replies = self.tokens = 0
        self.failures: Counter[str] = Counter()

    def submit(self, call: Call[T]) -> None:
        if len(self._workers) < self._limits.concurrency:
            # Daemons, so that a second Ctrl-C need not wait for a slow server.
            worker = threading.Thread(target=self._work, daemon=True)
            worker.start()
            self._workers.append(worker)
        self._submitted += 1
        self._queue.put(call)

    def save_until(self, outstanding: int) -> None:
        while self._submitted - self._saved > outstanding:
            self._save_arrivals()
            self._report(self._saved)
            if self._error:
                raise self._error

    def finish(self) -> None:
        self._stopping.set()
        for _ in self._workers:
            self._queue.put(None)
        while any(worker.is_alive() for worker in self._workers) or self._arrived:
            self._save_arrivals(patience=0.02)

    def _save_arrivals(self, patience: float = 0.2) -> None:
        self._news.wait(patience)
        self._news.clear()
        # Replies leave the queue only once they are saved, so an interrupted save is made again.
        if batch := list(self._arrived.copy()):
            self._save(batch)
        for _, reply in batch:
            self._arrived.popleft()
            self._count(reply)

    def _count(self, reply: Reply) -> None:
        self._saved += 1
        self.tokens += reply.tokens
        self.replies += not reply.failure
        self.failures.update(filter(None, [reply.failure]))
        self._failed_in_a_row = self._failed_in_a_row + 1 if reply.failure else 0
        if self._failed_in_a_row == MAX_FAILURES_IN_A_ROW:
            self._error = EndpointError(
                f"{MAX_FAILURES_IN_A_ROW} requests in a row failed, the last thus: {reply.failure}\n"
                "Put that right and run the command again. It carries on where it stopped."
            )

    def _work(self) -> None:
        try:
            # A client each, since a shared pool polls all of its connections for every request.
            with httpx2.Client(timeout=self._limits.timeout, verify=self._tls, mounts=_NO_PROXY) as client:
                while (call := self._queue.get()) and (reply := self._answer(client, call)):
                    self._arrived.append((call.subject, reply))
                    self._news.set()
        except Exception as error:
            self._error = self._error or error
            self._stopping.set()
        self._news.set()

    def _answer(self, client: httpx2.Client, call: Call[T]) -> Reply | None:
        """None if the run is stopped first."""
        endpoint, not_before = call.endpoint, 0.0
        for attempt in range(self._limits.retries + 1):
            while (left := max(not_before, self._quiet_until.get(endpoint, 0)) - time.monotonic()) > 0:
                if self._stopping.wait(left):
                    break
            if self._stopping.is_set():
                return None
            try:
                return endpoint.ask(client, call.body, self._limits.timeout)
            except TransientError as error:
                failure = str(error)
                if error.wait is None:
                    backoff = min(FIRST_BACKOFF_SECONDS * 2**attempt, LONGEST_BACKOFF_SECONDS)
                    not_before = time.monotonic() + backoff * random.uniform(0.75, 1.25)
                else:
                    self._keep_quiet(endpoint, error.wait)
        return Reply(now_ms(), failure=failure)

    def _keep_quiet(self, endpoint: Endpoint, seconds: float) -> None:
        """A server's `Retry-After` holds for every worker."""
        if seconds > LONGEST_RETRY_AFTER_SECONDS:
            raise EndpointError(
                f"{endpoint.name} asks for a pause of {seconds / 60:,.0f} minutes. "
                "Run the command again then. It carries on where it stopped."
            )
        self._quiet_until[endpoint] = max(self._quiet_until.get(endpoint, 0), time.monotonic() + seconds)
