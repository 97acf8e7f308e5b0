"""The whole period at a glance: a strip of days for each batch. It never scrolls."""

from collections.abc import Collection, Sequence
from datetime import date, timedelta
from math import ceil

from PySide6.QtCore import QPoint, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QBrush, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QFrame

from catalog_admin.domain.catalog.rows import Package
from catalog_admin.domain.period.review import NightState, Review
from catalog_admin.domain.period.words import short_day
from catalog_admin.domain.schedule.days import MONTH_NAMES
from catalog_admin.gui.theme import colour
from catalog_admin.gui.widgets.text import tooltip
from catalog_admin.service.columns.history import NIGHT_TONES, NIGHT_WORDS
from catalog_admin.service.columns.tones import Tone

_Fill = Qt.BrushStyle
# A share of the height and a fill, so that no two differ only in colour.
_SHAPES = {
    NightState.STILL_MISSING: (1, _Fill.SolidPattern),
    NightState.CANNOT_TELL: (1, _Fill.Dense5Pattern),
    NightState.LOADED_TWICE: (1, _Fill.HorPattern),
    NightState.INCOMPLETE: (1, _Fill.NoBrush),
    NightState.LATE: (0.65, _Fill.Dense4Pattern),
    NightState.NOT_OVER: (0.35, _Fill.NoBrush),
    NightState.COMPLETE: (0.35, _Fill.SolidPattern),
}
_MARGIN, _NARROWEST, _WIDEST_BAR = 10, 5, 22  # pixels
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter


