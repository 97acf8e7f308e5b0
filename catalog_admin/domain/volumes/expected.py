"""How many rows a load is expected to move, from the healthy loads before it."""

from dataclasses import dataclass

import numpy as np

from catalog_admin.domain.catalog.runs import Column
from catalog_admin.domain.volumes.padded import least, medians, most, picked, sizes

ANY_DAY = 7  # in place of the day of the week, for a feed that is not daily
FEWEST_LOADS = 4  # healthy ones, before another is judged
FEWEST_ROWS = 15  # Below this, chance alone can leave a load empty.
THIN_SHARE = 0.58  # of the usual rows, for a feed that keeps within a tenth
NARROWEST = 0.75  # No load above this share is thin, however steady the feed.
_WORN_SHARE = 0.4  # of the level that a feed held before it declined
_HIGH_FACTOR = 1.6
_CLEARLY_THIN = 0.36  # Below this share, less doubt is needed.
YOUNG_SHARE = 0.2  # of the usual rows, where few loads show them
_SURE_SPREADS, _SPREADS = 10, 4.5  # standard deviations of the logarithm
_WORN_SPREADS, _HIGH_SPREADS = 2.5, 6
_DRIFT_LOADS = 4
_RANGES, _MANY_ROWS = 1.75, 150
_STEADY = 0.085  # the spread of a feed that keeps within a tenth
MEDIAN_STEP = 0.954  # the median gap between two draws of a normal variable, in standard deviations
_MEMORY, _LEVEL_LOADS = 56, 9
_SAME_DAYS = 3  # that show how heavy a day of the week is
_HELD_LOADS, _HELD_LEVELS = 21, 6  # that make a level held, and how many such levels are remembered


@dataclass(frozen=True)
class StatedRows:
    """The least and the most rows that the user expects of each load of a package, and what it reads."""

    least: int | None = None
    most: int | None = None
    is_full_load: bool = False  # Each load replaces the rows of the one before.


@dataclass(frozen=True, slots=True)
class Band:
    usual: float
    low: float  # A load below this is thin. It is 0 where no load would be.
    high: float | None  # None where no load would be too large
    is_learned: bool = False  # from the feed's earlier loads alone, so that later ones can correct it
    is_guess: bool = False  # from other days of the week, so that a load below it may be as usual

    def holds(self, rows: float) -> bool:
        return rows >= self.low and (self.high is None or rows <= self.high)


def with_stated(band: Band | None, stated: StatedRows) -> Band:
    """Return a band in which each stated limit takes the place of the learned one."""
    band = band or Band(stated.least or stated.most or 0, 0, None)
    low = band.low if stated.least is None else stated.least
    high = band.high if stated.most is None else stated.most
    return Band(max(band.usual, low), low, high, is_guess=band.is_guess and stated.least is None)


class Healthy:
    """The healthy loads that moved rows, oldest first, with a row of each matrix for each of many feeds."""

    def __init__(self, feeds: int, loads: int) -> None:
        self.counts = np.zeros(feeds, int)
        self._rows, self._days = np.full((feeds, loads), np.nan), np.zeros((feeds, loads), np.int8)
        # By day of the week: the median and the number of the loads in memory, and the largest ever.
        self._figures = np.full((feeds, ANY_DAY + 1), np.nan)
        self._same_days = np.zeros((feeds, ANY_DAY + 1), int)
        self.largest = np.zeros((feeds, ANY_DAY + 1))

    def learn(self, feeds: Column, days: Column, rows: Column) -> None:
        at = self.counts[feeds]
        self._rows[feeds, at], self._days[feeds, at], self.counts[feeds] = rows, days, at + 1
        self.largest[feeds, days] = np.maximum(self.largest[feeds, days], rows)
        forgotten = self._days[feeds, np.maximum(at - _MEMORY, 0)]
        other = (at >= _MEMORY) & (forgotten != days)
        self._weigh(np.concatenate([feeds, feeds[other]]), np.concatenate([days, forgotten[other]]))

    def forget(self, feed: int, day: int) -> None:
        """Drop one feed's loads of a day of the week."""
        kept = np.flatnonzero(self._days[feed, : self.counts[feed]] != day)
        for column in (self._rows[feed], self._days[feed]):
            column[: len(kept)] = column[kept]
        self._rows[feed, len(kept) :], self.counts[feed], self.largest[feed, day] = np.nan, len(kept), 0
        self._weigh(np.full(ANY_DAY + 1, feed), np.arange(ANY_DAY + 1))

    def _weigh(self, feeds: Column, days: Column) -> None:
        rows, on = self.last(feeds, _MEMORY)
        rows[on != days[:, None]] = np.nan
        self._figures[feeds, days], self._same_days[feeds, days] = medians(rows, low=True), sizes(rows)

    def last(self, feeds: Column, number: int) -> tuple[Column, Column]:
        """Return the rows and the days of up to this many of each feed's last loads."""
        counts = self.counts[feeds]
        firsts = feeds * self._rows.shape[1] + np.maximum(counts - number, 0)
        places = firsts[:, None] + np.arange(min(number, counts.max(initial=1)))
        return self._rows.take(places), self._days.take(places)

    def expect(self, feeds: Column, days: Column) -> "NextLoads":
        return NextLoads(self, feeds, days, self._figures[feeds], self._same_days[feeds, days])


