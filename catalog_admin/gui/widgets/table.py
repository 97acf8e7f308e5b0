"""The one table: it sorts, searches, groups, copies and exports, and fits any width without cutting text."""

import json
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import groupby
from typing import Generic, TypeVar

from PySide6.QtCore import QItemSelection, QItemSelectionModel, QModelIndex, QPoint, QSize, Qt, QTimer, Signal
from PySide6.QtGui import (
    QGuiApplication,
    QKeyEvent,
    QKeySequence,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QShowEvent,
)
from PySide6.QtWidgets import QLineEdit, QMenu, QTableView

from catalog_admin.domain.wording import TEXT_LEFT_OUT
from catalog_admin.gui.memory import recall, remember
from catalog_admin.gui.theme import colour
from catalog_admin.gui.widgets.notice import input_dialog
from catalog_admin.gui.widgets.saving import save_csv
from catalog_admin.gui.widgets.table_cell import CELL_MARGIN, CellDelegate
from catalog_admin.gui.widgets.table_footer import TableFooter
from catalog_admin.gui.widgets.table_model import Group, Grouping, Index, TableModel
from catalog_admin.gui.widgets.table_widths import WidthNeed, share_width
from catalog_admin.gui.widgets.text import ENTER_KEYS, literal, popup_menu
from catalog_admin.service.columns.column import Column
from catalog_admin.service.columns.tones import Tone
from catalog_admin.service.csv_text import to_csv

T = TypeVar("T")

_SAMPLED_ROWS = 200  # for fitting the columns
_SHORT_CHARACTERS, _ENOUGH_CHARACTERS = 20, 42  # of a column's width


class _SearchBox(QLineEdit):
    def __init__(self, table: "DataTable[T]", placeholder: str) -> None:
        super().__init__(placeholderText=placeholder, clearButtonEnabled=True)
        self._table = table

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (*ENTER_KEYS, Qt.Key.Key_Down) and self._table.isVisible():
            self._table.focus_rows()
        elif event.key() == Qt.Key.Key_Escape and self.text():
            self.clear()
        else:
            super().keyPressEvent(event)


