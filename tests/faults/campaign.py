"""Kills, full disks, flipped bits and rival processes against real packs. It needs `fork`.

python -m tests.faults.campaign [--quick] [--small-disk FOLDER]
"""

import argparse
import contextlib
import importlib
import json
import multiprocessing
import os
import pkgutil
import random
import resource
import shutil
import signal
import tempfile
import time
from collections import Counter
from pathlib import Path

import prefdesk
from prefdesk.pack.database import PAGE_SIZE
from prefdesk.records.codec import KINDS
from prefdesk.study.study import Study
from prefdesk.study.verification import verify_pack
from tests.faults.field import BLANK, COMMANDS, PROJECT, build, command, finish, fresh_copy, start, state

JOBS = ("judge", *COMMANDS)
NOBODY = 65534


class Campaign:
    def __init__(self, scratch: Path, pairs):
        self.chance, self.place = random.Random(1), scratch / "trial"
        # polars hangs in a fork once its threads have run, so this process only loads it, until `damage`.
        for module in pkgutil.walk_packages(prefdesk.__path__, "prefdesk."):
            if not module.name.startswith(("prefdesk.app", "prefdesk.__main__")):
                importlib.import_module(module.name)
        with multiprocessing.get_context("fork").Pool(1) as apart:
            self.field = apart.apply(build, (scratch / "field", pairs))
        self.before, self.after, self.seconds = state(self.field), {}, {}
        for job in JOBS:
            fresh_copy(self.field, self.place)
            started = time.perf_counter()
            assert finish(*start(self.place, job))[0] == 0, job
            self.seconds[job] = time.perf_counter() - started
            self.after[job] = state(self.place)
            assert self.after[job] != self.before, job

    def check(self, folder, job, saves):
        """Each file is as before or as after, no acknowledged judgment is gone, and the work can go on."""
        found = state(folder)
        if job == "judge":
            assert saves <= found[BLANK].get("judgment", 0) <= saves + 1
        else:
            for name in found.keys() | self.before.keys():
                assert found.get(name) in (self.before.get(name), self.after[job].get(name)), (job, name)
        if job != "assign" and found != self.after[job]:
            assert finish(*start(folder, job))[0] == 0, job
            assert job == "judge" or state(folder) == self.after[job], job

    def kills(self, count):
        tally = Counter()
        while tally["killed"] < count:
            job = JOBS[tally["killed"] % len(JOBS)]
            child, pipe = start(fresh_copy(self.field, self.place), job)
            time.sleep(self.chance.uniform(0, self.seconds[job]))
            os.kill(child, signal.SIGKILL)
            status, saves = finish(child, pipe)
            if status == -signal.SIGKILL:
                tally["killed"] += 1
                tally["left a journal"] += any(self.place.glob("*-journal"))
                tally["acknowledged saves"] += saves
                self.check(self.place, job, saves)
            else:
                # The job was done first, so the machine is quicker now than when it was timed.
                self.seconds[job] *= 0.9
        return tally

    def full_disks(self, step, small_disk):
        """Allow each job a little more room each time, until it gets through."""
        tally = Counter()
        place = small_disk / "trial" if small_disk else self.place
        for job in JOBS:
            room, status = 0, 1
            while status:
                fresh_copy(self.field, place)
                with limited(place, room, real=bool(small_disk)) as prepare:
                    status, saves = finish(*start(place, job, prepare))
                assert status in (0, 1), (job, room)
                # A redaction that is on disk stands, even if there is then no room to compact the file.
                assert not status or job in ("judge", "redact") or state(place) == self.before, (job, room)
                self.check(place, job, saves)
                tally["refused cleanly"] += status
                room += step
        return tally

    def damage(self, flips, truncations):
        """Damage is either noticed or changes nothing, and no command answers wrongly or with a traceback."""
        tally, path = Counter(), fresh_copy(self.field, self.place) / "damaged.prefpack"
        whole = (self.field / PROJECT).read_bytes()
        readers = [["info", path], ["trace", path, "pair-1"], ["report", path, "--json"]]
        path.write_bytes(whole)
        records, outputs = contents(path), [command(*words) for words in readers]
        for trial in range(flips + truncations):
            data = bytearray(whole)
            # Zeros are mostly unused space, so half of the flips go to page headers and cell pointers.
            at = self.chance.randrange(len(data))
            at = (
                at // PAGE_SIZE * PAGE_SIZE + self.chance.randrange(120)
                if trial % 2 and trial < flips
                else at
            )
            if trial < flips:
                data[at] ^= 1 << self.chance.randrange(8)
            path.write_bytes(data if trial < flips else data[:at])
            noticed = command("verify", path)[0] == 1
            assert noticed or contents(path) == records, at
            for words, output in zip(readers, outputs, strict=True):
                answer = command(*words)
                assert answer == output or (noticed and answer[0] == 1), (at, words[0])
            if noticed and trial % 10 == 0:
                status, _ = command("salvage", path, "--out", out := self.place / f"{trial}.prefpack")
                assert status == 1 or verify_pack(out).ok
                out.unlink(missing_ok=True)
            tally[
                f"{'flips' if trial < flips else 'truncations'} {'noticed' if noticed else 'harmless'}"
            ] += 1
        return tally

    def rivals(self, rounds):
        """Three commands write to one pack at once, and it ends as if they had taken turns."""
        jobs = ("import", "merge", ["set", PROJECT, "min_alpha", "0.5"])
        fresh_copy(self.field, self.place)
        assert [finish(*start(self.place, job))[0] for job in jobs] == [0, 0, 0]
        in_turn = state(self.place)
        for _ in range(rounds):
            fresh_copy(self.field, self.place)
            assert [finish(*child)[0] for child in [start(self.place, job) for job in jobs]] == [0, 0, 0]
            assert state(self.place) == in_turn
        return Counter(rounds=rounds)

    def read_only(self):
        """Reading works, writing is refused, and nothing changes."""
        fresh_copy(self.field, self.place).parent.chmod(0o755)
        self.place.chmod(0o555)

        def become_nobody():
            if os.getuid() == 0:
                os.setuid(NOBODY)

        writers = [finish(*start(self.place, job, become_nobody))[0] for job in COMMANDS]
        readers = [
            finish(*start(self.place, [each, PROJECT], become_nobody))[0] for each in ("info", "verify")
        ]
        self.place.chmod(0o755)
        assert (set(writers), set(readers), state(self.place)) == ({1}, {0}, self.before)
        return Counter({"writes refused": len(writers), "reads": len(readers)})


