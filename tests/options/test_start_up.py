import os
import subprocess
import sys

HELP = """
import os, sys
from prefdesk.cli.main import main
try:
    main()
finally:
    print({"numpy", "polars"} & set(sys.modules), os.environ["_RJEM_MALLOC_CONF"])
"""


def test_help_loads_nothing_heavy_and_the_allocator_is_set_before_polars_loads():
    environment = {name: value for name, value in os.environ.items() if name != "_RJEM_MALLOC_CONF"}
    said = subprocess.check_output([sys.executable, "-c", HELP, "--help"], text=True, env=environment)
    heavy, allocator = said.splitlines()[-1].split()
    assert heavy == "set()"
    assert "muzzy_decay_ms:0" in allocator
