"""Every dialog on a 1280x720 screen at 150% scaling, and every page from that size up to 1920x1080.

To see them, set SMALL_SCREEN_PICTURES to a folder.
"""

import importlib
import os
import pkgutil
from dataclasses import replace
from pathlib import Path

import pytest
from PySide6.QtCore import QCoreApplication, QEvent, QPointF, QSize, Qt
from PySide6.QtGui import QEnterEvent, QScreen
from PySide6.QtWidgets import QDialog, QTabWidget

from catalog_admin import gui, paths
from catalog_admin.domain.changes.requests import SetSettings
from catalog_admin.errors import AdminError
from catalog_admin.gui.dialogs.changes.dialog import propose
from catalog_admin.gui.dialogs.manual import show_manual
from catalog_admin.gui.tasks import Tasks
from catalog_admin.gui.widgets.notice import Dialog
from catalog_admin.gui.widgets.screen_fit import room_for
from catalog_admin.gui.widgets.text import breakable, tooltip
from catalog_admin.service import teamwork
from catalog_admin.service.compare import compare_with
from catalog_admin.service.files import Contents, save_snapshot
from catalog_admin.service.user_data import alert_setup
from catalog_admin.service.user_data.profiles import Address, Profile
from catalog_admin.work import Work
from tests.gui.clipping import faults
from tests.gui.pages.test_every_page import nights, scenes
from tests.gui.support import PATIENCE_MS, settle
from tests.support import write_export

SCREEN = QSize(853, 480)
SIZES = [QSize(1920, 1080), QSize(1366, 768), QSize(1100, 620), SCREEN]  # The rail is wide from 1100.
SAVED = [Profile(name, Address(name, "BimlCatalog")) for name in ("Production", "Test")]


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
    return kind(window.workspace, window, window.workspace.analysis.batch_runs.main_batch().id)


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


def as_expected(kind, window):
    findings = window.workspace.standing.found.findings
    return kind(window.workspace, window, max(findings, key=lambda finding: len(finding.as_expected)))


def in_a_team(kind, window):
    teamwork.choose(str(paths.home()))
    return kind(window.workspace, window)


OPENERS = {
    "AcknowledgeDialog": lambda kind, w: kind(
        w.workspace, w, w.workspace.standing, next(iter(w.workspace.standing.troubles))
    ),
    "AlertsDialog": lambda kind, w: kind(w, alert_setup.load(), SAVED),
    "AsExpectedDialog": as_expected,
    "BatchDialog": with_batch,
    "CaptureScriptDialog": alone,
    "ChangeDialog": lambda _, w: propose(w.workspace, w, SetSettings({"RestartFlagExpiryHours": "16"})),
    "CompareDialog": compared,
    "ConnectDialog": alone,
    "DestinationDialog": alone,
    "HeartbeatDialog": alone,
    "ProxyDialog": alone,
    "ScopeDialog": lambda kind, w: kind(w, "id", alert_setup.load(), SAVED),
    "DiagnosticsDialog": alone,
    "ErrorDialog": lambda kind, w: kind(
        w, AdminError("The server cannot be reached.", "Check its name. " * 12)
    ),
    "ExplainDialog": explained,
    "Manual": lambda _, w: show_manual(w),
    "MarkDialog": lambda kind, w: kind(w, w.workspace, w.workspace.analysis.marks[0].mark, [], None),
    "ReloadDialog": lambda kind, w: kind(w.workspace, w, list(w.workspace.analysis.catalog.packages)[1:6]),
    "ReplayDialog": lambda kind, w: kind(w.workspace, w, w.workspace.analysis.replay.at(16)),
    "ReportSaved": lambda kind, w: kind(w, Path("report.html"), True),
    "RerunDialog": with_batch,
    "ScriptDialog": lambda kind, w: kind(
        w, "BimlCatalog", "-- A note\nUPDATE [t] SET a = N'b' WHERE c = @d;"
    ),
    "SilenceDialog": lambda kind, w: kind(w.workspace, w, w.workspace.standing),
    "TeamDialog": in_a_team,
}  # Any other dialog takes the workspace and its parent.


def with_long_names(demo, folder):
    """The demo as an export, with names as long as the longest in the real catalog, and as alike."""
    packages = {
        id: replace(
            p, name=f"01_LOAD_BFX_RDV_AWLT_SRC_ProductModel_{p.name}", project=f"LOAD_BFX_RDV_{p.project}"
        )
        for id, p in demo.catalog.packages.items()
    }
    catalog = replace(demo.catalog, packages=packages)
    return write_export(
        folder / "Contoso_Warehouse_Production_BimlCatalog", catalog, demo.errors, demo.row_counts
    )


