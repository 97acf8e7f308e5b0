"""From the start screen to a catalog on the responder, through the real dialogs and the real driver."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from catalog_admin.db.server import failures
from catalog_admin.gui.dialogs.changes.dialog import ChangeDialog
from catalog_admin.gui.dialogs.connect import ConnectDialog
from catalog_admin.gui.widgets.notice import Dialog
from catalog_admin.service.opening import Demo
from catalog_admin.service.user_data import profiles
from tests.gui.support import PATIENCE_MS, click, dialog_of, settle
from tests.support import catalog_of, row

PASSWORD = "a+b;c}d%E0@e"


@pytest.fixture
def served(serve):
    made = serve(catalog_of(row(1, 1, "S/C"), settings={"RestartFlagExpiryHours": "0"}))
    made.responder.logins["app"].password = PASSWORD
    return made


def filled_dialog(qtbot, window, served, password=PASSWORD, database="BimlCatalog"):
    click(qtbot, window.start, "Connect to a server")
    dialog = dialog_of(qtbot, window, ConnectDialog)
    qtbot.keyClicks(dialog.server, served.responder.address)
    dialog.auth.setCurrentText("SQL Server login")
    qtbot.keyClicks(dialog.user, "app")
    qtbot.keyClicks(dialog.password, password)
    qtbot.keyClicks(dialog.database, database)
    dialog.encryption.setCurrentIndex(dialog.encryption.findData(str(served.profile().address.encryption)))
    return dialog


def press(qtbot, dialog, text):
    click(qtbot, dialog, text)
    settle(qtbot, dialog)
    return f"{dialog.notice.title.text()} {dialog.notice.message.text()}".strip()


def opened(qtbot, window):
    qtbot.waitUntil(lambda: window.workspace is not None and not window.tasks.busy, timeout=PATIENCE_MS)
    return window.workspace


def test_from_connecting_to_a_confirmed_change(qtbot, window, serve, demo, home):
    served = serve(demo.catalog)
    served.responder.add_database("Accounts")
    served.responder.logins["app"].password = PASSWORD
    dialog = filled_dialog(qtbot, window, served, database="")
    assert "seems to be in BimlCatalog" in press(qtbot, dialog, "List")
    assert (dialog.database.currentText(), dialog.database.count()) == ("BimlCatalog", 2)
    assert "The connection works. ✓ Reading: BimlCatalog holds 161 packages in schema bfx." in press(
        qtbot, dialog, "Test"
    )
    click(qtbot, dialog, "Connect")
    workspace = opened(qtbot, window)
    assert (window.view.top_bar.badge.text(), window.view.top_bar.mode.text()) == ("PRODUCTION", "Read-only")

    page = window.show_page("expiry")
    settle(qtbot, window)
    click(qtbot, page, "Use ")
    change = dialog_of(qtbot, window, ChangeDialog)
    settle(qtbot, change)
    change.allow.click()
    qtbot.keyClicks(change.typed_name, "BimlCatalog")
    qtbot.mouseClick(change.apply_button, Qt.MouseButton.LeftButton)
    qtbot.waitUntil(lambda: workspace.analysis.catalog.settings.expiry_hours != 48, timeout=PATIENCE_MS)
    stored = served.database.execute(
        "SELECT ConfigurationValue FROM admin.Configurations WHERE ConfigurationID = 1"
    )
    assert 12 <= int(stored[0][0]) == workspace.analysis.catalog.settings.expiry_hours < 24
    assert workspace.analysis.outlook.warning == ""
    assert not any(b"d%E0@e" in file.read_bytes() for file in home.rglob("*") if file.is_file())


def test_missing_fields_are_asked_for(qtbot, window):
    dialog = window.edit_connection()
    assert press(qtbot, dialog, "Connect") == "Type the server's name."


def test_a_failure_is_explained_with_the_drivers_text_behind_details(qtbot, window, served):
    dialog = filled_dialog(qtbot, window, served, password="wrong")
    assert press(qtbot, dialog, "Connect").startswith("The server refused the login. Check")
    assert not dialog.notice.details.isVisible()
    click(qtbot, dialog, "Details")
    assert dialog.notice.details.isVisible()
    assert "18456" in dialog.notice.details.toPlainText()
    assert (window.workspace, profiles.load()) == (None, [])


def test_trusting_a_certificate_is_a_visible_choice(qtbot, window, served):
    served.responder.certificate = "self-signed"
    dialog = filled_dialog(qtbot, window, served)
    dialog.encryption.setCurrentIndex(0)
    assert "certificate is not trusted" in press(qtbot, dialog, "Test")
    assert "The connection works." in press(qtbot, dialog, "Trust it")
    assert dialog.encryption.currentText() == "Encrypt, and trust any certificate"


def test_the_built_in_driver_is_offered_what_it_can_do(qtbot, window, served, monkeypatch):
    monkeypatch.setattr(failures, "BUILT_IN_DRIVER", served.profile().address.driver)
    served.responder.certificate = "self-signed"
    dialog = filled_dialog(qtbot, window, served)
    dialog.encryption.setCurrentIndex(0)
    assert "Driver 18" in press(qtbot, dialog, "Test")
    assert "The connection works." in press(qtbot, dialog, "Do not encrypt")
    assert dialog.encryption.currentText() == "Do not ask for encryption"


def test_a_missing_permission_comes_with_its_grant(qtbot, window, served):
    served.responder.logins["app"].denied.add(("SELECT", "bfx.ExecutionError"))
    dialog = filled_dialog(qtbot, window, served)
    assert "✗ Tables: No SELECT permission on bfx.ExecutionError." in press(qtbot, dialog, "Test")
    click(qtbot, dialog, "Copy GRANT")
    assert QApplication.clipboard().text() == "GRANT SELECT ON [bfx].[ExecutionError] TO [app];"


def test_options_are_saved_and_come_back_but_a_secret_is_refused(qtbot, window, served):
    dialog = filled_dialog(qtbot, window, served)
    dialog.multi_subnet.click()
    dialog.options.setText("PWD=x")
    assert "cannot be an ODBC option" in press(qtbot, dialog, "Connect")
    dialog.options.setText("applicationintent=readonly; WSID={a;b};")
    click(qtbot, dialog, "Save", exactly=True)
    again = window.edit_connection(profiles.load()[0])
    assert (again.multi_subnet.isChecked(), again.read_only_intent.isChecked()) == (True, True)
    assert again.options.text() == "WSID={a;b}"


def test_without_a_credential_store_the_password_is_asked_for_each_time(qtbot, window, served):
    profiles.save(served.profile())
    window.catalogs.reload()
    click(qtbot, window.start.table.parent(), "Open", exactly=True)
    dialog = dialog_of(qtbot, window, ConnectDialog)
    settle(qtbot, dialog)
    assert (dialog.notice.message.text(), dialog.remember.isVisible()) == ("Type the password of app.", False)
    qtbot.keyClicks(dialog.password, PASSWORD)
    qtbot.keyClick(dialog.password, Qt.Key.Key_Return)
    assert opened(qtbot, window).session.name == "Warehouse"


def test_a_remembered_password_connects_at_once_and_goes_with_its_profile(
    qtbot, window, served, credential_store
):
    dialog = filled_dialog(qtbot, window, served)
    dialog.remember.click()
    click(qtbot, dialog, "Save", exactly=True)
    assert list(credential_store.values()) == [PASSWORD]
    window.open(window.start.table.current())
    assert opened(qtbot, window).session.database == "BimlCatalog"
    window.close_catalog()
    click(qtbot, window.start, "Remove")
    click(qtbot, dialog_of(qtbot, window.start, Dialog), "Remove")
    assert (profiles.load(), credential_store) == ([], {})


def test_a_stalled_read_can_be_stopped_and_a_failed_one_keeps_the_old_data(qtbot, window, served):
    window.open(served.open())
    workspace = opened(qtbot, window)
    analysis, stall = workspace.analysis, served.responder.faults.stall("Execution")
    click(qtbot, window.view.top_bar, "Refresh")
    qtbot.waitUntil(stall.reached.is_set, timeout=PATIENCE_MS)
    click(qtbot, window.busy_strip, "Stop")
    assert (window.tasks.busy, window.view.notice.isVisible()) == (False, False)

    served.responder.faults.drop("Execution", times=None)
    click(qtbot, window.view.top_bar, "Refresh")
    settle(qtbot, window)
    assert workspace.analysis is analysis
    assert window.view.notice.title.text() == "The connection to the server was lost."
    assert "What you see is as of 2026-06-01 00:01." in window.view.notice.message.text()
    served.responder.faults.clear()
    click(qtbot, window.view.notice, "Read again")
    settle(qtbot, window)
    assert (workspace.analysis is analysis, window.view.notice.isVisible()) == (False, False)


@pytest.mark.parametrize("then", ["switch", "close"])
def test_leaving_during_a_read_that_ignores_cancelling(qtbot, window, served, then):
    window.open(served.open())
    workspace = opened(qtbot, window)
    stall = served.responder.faults.stall("Execution", deaf=True)
    workspace.refresh()
    qtbot.waitUntil(stall.reached.is_set, timeout=PATIENCE_MS)
    if then == "close":
        assert window.close()
        return
    window.open(Demo())
    demo = opened(qtbot, window)
    stall.release()
    qtbot.waitUntil(lambda: served.responder.open_connections == 0, timeout=PATIENCE_MS)
    assert (demo.session.label, len(demo.analysis.statuses)) == ("demo", 161)
    assert "[demo]" in window.windowTitle()


def test_enter_after_a_test_connects_and_a_second_does_not_cancel(qtbot, window, served):
    dialog = filled_dialog(qtbot, window, served)
    press(qtbot, dialog, "Test")
    for _ in range(2):
        qtbot.keyClick(dialog.focusWidget(), Qt.Key.Key_Return)
    assert opened(qtbot, window).session.database == "BimlCatalog"


def test_postgresql_is_listed_tested_saved_and_opened(qtbot, window, postgresql):
    database = postgresql(catalog_of(row(1, 1, "S/C"), settings={"RestartFlagExpiryHours": "0"}))
    click(qtbot, window.start, "Connect to a server")
    dialog = dialog_of(qtbot, window, ConnectDialog)
    dialog.dbms.setCurrentText("PostgreSQL")
    assert [field.isVisible() for field in (dialog.driver, dialog.options, dialog.password)] == [
        False,
        False,
        True,
    ]
    dialog.user.setText("owner")
    dialog.server.setText(r"host\instance")
    assert "not the name of a PostgreSQL server" in press(qtbot, dialog, "List")
    dialog.server.setText(database.cluster.address)
    press(qtbot, dialog, "List")
    assert dialog.database.findText(database.name) >= 0
    dialog.database.setCurrentText(database.name)
    assert "The connection works." in press(qtbot, dialog, "Test")
    click(qtbot, dialog, "Connect")
    assert opened(qtbot, window).session.database == database.name
    assert [profile.address for profile in profiles.load()] == [database.profile().address]
