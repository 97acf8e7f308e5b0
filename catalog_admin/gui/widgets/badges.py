"""How each result looks. It has a sign and a pattern of its own, so colour never stands alone."""

from dataclasses import dataclass
from functools import cache

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QBrush, QIcon, QPainter, QPen, QPixmap

from catalog_admin.domain.runs.result import RunResult
from catalog_admin.gui.theme import colour
from catalog_admin.service.columns.tones import RESULT_SIGNS, RESULT_TONES

_ICON_SIDE, _ICON_SCALE = 16, 3
PALE = 85  # the opacity of a success that is not on the critical path


@dataclass(frozen=True)
class Look:
    pattern: Qt.BrushStyle = Qt.BrushStyle.SolidPattern
    loud: bool = True  # its badge is filled


LOOKS = {
    RunResult.SUCCESS: Look(loud=False),
    RunResult.FAILED: Look(),
    RunResult.RUNNING: Look(Qt.BrushStyle.BDiagPattern),
    RunResult.STUCK: Look(Qt.BrushStyle.FDiagPattern),
    RunResult.ABORTED: Look(Qt.BrushStyle.DiagCrossPattern),
    RunResult.SKIPPED: Look(Qt.BrushStyle.NoBrush, loud=False),
    RunResult.SILENT: Look(Qt.BrushStyle.NoBrush),
    RunResult.IDLE: Look(Qt.BrushStyle.NoBrush, loud=False),
    RunResult.UNKNOWN: Look(Qt.BrushStyle.Dense6Pattern),
}


def bar_brush(result: RunResult, strong: bool) -> QBrush:
    look, tone = LOOKS[result], RESULT_TONES[result]
    return QBrush(colour(tone, PALE if result == RunResult.SUCCESS and not strong else 255), look.pattern)


def draw_badge(painter: QPainter, box: QRectF, result: RunResult) -> None:
    look, tone = LOOKS[result], RESULT_TONES[result]
    painter.save()
    painter.setPen(Qt.PenStyle.NoPen if result == RunResult.SUCCESS else QPen(colour(tone)))
    quiet = bar_brush(result, False) if result == RunResult.SUCCESS else QBrush(colour("base"))
    painter.setBrush(colour(tone) if look.loud else quiet)
    painter.drawRect(box)
    font = painter.font()
    font.setPixelSize(max(round(box.height() * 0.85), 6))
    painter.setFont(font)
    painter.setPen(colour("base" if look.loud else tone))
    if result != RunResult.SUCCESS:
        painter.drawText(box.adjusted(-4, -4, 4, 4), Qt.AlignmentFlag.AlignCenter, RESULT_SIGNS[result])
    painter.restore()


def badge_icon(result: RunResult) -> QIcon:
    """Return the badge for a table's cell."""
    return _icon(result, colour(RESULT_TONES[result]).rgb(), colour("base").rgb())


@cache
def _icon(result: RunResult, *_colours_in_use: int) -> QIcon:
    picture = QPixmap(_ICON_SCALE * _ICON_SIDE, _ICON_SCALE * _ICON_SIDE)
    picture.setDevicePixelRatio(_ICON_SCALE)
    picture.fill(Qt.GlobalColor.transparent)
    with QPainter(picture) as painter:
        draw_badge(painter, QRectF(1.5, 1.5, _ICON_SIDE - 3, _ICON_SIDE - 3), result)
    return QIcon(picture)
