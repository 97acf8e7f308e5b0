"""Rows that wrap, dialogs that fit the screen, and banners that leave buttons where they are."""

import pytest
from PySide6.QtCore import QEvent, QPoint, QSize, Qt
from PySide6.QtGui import QScreen
from PySide6.QtWidgets import QApplication, QLineEdit, QVBoxLayout, QWidget

from catalog_admin.gui.widgets.flow import flow
from catalog_admin.gui.widgets.notice import Dialog, Notice
from catalog_admin.gui.widgets.text import Label, button, caption
from tests.gui.clipping import faults

pytestmark = pytest.mark.usefixtures("application")


def point_at(monkeypatch, widget):
    monkeypatch.setattr(QApplication, "widgetAt", lambda _: widget)
    widget.setAttribute(Qt.WidgetAttribute.WA_UnderMouse)
    return widget.mapToGlobal(QPoint())


def leave(qtbot, widget):
    widget.setAttribute(Qt.WidgetAttribute.WA_UnderMouse, False)
    QApplication.sendEvent(widget, QEvent(QEvent.Type.Leave))
    qtbot.wait(20)


def test_a_row_wraps_and_a_caption_stays_with_its_field(qtbot):
    owner, first, field, last = QWidget(), button("First" * 4, print), QLineEdit(), button("Last", print)
    qtbot.addWidget(owner)
    label = caption("&Name", field)
    owner.setLayout(flow(first, label, field, None, last))
    owner.resize(800, 100)
    owner.show()
    assert (last.geometry().right(), last.y()) == (799, first.y())
    owner.resize(field.geometry().right() - 10, 100)
    qtbot.wait(20)
    assert (label.x(), label.y() > first.geometry().bottom()) == (0, True)
    assert faults(owner, owner.size()) == []


def test_clipped_and_overlapping_text_is_found(qtbot):
    owner, one, other = QWidget(), Label("Long " * 20, wrap=False), Label("Short")
    qtbot.addWidget(owner)
    owner.setLayout(flow(one, other))
    owner.show()
    qtbot.wait(20)
    one.resize(40, one.height())
    other.move(one.pos())
    found = " ".join(faults(owner, QSize(10, 10)))
    assert all(fault in found for fault in ("needs", "overlaps", "clipped"))


def test_a_banner_floats_until_the_pointer_leaves_the_button(qtbot, monkeypatch):
    page, notice, pressed = QWidget(), Notice(), button("Press", print)
    qtbot.addWidget(page)
    layout = QVBoxLayout(page)
    layout.addWidget(notice)
    layout.addWidget(pressed)
    layout.addStretch(1)
    page.resize(400, 300)
    page.show()

    def said():
        return [each.message.text() for each in page.findChildren(Notice) if each.isVisible()]

    for change, words in (lambda: notice.say("Done."), ["Done."]), (notice.hide, []):
        before = point_at(monkeypatch, pressed)
        change()
        qtbot.wait(20)
        assert (pressed.mapToGlobal(QPoint()), said()) == (before, words)
        leave(qtbot, pressed)
        assert pressed.mapToGlobal(QPoint()) != before
        assert (said(), notice.isVisible()) == (words, bool(words))


def test_a_dialog_shifts_to_keep_its_button_under_the_pointer(qtbot, monkeypatch):
    dialog, notice, pressed = Dialog(None, "Test"), Notice(), button("Press", print)
    dialog.body.addWidget(notice)
    dialog.body.addWidget(pressed)
    dialog.move(200, 300)
    dialog.show()
    qtbot.wait(20)
    before = point_at(monkeypatch, pressed)
    notice.say("Done.")
    qtbot.wait(20)
    assert (pressed.mapToGlobal(QPoint()), notice.isVisible()) == (before, True)
    dialog.reject()


def test_a_dialog_that_outgrows_the_screen_scrolls_above_its_buttons(qtbot, monkeypatch):
    monkeypatch.setattr(QScreen, "availableSize", lambda _: QSize(853, 480))
    dialog, notice, pressed = Dialog(None, "Test"), Notice(), button("Press", print)
    fields = [QLineEdit() for _ in range(12)]
    for part in *fields, notice, pressed:
        dialog.body.addWidget(part)
    dialog.show()
    notice.say("A line.\n" * 10)
    qtbot.wait(50)
    assert faults(dialog, QSize(853, 480)) == []
    assert [part.parent() is dialog for part in (fields[0], notice, pressed)] == [False, True, True]
    assert all(field.isVisible() for field in fields)
    dialog.reject()