def contents(path):
    with Study.open(path) as study:
        rows = sorted(study.pack.encoded(id_ for kind in KINDS for id_ in study.pack.ids(kind)))
        return study.pack.contents(), rows


@contextlib.contextmanager
def limited(folder, room, *, real):
    """Fill the folder's file system but for `room` bytes, or else cap the size of files at that."""
    filler = folder / "filler"
    if real:
        with filler.open("wb") as file:
            os.posix_fallocate(file.fileno(), 0, shutil.disk_usage(folder).free - room)
    yield lambda: real or resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
    filler.unlink(missing_ok=True)


def run(quick, small_disk=None):
    with tempfile.TemporaryDirectory() as scratch:
        campaign = Campaign(Path(scratch), pairs=30 if quick else 150)
        return {
            "kills": campaign.kills(21 if quick else 500),
            "full disk": campaign.full_disks(PAGE_SIZE * (4 if quick else 1), small_disk),
            "rivals": campaign.rivals(2 if quick else 30),
            "read-only folder": campaign.read_only(),
            "damage": campaign.damage(*((50, 6) if quick else (1000, 100))),
        }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="The share that the tests run.")
    parser.add_argument("--small-disk", type=Path, help="An otherwise unused file system of some MB to fill.")
    print(json.dumps(run(**vars(parser.parse_args())), indent=1))
