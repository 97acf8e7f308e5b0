"""Doing to the window what a user does."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractButton

PATIENCE_MS = 30_000


def settle(qtbot, owner):
    """Waits until the window or dialog has no task left."""
    qtbot.waitUntil(lambda: not owner.tasks.busy, timeout=PATIENCE_MS)


def dialog_of(qtbot, parent, kind):
    def shown():
        return [dialog for dialog in parent.findChildren(kind) if dialog.isVisible()]

    qtbot.waitUntil(lambda: bool(shown()), timeout=PATIENCE_MS)
    return shown()[-1]


def click(qtbot, parent, text, exactly=False):
    """Clicks the one visible, enabled button whose text, or else whose name, starts so."""
    buttons = [b for b in parent.findChildren(QAbstractButton) if b.isVisible() and b.isEnabled()]
    matches = str.__eq__ if exactly else str.startswith
    (found,) = [b for b in buttons if matches(b.text().replace("&", "") or b.accessibleName(), text)]
    qtbot.mouseClick(found, Qt.MouseButton.LeftButton)


def cells(table, title):
    """The text of one column of a `DataTable`, top to bottom."""
    (column,) = [column for column in table.rows.columns if column.title == title]
    return [column.text(value) for value in table.rows.matching]
