import json
import re

import pytest

from prefdesk.intake.mapping.layouts import layouts
from prefdesk.intake.previews import preview
from prefdesk.records.types import Item, Listing, Message
from prefdesk.study.study import Study
from prefdesk.study.tables.core import tables_of
from tests.support.commands import run
from tests.support.tables import imported, pair, refusal, texts, votes, write


def chat(*said):
    return [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(said)]


def rated(text, rating):
    return {"model": text.upper(), "response": text, "annotations": {"honesty": {"Rating": rating}}}


XY = {"prompt": "p", "response_a": "x", "response_b": "y"}
SIDES = {"prompt": "p", "answer1": "x", "answer2": "y"}
REFERENCE = [("reference", "y")]
ANA = [("ana", "y")]
PICKED = {"from_name": "pick", "value": {"selected": "right"}}
RATINGS = {"helpfulness": 1, "correctness": 2, "coherence": 3, "complexity": 0, "verbosity": 4}
PAIR_12 = {"instruction": "p", "input": "", "response1": "x", "response2": "y"}

# Each is the prompt p with the responses x and y, of which y is preferred.
SHAPES = [
    ("plain", [XY | {"annotator": "ana", "choice": "b"}], ANA),
    ("plain", [XY | {"ana": "b", "ben": "tie", "chen": ""}], [*ANA, ("ben", "tie")]),
    ("plain", [{"prompt": "p", "responses": ["x", "y"], "choice": "b"}], [("person", "y")]),
    ("plain", [{"data": SIDES}], []),
    ("chosen and rejected", [{"prompt": "p", "chosen": "y", "rejected": "x"}], REFERENCE),
    (
        "chosen and rejected",
        [{"prompt": chat("p"), "chosen": chat("p", "y")[1:], "rejected": chat("p", "x")[1:]}],
        REFERENCE,
    ),
    ("chosen and rejected", [{"chosen": chat("p", "y"), "rejected": chat("p", "x")}], REFERENCE),
    (
        "chosen and rejected",
        [{"prompt": "p", "chosen": chat("p", "y"), "rejected": chat("p", "x"), "messages": chat("p", "y")}],
        REFERENCE,
    ),
    (
        "chosen and rejected",
        [{"chosen": "\n\nHuman: p\n\nAssistant: y", "rejected": "\n\nHuman: p\n\nAssistant: x"}],
        REFERENCE,
    ),
    (
        "chosen and rejected",
        [
            {
                "conversations": [{"from": "human", "value": "p"}],
                "chosen": {"from": "gpt", "value": "y"},
                "rejected": {"from": "gpt", "value": "x"},
            }
        ],
        REFERENCE,
    ),
    (
        "OpenAI DPO",
        [
            {
                "input": {"messages": chat("p")},
                "preferred_output": chat("p", "y")[1:],
                "non_preferred_output": chat("p", "x")[1:],
            }
        ],
        REFERENCE,
    ),
    (
        "SHP",
        [{"post_id": "1", "history": "p", "human_ref_A": "x", "human_ref_B": "y", "labels": 0}],
        REFERENCE,
    ),
    (
        "UltraFeedback",
        [{"instruction": "p", "completions": [rated("x", "N/A"), rated("y", "5")]}],
        [("reference", "no verdict")],
    ),
    (
        "HelpSteer2 ratings",
        [{"prompt": "p", "response": text} | RATINGS for text in "xy"],
        [("reference", "no verdict")],
    ),
    (
        "HelpSteer2 ratings by rater",
        [{"prompt": "p", "response": text} | {key: [1, 2] for key in RATINGS} for text in "xy"],
        [("person", "no verdict")] * 2,
    ),
    (
        "HelpSteer2 preferences",
        [
            {
                "prompt": "p",
                "response_1": "x",
                "response_2": "y",
                "preference_strength": 2,
                "all_preferences_unprocessed": [{"strength": 3}, {"strength": -100}],
            }
        ],
        [("person", "skipped"), ("person", "y"), *REFERENCE],
    ),
    (
        "HelpSteer3",
        [
            {
                "context": chat("p"),
                "response1": "x",
                "response2": "y",
                "overall_preference": 1,
                "individual_preference": [{"score": 2, "reasoning": "r"}, {"score": -1, "reasoning": "s"}],
            }
        ],
        [("person", "x"), ("person", "y"), *REFERENCE],
    ),
    (
        "Chatbot Arena",
        [
            {
                "conversation_a": chat("p", "x"),
                "conversation_b": chat("p", "y"),
                "winner": "model_b",
                "judge": "ana",
                "anony": True,
            }
        ],
        ANA,
    ),
    (
        "Arena battles",
        [
            {
                "conversation_a": chat("p", "x", "q", "z"),
                "conversation_b": chat("p", "y", "q", "z"),
                "winner": "model_b",
                "judge": "ana",
                "turn": 1,
            }
        ],
        ANA,
    ),
    (
        "Label Studio",
        [
            {
                "data": SIDES,
                "annotations": [
                    {"completed_by": {"id": 1, "email": "ana"}, "result": [PICKED]},
                    {"completed_by": 2, "was_cancelled": True, "result": []},
                ],
                "predictions": [{"model_version": "judge", "result": [PICKED]}],
            }
        ],
        [*ANA, ("judge", "y")],
    ),
    (
        "Label Studio, flat",
        [SIDES | {"annotation_id": 4, "annotator": "ana", "pick": [{"selected": "right"}]}],
        ANA,
    ),
    (
        "Argilla",
        [
            {
                "_server_id": "s",
                "fields": SIDES,
                "responses": {"pick": [{"value": "answer2", "user_id": "ana"}]},
                "suggestions": {"pick": {"value": "answer1", "agent": "judge"}},
            }
        ],
        [*ANA, ("judge", "x")],
    ),
    (
        "Argilla",
        [
            SIDES
            | {
                "_server_id": "s",
                "pick.responses": [["answer2", "answer1"], ["answer1", "answer2"]],
                "pick.responses.users": ["ana", "ben"],
                "pick.responses.status": ["submitted", "draft"],
            }
        ],
        ANA,
    ),
    (
        "MTurk",
        [
            {"HITId": "h", "WorkerId": who, "AssignmentStatus": status, "Answer.pick": "Option B"}
            | {f"Input.{key}": text for key, text in XY.items()}
            for who, status in (("ana", "Approved"), ("ben", "Rejected"))
        ],
        ANA,
    ),
    (
        "Toloka",
        [
            {
                "ASSIGNMENT:worker_id": "ana",
                "OUTPUT:result": "RIGHT",
                "INPUT:prompt": "p",
                "INPUT:text_left": "x",
                "INPUT:text_right": "y",
            }
        ],
        ANA,
    ),
    (
        "RankGen on MTurk",
        [
            {
                "HITId": "h",
                "WorkerId": "ana",
                "Input.Prefix": "p",
                "Input.First": "x",
                "Input.Second": "y",
                "Answer.utterance": "Text 2. Text 1 drifts.",
            }
        ],
        ANA,
    ),
    (
        "PandaLM",
        [PAIR_12 | {"cmp_key": "m_n", "annotator1": 2, "annotator2": 0}],
        [("annotator1", "y"), ("annotator2", "tie")],
    ),
    (
        "Tülu",
        [
            {
                "instance_index": 0,
                "prompt": "p",
                "completion_a": "x",
                "completion_b": "y",
                "preference": "b-is-better",
                "evaluator": "ana",
            }
        ],
        ANA,
    ),
    ("LLMBar", [{"input": "p", "output_1": "x", "output_2": "y", "label": 2}], REFERENCE),
    (
        "LLMBar judge",
        [
            {
                "input": "p",
                "output_1": "x",
                "output_2": "y",
                "label": 2,
                "results": [{"swap = False": {"winner": "2"}, "swap = True": {"winner": None}}],
            }
        ],
        [("file", "failed"), ("file", "y"), *REFERENCE],
    ),
    (
        "LLMFAO pairs",
        [{"text": "p", "prompt": 3, "result_x": "x", "result_y": "y", "golden": "right"}],
        REFERENCE,
    ),
    (
        "Fine-Grained RLHF",
        [{"question": "p", "prediction 1": "x", "prediction 2": "y", "preference": [2]}],
        [("person", "y")],
    ),
    ("AlpacaEval outputs", [{"instruction": "p", "output": text, "generator": text} for text in "xy"], []),
    (
        "MT-Bench conversations",
        [{"question_id": 1, "model": text, "conversation": chat("p", text)} for text in "xy"],
        [],
    ),
    (
        "Arena-Hard answers",
        [
            {"uid": "u", "ans_id": text, "model": text, "messages": chat("p", {"answer": text})}
            for text in "xy"
        ],
        [],
    ),
]


