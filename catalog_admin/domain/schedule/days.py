"""The days on which a schedule starts. A day is a number, counted from a Monday."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache, lru_cache
from math import gcd
from typing import NamedTuple

from catalog_admin.domain.wording import listing

FIRST_DATE = date(2001, 1, 1)  # a Monday
CALENDAR_DAYS, _CALENDAR_MONTHS = 10_227, 336  # Dates and weekdays repeat after 28 years.

DAY_NAMES = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
MONTH_NAMES = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_ORDINALS = ("first", "second", "third", "fourth", "fifth")

LAST = 0  # as a place in the month
ANY_DAY, WEEKDAY, WEEKEND_DAY, WORKING_DAY = "day", "weekday", "weekend day", "working day"
# What can be counted in a month, the plainest first, each with its highest place.
COUNTED = {ANY_DAY: 31, **dict.fromkeys(DAY_NAMES, 4), WEEKDAY: 20, WEEKEND_DAY: 4, WORKING_DAY: 20}


def date_of(day: int) -> date:
    return FIRST_DATE + timedelta(days=day)


def day_of(when: date) -> int:
    return when.toordinal() - FIRST_DATE.toordinal()


def month_of(day: int) -> int:
    """Return the serial number of the day's month."""
    turns, rest = divmod(day, CALENDAR_DAYS)
    found = date_of(rest)
    return turns * _CALENDAR_MONTHS + (found.year - FIRST_DATE.year) * 12 + found.month - 1


@dataclass(frozen=True)
class CycleDays:
    """Every few days, or some weekdays of every week or of every few weeks."""

    length: int
    offsets: tuple[int, ...]  # rising, and below the length

    def within(self, span: range) -> list[int]:
        firsts = range(span.start - span.start % self.length, span.stop, self.length)
        return [day for first in firsts for offset in self.offsets if (day := first + offset) in span]

    @property
    def is_unusual(self) -> bool:
        return len(self.offsets) > 1 and self not in (EVERY_DAY, WEEKDAYS)

    @property
    def words(self) -> str:
        weekdays = tuple(sorted(day % 7 for day in self.offsets))
        if len(weekdays) == 1:
            return f"{DAY_NAMES[weekdays[0]]}s" if self.length == 7 else f"every {self.length} days"
        if self == EVERY_DAY:
            return "daily"
        names = "weekdays" if weekdays == WEEKDAYS.offsets else ", ".join(DAY_NAMES[d][:3] for d in weekdays)
        return names if self.length == 7 else f"{names} of every {ordinal(self.length // 7)} week"


EVERY_DAY, WEEKDAYS = CycleDays(7, tuple(range(7))), CycleDays(7, tuple(range(5)))


class DayOfMonth(NamedTuple):
    """A day by its place among those of its kind, such as the second Tuesday."""

    place: int  # from 1, or `LAST`
    counted: str = ANY_DAY

    @property
    def is_unusual(self) -> bool:
        if self.counted == WEEKDAY:
            return self.place not in (1, LAST)
        return self.counted in (WEEKEND_DAY, WORKING_DAY)

    @property
    def words(self) -> str:
        if self.place == LAST:
            return f"the last {self.counted}"
        return f"day {self.place}" if self.counted == ANY_DAY else f"the {ordinal(self.place)} {self.counted}"


@dataclass(frozen=True)
class MonthDays:
    """Some days of every month, or of every few months."""

    days: tuple[DayOfMonth, ...]
    step: int = 1
    phase: int = 0  # what `month_of` leaves when divided by the step
    holidays: frozenset[int] = frozenset()  # which are no working days
    later: int = 0  # 1 or -1, where the catalog's clock shows the start on the other side of midnight

    @property
    def length(self) -> int:
        return CALENDAR_DAYS * self.step // gcd(self.step, _CALENDAR_MONTHS)

    def within(self, span: range) -> list[int]:
        found: set[int] = set()
        for month in range(month_of(span.start - self.later), month_of(span.stop - self.later) + 1):
            if month % self.step == self.phase:
                for day in self.days:
                    counted = _counted(month, day.counted, self.holidays)
                    found.update(own + self.later for own in counted[day.place - 1 :][:1])
        return sorted(day for day in found if day in span)

    @property
    def is_unusual(self) -> bool:
        return len(self.days) > 1 or self.days[0].is_unusual or self.later != 0

    @property
    def words(self) -> str:
        days = ("", "the day after ", "the day before ")[self.later] + listing(
            [d.words for d in self.days], 6
        )
        if self.step == 1:
            return f"monthly on {days}"
        if 12 % self.step:
            return f"every {ordinal(self.step)} month on {days}"
        named = {3: "quarterly", 6: "twice a year", 12: "yearly"}
        kind = named.get(self.step, f"every {ordinal(self.step)} month")
        return f"{kind} on {days} of {listing(MONTH_NAMES[self.phase :: self.step], 6)}"


Days = CycleDays | MonthDays


@cache
def places_in_month(day: int) -> tuple[DayOfMonth, ...]:
    """Return what a monthly schedule might call a day, the plainest first."""

    def places(kind: str) -> Iterator[int]:
        if day in (counted := _counted(month_of(day), kind, frozenset())):
            if (place := counted.index(day) + 1) <= COUNTED[kind]:
                yield place
            if day == counted[-1]:
                yield LAST

    return tuple(DayOfMonth(place, kind) for kind in COUNTED for place in places(kind))


@lru_cache(maxsize=4096)
def _counted(month: int, kind: str, holidays: frozenset[int]) -> tuple[int, ...]:
    """Return the month's days of this kind. New Year's Day is a weekday, but never a working day."""
    days = range(_first_day(month), _first_day(month + 1))
    if kind == ANY_DAY:
        return tuple(days)
    if kind in DAY_NAMES:
        return tuple(day for day in days if DAY_NAMES[day % 7] == kind)
    if kind == WORKING_DAY:
        return tuple(day for day in days[month % 12 == 0 :] if day % 7 < 5 and day not in holidays)
    return tuple(day for day in days if (day % 7 < 5) == (kind == WEEKDAY))


def _first_day(month: int) -> int:
    turns, rest = divmod(month, _CALENDAR_MONTHS)
    return turns * CALENDAR_DAYS + day_of(date(FIRST_DATE.year + rest // 12, rest % 12 + 1, 1))


def ordinal(number: int) -> str:
    if number <= len(_ORDINALS):
        return _ORDINALS[number - 1]
    ending = {1: "st", 2: "nd", 3: "rd"}.get(number % 10 if number % 100 // 10 != 1 else 0, "th")
    return f"{number}{ending}"
