"""What release 1.0.0 and the checkout print and write when they are given the same pack."""

import csv
import json
import os
import re
import shutil
import sqlite3
from collections import defaultdict
from contextlib import closing
from pathlib import Path

import polars as pl

from tests.benchmarks.programs import remove

PUBLIC = {
    "pandalm": ["pandalm/testset-v1.json"],
    "tulu": ["tulu1/eval_annotations_tulu_1.csv"],
    "mtbench": ["mtbench/conversations_derived.jsonl", "mtbench/human.jsonl"],
    "llmfao": ["llmfao/pairs-crowd.jsonl", "llmfao/crowd-comparisons.csv"],
    "llmbar": ["llmbar/natural_GPT-4_result.json"],
    "rankings": ["shapes/finegrained_rlhf_4way_first30.json"],
    "kto": ["shapes/llamafactory_kto_en_demo_first60.json"],
}
FORMATS = (
    "dpo",
    "reward",
    "kto",
    "ranking",
    "sft",
    "critique",
    "llamafactory",
    "openai",
    "consensus",
    "votes",
)
PACK = "study.prefpack"


def run(programs, options):
    """Print the differences for each study and command whose name, such as "demo export dpo", is chosen."""
    data = os.environ.get("PREFDESK_DATASETS")
    if not data:
        print("PREFDESK_DATASETS names no folder of public data, so only the demo is compared.")
    same = 0
    for study in ["demo", *(PUBLIC if data else ())]:
        folder = options.scratch / "outputs" / study
        files = [Path(data, name).resolve() for name in PUBLIC.get(study, ())]
        if not folder.exists():
            _build(programs[0], folder, files)
        for name, words in _commands(folder / PACK, files).items():
            if options.only.search(f"{study} {name}"):
                lines = _compare(programs, folder / name.replace(" ", "_"), words)
                same += not lines
                if lines:
                    print(f"{study} {name}", *lines, sep="\n    ", flush=True)
    print(f"{same} commands gave the same output, byte for byte or but for what differs from run to run.")


def _build(release, folder, files):
    if files:
        folder.mkdir(parents=True)
        copies = [shutil.copyfile(file, folder / file.name) for file in files]
        release.run("import", *copies, "--into", folder / PACK, "--skip-bad")
    else:
        release.run("demo", folder, "--no-window")
        (folder / "demo.prefpack").rename(folder / PACK)


def _commands(pack, files):
    with closing(sqlite3.connect(pack)) as db:
        (item,) = db.execute("SELECT lower(hex(id)) FROM record WHERE kind = 'item' ORDER BY seq").fetchone()
    sources = [f"../../{file.name}" for file in files] or ["../../demo-pairs.jsonl"]
    lines = {
        name: f"{name} {PACK}" for name in ("info", "verify", "report", "gold", "adjudicate", "undo")
    } | {
        "import": f"import {' '.join(sources)} --into new.prefpack --skip-bad",
        "report --check": f"report {PACK} --check",
        "report --items": f"report {PACK} --items review",
        "trace": f"trace {PACK} {item}",
        "exclude": f"exclude {PACK} --item {item} --reason Compared.",
        "assign": f"assign {PACK} --to ana,ben,chen --again --seed 1 --dry-run",
        "assign --unsettled": f"assign {PACK} --to ana,ben,chen --unsettled --seed 1 --dry-run",
        **{f"export {name}": f"export {PACK} --format {name} --out rows.jsonl" for name in FORMATS},
        "export parquet": f"export {PACK} --out rows.parquet",
        "export csv": f"export {PACK} --format votes --out rows.csv",
        "export folder": f"export {PACK} --out splits",
        "publish": f"publish {PACK} lab/set --license mit --accept-findings --dry-run release",
    }
    return {name: line.split() for name, line in lines.items()}


