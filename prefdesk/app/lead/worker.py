"""The one thread that touches the pack, and what it keeps between jobs."""

import gc
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from PySide6.QtCore import QObject, QTimer, Signal

from prefdesk.errors import CancelledError, PackError
from prefdesk.study.study import Study

if TYPE_CHECKING:
    from prefdesk.reporting.item_list import ItemList
    from prefdesk.reporting.sample import Sample
    from prefdesk.study.summary import Counts

T = TypeVar("T")

POLL_MS = 10


@dataclass(eq=False)
class Job:
    """`key` names what it fetches, so that a newer job can take its place. A job with none writes."""

    key: Hashable
    then: Callable[[Any], object]
    failed: Callable[[Exception], object]
    future: Future[Any] = field(init=False)
    state: tuple[str, int, int] = ("Working", 0, 0)
    asked: float = field(default_factory=time.monotonic)
    cancelled: bool = False
    wanted: bool = True


def _kept_results(study: Study) -> dict[Hashable, Any]:
    return {}


class Workspace:
    """What a job works with. Only the worker's thread may use it, and nothing here touches Qt."""

    def __init__(self) -> None:
        self.path: Path | None = None
        self.job: Job | None = None
        self._study: Study | None = None
        self._stamp: object = None

    def progress(self, stage: str, done: int, total: int) -> None:
        assert self.job
        self.job.state = stage, done, total
        if self.job.cancelled:
            raise CancelledError("Stopped.")

    @property
    def study(self) -> Study:
        if self._study is None:
            if self.path is None:
                raise PackError("No study is open.")
            self._study = Study.open(self.path, write=True)
        return self._study

    @property
    def sample(self) -> "Sample":
        from prefdesk.aggregation.consensus import consensus
        from prefdesk.reporting.sample import Sample

        return self.keep(Sample, lambda: Sample(consensus(self.study, progress=self.progress)))

    @property
    def item_list(self) -> "ItemList":
        from prefdesk.reporting.item_list import ItemList

        return self.keep(ItemList, lambda: ItemList(self.sample))

    @property
    def counts(self) -> "Counts":
        from prefdesk.study.summary import info

        return self.keep(info, lambda: info(self.study).counts)

    def keep(self, name: Hashable, make: Callable[[], T]) -> T:
        """Something slow, worked out once for as long as the pack stays the same."""
        kept = self.study.view(_kept_results)
        if name not in kept:
            kept[name] = make()
        return cast(T, kept[name])

    def turn_to(self, path: Path | None) -> None:
        if self._study:
            self._study.close()
        self.path, self._study = path, None

    def carry_out(self, job: Job, work: Callable[["Workspace"], T]) -> T:
        self.job = job
        self.progress(*job.state)
        if self._stamp != self._file_stamp():
            self.turn_to(self.path)  # Another program has written to it.
            self._stamp = self._file_stamp()
        # A collection would stop the window for as long as it takes to visit every judgment.
        gc.disable()
        try:
            return work(self)
        finally:
            if job.key is None:
                self._stamp = self._file_stamp()
            # This makes all that the job built old, without visiting it.
            gc.freeze()
            gc.unfreeze()
            gc.enable()

    def _file_stamp(self) -> object:
        return self.path and self.path.exists() and (self.path, self.path.stat().st_mtime_ns)


class Worker(QObject):
    """Runs jobs in turn, and hands each outcome to the window's thread."""

    ticked = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.jobs: list[Job] = []
        self._workspace = Workspace()
        self._thread = ThreadPoolExecutor(1, "pack")
        self._poll = QTimer(self, interval=POLL_MS)
        self._poll.timeout.connect(self._deliver)

    @property
    def is_writing(self) -> bool:
        return any(job.key is None for job in self.jobs)

    def run(self, work: Callable[[Workspace], Any], job: Job) -> None:
        """A write makes every earlier read stale."""
        self.drop(lambda key: job.key in (None, key))
        job.future = self._thread.submit(self._workspace.carry_out, job, work)
        self.jobs.append(job)
        self._poll.start()

    def drop(self, is_stale: Callable[[Hashable], bool] = lambda key: True) -> None:
        """Stop reads that no one waits for any more. Writes go on."""
        for job in self.jobs:
            if job.key is not None and is_stale(job.key):
                job.cancelled, job.wanted = True, False

    def cancel(self) -> None:
        for job in self.jobs:
            job.cancelled = True

    def stop(self) -> None:
        """Close the pack once the job in hand has ended. The program waits for that before it exits."""
        self.drop()
        self._poll.stop()
        self._thread.submit(self._workspace.turn_to, None)
        self._thread.shutdown(wait=False)

    def _deliver(self) -> None:
        while self.jobs and self.jobs[0].future.done():
            job = self.jobs.pop(0)
            if job.wanted and isinstance(error := job.future.exception(), Exception):
                job.failed(error)
            elif job.wanted:
                job.then(job.future.result())
        if not self.jobs:
            self._poll.stop()
        self.ticked.emit()
