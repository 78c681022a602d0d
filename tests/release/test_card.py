import json
import re
from collections import Counter
from html import unescape

import krippendorff
import numpy as np
import pyarrow.parquet as pq
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from msgspec.structs import replace

from prefdesk.records.codec import record_id
from prefdesk.records.types import Generator, Listing, annotator_named
from prefdesk.records.verdict import Verdict
from prefdesk.release.publish.card import literal
from prefdesk.study.decisions.settings import change_setting
from prefdesk.study.rubrics import add_rubric, load_rubric
from prefdesk.study.study import Study
from tests.support.commands import run
from tests.support.hub import load_from, serve
from tests.support.releases import add_items, add_round, make_study

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
ACTIVE = "---\nviewer: false\n{{ 7*7 }} {% raw %} <script>x</script> | **b** [l](http://a.b) `c` $$x$$ =1+1"


@pytest.fixture
def hub(tmp_path, monkeypatch):
    yield from serve(tmp_path / "hf", monkeypatch)


@pytest.fixture(scope="module")
def pack(tmp_path_factory):
    return make_study(tmp_path_factory.mktemp("study") / "study.prefpack")


def card_for(pack, folder, *options):
    run("publish", pack, "lab/prefs", "--license", "mit", "--dry-run", folder, *options)
    return (folder / "README.md").read_text(encoding="utf-8")


def test_the_numbers_equal_a_recount_of_the_files(pack, tmp_path):
    card = card_for(pack, tmp_path)
    dpo, pairs, votes = (pq.read_table(tmp_path / name).to_pylist() for name in ("dpo", "consensus", "votes"))
    counted = [vote for vote in votes if vote["standing"] == "counted"]
    people = [vote for vote in counted if vote["decided_by"] == "people"]
    raw = [vote for vote in people if vote["winner"] and vote["purpose"] != "escalation"]
    shown = [vote for vote in people if vote["winner"] in ("a", "b") and vote["shown"]]
    first = sum("ab"[vote["shown"][0]] == vote["winner"] for vote in shown)
    gaps = [len(row["chosen"][0]["content"]) - len(row["rejected"][0]["content"]) for row in dpo]
    tallies = np.array(
        [
            [sum((v["item"], v["winner"]) == (p["item"], w) for v in raw) for w in ("a", "tie", "b")]
            for p in pairs
        ]
    )
    alpha = krippendorff.alpha(
        value_counts=np.vstack([tallies, tallies[:, ::-1]]), level_of_measurement="nominal"
    )
    expected = [
        f"{len(dpo)} `dpo` rows on {len({row['prompt'][0]['content'] for row in dpo})} prompts",
        *(
            f"| `{p.parent.name}` | {p.stem} | {pq.read_metadata(p).num_rows} |"
            for p in tmp_path.glob("*/*.parquet")
        ),
        *(
            f"| {name} | {value} | {rows} | {rows / len(dpo):.1%} |"
            for name in ("source", "language", "domain")
            for value, rows in Counter(row[name] for row in dpo).items()
        ),
        f"| big | *Not stated.* | {len(dpo)} |",
        f"all {len({vote['item'] for vote in votes})} judged items",
        f"| People | {len({vote['annotator'] for vote in people} - {''})} pseudonyms | {len(people)} |",
        f"| Model judges | judge-7b | {len(counted) - len(people)} |",
        f"excluded by the lead ({sum(vote['standing'] == 'excluded' for vote in votes)})",
        f"{sum(vote['round'] > 0 for vote in people)} of {len(people)} were assigned",
        f"| Anonymous judgments | {sum(not vote['annotator'] for vote in people)} |",
        *(f"{points} points ({n})" for points, n in Counter(vote["scale"] for vote in people).items()),
        f"unclear_prompt ({sum(vote['abstain'] == 'unclear_prompt' for vote in people)})",
        f"| Krippendorff's α | {alpha:.2f} (",
        f"| Votes for the side shown first | {first / len(shown):.1%} (",
        f"| Winners that are longer | {sum(gap > 0 for gap in gaps) / np.count_nonzero(gaps):.1%} (",
        f"| Kept | People | {sum(row['decided_by'] == 'people' for row in dpo)} |",
        f"| Kept | The study's lead | {sum(row['decided_by'] == 'adjudication' for row in dpo)} |",
        *(
            f"| Left out | {why} | {sum(row['winner'] == why for row in pairs)} |"
            for why in ("tie", "undecided")
        ),
    ]
    assert [line for line in expected if line not in card] == []
    parts = ["Policy", "Prompts", "Responses", "Judgments", "Adjudication", "Dataset"]
    assert re.findall(r"^## \d\. (\w+)", card, re.MULTILINE) == parts
    assert [(tmp_path / path).read_text()[:5] for path in re.findall(r"\]\((charts/.+)\)", card)] == [
        "<?xml"
    ] * 2
    assert "| Intended use | *Not stated.* |" in card
    assert "**Simulated" not in card


