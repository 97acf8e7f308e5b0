from catalog_admin.domain.changes.requests import SetSettings
from catalog_admin.gui.dialogs.changes.dialog import ChangeDialog, propose
from tests.gui.support import cells, click, dialog_of, settle

EXPIRY = "RestartFlagExpiryHours"


def confirm(qtbot, window):
    """Applies the change that is on offer, and returns the expiry that follows."""
    dialog = dialog_of(qtbot, window, ChangeDialog)
    settle(qtbot, dialog)
    dialog.apply_button.click()
    settle(qtbot, dialog)
    dialog.reject()
    settle(qtbot, window)
    return window.workspace.analysis.catalog.settings.expiry_hours


def test_the_demo_has_one_change_that_was_made_outside_the_program(open_page, qtbot, window):
    page = open_page("settings")
    window.workspace.refresh()
    settle(qtbot, window)
    click(qtbot, window, "Journal")
    settle(qtbot, window)
    assert page.headline.text().endswith("1 change made outside this program was seen.")
    assert cells(page.journal.table, "Change") == ["Change AuditLogRetentionPeriod from 30 to 120"]
    (edit,) = page.journal.rows.rows.values
    assert window.workspace.analysis.catalog.settings.find(*edit.key[::-1]).value == "120"
    assert not page.journal.undo_button.isEnabled()


def test_each_undo_goes_further_back_and_one_can_be_reversed(open_page, qtbot, window):
    page = open_page("settings").journal
    click(qtbot, window, "Journal")
    window.workspace.allow_changes()
    for hours in (16, 12):
        propose(window.workspace, page, SetSettings({EXPIRY: str(hours)}))
        assert confirm(qtbot, window) == hours
    click(qtbot, page, "Undo change 3")
    assert confirm(qtbot, window) == 16
    assert page.undo_button.text() == "&Undo change 2…"
    window.show_page("history")
    window.view.undo()
    assert confirm(qtbot, window) == 48
    assert cells(page.table, "Outcome")[2:] == ["Applied, undone by 4", "Applied, undone by 5", "Observed"]
    window.view.undo()
    settle(qtbot, window)
    assert page.problem.message.text() == "No change to this catalog is left to undo."
    click(qtbot, page, "Reverse undo 5")
    assert confirm(qtbot, window) == 16
