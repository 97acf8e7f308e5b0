"""Times that cannot be right, as after a clock was set wrongly for a moment or a row was edited by hand.

IDs rise with time, so a start is judged by its neighbours, and an end by its start.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from statistics import median_low

from catalog_admin.domain.catalog.rows import Execution, Status

_MARGIN = timedelta(days=2)  # more than any change of zone or summer time
_LONGEST_RUN = timedelta(days=7)
_LONGEST_SILENCE = timedelta(days=400)  # before the last row of a file, which has no clock to judge it by
_EARLIEST = datetime(1990, 1, 1)
_NEIGHBOURS = 3


@dataclass(frozen=True)
class AbsurdTimes:
    starts: frozenset[int] = frozenset()  # execution IDs
    ends: frozenset[int] = frozenset()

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
    starts = _out_of_order([(run.start, run.id) for run in runs if run.start])
    sound = [run.start for run in runs if run.start and run.id not in starts]
    if now is None and len(sound) > _NEIGHBOURS and sound[-1] - sound[-2] > _LONGEST_SILENCE:
        sound.pop()
    latest = now or (sound[-1] if sound else datetime.max)
    limit = latest + min(_MARGIN, datetime.max - latest)
    starts |= {run.id for run in runs if run.start and not _EARLIEST <= run.start <= limit}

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

    return AbsurdTimes(frozenset(starts), frozenset(r.id for r in runs if r.end and has_absurd_end(r, r.end)))


def last_recorded(runs: Sequence[Execution]) -> datetime:
    """Return the latest time in the rows that is not absurd, which is "now" for a file with no other."""
    absurd = find_absurd_times(runs, None)
    times = (time for run in runs for time in (absurd.start_of(run), absurd.last_time_of(run)) if time)
    return max(times, default=datetime(2000, 1, 1))


def _out_of_order(starts: Sequence[tuple[datetime, int]]) -> set[int]:
    """Return the IDs of single starts that are far ahead of the later ones, or far behind the earlier."""
    found = set()
    for at in range(1, len(starts)):
        (earlier, earlier_id), (later, later_id) = starts[at - 1], starts[at]
        if earlier - later > _MARGIN:
            before = [time for time, _ in starts[max(at - 1 - _NEIGHBOURS, 0) : at - 1]]
            after = [time for time, _ in starts[at + 1 : at + 1 + _NEIGHBOURS]]
            goes_on_from_later = not after or earlier - median_low(after) > _MARGIN
            if goes_on_from_later and (not before or median_low(before) - later <= _MARGIN):
                found.add(earlier_id)
            elif not after or not goes_on_from_later:
                found.add(later_id)
    return found
