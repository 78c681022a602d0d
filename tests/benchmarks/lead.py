"""The lead's window in a fresh process: launch, figures, stalls while browsing, and rulings in Review.

python -m tests.benchmarks.lead PROJECT_PACK
"""

import json
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time

RULINGS, READING_SECONDS = 30, 0.4


def measure(project_pack):
    """Open a copy of a pack, then scroll, search, open items and rule on some.

    Times run from starting Python. The window is usable once it has shown the study's counts. A stall is the
    longest gap between two ticks of a timer on the window's thread, in wall time, so it includes any wait
    for the interpreter; beside it stands the most CPU time that this thread spent in one gap.
    A ruling is timed from its last key until the next case has been painted.
    """
    with tempfile.TemporaryDirectory() as scratch:
        private = {"XDG_CONFIG_HOME": scratch, "XDG_DATA_HOME": scratch}
        copy = shutil.copy(project_pack, scratch)
        command = [sys.executable, __file__, "--inside", copy, str(time.time())]
        environment = {"QT_QPA_PLATFORM": "offscreen"} | os.environ | private
        return json.loads(subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout)


class _Pulse:
    """Runs the event loop, and notes how long it goes without a tick."""

    def __init__(self):
        from PySide6.QtCore import QEventLoop, QTimer

        self._loop, self._timer = QEventLoop(), QTimer(interval=4)
        self._timer.timeout.connect(self._tick)

    def run(self, steps):
        """Each step acts, and yields a condition to wait for. Returns the longest gaps in milliseconds."""
        self._steps, self._condition, self._longest = steps, lambda: True, (0, 0)
        self._last = time.perf_counter(), time.thread_time()
        self._timer.start()
        self._loop.exec()
        self._timer.stop()
        return [seconds * 1000 for seconds in self._longest]

    def _tick(self):
        now = time.perf_counter(), time.thread_time()
        self._longest = [max(most, a - b) for most, a, b in zip(self._longest, now, self._last, strict=True)]
        self._last = now
        if self._condition():
            self._condition = next(self._steps, None) or self._loop.quit() or (lambda: False)


def _inside(pack, started):
    from pathlib import Path

    import prefdesk.cli.main  # noqa: F401 (people start the app through it)
    from prefdesk.app.main import open_window

    window, pulse, found = open_window(Path(pack)), _Pulse(), {}
    window.resize(1280, 720)

    def note(name):
        found[f"{name}_seconds"], found[f"{name}_cpu_seconds"] = time.time() - started, time.process_time()

    def launching():
        yield lambda: window.page and window.page.counts
        note("usable")
        yield lambda: window.page.agreement
        note("agreement")
        yield lambda: window.page.standing
        note("figures")
        yield lambda: not window.worker.jobs
        note("gates")

    found["launch_stall_ms"], found["launch_stall_cpu_ms"] = pulse.run(launching())
    for name, steps in _browsing(window).items():
        before = time.perf_counter()
        found[f"{name}_stall_ms"], found[f"{name}_stall_cpu_ms"] = pulse.run(steps)
        found[f"{name}_seconds"] = time.perf_counter() - before
    rulings = []
    pulse.run(_ruling(window, rulings))
    if rulings:
        found |= {"ruling_median_ms": statistics.median(rulings), "ruling_longest_ms": max(rulings)}
    window.close()
    return found | {"memory_peak_mib": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024}


def _browsing(window):
    from PySide6.QtTest import QTest

    def idle():
        return not window.worker.jobs

    def listing():
        window.tabs["items"].click()
        yield idle

    def scrolling():
        bar = window.page.table.verticalScrollBar()
        for step in range(60):
            bar.setValue(bar.maximum() * (step // 3) // 20 + 3 * step)
            yield lambda: True
        yield idle

    def searching():
        QTest.keyClicks(window.page.search, "a")
        yield lambda: window.worker.jobs
        yield from scrolling()

    def opening():
        for at in range(min(10, len(window.page.table.rows))):
            window.page.table.opened.emit(at)
            yield idle

    return {"list": listing(), "scroll": scrolling(), "search": searching(), "open_ten": opening()}


def _ruling(window, milliseconds):
    from PySide6.QtCore import Qt
    from PySide6.QtTest import QTest

    window.tabs["review"].click()
    yield lambda: not window.worker.jobs
    page = window.page
    while len(milliseconds) < RULINGS and (case := page.case.case):
        QTest.keyClicks(page, "2u")
        QTest.keyClicks(page.case.view.rationale, "Clearer.")
        read = time.perf_counter() + READING_SECONDS
        yield lambda read=read: time.perf_counter() > read
        before = time.perf_counter()
        QTest.keyClick(page, Qt.Key_Return, Qt.ControlModifier)
        yield lambda case=case: page.case.case not in (None, case) or not window.worker.jobs
        assert page.case.case != case, "the ruling was not saved"
        window.repaint()
        milliseconds.append((time.perf_counter() - before) * 1000)


if __name__ == "__main__":
    if sys.argv[1] == "--inside":
        print(json.dumps(_inside(sys.argv[2], float(sys.argv[3]))))
    else:
        print(json.dumps(measure(sys.argv[1]), indent=2))
