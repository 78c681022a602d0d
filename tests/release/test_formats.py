import csv
import json

import pyarrow.parquet as pq
import pytest

from prefdesk.records.types import Message, Span
from prefdesk.records.verdict import Verdict
from prefdesk.release.formats.catalog import FORMATS
from tests.support.commands import run, run_json
from tests.support.lab import Lab, read_jsonl, said, turns

TOOLS = '[{"type":"function","function":{"name":"tide","parameters":{"type":"object"}}}]'
CALL = '[{"id":"c1","type":"function","function":{"name":"tide","arguments":"{\\"port\\": \\"Brest\\"}"}}]'
AWKWARD = [
    "2024-01-02",
    "007",
    "",
    " a\r\nb\u2028c\x00 ",
    "{{ 7*7 }}: [no",
    "<b>😀</b>",
    "null",
    "=1+1",
    "'q",
]


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path, "helpsteer")


def with_every_form(lab, tools=False):
    for number, text in enumerate(AWKWARD):
        item = lab.item(f"{text} {number}", text, f"other {number}", slices={"domain": text})
        note = {"rationale": text or "none", "rewrite": f"{text}!", "rewritten": lab.order[item][0]}
        lab.vote(item, -2, note=note, ratings=({"helpfulness": 4}, {"helpfulness": 0}), shown=(1, 0))
    lab.vote(lab.item("Rank these.", "x", "y", "z"), Verdict(ranks=(2, 1, 2)))
    lab.vote(lab.item(turns("Hello", "Hi", "And?"), "Fine"), Verdict(good=True))
    if tools:
        calling = (Message("assistant", "", reasoning="Look it up.", tool_calls=CALL),)
        lab.vote(lab.item("When is high tide?", calling, "At noon.", tools=TOOLS), -3)
    return lab


def test_dpo_and_reward_name_the_winner_wherever_it_was_listed(lab):
    lab.pair("First?", -3, -3, -3)
    lab.pair("Second?", 1, 2, -1, first="poor", second="good")
    rows = {said(row["prompt"]): row for row in lab.rows("reward")}
    assert [(said(row["chosen"]), said(row["rejected"])) for row in rows.values()] == [("good", "poor")] * 2
    assert (rows["First?"]["margin"], rows["First?"]["votes"], rows["First?"]["agreement"]) == (1.0, 3, 1.0)
    assert (rows["Second?"]["margin"], rows["Second?"]["agreement"]) == (0.2222, 0.6667)
    assert rows["First?"]["chosen"] == [{"role": "assistant", "content": "good"}]
    assert rows["First?"]["confidence"] > rows["Second?"]["confidence"]
    assert not {"margin", "label", "messages", "completion"} & lab.rows("dpo")[0].keys()


def test_bare_rows_hold_only_what_the_trainer_reads(lab):
    lab.pair("Why?", slices={"domain": "law"})
    assert lab.rows("dpo", "--bare", "--strings") == [
        {"prompt": "Why?", "chosen": "good", "rejected": "poor"}
    ]


def test_strings_of_a_conversation_join_into_one_transcript(lab):
    lab.pair(turns("Hello", "Hi", "Why?"), second=(Message("assistant", "No."), Message("assistant", "Yes.")))
    (row,), result = lab.export("dpo", "--strings")
    assert any("transcripts" in note for note in result["notes"])
    assert (
        row["prompt"] + row["chosen"] == "\n\nHuman: Hello\n\nAssistant: Hi\n\nHuman: Why?\n\nAssistant: good"
    )
    assert row["rejected"] == " No.\n\nAssistant: Yes."


def test_tool_calls_take_each_trainers_shape(lab):
    with_every_form(lab, tools=True)
    (dpo,) = [row for row in lab.rows("dpo") if json.loads(row["tools"])]
    assert dpo["tools"] == TOOLS
    assert dpo["chosen"][0]["tool_calls"][0]["function"]["arguments"] == {"port": "Brest"}
    assert dpo["chosen"][0]["reasoning_content"] == "Look it up."
    (openai,) = [row for row in lab.rows("openai") if "tools" in row["input"]]
    assert openai["input"] == {"messages": dpo["prompt"], "tools": json.loads(TOOLS)}
    assert json.loads(openai["preferred_output"][0]["tool_calls"][0]["function"]["arguments"]) == {
        "port": "Brest"
    }
    assert openai["non_preferred_output"] == [{"role": "assistant", "content": "At noon."}]
    (factory,) = [row for row in lab.rows("llamafactory") if row["tools"]]
    assert factory["chosen"]["from"] == "function_call"
    assert factory["chosen"]["value"].endswith('{"name":"tide","arguments":{"port":"Brest"}}')
    assert (
        lab.export("dpo", "--strings")[1]["counts"]["left_out"][
            "tools or reasoning, which strings cannot hold"
        ]
        == 1
    )


