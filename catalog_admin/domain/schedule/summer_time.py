"""What summer time does to a batch's starts.

The catalog records neither its own time zone nor the scheduler's. Where one is in UTC and the other is not,
the starts move by an hour twice a year, and the dates on which they do tell the zone.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache, cached_property

from catalog_admin.domain.catalog.clock import ZONES
from catalog_admin.domain.schedule.pattern import DAY, WEEK, Shifts, to_minutes

HOUR = 60
_SAME_TIME = 20  # minutes within which two starts are at the same time of day
_WEIGHT_AGAINST = 3  # Starts that wander speak for a move about as often as against it.
_FEWEST_COMPARED = 3  # starts on each side of a change, where a week has fewer
_BUSY_WEEK = 400  # starts. With so many around the clock, a move of an hour looks like no move.


@dataclass(frozen=True)
class _Candidate:
    """The shifts of a local scheduler on a UTC catalog, or of a UTC scheduler on a local one."""

    shifts: Shifts
    in_utc: bool  # the catalog is

    def is_forward(self, index: int) -> bool:
        """Whether local clocks go forward at this change."""
        return self.delays(index) != self.in_utc

    def delays(self, index: int) -> bool:
        """Whether starts come later after this change."""
        return self.shifts.ahead[index + 1] > self.shifts.ahead[index]


class SummerTime:
    """The clock changes that one batch's starts show, or do not rule out. Times are in minutes."""

    def __init__(self, starts: Sequence[float], now: datetime, is_utc: bool) -> None:
        self._starts, self._is_utc = starts, is_utc
        # Azure SQL keeps UTC whatever the setting says, so a "local" catalog can be either.
        self._candidates = [c for c in _candidates(min(max(now.year, 10), 9990)) if c.in_utc or not is_utc]

    @cached_property
    def shifts(self) -> Shifts:
        """The moves that the starts have been seen to make. They can be none."""
        if not self._starts:  # as for every package that only runs inside a batch
            return Shifts()
        best = max(self._evidence, key=self._evidence.__getitem__)
        return best.shifts if self._evidence[best] > 0 else Shifts()

    def may_delay(self, since: float, due: float) -> bool:
        """Whether a change between these times may make the start come an hour after `due`."""
        return any(
            candidate.delays(index)
            for candidate in self._possible
            for index in _between(candidate.shifts.changes, since, due)
        ) and self.shifts.at(due) <= self.shifts.at(since)

    def may_drop(self, due: float, interval: int) -> bool:
        """Whether a start is due in an hour that a clock may have skipped, or in an unclear repeated one.

        A local scheduler sits out the repeated hour, and a local catalog cannot tell its two halves apart.
        """
        for candidate in self._droppers:
            for index in _between(candidate.shifts.changes, due - HOUR, due):
                is_unclear = interval <= HOUR if candidate.in_utc else bool(self.shifts.changes)
                if candidate.is_forward(index) or is_unclear:
                    return True
        return False

    @cached_property
    def _possible(self) -> list[_Candidate]:
        """The candidates that the starts bear out, or else those that they do not speak against."""
        best = max(self._evidence.values())
        return [c for c, score in self._evidence.items() if score > 0 or score == max(best, 0)]

    @cached_property
    def _droppers(self) -> list[_Candidate]:
        if self._is_utc or self.shifts.changes:
            return self._possible
        return [candidate for candidate in self._candidates if not candidate.in_utc]

    @cached_property
    def _evidence(self) -> dict[_Candidate, int]:
        """For each candidate, a score that is above 0 if its shifts keep the starts at their times of day."""
        return {
            candidate: sum(self._gain(candidate, change) for change in candidate.shifts.changes)
            for candidate in self._candidates
        }

    def _gain(self, candidate: _Candidate, change: float) -> int:
        starts, shifts = self._starts, candidate.shifts
        at = bisect_left(starts, change)
        before = starts[max(min(bisect_left(starts, change - WEEK), at - _FEWEST_COMPARED), 0) : at]
        after = starts[at : max(bisect_left(starts, change + WEEK), at + _FEWEST_COMPARED)]
        if len(before) < 2 or not after:
            return 0
        if len(before) > _BUSY_WEEK and len({start % DAY // HOUR for start in before}) == 24:
            return 0
        moved = [[start - shifts.at(start) for start in side] for side in (before, after)]
        found = list(zip(after, _recurs(*moved), _recurs(before, after), strict=True))
        # A start in an hour that a local clock shows twice may have come before the change.
        clear = change if candidate.in_utc else change + HOUR
        in_favour = sum(if_moved and not if_still for _, if_moved, if_still in found)
        against = sum(if_still and not if_moved and start >= clear for start, if_moved, if_still in found)
        return in_favour - _WEIGHT_AGAINST * against


def _recurs(before: Sequence[float], after: Sequence[float]) -> list[bool]:
    """Return whether each later start comes at a time of day at which at least two earlier ones did."""
    ring = sorted(start % DAY + turn for start in before for turn in (-DAY, 0, DAY))
    return [len(_between(ring, start % DAY - _SAME_TIME, start % DAY + _SAME_TIME)) > 1 for start in after]


def _between(times: Sequence[float], after: float, until: float) -> range:
    return range(bisect_right(times, after), bisect_right(times, until))


@cache
def _candidates(year: int) -> list[_Candidate]:
    found = []
    for in_utc, in_summer in (True, -HOUR), (False, HOUR):
        for zone in ZONES:
            changes = zone.changes(range(year - 3, year + 3), in_utc=in_utc)
            ahead = (
                0 if changes[0].forward else in_summer,
                *(in_summer if c.forward else 0 for c in changes),
            )
            found.append(_Candidate(Shifts(tuple(to_minutes(c.at) for c in changes), ahead), in_utc))
    return list(dict.fromkeys(found))
