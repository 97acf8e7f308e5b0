"""Loads that are not judged as their band would have it: a feed's habits, and freaks in its first weeks."""

from calendar import monthrange
from collections.abc import Callable, Container, Sequence
from datetime import date, datetime
from itertools import groupby

import numpy as np

from catalog_admin.domain.catalog.runs import Column
from catalog_admin.domain.runs.durations import like_days
from catalog_admin.domain.volumes.expected import ANY_DAY
from catalog_admin.domain.volumes.padded import medians, picked

HABIT_SPELLS, _HABIT_SHARE = 3, 0.08  # empty spells, and for each load, that make a feed often empty
_LONGEST_HABIT = 7  # loads in an empty spell, unless earlier ones were over half as long
_WARM_UP = 28  # loads
_FREAK = 1.8  # times the next loads on that day of the week
_KEPT_UP = 0.72  # of a load's rows, weeks later
_MOST_OF_A_MONTH = 25  # loads
_LIGHTEST_TURN = 0.02  # of the usual rows, for a turn of the month that was light only once before


def early_freaks(rows: Column, days: Column) -> Column:
    """Return which of each feed's first loads were far above later ones, unlike their neighbours."""
    found, width = np.zeros(rows.shape, bool), min(rows.shape[1], 2 * _WARM_UP + 4)
    rows = np.hstack([rows[:, :width], np.full((len(rows), 3), np.nan)])
    # The place of the next load on the same day of the week, or one that holds no load.
    week_after, coming = np.full(rows.shape, width), np.full((len(rows), ANY_DAY + 1), width)
    feeds = np.arange(len(rows))
    for at in reversed(range(width)):
        week_after[:, at], coming[feeds, days[:, at]] = coming[feeds, days[:, at]], at
    own = np.arange(min(width, _WARM_UP) + 3)
    weeks, places = [], week_after[:, own]
    for _ in range(4):
        weeks.append(np.where(places <= own + _WARM_UP, picked(rows, places), np.nan))
        places = picked(week_after, places)
    rows = rows[:, own]
    lighter = sum((each > 0) & (_FREAK * each < rows) for each in weeks)
    stand_out = (lighter >= 2) & (sum(each == 0 for each in weeks) <= 1)  # One can have been a holiday.
    feeds, ats = np.nonzero((stand_out & (days[:, :1] != ANY_DAY))[:, :-3])
    following = feeds[:, None], ats[:, None] + np.arange(1, 4)
    kept = weeks[0][following] / np.where(rows[following] > 0, rows[following], np.nan)
    found[feeds, ats] = medians(kept) > _KEPT_UP
    return found


def habitual_zeros(
    starts: Sequence[datetime], days: Sequence[int], rows: Sequence[float], is_lull: Callable[[date], bool]
) -> list[int]:
    """Return the empty loads of a feed that is often empty, without a spell that is far too long.

    `is_lull` says whether many feeds were light on a day, which then shows no habit of this one.
    """
    last = max((at for at, moved in enumerate(rows) if moved), default=-1)
    open_days = {days[at] for at in range(last + 1) if rows[at]}
    places = [at for at in range(len(rows)) if days[at] in open_days]
    spells = _empty_spells(places, rows)
    past = [spell for spell in spells if spell[-1] < last]
    if len(past) < HABIT_SPELLS:
        return []
    ended = sorted(len(spell) for spell in past if not all(is_lull(starts[at].date()) for at in spell))
    if len(ended) < max(HABIT_SPELLS, _HABIT_SHARE * (len(places) - (len(rows) - 1 - last))):
        return []
    longest = max(_LONGEST_HABIT, 3 * ended[-2])
    too_long = {at for spell in spells if len(spell) > longest for at in spell}
    return [at for at, moved in enumerate(rows) if not moved and at not in too_long]


def _empty_spells(places: Sequence[int], rows: Sequence[float]) -> list[list[int]]:
    return [list(own) for is_empty, own in groupby(places, lambda at: not rows[at]) if is_empty]


class Months:
    """The days on which a daily feed's loads lay outside their bands, to learn which recur each month."""

    def __init__(self, starts: Sequence[datetime], odd: Container[int]) -> None:
        """`odd` gains the places of the loads that nothing has explained."""
        self._starts, self._odd = starts, odd
        self._shares: dict[date, tuple[int, float]] = {}  # of the usual rows, with the load's place

    def explains(self, at: int, share: float) -> bool:
        """Note a load, and say whether its day of the month stood out alike before, outside a long fault."""
        start, odd = self._starts[at], self._odd
        self._shares[start.date()] = at, share
        like = [time.date() for time in like_days(start)[0]]
        alike = [
            found[0]
            for day in like
            if (found := self._shares.get(day))
            and found[1] / 3 <= share <= found[1] * 3
            and (found[1] < 1) == (share < 1)
        ]
        if len(alike) > 1:
            outside = {place for place, _ in self._shares.values()}
            return not any(outside.issuperset(range(each, each + _MOST_OF_A_MONTH)) for each in alike)
        is_brief = any(each + 3 not in odd or each + 4 not in odd for each in alike)
        is_turn = start.day in (1, monthrange(start.year, start.month)[1])
        return is_brief and is_turn and share > _LIGHTEST_TURN
