"""Each batch's starts against its schedule: which were scheduled, which were reruns, and when the next is."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from itertools import pairwise

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Execution, Status
from catalog_admin.domain.catalog.times import hours_between, is_within
from catalog_admin.domain.schedule.fit import eras
from catalog_admin.domain.schedule.guesses import Started
from catalog_admin.domain.schedule.pattern import Schedule, from_minutes, to_minutes
from catalog_admin.domain.schedule.stated import StatedBatch
from catalog_admin.domain.wording import count

CYCLE_HOURS = 4  # On a more frequent schedule, the next run is in effect the restart.
SCHEDULE_DAYS = 800  # of top-level runs, from which a schedule is inferred
_ENOUGH_STARTS = 8
_MOST_MISSED = 100
_STOPPED_AFTER_MISSES, _STOPPED_AFTER_DAYS = 3, 14
_GRACE_MINUTES = 5


@dataclass(frozen=True)
class Era:
    """A period in which a batch followed one schedule."""

    since: datetime
    schedule: Schedule
    kept: dict[int, datetime]  # by slot: when the run really started


class Timetable:
    """One package's top-level runs, matched to the schedules inferred from them."""

    def __init__(
        self,
        runs: Sequence[Execution],
        now: datetime,
        restart_window_hours: float,
        stated: StatedBatch | None = None,
    ) -> None:
        self.runs, self.stated = runs, stated or StatedBatch()
        self._now, self._restart_window_hours = now, restart_window_hours
        self._before = {run.id: before for before, run in pairwise(runs)}
        timed = sorted(
            (run.start, run.id)
            for run in runs
            if run.start and is_within(run.start, now, SCHEDULE_DAYS) and run.start - now <= timedelta(days=1)
        )
        self._times = [time for time, _ in timed]
        self._scheduled: dict[int, Schedule] = {}
        self.eras: list[Era] = []
        starts = [Started(to_minutes(time), _went_wrong(self._before.get(id))) for time, id in timed]
        for first, fit in eras(starts):
            kept = {slot: timed[first + index] for slot, index in fit.kept.items()}
            self._scheduled |= {id: fit.schedule for _, id in kept.values()}
            times = {slot: time for slot, (time, _) in kept.items()}
            self.eras.append(Era(min(times.values()), fit.schedule, times))

    @property
    def schedule(self) -> Schedule | None:
        """Return the current schedule, if there is one."""
        return self.eras[-1].schedule if self.eras else None

    @property
    def words(self) -> str:
        if self.schedule is None:
            starts = count(len(self._times), "start")
            if len(self._times) < _ENOUGH_STARTS:
                return f"Too little history to tell a schedule ({starts})"
            return f"No pattern in its {starts}"
        if self.stopped:
            return f"{self.schedule.words}, until {self._times[-1].date()}"
        return self.schedule.words + (f", since {self.eras[-1].since.date()}" if len(self.eras) > 1 else "")

    def is_scheduled(self, run: Execution) -> bool:
        return run.id in self._scheduled

    def schedule_of(self, run: Execution) -> Schedule | None:
        """Return the schedule that started the run, if one did."""
        return self._scheduled.get(run.id)

    def is_rerun(self, run: Execution) -> bool:
        return self.rerun_wait(run) is not None

    def rerun_wait(self, run: Execution) -> float | None:
        """Return the hours since the failure if the run is a rerun, or else None.

        A rerun is an unscheduled start within the failed run's cycle.
        """
        failed = self._before.get(run.id)
        if failed is None or failed.status != Status.FAILED or self.is_scheduled(run):
            return None
        wait = hours_between(failed.end, run.start)
        if wait is None or wait < 0 or failed.start is None or run.start is None:
            return None
        began = self._latest_scheduled(run.start)
        return wait if (began <= failed.start if began else wait <= self._restart_window_hours) else None

    def cycle_start(self, time: datetime) -> datetime | None:
        """Return the latest scheduled start up to `time`, or None unless runs are `CYCLE_HOURS` apart."""
        era = self._era_at(time)
        return self._latest_scheduled(time) if era and era.schedule.interval_hours >= CYCLE_HOURS else None

    @cached_property
    def missed(self) -> list[datetime]:
        """Return the scheduled times that have passed since the last start."""
        if self.schedule is None:
            return []
        after = max(self.schedule.slot(to_minutes(self._times[-1])), max(self.eras[-1].kept))
        slots = range(after + 1, self._next_slot)[:_MOST_MISSED]
        return [from_minutes(self.schedule.minutes_of(slot)) for slot in slots]

    @property
    def is_retired(self) -> bool:
        """Whether the user has stated that it is retired, and it has not started since."""
        since = self.stated.retired_at
        return since is not None and not (self._times and self._times[-1] > since)

    @property
    def stopped(self) -> bool:
        """Whether it stopped so long ago that no further start is expected."""
        if len(self.missed) < _STOPPED_AFTER_MISSES:
            return False
        return self._now - self.missed[0] > timedelta(days=_STOPPED_AFTER_DAYS)

    @property
    def next_start(self) -> datetime | None:
        """Return when the next start is expected, if one is.

        A start that is due, and no later than some have been before, is expected now.
        """
        if self.schedule is None or self.stopped:
            return None
        return max(from_minutes(self.schedule.minutes_of(self._next_slot)), self._now)

    @cached_property
    def _next_slot(self) -> int:
        era = self.eras[-1]
        latest = max(to_minutes(time) - era.schedule.minutes_of(slot) for slot, time in era.kept.items())
        grace = min(max(latest, 0) + _GRACE_MINUTES, era.schedule.reach)
        return max(era.schedule.slot(to_minutes(self._now) - grace), max(era.kept)) + 1

    def _era_at(self, time: datetime) -> Era | None:
        index = bisect_right(self.eras, time, key=lambda era: era.since)
        return self.eras[index - 1] if index else None

    def _latest_scheduled(self, time: datetime) -> datetime | None:
        """Return the latest scheduled start up to `time`: its real time, or its due time if missed."""
        if (era := self._era_at(time)) is None:
            return None
        slot = era.schedule.slot(to_minutes(time) + era.schedule.reach)
        starts = (era.kept.get(s) or from_minutes(era.schedule.minutes_of(s)) for s in (slot, slot - 1))
        return next((start for start in starts if start <= time), era.since)


