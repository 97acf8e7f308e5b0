"""Judging each feed's loads in turn, so that a fault never becomes what is expected.

A feed is the loads of one object, at most about one a day. Many are judged side by side, as the rows of a
matrix: first the oldest load of each, then the second, and so on.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from math import inf
from statistics import median
from typing import Any

import numpy as np

from catalog_admin.domain.catalog.runs import Column
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.volumes.expected import (
    ANY_DAY,
    FEWEST_LOADS,
    FEWEST_ROWS,
    NARROWEST,
    YOUNG_SHARE,
    Band,
    Healthy,
)
from catalog_admin.domain.volumes.habits import HABIT_SPELLS, Months, early_freaks, habitual_zeros
from catalog_admin.domain.volumes.padded import least, medians, most, picked, sizes
from catalog_admin.domain.volumes.shortfalls import missed_peaks

_CELLS, _FEWEST_FEEDS = 100_000, 400  # of one matrix. A step over fewer feeds takes nearly as long.
_IS_MIDWEEK = ~np.isin(range(ANY_DAY + 1), (5, 6, 0))  # Monday's load can be Sunday's data.
_YOUNG_LOADS, _FOUR_WEEKS = 14, 28
_SETTLED = -3  # the emptiness of a day on which loads can be judged, so that none is taken for a freak
_DAILY, _MONTHLY = 4, 20  # days between loads
_FEWEST_MONTHS = 2  # The clean-up leaves no more counts of a monthly load.


@dataclass(frozen=True)
class Feeds:
    """The loads of one object of a package, feed after feed, and each feed's oldest first."""

    places: Column  # among the package's loads
    starts: Column
    rows: Column
    lengths: Column  # of the feeds
    accepted: Sequence[datetime]  # the times, in order, at which the user called the volume expected
    of_all: bool  # Whether every load's band is wanted, or only those of the loads outside theirs.


def weekdays(times: Column) -> Column:
    return np.asarray((times.astype("datetime64[D]").astype(int) + 3) % 7)  # 1970 began on a Thursday.


