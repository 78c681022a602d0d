import gzip
import json
from datetime import UTC, datetime

import pytest
import zstandard

from prefdesk.intake.parse.problems import RowError
from prefdesk.intake.read.cells import duration_ms, time_ms
from tests.support.tables import (
    counted,
    csv_text,
    grid_of,
    imported,
    pair,
    refusal,
    texts,
    votes,
    write,
    write_workbook,
)

ROWS = [
    pair(1, annotator="ana", choice="a") | {"prompt": "Où est l'hôtel, s'il vous plaît ? À côté du café ?"},
    pair(2, annotator="ben", choice="b") | {"response_b": 'Two lines;\n"quoted", and\ta tab'},
    pair(3, annotator="ana", choice="tie") | {"prompt": "Voilà une réponse très différente – déjà vérifiée."},
]
TEXTS = sorted((row["prompt"], row["response_a"], row["response_b"]) for row in ROWS)
VOTES = [("ana", "A1"), ("ana", "tie"), ("ben", ROWS[1]["response_b"])]
CSV = csv_text(ROWS)
LINES = "".join(f"{json.dumps(row, ensure_ascii=False)}\n" for row in ROWS)
HEADER = "id,prompt,response_a,response_b,annotator,choice"

SAVED = {
    "semicolons.csv": csv_text(ROWS, delimiter=";").encode(),
    "hint.csv": ("sep=;\n" + csv_text(ROWS, delimiter=";")).encode(),
    "tabs.txt": csv_text(ROWS, delimiter="\t").encode("utf-16"),
    "bom.csv": CSV.encode("utf-8-sig"),
    "windows.csv": CSV.encode("cp1252"),
    "title.csv": ("[Draft] Votes, week 3\n,,\n" + CSV + ",,,,,\n\n").encode(),
    "headers.csv": CSV.replace(HEADER, "ID, Prompt ,Response A,RESPONSE-B,Annotator,Choice").encode(),
    "labels.csv": CSV.replace(",a\r", ", Response A\r")
    .replace(",b\r", ",B \r")
    .replace(",ana,", ",ana ,")
    .encode(),
    "margins.csv": csv_text([{"": ""} | row | {" ": ""} for row in ROWS]).encode(),
    "joined.csv": (csv_text(ROWS[:1]) + csv_text(ROWS[1:])).encode(),
    "lines.json": LINES.encode(),
    "powershell.jsonl": LINES.replace("}\n", "}\r\n\r\n").encode("utf-16"),
    "bom.jsonl": LINES.encode("utf-8-sig"),
    "wrapped.json": json.dumps({"version": 1, "data": ROWS}, indent=1).encode(),
    "pandas.json": json.dumps([row | {"seconds": float("nan")} for row in ROWS]).encode(),
    "votes.csv.gz": gzip.compress(CSV.encode()),
    "votes.jsonl.zst": zstandard.compress(LINES[:50].encode()) + zstandard.compress(LINES[50:].encode()),
    "no-suffix": LINES.encode(),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it_gives_the_clean_result(tmp_path, pack, name):
    (tmp_path / name).write_bytes(SAVED[name])
    assert imported(pack, tmp_path / name)["read"] == 3
    assert (texts(pack), votes(pack)) == (TEXTS, VOTES)


@pytest.mark.parametrize("suffix", [".json", ".jsonl", ".csv", ".tsv", ".xlsx", ".parquet"])
@pytest.mark.parametrize("squeeze", [bytes, gzip.compress, zstandard.compress])
def test_text_stays_text_in_every_container(tmp_path, pack, suffix, squeeze):
    odd = ["007", "1e5", "NA", "null", "2024-01-02", "true", "=1+1", " padded\r\n", "[1, 2]", ""]
    file = write(tmp_path / f"odd{suffix}", [pair(n) | {"response_a": text} for n, text in enumerate(odd)])
    file.write_bytes(squeeze(file.read_bytes()))
    imported(pack, file)
    assert [each[1] for each in texts(pack)] == odd


def test_json_values_that_are_not_strings_keep_their_spelling(tmp_path, pack):
    lines = [
        f'{{"prompt": "p", "response_a": {text}, "response_b": "b", "choice": "a"}}'
        for text in ("1", "true", "1e5", "1.50")
    ]
    (tmp_path / "a.jsonl").write_text("\n".join(lines))
    imported(pack, tmp_path / "a.jsonl")
    assert [choice for _, choice in votes(pack)] == ["1", "1.50", "1e5", "true"]


def test_parquet_has_nan_for_no_label(tmp_path, pack):
    rows = [pair(1, choice=2.0, seconds=float("nan")), pair(2, choice=float("nan"), seconds=1.0)]
    imported(pack, write(tmp_path / "a.parquet", rows), "--values", "1=a,2=b")
    assert votes(pack) == [("person", "B1")]


def test_one_damaged_byte_far_down_does_not_change_the_encoding(tmp_path, pack):
    (tmp_path / "a.jsonl").write_bytes(LINES.encode() * 3000 + b'{"prompt": "\xe9"}')
    assert "row 9001: it is not UTF-8" in refusal(pack, tmp_path / "a.jsonl")


def test_gbk_is_read_and_named(tmp_path, pack):
    rows = [pair(1) | {"prompt": "请用简单的话解释一下为什么天空是蓝色的，并且举一个生活中的例子。"}]
    (tmp_path / "a.csv").write_bytes(csv_text(rows).encode("gbk"))
    assert "GB" in imported(pack, tmp_path / "a.csv")["notes"][0].upper()
    assert texts(pack)[0][0] == rows[0]["prompt"]
    assert "cannot be read as utf-8" in refusal(pack, tmp_path / "a.csv", "--encoding", "utf-8")


def test_a_long_cell_and_unquoted_tabs(tmp_path, pack):
    long = "word " * 40_000
    (tmp_path / "a.tsv").write_text(f'prompt\tresponse_a\tresponse_b\np\t"Hi" she said\t{long}\n')
    imported(pack, tmp_path / "a.tsv")
    assert texts(pack) == [("p", '"Hi" she said', long)]


def test_a_workbook_with_several_sheets(tmp_path, pack):
    notes = [["Read me"], ["Choose a, b or tie", "Thanks"]]
    imported(pack, write_workbook(tmp_path / "a.xlsx", Notes=notes, Votes=[["Week 3"], [], *grid_of(ROWS)]))
    assert votes(pack) == VOTES
    two = write_workbook(
        tmp_path / "b.xlsx", May=grid_of([pair(8, choice="a")]), June=grid_of([pair(9, choice="b")])
    )
    assert "'May', 'June'. To choose one, add --sheet" in refusal(pack, two)
    assert [imported(pack, two, "--sheet", sheet)["new"] for sheet in ("may", "June")] == [1, 1]


GOOD = json.dumps(pair(1)) + "\n"
BAD = [
    ("a.csv", "", "is empty"),
    ("a.csv", HEADER, "has no rows"),
    ("a.csv", f"{HEADER}\n1,Well, then?,x,y,ana,a\n", "row 2: it has 7 cells under 6 headings"),
    ("a.csv", f'{HEADER}\n1,p,x,"cut sho', "cut short"),
    ("a.csv", f"{HEADER}\n1,p,x\n", "column 'response_b'|no column for response_b"),
    ("a.csv", "prompt,response_a,response_b,choice,Choice\np,x,y,a,b", "two columns called 'Choice'"),
    ("a.csv", "prompt,response_a,choice\np,x,a", "no column for response_b"),
    ("a.csv", "response_a,response_b\nx,y", "no column for prompt"),
    ("a.jsonl", GOOD + '{"prompt": "p",\n', "row 2: it is not valid JSON"),
    ("a.jsonl", GOOD + "[1]\n", "row 2: it is not an object"),
    ("a.jsonl", GOOD + json.dumps(pair(2) | {"prompt": "\ud83d"}), "row 2: it holds half of a character"),
    ("a.jsonl", GOOD + json.dumps(pair(2) | {"response_b": None}), "row 2, column 'response_b'"),
    ("a.jsonl", GOOD + '{"prompt":' + "[" * 100_000, "row 2: it is nested too deeply"),
    ("a.json", "[" * 100_000, "nested too deeply"),
    ("a.json", "```json\n[]\n```", "not valid JSON"),
    ("a.json", "7", "no rows"),
    ("a.gz", gzip.compress(LINES.encode())[:-20], "cut short or damaged"),
    ("a.zst", zstandard.compress(LINES.encode())[:-20], "cut short or damaged"),
    ("a.parquet", b"PAR1" + bytes(40), "damaged Parquet"),
    ("a.xlsx", b"PK\x03\x04" + bytes(40), "cannot be read as a workbook"),
    ("a.png", b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "is none of JSON"),
]


@pytest.mark.parametrize(("name", "content", "cause"), BAD, ids=[each[2] for each in BAD])
def test_bad_input_names_its_cause_and_makes_no_pack(tmp_path, pack, name, content, cause):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    message = refusal(pack, tmp_path / name)
    assert any(each in message for each in cause.split("|")), message
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_a_file_that_unpacks_without_end_is_refused(tmp_path, pack):
    (tmp_path / "a.zst").write_bytes(zstandard.compress(b"a" * 2**24) * 4096)
    assert "unpacks to over" in refusal(pack, tmp_path / "a.zst")


def test_text_that_a_workbook_has_cut_off_is_refused(tmp_path, pack):
    assert "cut off" in refusal(pack, write(tmp_path / "a.xlsx", [pair(1) | {"response_a": "x" * 32_767}]))


def test_skipping_takes_the_rest_and_writes_the_bad_rows_out(tmp_path, pack):
    file = write(tmp_path / "a.csv", [pair(1, choice="a"), pair(2, choice="maybe"), pair(3, choice="b")])
    assert "row 3, column 'choice': nothing says what the label 'maybe' means" in refusal(pack, file)
    outcome = imported(pack, file, "--skip-bad")
    assert (outcome["added"], outcome["left_out"]) == (2, {"unreadable": 1})
    (skipped,) = tmp_path.glob("*skipped*")
    assert json.loads(skipped.read_text())["response_a"] == "A2"


@pytest.mark.parametrize("suffix", [".jsonl", ".csv"])
def test_labels_that_first_appear_far_down_are_not_lost(tmp_path, pack, suffix):
    imported(pack, write(tmp_path / f"a{suffix}", [*map(pair, range(300)), pair(300, ana="a", ben="b")]))
    assert votes(pack) == [("ana", "A300"), ("ben", "B300")]


@pytest.mark.parametrize(
    "text",
    [
        *("2025-03-14T17:05:00Z", "2025-03-14 18:05+01:00", "2025/03/14 17:05", "14.03.2025 17:05:00"),
        *("3/14/2025 5:05 PM", "14/03/25 17:05", "Fri Mar 14 10:05:00 PDT 2025", "14 March 2025, 17:05"),
        *("1741971900", "1741971900000", "45730.711806", datetime(2025, 3, 14, 17, 5)),
    ],
)
def test_spellings_of_one_time(text):
    assert time_ms(text) == datetime(2025, 3, 14, 17, 5, tzinfo=UTC).timestamp() * 1000


def test_an_ambiguous_date_or_number_is_never_guessed():
    with pytest.raises(RowError, match="--dates"):
        time_ms("01/02/2025")
    assert time_ms("01/02/2025", "day-first") == time_ms("02/01/2025", "month-first") == time_ms("2025-02-01")
    with pytest.raises(RowError, match="thousands or decimals"):
        duration_ms("1,234")
    assert [duration_ms(text) for text in ("90,5", "0:01:30.5", "90.5 s", "1.090,5")] == [90_500] * 3 + [
        1_090_500
    ]


def test_decimal_commas_in_a_file_with_semicolons(tmp_path, pack):
    (tmp_path / "a.csv").write_text(csv_text([pair(1, choice="2,0", seconds="12,345")], delimiter=";"))
    imported(pack, tmp_path / "a.csv", "--values", "1=a,2=b")
    assert [judgment.active_ms for _, judgment in counted(pack)] == [12_345]
    assert votes(pack) == [("person", "B1")]
