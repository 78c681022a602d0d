import pytest
from PySide6.QtWidgets import QFileDialog

from prefdesk.app import theme
from tests.app.lead.driving import lead_window
from tests.support.hub import serve
from tests.support.lab import Lab


@pytest.fixture
def lead(qapp, tmp_path, monkeypatch):
    """Opens the lead's window, and closes it after the test."""
    monkeypatch.setenv("HOME", str(tmp_path))
    windows = []

    def open_pack(path=None):
        windows.append(lead_window(path))
        return windows[-1]

    yield open_pack
    # A test that fails with an unsaved rubric must not wait for an answer.
    monkeypatch.setattr("prefdesk.app.lead.pages.rubric.confirm", lambda *_: True)
    for window in windows:
        for each in (*window.others, window):
            assert each.close()
            each.deleteLater()
    theme.current().set_mode("system")


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path / "lab")


@pytest.fixture
def hub(tmp_path, monkeypatch):
    yield from serve(tmp_path / "hf", monkeypatch)


@pytest.fixture
def picking(monkeypatch):
    """Stands in for the system's file dialogs: they answer with what this was last given."""

    def pick(*paths):
        names = [str(path) for path in paths]
        monkeypatch.setattr(QFileDialog, "getOpenFileNames", lambda *_: (names, ""))
        monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (names[0], ""))
        monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: names[0])

    return pick
