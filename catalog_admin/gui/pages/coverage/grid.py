"""The calendar: packages or batches, by day or by cycle."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt

from catalog_admin.domain.coverage.cells import RANKS, CellState, CoverageCell, CoverageRow
from catalog_admin.domain.coverage.words import STATE_WORDS
from catalog_admin.gui.theme import colour
from catalog_admin.service.columns.coverage import STATE_TONES

SIGNS = dict(zip(CellState, "▼✖■▷∅○?②…●", strict=True))
_Index = QModelIndex | QPersistentModelIndex
_Role = Qt.ItemDataRole
_ROOT = QModelIndex()
_TEXT, _INK, _FILL = int(_Role.DisplayRole), int(_Role.ForegroundRole), int(_Role.BackgroundRole)
_WORDS = (int(_Role.ToolTipRole), int(_Role.AccessibleTextRole))
_ALIGNMENT, _CENTRED = int(_Role.TextAlignmentRole), Qt.AlignmentFlag.AlignCenter


class CalendarModel(QAbstractTableModel):
    """A cell that stands for several cycles or packages shows the worst of them."""

    def __init__(self) -> None:
        super().__init__()
        self.lines: Sequence[tuple[str, Sequence[CoverageRow]]] = ()
        self._columns: Sequence[tuple[date, int | None]] = ()  # a day, and perhaps one cycle's number
        self._worst: dict[tuple[int, int], tuple[CellState, CoverageRow, int] | None] = {}

    def show(self, lines: Sequence[tuple[str, Sequence[CoverageRow]]], *, by_cycle: bool) -> None:
        """Show these titled lines. By cycle, all must be of one batch."""
        self.beginResetModel()
        self.lines, self._worst = lines, {}
        batches = {row.cycles for _, rows in lines for row in rows}
        days = {day for batch in batches for day in batch.by_day}
        if by_cycle:
            self._columns = [(c.start, number) for batch in batches for number, c in batch.cycles.items()]
        else:
            length = (max(days) - min(days)).days + 1 if days else 0
            first = min(days, default=date.min)
            self._columns = [(first + timedelta(days=n), None) for n in range(length)]
        self.endResetModel()

    def cell(self, index: QModelIndex) -> CoverageCell | None:
        worst = self._worst_at(index.row(), index.column()) if index.isValid() else None
        return worst[1].cell(worst[2]) if worst else None

    def rowCount(self, parent: _Index = _ROOT) -> int:
        return len(self.lines)

    def columnCount(self, parent: _Index = _ROOT) -> int:
        return len(self._columns)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _TEXT) -> Any:
        if role != _TEXT:
            return None
        if orientation == Qt.Orientation.Vertical:
            return self.lines[section][0]
        when = self._columns[section][0]
        return f"{when:%d %b\n%H:%M}" if isinstance(when, datetime) else f"{when:%d %b\n%a}"

    def data(self, index: _Index, role: int = _TEXT) -> Any:
        if role == _ALIGNMENT:
            return _CENTRED
        if role not in (_TEXT, _INK, _FILL, *_WORDS):
            return None
        if (worst := self._worst_at(index.row(), index.column())) is None:
            return "Not due" if role in _WORDS else None
        state = worst[0]
        if role == _FILL:
            return None if state == CellState.LOADED else colour(STATE_TONES[state], 50)
        if role == _INK:
            return colour(STATE_TONES[state])
        return SIGNS[state] if role == _TEXT else STATE_WORDS[state]

    def _worst_at(self, line: int, column: int) -> tuple[CellState, CoverageRow, int] | None:
        if (line, column) not in self._worst:
            day, only = self._columns[column]
            found = (
                (state, row, number)
                for row in self.lines[line][1]
                for number in ([only] if only else row.cycles.by_day.get(day, ()))
                if (state := row.state(number))
            )
            self._worst[line, column] = min(found, key=lambda each: RANKS[each[0]], default=None)
        return self._worst[line, column]
