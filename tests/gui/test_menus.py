import re
from itertools import chain

from PySide6.QtWidgets import QMenu

from catalog_admin.gui.dialogs.explain import ExplainDialog
from catalog_admin.gui.dialogs.row_menu import add_common_actions
from catalog_admin.gui.widgets.table import DataTable
from tests.estate import CUSTOMER, NIGHTLY, PRODUCT, Estate, night
from tests.gui.pages.test_every_page import scenes
from tests.gui.support import click, dialog_of, settle


def entries(menu):
    return {action.text().replace("&", ""): action for action in menu.actions() if action.text()}


def menu_for(page, *chosen):
    menu = QMenu(page)
    add_common_actions(menu, page.workspace, page, *chosen)
    return entries(menu)


def test_the_entries_lead_to_the_chosen_run_or_else_the_last(open_page, qtbot, window):
    page = open_page("today", Estate().nights(3).catalog(night(3)))
    assert "Explain run 10" in menu_for(page, [CUSTOMER])
    menu_for(page, [CUSTOMER], 6)["Show on the timeline"].trigger()
    settle(qtbot, window)
    assert window.view.page.chart.selected.id == 6
    menu_for(page, [CUSTOMER], 6)["Explain run 6"].trigger()
    settle(qtbot, window)
    assert dialog_of(qtbot, window, ExplainDialog).field.text() == "6"


def test_several_packages_get_only_the_changes_and_a_batch_its_schedule(open_page):
    page = open_page("today", Estate().nights(3).catalog(night(3)))
    several = menu_for(page, [CUSTOMER, PRODUCT], 6)
    assert "Disable 2 packages…" in several
    assert "Show the package" not in several
    assert "Schedule, days off and deadline…" in menu_for(page, [NIGHTLY])
    assert menu_for(page, [999]) == {}


OF_OTHER_THINGS = {
    "Losses by cause",
    "Row counts",
    "Lengths of the batch",
    "Settings",
    "Journal",
    "Journal rows",
}


def test_every_table_of_runs_or_packages_has_the_same_menu(open_page, qtbot, window):
    click(qtbot, open_page("today"), "Evidence")
    seen = {}

    def skips_of_a_night():
        page = window.show_page("history")
        page.views.choose("nights")
        page.table.reveal([next(each.key for each in page.review.troubled if each.skips)])
        page.details.tabs.setCurrentWidget(page.details.skips)
        page.details.skips.selectRow(0)
        yield

    for _ in chain(scenes(qtbot, window), skips_of_a_night()):
        for table in window.view.page.findChildren(DataTable):
            if table.isVisible() and table.selected() and table.accessibleName() not in OF_OTHER_THINGS:
                menu = QMenu(table)
                table.menu_wanted.emit(menu)
                seen[table.accessibleName()] = [re.sub(r"\d+", "N", text) for text in entries(menu)]
    assert {"Evidence", "Batches today", "Packages", "Nights", "Skips", "Critical path"} <= seen.keys()
    common = {
        "Explain run N",
        "Show on the timeline",
        "Show the package",
        "Disable package…",
        "Dated load",
    }
    assert [name for name, texts in seen.items() if not common <= set(texts)] == []
