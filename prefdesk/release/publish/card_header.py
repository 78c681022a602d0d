"""The YAML at the top of a data card, which tells the Hub and `datasets` how to load the files."""

import re
from typing import Any

import yaml

from prefdesk.options.exports import UNSPLIT, Container
from prefdesk.release.formats.catalog import Type, columns
from prefdesk.release.publish.scope import Scope
from prefdesk.release.select.selection import Selection

_SIZES = ("n<1K", "1K<n<10K", "10K<n<100K", "100K<n<1M", "1M<n<10M", "10M<n<100M")
_SCALARS = {"string": "string", "int": "int64", "float": "float64", "bool": "bool", "json": "json"}
# These may be empty, which the CSV reader allows only for strings and floats.
_OPTIONAL = ("strength", "best", "good", "a", "b", "rewritten")


def card_header(scope: Scope, container: Container, *, name: str, licence: str) -> str:
    languages = set(map(str.lower, scope.allowed.slice("language", scope.row_items).drop_nulls().unique()))
    digits = len(str(sum(scope.main.counts.rows.values())))
    header = {
        "pretty_name": name,
        "license": licence,
        # The Hub takes only ISO 639 codes here.
        "language": sorted(code for code in languages if re.fullmatch("[a-z]{2,3}", code)),
        "tags": ["prefdesk", "preference", "rlhf"],
        "size_categories": [_SIZES[min(max(digits - 3, 0), len(_SIZES) - 1)]],
        "configs": [_config(each, container, each is scope.main) for each in scope.selections],
    }
    return yaml.safe_dump({key: value for key, value in header.items() if value}, sort_keys=False)


def split_name(split: str) -> str:
    """`datasets` reserves the word "all"."""
    return "train" if split == UNSPLIT else split


def _config(selection: Selection, container: Container, default: bool) -> dict[str, Any]:
    name = selection.options.format
    files = [
        {"split": split_name(each), "path": f"{name}/{each}.{container}"} for each in selection.counts.rows
    ]
    config: dict[str, Any] = {"config_name": name, "data_files": files}
    if container != "parquet":
        # Only Parquet declares its types. Left to guess, a reader takes "007" for a number.
        config["features"] = _features(selection, container)
    if container == "csv":
        config |= {"keep_default_na": False, "na_values": [""]}
    return config | ({"default": True} if default else {})


def _features(selection: Selection, container: Container) -> list[dict[str, Any]]:
    features = []
    for column in columns(selection):
        kind = column.type
        if container == "csv" and column.name in _OPTIONAL:
            kind = "string" if kind == "bool" else "float"
        elif container == "csv" and kind not in ("int", "float", "bool"):
            kind = "string"
        features.append({"name": column.name, **_feature(kind)})
    return features


def _feature(kind: Type) -> dict[str, Any]:
    if isinstance(kind, list):
        inner = _feature(kind[0])
        return {"list": inner.get("dtype") or inner.get("struct") or inner}
    if isinstance(kind, dict):
        return {"struct": [{"name": name, **_feature(field)} for name, field in kind.items()]}
    return {"dtype": _SCALARS[kind]}
