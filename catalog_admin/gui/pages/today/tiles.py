"""A figure with its title, which leads to where it is explained."""

from collections.abc import Callable

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QFont, QFontMetrics, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QSizePolicy

from catalog_admin.gui.theme import colour
from catalog_admin.gui.widgets.text import Button, tooltip
from catalog_admin.service.columns.tones import Tone

_PADDING = 6
_FIGURE_SCALE = 1.6


class FigureTile(Button):
    def __init__(self, title: str, clicked: Callable[[], object]) -> None:
        super().__init__()
        self.title, self.figure, self.note = title, "…", ""
        self.tone: Tone | None = None
        self.setAccessibleName(title)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.clicked.connect(lambda: clicked())

    def say(self, figure: str, note: str, tone: Tone | None = None, more: str = "") -> None:
        """`more` is for the tooltip, which also gives the note in full."""
        self.figure, self.note, self.tone = figure, note, tone
        self.setAccessibleName(f"{self.title}: {figure}. {note}")
        self.setToolTip(tooltip("\n".join(filter(None, [figure, note, more]))))
        self.update()

    def sizeHint(self) -> QSize:
        lines = 2 * self.fontMetrics().height() + QFontMetrics(self._figure_font()).height()
        return QSize(20 * self.fontMetrics().averageCharWidth(), lines + 2 * _PADDING)

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()

    def paintEvent(self, event: QPaintEvent) -> None:
        box = self.rect().adjusted(2 * _PADDING, _PADDING, -_PADDING, -_PADDING)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            edge = Tone.INFO if self.hasFocus() else "disabled" if self.underMouse() else "line"
            painter.setPen(QPen(colour(edge), 2 if self.hasFocus() else 1))
            painter.setBrush(colour("base"))
            painter.drawRoundedRect(self.rect().toRectF().adjusted(1, 1, -1, -1), 5, 5)
            for text, font, tone, place in (
                (self.title, self.font(), Tone.MUTED, Qt.AlignmentFlag.AlignTop),
                (
                    self.figure,
                    self._figure_font(box.width()),
                    self.tone or "text",
                    Qt.AlignmentFlag.AlignVCenter,
                ),
                (self.note, self.font(), "text", Qt.AlignmentFlag.AlignBottom),
            ):
                painter.setFont(font)
                painter.setPen(colour(tone))
                metrics = painter.fontMetrics()
                painter.drawText(
                    box, place, metrics.elidedText(text, Qt.TextElideMode.ElideRight, box.width())
                )

    def _figure_font(self, room: int | None = None) -> QFont:
        """Return the large font, or a smaller one if the figure needs that to fit."""
        font = QFont(self.font())
        font.setPointSizeF(font.pointSizeF() * _FIGURE_SCALE)
        font.setWeight(QFont.Weight.DemiBold)
        while room and QFontMetrics(font).horizontalAdvance(self.figure) >= room:
            if font.pointSizeF() <= self.font().pointSizeF():
                break
            font.setPointSizeF(font.pointSizeF() - 0.5)
        return font
