"""Makes the pictures of docs/leading.md from the demo's model-written text.

From the top of the checkout: python -m docs.screenshots.leading [FOLDER [FILE...]]
With a folder, every scene goes there in both themes, to be looked over; with files, of a study of those.
"""

import csv
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from prefdesk.app import theme
from prefdesk.app.main import application
from prefdesk.demo.pairs import demo_pairs
from tests.app.lead.driving import click_row, drop, fill, keys, lead_window, press, settle, turn

IN_THE_GUIDE = {
    "welcome": "light",
    "import": "light",
    "overview": "light",
    "items": "light",
    "rubric": "light",
    "rounds": "light",
    "annotators": "dark",
    "review": "light",
    "gates": "dark",
}


def sample_file(path):
    """A spreadsheet whose model-written labels are numbers, so that their meaning has to be chosen."""
    pairs = [pair for pair in demo_pairs() if isinstance(pair.better, str) and isinstance(pair.worse, str)]
    path.parent.mkdir()
    with path.open("w", encoding="utf-8", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["question", "answer 1", "answer 2", "winner", "domain"])
        for at, pair in enumerate(pairs):
            texts = (pair.worse, pair.better) if at % 2 else (pair.better, pair.worse)
            rows.writerow([pair.prompt, *texts, 1 + at % 2, pair.domain])
    return path


def scenes(window, folder, files):
    """Yields the name of each screen once it is showing."""
    yield "welcome"
    if files:
        drop(window, *files)
        press(window, "Skip bad rows")
        yield "import"
        press(window, "Import")
    else:
        drop(window, sample_file(folder / "pilot" / "answers.csv"))
        yield "labels"
        fill(window, **{"“1” means": "A is better", "“2” means": "B is better"})
        yield "import"
        press(window, "Cancel")
        press(window, "Try the demo")
        press(window, "Dismiss")
    yield "overview"
    press(window, "Items")
    yield "items"
    click_row(window, "Items", 2)
    yield "item"
    turn(window, "Lineage")
    yield "lineage"
    press(window, "Rubric")
    yield "rubric"
    for tab in ("Guideline", "Examples", "Consent"):
        turn(window, tab)
        yield tab.lower()
    press(window, "Rounds")
    fill(window, Annotators="ana, ben, chen", Which_items="All, again", Repeats="5")
    yield "rounds"
    press(window, "Quality")
    sections = window.page.contents
    for at in range(sections.count()):
        sections.setCurrentRow(at)
        yield sections.item(at).text().lower().replace(" ", "-")
    press(window, "Review")
    keys(window, "2", "U")
    yield "review"
    keys(window, "Return", *"OK", "Ctrl+Return")
    press(window, "Decisions")
    yield "decisions"
    press(window, "Release")
    for tab in ("Gates", "PII", "Data card", "Publish"):
        turn(window, tab)
        yield tab.lower().replace(" ", "-")
    press(window, "Judge here")
    press(window, "Judge a new sample")
    yield "judging"
    keys(window, *["2", "Return", "7", "Return"] * 3)
    press(window, "← Back to the study")
    yield "pilot"


def main():
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    os.environ.setdefault("QT_SCALE_FACTOR", "2")
    review, files = Path(sys.argv[1]) if sys.argv[1:] else None, [*map(Path, sys.argv[2:])]
    with TemporaryDirectory() as scratch:
        os.environ["HOME"] = os.environ["XDG_CONFIG_HOME"] = os.environ["XDG_DATA_HOME"] = scratch
        application()
        window = lead_window()
        for name in scenes(window, Path(scratch), files):
            # Each change of theme takes a while, so start in the one that is showing.
            both = sorted(("dark", "light"), key=lambda mode: mode != theme.current().mode)
            for mode in both if review else IN_THE_GUIDE.get(name, "").split():
                theme.current().set_mode(mode)
                path = review / f"{name}-{mode}.png" if review else Path("docs/images") / f"lead-{name}.png"
                settle(window).grab().save(str(path))
        window.close()


if __name__ == "__main__":
    main()
