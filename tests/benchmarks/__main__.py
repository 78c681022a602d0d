"""Times the checkout beside release 1.0.0, and prints each figure beside its budget.

The parts `peer` and `kernels` need the `bench` extra. A million votes take 12 GB of scratch space.
"""

import argparse
import re
import tempfile
from importlib import import_module
from pathlib import Path

from tests.benchmarks import commands, judging, outputs
from tests.benchmarks.programs import both_programs

COMPARED = {"study": commands.run, "judging": judging.run, "outputs": outputs.run, "peer": commands.run_peer}
PARTS = (*COMPARED, "kernels", "simulations", "endpoint")


def main():
    parser = argparse.ArgumentParser("python -m tests.benchmarks", description=__doc__)
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help=f"Of {', '.join(PARTS)}; by default the first two.")
    add("--votes", type=int, action="append", help="A study's size (100000); may be repeated.")
    add("--runs", type=int, help="The runs of which the median is taken: 3, or 1 above 100,000 votes.")
    add("--pairs", type=int, default=150, help="How many pairs to judge on the screen in each run.")
    add("--only", type=re.compile, default="", metavar="REGEX", help="Only the rows whose names match.")
    add("--scratch", type=Path, help="Keep the inputs here, and use those of an earlier run.")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"There is no part called {min(unknown)}.")
    with tempfile.TemporaryDirectory() as temporary:
        options.scratch = (options.scratch or Path(temporary)).resolve()
        for part in options.parts or PARTS[:2]:
            if part in COMPARED:
                COMPARED[part](both_programs(options.scratch), options)
            else:
                import_module(f"tests.benchmarks.{part}").run()


main()
