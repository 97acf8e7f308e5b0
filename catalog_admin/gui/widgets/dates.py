"""A field for a day, written as everywhere else."""

from datetime import date

from PySide6.QtCore import QDate
from PySide6.QtWidgets import QDateEdit


def date_field(day: date) -> QDateEdit:
    field = QDateEdit(qt_date(day))
    field.setCalendarPopup(True)
    field.setDisplayFormat("yyyy-MM-dd")
    return field


def qt_date(day: date) -> QDate:
    return QDate(day.year, day.month, day.day)


def day_in(field: QDateEdit) -> date:
    return date.fromisoformat(field.date().toString("yyyy-MM-dd"))
