"""Times that cannot be right, as after a clock was set wrongly for a moment or a row was edited by hand.

IDs rise with time, so a start is judged by its neighbours, and an end by its start.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice
from statistics import median_low

from catalog_admin.domain.catalog.rows import Execution, Status
from catalog_admin.domain.catalog.run_lists import without_orderly_stretches

_MARGIN = timedelta(days=2)  # more than any change of zone or summer time
_LONGEST_RUN = timedelta(days=7)
_LONGEST_SILENCE = timedelta(days=400)  # before the last row of a file, which has no clock to judge it by
_EARLIEST = datetime(1990, 1, 1)
_NEIGHBOURS = 3


@dataclass(frozen=True)
class AbsurdTimes:
    starts: frozenset[int] = frozenset()  # execution IDs
    ends: frozenset[int] = frozenset()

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


def find_absurd_times(runs: Sequence[Execution], now: datetime | None) -> AbsurdTimes:
    """Return the absurd times among runs given by rising ID. `now` is None where only they can tell it."""
    starts = _out_of_order(runs)
    latest = now or _last_sound_start(runs, starts)
    limit, longest = latest + min(_MARGIN, datetime.max - latest), _LONGEST_RUN.total_seconds()
    odd = [
        run
        for _, run in without_orderly_stretches(runs, _EARLIEST, limit, _MARGIN)
        if not (run.start and run.end and _EARLIEST <= run.start <= run.end <= limit)
        or (run.seconds or 0) > longest
        or run.id in starts
    ]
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


def last_recorded(runs: Sequence[Execution]) -> datetime:
    """Return the latest time in the rows that is not absurd, which is "now" for a file with no other."""
    absurd = find_absurd_times(runs, None)
    times = (time for run in runs for time in (absurd.start_of(run), absurd.last_time_of(run)) if time)
    return max(times, default=datetime(2000, 1, 1))


def _last_sound_start(runs: Sequence[Execution], out_of_order: set[int]) -> datetime:
    sound = (run.start for run in reversed(runs) if run.start and run.id not in out_of_order)
    last = list(islice(sound, _NEIGHBOURS + 1))
    if len(last) > _NEIGHBOURS and last[0] - last[1] > _LONGEST_SILENCE:
        return last[1]
    return last[0] if last else datetime.max


def _out_of_order(runs: Sequence[Execution]) -> set[int]:
    """Return the IDs of single starts that are far ahead of the later ones, or far behind the earlier."""

    def nearest_starts(places: Iterable[int]) -> list[datetime]:
        return list(islice(filter(None, (runs[at].start for at in places)), _NEIGHBOURS))

    found, earlier, earlier_at = set(), datetime.min, 0
    for at, run in without_orderly_stretches(runs, _EARLIEST, datetime.max, _MARGIN):
        if (later := run.start) is None:
            continue
        if later < earlier and earlier - later > _MARGIN and not nearest_starts(range(earlier_at + 1, at)):
            before = nearest_starts(reversed(range(earlier_at)))
            after = nearest_starts(range(at + 1, len(runs)))
            goes_on_from_later = not after or earlier - median_low(after) > _MARGIN
            if goes_on_from_later and (not before or median_low(before) - later <= _MARGIN):
                found.add(runs[earlier_at].id)
            elif not after or not goes_on_from_later:
                found.add(run.id)
        earlier, earlier_at = later, at
    return found
