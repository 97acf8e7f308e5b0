"""What the sound loads on both sides of a thin one show: a full load, a quiet day, or else a loss."""

from math import exp

import numpy as np

from catalog_admin.domain.catalog.runs import Column
from catalog_admin.domain.volumes.expected import FEWEST_LOADS, MEDIAN_STEP, NARROWEST, THIN_SHARE
from catalog_admin.domain.volumes.feed import weekdays

_NEAR, _NEAR_LOADS = np.timedelta64(36, "D"), 6  # on each side, whichever is more
_A_QUARTER = np.timedelta64(93, "D")
_MONTH_END = 3  # days
_SPREADS = 3.5  # standard deviations of the logarithm that chance can reach
_AS_LIGHT = 3  # times a thin load's share of its usual rows
_TABLE_STEP, _MOST_STEPS = 0.02, 0.8  # A table changes by less than that between so many of its full loads.


def are_of_whole_table(rows: Column, apart: int) -> bool:
    """Whether sound loads' rows hardly change, or only grow. Each is compared with the one so far `apart`."""
    before, after = rows[:-apart], rows[apart:]
    if len(before) < FEWEST_LOADS:
        return False
    only_grows = len(before) >= 2 * _NEAR_LOADS and ((before > 0) & (after >= before)).all()
    return bool(only_grows or (np.abs(after - before) < _TABLE_STEP * before).mean() >= _MOST_STEPS)


def is_quiet_day(starts: Column, rows: Column, start: Column, moved: int) -> bool:
    """Whether a load is within its feed's spread after all, or as light as that day of other months.

    `starts` and `rows` are those of the feed's sound loads that moved rows. `start` holds one time.
    """
    places = np.arange(len(starts)) - starts.searchsorted(start) + 0.5
    is_near = (np.abs(starts - start) <= _NEAR) | (np.abs(places) < _NEAR_LOADS)
    if is_near.sum() <= FEWEST_LOADS:
        return False
    days = weekdays(starts)
    by_day = (rows[is_near & (days == day)] for day in range(7))
    levels = np.array([np.median(own if len(own) > 1 else rows[is_near]) for own in by_day])
    shares, share = rows / levels[days], moved / levels[weekdays(start)].item()
    spread = np.median(np.abs(np.diff(np.log(shares[is_near])))) / MEDIAN_STEP
    is_like = (_days_of_month(starts) == _days_of_month(start)) & (np.abs(starts - start) <= _A_QUARTER)
    recurs = (shares[is_like] <= min(_AS_LIGHT * share, THIN_SHARE)).any()
    beside = shares[np.abs(places) < 1]  # A feed can drift down and up again, but a loss is a step.
    level = min(beside.max(), 1) if len(beside) == 2 else 1
    return bool(recurs or share / level >= min(exp(-_SPREADS * spread), NARROWEST))


def _days_of_month(times: Column) -> Column:
    """Return the days since each month began or, below zero, those until it ends if that is near."""
    days, months = times.astype("datetime64[D]"), times.astype("datetime64[M]")
    since, left = (days - months).astype(int), (months + 1 - days).astype(int)
    return np.asarray(np.where(left <= _MONTH_END, -left, since))
