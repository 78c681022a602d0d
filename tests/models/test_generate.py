"""Prompts become items, conversations go on, and constraints make pairs."""

import json

import pytest

from prefdesk.records.types import Listing
from prefdesk.study.study import Study
from tests.support.commands import run, run_json
from tests.support.endpoint import completion, stand_in, writer

RULING = ("--cause", "error", "--reason", "It is better.", "--who", "ana")
TURNS = [{"question_id": 81, "domain": "maths", "turns": ["First?", "Second?", "Third?"]}]


def texts(messages):
    return [message["content"] for message in messages]


def test_each_response_is_recorded_with_what_made_it(generate, server, pack):
    options = ["--temperature", 0.2, "--temperature", 0.9, "--max-tokens", 50, "--param", "top_p=0.5"]
    generate("--model", "big", "--checkpoint", "step-9", "--template", "chatml", "--seed", 5, *options)
    traced = run_json("trace", pack, "q1")
    (listing,) = traced["listings"]
    settings = [("small", 0.2, 5), ("big", 0.2, 6), ("small", 0.9, 7), ("big", 0.9, 8)]
    for (model, temperature, seed), generator, details, response in zip(
        settings, listing["generators"], listing["details"], traced["responses"], strict=True
    ):
        decoding = {"max_tokens": 50, "temperature": temperature, "top_p": 0.5}
        messages = [{"role": "user", "content": "Question 1?"}]
        assert decoding | {"model": model, "seed": seed, "messages": messages} in [
            r.body for r in server.requests
        ]
        assert texts(response) == [f"{model} {seed} answers Question 1?"]
        assert json.loads(generator["decoding"]) == decoding
        assert [generator[key] for key in ("model", "checkpoint", "template", "seed")] == [
            model,
            "step-9",
            "chatml",
            seed,
        ]
        assert json.loads(details).keys() >= {"finish_reason", "time", "served_by"}
    assert listing["files"][0]["rows"] == [2]
    with Study.open(pack) as study:
        assert not study.pack.drafts()


def test_the_report_shows_the_share_that_is_on_policy(generate, pack):
    generate("--model", "big")
    run("set", pack, "policy", "small")
    assert run_json("report", pack)["policy"]["responses"]["value"] == 0.5


def test_each_model_may_have_its_own_server_and_key(generate, server, monkeypatch):
    monkeypatch.setenv("OTHER_KEY", "made-up-key")
    with stand_in() as other:
        generate("--model", "big", "--endpoint", other.url, "--key-env", "", "--key-env", "OTHER_KEY")
    for each, expected in ((server, ("small", None)), (other, ("big", "Bearer made-up-key"))):
        assert {(r.body["model"], r.headers.get("Authorization")) for r in each.requests} == {expected}


@pytest.mark.parametrize("options", [(), ("--no-seed",)])
def test_a_second_run_changes_nothing_and_more_samples_reuse_the_first(generate, server, pack, options):
    server.answer = lambda request: f"Reply {server.requests.index(request)}"
    generate(*options)
    digest = run_json("info", pack)["digest"]
    assert generate(*options)["already_there"] == 3
    assert (run_json("info", pack)["digest"], len(server.requests)) == (digest, 6)
    assert generate("-n", 3, *options)["spent"]["requests"] == 3


def test_truncated_and_identical_responses_are_noted(generate, server, pack):
    server.answer = lambda request: (
        completion("The same", "length") if "0" in request.text else writer(request)
    )
    made = generate()
    assert (made["truncated"], made["identical"]) == (2, 1)
    flags = [run_json("trace", pack, item)["listings"][0]["slices"]["truncated"] for item in ("q0", "q1")]
    assert flags == ["yes", "no"]


def test_tools_and_reasoning_go_both_ways(generate, server, pack):
    call = {"id": "1", "type": "function", "function": {"name": "add", "arguments": {"x": 0.5}}}
    tools = [{"type": "function", "function": {"name": "add", "parameters": {"maximum": 1.5}}}]
    messages = [
        {"role": "user", "content": "Add."},
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "content": "1", "tool_call_id": "1"},
    ]
    server.answer = lambda request: completion(None, "tool_calls", tool_calls=[call], reasoning_content="Hm.")
    generate("--system", "Be brief.", rows=[{"id": "t", "messages": messages, "tools": tools}])
    sent = server.requests[0].body
    assert (sent["tools"], sent["messages"][0]["content"], sent["messages"][3]) == (
        tools,
        "Be brief.",
        messages[2],
    )
    assert sent["messages"][2]["tool_calls"][0]["function"]["arguments"] == '{"x":0.5}'
    (said,) = run_json("trace", pack, "t")["responses"][0]
    assert (said["reasoning"], json.loads(said["tool_calls"])) == ("Hm.", [call])


def test_repeats_and_a_limit_are_counted(generate):
    made = generate("--limit", 3, rows=[{"prompt": text} for text in ("A?", "B?", "A?", "C?")])
    assert (made["added"], made["left_out"]) == (2, {"repeating an earlier row": 1, "past the limit": 1})


