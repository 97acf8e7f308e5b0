"""Schedules stated by plain choices, and the times and dates that the user types."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from enum import StrEnum

from catalog_admin.domain.groups import grouped
from catalog_admin.domain.schedule.days import DAY_NAMES
from catalog_admin.domain.schedule.pattern import DAY, DayTimes
from catalog_admin.domain.schedule.stated import EveryFewDays, StatedBatch
from catalog_admin.errors import AdminError

LAST_DAY = 0  # of the month
MOST_DAYS_OFF = 3660
EVERY_WEEKDAY = frozenset(range(7))
_CRON_DAYS = tuple(name[:3].upper() for name in DAY_NAMES)


class Repeat(StrEnum):
    WEEKLY = "Daily or weekly"
    MINUTES = "Around the clock"
    DAYS = "Every few days"
    MONTHLY = "Monthly"
    QUARTERLY = "Quarterly"


@dataclass(frozen=True)
class PlainSchedule:
    """Each kind reads `times` and its own fields, and ignores the rest."""

    repeat: Repeat
    times: tuple[time, ...]
    weekdays: frozenset[int] = EVERY_WEEKDAY  # Monday is 0.
    step: int = 1  # in minutes or in days
    day: int = 1  # of the month
    first_month: int = 1  # of a quarterly schedule: 1, 2 or 3
    first_day: date | None = None  # any day on which a schedule of every few days starts

    def as_stated(self) -> StatedBatch:
        """Return a statement that holds this schedule alone. Raises `AdminError` if it is not valid."""
        if len(self.times) > 1 and self.repeat in (Repeat.MINUTES, Repeat.DAYS):
            raise AdminError("This kind of schedule takes one time.", "Give the time of any one start.")
        if self.repeat != Repeat.DAYS:
            stated = StatedBatch(cron=self.cron())
        elif self.first_day:
            stated = StatedBatch(
                every=EveryFewDays(self.step, datetime.combine(self.first_day, self.times[0]))
            )
        else:
            raise AdminError("A schedule of every few days needs a date.", "Give any day on which it starts.")
        stated.schedule()
        return stated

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
        if self.step < 2 or DAY % self.step:
            raise AdminError(
                f"Starts cannot be {self.step} min apart at the same times each day.",
                "Use a step of 2 min or more that divides 24 h, or list the times of a daily schedule.",
            )
        return range(minutes[0] % self.step, DAY, self.step)

    def _days(self) -> str:
        """Return the last three fields of the cron expression."""
        day = "L" if self.day == LAST_DAY else self.day
        if self.repeat == Repeat.MONTHLY:
            return f"{day} * *"
        if self.repeat == Repeat.QUARTERLY:
            return f"{day} {_field(range(self.first_month, 13, 3), 12)} *"
        if self.repeat == Repeat.MINUTES or self.weekdays == EVERY_WEEKDAY:
            return "* * *"
        if not self.weekdays:
            raise AdminError("No day is chosen.", "Choose at least one day of the week.")
        return "* * " + ",".join(_CRON_DAYS[weekday] for weekday in sorted(self.weekdays))


def _field(values: Collection[int], possible: int) -> str:
    return "*" if len(values) == possible else ",".join(map(str, values))


def plain_schedule_of(stated: StatedBatch) -> PlainSchedule | None:
    """Return the choices that make a stated schedule, or None if only its cron expression does."""
    if not stated.cron and (few := stated.every):
        return PlainSchedule(Repeat.DAYS, (few.start.time(),), step=few.days, first_day=few.start.date())
    try:
        return next((plain for plain in _readings(stated) if plain.cron() == stated.cron), None)
    except AdminError:
        return None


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
                "Check the years, or mark the batch as retired.",
            )
        days.update(first + timedelta(days=number) for number in range((last - first).days + 1))
    return frozenset(days)


def days_off_text(days: Collection[date]) -> str:
    """Return the days as `parse_days_off` reads them, with consecutive ones as a range."""
    runs = grouped(enumerate(sorted(days)), lambda entry: entry[1].toordinal() - entry[0]).values()
    return ", ".join(f"{run[0][1]}..{run[-1][1]}" if len(run) > 1 else str(run[0][1]) for run in runs)


def _words(text: str) -> list[str]:
    return text.replace(",", " ").replace(";", " ").split()
