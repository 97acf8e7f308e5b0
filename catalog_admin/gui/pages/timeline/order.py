"""Did the order change, and when?"""

from PySide6.QtCore import Signal

from catalog_admin.domain.precedence import words
from catalog_admin.domain.precedence.order_changes import OrderChange, OrderHistory, Shift, order_history
from catalog_admin.gui.dialogs.row_menu import give_common_menu
from catalog_admin.gui.pages.timeline.batch_view import BatchView
from catalog_admin.gui.widgets.table import DataTable
from catalog_admin.gui.widgets.text import button, row
from catalog_admin.gui.workspace import Focus, Workspace
from catalog_admin.service.columns.column import Column, number_column, time_column
from catalog_admin.service.columns.tones import Tone
from catalog_admin.service.timeline import RunView


class OrderView(BatchView):
    opened = Signal(object)  # an OrderChange

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._view: RunView
        self.table = DataTable[OrderChange](
            "Changes of order", self._columns(), lambda change: (change.run.id, change.package_id)
        )
        self.draw = button("&Draw before and after", lambda: self.opened.emit(self.table.current()))
        self.draw.setEnabled(False)
        self.body.addWidget(self.table, 1)
        self.body.addLayout(row(self.note, self.draw, grow=self.note))
        self.table.opened.connect(self.opened)
        self.table.chosen.connect(lambda: self.draw.setEnabled(self.table.current() is not None))
        give_common_menu(self.table, workspace, lambda change: Focus(change.package_id))

    def show_view(self, view: RunView) -> None:
        def fill(found: OrderHistory) -> None:
            self._view = view
            self.answered.emit(words.order_words(view.batch_runs, view.timeline.batch, found))
            self.note.setText(words.order_basis(found))
            self.table.empty = "No package was added, removed or moved." if len(found.runs) > 1 else ""
            self.table.set_rows(found.changes)
            if found.changes and not self.table.current():
                self.table.selectRow(0)

        batch_runs, batch_id = view.batch_runs, view.timeline.batch.id
        self.workspace.run(
            self, "Comparing the runs", lambda _: order_history(batch_runs, batch_id), fill, key="order"
        )

    def _columns(self) -> list[Column[OrderChange]]:
        def name(package_id: int | None) -> str:
            return words.name_of(self._view.batch_runs.catalog, package_id, "The batch's start")

        return [
            time_column("First seen", lambda change: change.run.start),
            Column("Package", lambda change: name(change.package_id)),
            Column(
                "Change", lambda c: c.shift, tone=lambda c: Tone.MUTED if c.shift == Shift.UNSURE else None
            ),
            Column("Predecessor before", lambda c: "" if c.shift == Shift.ADDED else name(c.was_after)),
            Column("Predecessor after", lambda c: "" if c.shift == Shift.REMOVED else name(c.now_after)),
            number_column("Run", lambda change: change.run.id, hidden=True),
            number_column("Compared with run", lambda change: change.before.id, hidden=True),
        ]
