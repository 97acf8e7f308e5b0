"""How long each package usually takes, with its weekly and month-end shape, and which runs are stuck."""

from bisect import bisect_left
from calendar import monthrange
from collections.abc import Sequence
from datetime import datetime, timedelta
from statistics import median

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.likely_start import likely_start
from catalog_admin.domain.catalog.rows import Execution, Status
from catalog_admin.domain.history.flagged import Outcome
from catalog_admin.domain.history.loads import RECENT_LOADS, Pasts

LATELY = timedelta(days=88)  # holds two month ends, and is within what is read of a large catalog
_HOUR_SECONDS = 3600
_STUCK_WITHOUT_HISTORY = 24 * _HOUR_SECONDS
_HEAVIER = 1.5  # times the loads around it, or as much lighter, for a day to have a time of its own
_NEIGHBOURS = 3  # on each side
SAME_TIME = timedelta(hours=3)  # of day

TimedLoad = tuple[datetime, float]  # its start, and its seconds


class Durations:
    def __init__(self, catalog: Catalog, pasts: Pasts) -> None:
        self._catalog, self._pasts = catalog, pasts
        self._timed: dict[int, Sequence[TimedLoad]] = {}

    def usual_seconds(self, package_id: int, at: datetime | None = None) -> float | None:
        """Return the median of the package's recent real loads.

        With `at`, they are those before that time, and a day that has been heavy or light has its own figure.
        """
        loads = self._timed_loads(package_id)
        end = len(loads) if at is None else bisect_left(loads, (at,))
        recent = loads[max(end - RECENT_LOADS, 0) : end] or loads[:RECENT_LOADS]
        if not recent:
            return None
        for earlier in like_days(at) if at else ():
            if (seconds := _own_figure(loads, earlier)) is not None:
                return seconds
        return median(seconds for _, seconds in recent)

    def is_suspect(self, run: Execution) -> bool:
        """Whether the clock distorted the duration, which so stays out of statistics."""
        return run in self._pasts.suspect

    def is_stuck(self, run: Execution, at: datetime) -> bool:
        """Whether the run has been open far beyond anything that it has lately needed, with no sign of life.

        An `E` that was given an end time by hand counts too, since starts still abort on it.
        """
        if not (run.is_open or run.status == Status.EXECUTING):
            return False
        began = likely_start(self._catalog, run)
        if began is None:  # The catalog gives every live run a start.
            return run.start is None
        if (at - began).total_seconds() <= self._longest_wait(run.package_id):
            return False
        return not any(self._shows_life(child, at) for child in self._catalog.children(run))

    def _longest_wait(self, package_id: int) -> float:
        loads = self._timed_loads(package_id)
        if not loads:
            return _STUCK_WITHOUT_HISTORY
        since = bisect_left(loads, (loads[-1][0] - min(LATELY, loads[-1][0] - datetime.min),))
        longest = max(seconds for _, seconds in loads[min(since, max(len(loads) - _NEIGHBOURS, 0)) :])
        return max(_HOUR_SECONDS, 2 * longest, 3 * (self.usual_seconds(package_id) or 0))

    def _shows_life(self, child: Execution, at: datetime) -> bool:
        if child.is_open:
            return not self.is_stuck(child, at)
        return (
            child.status == Status.SUCCESS
            and child.end is not None
            and 0 <= (at - child.end).total_seconds() < _HOUR_SECONDS
        )

    def _timed_loads(self, package_id: int) -> Sequence[TimedLoad]:
        """Return the real loads whose duration is a fair sample, by their start."""
        if package_id not in self._timed:
            loads = self._pasts.of(package_id).loads
            if package_id in self._catalog.batch_ids:  # A restart is short, since most of it skips.
                loads = [run for run in loads if not self._has_skips(run)] or loads
            timed = (
                (run.start, self._pasts.sound_seconds(run))
                for run in loads
                if run.id not in self._catalog.gaps.after_gap
            )
            self._timed[package_id] = sorted(
                (start, seconds) for start, seconds in timed if start and seconds is not None
            )
        return self._timed[package_id]

    def _has_skips(self, run: Execution) -> bool:
        starts = (
            self._pasts.of(row.package_id).flagged.get(row.id) for row in self._catalog.descendants(run)
        )
        return any(start and start.outcome == Outcome.SKIPPED for start in starts)


def like_days(time: datetime) -> list[list[datetime]]:
    """Return the same time on earlier days that are like this one, the latest first.

    There is a list for its place in the month, and then one for its day of the week.
    """
    if time.year == datetime.min.year:
        return []
    days_left = monthrange(time.year, time.month)[1] - time.day
    month_ends = [time - timedelta(days=time.day)]
    month_ends.append(month_ends[0] - timedelta(days=month_ends[0].day))
    monthly = [
        end - timedelta(days=days_left)
        if days_left < _NEIGHBOURS
        else end.replace(day=min(time.day, end.day))
        for end in month_ends
    ]
    return [monthly, [time - timedelta(weeks=weeks) for weeks in range(1, 5)]]


def _own_figure(loads: Sequence[TimedLoad], earlier: Sequence[datetime]) -> float | None:
    """Return the median of the loads at these times, if all stood out alike from those around them."""
    places = [at for time in earlier if (at := _place_of(loads, time)) is not None][:_NEIGHBOURS]
    ratios = []
    for at in places:
        around = [*loads[max(at - _NEIGHBOURS, 0) : at], *loads[at + 1 : at + 1 + _NEIGHBOURS]]
        ratios.append((loads[at][1] + 1) / (median(seconds for _, seconds in around or [loads[at]]) + 1))
        if len(ratios) == 1 and 1 / _HEAVIER < ratios[0] < _HEAVIER:
            return None
    stands_out = len(ratios) > 1 and (min(ratios) >= _HEAVIER or max(ratios) <= 1 / _HEAVIER)
    return median(loads[at][1] for at in places) if stands_out else None


def _place_of(loads: Sequence[TimedLoad], time: datetime) -> int | None:
    """Return the index of the load that started nearest to a time, if it is near."""
    after = bisect_left(loads, (time,))
    near = [at for at in (after - 1, after) if 0 <= at < len(loads) and abs(loads[at][0] - time) <= SAME_TIME]
    return min(near, key=lambda at: abs(loads[at][0] - time), default=None)
