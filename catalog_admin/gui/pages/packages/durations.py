"""One package's durations over time."""

from collections.abc import Collection, Sequence

import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtGui import QFont, QPainterPath, QTransform
from PySide6.QtWidgets import QWidget

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.rows import Execution
from catalog_admin.domain.history.words import SUCCESSFUL_RERUN
from catalog_admin.domain.runs.result import RunResult
from catalog_admin.domain.wording import count, duration
from catalog_admin.gui.theme import colour
from catalog_admin.gui.widgets.plot import duration_unit, make_plot, time_axis, to_axis
from catalog_admin.gui.widgets.text import Label, stacked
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
        self.setLayout(stacked(self.plot, self.note, margins=(4, 4, 4, 2), grow=self.plot))

    def show_runs(self, analysis: Analysis, runs: Sequence[Execution]) -> None:
        history, timed = analysis.history, _timed(analysis, runs)
        points = [point for each in timed.values() for point in each]
        self.plot.setVisible(len(points) > 1)
        if len(points) <= 1:
            self.note.setText("There is too little history to draw.")
            return
        longest = max(seconds for _, seconds in points)
        unit, seconds_each = duration_unit(longest)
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
        self.note.setText(_legend(analysis, runs, [result for result in timed if timed[result]], usual))


def _timed(analysis: Analysis, runs: Sequence[Execution]) -> dict[RunResult, list[tuple[float, float]]]:
    """Return the start and the seconds of each run whose clock can be trusted, by its result."""
    timed: dict[RunResult, list[tuple[float, float]]] = {result: [] for result in RunResult}
    for run in runs:
        if run.start and run.seconds is not None and not analysis.history.durations.is_suspect(run):
            timed[analysis.history.overall_result(run)].append((to_axis(run.start), run.seconds))
    return timed


def _legend(
    analysis: Analysis, runs: Sequence[Execution], drawn: Collection[RunResult], usual: float | None
) -> str:
    names = {RunResult.SKIPPED: SUCCESSFUL_RERUN} if runs[-1].package_id in analysis.catalog.batch_ids else {}
    entries = [f"{RESULT_SIGNS[each]}\N{NO-BREAK SPACE}{names.get(each, each)}" for each in drawn]
    if usual is not None:
        entries.append(f"- - usually {duration(usual)}, as of its last run")
    if suspect := sum(map(analysis.history.durations.is_suspect, runs)):
        entries.append(f"{count(suspect, 'suspect duration')} left out")
    return "    ".join(entries)
