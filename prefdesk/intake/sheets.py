"""The columns, words and cell texts of a sheet that is issued to a vendor and read back."""

import re
from collections.abc import Sequence

from prefdesk.records.rubric import Form
from prefdesk.records.types import Message
from prefdesk.records.verdict import Verdict, strengths
from prefdesk.records.words import LETTERS as LETTERS

RESPONSE_COLUMNS = tuple(f"response_{letter}" for letter in LETTERS)
MAX_CELL_CHARACTERS = 32_767
TASK_KEY = re.compile("t[0-9a-f]{15}", re.IGNORECASE)


def verdict_words(form: Form, responses: int = 2) -> dict[str, Verdict]:
    """The drop-down's entries, with verdicts by place. A ranking is typed instead, as `B > A = C`."""
    words: dict[str, Verdict] = {}
    if form.ask == "pair":
        words = {_pair_words(form, level): Verdict(strength=level) for level in strengths(form.points)}
        if form.scale == "arena":
            words["Both bad"] = Verdict(strength=0, both_bad=True)
    elif form.ask == "best":
        words = {letter.upper(): Verdict(best=place) for place, letter in enumerate(LETTERS[:responses])}
    elif form.ask == "single":
        words = {"Good": Verdict(good=True), "Bad": Verdict(good=False)}
    return words | {f"Can't judge: {reason.label}": Verdict(abstain=reason.key) for reason in form.abstain}


def shown_text(messages: Sequence[Message]) -> str:
    """A prompt or a response as one cell. Several turns are told apart by their roles."""
    parts = (
        (turn.reasoning and f"[reasoning]\n{turn.reasoning}\n[answer]", turn.content, turn.tool_calls)
        for turn in messages
    )
    texts = ["\n\n".join(filter(None, each)) for each in parts]
    if len(messages) == 1:
        return texts[0]
    return "\n\n".join(f"[{turn.role}]\n{text}" for turn, text in zip(messages, texts, strict=True))


def _pair_words(form: Form, level: int) -> str:
    if not level:
        return "Tie"
    degree = "" if form.scale == "arena" else f"{form.degree(level)} "
    return f"{'A' if level < 0 else 'B'} {degree}better"
