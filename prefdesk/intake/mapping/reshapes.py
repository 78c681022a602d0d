"""The few layouts whose rows must be taken apart before a mapping can describe them."""

from collections.abc import Callable, Iterator
from itertools import combinations
from typing import Any

from prefdesk.intake.parse.problems import RowError
from prefdesk.intake.read.cells import Row, structured, text_of


def label_studio(task: Row) -> Iterator[Row]:
    """One row per annotation or prediction, with a column for each of the form's controls."""
    votes: list[Row] = []
    for annotation in task.get("annotations") or ():
        who = annotation.get("completed_by")
        who = who.get("email") or who.get("id") if isinstance(who, dict) else who
        facts = {
            "annotator": who,
            "seconds": annotation.get("lead_time"),
            "time": annotation.get("created_at"),
        }
        if not annotation.get("was_cancelled"):
            votes.append(_controls(annotation) | facts)
    for prediction in task.get("predictions") or ():
        if isinstance(prediction, dict):
            judge = {"annotator": prediction.get("model_version") or "prediction", "judged_by": "model"}
            votes.append(_controls(prediction) | judge)
    return _flat({"id": task.get("id"), **task["data"]}, votes)


def argilla(record: Row) -> Iterator[Row]:
    """One row per user or suggesting agent, from nested records and from flattened ones."""
    if "fields" not in record:
        record = _nested(record)
    votes: dict[Any, Row] = {}
    for question, responses in (record.get("responses") or {}).items():
        for response in responses or ():
            if response.get("status") in (None, "submitted"):
                who = response.get("user_id")
                votes.setdefault(who, {"annotator": who})[question] = response.get("value")
    for question, suggestion in (record.get("suggestions") or {}).items():
        if suggestion and suggestion.get("value") is not None:
            who = suggestion.get("agent") or "suggestion"
            votes.setdefault(who, {"annotator": who, "judged_by": "model"})[question] = suggestion["value"]
    shared = {"id": record.get("id"), **(record.get("metadata") or {}), **record["fields"]}
    return _flat(shared, list(votes.values()))


def every_pair(row: Row) -> Iterator[Row]:
    """One row per pair of `prediction N`, whose labels are listed as 1v2, 1v3 and so on."""
    names = sorted(name for name in row if name.startswith("prediction "))
    pairs = list(combinations(names, 2))
    if len(pairs) != len(row["preference"]):
        raise RowError(f"it has {len(row['preference'])} labels for {len(pairs)} pairs", "preference")
    shared = {name: value for name, value in row.items() if name not in names}
    for (first, second), label in zip(pairs, row["preference"], strict=True):
        yield shared | {"response_a": row[first], "response_b": row[second], "preference": label}


_RESHAPES: dict[str, Callable[[Row], Iterator[Row]]] = {
    each.__name__: each for each in (label_studio, argilla, every_pair)
}


def reshaped(row: Row, reshape: str) -> list[Row]:
    try:
        return list(_RESHAPES[reshape](row))
    except (AttributeError, KeyError, TypeError) as error:
        raise RowError(f"it does not have the shape of the other rows ({error})") from error


def _flat(shared: Row, votes: list[Row]) -> Iterator[Row]:
    for vote in votes or [{}]:
        yield shared | {f"Answer.{name}": value for name, value in vote.items()}


def _controls(annotation: Row) -> Row:
    answers = {}
    for result in annotation.get("result") or ():
        value = result.get("value") or {}
        answer = next(
            (value[key] for key in ("selected", "choices", "rating", "number") if key in value), None
        )
        if answer is None and isinstance(value.get("text"), list):
            answer = "\n".join(map(text_of, value["text"]))
        if answer is not None:
            answers[result.get("from_name") or "choice"] = answer
    return answers


def _nested(flat: Row) -> Row:
    def each(column: str) -> list[Any]:
        return list(structured(flat.get(column)) or ())

    responses, suggestions, fields = {}, {}, {}
    for name, value in flat.items():
        question, _, part = name.rpartition(".")
        if part == "responses":
            statuses = each(f"{name}.status") or [None] * len(each(name))
            if not len(each(name)) == len(each(f"{name}.users")) == len(statuses):
                raise RowError("its answers and users differ in number", name)
            answers = zip(each(name), each(f"{name}.users"), statuses, strict=True)
            responses[question] = [dict(zip(("value", "user_id", "status"), a, strict=True)) for a in answers]
        elif part == "suggestion":
            suggestions[question] = {"value": value or None, "agent": flat.get(f"{name}.agent")}
        elif "." not in name and name not in ("_server_id", "status", "inserted_at", "updated_at"):
            fields[name] = value
    return {"fields": fields, "responses": responses, "suggestions": suggestions}
