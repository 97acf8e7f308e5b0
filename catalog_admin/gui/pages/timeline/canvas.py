"""The pyqtgraph scene: the time axis on top, names and bars under it, and the number running at the foot."""

from collections.abc import Callable
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QPoint, QRectF, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QFrame

from catalog_admin.gui.pages.timeline.drawing import (
    BarPainter,
    Frame,
    names_width,
    paint_concurrency,
    paint_names,
)
from catalog_admin.gui.pages.timeline.picture import Picture
from catalog_admin.gui.theme import colour
from catalog_admin.gui.widgets.plot import time_axis, to_axis
from catalog_admin.service.columns.tones import Tone

_MARGIN = 0.012  # of the run, at either end
_SHORTEST_VIEW = 0.02  # seconds
_FOOT_LINES = 4
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


class _Pane(pg.ViewBox):  # type: ignore[misc]
    """A view whose content is painted in pixels by a function."""

    def __init__(self, draw: Callable[[QPainter, QRectF], None]) -> None:
        super().__init__(enableMouse=False, enableMenu=False)
        self._draw = draw
        self.disableAutoRange()

    def paint(self, painter: QPainter, *_: Any) -> None:
        painter.save()
        painter.setClipRect(self.rect())
        self._draw(painter, self.rect())
        painter.restore()


def _rule_off(painter: QPainter, box: QRectF) -> None:
    painter.setPen(colour("line"))
    painter.drawLine(box.topLeft(), box.topRight())


class Canvas(pg.GraphicsLayoutWidget):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.setBackground(colour("base"))
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.picture: Picture | None = None
        self.scrolled = 0
        self.clock = ""
        self.fixed_row_height: int | None = None
        self._origin = 0.0
        self._names_widths, self._lacks_room = (0, 0), False
        self.bars, self.names = _Pane(self._paint_bars), _Pane(self._paint_names)
        self.foot = _Pane(self._paint_foot)
        self.axis = time_axis("top")
        self.axis.setPen(colour("line"))
        self.axis.setTextPen(colour(Tone.MUTED))
        self.axis.setGrid(110)
        self.axis.setStyle(maxTickLevel=0)
        self.axis.setZValue(-200)
        self.axis.linkToView(self.bars)
        corner, caption = _Pane(self._paint_clock), _Pane(self._paint_caption)
        for line, pair in enumerate(((corner, self.axis), (self.names, self.bars), (caption, self.foot))):
            for column, item in enumerate(pair):
                self.ci.addItem(item, line, column)
        self.ci.setContentsMargins(0, 0, 0, 0)
        self.ci.setSpacing(0)
        self.line_height: int = self.fontMetrics().height()
        self.axis.setHeight(self.line_height + 8)
        self.ci.layout.setRowFixedHeight(0, self.line_height + 8)
        self.ci.layout.setRowFixedHeight(2, _FOOT_LINES * self.line_height)
        self.margins_height = (_FOOT_LINES + 1) * self.line_height + 8

    def show_picture(self, picture: Picture) -> None:
        self._origin = to_axis(picture.timeline.origin)
        self.picture = picture
        labels = [*picture.labels, (self.clock, 0), ("Running at once", 0)]
        short = [(picture.shortened(text), depth) for text, depth in labels]
        self._names_widths = names_width(self.font(), labels), names_width(self.font(), short)
        self.arrange()

    def arrange(self) -> None:
        """Where the names would take too much room, they do without the words that all begin with."""
        whole, short = self._names_widths
        self._lacks_room = whole > self.width() * 2 // 5
        width = min(short, self.width() // 2) if self._lacks_room else whole
        self.ci.layout.setColumnFixedWidth(0, width)
        self.ci.layout.activate()
        self.viewport().update()

    @property
    def bars_height(self) -> int:
        return max(int(self.height()) - self.margins_height, 1)

    @property
    def tallest_row(self) -> int:
        return self.line_height * (9 if self.picture and self.picture.lanes else 3)

    @property
    def row_height(self) -> int:
        """Rows grow to use spare room, and never shrink below a readable name."""
        rows = len(self.picture.labels) if self.picture else 0
        roomy = min(self.bars_height // max(rows, 1), self.tallest_row)
        return self.fixed_row_height or max(roomy, self.line_height + 5)

    @property
    def whole(self) -> tuple[float, float]:
        """The first second and the length of the view that fits the run."""
        seconds = self.picture.seconds if self.picture else 1
        return -seconds * _MARGIN, seconds * (1 + 3 * _MARGIN)

    @property
    def frame(self) -> Frame:
        low, high = self.bars.viewRange()[0]
        size = max(self.bars.width(), 1), self.bars.height()
        return Frame(*size, low - self._origin, high - low, self.scrolled, self.row_height)

    def look_at(self, first_second: float, seconds: float) -> None:
        """Stays within the run."""
        earliest, longest = self.whole
        seconds = min(max(seconds, _SHORTEST_VIEW), longest)
        low = self._origin + min(max(first_second, earliest), earliest + longest - seconds)
        self.bars.setXRange(low, low + seconds, padding=0)
        self.viewport().update()

    def locate(self, point: QPoint) -> tuple[float, int | None]:
        """The second and the row under a point. Over the names, the second is before the view."""
        frame, inside = self.frame, self.bars.mapFromScene(self.mapToScene(point))
        row = (
            int((inside.y() + self.scrolled) // frame.row_height) if 0 <= inside.y() < frame.height else None
        )
        return frame.first_second + inside.x() * frame.seconds / frame.width, row

    def _paint_bars(self, painter: QPainter, _box: QRectF) -> None:
        if self.picture:
            BarPainter(painter, self.picture, self.frame).paint()

    def _paint_names(self, painter: QPainter, box: QRectF) -> None:
        if self.picture:
            paint_names(painter, self.picture, self.frame, box.width(), self._lacks_room)

    def _paint_clock(self, painter: QPainter, box: QRectF) -> None:
        painter.setPen(colour(Tone.MUTED))
        painter.drawText(box.adjusted(0, 0, -12, 0), _RIGHT, self.clock)

    def _paint_foot(self, painter: QPainter, box: QRectF) -> None:
        _rule_off(painter, box)
        if self.picture:
            paint_concurrency(painter, self.picture, self.frame, box.height())

    def _paint_caption(self, painter: QPainter, box: QRectF) -> None:
        _rule_off(painter, box)
        if self.picture:
            painter.setPen(colour(Tone.MUTED))
            width = self.picture.timeline.concurrency
            text = f"Running at once\nat most {width.peak:,}\naverage {width.average:.1f}"
            painter.drawText(box.adjusted(0, 0, -12, 0), _RIGHT, text)
