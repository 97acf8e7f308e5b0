"""How many rows a load is expected to move, from the healthy loads before it."""

from dataclasses import dataclass
from itertools import pairwise
from math import exp, log, sqrt
from statistics import median, median_low

FEWEST_LOADS = 4  # healthy ones, before another is judged
THIN_SHARE = 0.58  # of the usual rows. No load above it is thin, however steady the feed.
_HIGH_FACTOR = 1.75
_CLEARLY_THIN = 0.36  # Below this share, less doubt is needed.
_YOUNG_SHARE = 0.2
_SURE_SPREADS, _SPREADS = 10, 4.5  # standard deviations of the logarithm
_STEADY = 0.085  # the spread of a feed that keeps within a tenth, which has the narrowest band
_MEDIAN_STEP = 0.954  # the median gap between two draws of a normal variable, in standard deviations
_MEMORY, _LEVEL_LOADS = 56, 9
_SAME_DAYS = 3  # that show how heavy a day of the week is
_FEWEST_ROWS = 15  # Below this, chance alone can leave a load empty.


@dataclass(frozen=True)
class StatedRows:
    """The least and the most rows that the user expects of each load of a package."""

    least: int | None = None
    most: int | None = None


@dataclass(frozen=True, slots=True)
class Band:
    usual: float
    low: float  # A load below this is thin. It is 0 where no load would be.
    high: float | None  # None where no load would be too large

    def times(self, factor: float) -> "Band":
        high = self.high * factor if self.high and factor else None
        return Band(self.usual * factor, self.low * factor, high)

    def holds(self, rows: int) -> bool:
        return rows >= self.low and (self.high is None or rows <= self.high)


def with_stated(band: Band | None, stated: StatedRows) -> Band:
    """Return a band in which each stated limit takes the place of the learned one."""
    band = band or Band(stated.least or stated.most or 0, 0, None)
    low = band.low if stated.least is None else stated.least
    return Band(max(band.usual, low), low, band.high if stated.most is None else stated.most)


def learned_band(healthy: list[tuple[int, float]], day: int, fewest: int = FEWEST_LOADS) -> Band | None:
    """Return the band for a day of the week, from the day and the rows of healthy loads that moved some."""
    healthy = healthy[-_MEMORY:]
    if len(healthy) < fewest:
        return None
    days: dict[int, list[float]] = {}
    for each, rows in healthy:
        days.setdefault(each, []).append(rows)
    figures = {each: median_low(own) for each, own in days.items()}
    ordinary = median(figures.values())
    even = [rows * ordinary / figures[each] for each, rows in healthy]
    level, weight = median(even[-_LEVEL_LOADS:]), figures.get(day, ordinary) / ordinary
    is_known = len(days.get(day, ())) >= _SAME_DAYS
    # One or two heavy days may have been freaks, so no load is blamed for lacking their rows.
    usual = level * (weight if is_known else min(weight, 1))
    is_constant = len({rows for _, rows in healthy}) == 1
    steps = [abs(log(later / before)) for before, later in pairwise(even)]  # so that growth is no noise
    # Each day's own figure takes up some of the noise, and few steps can look calm by chance.
    spread = median(steps) / _MEDIAN_STEP * (1 + (4 + len(days)) / len(steps))
    spread = min(max(spread, 0 if is_constant else 1 / sqrt(usual)), 10)
    sure, likely = 1 if spread <= _STEADY else exp(-_SURE_SPREADS * spread), exp(-_SPREADS * spread)
    share = min(THIN_SHARE, max(sure, min(_CLEARLY_THIN, likely)))
    if len(healthy) < FEWEST_LOADS:
        share = _YOUNG_SHARE
    elif not is_known:
        share = min(share, _CLEARLY_THIN if len(days.get(day, ())) > 1 else _YOUNG_SHARE)
    low = max(usual * share, 1) if is_constant or usual >= _FEWEST_ROWS else 0
    return Band(usual, low, usual * max(_HIGH_FACTOR, 1 / sure) if is_known else None)
