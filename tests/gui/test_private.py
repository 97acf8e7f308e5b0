"""The window's exports hold customer data only when it is asked for."""

from PySide6.QtWidgets import QFileDialog, QTabWidget

from catalog_admin.domain.changes.requests import SetSettings
from catalog_admin.gui.widgets.table import DataTable
from tests.cli.test_private import MARKER, PLANTED, ROWS
from tests.db.write.support import make, set_sql, warehouse
from tests.gui.pages.test_every_page import scenes
from tests.gui.support import PATIENCE_MS, cells, click, dialog_of, settle
from tests.support import write_export


def exported(qtbot, owner, export, path, file_type=0):
    export()
    chooser = dialog_of(qtbot, owner, QFileDialog)
    chooser.selectNameFilter(chooser.nameFilters()[file_type])
    chooser.fileSelected.emit(str(path))
    chooser.reject()
    return path.read_text("utf-8-sig")


def tables(qtbot, window):
    """Each table of each view and tab, once those before it have a row selected."""
    for _ in scenes(qtbot, window):
        page = window.view.page
        for tabs in [None, *page.findChildren(QTabWidget)]:
            for at in range(tabs.count() if tabs else 1):
                if tabs:
                    tabs.setCurrentIndex(at)
                for table in page.findChildren(DataTable) * 2:
                    settle(qtbot, window)
                    if table.isVisible():
                        table.selectRow(len(table.rows.lines) - 1)
                    yield table


def test_no_table_exports_it_unasked(window, open_page, qtbot, tmp_path):
    open_page("today", write_export(tmp_path / "export", PLANTED, **ROWS))
    holding, path = set(), tmp_path / "out.csv"
    for table in tables(qtbot, window):
        texts = ((c.full or c.text)(row) for c in table.rows.columns for row in table.rows.matching)
        if table.accessibleName() not in holding and MARKER in "".join(texts):
            holding.add(table.accessibleName())
            assert MARKER not in exported(qtbot, table, table.export, path)
            assert MARKER in exported(qtbot, table, table.export, path, file_type=1)
    assert holding >= {
        "Losses by cause",
        "Attempts",
        "Settings",
        "High-water marks",
        "Moves of the mark (High-water marks)",
    }


def test_the_journal_shows_what_the_window_observed_and_exports_no_value_unasked(
    window, open_page, qtbot, serve, cli, tmp_path
):
    served = serve(warehouse())
    page = open_page("settings", session := served.open()).journal
    click(qtbot, window, "Journal")
    make(session, SetSettings({"Owner": MARKER}))
    served.database.execute(set_sql("'8'"))
    window.workspace.refresh()
    qtbot.waitUntil(lambda: cells(page.table, "Outcome") == ["Observed", "Applied"], timeout=PATIENCE_MS)
    path = tmp_path / "out.csv"
    for table in page.table, page.rows:
        page.table.reveal([1])
        assert MARKER not in exported(qtbot, table, table.export, path)
    assert MARKER not in exported(qtbot, page, page.table.footer.export.click, path)
    assert MARKER in exported(qtbot, page, page.table.footer.export.click, path, file_type=1)
    for form in "table", "json", "csv":
        assert MARKER not in cli("journal", 1, "--format", form).out
        assert MARKER in cli("journal", 1, "--format", form, "--private-values").out
