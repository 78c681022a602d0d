import msgspec
import polars as pl
import pytest

from prefdesk import ExportOptions, ImportOptions, PrefdeskError, Request, stats
from prefdesk.options.kinds import declared


def test_names_may_be_a_string_or_a_list():
    assert Request(to="ben").to == ("ben",)
    assert Request(to="ana, ben") == Request(to=["ana", "ben"]) == Request(to=("ana", "ben"))
    assert msgspec.structs.replace(Request(to=["Li, Wei"]), limit=3).to == ("Li, Wei",)


def test_slices_and_maps_may_be_a_mapping_or_a_string():
    assert ExportOptions(where={"domain": "law"}) == ExportOptions(where="domain=law")
    assert ExportOptions(where={"year": [2025, 2024]}).where == (("year", "2024"), ("year", "2025"))
    assert ExportOptions(where="topic=a, b=c").where == (("topic", "a, b=c"),)
    assert ImportOptions(maps={"prompt": " question"}).maps == (("prompt", " question"),)
    assert ImportOptions(values={1: "a", 2: "b"}).values == "1=a,2=b"


def test_item_ids_come_from_a_string_a_column_or_a_file(tmp_path):
    (file := tmp_path / "ids.txt").write_bytes("\ufeffa,1\r\n\r\nb\r\n".encode())
    assert Request(to="ana", items=f"@{file}").items == ("a,1", "b")
    assert Request(to="ana", items="7, 8") == Request(to="ana", items=pl.Series([7, 8]))


def test_equal_options_are_stored_as_the_same_json():
    options = ExportOptions(labels="People,model", min_agreement=1, shares="80/20", good_from=0.6)
    stored = b'{"labels":["model","people"],"min_agreement":1.0,"shares":[80,20,0]}'
    assert msgspec.json.encode(options) == stored
    assert msgspec.json.decode(stored, type=ExportOptions) == options


def test_every_consensus_method_is_offered():
    assert tuple(declared(ExportOptions)["method"].choices) == stats.METHODS


@pytest.mark.parametrize(
    ("options", "given", "said"),
    [
        (Request, {}, "Name the annotators"),
        (Request, {"to": 5}, "to must be text"),
        (Request, {"to": "a", "aim": "unsettled", "overlap": 2}, "Leave out overlap"),
        (Request, {"to": "a", "max_votes": 3}, "max_votes goes with aim='unsettled'"),
        (Request, {"to": "a", "aim": "all"}, "aim must be one of"),
        (Request, {"to": "a", "limit": 2.5}, "a whole number"),
        (Request, {"to": "a", "limit": True}, "a whole number"),
        (Request, {"to": "a", "gold": float("nan")}, "a percentage"),
        (Request, {"to": "a", "items": []}, "names no item"),
        (Request, {"to": "a", "items": "@no-such-file"}, "cannot be read"),
        (Request, {"to": "a", "open": "no"}, "True or False"),
        (ExportOptions, {"where": "law"}, "SLICE=VALUE"),
        (ExportOptions, {"where": {"domain": []}}, "SLICE=VALUE"),
        (ExportOptions, {"min_agreement": 75}, "0.8 or 80%"),
        (ExportOptions, {"labels": ["robots"]}, "any of"),
        (ExportOptions, {"shares": (80, 10, 5)}, "add up to 95%"),
        (ExportOptions, {"good_from": 0.3}, "must lie below"),
        (ImportOptions, {"price": -1}, "0 or more"),
        (ImportOptions, {"dates": "european"}, "one of day-first"),
        (ImportOptions, {"replace": True, "keep_both": True}, "Choose one of"),
    ],
)
def test_constructing_options_refuses_bad_ones(options, given, said):
    with pytest.raises(PrefdeskError, match=said):
        options(**given)
