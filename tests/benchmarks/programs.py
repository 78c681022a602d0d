"""Release 1.0.0 and the checkout, each run as a whole process by this interpreter with these libraries."""

import compileall
import io
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path
from typing import NamedTuple

CHECKOUT = Path(__file__).parents[2]
RELEASE_COMMIT = "e1efd5d"

# A child's peak memory starts from that of its parent, so a small parent goes in between.
_MEASURE = """
import resource, subprocess, sys, time
started = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
sys.exit(status)
"""


class Timing(NamedTuple):
    seconds: float
    mib: float


class Program(NamedTuple):
    source: Path
    home: Path
    """Stands in for the user's cache, data and settings folders."""

    @property
    def environment(self):
        private = {f"XDG_{kind}_HOME": str(self.home / kind.lower()) for kind in ("CACHE", "CONFIG", "DATA")}
        return {"QT_QPA_PLATFORM": "offscreen"} | os.environ | private | {"PYTHONPATH": str(self.source)}

    def python(self, *words, cwd=None, check=True):
        command = [sys.executable, "-P", *map(str, words)]
        done = subprocess.run(command, cwd=cwd, env=self.environment, capture_output=True, encoding="utf-8")
        if check and done.returncode:
            raise RuntimeError(f"{self.source} failed with status {done.returncode}:\n{done.stderr}")
        return done

    def run(self, *words, **how):
        return self.python("-m", "prefdesk", *words, **how)

    def timed(self, *words, cwd=None):
        done = self.python("-S", "-c", _MEASURE, sys.executable, "-P", "-m", "prefdesk", *words, cwd=cwd)
        return Timing(*map(float, done.stdout.split()))

    def forget(self):
        """As if it had never opened a pack."""
        remove(self.home)


def both_programs(scratch):
    """Release 1.0.0, unpacked from the repository's history, and the checkout."""
    if not (release := scratch / "release-1.0.0").exists():
        archive = subprocess.check_output(["git", "archive", RELEASE_COMMIT, "prefdesk"], cwd=CHECKOUT)
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(release, filter="data")
    # An installed prefdesk is compiled, and neither of these may be.
    for source in (release, CHECKOUT):
        compileall.compile_dir(source / "prefdesk", quiet=1)
    return Program(release, scratch / "home-1.0.0"), Program(CHECKOUT, scratch / "home-checkout")


def remove(*paths):
    for path in paths:
        shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
