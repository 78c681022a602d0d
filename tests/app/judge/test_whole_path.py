"""Real windows and real processes: through merge to report and export, and through kills."""

import json
import random
import subprocess
import sys
import time

import pytest

from prefdesk.judging.desk import Desk
from prefdesk.judging.work import Work
from tests.support.assignments import assigned, merge, pairs
from tests.support.commands import run, run_json
from tests.support.screen import press


@pytest.fixture(params=["written here", "real"])
def twenty(request):
    if request.param == "written here":
        return pairs(20)
    source = request.getfixturevalue("datasets_dir") / "pandalm/testset-v1.json"
    rows = {row["instruction"]: row for row in json.loads(source.read_bytes())}.values()
    texts = [(row["instruction"], row["response1"], row["response2"]) for row in rows]
    return [(prompt, a, b) for prompt, a, b in texts if a != b and a and b and True not in (a, b)][:20]


def judged_by_three(opened, folder, items, digit_for):
    lab, *packs = assigned(folder, items, to=("ana", "ben", "chen"), overlap=3)
    for pack in packs:
        window = opened(pack)
        for _ in items:
            left = window.view.responses.panes[0].messages[0].content
            press(window, digit_for(window.view.reader.prompt.latest.messages[0].content, left), "Return")
        press(window, "H")
        merge(lab, window.finish.handed_in.path)
    return lab, run_json("report", lab.pack)["agreement"]


def test_three_who_prefer_the_same_response_agree_wherever_it_is_shown(opened, tmp_path, twenty):
    preferred = {prompt: texts[number % 2] for number, (prompt, *texts) in enumerate(twenty)}
    lab, agreement = judged_by_three(
        opened, tmp_path, twenty, lambda asked, left: 2 if left == preferred[asked] else 7
    )
    assert agreement["alpha"]["value"] == pytest.approx(1)
    assert {row["prompt"]: row[f"response_{row['winner']}"] for row in lab.rows("consensus")} == preferred


def test_three_who_always_press_a_do_not_agree(opened, tmp_path):
    _, agreement = judged_by_three(opened, tmp_path, pairs(20), lambda asked, left: 1)
    assert agreement["alpha"]["value"] < 0.1


ANNOTATOR = """
import sys
from pathlib import Path
from PySide6.QtCore import QTimer
from prefdesk.app.main import application
from tests.support.screen import press, shown_window, type_text

def answer():
    press(window, 2, "Return")
    print(window.view.work.answered, flush=True)

def write():
    type_text(window, "x")
    print(len(window.view.rationale.text()), flush=True)

app = application()
window = shown_window(Path(sys.argv[1]))
timer = QTimer(interval=0 if sys.argv[2] == "answer" else 40)
timer.timeout.connect(globals()[sys.argv[2]])
if sys.argv[2] == "write":
    press(window, 6, "W")
timer.start()
app.exec()
"""


def killed(request, pack, doing, lines, delay=0.0):
    """The last number that the app printed before it was killed."""
    command = [sys.executable, "-c", ANNOTATOR, pack, doing]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=request.config.rootpath) as app:
        said = [app.stdout.readline() for _ in range(lines)]
        time.sleep(delay)
        app.kill()
        return int([*said, *app.stdout][-1])


def test_a_kill_loses_no_saved_judgment(request, tmp_path):
    lab, pack = assigned(tmp_path, pairs(300))
    for delay in random.Random(1).choices(range(30), k=5):
        acknowledged = killed(request, pack, "answer", 3, delay / 1000)
        run("verify", pack)
        with Desk(pack) as desk:
            work = Work(desk)
            assert work.answered - acknowledged in (0, 1)
            assert work.position == work.answered
    merge(lab, pack)
    assert len(lab.rows("votes")) == work.answered


def test_a_kill_during_steady_typing_loses_under_a_second_of_the_draft(request, tmp_path, opened):
    _, pack = assigned(tmp_path, pairs(2))
    typed = killed(request, pack, "write", 40)
    view = opened(pack).view
    assert view.bar.buttons[5].isChecked()
    assert typed - len(view.rationale.text()) < 1000 / 40


LIGHT = """
import sys
sys.addaudithook(lambda event, _: print(event) if event.startswith("socket.") else None)
from PySide6.QtCore import QTimer
from prefdesk.app.main import application
from prefdesk.cli.main import main
from tests.support.screen import press, settle

def judge():
    try:
        (window,) = [each for each in app.topLevelWidgets() if each.isVisible()]
        settle(window)
        press(window, "D", "F1", 1, "Return", "H")
        window.close()
        heavy = {"numpy", "scipy", "polars", "pyarrow", "PySide6.QtNetwork", "prefdesk.study.tables"}
        print(window.finish.handed_in.path.exists(), heavy & set(sys.modules), flush=True)
    finally:
        app.exit()

app = application()
QTimer.singleShot(0, judge)
main()
"""


def test_judging_opens_no_socket_and_loads_nothing_heavy(request, tmp_path):
    _, pack = assigned(tmp_path, [("Why?", "$x^2$ ![a](picture.png)", "```python\nx = 1\n```")])
    command = [sys.executable, "-c", LIGHT, pack]
    assert subprocess.check_output(command, text=True, cwd=request.config.rootpath) == "True set()\n"
