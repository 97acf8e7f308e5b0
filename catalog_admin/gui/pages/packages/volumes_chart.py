"""The rows of each load by date, on their expected band."""

from collections.abc import Sequence

import pyqtgraph as pg
from PySide6.QtWidgets import QVBoxLayout, QWidget

from catalog_admin.domain.volumes.series import Volume
from catalog_admin.gui.theme import colour
from catalog_admin.gui.widgets.plot import CountAxis, make_plot, time_axis, to_axis
from catalog_admin.gui.widgets.text import Label
from catalog_admin.service.columns.tones import Tone

_HEADROOM = 1.6  # times the largest load, above which a wide band is cut off


class VolumeChart(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.plot = make_plot("Rows of each load", bottom=time_axis(), left=CountAxis("left"))
        self.plot.setMouseEnabled(x=True, y=False)
        self.plot.setMinimumHeight(90)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        layout.addWidget(self.plot, 1)
        layout.addWidget(Label("● load   ★ too few   ▒ expected", "note"))

    def show_volumes(self, volumes: Sequence[Volume]) -> None:
        known = [volume for volume in volumes if volume.rows is not None]
        self.setVisible(bool(known))
        self.plot.clear()
        if not known:
            return
        if bands := [(to_axis(volume.start), volume.band) for volume in known if volume.band]:
            times = [time for time, _ in bands]
            lows = pg.PlotCurveItem(times, [band.low for _, band in bands])
            highs = pg.PlotCurveItem(times, [band.high or band.usual for _, band in bands])
            self.plot.addItem(pg.FillBetweenItem(lows, highs, brush=colour(Tone.INFO, 45)))
        for is_thin, symbol, tone, size in ((False, "o", Tone.INFO, 5), (True, "star", Tone.WARNING, 13)):
            if points := [(to_axis(v.start), v.rows) for v in known if v.is_thin == is_thin]:
                item = pg.ScatterPlotItem(pos=points, symbol=symbol, brush=colour(tone), pen=None, size=size)
                self.plot.addItem(item)
        days = (to_axis(known[0].start), to_axis(known[-1].start) + 1)
        largest = max(1, *(volume.rows or 0 for volume in known))
        top = min(_HEADROOM * largest, max([largest, *(band.high or 0 for _, band in bands)]))
        # Left to itself, the axis drops the labels that do not fit its first width.
        self.plot.getAxis("left").setWidth(self.fontMetrics().horizontalAdvance(f"{top:,.0f}00"))
        self.plot.setRange(xRange=days, yRange=(0, top), padding=0.06)
