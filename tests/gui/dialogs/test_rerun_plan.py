from PySide6.QtWidgets import QMenu

from catalog_admin.gui.dialogs.changes.dialog import ChangeDialog
from catalog_admin.gui.dialogs.rerun import RerunDialog
from tests.estate import PRODUCT, Estate, night
from tests.gui.support import click, dialog_of, settle


def test_an_abort_has_no_error_and_leads_to_the_timeline():
    estate = Estate(16).nights(20).run(night(20), kill=PRODUCT).run(night(21))
    (aborted,) = [finding for finding in estate.findings(night(21, 3)) if finding.kind == "failed_batch"]
    assert aborted.link.page == "timeline"


def test_any_choice_of_the_plan_can_be_taken_and_its_packages_lead_on(qtbot, window, open_page):
    click(qtbot, open_page("today"), "Rerun plan")
    dialog = dialog_of(qtbot, window, RerunDialog)
    settle(qtbot, window)
    assert not dialog.clear.isVisible()
    dialog.choices.reveal(["clear"])
    click(qtbot, dialog, "Clear 31 flags")
    change = dialog_of(qtbot, window, ChangeDialog)
    settle(qtbot, change)
    assert change.heading.text() == "Clear 31 flags"
    change.reject()
    dialog.packages.selectRow(0)
    dialog.packages.menu_wanted.emit(menu := QMenu())
    next(action for action in menu.actions() if action.text() == "Show the &package").trigger()
    assert (window.view.page.key, dialog.isVisible()) == ("packages", False)
