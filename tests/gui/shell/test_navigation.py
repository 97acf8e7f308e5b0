"""The rail, Back and the search box."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QShortcut

from catalog_admin.gui.dialogs.explain import ExplainDialog
from catalog_admin.gui.workspace import Focus
from tests.estate import CUSTOMER, ORDER, PRODUCT, Estate, night
from tests.gui.support import dialog_of, settle


@pytest.fixture
def view(open_page, window, qtbot):
    open_page("today", Estate().nights(9).run(night(9), fail=ORDER).catalog(night(9, 3)))
    window.activateWindow()
    qtbot.waitUntil(window.isActiveWindow)
    return window.view


def press(qtbot, window, key, modifier=Qt.KeyboardModifier.NoModifier):
    qtbot.keyClick(window.focusWidget(), key, modifier)
    settle(qtbot, window)


def search(qtbot, window, text):
    press(qtbot, window, Qt.Key.Key_K, Qt.KeyboardModifier.ControlModifier)
    qtbot.keyClicks(window.focusWidget(), text)


def chosen_package(view):
    return view.page.table.current().status.package.id


def test_back_and_forward_retrace_pages_and_links(view, qtbot, window):
    assert not view.top_bar.back_button.isEnabled()
    view.show_page("history")
    for id in (CUSTOMER, PRODUCT):
        window.workspace.go("packages", Focus(id))
        settle(qtbot, window)
    view.rail.setFocus()
    press(qtbot, window, Qt.Key.Key_Left, Qt.KeyboardModifier.AltModifier)
    assert chosen_package(view) == CUSTOMER
    assert view.top_bar.back_button.toolTip() == "Back to History (Alt+Left)"
    view.top_bar.back_button.click()
    assert view.page.key == "history"
    press(qtbot, window, Qt.Key.Key_Right, Qt.KeyboardModifier.AltModifier)
    assert (view.page.key, chosen_package(view)) == ("packages", CUSTOMER)


def test_back_leaves_what_the_user_chose_after_following_a_link(view, qtbot, window):
    window.workspace.go("packages", Focus(CUSTOMER))
    settle(qtbot, window)
    view.page.table.reveal([PRODUCT])
    view.show_page("history")
    view.go_back()
    settle(qtbot, window)
    assert chosen_package(view) == PRODUCT


def test_enter_before_the_list_has_come_goes_to_the_best_match(view, qtbot, window):
    search(qtbot, window, "prod")
    press(qtbot, window, Qt.Key.Key_Return)
    assert (chosen_package(view), view.go_to.text()) == (PRODUCT, "")
    assert view.rail.hasFocus()


def test_the_arrows_choose_among_the_runs_of_a_date(view, qtbot, window):
    search(qtbot, window, "r yesterday")
    settle(qtbot, window)
    wanted = view.go_to.places[1]
    for key in (Qt.Key.Key_Down, Qt.Key.Key_Return):
        qtbot.keyClick(view.go_to.choices.popup(), key)
    settle(qtbot, window)
    assert view.page.chart.selected.id == int(wanted.run_name)


def test_a_run_is_explained_and_nonsense_goes_nowhere(view, qtbot, window):
    search(qtbot, window, "zzz")
    press(qtbot, window, Qt.Key.Key_Return)
    assert view.go_to.choices.model().stringList()[0].startswith("Nothing found")
    qtbot.keyClick(view.go_to.choices.popup(), Qt.Key.Key_Escape)
    assert (view.page.key, view.go_to.text()) == ("today", "")
    qtbot.keyClicks(view.go_to, "40")
    qtbot.keyClick(view.go_to, Qt.Key.Key_Return)
    settle(qtbot, window)
    assert dialog_of(qtbot, window, ExplainDialog).subject.text().count("Order") == 1


def test_the_rail_counts_incidents_and_shrinks_to_icons_in_a_small_window(open_page, qtbot, window):
    page, rail = open_page("today"), window.view.rail
    assert (rail.tally.critical, rail.item(1).toolTip()) == (3, "History (Ctrl+2)")
    assert not any(rail.item(at).icon().isNull() for at in range(rail.count()))
    assert not rail.is_narrow
    window.resize(853, 440)
    qtbot.waitUntil(lambda: rail.is_narrow)
    assert window.size().toTuple() == (853, 440)
    assert page.minimumSizeHint().width() <= page.width()
    assert rail.visualItemRect(rail.item(rail.count() - 1)).bottom() < rail.height()


def test_the_top_bar_fits_a_small_window_at_its_fullest(open_page, window):
    open_page("today").workspace.allow_changes()
    bar = window.view.top_bar
    bar.badge.setText("DEVELOPMENT")
    bar.name.setText("BimlCatalog on a server with a very long name")
    assert bar.minimumSizeHint().width() <= 853


def test_the_key_of_a_page_leaves_the_focus_on_the_rail(qtbot, window, open_page):
    open_page("today").cards.setFocus()
    (shortcut,) = [each for each in window.findChildren(QShortcut) if each.key().toString() == "Ctrl+3"]
    shortcut.activated.emit()
    assert (window.view.page.key, window.focusWidget()) == ("packages", window.view.rail)


def test_a_night_that_never_started_is_searched_for_and_opens_in_history(qtbot, window, open_page):
    open_page("today", Estate().nights([*range(12), 13]).catalog(night(13, 9)))
    qtbot.keyClicks(window.view.go_to, "yesterday")
    qtbot.keyClick(window.view.go_to, Qt.Key.Key_Return)
    settle(qtbot, window)
    assert window.view.page.key == "history"
    assert window.view.page.table.current().line.outcome == "missed"
