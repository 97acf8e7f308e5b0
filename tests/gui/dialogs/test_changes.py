"""The Settings page and the confirmation, clicked through over the real driver."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QFileDialog, QMenu

from catalog_admin.domain.changes.requests import ClearFlags, SetSettings
from catalog_admin.gui.dialogs.changes.actions import add_package_actions
from catalog_admin.gui.dialogs.changes.dialog import ChangeDialog, propose
from catalog_admin.gui.dialogs.changes.script import ScriptDialog
from catalog_admin.gui.workspace import Focus
from catalog_admin.service.user_data.profiles import Environment
from tests.db.write.support import (
    CUSTOMER,
    EXPIRY,
    NAMES,
    ORDER,
    STOCK,
    codes,
    contents,
    outcomes,
    set_sql,
    setting,
    start_sql,
    warehouse,
)
from tests.gui.support import PATIENCE_MS, cells, click, dialog_of, settle


class User:
    def __init__(self, qtbot, window, served):
        self.qtbot, self.window, self.served = qtbot, window, served

    def connect(self, login="app", **more):
        self.window.open(self.served.profile(login, **more))
        self.qtbot.waitUntil(lambda: self.window.workspace is not None, timeout=PATIENCE_MS)
        self.page = self.window.show_page("settings")
        return self.page

    def type(self, key, text):
        self.page.reveal(Focus(topic=key))
        self.page.values.editor.text.selectAll()
        self.qtbot.keyClicks(self.page.values.editor.text, text)

    def review(self, text="16"):
        self.type(EXPIRY, text)
        click(self.qtbot, self.page, "Review")
        return self.dialog()

    def propose(self, request):
        propose(self.window.workspace, self.page, request)
        return self.dialog()

    def dialog(self):
        dialog = dialog_of(self.qtbot, self.window, ChangeDialog)
        settle(self.qtbot, dialog)
        return dialog

    def press(self, dialog, text):
        click(self.qtbot, dialog, text)
        settle(self.qtbot, dialog)
        settle(self.qtbot, self.window)

    def confirm(self, dialog):
        dialog.allow.setChecked(True)
        self.press(dialog, "Apply")


@pytest.fixture
def served(serve):
    return serve(warehouse())


@pytest.fixture
def user(qtbot, served, window, monkeypatch):
    monkeypatch.setenv("CATALOG_ADMIN_PASSWORD", "secret")
    yield User(qtbot, window, served)
    settle(qtbot, window)


def test_from_typing_a_value_to_a_confirmed_change_and_its_undo(user, served, qtbot):
    page = user.connect()
    dialog = user.review("35")
    assert dialog.heading.text() == f"Change {EXPIRY} from 0 to 35"
    assert served.responder.address in dialog.place.text()
    assert "BimlCatalog" in dialog.place.text()
    assert "ConfigurationValue = N'35'" in dialog.preview.sql.toPlainText()
    assert "expire at once: Customer." in dialog.preview.consequences.text()
    assert cells(dialog.preview.starts, "Package")[0] == "DW/Customer"
    assert dialog.cancel_button.isDefault()
    assert not dialog.apply_button.isEnabled()
    qtbot.keyClicks(dialog.reason, "INC-7")
    user.confirm(dialog)
    assert (setting(served), dialog.outcome.title.text()) == ("35", "The change was made.")
    assert not user.window.workspace.session.changes_allowed
    assert page.headline.text() == "Flags expire after 35 h."
    assert not page.values.review_button.isEnabled()
    click(qtbot, dialog, "Close")
    click(qtbot, page, "Journal")
    settle(qtbot, user.window)
    assert cells(page.journal.table, "Reason") == ["INC-7"]
    assert page.headline.text() == "This workstation has made 1 change to this catalog."
    click(qtbot, page, "Undo")
    user.confirm(user.dialog())
    assert setting(served) == "0"
    assert cells(page.journal.table, "Outcome") == ["Applied", "Applied, undone by 2"]


@pytest.mark.parametrize("how", ["click", "escape", "enter", "close"])
def test_cancel_leaves_the_database_untouched(user, served, qtbot, how):
    before, page = contents(served), user.connect()
    user.window.workspace.allow_changes()
    dialog = user.review()
    assert dialog.apply_button.isEnabled()
    with qtbot.waitSignal(dialog.rejected):
        if how in ("escape", "enter"):
            qtbot.keyClick(dialog.focusWidget(), Qt.Key.Key_Escape if how == "escape" else Qt.Key.Key_Return)
        else:
            dialog.close() if how == "close" else click(qtbot, dialog, "Cancel")
    assert (contents(served), outcomes()) == (before, [])
    assert not any("UPDATE " in request.text for request in served.responder.requests)
    assert cells(page.values.table, "New value")[0] == "16"


def test_production_needs_its_name_and_enter_decides_nothing(user, served, qtbot):
    user.connect(environment=Environment.PRODUCTION)
    dialog = user.review()
    dialog.allow.setChecked(True)
    dialog.typed_name.setFocus()
    qtbot.keyClicks(dialog.typed_name, "BimlCatalo")
    assert not dialog.apply_button.isEnabled()
    qtbot.keyClicks(dialog.typed_name, "g\r")
    assert (dialog.isVisible(), dialog.tasks.busy, setting(served)) == (True, False, "0")
    user.press(dialog, "Apply")
    assert setting(served) == "16"


def test_several_edits_go_in_one_confirmation(user, served, qtbot):
    page = user.connect()
    user.type("PackageRetryLimit", "2.5")
    assert "whole number" in page.values.editor.problem.text()
    page.reveal(Focus(topic="UseGETUTCDATE"))
    qtbot.keyClick(page.values.editor.switch, Qt.Key.Key_Up)
    assert not page.values.review_button.isEnabled()
    user.type("PackageRetryLimit", "5")
    page.reveal(Focus(topic="DatabaseVersion"))
    assert not page.values.editor.text.isVisible()
    dialog = user.review()
    assert cells(dialog.preview.rows, "New") == ["16", "5", "Y"]
    user.confirm(dialog)
    assert [setting(served, key) for key in (EXPIRY, "PackageRetryLimit", "UseGETUTCDATE")] == [
        "16",
        "5",
        "Y",
    ]
    assert outcomes() == ["applied"]


def test_a_changed_value_is_refused_and_previewed_afresh(user, served):
    user.connect()
    dialog = user.review()
    served.database.execute(set_sql("'20'"))
    user.confirm(dialog)
    assert "holds 20 instead of 0" in dialog.outcome.message.text()
    assert (setting(served), dialog.apply_button.isVisible()) == ("20", False)
    user.press(dialog, "Preview again")
    assert dialog.heading.text().endswith("from 20 to 16")
    assert not dialog.apply_button.isEnabled()


def test_the_package_runs_again_while_the_confirmation_is_open(user, served):
    user.connect()
    dialog = user.propose(ClearFlags([CUSTOMER]))
    served.database.execute(start_sql(CUSTOMER))
    user.confirm(dialog)
    assert (codes(served, 11), outcomes()) == ("S/C", ["refused"])
    user.press(dialog, "Preview again")
    assert dialog.heading.text() == "Nothing to change"
    assert "still open" in dialog.outcome.message.text()


@pytest.mark.parametrize(
    ("how", "words"), [({"read_only": True}, "read-only"), ({"login": "reader"}, "UPDATE")]
)
def test_where_nothing_may_be_written_the_script_is_offered(user, served, qtbot, how, words):
    user.connect(**how)
    dialog = user.review()
    assert words in dialog.outcome.title.text()
    assert not dialog.apply_button.isVisible()
    assert not dialog.allow.isVisible()
    click(qtbot, dialog, "Script instead")
    click(qtbot, dialog_of(qtbot, dialog, ScriptDialog), "Copy")
    assert setting(served) == "0"
    served.database.execute(QGuiApplication.clipboard().text())
    assert setting(served) == "16"


def test_the_dialog_waits_for_a_write_and_tells_what_happened(user, served, qtbot):
    user.connect()
    dialog = user.review()
    stall = served.responder.faults.stall("^COMMIT$", deaf=True)
    dialog.allow.setChecked(True)
    click(qtbot, dialog, "Apply")
    qtbot.waitUntil(stall.reached.is_set, timeout=PATIENCE_MS)
    click(qtbot, dialog, "Stop")
    assert not dialog.close()
    stall.release()
    settle(qtbot, dialog)
    settle(qtbot, user.window)
    assert (setting(served), dialog.outcome.title.text()) == ("16", "The change was made.")


def test_an_unknown_outcome_is_found_out(user, served):
    user.connect()
    dialog = user.review()
    served.responder.faults.drop("^COMMIT$", after=True)
    user.confirm(dialog)
    assert "unknown" in dialog.outcome.title.text()
    user.press(dialog, "Find out now")
    assert (dialog.outcome.title.text(), outcomes()) == ("The change was made.", ["applied"])


def test_package_actions(user, served):
    page = user.connect()

    def actions(*ids):
        menu = QMenu(page)
        add_package_actions(menu, user.window.workspace, ids)
        return {action.text().replace("&", ""): action for action in menu.actions() if action.isEnabled()}

    assert list(actions(ORDER)) == ["Disable package…", "Whole batch Nightly"]
    assert list(actions(CUSTOMER, STOCK)) == ["Clear waiting flag…", "Close open run…", "Disable 2 packages…"]
    actions(ORDER)["Whole batch Nightly"].menu().actions()[0].trigger()
    dialog = user.dialog()
    assert "never cleared: Nightly and Order" in dialog.preview.left_out.text()
    user.confirm(dialog)
    assert [codes(served, id) for id in (11, 12, 13)] == ["S/P", "S/P", "F/R"]


def test_an_export_keeps_names_as_text_and_saves_its_script(open_page, window, qtbot, tmp_path):
    page = open_page("settings", warehouse([f"<b>{name}</b>" for name in NAMES]))
    dialog = propose(window.workspace, page, ClearFlags([CUSTOMER]))
    settle(qtbot, dialog)
    assert dialog.heading.text() == "Clear the flag of DW/<b>Customer</b>"
    assert dialog.heading.textFormat() == Qt.TextFormat.PlainText
    assert "evidence" in dialog.outcome.title.text()
    click(qtbot, dialog, "Script instead")
    click(qtbot, dialog_of(qtbot, dialog, ScriptDialog), "Save")
    chooser = dialog_of(qtbot, dialog, QFileDialog)
    chooser.fileSelected.emit(str(tmp_path / "fix.sql"))
    chooser.reject()
    assert (tmp_path / "fix.sql").read_text(encoding="utf-8-sig").startswith("-- Clear the flag")


def test_an_old_catalog_says_what_it_lacks(open_page, window, qtbot, vendor_folder):
    page = open_page("settings", vendor_folder)
    assert len(cells(page.values.table, "Key")) == 13
    assert "v26.2.206" in page.values.missing.text()
    dialog = propose(window.workspace, page, SetSettings({EXPIRY: "16"}))
    settle(qtbot, dialog)
    assert (dialog.outcome.title.text(), dialog.proposal) == (f"This catalog has no {EXPIRY}.", None)


def test_a_damaged_journal_is_reported_in_place(open_page, window, qtbot, home):
    page = open_page("settings", warehouse())
    (home / "journal.json").write_text("{", encoding="utf-8")
    click(qtbot, page, "Journal")
    settle(qtbot, window)
    assert "damaged" in page.journal.problem.title.text()
