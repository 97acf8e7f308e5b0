"""Painting one frame of the chart, in pixels, with one call for all the bars of a colour."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QFont, QFontMetrics, QPainter, QPen

from catalog_admin.domain.precedence.timeline import Bar
from catalog_admin.domain.runs.result import RunResult
from catalog_admin.domain.wording import duration
from catalog_admin.gui.pages.timeline.legend import LEFT, ghost_pen
from catalog_admin.gui.pages.timeline.picture import RESULTS, Mask, Picture
from catalog_admin.gui.theme import colour
from catalog_admin.gui.widgets.badges import bar_brush, draw_badge
from catalog_admin.service.columns.tones import RESULT_TONES, Tone, tone_of

INDENT = 14
_THINNEST = 2  # pixels, so that a run of no length can be seen
_MOST_DETAILED = 300  # with more bars than this in view, only the critical path and lit chain get arrows
_FEW_ROWS = 12  # up to here, every bar has its duration beside it
_SHORTEST_NAME = 8  # characters
_SLIVER = 8  # pixels
_ONE_LINE = LEFT | Qt.TextFlag.TextSingleLine
_DIM = 0.35
_HEAD = 3

Numbers = NDArray[np.float64]


@dataclass(frozen=True)
class Frame:
    """The part of the picture that is in view."""

    width: float
    height: float
    first_second: float
    seconds: float
    scrolled: float  # pixels
    row_height: int

    def x(self, seconds: Numbers) -> Numbers:
        """Kept near the view, since Qt draws badly far outside it."""
        pixels = (seconds - self.first_second) * (self.width / self.seconds)
        return np.clip(np.round(pixels), -50, self.width + 50)

    def y(self, rows: NDArray[np.int_]) -> Numbers:
        """The middle of each row."""
        return np.round((rows + 0.5) * self.row_height - self.scrolled)

    def rows(self, total: int) -> range:
        last = int((self.scrolled + self.height) / self.row_height) + 1
        return range(int(self.scrolled / self.row_height), min(last, total))

    def row_box(self, row: int, width: float) -> QRectF:
        return QRectF(0, row * self.row_height - self.scrolled, width, self.row_height)


class BarPainter:
    def __init__(self, painter: QPainter, picture: Picture, frame: Frame) -> None:
        self.painter, self.picture, self.frame = painter, picture, frame
        self.metrics = painter.fontMetrics()
        self.half = max(round(frame.row_height * 0.3), frame.row_height // 2 - 7 if picture.lanes else 0, 1)
        self.left, self.middle = frame.x(picture.start), frame.y(picture.row)
        self.right = np.maximum(frame.x(picture.end), self.left + _THINNEST)
        self.seen = self._in_view(self.left, self.right, self.middle)
        self.detailed = self.seen.sum() <= _MOST_DETAILED + len(frame.rows(len(picture.rows)))

    def paint(self) -> None:
        picture, painter = self.picture, self.painter
        _shade_rows(painter, picture, self.frame, self.frame.width)
        self._ghosts()
        self._deadline()
        for shown, opacity in ((~picture.bright, _DIM), (picture.bright, 1)):
            painter.setOpacity(opacity)
            self._bars(self.seen & shown)
            self._arrows(shown)
            if self.frame.row_height >= self.metrics.height():
                self._labels(self.seen & shown)
        if picture.selected:
            painter.setPen(QPen(colour("text"), 2))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawRect(self._box(picture.index[picture.selected.id]).adjusted(-1, -1, 2, 2))

    def _in_view(self, left: Numbers, right: Numbers, middle: Numbers) -> Mask:
        frame = self.frame
        across = (right >= 0) & (left <= frame.width)
        return across & (middle >= -frame.row_height) & (middle <= frame.height + frame.row_height)

    def _box(self, at: int) -> QRectF:
        return QRectF(
            self.left[at], self.middle[at] - self.half, self.right[at] - self.left[at], 2 * self.half
        )

    def _rectangles(self, left: Numbers, right: Numbers, middle: Numbers, half: int) -> None:
        corners = zip(left.tolist(), (middle - half).tolist(), (right - left).tolist(), strict=True)
        if boxes := [QRectF(x, y, width, 2 * half) for x, y, width in corners]:
            self.painter.drawRects(boxes)

    def _ghosts(self) -> None:
        picture, frame = self.picture, self.frame
        left, middle = frame.x(picture.ghost_start), frame.y(picture.ghost_row)
        right = np.maximum(frame.x(picture.ghost_end), left + _THINNEST)
        seen = self._in_view(left, right, middle)
        self.painter.setPen(ghost_pen() if self.detailed else QPen(Qt.PenStyle.NoPen))
        self.painter.setBrush(colour(Tone.MUTED, 28 if self.detailed else 90))
        if picture.lanes and picture.other:  # A lane is full, so they go in a band under it.
            self._rectangles(left[seen], right[seen], middle[seen] + self.half + 4, 2)
        else:
            self._rectangles(left[seen], right[seen], middle[seen], self.half + (2 if picture.other else 0))
        for at in (
            np.flatnonzero(seen).tolist() if picture.lanes and not picture.other and self.detailed else ()
        ):
            box = QRectF(left[at], middle[at] - self.half, right[at] - left[at], 2 * self.half)
            self._name_inside(picture.ghost_names[at], box, Tone.MUTED)

    def _deadline(self) -> None:
        progress = self.picture.progress
        if progress and progress.due:
            (x,) = self.frame.x(np.array([(progress.due - self.picture.timeline.origin).total_seconds()]))
            if x > self.frame.width:
                return
            self.painter.setPen(QPen(colour(Tone.BAD), 2))
            self.painter.drawLine(QLineF(x, 0, x, self.frame.height))
            width = self.metrics.horizontalAdvance("Deadline") + 5
            self._write(QRectF(x - width, 2, width, self.metrics.height()), "Deadline", Tone.BAD)

    def _bars(self, shown: Mask) -> None:
        picture, painter = self.picture, self.painter
        for code in np.unique(picture.result[shown]).tolist():
            result = RESULTS[code]
            for strong in (False, True):
                chosen = shown & (picture.result == code) & (picture.on_spine == strong)
                outlined = self.detailed or result != RunResult.SUCCESS
                painter.setPen(QPen(colour(RESULT_TONES[result])) if outlined else QPen(Qt.PenStyle.NoPen))
                painter.setBrush(bar_brush(result, strong))
                left, right, middle = self.left[chosen], self.right[chosen], self.middle[chosen]
                if not self.detailed and len(left):
                    left, right, middle = _join_slivers(left, right, middle)
                gap = np.clip(right - left - 1, 0, 1 + outlined) if picture.lanes else 0
                self._rectangles(left, right - gap, middle, self.half)

    def _arrows(self, shown: Mask) -> None:
        picture, frame = self.picture, self.frame
        before = picture.before
        touching = (self.middle == self.middle[before]) & (self.left - self.right[before] < 2 * _HEAD)
        linked = shown & (before >= 0) & ~touching
        top, bottom = (
            np.minimum(self.middle, self.middle[before]),
            np.maximum(self.middle, self.middle[before]),
        )
        crossing = (
            (bottom >= 0) & (top <= frame.height) & (self.left >= 0) & (self.right[before] <= frame.width)
        )
        lit = picture.chain & picture.chain[before]
        plain = (self.seen | self.seen[before]) & self.detailed & ~lit & ~picture.on_spine
        for chosen, pen in (
            (plain, QPen(colour(Tone.MUTED, 150), 1)),
            (picture.on_spine & ~lit, QPen(colour("text"), 1)),
            (lit, QPen(colour(Tone.INFO), 2 if self.detailed else 1)),
        ):
            self._draw_arrows(np.flatnonzero(linked & crossing & chosen), pen)

    def _draw_arrows(self, targets: NDArray[np.intp], pen: QPen) -> None:
        """Out of the predecessor's end, then up or down onto the start of the bar."""
        sources = self.picture.before[targets]
        y_from, y_to = self.middle[sources], self.middle[targets]
        down = np.sign(y_to - y_from)
        x_from = self.right[sources]
        x_to = np.where(down == 0, self.left[targets], np.maximum(self.left[targets], x_from) + 2)
        y_tip = y_to - down * (self.half + 1)
        y_from, y_tip = (np.clip(y, -50, self.frame.height + 50) for y in (y_from, y_tip))
        parts = [(x_from, y_from, x_to, y_from), (x_to, y_from, x_to, y_tip)]
        for side in (-_HEAD, _HEAD) if self.detailed else ():
            across, back = np.where(down == 0, -_HEAD, side), np.where(down == 0, side, -down * _HEAD)
            parts.append((x_to, y_tip, x_to + across, y_tip + back))
        if lines := [QLineF(*ends) for part in parts for ends in np.column_stack(part).tolist()]:
            self.painter.setPen(pen)
            self.painter.drawLines(lines)

    def _labels(self, shown: Mask) -> None:
        """Beside a bar, only what matters is spelled out: the rest is a hover away."""
        picture = self.picture
        side = min(2 * self.half, self.metrics.height()) if picture.lanes else 2 * self.half
        unusual = shown & (picture.result != RESULTS.index(RunResult.SUCCESS))
        badged = unusual & (self.detailed or unusual.sum() <= _MOST_DETAILED)
        if picture.lanes:
            tall = 2 * self.half >= _SHORTEST_NAME * self.metrics.averageCharWidth()
            narrowest = self.metrics.height() if tall else 6 * self.metrics.averageCharWidth()
            named = shown & (self.right - self.left >= narrowest)
        else:
            notable = picture.bright & (picture.on_spine | picture.chain | (len(picture.rows) <= _FEW_ROWS))
            named = shown & self.detailed & (unusual | picture.suspect | notable)
        for at in np.flatnonzero(badged | named | (shown & picture.suspect & self.detailed)).tolist():
            bar, box = picture.bars[at], self._box(at)
            badge = QRectF(box.left(), box.center().y() - side // 2, side if badged[at] else 0, side)
            if badged[at]:
                draw_badge(self.painter, badge, bar.result)
            if not picture.lanes:
                self._label_beside(bar, box.united(badge))
            elif named[at]:
                self._label_inside(bar, box.adjusted(badge.width(), 0, 0, 0))
            elif bar.suspect:
                self._write(box.adjusted(4, 0, 20, 0), "?", Tone.WARNING)

    def _label_beside(self, bar: Bar, box: QRectF) -> None:
        text = _label_of(bar)
        width = self.metrics.horizontalAdvance(text) + 2
        picture, inside = self.picture, box.intersected(QRectF(0, box.top(), self.frame.width, box.height()))
        if bar.result == RunResult.SUCCESS and not bar.suspect and inside.width() > width + 14:
            self._write(inside.adjusted(8, 0, 0, 0), text, "base" if bar.on_spine else "text")
            return
        at = picture.index[bar.id]
        left = self.left[picture.before == at].max(initial=box.right()) + 9  # past its own arrows
        if bar.result == RunResult.RUNNING and not picture.other:  # and past the time that it still needs
            left = (
                self.frame.x(picture.ghost_end[picture.ghost_row == picture.row[at]]).max(initial=left - 9)
                + 9
            )
        if left + width > self.frame.width:
            left = box.left() - width - 6
        in_the_way = (picture.row == picture.row[at]) & (self.right > left) & (self.left < left + width)
        if left >= 0 and not in_the_way.any():
            tone = Tone.WARNING if bar.suspect else tone_of(bar.result) or Tone.MUTED
            self._write(QRectF(left, box.top(), width, box.height()), text, tone)

    def _label_inside(self, bar: Bar, box: QRectF) -> None:
        name = bar.package.name + (" (suspect clock)" if bar.suspect else "")
        solid = bar.result == RunResult.FAILED or (bar.result == RunResult.SUCCESS and bar.on_spine)
        self._name_inside(name, box, "base" if solid else "text")

    def _name_inside(self, name: str, box: QRectF, ink: str) -> None:
        """Upright where the name does not fit across."""
        box = box.intersected(QRectF(0, box.top(), self.frame.width, box.height()))
        if self.metrics.horizontalAdvance(name) + 7 > box.width():
            name = self.picture.shortened(name)
        upright = box.width() < min(self.metrics.horizontalAdvance(name) + 7, box.height())
        length, across = (box.height(), box.width()) if upright else (box.width(), box.height())
        text = self.metrics.elidedText(name, Qt.TextElideMode.ElideMiddle, int(length) - 6)
        if (text != name and len(text) < _SHORTEST_NAME) or across < self.metrics.ascent():
            return
        self.painter.save()
        self.painter.translate(box.bottomLeft() if upright else box.topLeft())
        self.painter.rotate(-90 if upright else 0)
        self._write(QRectF(3, -1 if upright else 0, length, across), text, ink)
        self.painter.restore()

    def _write(self, box: QRectF, text: str, ink: str) -> None:
        self.painter.setPen(colour(ink))
        self.painter.drawText(box.adjusted(0, -8, 2, 8), _ONE_LINE, text)


def _label_of(bar: Bar) -> str:
    parts = [
        "" if bar.result == RunResult.SUCCESS else bar.result,
        "" if bar.run.seconds is None or bar.result == RunResult.ABORTED else duration(bar.run.seconds),
        "suspect clock" if bar.suspect else "",
    ]
    return ", ".join(filter(None, parts))


def _join_slivers(left: Numbers, right: Numbers, middle: Numbers) -> tuple[Numbers, Numbers, Numbers]:
    """Touching bars of a row that are too thin to tell apart become one."""
    thin = right - left < _SLIVER
    joined = thin[1:] & thin[:-1] & (middle[1:] == middle[:-1]) & (left[1:] <= right[:-1])
    firsts = np.flatnonzero(np.append(True, ~joined))
    return np.minimum.reduceat(left, firsts), np.maximum.reduceat(right, firsts), middle[firsts]


def paint_concurrency(painter: QPainter, picture: Picture, frame: Frame, height: float) -> None:
    """Each pixel shows the average over its time, so the moment between two packages leaves no gap."""
    peak, times = picture.timeline.concurrency.peak, picture.step_times
    if not peak:
        return
    pixel = frame.seconds / frame.width
    edges = frame.first_second + pixel * np.arange(int(frame.width) + 1)
    numbers = np.ceil(np.diff(np.interp(edges, times, picture.worked_until)) / pixel - 0.25)
    heights = np.round(numbers * (height - 6) / peak)
    lefts = np.flatnonzero(np.diff(heights, prepend=-1)).tolist()
    columns = zip(lefts, [*lefts[1:], len(heights)], heights[lefts].tolist(), strict=True)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(colour(Tone.INFO, 110))
    painter.drawRects([QRectF(left, height - tall, right - left, tall) for left, right, tall in columns])


def names_width(font: QFont, labels: Iterable[tuple[str, int]]) -> int:
    bold = QFont(font)
    bold.setBold(True)
    longest = sorted(labels, key=lambda label: len(label[0]) + 2 * label[1])[-20:]
    widths = (QFontMetrics(bold).horizontalAdvance(text) + INDENT * depth for text, depth in longest)
    return max(widths, default=0) + INDENT + 14


def paint_names(painter: QPainter, picture: Picture, frame: Frame, width: float, is_short: bool) -> None:
    """The critical path is in bold, and a package that was removed is struck out."""
    _shade_rows(painter, picture, frame, width)
    font = painter.font()
    for number in (
        frame.rows(len(picture.labels)) if frame.row_height >= painter.fontMetrics().height() else ()
    ):
        text, depth = picture.labels[number]
        absent = number >= len(picture.rows)
        bars = () if absent or picture.lanes else picture.rows[number].bars
        bright = picture.lanes or any(picture.bright[picture.index[bar.id]] for bar in bars)
        font.setBold(any(bar.on_spine for bar in bars))
        font.setStrikeOut(number in picture.removed_rows)
        painter.setFont(font)
        painter.setPen(colour("text" if bright else Tone.MUTED))
        box = frame.row_box(number, width - 4).adjusted(INDENT * (depth + 1) + 4, 0, 0, 0)
        text = picture.shortened(text) if is_short else text
        shown = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideMiddle, int(box.width()))
        painter.drawText(box, _ONE_LINE, shown)
        if any(bar.is_batch for bar in bars):
            _fold_sign(
                painter, QPointF(box.left() - 8, box.center().y()), bars[0].package.id in picture.folded
            )


def _fold_sign(painter: QPainter, centre: QPointF, folded: bool) -> None:
    corners = ((-2, -4), (3, 0), (-2, 4)) if folded else ((-4, -2), (4, -2), (0, 3))
    painter.setBrush(painter.pen().color())
    painter.drawPolygon([centre + QPointF(x, y) for x, y in corners])


def _shade_rows(painter: QPainter, picture: Picture, frame: Frame, width: float) -> None:
    for number in frame.rows(len(picture.labels)):
        if number % 2:
            painter.fillRect(frame.row_box(number, width), colour(Tone.MUTED, 12))
    if picture.selected and not picture.lanes:
        painter.fillRect(frame.row_box(picture.row_of(picture.selected), width), colour("selection", 170))
