"""The rows of each load by date, on their expected band."""

from collections.abc import Sequence

import pyqtgraph as pg
from PySide6.QtWidgets import QWidget

from catalog_admin.domain.volumes.series import Volume
from catalog_admin.gui.theme import colour
from catalog_admin.gui.widgets.plot import CountAxis, draw_points, make_plot, time_axis, to_axis
from catalog_admin.gui.widgets.text import Label, stacked
from catalog_admin.service.columns.tones import Tone

_HEADROOM = 1.6  # times the largest load, above which a wide band is cut off


class VolumeChart(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.plot = make_plot("Rows of each load", bottom=time_axis(), left=CountAxis("left"))
        self.plot.setMouseEnabled(x=True, y=False)
        self.plot.setMinimumHeight(90)
        legend = Label("● load   ★ too few   ▒ expected", "note")
        self.setLayout(stacked(self.plot, legend, grow=self.plot, margins=0, spacing=2))

    def show_volumes(self, volumes: Sequence[Volume]) -> None:
        known = [volume for volume in volumes if volume.rows is not None]
        self.setVisible(bool(known))
        self.plot.clear()
        if not known:
            return
        for is_thin, look in ((False, (Tone.INFO, "o", 5)), (True, (Tone.WARNING, "star", 13))):
            draw_points(
                self.plot, [(to_axis(v.start), v.rows or 0) for v in known if v.is_thin == is_thin], *look
            )
        days = (to_axis(known[0].start), to_axis(known[-1].start) + 1)
        largest = max(1, *(volume.rows or 0 for volume in known))
        top = min(_HEADROOM * largest, max(largest, self._draw_band(known)))
        # Left to itself, the axis drops the labels that do not fit its first width.
        self.plot.getAxis("left").setWidth(self.fontMetrics().horizontalAdvance(f"{top:,.0f}00"))
        self.plot.setRange(xRange=days, yRange=(0, top), padding=0.06)

    def _draw_band(self, volumes: Sequence[Volume]) -> float:
        """Shade what was expected, and return the highest that it reaches."""
        bands = [(to_axis(v.start), b.low, b.high or b.usual) for v in volumes if (b := v.band)]
        if not bands:
            return 0
        times, lows, highs = map(list, zip(*bands, strict=True))
        edges = pg.PlotCurveItem(times, lows), pg.PlotCurveItem(times, highs)
        self.plot.addItem(pg.FillBetweenItem(*edges, brush=colour(Tone.INFO, 45)))
        return float(max(highs))
