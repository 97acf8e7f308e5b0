"""How many rows a load is expected to move, from the loads before it."""

from calendar import monthrange
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise
from math import exp, log, sqrt
from statistics import median

from catalog_admin.domain.groups import grouped
from catalog_admin.domain.runs.durations import like_days

Sample = tuple[datetime, int]  # a load's start and its rows
EvenLoad = tuple[datetime, float]  # the same, as it would have been on an ordinary day of the week

THIN_SHARE = 0.3  # of the expected rows. No load above it is thin, however steady the package.
_SPREADS = 4  # standard deviations of the logarithm, on each side of the band
_MEDIAN_STEP = 0.954  # the median gap between two draws of a normal variable, in standard deviations
_FEWEST_LOADS = 6
_SHORTEST_HISTORY = timedelta(days=13.5)  # Every day of the week has come twice.
_LEVEL_LOADS = 21  # A lasting change is the new level after half of these.
_STANDS_OUT = 2.5  # times the loads around it, or as much lighter, for a day of the month to be special
_NEIGHBOURS = 7  # on each side
_NARROWEST_TOP = 1.5  # times the usual rows
_SAME_TROUBLE = timedelta(days=6.5)  # A dip this recent is no sign of a habit.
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
    even = [(time, moved / weight) for time, moved in earlier if (weight := weights[time.weekday()])]
    filled = [moved for _, moved in even if moved]
    if len(filled) < _FEWEST_LOADS or start.weekday() not in weights:
        return None
    ordinary = median(filled[-_LEVEL_LOADS:]) * weights[start.weekday()]
    if (month_weight := _month_weight(start, even)) is None:
        if rows:
            return None
        month_weight = 1
    # A heavy day of the month can move with the working days, so no load is blamed for lacking it.
    least, usual = ordinary * min(month_weight, 1), ordinary * month_weight
    if not least:
        return Band(0, 0, ordinary)
    is_constant = len({moved for _, moved in earlier}) == 1
    width = exp(_SPREADS * max(_spread(filled), 0 if is_constant else 1 / sqrt(max(least, 1))))
    low = max(least * min(THIN_SHARE, 1 / width), 1)
    if (least < _FEWEST_ROWS and not is_constant) or _dips_by_habit(start, even, low / least):
        low = 0
    return Band(usual, low, usual * max(width, _NARROWEST_TOP))


def may_be_thin(rows: int, earlier_rows: Iterable[int]) -> bool:
    """Whether it is worth working out the band. This is quick, and false for most loads."""
    return rows < THIN_SHARE * max(earlier_rows, default=0)


def _without_last_zeros(samples: Sequence[Sample]) -> Sequence[Sample]:
    last = max((at for at, (_, moved) in enumerate(samples) if moved), default=-1)
    return samples[: last + 1]


def _weekday_weights(samples: Sequence[Sample]) -> dict[int, float]:
    """Return how heavy each day of the week is: 1 for an ordinary day, and 0 for one that is mostly empty."""
    days = grouped(samples, lambda sample: sample[0].weekday())
    figures = {day: median(moved for _, moved in own) for day, own in days.items()}
    ordinary = median([figure for figure in figures.values() if figure] or [1])
    return {day: figure / ordinary for day, figure in figures.items()}


def _share(even: Sequence[EvenLoad], at: int) -> float:
    """Return a load's rows against those of the loads around it, so that growth is no dip."""
    around = [moved for _, moved in even[max(at - _NEIGHBOURS, 0) : at + _NEIGHBOURS + 1] if moved]
    return even[at][1] / median(around) if around else 0


def _month_weight(start: datetime, even: Sequence[EvenLoad]) -> float | None:
    """Return how heavy this day of the month is, or None for a turn of the month that was never seen.

    One earlier month can show a day to be light, but not heavy.
    """
    places = {time.date(): at for at, (time, _) in enumerate(even)}
    like = [_share(even, places[time.date()]) for time in like_days(start)[0] if time.date() in places]
    if not like and _is_turn_of_month(start):
        return None
    if like and max(like) < 1 / _STANDS_OUT:
        return min(like)
    return min(like) if len(like) > 1 and min(like) > _STANDS_OUT else 1


def _is_turn_of_month(time: datetime) -> bool:
    return time.day in (1, monthrange(time.year, time.month)[1])


def _spread(values: Sequence[float]) -> float:
    """Return the noise of the logarithm. It is taken from load to load, so that growth is no noise."""
    steps = sorted(abs(log(later / before)) for before, later in pairwise(values))
    return median(steps) / _MEDIAN_STEP * (1 + 8 / len(steps))  # Few steps can look calm by chance.


def _dips_by_habit(start: datetime, even: Sequence[EvenLoad], share: float) -> bool:
    """Whether the package has dipped about this low several times before, and not by the calendar."""
    deepest = min(2 * share, THIN_SHARE)
    suspect = deepest * max(moved for _, moved in even)
    is_dip = [moved < suspect and _share(even, at) < deepest for at, (_, moved) in enumerate(even)]
    while is_dip and is_dip[-1]:  # The dip that is still going on.
        is_dip.pop()
    firsts = [even[at][0] for at, dip in enumerate(is_dip) if dip and not (at and is_dip[at - 1])]
    earlier = [time for time in firsts if start - time > _SAME_TROUBLE and not _is_turn_of_month(time)]
    if len(even) < _LEVEL_LOADS:
        return bool(earlier)
    if len(earlier) < _HABIT_DIPS:
        return False
    monthly = {time.date() for time in like_days(earlier[-1])[0]}
    return any(time.date() not in monthly for time in earlier[:-1])
