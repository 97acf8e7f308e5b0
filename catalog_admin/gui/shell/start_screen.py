"""The first screen: all catalogs, worst first, and the ways to open another."""

from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QCommandLinkButton, QLabel, QWidget

from catalog_admin.gui.shell.catalogs import Catalogs, place_of
from catalog_admin.gui.widgets.notice import Dialog, Notice
from catalog_admin.gui.widgets.table import DataTable
from catalog_admin.gui.widgets.text import Label, button, row, stacked
from catalog_admin.paths import bundled
from catalog_admin.service.alerts.targets import name_of
from catalog_admin.service.columns.catalogs import health_headline
from catalog_admin.service.columns.column import Column, time_column
from catalog_admin.service.opening import Demo, Target
from catalog_admin.service.user_data import alert_setup, profiles
from catalog_admin.service.user_data.profiles import Profile

Way = tuple[str, str, Callable[[], object]]  # title, explanation, action

_WELCOME = "See why a BimlFlex load skipped, what its next run will do, and fix it safely."
_UNWATCHED = "None is checked yet. Press Check now, or Watch to have a server checked all the time."


def _kind(target: Target) -> str:
    if isinstance(target, Profile):
        return str(target.environment or "server")
    return "file" if isinstance(target, Path) else "demo" if isinstance(target, Demo) else "server"


class StartScreen(QWidget):
    open_wanted = Signal(object)
    edit_wanted = Signal(Profile)
    alerts_wanted = Signal()

    def __init__(self, ways: Sequence[Way], catalogs: Catalogs) -> None:
        super().__init__()
        self._catalogs, self._watching = catalogs, catalogs.watching
        empty = "Saved connections and the files that you open appear here."
        self.table = DataTable[Target]("All catalogs", self._columns(), lambda target: target, empty)
        self.table.setSelectionMode(DataTable.SelectionMode.SingleSelection)
        self.headline, self.notice = Label(role="headline"), Notice(moves_buttons=False)
        self._open = button("&Open", lambda: self.open_wanted.emit(self.table.current()), primary=True)
        self._watch = button("&Watch", self._toggle_watch)
        self._edit = button("&Edit…", lambda: self.edit_wanted.emit(self.table.current()))
        self._remove = button("&Remove…", self._ask_remove)
        self._check = button("&Check now", catalogs.check_all)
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
        heading = row(icon, Label("All catalogs", "page", wrap=False), self.headline, grow=self.headline)
        heading.setSpacing(10)
        actions = row(self._open, self._watch, self._edit, self._remove, None, self._check, alerts)
        parts = heading, choices, self.notice, self.table, actions
        self.setLayout(stacked(*parts, grow=self.table, margins=(14, 12, 14, 0), spacing=8))
        self.table.opened.connect(self.open_wanted)
        self.table.chosen.connect(self._enable)
        self.table.verticalHeader().setDefaultSectionSize(2 * self.fontMetrics().height())
        catalogs.changed.connect(self._show_catalogs)
        # Queued, because a task signals its end before it shows its result.
        catalogs.tasks.busy_changed.connect(self._select_worst, Qt.ConnectionType.QueuedConnection)

    def _columns(self) -> list[Column[Target]]:
        health = self._catalogs.health
        return [
            Column("Name", name_of),
            Column("State", lambda t: health(t).state, lambda t: health(t).rank, lambda t: health(t).tone),
            Column("Worst incident", lambda t: health(t).incident),
            Column("Running", lambda t: health(t).running, minor=True),
            Column("Next start", lambda t: health(t).next_start, minor=True),
            time_column("As of", lambda t: health(t).as_of, minor=True),
            Column(
                "Watched",
                lambda t: "Yes" if t in self._watching.profiles else "No" * isinstance(t, Profile),
                minor=True,
            ),
            Column("Kind", lambda t: _kind(t).capitalize(), minor=True),
            Column("Where", place_of),
        ]

    def _show_catalogs(self) -> None:
        if problem := self._catalogs.problem or self._watching.problem:
            self.notice.say_error(problem)
        else:
            nobody = "No destination is set up, so nobody is told while you are away."
            self.notice.say(nobody if self._watching.tells_nobody else "")
        rows, healths = self._catalogs.rows, self._catalogs.healths
        self._leave_out_columns()
        self.table.set_rows(rows)
        idle = _UNWATCHED if self._catalogs.saved else _WELCOME
        self.headline.setText(health_headline(healths, len(self._catalogs.tabs)) if healths else idle)
        if self.table.current() is None:
            self.table.selectRow(0)
        self._enable()

    def _leave_out_columns(self) -> None:
        rows = self._catalogs.rows
        left_out = {c.title for c in self.table.rows.columns if rows and not any(map(c.text, rows))}
        names_suffice = self._catalogs.healths and len(set(map(name_of, rows))) == len(rows)
        self.table.leave_out(left_out | ({"Where"} if names_suffice else set()))

    def come_forward(self) -> None:
        """Give the keyboard to the worst catalog, if there is any."""
        self.table.selectRow(0)
        self.table.focus_rows()

    def _select_worst(self) -> None:
        self.table.selectRow(0)

    def _enable(self) -> None:
        recent = self.table.current()
        self._open.setEnabled(recent is not None)
        self._watch.setEnabled(recent in self._catalogs.saved)
        self._watch.setText("Stop &watching" if recent in self._watching.profiles else "&Watch")
        self._edit.setEnabled(isinstance(recent, Profile))
        self._remove.setEnabled(recent is not None)
        self._check.setEnabled(bool(self._catalogs.tabs))

    def _toggle_watch(self) -> None:
        if isinstance(profile := self.table.current(), Profile):
            with self.notice.catching():
                alert_setup.set_watched(profile, profile not in self._watching.profiles)
                self._watching.check_now()

    def _ask_remove(self) -> None:
        recent = self.table.current()
        if isinstance(recent, Path):
            self._catalogs.forget_file(recent)
        elif recent and recent not in self._catalogs.saved:
            self._catalogs.close(recent)
        elif isinstance(recent, Profile):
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
        with self.notice.catching():
            profiles.remove(profile.name)
            self._watching.check_now()
