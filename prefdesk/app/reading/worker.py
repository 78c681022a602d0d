"""One background thread that advances generators, so that parsing and typesetting never hold up a key.

It touches nothing of Qt. The window takes what a job has yielded so far whenever it has time.
"""

import threading
import time
import weakref
from collections.abc import Iterator
from typing import Generic, TypeVar

T = TypeVar("T")

QUIET_SECONDS = 0.03
"""Work for later waits this long after a swap, to leave the interpreter to the paint that follows."""


class RenderJob(Generic[T]):
    """The items of a generator as they come. A job that nothing refers to any more is abandoned."""

    def __init__(self, steps: Iterator[T]) -> None:
        self.items: list[T] = []
        self.done = False
        self.error: Exception | None = None
        self.urgent = False
        self._steps = steps
        _worker.add(self)

    def hurry(self) -> None:
        """Put this job before those that only prepare."""
        with _worker.changed:
            self.urgent = True
            _worker.quiet_until = time.monotonic() + QUIET_SECONDS
            _worker.changed.notify_all()

    def wait_beyond(self, count: int, timeout: float | None) -> bool:
        """Wait until there are more than `count` items or the job is done; false if time ran out."""
        with _worker.changed:
            ready = _worker.changed.wait_for(lambda: self.done or len(self.items) > count, timeout)
        if self.error:
            raise self.error
        return ready

    def step(self) -> None:
        try:
            self.items.append(next(self._steps))
        except StopIteration:
            self.done = True
        except Exception as error:  # Raised again in the thread that waits.
            self.error, self.done = error, True


class _Worker:
    def __init__(self) -> None:
        self.changed = threading.Condition()
        self.quiet_until = 0.0
        self._jobs: list[weakref.ref[RenderJob[object]]] = []
        self._thread = threading.Thread(target=self._run, name="reading", daemon=True)

    def add(self, job: RenderJob[T]) -> None:
        with self.changed:
            self._jobs.append(weakref.ref(job))  # type: ignore[arg-type]
            self.changed.notify_all()
        if self._thread.ident is None:
            self._thread.start()

    def _run(self) -> None:
        while True:
            with self.changed:
                self.changed.notify_all()
                while (job := self._choose()) is None:
                    self.changed.wait(QUIET_SECONDS if self._jobs else None)
            job.step()

    def _choose(self) -> RenderJob[object] | None:
        jobs = [job for ref in self._jobs if (job := ref()) and not job.done]
        self._jobs = [weakref.ref(job) for job in jobs]
        if time.monotonic() < self.quiet_until:
            jobs = [job for job in jobs if job.urgent]
        # The least advanced goes first, so that responses side by side fill at the same pace.
        return min(jobs, key=lambda job: (not job.urgent, len(job.items)), default=None)


_worker = _Worker()
