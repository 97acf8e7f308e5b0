"""The two pictures, on the same axis of hours: each batch's window, and the replay."""

from collections.abc import Sequence
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtWidgets import QFrame, QScrollArea

from catalog_admin.domain.expiry.advice import Advice, BatchLimits
from catalog_admin.domain.expiry.limits import Limits
from catalog_admin.domain.expiry.replay import Replayed
from catalog_admin.domain.wording import figure
from catalog_admin.gui.theme import colour
from catalog_admin.gui.widgets.plot import make_plot
from catalog_admin.service.columns.tones import Tone

_LABEL_CHARACTERS = 30
_BAR_HEIGHT = 0.72


class _HoursChart(QScrollArea):
    """A plot from 0 hours up, with lines at the current value and at the one being tried."""

    def __init__(self, name: str) -> None:
        super().__init__(widgetResizable=True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.plot = make_plot(name)
        self.plot.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.plot.setMouseEnabled(False, False)
        self.plot.getPlotItem().setContentsMargins(0, 4, 14, 0)
        self._label_width = _LABEL_CHARACTERS * self.fontMetrics().averageCharWidth()
        self.plot.getAxis("left").setWidth(self._label_width + 12)
        self.plot.scene().sigMouseClicked.connect(
            lambda event: self._clicked(self.plot.getViewBox().mapSceneToView(event.scenePos()))
        )
        self.setWidget(self.plot)
        self._end = 1
        self._tried = pg.InfiniteLine(pen=pg.mkPen(colour(Tone.INFO), width=2))
        self._tried.setZValue(5)

    def mark(self, hours: int) -> None:
        self._tried.setPos(hours)
        self._tried.setVisible(hours > 0)

    def _begin(self, end: int, current: int) -> None:
        self._end = end
        self.plot.clear()
        self.plot.setXRange(0, end, padding=0.012)
        self.plot.addItem(self._tried)
        if current:
            pen = pg.mkPen(colour(Tone.MUTED), style=Qt.PenStyle.DashLine)
            self.plot.addItem(pg.InfiniteLine(current, pen=pen))

    def _write(self, text: str, x: float, y: float, anchor: float = 0, tone: str = "text") -> None:
        backing = colour("base") if tone == Tone.GOOD else None  # The current value's line passes behind it.
        item = pg.TextItem(text, colour(tone), anchor=(anchor, 0.5), fill=backing)
        item.setPos(x, y)
        item.setZValue(10)
        self.plot.addItem(item)

    def _clicked(self, point: QPointF) -> None:
        raise NotImplementedError


class WindowsChart(_HoursChart):
    """The overlap on top, then a bar for each batch from its floor to its ceiling."""

    picked = Signal(object)  # a batch's ID, or None for the overlap

    def __init__(self) -> None:
        super().__init__("Floor and ceiling of each batch")
        self._ids: list[int | None] = []
        self._bars: list[tuple[float, float, float, float, Any]] = []
        self.plot.invertY(True)
        self.plot.hideAxis("bottom")
        self.plot.showAxis("top")
        self.plot.getAxis("left").setStyle(tickLength=0, hideOverlappingLabels=False)
        self.plot.getAxis("left").setTextPen(colour("text"))

    def show_advice(self, advice: Advice, end: int, current: int, chosen: int | None) -> None:
        self._begin(end, current)
        self._bars = []
        limits = (advice.ceiling_batch, advice.floor_batch)
        batches = sorted(
            advice.batches, key=lambda b: (not b.counts, all(b is not limit for limit in limits))
        )
        if all(batch.counts and batch.hours == advice.typed.hours for batch in batches):
            batches = []  # The plain calculator: every bar would be the same.
        self._ids = [None, *(batch.id for batch in batches)]
        self._label_rows(["All batches" if batches else "Window", *(batch.name for batch in batches)])
        self._draw_overlap(advice.limits)
        for number, batch in enumerate(batches, 1):
            tone = Tone.INFO if batch.counts else Tone.MUTED
            self._draw_bar(number, batch.limits, tone, _remark(advice, batch))
        if chosen in self._ids[1:]:
            self._fill(-end, 2 * end, self._ids.index(chosen), 1, colour(Tone.MUTED, 35))
        x0, x1, y, height, brushes = map(list, zip(*self._bars, strict=True))
        self.plot.addItem(
            pg.BarGraphItem(x0=x0, x1=x1, y=y, height=height, brushes=brushes, pen=pg.mkPen(None))
        )
        where = min(current, end)
        label = f"Now {current:,} h" + (" →" if current > end else "") if current else "Now 0 (never)"
        self._write(label, where, -1.55, anchor=where > end / 2, tone=Tone.MUTED)
        self.setAccessibleDescription(" ".join(advice.explanation))

    def _label_rows(self, names: Sequence[str]) -> None:
        metrics = self.fontMetrics()
        labels = [metrics.elidedText(name, Qt.TextElideMode.ElideMiddle, self._label_width) for name in names]
        self.plot.getAxis("left").setTicks([list(enumerate(labels))])
        self.plot.setYRange(-2, len(names) - 0.4, padding=0)
        self._tried.setSpan(1.5 / (len(names) + 1.6), 1)  # It stops short of the labels on top.
        line = metrics.height() + 10
        self.plot.setMinimumHeight((len(names) + 3) * line)
        self.setMinimumHeight(min(len(names) + 3, 6) * line)
        self.setMaximumHeight(round((len(names) + 3) * line * 1.15))

    def _draw_overlap(self, window: Limits) -> None:
        if window.comfortable is None or window.floor is None or window.ceiling is None:
            self._draw_bar(0, window, Tone.GOOD, "")
            return
        rows = len(self._ids)
        self._fill(window.floor, window.ceiling, (rows - 1) / 2, rows, colour(Tone.GOOD, 28))
        self._fill(window.floor, window.ceiling, 0, _BAR_HEIGHT, colour(Tone.GOOD, 70))
        low, high = window.comfortable
        self._fill(low, high, 0, _BAR_HEIGHT, colour(Tone.GOOD, 170))
        self._write(f"Floor {figure(window.floor)}", window.floor, 0, anchor=window.floor > 0.12 * self._end)
        self._write(f"Ceiling {figure(window.ceiling)}", window.ceiling, 0)
        self._write(f"Comfortable {low:,} to {high:,}", (low + high) / 2, -0.9, anchor=0.5, tone=Tone.GOOD)

    def _draw_bar(self, number: int, window: Limits, tone: Tone, remark: str) -> None:
        floor, ceiling = window.floor, window.ceiling
        left, right = floor or 0, 2 * self._end if ceiling is None else ceiling
        if floor is None or ceiling is None:
            text = "No floor known" if floor is None else f"From {figure(floor)} h, no ceiling known"
            self._fill(left, right, number, _BAR_HEIGHT, colour(Tone.MUTED, 0 if floor is None else 40))
        elif window.values:
            text = f"{figure(floor)} to {figure(ceiling)} h"
            self._fill(left, right, number, _BAR_HEIGHT, colour(tone, 75))
        else:
            text = f"No room: floor {figure(floor)} h, ceiling {figure(ceiling)} h"
            left, right = sorted((max(right, 0), left))
            self._fill(left, right, number, _BAR_HEIGHT, colour(Tone.BAD if tone != Tone.MUTED else tone, 55))
        text = "  ·  ".join(filter(None, (text, remark)))
        # Beside a short bar, and otherwise on it.
        beside = right < 0.55 * self._end
        self._write(text, right if beside else min(right, 0.92 * self._end), number, anchor=not beside)

    def _fill(self, left: float, right: float, middle: float, height: float, brush: Any) -> None:
        self._bars.append((left, right, middle, height, brush))

    def _clicked(self, point: QPointF) -> None:
        if 0 <= (number := round(point.y())) < len(self._ids):
            self.picked.emit(self._ids[number])


def _remark(advice: Advice, batch: BatchLimits) -> str:
    if not batch.counts:
        return "stopped" if batch.stopped else "left out"
    sets = [
        limit
        for limit, setter, hours in (
            ("floor", advice.floor_batch, batch.limits.floor),
            ("ceiling", advice.ceiling_batch, batch.limits.ceiling),
        )
        if setter is batch and hours is not None
    ]
    return f"sets the {' and '.join(sets)}" if sets and len(advice.counted) > 1 else ""


class ReplayChart(_HoursChart):
    """Silent skips and repeated loads against the value."""

    picked = Signal(int)

    def __init__(self) -> None:
        super().__init__("Replay of each value")
        self.setMinimumHeight(6 * self.fontMetrics().height())
        self.plot.setToolTip("Click to try a value.")
        self.plot.setLabel("bottom", "RestartFlagExpiryHours")
        self.plot.getAxis("left").setStyle(maxTickLevel=0)
        self._legend = self.plot.addLegend(labelTextColor=colour("text"), sampleType=_FixedSample)
        self._legend.setParentItem(self.plot.getPlotItem())
        self._legend.anchor((0, 0.5), (0, 0.4))
        self._legend.setAcceptedMouseButtons(Qt.MouseButton.NoButton)

    def show_curve(self, points: Sequence[Replayed], end: int, current: int) -> None:
        self._begin(end, current)
        hours = [point.hours for point in points]
        series = (
            ("Silent skips", Tone.BAD, "o", [len(point.silent_skips) for point in points]),
            ("Repeated loads", Tone.SPECIAL, "t1", [len(point.repeated_loads) for point in points]),
        )
        for name, tone, symbol, counts in series:
            style = {"symbol": symbol, "symbolSize": 6, "symbolBrush": colour(tone), "symbolPen": None}
            # 0 means never, so no line leads from it to 1.
            self.plot.plot(hours[:1], counts[:1], pen=None, **style)
            self.plot.plot(hours[1:], counts[1:], name=name, pen=pg.mkPen(colour(tone)), **style)
        most = max(1, *(number for *_, counts in series for number in counts))
        self.plot.setYRange(0, most, padding=0.1)
        self.plot.getAxis("left").setTicks([[(n, f"{n:,}") for n in {0, most // 2, most}]])

    def _clicked(self, point: QPointF) -> None:
        if point.x() > -0.02 * self._end:
            self.picked.emit(min(max(round(point.x()), 0), self._end))


class _FixedSample(pg.ItemSample):  # type: ignore[misc]
    def mouseClickEvent(self, event: Any) -> None:
        """A stray click on the legend must not hide a curve."""
