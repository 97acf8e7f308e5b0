"""Schedules that a batch's latest starts only seem to show, as when it has just been moved."""

from collections.abc import Sequence
from datetime import timedelta
from itertools import pairwise
from math import remainder

from catalog_admin.domain.schedule.dues import Attempt
from catalog_admin.domain.schedule.eras import Era
from catalog_admin.domain.schedule.pattern import DAY, WEEK, Schedule

_WEEK = timedelta(days=7)
_MOSTLY, _MANY = 0.8, 16  # of its times kept; starts that leave no doubt
_SAME_TIME = 3  # minutes
_JUST_BEFORE = timedelta(days=4)


def without_hasty_era(eras: Sequence[Era], starts: Sequence[Attempt]) -> Sequence[Era]:
    """Return the eras without a last one that does not hold up."""
    if not eras:
        return eras
    last = eras[-1]
    if len(eras) > 1:
        is_hasty = _adds_unkept_days(last, before := eras[-2].schedule) or _rests_on_outages(last, before)
    else:
        is_hasty = _is_ignored(last, starts)
    return eras[:-1] if is_hasty or _was_kept_in_turn(last) else eras


def _age(era: Era) -> timedelta:
    return era.last.time - era.since


def _was_kept_in_turn(era: Era) -> bool:
    """Whether its times are an old one and a new one, which were never kept together."""
    kept = era.starts
    if 2 * sum(slot + 1 in kept for slot in kept) < len(kept) - 1:
        return True
    slots = max(kept) - min(kept) + 1
    return _age(era) < _WEEK and era.schedule.interval < DAY and len(kept) < min(_MOSTLY * slots, _MANY)


def _adds_unkept_days(era: Era, before: Schedule) -> bool:
    """Whether a new time comes with days that the old one lacked, and that no start has kept."""
    schedule = era.schedule
    is_monthly = min(schedule.interval, before.interval) > 3 * WEEK
    # Two ways of counting a day of the month can agree for most of a year.
    shown_in, far = (53 * WEEK, DAY / 2) if is_monthly else (3 * WEEK, before.interval / 3)
    if _age(era) >= timedelta(minutes=shown_in) or (schedule.interval < before.interval and not is_monthly):
        return False
    slots = range(era.first_slot, schedule.slot(schedule.minutes_of(era.first_slot) + shown_in))
    added = [slot for slot in slots if abs(before.lateness(schedule.time_of(slot))) > far]
    is_a_move = 2 * len(added) < len(slots)
    return is_a_move and bool(added) and not any(slot in era.starts for slot in added)


def _rests_on_outages(era: Era, before: Schedule) -> bool:
    """Whether it has left out the old schedule's times only in pauses in which it missed its own as well."""
    if _age(era) >= 3 * _WEEK or era.schedule.rate >= before.rate:
        return False
    old = {slot: before.slot(start.minutes + before.interval / 2) for slot, start in era.starts.items()}
    leaving_out = [b - a for a, b in pairwise(sorted(old)) if old[b] - old[a] > b - a]
    return bool(leaving_out) and min(leaving_out) > 1


def _is_ignored(era: Era, starts: Sequence[Attempt]) -> bool:
    """Whether other starts ignore a young first schedule, or have come at its time on its days off."""
    if _age(era) >= 2 * _WEEK or era.schedule.interval < DAY:
        return False
    first_tries = [start.time for start in starts if not start.after_failure]
    off = (era.schedule.lateness(time) for time in first_tries if time > era.since)
    if sum(abs(late) > DAY / 2 and abs(remainder(late, DAY)) <= _SAME_TIME for late in off) > 1:
        return True
    later = sum(time > era.since + _age(era) for time in first_tries)
    earlier = sum(era.since - _JUST_BEFORE < time < era.since for time in first_tries)
    return (later > 1 and _age(era) < _WEEK) or (earlier > 1 and era.schedule.rate * DAY < 1)
