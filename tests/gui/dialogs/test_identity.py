from dataclasses import replace

from catalog_admin.gui.dialogs.identity import IdentityDialog
from tests.fixing import Site
from tests.gui.support import click, settle
from tests.support import write_export


def test_a_likely_match_is_linked_in_one_step_and_can_be_separated(qtbot, window, open_page, tmp_path):
    open_page("today", write_export(tmp_path / "first", Site().at(19)))
    window.workspace.session.change_preferences(lambda kept: kept.with_unsafe([2]))
    later = Site().nights(20, 60).at(59)
    open_page("today", replace(later, executions=later.executions[160:]))
    assert "no run in common" in window.view.notes.message.text()
    dialog = IdentityDialog(window.workspace, window)
    dialog.open()
    for action, marks in ("Link them", {2}), ("Separate it", set()):
        click(qtbot, dialog, action)
        settle(qtbot, window)
        assert window.workspace.analysis.preferences.unsafe_ids == marks
    assert not dialog.separate.isEnabled()


def test_the_demo_cannot_be_linked(window, open_page):
    open_page("today")
    dialog = IdentityDialog(window.workspace, window)
    assert "never taken for another" in dialog.answer.text()
    assert not dialog.link.isEnabled()
