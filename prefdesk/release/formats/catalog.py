"""The formats: their columns, and the files that can hold them."""

from typing import Any, NamedTuple

from prefdesk.errors import InputError
from prefdesk.options.exports import TRAINING_FORMATS, Container, FormatName
from prefdesk.release.formats.messages import Json
from prefdesk.release.select.selection import Selection
from prefdesk.study.tables.slices import STANDARD_SLICES, slice_names
from prefdesk.wording import listed

Type = Any
"""`string`, `int`, `float`, `bool` or `json`; a list of one type; or a dict of field names and types."""


class Column(NamedTuple):
    name: str
    type: Type
    meaning: str


class Format(NamedTuple):
    summary: str
    containers: tuple[Container, ...]
    """The first is the default for a folder."""
    columns: str


_ANY: tuple[Container, ...] = ("parquet", "jsonl", "csv")
_DECIDED = "decided_by model_labelled"
_BACKED = f"item votes agreement confidence {_DECIDED} weight"
FORMATS: dict[FormatName, Format] = {
    "dpo": Format(
        "Chosen and rejected responses, for DPO and ORPO", _ANY, f"prompt tools chosen rejected {_BACKED}"
    ),
    "reward": Format(
        "Pairs with a margin, for a reward model", _ANY, f"prompt tools chosen rejected margin {_BACKED}"
    ),
    "kto": Format("Single responses, good or bad, for KTO", _ANY, f"prompt tools completion label {_BACKED}"),
    "ranking": Format(
        "One row per item, with all its responses and pairs",
        _ANY[:2],
        f"prompt tools responses ranks pairs {_BACKED}",
    ),
    "sft": Format("Rewritten responses", _ANY, f"prompt tools completion item annotator {_DECIDED} weight"),
    "critique": Format(
        "Rationales and marked spans",
        _ANY,
        "prompt tools responses rationale spans strength ranks best good abstain "
        f"item annotator {_DECIDED} weight",
    ),
    "llamafactory": Format(
        "Pairs in LLaMA-Factory's ShareGPT form",
        ("jsonl", "parquet"),
        f"conversations system tools chosen rejected {_BACKED}",
    ),
    "openai": Format(
        "Pairs for OpenAI's preference tuning",
        ("jsonl",),
        f"input preferred_output non_preferred_output {_BACKED}",
    ),
    "consensus": Format(
        "One row per pair, ties and undecided ones included",
        _ANY,
        f"item prompt tools response_a response_b winner confidence votes agreement strength {_DECIDED} a b "
        "model_a model_b",
    ),
    "votes": Format(
        "One row per raw vote",
        _ANY,
        f"item judgment annotator vendor {_DECIDED} standing prompt tools response_a response_b winner "
        "strength scale a b both_bad ranks best good abstain checked ratings confidence spans shown "
        "read_to_end seconds round purpose rubric model_a model_b rationale rewrite rewritten",
    ),
    "sqlite": Format("The study's tables with their texts, for SQL and Datasette", ("sqlite",), ""),
}

