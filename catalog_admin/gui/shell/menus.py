"""The menu bar."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QDialog, QMenu, QSystemTrayIcon, QWidget

from catalog_admin.gui.dialogs.compare import ask_and_compare
from catalog_admin.gui.dialogs.diagnostics import DiagnosticsDialog
from catalog_admin.gui.dialogs.explain import ExplainDialog
from catalog_admin.gui.dialogs.files import CaptureScriptDialog, SnapshotDialog
from catalog_admin.gui.dialogs.identity import IdentityDialog
from catalog_admin.gui.dialogs.muting import silence_catalog
from catalog_admin.gui.dialogs.report import ReportDialog, save_service_report
from catalog_admin.gui.dialogs.thresholds import ThresholdsDialog
from catalog_admin.gui.memory import recall
from catalog_admin.gui.workspace import Workspace
from catalog_admin.service.opening import Demo

if TYPE_CHECKING:
    from catalog_admin.gui.shell.catalog_view import CatalogView
    from catalog_admin.gui.shell.main_window import MainWindow

_THEMES = {"system": "As the &system", "light": "&Light", "dark": "&Dark"}
_AUTO_REFRESH = {"0": "&Off", "1": "Every &minute", "5": "Every &5 minutes", "15": "Every &15 minutes"}


def add_menus(window: "MainWindow") -> list[QAction]:
    """Returns the entries that need an open catalog."""
    needing_catalog = []

    def entry(menu: QMenu, text: str, action: Callable[[], object], keys: str = "") -> QAction:
        made = menu.addAction(text)
        made.setShortcut(QKeySequence(keys))
        made.triggered.connect(lambda: action())
        return made

    def catalog_entry(menu: QMenu, text: str, action: Callable[[Workspace], object], keys: str = "") -> None:
        needing_catalog.append(entry(menu, text, lambda: window.workspace and action(window.workspace), keys))

    def dialog_entry(
        menu: QMenu, text: str, kind: Callable[[Workspace, QWidget], QDialog], keys: str = ""
    ) -> None:
        catalog_entry(menu, text, lambda workspace: kind(workspace, window).open(), keys)

    def view_entry(menu: QMenu, text: str, action: Callable[["CatalogView"], object], keys: str) -> None:
        catalog_entry(menu, text, lambda _: window.view and action(window.view), keys)

    file = window.menuBar().addMenu("&File")
    entry(file, "&New connection…", window.edit_connection, "Ctrl+N")
    entry(file, "&Open a file…", window.choose_file, "Ctrl+O")
    entry(file, "Open a &folder of exports…", window.choose_folder, "Ctrl+Shift+O")
    entry(file, "Open the &demo", lambda: window.open(Demo()))
    entry(file, "Start the demo &afresh", lambda: window.open(Demo(fresh=True)))
    file.addSeparator()
    catalog_entry(
        file, "Co&mpare with an earlier file…", lambda workspace: ask_and_compare(workspace, window)
    )
    dialog_entry(file, "Save a &report…", ReportDialog)
    catalog_entry(file, "Save a ser&vice report…", lambda workspace: save_service_report(workspace, window))
    dialog_entry(file, "Save a &snapshot…", SnapshotDialog)
    entry(file, "Save the ca&pture script…", lambda: CaptureScriptDialog(window).open())
    file.addSeparator()
    view_entry(file, "&Undo the last change…", lambda shown: shown.undo(), "Ctrl+Z")
    file.addSeparator()
    dialog_entry(file, "&Which catalog is this…", IdentityDialog)
    entry(file, "&Team folder…", window.set_up_team)
    catalog_entry(file, "&Close the catalog", lambda _: window.close_tab(), "Ctrl+W")
    entry(file, "E&xit", window.close, "Ctrl+Q")

    view = window.menuBar().addMenu("&View")
    entry(view, "All &catalogs", lambda: window.switch_to(None), "Ctrl+Shift+A")
    entry(view, "&Next catalog", window.tabs.want_next, "Ctrl+F6")
    view_entry(view, "&Back", lambda shown: shown.go_back(), "Alt+Left")
    view_entry(view, "For&ward", lambda shown: shown.go_forward(), "Alt+Right")
    view_entry(view, "&Go to a package, batch, run or date", lambda shown: shown.go_to.begin(), "Ctrl+K")
    view.addSeparator()
    catalog_entry(view, "&Refresh", Workspace.refresh, "F5")
    catalog_entry(view, "&Full refresh", Workspace.full_refresh, "Ctrl+F5")
    _add_choices(
        view.addMenu("&Auto-refresh"),
        _AUTO_REFRESH,
        recall("auto_refresh", "0"),
        window.auto_refresh.set_minutes,
    )
    catalog_entry(view, "&Search this page", lambda _: window.focus_search(), "Ctrl+F")
    dialog_entry(view, "&Explain a run…", ExplainDialog, "Ctrl+E")
    view.addSeparator()
    _add_choices(view.addMenu("&Theme"), _THEMES, recall("theme", "system"), window.set_theme)

    alerts = window.menuBar().addMenu("Aler&ts")
    entry(alerts, "Set &up alerts…", window.set_up_alerts)
    tray: QAction = entry(
        alerts, "Show desktop &notifications", lambda: window.tray.set_wanted(tray.isChecked())
    )
    tray.setCheckable(True)
    tray.setChecked(recall("tray") == "on")
    tray.setEnabled(QSystemTrayIcon.isSystemTrayAvailable())
    alerts.addSeparator()
    dialog_entry(alerts, "&Thresholds…", ThresholdsDialog)
    catalog_entry(alerts, "&Silence…", lambda workspace: silence_catalog(workspace, window))

    help = window.menuBar().addMenu("&Help")
    entry(help, "&Manual", partial(_show_help, window), "F1")
    entry(help, "&Diagnostics…", lambda: DiagnosticsDialog(window).open())
    return needing_catalog


def _show_help(window: "MainWindow") -> None:
    from catalog_admin.gui.dialogs.manual import show_manual  # Its parser would slow every start.

    show_manual(window, window.view.page.help_topic if window.view else "getting-started")


def _add_choices(menu: QMenu, titles: Mapping[str, str], chosen: str, choose: Callable[[str], None]) -> None:
    group = QActionGroup(menu)
    for key, title in titles.items():
        action = menu.addAction(title, partial(choose, key))
        action.setCheckable(True)
        action.setChecked(key == chosen)
        group.addAction(action)
