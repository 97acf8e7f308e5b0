"""The choice of a period."""

from datetime import date, datetime, timedelta

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QLineEdit, QWidget

from catalog_admin.domain.coverage.dates import DateRange, date_range
from catalog_admin.domain.period.dates import asked_period
from catalog_admin.domain.schedule.plain import parse_date
from catalog_admin.gui.widgets.text import caption, row

_DAYS = {"Last 7 days": 7, "Last 30 days": 30, "Last 90 days": 90, "Last 365 days": 365}
_LAST_MONTH, _TYPED, _WHOLE = "Last month", "Other dates", "Whole history"


class PeriodChoice(QWidget):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.box = QComboBox()
        self.box.addItems([*_DAYS, _LAST_MONTH, _TYPED, _WHOLE])
        self.box.setCurrentText("Last 90 days")
        self.first, self.last = QLineEdit(), QLineEdit()
        self.setLayout(layout := row(caption("&Period", self.box), self.box, self.first, self.last))
        layout.setContentsMargins(0, 0, 0, 0)
        for name, field in (("First day", self.first), ("Last day", self.last)):
            field.setAccessibleName(name)
            field.setPlaceholderText(name)
            field.setFixedWidth(self.fontMetrics().horizontalAdvance("2026-12-25") + 18)
            field.editingFinished.connect(self.changed)
            field.hide()
        self.box.currentTextChanged.connect(self._choose)

    def dates(self, now: datetime) -> DateRange | None:
        """Return the chosen days, or None for the whole history. Raises `AdminError` for bad dates."""
        chosen = self.box.currentText()
        if chosen == _TYPED:
            typed = (field.text().strip() for field in (self.first, self.last))
            return date_range(now, *(parse_date(text) if text else None for text in typed))
        if chosen in _DAYS:
            return date_range(now, now.date() - timedelta(days=_DAYS[chosen] - 1))
        return asked_period(now, None, None) if chosen == _LAST_MONTH else None

    def show_dates(self, dates: DateRange) -> None:
        """Make these days the ones that typing begins from."""
        if self.box.currentText() != _TYPED:
            self.first.setText(str(dates.first))
            self.last.setText(str(dates.last))

    def reach(self, day: date | None, today: date) -> bool:
        """Choose the shortest period that holds a day, or the whole history. Returns whether it changed."""
        enough = (title for title, days in _DAYS.items() if day and (today - day).days < days)
        before, wanted = self.box.currentText(), next(enough, _WHOLE)
        self.box.setCurrentText(wanted)
        return wanted != before

    def _choose(self, chosen: str) -> None:
        self.first.setVisible(chosen == _TYPED)
        self.last.setVisible(chosen == _TYPED)
        self.changed.emit()
