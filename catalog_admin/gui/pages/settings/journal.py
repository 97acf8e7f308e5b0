"""The journal: what was changed from this workstation, and the way back."""

from contextlib import suppress

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QCheckBox, QSplitter, QVBoxLayout, QWidget

from catalog_admin.domain.changes.requests import Undo
from catalog_admin.domain.wording import count
from catalog_admin.errors import AdminError
from catalog_admin.gui.dialogs.changes.dialog import propose
from catalog_admin.gui.dialogs.changes.preview import edits_table
from catalog_admin.gui.widgets.notice import Notice
from catalog_admin.gui.widgets.saving import save_as
from catalog_admin.gui.widgets.table import DataTable
from catalog_admin.gui.widgets.text import Label, button, row
from catalog_admin.gui.workspace import Workspace
from catalog_admin.service import changes
from catalog_admin.service.columns.journal import JOURNAL_COLUMNS, JournalRow, journal_rows
from catalog_admin.service.handed_out import entries_with_scripts_checked
from catalog_admin.service.user_data import journal
from catalog_admin.service.user_data.journal import ChangeOutcome, Entry
from catalog_admin.work import Work


class JournalPane(QWidget):
    summarised = Signal(str)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace = workspace
        self.problem = Notice()
        empty = "Each change will be listed here, with its old and new values, and can be undone from here."
        self.table = DataTable[JournalRow]("Journal", JOURNAL_COLUMNS, lambda line: line.entry.number, empty)
        self.rows = edits_table("Journal rows", "Choose an entry to see its rows.")
        self.story = Label()
        self.everywhere = QCheckBox("Show &all catalogs")
        self.export_button = button("E&xport…", self._export)
        self.settle_button = button("Find out &now", self._settle)
        self.undo_button = button("&Undo…", self._undo)
        tables = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        tables.addWidget(self.table)
        tables.addWidget(self.rows)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.problem)
        layout.addWidget(tables, 1)
        layout.addWidget(self.story)
        layout.addLayout(row(self.everywhere, None, self.export_button, self.settle_button, self.undo_button))
        self.table.chosen.connect(self._show_entry)
        self.everywhere.toggled.connect(self.load)
        self._show_entry()

    def showEvent(self, event: QShowEvent) -> None:
        self.load()

    def load(self) -> None:
        session, everywhere = self.workspace.session, self.everywhere.isChecked()

        def job(work: Work) -> list[Entry]:
            with suppress(AdminError):  # The journal can be read while the server is away.
                entries_with_scripts_checked(session, work)
            return journal.load(None if everywhere else session.identity)

        self.workspace.run(self, "Reading the journal", job, self._fill, self._fail, key="load")

    def _fill(self, entries: list[Entry]) -> None:
        self.problem.hide()
        grown = len(entries) > len(self.table.rows.values)
        self.table.set_rows(journal_rows(entries)[::-1])
        if grown and not self.table.rows.search:
            self.table.fit_columns()
            self.table.reveal([entries[-1].number])
        self.summarised.emit(_summary([e for e in entries if e.identity == self.workspace.session.identity]))

    def _fail(self, error: AdminError) -> None:
        self.problem.say_error(error, ("Try again", self.load))

    def _show_entry(self) -> None:
        entry = line.entry if (line := self.table.current()) else None
        here = entry if entry and entry.identity == self.workspace.session.identity else None
        self.rows.set_rows(entry.change.edits if entry else ())
        self.rows.fit_columns()
        self.story.say(_story(entry, here is not None) if entry else "")
        self.export_button.setEnabled(bool(self.table.rows.matching))
        self.undo_button.setEnabled(bool(here and here.took_effect))
        self.settle_button.setVisible(bool(here and here.unsettled))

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

    def _export(self) -> None:
        entries = [line.entry for line in self.table.rows.matching]
        save_as(self, "Journal.csv", "CSV file", lambda: journal.as_csv(entries).encode("utf-8-sig"))


def _summary(entries: list[Entry]) -> str:
    made = sum(entry.outcome == ChangeOutcome.APPLIED for entry in entries)
    open_ones = sum(entry.unsettled for entry in entries)
    rest = f" The outcome of {count(open_ones, 'other')} is not known yet." if open_ones else ""
    return (
        f"This workstation has made {count(made, 'change') if made else 'no change'} to this catalog.{rest}"
    )


def _story(entry: Entry, is_here: bool) -> str:
    elsewhere = "" if is_here else f"It belongs to {entry.database} on {entry.server}."
    return " ".join(filter(None, [f"By {entry.who}.", entry.note, elsewhere]))
