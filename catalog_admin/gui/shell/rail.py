"""The list of pages. The first, Today, has the counts of the incidents that it lists."""

from collections.abc import Mapping

from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QFont, QFontMetrics, QPainter
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QStyledItemDelegate, QStyleOptionViewItem

from catalog_admin.domain.findings.incidents import IncidentTally
from catalog_admin.gui.shell.icons import ICON_SIZE, icon
from catalog_admin.gui.theme import colour
from catalog_admin.gui.widgets.table_model import Index
from catalog_admin.service.columns.tones import Tone

_MARGINS = 90  # beside the longest title: the icon, the counts and the gaps between them
_MOST_COUNTED = 99


class Rail(QListWidget):
    """Where the window is narrow, each title is small and stands beneath its icon."""

    def __init__(self, titles: Mapping[str, str]) -> None:
        """`titles` are by page key, which also names the icon."""
        super().__init__()
        self.setObjectName("rail")
        self.setAccessibleName("Pages")
        self.setIconSize(QSize(ICON_SIZE, ICON_SIZE))
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setItemDelegate(_RailEntry(self))
        self._titles = titles
        self.small_font = QFont(self.font())
        self.small_font.setPointSizeF(self.font().pointSizeF() * 0.8)
        self.narrow_width = max(map(QFontMetrics(self.small_font).horizontalAdvance, titles.values())) + 9
        self.is_narrow = False
        self.tally = IncidentTally()
        for key, title in titles.items():
            QListWidgetItem(icon(key), title, self)
        self.show_tally(self.tally)
        self.set_narrow(False)

    @property
    def full_width(self) -> int:
        return max(map(self.fontMetrics().horizontalAdvance, self._titles.values())) + _MARGINS

    def set_narrow(self, narrow: bool) -> None:
        self.is_narrow = narrow
        self.setFixedWidth(self.narrow_width if narrow else self.full_width)
        self.doItemsLayout()

    def show_tally(self, tally: IncidentTally) -> None:
        self.tally = tally
        for at, title in enumerate(self._titles.values()):
            words = f"{title}, {tally.words}" if tally.total and not at else title
            self.item(at).setData(Qt.ItemDataRole.AccessibleTextRole, words)
            self.item(at).setToolTip(f"{words} (Ctrl+{at + 1})")
        self.viewport().update()


class _RailEntry(QStyledItemDelegate):
    def __init__(self, rail: Rail) -> None:
        super().__init__(rail)
        self._rail = rail

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(0, self._rail.fontMetrics().height() + (30 if self._rail.is_narrow else 20))

    def initStyleOption(self, option: QStyleOptionViewItem, index: Index) -> None:
        super().initStyleOption(option, index)
        option.text = "" if self._rail.is_narrow else f" {option.text}"
        if self._rail.is_narrow:
            option.decorationPosition = QStyleOptionViewItem.Position.Top
            option.decorationSize = QSize(ICON_SIZE, ICON_SIZE + 12)  # The icon stands in its middle.

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        super().paint(painter, option, index)
        tally, room = self._rail.tally, QRect(option.rect)
        if self._rail.is_narrow:
            painter.save()
            painter.setFont(self._rail.small_font)
            painter.setPen(colour("text"))
            beneath = Qt.AlignmentFlag.AlignHCenter | Qt.AlignmentFlag.AlignBottom
            painter.drawText(room.adjusted(3, 0, 0, -5), beneath, index.data())
            painter.restore()
        counts = [each for each in ((tally.critical, Tone.BAD), (tally.warnings, Tone.WARNING)) if each[0]]
        for number, tone in reversed(counts[: 1 if self._rail.is_narrow else 2]) if not index.row() else ():
            room.setRight(self._paint_count(painter, room, number, tone).left() + 2)

    def _paint_count(self, painter: QPainter, entry: QRect, number: int, tone: Tone) -> QRect:
        font = QFont(self._rail.font())
        font.setBold(True)
        font.setPointSizeF(font.pointSizeF() * 0.85)
        text = str(number) if number <= _MOST_COUNTED else f"{_MOST_COUNTED}+"
        metrics = QFontMetrics(font)
        box = QRect(0, 0, max(metrics.horizontalAdvance(text) + 6, metrics.height()), metrics.height())
        box.moveCenter(entry.center())
        box.moveRight(entry.right() - (2 if self._rail.is_narrow else 6))
        if self._rail.is_narrow:
            box.moveTop(entry.top() + 1)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(colour(tone))
        painter.drawRoundedRect(box, box.height() / 2, box.height() / 2)
        painter.setFont(font)
        painter.setPen(colour("base"))
        painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)
        painter.restore()
        return box
