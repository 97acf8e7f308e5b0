"""Packages against runs, coloured and signed by outcome."""

from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QObject, QRectF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QPainter
from PySide6.QtWidgets import QHeaderView, QStyle, QStyledItemDelegate, QStyleOptionViewItem, QTableView

from catalog_admin.domain.catalog.rows import Package
from catalog_admin.domain.precedence.grid import Cell, Grid
from catalog_admin.domain.precedence.words import run_words
from catalog_admin.domain.wording import duration
from catalog_admin.gui.pages.timeline.marks import draw_badge
from catalog_admin.gui.theme import colour
from catalog_admin.gui.widgets.table_model import Index
from catalog_admin.gui.widgets.text import tooltip
from catalog_admin.service.csv_text import to_csv

_Role = Qt.ItemDataRole
_ROOT = QModelIndex()


class GridModel(QAbstractTableModel):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.grid = Grid((), (), {})
        self.packages: list[Package] = []
        self.current_id: int | None = None

    def arrange(self, grid: Grid, search: str) -> None:
        self.beginResetModel()
        self.grid, words = grid, search.casefold().split()
        self.packages = [p for p in grid.packages if all(word in p.name.casefold() for word in words)]
        self.endResetModel()

    def cell(self, index: Index) -> Cell | None:
        return self.grid.cells.get((self.packages[index.row()].id, self.grid.runs[index.column()].id))

    def rowCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.packages)

    def columnCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.grid.runs)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _Role.DisplayRole) -> Any:
        if orientation == Qt.Orientation.Vertical:
            wanted = role == _Role.DisplayRole and 0 <= section < len(self.packages)
            return self.packages[section].name if wanted else None
        if role not in (_Role.DisplayRole, _Role.ToolTipRole) or not 0 <= section < len(self.grid.runs):
            return None
        run = self.grid.runs[section]
        if role == _Role.ToolTipRole:
            return tooltip(run_words(run).capitalize())
        earlier = self.grid.runs[section - 1].start if section else None
        if run.start is None or (earlier and earlier.date() == run.start.date()):
            return "\n·"
        named = earlier is None or earlier.month != run.start.month or run.start.day in (10, 20)
        return f"{run.start:%b}\n{run.start.day}" if named else f"\n{run.start.day}"

    def data(self, index: Index, role: int = _Role.DisplayRole) -> Any:
        if not index.isValid() or role not in (_Role.ToolTipRole, _Role.AccessibleTextRole):
            return None
        cell = self.cell(index)
        took = f", {duration(cell.run.seconds)}" if cell and cell.run.seconds is not None else ""
        where = f"{self.packages[index.row()].name} in {run_words(self.grid.runs[index.column()])}"
        text = f"{where}\n{cell.words if cell else 'Did not start'}{took}"
        return tooltip(text) if role == _Role.ToolTipRole else text


class _CellPainter(QStyledItemDelegate):
    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        model = index.model()
        assert isinstance(model, GridModel)
        if option.state & QStyle.StateFlag.State_HasFocus:
            painter.fillRect(option.rect, colour("accent"))
        elif model.grid.runs[index.column()].id == model.current_id:
            painter.fillRect(option.rect, colour("selection"))
        if cell := model.cell(index):
            box = QRectF(option.rect).adjusted(3, 2, -3, -3)
            painter.fillRect(box, colour("base"))
            draw_badge(painter, box, cell.result)


class GridView(QTableView):
    opened = Signal(object)  # the execution of a cell, or the batch's own where the package did not start

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Packages by runs")
        self.cells = GridModel(self)
        self._search = ""
        self.setModel(self.cells)
        self.setItemDelegate(_CellPainter(self))
        self.setSelectionMode(QTableView.SelectionMode.NoSelection)
        self.setShowGrid(False)
        self.setTabKeyNavigation(False)
        self.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        metrics = self.fontMetrics()
        sizes = metrics.horizontalAdvance("May") + 1, metrics.height() + 5
        for header, size in zip((self.horizontalHeader(), self.verticalHeader()), sizes, strict=True):
            header.setMinimumSectionSize(1)
            header.setDefaultSectionSize(size)
            header.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
            header.setHighlightSections(False)
        self.horizontalHeader().setStyleSheet("QHeaderView::section { padding: 2px 0; }")
        self.verticalHeader().setStyleSheet("QHeaderView::section { padding: 0 6px; border: none; }")
        self.verticalHeader().setMaximumWidth(metrics.averageCharWidth() * 56)
        self.clicked.connect(self._open)

    def show_grid(self, grid: Grid, current_id: int) -> None:
        self.cells.current_id, scrolled = current_id, self.verticalScrollBar().value()
        self.cells.arrange(grid, self._search)
        self.updateGeometries()
        column = [run.id for run in grid.runs].index(current_id)
        self.scrollTo(self.cells.index(0, column), QTableView.ScrollHint.PositionAtCenter)
        self.verticalScrollBar().setValue(scrolled)

    def search(self, text: str) -> None:
        self._search = text
        self.cells.arrange(self.cells.grid, text)

    def as_csv(self) -> str:
        grid = self.cells.grid
        lines = [["Package", *(run_words(run).capitalize() for run in grid.runs)]]
        for package in self.cells.packages:
            cells = (grid.cells.get((package.id, run.id)) for run in grid.runs)
            lines.append([package.name, *(cell.words if cell else "" for cell in cells)])
        return to_csv(lines)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and self.currentIndex().isValid():
            self._open(self.currentIndex())
        else:
            super().keyPressEvent(event)

    def _open(self, index: QModelIndex) -> None:
        cell = self.cells.cell(index)
        self.opened.emit(cell.run if cell else self.cells.grid.runs[index.column()])
