"""The two pictures, on the same axis of hours: each batch's window, and the replay."""

from collections.abc import Sequence
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QPointF, QSize, Qt, Signal

from catalog_admin.domain.expiry.advice import Advice, BatchLimits
from catalog_admin.domain.expiry.limits import Limits
from catalog_admin.domain.expiry.replay import RECORDED_TIMES, Replayed
from catalog_admin.domain.runs.result import RunResult
from catalog_admin.domain.wording import figure
from catalog_admin.gui.theme import colour
from catalog_admin.gui.widgets.flow import FlowLayout, flow
from catalog_admin.gui.widgets.plot import make_plot
from catalog_admin.gui.widgets.screen_fit import Scroller
from catalog_admin.gui.widgets.text import Label, set_tone, tooltip
from catalog_admin.service.columns.tones import RESULT_TONES, Tone
from catalog_admin.service.glossary import meaning

_AXIS_CHARACTERS = 7
# Within a row, whose height is 1, the caption stands above the bar.
_CAPTION_AT, _BAR_AT, _BAR_HEIGHT = -0.2, 0.26, 0.34
_SERIES = (  # name, tone, pyqtgraph's symbol, and the same as a character
    ("Silent skips", RESULT_TONES[RunResult.SILENT], "o", "●"),
    ("Repeated loads", Tone.SPECIAL, "t1", "▲"),
)