@pytest.mark.parametrize(("layout", "rows", "expected"), SHAPES, ids=[shape[0] for shape in SHAPES])
def test_a_known_layout_needs_no_options(tmp_path, pack, layout, rows, expected):
    assert imported(pack, write(tmp_path / "file.jsonl", rows))["layout"] == layout
    assert [(prompt, *sorted(responses)) for prompt, *responses in texts(pack)] == [("p", "x", "y")]
    assert votes(pack) == expected
    run("verify", pack)


def test_the_manual_shows_every_layout_by_an_example_that_reads(request, tmp_path):
    manual = (request.config.rootpath / "docs" / "import.md").read_text(encoding="utf-8")
    examples = re.findall(r"^\*\*(.+?)\*\*.*\n\n```(json|csv)\n((?:.+\n)+?)```", manual, re.MULTILINE)
    assert {name for name, _, _ in examples} == {layout.name for layout in layouts()}
    for name, suffix, example in examples:
        (tmp_path / f"example.{suffix}").write_text(example, encoding="utf-8")
        found = preview(tmp_path / f"example.{suffix}")
        assert found.layout == name
        assert not found.refusal or found.kind == "labels"


@pytest.mark.parametrize("spell", [json.dumps, repr])
def test_lists_and_objects_spelled_out_in_cells(tmp_path, pack, spell):
    row = SIDES | {"prompt": spell(chat("o", "n", "p")), "annotation_id": 4, "annotator": "ana"}
    imported(pack, write(tmp_path / "a.csv", [row | {"pick": spell([{"selected": "right"}])}]))
    assert (texts(pack), votes(pack)) == ([("p", "x", "y")], ANA)


