"""What holds on every page, whatever the catalog's names are."""

from collections import Counter

from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication, QKeySequence
from PySide6.QtWidgets import QAbstractButton, QLabel, QTabBar

from catalog_admin.domain.catalog.rows import Package
from catalog_admin.domain.changes.requests import Disable
from catalog_admin.gui.dialogs.changes.dialog import propose
from catalog_admin.gui.widgets.chips import Chips
from catalog_admin.gui.widgets.table import DataTable
from catalog_admin.gui.widgets.table_model import Group
from tests.gui.support import settle
from tests.support import catalog_of, row


def nights(name):
    """A nightly batch of two packages, which skipped silently once and has just failed."""
    rows = []
    for day in range(8):
        failed, id, start = day in (4, 7), 3 * day + 1, 24 * day + 1
        rows += [
            row(id, 1, "F/R" if failed else "S/P", start, 3000),
            row(id + 1, 2, "S/C" if failed else "S/P", start, 1 if day == 5 else 700, id),
            row(id + 2, 3, "F/R" if failed else "S/P", start + 0.2, 700, id),
        ]
    packages = [Package(id, name, f"{name}{id}") for id in (1, 2, 3)]
    return catalog_of(*rows, packages=packages, settings={"RestartFlagExpiryHours": "48", name: name})


def scenes(qtbot, window):
    """Each page in each of its views, with a row of each table selected."""
    for key in window.pages:
        page = window.show_page(key)
        settle(qtbot, window)
        for chip in [None, *(b for chips in page.findChildren(Chips) for b in chips.buttons.values())]:
            if chip:
                chip.click()
                settle(qtbot, window)
            for table in page.findChildren(DataTable):
                rows = [n for n, line in enumerate(table.rows.lines) if not isinstance(line, Group)]
                if rows and table.isVisible():
                    table.selectRow(rows[-1])
            settle(qtbot, window)
            qtbot.wait(1)
            yield key, chip and chip.text()


def test_long_names_do_not_widen_the_window(qtbot, window, open_page):
    def needed(name):
        page = open_page("today", nights(name))
        widths = [window.minimumSizeHint().width() for _ in scenes(qtbot, window)]
        dialog = propose(window.workspace, page, Disable([2]))
        settle(qtbot, dialog)
        widths.append(dialog.minimumSizeHint().width())
        dialog.reject()
        return max(widths)

    assert needed("<b>a&b" + "W" * 240) <= needed("Customer") * 1.1


def test_a_long_name_is_copied_as_it_is(qtbot, open_page):
    name = "EXT_Sales_" * 12
    headline = open_page("today", nights(name)).detail.happened
    headline.setSelection(0, len(QLabel.text(headline)))
    qtbot.keyClick(headline, Qt.Key.Key_C, Qt.KeyboardModifier.ControlModifier)
    assert f" {name}3" in QGuiApplication.clipboard().text()


def test_no_alt_key_has_two_meanings(qtbot, window, open_page):
    open_page("packages", nights("Customer")).later_button.click()
    clashes = set()
    for page, _ in scenes(qtbot, window):
        texts = [action.text() for action in window.menuBar().actions()]
        texts += [b.text() for b in window.findChildren(QAbstractButton) if b.isVisible()]
        texts += [each.text() for each in window.findChildren(QLabel) if each.isVisible() and each.buddy()]
        for bar in window.findChildren(QTabBar):
            texts += [bar.tabText(n) for n in range(bar.count()) if bar.isVisible()]
        keys = Counter(QKeySequence.mnemonic(text).toString() for text in texts)
        clashes |= {(page, key) for key, uses in keys.items() if key and uses > 1}
    assert not clashes


def test_enter_presses_the_button_that_has_the_focus(qtbot, window):
    (demo,) = [b for b in window.start.findChildren(QAbstractButton) if b.text() == "Try the demo"]
    qtbot.keyClick(demo, Qt.Key.Key_Return)
    settle(qtbot, window)
    settle(qtbot, window)
    qtbot.keyClick(window.view.page.detail.link, Qt.Key.Key_Return)
    assert window.view.page.key == "history"
