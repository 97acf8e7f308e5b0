"""Schedules stated by plain choices, and the times and dates that the user types."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from enum import StrEnum

from catalog_admin.domain.groups import grouped
from catalog_admin.domain.schedule.days import (
    ANY_DAY,
    COUNTED,
    DAY_NAMES,
    FIRST_DATE,
    LAST,
    DayOfMonth,
    ordinal,
)
from catalog_admin.domain.schedule.pattern import DAY, DayTimes
from catalog_admin.domain.schedule.recurrence import Recurrence, StepUnit, checked_day
from catalog_admin.domain.schedule.stated import EveryFewDays, StatedBatch
from catalog_admin.errors import AdminError

MOST_DAYS_OFF = 3660
EVERY_WEEKDAY = frozenset(range(7))
_CRON_DAYS = tuple(name[:3].upper() for name in DAY_NAMES)
_KINDS_OF_DAY = {kind.lower(): kind for kind in COUNTED} | {name[:3].lower(): name for name in DAY_NAMES}
_PLACES = {"last": LAST} | {ordinal(place): place for place in range(1, 6)}


class Repeat(StrEnum):
    WEEKLY = "Daily or weekly"
    MINUTES = "Around the clock"
    DAYS = "Every few days"
    MONTHLY = "Monthly"
    QUARTERLY = "Quarterly"


_UNITS = {Repeat.DAYS: StepUnit.DAYS, Repeat.WEEKLY: StepUnit.WEEKS, Repeat.MONTHLY: StepUnit.MONTHS}


@dataclass(frozen=True)
class PlainSchedule:
    """Each kind reads `times` and its own fields, and ignores the rest."""

    repeat: Repeat
    times: tuple[time, ...]
    weekdays: frozenset[int] = EVERY_WEEKDAY  # Monday is 0.
    step: int = 1  # in minutes, days, weeks or months. A quarterly schedule has none.
    day: int = 1  # of the month: its place among the days that are `counted`
    first_month: int = 1  # of a quarterly schedule: 1, 2 or 3
    first_day: date | None = None  # with a step of several days, weeks or months: any day on which it starts
    counted: str = ANY_DAY
    repeat_minutes: float = 0  # 0 for no repeats within the day
    until: time | None = None  # the end of the repeats

    @property
    def needs_date(self) -> bool:
        return self.repeat in _UNITS and self.step != 1

    def as_stated(self) -> StatedBatch:
        """Return a statement that holds this schedule alone. Raises `AdminError` if it is not valid."""
        stated = StatedBatch(cron=self.cron()) if self._is_cron else self._beyond_cron()
        stated.schedule()
        return stated

    @property
    def _is_cron(self) -> bool:
        if self.repeat == Repeat.MINUTES:
            return True
        if self.repeat == Repeat.DAYS or self.needs_date or self.repeat_minutes or self.until:
            return False
        return bool(self.weekdays) if self.repeat == Repeat.WEEKLY else self.counted == ANY_DAY

    def _beyond_cron(self) -> StatedBatch:
        if self.needs_date and not self.first_day:
            raise AdminError(
                "A step of days, weeks or months needs a date.", "Give any day on which it starts."
            )
        first = self.first_day if self.first_day and self.needs_date else FIRST_DATE
        if self.repeat == Repeat.QUARTERLY:
            unit, step, first = StepUnit.MONTHS, 3, FIRST_DATE.replace(month=self.first_month)
        else:
            unit, step = _UNITS[self.repeat], self.step
        found = Recurrence(
            unit, step, first, self.times, repeat_minutes=self.repeat_minutes, until=self.until
        )
        if unit == StepUnit.WEEKS:
            return StatedBatch(recurrence=replace(found, weekdays=self.weekdays))
        if unit == StepUnit.MONTHS:
            return StatedBatch(recurrence=replace(found, day=self.day, counted=self.counted))
        if len(self.times) > 1 or self.repeat_minutes or self.until:
            return StatedBatch(recurrence=found)
        return StatedBatch(every=EveryFewDays(step, datetime.combine(first, self.times[0])))

    def cron(self) -> str:
        """Return one expression for each set of minutes that share their hours."""
        hours_by_minute = grouped(sorted(set(self._minutes())), lambda minutes: minutes % 60)
        hours = {minute: _field([at // 60 for at in found], 24) for minute, found in hours_by_minute.items()}
        together = grouped(sorted(hours), hours.__getitem__)
        return "; ".join(f"{_field(minutes, 60)} {hour} {self._days()}" for hour, minutes in together.items())

    def _minutes(self) -> Collection[int]:
        minutes = [at.hour * 60 + at.minute for at in self.times]
        if self.repeat != Repeat.MINUTES:
            return minutes
        if len(minutes) > 1:
            raise AdminError("This kind of schedule takes one time.", "Give the time of any one start.")
        if self.step < 2 or DAY % self.step:
            raise AdminError(
                f"Starts cannot be {self.step} min apart at the same times each day.",
                "Use a step of 2 min or more that divides 24 h, or state a daily schedule that repeats.",
            )
        return range(minutes[0] % self.step, DAY, self.step)

    def _days(self) -> str:
        """Return the last three fields of the cron expression."""
        day = "L" if self.day == LAST else self.day
        if self.repeat == Repeat.MONTHLY:
            return f"{day} * *"
        if self.repeat == Repeat.QUARTERLY:
            return f"{day} {_field(range(self.first_month, 13, 3), 12)} *"
        if self.repeat == Repeat.MINUTES or self.weekdays == EVERY_WEEKDAY:
            return "* * *"
        return "* * " + ",".join(_CRON_DAYS[weekday] for weekday in sorted(self.weekdays))


def _field(values: Collection[int], possible: int) -> str:
    return "*" if len(values) == possible else ",".join(map(str, values))


def plain_schedule_of(stated: StatedBatch) -> PlainSchedule | None:
    """Return the choices that make a stated schedule, or None if only its cron expression does."""
    if not stated.cron and (few := stated.every):
        return PlainSchedule(Repeat.DAYS, (few.start.time(),), step=few.days, first_day=few.start.date())
    if not stated.cron and stated.recurrence:
        return _reading(stated.recurrence)
    try:
        return next((plain for plain in _readings(stated) if plain.cron() == stated.cron), None)
    except AdminError:
        return None


def _reading(stated: Recurrence) -> PlainSchedule:
    repeat = next(repeat for repeat, unit in _UNITS.items() if unit == stated.unit)
    plain = PlainSchedule(
        repeat,
        stated.times,
        stated.weekdays or EVERY_WEEKDAY,
        stated.step,
        stated.day,
        counted=stated.counted,
        repeat_minutes=stated.repeat_minutes,
        until=stated.until,
    )
    if repeat == Repeat.MONTHLY and stated.step == 3 and stated.first_day < FIRST_DATE.replace(month=4):
        return replace(plain, repeat=Repeat.QUARTERLY, step=1, first_month=stated.first_day.month)
    return replace(plain, first_day=stated.first_day) if plain.needs_date else plain


def _readings(stated: StatedBatch) -> Iterator[PlainSchedule]:
    schedule = stated.schedule()
    if schedule is None or not isinstance(schedule.offsets, DayTimes):
        return
    times = tuple(time(*divmod(minutes, 60)) for minutes in schedule.offsets.times[0])
    if len(times) > 3 and len(times) * schedule.interval == DAY:
        yield PlainSchedule(Repeat.MINUTES, times[:1], step=schedule.interval)
    yield PlainSchedule(Repeat.WEEKLY, times, frozenset(day % 7 for day in schedule.offsets.days))
    for day in range(32):
        monthly = PlainSchedule(Repeat.MONTHLY, times, day=day)
        yield monthly
        yield from (replace(monthly, repeat=Repeat.QUARTERLY, first_month=month) for month in (1, 2, 3))


def parse_time(text: str) -> time:
    """Return the time of day in "06:30" or "6:30"."""
    found = re.fullmatch(r"([01]?[0-9]|2[0-3]):([0-5][0-9])", text.strip())
    if found is None:
        raise AdminError(f'"{text.strip()}" is not a time of day.', "Write it as 06:30, from 00:00 to 23:59.")
    return time(int(found[1]), int(found[2]))


def parse_times(text: str) -> tuple[time, ...]:
    if not (words := _words(text)):
        raise AdminError("No time is given.", "Write one such as 01:00, or several with commas between them.")
    return tuple(sorted(set(map(parse_time, words))))


def parse_minutes(text: str) -> float:
    """Return the minutes in "30s", "15m", "15 min" or "2h"."""
    found = re.fullmatch(r"([0-9]{1,4}) ?(s|m|min|h)", text.strip().lower())
    if found is None or not int(found[1]):
        raise AdminError(
            f'"{text.strip()}" is not a step of minutes or hours.', "Write it as 30s, 15m or 2h."
        )
    return int(found[1]) / 60 if found[2] == "s" else int(found[1]) * (60 if found[2] == "h" else 1)


def parse_weekdays(text: str) -> frozenset[int]:
    """Return the days in "mon,thursday". Monday is 0."""
    names = [_KINDS_OF_DAY.get(word) for word in _words(text.lower())]
    if not names or not all(name in DAY_NAMES for name in names):
        raise AdminError(f'"{text.strip()}" is not a list of days.', "Write it as mon,thu.")
    return frozenset(day for day, name in enumerate(DAY_NAMES) if name in names)


def parse_day_of_month(text: str) -> DayOfMonth:
    """Return the day in "15", "last", "2nd-tue" or "third working day"."""
    first, _, rest = " ".join(text.lower().replace("-", " ").split()).partition(" ")
    digits = re.fullmatch(r"(0?[1-9]|[12][0-9]|3[01])(st|nd|rd|th)?", first)
    place = int(digits[1]) if digits else _PLACES.get(first)
    if place is None or (counted := _KINDS_OF_DAY.get(rest or ANY_DAY)) is None:
        raise AdminError(
            f'"{text}" is not a day of the month.',
            "Use 1 to 31, last, or one such as 2nd-tue, last-weekday, 1st-weekend-day or 3rd-working-day.",
        )
    return checked_day(DayOfMonth(place, counted))


def parse_date(text: str) -> date:
    try:
        return date.fromisoformat(text.strip())
    except ValueError:
        raise AdminError(f'"{text.strip()}" is not a date.', "Write it as 2026-12-25.") from None


def parse_days_off(text: str) -> frozenset[date]:
    """Return the days in a list of dates and ranges, such as "2026-05-01, 2026-12-24..2026-12-26"."""
    days: set[date] = set()
    for word in _words(re.sub(r"\.\.\s+", "..", text).replace(" ..", "..")):
        start, dots, end = word.partition("..")
        first, last = parse_date(start), parse_date(end if dots else start)
        if last < first:
            raise AdminError(f'"{word}" ends before it starts.', "Put the earlier date first.")
        if len(days) + (last - first).days >= MOST_DAYS_OFF:
            raise AdminError(
                f"That is more than {MOST_DAYS_OFF:,} days off.",
                "Check the years, or state that the batch is retired.",
            )
        days.update(first + timedelta(days=number) for number in range((last - first).days + 1))
    return frozenset(days)


def days_off_text(days: Collection[date]) -> str:
    """Return the days as `parse_days_off` reads them, with consecutive ones as a range."""
    runs = grouped(enumerate(sorted(days)), lambda entry: entry[1].toordinal() - entry[0]).values()
    return ", ".join(f"{run[0][1]}..{run[-1][1]}" if len(run) > 1 else str(run[0][1]) for run in runs)


def _words(text: str) -> list[str]:
    return text.replace(",", " ").replace(";", " ").split()
