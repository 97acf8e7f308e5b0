"""The fields in which a schedule is stated, by plain choices or as cron."""

from collections.abc import Callable
from datetime import date
from typing import TypeVar

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QCheckBox, QComboBox, QFormLayout, QLineEdit, QSpinBox, QWidget

from catalog_admin.domain.schedule.cron import cron_schedule
from catalog_admin.domain.schedule.days import COUNTED, DAY_NAMES, LAST, MONTH_NAMES, ordinal
from catalog_admin.domain.schedule.plain import (
    PlainSchedule,
    Repeat,
    parse_date,
    parse_minutes,
    parse_time,
    parse_times,
    plain_schedule_of,
)
from catalog_admin.domain.schedule.recurrence import MOST_APART, StepUnit
from catalog_admin.domain.schedule.stated import EVENTS, StatedBatch
from catalog_admin.errors import AdminError
from catalog_admin.gui.widgets.dates import date_field, day_in, qt_date
from catalog_admin.gui.widgets.text import Label, caption, choice_box, holder, row
from catalog_admin.service.columns.tones import Tone

T = TypeVar("T")

INFERRED, CRON = "As its job or its history shows", "Cron expression"
_EVENT_KEYS = {words: key for key, words in EVENTS.items()}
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
        self.kind.addItems([INFERRED, *Repeat, CRON, *_EVENT_KEYS])
        self.weekdays = [QCheckBox(name[:3]) for name in DAY_NAMES]
        for box in self.weekdays:
            box.setChecked(True)
        plain = plain_schedule_of(stated)
        steps = sorted({*_STEPS, plain.step if plain and plain.repeat == Repeat.MINUTES else 60})
        self.minutes = choice_box({step: _step_text(step) for step in steps}, 60)
        self.days = QSpinBox(minimum=2, maximum=MOST_APART[StepUnit.DAYS], value=14, suffix=" days")
        self.weeks_apart = QSpinBox(minimum=1, maximum=MOST_APART[StepUnit.WEEKS], suffix=" weeks")
        self.weeks_apart.setSpecialValueText("week")
        self.months_apart = QSpinBox(minimum=1, maximum=MOST_APART[StepUnit.MONTHS], suffix=" months")
        self.months_apart.setSpecialValueText("month")
        self._steps = {
            Repeat.DAYS: self.days,
            Repeat.WEEKLY: self.weeks_apart,
            Repeat.MONTHLY: self.months_apart,
        }
        self.first_day = date_field(today)
        self.months = QComboBox()
        self.months.addItems([", ".join(MONTH_NAMES[first::3]) for first in range(3)])
        self.day = choice_box({place: f"The {ordinal(place)}" for place in range(1, 32)} | {LAST: "The last"})
        self.counted = QComboBox()
        self.counted.setAccessibleName("Kind of day")
        self.counted.addItems([*COUNTED])
        self.times = QLineEdit()
        self.repeat = QLineEdit(placeholderText="Never, or 15m, 2h")
        self.until = QLineEdit(placeholderText="Midnight, or 18:00")
        self.cron = QLineEdit(
            stated.cron, placeholderText="minute hour day month weekday, as in 30 2 * * MON-FRI"
        )
        self.first_date = QLineEdit(str(stated.first_date or ""), placeholderText=f"Any, or {today}")
        self.last_date = QLineEdit(str(stated.last_date or ""), placeholderText="No end")
        self._add_rows(form)
        self.problem = FieldMessage(form)
        if plain:
            self._fill(plain)
        else:
            self.kind.setCurrentText(CRON if stated.cron else EVENTS.get(stated.on_event, INFERRED))
        self._arrange()
        self._connect()

    def _add_rows(self, form: QFormLayout) -> None:
        form.addRow(caption("&Schedule:", self.kind), self.kind)
        self._rows: list[tuple[str, QWidget, tuple[str, ...]]] = [
            ("&Every:", self.minutes, (Repeat.MINUTES,)),
            ("&Every:", self.days, (Repeat.DAYS,)),
            ("&Every:", self.weeks_apart, (Repeat.WEEKLY,)),
            ("&Every:", self.months_apart, (Repeat.MONTHLY,)),
            ("Counted &from:", self.first_day, ()),
            ("Da&ys:", _together(*self.weekdays, None), (Repeat.WEEKLY,)),
            ("&Months:", self.months, (Repeat.QUARTERLY,)),
            ("Da&y:", _together(self.day, self.counted, None), (Repeat.MONTHLY, Repeat.QUARTERLY)),
            ("&At:", self.times, tuple(Repeat)),
            (
                "Re&peat every:",
                _together(self.repeat, caption("&until", self.until), self.until),
                tuple(kind for kind in Repeat if kind != Repeat.MINUTES),
            ),
            ("&Expression:", self.cron, (CRON,)),
            (
                "F&irst day:",
                _together(self.first_date, caption("&last", self.last_date), self.last_date),
                (*Repeat, CRON),
            ),
        ]
        for text, field, _ in self._rows:
            form.addRow(caption(text, field), field)

    def _connect(self) -> None:
        arranging = [self.kind.currentIndexChanged, *(box.valueChanged for box in self._steps.values())]
        for signal in arranging:
            signal.connect(self._arrange)
        lists = self.minutes, self.months, self.day, self.counted
        texts = self.times, self.repeat, self.until, self.cron, self.first_date, self.last_date
        for signal in (
            *arranging,
            *(box.currentIndexChanged for box in lists),
            *(box.toggled for box in self.weekdays),
            *(field.textChanged for field in texts),
            self.first_day.dateChanged,
        ):
            signal.connect(self.changed)

    def read(self) -> StatedBatch | None:
        """Return a statement of the schedule alone, or None after saying what is wrong with it."""
        return self.problem.check(self._stated)

    def _stated(self) -> StatedBatch:
        kind = self.kind.currentText()
        if kind == INFERRED or kind in _EVENT_KEYS:
            return StatedBatch(on_event=_EVENT_KEYS.get(kind, ""))
        typed = (box.text().strip() for box in (self.first_date, self.last_date))
        return self._recurring(kind).with_dates(*(parse_date(text) if text else None for text in typed))

    def _recurring(self, kind: str) -> StatedBatch:
        if kind == CRON:
            cron_schedule(self.cron.text())
            return StatedBatch(cron=" ".join(self.cron.text().split()))
        repeat, until = (
            "" if kind == Repeat.MINUTES else box.text().strip() for box in (self.repeat, self.until)
        )
        return PlainSchedule(
            Repeat(kind),
            parse_times(self.times.text()),
            frozenset(day for day, box in enumerate(self.weekdays) if box.isChecked()),
            self.minutes.currentData() if kind == Repeat.MINUTES else self._step(),
            self.day.currentData(),
            self.months.currentIndex() + 1,
            day_in(self.first_day),
            self.counted.currentText(),
            parse_minutes(repeat) if repeat else 0,
            parse_time(until) if until else None,
        ).as_stated()

    def _step(self) -> int:
        """Return the days, weeks or months between starts, or 1 for a kind that has no such step."""
        return next((box.value() for kind, box in self._steps.items() if kind == self.kind.currentText()), 1)

    def _fill(self, plain: PlainSchedule) -> None:
        self.kind.setCurrentText(plain.repeat)
        self.times.setText(", ".join(f"{time:%H:%M}" for time in plain.times))
        for day, box in enumerate(self.weekdays):
            box.setChecked(day in plain.weekdays)
        self.day.setCurrentIndex(self.day.findData(plain.day))
        self.counted.setCurrentText(plain.counted)
        self.repeat.setText(_step_text(plain.repeat_minutes) if plain.repeat_minutes else "")
        self.until.setText(f"{plain.until:%H:%M}" if plain.until else "")
        self.months.setCurrentIndex(plain.first_month - 1)
        if plain.repeat == Repeat.MINUTES:
            self.minutes.setCurrentIndex(self.minutes.findData(plain.step))
        if first := plain.first_day:
            self._steps[plain.repeat].setValue(plain.step)
            self.first_day.setDate(qt_date(first))

    def _arrange(self) -> None:
        kind = self.kind.currentText()
        for _, field, kinds in self._rows:
            self._form.setRowVisible(field, kind in kinds)
        self._form.setRowVisible(self.first_day, self._step() > 1)
        takes_one = kind == Repeat.MINUTES
        self.times.setPlaceholderText("The time of any one start" if takes_one else "01:00, or 06:00, 18:30")


def _together(first: QWidget, *others: QWidget | None) -> QWidget:
    """Return the widgets side by side, as one field of a form."""
    field = holder(row(first, *others))
    field.setFocusProxy(first)
    return field


def _step_text(minutes: float) -> str:
    if minutes % 1:
        return f"{round(minutes * 60)} s"
    return f"{minutes:g} min" if minutes % 60 else f"{minutes // 60:g} h"
