from dataclasses import replace
from datetime import timedelta

import pytest
from PySide6.QtCore import Qt

from catalog_admin.domain.catalog.known_settings import full_name
from catalog_admin.gui.dialogs.alerts.destination import DestinationDialog
from catalog_admin.gui.dialogs.alerts.heartbeat import HeartbeatDialog
from catalog_admin.gui.dialogs.alerts.proxy import ProxyDialog
from catalog_admin.gui.dialogs.alerts.scope import ScopeDialog
from catalog_admin.gui.dialogs.connect import ConnectDialog
from catalog_admin.gui.dialogs.muting import AcknowledgeDialog, SilenceDialog
from catalog_admin.gui.dialogs.thresholds import ThresholdsDialog
from catalog_admin.gui.shell import catalogs
from catalog_admin.service.opening import Demo
from catalog_admin.service.user_data import alert_setup, profiles
from tests.estate import CUSTOMER, Estate, night
from tests.gui.support import PATIENCE_MS, cells, click, dialog_of, settle
from tests.receivers import Webhook
from tests.support import write_export


def failed():
    return Estate(16).nights(20).run(night(20), fail=CUSTOMER).catalog(night(20, 2))  # still fresh


def fits(widget):
    needed = widget.minimumSizeHint().expandedTo(widget.minimumSize())
    return needed.width() <= 853 and needed.height() <= 448  # below a title bar


def after_a_round(qtbot, window):
    qtbot.waitUntil(lambda: not window.watching.busy, timeout=PATIENCE_MS)


@pytest.fixture
def saved(serve, monkeypatch):
    """Three connections: one is fine, one has a failure, and one is not watched."""
    catalogs = {"Fine": Estate(16).nights(21).catalog(night(20, 3)), "Prod": failed(), "Other": failed()}
    made = {}
    for name, catalog in catalogs.items():
        served = serve(catalog, name=f"{name}Catalog")
        made[name] = replace(served.profile(), name=name)
        profiles.save(made[name])
        alert_setup.set_watched(made[name], name != "Other")
    monkeypatch.setenv("CATALOG_ADMIN_PASSWORD", served.responder.logins["app"].password)
    return made


def test_the_first_screen_lists_what_is_watched_worst_first(qtbot, saved, window):
    after_a_round(qtbot, window)
    table = window.start.table
    states = list(zip(cells(table, "Name"), cells(table, "State"), strict=True))
    assert states == [("Prod", "1 warning"), ("Fine", "OK"), ("Other", "Not checked")]
    assert cells(table, "Worst incident")[0].startswith("Nightly failed")
    assert cells(table, "Next start")[0].endswith("tomorrow, Nightly")
    assert (
        window.start.headline.text() == "1 of 2 catalogs needs attention: 1 warning. 1 more is not checked."
    )
    assert (window.windowTitle(), fits(window)) == ("(1 warning) Catalog Admin", True)
    table.reveal([saved["Other"]])
    click(qtbot, window.start, "Watch")
    after_a_round(qtbot, window)
    assert cells(table, "State") == ["1 warning", "1 warning", "OK"]


def test_check_now_also_reads_those_that_are_not_watched(qtbot, saved, window, monkeypatch):
    def checked():
        click(qtbot, window.start, "Check now")
        after_a_round(qtbot, window)
        settle(qtbot, window.catalogs)
        return window.catalogs.health(saved["Other"]).state

    assert checked() == "1 warning"
    assert window.start.headline.text() == "2 of 3 catalogs need attention: 2 warnings."
    assert saved["Other"] not in window.watching.profiles
    monkeypatch.delenv("CATALOG_ADMIN_PASSWORD")
    assert checked() == "Cannot check"
    qtbot.waitUntil(lambda: window.start.table.current() == saved["Other"])  # now the worst


