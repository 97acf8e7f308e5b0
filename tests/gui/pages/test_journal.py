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


def test_each_undo_goes_further_back_and_one_can_be_reversed(open_page, qtbot, window):
    page = open_page("settings").journal
    click(qtbot, window, "Journal")
    window.workspace.allow_changes()
    for hours in (16, 12):
        propose(window.workspace, page, SetSettings({EXPIRY: str(hours)}))
        assert confirm(qtbot, window) == hours
    click(qtbot, page, "Undo change 2")
    assert confirm(qtbot, window) == 16
    assert page.undo_button.text() == "&Undo change 1…"
    window.show_page("history")
    window.view.undo()
    assert confirm(qtbot, window) == 48
    assert cells(page.table, "Outcome")[2:] == ["Applied, undone by 3", "Applied, undone by 4"]
    window.view.undo()
    settle(qtbot, window)
    assert page.problem.message.text() == "No change to this catalog is left to undo."
    click(qtbot, page, "Reverse undo 4")
    assert confirm(qtbot, window) == 16
