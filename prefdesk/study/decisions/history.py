"""The lead's decisions, told in words."""

from collections.abc import Container
from datetime import UTC, datetime, timedelta

from msgspec import Struct

from prefdesk.records.base import MAX_SAFE_INTEGER, Id
from prefdesk.records.codec import short
from prefdesk.records.decisions import (
    Adjudication,
    Alias,
    Decision,
    Exclusion,
    Gold,
    Redaction,
    Replacement,
    Ruling,
    Setting,
)
from prefdesk.records.words import describe
from prefdesk.study.items.lookup import item_names
from prefdesk.study.lookup import delivery_name
from prefdesk.study.study import Study
from prefdesk.study.tables.core import tables_about, tables_of
from prefdesk.wording import counted


class Decided(Struct, frozen=True):
    """One decision. It is `current` if no later one on its subject has taken its place."""

    id: Id
    kind: str
    target: str
    what: str
    reason: str
    who: str
    time: str
    current: bool
    undone: bool


def time_text(milliseconds: int) -> str:
    """A recorded time in UTC; empty where none was recorded, or where no calendar has it."""
    try:
        moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(milliseconds=milliseconds)
    except OverflowError:
        return ""
    return moment.strftime("%Y-%m-%d %H:%M UTC") if milliseconds else ""


def history(study: Study, targets: Container[str] | None = None) -> list[Decided]:
    """Every decision, or those on some targets, the oldest first."""
    rulings = study.rulings
    chosen = {id_: each for id_, each in rulings.history.items() if targets is None or each.target in targets}
    on_items = {id_: each for id_, each in chosen.items() if _is_on_item(each)}
    words = _item_words(study, on_items, few=targets is not None) if on_items else {}
    return [
        Decided(
            id_,
            decision.kind,
            decision.target,
            ("lifted: " if decision.undone else "") + words.get(id_, "") + _what(study, decision),
            decision.reason,
            decision.who,
            time_text(decision.time),
            current=isinstance(decision, Redaction) or rulings.heads(decision)[-1:] == [id_],
            undone=decision.undone,
        )
        for id_, decision in chosen.items()
    ]


def _what(study: Study, decision: Decision) -> str:
    match decision:
        case Gold():
            return f", under {study.rubrics[decision.rubric].title}"
        case Adjudication():
            return f" (cause: {decision.cause})"
        case Exclusion():
            return _excluded(study, decision)
        case Alias():
            return f"{study.name_of(decision.target)} is {study.name_of(decision.same_as)}"
        case Replacement():
            return f"{delivery_name(study, decision.target)} gives way to {delivery_name(study, decision.by)}"
        case Redaction():
            return (
                counted(len(decision.records), "record")
                + " erased"
                + "; an annotator withdrew" * bool(decision.target)
            )
        case Setting():
            name, _, subject = decision.target.partition(":")
            return f"{name}{f' of {short(subject)}' if subject else ''} = {decision.value[:80]}"
    return decision.kind


def _is_on_item(decision: Decision) -> bool:
    return isinstance(decision, Ruling) or (isinstance(decision, Exclusion) and decision.scope == "item")


def _item_words(study: Study, decisions: dict[Id, Decision], *, few: bool) -> dict[Id, str]:
    targets = [decision.target for decision in decisions.values()]
    tables = tables_about(study, targets) if few else tables_of(study)
    places, names = tables.locate(targets), item_names(tables, targets)
    rows = places.select("picks", tables.items["order"].gather(places["item"])).iter_rows()
    words = {}
    for (id_, decision), (picks, order) in zip(decisions.items(), rows, strict=True):
        words[id_] = f"item {names[decision.target]}"
        if isinstance(decision, Ruling):
            # The letters are those that the name gives the responses.
            listed = tuple(picks.index(index) for index in order if index in picks)
            words[id_] += f": {describe(decision.verdict.placed(listed))}"
    return words


def _excluded(study: Study, exclusion: Exclusion) -> str:
    target = exclusion.target
    if exclusion.scope == "period":
        until = time_text(exclusion.until) if exclusion.until < MAX_SAFE_INTEGER else "now and later"
        whose = study.name_of(target) if target else "everyone"
        return f"{whose} from {time_text(exclusion.since) or 'the start'} until {until}"
    if exclusion.scope == "delivery" and target in study.deliveries.all:
        return f"delivery {delivery_name(study, target)}"
    names = {"annotator": f"annotator {study.name_of(target)}", "delivery": f"delivery {short(target)}"}
    return names.get(exclusion.scope, "")
