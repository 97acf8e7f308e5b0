"""The batches in use, each with its recent cycles and its next start."""

from collections.abc import Mapping, Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent, QMouseEvent

from catalog_admin.domain.findings.batches import BatchState
from catalog_admin.domain.findings.recent_loads import RECENT_CYCLES, CycleLoads
from catalog_admin.domain.ledger.cells import RANKS, CellState
from catalog_admin.gui.dialogs.batch import edit_batch
from catalog_admin.gui.menus import give_common_menu
from catalog_admin.gui.pages.today.cycles import STRIP_WIDTH, CycleMarks, cycle_words, cycles_words
from catalog_admin.gui.widgets.table import DataTable
from catalog_admin.gui.widgets.table_model import Index
from catalog_admin.gui.workspace import Focus, Workspace
from catalog_admin.service.columns.column import Column, time_column
from catalog_admin.service.columns.coverage import STATE_TONES
from catalog_admin.service.columns.tones import RESULT_TONES, Tone

_CYCLES_AT = 1  # the column of marks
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
            Column(f"Last {RECENT_CYCLES} cycles", lambda b: cycles_words(self._cycles_of(b))),
            Column(
                "Loaded",
                lambda b: last.tally.figure if (last := self._last_cycle(b)) else "",
                lambda b: last.tally.done - last.tally.expected if (last := self._last_cycle(b)) else None,
                tone=lambda b: (
                    STATE_TONES[last.tally.worst or last.state] if (last := self._last_cycle(b)) else None
                ),
                tip=lambda b: cycle_words(last) if (last := self._last_cycle(b)) else "",
                right=True,
            ),
            time_column("Next start", lambda b: b.next_start),
            time_column("Last start", lambda b: b.last_run.start),
            Column("Result", lambda b: str(b.results[-1]), tone=lambda b: RESULT_TONES[b.results[-1]]),
            Column("Took", lambda b: b.took, lambda b: b.last_run.seconds, right=True),
            Column("Schedule", lambda b: b.schedule),
            _EDIT,
        ]
        super().__init__("Batches", columns, lambda batch: batch.package.id)
        self._workspace = workspace
        self._cycles: Mapping[int, Sequence[CycleLoads]] = {}
        self._most_rows = 1
        self.marks = CycleMarks(self, lambda row: self._cycles_of(self.rows.matching[row]))
        self.setItemDelegateForColumn(_CYCLES_AT, self.marks)
        self.opened.connect(self._open_timeline)
        self.clicked.connect(self._edit_if_asked)
        give_common_menu(self, workspace, lambda batch: Focus(batch.package.id, batch.last_run.id))
        self.horizontalScrollBar().rangeChanged.connect(self._fit_height)

    def set_batches(self, batches: Sequence[BatchState], most_rows: int) -> None:
        self._most_rows = most_rows
        self.leave_out(set() if any(batch.next_start for batch in batches) else {"Next start"})
        self.set_rows(self._worst_first(batches))
        self.setVisible(bool(batches))
        self._fit_height()

    def set_cycles(self, cycles: Mapping[int, Sequence[CycleLoads]]) -> None:
        """Show each batch's cycles, and put first those whose last cycle went worst."""
        self._cycles = cycles
        self.set_rows(self._worst_first(self.rows.values))

    def fit_columns(self) -> None:
        """The marks need their own width, whatever their words take."""
        super().fit_columns()
        if self._natural.pop(_CYCLES_AT, None):
            self.setColumnWidth(_CYCLES_AT, STRIP_WIDTH)
            self._share_width()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_F2 and (batch := self.current()):
            self._edit(batch)
        else:
            super().keyPressEvent(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        """A mark leads to its own run, or to Coverage if nothing started."""
        point = event.position().toPoint()
        index = self.indexAt(point)
        is_on_marks = index.column() == _CYCLES_AT
        cycle = self.marks.cycle_at(index.row(), self.visualRect(index), point) if is_on_marks else None
        if cycle is None:
            super().mouseDoubleClickEvent(event)
        elif cycle.run:
            self._workspace.go("timeline", Focus(cycle.run.package_id, cycle.run.id))
        else:
            self._workspace.go("coverage", Focus(self.rows.matching[index.row()].package.id))

    def _cycles_of(self, batch: BatchState) -> Sequence[CycleLoads]:
        return self._cycles.get(batch.package.id, ())

    def _last_cycle(self, batch: BatchState) -> CycleLoads | None:
        return next(reversed(self._cycles_of(batch)), None)

    def _worst_first(self, batches: Sequence[BatchState]) -> list[BatchState]:
        def order(batch: BatchState) -> tuple[int, int]:
            last = self._last_cycle(batch)
            return RANKS[last.state if last else CellState.UNKNOWN], -batch.last_run.id

        return sorted(batches, key=order)

    def _fit_height(self) -> None:
        rows = min(len(self.rows.values), self._most_rows) * self.verticalHeader().defaultSectionSize()
        scroll_bar, frame = self.horizontalScrollBar(), self.contentsMargins()
        below = scroll_bar.sizeHint().height() if scroll_bar.maximum() else 0
        self.setFixedHeight(
            self.horizontalHeader().sizeHint().height() + rows + below + frame.top() + frame.bottom()
        )

    def _edit_if_asked(self, index: Index) -> None:
        if self.rows.columns[index.column()] is _EDIT:
            self._edit(self.rows.matching[index.row()])

    def _edit(self, batch: BatchState) -> None:
        edit_batch(self._workspace, self, batch.package.id)

    def _open_timeline(self, batch: BatchState) -> None:
        self._workspace.go("timeline", Focus(batch.package.id, batch.last_run.id))