def test_single_responses_get_the_rubric_that_fits(tmp_path, pack):
    file = write(tmp_path / "a.jsonl", [{"prompt": "p", "completion": "x", "label": False}])
    assert "rubric thumbs v1" in run("import", file, "--into", pack).stdout
    assert votes(pack) == [("reference", "x is bad")]


def test_an_implicit_prompt_ends_at_the_last_shared_turn_or_word(tmp_path, pack):
    rows = [
        {
            "chosen": "\n\nHuman: p\n\nAssistant: y\n\nAssistant: z",
            "rejected": "\n\nHuman: p\n\nAssistant: yes",
        },
        {"chosen": "The sky is blue.", "rejected": "The sky is black."},
    ]
    imported(pack, write(tmp_path / "a.jsonl", rows))
    assert texts(pack) == [("The sky is", " blue.", " black."), ("p", "y\n\nAssistant: z", "yes")]


def test_system_messages_reasoning_and_tool_calls(tmp_path, pack):
    call = {"name": "weather", "arguments": {"lat": 1.5}}
    parts = [{"type": "reasoning", "value": "Hm."}, {"type": "tool_call", "value": json.dumps(call)}]
    reply = {"choices": [{"message": {"role": "assistant", "content": "Sunny.", "reasoning": "Guess."}}]}
    row = {
        "system": "Be brief.",
        "prompt": "p",
        "tools": [{"name": "weather"}],
        "response_a": parts,
        "response_b": reply,
    }
    imported(pack, write(tmp_path / "a.jsonl", [row]))
    with Study.open(pack) as study:
        (item,) = study.all(Item)
        content = study.content(item)
        first, second = (content.responses[at].messages[0] for at in tables_of(study).listed_order(item))
    assert content.prompt.messages == (Message("system", "Be brief."), Message("user", "p"))
    assert json.loads(content.prompt.tools) == [{"name": "weather"}]
    assert (first.reasoning, json.loads(first.tool_calls)) == (
        "Hm.",
        [{"type": "function", "function": call}],
    )
    assert second == Message("assistant", "Sunny.", reasoning="Guess.")


