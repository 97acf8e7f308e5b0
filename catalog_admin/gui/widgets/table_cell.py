"""Measuring and painting a cell of the one table."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QBrush, QFont, QFontMetrics, QPalette
from PySide6.QtWidgets import QStyledItemDelegate, QStyleOptionViewItem

from catalog_admin.gui.widgets.table_model import Index, TableModel, signed_result
from catalog_admin.gui.widgets.text import wrapped

_Role = Qt.ItemDataRole
_ROLES = (
    _Role.DisplayRole,
    _Role.TextAlignmentRole,
    _Role.ForegroundRole,
    _Role.BackgroundRole,
    _Role.FontRole,
    _Role.DecorationRole,
)
_MEASURED_ROLES = (_Role.DisplayRole, _Role.FontRole, _Role.DecorationRole)
_MEASURED_CHARACTERS = 150
_HAS_TEXT, _TEXT = QStyleOptionViewItem.ViewItemFeature.HasDisplay, QPalette.ColorRole.Text
CELL_MARGIN, _SIGN_WIDTH, _ABOVE_AND_BELOW = 14, 22, 8  # pixels


class CellDelegate(QStyledItemDelegate):
    """Qt's own delegate enters Python once per role, and during a read waits for the lock each time."""

    def __init__(self, rows: TableModel[Any]) -> None:
        super().__init__(rows)
        self._rows, self._data = rows, rows.data

    def widths_for(self, font: QFont, at: int, values: Sequence[Any]) -> list[int]:
        """Return the widths in which a column shows each of these rows on one line."""
        column, measure = self._rows.columns[at], cache(QFontMetrics(font).horizontalAdvance)
        margin = CELL_MARGIN + _SIGN_WIDTH * any(signed_result(column, value) for value in values)
        return [measure(column.text(value)[:_MEASURED_CHARACTERS]) + margin for value in values]

    def height_for(self, font: QFont, index: Index, width: int) -> int:
        """Return the height in which a cell of this width shows all its text."""
        text, own_font, sign = (self._data(index, role) for role in _MEASURED_ROLES)
        metrics = QFontMetrics(own_font.resolve(font) if own_font else font)
        lines = wrapped(text, metrics.horizontalAdvance, width - CELL_MARGIN - _SIGN_WIDTH * bool(sign))
        return len(lines) * (metrics.height() + 1) + _ABOVE_AND_BELOW - 1

    def initStyleOption(self, option: QStyleOptionViewItem, index: Index) -> None:
        text, alignment, foreground, background, font, sign = [self._data(index, role) for role in _ROLES]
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
        room = option.rect.width() - CELL_MARGIN - _SIGN_WIDTH * bool(sign)
        option.text = "\N{LINE SEPARATOR}".join(
            wrapped(text, QFontMetrics(option.font).horizontalAdvance, room)
        )
