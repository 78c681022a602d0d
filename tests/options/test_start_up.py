import os
import subprocess
import sys

import pytest

HELP = """
import os, sys
from prefdesk.cli.main import main
try:
    main()
finally:
    print({"numpy", "polars"} & set(sys.modules), "_RJEM_MALLOC_CONF" in os.environ)
"""


@pytest.mark.parametrize(("size", "is_frugal"), [(2**20, False), (2**30, True)])
def test_help_loads_nothing_heavy_and_only_a_large_pack_makes_the_allocator_frugal(tmp_path, size, is_frugal):
    with (pack := tmp_path / "study.prefpack").open("wb") as file:
        file.truncate(size)
    environment = {name: value for name, value in os.environ.items() if name != "_RJEM_MALLOC_CONF"}
    command = [sys.executable, "-c", HELP, "report", pack, "--help"]
    said = subprocess.check_output(command, text=True, env=environment)
    assert said.splitlines()[-1] == f"set() {is_frugal}"
