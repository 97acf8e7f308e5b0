"""The list of findings, worst first."""

from collections.abc import Mapping, Sequence

from PySide6.QtCore import QRect, QSize, Qt, Signal
from PySide6.QtGui import QFont, QPainter
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from catalog_admin.domain.alerts.muting import Acknowledgement, Mute, mute_of
from catalog_admin.domain.alerts.standing import trouble_key
from catalog_admin.domain.findings.model import SEVERITY_WORDS, Finding, Severity
from catalog_admin.gui.theme import colour
from catalog_admin.gui.widgets.table_model import Index
from catalog_admin.service.columns.tones import Tone

SEVERITY_TONES = {Severity.CRITICAL: Tone.BAD, Severity.WARNING: Tone.WARNING, Severity.INFO: Tone.INFO}
_PADDING = 8
_BREAK = "\N{ZERO WIDTH SPACE}"


class FindingList(QListWidget):
    chosen = Signal(Finding)

    def __init__(self) -> None:
        super().__init__()
        self.shown: Sequence[Finding] = ()
        self._muted: Mapping[str, Mute] = {}
        self._wanted = ""
        self.setAccessibleName("Findings")
        self.setItemDelegate(_Entry(self))
        self.setWordWrap(True)
        self.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setMinimumSize(36 * self.fontMetrics().averageCharWidth(), 14 * self.fontMetrics().height())
        self.currentRowChanged.connect(self._tell)

    def sizeHint(self) -> QSize:
        """The least that is of use. It takes whatever height the page has left."""
        return self.minimumSize()

    def set_findings(self, findings: Sequence[Finding]) -> None:
        """Keeps the chosen one and the scroll, where that finding is still there."""
        kept = self.shown[self.currentRow()].key if self.currentRow() >= 0 else None
        scrolled = self.verticalScrollBar().value()
        self.clear()
        self.shown = findings
        for finding in findings:
            QListWidgetItem(f"{SEVERITY_WORDS[finding.severity]}: {self.words(finding)}", self)
        self.doItemsLayout()
        self.verticalScrollBar().setValue(scrolled)
        self.setCurrentRow(next((at for at, finding in enumerate(findings) if finding.key == kept), 0))
        self.reveal(self._wanted)

    def reveal(self, key: str) -> None:
        """Choose the finding with this `trouble_key`, now or when the list is first filled."""
        self._wanted = "" if self.shown else key
        places = (n for n, f in enumerate(self.shown) if key in map(trouble_key, (f, *f.folded)))
        if (at := next(places, None)) is not None:
            self.setCurrentRow(at)

    def set_muted(self, muted: Mapping[str, Mute]) -> None:
        if muted != self._muted:
            self._muted = muted
            self.set_findings(self.shown)

    def words(self, finding: Finding) -> str:
        if (mute := mute_of(finding, self._muted)) is None:
            return finding.summary
        return f"{finding.summary} ({'Acknowledged' if isinstance(mute, Acknowledgement) else 'Silenced'})"

    def _tell(self, number: int) -> None:
        if number >= 0:
            self.chosen.emit(self.shown[number])


class _Entry(QStyledItemDelegate):
    """The severity as a coloured word, and the summary wrapped beside it."""

    def __init__(self, view: FindingList) -> None:
        super().__init__(view)
        self._view = view

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        width = self._view.viewport().width()
        room = self._text_box(QRect(0, 0, width, 10_000))
        summary = self._summary(self._view.shown[index.row()], room)
        return QSize(
            width,
            self._view.fontMetrics().boundingRect(room, self._flags(summary, room), summary).height()
            + 2 * _PADDING,
        )

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        finding, box = self._view.shown[index.row()], option.rect
        tone, text = colour(SEVERITY_TONES[finding.severity]), self._text_box(box)
        painter.save()
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(box, colour("selection", 255 if self._view.hasFocus() else 150))
        painter.fillRect(box.adjusted(0, 0, 4 - box.width(), -1), tone)
        painter.setPen(colour("line", 130))
        painter.drawLine(box.bottomLeft(), box.bottomRight())
        painter.setPen(colour("text"))
        summary = self._summary(finding, text)
        painter.drawText(text, self._flags(summary, text), summary)
        bold = QFont(self._view.font())
        bold.setWeight(QFont.Weight.DemiBold)
        painter.setFont(bold)
        painter.setPen(tone)
        painter.drawText(box.adjusted(4 + _PADDING, _PADDING, 0, 0), 0, SEVERITY_WORDS[finding.severity])
        painter.restore()

    def _text_box(self, box: QRect) -> QRect:
        word = max(map(self._view.fontMetrics().horizontalAdvance, SEVERITY_WORDS.values()))
        return box.adjusted(round(word * 1.2) + 2 * _PADDING + 4, _PADDING, -_PADDING, -_PADDING)

    def _summary(self, finding: Finding, room: QRect) -> str:
        """Return the words, with a name that is wider than the list in parts that can each start a line."""
        width = self._view.fontMetrics().horizontalAdvance
        words = self._view.words(finding).split()
        return " ".join(w if width(w) <= room.width() else w.replace("_", f"_{_BREAK}") for w in words)

    def _flags(self, text: str, room: QRect) -> int:
        """A package's name can be wider than the list."""
        widest = max(
            map(self._view.fontMetrics().horizontalAdvance, text.replace(_BREAK, " ").split()), default=0
        )
        return Qt.TextFlag.TextWordWrap if widest <= room.width() else Qt.TextFlag.TextWrapAnywhere