# These two stand for strings or lists of messages, whichever the rows hold.
_PROMPT, _RESPONSE = "prompt", "response"
_SHAREGPT_TURN = {"from": "string", "value": "string"}
_SPAN = {
    "response": "int",
    "message": "int",
    "start": "int",
    "end": "int",
    "good": "bool",
    "label": "string",
    "text": "string",
}
_PAIR = {"chosen": "int", "rejected": "int", "margin": "float", "confidence": "float"}
# A name such as `votes.confidence` takes the place of the plain one in that format.
_COLUMNS: dict[str, tuple[Type, str]] = {
    "prompt": (_PROMPT, "The conversation up to the response"),
    "tools": ("string", "The tools on offer, as JSON text"),
    "chosen": (_RESPONSE, "The better response"),
    "rejected": (_RESPONSE, "The worse response"),
    "margin": ("float", "How much better, as a share of the scale"),
    "completion": (_RESPONSE, "The response"),
    "label": ("bool", "Whether the response is good"),
    "responses": ([_RESPONSE], "All the responses, the best first"),
    "critique.responses": ([_RESPONSE], "The responses in the order in which they were judged"),
    "ranks": (["int"], "A rank per response, 1 for the best; empty without a ranking"),
    "ranking.ranks": (["int"], "One more than the number of responses above it; 0 where no pair holds it"),
    "pairs": ([_PAIR], "The decided pairs, by place in `responses`"),
    "conversations": ([_SHAREGPT_TURN], "The conversation up to the response"),
    "system": ("string", "The system message"),
    "llamafactory.chosen": (_SHAREGPT_TURN, "The better response"),
    "llamafactory.rejected": (_SHAREGPT_TURN, "The worse response"),
    "input": ("json", "The conversation up to the response, and any tools"),
    "preferred_output": (["json"], "The better response"),
    "non_preferred_output": (["json"], "The worse response"),
    "item": ("string", "The item's id, which `prefdesk trace` follows back to its votes"),
    "votes": ("int", "How many votes decided it"),
    "agreement": ("float", "The share of those votes that went this way"),
    "confidence": ("float", "The estimated chance that the label is right"),
    "votes.confidence": ("int", "The annotator's own confidence, from 1 to 3; 0 where not given"),
    "decided_by": ("string", "people, adjudication, reference, score, check or model"),
    "model_labelled": (
        "bool",
        "Whether a model judge decided it. A reference or score does not say who made it",
    ),
    "weight": ("float", "One divided by the number of the conversation's turns in the release"),
    "response_a": (_RESPONSE, "The response that the source listed first"),
    "response_b": (_RESPONSE, "The response that the source listed second"),
    "a": ("int", "The place of `response_a` among the item's responses as listed, from 0"),
    "b": ("int", "The place of `response_b`"),
    "model_a": ("string", "The model that wrote `response_a`; empty where unknown"),
    "model_b": ("string", "The model that wrote `response_b`"),
    "winner": ("string", "a, b, tie or undecided"),
    "votes.winner": ("string", "a, b or tie; empty where the judgment prefers nothing"),
    "strength": ("int", "Steps on the scale, negative where the first of the two is better"),
    "consensus.strength": ("float", "From -1, where a is far better, to 1"),
    "judgment": ("string", "Shared by the votes that one judgment implies"),
    "annotator": ("string", "A pseudonym, or a model judge's name; empty where anonymous"),
    "vendor": ("string", "A pseudonym; empty where there is no vendor"),
    "standing": ("string", "`counted`, or why the vote does not count"),
    "scale": ("int", "The number of points on the scale"),
    "both_bad": ("bool", "A tie in which both responses are bad"),
    "best": ("int", "The place of the response that was picked as the best"),
    "good": ("bool", "Whether a single response is good"),
    "abstain": ("string", "The reason for abstaining"),
    "checked": ([["string"]], "The ticked checkboxes, per response"),
    "ratings": (["json"], "The ratings, per response"),
    "spans": ([_SPAN], "Marked passages, with offsets in code points"),
    "shown": (["int"], "The places of the responses in the order on the screen; empty where unknown"),
    "read_to_end": (["bool"], "Whether each response was scrolled to its end"),
    "seconds": ("float", "Active time; 0 where unknown"),
    "round": ("int", "The round; 0 for a vote that answers no assignment"),
    "purpose": ("string", "Why the task was issued"),
    "rubric": ("int", "The rubric's version; 0 where unknown"),
    "rationale": ("string", "The annotator's reasons"),
    "rewrite": ("string", "The annotator's improved response"),
    "rewritten": ("int", "The place of the response that was rewritten"),
    "source_id": ("string", "The row's id in its source file"),
}
# Trainers act on columns with these names, so an extra column never gets one.
_RESERVED = {*_COLUMNS, "messages", "text", "images", "image", "labels", "chat_template_kwargs"}
_ASKED_FOR = {"rationale": "rationales", "rewrite": "rewrites", "rewritten": "rewrites"}


def require_fit(format_name: FormatName, container: Container) -> None:
    if container not in (fitting := FORMATS[format_name].containers):
        raise InputError(
            f"The format {format_name} does not fit into {container}. Choose from {listed(fitting)}."
        )


def columns(selection: Selection) -> list[Column]:
    options, extras = selection.options, selection.allowed.extras
    names = FORMATS[options.format].columns.split() + ["source_id"] * ("source-ids" in extras)
    if options.bare and options.format in TRAINING_FORMATS:
        names = names[: names.index("item")]
    absent = {name for name, extra in _ASKED_FOR.items() if extra not in extras}
    absent |= set() if selection.outline.tools else {"tools"}
    own = [
        Column(name, _resolved(kind, selection), meaning)
        for name in names
        if name not in absent
        for kind, meaning in [_COLUMNS.get(f"{options.format}.{name}") or _COLUMNS[name]]
    ]
    return own + [
        Column(name, "string", "A slice, as the source gave it") for name in slice_columns(selection)
    ]


def slice_columns(selection: Selection) -> dict[str, str]:
    """The column for each slice that is allowed and that some row has, with the slice's name."""
    if selection.options.bare:
        return {}
    known = [name for name in STANDARD_SLICES if name in slice_names(selection.tables)]
    names = [name for name in known if selection.allowed.slice(name, selection.items["item"]).count()]
    names += selection.options.columns
    taken = _RESERVED | ({"id"} if selection.options.format == "sqlite" else set())
    return {f"extra_{name}" if name in taken else name: name for name in names}


def _resolved(kind: Type, selection: Selection) -> Type:
    if kind == [_RESPONSE]:
        return [_resolved(_RESPONSE, selection)]
    if kind not in (_PROMPT, _RESPONSE):
        return kind
    outline, options = selection.outline, selection.options
    plain = outline.plain_prompts if kind == _PROMPT else outline.plain_responses
    if options.strings or (plain and options.format not in TRAINING_FORMATS):
        return "string"
    # A struct would give every message every field, and chat templates stumble over the nulls.
    return ["json"] if outline.rich else [{"role": "string", "content": "string"}]


def llamafactory_entries(selection: Selection, files: dict[str, str]) -> Json:
    """What LLaMA-Factory's `dataset_info.json` must hold for these files, by the data set's name."""
    present = {column.name for column in columns(selection)}
    named = {"messages": "conversations"} | {
        n: n for n in ("chosen", "rejected", "system", "tools") if n in present
    }
    entry = {"formatting": "sharegpt", "ranking": True, "columns": named}
    return {name: {"file_name": path} | entry for name, path in files.items()}