def test_llamafactory_comes_with_its_entry_and_leaves_out_what_it_cannot_read(lab):
    lab.pair((Message("system", "Be brief."), *turns("Hello", "Hi", "Why?")))
    lab.pair((Message("user", "One"), Message("user", "Two")))
    out = lab.folder / "out"
    counts = run_json("export", lab.pack, "--format", "llamafactory", "--out", out, "--split", "100")[
        "counts"
    ]
    assert counts["left_out"] == {"the turns do not alternate, as LLaMA-Factory requires": 1}
    entry = json.loads((out / "llamafactory/dataset_info.json").read_text())["train"]
    (row,) = read_jsonl(out / "llamafactory" / entry["file_name"])
    assert (entry["formatting"], entry["ranking"]) == ("sharegpt", True)
    assert {name: row[column] for name, column in entry["columns"].items()} == {
        "messages": [
            {"from": "human", "value": "Hello"},
            {"from": "gpt", "value": "Hi"},
            {"from": "human", "value": "Why?"},
        ],
        "chosen": {"from": "gpt", "value": "good"},
        "rejected": {"from": "gpt", "value": "poor"},
        "system": "Be brief.",
    }


def test_kto_takes_thumbs_and_ratings_but_never_a_win(lab):
    lab.pair("Only compared")
    lab.vote(lab.item("Thumbs", "up"), Verdict(good=True))
    split = lab.item("Thumbs", "split")
    lab.vote(split, Verdict(good=True))
    lab.vote(split, Verdict(good=False), "ben")
    ratings = [{"helpfulness": value, "verbosity": 4 - value} for value in (1, 0, 2, 4)]
    lab.vote(lab.item("Rated", "weak", "worse", "middling", "fine"), Verdict(), ratings=ratings)
    rows, result = lab.export("kto")
    labels = {said(row["completion"]): row["label"] for row in rows}
    assert labels == {"up": True, "weak": False, "worse": False, "fine": True}
    assert result["counts"]["left_out"] == {
        "no thumbs or rating": 2,
        "rated neither good nor bad": 1,
        "undecided": 1,
    }
    by_verbosity = lab.rows("kto", "--rating", "verbosity", "--good-from", "100%")
    assert {said(row["completion"]) for row in by_verbosity if row["label"]} == {"up", "worse"}


def test_ranking_keeps_an_items_pairs_in_one_row(lab):
    lab.vote(lab.item("Rank", "third", "first", "also third", "second"), Verdict(ranks=(3, 1, 3, 2)))
    (row,), result = lab.export("ranking")
    assert [said(each) for each in row["responses"]][:2] == ["first", "second"]
    assert row["ranks"] == [1, 2, 3, 3]
    assert [(pair["chosen"], pair["rejected"]) for pair in row["pairs"]] == [
        (0, 1),
        (0, 2),
        (0, 3),
        (1, 2),
        (1, 3),
    ]
    assert result["counts"]["left_out"] == {"tie": 1}


def test_pairs_that_were_cut_from_an_item_replace_its_reference_pair_by_pair(lab):
    whole = lab.item("Rank", "c", "a", "b")
    lab.vote(whole, Verdict(ranks=(1, 2, 3)), by="reference")
    for better, worse in ("ab", "bc"):
        lab.pair("Rank", first=better, second=worse, parent=whole)
    deciders = {said(row["chosen"]) + said(row["rejected"]): row["decided_by"] for row in lab.rows()}
    assert deciders == {"ab": "people", "bc": "people", "ca": "reference"}
    lab.pair("Rank", first="a", second="c", parent=whole)
    (row,) = lab.rows("ranking")
    assert (row["item"], [said(each) for each in row["responses"]], row["ranks"]) == (
        whole,
        [*"abc"],
        [1, 2, 3],
    )


def test_sft_holds_rewrites_and_critique_the_sides_that_the_annotator_saw(lab):
    item = lab.item("Why?", "😀 good\r\nenough", "poor")
    good = lab.order[item][0]
    note = {"rationale": "B is right.", "rewrite": "better still", "rewritten": good}
    lab.vote(item, -2, note=note, shown=(1, 0), spans=(Span(good, 8, 14, True, "Key"),))
    lab.vote(item, -1, "ben")
    assert [said(row["completion"]) for row in lab.rows("sft")] == ["better still"]
    (row,) = lab.rows("critique")
    assert (said(row["responses"][0]), row["strength"], row["rationale"]) == ("poor", 2, "B is right.")
    assert [(span["response"], span["text"]) for span in row["spans"]] == [(1, "enough")]


def test_consensus_is_as_listed_and_keeps_ties_and_undecided_apart(lab):
    for prompt, strengths in {"a": (-1, -2), "b": (2,), "tie": (0, 0), "undecided": (-1, 1)}.items():
        lab.pair(prompt, *strengths)
    lab.pair(turns("Hello", "Hi", "a"))
    rows = lab.rows("consensus")
    assert {(row["response_a"], row["response_b"]) for row in rows} == {("good", "poor")}
    plain = [row for row in rows if isinstance(row["prompt"], str)]
    assert len(plain) == 4
    assert all(row["winner"] == row["prompt"] for row in plain)
    assert {row["winner"]: row["strength"] for row in plain} == {
        "a": -0.5,
        "b": 0.6667,
        "tie": 0,
        "undecided": 0,
    }


