"""The snapshot and capture script dialogs, and the pages on a snapshot."""

import threading

import pytest
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QFileDialog

from catalog_admin.gui.dialogs import files
from catalog_admin.service import files as service
from catalog_admin.work import Work
from tests.db.files.support import opened
from tests.gui.support import PATIENCE_MS, click, dialog_of, settle


def save_as(qtbot, dialog, path):
    click(qtbot, dialog, "Save as")
    chooser = dialog_of(qtbot, dialog, QFileDialog)
    suggested = chooser.selectedFiles()[0]
    chooser.fileSelected.emit(str(path))
    chooser.reject()
    return suggested


@pytest.fixture
def dialog(open_page, window, qtbot):
    open_page("history")
    files.SnapshotDialog(window.workspace, window).open()
    return dialog_of(qtbot, window, files.SnapshotDialog)


def test_a_redacted_snapshot_opens_with_every_page(dialog, window, qtbot, tmp_path):
    dialog.period.setCurrentText("Last 7 days")
    dialog.error_text.click()
    dialog.redact.click()
    assert not dialog.error_text.isChecked()
    path = tmp_path / "a.bimlsnap"
    assert save_as(qtbot, dialog, path).endswith("Catalog 2026-10-07 2000.bimlsnap")
    settle(qtbot, dialog)
    assert "It starts at 2026-09-30 20:00" in dialog.notice.message.text()
    assert opened(path).catalog.packages[1].name == "Package_001"
    dialog.reject()
    window.open(path)
    settle(qtbot, window)
    assert window.workspace.session.label == "snapshot"
    for key in window.pages:
        assert window.show_page(key).isVisible()
        settle(qtbot, window)


def test_a_failure_is_shown_in_the_dialog(dialog, qtbot, tmp_path):
    save_as(qtbot, dialog, tmp_path / "no folder" / "a.bimlsnap")
    settle(qtbot, dialog)
    assert "could not be written" in dialog.notice.title.text()
    assert dialog.save_button.isEnabled()


@pytest.mark.parametrize("stop", ["Stop", "Close"])
def test_stopping_saves_nothing(dialog, qtbot, tmp_path, monkeypatch, stop):
    clicked, ended, save = threading.Event(), threading.Event(), service.save_snapshot

    def held_back(session, path, contents, work: Work, practice):
        clicked.wait(PATIENCE_MS / 1000)
        try:
            return save(session, path, contents, work, practice)
        finally:
            ended.set()

    monkeypatch.setattr(service, "save_snapshot", held_back)
    save_as(qtbot, dialog, tmp_path / "a.bimlsnap")
    click(qtbot, dialog, stop)
    clicked.set()
    qtbot.waitUntil(ended.is_set, timeout=PATIENCE_MS)
    assert list(tmp_path.iterdir()) == []


def test_the_capture_script_is_copied_and_saved_as_shown(window, qtbot, tmp_path):
    files.CaptureScriptDialog(window).open()
    dialog = dialog_of(qtbot, window, files.CaptureScriptDialog)
    dialog.period.setCurrentText("Whole history")
    dialog.error_text.click()
    click(qtbot, dialog, "Copy")
    save_as(qtbot, dialog, tmp_path / "capture.sql")
    expected = service.capture_script(None, error_text=True)
    assert QGuiApplication.clipboard().text() == expected
    assert (tmp_path / "capture.sql").read_text(encoding="ascii") == expected
