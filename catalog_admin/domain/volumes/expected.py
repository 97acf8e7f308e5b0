"""How many rows a load is expected to move, from the loads before it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import groupby, pairwise
from math import exp, log, sqrt
from statistics import median

from catalog_admin.domain.groups import grouped
from catalog_admin.domain.history.durations import like_days

Sample = tuple[datetime, int]  # a load's start and its rows

THIN_SHARE = 0.3  # of the expected rows. No load above it is thin, however steady the package.
_SPREADS = 4  # standard deviations of the logarithm, on each side of the band
_MEDIAN_STEP = 0.954  # the median gap between two draws of a normal variable, in standard deviations
_FEWEST_LOADS = 6
_SHORTEST_HISTORY = timedelta(days=13.5)  # Every day of the week has come twice.
_LEVEL_LOADS = 21  # A lasting change is the new level after half of these.
_STANDS_OUT = 1.5  # times the other days, or as much lighter, for a day to have a figure of its own
_HABIT_DIPS = 2  # separate earlier dips, after which another is no news
_FEWEST_ROWS = 15  # Below this, chance alone can leave a load empty.


@dataclass(frozen=True, slots=True)
class Band:
    usual: float
    low: float  # A load below this is thin. It is 0 where no load would be.
    high: float


def expected_band(start: datetime, rows: int, earlier: Sequence[Sample]) -> Band | None:
    """Return the band for a load, or None if the earlier ones, given oldest first, are too few."""
    if not rows:
        earlier = _without_last_zeros(earlier)  # A feed that stays dead must not become the usual.
    if len(earlier) < _FEWEST_LOADS or start - earlier[0][0] < _SHORTEST_HISTORY:
        return None
    weights = _weekday_weights(earlier)
    # Each load as it would have been on an ordinary day of the week.
    even = [(time, moved / weight) for time, moved in earlier if (weight := weights[time.weekday()])]
    filled = [moved for _, moved in even if moved]
    if len(filled) < _FEWEST_LOADS or start.weekday() not in weights:
        return None
    level = median(filled[-_LEVEL_LOADS:])
    shares = {time.date(): moved / level for time, moved in even}
    usual = level * weights[start.weekday()] * _month_weight(start, shares)
    if not usual:
        return Band(0, 0, 0)
    is_constant = len({moved for _, moved in earlier}) == 1
    width = exp(_SPREADS * max(_spread(filled), 0 if is_constant else 1 / sqrt(max(usual, 1))))
    low = max(usual * min(THIN_SHARE, 1 / width), 1)
    if (usual < _FEWEST_ROWS and not is_constant) or _dips_by_habit(even, level, low / usual):
        low = 0
    return Band(usual, low, usual * max(width, _STANDS_OUT))


def may_be_thin(rows: int, earlier: Sequence[Sample]) -> bool:
    """Whether it is worth working out the band. This is quick, and false for most loads."""
    return rows < THIN_SHARE * max((moved for _, moved in earlier), default=0)


def _without_last_zeros(samples: Sequence[Sample]) -> Sequence[Sample]:
    last = max((at for at, (_, moved) in enumerate(samples) if moved), default=-1)
    return samples[: last + 1]


def _weekday_weights(samples: Sequence[Sample]) -> dict[int, float]:
    """Return how heavy each day of the week is: 1 for an ordinary day, and 0 for one that is mostly empty."""
    days = grouped(samples, lambda sample: sample[0].weekday())
    figures = {day: median(moved for _, moved in own) for day, own in days.items()}
    ordinary = median([figure for figure in figures.values() if figure] or [1])
    ratios = {day: figure / ordinary for day, figure in figures.items()}
    return {day: 1 if 1 / _STANDS_OUT < ratio < _STANDS_OUT else ratio for day, ratio in ratios.items()}


def _month_weight(start: datetime, shares: dict[date, float]) -> float:
    """Return how heavy this day of the month is. One earlier month can show it light, but not heavy."""
    like = [shares[time.date()] for time in like_days(start)[0] if time.date() in shares]
    if like and max(like) < 1 / _STANDS_OUT:
        return median(like)
    return min(like) if len(like) > 1 and min(like) > 2 * _STANDS_OUT else 1


def _spread(values: Sequence[float]) -> float:
    """Return the noise of the logarithm. It is taken from load to load, so that growth is no noise."""
    steps = sorted(abs(log(later / before)) for before, later in pairwise(values))
    return median(steps) / _MEDIAN_STEP * (1 + 8 / len(steps))  # Few steps can look calm by chance.


def _dips_by_habit(even: Sequence[tuple[datetime, float]], level: float, share: float) -> bool:
    """Whether the package has dipped this low several times before, and not by the calendar."""
    dips = {time.date(): time for time, moved in even if moved < min(2 * share, THIN_SHARE) * level}
    spells = [list(own) for is_dip, own in groupby(even, lambda each: each[0].date() in dips) if is_dip]
    ended = [spell[0][0] for spell in spells if spell[-1] is not even[-1]]
    is_monthly = len(ended) == _HABIT_DIPS and like_days(ended[1])[0][0].date() == ended[0].date()
    return len(ended) >= _HABIT_DIPS and not is_monthly
