"""The filters. Each candidate that they leave out is counted once, under the first reason that applies."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from hashlib import sha256

from prefdesk.errors import InputError
from prefdesk.options.exports import PAIR_FORMATS, TRAINING_FORMATS, ExportOptions
from prefdesk.records.base import Id
from prefdesk.records.types import Note, folded
from prefdesk.release.select.candidates import BAD, GIVEN, GOOD, NO_ONE, UNJUDGED, WON, Pick
from prefdesk.release.select.text_stats import Facts, Shape
from prefdesk.reporting.consensus import Consensus
from prefdesk.reporting.responses import DECIDERS, SOURCES, checkboxes_of
from prefdesk.study.ledger import STANDINGS, Entry
from prefdesk.study.study import Study
from prefdesk.wording import listed

USER_TURNS = "a response holds a user's turn"
PAST_LIMIT = "the responses differ only past the length limit"
ONLY_BY = {
    "adjudication": "labelled only by the lead",
    "people": "labelled only by people",
    "check": "labelled only by a check",
    "model": "labelled only by a model",
    "reference": "labelled only by a reference",
    "score": "labelled only by a source's score",
}


class Sieve:
    """The candidates that are still in, and the count of the others by reason."""

    def __init__(self, picks: Iterable[Pick]) -> None:
        self.picks = list(picks)
        self.considered = len(self.picks)
        self.left_out: Counter[str] = Counter()

    def sort_out(self, reason_of: Callable[[Pick], str]) -> None:
        """Leave out each candidate that is given a reason."""
        reasons = list(map(reason_of, self.picks))
        self.picks = [pick for pick, reason in zip(self.picks, reasons, strict=True) if not reason]
        self.left_out.update(filter(None, reasons))

    def drop(self, reason: str, unfit: Callable[[Pick], object]) -> None:
        self.sort_out(lambda pick: reason if unfit(pick) else "")

    def items(self) -> set[Id]:
        return {pick.item for pick in self.picks} | {pick.rival for pick in self.picks if pick.rival}


def slice_named(study: Study, typed: str) -> str:
    """A slice or extra column as the pack spells it."""
    known = {name for listing in study.listings.values() for name, _ in listing.slices}
    if matching := [name for name in known if folded(name) == folded(typed)]:
        return typed if typed in matching else min(matching)
    raise InputError(
        f"There is no slice or column {typed!r}. The pack has {listed(sorted(known)) or 'none'}."
    )


def by_slice(sieve: Sieve, study: Study, options: ExportOptions) -> None:
    if options.where:
        outside = outside_slices(study, sieve.items(), options)
        sieve.drop("outside the chosen slices", lambda pick: pick.item in outside or pick.rival in outside)


def outside_slices(study: Study, items: Iterable[Id], options: ExportOptions) -> set[Id]:
    wanted: dict[str, set[str]] = {}
    for name, value in options.where:
        wanted.setdefault(slice_named(study, name), set()).add(folded(value))

    def is_inside(item: Id) -> bool:
        slices = study.slices(item)
        return all(folded(slices.get(name, "")) in values for name, values in wanted.items())

    return {item for item in items if not is_inside(item)} if wanted else set()


def by_parts(sieve: Sieve, study: Study) -> None:
    """Once people have judged the parts of an item, no other label speaks for the whole."""
    parents = {(each.item, each.parent) for each in study.listings.values() if each.parent}
    if parents:
        judged = {entry.judgment.item for entry in study.ledger.counted if entry.sitting.by == "person"}
        wholes = {parent for part, parent in parents if part in judged}
        sieve.drop(
            "judged in pieces, which count instead",
            lambda pick: pick.item in wholes and pick.decided_by not in ("people", "adjudication"),
        )


def deciders_of(study: Study, options: ExportOptions) -> frozenset[str]:
    """Whose labels may go out. An adjudication counts as the people's."""
    if options.labels:
        return frozenset([*options.labels, *(["adjudication"] if "people" in options.labels else [])])
    judged = (entry.sitting.by == "person" for entry in study.ledger.counted)
    people_only = options.format in TRAINING_FORMATS and any(judged)
    return frozenset(ONLY_BY.keys() - ({"model", "check"} if people_only else set()))