class NextLoads:
    """What is expected of the next load of some feeds, each on its own day of the week."""

    def __init__(self, healthy: Healthy, feeds: Column, days: Column, figures: Column, same: Column) -> None:
        """`figures` has the median of each day of the week, and `same` the number of loads on that one."""
        self._healthy, self._feeds, self._figures, self._same = healthy, feeds, figures, same
        self._loads, self._is_known = np.minimum(healthy.counts[feeds], _MEMORY), same >= _SAME_DAYS
        self._weights = np.where(np.isnan(figures), 1, figures / medians(figures)[:, None])
        weight = self._weights[np.arange(len(feeds)), days]
        # One or two heavy days may have been freaks, so no load is blamed for lacking their rows.
        self._weight = np.where(self._is_known, weight, np.minimum(weight, 1))
        self._usual = medians(self._even(_LEVEL_LOADS)) * self._weight

    def may_be_outside(self, rows: Column) -> Column:
        """Screen loads against the narrowest that a band can be."""
        peak = most(self._healthy.largest[self._feeds] / self._weights) * self._weight
        low = np.maximum(self._usual * np.where(self._is_known, NARROWEST, _CLEARLY_THIN), _WORN_SHARE * peak)
        return np.asarray(
            (rows < np.maximum(low, 1)) | (self._is_known & (rows > _HIGH_FACTOR * self._usual))
        )

    def bands(self) -> Column:
        """Return a row each for the usual rows, the low limits and the high ones, which can be infinite."""
        rows, even = self._healthy.last(self._feeds, _MEMORY)[0], self._even(_MEMORY)
        is_constant = least(rows) == most(rows)
        chance = np.where(is_constant, 0, 1 / np.sqrt(self._usual))
        spread = np.clip(_spread(even, self._loads, sizes(self._figures)), chance, 10)
        # However a feed is spread between its extremes, a load is odd if it lies far beyond both.
        closeness = np.maximum(least(even) / most(even), least(rows) / most(rows))
        beyond = closeness**_RANGES * (self._loads >= _MEMORY / 2)
        share = np.minimum(beyond, THIN_SHARE) * (self._usual > _MANY_ROWS)
        share = self._while_young(np.maximum(share, _least_share(spread, self._loads)), rows)
        # A feed that has declined is measured against the level that it held before.
        worn, held = np.minimum(_WORN_SHARE, np.exp(-_WORN_SPREADS * spread)), self._held_level()
        is_worn = medians(self._even(3)) < worn * held
        usual = np.where(is_worn, held * self._weight, self._usual)
        low = np.maximum(usual * np.where(is_worn, worn, share), 1) * (is_constant | (usual >= FEWEST_ROWS))
        factor = np.maximum(_HIGH_FACTOR, 1 / np.maximum(beyond, np.exp(-_HIGH_SPREADS * spread)))
        return np.array(
            [usual, low, np.where(self._is_known, np.maximum(usual, self._usual) * factor, np.inf)]
        )

    def _even(self, number: int) -> Column:
        """Return the rows of the last loads, as if all had been on an ordinary day."""
        rows, days = self._healthy.last(self._feeds, number)
        return np.asarray(rows / picked(self._weights, days))

    def _while_young(self, share: Column, rows: Column) -> Column:
        """Return the shares, with those of a young feed or a seldom seen day limited to what is clear."""
        is_old = self._loads >= FEWEST_LOADS
        are_alike = medians(np.abs(np.log(rows / medians(rows)[:, None]))) <= _STEADY
        is_sure = (is_old & (self._same > 1)) | (are_alike & (self._same > 0))
        clear = np.where(is_old, np.minimum(share, _CLEARLY_THIN), _CLEARLY_THIN)
        return np.where(
            is_old & self._is_known, share, np.where(is_sure, clear, np.minimum(share, YOUNG_SHARE))
        )

    def _held_level(self) -> Column:
        """Return the level that a decline is measured from, or 0. Coming down from a season is no decline."""
        even = self._even(_HELD_LOADS * _HELD_LEVELS)
        held, highest, lowest = np.zeros(len(even)), np.zeros(len(even)), np.full(len(even), np.inf)
        for end in range(_HELD_LOADS, even.shape[1], _HELD_LOADS):
            level = np.where(np.isnan(even[:, end]), 0, medians(even[:, end - _HELD_LOADS : end]))
            lowest = np.minimum(lowest, level)
            held, highest = np.where(level > highest, lowest, held), np.maximum(highest, level)
        return held


def _spread(even: Column, loads: Column, days: Column) -> Column:
    """Return the standard deviation of the logarithm. It comes from the steps, so that growth is no noise."""
    is_old = loads >= _HELD_LOADS
    apart = np.where(is_old & (days > 1), _DRIFT_LOADS, 1)  # since a feed can drift for days
    padded = np.hstack([even, np.full((len(even), _DRIFT_LOADS), np.nan)])
    steps = np.log(picked(padded, apart[:, None] + np.arange(even.shape[1])) / even)
    step = medians(np.abs(steps - (medians(steps) * is_old)[:, None]))
    # Each day's own figure takes up some of the noise, and few steps can look calm by chance.
    return np.asarray(step / MEDIAN_STEP * (1 + (4 + days) / (loads - apart)))


def _least_share(spread: Column, loads: Column) -> Column:
    """Return the share of the usual rows below which a load is thin."""
    sure = np.minimum(np.exp(-_SURE_SPREADS * spread), np.where(loads >= _HELD_LOADS, NARROWEST, THIN_SHARE))
    likely = np.where(spread <= _STEADY, THIN_SHARE, np.minimum(_CLEARLY_THIN, np.exp(-_SPREADS * spread)))
    return np.asarray(np.maximum(sure, likely))
