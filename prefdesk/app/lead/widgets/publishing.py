"""What the lead states about a dataset, and its way to the Hub."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from PySide6.QtWidgets import QFrame, QLineEdit

from prefdesk.app.lead.page import Page
from prefdesk.app.lead.widgets.controls import ComboBox, form, inquire, line, prose
from prefdesk.app.lead.worker import Workspace
from prefdesk.app.widgets import button, checkbox, column, confirm, row, set_role
from prefdesk.errors import InputError
from prefdesk.options.exports import ExportOptions
from prefdesk.release.publish.draft import Draft, Publication, draft_release, publish
from prefdesk.release.publish.hub import Destination, HubError, log_in, require_token
from prefdesk.wording import counted, listed

LICENCES = {
    "Choose…": "",
    "Creative Commons BY 4.0": "cc-by-4.0",
    "Creative Commons BY-SA 4.0": "cc-by-sa-4.0",
    "Creative Commons BY-NC 4.0": "cc-by-nc-4.0",
    "Public domain (CC0)": "cc0-1.0",
    "Open Data Commons BY": "odc-by",
    "Apache 2.0": "apache-2.0",
    "MIT": "mit",
    "Other": "other",
}
ABOUT = "It goes to the Hugging Face Hub with its card and every vote, under pseudonyms. You are asked first."
ON_TOKENS = (
    "Create a token with write access at huggingface.co/settings/tokens. "
    "The Hub's own program keeps it on this computer, and it never enters the study."
)


class PublishRequest(NamedTuple):
    """A publication as the page states it."""

    options: ExportOptions
    repository: str
    public: bool
    licence: str
    use: str
    misuse: str

    def draft(self, workspace: Workspace) -> Draft:
        to, study = Destination(self.repository, self.public), workspace.study
        return draft_release(
            study,
            to,
            self.licence,
            self.options,
            intended_use=self.use,
            excluded_use=self.misuse,
            progress=workspace.progress,
        )


class PublishPanel(QFrame):
    def __init__(
        self, page: Page, options: Callable[[], ExportOptions], changed: Callable[..., object]
    ) -> None:
        super().__init__()
        self._page, self._lead, self._options = page, page.lead, options
        self._repository, self._licence = line("your-lab/your-dataset"), ComboBox(LICENCES)
        self._use, self._misuse = line("What the data is for"), line("What it must not be used for")
        self._public = checkbox("Public", tip="Anyone may read it")
        self.send = button("Publish", self._publish, "primary")
        fields = {
            "Name on the Hub": self._repository,
            "Licence": self._licence,
            "Intended use": self._use,
            "Not for": self._misuse,
            "Public": self._public,
        }
        ways = row(button("Sign in…", self._sign_in), None, self.send)
        set_role(self, "card")
        self.setLayout(
            column(prose(ABOUT, "muted"), form(fields, changed), ways, None, spacing=12, margin=16)
        )

    @property
    def request(self) -> PublishRequest:
        to = self._repository.text().strip(), self._public.isChecked()
        return PublishRequest(
            self._options(), *to, self._licence.value, self._use.text(), self._misuse.text()
        )

    def _sign_in(self) -> None:
        token = line("hf_…")
        token.setEchoMode(QLineEdit.EchoMode.Password)
        if inquire(self, "Sign in to the Hub", ON_TOKENS, {"Token": token}, "Sign in"):
            typed = token.text()
            self._lead.write(lambda workspace: log_in(typed), lambda _: self._lead.finish("Signed in."))

    def _publish(self) -> None:
        def drafted(request: PublishRequest, workspace: Workspace) -> Draft:
            try:
                require_token()
            except HubError as error:
                raise InputError(
                    "There is no Hub token on this computer. To give one, press “Sign in”."
                ) from error
            return request.draft(workspace)

        def ask(draft: Draft) -> None:
            if confirm(self, "Publish", _question(draft), "Publish"):
                self._lead.write(lambda workspace: publish(draft, workspace.progress), self._published)

        self._lead.notice.hide()
        self._page.read("draft", partial(drafted, self.request), ask)

    def _published(self, done: Publication) -> None:
        assert done.upload
        self._lead.finish(f"Published as {done.upload.tag} at {done.upload.url}")
        if done.release is None:
            self._lead.advise(done.notes[-1])


def _question(draft: Draft) -> str:
    rows = counted(sum(draft.scope.main.counts.rows.values()), "row")
    readers = "Anyone will be able to read it." if draft.to.public else "It will be private."
    failed = listed(gate.title for gate in draft.gates if gate.status == "fail")
    waiting = sum(not each.accepted for each in draft.findings)
    return (
        f"Publish {rows} to {draft.to.repository}? {readers}"
        + f"\n\nThe card will say that these gates failed: {failed}." * bool(failed)
        + f"\n\nStill to check under PII: {counted(waiting, 'text')}." * bool(waiting)
    )