def judge(asked: Sequence[Feeds], is_lull: Callable[[date], bool]) -> list[dict[int, Band]]:
    """Return the bands of each object's loads, by place."""
    found: list[dict[int, Band]] = [{} for _ in asked]
    if not any(len(each.places) for each in asked):
        return found
    places, starts, rows, lengths = (
        np.concatenate([getattr(each, name) for each in asked])
        for name in ("places", "starts", "rows", "lengths")
    )
    owners = np.repeat(np.arange(len(asked)), [len(each.lengths) for each in asked])
    firsts, of_all = lengths.cumsum() - lengths, np.array([each.of_all for each in asked])[owners]
    # Loads that are all within the narrowest band of each other need no judging.
    is_uneven = np.minimum.reduceat(rows, firsts) < NARROWEST * np.maximum.reduceat(rows, firsts)
    left = np.flatnonzero(is_uneven | of_all)
    left = left[np.argsort(-lengths[left], kind="stable")]
    while len(left):
        width = lengths[left[0]]
        alike = np.count_nonzero(2 * lengths[left[:_FEWEST_FEEDS]] > width)
        own, left = np.split(left, [max(_CELLS // width, alike)])
        cells = firsts[own, None] + np.minimum(np.arange(width), lengths[own, None] - 1)
        padded = np.where(np.arange(width) < lengths[own, None], rows[cells], np.nan)
        accepted = [asked[owner].accepted for owner in owners[own].tolist()]
        for feed, at, band in _Matrix(starts[cells], padded, of_all[own], is_lull).bands(accepted):
            found[owners[own[feed]]][places.item(cells[feed, at])] = band
    return found


class _Matrix:
    """Feeds that are judged together, the longest first."""

    def __init__(self, starts: Column, rows: Column, of_all: Column, is_lull: Callable[[date], bool]) -> None:
        self._starts, self._rows, self._of_all, self._lengths = starts, rows, of_all, sizes(rows)
        last = self._lengths[:, None] - np.arange(15, 0, -1)
        waits = np.diff(picked(starts, np.maximum(last, 0))) // np.timedelta64(1, "D")
        wait = medians(np.where(last[:, :-1] >= 0, waits, np.nan))
        self._fewest = np.where(wait > _MONTHLY, _FEWEST_MONTHS, FEWEST_LOADS)
        self._days = np.where(wait[:, None] >= _DAILY, ANY_DAY, weekdays(starts))
        self._freaks, self._by_habit = early_freaks(rows, self._days), np.zeros(rows.shape, bool)
        for feed in np.flatnonzero((rows == 0).sum(1) >= HABIT_SPELLS).tolist():
            own = (self._own(each, feed) for each in (starts, self._days, rows))
            self._by_habit[feed, habitual_zeros(next(own), next(own), next(own), is_lull)] = True
        self._has_habit = np.asarray(self._by_habit.any(1))
        self._healthy = Healthy(*rows.shape)
        # By day of the week: whether it has come, and its healthy empty loads less its other healthy ones.
        self._is_seen = np.zeros((len(rows), ANY_DAY + 1), bool)
        self._emptiness = np.zeros((len(rows), ANY_DAY + 1), int)
        self._scale = np.ones(len(rows))  # the level that the user has accepted, against the learned one
        self._odd = defaultdict[int, dict[int, Band]](dict)
        self._months: dict[int, Months] = {}

    def bands(self, accepted: Sequence[Sequence[datetime]]) -> Iterator[tuple[int, int, Band]]:
        """Yield the feed, the place and the band of loads. A later band for a load replaces an earlier."""
        accepting = defaultdict[int, list[tuple[int, datetime]]](list)
        for feed, times in enumerate(accepted):
            for time in times:
                if (later := self._starts[feed] > np.datetime64(time)).any():
                    accepting[int(later.argmax())].append((feed, time))
        for at in range(self._rows.shape[1]):
            for feed, time in accepting[at]:
                self._accept(feed, at, time)
            yield from self._step(at)
        for feed, at, band in missed_peaks(self._starts, self._rows):
            if self._days[feed, at] != ANY_DAY:
                yield feed, at, band

    def _step(self, at: int) -> Iterator[tuple[int, int, Band]]:
        """Judge each feed's load at one place, and learn from the healthy ones."""
        feeds = np.flatnonzero(self._lengths > at)
        days, rows, scale = self._days[feeds, at], self._rows[feeds, at], self._scale[feeds]
        emptiness = self._emptiness[feeds, days]
        is_healthy = ~(self._freaks[feeds, at] & (emptiness > _SETTLED))
        is_empty_as_usual = (rows == 0) & np.where(
            self._has_habit[feeds], self._by_habit[feeds, at], emptiness > 0
        )
        for feed in np.flatnonzero(is_empty_as_usual & self._of_all[feeds]).tolist():
            yield feed, at, Band(0, 0, None)
        is_open, can_judge = is_healthy & ~is_empty_as_usual, self._can_judge(feeds, days, rows)
        is_early = ~self._is_seen[feeds, days] | (self._healthy.counts[feeds] < self._fewest[feeds])
        for feed, band in self._early_dips(np.flatnonzero(is_open & ~can_judge & is_early), at):
            is_healthy[feed] = band.is_guess
            if band.is_guess or self._is_odd(feed, at, band):
                yield feed, at, band
        own = np.flatnonzero(is_open & can_judge)
        if len(own):
            may_be_outside = self._healthy.expect(own, days[own]).may_be_outside(rows[own])
            own = own[may_be_outside | self._of_all[own] | (scale[own] != 1)]
        if len(own):
            bands = self._accepted_bands(own, days[own], rows[own])
            holds = _hold(bands, rows[own])
            is_healthy[own] = holds & (self._scale[own] > 0)
            wanted = ~holds | self._of_all[own]
            for feed, usual, low, high in zip(own[wanted].tolist(), *bands[:, wanted].tolist(), strict=True):
                band = Band(usual, low, None if high == inf else high, is_learned=True)
                if band.holds(rows[feed]) or self._is_odd(feed, at, band):
                    yield feed, at, band
        self._learn(feeds[is_healthy], days[is_healthy], rows[is_healthy])

    def _can_judge(self, feeds: Column, days: Column, rows: Column) -> Column:
        """Return which loads have enough before them. A day of the week that is new may be a quiet one."""
        is_sudden = (rows == 0) & (self._lengths[feeds] < _YOUNG_LOADS) & _IS_MIDWEEK[days]
        is_open = np.where(self._is_seen[feeds, days], self._healthy.largest[feeds, days] > 0, is_sudden)
        return np.asarray(is_open & (self._healthy.counts[feeds] >= self._fewest[feeds]))

    def _early_dips(self, feeds: Column, at: int) -> Iterator[tuple[int, Band]]:
        """Yield the feeds whose load is far below all others near it on its day of the week, with its band.

        Until there is one, the earlier loads give a guess. A feed that has yet to reach its level has no dip.
        """
        if not len(feeds := feeds[self._healthy.counts[feeds] > 0]):
            return
        near = np.arange(max(at - _FOUR_WEEKS, 0), min(at + _FOUR_WEEKS + 1, self._rows.shape[1]))
        days, rows = (each[np.ix_(feeds, near)] for each in (self._days, self._rows))
        alike = np.where((days == self._days[feeds, at, None]) & (near != at), rows, np.nan)
        lowest, earlier = least(alike), self._healthy.last(feeds, ANY_DAY)[0]
        is_guess, reached = np.isnan(lowest), most(earlier)
        usual = np.where(is_guess, medians(earlier, low=True), lowest)
        low = (
            YOUNG_SHARE
            * np.minimum(usual, reached)
            * np.where(lowest > 0, lowest / np.fmax(most(alike), 1), 1)
        )
        is_dip = (self._rows[feeds, at] < low) & (YOUNG_SHARE * usual < reached) & (usual >= FEWEST_ROWS)
        for own in np.flatnonzero(is_dip).tolist():
            yield feeds.item(own), Band(usual.item(own), low.item(own), None, True, is_guess.item(own))

    def _accepted_bands(self, feeds: Column, days: Column, rows: Column) -> Column:
        """Return the bands at the level that the user accepted. A lower one ends when the rows are back."""
        learned, scale = self._healthy.expect(feeds, days).bands(), self._scale[feeds]
        is_back = (rows > 0) & (scale < 1) & _hold(learned, rows)
        is_back &= (scale == 0) | ~_hold(_times(learned, scale), rows)
        self._scale[feeds[is_back]] = 1
        return _times(learned, self._scale[feeds])

    def _learn(self, feeds: Column, days: Column, rows: Column) -> None:
        self._is_seen[feeds, days] = True
        self._emptiness[feeds, days] += np.where(rows > 0, -1, 1)
        own, scale = rows > 0, self._scale[feeds]
        self._healthy.learn(feeds[own], days[own], (rows / np.where(scale > 0, scale, 1))[own])

    def _is_odd(self, feed: int, at: int, band: Band) -> bool:
        """Note a load outside its band, and say whether its day of the month fails to explain it."""
        if self._days[feed, at] != ANY_DAY:
            if feed not in self._months:
                self._months[feed] = Months(self._own(self._starts, feed), self._odd[feed])
            if self._months[feed].explains(at, self._rows.item(feed, at) / band.usual):
                return False
        self._odd[feed][at] = band
        return True

    def _accept(self, feed: int, until: int, time: datetime) -> None:
        """Take the loads that were still outside their bands at this time as the new level."""
        starts, days, rows = (self._own(each, feed) for each in (self._starts, self._days, self._rows))
        shares, odd = [], self._odd[feed]
        for at in range(until - 1, -1, -1):
            if band := odd.get(at):
                shares.append(rows[at] / band.usual)
            elif rows[at] and days[at] not in (5, 6):
                break
        if len(shares) > 1 or (shares and until - 1 in odd):
            self._scale[feed] *= median(shares[:5])
            return
        recent = (at for at in odd if time - starts[at] < timedelta(weeks=3))
        for day, own in grouped(recent, days.__getitem__).items():
            if day != ANY_DAY and len(own) > 1:  # That day of the week has changed, and is learned afresh.
                self._healthy.forget(feed, day)
                self._is_seen[feed, day], self._emptiness[feed, day] = True, 0

    def _own(self, matrix: Column, feed: int) -> list[Any]:
        return list(matrix[feed, : self._lengths[feed]].tolist())


def _hold(bands: Column, rows: Column) -> Column:
    return np.asarray((bands[1] <= rows) & (rows <= bands[2]))


def _times(bands: Column, scale: Column) -> Column:
    """Return the bands at another level. At a level of nothing, no load is too large."""
    return np.where(scale > 0, bands * np.where(scale > 0, scale, 1), np.c_[[0, 0, inf]])
