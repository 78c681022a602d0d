"""Redaction, which cannot be undone, and so first says what would go and asks."""

from collections.abc import Callable

from prefdesk.app.lead.page import Page, own_name
from prefdesk.app.widgets import confirm
from prefdesk.study.decisions.erasure import Erasure, redact
from prefdesk.study.study import Study
from prefdesk.wording import counted, listed

_NOUNS = {"annotator": "name", "listing": "source row"}


def erase(page: Page, find: Callable[[Study], Erasure], reason: str = "") -> None:
    lead, who = page.lead, own_name()

    def ask(erasure: Erasure) -> None:
        if not (erasure.records or erasure.annotator):
            lead.say("Nothing in the study matches, so there is nothing to erase.")
        elif confirm(page, "Erase for good?", _warning(erasure), "Erase for good"):
            lead.write(
                lambda workspace: redact(workspace.study, erasure, reason=reason, who=who),
                lambda _: lead.finish("Erased."),
            )

    page.read("erasure", lambda workspace: find(workspace.study), ask)


def _warning(erasure: Erasure) -> str:
    what = listed(counted(number, _NOUNS.get(kind, kind)) for kind, number in erasure.counts.items())
    releases = listed(f"release {each.number}" for each in erasure.releases)
    return (
        f"This erases {what or 'nothing'}, and touches {counted(len(erasure.items), 'item')}. "
        "It cannot be undone."
        + (f"\n\nThese items are already in {releases}." if releases else "")
        + "\n\nExports, the Hub, your source files, backups and packs that you sent keep what they have."
    )