def test_labels_from_a_model_are_declared(pack, tmp_path):
    assert "**Model-labelled.** A model judge decided 1 of" in card_for(pack, tmp_path, "--labels", "all")


@pytest.mark.parametrize(("name", "method"), [("ana", "simulated"), ("Simulated ana", "")])
def test_simulated_labels_are_declared_also_from_the_pseudonymised_pack(tmp_path, name, method):
    with Study.open_or_create(tmp_path / "study.prefpack") as study:
        add_rubric(study, load_rubric("default"))
        ((item, _),) = add_items(study, [("Why?", "So.", "Thus.")])
        add_round(study, annotator_named(name), [(item, (0, 1), Verdict(strength=1))], method=method)
    first = card_for(tmp_path / "study.prefpack", tmp_path / "first")
    for card in first, card_for(tmp_path / "first/release.prefpack", tmp_path / "second"):
        assert "**Simulated labels.** 1 of 1" in card
        assert "| Kept | Simulated annotators | 1 |" in card
        assert "| People |" not in card


def test_users_text_stays_text(tmp_path, hub):
    with Study.open_or_create(tmp_path / "study.prefpack") as study:
        rubric = load_rubric("default")
        add_rubric(
            study, replace(rubric, name=ACTIVE, priorities=(ACTIVE,), guideline=f"```\n{ACTIVE}\n````")
        )
        ((item, sign),) = add_items(study, [(ACTIVE, "2024-01-02", "NA")], domain=ACTIVE, language=ACTIVE)
        generator = Generator(ACTIVE, decoding=json.dumps(ACTIVE))
        study.add([generator, Listing(item, (0, 1), generators=(record_id(generator),) * 2)])
        add_round(study, annotator_named("ana"), [(item, (0, 1), Verdict(strength=sign))])
        change_setting(study, "policy", ACTIVE)
    asked = "--include", "guideline", "--intended-use", ACTIVE
    run("publish", tmp_path / "study.prefpack", "lab/prefs", "--license", "mit", *asked)
    _, header, body = hub.repositories["lab/prefs"].files["README.md"].decode().split("---\n", 2)
    assert yaml.safe_load(header).keys() == {"pretty_name", "license", "tags", "size_categories", "configs"}
    page = MARKDOWN.render(body)
    assert not re.search("<script|<a |<strong>b|<code>c<|<hr", page)
    assert unescape(page).count(" ".join(ACTIVE.split())) == 7
    assert ACTIVE in unescape(page)
    (row,) = load_from(hub, "lab/prefs", tmp_path / "cache", "consensus")["train"]
    assert (row["prompt"], {row["response_a"], row["response_b"]}) == (ACTIVE, {"2024-01-02", "NA"})


@given(st.text("ab1. \n\\`*_[]()<>&;|#~!:/-=+", min_size=1).filter(str.strip))
def test_a_literal_renders_as_itself(text):
    for source, pattern in [("{}", "<p>([^<>]*)</p>"), ("|h|\n|-|\n| {} |", "<td>([^<>]*)</td>")]:
        found = re.search(pattern, MARKDOWN.render(source.format(literal(text))))
        assert unescape(found[1]) == " ".join(text.split())


@pytest.mark.parametrize(("name", "container"), [("dpo", "jsonl"), ("votes", "jsonl"), ("votes", "csv")])
def test_the_card_lets_datasets_load_other_files_too(tmp_path, hub, name, container):
    with Study.open_or_create(tmp_path / "study.prefpack") as study:
        add_rubric(study, load_rubric("default"))
        ((item, sign),) = add_items(study, [("007", "1e5", "NA")])
        add_round(study, annotator_named("ana"), [(item, (0, 1), Verdict(strength=sign))])
    run("export", tmp_path / "study.prefpack", "--format", name, "--as", container, "--out", tmp_path / "out")
    (row,) = load_from(hub, str(tmp_path / "out"), tmp_path / "cache")["train"]
    assert [text for text in ("007", "1e5", "NA") if repr(text) not in repr(row)] == []
