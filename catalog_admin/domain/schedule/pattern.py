"""A schedule: times that repeat. Every kind is a period and the offsets within it, in minutes."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, time, timedelta
from functools import cached_property, lru_cache
from itertools import accumulate, pairwise
from math import lcm

from catalog_admin.domain.schedule.days import FIRST_DATE, Days
from catalog_admin.domain.wording import figure, listing

DAY = 24 * 60
WEEK = 7 * DAY
_EPOCH = datetime.combine(FIRST_DATE, time())
_MINUTE = timedelta(minutes=1)
_FURTHEST_REACH = 120
_MOST_LISTED = WEEK  # offsets. A list is quicker to search than `DayTimes`.


def to_minutes(time: datetime) -> float:
    return (time - _EPOCH) / _MINUTE


_EARLIEST, _LATEST = to_minutes(datetime.min), to_minutes(datetime.max) - 1


def from_minutes(minutes: float) -> datetime:
    """Return the time for a value of `to_minutes`, clamped to the range of `datetime`."""
    return _EPOCH + _MINUTE * min(max(minutes, _EARLIEST), _LATEST)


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

    def count_until(self, minutes: float) -> int:
        """Return how many of the offsets are at or before `minutes`."""
        at = bisect_right(self.days, minutes // DAY) - 1
        return (
            self._before[at] + bisect_right(self.times[at], minutes - self.days[at] * DAY) if at >= 0 else 0
        )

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
    def rate(self) -> float:
        """Return its starts in a minute."""
        return len(self.offsets) / self.period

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
        offsets = self.offsets
        passed = offsets.count_until(rest) if isinstance(offsets, DayTimes) else bisect_right(offsets, rest)
        return int(periods) * len(offsets) + passed - 1

    def slot_from(self, minutes: float) -> int:
        """Return the slot of the first scheduled time at or after `minutes`."""
        return self.slot(minutes - 0.001) + 1

    def minutes_of(self, slot: int) -> float:
        periods, index = divmod(slot, len(self.offsets))
        return self.shifts.on_catalog(periods * self.period + self.offsets[index])

    def time_of(self, slot: int) -> datetime:
        return from_minutes(self.minutes_of(slot))

    def shifted(self, shifts: Shifts) -> "Schedule":
        return self if shifts == self.shifts else replace(self, shifts=shifts)

    def has_time_near(self, minutes: float, reach: float) -> bool:
        return minutes - self.minutes_of(self.slot(minutes + reach)) <= reach

    def lateness(self, time: datetime) -> float:
        """Return the minutes since the nearest scheduled time. Negative is early."""
        minutes = to_minutes(time)
        slot = self.slot(minutes)
        return min(minutes - self.minutes_of(slot), minutes - self.minutes_of(slot + 1), key=abs)


def every(period: int, offset: int) -> Schedule:
    """Return the schedule that goes round the clock with this many minutes between starts."""
    return Schedule(period, (offset % period,), f"Every {_interval_words(period)}")


def on_days(times: Sequence[tuple[int, Days]]) -> Schedule:
    """Return the schedule for these minutes of the day, each with the days on which it applies."""
    groups: dict[Days, list[int]] = {}
    for minute, days in sorted(times, key=lambda entry: entry[0]):
        groups.setdefault(days, []).append(minute)
    words = "; ".join(f"{days.words} {_times_words(minutes)}" for days, minutes in groups.items())
    complexity = 2 * (len(groups) - 1) + sum(days.is_unusual for days in groups) + (len(times) - 1) / 4
    return _schedule(tuple((days, tuple(minutes)) for days, minutes in groups.items()), words, complexity)


def between(minutes: Sequence[int], days: Days, step: str = "") -> Schedule:
    """Return the schedule of evenly spaced starts on these days. The last can fall after midnight.

    `step` gives the words for starts that really come closer together than these.
    """
    words = f"{days.words} {_times_words(minutes, step)}"
    return _schedule(((days, tuple(minutes)),), words, days.is_unusual + 0.5)


def joined(parts: Iterable[tuple[Days, Sequence[int]]], words: str) -> Schedule:
    """Return the schedule that has the starts of all these days, each with its minutes."""
    return _schedule(tuple((days, tuple(minutes)) for days, minutes in parts), words, 0)


@lru_cache(maxsize=64)
def _schedule(groups: tuple[tuple[Days, tuple[int, ...]], ...], words: str, complexity: float) -> Schedule:
    length = lcm(*(days.length for days, _ in groups))
    parts = (
        (
            [(day + later) % length for day in days.within(range(length))],
            [minute % DAY for minute in minutes if minute // DAY == later],
        )
        for days, minutes in groups
        for later in {minute // DAY for minute in minutes}
    )
    by_day = offsets_of(parts)
    listed = (
        day * DAY + minute for day, times in zip(by_day.days, by_day.times, strict=True) for minute in times
    )
    offsets = tuple(listed) if len(by_day) <= _MOST_LISTED else by_day
    return Schedule(length * DAY, offsets, words[0].upper() + words[1:], complexity)


def offsets_of(parts: Iterable[tuple[Iterable[int], Sequence[int]]]) -> DayTimes:
    """Return the offsets of several lists of days, each with its minutes."""
    by_day: dict[int, tuple[int, ...]] = {}
    for days, times in parts:
        merged = {earlier: tuple(sorted({*earlier, *times})) for earlier in {(), *by_day.values()}}
        by_day |= {day: merged[by_day.get(day, ())] for day in days}
    in_order = tuple(sorted(by_day))
    return DayTimes(in_order, tuple(by_day[day] for day in in_order))


def _times_words(minutes: Sequence[int], step: str = "") -> str:
    gaps = [b - a for a, b in pairwise(minutes)]
    if step or (len(gaps) > 3 and max(gaps) - min(gaps) <= max(min(gaps) / 4, 1)):
        step = step or _interval_words(round(sum(gaps) / len(gaps)))
        return f"every {step} from {_hh_mm(minutes[0])} to {_hh_mm(minutes[-1])}"
    return f"at {listing([_hh_mm(minute) for minute in minutes], 4)}"


def _hh_mm(minute: int) -> str:
    return f"{minute % DAY // 60:02}:{minute % 60:02}"


def _interval_words(minutes: int) -> str:
    if minutes == 60:
        return "hour"
    return f"{figure(minutes / 60)} h" if minutes > 90 and minutes % 30 == 0 else f"{minutes} min"
