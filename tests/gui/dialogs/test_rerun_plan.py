from PySide6.QtWidgets import QMenu

from catalog_admin.gui.dialogs.changes.dialog import ChangeDialog
from catalog_admin.gui.dialogs.rerun import RerunDialog
from tests.estate import PRODUCT, Estate, night
from tests.gui.support import cells, click, dialog_of, settle


def test_one_finding_has_the_flags_the_cause_and_the_plan(qtbot, window, open_page):
    page = open_page("today")
    finding = page.findings.shown[0]
    assert [part.kind for part in (finding, *finding.folded)] == [
        "stale_flag",
        "failed_batch",
        "no_recent_load",
    ]
    assert "(code 0x" in page.detail.cause.text()
    click(qtbot, page, "Rerun plan")
    dialog = dialog_of(qtbot, window, RerunDialog)
    settle(qtbot, window)
    assert {"Retry", "Skip"} <= set(cells(dialog.packages, "Will"))
    assert cells(dialog.choices, "Advice").count("Recommended") == 1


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