@pytest.mark.parametrize("texts", [("one", "two"), ("two", "one")])
def test_votes_carry_all_of_a_judgment_as_listed(lab, texts):
    item = lab.item("Why?", *texts)
    first = lab.vote(item, 1, points=8)
    marks = {
        "checked": (("padded",), ()),
        "ratings": ({"helpfulness": 4}, {"helpfulness": 1}),
        "confidence": 2,
        "shown": (1, 0),
        "read_to_end": (True, False),
    }
    note = {"rationale": "Because.", "rewrite": "three", "rewritten": lab.order[item][0]}
    span = Span(lab.order[item][1], 1, 3, False, "Wrong")
    lab.vote(item, -4, points=8, supersedes=first, note=note, spans=(span,), active_ms=1500, **marks)
    rows = {row["standing"]: row for row in lab.rows("votes", "--include", "rationales,rewrites")}
    expected = (
        json.loads(json.dumps(marks)) | note | {"rewritten": 0, "winner": "a", "strength": -4, "scale": 8}
    )
    expected |= {"response_a": texts[0], "seconds": 1.5, "decided_by": "people"}
    assert {name: rows["counted"][name] for name in expected} == expected
    assert [(each["response"], each["text"]) for each in rows["counted"]["spans"]] == [(1, texts[1][1:])]
    assert rows["revised"]["winner"] == "b"
    (row,) = lab.rows("votes", "--counted-only")
    assert not {"rationale", "rewrite"} & row.keys()


@pytest.mark.parametrize(
    ("responses", "verdict", "cells", "votes"),
    [
        ("xyz", Verdict(ranks=(2, 1, 2)), {"ranks": [2, 1, 2]}, ["xyb", "xztie", "yza"]),
        ("xyz", Verdict(best=2), {"best": 2}, ["xzb", "yzb"]),
        ("xy", Verdict(strength=0, both_bad=True), {"both_bad": True}, ["xytie"]),
        ("xy", Verdict(abstain="unclear"), {"abstain": "unclear", "strength": None}, ["xy"]),
        ("xyz", Verdict(abstain="unclear"), {"abstain": "unclear", "a": None}, [""]),
        ("x", Verdict(good=False), {"good": False, "b": None}, ["x"]),
    ],
)
def test_votes_tie_the_pairs_that_a_verdict_implies_to_their_judgment(lab, responses, verdict, cells, votes):
    lab.vote(lab.item("Why?", *responses), verdict)
    rows = lab.rows("votes")
    assert [(row["response_a"] or "") + (row["response_b"] or "") + row["winner"] for row in rows] == votes
    assert len({row["judgment"] for row in rows}) == 1
    assert all(row[name] == value for row in rows for name, value in cells.items())


@pytest.mark.parametrize("name", FORMATS)
def test_every_file_is_the_same_to_the_byte_from_a_pack_built_in_another_order(tmp_path, name):
    one, other = (with_every_form(Lab(tmp_path / each, "helpsteer"), tools=True) for each in "ab")
    other._waiting.reverse()
    for container in FORMATS[name].containers:
        for lab in (one, other):
            run("export", lab.pack, "--format", name, "--out", lab.folder / f"rows.{container}")
        assert (one.folder / f"rows.{container}").read_bytes() == (
            other.folder / f"rows.{container}"
        ).read_bytes()


@pytest.mark.filterwarnings("ignore::ResourceWarning")
@pytest.mark.parametrize("tools", [False, True])
def test_datasets_reads_from_parquet_the_rows_that_json_lines_holds(lab, tools):
    import datasets

    with_every_form(lab, tools)
    for name in (name for name, format in FORMATS.items() if "parquet" in format.containers):
        path = lab.folder / f"{name}.parquet"
        run("export", lab.pack, "--format", name, "--out", path)
        loaded, rows = list(datasets.Dataset(pq.read_table(path))), lab.rows(name)
        for row in rows if name in ("consensus", "votes") else ():
            # Parquet has one type per column, so a column with any conversation holds only conversations.
            for column, role in {
                "prompt": "user",
                "response_a": "assistant",
                "response_b": "assistant",
            }.items():
                if isinstance(row[column], str) and isinstance(loaded[rows.index(row)][column], list):
                    row[column] = [{"role": role, "content": row[column]}]
        assert loaded == rows


def test_no_column_in_a_folder_mixes_strings_and_messages(lab):
    found, _ = with_every_form(lab).splits("votes")
    rows = [row for some in found.values() for row in some]
    assert [{type(row[name]) for row in rows} for name in ("prompt", "response_a")] == [{list}, {str}]


def test_a_spreadsheet_runs_no_cell_of_a_csv(lab):
    texts = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "'=1", 'plain, "quoted"\r\n中文']
    for text in texts:
        lab.pair(text, first=text, slices={"domain": text})
    run("export", lab.pack, "--format", "consensus", "--out", lab.folder / "rows.csv")
    with (lab.folder / "rows.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    for column in ("prompt", "response_a", "domain"):
        assert not any(row[column].startswith(tuple("=+-@\t")) for row in rows)
        assert sorted(row[column].removeprefix("'") for row in rows) == sorted(texts)
    assert {row["strength"] for row in rows} == {"-0.6667"}
