"""Joining a team in the window, and keeping up with it."""

from dataclasses import replace

from catalog_admin.domain.expiry.limits import Input
from catalog_admin.service.user_data import team_folder
from tests.fixing import Site
from tests.gui.support import PATIENCE_MS, cells, click, settle


def test_the_window_joins_follows_the_team_and_tells_of_an_outage(
    window, open_page, qtbot, cli, tmp_path, monkeypatch
):
    def sync():
        window.sharing.fetch_soon()
        with qtbot.waitSignal(window.sharing.merged, timeout=PATIENCE_MS):
            window.sharing.tick()
        settle(qtbot, window)

    window.sharing.stop()
    (share := tmp_path / "share").mkdir()
    open_page("today", Site().at(19))
    with monkeypatch.context() as colleague:
        colleague.setenv("CATALOG_ADMIN_HOME", str(tmp_path / "ann"))
        colleague.setenv("LOGNAME", "ann")
        colleague.setenv(team_folder.VARIABLE, str(share))
        assert cli("acknowledge", "failed_batch", "--file", tmp_path / "export").code == 0
    dialog = window.set_up_team()
    for folder in share / "typo", share:
        settle(qtbot, dialog)
        assert "nothing is shared" in dialog.answer.text()
        dialog.folder.setText(str(folder))
        click(qtbot, dialog, "Join")
    settle(qtbot, dialog)
    assert {who.split()[0] for who in cells(dialog.entries, "Who")} == {"ann"}
    dialog.reject()
    window.sharing._timer.start(10)
    sync()
    assert {mute.by for mute in window.workspace.muted.values()} == {"ann"}
    assert window.sharing.notice.isHidden()
    share.rename(tmp_path / "away")
    window.sharing.fetch_soon()
    qtbot.waitUntil(window.sharing.notice.isVisible, timeout=PATIENCE_MS)
    assert window.workspace.muted


def test_saving_a_what_if_keeps_a_figure_that_was_saved_meanwhile(window, open_page, qtbot):
    page = open_page("expiry", Site().at(19))
    first, second, *_ = Input
    page._edit(replace(page.choices, typed={None: {first: 8.0}}))
    session = window.workspace.session
    session.change_preferences(lambda p: replace(p, expiry=replace(p.expiry, typed={None: {second: 2.0}})))
    page._save()
    settle(qtbot, window)
    assert session.preferences().expiry.typed == page.choices.typed == {None: {first: 8, second: 2}}
