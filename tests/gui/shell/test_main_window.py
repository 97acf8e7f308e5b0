from unittest.mock import patch

import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QTimer, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QAbstractItemView, QAbstractSpinBox, QComboBox, QHeaderView

from catalog_admin.gui import theme
from catalog_admin.gui.app import show_bug
from catalog_admin.gui.dialogs.diagnostics import DiagnosticsDialog
from catalog_admin.gui.memory import remember
from catalog_admin.gui.widgets.notice import ErrorDialog
from catalog_admin.service import diagnostics
from catalog_admin.service.opening import Demo
from tests.gui.support import PATIENCE_MS, click, dialog_of, settle
from tests.support import catalog_of, row, write_export


def test_the_demo_is_labelled_and_starts_read_only(qtbot, window):
    click(qtbot, window.start, "Try the demo")
    settle(qtbot, window)
    bar = window.view.top_bar
    assert (window.view.page.key, bar.badge.text(), bar.mode.text()) == ("today", "DEMO", "Read-only")
    assert bar.clock.text() == "Times are server local time\nRead at 2026-10-07 20:00"
    click(qtbot, bar, "Allow changes")
    assert (window.workspace.session.changes_allowed, bar.mode.text()) == (True, "Changes allowed")


@pytest.mark.parametrize("source", ["demo", "empty", "one run"])
def test_every_page_answers_and_is_accessible(qtbot, window, open_page, source):
    open_page(
        "today", {"demo": None, "empty": catalog_of(), "one run": catalog_of(row(1, 1, seconds=0))}[source]
    )
    for key in window.pages:
        page = window.show_page(key)
        settle(qtbot, window)
        assert page.headline.text(), key
        controls = [
            c for kind in (QAbstractItemView, QAbstractSpinBox, QComboBox) for c in page.findChildren(kind)
        ]
        assert all(
            c.accessibleName() for c in controls if c.isVisible() and not isinstance(c, QHeaderView)
        ), key


def test_a_dropped_folder_opens_and_is_offered_again(qtbot, window, tmp_path):
    folder, data = write_export(tmp_path / "client", catalog_of(row(1, 1))), QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(folder))])
    window.dropEvent(
        QDropEvent(
            QPointF(), Qt.DropAction.CopyAction, data, Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier
        )
    )
    settle(qtbot, window)
    assert (window.view.top_bar.badge.text(), window.view.top_bar.mode_button.isVisible()) == (
        "EXPORT",
        False,
    )
    window.close_catalog()
    assert window.start.table.current() == folder


def test_a_path_that_is_no_catalog_leaves_the_start_screen(qtbot, window, tmp_path):
    window.open(tmp_path / "absent")
    assert "absent" in dialog_of(qtbot, window, ErrorDialog).notice.title.text()
    assert window.start.isVisible()


def test_a_catalog_reopens_on_its_last_page_and_another_on_today(qtbot, window, open_page, tmp_path):
    open_page("history")
    try:
        window.set_theme("dark")
        assert (window.view.page.key, theme.colour("base").lightness() < 50) == ("history", True)
    finally:
        window.set_theme("light")
    window.open(Demo(fresh=True))
    settle(qtbot, window)
    assert window.view.page.key == "history"
    window.open(write_export(tmp_path / "other", catalog_of(row(1, 1))))
    settle(qtbot, window)
    assert window.view.page.key == "today"


def test_auto_refresh(qtbot, window, open_page):
    before = open_page("history").workspace.analysis
    assert not window.auto_refresh.isActive()
    window.auto_refresh.set_minutes("5")
    assert (window.auto_refresh.isActive(), window.auto_refresh.interval()) == (True, 300_000)
    window.auto_refresh.timeout.emit()
    settle(qtbot, window)
    assert window.workspace.analysis is not before


def test_a_bug_is_shown_and_logged_and_the_window_stays_up(qtbot, window, open_page, monkeypatch):
    monkeypatch.setattr(diagnostics.log, "handlers", [])
    diagnostics.start_log()
    open_page("history").workspace.run(window, "Failing", lambda work: 1 / 0, print)
    settle(qtbot, window)
    assert "ZeroDivisionError" in window.view.notice.details.toPlainText()
    show_bug(window, KeyError, KeyError("lost"), None)
    assert "Something went wrong" in dialog_of(qtbot, window, ErrorDialog).notice.title.text()
    text = DiagnosticsDialog(window).text.toPlainText()
    diagnostics.log.handlers[0].close()
    assert all(part in text for part in ("PySide6", "SQLAlchemy", "Traceback", "KeyError: 'lost'"))
    assert window.isVisible()


def test_a_double_click_opens_the_demo_once(qtbot, window):
    with patch.object(window.tasks, "run", wraps=window.tasks.run) as run:
        click(qtbot, window.start, "Try the demo")
        click(qtbot, window.start, "Try the demo")
    settle(qtbot, window)
    assert (run.call_count, window.view.page.key) == (1, "today")


def test_stopping_just_as_a_catalog_opens_leaves_it_in_front(qtbot, window):
    def stop_once_built(_busy):
        if window.view and not window.view.isVisible():
            QTimer.singleShot(
                0, window, lambda: (window.tasks.cancel(), seen.append(window.view.isVisible()))
            )

    seen = []
    window.tasks.busy_changed.connect(stop_once_built)
    window.open(Demo())
    qtbot.waitUntil(lambda: bool(seen), timeout=PATIENCE_MS)
    assert seen[0]


def test_a_remembered_page_that_has_gone_opens_today(qtbot, window, open_page):
    open_page("settings", catalog_of(row(1, 1)))
    path = window.catalogs.shown
    window.close_catalog()
    remember("page", "coverage")
    window.open(path)
    settle(qtbot, window)
    assert window.pages == ["today", "history", "packages", "timeline", "expiry", "settings"]
    assert window.view.page.key == "today"
