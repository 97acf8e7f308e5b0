"""Finding what is clipped or overlapping in a window."""

from itertools import combinations

from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractSpinBox,
    QComboBox,
    QGraphicsView,
    QLabel,
    QLineEdit,
    QScrollArea,
    QTabBar,
    QWidget,
)

from catalog_admin.gui.widgets.table import DataTable
from catalog_admin.gui.widgets.text import ElidedLabel

_SLACK = 2  # pixels of margin, which hold no text
_DRAWN_WHOLE = (QComboBox, QAbstractSpinBox, QLineEdit, QAbstractItemView, QGraphicsView, QTabBar)


def faults(top, room):
    """A sentence for each fault in a window that may take `room`."""
    found = []
    if top.width() > room.width() or top.height() > room.height():
        found.append(f"it needs {top.width()}x{top.height()}")
    return found + list(_faults_within(top))


def _faults_within(parent):
    children = [c for c in parent.children() if isinstance(c, QWidget) and c.isVisible() and not c.isWindow()]
    children = [child for child in children if not child.geometry().isEmpty() or _text(child)]
    for one, other in combinations(children, 2):
        shared = one.geometry() & other.geometry()
        if min(shared.width(), shared.height()) > _SLACK and parent.layout() and _laid_out(one, other):
            yield f"{_name(one)} overlaps {_name(other)}"
    for child in children:
        if not parent.rect().adjusted(-_SLACK, -_SLACK, _SLACK, _SLACK).contains(child.geometry()):
            yield f"{_name(child)} sticks out of {_name(parent)}"
        if _is_clipped(child):
            yield f"{_name(child)} is clipped at {child.width()}x{child.height()}"
        if isinstance(child, QScrollArea):
            if child.widget() and child.widget().width() > child.viewport().width() + _SLACK:
                yield f"{_name(child)} is too narrow for its content"
            yield from _faults_within(child.widget()) if child.widget() else ()
        elif not isinstance(child, _DRAWN_WHOLE):
            yield from _faults_within(child)


def _laid_out(*widgets):
    """Qt's own overlays, such as a size grip, lie over their neighbours on purpose."""
    return all(type(widget).__name__ not in ("QSizeGrip", "QTabBar") for widget in widgets)


def _is_clipped(widget):
    if isinstance(widget, DataTable):
        return widget.viewport().height() < widget.verticalHeader().defaultSectionSize()
    if not _text(widget) or isinstance(widget, ElidedLabel):
        return False
    if widget.hasHeightForWidth():
        return widget.height() + _SLACK < widget.heightForWidth(widget.width())
    wanted = widget.sizeHint()
    return widget.width() + _SLACK < wanted.width() or widget.height() + _SLACK < wanted.height()


def _text(widget):
    return widget.text() if isinstance(widget, QLabel | QAbstractButton) else ""


def _name(widget):
    return f"{type(widget).__name__} {(_text(widget) or widget.accessibleName())[:40]!r}"
