"""A schedule: times that repeat. Every kind is a period and the offsets within it, in minutes."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from functools import cache, cached_property
from itertools import accumulate, pairwise

from catalog_admin.domain.wording import figure, listing

DAY = 24 * 60
WEEK = 7 * DAY
_EPOCH = datetime(2001, 1, 1)  # a Monday
CALENDAR_DAYS = 10_227  # Dates and weekdays repeat after 28 years.
_MINUTE = timedelta(minutes=1)
_FURTHEST_REACH = 120

DAY_NAMES = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
EVERY_DAY, WORKING_DAYS = DAY_NAMES, DAY_NAMES[:5]
MONTH_NAMES = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_ORDINALS = ("first", "second", "third", "fourth", "fifth")

# Names of weekdays, or names from `month_names`.
Days = tuple[str, ...]


def to_minutes(time: datetime) -> float:
    return (time - _EPOCH) / _MINUTE


def from_minutes(minutes: float) -> datetime:
    """Return the time for a value of `to_minutes`, clamped to the range of `datetime`."""
    return _EPOCH + _MINUTE * min(max(minutes, to_minutes(datetime.min)), to_minutes(datetime.max) - 1)


def date_of(day_number: int) -> date:
    return _EPOCH.date() + timedelta(days=day_number)


@dataclass(frozen=True)
class Shifts:
    """How many minutes the catalog's clock is ahead of the scheduler's, as summer time comes and goes."""

    changes: tuple[float, ...] = ()  # on the catalog's clock, rising
    ahead: tuple[int, ...] = (0,)  # before the first change, and after each

    def at(self, minutes: float) -> int:
        return self.ahead[bisect_right(self.changes, minutes)]

    def less(self, shift: int) -> "Shifts":
        return Shifts(self.changes, tuple(ahead - shift for ahead in self.ahead))

    def on_catalog(self, scheduled: float) -> float:
        """Return the catalog's time when the scheduler's clock first reaches `scheduled`."""
        passed = bisect_right(self._on_scheduler, scheduled)
        minutes = scheduled + self.ahead[passed]
        return max(minutes, self.changes[passed - 1]) if passed else minutes

    def reached(self, minutes: float) -> float:
        """Return the latest time that the scheduler's clock has shown by this time on the catalog's."""
        passed = bisect_right(self.changes, minutes)
        shown = minutes - self.ahead[passed]
        return max(shown, self._on_scheduler[passed - 1] - 0.001) if passed else shown

    @cached_property
    def _on_scheduler(self) -> list[float]:
        return [change - before for change, before in zip(self.changes, self.ahead, strict=False)]


@dataclass(frozen=True)
class DayTimes:
    """The offsets of a schedule, held by day, since every few minutes for 28 years is too many to list."""

    days: tuple[int, ...]  # rising
    times: tuple[tuple[int, ...], ...]  # for each day, its minutes, rising

    def __len__(self) -> int:
        return self._before[-1]

    def __getitem__(self, index: int) -> int:
        at = bisect_right(self._before, index) - 1
        return self.days[at] * DAY + self.times[at][index - self._before[at]]

    def gaps(self, period: int) -> Iterator[int]:
        """Yield every length of gap between one offset and the next."""
        for times in set(self.times):
            yield from (b - a for a, b in pairwise(times))
        days = [*zip(self.days, self.times, strict=True), (self.days[0] + period // DAY, self.times[0])]
        for (day, times), (next_day, next_times) in pairwise(days):
            yield (next_day - day) * DAY + next_times[0] - times[-1]

    @cached_property
    def _before(self) -> list[int]:
        return list(accumulate(map(len, self.times), initial=0))


@dataclass(frozen=True)
class Schedule:
    period: int
    offsets: tuple[int, ...] | DayTimes  # on the scheduler's clock, rising, and below the period
    words: str
    complexity: float = 0  # what it must explain, in starts, to be preferred to the simplest kind
    shifts: Shifts = Shifts()

    @cached_property
    def interval(self) -> int:
        """Return the shortest gap between scheduled times, in minutes."""
        if isinstance(self.offsets, DayTimes):
            return min(self.offsets.gaps(self.period))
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
        periods, rest = divmod(self.shifts.reached(minutes), self.period)
        return int(periods) * len(self.offsets) + bisect_right(self.offsets, rest) - 1

    def minutes_of(self, slot: int) -> float:
        periods, index = divmod(slot, len(self.offsets))
        return self.shifts.on_catalog(periods * self.period + self.offsets[index])

    def time_of(self, slot: int) -> datetime:
        return from_minutes(self.minutes_of(slot))

    def shifted(self, shifts: Shifts) -> "Schedule":
        return self if shifts == self.shifts else replace(self, shifts=shifts)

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
    length = 7 if all(days[0] in DAY_NAMES for days in groups) else CALENDAR_DAYS
    offsets = {day * DAY + minute for minute, days in times for day in _day_numbers(days, length)}
    words = "; ".join(f"{_days_words(days)} {_times_words(minutes)}" for days, minutes in groups.items())
    unusual = sum(days not in (EVERY_DAY, WORKING_DAYS) and len(days) > 1 for days in groups)
    complexity = 2 * (len(groups) - 1) + unusual + (len(times) - 1) / 4
    return Schedule(length * DAY, tuple(sorted(offsets)), words[0].upper() + words[1:], complexity)


@cache
def in_months(minute: int, day_name: str, months: tuple[int, ...]) -> Schedule:
    """Return the schedule for one day, named by `month_names`, of evenly spaced months."""
    days = (day for day in _day_numbers((day_name,), CALENDAR_DAYS) if date_of(day).month in months)
    names = listing([MONTH_NAMES[month - 1] for month in months], 6)
    kind = {2: "Twice a year", 4: "Quarterly", 6: "Every second month"}[len(months)]
    words = f"{kind} on {day_name} of {names} at {_hh_mm(minute)}"
    return Schedule(CALENDAR_DAYS * DAY, tuple(day * DAY + minute for day in days), words)


@cache
def month_names(day_number: int) -> Days:
    """Return what a monthly schedule might call a day, such as "the last Friday", the plainest first."""
    day = date_of(day_number)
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
