"""The Coverage page."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QInputDialog, QMenu

from catalog_admin.gui.workspace import Focus
from tests.estate import PRODUCT, Estate, night
from tests.gui.pages.test_every_page import nights
from tests.gui.support import cells, click, dialog_of, settle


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

    assert names()[:3] == ["RPT_Campaigns", "CPY_Web_Basket", "STG_OrderLine"]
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


def failed_last_night():
    return Estate(16).nights(12).run(night(12), fail=PRODUCT).catalog(night(12, 9))


def test_the_calendar_has_the_one_date_format_and_is_exported_in_words(open_page, window, qtbot, tmp_path):
    view = open_page("coverage", failed_last_night()).loads
    assert view.model.headerData(12, Qt.Orientation.Horizontal) == "2026-06-13\nSat"
    click(qtbot, view, "Export")
    dialog_of(qtbot, view, QFileDialog).fileSelected.emit(str(path := tmp_path / "calendar.csv"))
    settle(qtbot, window)
    lines = [line.split(",") for line in path.read_text("utf-8-sig").splitlines()]
    assert [(line[0], *line[-2:]) for line in lines] == [
        ("Name", "2026-06-12", "2026-06-13"),
        ("Product", "Loaded", "Failed"),
        ("Order", "Loaded", "Not reached"),
        ("Customer", "Loaded", "Loaded"),
    ]


def test_a_long_name_keeps_its_end_and_is_whole_in_its_tooltip(open_page):
    name = "COPY_EXT_AWLT_SRC_ProductModelProductDescription_History"
    model = open_page("coverage", nights(name)).loads.model
    shown = model.headerData(0, Qt.Orientation.Vertical)
    assert ("…" in shown, shown[-8:]) == (True, "History3")
    tip = model.headerData(0, Qt.Orientation.Vertical, Qt.ItemDataRole.ToolTipRole)
    assert name in tip.replace("\N{ZERO WIDTH SPACE}", "")


def test_the_keyboard_enters_the_calendar_at_the_latest_problem(open_page, window, qtbot):
    view = open_page("coverage", failed_last_night()).loads
    window.activateWindow()
    qtbot.waitUntil(window.isActiveWindow)
    view.grid.setFocus(Qt.FocusReason.TabFocusReason)
    assert view.story.text().startswith("Product, 2026-06-13 01:00: Failed")
    assert view.legend.isVisible()


def test_the_list_leads_with_what_can_still_load_and_offers_its_plan(open_page):
    estate = Estate(16).nights(12).run(night(12), fail=PRODUCT).run(night(13)).run(night(14), fail=PRODUCT)
    view = open_page("coverage", estate.catalog(night(14, 9))).loads
    view.views.choose("list")
    assert cells(view.table, "State") == ["Can still load"] * 2 + ["Loaded since"] * 2
    view.table.selectRow(0)
    view.table.menu_wanted.emit(menu := QMenu())
    assert "&Rerun plan…" in [action.text() for action in menu.actions()]


def test_a_snapshots_finding_leads_to_its_gap_and_the_fix(open_page, window, qtbot):
    page = open_page("today")
    page.findings.setCurrentRow([finding.kind for finding in page.findings.shown].index("unfilled_gap"))
    click(qtbot, page, "Show the coverage")
    settle(qtbot, window)
    view = window.view.page.loads
    assert window.focusWidget() is view.table
    assert view.story.text().endswith("Backfill it, then tick it off.")
