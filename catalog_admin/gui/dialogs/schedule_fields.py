"""The fields in which a schedule is stated, by plain choices or as cron."""

from collections.abc import Callable
from datetime import date
from typing import TypeVar

from PySide6.QtCore import QDate, QObject, Qt, Signal
from PySide6.QtWidgets import QCheckBox, QComboBox, QDateEdit, QFormLayout, QLineEdit, QSpinBox, QWidget

from catalog_admin.domain.schedule.cron import cron_schedule
from catalog_admin.domain.schedule.days import DAY_NAMES, MONTH_NAMES
from catalog_admin.domain.schedule.plain import (
    LAST_DAY,
    PlainSchedule,
    Repeat,
    parse_times,
    plain_schedule_of,
)
from catalog_admin.domain.schedule.stated import MOST_DAYS_APART, StatedBatch
from catalog_admin.errors import AdminError
from catalog_admin.gui.widgets.text import Label, caption, row
from catalog_admin.service.columns.tones import Tone

T = TypeVar("T")

INFERRED, CRON = "As its history shows", "Cron expression"
_STEPS = (5, 10, 15, 20, 30, 60, 120, 180, 240, 360, 480, 720)  # minutes


class FieldMessage(Label):
    """A row under a field that says what is wrong with it, and is hidden while nothing is."""

    def __init__(self, form: QFormLayout) -> None:
        super().__init__()
        self._form = form
        self.setAlignment(Qt.AlignmentFlag.AlignTop)
        form.addRow("", self)
        form.setRowVisible(self, False)

    def check(self, read: Callable[[], T]) -> T | None:
        """Return what `read` does, or None after showing its error."""
        try:
            value, problem = read(), ""
        except AdminError as error:
            value, problem = None, str(error)
        self.say(problem, Tone.BAD)
        self._form.setRowVisible(self, bool(problem))
        return value


class ScheduleFields(QObject):
    """Adds its rows to a form, and shows those that the chosen kind of schedule needs."""

    changed = Signal()

    def __init__(self, form: QFormLayout, stated: StatedBatch, today: date) -> None:
        super().__init__(form)
        self._form = form
        self.kind = QComboBox()
        self.kind.addItems([INFERRED, *Repeat, CRON])
        self.weekdays = [QCheckBox(name[:3]) for name in DAY_NAMES]
        for box in self.weekdays:
            box.setChecked(True)
        week = QWidget()
        week.setLayout(days := row(*self.weekdays, None))
        days.setContentsMargins(0, 0, 0, 0)
        week.setFocusProxy(self.weekdays[0])
        plain = plain_schedule_of(stated)
        self.minutes = QComboBox()
        for step in sorted({*_STEPS, plain.step if plain and plain.repeat == Repeat.MINUTES else 60}):
            self.minutes.addItem(f"{step} min" if step % 60 else f"{step // 60} h", step)
        self.minutes.setCurrentIndex(self.minutes.findData(60))
        self.days = QSpinBox(minimum=2, maximum=MOST_DAYS_APART, value=14, suffix=" days")
        self.first_day = QDateEdit(QDate(today.year, today.month, today.day))
        self.first_day.setCalendarPopup(True)
        self.first_day.setDisplayFormat("yyyy-MM-dd")
        self.months = QComboBox()
        self.months.addItems([", ".join(MONTH_NAMES[first::3]) for first in range(3)])
        self.day = QComboBox()
        for day in (*range(1, 32), LAST_DAY):
            self.day.addItem("The last day" if day == LAST_DAY else f"Day {day}", day)
        self.times = QLineEdit()
        self.cron = QLineEdit(
            stated.cron, placeholderText="minute hour day month weekday, as in 30 2 * * MON-FRI"
        )
        form.addRow(caption("&Schedule:", self.kind), self.kind)
        self._rows: list[tuple[str, QWidget, tuple[str, ...]]] = [
            ("Da&ys:", week, (Repeat.WEEKLY,)),
            ("&Every:", self.minutes, (Repeat.MINUTES,)),
            ("&Every:", self.days, (Repeat.DAYS,)),
            ("Counted &from:", self.first_day, (Repeat.DAYS,)),
            ("&Months:", self.months, (Repeat.QUARTERLY,)),
            ("Da&y:", self.day, (Repeat.MONTHLY, Repeat.QUARTERLY)),
            ("&At:", self.times, tuple(Repeat)),
            ("&Expression:", self.cron, (CRON,)),
        ]
        for text, field, _ in self._rows:
            form.addRow(caption(text, field), field)
        self.problem = FieldMessage(form)
        if plain:
            self._fill(plain)
        elif stated.cron:
            self.kind.setCurrentText(CRON)
        self._arrange()
        self.kind.currentIndexChanged.connect(self._arrange)
        for signal in (
            *(box.currentIndexChanged for box in (self.kind, self.minutes, self.months, self.day)),
            *(box.toggled for box in self.weekdays),
            self.days.valueChanged,
            self.first_day.dateChanged,
            self.times.textChanged,
            self.cron.textChanged,
        ):
            signal.connect(self.changed)

    def read(self) -> StatedBatch | None:
        """Return a statement of the schedule alone, or None after saying what is wrong with it."""
        return self.problem.check(self._stated)

    def _stated(self) -> StatedBatch:
        kind = self.kind.currentText()
        if kind == INFERRED:
            return StatedBatch()
        if kind == CRON:
            cron_schedule(self.cron.text())
            return StatedBatch(cron=" ".join(self.cron.text().split()))
        first = self.first_day.date()
        return PlainSchedule(
            Repeat(kind),
            parse_times(self.times.text()),
            frozenset(day for day, box in enumerate(self.weekdays) if box.isChecked()),
            self.minutes.currentData() if kind == Repeat.MINUTES else self.days.value(),
            self.day.currentData(),
            self.months.currentIndex() + 1,
            date(first.year(), first.month(), first.day()),
        ).as_stated()

    def _fill(self, plain: PlainSchedule) -> None:
        self.kind.setCurrentText(plain.repeat)
        self.times.setText(", ".join(f"{time:%H:%M}" for time in plain.times))
        for day, box in enumerate(self.weekdays):
            box.setChecked(day in plain.weekdays)
        self.day.setCurrentIndex(self.day.findData(plain.day))
        self.months.setCurrentIndex(plain.first_month - 1)
        if plain.repeat == Repeat.MINUTES:
            self.minutes.setCurrentIndex(self.minutes.findData(plain.step))
        if first := plain.first_day:
            self.days.setValue(plain.step)
            self.first_day.setDate(QDate(first.year, first.month, first.day))

    def _arrange(self) -> None:
        kind = self.kind.currentText()
        for _, field, kinds in self._rows:
            self._form.setRowVisible(field, kind in kinds)
        takes_one = kind in (Repeat.MINUTES, Repeat.DAYS)
        self.times.setPlaceholderText("The time of any one start" if takes_one else "01:00, or 06:00, 18:30")
