import shutil

import pytest

from tests.reporting.studies import build, simulated

PANEL = ["honest"] * 6 + ["left", "inverted", "fast", "paster"]


@pytest.fixture
def pack(tmp_path):
    return tmp_path / "study.prefpack"


@pytest.fixture(scope="session")
def panel():
    return simulated(PANEL, 500, gold=0.12)


@pytest.fixture(scope="session")
def built_panel(tmp_path_factory, panel):
    rows, votes, gold = panel
    path = tmp_path_factory.mktemp("panel") / "study.prefpack"
    build(path, rows, votes, gold=gold)
    return path


@pytest.fixture
def panel_pack(built_panel, tmp_path):
    """A simulated study with four planted faults. Even numbers work for acme, odd ones for zenith."""
    return shutil.copy(built_panel, tmp_path / "panel.prefpack")
