"""What summer time does to a batch's starts.

The catalog records neither its own time zone nor the scheduler's. Where one is in UTC and the other is not,
the starts move by an hour twice a year, and the dates on which they do tell the zone. With so many
zones, some clock changes on many nights of the year, so a rare one counts only once the starts bear it out.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache, cached_property

from catalog_admin.domain.catalog.clock import Zone, rare_zones, widespread_zones
from catalog_admin.domain.schedule.pattern import DAY, WEEK, Shifts, to_minutes

HOUR = 60
_LARGEST_CHANGE = 2 * HOUR
_SAME_TIME = 20  # minutes within which two starts are at the same time of day
_WEIGHT_AGAINST = 3  # Starts that wander speak for a move about as often as against it.
_FEWEST_COMPARED = 3  # starts on each side of a change, where a week has fewer
_FEWEST_FOR_RARE = 3  # starts that must have moved with a rare zone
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

    def size(self, index: int) -> int:
        return abs(self.shifts.ahead[index + 1] - self.shifts.ahead[index])

    def skipped_hours(self) -> Iterator[tuple[float, float]]:
        """Yield the times that a local catalog's clock never shows."""
        for index, change in enumerate(self.shifts.changes):
            if not self.in_utc and self.is_forward(index):
                yield change, change + self.size(index)


