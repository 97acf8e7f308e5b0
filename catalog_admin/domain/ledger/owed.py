"""Which cycles of its batch owe a package, judging by those that started it."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Collection, Hashable, Sequence
from datetime import datetime, timedelta
from functools import cached_property
from itertools import groupby

from catalog_admin.domain.groups import grouped
from catalog_admin.domain.schedule.dues import RETIRING_CYCLES
from catalog_admin.domain.schedule.rhythm import FEWEST_LOADS, LONG_WEEKEND
from catalog_admin.domain.schedule.timetable import Timetable

_NEARLY_ALL = 0.9
_WEEK = timedelta(days=7)
_FIRST_STREAK, _LATER_STREAK = (4, _WEEK), (10, 3 * _WEEK)  # cycles and time in a row, which are no chance
_NEAR = timedelta(hours=1)
_LIKE_CYCLES: Sequence[Callable[[datetime], Hashable]] = (
    datetime.weekday,
    datetime.time,
    lambda due: due.day,
)


class Habit:
    """When a batch starts one of its packages: in every cycle, on days of its own, or now and then.

    Cycles are given by their due times, in order. Being left out never becomes the habit before it retires.
    """

    def __init__(
        self,
        present: Sequence[datetime],
        left_out: Sequence[datetime],
        retired_after: timedelta,
        timetable_of: Callable[[Sequence[datetime]], Timetable],
    ) -> None:
        """`left_out` holds the cycles since its first in which its batch ran to the end without it."""
        self._present, self._left_out, self._retired_after = present, left_out, retired_after
        self._between = left_out[: bisect_left(left_out, present[-1])] if present else []
        self._timetable_of = timetable_of

    @property
    def has_vanished(self) -> bool:
        """Whether the latest run that went right through, of those that owed it, left it out."""
        return any(map(self.owes, self._left_out[len(self._between) :]))

    @cached_property
    def own_days(self) -> Timetable | None:
        """The timetable of a package that is in only some cycles."""
        if not self._between or (self._is_full_time(self._present[-1]) and not self._days_off):
            return None
        return self._timetable_of(self._present)

    def owes(self, due: datetime) -> bool:
        """Whether the cycle that is due then owes a load, if it does not start the package."""
        if not self._present or due < self._present[0]:
            return False
        if not self._between:
            return self._is_still_owed(due)
        if self._is_full_time(due):
            return not any(like(due) in days for like, days in self._days_off)
        if self.own_days is None:
            return False
        coming = self.own_days.next_start
        is_next = coming is not None and abs(coming - due) <= _NEAR
        return is_next or bool(self.own_days.cycles(due - _NEAR, due + _NEAR))

    def _is_still_owed(self, due: datetime) -> bool:
        """Whether a package that was in every run is owed, though it may be too young to have a habit."""
        present, since = self._present, self._left_out
        if not since or due < since[0]:
            return True
        if len(present) < FEWEST_LOADS:
            return False
        has_seen_that_day = any(time.weekday() == due.weekday() for time in present[-7:])
        return (
            present[-1] - present[0] >= _WEEK or has_seen_that_day or since[-1] - present[-1] > LONG_WEEKEND
        )

    def _is_full_time(self, due: datetime) -> bool:
        """Whether it has been in nearly every cycle, at a time that has not retired by then."""
        spells = self._full_time_spells
        at = bisect_right(spells, due, key=lambda spell: spell[0]) - 1
        return at >= 0 and due - spells[at][1] <= max(self._retired_after, RETIRING_CYCLES * spells[at][2])

    @cached_property
    def _full_time_spells(self) -> list[tuple[datetime, datetime, timedelta]]:
        """The first and last cycle of each time in which it was in nearly all, and the gap between them."""
        present, absent = self._present, self._between
        if len(present) >= _NEARLY_ALL * (len(present) + len(absent)):
            spells = [present]
        else:
            streaks = [list(own) for _, own in groupby(present, lambda due: bisect_left(absent, due))]
            spells = [
                streak
                for at, streak in enumerate(streaks)
                for fewest, shortest in [_LATER_STREAK if at else _FIRST_STREAK]
                if len(streak) >= fewest and streak[-1] - streak[0] >= shortest
            ]
        return [(spell[0], spell[-1], (spell[-1] - spell[0]) / (len(spell) - 1)) for spell in spells]

    @cached_property
    def _days_off(self) -> Sequence[tuple[Callable[[datetime], Hashable], Collection[Hashable]]]:
        """The kinds of cycle, such as the 1st of the month, that have left it out every time, and twice."""
        found = []
        for like in _LIKE_CYCLES if len(self._between) < (1 - _NEARLY_ALL) * len(self._present) else ():
            twice = {key for key, dues in grouped(self._between, like).items() if len(dues) > 1}
            if never := twice and twice - set(map(like, self._present)):
                found.append((like, never))
        return found
