"""What a label means. Words speak for themselves; a number means only what the lead or a layout says."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any, NamedTuple

from prefdesk.errors import InputError
from prefdesk.intake.parse.problems import RowError, quoted
from prefdesk.intake.read.cells import TICKS, structured, text_of, whole_number
from prefdesk.intake.sheets import verdict_words
from prefdesk.records.rubric import Form
from prefdesk.records.verdict import MAX_POINTS, Verdict, strengths
from prefdesk.records.words import LETTERS, parse_ranking

# All degrees share one scale, so that a label's strength never depends on which others occur.
WORD_POINTS = 9
_DEGREES = {
    **dict.fromkeys(("barely", "negligibly", "marginally"), 1),
    **dict.fromkeys(("slightly", "somewhat", "bit", "little", "weakly"), 2),
    **dict.fromkeys(("clearly", "moderately"), 3),
    **dict.fromkeys(("much", "far", "significantly", "strongly", "lot"), 4),
}
_NO_DEGREE = 3
_NOUNS = "response|answer|model|option|output|completion|text|candidate|assistant|system"
_FILLER = re.compile(rf"\b(?:{_NOUNS}|is|was|the|i|better|best|wins?|prefer(?:red)?)\b")
_SIDES = {"left": "a", "first": "a", "right": "b", "second": "b"}
_TIE = Verdict(strength=0)
_BOTH_BAD = Verdict(strength=0, both_bad=True)
_WORDS = {
    **dict.fromkeys(("tie", "tied", "draw", "equal", "same", "about the same", "both", "=", "a = b"), _TIE),
    **dict.fromkeys(("both good", "equally good", "no preference", "no difference"), _TIE),
    **dict.fromkeys(
        ("both bad", "bothbad", "both are bad", "tie bothbad", "equally bad", "neither"), _BOTH_BAD
    ),
    **dict.fromkeys(("abstain", "skip", "skipped", "unsure", "not sure"), Verdict(abstain="skipped")),
    **dict.fromkeys(("can t judge", "cannot judge", "can t tell", "undecided"), Verdict(abstain="skipped")),
    "failed": Verdict(abstain="failed"),
    "needs an expert": Verdict(abstain="needs_expert"),
}
_THUMBS = TICKS | {"good": True, "bad": False, "thumbs up": True, "thumbs down": False}


class Meaning(NamedTuple):
    """A verdict by place, and the points of the scale that it is on."""

    verdict: Verdict
    points: int


class UnknownLabelError(RowError):
    def __init__(self, label: str) -> None:
        super().__init__(f"nothing says what the label {quoted(label)} means")
        self.label = label


class Labels:
    """The meanings of a file's labels. `points` is the scale of words that state no degree."""

    def __init__(self, values: str = "", scale: str = "", points: int = 3, *, leading: bool = False) -> None:
        self._given = _on_scale(scale) if scale else {}
        pairs = _value_pairs(values)
        numbers = [number for _, meaning in pairs if (number := whole_number(meaning)) is not None]
        self._numbered = 2 * max(map(abs, numbers), default=0) + (0 in numbers or len(numbers) < len(pairs))
        graded = any(words_points([meaning]) == WORD_POINTS and _degree(meaning) for _, meaning in pairs)
        self.points = (
            len(self._given) or self._numbered * bool(numbers) or (WORD_POINTS if graded else points)
        )
        self._values = dict(pairs)
        self._leading = leading
        self._issued: dict[str, Meaning] = {}
        self._known: dict[tuple[str, int], Meaning | None] = {}
        for label, meaning in pairs:
            if not (whole_number(meaning) is not None or is_label(meaning) or label_key(meaning) in _THUMBS):
                raise InputError(
                    f"The label {quoted(label)} cannot mean {quoted(meaning)}. Use a, b, tie, 'both bad', "
                    "skip, good, bad, words such as 'a slightly better', or a strength such as -2."
                )
        if self.points > MAX_POINTS:
            raise InputError(f"A scale may have at most {MAX_POINTS} points, not {self.points}.")

    def name_responses(self, columns: Iterable[str]) -> None:
        """A label that is the name of a response's column means that response, wherever it is mapped."""
        named = {label_key(name): letter for name, letter in zip(columns, LETTERS, strict=False)}
        self._values = {key: letter for key, letter in named.items() if not key.isdecimal()} | self._values

    def offer(self, form: Form) -> None:
        """The words of a sheet's drop-down mean what they do in its form."""
        words = verdict_words(form, len(LETTERS))
        self._issued = {_terse(word): Meaning(verdict, form.points) for word, verdict in words.items()}

    def meaning(self, label: str, responses: int) -> Meaning | None:
        """None where no label was given."""
        if (label, responses) not in self._known:
            self._known[label, responses] = self._read(label, responses)
        return self._known[label, responses]

    def reads(self, label: str) -> bool:
        """Whether a label means something for a pair."""
        try:
            return self.meaning(label, 2) is not None
        except RowError:
            return False

    def _read(self, label: str, responses: int) -> Meaning | None:
        key = label_key(label)
        if self._leading:
            key = next((start for start in self._values if f"{key} ".startswith(f"{start} ")), key)
        found: Meaning | None
        if key in self._values and (strength := whole_number(self._values[key])) is not None:
            found = Meaning(Verdict(strength=strength), self.points)
        elif key in self._given and key not in self._values:
            found = self._given[key]
        elif not key and key not in self._values:
            return None
        else:
            words = self._values.get(key, label)
            found = self._issued.get(_terse(words)) or _in_words(words, responses, self.points)
        if found is None:
            raise UnknownLabelError(label)
        if found.verdict.misfit(responses, found.points):
            raise RowError(f"the label {quoted(label)} does not fit an item with {responses} responses")
        return found


