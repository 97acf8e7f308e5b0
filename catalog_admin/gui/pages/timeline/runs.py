"""Choosing one of a batch's runs: from a strip that shows duration and outcome, or from a list."""

from collections.abc import Sequence

from PySide6.QtCore import QEvent, QPoint, QRectF, QSize, QStringListModel, Qt, Signal
from PySide6.QtGui import QHelpEvent, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import QComboBox, QListView, QSizePolicy, QToolTip, QWidget

from catalog_admin.domain.catalog.rows import Status
from catalog_admin.domain.runs.result import RunResult
from catalog_admin.domain.wording import duration, moment
from catalog_admin.gui.pages.timeline.legend import CENTRED
from catalog_admin.gui.theme import colour
from catalog_admin.gui.widgets.badges import LOOKS, PALE
from catalog_admin.gui.widgets.text import tooltip
from catalog_admin.service.columns.tones import RESULT_SIGNS, RESULT_TONES
from catalog_admin.service.timeline import PastRun


def run_title(past: PastRun) -> str:
    when = moment(past.run.start) if past.run.start else f"Run {past.run.id}"
    return f"{when}  ·  {past.result_name}"


def run_tip(past: PastRun) -> str:
    is_timed = past.run.status != Status.ABORTED  # An aborted run ends when something closes it.
    took = f", {duration(past.seconds)}" if is_timed and past.seconds is not None else ""
    return tooltip(f"{run_title(past)}\nRun {past.run.id}{took}")


def _full_height(seconds: list[float]) -> float:
    """A run that was closed days later must not flatten all the others."""
    ranked = sorted(filter(None, seconds)) or [1]
    return min(ranked[-1], 1.5 * ranked[len(ranked) * 9 // 10])


class RunList(QComboBox):
    """Newest first."""

    chosen = Signal(object)  # an execution ID, which may not fit a C++ int

    def __init__(self) -> None:
        super().__init__()
        self._ids: list[int] = []
        self._titles = QStringListModel(self)
        self.setModel(self._titles)
        view = QListView(uniformItemSizes=True)
        self.setView(view)
        self.setStyleSheet("combobox-popup: 0")  # a list that scrolls, rather than a menu of every run
        self.setMaxVisibleItems(20)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumWidth(
            self.fontMetrics().horizontalAdvance("2000-00-00 00:00  ·  Successful rerun") + 36
        )
        self.activated.connect(lambda at: self.chosen.emit(self._ids[at]))

    def show_runs(self, runs: Sequence[PastRun], current_id: int) -> None:
        self._ids = [past.run.id for past in reversed(runs)]
        self._titles.setStringList([run_title(past) for past in reversed(runs)])
        self.setCurrentIndex(self._ids.index(current_id))


class RunStrip(QWidget):
    """Oldest on the left. A bar's height is its run's duration, and the sign under it the outcome."""

    chosen = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Past runs")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self._runs: Sequence[PastRun] = ()
        self._current = 0
        self._end = 0  # one past the last run in view
        self._step = self.fontMetrics().height() * 2 // 3 + 1

    def sizeHint(self) -> QSize:
        return QSize(200, self.fontMetrics().height() * 5 // 2 + 2)

    def show_runs(self, runs: Sequence[PastRun], current_id: int) -> None:
        if not self._runs or len(runs) != len(self._runs) or runs[0].run.id != self._runs[0].run.id:
            self._end = len(runs)
        self._runs = runs
        self._current = [past.run.id for past in runs].index(current_id)
        if self._current not in self._shown:
            self._end = min(self._current + self._room // 2 + 1, len(runs))
        self.setAccessibleDescription(run_title(runs[self._current]))
        self.update()

    def box_of(self, at: int) -> QRectF:
        return QRectF((at - self._shown.start) * self._step, 0, self._step, self.height())

    def paintEvent(self, event: QPaintEvent) -> None:
        longest = _full_height([self._runs[at].seconds or 0 for at in self._shown])
        floor = self.height() - self.fontMetrics().height() + 3
        font = self.font()
        font.setBold(True)
        with QPainter(self) as painter:
            painter.setFont(font)
            for at in self._shown:
                past, box = self._runs[at], self.box_of(at)
                look, tone, current = LOOKS[past.result], RESULT_TONES[past.result], at == self._current
                if current:
                    painter.setPen(colour("text" if self.hasFocus() else "accent"))
                    painter.setBrush(colour("selection"))
                    painter.drawRect(box.adjusted(0, 0, -1, -1))
                height = max(round((floor - 3) * min((past.seconds or 0) / longest, 1)), 2)
                fill = colour(tone, 255 if look.loud or current else PALE + 30)
                painter.fillRect(QRectF(box.left() + 2, floor - height, box.width() - 4, height), fill)
                painter.setPen(colour(tone))
                if past.result != RunResult.SUCCESS:
                    painter.drawText(box.adjusted(-3, floor - 3, 3, 0), CENTRED, RESULT_SIGNS[past.result])

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ToolTip and isinstance(event, QHelpEvent):
            past = self._run_at(event.pos())
            QToolTip.showText(event.globalPos(), run_tip(past) if past else "", self)
            return True
        return super().event(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if past := self._run_at(event.position().toPoint()):
            self.chosen.emit(past.run.id)

    def wheelEvent(self, event: QWheelEvent) -> None:
        turn = event.angleDelta().x() or event.angleDelta().y()
        self._end = min(max(self._shown.stop - round(turn / 24), 0), len(self._runs))
        self.update()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        steps = {Qt.Key.Key_Left.value: -1, Qt.Key.Key_Right.value: 1}
        if event.key() not in steps:
            super().keyPressEvent(event)
        elif 0 <= (at := self._current + steps[event.key()]) < len(self._runs):
            self.show_runs(self._runs, self._runs[at].run.id)
            self.chosen.emit(self._runs[at].run.id)

    @property
    def _room(self) -> int:
        return max(self.width() // self._step, 1)

    @property
    def _shown(self) -> range:
        first = max(self._end - self._room, 0)
        return range(first, min(first + self._room, len(self._runs)))

    def _run_at(self, point: QPoint) -> PastRun | None:
        at = self._shown.start + point.x() // self._step
        return self._runs[at] if at in self._shown else None