def test_open_files_have_their_health_in_the_list_and_on_the_tabs(qtbot, window, open_page, tmp_path):
    for name, catalog in {"Fine": Estate(16).nights(21).catalog(night(20, 3)), "Bad": failed()}.items():
        open_page("today", write_export(tmp_path / name, catalog))
    assert [window.tabs.tabText(at) for at in (1, 2)] == ["Fine (OK)", "Bad (1 warning)"]
    window.tabs.want_next()
    assert cells(window.start.table, "State") == ["1 warning", "OK"]
    assert window.start.headline.text() == "1 of 2 catalogs needs attention: 1 warning."
    assert (window.tray.toolTip(), window.windowTitle()) == (
        "Catalog Admin: 1 warning",
        "(1 warning) Catalog Admin",
    )
    open_page("today", tmp_path / "Bad")
    window.close_tab()
    assert (window.tabs.count(), cells(window.start.table, "State")) == (2, ["OK", "Not checked"])


def test_long_tabs_leave_the_menus_their_room(qtbot, window, open_page, tmp_path):
    window.resize(853, 500)
    for name in "AB":
        open_page("today", write_export(tmp_path / (name * 60), failed()))
    bar = window.menuBar()
    assert bar.actionGeometry(bar.actions()[-1]).right() < window.tabs.x()


def test_a_server_that_nobody_watches_does_not_stay_ok(qtbot, saved, window, monkeypatch):
    alert_setup.set_watched(saved["Fine"], False)
    window.watching.check_now()
    after_a_round(qtbot, window)
    window.open(saved["Fine"])
    qtbot.waitUntil(lambda: window.tabs.tabText(1) == "Fine (OK)", timeout=PATIENCE_MS)
    monkeypatch.setattr(catalogs, "FRESH_FOR", timedelta())
    window.switch_to(None)
    assert window.tabs.tabText(1) == "Fine (Was OK)"


def test_a_missing_password_is_shown_and_not_asked_for(qtbot, saved, window, monkeypatch):
    window.watching.stop()
    monkeypatch.delenv("CATALOG_ADMIN_PASSWORD")
    window.watching.check_now()
    after_a_round(qtbot, window)
    assert cells(window.start.table, "State")[:2] == ["Cannot check"] * 2
    assert (window.findChild(ConnectDialog), window.windowTitle()) == (None, "(2 not checked) Catalog Admin")


def test_a_notification_comes_once_and_opens_its_finding(qtbot, saved, window, monkeypatch):
    shown = []
    monkeypatch.setattr(window.tray, "isVisible", lambda: True)
    monkeypatch.setattr(window.tray, "showMessage", lambda title, *_: shown.append(title))
    for _ in range(2):
        window.watching.check_now()
        after_a_round(qtbot, window)
    assert shown == ["Warning: Prod"]
    window.tray.messageClicked.emit()
    qtbot.waitUntil(lambda: window.view is not None and not window.tasks.busy, timeout=PATIENCE_MS)
    assert (window.workspace.session.name, window.view.page.detail.incident.lead.kind) == (
        "Prod",
        "failed_batch",
    )
    assert (window.view.rail.item(0).toolTip(), window.windowTitle()[:16]) == (
        "Today, 1 warning (Ctrl+1)",
        "(1 warning) Prod",
    )


def test_switching_is_one_click_and_keeps_the_page_and_what_was_typed(qtbot, window, open_page, tmp_path):
    def switch(tab):
        qtbot.mouseClick(window.tabs, Qt.MouseButton.LeftButton, pos=window.tabs.tabRect(tab).center())
        for _ in range(2):
            settle(qtbot, window)
            qtbot.wait(20)

    open_page("today", write_export(tmp_path / "Client", failed()))
    page = open_page("settings", Demo())
    (expiry,) = [s for s in page.values.table.rows.values if s.key == "RestartFlagExpiryHours"]
    edits = page.values.typed = {full_name(expiry): "16"}
    switch(1)
    assert (window.workspace.session.name, window.view.page.key) == ("Client", "settings")
    assert not window.view.page.values.typed
    switch(0)
    assert window.start.isVisible()
    switch(2)
    assert (window.view.page.key, window.view.page.values.typed) == ("settings", edits)


