from prefdesk.app.lead.pages import overview
from prefdesk.study.study import Study
from tests.app.lead.driving import (
    button,
    cells,
    click_row,
    fill,
    keys,
    named,
    press,
    settle,
    words,
)
from tests.app.lead.studies import place_of, stock
from tests.benchmarks.inputs import answer_everything
from tests.support import screen
from tests.support.commands import run


def test_a_figure_and_an_annotator_open_their_items(lead, lab):
    stock(lab)
    lab.vote(lab.item("only chen", "x", "y"), 1, "chen")
    window = lead(lab.pack)
    press(window, "Quality")
    window.page.contents.setCurrentRow(1)
    screen.click(named(settle(window), "Observed agreement"))
    assert [row[0] for row in cells(settle(window), "Items")] == ["s1", "s3"]
    press(window, "Overview")
    screen.click(named(window, "Judgments"))
    click_row(settle(window), "Annotator", [row[0] for row in cells(window, "Annotator")].index("chen"))
    assert [row[1] for row in cells(window, "Items")] == ["only chen"]


def test_judging_here_is_blind_and_ends_in_agreement_with_the_source_and_oneself(lead, lab):
    for n in range(4):
        lab.vote(lab.item(f"prompt {n}", f"good {n}", f"poor {n}"), -1 if n else 1, by="reference")
    window = lead(lab.pack)
    press(window, "Judge here")
    for start, errs_on in (("Judge a new sample", ()), ("Start a second pass", ("prompt 1", "prompt 2"))):
        press(window, start)
        for _ in range(4):
            errs = named(window, "Prompt").toPlainText().strip() in errs_on
            keys(window, "27"[place_of(window, "poor" if errs else "good")], "Return")
        press(window, "See the results" if errs_on else "← Back to the study")
    assert named(window, "Agreement with the source's labels").value.text() == "75%"
    assert named(window, "Self-consistency").value.text() == "50%"
    with Study.open(lab.pack) as study:
        assert study.pack.seal.counts["judgment"] == 12


def test_the_next_step_follows_a_round_out_and_back_and_a_lost_file_is_written_again(
    lead, lab, picking, tmp_path
):
    for n in range(6):
        lab.item(f"prompt {n}", f"good {n}", f"poor {n}")
    window, folder = lead(lab.pack), lab.folder / "study-packs"
    press(window, "Rounds")
    fill(window, Annotators="ana, ben, chen", Overlap="1")
    press(window, "Write the files")
    assert "nothing to issue" in words(window)
    assert not button(window, "Write the files").isEnabled()
    (folder / "ben-round1.prefpack").unlink()
    click_row(window, "Progress", 1)
    press(window, "Write that file again")
    press(window, "Overview")
    assert "6 tasks, from ana, ben, chen" in words(window)
    for seed, pack in enumerate(packs := sorted(folder.iterdir())):
        answer_everything(pack, seed)
    picking(*packs)
    press(window, "Choose deliveries…")
    press(window, "Merge")
    assert "Another vote would help on 6 items" in words(window)
    press(window, "Plan the round")
    assert sum(int(row[1]) for row in cells(window, "Loads")) == 6
    press(window, "Quality")
    fill(window, Report_on=named(window, "Report on").itemText(1))
    picking(tmp_path / "delivery.html")
    press(window, "Save as a web page…")
    assert "Acceptance report" in words(window)
    assert "Acceptance report" in (tmp_path / "delivery.html").read_text(encoding="utf-8")


def test_a_large_study_checks_its_gates_when_asked(lead, lab, monkeypatch):
    monkeypatch.setattr(overview, "MOST_JUDGMENTS_UNASKED", 7)
    stock(lab)
    window = lead(lab.pack)
    assert "Traceable rows" not in words(window)
    press(window, "Check the gates")
    assert "Traceable rows" in words(window)


def test_a_replaced_delivery_is_not_offered_for_a_report(lead, tmp_path):
    pack = tmp_path / "study.prefpack"
    for name, choice, *how in (("first", "a"), ("second", "b", "--replace")):
        votes = tmp_path / f"{name}.csv"
        votes.write_text(
            f"prompt,response_a,response_b,choice,annotator\np,x,y,{choice},ana\n", encoding="utf-8"
        )
        run("import", votes, "--into", pack, "--name", name, *how)
    window = lead(pack)
    press(window, "Quality")
    offered = named(window, "Report on")
    assert [offered.itemText(at) for at in range(offered.count())] == ["The whole study", "Delivery second"]
