"""Which of a batch's schedules is owed when, and the due times that follow. Times are in minutes."""

from bisect import bisect_left
from collections.abc import Collection, Iterator, Sequence
from datetime import date
from itertools import count, pairwise, takewhile
from typing import NamedTuple

from catalog_admin.domain.schedule.dues import END_OF_TIME, MOST_IN_A_PAUSE, RETIRING_CYCLES, Due
from catalog_admin.domain.schedule.eras import Era
from catalog_admin.domain.schedule.pattern import DAY, WEEK, Schedule, from_minutes, to_minutes

_SPARSER = 0.9  # of the starts of the schedule before
_SHORTEST_HABIT = 12 * DAY


class Period(NamedTuple):
    """A time in which the starts of one era's schedule are owed."""

    era: Era
    first: float
    is_brief: bool = False  # Too short to show its days, so only the starts that came were due.
    until: float = END_OF_TIME  # where it ends before the next begins


def owed_periods(
    eras: Sequence[Era], starts: Sequence[float], is_stated: bool, accepted: Sequence[float], days: float
) -> list[Period]:
    """Return which schedule is owed from when on.

    One that moves is learned at once. A sparser one is learned only when it is stated, at the first of the
    `accepted` times, or once the starts that it left out have retired after so many `days`.
    """
    periods: list[Period] = []
    for era, following in pairwise([*eras, None]):
        assert era is not None
        first = era.schedule.minutes_of(era.first_slot)
        # A denser start of under two weeks, such as a backfill at go-live, was never the habit.
        was_kept = bool(periods) and _was_a_habit(periods, era.schedule, first)
        before = periods[-1].era.schedule if was_kept else None
        if before and era.schedule.rate < _SPARSER * before.rate and (following or not is_stated):
            retires = _first_left_out(before, starts, first) + max(days * DAY, RETIRING_CYCLES / before.rate)
            first = min([retires, *(time for time in accepted if time >= first)])
            if following and first >= to_minutes(following.since):
                continue
        if periods and not was_kept and era.schedule.rate < _SPARSER * periods[-1].era.schedule.rate:
            periods[-1] = periods[-1]._replace(is_brief=True)
        periods.append(Period(era, first))
    return periods


def _first_left_out(schedule: Schedule, starts: Sequence[float], since: float) -> float:
    """Return when a schedule last had all its starts, at whatever time. They may have moved before that."""
    for slot in count(schedule.slot_from(since)):
        before, due, after = (schedule.minutes_of(slot + step) for step in (-1, 0, 1))
        if bisect_left(starts, (before + due) / 2) == bisect_left(starts, (due + after) / 2):
            break
    return max(since, before)


def _was_a_habit(periods: Sequence[Period], following: Schedule, since: float) -> bool:
    """Whether the last schedule was kept long enough, at any times, until its first start is left out."""
    schedule = periods[-1].era.schedule
    *_, period = takewhile(lambda each: each.era.schedule.rate == schedule.rate, reversed(periods))
    slots = range(schedule.slot(since) + 1, schedule.slot(period.first + _SHORTEST_HABIT - 0.001) + 1)
    is_lately = since - period.first >= _SHORTEST_HABIT - WEEK
    return is_lately and all(following.has_time_near(schedule.minutes_of(at), schedule.reach) for at in slots)


def scheduled_dues(
    periods: Sequence[Period], starts: Sequence[float], now: float, days_off: Collection[date]
) -> Iterator[Due]:
    """Yield the due times of the schedules, until two have passed both now and the last start."""
    ahead, horizon = 0, max([now, *starts[-1:]])
    endings = [*((p.first, p.era.set_at) for p in periods[1:]), (END_OF_TIME, END_OF_TIME)]
    for (era, first, is_brief, until), (ends, changed) in zip(periods, endings, strict=False):
        schedule = era.schedule
        for slot in _slots(schedule, schedule.slot_from(first), starts, now):
            minutes = schedule.minutes_of(slot)
            if minutes >= min(ends, until):
                break
            if slot not in era.starts and (
                is_brief
                or from_minutes(minutes).date() in days_off
                or _gives_way(schedule, slot, ends, changed)
            ):
                continue
            yield Due(minutes)
            if (ahead := ahead + (minutes > horizon)) == 2:
                return


def _slots(schedule: Schedule, slot: int, starts: Sequence[float], now: float) -> Iterator[int]:
    """Yield the slots from one on, without the middle of a pause that is too long to list."""
    while True:
        yield from range(slot, slot + MOST_IN_A_PAUSE)
        after = bisect_left(starts, schedule.minutes_of(slot))
        pause_ends = starts[after] if after < len(starts) else now
        slot = max(slot + MOST_IN_A_PAUSE, schedule.slot(pause_ends) - MOST_IN_A_PAUSE)


def _gives_way(schedule: Schedule, slot: int, ends: float, changed: float) -> bool:
    """Whether the first start of the next schedule, at `ends`, takes the place of this one."""
    minutes, following = schedule.minutes_of(slot), schedule.minutes_of(slot + 1)
    if minutes < changed:  # It stays missed, unless that start is near enough to be this one.
        return ends - minutes <= schedule.reach
    return following > ends and (minutes // DAY == ends // DAY or ends - minutes < (following - minutes) / 2)
