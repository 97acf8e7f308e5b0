"""Everything can be reached by keyboard, and the focus can always be seen."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractButton, QApplication, QFileDialog, QLabel

from catalog_admin.gui.widgets.screen_fit import is_out_of_view
from tests.gui.pages.test_every_page import nights, scenes
from tests.gui.support import dialog_of, settle


def tab_stops(qtbot, window, key):
    """Each widget in turn, while it has the focus, until the key has led back to the rail."""
    window.view.rail.setFocus()
    while qtbot.keyClick(window.focusWidget(), key) or window.focusWidget() is not window.view.rail:
        yield window.focusWidget()


def shows_focus(widget):
    with_focus = widget.grab().toImage()
    widget.clearFocus()
    without = widget.grab().toImage()
    widget.setFocus(Qt.FocusReason.TabFocusReason)
    return with_focus != without


def activate(qtbot, window):
    window.activateWindow()
    qtbot.waitUntil(lambda: QApplication.activeWindow() is window)


def test_tab_reaches_every_button_and_shows_where_it_is(qtbot, window, open_page):
    open_page("today", nights("Customer"))
    window.setFixedSize(853, 480)
    activate(qtbot, window)
    found, looked_at = set(), set()
    for page, _ in scenes(qtbot, window):
        reached = set()
        for key in (Qt.Key.Key_Backtab, Qt.Key.Key_Tab):
            for stop in tab_stops(qtbot, window, key):
                name = f"{page}: {type(stop).__name__} {stop.accessibleName()}"
                found |= {f"{name} is out of view"} if is_out_of_view(stop) else set()
                if stop not in looked_at and not isinstance(stop, QLabel) and not shows_focus(stop):
                    found.add(f"{name} shows no focus")
                looked_at.add(stop)
                reached.add(stop)
        found |= {
            f"{page}: {each.text()} is passed over"
            for each in window.view.findChildren(QAbstractButton)
            if each.isVisible() and each.isEnabled() and each.text() and each not in reached
            if each.isChecked() or not each.group()  # The arrows lead to the rest of a group.
        }
    assert not found, "\n".join(sorted(found))


def test_tab_enters_the_timeline_while_it_is_read(qtbot, window, open_page):
    open_page("today", nights("Customer"))
    activate(qtbot, window)
    page = window.show_page("timeline")
    assert next(tab_stops(qtbot, window, Qt.Key.Key_Tab)) is page.questions.buttons["run"]
    qtbot.keyClick(window.focusWidget(), Qt.Key.Key_Right)
    settle(qtbot, window)
    assert page.order.isVisible()


def test_enter_presses_the_small_buttons_too(qtbot, window, open_page):
    page = open_page("history", nights("Customer"))
    qtbot.keyClick(page.only_trouble, Qt.Key.Key_Return)
    assert not page.only_trouble.isChecked()
    qtbot.keyClick(page.table.footer.export, Qt.Key.Key_Return)
    dialog_of(qtbot, page, QFileDialog).reject()