def by_label(sieve: Sieve, study: Study, options: ExportOptions) -> None:
    """Who decided, what they decided, and how surely."""
    sieve.drop(UNJUDGED, lambda pick: pick.outcome == UNJUDGED)
    allowed = deciders_of(study, options)
    passed_over = {
        entry.judgment.item: decider
        for source, decider in reversed(SOURCES.items())
        if decider not in allowed
        for entry in study.ledger.counted
        if entry.sitting.by == source
    }

    def unwanted(pick: Pick) -> str:
        decider = passed_over.get(pick.item, "") if pick.decided_by == NO_ONE else pick.decided_by
        return "" if decider in allowed else ONLY_BY.get(decider, "")

    sieve.sort_out(unwanted)
    if options.format in PAIR_FORMATS | {"kto"}:
        _once_each(sieve, study, options)
    if options.format in TRAINING_FORMATS:
        sieve.sort_out(lambda pick: "" if pick.outcome in (WON, GOOD, BAD, GIVEN) else pick.outcome)
    # The lead's ruling stands above the votes, however few or divided they were.
    if votes := options.min_votes:
        sieve.drop(f"fewer than {votes} votes", lambda pick: pick.votes < votes and not _ruled(pick))
    if agreement := options.min_agreement:
        sieve.drop(
            f"agreement below {agreement:g}", lambda pick: pick.agreement < agreement and not _ruled(pick)
        )
    if confidence := options.min_confidence:
        sieve.drop(f"confidence below {confidence:g}", lambda pick: pick.confidence < confidence)
    if strength := options.min_strength:
        sieve.drop(f"strength below {strength:g}", lambda pick: pick.strength < strength)


def _ruled(pick: Pick) -> bool:
    return pick.decided_by == "adjudication"


def _once_each(sieve: Sieve, study: Study, options: ExportOptions) -> None:
    """Two items can hold the same pair, or the same response. The best-founded label stays."""
    if options.format != "kto" and all(len(item.responses) == 2 for item in study.items.values()):
        return

    def texts(pick: Pick) -> tuple[Id, frozenset[Id]]:
        item, rival = study.as_imported(pick.item), study.as_imported(pick.second_item)
        return item.prompt, frozenset((item.responses[pick.first], rival.responses[pick.second]))

    say: dict[str, int] = {decider: place for place, decider in enumerate((*DECIDERS, "score"))}
    decided = [pick for pick in sieve.picks if pick.decided_by != NO_ONE]
    best: dict[object, Pick] = {}
    for pick in sorted(decided, key=lambda pick: (say[pick.decided_by], -pick.votes)):
        best.setdefault(texts(pick), pick)
    again = "labelled again in another item"
    sieve.drop(again, lambda pick: pick.decided_by != NO_ONE and best[texts(pick)] is not pick)


def by_checkbox(sieve: Sieve, study: Study, consensus: Consensus, options: ExportOptions) -> None:
    if "hard-rule" not in options.keep and (breaking := consensus.rule_breakers):
        sieve.drop("the winner breaks a hard rule", _has_tick(breaking, "chosen"))
    if not options.drop_ticked:
        return
    known = checkboxes_of(study).keys() | {key for each in consensus.responses for key in each.checked}
    for asked in options.drop_ticked:
        side, _, key = folded(asked).rpartition(":")
        if key not in known or side not in ("", "chosen", "rejected"):
            raise InputError(
                f"{asked!r} is not a checkbox, alone or after 'chosen:' or 'rejected:'. "
                f"The pack has {listed(sorted(known)) or 'none'}."
            )
        ticked = {(each.item, each.response) for each in consensus.responses if key in each.checked}
        sieve.drop(f"{key} is ticked on {f'the {side}' if side else 'a'} response", _has_tick(ticked, side))


