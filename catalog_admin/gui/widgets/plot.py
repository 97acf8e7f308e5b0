"""pyqtgraph in the window's colours, on the catalog's clock."""

import math
from collections.abc import Sequence
from datetime import date, datetime
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtGui import QFontMetrics
from PySide6.QtWidgets import QSizePolicy

from catalog_admin.domain.timing.words import clock_time
from catalog_admin.gui.theme import colour
from catalog_admin.service.columns.tones import Tone

_EPOCH = datetime(1970, 1, 1)
_CLOCK_MINUTES = (1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720, 1440)
_TICK_PIXELS = 36
_DAY_SECONDS = 86_400
_DATES_ONLY_SECONDS = 3 * _DAY_SECONDS


def to_axis(time: datetime) -> float:
    """Unlike `timestamp`, this leaves the workstation's zone out of it."""
    return (time - _EPOCH).total_seconds()


class _TimeAxis(pg.DateAxisItem):  # type: ignore[misc]
    """Dates and times as they are written everywhere else."""

    def tickValues(self, low: float, high: float, size: float) -> list[tuple[float, list[float]]]:
        """A narrow axis steps by days or six hours, which would leave a few hours with no label at all."""
        if high - low > _DATES_ONLY_SECONDS:
            return [self._date_ticks(low, high, size)]
        for room in (size, 2 * size, 4 * size):
            levels = super().tickValues(low, high, room)
            if seen := [level for level in levels if any(low <= tick <= high for tick in level[1])]:
                return seen
        return []

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        if spacing < _DAY_SECONDS:
            return list(super().tickStrings(values, scale, spacing))
        days = (_EPOCH.toordinal() + round(value / _DAY_SECONDS) for value in values)
        return [str(date.fromordinal(day)) if 1 <= day <= date.max.toordinal() else "" for day in days]

    def _date_ticks(self, low: float, high: float, size: float) -> tuple[float, list[float]]:
        """Return midnights that are far enough apart for their dates, in whole weeks if over four days."""
        label = 1.5 * QFontMetrics(self.font()).horizontalAdvance(str(date.max))
        days = math.ceil((high - low) / _DAY_SECONDS * label / max(size, label))
        step = (days if days <= 4 else 7 * math.ceil(days / 7)) * _DAY_SECONDS
        return step, [step * number for number in range(math.ceil(low / step), math.floor(high / step) + 1)]


def time_axis(orientation: str = "bottom") -> Any:
    return _TimeAxis(orientation, utcOffset=0)


class ClockAxis(pg.AxisItem):  # type: ignore[misc]
    """Seconds from a midnight, shown as times of day."""

    def tickSpacing(self, low: float, high: float, size: float) -> list[tuple[float, float]]:
        wanted = (high - low) * _TICK_PIXELS / max(size, 1) / 60
        return [(60 * next((step for step in _CLOCK_MINUTES if step >= wanted), _CLOCK_MINUTES[-1]), 0)]

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        return list(map(clock_time, values))


class CountAxis(pg.AxisItem):  # type: ignore[misc]
    """Whole numbers, written in full."""

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        return [f"{value:,.0f}" if value >= 0 and value == round(value) else "" for value in values]


def make_plot(name: str, **axes: Any) -> Any:
    """A `PlotWidget` without pyqtgraph's own menu and buttons. `axes` replaces any by side."""
    plot = pg.PlotWidget(background=colour("base"), axisItems=axes, enableMenu=False)
    plot.setAccessibleName(name)
    plot.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    plot.hideButtons()
    for side in ("left", "bottom", "top", "right"):
        axis = plot.getAxis(side)
        axis.setPen(colour("line"))
        axis.setTextPen(colour(Tone.MUTED))
        axis.enableAutoSIPrefix(False)
    return plot


def still_plot(name: str, **axes: Any) -> Any:
    """Return a plot that the mouse does not move."""
    plot = make_plot(name, **axes)
    plot.setMouseEnabled(x=False, y=False)
    plot.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
    plot.setMinimumHeight(4 * plot.fontMetrics().height())
    return plot


def draw_points(
    plot: Any, points: Sequence[tuple[float, float]], tone: Tone, symbol: str = "o", size: int = 5
) -> None:
    if points:
        plot.addItem(pg.ScatterPlotItem(pos=points, symbol=symbol, brush=colour(tone), pen=None, size=size))


def duration_unit(seconds: float) -> tuple[str, int]:
    """Return the unit for an axis that reaches so far, and the seconds in one."""
    return ("minutes", 60) if seconds > 180 else ("seconds", 1)
