"""What was changed, by whom, and how do I take it back?"""

from contextlib import suppress

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QCheckBox, QWidget

from catalog_admin.domain.changes.requests import Undo
from catalog_admin.domain.wording import count
from catalog_admin.errors import AdminError
from catalog_admin.gui.dialogs.changes.dialog import propose
from catalog_admin.gui.dialogs.changes.preview import edits_table
from catalog_admin.gui.widgets.notice import Notice
from catalog_admin.gui.widgets.saving import save_csv
from catalog_admin.gui.widgets.table import DataTable
from catalog_admin.gui.widgets.text import Label, button, row, splitter, stacked
from catalog_admin.gui.workspace import Workspace
from catalog_admin.service import changes
from catalog_admin.service.columns.journal import JOURNAL_COLUMNS, JournalRow, journal_rows
from catalog_admin.service.handed_out import entries_with_scripts_checked
from catalog_admin.service.undoing import next_to_undo
from catalog_admin.service.user_data import journal, team
from catalog_admin.service.user_data.journal import ChangeOutcome, Entry
from catalog_admin.work import Work


class _Entries(DataTable[JournalRow]):
    def export(self) -> None:
        """Save a line for each value that was written, which the table itself does not show."""
        entries = [line.entry for line in self.rows.matching]
        shown = list(map(journal.without_private, entries))
        save_csv(self, "Journal", lambda whole: journal.as_csv(entries if whole else shown), shown != entries)


class JournalPane(QWidget):
    answered = Signal(str)  # for the page's headline

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace = workspace
        self._undo_wanted = False
        self.problem = Notice()
        empty = "Each change will be listed here, with its old and new values, and can be undone from here."
        self.table = _Entries("Journal", JOURNAL_COLUMNS, lambda line: line.entry.number, empty)
        self.rows = edits_table("Journal rows", "Choose an entry to see its rows.")
        self.story = Label()
        self.everywhere = QCheckBox("Show &all catalogs")
        self.settle_button = button("Find out &now", self._settle)
        self.undo_button = button("&Undo…", self._undo)
        tables = splitter({self.table: 50, self.rows: 50}, Qt.Orientation.Vertical)
        top = row(self.table.search_box(), self.everywhere, None)
        foot = row(self.story, self.settle_button, self.undo_button, grow=self.story)
        self.setLayout(stacked(top, self.problem, tables, foot, grow=tables, margins=0))
        self.table.chosen.connect(self._show_entry)
        self.everywhere.toggled.connect(self.load)
        self._show_entry()

    def undo_latest(self) -> None:
        """Preview the undo of the latest change that still stands, once the journal is read."""
        self._undo_wanted = True
        self.load()

    def showEvent(self, event: QShowEvent) -> None:
        self.load()

    def load(self) -> None:
        session, everywhere = self.workspace.session, self.everywhere.isChecked()

        def job(work: Work) -> list[Entry]:
            team.sync()
            with suppress(AdminError):  # The journal can be read while the server is away.
                entries_with_scripts_checked(session, work)
            return journal.load(None if everywhere else session.journal_key)

        self.workspace.run(self, "Reading the journal", job, self._fill, self._fail, key="load")

    def _fill(self, entries: list[Entry]) -> None:
        self.problem.hide()
        grown = len(entries) > len(self.table.rows.values)
        self.table.set_rows(journal_rows(entries)[::-1])
        here = [entry for entry in entries if entry.identity == self.workspace.session.journal_key]
        self.answered.emit(_summary(here))
        standing, undo_wanted, self._undo_wanted = next_to_undo(here), self._undo_wanted, False
        if entries and (undo_wanted or (grown and not self.table.rows.search)):
            self.table.reveal([(standing or entries[-1]).number])
        if undo_wanted and standing:
            self._undo()
        elif undo_wanted:
            self.problem.say("No change to this catalog is left to undo.")

    def _fail(self, error: AdminError) -> None:
        self._undo_wanted = False
        self.answered.emit("The journal was not read.")
        self.problem.say_error(error, ("Try again", self.load))

    def _show_entry(self) -> None:
        entry = line.entry if (line := self.table.current()) else None
        here = entry if entry and entry.identity == self.workspace.session.journal_key else None
        self.rows.set_rows(entry.change.edits if entry else ())
        self.story.setText(_story(entry, here is not None) if entry else "")
        self.undo_button.setText(_undo_words(here))
        self.undo_button.setEnabled(bool(here and here.took_effect))
        self.settle_button.setVisible(bool(here and here.unsettled and not here.author))

    def _undo(self) -> None:
        if line := self.table.current():
            propose(self.workspace, self, Undo(line.entry.number)).finished.connect(self.load)

    def _settle(self) -> None:
        session = self.workspace.session
        self.workspace.run(
            self,
            "Reading the rows",
            lambda w: changes.settle(session, w),
            lambda _: self.load(),
            key="settle",
        )


def _summary(entries: list[Entry]) -> str:
    applied = [entry for entry in entries if entry.outcome == ChangeOutcome.APPLIED]
    made = sum(not entry.author for entry in applied)
    others = f" Others in the team have made {len(applied) - made:,}." if len(applied) > made else ""
    open_ones = sum(entry.unsettled for entry in entries)
    rest = f" The outcome of {count(open_ones, 'other')} is not known yet." if open_ones else ""
    if seen := sum(entry.seen is not None for entry in entries):
        others += f" {count(seen, 'change')} made outside this program {'was' if seen == 1 else 'were'} seen."
    own = count(made, "change") if made else "no change"
    return f"This workstation has made {own} to this catalog.{others}{rest}"


def _undo_words(entry: Entry | None) -> str:
    if entry is None:
        return "&Undo…"
    if entry.change.undoes:
        return f"Reverse &undo {entry.number}…"
    return f"&Undo change {entry.number}…"


def _story(entry: Entry, is_here: bool) -> str:
    elsewhere = "" if is_here else f"It belongs to {entry.database} on {entry.server}."
    return " ".join(
        filter(
            None,
            [f"Seen from {entry.workstation}." if entry.seen else f"By {entry.who}.", entry.note, elsewhere],
        )
    )
