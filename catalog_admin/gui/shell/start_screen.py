"""The first screen: recent catalogs, and the ways to open another."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QCommandLinkButton, QGridLayout, QLabel, QVBoxLayout, QWidget

from catalog_admin.errors import AdminError
from catalog_admin.gui.memory import recall, remember
from catalog_admin.gui.shell.top_bar import TONES
from catalog_admin.gui.widgets.notice import Dialog, Notice
from catalog_admin.gui.widgets.table import DataTable
from catalog_admin.gui.widgets.text import Label, button, row
from catalog_admin.paths import APP_NAME, bundled
from catalog_admin.service.columns.column import Column
from catalog_admin.service.user_data import profiles
from catalog_admin.service.user_data.profiles import Profile

Recent = Profile | Path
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


class StartScreen(QWidget):
    open_wanted = Signal(object)
    edit_wanted = Signal(Profile)

    def __init__(self, ways: Sequence[Way]) -> None:
        super().__init__()
        columns: list[Column[Recent]] = [
            Column("Name", lambda recent: recent.name),
            Column(
                "Kind",
                lambda recent: _kind(recent).capitalize(),
                tone=lambda recent: TONES.get(_kind(recent)),
            ),
            Column("Where", _place),
        ]
        empty = "Saved connections and the files that you open appear here."
        self.table = DataTable[Recent]("Recent catalogs", columns, lambda recent: recent, empty)
        self.table.setSelectionMode(DataTable.SelectionMode.SingleSelection)
        self.table.setMinimumHeight(240)
        self.notice = Notice()
        self._open = button("&Open", lambda: self.open_wanted.emit(self.table.current()), primary=True)
        self._edit = button("&Edit…", lambda: self.edit_wanted.emit(self.table.current()))
        self._remove = button("&Remove…", self._ask_remove)

        icon = QLabel()
        icon.setPixmap(QIcon(str(bundled("resources", "icons", "app.svg"))).pixmap(48, 48))
        choices = QVBoxLayout()
        for title, explanation, action in ways:
            link = QCommandLinkButton(title, explanation)
            link.setIcon(QIcon())
            link.setAutoDefault(True)  # so that Enter presses it
            link.clicked.connect(lambda _=False, action=action: action())
            link.setMinimumHeight(4 * self.fontMetrics().height())
            choices.addWidget(link)
        card = QWidget()
        card.setMaximumWidth(980)
        grid = QGridLayout(card)
        grid.setHorizontalSpacing(28)
        grid.addLayout(row(icon, Label(APP_NAME, "title", wrap=False), None), 0, 0, 1, 2)
        tagline = "See why a BimlFlex load skipped, what its next run will do, and fix it safely."
        grid.addWidget(Label(tagline, "note"), 1, 0, 1, 2)
        grid.setRowMinimumHeight(2, 16)
        grid.addLayout(choices, 3, 0)
        grid.addWidget(self.table, 3, 1)
        grid.addLayout(row(self._open, self._edit, self._remove, None), 4, 1)
        grid.addWidget(self.notice, 5, 0, 1, 2)
        grid.setColumnStretch(0, 2)
        grid.setColumnStretch(1, 3)
        centred = row(None, card, None)
        centred.setStretch(1, 100)
        layout = QVBoxLayout(self)
        layout.addStretch(1)
        layout.addLayout(centred)
        layout.addStretch(2)
        self.table.opened.connect(self.open_wanted)
        self.table.chosen.connect(self._enable)

    def reload(self) -> None:
        saved: list[Profile] = []
        try:
            saved = profiles.load()
            self.notice.hide()
        except AdminError as error:
            self.notice.say_error(error)
        self.table.set_rows([*saved, *recent_files()])
        self.table.fit_columns()
        if self.table.current() is None:
            self.table.selectRow(0)

    def _enable(self) -> None:
        recent = self.table.current()
        self._open.setEnabled(recent is not None)
        self._edit.setEnabled(isinstance(recent, Profile))
        self._remove.setEnabled(recent is not None)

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
            self.reload()
        except AdminError as error:
            self.notice.say_error(error)
