"""Fields for a day and for a time, written as everywhere else."""

from datetime import date, datetime

from PySide6.QtCore import QDate, QDateTime, QTime, QTimeZone
from PySide6.QtWidgets import QDateEdit, QDateTimeEdit

_TIME_FORMAT = "yyyy-MM-dd HH:mm"


def date_field(day: date) -> QDateEdit:
    field = QDateEdit(qt_date(day))
    field.setCalendarPopup(True)
    field.setDisplayFormat("yyyy-MM-dd")
    return field


def time_field(name: str, time: datetime) -> QDateTimeEdit:
    field = QDateTimeEdit(displayFormat=_TIME_FORMAT, calendarPopup=True)
    field.setAccessibleName(name)
    # The workstation's zone would refuse the hour that its own summer time skips.
    field.setTimeZone(QTimeZone.utc())
    set_time(field, time)
    return field


def set_time(field: QDateTimeEdit, time: datetime) -> None:
    field.setDateTime(QDateTime(qt_date(time), QTime(time.hour, time.minute), QTimeZone.utc()))


def time_in(field: QDateTimeEdit) -> datetime:
    return datetime.fromisoformat(field.dateTime().toString(_TIME_FORMAT))


def qt_date(day: date) -> QDate:
    return QDate(day.year, day.month, day.day)


def day_in(field: QDateEdit) -> date:
    return date.fromisoformat(field.date().toString("yyyy-MM-dd"))
