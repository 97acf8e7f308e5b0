"""Every page and dialog on a 1280x720 screen at 150% scaling.

To see them, set SMALL_SCREEN_PICTURES to a folder.
"""

import importlib
import os
import pkgutil
from pathlib import Path

import pytest
from PySide6.QtCore import QSize
from PySide6.QtGui import QScreen
from PySide6.QtWidgets import QDialog, QTabWidget

from catalog_admin import gui, paths
from catalog_admin.domain.changes.requests import SetSettings
from catalog_admin.errors import AdminError
from catalog_admin.gui.dialogs.changes.dialog import propose
from catalog_admin.gui.dialogs.manual import show_manual
from catalog_admin.gui.widgets.screen_fit import room_for
from catalog_admin.service.compare import compare_with
from catalog_admin.service.files import Contents, save_snapshot
from catalog_admin.service.user_data import alert_setup
from catalog_admin.work import Work
from tests.gui.clipping import faults
from tests.gui.pages.test_every_page import scenes
from tests.gui.support import settle

SCREEN = QSize(853, 480)
EXPECTED_FAILURES = set()  # page keys and dialog names


def dialog_kinds():
    found = {}
    for module in pkgutil.walk_packages(gui.__path__, f"{gui.__name__}."):
        for name, kind in vars(importlib.import_module(module.name)).items():
            if isinstance(kind, type) and issubclass(kind, QDialog) and kind.__module__ == module.name:
                found[name] = kind
    return {name: kind for name, kind in found.items() if not kind.__subclasses__()}


def with_workspace(kind, window):
    return kind(window.workspace, window)


def with_batch(kind, window):
    return kind(window.workspace, window, window.workspace.analysis.catalog.find_package("Nightly_DW").id)


def alone(kind, window):
    return kind(window)


def explained(kind, window):
    dialog = kind(window.workspace, window)
    dialog.look_up(str(max(window.workspace.analysis.catalog.by_id)))
    return dialog


def compared(kind, window):
    session, path = window.workspace.session, paths.home() / "earlier.sqlite"
    save_snapshot(session, path, Contents(), Work())
    return kind(window.workspace, window, path, compare_with(session, path, Work()))


OPENERS = {
    "AcknowledgeDialog": lambda kind, w: kind(
        w.workspace, w, w.workspace.standing, next(iter(w.workspace.standing.troubles))
    ),
    "AlertsDialog": lambda kind, w: kind(w, alert_setup.load(), ["Production", "Test"]),
    "BatchDialog": with_batch,
    "CaptureScriptDialog": alone,
    "ChangeDialog": lambda _, w: propose(w.workspace, w, SetSettings({"RestartFlagExpiryHours": "16"})),
    "CompareDialog": compared,
    "ConnectDialog": alone,
    "DestinationDialog": alone,
    "DiagnosticsDialog": alone,
    "ErrorDialog": lambda kind, w: kind(
        w, AdminError("The server cannot be reached.", "Check its name. " * 12)
    ),
    "ExplainDialog": explained,
    "Manual": lambda _, w: show_manual(w),
    "MarkDialog": lambda kind, w: kind(w, w.workspace, w.workspace.analysis.marks[0].mark, [], None),
    "ReplayDialog": lambda kind, w: kind(w.workspace, w, w.workspace.analysis.replay.at(16)),
    "ReportSaved": lambda kind, w: kind(w, Path("report.html"), True),
    "RerunDialog": with_batch,
    "ScriptDialog": lambda kind, w: kind(
        w, "BimlCatalog", "-- A note\nUPDATE [t] SET a = N'b' WHERE c = @d;"
    ),
    "SilenceDialog": lambda kind, w: kind(w.workspace, w, w.workspace.standing),
}  # Any other dialog takes the workspace and its parent.


@pytest.fixture
def small(window, open_page, monkeypatch):
    monkeypatch.setattr(QScreen, "availableSize", lambda _: SCREEN)
    open_page("overview")
    window.resize(SCREEN)
    return window


def look_at(qtbot, widget, name, room):
    qtbot.wait(30)
    if folder := os.environ.get("SMALL_SCREEN_PICTURES"):
        widget.window().grab().save(f"{folder}/{name}.png")
    return [f"{name}: {fault}" for fault in faults(widget, room)]


def views(qtbot, window):
    """Each scene, and then each other tab that it has."""
    for key, view in scenes(qtbot, window):
        yield key, view
        for tabs in window.view.page.findChildren(QTabWidget) if view is None else ():
            first = tabs.currentIndex()
            for at in range(tabs.count()):
                tabs.setCurrentIndex(at)
                settle(qtbot, window)
                yield key, tabs.tabText(at).replace("&", "")
            tabs.setCurrentIndex(first)


def test_every_page_fits(qtbot, small):
    found = []
    small.setFixedSize(SCREEN)  # so that a page that needs more is squeezed, and no other with it
    for key, view in views(qtbot, small):
        seen = look_at(qtbot, small, f"{key} {view or ''}".strip(), SCREEN)
        page = small.view.page
        if (needed := page.minimumSizeHint()).boundedTo(page.size()) != needed:
            seen.append(f"{key} {view}: it needs {needed.toTuple()} and has {page.size().toTuple()}")
        if key not in EXPECTED_FAILURES:
            found += seen
    assert not found, "\n".join(found)


def test_every_dialog_fits(qtbot, small):
    found = []
    for name, kind in dialog_kinds().items():
        dialog = OPENERS.get(name, with_workspace)(kind, small)
        dialog.show()
        settle(qtbot, dialog if hasattr(dialog, "tasks") else small)
        seen = look_at(qtbot, dialog, name, room_for(dialog))
        dialog.reject()
        if name not in EXPECTED_FAILURES:
            found += seen
    assert not found, "\n".join(found)
