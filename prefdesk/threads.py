"""Work that needs little Python, such as compressing or inserting, beside the making of the next batch."""

from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor

Task = Callable[[], object]


def run_alongside(batches: Iterable[Iterable[Task]]) -> None:
    """Run the tasks in order on a second thread, which is never more than one batch behind."""
    running: list[Future[object]] = []
    with ThreadPoolExecutor(1) as thread:
        for batch in batches:
            started = list(map(thread.submit, batch))
            for each in running:
                each.result()
            running = started
        for each in running:
            each.result()
