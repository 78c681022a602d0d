import sqlite_utils
from PySide6.QtGui import QTextDocument

from prefdesk.app.lead.widgets.card import CardView, card_html
from tests.app.lead.driving import (
    answering,
    button,
    cells,
    fill,
    press,
    turn,
    words,
)
from tests.app.lead.studies import rulings, stock
from tests.support.commands import run
from tests.support.hub import TOKEN
from tests.support.lab import read_jsonl


def test_a_release_counts_live_and_exports_the_command_lines_rows(lead, lab, picking, tmp_path):
    stock(lab, 6)
    lab.vote(lab.item("one vote", "x", "y"), 1)
    window = lead(lab.pack)
    press(window, "Release")
    assert window.page.rows.text() == "4 rows"
    fill(window, Minimum_votes="2")
    assert window.page.rows.text() == "3 rows"
    picking(tmp_path / "rows.jsonl")
    press(window, "Export one file…")
    assert read_jsonl(tmp_path / "rows.jsonl") == lab.rows("dpo", "--min-votes", "2")
    picking(tmp_path / "folder")
    press(window, "Export a folder…")
    run("verify", tmp_path / "folder")
    fill(window, Minimum_votes="3")
    assert not button(window, "Export one file…").isEnabled()


def test_a_database_is_exported_as_one_file_only(lead, lab, picking, tmp_path):
    stock(lab, 6)
    window = lead(lab.pack)
    press(window, "Release")
    fill(window, Format="SQLite database")
    assert not button(window, "Export a folder…").isEnabled()
    assert not button(window, "Publish…").isEnabled()
    assert "From 6 items" in words(window).splitlines()
    picking(tmp_path / "study")
    press(window, "Export one file…")
    database = sqlite_utils.Database(tmp_path / "study.db")
    assert (database["items"].count, database["votes"].count) == (6, 12)
    database.close()


def test_a_finding_holds_back_a_public_release_and_its_erasure_asks_first(lead, lab, hub, monkeypatch):
    stock(lab)
    lab.vote(lab.item("Write to ana.lima@clinic-mail.org", "x", "y"), 1)
    monkeypatch.delenv("HF_TOKEN")
    monkeypatch.setattr("huggingface_hub.constants.HF_STORED_TOKENS_PATH", str(lab.folder / "tokens"))
    window, heard = lead(lab.pack), []
    press(window, "Release")
    turn(window, "Publish")
    fill(window, Name_on_the_Hub="lab/public", Licence="MIT")
    press(window, "Public")
    press(window, "Publish")
    assert "press “Sign in”" in words(window)
    answering("Sign in", Token=TOKEN)
    press(window, "Sign in…")
    answering("Publish")
    press(window, "Publish")
    assert "may be PII or a key" in words(window)
    assert not hub.repositories
    turn(window, "PII")
    for answer, is_there in (("Cancel", True), ("Erase for good", False)):
        answering(answer, heard)
        press(window, "Erase it…")
        assert bool(cells(window, "Findings")) == is_there != bool(rulings(lab).erased)
    assert "cannot be undone" in heard[0]
    assert TOKEN.encode() not in lab.pack.read_bytes()


def test_the_card_preview_loads_only_its_own_charts(qapp, tmp_path):
    view, picture = CardView(), tmp_path / "secret.png"
    view.grab().save(str(picture))
    svg = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 20 10"/>'
    html = card_html(f"---\na: b\n---\n<b>x</b> [y](http://127.0.0.1/) ![]({picture}) ![](chart.svg)")
    view.show_card(html, {"chart.svg": svg})
    assert view.toPlainText().startswith("<b>x</b> y")
    assert "href" not in view.toHtml()
    loaded = [
        view.document().resource(QTextDocument.ImageResource, name) for name in (str(picture), "chart.svg")
    ]
    assert [image.isNull() for image in loaded] == [True, False]


def test_a_release_gets_a_folder_of_its_own_where_other_files_lie(lead, lab, picking):
    stock(lab)
    window = lead(lab.pack)
    press(window, "Release")
    before = set(lab.folder.iterdir())
    picking(lab.folder)
    for _ in range(2):
        press(window, "Export a folder…")
    made = sorted(set(lab.folder.iterdir()) - before)
    assert [folder.name for folder in made] == ["study-dpo", "study-dpo-2"]
    run("verify", made[0])
