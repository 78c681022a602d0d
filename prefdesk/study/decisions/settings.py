"""What the lead can set for a study: thresholds, the current policy, the target mix, prices and names."""

import re
from typing import Annotated, get_type_hints

import msgspec
from msgspec import Meta, Struct

from prefdesk.errors import InputError
from prefdesk.records.base import Id
from prefdesk.study.decisions.deciding import set_setting
from prefdesk.study.lookup import find_delivery
from prefdesk.study.study import Study
from prefdesk.wording import listed

Share = Annotated[float, Meta(ge=0, le=1)]
Price = Annotated[float, Meta(ge=0, le=1e12)]


class Settings(Struct, frozen=True):
    min_alpha: Annotated[Share, "Least agreement (α) for a delivery, a slice or a release"] = 0.3
    min_gold_accuracy: Annotated[Share, "Least share of gold that a delivery must get right"] = 0.7
    min_completeness: Annotated[Share, "Least share of its tasks that a delivery must answer"] = 0.95
    max_flagged: Annotated[Share, "Greatest share of a delivery's votes from flagged annotators"] = 0.1
    max_price_per_pair: Annotated[Price, "Greatest price per usable pair; 0 for no limit"] = 0.0
    max_ties: Annotated[Share, "Greatest share of ties in a slice"] = 0.4
    max_abstentions: Annotated[Share, "Greatest share of abstentions in a slice"] = 0.2
    max_adjudicated: Annotated[Share, "Greatest share of a slice that the lead had to adjudicate"] = 0.25
    max_side_lean: Annotated[Share, "How far from 50% the win rate of the left side may be"] = 0.05
    max_shortcut: Annotated[Share, "Greatest accuracy of a model that never reads the content"] = 0.7
    policy: Annotated[tuple[str, ...], "The models that are being trained, such as 'sft-v3'"] = ()
    min_on_policy: Annotated[Share, "Least share of responses that the policy wrote"] = 0.5
    target_mix: Annotated[dict[str, Share], "Wanted shares, such as 'domain=code:0.3,domain=law:0.2'"] = {}
    mix_tolerance: Annotated[Share, "How far a slice's share may be from its target"] = 0.1


_SHAPES = get_type_hints(Settings, include_extras=True)
MEANINGS: dict[str, str] = {name: shape.__metadata__[-1] for name, shape in _SHAPES.items()}


def settings_of(study: Study) -> Settings:
    defaults = msgspec.structs.asdict(Settings())
    return Settings(**{name: study.rulings.setting(name, _SHAPES[name], defaults[name]) for name in defaults})


def change_setting(study: Study, name: str, typed: str) -> None:
    """Set a value as a person types it: `0.8` or `80%`, and lists with commas."""
    name = name.strip().lower().replace("-", "_")
    if name not in MEANINGS:
        raise InputError(f"There is no setting {name!r}. There are {listed(MEANINGS, len(MEANINGS))}.")
    words = [word.strip() for word in typed.split(",") if word.strip()]
    try:
        value: object
        if name == "policy":
            value = words
        elif name == "target_mix":
            value = {word.rsplit(":", 1)[0].strip(): _number(word.rsplit(":", 1)[1]) for word in words}
        else:
            value = _number(typed)
        set_setting(study, name, msgspec.convert(value, _SHAPES[name]))
    except (ValueError, IndexError, msgspec.ValidationError) as error:
        hint = "A share is written as 0.8 or 80%"
        raise InputError(f"{typed!r} does not suit {name} ({MEANINGS[name]}). {hint}.") from error


def setting_text(settings: Settings, name: str) -> str:
    """A value in the form that `change_setting` reads."""
    value = getattr(settings, name)
    if isinstance(value, dict):
        return ",".join(f"{part}:{share:g}" for part, share in value.items())
    return ",".join(value) if isinstance(value, tuple) else f"{value:g}"


def price_of(study: Study, delivery: Id) -> float | None:
    price = study.rulings.setting(f"price:{delivery}", float, -1.0)
    return price if price >= 0 else None


def describe_delivery(study: Study, delivery: Id, *, name: str = "", price: float | None = None) -> None:
    """Give a delivery a name to call it by, or what was paid for the votes that it added."""
    if price is not None and not 0 <= price < float("inf"):
        raise InputError(f"A price cannot be {price}.")
    with study.change():
        if name.strip():
            set_setting(study, f"name:{delivery}", name.strip())
        if price is not None:
            set_setting(study, f"price:{delivery}", price)


def change_delivery_setting(study: Study, delivery: str, name: str, typed: str) -> None:
    """Set a delivery's `price` or `name`, all as a person types them."""
    found = find_delivery(study, delivery)
    if name == "name":
        describe_delivery(study, found, name=typed)
    elif name == "price" and re.fullmatch(r"\d+(\.\d*)?", typed.strip()):
        describe_delivery(study, found, price=float(typed))
    else:
        raise InputError("A delivery has a name, and a price written as a plain number such as 1250.50.")


def _number(typed: str) -> float:
    text = typed.strip()
    return float(text[:-1]) / 100 if text.endswith("%") else float(text)
