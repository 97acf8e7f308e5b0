"""What got slower, and whether its rows grew too."""

from collections.abc import Sequence
from datetime import date, timedelta
from functools import partial

from PySide6.QtCore import Qt

from catalog_admin.domain.timing import words
from catalog_admin.domain.timing.inputs import day_from
from catalog_admin.domain.timing.slowing import CREEP_DAYS, Growth
from catalog_admin.gui.dialogs.row_menu import give_common_menu
from catalog_admin.gui.pages.timeline.batch_view import BatchView, CheckedField
from catalog_admin.gui.widgets.plot import (
    CountAxis,
    draw_points,
    duration_unit,
    still_plot,
    time_axis,
    to_axis,
)
from catalog_admin.gui.widgets.table import DataTable
from catalog_admin.gui.widgets.text import caption, holder, row
from catalog_admin.gui.workspace import Focus, Workspace
from catalog_admin.service.columns.timing import GROWTH_COLUMNS
from catalog_admin.service.columns.tones import Tone
from catalog_admin.service.timeline import RunView
from catalog_admin.service.timing import LoadPoint, loads_between, what_got_slower


class SlowerView(BatchView):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._view: RunView | None = None
        self.wanted_id: int | None = None  # the package to select next
        self.first, self.last = (CheckedField[date](day_from, "0000-00-00") for _ in range(2))
        self.table = DataTable[Growth]("What got slower", GROWTH_COLUMNS, lambda growth: growth.package.id)
        give_common_menu(self.table, workspace, lambda growth: Focus(growth.package.id))
        self.table.empty = "Nothing to list. Try a longer period."
        self.durations = still_plot("Duration of the selected package", bottom=time_axis())
        self.rows = still_plot("Rows of the selected package", bottom=time_axis(), left=CountAxis("left"))
        self.rows.setLabel("left", "rows")
        self._charts = holder(row(self.durations, self.rows))
        fields = row(caption("F&rom", self.first), self.first, self.first.problem)
        fields.addLayout(row(caption("t&o", self.last), self.last, self.last.problem, None), 1)
        self.body.addLayout(fields)
        self.add_split(Qt.Orientation.Vertical, {self.table: 45, self._charts: 55})
        for field in (self.first, self.last):
            field.problem.setWordWrap(False)
            field.editingFinished.connect(self._ask)
        self.table.chosen.connect(self._chart_choice)
        self.table.opened.connect(lambda growth: workspace.go("packages", Focus(growth.package.id)))

    def show_view(self, view: RunView) -> None:
        self._view, today = view, view.analysis.catalog.now.date()
        for field, day in ((self.first, today - timedelta(days=CREEP_DAYS - 1)), (self.last, today)):
            if not field.isModified():
                field.setText(str(day))
        self._ask()

    def _ask(self) -> None:
        first, last = self.first.checked(), self.last.checked()
        if first and last and first > last:
            self.last.complain("The period must end after it begins.")
        elif first and last and self._view:
            batch = self._view.timeline.batch
            job = partial(what_got_slower, self.workspace.session, batch.id, first, last)
            self.workspace.run(
                self, "Comparing the loads", job, partial(self._fill, batch.name), key="slower"
            )

    def _fill(self, batch: str, found: list[Growth] | None) -> None:
        self.answered.emit(words.slower_words(batch, found))
        self.table.set_rows(found or [])
        ids = [growth.package.id for growth in found or ()]
        if self.wanted_id in ids or (ids and not self.table.current()):
            self.table.reveal([self.wanted_id if self.wanted_id in ids else ids[0]])
        self.wanted_id = None

    def _chart_choice(self) -> None:
        growth = self.table.current()
        self._charts.setVisible(growth is not None)
        self.note.say("")
        if growth:
            job = partial(loads_between, self.workspace.session, growth)
            self.workspace.run(self, "Reading the row counts", job, partial(self._draw, growth), key="loads")

    def _draw(self, growth: Growth, loads: Sequence[LoadPoint]) -> None:
        if not loads or self.table.current() != growth:
            return
        unit, seconds_each = duration_unit(growth.seconds_now)
        self.durations.setLabel("left", unit)
        took = [(to_axis(load.start), load.seconds / seconds_each) for load in loads]
        moved = [(to_axis(load.start), float(load.rows)) for load in loads if load.rows is not None]
        for plot, points, tone in ((self.durations, took, Tone.GOOD), (self.rows, moved, Tone.INFO)):
            plot.clear()
            plot.setVisible(bool(points))
            if points:
                draw_points(plot, points, tone)
                highest = max(1, *(height for _, height in points))
                plot.setRange(xRange=(took[0][0], took[-1][0] + 1), yRange=(0, highest), padding=0.06)
        shown = "duration and rows of each load." if moved else "duration of each load. It has no row counts."
        self.note.say(f"{growth.package.name}: {shown}")
