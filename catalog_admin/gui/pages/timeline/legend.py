"""The Timeline's legend, and the pens and alignments that its pictures share."""

from collections.abc import Collection

from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from catalog_admin.domain.runs.result import RunResult
from catalog_admin.gui.theme import colour
from catalog_admin.gui.widgets.badges import bar_brush, draw_badge
from catalog_admin.gui.widgets.text import tooltip
from catalog_admin.service.columns.tones import Tone
from catalog_admin.service.glossary import meaning

CENTRED = Qt.AlignmentFlag.AlignCenter
LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter


def ghost_pen() -> QPen:
    return QPen(colour(Tone.MUTED), 1, Qt.PenStyle.DashLine)


class Legend(QWidget):
    """Explains only what is on show."""

    SPINE, GHOST, EXPECTED = "Critical path", "Other run", "Expected"

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Legend")
        self.entries: list[str] = []

    def explain(self, results: Collection[RunResult], *extras: str) -> None:
        self.entries = [*(result for result in RunResult if result in results), *extras]
        self.setAccessibleDescription(", ".join(self.entries))
        explained = (f"{entry}: {meaning(entry)}" for entry in self.entries if meaning(entry))
        self.setToolTip(tooltip("\n".join(explained)))
        self.updateGeometry()
        self.update()

    def sizeHint(self) -> QSize:
        return QSize(sum(map(self._width, self.entries)), self.fontMetrics().height() + 2)

    def paintEvent(self, event: QPaintEvent) -> None:
        side, left = self.fontMetrics().height() - 2, 1
        with QPainter(self) as painter:
            for entry in self.entries:
                box = QRectF(left, (self.height() - side) // 2, side, side)
                if isinstance(entry, RunResult):
                    draw_badge(painter, box, entry)
                elif entry == self.SPINE:
                    painter.fillRect(box, bar_brush(RunResult.SUCCESS, True))
                else:
                    painter.setPen(ghost_pen())
                    painter.drawRect(box)
                painter.setPen(colour(Tone.MUTED))
                painter.drawText(QRectF(QPointF(left + side + 5, 0), self.rect().bottomRight()), LEFT, entry)
                left += self._width(entry)

    def _width(self, entry: str) -> int:
        return self.fontMetrics().horizontalAdvance(entry) + self.fontMetrics().height() + 16
