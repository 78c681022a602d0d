"""Whole commands, timed as processes, on simulated studies of three votes an item from 40 annotators."""

import json
import os
import shutil
import statistics
import time
from pathlib import Path
from typing import NamedTuple

from tests.benchmarks import inputs, table
from tests.benchmarks.programs import Timing, remove

BASE_VOTES, MILLION = 100_000, 1_000_000
MOST_GROWTH, MOST_MIB, MOST_RULING_MS = 12, 1024, 100
CROWD_SECONDS, CROWD_MIB = 5, 500
NAMES = ",".join(f"annotator{number}" for number in range(40))


class Row(NamedTuple):
    least: float
    """How many times as fast as the release it must be."""
    start: str
    """The stage of the study that it starts from."""
    words: str
    after: str = ""
    """The row that has opened the pack before. Otherwise the cache is empty."""
    makes: str = ""
    least_at_a_million: float = 0
    writes: bool = True


REPORT, EXPORT = "report PACK", "export PACK --out out/dpo.jsonl"
ROWS = {
    "import items": Row(1, "", "import pairs.jsonl --into PACK", makes="imported"),
    "import votes by id": Row(1, "imported", "import pairs.csv --into PACK"),
    "import CSV with votes": Row(1, "", "import labelled.csv --into PACK"),
    "import Parquet conversations": Row(1, "", "import conversations.parquet --into PACK"),
    "assign": Row(
        1.8, "imported", f"assign PACK --to {NAMES} --overlap 3 --seed 1 --out out", makes="assigned"
    ),
    "merge": Row(2, "assigned", "merge DELIVERIES --into PACK", makes="merged"),
    "trace": Row(3, "merged", "trace PACK pair-7", least_at_a_million=8, writes=False),
    "exclude": Row(3, "merged", "exclude PACK --annotator annotator1 --reason Timed.", least_at_a_million=8),
    "report, first time": Row(1, "merged", REPORT, writes=False),
    "report, again": Row(2.5, "merged", REPORT, after="report, first time", writes=False),
    "export to a file, first time": Row(1, "merged", EXPORT),
    "export to a file, again": Row(2.2, "merged", EXPORT, after="export to a file, first time"),
    "export to a folder": Row(2.2, "merged", "export PACK --out out", after="export to a file, first time"),
    "publish --dry-run": Row(
        2.5,
        "merged",
        "publish PACK lab/set --license mit --dry-run out",
        after="export to a file, first time",
    ),
}
# Their files are made in memory, so they are timed only up to 100,000 votes.
OTHER_LAYOUTS = ("import CSV with votes", "import Parquet conversations")


