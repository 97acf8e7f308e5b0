"""Painting a cell of the one table."""

from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QBrush, QPalette
from PySide6.QtWidgets import QStyledItemDelegate, QStyleOptionViewItem

from catalog_admin.gui.widgets.table_model import Index, TableModel

_Role = Qt.ItemDataRole
_ROLES = (
    _Role.DisplayRole,
    _Role.TextAlignmentRole,
    _Role.ForegroundRole,
    _Role.BackgroundRole,
    _Role.FontRole,
    _Role.DecorationRole,
)
_HAS_TEXT, _TEXT = QStyleOptionViewItem.ViewItemFeature.HasDisplay, QPalette.ColorRole.Text
_NAME_TITLES = ("Package", "Batch", "Project")


class CellDelegate(QStyledItemDelegate):
    """Qt's own delegate enters Python once per role, and during a read waits for the lock each time."""

    def __init__(self, rows: TableModel[Any]) -> None:
        super().__init__(rows)
        self._data = rows.data
        self._of_names = {0, *(at for at, column in enumerate(rows.columns) if column.title in _NAME_TITLES)}

    def initStyleOption(self, option: QStyleOptionViewItem, index: Index) -> None:
        text, alignment, foreground, background, font, sign = [self._data(index, role) for role in _ROLES]
        option.text = text
        option.features |= _HAS_TEXT
        if alignment:
            option.displayAlignment = alignment
        if foreground:
            option.palette.setBrush(_TEXT, foreground)
            option.palette.setBrush(QPalette.ColorRole.HighlightedText, foreground)
        if background:
            option.backgroundBrush = QBrush(background)
        if sign:
            option.icon = sign
            option.features |= QStyleOptionViewItem.ViewItemFeature.HasDecoration
        if font:
            option.font = font.resolve(option.font)
        # Package names begin alike, so a shortened one keeps its end.
        if index.column() in self._of_names and option.textElideMode == Qt.TextElideMode.ElideRight:
            option.textElideMode = Qt.TextElideMode.ElideMiddle
