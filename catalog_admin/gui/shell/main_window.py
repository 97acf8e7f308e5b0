"""The main window: All catalogs, or whichever catalog is open."""

import threading
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QByteArray, QMargins, QSize, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QResizeEvent
from PySide6.QtWidgets import (
    QApplication,
    QLineEdit,
    QMainWindow,
    QStackedWidget,
)

from catalog_admin.errors import AdminError, Cancelled
from catalog_admin.gui import theme
from catalog_admin.gui.dialogs.alerts.setup import AlertsDialog, set_up_alerts
from catalog_admin.gui.dialogs.connect import ConnectDialog
from catalog_admin.gui.dialogs.team import TeamDialog
from catalog_admin.gui.memory import recall, remember
from catalog_admin.gui.pages.page import Page
from catalog_admin.gui.shell.catalog_tabs import CatalogTabs
from catalog_admin.gui.shell.catalogs import Catalogs, health_in
from catalog_admin.gui.shell.menus import add_menus
from catalog_admin.gui.shell.opening import Opened, choose_path, first_read, way_back_to
from catalog_admin.gui.shell.refreshing import AutoRefresh
from catalog_admin.gui.shell.sharing import Sharing
from catalog_admin.gui.shell.start_screen import StartScreen
from catalog_admin.gui.shell.tray import Tray
from catalog_admin.gui.shell.watching import Watching
from catalog_admin.gui.tasks import Tasks
from catalog_admin.gui.widgets.notice import BusyStrip, Notice, show_error
from catalog_admin.gui.widgets.text import holder, stacked
from catalog_admin.gui.workspace import Workspace
from catalog_admin.paths import APP_NAME
from catalog_admin.service.alerts.checking import Checked
from catalog_admin.service.changes import is_writing
from catalog_admin.service.columns.catalogs import counts_words
from catalog_admin.service.files import in_code_page
from catalog_admin.service.opening import Demo, Target
from catalog_admin.service.session import Session
from catalog_admin.service.user_data.profiles import Profile

if TYPE_CHECKING:
    from catalog_admin.gui.shell.catalog_view import CatalogView

_FIRST_SIZE = QSize(1500, 900)
_FRAME = QMargins(0, 32, 0, 0)  # room for the title bar


@dataclass(frozen=True)
class _Switch:
    """Where to arrive in a catalog that is being opened."""

    target: Target
    page: str
    finding: str


