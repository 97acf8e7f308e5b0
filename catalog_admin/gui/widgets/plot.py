"""pyqtgraph in the window's colours, on the catalog's clock."""

from datetime import datetime
from typing import Any

import pyqtgraph as pg

from catalog_admin.gui.theme import colour
from catalog_admin.service.columns.tones import Tone

_EPOCH = datetime(1970, 1, 1)


def to_axis(time: datetime) -> float:
    """Unlike `timestamp`, this leaves the workstation's zone out of it."""
    return (time - _EPOCH).total_seconds()


def time_axis(orientation: str = "bottom") -> Any:
    return pg.DateAxisItem(orientation, utcOffset=0)


def make_plot(name: str, **axes: Any) -> Any:
    """A `PlotWidget` without pyqtgraph's own menu and buttons. `axes` replaces any by side."""
    plot = pg.PlotWidget(background=colour("base"), axisItems=axes, enableMenu=False)
    plot.setAccessibleName(name)
    plot.hideButtons()
    for side in ("left", "bottom", "top", "right"):
        axis = plot.getAxis(side)
        axis.setPen(colour("line"))
        axis.setTextPen(colour(Tone.MUTED))
        axis.enableAutoSIPrefix(False)
    return plot