def _went_wrong(run: Execution | None) -> bool:
    return run is not None and run.status not in (Status.SUCCESS, Status.SKIPPED)


class Schedules:
    """Every timetable of a catalog. Each is worked out once, when first asked for."""

    def __init__(
        self, catalog: Catalog, restart_window_hours: float, stated: Mapping[int, StatedBatch] | None = None
    ) -> None:
        self._stated = stated or {}
        self._catalog, self.restart_window_hours = catalog, restart_window_hours
        self._timetables: dict[int, Timetable] = {}
        self._cycle_starts: dict[int, datetime | None] = {}

    @property
    def package_ids(self) -> list[int]:
        """Return the packages that have run at top level."""
        return sorted(self._catalog.top_runs)

    def of(self, package_id: int) -> Timetable:
        if package_id not in self._timetables:
            runs = self._catalog.top_runs.get(package_id, ())
            self._timetables[package_id] = Timetable(
                runs, self._catalog.now, self.restart_window_hours, self._stated.get(package_id)
            )
        return self._timetables[package_id]

    def cycle_start(self, run: Execution) -> datetime | None:
        """Return `Timetable.cycle_start` at the start of the top-level run that holds this run."""
        top = self._catalog.top_run(run)
        if top.id not in self._cycle_starts:
            self._cycle_starts[top.id] = self.of(top.package_id).cycle_start(top.start) if top.start else None
        return self._cycle_starts[top.id]