def test_a_dry_run_sends_and_makes_nothing(generate, server, pack):
    assert generate("--dry-run")["spent"]["requests"] == 6
    assert (server.requests, pack.exists()) == ([], False)


@pytest.mark.parametrize("text", ["small 1 answers Question 0?", "Question 0?"])
def test_an_erased_text_is_not_made_again(generate, server, pack, text):
    generate()
    run("redact", pack, "--text", text, "--reason", "private", "--yes")
    assert generate()["left_out"] == {"erased": 1}
    assert len(server.requests) == 6


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-n", 10], "at most 9"),
        (["-n", 1, "--model", "big"], "here 2"),
        (["--param", "n=4"], "sets the request's 'n' itself"),
        (["--constraint", "words=many"], "Write it like words=20..50"),
        (["--constraint", "number=4"], "is an answer key"),
        (["--constraints-from", "rules"], "no column 'rules'"),
        (["--constraints-from", "note"], "row 1, column 'note': 'anything' is no rule"),
        (["--continue"], "study.prefpack"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_sent(server, pack, prompts, options, message):
    file = prompts([{"prompt": "Why?", "note": "anything"}])
    words = ["generate", file, "--into", pack, "--endpoint", server.url, "--model", "small", *options]
    assert message in run(*words, status=1).output
    assert not server.requests


def test_a_script_of_turns_goes_on_from_each_winner(generate, pack):
    generate(rows=TURNS)
    assert generate("--continue", rows=TURNS)["left_out"] == {"with no winner yet": 1}
    for item, winner in (("81", "b"), ("81/turn-2", "a")):
        run("adjudicate", pack, item, winner, *RULING)
        assert generate("--continue", rows=TURNS)["added"] == 1
    first, last = (run_json("trace", pack, item) for item in ("81", "81/turn-3"))
    said = ["First?", "small 2 answers First?", "Second?", "small 1 answers Second?", "Third?"]
    assert (texts(first["prompt"]), texts(last["prompt"])) == (said[:1], said)
    assert last["listings"][0]["slices"] == {"domain": "maths", "truncated": "no", "turn": "3"}
    assert generate("--continue", rows=TURNS)["left_out"] == {"at the end of their turns": 1}
    with Study.open(pack) as study:
        (conversation,) = {listing.conversation for _, listing in study.pack.read(Listing)}
    assert conversation


def test_a_file_of_next_turns_continues_by_id_and_only_once(generate, pack):
    opening = {
        "conversation_id": "chat-7",
        "id": "q",
        "prompt": "First?",
        "licence": "restricted",
        "key": "4",
    }
    generate("-n", 3, rows=[opening])
    rows = [{"id": "q", "prompt": "Why?"}, {"id": "unknown", "prompt": "Why?"}]
    run("check", pack, "--regex", "small 3")
    made = generate("--continue", rows=rows)
    assert (made["added"], made["left_out"]) == (1, {"with no conversation in the pack": 1})
    traced = run_json("trace", pack, "q/turn-2")
    assert texts(traced["prompt"]) == ["First?", "small 3 answers First?", "Why?"]
    assert traced["listings"][0]["slices"] == {"licence": "restricted", "truncated": "no", "turn": "2"}
    run("adjudicate", pack, "q/turn-2", "a", *RULING)
    assert generate("--continue", rows=rows[:1])["left_out"] == {"with this turn already asked": 1}
    with Study.open(pack) as study:
        assert {listing.conversation for _, listing in study.pack.read(Listing)} == {"chat-7"}


def test_constraint_pairs_keep_the_constraint_and_drop_the_unclear(generate, server, pack, dpo):
    replies = {
        "Clean": ("short one", "A Long One"),
        "Disobeyed": ("Still Loud", "Also Loud"),
        "Needless": ("quiet", "quiet anyway"),
        "Cut": (completion("short so f", "length"), "Loud"),
    }
    server.answer = lambda request: replies[request.text.split()[0]]["lower case" not in request.text]
    rows = [{"id": name, "prompt": name, "rules": ["case=lower", "words=..5"]} for name in replies]
    made = generate("--constraints-from", "rules", rows=[*rows, {"prompt": "Free"}])
    assert made["left_out"] == {
        "where the constrained response fails or is cut off": 2,
        "where the other response passes too": 1,
        "with no constraint": 1,
    }
    assert dpo() == [("short one", "A Long One", "check")]
    traced = run_json("trace", pack, "Clean")
    asked = "Clean\n\nWrite in lower case only, with no capital letters. Answer in at most 5 words."
    assert texts(traced["prompt"]) == [asked]
    assert ["constraint_withheld" in details for details in traced["listings"][0]["details"]] == [False, True]
    assert generate("--constraints-from", "rules", rows=rows)["spent"]["requests"] == 0
    assert run_json("info", pack)["counts"]["judgments"] == 1
