"""The table that every page uses, by keyboard."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QInputDialog, QMenu, QStyledItemDelegate

from catalog_admin.gui.dialogs.explain import ExplainDialog
from tests.gui.support import cells, dialog_of, settle
from tests.support import catalog_of, row

CATALOG = catalog_of(row(11, 1), row(12, 2), row(13, 2, start=1))


def test_a_search_leads_on_to_its_row_and_that_rows_story(qtbot, window, open_page):
    page = open_page("packages", CATALOG)
    window.focus_search()
    box = page.focusWidget()
    qtbot.keyClicks(box, "P2\r")
    assert (page.focusWidget(), page.table.current().status.package.id) == (page.table, 2)
    qtbot.keyClick(page.table, Qt.Key.Key_Return)
    dialog = dialog_of(qtbot, page, ExplainDialog)
    settle(qtbot, window)
    assert dialog.field.text() == "13"
    dialog.reject()
    qtbot.keyClick(box, Qt.Key.Key_Escape)
    assert cells(page.table, "Package") == ["P1", "P2"]


def test_a_selection_survives_sorting_in_as_few_ranges_as_it_can(open_page):
    table = open_page("packages", catalog_of(*(row(id, id) for id in range(1, 7)))).table
    table.reveal([1, 2, 3, 5])
    table.horizontalHeader().setSortIndicator(0, Qt.SortOrder.DescendingOrder)
    assert [line.status.package.id for line in table.selected()] == [5, 3, 2, 1]
    assert table.selectionModel().selection().count() == 2
    assert not table.horizontalHeader().selectionModel().hasSelection()


def test_a_link_clears_a_filter_set_from_the_headers_menu(qtbot, open_page):
    page = open_page("packages", CATALOG)
    page.table.reveal([2])
    runs = page.details.runs
    runs.horizontalHeader().customContextMenuRequested.emit(runs.rect().topLeft())
    menu = dialog_of(qtbot, runs, QMenu)
    next(action for action in menu.actions() if action.text() == "&Filter…").trigger()
    menu.close()
    dialog = dialog_of(qtbot, runs, QInputDialog)
    dialog.setTextValue("01:00")
    dialog.accept()
    assert cells(runs, "Run") == ["13"]
    runs.reveal([12])
    assert runs.current().id == 12


def test_cells_look_as_they_would_with_qts_own_delegate(open_page):
    rows = row(1, 1, "F/R"), row(2, 2, "S/C", parent=1), row(3, 3)
    table = open_page("packages", catalog_of(*rows)).table
    table.reveal([3])
    ours = table.viewport().grab().toImage()
    table.setItemDelegate(QStyledItemDelegate(table))
    assert table.viewport().grab().toImage() == ours
