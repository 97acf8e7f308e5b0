"""Times that cannot be right, as after a clock was set wrongly for a moment or a row was edited by hand.

IDs rise with time, so a start is judged by its neighbours, and an end by its start.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from statistics import median_low

import numpy as np

from catalog_admin.domain.catalog.rows import Execution, Status
from catalog_admin.domain.catalog.runs import NO_TIME, Column, Runs

_MARGIN = timedelta(days=2)  # more than any change of zone or summer time
_LONGEST_RUN = timedelta(days=7)
_LONGEST_SILENCE = timedelta(days=400)  # before the last row of a file, which has no clock to judge it by
_EARLIEST = datetime(1990, 1, 1)
_PART = 50_000
_NEIGHBOURS = 3


@dataclass(frozen=True)
class AbsurdTimes:
    starts: frozenset[int] = frozenset()  # execution IDs
    ends: frozenset[int] = frozenset()

    @cached_property
    def ids(self) -> frozenset[int]:
        return self.starts | self.ends

    def __bool__(self) -> bool:
        return bool(self.starts or self.ends)

    def __contains__(self, run: Execution) -> bool:
        return run.id in self.starts or run.id in self.ends

    def start_of(self, run: Execution) -> datetime | None:
        """Return the run's start, or its end if the start is absurd, or None if both are."""
        if run.id not in self.starts:
            return run.start
        return None if run.id in self.ends else run.end

    def last_time_of(self, run: Execution) -> datetime | None:
        """Return the run's end, or else its start, passing over whichever is absurd."""
        return (None if run.id in self.ends else run.end) or (None if run.id in self.starts else run.start)

    def starts_of(self, runs: Runs) -> Column:
        """Return the column of `start_of`."""
        if not self.starts:
            return runs.starts
        return np.where(np.isin(runs.ids, list(self.starts)), self.ends_of(runs), runs.starts)

    def ends_of(self, runs: Runs) -> Column:
        """Return the column of ends, without the absurd."""
        return _without(runs.ends, runs, self.ends)


def _without(times: Column, runs: Runs, ids: frozenset[int]) -> Column:
    return np.where(np.isin(runs.ids, list(ids)), NO_TIME, times) if ids else times


def find_absurd_times(runs: Runs, now: datetime | None) -> AbsurdTimes:
    """Return the absurd times among runs given by rising ID. `now` is None where only they can tell it."""
    starts = _out_of_order(runs)
    latest = now or _last_sound_start(runs, starts)
    limit = latest + min(_MARGIN, datetime.max - latest)
    began, ended = runs.starts, runs.ends
    are_sound = (np.datetime64(_EARLIEST) <= began) & (began <= ended) & (ended <= np.datetime64(limit))
    are_sound &= ~_exceed(ended, began, _LONGEST_RUN)
    odd = runs.where(~are_sound | np.isin(runs.ids, list(starts)))
    starts |= {run.id for run in odd if run.start and not _EARLIEST <= run.start <= limit}

    def has_absurd_end(run: Execution, end: datetime) -> bool:
        if run.status == Status.ABORTED:  # It ends when something closes it, which can be any time later.
            return end < _EARLIEST or end - latest > (_MARGIN if now else _LONGEST_SILENCE)
        if not _EARLIEST <= end <= limit:
            return True
        if run.start is None:
            return False
        if run.id in starts:  # An end that agrees with it came from the same clock.
            return abs(end - run.start) < _MARGIN
        return not -_MARGIN <= end - run.start <= _LONGEST_RUN

    return AbsurdTimes(frozenset(starts), frozenset(r.id for r in odd if r.end and has_absurd_end(r, r.end)))


def last_recorded(runs: Runs) -> datetime:
    """Return the latest time in the rows that is not absurd, which is "now" for a file with no other."""
    absurd = find_absurd_times(runs, None)
    times = np.fmax(absurd.starts_of(runs), absurd.ends_of(runs))
    return np.fmax.reduce(times, initial=NO_TIME).item() or datetime(2000, 1, 1)


def _exceed(later: Column, earlier: Column, margin: timedelta) -> Column:
    """Return which times are more than a margin after others, without a whole column of differences."""
    parts = zip(*(np.array_split(each, len(each) // _PART + 1) for each in (later, earlier)), strict=True)
    return np.concatenate([one - other > np.timedelta64(margin) for one, other in parts])


def _last_sound_start(runs: Runs, out_of_order: set[int]) -> datetime:
    starts = _without(runs.starts, runs, frozenset(out_of_order))
    last: list[datetime] = starts[~np.isnat(starts)][: -_NEIGHBOURS - 2 : -1].tolist()
    if len(last) > _NEIGHBOURS and last[0] - last[1] > _LONGEST_SILENCE:
        return last[1]
    return last[0] if last else datetime.max


def _out_of_order(runs: Runs) -> set[int]:
    """Return the IDs of single starts that are far ahead of the later ones, or far behind the earlier."""
    dated = runs.where(~np.isnat(runs.starts))
    found, starts = set(), dated.starts
    for at in np.flatnonzero(_exceed(starts[:-1], starts[1:], _MARGIN)).tolist():
        earlier, later, *after = starts[at : at + 2 + _NEIGHBOURS].tolist()
        before = starts[max(at - _NEIGHBOURS, 0) : at].tolist()
        goes_on_from_later = not after or earlier - median_low(after) > _MARGIN
        if goes_on_from_later and (not before or median_low(before) - later <= _MARGIN):
            found.add(dated[at].id)
        elif not after or not goes_on_from_later:
            found.add(dated[at + 1].id)
    return found
