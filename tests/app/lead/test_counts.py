"""The window counts as the commands do, however the items were asked."""

from prefdesk.records.types import Message
from tests.app.lead.driving import cells, fill, named, press, words
from tests.support.commands import run, run_json
from tests.support.rounds import assign, judge, merge


def test_rounds_of_pairs_and_nameless_copies_change_no_count(lead, lab):
    for n in range(8):
        signed = (Message("assistant", f"good {n}", name="model-x"),)
        lab.item(f"prompt {n}", signed, f"poor {n}", f"fair {n}", source_id=f"q{n}")
    run("gold", lab.pack, "q0/1-2", "a")
    run("exclude", lab.pack, "--item", "q1", "--reason", "spam")
    window = lead(lab.pack)
    for limit in (5, 13):
        files = assign(lab.pack, "--to", "ana,ben", "--limit", limit)["files"]
        merge(lab.pack, *map(judge, files.values()))
        counts, report = run_json("info", lab.pack)["counts"], run_json("report", lab.pack)
        assert (counts["items"], counts["usable"]) == (8, 6)
        assert (report["counts"]["items"], report["consensus"]["pairs"]) == (8, 18)
        press(window, "Overview")
        assert named(window, "Usable items").value.text() == "6"
        assert "Of 8 items." in words(window)
        assert "18 usable pairs" in words(window)
        press(window, "Items")
        assert "8 items, 6 usable" in words(window)
        assert [row[0] for row in cells(window, "Items")] == [f"q{n}" for n in range(8)]
        press(window, "Rounds")
        fill(window, Annotators="chen", Which_items="All, again")
        assert "6 of 8 items (18 of 24 pairs)" in words(window)
        press(window, "Quality")
        assert "8 items" in words(window)
        press(window, "Release")
        assert "From 24 pairs" in words(window)
