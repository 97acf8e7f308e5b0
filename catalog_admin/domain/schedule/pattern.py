"""A schedule: times that repeat. Every kind is a period and the offsets within it, in minutes."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cache, cached_property
from itertools import pairwise

from catalog_admin.domain.wording import figure, listing

DAY = 24 * 60
WEEK = 7 * DAY
_EPOCH = datetime(2001, 1, 1)  # a Monday
_CALENDAR_DAYS = 10_227  # Dates and weekdays repeat after 28 years.
_MINUTE = timedelta(minutes=1)
_FURTHEST_REACH = 120

DAY_NAMES = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
EVERY_DAY, WORKING_DAYS = DAY_NAMES, DAY_NAMES[:5]
_ORDINALS = ("first", "second", "third", "fourth", "fifth")

# Names of weekdays, or names from `month_names`.
Days = tuple[str, ...]


def to_minutes(time: datetime) -> float:
    return (time - _EPOCH) / _MINUTE


def from_minutes(minutes: float) -> datetime:
    """Return the time for a value of `to_minutes`, clamped to the range of `datetime`."""
    return _EPOCH + _MINUTE * min(max(minutes, to_minutes(datetime.min)), to_minutes(datetime.max) - 1)


@dataclass(frozen=True)
class Schedule:
    period: int
    offsets: tuple[int, ...]  # rising, and below the period
    words: str
    complexity: float = 0  # what it must explain, in starts, to be preferred to the simplest kind

    @cached_property
    def interval(self) -> int:
        """Return the shortest gap between scheduled times, in minutes."""
        return min(b - a for a, b in pairwise([*self.offsets, self.offsets[0] + self.period]))

    @property
    def interval_hours(self) -> float:
        return self.interval / 60

    @cached_property
    def reach(self) -> float:
        """Return how many minutes from its time a start can be and still count as scheduled."""
        return min(self.interval / 4, _FURTHEST_REACH)

    def slot(self, minutes: float) -> int:
        """Return the slot (the serial number) of the last scheduled time at or before `minutes`."""
        periods, rest = divmod(minutes, self.period)
        return int(periods) * len(self.offsets) + bisect_right(self.offsets, rest) - 1

    def minutes_of(self, slot: int) -> int:
        periods, index = divmod(slot, len(self.offsets))
        return periods * self.period + self.offsets[index]

    def lateness(self, time: datetime) -> float:
        """Return the minutes since the nearest scheduled time. Negative is early."""
        minutes = to_minutes(time)
        slot = self.slot(minutes)
        return min(minutes - self.minutes_of(slot), minutes - self.minutes_of(slot + 1), key=abs)


def every(period: int, offset: int) -> Schedule:
    if period % DAY == 0:
        words = f"Every {period // DAY} days at {_hh_mm(offset)}"
    else:
        words = f"Every {_interval_words(period)}"
    return Schedule(period, (offset % period,), words)


def on_days(times: Sequence[tuple[int, Days]]) -> Schedule:
    """Return the schedule for these minutes of the day, each with the days on which it applies."""
    groups: dict[Days, list[int]] = {}
    for minute, days in sorted(times):
        groups.setdefault(days, []).append(minute)
    length = 7 if all(days[0] in DAY_NAMES for days in groups) else _CALENDAR_DAYS
    offsets = {day * DAY + minute for minute, days in times for day in _day_numbers(days, length)}
    words = "; ".join(f"{_days_words(days)} {_times_words(minutes)}" for days, minutes in groups.items())
    unusual = sum(days not in (EVERY_DAY, WORKING_DAYS) and len(days) > 1 for days in groups)
    complexity = 2 * (len(groups) - 1) + unusual + (len(times) - 1) / 4
    return Schedule(length * DAY, tuple(sorted(offsets)), words[0].upper() + words[1:], complexity)


@cache
def month_names(day_number: int) -> Days:
    """Return what a monthly schedule might call a day, such as "the last Friday", the plainest first."""
    day = _EPOCH.date() + timedelta(days=day_number)
    weekday = DAY_NAMES[day.weekday()]

    def other_month(days: int) -> bool:
        return (day + timedelta(days=days)).month != day.month

    names = {
        f"day {day.day}": True,
        "the last day": other_month(1),
        f"the {_ORDINALS[(day.day - 1) // 7]} {weekday}": day.day <= 28,
        f"the last {weekday}": other_month(7),
        "the first weekday": _is_working_day(day) and other_month(-3 if weekday == "Monday" else -1),
        "the last weekday": _is_working_day(day) and other_month(3 if weekday == "Friday" else 1),
    }
    return tuple(name for name, applies in names.items() if applies)


def _is_working_day(day: date) -> bool:
    return DAY_NAMES[day.weekday()] in WORKING_DAYS


@cache
def _day_numbers(days: Days, length: int) -> Sequence[int]:
    if days[0] in DAY_NAMES:
        return [day for day in range(length) if DAY_NAMES[day % 7] in days]
    return [day for day in range(length) if any(name in days for name in month_names(day))]


def _days_words(days: Days) -> str:
    if days[0] not in DAY_NAMES:
        return f"monthly on {listing(days, 6)}"
    if len(days) == 1:
        return f"{days[0]}s"
    return {EVERY_DAY: "daily", WORKING_DAYS: "weekdays"}.get(days) or ", ".join(day[:3] for day in days)


def _times_words(minutes: Sequence[int]) -> str:
    gaps = [b - a for a, b in pairwise(minutes)]
    if len(gaps) > 3 and max(gaps) - min(gaps) <= min(gaps) / 4:
        step = round(sum(gaps) / len(gaps))
        return f"every {_interval_words(step)} from {_hh_mm(minutes[0])} to {_hh_mm(minutes[-1])}"
    return f"at {listing([_hh_mm(minute) for minute in minutes], 4)}"


def _hh_mm(minute: int) -> str:
    return f"{minute % DAY // 60:02}:{minute % 60:02}"


def _interval_words(minutes: int) -> str:
    if minutes == 60:
        return "hour"
    return f"{figure(minutes / 60)} h" if minutes > 90 and minutes % 30 == 0 else f"{minutes} min"
