"""Measures prefdesk beside its budgets: `python -m tests.benchmarks [PART]... [--votes N]...`.

The kernels and the peer script need the `bench` extra. A million votes take 12 GB of scratch space.
"""

import argparse
import compileall
import re
import sys
import tempfile
from importlib import import_module
from pathlib import Path

import prefdesk
from tests.benchmarks import commands, lead, outputs, screen
from tests.benchmarks.programs import both_programs

PARTS = ("pairs", "study", "kernels", "simulations", "endpoint")
# Seconds at 100,000 votes.
STUDY_BUDGETS = {"merge": 4, "report": 3, "info": 0.5}
MOST_GROWTH, MOST_MIB = 12, 1536


def show(work, measured, unit, budget=None):
    verdict = "" if budget is None else f"{budget:>8g}  {'met' if measured <= budget else 'MISSED'}"
    print(f"{work:<52}{measured:>9.2f} {unit:<4}{verdict}", flush=True)


def show_screen(pack, pairs, where):
    found = screen.measure(pack, pairs)
    show(f"Launch to first pair, {where}", found["launch_seconds"], "s", 0.8)
    show(f"Key to next pair, median of {found['pairs']:,}", found["key_p50_ms"], "ms", 16)
    show("Key to next pair, 95th percentile", found["key_p95_ms"], "ms", 33)
    show("Memory while judging, after a tenth", found["memory_early_mib"], "MiB", 160)
    show("Memory while judging, peak", found["memory_peak_mib"], "MiB", 160)


def show_lead(pack, *, has_budgets):
    found = lead.measure(pack)
    stall = max(found[f"{step}_stall_ms"] for step in ("scroll", "search", "open_ten"))
    show("The lead's window is usable", found["usable_seconds"], "s", 1 if has_budgets else None)
    show("  its figures are there", found["figures_seconds"], "s", 3 if has_budgets else None)
    show("  its longest stall in browsing", stall, "ms", 100 if has_budgets else None)
    show("  its memory", found["memory_peak_mib"], "MiB")


def pairs(folder, options):
    found = commands.ten_thousand_pairs(folder, options.seed)
    print(f"\n10,000 pairs, {found['input MB']:.0f} MB")
    show("import", found["import"].seconds, "s", 0.75)
    show("The pack with 10,000 judgments", found["pack MB"], "MB", 37)
    show("export", found["export"].seconds, "s", 1)
    show("--help", found["--help"].seconds, "s", 0.15)
    show_screen(folder / "blank.prefpack", options.pairs, "10,000 items")


def study(folder, options):
    at_100k = {}
    for votes in sorted(options.votes or (1000, 100_000)):
        print(f"\n{votes:,} votes on {votes // 3:,} items")
        (place := folder / str(votes)).mkdir()
        for work, timing in commands.whole_study(place, votes, options.seed):
            budget = STUDY_BUDGETS.get(work) if votes == 100_000 else None
            if votes == 1_000_000 and work in at_100k:
                budget = round(MOST_GROWTH * at_100k[work], 1)
            at_100k |= {work: timing.seconds} if votes == 100_000 else {}
            show(work, timing.seconds, "s", budget)
            show("  its memory", timing.mib, "MiB", MOST_MIB if votes == 1_000_000 else None)
        show_lead(place / "saved.prefpack", has_budgets=votes == 100_000)
        if votes == 100_000:
            rows = place / "votes.parquet"
            commands.timed("export", place / "saved.prefpack", "--format", "votes", "--out", rows)
            peer = commands.timed(rows, program=[sys.executable, "-m", "tests.benchmarks.peer_report"])
            show("The report's main figures by a pandas script", peer.seconds, "s")
        commands.remove(place)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts", nargs="*", metavar="PART", help=f"Of {', '.join(PARTS)}; by default the first two."
    )
    parser.add_argument(
        "--votes", type=int, action="append", help="A study's size; by default 1000 and 100000."
    )
    parser.add_argument("--pairs", type=int, default=500, help="How many pairs to judge on the screen.")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", default="", metavar="REGEX", help="Only the rows whose names match.")
    parser.add_argument("--scratch", type=Path, help="Keep the inputs here, and use those of an earlier run.")
    options = parser.parse_args()
    if options.parts == ["outputs"]:
        with tempfile.TemporaryDirectory() as temporary:
            scratch = (options.scratch or Path(temporary)).resolve()
            outputs.run(both_programs(scratch), scratch, re.compile(options.only).search)
        return
    # An installed prefdesk is compiled, and a checkout may not be.
    compileall.compile_dir(Path(prefdesk.__file__).parent, quiet=1)
    print(f"{'':<52}{'measured':>9} {'':<4}{'budget':>8}")
    for part in options.parts or PARTS[:2]:
        if part in PARTS[2:]:
            import_module(f"tests.benchmarks.{part}").run()
            continue
        with tempfile.TemporaryDirectory() as scratch:
            {"pairs": pairs, "study": study}[part](Path(scratch), options)


main()
