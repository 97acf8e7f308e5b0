"""How each result looks. It has a sign and a pattern of its own, so colour never stands alone."""

from collections.abc import Collection
from dataclasses import dataclass

from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QBrush, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from catalog_admin.domain.history.result import Result
from catalog_admin.gui.theme import colour
from catalog_admin.service.columns.tones import RESULT_TONES, Tone

CENTRED = Qt.AlignmentFlag.AlignCenter
LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
PALE = 85  # the opacity of a success that is not on the critical path


@dataclass(frozen=True)
class Look:
    sign: str
    pattern: Qt.BrushStyle = Qt.BrushStyle.SolidPattern
    loud: bool = True  # its badge is filled


LOOKS = {
    Result.SUCCESS: Look("", loud=False),
    Result.FAILED: Look("\N{MULTIPLICATION SIGN}"),
    Result.RUNNING: Look("…", Qt.BrushStyle.BDiagPattern),
    Result.STUCK: Look("?", Qt.BrushStyle.FDiagPattern),
    Result.ABORTED: Look("A", Qt.BrushStyle.DiagCrossPattern),
    Result.SKIPPED: Look("»", Qt.BrushStyle.NoBrush, loud=False),
    Result.SILENT: Look("!", Qt.BrushStyle.NoBrush),
    Result.IDLE: Look("-", Qt.BrushStyle.NoBrush, loud=False),
    Result.UNKNOWN: Look("*", Qt.BrushStyle.Dense6Pattern),
}


def bar_brush(result: Result, strong: bool) -> QBrush:
    look, tone = LOOKS[result], RESULT_TONES[result]
    return QBrush(colour(tone, PALE if result == Result.SUCCESS and not strong else 255), look.pattern)


def ghost_pen() -> QPen:
    return QPen(colour(Tone.MUTED), 1, Qt.PenStyle.DashLine)


def draw_badge(painter: QPainter, box: QRectF, result: Result) -> None:
    look, tone = LOOKS[result], RESULT_TONES[result]
    painter.save()
    painter.setPen(Qt.PenStyle.NoPen if result == Result.SUCCESS else QPen(colour(tone)))
    quiet = bar_brush(result, False) if result == Result.SUCCESS else QBrush(colour("base"))
    painter.setBrush(colour(tone) if look.loud else quiet)
    painter.drawRect(box)
    font = painter.font()
    font.setBold(True)
    painter.setFont(font)
    painter.setPen(colour("base" if look.loud else tone))
    painter.drawText(box.adjusted(-3, -4, 4, 4), CENTRED, look.sign)
    painter.restore()


class Legend(QWidget):
    """Explains only what is on show."""

    SPINE, GHOST, EXPECTED = "Critical path", "Other run", "Expected"

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Legend")
        self.entries: list[str] = []

    def explain(self, results: Collection[Result], *extras: str) -> None:
        self.entries = [*(result for result in Result if result in results), *extras]
        self.setAccessibleDescription(", ".join(self.entries))
        self.updateGeometry()
        self.update()

    def sizeHint(self) -> QSize:
        return QSize(sum(map(self._width, self.entries)), self.fontMetrics().height() + 2)

    def paintEvent(self, event: QPaintEvent) -> None:
        side, left = self.fontMetrics().height() - 2, 1
        with QPainter(self) as painter:
            for entry in self.entries:
                box = QRectF(left, (self.height() - side) // 2, side, side)
                if isinstance(entry, Result):
                    draw_badge(painter, box, entry)
                elif entry == self.SPINE:
                    painter.fillRect(box, bar_brush(Result.SUCCESS, True))
                else:
                    painter.setPen(ghost_pen())
                    painter.drawRect(box)
                painter.setPen(colour(Tone.MUTED))
                painter.drawText(QRectF(QPointF(left + side + 5, 0), self.rect().bottomRight()), LEFT, entry)
                left += self._width(entry)

    def _width(self, entry: str) -> int:
        return self.fontMetrics().horizontalAdvance(entry) + self.fontMetrics().height() + 16