class SummerTime:
    """The clock changes that one batch's starts show, or do not rule out. Times are in minutes."""

    def __init__(
        self, starts: Sequence[float], now: datetime, is_utc: bool, reruns: Set[float] = frozenset()
    ) -> None:
        """`reruns` are those of the starts whose time of day says nothing of the scheduler's clock."""
        self._starts, self._is_utc = starts, is_utc
        self._tries = [start for start in starts if start not in reruns] if reruns else starts
        self._years = range(now.year - 3, now.year + 3)
        self._recurs = cache(_recurs)  # Many zones change at the same moment, and by as much.

    @cached_property
    def shifts(self) -> Shifts:
        """The moves that the starts have been seen to make. They can be none."""
        if not self._starts:  # as for every package that only runs inside a batch
            return Shifts()
        best = max(self._evidence, key=self._evidence.__getitem__, default=None)
        return best.shifts if best and self._evidence[best] > 0 else Shifts()

    @property
    def untried(self) -> list[Shifts]:
        """Return the moves that the starts may make on a UTC catalog, if they have shown none."""
        return [each.shifts for each in self._possible] if self._is_utc and not self.shifts.changes else []

    def may_delay(self, since: float, due: float) -> bool:
        """Whether a change between these times may make the start come an hour after `due`."""
        return any(
            candidate.delays(index)
            for candidate in self._possible
            for index in _between(candidate.shifts.changes, since, due)
        ) and self.shifts.at(due) <= self.shifts.at(since)

    def may_advance(self, since: float, until: float) -> bool:
        """Whether a change between these times may have made the starts come an hour earlier."""
        changes = ((each, _between(each.shifts.changes, since, until)) for each in self._possible)
        return any(not candidate.delays(index) for candidate, own in changes for index in own)

    def may_drop(self, due: float, interval: int) -> bool:
        """Whether a start is due in an hour that a clock may have skipped, or in an unclear repeated one.

        A local scheduler sits out the repeated hour, and a local catalog cannot tell its two halves apart.
        """
        for candidate in self._droppers:
            for index in _between(candidate.shifts.changes, due - _LARGEST_CHANGE, due):
                is_unclear = interval <= HOUR if candidate.in_utc else bool(self.shifts.changes)
                is_within = due < candidate.shifts.changes[index] + candidate.size(index)
                if is_within and (candidate.is_forward(index) or is_unclear):
                    return True
        return False

    @cached_property
    def _possible(self) -> list[_Candidate]:
        """The candidates that the starts bear out, or else those that they do not speak against."""
        best = max(self._evidence.values(), default=0)
        return [c for c, score in self._evidence.items() if score > 0 or score == max(best, 0)]

    @cached_property
    def _droppers(self) -> list[_Candidate]:
        if self._is_utc or self.shifts.changes:
            return self._possible
        widespread = [c for c in self._candidates(widespread_zones) if not c.in_utc]
        rare = (c for c in self._candidates(rare_zones) if any(map(self._is_hole, c.skipped_hours())))
        return [c for c in (*widespread, *rare) if not any(map(self._has_start, c.skipped_hours()))]

    def _has_start(self, hour: tuple[float, float], later: int = 0) -> bool:
        return bisect_left(self._starts, hour[0] + later) < bisect_left(self._starts, hour[1] + later)

    def _is_hole(self, hour: tuple[float, float]) -> bool:
        """Whether this hour, and not that of the weeks before and after, lacks a start."""
        return not self._has_start(hour) and self._has_start(hour, -WEEK) and self._has_start(hour, WEEK)

    def _candidates(self, zones: Callable[[range], Sequence[Zone]]) -> list[_Candidate]:
        # Azure SQL keeps UTC whatever the setting says, so a "local" catalog can be either.
        return [c for c in _candidates(zones, self._years) if c.in_utc or not self._is_utc]

    @cached_property
    def _evidence(self) -> dict[_Candidate, int]:
        """For each candidate, a score that is above 0 if its shifts keep the starts at their times of day.

        A rare zone is listed only if it does that better than any widespread one.
        """
        scores = {candidate: self._score(candidate) for candidate in self._candidates(widespread_zones)}
        may_have_moved = cache(self._may_have_moved)
        rare = {
            candidate: self._score(candidate)
            for candidate in self._candidates(rare_zones)
            if any(map(may_have_moved, self._lived_through(candidate)))
        }
        self._recurs.cache_clear()
        to_beat = max([_FEWEST_FOR_RARE - 1, *scores.values()])
        return scores | {candidate: score for candidate, score in rare.items() if score > to_beat}

    def _score(self, candidate: _Candidate) -> int:
        return sum(self._gain(candidate, change) for change in self._lived_through(candidate))

    def _lived_through(self, candidate: _Candidate) -> Sequence[float]:
        """Return the changes that have starts on both sides."""
        changes, starts = candidate.shifts.changes, self._starts
        return starts and changes[bisect_right(changes, starts[0]) : bisect_right(changes, starts[-1])]

    def _may_have_moved(self, change: float) -> bool:
        """Whether the day after a change began or ended at a new time. It is quicker than `_gain`."""
        starts = self._starts
        at = bisect_left(starts, change)
        last = starts[bisect_left(starts, starts[at] + DAY - HOUR - _SAME_TIME) - 1]
        return not all(self._has_start((s - _SAME_TIME, s + _SAME_TIME), -WEEK) for s in (starts[at], last))

    def _gain(self, candidate: _Candidate, change: float) -> int:
        starts, shifts = self._tries, candidate.shifts
        at = bisect_left(starts, change)
        before = starts[max(min(bisect_left(starts, change - WEEK), at - _FEWEST_COMPARED), 0) : at]
        after = starts[at : max(bisect_left(starts, change + WEEK), at + _FEWEST_COMPARED)]
        if len(before) < 2 or not after:
            return 0
        if len(before) > _BUSY_WEEK and len({start % DAY // HOUR for start in before}) == 24:
            return 0
        moved = [tuple([start - shifts.at(start) for start in side]) for side in (before, after)]
        found = list(zip(after, self._recurs(*moved), self._recurs(tuple(before), tuple(after)), strict=True))
        # A start in an hour that a local clock shows twice may have come before the change.
        clear = change if candidate.in_utc else change + HOUR
        in_favour = sum(if_moved and not if_still for _, if_moved, if_still in found)
        against = sum(if_still and not if_moved and start >= clear for start, if_moved, if_still in found)
        return in_favour - _WEIGHT_AGAINST * against


def possible_shifts(lead: int | None, now: datetime, is_utc: bool) -> list[Shifts]:
    """Return how a catalog's clock may relate to a scheduler's, the likeliest first.

    `lead` is the minutes by which it is ahead of that one now, if that is known.
    """
    fixed, years = Shifts((), (lead or 0,)), range(now.year - 3, now.year + 3)
    if not (lead or is_utc):
        return [fixed]
    zones = (*widespread_zones(years), *(() if lead is None else rare_zones(years)))
    found = [_shifts(zone, in_utc) for in_utc in (True, False)[: 2 - is_utc] for zone in zones]
    found = [shifts for shifts in found if lead in (None, shifts.at(to_minutes(now)))]
    return [*found, fixed] if lead else [fixed, *found]


def _shifts(zone: Zone, in_utc: bool) -> Shifts:
    offsets = [zone[0].before, *(change.after for change in zone)]
    ahead = tuple((-1 if in_utc else 1) * (offset // timedelta(minutes=1)) for offset in offsets)
    return Shifts(tuple(to_minutes(change.in_utc if in_utc else change.local) for change in zone), ahead)


def _recurs(before: Sequence[float], after: Sequence[float]) -> list[bool]:
    """Return whether each later start comes at a time of day at which at least two earlier ones did."""
    ring = sorted([start % DAY + turn for turn in (-DAY, 0, DAY) for start in before])
    return [len(_between(ring, start % DAY - _SAME_TIME, start % DAY + _SAME_TIME)) > 1 for start in after]


def _between(times: Sequence[float], after: float, until: float) -> range:
    return range(bisect_right(times, after), bisect_right(times, until))


@cache
def _candidates(zones: Callable[[range], Sequence[Zone]], years: range) -> list[_Candidate]:
    found = []
    for in_utc, in_winter in (True, max), (False, min):
        for shifts in (_shifts(zone, in_utc) for zone in zones(years)):
            found.append(_Candidate(shifts.less(in_winter(shifts.ahead)), in_utc))
    return list(dict.fromkeys(found))