def _compare(programs, folder, words):
    release, checkout = programs
    remove(folder / "checkout")
    old, new = _outputs(release, folder / "1.0.0", words), _outputs(checkout, folder / "checkout", words)
    found = _differences(old, new)
    # Times, and the ids of records that hold one, also differ between two runs of the release.
    noise = _differences(old, _outputs(release, folder / "1.0.0-again", words)) if found else {}
    keys = defaultdict(list)
    for (kind, file, key), examples in found.items():
        # A file's size and hash only repeat what is said of the file.
        if (kind, file, key) not in noise and not key.endswith((".sha256", ".bytes")):
            example = f" ×{len(examples)} ({examples[0]})" if kind == "changed" else ""
            keys[kind, file].append(key + example)
    return [
        f"{kind:8}{file}: {line}"
        for (kind, file), some in sorted(keys.items())
        for line in (some if kind == "changed" else [", ".join(some)])
    ]


def _outputs(program, folder, words):
    """The files that a command leaves, with what it printed. An earlier run's are used again."""
    if not (folder / "printed.json").exists():
        remove(folder)
        folder.mkdir(parents=True)
        shutil.copyfile(folder.parents[1] / PACK, folder / PACK)
        done = program.run(*words, "--json", cwd=folder, check=False)
        printed = json.loads(done.stdout) if done.stdout else done.stderr.strip().splitlines()[-1]
        remove(folder / PACK)
        text = json.dumps({"status": done.returncode, "json" if done.stdout else "error": printed}, indent=1)
        (folder / "printed.json").write_text(text.replace(str(folder), "."))
    return {str(file.relative_to(folder)): file for file in folder.rglob("*") if file.is_file()}


def _differences(old, new):
    """Examples by (added, removed or changed; the file; the key or column)."""
    found = defaultdict(list)
    for name in sorted(old.keys() | new.keys()):
        if name not in old or name not in new:
            found["added" if name in new else "removed", name, "the file"] = []
        elif old[name].read_bytes() != new[name].read_bytes():
            differing = list(_walk(_content(old[name]), _content(new[name]), ""))
            if not differing and old[name].suffix != ".prefpack":
                differing = [("changed", "only the bytes", "the same values")]
            for kind, key, example in differing:
                found[kind, name, key].append(example)
    return found


def _content(file):
    if file.suffix == ".parquet":
        frame = pl.read_parquet(file)
        return {"types": {name: str(kind) for name, kind in frame.schema.items()}, "rows": frame.to_dicts()}
    if file.suffix == ".prefpack":
        with closing(sqlite3.connect(file)) as db:
            return dict(db.execute("SELECT kind, count(*) FROM record GROUP BY kind"))
    with file.open(encoding="utf-8-sig", errors="replace", newline="") as lines:
        if file.suffix == ".csv":
            return {"rows": list(csv.DictReader(lines))}
        if file.suffix == ".jsonl":
            return {"rows": list(map(json.loads, lines))}
        return json.load(lines) if file.suffix == ".json" else {"lines": set(lines)}


def _walk(old, new, key):
    if isinstance(old, dict) and isinstance(new, dict):
        for name in old | new:
            inner = f"{key}.{re.sub('^[0-9a-f]{32,}$', 'ID', name)}".lstrip(".")
            if name in old and name in new:
                yield from _walk(old[name], new[name], inner)
            else:
                yield "added" if name in new else "removed", inner, ""
    elif isinstance(old, list) and isinstance(new, list):
        if len(old) != len(new):
            yield "changed", f"{key}'s length", f"{len(old)} → {len(new)}"
        else:
            for before, after in zip(old, new, strict=True):
                yield from _walk(before, after, f"{key}[]")
    elif isinstance(old, set):
        for kind, lines in (("removed", old - new), ("added", new - old)):
            yield from ((kind, repr(line.strip()[:60]), "") for line in sorted(lines))
    elif old != new:
        yield "changed", key, f"{old!r:.90} → {new!r:.90}"
