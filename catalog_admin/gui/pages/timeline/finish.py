"""When the batch finishes, against its deadline."""

from collections.abc import Callable
from datetime import timedelta

import pyqtgraph as pg
from PySide6.QtCore import Qt

from catalog_admin.domain.groups import grouped
from catalog_admin.domain.timing import words
from catalog_admin.domain.timing.deadline import WARNING_DAYS, FinishHistory, PastFinish, finish_history
from catalog_admin.gui.dialogs.batch import edit_batch
from catalog_admin.gui.dialogs.row_menu import give_common_menu
from catalog_admin.gui.pages.timeline.batch_view import BatchView, dashed
from catalog_admin.gui.theme import colour
from catalog_admin.gui.widgets.plot import ClockAxis, draw_points, still_plot, time_axis, to_axis
from catalog_admin.gui.widgets.table import DataTable
from catalog_admin.gui.widgets.text import Label, button, row
from catalog_admin.gui.workspace import Focus, Workspace
from catalog_admin.service.columns.timing import FINISH_COLUMNS
from catalog_admin.service.columns.tones import Tone
from catalog_admin.service.timeline import RunView

_REGULAR, _LATE = ("● Finished", Tone.GOOD, "o"), ("▲ Late", Tone.BAD, "t1")
_UNUSUAL = ("◆ Rerun or unusual run", Tone.MUTED, "d")
_LEAST_SPAN = 600  # seconds of the clock axis


class FinishView(BatchView):
    def __init__(self, workspace: Workspace, show_run: Callable[[int], None]) -> None:
        super().__init__(workspace)
        self.history: FinishHistory | None = None
        self.deadline, self.steps = Label(wrap=False), Label()
        self.plot = still_plot("Finish times", bottom=time_axis(), left=ClockAxis("left"))
        self.table = DataTable[PastFinish]("Finish times", FINISH_COLUMNS, lambda finish: finish.run.id)
        self.table.empty = "No cycle of this batch has been complete yet."
        give_common_menu(self.table, workspace, lambda finish: Focus(finish.run.package_id, finish.run.id))
        self.table.opened.connect(lambda finish: show_run(finish.run.id))
        self.body.addWidget(self.steps)
        self.body.addLayout(row(self.deadline, button("Set the &deadline…", self._edit), None))
        self.add_split(Qt.Orientation.Horizontal, {self.plot: 62, self.table: 38})

    def show_view(self, view: RunView) -> None:
        self.workspace.run(
            self,
            "Working out the finish times",
            lambda _: finish_history(view.analysis, view.timeline.batch.id).worked_out(),
            self._fill,
            key="finish",
        )

    def _edit(self) -> None:
        if self.history:
            edit_batch(self.workspace, self, self.history.batch.id)

    def _fill(self, history: FinishHistory) -> None:
        self.history = history
        self.answered.emit(words.finish_words(history, with_steps=False))
        self.steps.say(words.steps_words(history))
        stated = history.deadline
        self.deadline.setText("No deadline is set." if stated is None else f"Deadline: {stated:%H:%M}")
        self.table.leave_out({"Deadline"} if stated is None else set())
        self.table.set_rows(history.finishes[::-1])
        legend = self._draw(history)
        self.note.setText("    ".join([*legend, f"Times are {self.workspace.analysis.catalog.clock}."]))

    def _draw(self, history: FinishHistory) -> list[str]:
        """Draw the chart, and return the entries of its legend."""
        self.plot.clear()
        self.plot.setVisible(bool(history.finishes))
        if not history.finishes:
            return []
        finishes = history.finishes
        kinds = grouped(finishes, lambda f: _LATE if f.is_late else _REGULAR if f.is_regular else _UNUSUAL)
        for (_, tone, symbol), own in kinds.items():
            draw_points(self.plot, [(to_axis(f.end), f.clock_seconds) for f in own], tone, symbol, 7)
        legend = [kind[0] for kind in (_REGULAR, _LATE, _UNUSUAL) if kind in kinds]
        heights, last = [finish.clock_seconds for finish in finishes], finishes[-1].end
        if (trend := history.trend) and trend.seconds_a_day:
            last = max(last, history.now + timedelta(days=WARNING_DAYS))
            line = [trend.clock_seconds_at(time) for time in (trend.since, last)]
            self.plot.plot([to_axis(trend.since), to_axis(last)], line, pen=dashed(Tone.INFO, 2))
            heights += line
            legend.append("- - Trend")
        for step in history.steps:
            self.plot.addItem(pg.InfiniteLine(to_axis(step.first.began), pen=dashed(Tone.WARNING, 1)))
        legend += ["¦ Step"] if history.steps else []
        if (limit := history.deadline_seconds) is not None:
            self.plot.addItem(pg.InfiniteLine(limit, angle=0, pen=pg.mkPen(colour(Tone.BAD), width=2)))
            heights.append(limit)
            legend.append("── Deadline")
        self.plot.setRange(
            xRange=(to_axis(finishes[0].end - timedelta(hours=12)), to_axis(last + timedelta(hours=12))),
            yRange=(min(heights) - _LEAST_SPAN / 2, max(heights) + _LEAST_SPAN / 2),
            padding=0.04,
        )
        return legend
