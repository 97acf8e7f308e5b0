"""A batch's recent cycles as a row of marks, and their legend. The signs are those of the Coverage page."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence

from PySide6.QtCore import QPoint, QRect, QSize, Qt
from PySide6.QtGui import QHelpEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QAbstractItemView,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QToolTip,
    QWidget,
)

from catalog_admin.domain.coverage.words import STATE_WORDS
from catalog_admin.domain.findings.recent_loads import RECENT_CYCLES, CycleLoads, LoadTally
from catalog_admin.domain.ledger.cells import CellState, CycleOutcome
from catalog_admin.domain.wording import moment
from catalog_admin.gui.theme import colour
from catalog_admin.gui.widgets.flow import flow
from catalog_admin.gui.widgets.table_model import Index
from catalog_admin.gui.widgets.text import Label, tooltip
from catalog_admin.service.columns.coverage import STATE_SIGNS, STATE_TONES
from catalog_admin.service.columns.tones import Tone
from catalog_admin.service.glossary import meaning

_STEP, _MARGIN, _HEIGHT = 14, 4, 15  # pixels
STRIP_WIDTH = RECENT_CYCLES * _STEP + 2 * _MARGIN


def cycles_words(cycles: Sequence[CycleLoads]) -> str:
    """Return the marks in words, for exports and screen readers."""
    if exceptions := LoadTally(Counter(each.state for each in cycles)).exceptions:
        return exceptions
    return "All loaded" if cycles else ""


def cycle_words(each: CycleLoads) -> str:
    loads = ", ".join(filter(None, [f"{each.tally.figure} loaded", each.tally.exceptions]))
    late = ", after the deadline" if each.outcome == CycleOutcome.LATE else ""
    return f"{moment(each.cycle.start)}: {loads}{late}"


def _draw_mark(painter: QPainter, box: QRect, state: CellState) -> None:
    """A plain load is a pale box, so that the signs of the others stand out."""
    is_plain = state == CellState.LOADED
    painter.save()
    painter.fillRect(box, colour(STATE_TONES[state], 85 if is_plain else 255))
    if not is_plain:
        font = painter.font()
        font.setPixelSize(_STEP - 3)
        font.setBold(True)
        painter.setFont(font)
        painter.setPen(colour("base"))
        painter.drawText(box.adjusted(-3, -3, 3, 3), Qt.AlignmentFlag.AlignCenter, STATE_SIGNS[state])
    painter.restore()


class CycleMarks(QStyledItemDelegate):
    """The newest is on the right, and a narrow column keeps the newest."""

    def __init__(self, table: QWidget, cycles_in_row: Callable[[int], Sequence[CycleLoads]]) -> None:
        super().__init__(table)
        self._cycles_in_row = cycles_in_row

    def boxes(self, row: int, cell: QRect) -> list[tuple[QRect, CycleLoads]]:
        room = min(max((cell.width() - 2 * _MARGIN) // _STEP, 1), RECENT_CYCLES)
        shown, top = self._cycles_in_row(row)[-room:], cell.top() + (cell.height() - _HEIGHT) // 2
        return [
            (QRect(cell.left() + _MARGIN + at * _STEP, top, _STEP - 1, _HEIGHT), each)
            for at, each in enumerate(shown, room - len(shown))
        ]

    def cycle_at(self, row: int, cell: QRect, point: QPoint) -> CycleLoads | None:
        return next((c for box, c in self.boxes(row, cell) if 0 <= point.x() - box.left() < _STEP), None)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(option.rect, colour("selection"))
        for box, each in self.boxes(index.row(), option.rect):
            _draw_mark(painter, box, each.state)

    def helpEvent(
        self, event: QHelpEvent, view: QAbstractItemView, option: QStyleOptionViewItem, index: Index
    ) -> bool:
        if each := self.cycle_at(index.row(), option.rect, event.pos()):
            QToolTip.showText(event.globalPos(), tooltip(cycle_words(each)), view)
            return True
        return super().helpEvent(event, view, option, index)


class _LegendEntry(QWidget):
    def __init__(self, state: CellState) -> None:
        super().__init__()
        self.setAccessibleName(STATE_WORDS[state])
        self.setToolTip(tooltip(meaning(STATE_WORDS[state])))
        self._state = state

    def sizeHint(self) -> QSize:
        words = self.fontMetrics().size(0, STATE_WORDS[self._state])
        return QSize(_STEP + _MARGIN + words.width() + 1, max(words.height(), _HEIGHT))

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            _draw_mark(painter, QRect(0, (self.height() - _HEIGHT) // 2, _STEP - 1, _HEIGHT), self._state)
            painter.setPen(colour(Tone.MUTED))
            beside = self.rect().adjusted(_STEP + _MARGIN, 0, 0, 0)
            painter.drawText(beside, Qt.AlignmentFlag.AlignVCenter, STATE_WORDS[self._state])


class CycleLegend(QWidget):
    """Explains only the marks that are on show."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Legend of the cycles")
        self.entries = {state: _LegendEntry(state) for state in reversed(CellState)}
        lead = Label("Each cycle shows its worst package:", "note", wrap=False)
        self.setLayout(flow(lead, *self.entries.values(), None, spacing=10))
        self.hide()

    def explain(self, states: Collection[CellState]) -> None:
        for state, entry in self.entries.items():
            entry.setVisible(state in states)
        self.setVisible(bool(states))
