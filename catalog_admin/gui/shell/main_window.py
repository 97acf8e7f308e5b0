"""The main window: the start screen, or whichever catalog is open."""

import threading
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QByteArray, QMargins, QSize, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication, QFileDialog, QLineEdit, QMainWindow, QStackedWidget

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.settings import whole_number
from catalog_admin.errors import AdminError, Cancelled
from catalog_admin.gui import theme
from catalog_admin.gui.dialogs.connect import ConnectDialog
from catalog_admin.gui.dialogs.files import FILE_FILTER
from catalog_admin.gui.memory import recall, remember
from catalog_admin.gui.pages.page import Page
from catalog_admin.gui.shell.menus import add_menus
from catalog_admin.gui.shell.start_screen import StartScreen, note_recent
from catalog_admin.gui.tasks import Tasks
from catalog_admin.gui.widgets.notice import BusyStrip, show_error
from catalog_admin.gui.workspace import Workspace
from catalog_admin.paths import APP_NAME
from catalog_admin.service.changes import is_writing, settle_on_connecting
from catalog_admin.service.files import caveats
from catalog_admin.service.opening import Demo, Target, open_target
from catalog_admin.service.session import Session
from catalog_admin.service.user_data.profiles import Profile
from catalog_admin.work import Work

if TYPE_CHECKING:
    from catalog_admin.gui.shell.catalog_view import CatalogView

_FIRST_SIZE = QSize(1500, 900)
_FRAME = QMargins(0, 32, 0, 0)  # room for the title bar


