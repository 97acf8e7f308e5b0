"""The schedules that a list of starts suggests. `fit.py` decides which of them, if any, to believe."""

import math
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from catalog_admin.domain.schedule.day_guesses import FEWEST_STARTS, likeliest_days
from catalog_admin.domain.schedule.days import CALENDAR_DAYS, EVERY_DAY, WEEKDAYS, Days
from catalog_admin.domain.schedule.pattern import DAY, Schedule, between, every, on_days

_WIDTHS = (150, 40, 10, 2)  # minutes within which starts count as the same time of day
_FEWEST_REPEATS = 5  # starts a day. Fewer are times of their own.
_FEWEST_PAUSED = 6  # starts that a daily pause must have left out
_LONGEST_STEP = 1.8 * DAY  # Longer ones are whole days.
_CROWDING = 4  # People start runs in a quarter of the week, so they meet by chance more often.
_SURPRISE_OF_A_TIME = 6
_SURPRISE_OF_ODD_DAYS = 10  # There are many ways to pick days, so one fits by chance more often.


class Started(NamedTuple):
    minutes: float
    after_failure: bool  # so it may be a rerun


def surprise(hits: int, slots: int, width: float, rate: float) -> float:
    """Return how unlikely it is (-ln p) that random starts, `rate` a minute, hit so many slots this wide."""
    chance = -math.expm1(-_CROWDING * rate * max(width, 0.5))
    ways = math.lgamma(slots + 1) - math.lgamma(hits + 1) - math.lgamma(slots - hits + 1)
    # The first hit is free: it sets the time.
    return -(hits - 1) * math.log(chance) - ways - (slots - hits) * math.log(max(1 - chance, 1e-9))


def guesses(starts: Sequence[Started]) -> Iterator[Schedule]:
    """Yield candidate schedules, the simplest first.

    A habit of rerunning at nine is no schedule, so times come from the starts that follow a success.
    """
    first_tries = [start.minutes for start in starts if not start.after_failure]
    if len(first_tries) < max(FEWEST_STARTS, len(starts) / 4):
        first_tries = [start.minutes for start in starts]
    gaps = [b - a for a, b in pairwise(first_tries)]
    periods = [_round_period(median(gaps)), *(p for p, _ in Counter(map(_round_period, gaps)).most_common(2))]
    # A night's pause costs a frequent schedule little, so one that has the pause must come first.
    for step in dict.fromkeys([periods[0], round(median(gaps))]):
        if 0 < step <= DAY / (_FEWEST_REPEATS - 1) and (schedule := _part_time(first_tries, step)):
            yield schedule
    for period in dict.fromkeys(periods):
        if 0 < period < DAY or _is_over_a_day(period, gaps):
            yield every(period, _cluster_centres(first_tries, period, min(period / 4, 150))[0])
    phases = sorted((start.minutes % DAY, start.minutes) for start in starts)
    ring = sorted([(phase + turn, minutes) for turn in (-DAY, 0, DAY) for phase, minutes in phases])
    for width in _WIDTHS:
        if width * len(gaps) < 1.5 * sum(gaps) and (times := _times_of_day(starts, ring, first_tries, width)):
            yield on_days(times)


def _is_over_a_day(period: int, gaps: Sequence[float]) -> bool:
    """Whether the gaps show a step such as 36 h, not a daily schedule that wanders."""
    return DAY < period < _LONGEST_STEP and len(gaps) >= 5 and all(abs(gap - DAY) >= 15 for gap in gaps)


