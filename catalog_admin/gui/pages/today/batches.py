"""The batches in use: how last night went, and how the next run will go."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QFont, QFontMetrics, QKeyEvent, QPainter
from PySide6.QtWidgets import QHeaderView, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from catalog_admin.domain.period.latest import NextRun
from catalog_admin.gui.dialogs.batch import edit_batch
from catalog_admin.gui.dialogs.row_menu import give_common_menu
from catalog_admin.gui.theme import colour
from catalog_admin.gui.widgets.table import DataTable
from catalog_admin.gui.widgets.table_model import Index
from catalog_admin.gui.workspace import Focus, Workspace
from catalog_admin.service.columns.column import Column, time_column
from catalog_admin.service.columns.history import NIGHT_TONES, NIGHT_WORDS, why_words
from catalog_admin.service.columns.tones import RESULT_TONES, Tone
from catalog_admin.service.today import BatchNights

_MOST_ROWS = 12  # before it scrolls
_PADDING = 7
_NEXT_TONES = {
    **dict.fromkeys((NextRun.STOPPED, NextRun.LOSES), Tone.BAD),
    **dict.fromkeys((NextRun.MAY_LOSE, NextRun.MAY_MISS, NextRun.LATE), Tone.WARNING),
    **dict.fromkeys((NextRun.UNKNOWN, NextRun.RETIRED), Tone.MUTED),
    **dict.fromkeys((NextRun.READY, NextRun.ON_TIME), Tone.GOOD),
}
Lines = tuple[str, str, Tone | None]  # the answer, what goes beneath it, and the answer's tone
_LINES: Sequence[Callable[[BatchNights], Lines]] = (
    lambda b: (b.batch.package.name, b.batch.schedule, None),
    lambda b: (
        NIGHT_WORDS[b.last] if b.night else "No record",
        b.last_note,
        NIGHT_TONES.get(b.last, Tone.MUTED),
    ),
    lambda b: (b.next, b.next_note, _NEXT_TONES[b.next]),
)


def _answer(at: int) -> Callable[[BatchNights], str]:
    return lambda each: ": ".join(filter(None, _LINES[at](each)[:2]))


_COLUMNS: list[Column[BatchNights]] = [
    Column(
        "Batch",
        lambda b: b.batch.package.name,
        tip=lambda b: f"{b.batch.package.full_name}\n{b.batch.schedule}",
    ),
    Column(
        "Last night",
        _answer(1),
        lambda b: b.rank[0],
        tip=lambda b: f"{_answer(1)(b)}\n{why_words(b.night)}".strip() if b.night else "",
    ),
    Column("Next run", _answer(2), lambda b: b.rank[1]),
    Column("Schedule", lambda b: b.batch.schedule, hidden=True),
    time_column("Next start", lambda b: b.batch.next_start, hidden=True),
    time_column("Last start", lambda b: b.batch.last_run.start, hidden=True),
    Column("Result", lambda b: str(b.batch.result), tone=lambda b: RESULT_TONES[b.batch.result], hidden=True),
    Column("Took", lambda b: b.batch.took, lambda b: b.batch.last_run.seconds, right=True, hidden=True),
]


class BatchTable(DataTable[BatchNights]):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Batches today", _COLUMNS, lambda each: each.batch.package.id)
        self._workspace = workspace
        self.verticalHeader().setDefaultSectionSize(2 * (self.fontMetrics().height() + _PADDING))
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.horizontalHeader().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.horizontalHeader().setStretchLastSection(False)
        self.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setAlternatingRowColors(False)
        for at in range(len(_LINES)):
            self.setItemDelegateForColumn(at, _TwoLines(self))
        self.opened.connect(self.show_night)
        give_common_menu(self, workspace, lambda b: Focus(b.batch.package.id, b.batch.last_run.id))

    def show_nights(self, nights: Sequence[BatchNights]) -> None:
        self.set_rows(nights)
        rows = min(len(nights), _MOST_ROWS) * self.verticalHeader().defaultSectionSize()
        frame = self.contentsMargins()
        self.setFixedHeight(self.horizontalHeader().sizeHint().height() + rows + frame.top() + frame.bottom())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_F2:
            self.edit_schedule()
        else:
            super().keyPressEvent(event)

    def show_night(self) -> None:
        if each := self.current():
            night = each.night.line.cycle.start if each.night else None
            self._workspace.go("history", Focus(each.batch.package.id, night=night))

    def show_timeline(self) -> None:
        if each := self.current():
            self._workspace.go("timeline", Focus(each.batch.package.id, each.batch.last_run.id))

    def edit_schedule(self) -> None:
        if each := self.current():
            edit_batch(self._workspace, self, each.batch.package.id)


class _TwoLines(QStyledItemDelegate):
    def __init__(self, table: BatchTable) -> None:
        super().__init__(table)
        self._table, self._rows = table, table.rows

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        """Ask for the text's width, or in a wide table for a fair share."""
        answer, note, _ = _LINES[index.column()](self._rows.matching[index.row()])
        widths = (
            QFontMetrics(_bold(option.font)).horizontalAdvance(answer),
            option.fontMetrics.horizontalAdvance(note),
        )
        return QSize(max(max(widths) + _PADDING + 4, self._table.width() // 5), 0)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        answer, note, tone = _LINES[index.column()](self._rows.matching[index.row()])
        painter.save()
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(option.rect, colour("selection"))
        painter.setPen(colour("line", 110))
        painter.drawLine(option.rect.bottomLeft(), option.rect.bottomRight())
        box = option.rect.adjusted(_PADDING, _PADDING - 1, -2, -_PADDING)
        _draw(painter, box, Qt.AlignmentFlag.AlignBottom, note, Tone.MUTED, Qt.TextElideMode.ElideRight)
        painter.setFont(_bold(painter.font()))
        _draw(painter, box, Qt.AlignmentFlag.AlignTop, answer, tone or "text", Qt.TextElideMode.ElideMiddle)
        painter.restore()


def _bold(font: QFont) -> QFont:
    bold = QFont(font)
    bold.setWeight(QFont.Weight.DemiBold)
    return bold


def _draw(
    painter: QPainter, box: QRect, place: Qt.AlignmentFlag, text: str, tone: str, elide: Qt.TextElideMode
) -> None:
    painter.setPen(colour(tone))
    painter.drawText(box, place, painter.fontMetrics().elidedText(text, elide, box.width()))
