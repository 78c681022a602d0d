"""The judging screen of the release and of the checkout, on the same blinded packs."""

import json
import statistics
from pathlib import Path

from tests.benchmarks import inputs, table
from tests.benchmarks.programs import remove

MOST_MIB, MOST_AGENT_MS = 160, 50
JUDGED = 100_000


def run(programs, options):
    def measure(name, write, pairs, answered=0):
        pack = _blinded(programs[0], options.scratch / name, write, answered)
        script = Path(__file__).with_name("screen.py")
        runs = [
            [json.loads(program.python(script, pack, pairs).stdout) for program in programs]
            for _ in range(options.runs or 3)
        ]
        return {key: [statistics.median(run[at][key] for run in runs) for at in (0, 1)] for key in runs[0][0]}

    if options.only.search(title := "Judging 10,000 pairs"):
        found = measure("pairs", lambda file: inputs.write_pairs(file, 10_000), options.pairs)
        table.heading(title)
        table.ratio("key to next pair, median", *found["key_p50_ms"], "ms", 1)
        table.ratio("key to next pair, 95th percentile", *found["key_p95_ms"], "ms", 1)
        table.ratio("launch to first pair", *found["launch_seconds"], "s", 1)
        table.limit("memory after a tenth of the pairs", *found["memory_early_mib"], "MiB", MOST_MIB)
        table.limit("peak memory", *found["memory_peak_mib"], "MiB", MOST_MIB)
    if options.only.search(title := "Judging agent runs of 100 steps"):
        found = measure("agents", lambda file: inputs.write_agent_runs(file, 40, 100), 39)
        table.heading(title)
        table.limit("key to next pair, 95th percentile", *found["key_p95_ms"], "ms", MOST_AGENT_MS)
        table.limit("peak memory", *found["memory_peak_mib"], "MiB", MOST_MIB)
    if options.only.search(title := f"Judging after {JUDGED:,} judgments"):
        found = measure("judged", lambda file: inputs.write_pairs(file, JUDGED + 20, length=100), 10, JUDGED)
        table.heading(title)
        table.ratio("launch to first pair", *found["launch_seconds"], "s", 1)


def _blinded(release, folder, write, answered):
    if not (pack := folder / "blinded.prefpack").exists():
        remove(folder)
        folder.mkdir()
        release.run("import", write(folder / "items.jsonl"), "--into", project := folder / "study.prefpack")
        release.run("assign", project, "--to", "ana", "--seed", 1, "--out", folder)
        if answered:
            inputs.answer_everything(folder / "ana-round1.prefpack", 1, answered)
        (folder / "ana-round1.prefpack").rename(pack)
    return pack