class DataTable(QTableView, Generic[T]):
    cell_kind = CellDelegate
    chosen = Signal()  # the selection changed
    opened = Signal(object)  # a row was double-clicked, or Enter pressed on it
    menu_wanted = Signal(QMenu)  # to put the page's own entries at the top of the context menu

    def __init__(
        self, name: str, columns: Sequence[Column[T]], key: Callable[[T], Hashable], empty: str = ""
    ) -> None:
        """`name` is unique in the program. `key` tells a row again after a refresh."""
        super().__init__()
        self.setAccessibleName(name)
        self.empty = empty
        self.rows = TableModel(columns, self)
        self._name, self._key = name, key
        self._search_box: QLineEdit | None = None
        self._arranging = False
        self.most_rows = 0  # If set, it is only as high as its rows, and scrolls beyond so many.
        self._needs: dict[int, WidthNeed] = {}  # of the columns that the user has not sized
        self._measured: set[int] = set()  # the rows whose heights suit the columns' widths
        self._measured_for: dict[int, int] = {}  # those widths
        self._unused: set[str] = set()
        self._widths: dict[str, int] = {}  # those that the user has set, by title; 0 is hidden
        with suppress(ValueError, TypeError, AttributeError):
            self._widths = {k: int(v) for k, v in json.loads(recall(f"columns/{name}", "{}")).items()}
        self.footer = TableFooter(self, self.export)
        self.setModel(self.rows)
        self.cells = self.cell_kind(self.rows)
        self.setItemDelegate(self.cells)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.setAlternatingRowColors(True)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.verticalHeader().hide()
        self.verticalHeader().setMinimumSectionSize(1)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 8)
        header = self.horizontalHeader()
        header.setStretchLastSection(True)
        header.setHighlightSections(False)
        # An empty one of its own, or else each paint would ask about every selected row.
        header.setSelectionModel(QItemSelectionModel(self.rows, header))
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        header.setSortIndicatorClearable(True)
        header.sortIndicatorChanged.connect(self._sort)
        header.sectionResized.connect(self._keep_width)
        header.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        header.customContextMenuRequested.connect(self._show_menu)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.customContextMenuRequested.connect(self._show_menu)
        self.verticalScrollBar().valueChanged.connect(self._fit_rows)
        self.clicked.connect(self._toggle_group)
        self.doubleClicked.connect(self._open)
        self.selectionModel().selectionChanged.connect(self._tell_choice)
        self._fit_columns()

    def set_rows(self, values: Sequence[T], grouping: Grouping[T] | None = None) -> None:
        self.rows.set_values(values, grouping)
        ways, shows_all = Qt.ScrollBarPolicy, 0 < len(values) <= self.most_rows
        self.setVerticalScrollBarPolicy(ways.ScrollBarAlwaysOff if shows_all else ways.ScrollBarAsNeeded)
        self._arrange(are_new=True)

    def leave_out(self, titles: set[str]) -> None:
        """From the next `set_rows`, hides these columns unless the user has asked for them."""
        self._unused = titles

    def search_box(self, placeholder: str = "Search") -> QLineEdit:
        """For the page to place. Ctrl+F goes to it."""
        box = self._search_box = _SearchBox(self, placeholder)
        box.setAccessibleName(f"Search {self._name}")
        box.setObjectName("search")
        box.setMaximumWidth(260)
        box.textChanged.connect(self._search)
        return box

    def selected(self) -> list[T]:
        return list(self._selected())

    def current(self) -> T | None:
        return next(self._selected(), None)

    def _selected(self) -> Iterator[T]:
        selection = self.selectionModel().selection()
        spans = sorted((part.top(), part.bottom()) for part in map(selection.at, range(selection.count())))
        reached = 0
        for top, bottom in spans:
            lines = self.rows.lines[max(top, reached) : bottom + 1]
            yield from (line for line in lines if not isinstance(line, Group))
            reached = max(reached, bottom + 1)

    def reveal(self, keys: Iterable[Hashable]) -> None:
        """Selects these rows and scrolls to them, clearing whatever hides them."""
        self.rows.collapsed.clear()
        if self._search_box:
            self._search_box.clear()
        self.rows.search = ""
        self._arrange(set(keys))
        self.scrollTo(self.currentIndex(), QTableView.ScrollHint.PositionAtCenter)

    def focus_rows(self) -> None:
        first = next((n for n, line in enumerate(self.rows.lines) if not isinstance(line, Group)), None)
        if first is not None:
            self.setFocus()
            if not self.selected():
                self.selectRow(first)

    def copy(self) -> None:
        shown = [c for at, c in enumerate(self.rows.columns) if not self.isColumnHidden(at)]
        QGuiApplication.clipboard().setText(_as_text(shown, self.selected() or self.rows.matching, "\t"))

    def export(self) -> None:
        columns, values = self.rows.columns, self.rows.matching
        has_private = any(c.is_private(value) for c in columns if c.private for value in values)
        save_csv(self, self._name, partial(_as_text, columns, values, ","), has_private)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Copy):
            self.copy()
        elif event.key() in ENTER_KEYS and self.currentIndex().isValid():
            self._open(self.currentIndex())
            self._toggle_group(self.currentIndex())
        elif event.key() == Qt.Key.Key_Down and self._is_only_current():
            self.selectRow(self.currentIndex().row())
        else:
            super().keyPressEvent(event)

    def _is_only_current(self) -> bool:
        """Whether a row has the cursor while nothing is selected, as Tab leaves it."""
        index = self.currentIndex()
        is_row = index.isValid() and not isinstance(self.rows.lines[index.row()], Group)
        return is_row and not self.selectionModel().hasSelection()

    def sizeHint(self) -> QSize:
        """The least that is of use, so that what holds it scrolls only when it must."""
        return QSize(super().sizeHint().width(), 7 * self.fontMetrics().height())

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.footer.place()
        self._share_width()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._fit_rows(self.verticalScrollBar().value())

    def scrollTo(
        self, index: Index, hint: QTableView.ScrollHint = QTableView.ScrollHint.EnsureVisible
    ) -> None:
        self._fit_rows(index.row(), even_hidden=index.isValid())
        self.updateGeometries()
        super().scrollTo(index, hint)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.rows.lines:
            text = f'Nothing matches "{self.rows.search}".' if self.rows.values else self.empty
            with QPainter(self.viewport()) as painter:
                painter.setPen(colour(Tone.MUTED))
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.viewport().rect().adjusted(12, 0, -12, 0), flags, text)

    def _arrange(self, keys: set[Hashable] | None = None, *, are_new: bool = False) -> None:
        keys = set(map(self._key, self.selected())) if keys is None else keys
        scrolled, self._arranging = self.verticalScrollBar().value(), True
        self.clearSpans()
        self.rows.arrange()
        self.footer.show_count(len(self.rows.matching), len(self.rows.values))
        selection, last = QItemSelection(), len(self.rows.columns) - 1
        chosen: list[int] = []
        for number, line in enumerate(self.rows.lines):
            if isinstance(line, Group):
                self.setSpan(number, 0, 1, last + 1)
            elif keys and self._key(line) in keys:
                chosen.append(number)
        for _, block in groupby(enumerate(chosen), lambda item: item[1] - item[0]):  # neighbours as one range
            numbers = [number for _, number in block]
            selection.select(self.rows.index(numbers[0], 0), self.rows.index(numbers[-1], last))
        if not selection.isEmpty():
            flags = QItemSelectionModel.SelectionFlag
            self.selectionModel().setCurrentIndex(selection.first().topLeft(), flags.NoUpdate)
            self.selectionModel().select(selection, flags.ClearAndSelect)
        self._measured.clear()
        if are_new:
            self._fit_columns()
        self._fit_rows(scrolled)
        self.updateGeometries()
        self.verticalScrollBar().setValue(scrolled)
        self._arranging = False
        self.chosen.emit()

    def _tell_choice(self) -> None:
        if not self._arranging:
            self.chosen.emit()

    def _search(self, text: str) -> None:
        self.rows.search = text.strip()
        self._arrange()

    def _sort(self, column: int, order: Qt.SortOrder) -> None:
        self.rows.order = (column, order == Qt.SortOrder.DescendingOrder) if column >= 0 else None
        self.horizontalHeader().setSortIndicatorShown(column >= 0)
        self._arrange()

    def _open(self, index: QModelIndex) -> None:
        if not isinstance(line := self.rows.lines[index.row()], Group):
            self.opened.emit(line)

    def _toggle_group(self, index: QModelIndex) -> None:
        number = index.row()
        if index.isValid() and isinstance(line := self.rows.lines[number], Group):
            self.rows.collapsed ^= {line.name}
            self._arrange()
            self.setCurrentIndex(self.rows.index(number, 0))

    def _fit_columns(self) -> None:
        """Measure each column's content, except where the user has sized it."""
        values, metrics = self.rows.values, self.fontMetrics()
        sample = [*values[: _SAMPLED_ROWS // 4], *values[:: len(values) // _SAMPLED_ROWS + 1]]
        short = _SHORT_CHARACTERS * metrics.averageCharWidth()
        self._needs = {}
        for at, column in enumerate(self.rows.columns):
            width = self._widths.get(column.title)
            if width == 0 or (width is None and (column.hidden or column.title in self._unused)):
                self.hideColumn(at)
            elif width and width > 0:
                self.showColumn(at)
                self.setColumnWidth(at, width)
            else:
                title = metrics.horizontalAdvance(column.title) + CELL_MARGIN
                widths = sorted(
                    max(each, title) for each in self.cells.widths_for(self.font(), at, sample) or [0]
                )
                usual = max(widths[len(widths) * 4 // 5], min(widths[-1], short))
                self._needs[at] = WidthNeed(widths[-1], usual, title, column.minor and width is None)
        self._share_width()

    def _share_width(self) -> None:
        """Keep room for a scroll bar, or else its coming could change the rows that called for it."""
        others = (self.columnWidth(at) for at in range(len(self.rows.columns)) if at not in self._needs)
        bar = 0 if len(self.rows.values) <= self.most_rows else self.verticalScrollBar().sizeHint().width()
        room = self.contentsRect().width() - bar - sum(others)
        widths = share_width(self._needs, room, _ENOUGH_CHARACTERS * self.fontMetrics().averageCharWidth())
        spare = max(room - sum(widths.values()), 0) // max(len(widths), 1)
        # The last column takes what is left, which would part a figure at its right edge from the rest.
        if not (self.most_rows or self.rows.columns[max(widths, default=0)].right):
            spare = min(spare, CELL_MARGIN)
        arranging, self._arranging = self._arranging, True
        self.horizontalHeader().setStretchLastSection(False)  # It would give a column back its old width.
        for at in self._needs:
            self.setColumnHidden(at, at not in widths)
        for at, width in widths.items():
            self.setColumnWidth(at, width + spare)
        self.horizontalHeader().setStretchLastSection(True)
        self._arranging = arranging
        self._fit_rows(self.verticalScrollBar().value())

    def _fit_rows(self, near: int, *, even_hidden: bool = False) -> None:
        """Set the heights of the rows within a page of one, and of the last, which set the scroll range."""
        if not (even_hidden or self.isVisible() or self.most_rows):
            return
        lines, least = self.rows.lines, self.verticalHeader().defaultSectionSize()
        page, numbers = max(self.viewport().height() // least + 1, self.most_rows), range(len(lines))
        widths = {at: width for at in range(len(self.rows.columns)) if (width := self.columnWidth(at))}
        if widths != self._measured_for:
            self._measured, self._measured_for = set(), widths
        header, top = self.verticalHeader(), max(self.rowAt(0), 0)
        offset = header.offset() - header.sectionPosition(top)
        for number in {*numbers[max(near - page, 0) : near + page], *numbers[-page:]} - self._measured:
            self._measured.add(number)
            own = {0: sum(widths.values())} if isinstance(lines[number], Group) else widths
            heights = (self.cells.height_for(self.font(), self.rows.index(number, at), own[at]) for at in own)
            self.setRowHeight(number, max([least, *heights]))
        header.setOffset(offset + header.sectionPosition(top))  # Rows above it must not push the view.
        if self.most_rows:  # Later, because Qt ignores a resize that comes during another.
            QTimer.singleShot(0, self, self._fit_height)

    def _fit_height(self) -> None:
        frame, rows = self.contentsMargins(), range(min(len(self.rows.lines), self.most_rows))
        around = self.horizontalHeader().sizeHint().height() + frame.top() + frame.bottom()
        self.setFixedHeight(around + sum(map(self.rowHeight, rows)))

    def _keep_width(self, at: int, _old: int, width: int) -> None:
        dragged = self.horizontalHeader().underMouse() and QGuiApplication.mouseButtons()
        if width and dragged and not self._arranging:
            self._needs.pop(at, None)
            self._remember_width(self.rows.columns[at], width)
            self._fit_rows(self.verticalScrollBar().value())

    def _remember_width(self, column: Column[T], width: int) -> None:
        self._widths[column.title] = width
        remember(f"columns/{self._name}", json.dumps(self._widths))

    def _show_column(self, column: Column[T], shown: bool) -> None:
        self._remember_width(column, -1 if shown else 0)
        self._fit_columns()

    def _ask_filter(self) -> None:
        dialog = input_dialog(self, "Filter", "Show rows that contain (empty for all):")
        dialog.setTextValue(self.rows.search)
        dialog.textValueSelected.connect(self._search)
        dialog.open()

    def _show_menu(self, position: QPoint) -> None:
        if self.hasFocus() and self._is_only_current():
            self.selectRow(self.currentIndex().row())
        menu = popup_menu(self)
        self.menu_wanted.emit(menu)
        menu.addSeparator()
        menu.addAction("&Copy", self.copy)
        if not self._search_box:
            menu.addAction(
                literal(f"Filter: {self.rows.search}…") if self.rows.search else "&Filter…", self._ask_filter
            )
        sorting, columns = menu.addMenu("&Sort by"), menu.addMenu("Co&lumns")
        for at, column in enumerate(self.rows.columns):
            order = (
                Qt.SortOrder.DescendingOrder
                if self.rows.order == (at, False)
                else Qt.SortOrder.AscendingOrder
            )
            sorting.addAction(column.title, partial(self.horizontalHeader().setSortIndicator, at, order))
            entry = columns.addAction(
                column.title, partial(self._show_column, column, self.isColumnHidden(at))
            )
            entry.setCheckable(True)
            entry.setChecked(not self.isColumnHidden(at))
            entry.setEnabled(at > 0)
        menu.popup(self.viewport().mapToGlobal(position))


def _as_text(
    columns: Sequence[Column[T]], values: Iterable[T], separator: str, with_private: bool = True
) -> str:
    def cell(column: Column[T], value: T) -> str:
        is_shown = with_private or not column.is_private(value)
        return (column.full or column.text)(value) if is_shown else TEXT_LEFT_OUT

    return to_csv([[c.title for c in columns], *([cell(c, v) for c in columns] for v in values)], separator)