def test_an_acknowledged_or_silenced_finding_stays_listed(qtbot, window, open_page):
    page = open_page("today", failed())
    click(qtbot, page, "Acknowledge")
    dialog = dialog_of(qtbot, page, AcknowledgeDialog)
    dialog.note.setText("<b>Ticket 7</b>")
    click(qtbot, dialog, "Acknowledge")
    assert page.cards.cards[0].state.text() == "Acknowledged"
    assert page.detail.muted.text().endswith(": <b>Ticket 7</b>")
    click(qtbot, page, "Alert again")
    for action, is_silenced in (("Silence", True), ("End the silence", False)):
        click(qtbot, page.detail, "Silence…")
        dialog = dialog_of(qtbot, page, SilenceDialog)
        assert (dialog.scope.currentText(), fits(dialog)) == ("Nightly", True)
        click(qtbot, dialog, action)
        assert (page.cards.cards[0].state.text() == "Silenced") == is_silenced


def test_thresholds_set_in_the_window_reach_check(qtbot, window, open_page, cli, tmp_path):
    page = open_page("today", Estate(16).nights(20).catalog(night(19, 9)))
    before = len(page.cards.incidents)
    dialog = ThresholdsDialog(window.workspace, window)
    dialog.open()
    dialog.boxes["load_hours"].setValue(0.1)
    assert fits(dialog)
    click(qtbot, dialog, "Save")
    settle(qtbot, window)
    assert len(page.cards.incidents) > before
    assert cli("check", "--file", tmp_path / "export").code in (1, 2)


def test_a_destination_is_checked_tested_saved_and_then_told(qtbot, saved, window, credential_store):
    setup = window.set_up_alerts()
    click(qtbot, setup, "Add")
    dialog = dialog_of(qtbot, setup, DestinationDialog)
    click(qtbot, dialog, "Add")
    assert (dialog.notice.title.text(), fits(dialog)) == ("The mail server is not a host name.", True)
    dialog.kind.setCurrentText("Webhook")
    with Webhook() as webhook:
        dialog.address.setText(f"http://127.0.0.1:{webhook.port}/hook")
        click(qtbot, dialog, "Send a test")
        settle(qtbot, dialog)
        assert webhook.titles() == ["Test message from Catalog Admin"]
        click(qtbot, dialog, "Add")
        qtbot.waitUntil(lambda: setup.destinations.count() == 1, timeout=PATIENCE_MS)
        after_a_round(qtbot, window)
        click(qtbot, setup, "Close")
        after_a_round(qtbot, window)
        assert [title[:13] for title in webhook.titles()] == ["Warning: Prod"]


def test_a_failure_to_send_shows_on_every_page_until_it_is_over(qtbot, saved, window, open_page, monkeypatch):
    after_a_round(qtbot, window)
    open_page("settings", Demo())
    with Webhook() as webhook:
        monkeypatch.setenv("CATALOG_ADMIN_NOTIFY", webhook.address)
        for webhook.refusing in (True, False):
            window.watching.check_now()
            after_a_round(qtbot, window)
            assert window.alerts_notice.isVisible() == webhook.refusing
            assert not webhook.refusing or "HTTP 503" in window.alerts_notice.title.text()


def test_a_limit_and_a_heartbeat_are_set_in_the_window(qtbot, saved, window, credential_store, home):
    after_a_round(qtbot, window)
    with Webhook() as webhook:
        alert_setup.add_destination("id", "Ops", webhook.address)
        setup = window.set_up_alerts()
        click(qtbot, setup, "Limit")
        limits = dialog_of(qtbot, setup, ScopeDialog)
        limits.catalogs.item(0).setCheckState(Qt.CheckState.Checked)  # Fine
        click(qtbot, limits, "Save")
        click(qtbot, setup, "Heartbeat")
        dialog = dialog_of(qtbot, setup, HeartbeatDialog)
        dialog.url.setText(f"http://127.0.0.1:{webhook.port}/SECRET")
        click(qtbot, dialog, "Save")
        qtbot.waitUntil(lambda: alert_setup.load().has_heartbeat, timeout=PATIENCE_MS)
        assert setup.destinations.item(0).text() == "Ops, limited"
        click(qtbot, setup, "Close")
        after_a_round(qtbot, window)
    assert (webhook.take(), webhook.gets) == ([], ["/SECRET"])
    assert "SECRET" not in (home / "alerts.json").read_text()


