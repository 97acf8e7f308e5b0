"""The schedules that a list of starts suggests. `fit.py` decides which of them, if any, to believe."""

import math
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from catalog_admin.domain.schedule.pattern import (
    DAY,
    DAY_NAMES,
    EVERY_DAY,
    WEEK,
    WORKING_DAYS,
    Days,
    Schedule,
    date_of,
    every,
    in_months,
    month_names,
    on_days,
)

FEWEST_STARTS = 3
LEAST_KEPT = 0.6  # the share of its times that a schedule must have kept
_WIDTHS = (150, 40, 10, 2)  # minutes within which starts count as the same time of day
_LONGEST_PERIOD = 12 * WEEK  # Thirteen weeks is a weekday of the quarter.
_LEAST_MONTHLY = 0.7  # the share of the starts at a time of day that days of the month must explain
_MOVED_WEEKENDS = (("Monday", "Sunday"), ("Friday", "Saturday"))  # as UTC shows them far from Greenwich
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
    for period in dict.fromkeys(periods):
        if 0 < period < DAY or _is_multi_day_period(period, gaps):
            yield every(period, _cluster_centres(first_tries, period, min(period / 4, 150))[0])
    for width in _WIDTHS:
        if times := _times_of_day(starts, first_tries, width):
            yield on_days(times)
    yield from _every_few_months(first_tries)


def _is_multi_day_period(period: int, gaps: Sequence[float]) -> bool:
    """Whether the gaps show a period of several days, not a daily or weekly one with missed starts."""
    if period <= DAY or period == WEEK or period > _LONGEST_PERIOD or len(gaps) < 3:
        return False
    are_multiples = all(abs(math.remainder(gap, period)) < _WIDTHS[0] for gap in gaps[-4:])
    if period > 3 * WEEK:  # No day or weekday of the month keeps the same gap four times running.
        return len(gaps) >= 4 and are_multiples
    if len(gaps) < 5:
        return period > WEEK and are_multiples
    return not any(DAY / 2 < gap < period - DAY / 2 and abs(math.remainder(gap, DAY)) < 15 for gap in gaps)


def _every_few_months(starts: Sequence[float]) -> Iterator[Schedule]:
    """Yield the schedules of one day in every second, third or sixth month that most starts keep."""
    if starts[-1] - starts[0] < 2 * WEEK * len(starts):
        return
    minute = _cluster_centres(starts, DAY, _WIDTHS[0])[0]
    days = sorted({round((start - minute) / DAY) for start in starts})
    for step in 6, 3, 2:
        hits = Counter((name, date_of(day).month % step) for day in days for name in month_names(day))
        (name, phase), kept = hits.most_common(1)[0]
        if kept >= max(FEWEST_STARTS, LEAST_KEPT * len(days)):
            yield in_months(minute, name, tuple(month for month in range(1, 13) if month % step == phase))


def _round_period(gap: float) -> int:
    step = 1 if gap < 22 else 5 if gap < 100 else 30 if gap < 300 else 60 if gap < 1.8 * DAY else DAY
    return round(gap / step) * step


