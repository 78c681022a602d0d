"""Rules that a response passes or fails, written as `kind=value`. Nothing in a rule or a response is run."""

import re
from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

import msgspec

from prefdesk.errors import InputError
from prefdesk.intake.parse.problems import quoted
from prefdesk.intake.read.cells import structured
from prefdesk.records.types import folded
from prefdesk.wording import counted, listed

MAX_RULE_CHARACTERS = 10_000
MAX_REGEX_INSTRUCTIONS = 20_000

_NUMBER = re.compile(
    r"(?:(?<![\w)])-)?(?<![\d.])(?:\d{1,3}(?:,\d{3}){1,9}(?!\d)|\d{1,40}|(?<!\w)(?=\.\d))"
    r"(?:\.\d{1,40})?(?:[eE][+-]?\d{1,2}(?!\d))?(?:/[1-9]\d{0,40})?(?!\d)"
)
_LATEX_FRACTION = re.compile(r"\\[dt]?frac\{(\d+)\}\{(\d+)\}")
_BOXED = re.compile(r"\\boxed\{((?:[^{}]|\{[^{}]*\}){1,200})\}")
_ANNOUNCED = re.compile(
    r"(?:^####(?= [-$\d,./]{1,40}$)|\banswer\**(?: is\b(?! not):?|:))[\s*]{0,9}(\S.*)", re.I | re.M
)
_ARITHMETIC = re.compile(r"(?<![\d.])[\d.]{1,40}(?:(?: ?[×x+÷*^] ?| - )[\d.]{1,40})+")
_FENCED = re.compile(r"```(?:json)?\n(.*)\n```", re.DOTALL)
_SENTENCE_END = re.compile(r"""[.!?]["'”’)*]{0,4}\s|[。！？\n]""")
_NOT_AN_END = re.compile(r"(?:\b(?:Mrs?|Ms|Dr|Prof|St|vs|e\.g|i\.e|U\.S)|^ {0,8}\d{1,3})\.", re.MULTILINE)
_LETTER = re.compile(r"[^\W_]")

Test = Callable[[str], bool]


class Rule(NamedTuple):
    """`request` asks a model to keep to the rule. It is empty where asking would give the answer away."""

    text: str
    passes: Test
    request: str


@lru_cache(1024)
def rule_of(text: str) -> Rule:
    name, _, value = text.partition("=")
    kind = folded(name).replace("_", "-")
    if kind not in _KINDS:
        raise InputError(f"{quoted(text)} is no rule. The kinds are {listed(_KINDS)}.")
    if len(text) > MAX_RULE_CHARACTERS:
        raise InputError(f"The rule {quoted(text)} is over the limit of {MAX_RULE_CHARACTERS:,} characters.")
    build, example = _KINDS[kind]
    value = value if kind == "regex" else value.strip()
    try:
        if bool(value) != ("=" in example):
            raise ValueError(value)
        return Rule(f"{kind}={value}" if value else kind, *build(value))
    except ValueError as error:
        raise InputError(f"The rule {quoted(text)} cannot be read. Write it like {example}.") from error


def rules_in(cell: str) -> list[Rule]:
    """The rules in a table's cell: a JSON list of them, or one on each line."""
    found = structured(cell)
    texts = map(str, found) if isinstance(found, list) else cell.splitlines()
    return [rule_of(text) for text in texts if text.strip()]


def without_thinking(text: str) -> str:
    """What a reasoning model says after its `<think>` block. If that never ends, it has said nothing."""
    return text.rpartition("</think>")[2].partition("<think>")[0]


def _final_answer(text: str) -> str:
    """What a text gives as its answer, in a box or after "the answer is" or ####. Else empty."""
    found = _BOXED.findall(text) or _ANNOUNCED.findall(text)
    return str(found[-1]) if found else ""


def _exact(key: str) -> tuple[Test, str]:
    def bare(text: str) -> str:
        return " ".join(folded(text).split()).rstrip(".").strip("*`\"'“”$() ").rstrip(".") or text.strip()

    return lambda text: bare(key) in (bare(text), bare(_final_answer(text))), ""


def _plain_numbers(text: str) -> str:
    return _LATEX_FRACTION.sub(r"\1/\2", text).replace("−", "-").replace("{,}", ",").replace("$", "")


def _value_of(number: str) -> Fraction:
    if not _NUMBER.fullmatch(number):
        raise ValueError(number)
    above, _, below = number.replace(",", "").partition("/")
    return Fraction(above) / int(below or 1)


