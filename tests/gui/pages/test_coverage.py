"""The Coverage page."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QInputDialog, QMenu

from catalog_admin.gui.workspace import Focus
from tests.gui.support import cells, settle


def test_it_lists_gaps_and_refuses_a_reversed_range(open_page, window, qtbot):
    view = open_page("coverage").loads
    assert "Silent skip" in cells(view.table, "Cause")
    view.first.setText("2026-02-02")
    view.last.setText("2026-02-01")
    view.ask()
    settle(qtbot, window)
    assert "Put the earlier date first" in view.date_problem.text()


def test_the_calendar_leads_with_problems_and_follows_links(open_page, window, qtbot):
    view = open_page("coverage").loads
    catalog = window.workspace.analysis.catalog

    def names():
        return [view.model.headerData(at, Qt.Orientation.Vertical) for at in range(view.model.rowCount())]

    assert names()[0] == "STG_OrderLine"
    window.workspace.go("coverage", Focus(catalog.find_package("HUB_Product").id))
    settle(qtbot, window)
    assert names() == ["HUB_Product"]
    window.workspace.go("coverage", Focus(catalog.find_package("Weekly_Marts").id))
    settle(qtbot, window)
    assert (view.batch.currentText(), len(names())) == ("Weekly_Marts", 20)


def test_a_gap_is_ticked_off_with_a_note(open_page, window, qtbot):
    view = open_page("coverage").loads
    view.views.choose("list")
    gap = next(gap for gap in view.table.rows.matching if gap.cell.state == "skipped")
    view.table.reveal([(gap.cell.package.id, gap.cell.cycle.start)])
    view.table.menu_wanted.emit(menu := QMenu())
    next(action for action in menu.actions() if "off as backfilled" in action.text()).trigger()
    dialog = view.findChild(QInputDialog)
    dialog.setTextValue("Ticket 12")
    dialog.accept()
    settle(qtbot, window)
    assert [tick.note for tick in window.workspace.session.preferences().backfill.ticks] == ["Ticket 12"]
