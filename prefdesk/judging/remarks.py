"""A draft in words: what it says of each response, and what to do next."""

from prefdesk.judging.choices import choices
from prefdesk.judging.draft import LETTERS, NO_VERDICT, Draft
from prefdesk.records.rubric import Form
from prefdesk.records.words import describe


def verdict_keys(form: Form, responses: int = len(LETTERS)) -> tuple[tuple[str], str]:
    """The digits that answer, and what they do."""
    meaning = {"ranking": "Rank the outlined response (equal ranks tie)", "best": "Choose the best"}
    return (f"1–{len(choices(form, responses)) or responses}",), meaning.get(form.ask, "Give a verdict")


def hint(draft: Draft, form: Form, *, typing: bool) -> str:
    """The next step. While a field is being typed in, digits and Enter need Ctrl."""
    held = "Ctrl+" if typing else ""
    if draft.verdict == NO_VERDICT:
        (digits,), meaning = verdict_keys(form, len(draft.ranks))
        return f"{meaning} with {held}{digits}, then press {held}Enter." + (
            "" if typing else " Press ? for all keys."
        )
    said = "".join(
        f"{each.meaning}. " for each in choices(form, len(draft.ranks)) if each.verdict == draft.verdict
    )
    if draft.verdict.ranks:
        said = f"{describe(draft.verdict).upper()}. "
    return said + (draft.blocker(form) or f"{held}Enter saves.")


def remark(draft: Draft, form: Form, place: int, *, with_marks: bool) -> str:
    """What has been said of one response."""
    said = [f"rank {draft.ranks[place]}"] if draft.ranks[place] else []
    if draft.verdict.best == place:
        said.append("the best")
    if draft.rewritten == place:
        said.append("rewritten")
    if with_marks:
        given = draft.ratings[place]
        said += [f"{rating.label} {given[rating.key]}" for rating in form.ratings if rating.key in given]
        said += [box.label for box in form.checkboxes if box.key in draft.checked[place]]
    return " · ".join(said)