class MainWindow(QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        self.tasks = Tasks(self)
        self.workspace: Workspace | None = None
        self.view: CatalogView | None = None
        self._opening: Target | Session | None = None
        self._left: dict[str, tuple[str, dict[str, Any]]] = {}  # by identity: the page, and what was typed
        self._switch: _Switch | None = None
        self.watching, self.sharing = Watching(self), Sharing(self)
        self.catalogs = Catalogs(self.watching, self)
        self.auto_refresh, self.tray = AutoRefresh(self), Tray(self)
        self.choose_file = partial(choose_path, self, self.open, folder=False)
        self.choose_folder = partial(choose_path, self, self.open, folder=True)
        self.start = StartScreen(
            [
                ("Connect to a server", "SQL Server, Azure SQL or PostgreSQL.", self.edit_connection),
                ("Open a file", "A snapshot, a capture or a zip of exports.", self.choose_file),
                ("Open a folder of exports", "The catalog's tables, saved as CSV.", self.choose_folder),
                ("Try the demo", "A made-up warehouse to practise on.", lambda: self.open(Demo())),
            ],
            self.catalogs,
        )
        self.tabs = CatalogTabs(self.catalogs, self.menuBar())
        self.alerts_notice, self.busy_strip, self._stack = Notice(), BusyStrip(self.tasks), QStackedWidget()
        self._catalog_actions = add_menus(self)
        self._lay_out()
        self._connect()
        self.setAcceptDrops(True)
        if not self.restoreGeometry(QByteArray.fromHex(recall("geometry").encode())):
            self.resize(self.screen().availableSize().shrunkBy(_FRAME).boundedTo(_FIRST_SIZE))
        self._show_catalog()
        self.watching.check_now()
        self.start.come_forward()

    def _lay_out(self) -> None:
        self._stack.addWidget(self.start)
        parts = self.alerts_notice, self.sharing.notice, self._stack
        self.setCentralWidget(holder(stacked(*parts, grow=self._stack, spacing=0)))
        self.statusBar().addWidget(self.busy_strip, 1)
        self.statusBar().setFixedHeight(self.busy_strip.sizeHint().height() + 4)
        self.busy_strip.hide()

    def _connect(self) -> None:
        self.start.open_wanted.connect(lambda target: self.switch_to(target, page="today"))
        self.start.alerts_wanted.connect(self.set_up_alerts)
        self.start.edit_wanted.connect(self.edit_connection)
        self.tabs.wanted.connect(self.switch_to)
        self.tray.finding_wanted.connect(self.show_finding)
        self.tray.activated.connect(self._come_forward)
        self.catalogs.changed.connect(self._show_counts)
        self.watching.checked.connect(self._take_round)
        self.sharing.setup_wanted.connect(self.set_up_team)

    @property
    def pages(self) -> list[str]:
        """The keys of the open catalog's pages."""
        return self.view.keys if self.view else []

    def show_page(self, key: str) -> Page:
        assert self.view is not None
        self._bring_forward()
        return self.view.show_page(key)

    def switch_to(self, target: Target | None, finding: str = "", page: str = "") -> None:
        """Go to a catalog, or to All catalogs for None, keeping the page and each catalog's typed edits."""
        if target is None:
            if self.close_catalog():
                self.start.come_forward()
            return
        self._switch = _Switch(target, self.view.page.key if self.view else page, finding)
        self.open(target)

    def show_finding(self, target: Target, key: str) -> None:
        """Follow a notification to its finding, or to All catalogs if it has none."""
        self._come_forward()
        if QApplication.activeModalWidget():
            return
        if key and self.view and self.catalogs.is_shown(target):
            self.view.show_finding(key)
        else:
            self.switch_to(target if key else None, key)

    def set_up_alerts(self) -> AlertsDialog | None:
        return set_up_alerts(self, self.watching.check_now)

    def set_up_team(self) -> TeamDialog:
        dialog = TeamDialog(self.workspace, self)
        dialog.finished.connect(self.sharing.fetch_soon)
        dialog.open()
        return dialog

    def open(self, target: Target | Session) -> None:
        """Closes the open catalog first, so that nothing of it can appear under the next one's name."""
        if isinstance(target, Profile):
            self.edit_connection(target).connect_now()
            return
        if target == self._opening and self.workspace is None and self.tasks.busy:
            return  # the second half of a double click

        def done(opened: Opened) -> None:
            self._opening = None
            self._hold(workspace := Workspace(*opened, self.tasks, self), way_back_to(target))
            workspace.standing_changed.connect(self._take_standing)
            self._show_catalog(later=True)
            workspace.assess()

        if self.close_catalog():
            self._opening = target
            self.start.setFocus()  # off its buttons, which a stray Enter would press
            self.tasks.run(self, "Opening", partial(first_read, target), done, self._show_failure)

    def close_catalog(self, *, keep_typed: bool = True) -> bool:
        """Refuses in the middle of a change."""
        if is_writing():
            return False
        self.tasks.abandon()
        if workspace := self.workspace:
            if self.view and keep_typed:
                self._left[workspace.session.identity] = self.view.page.key, self.view.typed()
            self._hold(None, None)
            self._show_catalog()
            workspace.deleteLater()
            # Closing waits for the server, which may not be answering.
            threading.Thread(target=workspace.session.close, daemon=True).start()
        return True

    def close_tab(self) -> None:
        """Close the catalog that is shown for good, so that it no longer counts as open."""
        target = self.catalogs.shown
        if self.close_catalog() and target:
            self.catalogs.close(target)

    def edit_connection(self, profile: Profile | None = None) -> ConnectDialog:
        dialog = ConnectDialog(self, profile)
        dialog.connected.connect(self.open)
        dialog.finished.connect(self.watching.check_now)
        dialog.open()
        return dialog

    def focus_search(self) -> None:
        if self.view and (box := self.view.page.findChild(QLineEdit, "search")):
            box.setFocus()
            box.selectAll()

    def set_theme(self, choice: str) -> None:
        remember("theme", choice)
        theme.apply(choice)
        self._show_catalog()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        if paths := [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]:
            self.open(paths[0])

    def closeEvent(self, event: QCloseEvent) -> None:
        remember("geometry", bytes(self.saveGeometry().data()).hex())
        event.setAccepted(self.close_catalog(keep_typed=False))
        if event.isAccepted():
            self.watching.stop()
            self.sharing.stop()
            self.tray.hide()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.tabs.fit()

    def _hold(self, workspace: Workspace | None, target: Target | None) -> None:
        self.workspace = self.sharing.workspace = self.auto_refresh.workspace = workspace
        self.catalogs.show(target)

    def _show_catalog(self, later: bool = False) -> None:
        """`later` lets the window respond between building the view and its first, slow paint."""
        typed = self.view.typed() if self.view and self.workspace else {}
        if self.view:
            self._stack.removeWidget(self.view)
            self.view.deleteLater()
            self.view = None
        for action in self._catalog_actions:
            action.setEnabled(self.workspace is not None)
        self.catalogs.changed.emit()  # The theme may be another.
        if self.workspace is None:
            return
        from catalog_admin.gui.shell.catalog_view import CatalogView  # Its charts are slow to import.

        switch, self._switch, page = self._switch, None, ""
        if switch and not self.catalogs.is_shown(switch.target):
            switch = None  # That one was given up.
        if switch:
            left_on, typed = self._left.pop(self.workspace.session.identity, ("", typed))
            page = switch.page or left_on
        self.view = CatalogView(self.workspace, self._stack, typed, page)
        self.view.encoding_chosen.connect(self._read_again_as)
        if switch and switch.finding:
            self.view.show_finding(switch.finding)
        self._stack.addWidget(self.view)
        if later:  # Building the view and showing it are two short pauses, not one long one.
            QTimer.singleShot(0, self.view, self._bring_forward)
        else:
            self._bring_forward()

    def _read_again_as(self, encoding: str) -> None:
        if isinstance(path := self.catalogs.shown, Path):
            self.open(in_code_page(path, encoding))

    def _show_counts(self) -> None:
        """Bring the title, the tray and the notice about alerts up to date."""
        if self.workspace and (problem := self.watching.problem):  # All catalogs has its own notice.
            self.alerts_notice.say_error(problem, ("Set up alerts", self.set_up_alerts))
        else:
            self.alerts_notice.hide()
        title, counts = APP_NAME, counts_words(self.catalogs.healths)
        self.tray.setToolTip(f"{APP_NAME}: {counts}" if counts else APP_NAME)
        if workspace := self.workspace:
            title = f"{workspace.session.name} [{workspace.session.label}] - {APP_NAME}"
            counts = counts_words([health_in(workspace)])
        self.setWindowTitle(f"({counts}) {title}" if counts else title)

    def _take_standing(self) -> None:
        if (workspace := self.workspace) is None:
            return
        self.catalogs.take_standing(workspace)
        target = self.catalogs.shown
        if workspace.standing and target and target not in self.watching.profiles:  # or else the rounds tell
            self.tray.note(target, workspace.standing, workspace.muted, self.isActiveWindow())

    def _take_round(self, checked: Checked) -> None:
        self.tray.note_round(checked)
        if checked.standing and self.catalogs.is_shown(checked.target):
            self.auto_refresh.catch_up_with(checked.standing)

    def _come_forward(self) -> None:
        self.setWindowState(self.windowState() & ~Qt.WindowState.WindowMinimized)
        self.raise_()
        self.activateWindow()

    def _bring_forward(self) -> None:
        if self.view and self._stack.currentWidget() is not self.view:
            self._stack.setCurrentWidget(self.view)
            self.view.rail.setFocus()

    def _show_failure(self, error: AdminError) -> None:
        if not isinstance(error, Cancelled):
            show_error(self, error)
