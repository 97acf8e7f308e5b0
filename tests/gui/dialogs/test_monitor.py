from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QDesktopServices

from catalog_admin.gui.dialogs.explain import ExplainDialog
from catalog_admin.gui.dialogs.monitor import MonitorLinkDialog
from tests.cli.test_monitor import CATALOG, GUID, QUERY, RUNS
from tests.gui.clipping import faults
from tests.gui.support import dialog_of, settle
from tests.gui.test_menus import menu_for

OPEN = "Open in Data Factory's monitor"


def test_the_link_is_asked_for_once(open_page, qtbot, window, monkeypatch):
    opened = []
    monkeypatch.setattr(QDesktopServices, "openUrl", opened.append)
    page = open_page("today", CATALOG)
    assert OPEN not in menu_for(page, [3])
    menu_for(page, [2])[OPEN].trigger()
    dialog = dialog_of(qtbot, window, MonitorLinkDialog)
    for pasted in ("adf", RUNS + QUERY):
        assert dialog.problem.isVisible() == (pasted != "adf")
        qtbot.wait(30)
        assert faults(dialog, dialog.screen().availableSize()) == []
        dialog.field.setText(pasted)
        qtbot.keyClick(dialog.field, Qt.Key.Key_Return)
    settle(qtbot, window)
    menu_for(page, [1])["Explain run 1"].trigger()
    settle(qtbot, window)
    dialog_of(qtbot, window, ExplainDialog).story.anchorClicked.emit(QUrl("monitor:open"))
    assert opened == [QUrl(f"{RUNS}/{GUID(n)}{QUERY}") for n in (2, 1)]