@pytest.fixture(params=["demo", "long names"])
def small(request, window, open_page, monkeypatch, demo, tmp_path):
    monkeypatch.setattr(QScreen, "availableSize", lambda _: SCREEN)
    open_page("today", None if request.param == "demo" else with_long_names(demo, tmp_path))
    window.resize(SCREEN)
    return window


def look_at(qtbot, widget, name, room, pause=30):
    qtbot.wait(pause) if pause else QCoreApplication.processEvents()
    running = widget.window().findChildren(Tasks)  # A timer may just have started one.
    qtbot.waitUntil(lambda: not any(tasks.busy for tasks in running), timeout=PATIENCE_MS)
    for _ in range(5):  # Each pass lays out one more parent.
        QCoreApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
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


def at_every_size(qtbot, window, name):
    found = []
    for size in SIZES:
        window.setFixedSize(size)  # so that a page that needs more is squeezed, and no other with it
        found += look_at(qtbot, window, f"{name} at {size.width()}", size, pause=0)
        page = window.view.page if window.view else window.start
        if (needed := page.minimumSizeHint()).boundedTo(page.size()) != needed:
            found.append(f"{name}: it needs {needed.toTuple()} and has {page.size().toTuple()}")
    return found


@pytest.mark.parametrize(("small", "theme"), [("demo", "dark"), ("long names", "light")], indirect=["small"])
def test_every_page_fits_at_every_size(qtbot, small, theme):
    small.set_theme(theme)
    small.setUpdatesEnabled("SMALL_SCREEN_PICTURES" in os.environ)  # Painting takes most of the time.
    found = []
    for key, view in views(qtbot, small):
        found += at_every_size(qtbot, small, f"{key} {view or ''}".strip())
    today = small.show_page("today")
    for at in (1, 3, len(today.cards.incidents) - 1):
        today.cards.open_at(at)
        today.detail.unfold.click()
        found += at_every_size(qtbot, small, f"card {at}")
    small.switch_to(None)
    found += at_every_size(qtbot, small, "all catalogs")
    assert not found, "\n".join(found)


def test_every_dialog_fits(qtbot, small):
    found = []
    for name, kind in dialog_kinds().items():
        dialog = OPENERS.get(name, with_workspace)(kind, small)
        dialog.show()
        settle(qtbot, dialog if hasattr(dialog, "tasks") else small)
        seen = look_at(qtbot, dialog, name, room_for(dialog))
        dialog.reject()
        found += seen
    assert not found, "\n".join(found)


@pytest.mark.parametrize("small", ["long names"], indirect=True)
def test_a_list_keeps_the_end_of_a_long_name(qtbot, small):
    page = small.show_page("timeline")
    settle(qtbot, small)
    shown = page.batch.shown_text()
    assert ("…" in shown, shown[-10:]) == (True, "Nightly_DW")
    QCoreApplication.sendEvent(page.batch, QEnterEvent(QPointF(), QPointF(), QPointF()))
    assert page.batch.toolTip() == tooltip(page.batch.currentText())
    qtbot.keyClick(page.batch, Qt.Key.Key_F4)
    view = page.batch.view()
    assert view.isVisible()
    assert view.viewport().width() >= view.sizeHintForColumn(0)
    page.batch.hidePopup()
    name = small.workspace.session.name
    assert all(
        breakable(name) in tip for tip in (small.view.top_bar.name.toolTip(), small.tabs.tabToolTip(1))
    )


def test_two_catalogs_of_one_name_are_told_apart(window, open_page, tmp_path):
    for client in ("Contoso", "Fabrikam"):
        (tmp_path / client).mkdir()
        open_page("today", write_export(tmp_path / client / "export", nights("Customer")))
    window.switch_to(None)
    table = window.start.table
    assert not table.isColumnHidden([column.title for column in table.rows.columns].index("Where"))
    assert [window.tabs.tabText(at).split()[0] for at in (1, 2)] == ["export", "export"]
    assert breakable(str(tmp_path / "Fabrikam")) in window.tabs.tabToolTip(2)


def test_a_tall_dialog_is_shortened_before_it_is_placed(window, monkeypatch):
    class Tall(Dialog):
        def showEvent(self, event):
            heights.append(self.height())

    monkeypatch.setattr(QScreen, "availableSize", lambda _: SCREEN)
    heights, dialog = [], Tall(window, "Tall")
    dialog.resize(600, 700)
    dialog.open()
    assert heights == [room_for(dialog).height()]
    dialog.reject()
