"""Finding what is clipped or overlapping in a window."""

from itertools import combinations

from PySide6.QtGui import QFontMetrics
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractSpinBox,
    QComboBox,
    QGraphicsView,
    QLabel,
    QLineEdit,
    QScrollArea,
    QStyle,
    QStyleOptionViewItem,
    QTabBar,
    QWidget,
)

from catalog_admin.gui.widgets.table import DataTable
from catalog_admin.gui.widgets.table_cell import CellDelegate
from catalog_admin.gui.widgets.text import ElidedLabel

_SLACK = 2  # pixels of margin, which hold no text
_SHORT_CHARACTERS = 12  # A cell of no more must stay on one line.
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
        if isinstance(child, DataTable):
            yield from (f"{_name(child)} {fault}" for fault in table_faults(child))
        if isinstance(child, QScrollArea):
            if child.widget() and child.widget().width() > child.viewport().width() + _SLACK:
                yield f"{_name(child)} is too narrow for its content"
            yield from _faults_within(child.widget()) if child.widget() else ()
        elif not isinstance(child, _DRAWN_WHOLE):
            yield from _faults_within(child)


def table_faults(table):
    """Go by the room that Qt's style leaves for the text of each cell in view."""
    if table.horizontalScrollBar().maximum():
        yield f"scrolls sideways by {table.horizontalScrollBar().maximum()}"
    if not table.rect().contains(table.footer.geometry()):
        yield "has its footer out of view"
    shown = [at for at in range(table.rows.columnCount()) if not table.isColumnHidden(at)]
    for at in shown:
        if table.columnWidth(at) < table.fontMetrics().horizontalAdvance(table.rows.columns[at].title) + 10:
            yield f"cuts the title {table.rows.columns[at].title!r}"
    last = table.rowAt(table.viewport().height() - 1)
    for number in range(max(table.rowAt(0), 0), last + 1 if last >= 0 else table.rows.rowCount()):
        for at in shown[: 1 if table.columnSpan(number, 0) > 1 else None]:
            if _is_cut(table, index := table.rows.index(number, at)):
                yield f"cuts {index.data()!r}"


def _is_cut(table, index):
    option = QStyleOptionViewItem()
    table.initViewItemOption(option)
    option.rect = table.visualRect(index)
    if table.cell_kind is not CellDelegate:  # It paints by itself.
        return table.cells.height_for(table.font(), index, option.rect.width()) > option.rect.height()
    table.itemDelegate().initStyleOption(option, index)
    box = table.style().subElementRect(QStyle.SubElement.SE_ItemViewItemText, option, table)
    margin = table.style().pixelMetric(QStyle.PixelMetric.PM_FocusFrameHMargin) + 1
    metrics, lines = QFontMetrics(option.font), option.text.split("\N{LINE SEPARATOR}")
    is_whole = "".join(option.text.split()) == "".join(index.data().split())
    is_wider = max(map(metrics.horizontalAdvance, lines)) > box.width() - 2 * margin
    is_higher = len(lines) * metrics.height() > option.rect.height()
    is_broken_up = len(lines) > 1 and len(index.data()) <= _SHORT_CHARACTERS
    return not is_whole or is_wider or is_higher or is_broken_up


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
