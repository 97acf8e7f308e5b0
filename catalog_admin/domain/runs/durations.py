"""How long each package usually takes, with its weekly and month-end shape, and which runs are stuck."""

from calendar import monthrange
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import cached_property
from operator import attrgetter
from statistics import median

import numpy as np

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.likely_start import likely_start
from catalog_admin.domain.catalog.rows import Execution, Status
from catalog_admin.domain.catalog.runs import Runs
from catalog_admin.domain.runs.flagged import FlagOutcome
from catalog_admin.domain.runs.freaks import FEWEST_BESIDE_A_FREAK, freak_among
from catalog_admin.domain.runs.loads import RECENT_LOADS, Pasts

LATELY = timedelta(days=88)  # holds two month ends, and is within what is read of a large catalog
_HOUR_SECONDS = 3600
SHORTEST_STUCK_SECONDS = _HOUR_SECONDS
_STUCK_WITHOUT_HISTORY = 24 * _HOUR_SECONDS
_HEAVIER = 1.5  # times the loads around it, or as much lighter, for a day to have a time of its own
_NEIGHBOURS = 3  # on each side
SAME_TIME = timedelta(hours=3)  # of day

_DAY = timedelta(days=1)
_START = attrgetter("start")


class Durations:
    def __init__(self, catalog: Catalog, pasts: Pasts) -> None:
        self._catalog, self._pasts = catalog, pasts
        self._timed: dict[int, Runs] = {}

    def usual_seconds(self, package_id: int, at: datetime | None = None) -> float | None:
        """Return the median of the package's recent real loads.

        With `at`, they are those before that time, and a day that has been heavy or light has its own figure.
        """
        loads = self._timed_loads(package_id)
        end = len(loads) if at is None else loads.count_before(at)
        recent = loads[max(end - RECENT_LOADS, 0) : end] or loads[:RECENT_LOADS]
        if not recent:
            return None
        for earlier in like_days(at) if at else ():
            if (seconds := _own_figure(loads, earlier)) is not None:
                return seconds
        return float(median(recent.seconds.tolist()))

    def is_suspect(self, run: Execution) -> bool:
        """Whether the clock distorted the duration, which so stays out of statistics."""
        return run in self._pasts.suspect

    def is_stuck(self, run: Execution, at: datetime) -> bool:
        """Whether the run has been open far beyond anything that it has lately needed, with no sign of life.

        An `E` that was given an end time by hand counts too, since starts still abort on it. One that SSISDB
        shows as ended is stuck at once. One that it shows as running gets no longer, since it may hang.
        """
        if not (run.is_open or run.status == Status.EXECUTING):
            return False
        if self._catalog.is_dead(run):
            return True
        began = likely_start(self._catalog, run)
        if began is None:  # The catalog gives every live run a start.
            return run.start is None
        waited = (at - began).total_seconds()
        if waited <= SHORTEST_STUCK_SECONDS or waited <= self._longest_wait(run.package_id, began):
            return False
        return not any(self._shows_life(child, at) for child in self._catalog.children(run))

    def freak_left_out(self, package_id: int, began: datetime) -> Execution | None:
        """Return the one long load that has no say in whether a run that began then is stuck."""
        freak = freak_among(self._lately(package_id))
        if freak is None or freak == self._timed_loads(package_id)[0]:
            return freak
        # The one month end on record is no freak when the next comes.
        return None if any(abs(_START(freak) - day) < _DAY for day in like_days(began)[0]) else freak

    def _lately(self, package_id: int) -> Runs:
        loads = self._timed_loads(package_id)
        last: datetime = _START(loads[-1]) if loads else datetime.min
        since = loads.count_before(last - min(LATELY, last - datetime.min))
        return loads[min(since, max(len(loads) - FEWEST_BESIDE_A_FREAK - 1, 0)) :]

    def _longest_wait(self, package_id: int, began: datetime) -> float:
        if not (lately := self._lately(package_id)):
            return _STUCK_WITHOUT_HISTORY
        freak = self.freak_left_out(package_id, began)
        longest = float((lately.seconds[lately.ids != freak.id] if freak else lately.seconds).max())
        return max(2 * longest, 3 * (self.usual_seconds(package_id) or 0))

    def _shows_life(self, child: Execution, at: datetime) -> bool:
        if child.is_open:
            return not self.is_stuck(child, at)
        return (
            child.status == Status.SUCCESS
            and child.end is not None
            and 0 <= (at - child.end).total_seconds() < _HOUR_SECONDS
        )

    def _timed_loads(self, package_id: int) -> Runs:
        """Return the real loads whose duration is a fair sample, by their start."""
        if package_id not in self._timed:
            catalog, loads = self._catalog, self._pasts.of(package_id).loads
            if package_id in catalog.batch_ids:  # A restart is short, since most of it skips.
                loads = loads.where(~loads.are_in(self._runs_with_skips)) or loads
            is_timed = ~np.isnan(self._pasts.suspect.sound_seconds_of(loads))
            loads = loads.where(is_timed & ~loads.are_in(catalog.unread.after_unread))
            is_in_order = (np.diff(loads.starts) > 0).all()
            self._timed[package_id] = (
                loads if is_in_order else loads.where(np.lexsort((loads.ends, loads.starts)))
            )
        return self._timed[package_id]

    @cached_property
    def _runs_with_skips(self) -> set[int]:
        """The IDs of the batch runs in which a start skipped."""
        starts = (
            start for id in self._pasts.flags.package_ids for start in self._pasts.of(id).flagged.values()
        )
        skipped = (start.run for start in starts if start.outcome == FlagOutcome.SKIPPED)
        return {above.id for run in skipped for above in self._catalog.ancestors(run)}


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


def _own_figure(loads: Runs, earlier: Sequence[datetime]) -> float | None:
    """Return the median of the loads at these times, if all stood out alike from those around them."""
    places = [at for time in earlier if (at := _place_of(loads, time)) is not None][:_NEIGHBOURS]
    ratios = []
    for at in places:
        first = max(at - _NEIGHBOURS, 0)
        around = loads[first : at + 1 + _NEIGHBOURS].seconds.tolist()
        own = around.pop(at - first)
        ratios.append((own + 1) / (median(around or [own]) + 1))
        if len(ratios) == 1 and 1 / _HEAVIER < ratios[0] < _HEAVIER:
            return None
    stands_out = len(ratios) > 1 and (min(ratios) >= _HEAVIER or max(ratios) <= 1 / _HEAVIER)
    return median(loads[at].seconds or 0 for at in places) if stands_out else None


def _place_of(loads: Runs, time: datetime) -> int | None:
    """Return the index of the load that started nearest to a time, if it is near."""
    after = loads.count_before(time)
    apart = {at: abs(_START(loads[at]) - time) for at in (after - 1, after) if 0 <= at < len(loads)}
    return min((at for at in apart if apart[at] <= SAME_TIME), key=apart.__getitem__, default=None)
