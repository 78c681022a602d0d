import json
import random
from itertools import combinations

import pytest

from prefdesk.records.types import Message
from prefdesk.release.select.near_duplicates import letters_of, similar_groups
from tests.support.lab import Lab, said, turns

LATIN = "abcdefghijklmnopqrstuvwxyz"
HAN = "".join(map(chr, range(0x4E00, 0x5600)))


def prose(rng, words=30, letters=LATIN):
    if letters is HAN:
        return "".join(rng.choices(HAN, k=words * 2))
    return " ".join("".join(rng.choices(letters, k=rng.randint(3, 8))) for _ in range(words))


def filled(lab, seed, count=100, **listing):
    rng = random.Random(seed)
    return [lab.pair(prose(rng), **listing) for _ in range(count)]


def split_of(lab, *options, format="dpo"):
    return {row["item"]: split for split, rows in lab.splits(format, *options)[0].items() for row in rows}


def runs(text, size):
    letters = "".join(filter(str.isalnum, text.lower()))
    return {letters[at : at + size] for at in range(max(len(letters) - size + 1, 1))}


def jaccard(one, other):
    return len(one & other) / len(one | other)


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path)


@pytest.mark.parametrize(
    ("one", "other", "alike"),
    [
        ("What is the capital of France?", "what is the  capital of france", True),
        ("What is the capital of France?", "Please, what is the capital of France?", True),
        ("请用简单的语言解释一下为什么海水是咸的。", "请用简单的语言解释为什么海水是咸的？", True),
        ("ＡＢＣ　１２３", "abc 123", True),
        ("Почему морская вода солёная, а речная нет?", "ПОЧЕМУ МОРСКАЯ ВОДА СОЛЁНАЯ, А РЕЧНАЯ НЕТ", True),
        ("", "", True),
        ("Hi", "Yo", False),
        ("😀", "😢", False),
        ("Write a poem about the sea.", "Write a function that sorts a list.", False),
        ("请解释为什么海水是咸的。", "请写一首关于秋天的诗。", False),
    ],
)
def test_near_duplicates_in_any_script(one, other, alike):
    assert similar_groups(map(letters_of, [one, other])).tolist() == [0, 0 if alike else 1]


