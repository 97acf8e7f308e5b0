"""Telling a holiday, on which most feeds fall together, from an outage.

One such day proves nothing. It takes another of its kind, Christmas, a mark that counts rows, or a statement.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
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
_BRITAIN, _EUROPE, _AMERICA = "Britain", "continental Europe", "United States"
_FIXED = {(5, 1): _EUROPE, (7, 4): _AMERICA, (8, 15): _EUROPE, (11, 1): _EUROPE}
_EASTER_DAYS, _AFTER_EASTER = (-2, 1), (39, 50, 60)  # Ascension, Whit Monday and Corpus Christi
_MONDAYS_OFF = {(5, 1): [_BRITAIN], (5, 25): [_BRITAIN, _AMERICA], (8, 25): [_BRITAIN], (9, 1): [_AMERICA]}
_DAY = timedelta(days=1)

_LightDay = tuple[date, frozenset[int]]  # with the days of rest of the feeds that were light on it
_Light = Mapping[_LightDay, Mapping[Series, Volume]]


def find_holiday_loads(feeds: Mapping[Series, Mapping[int, Volume]], days_off: Collection[date]) -> set[int]:
    """Return the runs that a holiday explains. None explains less than a feed's own weekends bring."""
    light = _light_days(feeds)
    kept = {each for each in light if _is_holiday(*each, light, days_off)}
    for_all = {day for day, rest in kept if rest and len(light[day, rest]) >= _FEWEST_FEEDS}

    def is_explained(series: Series, load: Volume) -> bool:
        day, rest = load.start.date(), series.days_of_rest
        is_kept = (day, rest) in kept or (bool(rest) and day in for_all)
        return is_kept and _is_restful(series, load, inf) and not series.has_passed_rows(load)

    return {
        load.run.id
        for series, odd in (feeds.items() if kept else ())
        for spell in (series.spells(odd)[1].values() if odd else ())
        if all(is_explained(series, load) for load in spell)  # or else an outage lasted through the holiday
        for load in spell
    }


def _light_days(feeds: Mapping[Series, Mapping[int, Volume]]) -> _Light:
    """Return the days on which most feeds with the same days of rest fell, each with their loads."""
    fallen = dict[_LightDay, dict[Series, Volume]]()
    for series, odd in feeds.items():
        for load in (load for load in odd.values() if _is_restful(series, load, _LIKE_WEEKEND)):
            fallen.setdefault((load.start.date(), series.days_of_rest), {})[series] = load
    alike = Counter(series.days_of_rest for series in (feeds if fallen else ()))
    return {key: own for key, own in fallen.items() if 2 * len(own) >= alike[key[1]]}


def _is_holiday(day: date, rest: frozenset[int], light: _Light, days_off: Collection[date]) -> bool:
    """Whether anything shows that the feeds with these days of rest are light on such a day."""

    def is_clear(each: date) -> bool:
        return sum(bool(load.rows) for load in light[each, rest].values()) >= _FEWEST_FEEDS

    days = [each for each, own in light if own == rest]
    if is_day_off(day, days_off):
        return True
    if rest and is_year_end(day):
        return _rest_at_year_end(day, rest, days, len(light[day, rest]))
    if not _is_short_break(day, rest, days):
        return False
    if (
        sum(series.has_passed_rows(load) is False for series, load in light[day, rest].items())
        >= _FEWEST_FEEDS
    ):
        return True
    others = [each for each in days if abs(each - day) > _DAY and _is_short_break(each, rest, days)]
    # An outage brings no rows, or the same share of each feed's. It seldom meets every weekend level twice.
    local = (each for each in others if not is_widely_kept(each))
    is_local = bool(rest) and is_clear(day) and any(map(is_clear, local))
    return is_local or any(_calendars(day) & _calendars(each) for each in others)


def _rest_at_year_end(day: date, rest: Collection[int], light: Collection[date], feeds: int) -> bool:
    """Whether feeds were light at Christmas, or it fell on their days of rest. A few need New Year too."""
    christmas = date(max(day.year - (day.month == 1), 1), 12, 25)
    since = {(each - christmas).days for each in light}
    was_at_rest = all((christmas + days * _DAY).weekday() in rest for days in (0, 1))
    return bool(was_at_rest or since & {0, 1}) and bool(feeds >= _FEWEST_FEEDS or since & {7, 8})


def is_day_off(load_day: date, days_off: Collection[date]) -> bool:
    """Whether the user has stated a load's day as a day off, or the one before, whose rows it may bring."""
    return any(timedelta(0) <= load_day - each <= _DAY for each in days_off)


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


def _is_short_break(day: date, rest: Collection[int], found: Collection[date]) -> bool:
    """Whether a light day stands alone, or is one of two that lengthen a weekend."""
    near = [each for each in found if abs((each - day).days) <= _WITHIN_DAYS]
    beside = {(each + step).weekday() for each in near for step in (-_DAY, _DAY)}
    return len(near) == 1 or (len(near) <= _MOST_HOLIDAYS and not beside.isdisjoint(rest))


def is_widely_kept(load_day: date) -> bool:
    """Whether a load's day, or the one before, whose rows it may bring, is a holiday in many countries."""
    return bool(_calendars(load_day))


def _calendars(load_day: date) -> set[tuple[str, int]]:
    """Return the calendars in which a load's rows can be a holiday's, each with the days that they lag."""
    if is_year_end(load_day):
        return {("year end", 0)}
    return {(name, lag) for lag in (0, 1) for name in _calendars_with(load_day - lag * _DAY)}


def _calendars_with(day: date) -> Iterator[str]:
    since_easter = (day - _easter(day.year)).days
    if since_easter in _EASTER_DAYS:
        yield from (_BRITAIN, _EUROPE)
    if since_easter in _AFTER_EASTER:
        yield _EUROPE
    if (day.month, day.day) in _FIXED:
        yield _FIXED[day.month, day.day]
    for (month, first), names in _MONDAYS_OFF.items():
        yield from names if (day.weekday(), day.month) == (0, month) and 0 <= day.day - first < 7 else ()
    if day.month == 11 and day.weekday() in (3, 4) and 22 <= day.day - (day.weekday() - 3) <= 28:
        yield _AMERICA  # Thanksgiving and its Friday


def _easter(year: int) -> date:
    """Return Easter Sunday of the Western churches."""
    century, golden = year // 100, year % 19
    moon = (century - century // 4 - (8 * century + 13) // 25 + 19 * golden + 15) % 30
    full_moon = date(year, 3, 21) + timedelta(moon - (moon == 29 or (moon == 28 and golden > 10)))
    return full_moon + timedelta(7 - full_moon.isoweekday() % 7)


def is_year_end(day: date) -> bool:
    return (day.month, day.day) >= _YEAR_END[0] or (day.month, day.day) <= _YEAR_END[1]


def _is_restful(series: Series, load: Volume, most: float) -> bool:
    if not load.is_thin or load.band is None or load.unwritten or 4 * load.set_aside > (load.rows or 0):
        return False
    share, levels = (load.rows or 0) / load.band.usual, series.light_days.values()
    if not series.days_of_rest:  # It does not follow the working week, as a dated load or a machine's feed.
        return share > 0
    if is_year_end(load.start.date()) and share >= _UNSEEN_WEEKEND[0]:
        return True
    if load.start.weekday() in series.days_of_rest:
        return False
    if not levels:
        return _UNSEEN_WEEKEND[0] <= share and (most == inf or share <= _UNSEEN_WEEKEND[1])
    return min(levels) / _LIKE_WEEKEND <= share and (most == inf or share <= max(levels) * most)
