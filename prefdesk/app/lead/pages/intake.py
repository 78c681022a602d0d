"""Files on their way in: what each would add or why it is refused, before anything changes."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from prefdesk.app.lead.advice import in_window
from prefdesk.app.lead.page import Lead, Page
from prefdesk.app.lead.widgets.controls import Stack, badge, capitalised, one_line, prose, wide
from prefdesk.app.lead.widgets.files import PACKS, documents, pick_new_file, unused_path
from prefdesk.app.lead.widgets.mapping import MappingPanel
from prefdesk.app.lead.widgets.table import Cell, TableView
from prefdesk.app.lead.worker import Workspace
from prefdesk.app.widgets import Part, button, card, column, divider, label, row, set_tooltip
from prefdesk.errors import InputError
from prefdesk.intake.importing import take_in
from prefdesk.intake.outcomes import ImportedTable, Intake
from prefdesk.intake.previews import ItemPreview, Preview, preview
from prefdesk.intake.read.sources import is_pack
from prefdesk.judging.draft import LETTERS
from prefdesk.judging.working_copy import can_keep_work
from prefdesk.options.imports import ImportOptions
from prefdesk.records.codec import short
from prefdesk.study.merging.packs import MergedPack
from prefdesk.study.study import Study
from prefdesk.wording import counted, excerpt, listed

T = TypeVar("T")
MOST_FILES = 40


class IntakePage(Page):
    command = "import"

    def __init__(self, lead: Lead) -> None:
        super().__init__(lead)
        self._paths: Sequence[Path] = ()
        self._new: Path | None = None
        self._first: Sequence[ItemPreview] = ()
        self._mapping, self._outcomes = MappingPanel(), Stack()
        self._columns = wide(self._mapping, self._outcomes, grow=1, spacing=10)
        self._place = one_line(role="muted")
        self._move = button("Save elsewhere…", self._choose_place, "quiet")
        self.take = button("Import", self._take, "primary")
        back = button("Cancel", lambda: lead.go("overview" if lead.path else "welcome"))
        self.lay_out("", "", self._columns, wide(self._place, self._move, back, self.take), grow=0)

    def arrive(self, argument: Sequence[Path]) -> None:
        self._paths, old, self._mapping = argument, self._mapping, MappingPanel()
        self._mapping.setFixedWidth(370)
        self._mapping.changed.connect(self.load)
        self._columns.replaceWidget(old, self._mapping)
        old.deleteLater()
        self.title.setText("Add files" if self.lead.path else "New study")
        self.about.setText(f"{listed((path.name for path in argument), 4)}. Nothing has changed yet.")
        self.take.setText("Merge" if self.lead.path else "Import")
        self._outcomes.fill(prose("Reading…", "muted"))
        self._keep_at(None if self.lead.path else _place_for(argument[0]))

    def load(self) -> None:
        self.take.setEnabled(False)
        try:
            options, paths = self._mapping.options, self._paths
        except InputError as error:
            self.lead.worker.drop()
            self._refuse(error)
            return
        if len(paths) == 1 and not is_pack(paths[0]):
            look = self._on_study(
                lambda study, workspace: preview(paths[0], options, study, workspace.progress)
            )
            self.read("columns", look, self._show_columns, lambda error: self._show_columns(None))
        else:
            self._show_columns(None)
        self.read("trial", self._taking(replace(options, dry_run=True)), self._show, self._refuse)

    def _show_columns(self, found: Preview | None) -> None:
        """A file that reads well can go in without waiting for the trial run."""
        self._first = found.first_items if found else ()
        self._mapping.show_lists(found)
        self.take.setEnabled(bool(found and self._new and not found.refusal))

    def _on_study(self, work: Callable[[Study, Workspace], T]) -> Callable[[Workspace], T]:
        """A new study's file appears only if the work adds something to it."""
        new = self._new

        def run(workspace: Workspace) -> T:
            if new is None:
                return work(workspace.study, workspace)
            with Study.open_or_create(new) as study:
                return work(study, workspace)

        return run

    def _taking(self, options: ImportOptions) -> Callable[[Workspace], Intake]:
        paths, each_alone = self._paths, options.dry_run or self._new is None
        return self._on_study(
            lambda study, workspace: take_in(
                study, paths, options, each_alone=each_alone, progress=workspace.progress
            )
        )

    def _take(self) -> None:
        lead, new = self.lead, self._new

        def done(intake: Intake) -> None:
            if new is None:
                lead.go("overview")
            elif new.exists():
                lead.open_study(new)
            items = sum(each.new_items for each in intake.tables)
            votes = sum(each.new for each in intake.tables) + sum(each.new for each in intake.packs)
            skipped = any(each.skipped_file for each in intake.tables)
            added = f"{counted(items, 'item')} and " * bool(items) + counted(votes, "judgment")
            lead.say(f"Added {added}." + " The skipped rows are listed in a file beside the study." * skipped)
            if intake.refused:
                refusals = (in_window(each, self.command) for each in intake.refused)
                lead.notice.say(f"Not imported: {listed(refusals, 3)}")

        try:
            lead.write(self._taking(self._mapping.options), done)
        except InputError as error:
            self._refuse(error)

    def _keep_at(self, new: Path | None) -> None:
        self._new = new
        self._place.setText(
            f"The study will be saved as {new.name}, in the folder {new.parent.name}." if new else ""
        )
        set_tooltip(self._place, str(new or ""))
        self._move.setVisible(new is not None)

    def _choose_place(self) -> None:
        if self._new and (path := pick_new_file(self, "Save the study as", self._new, PACKS)):
            self._keep_at(unused_path(path.parent, path.name.removesuffix(".prefpack"), ".prefpack"))
            self.load()

    def _refuse(self, error: Exception) -> None:
        self._outcomes.fill(card(prose(in_window(error, self.command))))

    def _show(self, intake: Intake) -> None:
        # Deliveries stand alone, but the files of a new study belong together.
        self.take.setEnabled(not intake.refused if self._new else len(intake.refused) < len(self._paths))
        outcomes: list[MergedPack | ImportedTable] = [*intake.packs, *intake.tables]
        outcomes.sort(key=lambda each: not each.refused)
        cards: list[Part] = [card(*_outcome(each), spacing=6) for each in outcomes[:MOST_FILES]]
        if rest := outcomes[MOST_FILES:]:
            cards.append(prose(f"And {counted(len(rest), 'more file')}.", "muted"))
        first = next((table.first_items for table in intake.tables if table.first_items), self._first)
        self._outcomes.fill(*cards, *map(_item_card, first))