def _cluster_centres(times: Sequence[float], period: int, width: float) -> list[int]:
    """Return the minutes within the period where the times cluster, the largest cluster first."""
    phases = sorted(time % period for time in times)
    ring = [*phases, *(phase + period for phase in phases)]
    clusters = sorted(((bisect_right(ring, phase + width) - at, at) for at, phase in enumerate(phases)))
    centres: list[int] = []
    taken: set[int] = set()
    for size, at in reversed(clusters):
        if centres and size < FEWEST_STARTS:
            break
        if (centre := int(ring[at + size // 2])) % period not in taken:
            centres.append(_round_time(ring[at : at + size], width / 4) % period)
            taken.update(near % period for near in range(centre - int(width), centre + int(width) + 1))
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


def _times_of_day(
    starts: Sequence[Started], first_tries: Sequence[float], width: float
) -> list[tuple[int, Days]]:
    """Return each minute of the day at which starts recur too often for chance, with its days."""
    first, last = starts[0].minutes, starts[-1].minutes
    ring = sorted((s.minutes % DAY + turn, s.minutes) for s in starts for turn in (-DAY, 0, DAY))
    margin = 0.75 * width
    times = []
    for centre in _cluster_centres(first_tries, DAY, width):
        members = ring[bisect_left(ring, (centre - margin,)) : bisect_left(ring, (centre + margin,))]
        by_day: dict[int, float] = {}
        for phase, minutes in sorted(members, key=lambda member: -abs(member[0] - centre)):
            by_day[round((minutes - centre) / DAY)] = phase
        span = range(math.ceil((first - centre - margin) / DAY), int((last - centre + margin) // DAY) + 1)
        if time := _weekly(centre, by_day, span) or _monthly(centre, by_day, span):
            times.append(time)
    rate = (max(len(first_tries) - sum(time.hits for time in times), 0) + 1) / max(last - first, DAY)
    return [
        (time.minute, time.days)
        for time in times
        if surprise(time.hits, time.slots, time.width, rate)
        >= (_SURPRISE_OF_A_TIME if time.days in (EVERY_DAY, WORKING_DAYS) else _SURPRISE_OF_ODD_DAYS)
    ]


def _weekly(minute: int, by_day: dict[int, float], span: range) -> _RecurringTime | None:
    hits = Counter(DAY_NAMES[day % 7] for day in by_day)
    slots = {name: len(span[(number - span.start) % 7 :: 7]) for number, name in enumerate(DAY_NAMES)}
    days = tuple(name for name in DAY_NAMES if hits[name] > 0.35 * slots[name])
    # A day counts as off only on evidence that a few missed days would not give.
    off = [name for name in DAY_NAMES if name not in days]
    if sum(slots[name] - 3 * hits[name] for name in off) < 4 or (len(off) < 5 and min(slots.values()) < 3):
        weekend_off = all(name in off and slots[name] for name in DAY_NAMES[5:])
        if tuple(off) not in _MOVED_WEEKENDS or any(hits[name] or slots[name] < 2 for name in off):
            days = WORKING_DAYS if weekend_off else EVERY_DAY
    kept = [phase for day, phase in by_day.items() if DAY_NAMES[day % 7] in days]
    return _if_regular(minute, days, kept, sum(slots[name] for name in days))


def _monthly(minute: int, by_day: dict[int, float], span: range) -> _RecurringTime | None:
    if len(by_day) < FEWEST_STARTS or len(span) < 56:
        return None
    gaps, dates = {b - a for a, b in pairwise(sorted(by_day))}, {date_of(day).day for day in by_day}
    if len(gaps) == 1 and len(dates) > 1:
        return None  # Every N days fits as well, and the two soon part.
    slots = Counter(name for day in span for name in month_names(day))
    left, days = dict(by_day), []
    while left:
        hits = Counter(name for day in left for name in month_names(day))
        name = max(hits, key=lambda name: (hits[name] >= LEAST_KEPT * slots[name], hits[name], -slots[name]))
        if hits[name] < max(FEWEST_STARTS, LEAST_KEPT * slots[name]):
            break
        days.append(name)
        left = {day: phase for day, phase in left.items() if name not in month_names(day)}
    kept = [phase for day, phase in by_day.items() if day not in left]
    if len(kept) < _LEAST_MONTHLY * len(by_day):
        return None
    ordered = tuple(sorted(days, key=lambda name: (len(name), name)))
    return _if_regular(minute, ordered, kept, sum(slots[name] for name in days))


def _if_regular(minute: int, days: Days, phases: Sequence[float], slots: int) -> _RecurringTime | None:
    """Return the recurring time, or None if too few of its slots had a start."""
    if len(phases) < max(FEWEST_STARTS, LEAST_KEPT * slots):
        return None
    return _RecurringTime(minute, days, len(phases), max(slots, len(phases)), max(phases) - min(phases))