class _HoursChart(Scroller):
    """A plot from 0 hours up, with lines at the current value and at the one being tried."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.plot = make_plot(name)
        self.plot.setMouseEnabled(False, False)
        self.plot.getPlotItem().setContentsMargins(0, 4, 14, 0)
        self.plot.getAxis("left").setWidth(_AXIS_CHARACTERS * self.fontMetrics().averageCharWidth())
        self.plot.scene().sigMouseClicked.connect(
            lambda event: self._clicked(self.plot.getViewBox().mapSceneToView(event.scenePos()))
        )
        self.setWidget(self.plot)
        self._end = 1
        self._tried = pg.InfiniteLine(pen=pg.mkPen(colour(Tone.INFO), width=2))
        self._tried.setZValue(5)

    def sizeHint(self) -> QSize:
        """A plot asks for far more height than it needs, which would make the page scroll."""
        return self.minimumSize()

    def point_at(self, hours: int) -> None:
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

    def _clicked(self, point: QPointF) -> None:
        raise NotImplementedError


class WindowsChart(_HoursChart):
    """The overlap on top, then a bar for each batch from its floor to its ceiling."""

    picked = Signal(object)  # a batch's ID, or None for the overlap

    def __init__(self) -> None:
        super().__init__("Floor and ceiling of each batch")
        self._ids: list[int | None] = []
        self._bars: list[tuple[float, float, float, float, Any]] = []
        self._captions: list[tuple[Any, str, str]] = []  # the item, the batch's name and its figures
        self.plot.invertY(True)
        self.plot.hideAxis("bottom")
        self.plot.showAxis("top")
        self.plot.getAxis("left").setTicks([])
        self.plot.getViewBox().sigResized.connect(self._shorten_captions)

    def show_advice(self, advice: Advice, end: int, current: int, chosen: int | None, every: bool) -> None:
        self._begin(end, current)
        self._bars, self._captions = [], []
        batches = _batches_to_draw(advice, every)
        self._ids = [None, *(batch.id for batch in batches)]
        self._make_room(len(self._ids))
        self._draw_overlap("All batches" if batches else "Window", advice.limits)
        for number, batch in enumerate(batches, 1):
            tone = Tone.INFO if batch.counts else Tone.MUTED
            self._draw_bar(number, batch.name, batch.limits, tone, _remark(advice, batch))
        if chosen in self._ids[1:]:
            self._fill(-end, 2 * end, self._ids.index(chosen) + _BAR_AT, 0.46, colour(Tone.MUTED, 35))
        x0, x1, y, height, brushes = map(list, zip(*self._bars, strict=True))
        self.plot.addItem(
            pg.BarGraphItem(x0=x0, x1=x1, y=y, height=height, brushes=brushes, pen=pg.mkPen(None))
        )
        where = min(current, end)
        label = f"Now {current:,} h" + (" →" if current > end else "") if current else "Now 0 (never)"
        self._write(label, where, -0.8, anchor=where > end / 2, tone=Tone.MUTED)
        self._shorten_captions()
        self.setAccessibleDescription(" ".join(advice.explanation))

    def _make_room(self, rows: int) -> None:
        self.plot.setYRange(-1.1, rows - 0.4, padding=0)
        self._tried.setSpan(0.6 / (rows + 0.7), 1)  # It stops short of the label on top.
        line = 2 * self.fontMetrics().height() + 8
        self.plot.setMinimumHeight(round((rows + 1.5) * line))
        self.setMinimumHeight(round(min(rows + 1.5, 5.5) * line))
        self.setMaximumHeight(round((rows + 1.5) * line * 1.15))

    def _draw_overlap(self, name: str, window: Limits) -> None:
        if window.comfortable is None or window.floor is None or window.ceiling is None:
            self._draw_bar(0, name, window, Tone.GOOD, "")
            return
        for number in range(1, len(self._ids)):
            self._fill(window.floor, window.ceiling, number + _BAR_AT, _BAR_HEIGHT, colour(Tone.GOOD, 50))
        self._fill(window.floor, window.ceiling, _BAR_AT, _BAR_HEIGHT, colour(Tone.GOOD, 70))
        low, high = window.comfortable
        self._fill(low, high, _BAR_AT, _BAR_HEIGHT, colour(Tone.GOOD, 170))
        limits = f"{figure(window.floor)} to {figure(window.ceiling)} h"
        self._caption(0, name, f"{limits}  ·  comfortable {low:,} to {high:,}")

    def _draw_bar(self, number: int, name: str, window: Limits, tone: Tone, remark: str) -> None:
        floor, ceiling = window.floor, window.ceiling
        left, right = floor or 0, 2 * self._end if ceiling is None else ceiling
        if floor is None or ceiling is None:
            text = "no floor known" if floor is None else f"from {figure(floor)} h, no ceiling known"
            brush = colour(Tone.MUTED, 0 if floor is None else 40)
        elif window.values:
            text, brush = f"{figure(floor)} to {figure(ceiling)} h", colour(tone, 75)
        else:
            text = f"no room, floor {figure(floor)} h, ceiling {figure(ceiling)} h"
            left, right = sorted((max(right, 0), left))
            brush = colour(Tone.BAD if tone != Tone.MUTED else tone, 55)
        self._fill(left, right, number + _BAR_AT, _BAR_HEIGHT, brush)
        self._caption(number, name, "  ·  ".join(filter(None, (text, remark))))

    def _caption(self, number: int, name: str, figures: str) -> None:
        self._captions.append((self._write("", 0, number + _CAPTION_AT), name, figures))

    def _shorten_captions(self) -> None:
        """Fit each caption to the width. Its remark gives way first, and then the name."""
        metrics, room = self.fontMetrics(), round(self.plot.getViewBox().width()) - 12
        for item, name, figures in self._captions:
            if metrics.horizontalAdvance(f"{name}: {figures}") > room:
                figures = figures.partition("  ·  sets")[0]  # The cards above say it too.
            for_name = max(room - metrics.horizontalAdvance(f": {figures}"), room // 3)
            short = metrics.elidedText(name, Qt.TextElideMode.ElideMiddle, for_name)
            item.setToolTip(tooltip(name * (short != name)))
            item.setText(metrics.elidedText(f"{short}: {figures}", Qt.TextElideMode.ElideRight, room))

    def _write(self, text: str, x: float, y: float, anchor: float = 0, tone: str = "text") -> Any:
        """Add text on a backing, so that the upright lines pass behind it."""
        item = pg.TextItem(text, colour(tone), anchor=(anchor, 0.5), fill=colour("base"))
        item.textItem.document().setDocumentMargin(1)
        item.setPos(x, y)
        item.setZValue(10)
        self.plot.addItem(item)
        return item

    def _fill(self, left: float, right: float, middle: float, height: float, brush: Any) -> None:
        self._bars.append((left, right, middle, height, brush))

    def _clicked(self, point: QPointF) -> None:
        if 0 <= (number := round(point.y())) < len(self._ids):
            self.picked.emit(self._ids[number])


def _batches_to_draw(advice: Advice, every: bool) -> list[BatchLimits]:
    """Return those that set the floor and the ceiling, and with `every` the others after them."""

    def sets_a_limit(batch: BatchLimits) -> bool:
        return batch is advice.ceiling_batch or batch is advice.floor_batch

    if all(batch.counts and batch.hours == advice.typed.hours for batch in advice.batches):
        return []  # The plain calculator: every bar would be the same.
    ranked = sorted(advice.batches, key=lambda batch: (not batch.counts, not sets_a_limit(batch)))
    return ranked if every else list(filter(sets_a_limit, ranked))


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
        self.setMinimumHeight(8 * self.fontMetrics().height())
        self.plot.setToolTip(tooltip(f"Click to try a value. {RECORDED_TIMES}"))
        self.plot.setLabel("bottom", "Expiry in hours (RestartFlagExpiryHours)")
        self.plot.getAxis("left").setStyle(maxTickLevel=0)

    def show_curve(self, points: Sequence[Replayed], end: int, current: int) -> None:
        self._begin(end, current)
        hours = [point.hours for point in points]
        series = [len(p.silent_skips) for p in points], [len(p.repeated_loads) for p in points]
        for (name, tone, symbol, _), counts in zip(_SERIES, series, strict=True):
            style = {"symbol": symbol, "symbolSize": 6, "symbolBrush": colour(tone), "symbolPen": None}
            # 0 means never, so no line leads from it to 1.
            self.plot.plot(hours[:1], counts[:1], pen=None, **style)
            self.plot.plot(hours[1:], counts[1:], name=name, pen=pg.mkPen(colour(tone)), **style)
        most = max(1, *(number for counts in series for number in counts))
        self.plot.setYRange(0, most, padding=0.1)
        self.plot.getAxis("left").setTicks([[(n, f"{n:,}") for n in {0, most // 2, most}]])

    def _clicked(self, point: QPointF) -> None:
        if point.x() > -0.02 * self._end:
            self.picked.emit(min(max(round(point.x()), 0), self._end))


def replay_legend() -> FlowLayout:
    """Return the names of the replay's curves, to stand above it."""
    labels = []
    for name, tone, _, sign in _SERIES:
        label = Label(f"{sign} {name}", wrap=False)
        label.setToolTip(tooltip(meaning(name)))
        set_tone(label, tone)
        labels.append(label)
    return flow(*labels, spacing=14)