def _place_for(source: Path) -> Path:
    """Beside the file, unless that is somewhere read-only or temporary."""
    folder = source.parent if source.exists() and can_keep_work(source) else documents()
    return unused_path(folder, source.name.partition(".")[0] or "study", ".prefpack")


def _outcome(found: MergedPack | ImportedTable) -> list[Part]:
    adds = found.new or (isinstance(found, ImportedTable) and (found.added or found.replaced))
    state = ("not ready", "bad") if found.refused else ("ready", "good") if adds else ("nothing new", "plain")
    parts: list[Part] = [wide(one_line(Path(found.file).name, "heading"), badge(*state))]
    problems = found.problems if isinstance(found, ImportedTable) else ()
    if found.refused:
        # The table below has the rows.
        said = in_window(found.refused, "import").split("\n")
        parts.append(prose("\n".join(each for each in said if not (problems and each.startswith("  ")))))
    else:
        counts, *notes = _table_lines(found) if isinstance(found, ImportedTable) else _pack_lines(found)
        parts += [prose(counts), *(prose(in_window(note, "import"), "caption") for note in notes)]
    if problems:
        table = TableView("Problems")
        rows: list[list[Cell]] = [
            [each.row, each.column, in_window(each.reason, "import")] for each in problems[:1000]
        ]
        table.show_rows(("Row", "Column", "Problem"), rows)
        table.fit(5)
        parts.append(table)
    return parts


def _pack_lines(found: MergedPack) -> list[str]:
    counts = f"{counted(found.new, 'new judgment')} from {listed(found.annotators, 5) or 'no one'}."
    rest = f"Already in the study: {found.already_there:,}. Unanswered: {found.unanswered:,}."
    return [counts, f"{rest} Its digest, to compare with the sender's: {short(found.digest)}."]


def _table_lines(found: ImportedTable) -> list[str]:
    there = f"{found.already_there:,} already there"
    who = f" from {listed(found.annotators, 3)}" if found.annotators else ""
    left_out = "".join(f", {number:,} left out ({reason})" for reason, number in found.left_out.items())
    return [
        f"{counted(found.new_items, 'new item')} and {counted(found.new, 'new judgment')}{who}.",
        f"{counted(found.read, 'row')}: {found.added:,} to add, {there}{left_out}.",
        *([f"Also kept, to filter by: {listed(found.slices)}."] if found.slices else []),
        *(f"Replaces {change}" for change in found.replaced),
        *found.notes,
    ]


def _item_card(item: ItemPreview) -> Part:
    """A row as it was understood, so that a wrong column or a flipped label shows at once."""
    texts = zip(LETTERS, zip_longest(item.responses[:3], item.models[:3]), strict=False)
    sides = row(spacing=20)
    for letter, (text, model) in texts:
        heading = wide(label(letter, "heading"), one_line(model or "", "caption"), grow=1)
        sides.addLayout(column(heading, prose(excerpt(text, 200)), None, spacing=2), 1)
    votes = "   ".join(f"{excerpt(who, 30)}: {capitalised(words)}" for who, words in item.votes[:6])
    caption = partial(label, role="caption")
    return card(
        wide(caption(f"Row {item.row:,}"), None, caption(votes), grow=1),
        prose(excerpt(item.prompt, 260)),
        divider(),
        sides,
        spacing=6,
    )
