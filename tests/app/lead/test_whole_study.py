import csv
import io

import pyarrow.parquet as pq

from prefdesk.study.rubrics import rubric_source
from tests.app.lead.driving import (
    answering,
    button,
    cells,
    drop,
    fill,
    keys,
    named,
    press,
    settle,
    turn,
    words,
)
from tests.support import screen
from tests.support.commands import run
from tests.support.hub import TOKEN

PAIRS, DISPUTED = 12, "question 3?"


def write_csv(path):
    with path.open("w", encoding="utf-8", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["id", "Frage", "eins", "zwei"])
        for n in range(PAIRS):
            texts = f"The right answer {n}.", f"A wrong answer {n}."
            rows.writerow([f"q{n}", f"What about question {n}?", *(texts if n % 2 else texts[::-1])])
    return path


def judge(pack):
    """A simulated annotator, at the keyboard. ben gets one item wrong."""
    window = screen.shown_window(pack)
    for _ in range(len(window.view.work.queue)):
        errs = pack.name.startswith("ben") and DISPUTED in window.view.reader.prompt.latest.toPlainText()
        screen.press(window, "27"[screen.place_of(window, "wrong" if errs else "right")], "Return")
        screen.settle(window)
    screen.press(window, "H")
    delivery = window.finish.handed_in.path
    assert window.close()
    window.deleteLater()
    return delivery


def rows_on(hub, name):
    files = hub.repositories[name].files
    return {
        path: pq.read_table(io.BytesIO(data)).to_pylist()
        for path, data in files.items()
        if path.endswith(".parquet")
    }


def test_a_csv_becomes_the_same_published_rows_as_on_the_command_line(lead, hub, picking, tmp_path):
    source, window, deliveries = write_csv(tmp_path / "pairs.csv"), lead(), []
    picking(source)
    press(window, "New study from a file…")
    assert not button(window, "Import").isEnabled()
    fill(window, Prompt="Frage", Response_A="eins", Response_B="zwei")
    press(window, "Import")

    for number, limit in ((1, "6"), (2, "All")):
        press(window, "Rounds")
        if number == 1:
            press(window, "More")
        fill(window, Annotators="ana, ben", Item_limit=limit, Seed="7")
        assert cells(window, "Loads") == [["ana", "6"], ["ben", "6"]]
        press(window, "Write the files")
        screen.click(button(window, "Dismiss"))
        packs = sorted(window.path.with_name("pairs-packs").glob(f"*-round{number}.prefpack"))
        deliveries.append([judge(pack) for pack in packs])
        window.activateWindow()
        drop(window, *deliveries[-1])
        assert "6 new judgments from ana" in words(window)
        press(window, "Merge")
        if number == 1:
            assert "Not yet judged by anyone: 6 items" in words(window)
            press(window, "Rubric")
            fill(window, Name="revised", Rationale="Not asked")
            press(window, "Save as a new version")
            assert "Saved as revised v2" in words(window)

    press(window, "Start the review")
    view = window.page.case.view
    (right,) = (at for at, pane in enumerate(view.responses.panes) if "right" in pane.toPlainText())
    keys(window, "18"[right], "M", "Return")
    screen.type_text(window, "ben misread it")
    keys(window, "Ctrl+Return")
    assert "Nothing waits for your ruling" in words(window)

    press(window, "Overview")
    press(window, "Prepare the release")
    assert f"{PAIRS} rows" in words(window)
    turn(window, "Publish")
    fill(window, Name_on_the_Hub="lab/window", Licence="MIT")
    assert "window" in named(settle(window), "Name on the Hub").text()
    answering("Publish")
    press(window, "Publish")
    assert "Published as v1" in words(window)

    pack, revised = tmp_path / "terminal.prefpack", tmp_path / "revised.toml"
    text = rubric_source("default").replace('name = "default"', 'name = "revised"')
    revised.write_text(text.replace('rationale = "optional"', 'rationale = "off"'), encoding="utf-8")
    maps = ("--map", "prompt=Frage", "--map", "response_a=eins", "--map", "response_b=zwei")
    assign = ("assign", pack, "--to", "ana,ben", "--seed", 7, "--out", tmp_path / "terminal")
    run("import", source, "--into", pack, *maps)
    run(*assign, "--limit", 6)
    run("merge", *deliveries[0], "--into", pack)
    run("rubric", "add", pack, revised)
    run(*assign)
    run("merge", *deliveries[1], "--into", pack)
    why = ("--cause", "error", "--reason", "ben misread it", "--who", "lead")
    run("adjudicate", pack, "q3", "a", "--strength", 4, *why)
    run("publish", pack, "lab/terminal", "--license", "mit")

    published = rows_on(hub, "lab/window")
    assert published == rows_on(hub, "lab/terminal")
    training = [row for path, rows in published.items() if path.startswith("dpo") for row in rows]
    assert len(training) == PAIRS
    assert all("right" in row["chosen"][0]["content"] for row in training)
    assert [row["decided_by"] for row in training].count("adjudication") == 1
    assert TOKEN.encode() not in window.path.read_bytes()


def test_three_steps_lead_from_launch_to_the_first_pair_of_ones_own_file(lead, tmp_path):
    source = tmp_path / "mine.csv"
    source.write_text("prompt,response_a,response_b\nIs water wet?,Yes.,No.\n", encoding="utf-8")
    window = lead()
    drop(window, source)
    press(window, "Import")
    press(window, "Start judging")
    assert named(window, "Prompt").toPlainText().strip() == "Is water wet?"
    assert {named(window, f"Response {side}").toPlainText().strip() for side in "AB"} == {"Yes.", "No."}
