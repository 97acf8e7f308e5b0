"""The table that every page uses, by keyboard."""

import pytest
from PySide6.QtCore import QItemSelectionModel, QPoint, Qt
from PySide6.QtWidgets import QFileDialog, QInputDialog, QMenu, QStyledItemDelegate

from catalog_admin.gui.dialogs.explain import ExplainDialog
from catalog_admin.gui.widgets.table import DataTable
from catalog_admin.gui.widgets.table_widths import WidthNeed, share_width
from catalog_admin.gui.widgets.text import breakable, wrapped
from catalog_admin.service.columns.column import Column
from tests.gui.clipping import table_faults
from tests.gui.support import cells, click, dialog_of, settle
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


def names_table(qtbot):
    columns = [Column("Name", str), Column("Outcome", str, tone=lambda _: None), Column("Flag age", str)]
    table = DataTable("Names", columns, str)
    qtbot.addWidget(table)
    table.resize(900, 200)
    table.show()
    return table


def test_columns_refit_unless_the_user_sized_them(application, qtbot):
    table = names_table(qtbot)
    table.set_rows(["a"])
    header, narrow = table.horizontalHeader(), table.columnWidth(1)
    edge = QPoint(table.columnWidth(0) - 1, 5)
    header.setAttribute(Qt.WidgetAttribute.WA_UnderMouse)
    qtbot.mousePress(header.viewport(), Qt.MouseButton.LeftButton, pos=edge)
    table.setColumnWidth(0, 77)
    qtbot.mouseRelease(header.viewport(), Qt.MouseButton.LeftButton, pos=edge)
    table.set_rows(["a much longer name than before"])
    assert table.columnWidth(0) == 77
    assert table.columnWidth(1) > narrow


@pytest.mark.parametrize(
    ("width", "lines"),
    [
        (24, ["Failed in", "LOAD_Sales_Order_Lines"]),
        (11, ["Failed in", "LOAD_Sales_", "Order_Lines"]),
        (6, ["Failed", "in", "LOAD_", "Sales_", "Order_", "Lines"]),
    ],
)
def test_text_wraps_between_words_and_then_after_underscores(width, lines):
    assert [line.strip() for line in wrapped("Failed in LOAD_Sales_Order_Lines", len, width)] == lines


def test_a_name_without_underscores_wraps_at_its_capitals_or_else_anywhere():
    assert wrapped("ProductModelDescription", len, 9) == ["Product", "ModelDesc", "ription"]
    assert wrapped("ProductModelDescription", len, 13) == ["ProductModel", "Description"]


def test_a_label_may_break_a_long_name_where_a_table_would():
    broken = breakable("See Warehouse.staging.Customer_ProductModelDescriptionCulture now")
    assert broken.split("\N{ZERO WIDTH SPACE}") == [
        "See Warehouse.staging.",
        "Customer_Product",
        "ModelDescription",
        "Culture now",
    ]


def test_a_few_long_cells_wrap_before_every_name_does():
    names, reasons = WidthNeed(200, 200, 50, False), WidthNeed(600, 100, 50, False)
    assert share_width({0: names, 1: reasons}, 340, enough=300) == {0: 200, 1: 140}
    assert share_width({0: names, 1: reasons}, 240, enough=300) == {0: 140, 1: 100}


def test_minor_columns_give_way_and_then_long_cells_wrap(application, qtbot):
    columns = [Column("Name", str), Column("Near", str, minor=True), Column("Far", str, minor=True)]
    qtbot.addWidget(table := DataTable("Causes", columns, str))
    table.set_rows([f"The source query {number} timed out" for number in range(500)])
    table.show()
    one_line, seen = table.rowHeight(0), []
    for width in (900, 520, 300, 170, 900):
        table.resize(width, 300)
        seen.append((3 - table.horizontalHeader().hiddenSectionCount(), table.rowHeight(0) > one_line))
        for number in (250, 499, 0):
            table.setCurrentIndex(index := table.rows.index(number, 0))
            assert table.visualRect(index).bottom() < table.viewport().height()
            assert not list(table_faults(table))
    assert seen == [(3, False), (2, False), (1, False), (1, True), (3, False)]


def test_a_cell_that_is_cut_and_a_sideways_scroll_bar_are_noticed(application, qtbot):
    table = names_table(qtbot)
    table.set_rows(["The source query timed out"])
    table.resize(150, 200)
    qtbot.waitUntil(lambda: table.rowHeight(0) > 30 and table.horizontalScrollBar().isVisible())
    table.setRowHeight(0, 20)
    assert [fault.split()[0] for fault in table_faults(table)] == ["scrolls", "cuts", "cuts", "cuts"]


def test_the_export_button_is_under_the_rows_and_saves_them(application, qtbot, tmp_path):
    table = names_table(qtbot)
    table.set_rows(["a", "b"])
    table.search_box().setText("b")
    assert table.footer.rows.text() == "Filtered: 1 of 2"
    assert table.footer.y() > table.viewport().geometry().bottom()
    click(qtbot, table, "Export")
    dialog = dialog_of(qtbot, table, QFileDialog)
    dialog.fileSelected.emit(str(tmp_path / "names.csv"))
    dialog.reject()
    assert (tmp_path / "names.csv").read_text("utf-8-sig").splitlines() == ["Name,Outcome,Flag age", "b,b,b"]


def test_terms_are_explained_and_signed_but_names_are_not(application, qtbot):
    table = names_table(qtbot)
    table.set_rows(["Silent skip"])
    role, (name, outcome) = Qt.ItemDataRole, (table.rows.index(0, at) for at in (0, 1))
    assert "skip flag" in table.rows.headerData(2, Qt.Orientation.Horizontal, role.ToolTipRole)
    assert "Cancel" in outcome.data(role.ToolTipRole)
    assert "Cancel" not in name.data(role.ToolTipRole)
    assert (name.data(role.DecorationRole), outcome.data(role.DecorationRole).isNull()) == (None, False)


def test_down_selects_the_row_that_tab_has_reached(application, qtbot):
    table = DataTable("Letters", [Column("Letter", str)], str)
    qtbot.addWidget(table)
    table.set_rows(["a", "b"])
    table.selectionModel().setCurrentIndex(table.rows.index(0, 0), QItemSelectionModel.SelectionFlag.NoUpdate)
    for expected in ("a", "b"):
        qtbot.keyClick(table, Qt.Key.Key_Down)
        assert table.selected() == [expected]