@pytest.mark.parametrize(
    ("more", "name"),
    [
        (
            {"prompt": [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "u"}}]}]},
            "'image_url'",
        ),
        ({"images": ["cat.png"]}, "'images'"),
        ({"response_a": {"choices": {"body": "x"}}}, "no text, only 'choices'"),
    ],
)
def test_what_is_not_text_is_refused_by_name(tmp_path, pack, more, name):
    assert name in refusal(pack, write(tmp_path / "a.jsonl", [XY | more]))


def test_an_unknown_layout_proposes_a_command_and_map_reaches_nested_fields(tmp_path, pack):
    flat = write(tmp_path / "a.csv", [{"n": "1", "Frage": "so what", "Eins": "this one", "Zwei": "that one"}])
    assert "--map prompt=Frage --map response_a=Eins --map response_b=Zwei" in refusal(pack, flat)
    row = {"ask": {"text": "p"}, "said": [{"t": "x"}, {"t": "y"}], "marks": [{"by": "ana", "v": 2}]}
    maps = "prompt=ask.text response_a=said.0.t response_b=said.1.t choice=marks.*.v annotator=marks.*.by"
    options = [word for each in maps.split() for word in ("--map", each)]
    imported(pack, write(tmp_path / "a.jsonl", [row]), *options, "--values", "1=a,2=b")
    assert (texts(pack), votes(pack)) == ([("p", "x", "y")], ANA)


def test_a_layouts_numbers_do_not_survive_a_mapping_that_moves_its_sides(tmp_path, pack):
    file = write(tmp_path / "a.json", [PAIR_12 | {"cmp_key": "m_n", "annotator1": 2, "annotator2": 2}])
    assert "--values" in refusal(pack, file, "--map", "response_a=response2", "--map", "response_b=response1")


def test_votes_on_one_pair_share_a_listing_that_keeps_the_other_columns(tmp_path, pack):
    rows = [pair(1, annotator=who, choice="a", Topic="law", ticket=n) for n, who in enumerate(["ana", "ben"])]
    assert "ticket" in imported(pack, write(tmp_path / "a.csv", rows))["notes"][0]
    with Study.open(pack) as study:
        assert [listing.slices for listing in study.all(Listing).values()] == [(("topic", "law"),)]


def test_a_dry_run_shows_the_first_items_and_writes_nothing(tmp_path, pack):
    file = write(tmp_path / "a.csv", [pair(1, model_a="big", model_b="small", rater="ana", winner="B")])
    shown = run("import", file, "--into", pack, "--dry-run").stdout
    for expected in ("layout plain", "choice=winner", "b (small): 'B1'", "ana: b is better", "1 added"):
        assert expected in shown
    assert list(tmp_path.iterdir()) == [file]
    imported(pack, write(tmp_path / "b.csv", [pair(2)]))
    before = pack.read_bytes()
    assert imported(pack, file, "--dry-run")["new"] == 1
    assert pack.read_bytes() == before