@pytest.mark.parametrize("letters", [LATIN, HAN], ids=["latin", "han"])
@pytest.mark.parametrize("words", [12, 200])
def test_edited_copies_are_found_among_texts_that_share_a_template(letters, words):
    rng = random.Random(words)
    template = prose(rng, words // 2, letters)
    texts = [template + prose(rng, words, letters) for _ in range(600)]
    edited = [
        text[: (at := rng.randrange(len(text)))] + letters[0] + text[at + words // 10 :] for text in texts
    ]
    assert similar_groups(map(letters_of, texts + edited)).tolist() == [*range(600)] * 2


def test_conversations_prompts_and_near_duplicates_stay_together(lab):
    rng = random.Random(1)
    system = Message("system", prose(rng, 200))
    families = []
    for number in range(60):
        text = prose(rng)
        families.append(
            [
                lab.pair((system, *turns(text)), conversation=str(number)),
                lab.pair(text, first="another"),
                lab.pair(f"Tell me: {text.upper()}"),
                lab.pair(turns(text, prose(rng, 100), prose(rng, 100))),
                lab.pair(prose(rng), conversation=str(number)),
            ]
        )
    placed = split_of(lab, "--split", "50/25/25")
    splits = [{placed[item] for item in family} for family in families]
    assert {len(each) for each in splits} == {1}
    assert all(splits.count({name}) > 7 for name in ("train", "validation", "test"))


def test_formats_filters_and_copies_of_a_pack_agree_on_the_splits(lab, tmp_path):
    copy = Lab(tmp_path / "copy")
    for each in (lab, copy):
        filled(each, 1, slices={"domain": "law"})
        filled(each, 2)
    assert split_of(copy, "--where", "domain=law", format="votes").items() < split_of(lab).items()


def test_no_released_item_moves_until_the_splits_are_drawn_afresh(lab):
    filled(lab, 1)
    first = split_of(lab, "--split", "60/20/20")
    rng = random.Random(1)
    echoes = [lab.pair(f"{prose(rng)}, thanks") for _ in range(100)]
    filled(lab, 2)
    second = split_of(lab, "--seed", 5)
    assert first.items() < second.items()
    assert [second[echo] for echo in echoes] == [first[item] for item in filled(lab, 1)]
    afresh = split_of(lab, "--seed", 5, "--resplit")
    assert afresh != second
    assert split_of(lab) == afresh


def test_a_prompt_that_ties_two_released_splits_together_stays_out(lab):
    rng = random.Random(3)
    texts = {lab.pair(text, conversation=str(n)): (text, str(n)) for n in range(20) if (text := prose(rng))}
    first = split_of(lab, "--split", "50/0/50")
    trained, tested = (next(item for item in texts if first[item] == name) for name in ("train", "test"))
    lab.pair(f"{texts[trained][0]} please", conversation=texts[tested][1])
    same_prompt = lab.pair(texts[tested][0], first="a new response")
    found, result = lab.splits("dpo", "--split", "50/0/50")
    assert {row["item"]: name for name, rows in found.items() for row in rows} == first | {
        same_prompt: "test"
    }
    assert result["counts"]["left_out"] == {"the prompt ties two released splits together": 1}


def test_whole_sources_stay_together_on_request(lab):
    sizes = {"forum": 60, "exams": 8, "mail": 6, "wiki": 30}
    for source, size in sizes.items():
        filled(lab, source, size, slices={"source": source})
    split_of(lab)
    assert "--resplit" in lab.refusal("--by-source", out="folder")
    found, _ = lab.splits("dpo", "--by-source", "--resplit")
    sources = {split: {row["source"] for row in rows} for split, rows in found.items()}
    assert sources["train"] == {"forum", "wiki"}
    assert sorted([*sources["validation"], *sources["test"]]) == ["exams", "mail"]


@pytest.mark.parametrize(("count", "splits"), [(1, ["train"]), (3, ["train", "validation", "test"])])
@pytest.mark.parametrize("seed", range(3))
def test_a_small_study_fills_train_first_and_gets_no_empty_file(lab, count, splits, seed):
    filled(lab, seed, count)
    assert list(lab.splits("dpo", "--split", "40/30/30")[0]) == splits


def real_prompts(folder, name):
    def read(path):
        return json.loads((folder / path).read_text(encoding="utf-8"))

    if name == "pandalm":
        return [turns(f"{row['instruction']}\n\n{row['input']}") for row in read("pandalm/testset-v1.json")]
    if name == "mtbench":
        lines = (folder / "mtbench/question.jsonl").read_text(encoding="utf-8").splitlines()
        asked = [json.loads(line)["turns"] for line in lines]
        return [each for first, second in asked for each in (turns(first), turns(first, "Done.", second))]
    asked = [
        row["conversations"][-1]["value"] for row in read("shapes/llamafactory_dpo_zh_demo_first60.json")
    ]
    return [turns(each) for text in asked for each in (text, f"请问{text}", text[:-2])]


@pytest.mark.parametrize(("name", "size"), [("pandalm", 5), ("mtbench", 5), ("chinese", 2)])
def test_no_real_prompt_or_near_duplicate_stands_in_two_splits(lab, datasets_dir, name, size):
    for prompt in real_prompts(datasets_dir, name):
        lab.pair(prompt)
    found, _ = lab.splits("dpo", "--split", "40/30/30")
    openings = {split: [runs(said(row["prompt"][:1]), size) for row in rows] for split, rows in found.items()}
    assert len(openings) == 3
    for ours, theirs in combinations(openings.values(), 2):
        assert max(jaccard(one, other) for one in ours for other in theirs) < 0.7