def _part_time(starts: Sequence[float], step: int) -> Schedule | None:
    """Return the schedule of a start every `step` minutes, on some days or between two times of day."""
    if (dawn := _dawn(starts, step)) is None:
        return None
    placed = [(int((start - dawn) // DAY), (start - dawn) % DAY + dawn) for start in starts]
    centre = _cluster_centres([minute for _, minute in placed], step, step / 4)[0]
    on_grid = [
        (day, round((minute - centre) / step), late)
        for day, minute in placed
        if abs(late := math.remainder(minute - centre, step)) <= step / 4
    ]
    numbers = _open_hours(Counter(number for _, number, _ in on_grid), DAY // step)
    if len(numbers) < _FEWEST_REPEATS:
        return None
    opens = centre + numbers[0] * step
    later, first = divmod(_round_time(sorted(opens + late for _, _, late in on_grid), step / 16), DAY)
    minutes = range(first, first + min(len(numbers) * step, DAY), step)
    by_day = Counter(day + later for day, _, _ in on_grid)
    started = {day for day, count in by_day.items() if count > len(minutes) / 2}
    found = started and likeliest_days(started, range(min(started), max(started) + 1))
    if not found or (found.days == EVERY_DAY and len(minutes) * step == DAY):
        return None
    return between(minutes, found.days)


def _dawn(starts: Sequence[float], step: int) -> float | None:
    """Return the minute that parts one day's starts from the next's, or None if few are a step apart."""
    in_step = [(a, b) for a, b in pairwise(starts) if abs(b - a - step) <= step / 4]
    if len(in_step) < len(starts) / 3:
        return None
    phases = sorted({start % DAY for pair in in_step for start in pair})
    pause, until = max((b - a, b) for a, b in pairwise([phases[-1] - DAY, *phases]))
    return (until if pause > 1.5 * step else 0) - min(step / 2, 10)


def _open_hours(counts: Counter[int], in_a_day: int) -> range:
    """Return the steps of the day that are kept. It has a pause only if missed starts would not give one."""
    if not counts:
        return range(0)
    most = max(counts.values())
    busy = [number for number, count in counts.items() if count > most / 2]
    numbers = range(min(busy), max(busy) + 1)
    strays = sum(count for number, count in counts.items() if number not in numbers)
    if (in_a_day - len(numbers)) * (most - 1) - 3 * strays >= _FEWEST_PAUSED:
        return numbers
    return range(min(counts), max(max(counts) + 1, min(counts) + in_a_day))


def _round_period(gap: float) -> int:
    step = 1 if gap < 22 else 5 if gap < 100 else 30 if gap < 300 else 60 if gap < _LONGEST_STEP else DAY
    return round(gap / step) * step


def _cluster_centres(times: Sequence[float], period: int, width: float) -> list[int]:
    """Return the minutes within the period where the times cluster, the largest cluster first."""
    phases = sorted([time % period for time in times])
    ring = phases + [phase + period for phase in phases]
    clusters = sorted([(bisect_right(ring, phase + width) - at, at) for at, phase in enumerate(phases)])
    centres: list[int] = []
    taken: set[int] = set()
    for size, at in reversed(clusters):
        if centres and size < FEWEST_STARTS:
            break
        if (centre := int(ring[at + size // 2])) % period not in taken:
            centres.append(_round_time(ring[at : at + size], width / 4) % period)
            for same in centre % period - period, centre % period, centre % period + period:
                taken.update(range(max(same - int(width), 0), min(same + int(width) + 1, period)))
    return centres


def _round_time(phases: Sequence[float], furthest: float) -> int:
    """Return the roundest minute that these sorted starts could be meant for.

    A scheduler is late, not early.
    """
    tenth, middle = len(phases) // 10, phases[len(phases) // 2]
    early, late = phases[tenth], phases[-1 - tenth]
    earliest = max(early - (late - early) / 2 - 1, middle - furthest)
    for step in 60, 30, 15, 5:
        for minute in (middle // step * step, middle // step * step + step):
            if earliest <= minute <= min(middle + (late - middle) / 2, middle + furthest):
                return int(minute)
    return int(middle)


@dataclass(frozen=True)
class _RecurringTime:
    minute: int
    days: Days
    hits: int
    slots: int
    width: float
    first: float  # of the starts that kept it
    last: float


def _times_of_day(
    starts: Sequence[Started], ring: Sequence[tuple[float, float]], first_tries: Sequence[float], width: float
) -> list[tuple[int, Days]]:
    """Return each minute of the day at which starts recur too often for chance, with its days.

    `ring` has each start's minute of the day and its time, in order, for three days running.
    """
    first, last = starts[0].minutes, starts[-1].minutes
    margin = 0.75 * width
    times = []
    for centre in _cluster_centres(first_tries, DAY, width):
        members = ring[bisect_left(ring, (centre - margin,)) : bisect_left(ring, (centre + margin,))]
        by_day: dict[int, float] = {}
        for phase, minutes in sorted(members, key=lambda member: -abs(member[0] - centre)):
            by_day[round((minutes - centre) / DAY)] = phase
        span = range(math.ceil((first - centre - margin) / DAY), int((last - centre + margin) // DAY) + 1)
        if found := likeliest_days(by_day, span):
            phases = [by_day[day] for day in found.kept]
            spread, kept = max(phases) - min(phases), [day * DAY + centre for day in found.kept]
            times.append(
                _RecurringTime(centre, found.days, len(phases), found.due, spread, min(kept), max(kept))
            )
    rate = (max(len(first_tries) - sum(time.hits for time in times), 0) + 1) / max(last - first, DAY)
    believed = [
        time
        for time in times
        if surprise(time.hits, time.slots, time.width, rate)
        >= (_SURPRISE_OF_A_TIME if time.days in (EVERY_DAY, WEEKDAYS) else _SURPRISE_OF_ODD_DAYS)
    ]
    # A time that ended before another began was moved to it.
    current = [time for time in believed if not any(time.last < other.first for other in believed)]
    return [(time.minute, time.days) for time in _of_one_calendar(current)]


def _of_one_calendar(times: Sequence[_RecurringTime]) -> Iterator[_RecurringTime]:
    """Yield the times, the most kept first, but for any that would make their common cycle endless."""
    length = 1
    for time in sorted(times, key=lambda time: -time.hits):
        if (common := math.lcm(length, time.days.length)) <= max(length, time.days.length, 2 * CALENDAR_DAYS):
            length = common
            yield time
