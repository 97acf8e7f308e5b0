"""The batches in use, each with its recent runs as a row of marks."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QKeyEvent, QPainter
from PySide6.QtWidgets import QMenu, QStyledItemDelegate, QStyleOptionViewItem

from catalog_admin.domain.findings.batches import RECENT_RUNS, BatchState
from catalog_admin.domain.history.result import Result
from catalog_admin.gui.dialogs.batch import edit_batch
from catalog_admin.gui.menus import add_common_actions
from catalog_admin.gui.theme import colour
from catalog_admin.gui.widgets.table import DataTable
from catalog_admin.gui.widgets.table_model import Index
from catalog_admin.gui.workspace import Focus, Workspace
from catalog_admin.service.columns.column import Column, time_column
from catalog_admin.service.columns.tones import RESULT_TONES, Tone

_MARK = 7  # pixels for each run
_EDIT: Column[BatchState] = Column(
    "Details",
    lambda _: "Edit…",
    tone=lambda _: Tone.INFO,
    tip=lambda _: "State its schedule, days off or deadline, or that it is retired (F2)",
)


class BatchTable(DataTable[BatchState]):
    def __init__(self, workspace: Workspace) -> None:
        columns: list[Column[BatchState]] = [
            Column("Batch", lambda b: b.package.name, tip=lambda b: b.package.full_name),
            Column("Schedule", lambda b: b.schedule),
            _EDIT,
            time_column("Next start", lambda b: b.next_start),
            time_column("Last start", lambda b: b.last_run.start),
            Column("Result", lambda b: str(b.results[-1]), tone=lambda b: RESULT_TONES[b.results[-1]]),
            Column("Took", lambda b: b.took, lambda b: b.last_run.seconds, right=True),
            Column(f"Last {RECENT_RUNS} runs", lambda b: b.record),
        ]
        super().__init__("Batches", columns, lambda batch: batch.package.id)
        self._workspace = workspace
        self.setItemDelegateForColumn(len(columns) - 1, _Marks(self))
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.opened.connect(partial(self._go, "timeline"))
        self.clicked.connect(self._edit_if_asked)
        self.menu_wanted.connect(self._add_to_menu)

    def set_batches(self, batches: Sequence[BatchState], most_rows: int) -> None:
        self.leave_out(set() if any(batch.next_start for batch in batches) else {"Next start"})
        self.set_rows(batches)
        rows = min(len(batches), most_rows) * self.verticalHeader().defaultSectionSize()
        self.setFixedHeight(self.horizontalHeader().sizeHint().height() + rows + 2 * self.frameWidth())
        self.setVisible(bool(batches))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_F2 and (batch := self.current()):
            self._edit(batch)
        else:
            super().keyPressEvent(event)

    def _edit_if_asked(self, index: Index) -> None:
        if self.rows.columns[index.column()] is _EDIT:
            self._edit(self.rows.matching[index.row()])

    def _edit(self, batch: BatchState) -> None:
        edit_batch(self._workspace, self, batch.package.id)

    def _go(self, page: str, batch: BatchState) -> None:
        self._workspace.go(page, Focus(batch.package.id, batch.last_run.id))

    def _add_to_menu(self, menu: QMenu) -> None:
        if batch := self.current():
            add_common_actions(
                menu,
                self._workspace,
                self,
                [chosen.package.id for chosen in self.selected()],
                batch.last_run.id,
            )


class _Marks(QStyledItemDelegate):
    """Oldest on the left. Anything but a plain success is taller too, and the words follow."""

    def __init__(self, table: BatchTable) -> None:
        super().__init__(table)
        self._table = table

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        batch, box = self._table.rows.matching[index.row()], option.rect
        words = QStyleOptionViewItem(option)
        words.rect = box.adjusted(RECENT_RUNS * _MARK + 8, 0, 0, 0)
        if words.rect.width() > 0:
            super().paint(painter, words, index)
        width = min(box.right(), self._table.viewport().width()) - box.left()
        room = min(RECENT_RUNS, max((width - 8) // _MARK, 1))  # A narrow column keeps the newest.
        shown = batch.results[-room:]
        for number, result in enumerate(shown, room - len(shown)):
            height = box.height() * (0.3 if result == Result.SUCCESS else 0.62)
            mark = QRectF(box.left() + 6 + number * _MARK, box.bottom() - 4 - height, _MARK - 2, height)
            painter.fillRect(mark, colour(RESULT_TONES[result]))
