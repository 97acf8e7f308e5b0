"""The first screen: all catalogs, worst first, and the ways to open another."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QCommandLinkButton, QLabel, QVBoxLayout, QWidget

from catalog_admin.domain.wording import count
from catalog_admin.errors import AdminError
from catalog_admin.gui.memory import recall, remember
from catalog_admin.gui.shell.top_bar import TONES
from catalog_admin.gui.shell.watching import Watching
from catalog_admin.gui.widgets.notice import Dialog, Notice
from catalog_admin.gui.widgets.table import DataTable
from catalog_admin.gui.widgets.text import Label, button, row
from catalog_admin.paths import bundled
from catalog_admin.service.columns.catalogs import CHECKING, Recent, WatchStatus
from catalog_admin.service.columns.column import Column
from catalog_admin.service.user_data import alert_setup, profiles
from catalog_admin.service.user_data.profiles import Profile

Way = tuple[str, str, Callable[[], object]]  # title, explanation, action

_RECENT_FILES = 8


def recent_files() -> list[Path]:
    with suppress(ValueError, TypeError):
        return [Path(name) for name in json.loads(recall("recent_files", "[]"))]
    return []


def note_recent(path: Path, *, forget: bool = False) -> None:
    paths = ([] if forget else [path]) + [other for other in recent_files() if other != path]
    remember("recent_files", json.dumps([str(each) for each in paths[:_RECENT_FILES]]))


def _kind(recent: Recent) -> str:
    return "file" if isinstance(recent, Path) else str(recent.environment or "server")


def _place(recent: Recent) -> str:
    return (
        str(recent.parent)
        if isinstance(recent, Path)
        else f"{recent.address.database} on {recent.address.server}"
    )


def _headline(statuses: Sequence[WatchStatus], has_saved: bool) -> str:
    """Return the answer to "Is anything wrong anywhere?"."""
    if not has_saved:
        return "See why a BimlFlex load skipped, what its next run will do, and fix it safely."
    if not statuses:
        return "No catalog is watched. Choose a connection and press Watch."
    watched = count(len(statuses), "watched catalog")
    if troubled := sum(status.needs_attention for status in statuses):
        return f"{troubled:,} of {watched} {'needs' if troubled == 1 else 'need'} attention."
    return f"Checking {watched}…" if CHECKING in statuses else f"Nothing needs attention in {watched}."


class StartScreen(QWidget):
    open_wanted = Signal(object)
    edit_wanted = Signal(Profile)
    alerts_wanted = Signal()

    def __init__(self, ways: Sequence[Way], watching: Watching) -> None:
        super().__init__()
        self._watching = watching
        self.saved: list[Profile] = []
        empty = "Saved connections and the files that you open appear here."
        self.table = DataTable[Recent]("All catalogs", self._columns(), lambda recent: recent, empty)
        self.table.setSelectionMode(DataTable.SelectionMode.SingleSelection)
        self.headline, self.notice = Label(role="headline"), Notice()
        self._open = button("&Open", lambda: self.open_wanted.emit(self.table.current()), primary=True)
        self._watch = button("&Watch", self._toggle_watch)
        self._edit = button("&Edit…", lambda: self.edit_wanted.emit(self.table.current()))
        self._remove = button("&Remove…", self._ask_remove)
        self._check = button("&Check now", watching.check_now)
        alerts = button("Set up &alerts…", self.alerts_wanted.emit)

        icon = QLabel()
        icon.setPixmap(QIcon(str(bundled("resources", "icons", "app.svg"))).pixmap(32, 32))
        choices = row()
        for title, explanation, action in ways:
            link = QCommandLinkButton(title, explanation)
            link.setIcon(QIcon())
            link.setAutoDefault(True)  # so that Enter presses it
            link.clicked.connect(lambda _=False, action=action: action())
            link.setMinimumWidth(self.fontMetrics().horizontalAdvance(title) + 50)
            link.setFixedHeight(9 * self.fontMetrics().height() // 2)
            choices.addWidget(link, 1)
        heading = row(icon, self.headline)
        heading.setStretch(1, 1)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(14, 12, 14, 0)
        layout.setSpacing(8)
        layout.addLayout(heading)
        layout.addLayout(choices)
        layout.addWidget(self.notice)
        layout.addWidget(self.table, 1)
        layout.addLayout(row(self._open, self._watch, self._edit, self._remove, None, self._check, alerts))
        self.table.opened.connect(self.open_wanted)
        self.table.chosen.connect(self._enable)

    def _columns(self) -> list[Column[Recent]]:
        status = self._watching.status_of
        return [
            Column("Name", lambda recent: recent.name),
            Column("State", lambda r: status(r).state, lambda r: status(r).rank, lambda r: status(r).tone),
            Column("Worst finding", lambda recent: status(recent).finding),
            Column("Running", lambda recent: status(recent).running),
            Column("Next start", lambda recent: status(recent).next_start),
            Column("Checked", lambda recent: status(recent).checked),
            Column("Kind", lambda r: _kind(r).capitalize(), tone=lambda r: TONES.get(_kind(r))),
            Column("Where", _place),
        ]

    def reload(self) -> None:
        problem = self._watching.problem
        try:
            self.saved = profiles.load()
        except AdminError as error:
            self.saved, problem = [], error
        if problem:
            self.notice.say_error(problem)
        else:
            nobody = "No destination is set up, so nobody is told while you are away."
            self.notice.say(nobody if self._watching.tells_nobody else "")
        rows: list[Recent] = [*self.saved, *recent_files()]
        statuses = [self._watching.status_of(profile) for profile in self._watching.profiles]
        unused = {"Where"} if statuses else {"Worst finding", "Running", "Next start", "Checked"}
        self.table.leave_out(unused if self.saved else {"State", *unused})
        self.table.set_rows(sorted(rows, key=lambda recent: self._watching.status_of(recent).rank))
        self.table.fit_columns()
        self.headline.setText(_headline(statuses, bool(self.saved)))
        if self.table.current() is None:
            self.table.selectRow(0)
        self._enable()

    def _enable(self) -> None:
        recent = self.table.current()
        self._open.setEnabled(recent is not None)
        self._watch.setEnabled(isinstance(recent, Profile))
        self._watch.setText("Stop &watching" if recent in self._watching.profiles else "&Watch")
        self._edit.setEnabled(isinstance(recent, Profile))
        self._remove.setEnabled(recent is not None)
        self._check.setEnabled(bool(self._watching.profiles))

    def _toggle_watch(self) -> None:
        if isinstance(profile := self.table.current(), Profile):
            try:
                alert_setup.set_watched(profile, profile not in self._watching.profiles)
                self._watching.check_now()
            except AdminError as error:
                self.notice.say_error(error)

    def _ask_remove(self) -> None:
        recent = self.table.current()
        if isinstance(recent, Path):
            note_recent(recent, forget=True)
            self.reload()
        elif recent:
            dialog = Dialog(self, "Remove a connection")
            dialog.body.addWidget(
                Label(f'Remove "{recent.name}" and its saved password? The catalog is not touched.')
            )
            cancel = button("Cancel", dialog.reject)
            cancel.setDefault(True)
            dialog.body.addLayout(row(None, button("Remove", dialog.accept), cancel))
            dialog.accepted.connect(lambda: self._remove_profile(recent))
            dialog.open()

    def _remove_profile(self, profile: Profile) -> None:
        try:
            profiles.remove(profile.name)
            self._watching.check_now()
        except AdminError as error:
            self.notice.say_error(error)