def test_microsoft_365_and_a_proxy_are_set_in_the_window(qtbot, window, credential_store, home):
    setup = window.set_up_alerts()
    click(qtbot, setup, "Add")
    dialog = dialog_of(qtbot, setup, DestinationDialog)
    dialog.kind.setCurrentText("Microsoft 365 mail")
    id = "11111111-2222-3333-4444-555555555555"
    typed = {
        "tenant": id,
        "application": id,
        "secret": "SECRET",
        "sender_address": "a@b.test",
        "to": "c@b.test",
    }
    for name, text in typed.items():
        assert getattr(dialog, name).isVisible()
        getattr(dialog, name).setText(text)
    assert (dialog.password.isVisible(), fits(dialog)) == (False, True)
    click(qtbot, dialog, "Add")
    qtbot.waitUntil(lambda: setup.destinations.count() == 1, timeout=PATIENCE_MS)
    click(qtbot, setup, "Proxy")
    dialog = dialog_of(qtbot, setup, ProxyDialog)
    settle(qtbot, dialog)
    for field, text in ((dialog.server, "127.0.0.1:8080"), (dialog.user, "dba"), (dialog.password, "SECRET")):
        field.setText(text)
    click(qtbot, dialog, "Save")
    qtbot.waitUntil(lambda: len(credential_store) == 2, timeout=PATIENCE_MS)
    assert not any(b"SECRET" in path.read_bytes() for path in home.rglob("*") if path.is_file())
    again = ProxyDialog(setup)
    again.open()
    settle(qtbot, again)
    assert (again.server.text(), again.password.text()) == ("127.0.0.1:8080", "")
    click(qtbot, again, "Remove")
    qtbot.waitUntil(lambda: len(credential_store) == 1, timeout=PATIENCE_MS)


def test_with_a_damaged_setup_the_window_watches_on_and_says_so(qtbot, saved, window, home, monkeypatch):
    after_a_round(qtbot, window)
    (home / "alerts.json").write_text("{")
    with Webhook() as webhook:
        monkeypatch.setenv("CATALOG_ADMIN_NOTIFY", webhook.address)
        window.watching.profiles = []  # as at its start
        window.watching.check_now()
        after_a_round(qtbot, window)
    assert [title.split()[0] for title in webhook.titles()] == ["Warning:", "Alerts"]
    assert "alerts.json" in window.start.notice.title.text()


def test_a_silence_is_set_in_advance(qtbot, window, open_page):
    page = open_page("today", failed())
    click(qtbot, page.detail, "Silence…")
    dialog = dialog_of(qtbot, page, SilenceDialog)
    dialog.later.setChecked(True)
    click(qtbot, dialog, "Silence")
    (silence,) = window.workspace.mutes.silences
    assert (silence.words[:13], window.workspace.muted) == ("Silenced from", {})


def test_a_catalog_is_watched_from_the_setup_of_alerts(qtbot, saved, window):
    setup = window.set_up_alerts()
    items = [setup.catalogs.item(at) for at in range(setup.catalogs.count())]
    ticks = {item.text(): item.checkState() == Qt.CheckState.Checked for item in items}
    assert ticks == {"Fine": True, "Other": False, "Prod": True}
    setup.catalogs.setCurrentRow(1)
    qtbot.keyClick(setup.catalogs, Qt.Key.Key_Space)
    assert setup.watched.text() == "Watching 3 catalogs."
    click(qtbot, setup, "Close")
    after_a_round(qtbot, window)
    after_a_round(qtbot, window)
    assert cells(window.start.table, "State") == ["1 warning", "1 warning", "OK"]