def label_text(value: Any) -> str:
    """The label in a cell, out of the wrapping that annotation tools put around it."""
    value = structured(value)
    if type(value) is str:
        return value.strip()
    if isinstance(value, dict):
        ticked = [key for key, inner in value.items() if inner is True]
        keys = [key for key in ("selected", "choices", "value", "rating") if key in value]
        return label_text(value[keys[0]]) if keys else ticked[0] if len(ticked) == 1 else text_of(value)
    if not isinstance(value, list):
        return text_of(value).strip()
    ranks: dict[Any, list[str]] = {}
    for place, entry in enumerate(value):
        rank = whole_number(entry.get("rank")) if isinstance(entry, dict) else None
        ranks.setdefault(place if rank is None else rank, []).append(label_text(entry))
    return " > ".join(" = ".join(ranks[rank]) for rank in sorted(ranks))


def label_key(label: str) -> str:
    """A label without regard to case, spacing or the spelling of a number."""
    number = whole_number(label)
    if number is not None:
        return str(number)
    if re.fullmatch(r"[-+]?\d*[.,]\d+", label):
        return label.replace(",", ".")
    return (
        " ".join(re.findall(r"[^\W_]+|[>=<]+", unicodedata.normalize("NFKC", label).casefold()))
        or label.strip()
    )


def is_label(label: str) -> bool:
    """Whether words state a preference with no help from an option."""
    return any(_in_words(label, responses, 3) for responses in range(2, len(LETTERS) + 1))


def words_points(labels: Iterable[str]) -> int:
    """The scale that labels like these belong to: bare sides, or phrases that can carry a degree."""
    sided = [label for label in labels if _side(label) is not None]
    phrases = sum("better" in label.casefold() for label in sided)
    return WORD_POINTS if phrases * 2 > len(sided) or any(map(_degree, sided)) else 3


def _in_words(label: str, responses: int, points: int) -> Meaning | None:
    key = label_key(label)
    verdict = _WORDS.get(key)
    if verdict is not None:
        # An even scale has no tie, so one that is given all the same has only a direction.
        return Meaning(verdict, points if points % 2 or verdict.abstain else 3)
    if responses == 1:
        return Meaning(Verdict(good=_THUMBS[key]), 0) if key in _THUMBS else None
    if ranks := parse_ranking(key, responses, _side):
        place = None if responses > 2 else ranks.index(1)
        if place is None or ranks == (1, 1):
            return Meaning(Verdict(ranks=ranks) if responses > 2 else _TIE, 3)
    elif (place := _side(label)) is None or place >= responses:
        return None
    if responses > 2:
        return Meaning(Verdict(best=place), 3)
    degree = _degree(label) or (_NO_DEGREE if points == WORD_POINTS else 0)
    return Meaning(Verdict(strength=(degree or 1) * (2 * place - 1)), WORD_POINTS if degree else 3)


def _terse(label: str) -> str:
    return " ".join(word for word in label_key(label).split() if word not in ("is", "response"))


def _degree(label: str) -> int:
    return next((_DEGREES[word] for word in label_key(label).split() if word in _DEGREES), 0)


def _side(label: str) -> int | None:
    """The place of the one response that a label names. A bare number names none."""
    key = re.sub(rf"\b({_NOUNS}) ?([1-9a-h])\b", _lettered, label_key(label))
    key = re.sub(r"\ba (?=(bit|little|lot)\b)|\bthan .*", "", key)
    rest = [word for word in _FILLER.sub(" ", key).split() if word not in _DEGREES]
    letter = _SIDES.get(rest[0], rest[0]) if len(rest) == 1 else "i" if key == "i" else ""
    return LETTERS.index(letter) if len(letter) == 1 and letter in LETTERS else None


def _lettered(found: re.Match[str]) -> str:
    # Some tools count from 0 and some from 1, so "response 0" stays unknown and refuses the file.
    return LETTERS[int(found[2]) - 1] if found[2].isdigit() else found[2]


def _value_pairs(values: str) -> list[tuple[str, str]]:
    pairs: dict[str, str] = {}
    for entry in filter(str.strip, values.split(",")):
        label, equals, meaning = entry.rpartition("=")
        if not equals or pairs.setdefault(label_key(label), meaning.strip()) != meaning.strip():
            raise InputError(f"Give each label one meaning, as in 1=a,2=b,0=tie, and not {quoted(entry)}.")
    return list(pairs.items())


def _on_scale(scale: str) -> dict[str, Meaning]:
    found = re.fullmatch(r"\s*([+-]?\d{1,6})\s*\.\.\s*([+-]?\d{1,6})\s*", scale)
    first, last = map(int, found.groups()) if found else (0, 0)
    points = abs(last - first) + 1
    if not 2 <= points <= MAX_POINTS:
        raise InputError(
            f"A Likert scale takes 2 to {MAX_POINTS} whole numbers from 'a far better' to 'b far better', "
            f"as in 1..8 or -3..3, and not {quoted(scale)}."
        )
    step = 1 if last > first else -1
    levels = enumerate(strengths(points))
    return {str(first + at * step): Meaning(Verdict(strength=level), points) for at, level in levels}