class MainWindow(QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        self.tasks = Tasks(self)
        self.workspace: Workspace | None = None
        self.view: CatalogView | None = None
        self._opening: Target | Session | None = None
        self.start = StartScreen(
            [
                (
                    "Connect to a server",
                    "SQL Server or Azure SQL. It starts read-only.",
                    self.edit_connection,
                ),
                ("Open a file", "A snapshot, a capture or a zip of exports.", self.choose_file),
                ("Open a folder of exports", "The catalog's tables, saved as CSV.", self.choose_folder),
                ("Try the demo", "A made-up warehouse to practise on.", lambda: self.open(Demo())),
            ]
        )
        self.start.open_wanted.connect(self.open)
        self.start.edit_wanted.connect(self.edit_connection)
        self._stack = QStackedWidget()
        self._stack.addWidget(self.start)
        self.setCentralWidget(self._stack)
        self.busy_strip = BusyStrip(self.tasks)
        self.statusBar().addWidget(self.busy_strip, 1)
        self.statusBar().setFixedHeight(self.busy_strip.sizeHint().height() + 4)
        self.busy_strip.hide()
        self._catalog_actions = add_menus(self)
        self.auto_refresh = QTimer(self)
        self.auto_refresh.timeout.connect(self._refresh_if_idle)
        self.set_auto_refresh(recall("auto_refresh", "0"))
        self.setAcceptDrops(True)
        if not self.restoreGeometry(QByteArray.fromHex(recall("geometry").encode())):
            self.resize(self.screen().availableSize().shrunkBy(_FRAME).boundedTo(_FIRST_SIZE))
        self._show_catalog()

    @property
    def pages(self) -> list[str]:
        """The keys of the open catalog's pages."""
        return self.view.keys if self.view else []

    def show_page(self, key: str) -> Page:
        assert self.view is not None
        self._bring_forward()
        return self.view.show_page(key)

    def open(self, target: Target | Session) -> None:
        """Closes the open catalog first, so that nothing of it can appear under the next one's name."""
        if isinstance(target, Profile):
            self.edit_connection(target).connect_now()
            return
        if target == self._opening and self.workspace is None and self.tasks.busy:
            return  # the second half of a double click

        def job(work: Work) -> tuple[Session, Analysis, list[str]]:
            session = target if isinstance(target, Session) else open_target(target, work)
            with ExitStack() as on_failure:
                on_failure.callback(session.close)
                notes = [*settle_on_connecting(session, work), *caveats(session)]
                analysis = session.read(work).worked_out()
                work.check()
                on_failure.pop_all()
            return session, analysis, notes

        def done(opened: tuple[Session, Analysis, list[str]]) -> None:
            if isinstance(target, Path):
                note_recent(target.absolute())
            self._opening = None
            self.workspace = Workspace(*opened, self.tasks, self)
            self._show_catalog(later=True)

        if self.close_catalog():
            self._opening = target
            self.start.setFocus()  # off its buttons, which a stray Enter would press
            self.tasks.run(self, "Opening", job, done, self._show_failure)

    def close_catalog(self) -> bool:
        """Refuses in the middle of a change."""
        if is_writing():
            return False
        self.tasks.abandon()
        if workspace := self.workspace:
            self.workspace = None
            self._show_catalog()
            workspace.deleteLater()
            # Closing waits for the server, which may not be answering.
            threading.Thread(target=workspace.session.close, daemon=True).start()
        return True

    def edit_connection(self, profile: Profile | None = None) -> ConnectDialog:
        dialog = ConnectDialog(self, profile)
        dialog.connected.connect(self.open)
        dialog.finished.connect(self.start.reload)
        dialog.open()
        return dialog

    def choose_file(self) -> None:
        self._choose(QFileDialog(self, "Open a catalog", "", FILE_FILTER), QFileDialog.FileMode.ExistingFile)

    def choose_folder(self) -> None:
        self._choose(QFileDialog(self, "Open a folder of exports"), QFileDialog.FileMode.Directory)

    def focus_search(self) -> None:
        if self.view and (box := self.view.page.findChild(QLineEdit, "search")):
            box.setFocus()
            box.selectAll()

    def show_help(self) -> None:
        from catalog_admin.gui.dialogs.manual import show_manual  # Its parser would slow every start.

        show_manual(self, self.view.page.key if self.view else "connecting")

    def set_theme(self, choice: str) -> None:
        remember("theme", choice)
        theme.apply(choice)
        self._show_catalog()

    def set_auto_refresh(self, minutes: str) -> None:
        remember("auto_refresh", minutes)
        self.auto_refresh.stop()
        if 0 < (every := whole_number(minutes) or 0) <= 60:
            self.auto_refresh.start(every * 60_000)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        if paths := [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]:
            self.open(paths[0])

    def closeEvent(self, event: QCloseEvent) -> None:
        remember("geometry", bytes(self.saveGeometry().data()).hex())
        event.setAccepted(self.close_catalog())

    def _choose(self, dialog: QFileDialog, mode: QFileDialog.FileMode) -> None:
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setFileMode(mode)
        dialog.fileSelected.connect(lambda name: self.open(Path(name)))
        dialog.open()

    def _show_catalog(self, later: bool = False) -> None:
        """`later` lets the window respond between building the view and its first, slow paint."""
        typed = self.view.typed() if self.view and self.workspace else {}
        if self.view:
            self._stack.removeWidget(self.view)
            self.view.deleteLater()
            self.view = None
        for action in self._catalog_actions:
            action.setEnabled(self.workspace is not None)
        if self.workspace is None:
            self.setWindowTitle(APP_NAME)
            self.start.reload()
            return
        from catalog_admin.gui.shell.catalog_view import CatalogView  # Its charts are slow to import.

        session = self.workspace.session
        self.setWindowTitle(f"{session.name} [{session.label}] - {APP_NAME}")
        self.view = CatalogView(self.workspace, self._stack, typed)
        self._stack.addWidget(self.view)
        if later:  # As a task, so that the window counts as busy until the view is in front.
            self.tasks.run(self.view, "Opening", lambda _: None, self._bring_forward, self._bring_forward)
        else:
            self._bring_forward()

    def _bring_forward(self, _outcome: object = None) -> None:
        if self.view and self._stack.currentWidget() is not self.view:
            self._stack.setCurrentWidget(self.view)
            self.view.rail.setFocus()

    def _refresh_if_idle(self) -> None:
        if (
            self.workspace
            and self.workspace.is_live
            and not self.tasks.busy
            and not QApplication.activeModalWidget()
        ):
            self.workspace.refresh()

    def _show_failure(self, error: AdminError) -> None:
        if not isinstance(error, Cancelled):
            show_error(self, error)