def _number(key: str) -> tuple[Test, str]:
    answer, _, margin = key.rpartition("~") if re.search(r"~[\d.e-]+$", key) else (key, "", "0")
    wanted = _value_of(_plain_numbers(_final_answer(answer) or answer).strip(" %"))
    tolerance = _value_of(margin)

    def passes(text: str) -> bool:
        text = _plain_numbers(text)
        # "The answer is 6 × 7, or 42, in 2 steps" gives 42.
        stated = _NUMBER.findall(_ARITHMETIC.sub("", _final_answer(text).rpartition("=")[2]))[:1]
        given = stated or _NUMBER.findall(text)[-1:]
        return bool(given) and abs(_value_of(given[0]) - wanted) <= tolerance

    return passes, ""


def _regex(pattern: str) -> tuple[Test, str]:
    # RE2 matches in linear time, where Python's own engine can take years.
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        compiled = re2.compile(pattern, options)
    except re2.error as error:
        raise InputError(
            f"The regular expression {quoted(pattern)} cannot be used: {error.args[0].decode()}. "
            "The syntax is RE2's, which has no look-around or back-references."
        ) from error
    if compiled.programsize > MAX_REGEX_INSTRUCTIONS:
        raise InputError(f"The regular expression {quoted(pattern)} is too large. Use smaller counts.")
    request = f"Your answer must match this regular expression: {pattern}"
    return lambda text: compiled.search(text.strip()) is not None, request


def _json(_: str) -> tuple[Test, str]:
    def passes(text: str) -> bool:
        fenced = _FENCED.fullmatch(text.strip())
        with suppress(msgspec.DecodeError, RecursionError):
            return bool(msgspec.json.decode(fenced[1] if fenced else text, type=msgspec.Raw))
        return False

    return passes, "Answer with valid JSON and nothing else."


def _case(which: str) -> tuple[Test, str]:
    if folded(which) not in ("lower", "upper"):
        raise ValueError(which)
    if folded(which) == "lower":
        return str.islower, "Write in lower case only, with no capital letters."
    return str.isupper, "Write in capital letters only."


def _sentences_of(text: str) -> list[str]:
    parts = _SENTENCE_END.split(_NOT_AN_END.sub(lambda found: found[0].strip(" .0123456789"), text))
    return list(filter(_LETTER.search, parts))


def _words_of(text: str) -> list[str]:
    return list(filter(_LETTER.search, text.split()))


def _count_of(noun: str, parts: Callable[[str], list[str]]) -> Callable[[str], tuple[Test, str]]:
    def build(span: str) -> tuple[Test, str]:
        start, dots, end = span.partition("..")
        low, high = int(start or 0), int((end if dots else start) or -1)
        if not re.fullmatch(r"\d*(\.\.\d*)?", span) or high == 0 or 0 < high < low or span == "..":
            raise ValueError(span)
        if high < 0:
            amount = f"at least {counted(low, noun)}"
        else:
            bound = "exactly" if low == high else f"between {low} and" if low else "at most"
            amount = f"{bound} {counted(high, noun)}"

        def passes(text: str) -> bool:
            count = len(parts(text))
            return max(low, 1) <= count and (high < 0 or count <= high)

        return passes, f"Answer in {amount}."

    return build


def _first_letters(word: str) -> tuple[Test, str]:
    wanted = _LETTER.findall(word.upper())
    if not wanted:
        raise ValueError(word)

    def passes(text: str) -> bool:
        return [_LETTER.findall(sentence)[0].upper() for sentence in _sentences_of(text)] == wanted

    amount = counted(len(wanted), "sentence")
    return passes, f"Write exactly {amount}, starting with these letters in order: {', '.join(wanted)}."


def _keywords(present: bool) -> Callable[[str], tuple[Test, str]]:
    def build(names: str) -> tuple[Test, str]:
        words = [word.strip() for word in names.split(",") if word.strip()]
        if not words:
            raise ValueError(names)
        # Scripts from Thai onwards are mostly written without spaces, so their letters bound no word.
        spaced = r"[^\W\u0e00-\u1dff\u2e80-\U0010ffff]"
        patterns = [re.compile(rf"(?<!{spaced}){re.escape(folded(word))}(?!{spaced})") for word in words]

        def passes(text: str) -> bool:
            text = folded(text)
            return all(bool(pattern.search(text)) == present for pattern in patterns)

        return passes, f"{'Use each' if present else 'Do not use any'} of these words: {', '.join(words)}."

    return build


_KINDS: dict[str, tuple[Callable[[str], tuple[Test, str]], str]] = {
    "answer": (_exact, "answer=Paris"),
    "number": (_number, "number=1,250.5 or number=3.14~0.01"),
    "regex": (_regex, r"regex=^\d+$"),
    "json": (_json, "json"),
    "case": (_case, "case=lower or case=upper"),
    "words": (_count_of("word", _words_of), "words=20..50, words=..50 or words=20.."),
    "sentences": (_count_of("sentence", _sentences_of), "sentences=3 or sentences=2..4"),
    "first-letters": (_first_letters, "first-letters=SEA"),
    "keywords": (_keywords(True), "keywords=salt,river"),
    "forbidden": (_keywords(False), "forbidden=very,really"),
}