class Bench:
    """A study of one size. The release makes each of its stages, where it can while it is being timed."""

    def __init__(self, programs, scratch, votes):
        self.release, self.checkout = programs
        self.folder, self.votes = scratch / str(votes), votes
        self._cached, self._timed = set(), {}
        if not self.folder.exists():
            remove(partial := scratch / "partial")
            partial.mkdir()
            source = inputs.write_pairs(partial / "pairs.jsonl", votes // 3, votes_each=3)
            if votes <= BASE_VOTES:
                inputs.write_other_layouts(source)
            partial.rename(self.folder)

    def stage(self, name):
        if not (pack := self.folder / f"{name}.prefpack").exists():
            self.time(self.release, next(row for row in ROWS if ROWS[row].makes == name))
        return pack

    def copy_of(self, stage):
        start = stage and self.stage(stage)
        remove(pack := self.folder / "study.prefpack", self.folder / "out")
        if start:
            shutil.copyfile(start, pack)
        (self.folder / "out").mkdir()
        os.sync()
        return pack

    def time(self, program, name):
        row = ROWS[name]
        if program is self.checkout:
            if not row.after:
                program.forget()
                self._cached = {name}
            elif row.after not in self._cached:
                self.time(program, row.after)
        pack = self.copy_of(row.start) if row.writes else self.stage(row.start)
        given = {"PACK": [pack], "DELIVERIES": sorted(self.folder.glob("deliveries/*.prefpack"))}
        timing = program.timed(
            *(w for word in row.words.split() for w in given.get(word, [word])), cwd=self.folder
        )
        if program is self.release and row.makes:
            self._keep(pack, row.makes)
        return timing

    def _keep(self, pack, stage):
        if (kept := self.folder / f"{stage}.prefpack").exists():
            return
        if stage == "assigned":
            remove(deliveries := self.folder / "deliveries")
            for seed, delivery in enumerate(
                sorted((self.folder / "out").rename(deliveries).glob("*.prefpack"))
            ):
                inputs.answer_everything(delivery, seed)
        pack.rename(kept)

    def compare(self, name, runs):
        """The release's median and the checkout's, from runs in turn."""
        words, old, new = ROWS[name].words, [], []
        for _ in range(runs):
            # The release has no cache, so in a long run its one time serves for the first time and again.
            old.append((runs == 1 and self._timed.get(words)) or self.time(self.release, name))
            new.append(self.time(self.checkout, name))
        self._timed[words] = old[0]
        return _median(old), _median(new)


def _median(timings):
    return Timing(statistics.median(each.seconds for each in timings), max(each.mib for each in timings))


def run(programs, options):
    for votes in sorted(options.votes or [BASE_VOTES]):
        bench = Bench(programs, options.scratch, votes)
        apart = programs[0], programs[1]._replace(home=options.scratch / "home-small")
        base = Bench(apart, options.scratch, BASE_VOTES) if votes >= MILLION else bench
        table.heading(f"{votes:,} votes on {votes // 3:,} items")
        for name in filter(options.only.search, ROWS):
            if votes <= BASE_VOTES or name not in OTHER_LAYOUTS:
                _show(bench, base, name, options.runs or (3 if votes <= BASE_VOTES else 1))
        if options.only.search("ruling in Review"):
            _show_ruling(bench)
        remove(bench.folder / "study.prefpack", bench.folder / "out")
    if options.only.search("3,000 annotators"):
        _show_crowd(programs[1], options.scratch)


def _show(bench, base, name, runs):
    row, (old, new) = ROWS[name], bench.compare(name, runs)
    large = bench.votes >= MILLION
    table.ratio(name, old.seconds, new.seconds, "s", (large and row.least_at_a_million) or row.least)
    if large:
        # A machine's speed drifts, so the small study is timed again just after the large one.
        small = _median([base.time(base.checkout, name) for _ in range(3)])
        table.limit("  growth from 100,000 votes", None, new.seconds / small.seconds, "×", MOST_GROWTH)
        table.limit("  peak memory", old.mib, new.mib, "MiB", MOST_MIB)


def _show_ruling(bench):
    script = Path(__file__).with_name("lead.py")
    found = json.loads(bench.checkout.python(script, bench.stage("merged")).stdout)
    table.limit("ruling in Review, median", None, found["ruling_median_ms"], "ms", MOST_RULING_MS)
    table.limit("  the longest", None, found["ruling_longest_ms"], "ms")
    table.limit("  the window is usable after", None, found["usable_seconds"], "s")
    table.limit("  its figures are there after", None, found["figures_seconds"], "s")
    table.limit("  its peak memory", None, found["memory_peak_mib"], "MiB")


def _show_crowd(checkout, scratch):
    """The release runs out of memory here."""
    if not (pack := scratch / "crowd.prefpack").exists():
        checkout.run("import", inputs.write_crowd(scratch / "crowd.jsonl", 3000, 20), "--into", pack)
    checkout.forget()
    timing = checkout.timed("report", pack)
    table.heading("3,000 annotators on the same 20 items")
    table.limit("report, first time", None, timing.seconds, "s", CROWD_SECONDS)
    table.limit("  peak memory", None, timing.mib, "MiB", CROWD_MIB)


def run_peer(programs, options):
    bench = Bench(programs, options.scratch, min(options.votes or [BASE_VOTES]))
    checkout, rows = bench.checkout, bench.folder / "out/votes.parquet"
    checkout.run("export", bench.copy_of("merged"), "--format", "votes", "--out", rows)
    started = time.perf_counter()
    checkout.python("-m", "tests.benchmarks.peer_report", rows)
    seconds = time.perf_counter() - started
    table.heading(f"{bench.votes:,} votes")
    table.limit("the report's main figures by a pandas script", None, seconds, "s")
    table.limit("report, again", None, bench.time(checkout, "report, again").seconds, "s")
