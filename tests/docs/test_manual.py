"""The manual's commands and programs run, its links lead somewhere, and it leaves no command out."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest
import xlsxwriter

import prefdesk
from prefdesk.cli.main import MODULES
from prefdesk.demo.building import build_demo
from tests.benchmarks.inputs import answer_everything
from tests.docs.reference import ROOT, reference_text
from tests.support.commands import run
from tests.support.endpoint import fair_judge, stand_in
from tests.support.hub import serve

PAGES = [ROOT / "README.md", ROOT / "format" / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TEXTS = {page: page.read_text(encoding="utf-8") for page in PAGES}


def blocks(*languages):
    for page, text in TEXTS.items():
        for number, found in enumerate(
            re.finditer(rf"^```(?:{'|'.join(languages)})\n(.*?)^```", text, re.M | re.S)
        ):
            yield pytest.param(found[1], id=f"{page.stem}-{number}")


def commands_in(block):
    lines = (line.removeprefix("$ ") for line in block.replace("\\\n", " ").splitlines())
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("prefdesk ")]


def write_workbook(path, rows):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    """A folder with each file that the manual speaks of. The study is the demo's, with more pairs."""
    demo, folder = build_demo(tmp_path_factory.mktemp("demo")), tmp_path_factory.mktemp("desk")
    study = shutil.copy(demo.project, folder / "study.prefpack")
    (folder / "returned").mkdir()
    shutil.copy(demo.pack, folder / "returned")
    header = ["id", "prompt", "response_a", "response_b", "domain"]
    pairs = [[f"p{n}", f"What is {n} + {n}?", f"{2 * n}", "Ask ana@example.org", "law"] for n in range(12)]
    (folder / "pairs.csv").write_text("\n".join(map(",".join, [header, *pairs])))
    lines = "\n".join(json.dumps(dict(zip(header, pair, strict=True))) for pair in pairs)
    (folder / "pairs.jsonl").write_text(lines)
    (folder / "prompts.jsonl").write_text('{"prompt": "Name a colour."}')
    (folder / "scores.csv").write_text("id,score_a,score_b\np1,1.3,-0.2\n")
    (folder / "sums.csv").write_text("prompt,answer\nWhat is 1 + 1?,2\nWhat is 2 + 2?,4\n")
    write_workbook(folder / "votes.xlsx", [["id", "Name", "Q1"], ["p1", "dee", 1], ["p2", "dee", 0]])
    write_workbook(folder / "week3.xlsx", [["id", "annotator", "choice"], ["p3", "eli", "a"]])
    (folder / "earlier.csv").write_text(
        "prompt,response_a,response_b,annotator,choice\nHi?,Hello.,No.,ben,a\n"
    )
    run("import", folder / "pairs.csv", folder / "earlier.csv", "--into", study)
    return folder


@pytest.fixture
def at_the_desk(desk, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(desk, tmp_path / "desk"))
    for hub in serve(tmp_path / "hub", monkeypatch):
        hub.add("OWNER/NAME", {"data/train.jsonl": (desk / "pairs.jsonl").read_bytes()}, private=False)
        yield


def model(request):
    if "Verdict" in json.dumps(request.body):
        return fair_judge(request)
    return f"{'it is' if 'lower' in request.text else 'It is'} {request.body.get('seed', 0) % 4 + 1}"


@pytest.mark.parametrize("block", [each for each in blocks("sh", "console") if commands_in(*each.values)])
@pytest.mark.usefixtures("at_the_desk")
def test_the_commands_run(block):
    with stand_in(model) as endpoint:
        for words in commands_in(block):
            if words[0].endswith(".prefpack"):
                # This one opens a window and waits for a person.
                answer_everything(words[0], seed=1)
                continue
            spelled = [word.replace("$URL", endpoint.url) for word in words]
            expanded = [each for word in spelled for each in (Path().glob(word) if "*" in word else [word])]
            assert run(*expanded, input="y\n").stdout


@pytest.mark.parametrize(
    "program",
    [
        each
        for each in blocks("python")
        if "import prefdesk" in each.values[0] or "from prefdesk" in each.values[0]
    ],
)
@pytest.mark.usefixtures("at_the_desk")
def test_the_programs_run(program, capsys):
    exec(program, {})
    assert capsys.readouterr().out


def test_each_name_of_the_api_loads_and_is_documented():
    for name in prefdesk.__all__:
        assert callable(getattr(prefdesk, name))
        assert name in TEXTS[ROOT / "docs" / "python.md"]


def test_the_command_reference_is_current_and_the_manual_shows_each_command():
    assert TEXTS[ROOT / "docs" / "commands.md"] == reference_text()
    prose = "".join(text for page, text in TEXTS.items() if page.name != "commands.md")
    assert [name for name in MODULES if f"prefdesk {name}" not in prose] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_to_files_and_headings(page):
    prose = re.sub(r"^```.*?^```|`[^`\n]*`", "", TEXTS[page], flags=re.M | re.S)
    for target, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        linked = (page.parent / target).resolve() if target else page
        assert linked.exists(), target
        if heading:
            titles = re.findall(r"^#+ (.*)", TEXTS[linked], re.M)
            assert heading in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