def _has_tick(ticked: set[tuple[Id, int]], side: str) -> Callable[[Pick], bool]:
    def has_tick(pick: Pick) -> bool:
        on_chosen = pick.outcome != BAD and (pick.item, pick.first) in ticked
        on_rejected = pick.outcome != GOOD and (pick.second_item, pick.second) in ticked
        return {"chosen": on_chosen, "rejected": on_rejected}.get(side, on_chosen or on_rejected)

    return has_tick


def by_judgment(sieve: Sieve, study: Study, options: ExportOptions) -> None:
    """For the formats whose rows are single judgments."""
    raw = options.format == "votes" and not options.counted_only

    def standing(entry: Entry) -> str:
        stays = entry.standing == "counted" or (raw and entry.standing != "withdrawn")
        return "" if stays else STANDINGS[entry.standing]

    sieve.sort_out(lambda pick: standing(pick.entry) if pick.entry else "")
    if options.format == "votes":
        return
    wants_rewrite = options.format == "sft"
    noted = {
        id_ for id_, note in study.pack.read(Note) if (note.rewrite if wants_rewrite else note.rationale)
    }

    def says_nothing(entry: Entry) -> bool:
        return entry.judgment.note not in noted and (wants_rewrite or not entry.judgment.spans)

    reason = "no rewrite" if wants_rewrite else "no rationale or marked span"
    sieve.drop(reason, lambda pick: pick.entry and says_nothing(pick.entry))


def by_text(sieve: Sieve, facts: Mapping[Id, Facts], options: ExportOptions) -> None:
    """Texts that a trainer would choke on or learn the wrong thing from."""
    no_user_turns = "user-turns" not in options.keep and options.format != "critique"

    def unfit(pick: Pick) -> str:
        own = facts[pick.item]
        shapes = own.responses if pick.entry else (own.responses[pick.first], _second(pick, facts))
        if not own.prompt.roles or not all(shape.roles for shape in shapes):
            return "no prompt, or no response"
        if no_user_turns and any("u" in shape.roles for shape in shapes):
            return USER_TURNS
        return _misfit(own, shapes, options)

    sieve.sort_out(unfit)
    if options.drop_past_limit:
        sieve.drop(PAST_LIMIT, lambda pick: is_past_limit(pick, facts, options))


def _second(pick: Pick, facts: Mapping[Id, Facts]) -> Shape:
    return facts[pick.second_item].responses[pick.second]


def _misfit(facts: Facts, responses: tuple[Shape, ...], options: ExportOptions) -> str:
    if options.strings and (facts.tools or any(shape.rich for shape in (facts.prompt, *responses))):
        return "tools or reasoning, which strings cannot hold"
    if options.format == "llamafactory" and not facts.prompt.alternates:
        return "the turns do not alternate, as LLaMA-Factory requires"
    if options.format in ("llamafactory", "openai") and any(shape.roles != "a" for shape in responses):
        return "a response is not one assistant message, as the format requires"
    return ""


def is_past_limit(pick: Pick, facts: Mapping[Id, Facts], options: ExportOptions) -> bool:
    """Whether a trainer that cuts at the limit would see two equal texts."""
    own = facts[pick.item]
    alike = own.prompt_tokens if pick.rival else own.tokens_alike(pick.first, pick.second)
    return alike >= options.max_tokens


def by_length(sieve: Sieve, facts: Mapping[Id, Facts], options: ExportOptions) -> None:
    """Drop pairs by lot until the longer response wins exactly as often as the shorter."""
    longer: list[Pick] = []
    shorter: list[Pick] = []
    for pick in sieve.picks:
        if gap := facts[pick.item].lengths[pick.first] - facts[pick.second_item].lengths[pick.second]:
            (longer if gap > 0 else shorter).append(pick)

    def lot(pick: Pick) -> bytes:
        return sha256(repr((options.seed, pick.item, pick.first, pick.second, pick.rival)).encode()).digest()

    fewer, more = sorted((longer, shorter), key=len)
    surplus = set(sorted(more, key=lot)[len(fewer) :])
    sieve.drop("to balance longer and shorter winners", surplus.__contains__)
