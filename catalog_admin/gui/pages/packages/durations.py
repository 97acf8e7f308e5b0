"""One package's durations over time."""

from collections.abc import Sequence

import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtGui import QFont, QPainterPath, QTransform
from PySide6.QtWidgets import QVBoxLayout, QWidget

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.rows import Execution
from catalog_admin.domain.history.words import SUCCESSFUL_RERUN
from catalog_admin.domain.runs.result import RunResult
from catalog_admin.domain.wording import count, duration
from catalog_admin.gui.theme import colour
from catalog_admin.gui.widgets.plot import make_plot, time_axis, to_axis
from catalog_admin.gui.widgets.text import Label
from catalog_admin.service.columns.tones import RESULT_SIGNS, RESULT_TONES, Tone

# pyqtgraph's own symbols for the signs. Any other sign is drawn from its letter.
_SYMBOLS = {"●": "o", "✖": "x", "▼": "t", "▲": "t1", "■": "s", "◆": "d"}


def _symbol(result: RunResult) -> str | QPainterPath:
    """Return the result's sign as a point of the plot, which is one unit wide around the origin."""
    if (sign := RESULT_SIGNS[result]) in _SYMBOLS:
        return _SYMBOLS[sign]
    path, font = QPainterPath(), QFont()
    font.setBold(True)
    path.addText(0, 0, font, sign)
    box = path.boundingRect()
    scale = 1 / max(box.width(), box.height(), 1)
    return QTransform.fromScale(scale, scale).map(path.translated(-box.center()))


class DurationPlot(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.plot = make_plot("Durations", bottom=time_axis())
        self.plot.setMouseEnabled(x=False, y=False)
        self.points = {
            result: pg.ScatterPlotItem(
                symbol=_symbol(result),
                brush=colour(RESULT_TONES[result]),
                pen=None,
                size=7 if result == RunResult.SUCCESS else 10,
            )
            for result in RunResult
        }
        self._usual = pg.InfiniteLine(angle=0, pen=pg.mkPen(colour(Tone.MUTED), style=Qt.PenStyle.DashLine))
        for item in (self._usual, *self.points.values()):
            self.plot.addItem(item)
        self.note = Label(role="note")
        layout = QVBoxLayout(self)
        layout.setContentsMargins(4, 4, 4, 2)
        layout.addWidget(self.plot, 1)
        layout.addWidget(self.note)

    def show_runs(self, analysis: Analysis, runs: Sequence[Execution]) -> None:
        history = analysis.history
        timed: dict[RunResult, list[tuple[float, float]]] = {result: [] for result in RunResult}
        for run in runs:
            if run.start and run.seconds is not None and not history.durations.is_suspect(run):
                timed[history.overall_result(run)].append((to_axis(run.start), run.seconds))
        points = [point for each in timed.values() for point in each]
        self.plot.setVisible(len(points) > 1)
        if len(points) <= 1:
            self.note.setText("There is too little history to draw.")
            return
        longest = max(seconds for _, seconds in points)
        unit, seconds_each = ("minutes", 60) if longest > 180 else ("seconds", 1)
        for kind, item in self.points.items():
            item.setData([x for x, _ in timed[kind]], [y / seconds_each for _, y in timed[kind]])
        usual = history.durations.usual_seconds(runs[-1].package_id, runs[-1].start)
        self._usual.setVisible(usual is not None)
        self._usual.setValue((usual or 0) / seconds_each)
        self.plot.setLabel("left", unit)
        self.plot.setRange(
            xRange=(min(points)[0], max(points)[0] + 1),
            yRange=(0, max(longest / seconds_each, 1)),
            padding=0.06,
        )
        names = (
            {RunResult.SKIPPED: SUCCESSFUL_RERUN} if runs[-1].package_id in analysis.catalog.batch_ids else {}
        )
        legend = [
            f"{RESULT_SIGNS[each]}\N{NO-BREAK SPACE}{names.get(each, each)}"
            for each in RunResult
            if timed[each]
        ]
        legend += [f"- - usually {duration(usual)}, as of its last run"] if usual is not None else []
        if suspect := sum(map(history.durations.is_suspect, runs)):
            legend.append(f"{count(suspect, 'suspect duration')} left out")
        self.note.setText("    ".join(legend))
