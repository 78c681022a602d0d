"""Asking for files and folders, and naming new ones."""

from itertools import count
from pathlib import Path

from PySide6.QtCore import QStandardPaths
from PySide6.QtWidgets import QFileDialog, QWidget

PACKS = "Packs (*.prefpack)"


def documents() -> Path:
    return Path(QStandardPaths.writableLocation(QStandardPaths.StandardLocation.DocumentsLocation))


def unused_path(folder: Path, stem: str, suffix: str = "") -> Path:
    """The name as it is, or else with the first number that makes it new."""
    names = (folder / f"{stem}{f'-{number}' * (number > 1)}{suffix}" for number in count(1))
    return next(name for name in names if not name.exists())


def pick_files(parent: QWidget, title: str, kinds: str = "") -> list[Path]:
    return [Path(name) for name in QFileDialog.getOpenFileNames(parent, title, "", kinds)[0]]


def pick_new_file(parent: QWidget, title: str, suggested: Path, kinds: str) -> Path | None:
    name = QFileDialog.getSaveFileName(parent, title, str(suggested), kinds)[0]
    return Path(name) if name else None


def pick_folder(parent: QWidget, title: str, start: Path) -> Path | None:
    name = QFileDialog.getExistingDirectory(parent, title, str(start))
    return Path(name) if name else None
