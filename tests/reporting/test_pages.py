from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from PySide6.QtGui import QColor, QImage, QPainter
from PySide6.QtSvg import QSvgRenderer

from prefdesk import stats
from prefdesk.records.verdict import Verdict
from prefdesk.reporting.render import charts
from prefdesk.reporting.render.numbers import decimal, percent
from prefdesk.reporting.report import report_on
from prefdesk.stats import METHODS
from prefdesk.study.study import Study
from tests.reporting.studies import Row, Vote, build, pairs
from tests.support.commands import run, run_json

HOSTILE = '<img src=x onerror="go()">$\\frac$ \x1b[31m{{7*7}} 漢字'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.links += [value for name, value in attrs if name.endswith(("src", "href"))]

    def handle_data(self, data):
        self.text += data


def test_the_page_holds_every_chart_and_loads_nothing(panel_pack, tmp_path):
    run("report", panel_pack, "--html", tmp_path / "report.html")
    page = Page(tmp_path / "report.html")
    assert page.tags.count("svg") == 6
    assert {link[0] for link in page.links} == {"#"}
    assert not {"script", "link", "img", "iframe"} & set(page.tags)


def test_users_text_stays_text(pack, tmp_path):
    rows = [
        Row(f"{HOSTILE} {n}", [f"x{n}", f"y{n}"], (HOSTILE, "plain"), {"domain": HOSTILE[: 9 + n % 2]})
        for n in range(6)
    ]
    votes = [Vote(row, f"{HOSTILE}{n}", (row + n) % 3 - 1) for row in range(6) for n in range(3)]
    build(pack, rows, votes)
    printed = run("report", pack, "--full", "--html", tmp_path / "report.html").stdout
    page = Page(tmp_path / "report.html")
    assert "img" not in page.tags
    assert HOSTILE in page.text
    assert "\x1b" not in printed + run("report", pack, "--items", "all").stdout
    assert "{{7*7}}" in printed


SMALL_STUDIES = {
    "nothing": ([], []),
    "no votes": (pairs(3), []),
    "one vote": (pairs(1), [Vote(0, "ana", 1)]),
    "one annotator": (pairs(30), [Vote(row, "ana", row % 3 - 1) for row in range(30)]),
    "anonymous": (pairs(30), [Vote(row // 2, "", row % 3 - 1) for row in range(60)]),
    "abstentions": (pairs(2), [Vote(row, "ana", Verdict(abstain="unclear")) for row in range(2)]),
    "ties": (pairs(25), [Vote(row, who, 0) for row in range(25) for who in ("ana", "ben", "chen")]),
    "references": (pairs(30), [Vote(row, "", -1, by="reference") for row in range(30)]),
    "empty texts": ([Row("", ["", ""]), Row("", ["", " "])], [Vote(0, "ana", 1), Vote(1, "ana", 1)]),
    "a check alone": ([Row("Q?", ["x"])], [Vote(0, "key", Verdict(good=True), by="check")]),
    "odd times": (
        pairs(2),
        [Vote(row, "ana", 1, more={"time": (2**53 - 1) * (1 - 2 * row)}) for row in range(2)],
    ),
}


@pytest.mark.parametrize("name", SMALL_STUDIES)
def test_a_thin_study_gives_reasons_in_place_of_figures(pack, tmp_path, name):
    rows, votes = SMALL_STUDIES[name]
    build(pack, rows, votes)
    printed = run("report", pack, "--full", "--by", "week", "--html", tmp_path / "report.html").stdout
    assert "nan" not in printed.replace("ana", "")
    assert "Needs attention" in Page(tmp_path / "report.html").text

    def unexplained(part):
        if isinstance(part, dict):
            missing = (
                None in (part.get("value", 0), part.get("kappa", 0), part.get("score", 0))
                and "reason" in part
            )
            return (missing and not part["reason"]) or unexplained(list(part.values()))
        return isinstance(part, list) and any(map(unexplained, part))

    assert not unexplained(run_json("report", pack))
    if votes:
        [delivery] = run_json("report", pack, "--by", "delivery")["slices"]["delivery"] or [None]
        assert delivery is None or run_json("report", pack, "--delivery", delivery["value"])[
            "judgments"
        ] == len(votes)


@pytest.mark.parametrize("colours", [charts.LIGHT, charts.DARK])
def test_qt_draws_the_charts_in_either_theme(qapp, built_panel, colours):
    with Study.open(built_panel) as study:
        report = report_on(study)
    for svg in (
        charts.scale_chart(report.agreement, colours),
        charts.length_chart(report.bias, colours),
        charts.leaderboard_chart(report.leaderboard, colours),
    ):
        assert ElementTree.fromstring(svg).findall(".//{http://www.w3.org/2000/svg}text")
        renderer = QSvgRenderer(svg.encode())
        image = QImage(renderer.defaultSize(), QImage.Format.Format_ARGB32)
        image.fill(0)
        with QPainter(image) as painter:
            renderer.render(painter)
        assert QColor(colours.accent).rgba() in set(image.constBits().cast("I"))


@pytest.mark.parametrize(
    ("share", "text"), [(0, "0%"), (0.001, "<1%"), (0.456, "46%"), (0.999, ">99%"), (1, "100%")]
)
def test_a_share_is_never_rounded_to_none_or_all(share, text):
    assert percent(share) == text


def test_a_small_negative_number_shows_no_sign():
    assert (decimal(-0.001), decimal(-0.25)) == ("0.00", "−0.25")


def test_check_fails_on_a_failed_gate(panel_pack):
    run("set", panel_pack, "min_alpha", "0.9")
    assert "fail" in {gate["status"] for gate in run_json("report", panel_pack, "--check", status=1)["gates"]}
    assert "Gates before training" in run("report", panel_pack, "--check", status=1).stdout
    for name, value in {"min_alpha": "0", "max_side_lean": "0.5", "max_shortcut": "1"}.items():
        run("set", panel_pack, name, value)
    run("report", panel_pack, "--check")


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (("--html", "study.prefpack"), 2, "ends in .html"),
        (("--where", "domain=law"), 2, "goes with --items"),
        (("--items", "all", "--check"), 2, "does not go with"),
        (("--delivery", "acme", "--by", "domain"), 2, "not for the vendor"),
        (("--delivery", "nobody"), 1, "No delivery is called"),
        (("--items", "odd"), 1, "Choose from review, all"),
        (("--items", "all", "--where", "domain=art"), 1, "Its values are code, law, maths"),
    ],
)
def test_a_mistake_gets_one_message(built_panel, words, status, message):
    assert message in run("report", built_panel, *words, status=status).stderr


def test_the_command_offers_every_method():
    assert METHODS == stats.METHODS
