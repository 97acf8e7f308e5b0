"""What the gaps between starts or loads show, with no schedule: the usual gap, and the longest rest."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice
from statistics import median_low

from catalog_admin.domain.groups import grouped

SHORTEST_CYCLE = timedelta(hours=4)  # Where starts are closer, the next one is in effect the restart.
LONG_WEEKEND = timedelta(days=3.5)
_WEEK, FORTNIGHT = timedelta(days=7), timedelta(days=14)
ENOUGH_GAPS = 8
FEWEST_LOADS = 3
_LATELY, _FEWEST_TIMES = timedelta(days=88), 13  # Both lie within what is read of a large catalog.
_OVERDUE = 1.5  # times the second-longest gap
_ABOUT_DAILY = timedelta(hours=16), timedelta(hours=32)
_MOSTLY, _STEADY, _NEARLY_ALL = 0.6, 0.8, 0.9


@dataclass(frozen=True)
class Rest:
    """The longest that something may go without happening, by its own rhythm."""

    limit: timedelta
    gaps: int  # that it was worked out from


def longest_rest(
    times: Sequence[datetime], now: datetime, holds_loss: Callable[[int], bool] = lambda at: False
) -> Rest | None:
    """Return the rest after which the next time is overdue, or None if it never happened regularly.

    `holds_loss` says whether the gap after the time at an index holds a known loss, and so does not count.
    """
    if len(times) < _FEWEST_TIMES and len({time.date() for time in times}) < FEWEST_LOADS:
        return None
    lately = bisect_left(times, now - min(_LATELY, now - datetime.min))
    first = min(lately, max(len(times) - _FEWEST_TIMES, 0))
    gaps = sorted(((times[at + 1] - times[at], at) for at in range(first, len(times) - 1)), reverse=True)
    sound = list(islice(((gap, at) for gap, at in gaps if not holds_loss(at)), ENOUGH_GAPS))
    if not sound:
        return None
    limit = _OVERDUE * sound[1 if len(sound) == ENOUGH_GAPS else 0][0]
    # No weekend may have been seen.
    is_young = sum((gap for gap, _ in gaps[gaps.index(sound[0]) :]), timedelta()) < FORTNIGHT
    return Rest(max(limit, LONG_WEEKEND if is_young else SHORTEST_CYCLE), len(sound))


class UsualGap:
    """The gap that follows like starts, for a batch that is steady but keeps no schedule that can be told."""

    def __init__(self, gaps: Sequence[tuple[datetime, timedelta]]) -> None:
        """`gaps` holds each start with the time to the next, where no failure came between them."""
        self.typical = median_low([gap for _, gap in gaps] or [timedelta()])
        # Hardly any gap is shorter. One in ten may be a run by hand.
        self.shortest = (
            sorted(gap for _, gap in gaps)[len(gaps) // 10] * 0.9 if len(gaps) >= ENOUGH_GAPS else timedelta()
        )
        is_daily = _ABOUT_DAILY[0] <= self.typical <= _ABOUT_DAILY[1]
        days = grouped(gaps if is_daily else (), lambda each: each[0].weekday())
        self._by_weekday = {
            day: gap
            for day, own in days.items()
            if _ABOUT_DAILY[1] < (gap := median_low(g for _, g in own)) < _WEEK  # or else it was an outage
            and (len(own) > 1 or abs(gap - round(gap / self.typical) * self.typical) <= self.typical / 8)
        }
        # If not, it starts on events, and a start that comes early is no extra one.
        self.is_exact = sum(abs(gap - self.typical) <= self.typical / 8 for _, gap in gaps) >= _MOSTLY * len(
            gaps
        )
        if len(gaps) < ENOUGH_GAPS:  # So few can be alike by chance, unless they are long and very alike.
            self.is_steady = self.typical >= _ABOUT_DAILY[0] and self.is_exact
            self.is_established = False
            return
        near = sum(abs(gap - self.after(start)) <= self.after(start) / 3 for start, gap in gaps)
        self.is_steady = bool(self.typical) and near >= _STEADY * len(gaps)
        # Only then is a start that does not come a missed one.
        self.is_established = (
            self.is_steady and gaps[-1][0] - gaps[0][0] >= FORTNIGHT and near >= _NEARLY_ALL * len(gaps)
        )

    def after(self, start: datetime) -> timedelta:
        return self._by_weekday.get(start.weekday(), self.typical)
