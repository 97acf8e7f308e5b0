"""Telling a holiday, on which most feeds fall together, from an outage."""

from collections import Counter
from collections.abc import Collection, Mapping
from datetime import date, timedelta
from math import inf
from statistics import median_low

import numpy as np

from catalog_admin.domain.groups import grouped
from catalog_admin.domain.volumes.series import Series, Volume

_FEWEST_FEEDS = 3  # that fall together
_LIKE_WEEKEND = 2.5  # times a feed's weekend level, or as much less
_UNSEEN_WEEKEND = 0.01, 0.25  # of the usual rows, for a feed that does not run at weekends
_MOST_HOLIDAYS, _WITHIN_DAYS = 2, 4  # More of them together are an outage.
_YEAR_END = (12, 23), (1, 4)  # with a day for the load that brings the rows of the day before
_FIXED = {(5, 1), (7, 4), (8, 15), (11, 1)}
_FROM_EASTER = {-2, 1, 39, 50, 60}  # Good Friday, Easter Monday, Ascension, Whit Monday, Corpus Christi
_MONDAYS_OFF = ((5, 1), (5, 7)), ((5, 25), (5, 31)), ((8, 25), (9, 7))  # in Britain or the United States
_DAY = timedelta(days=1)


def find_holidays(
    feeds: Mapping[Series, Mapping[int, Volume]], fewest: int = _FEWEST_FEEDS
) -> frozenset[date]:
    """Return the days on which most feeds with the same days of rest fell to the level of those days."""
    fallen = Counter(
        (day, series.days_of_rest)
        for series, odd in feeds.items()
        for day in {load.start.date() for load in odd.values() if _is_restful(series, load, _LIKE_WEEKEND)}
    )
    if not (many := {key: number for key, number in fallen.items() if number >= fewest}):
        return frozenset()
    alike = Counter(series.days_of_rest for series in feeds)
    found = [key for key, number in many.items() if 2 * number >= alike[key[1]]]
    return frozenset(
        day
        for day, rest in found
        if _is_year_end(day)
        or _is_short_break(day, rest, [d for d, r in found if r == rest and not _is_year_end(d)])
    )


def find_likely_holidays(feeds: Mapping[Series, Mapping[int, Volume]]) -> frozenset[date]:
    """Return the days that look like holidays, though in too few feeds, and are such in many countries."""
    return frozenset(day for day in find_holidays(feeds, 1) if is_widely_kept(day))


def find_lulls(feeds: Collection[Series], from_id: int) -> frozenset[date]:
    """Return the days on which far more loads were light than usual on that day of the week.

    Only the loads from an ID on count, since few feeds have earlier ones.
    """
    firsts = ((series, series.runs.count_below(from_id)) for series in feeds)
    own = [(series.starts[at:], series.rows[at:]) for series, at in firsts if at < len(series.rows)]
    if not own:
        return frozenset()
    is_light = [rows < _UNSEEN_WEEKEND[1] * np.sort(rows)[(len(rows) - 1) // 2] for _, rows in own]
    dates = np.concatenate([starts for starts, _ in own]).astype("datetime64[D]")
    dates, date_of = np.unique(dates, return_inverse=True)
    light = dict(zip(dates.tolist(), np.bincount(date_of, np.concatenate(is_light)).tolist(), strict=True))
    usual = {
        day: median_low(map(light.__getitem__, own)) for day, own in grouped(light, date.weekday).items()
    }
    return frozenset(day for day in light if light[day] >= 2 * usual[day.weekday()] + _FEWEST_FEEDS)


def is_excused_by_a_holiday(series: Series, load: Volume) -> bool:
    """Whether a holiday would explain a load. None explains less than the feed's own weekends bring."""
    return _is_restful(series, load, inf)


def _is_short_break(day: date, rest: Collection[int], found: Collection[date]) -> bool:
    """Whether a light day stands alone, or is one of two that lengthen a weekend."""
    near = [each for each in found if abs((each - day).days) <= _WITHIN_DAYS]
    beside = {(each + step).weekday() for each in near for step in (-_DAY, _DAY)}
    return len(near) == 1 or (len(near) <= _MOST_HOLIDAYS and not beside.isdisjoint(rest))


def is_widely_kept(load_day: date) -> bool:
    """Whether a load's day, or the one before, whose rows it may bring, is a holiday in many countries."""
    return load_day > date.min + _DAY and any(map(_is_public_holiday, (load_day, load_day - _DAY)))


def _is_public_holiday(day: date) -> bool:
    thanksgiving = (
        each.month == 11 and each.weekday() == 3 and 22 <= each.day <= 28 for each in (day, day - _DAY)
    )
    is_monday_off = day.weekday() == 0 and any(
        first <= (day.month, day.day) <= last for first, last in _MONDAYS_OFF
    )
    is_moving = (day - _easter(day.year)).days in _FROM_EASTER or any(thanksgiving) or is_monday_off
    return is_moving or (day.month, day.day) in _FIXED or _is_year_end(day)


def _easter(year: int) -> date:
    """Return Easter Sunday of the Western churches."""
    century, golden = year // 100, year % 19
    moon = (century - century // 4 - (8 * century + 13) // 25 + 19 * golden + 15) % 30
    full_moon = date(year, 3, 21) + timedelta(moon - (moon == 29 or (moon == 28 and golden > 10)))
    return full_moon + timedelta(7 - full_moon.isoweekday() % 7)


def _is_year_end(day: date) -> bool:
    return (day.month, day.day) >= _YEAR_END[0] or (day.month, day.day) <= _YEAR_END[1]


def _is_restful(series: Series, load: Volume, most: float) -> bool:
    if not load.is_thin or load.band is None or load.unwritten or 4 * load.set_aside > (load.rows or 0):
        return False
    share, levels = (load.rows or 0) / load.band.usual, series.light_days.values()
    if not series.days_of_rest:  # It does not follow the working week, as a dated load or a machine's feed.
        return False
    if _is_year_end(load.start.date()) and share >= _UNSEEN_WEEKEND[0]:
        return True
    if load.start.weekday() in series.days_of_rest:
        return False
    if not levels:
        return _UNSEEN_WEEKEND[0] <= share and (most == inf or share <= _UNSEEN_WEEKEND[1])
    return min(levels) / _LIKE_WEEKEND <= share and (most == inf or share <= max(levels) * most)
