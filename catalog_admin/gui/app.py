"""Starting Qt and the window."""

import ctypes
import sys
from types import TracebackType

from PySide6.QtCore import QTimer
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication, QDialog

from catalog_admin import __version__
from catalog_admin.errors import AdminError
from catalog_admin.gui import selftest, theme
from catalog_admin.gui.collector import collect_on_timer, reuse_freed_memory
from catalog_admin.gui.memory import recall
from catalog_admin.gui.preloading import preload_pages
from catalog_admin.gui.shell.main_window import MainWindow
from catalog_admin.gui.widgets.notice import ErrorDialog, show_error
from catalog_admin.paths import APP_NAME, bundled
from catalog_admin.service.diagnostics import as_error, log, start_log
from catalog_admin.service.opening import Target

_TURN_SECONDS = 0.001  # that each of Qt's calls into Python can wait for a busy worker


def create_application() -> QApplication:
    reuse_freed_memory()
    sys.setswitchinterval(_TURN_SECONDS)
    application = QApplication.instance()
    if not isinstance(application, QApplication):
        if sys.platform == "win32" and hasattr(ctypes.windll.ntdll, "wine_get_version"):
            QApplication.setDesktopSettingsAware(False)  # Wine lacks the WinRT class that Qt would ask.
        application = QApplication([APP_NAME])
    application.setApplicationName(APP_NAME)
    application.setWindowIcon(QIcon(str(bundled("resources", "icons", "app.svg"))))
    application.setStyle("Fusion")
    theme.apply(recall("theme", "system"))
    collect_on_timer(application)
    return application


def run_window(target: Target | None, message: str = "") -> None:
    start_log()
    log.info("%s %s started", APP_NAME, __version__)
    application = create_application()
    window = MainWindow()
    sys.excepthook = lambda *caught: show_bug(window, *caught)
    window.show()
    follow_system_theme(window)
    if message:
        show_error(window, AdminError("The command line opened no catalog.", message.strip()))
    if target is not None:
        window.open(target)
    preload_pages(window)
    selftest.start_if_asked(window)
    application.exec()


def follow_system_theme(window: MainWindow) -> QTimer:
    """Look at the system's colours every second. Qt 6.9 has no signal for high contrast."""

    def look() -> None:
        if theme.is_outdated() and not _is_in_use(window):
            window.set_theme(recall("theme", "system"))

    timer = QTimer(window, interval=1000)
    timer.timeout.connect(look)
    timer.start()
    return timer


def _is_in_use(window: MainWindow) -> bool:
    """A new theme rebuilds the pages, which would end their tasks and close their dialogs."""
    dialogs = window.view.findChildren(QDialog) if window.view else []
    has_focus = QApplication.activeModalWidget() or QApplication.activePopupWidget()
    return bool(window.tasks.busy or has_focus) or any(dialog.isVisible() for dialog in dialogs)


def show_bug(window: MainWindow, _kind: object, failure: BaseException, _trace: TracebackType | None) -> None:
    error = as_error(failure)
    if not window.findChild(ErrorDialog):  # A fault in painting would repeat without end.
        show_error(window, error)
