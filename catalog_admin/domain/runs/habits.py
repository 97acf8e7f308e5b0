"""Packages that are often idle: on certain days of the week, or whenever they find nothing to load."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from functools import cache

from catalog_admin.domain.catalog.rows import Execution
from catalog_admin.domain.catalog.runs import Runs
from catalog_admin.domain.runs.durations import SAME_TIME, like_days
from catalog_admin.domain.runs.loads import PackagePast

_WEEKS = 2  # in a row, that make a habit
_DAYS_COMPARED = 28
_IRREGULAR_DAYS = 3  # of those: idle, though it loaded both a week before and a day later


def is_usually_idle(runs: Runs, past: PackagePast, run: Execution) -> bool:
    """Whether a package was idle at this time of earlier weeks, or is often idle on no fixed day.

    The weeks are those before its last load, so that being idle for long enough never makes a habit.
    """
    start = run.start
    if not past.idle or start is None or start.year == datetime.min.year:
        return False

    @cache
    def was_idle(days_before: int) -> bool | None:
        nearest = _nearest(runs, start - timedelta(days=days_before))
        tells = nearest and nearest.succeeded and nearest.id not in past.flagged
        return nearest.id in past.idle if nearest and tells else None

    def weeks_before(days_before: int) -> list[bool]:
        first = days_before // 7 * 7 + 7
        found = map(was_idle, range(first, first + _DAYS_COMPARED, 7))
        return [idle for idle in found if idle is not None][:_WEEKS]

    months = [(start - time).days for time in like_days(start)[0]]
    if all(was_idle(days) is False and was_idle(days + 7) for days in months):
        return False  # It loads on this day of the month.
    end = past.loads.count_below(run.id)
    loads = past.loads[max(end - 2, 0) : end]
    weeks = weeks_before(_days_between(loads[-1], run) if loads else 0)
    if len(weeks) < _WEEKS and not _are_successive(past, loads):  # Too little is known of its loads.
        weeks = weeks_before(0)
    return (len(weeks) == _WEEKS and all(weeks)) or _is_idle_on_odd_days(was_idle)


def _is_idle_on_odd_days(was_idle: Callable[[int], bool | None]) -> bool:
    """Whether it was often idle on a day, and loaded on the next and a week before."""
    irregular = (
        was_idle(days) and was_idle(days + 7) is False and was_idle(days - 1) is False
        for days in range(2, _DAYS_COMPARED + 1)
    )
    return sum(map(bool, irregular)) >= _IRREGULAR_DAYS


def _days_between(earlier: Execution, later: Execution) -> int:
    """Return the days from one start to another, or 0 if that cannot be told."""
    if not (earlier.start and later.start and datetime.min.year < earlier.start.year):
        return 0
    return max((later.start - earlier.start + SAME_TIME).days, 0)


def _are_successive(past: PackagePast, loads: Sequence[Execution]) -> bool:
    """Whether there are two loads, with no idle start between them."""
    return len(loads) == 2 and not any(loads[0].id < id < loads[1].id for id in past.idle)


def _nearest(runs: Runs, time: datetime) -> Execution | None:
    """Return the run that started nearest to a time, if it is near."""
    after = runs.count_before(time)
    near = [(abs(run.start - time), run) for run in runs[max(after - 1, 0) : after + 1] if run.start]
    gap, run = min(near, key=lambda each: each[0], default=(timedelta.max, None))
    return run if gap <= SAME_TIME else None
