"""The batches in use: how last night went, and how the next run will go."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QFont, QFontMetrics, QKeyEvent, QPainter
from PySide6.QtWidgets import QStyle, QStyleOptionViewItem

from catalog_admin.domain.period.latest import NextRun
from catalog_admin.gui.dialogs.batch import edit_batch
from catalog_admin.gui.dialogs.row_menu import give_common_menu
from catalog_admin.gui.theme import colour
from catalog_admin.gui.widgets.table import DataTable
from catalog_admin.gui.widgets.table_cell import CELL_MARGIN, CellDelegate
from catalog_admin.gui.widgets.table_model import Index
from catalog_admin.gui.widgets.text import wrapped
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


class _AnswerAndNote(CellDelegate):
    """Paints an answer in bold, with a note beneath it."""

    def widths_for(self, font: QFont, at: int, values: Sequence[BatchNights]) -> list[int]:
        if at >= len(_LINES):
            return super().widths_for(font, at, values)
        parts = (part for value in values for part in _parts(font, at, value))
        return [QFontMetrics(own).horizontalAdvance(text) + CELL_MARGIN for text, own, _ in parts]

    def height_for(self, font: QFont, index: Index, width: int) -> int:
        if index.column() >= len(_LINES):
            return super().height_for(font, index, width)
        return len(self._lines(font, index, width)) * QFontMetrics(font).height() + 2 * _PADDING

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        if index.column() >= len(_LINES):
            super().paint(painter, option, index)
            return
        painter.save()
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(option.rect, colour("selection"))
        painter.setPen(colour("line", 110))
        painter.drawLine(option.rect.bottomLeft(), option.rect.bottomRight())
        box = option.rect.adjusted(CELL_MARGIN // 2, _PADDING - 1, 0, 0)
        for text, font, tone in self._lines(option.font, index, option.rect.width()):
            painter.setFont(font)
            painter.setPen(colour(tone))
            painter.drawText(box, Qt.AlignmentFlag.AlignTop, text)
            box.setTop(box.top() + option.fontMetrics.height())
        painter.restore()

    def _lines(self, font: QFont, index: Index, width: int) -> list[tuple[str, QFont, str]]:
        return [
            (line, own, tone)
            for text, own, tone in _parts(font, index.column(), self._rows.matching[index.row()])
            for line in wrapped(text, QFontMetrics(own).horizontalAdvance, width - CELL_MARGIN)
        ]


def _parts(font: QFont, at: int, nights: BatchNights) -> list[tuple[str, QFont, str]]:
    """Return a cell's answer and note, each with its font and colour."""
    (answer, note, tone), bold = _LINES[at](nights), QFont(font)
    bold.setWeight(QFont.Weight.DemiBold)
    return [(answer, bold, tone or "text"), (note, font, Tone.MUTED)]


class BatchTable(DataTable[BatchNights]):
    cell_kind = _AnswerAndNote

    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Batches today", _COLUMNS, lambda each: each.batch.package.id)
        self._workspace, self.most_rows = workspace, _MOST_ROWS
        self.setAlternatingRowColors(False)
        self.opened.connect(self.show_night)
        give_common_menu(self, workspace, lambda b: Focus(b.batch.package.id, b.batch.last_run.id))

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