class Strips(QFrame):
    """A bar that stands for several cycles, days or batches shows the worst of them."""

    picked = Signal(list, date, date)  # some batches, from one day to another

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("card")
        self.setAccessibleName("Days of each batch. The table below lists the same nights")
        self.setMouseTracking(True)
        self.lines: list[tuple[str, list[Package], bytes]] = []
        self._first, self._length = date.min, 0
        self._lit: Collection[tuple[int, date]] = ()
        self._step = self.fontMetrics().height() + 5

    def show_batches(self, review: Review | None, batches: Sequence[Package], most: int) -> None:
        """Show at most `most` strips. The last stands for all the batches that are left."""
        self.lines = []
        if review:
            self._first, self._length = review.first_day, review.length
            own = len(batches) if len(batches) <= most else most - 1
            self.lines = [(batch.name, [batch], bytes(review.strips[batch])) for batch in batches[:own]]
            if rest := list(batches[own:]):
                worst = bytes(map(min, zip(*(review.strips[batch] for batch in rest), strict=True)))
                self.lines.append((f"{len(rest):,} more batches", rest, worst))
        self.setMaximumHeight(self.sizeHint().height())
        self.updateGeometry()
        self.update()

    def sizeHint(self) -> QSize:
        return QSize(0, (len(self.lines) + 2) * self._step + _MARGIN if self.lines else 0)

    def light(self, days: Collection[tuple[int, date]]) -> None:
        """Highlight these days, each with its batch's ID."""
        self._lit = days
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        left, days, width = self._scale()
        places = {batch.id: at for at, (_, batches, _) in enumerate(self.lines) for batch in batches}
        lit = {(places.get(id), (day - self._first).days // days) for id, day in self._lit}
        with QPainter(self) as painter:
            self._draw_dates(painter)
            for line, (name, _, strip) in enumerate(self.lines):
                top = self._top(line)
                painter.setPen(colour("text"))
                name = self.fontMetrics().elidedText(name, Qt.TextElideMode.ElideMiddle, left - 2 * _MARGIN)
                painter.drawText(QRectF(_MARGIN, top, left, self._step), _LEFT, name)
                for at, day in enumerate(range(0, self._length, days)):
                    box = QRectF(left + at * width, top, width, self._step)
                    if (line, at) in lit:
                        painter.fillRect(box, colour(Tone.INFO, 90))
                        painter.fillRect(box.adjusted(0, self._step - 2, 0, 0), colour(Tone.INFO))
                    inset = max(width - _WIDEST_BAR, 2 if width < 12 else 3) / 2
                    _draw_bar(painter, box.adjusted(inset, 3, -inset, -4), min(strip[day : day + days]))
            self._draw_legend(painter)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        words = ""
        if found := self._under(event.position().toPoint()):
            (name, _, strip), days = self.lines[found[0]], found[1]
            when = " to ".join(
                dict.fromkeys(f"{self._day(at):%a} {self._day(at)}" for at in (days[0], days[-1]))
            )
            words = f"{name}, {when}: {NIGHT_WORDS[NightState(min(strip[days.start : days.stop]))]}"
        self.setToolTip(tooltip(words))
        self.setCursor(Qt.CursorShape.PointingHandCursor if found else Qt.CursorShape.ArrowCursor)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if found := self._under(event.position().toPoint()):
            self.picked.emit(self.lines[found[0]][1], self._day(found[1][0]), self._day(found[1][-1]))

    def _under(self, point: QPoint) -> tuple[int, range] | None:
        """Return the line and the days at a point. A name stands for all days."""
        (left, days, width), line = self._scale(), (point.y() - self._top(0)) // self._step
        first = int((point.x() - left) // width) * days
        if not 0 <= line < len(self.lines) or first >= self._length:
            return None
        return line, range(self._length) if first < 0 else range(first, min(first + days, self._length))

    def _scale(self) -> tuple[int, int, float]:
        """Return where the bars begin, how many days each stands for, and how wide it is."""
        names = max((self.fontMetrics().horizontalAdvance(name) for name, _, _ in self.lines), default=0)
        left = min(names + 2, self.width() * 3 // 8) + 2 * _MARGIN
        room, length = max(self.width() - left - _MARGIN, _NARROWEST), max(self._length, 1)
        days = ceil(length * _NARROWEST / room)
        return left, days, room / ceil(length / days)

    def _top(self, line: int) -> int:
        return _MARGIN // 2 + (line + 1) * self._step

    def _day(self, number: int) -> date:
        return self._first + timedelta(days=number)

    def _draw_dates(self, painter: QPainter) -> None:
        """Name each day, Monday, month or year, whichever has room."""
        (left, days, width), free = self._scale(), 0.0
        room = self.fontMetrics().horizontalAdvance("28 May 00") * days / width  # in days
        for at, day in enumerate(map(self._day, range(self._length))):
            if room <= 7:
                text = short_day(day) * (room <= 1 or day.weekday() == 0)
            else:
                is_named = day.day == 1 and (room <= 40 or day.month == 1)
                text = (str(day.year) if day.month == 1 else MONTH_NAMES[day.month - 1]) * is_named
            x, needed = round(left + at // days * width), self.fontMetrics().horizontalAdvance(text) + 8
            if text and free <= x <= self.width() - needed:
                painter.setPen(colour("panel"))
                painter.drawLine(x, self._top(-1) + 4, x, self._top(len(self.lines)) - 2)
                painter.setPen(colour(Tone.MUTED))
                painter.drawText(QRectF(x + 4, self._top(-1), needed, self._step), _LEFT, text)
                free = x + needed

    def _draw_legend(self, painter: QPainter) -> None:
        x, top = _MARGIN, self._top(len(self.lines)) + 2
        for state in _SHAPES:
            if any(state in strip for _, _, strip in self.lines):
                _draw_bar(painter, QRectF(x, top + 4, 7, self._step - 9), state)
                painter.setPen(colour(Tone.MUTED))
                words = NIGHT_WORDS[state]
                painter.drawText(QRectF(x + 12, top, self.width(), self._step), _LEFT, words)
                x += self.fontMetrics().horizontalAdvance(words) + 28


def _draw_bar(painter: QPainter, box: QRectF, state: int) -> None:
    if state == NightState.NOTHING_DUE:
        return
    (share, fill), tone = _SHAPES[NightState(state)], NIGHT_TONES[NightState(state)]
    bar = box.adjusted(0, box.height() * (1 - share), 0, 0).toRect()
    if state == NightState.COMPLETE:
        painter.fillRect(bar, colour(tone, 130))
        return
    painter.fillRect(bar, colour("base"))
    painter.fillRect(bar, colour(tone, 60))
    painter.setPen(colour(tone))
    painter.setBrush(QBrush(colour(tone), fill))
    painter.drawRect(bar.adjusted(0, 0, -1, -1))
