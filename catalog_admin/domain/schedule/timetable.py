"""Each batch's starts against its schedule: which were scheduled, which were reruns, and when the next is."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property, partial
from itertools import count as count_from
from itertools import islice, pairwise
from operator import attrgetter

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.likely_start import likely_start
from catalog_admin.domain.catalog.rows import Execution, Status
from catalog_admin.domain.catalog.settings import USE_UTC
from catalog_admin.domain.catalog.times import hours_between, is_within
from catalog_admin.domain.schedule.eras import BatchStart, Era, inferred_eras, with_stated
from catalog_admin.domain.schedule.pattern import DAY, Schedule, Shifts, to_minutes
from catalog_admin.domain.schedule.stated import StatedBatch
from catalog_admin.domain.schedule.summer_time import HOUR, SummerTime
from catalog_admin.domain.wording import count, moment
from catalog_admin.errors import AdminError

CYCLE_HOURS = 4  # On a more frequent schedule, the next run is in effect the restart.
SCHEDULE_DAYS = 800  # of top-level runs, from which a schedule is inferred
_ENOUGH_STARTS = 8
_MOST_MISSED = 100
_STOPPED_AFTER_MISSES, _STOPPED_AFTER_DAYS = 3, 14
_GRACE_MINUTES = 5
_END_OF_TIME = to_minutes(datetime(9999, 1, 1))


@dataclass(frozen=True, slots=True)
class Cycle:
    """The time from one scheduled start of a batch to the next."""

    start: datetime  # as scheduled
    end: datetime  # the next scheduled start
    started: datetime | None  # the real start that kept it, which can be a little before `start`


class Timetable:
    """One package's top-level runs, matched to its stated schedule or to those inferred from them."""

    def __init__(
        self,
        runs: Sequence[Execution],
        now: datetime,
        restart_window_hours: float,
        stated: StatedBatch | None = None,
        *,
        start_of: Callable[[Execution], datetime | None] = attrgetter("start"),
        is_utc: bool = False,
    ) -> None:
        self.runs, self.stated = runs, stated or StatedBatch()
        self._now, self._restart_window_hours = now, restart_window_hours
        self._before = {run.id: before for before, run in pairwise(runs)}
        sound = sorted(
            BatchStart(start, run.id, _went_wrong(self._before.get(run.id)))
            for run in runs
            if (start := start_of(run)) and start - now <= timedelta(days=1)
        )
        self._last_start = sound[-1].time if sound else None
        self._starts = [start for start in sound if is_within(start.time, now, SCHEDULE_DAYS)]
        self._summer_time = SummerTime([to_minutes(start.time) for start in self._starts], now, is_utc)
        shifts = self._summer_time.shifts
        shifts = shifts.less(shifts.at(to_minutes(now)))  # so that the words give today's times
        self.eras = self._inferred = inferred_eras(self._starts, shifts)
        try:
            schedule, self._is_damaged = self.stated.schedule(), False
        except AdminError:  # The stored file was edited by hand.
            schedule, self._is_damaged = None, True
        self.is_stated = schedule is not None
        if schedule:
            since = self._last_start or self.stated.scheduled_at or now
            self.eras = with_stated(self._inferred, schedule, self._starts, shifts, since)

    @property
    def schedule(self) -> Schedule | None:
        """Return the current schedule, if there is one."""
        return self.eras[-1].schedule if self.eras else None

    @property
    def words(self) -> str:
        """Return the schedule in words, labelled if the user stated it."""
        if self.is_retired:
            return "Retired (stated)"
        if self.schedule and self.is_stated:
            return f"{self.schedule.words} (stated)"
        if self._is_damaged:
            return f"{self.inferred_words} (the stated schedule is not valid)"
        return self.inferred_words

    @property
    def inferred_words(self) -> str:
        """Return what the history alone shows."""
        if not self._inferred:
            starts = count(len(self._starts), "start")
            if len(self._starts) < _ENOUGH_STARTS:
                return f"Too little history to tell a schedule ({starts})"
            return f"No pattern in its {starts}"
        era = self._inferred[-1]
        if self.stopped:
            return f"{era.schedule.words}, until {self._starts[-1].time.date()}"
        return era.schedule.words + (f", since {era.since.date()}" if len(self._inferred) > 1 else "")

    @property
    def missed_words(self) -> str:
        """Return how many starts were missed and since when, or nothing."""
        if not self.missed:
            return ""
        starts = count(len(self.missed), "start") + (" or more" if len(self.missed) == _MOST_MISSED else "")
        return f"{starts}, from {moment(self.missed[0])}"

    @property
    def retirement_words(self) -> str:
        """Return what became of the statement that it is retired, or nothing if there is none."""
        if self.stated.retired_at is None:
            return ""
        stated = f"Stated on {self.stated.retired_at.date()}"
        return stated if self.is_retired else f"{stated}, but it has started since and is checked again"

    def is_scheduled(self, run: Execution) -> bool:
        return run.id in self._scheduled

    def schedule_of(self, run: Execution) -> Schedule | None:
        """Return the schedule that started the run, if one did, with the times of that season."""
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

    def cycles(self, first: datetime, last: datetime) -> list[Cycle]:
        """Return the cycles scheduled to start from `first` to `last`, whether or not anything started.

        There are none on days off, before the first known schedule, or after a retired batch's last start.
        """
        found = []
        times = ((era.schedule.time_of(slot), era.kept(slot)) for era, slot in self._boundaries(first))
        for (start, started), (end, _) in pairwise(times):
            if start > last or (self.is_retired and (started or start) > (self._last_start or datetime.min)):
                break
            if start >= first and start.date() not in self.stated.days_off:
                found.append(Cycle(start, end, started))
        return found

    def starts_after(self, time: datetime) -> Iterator[datetime]:
        """Yield the starts still to come that are scheduled after `time`. Take only as many as you need."""
        if self.schedule and not self.stopped and not self.is_retired:
            first = max(self.schedule.slot(to_minutes(time)) + 1, self._next_slot)
            yield from map(self.schedule.time_of, self._working_slots(first))

    @cached_property
    def missed(self) -> list[datetime]:
        """Return the scheduled times that have passed since the last start."""
        return list(islice((time for time, excused in self._passed() if not excused), _MOST_MISSED))

    @property
    def lost_to_clock_change(self) -> list[datetime]:
        """Return the times since the last start that are not `missed` only because clocks changed then."""
        return [time for time, excused in islice(self._passed(), _MOST_MISSED) if excused]

    @property
    def is_retired(self) -> bool:
        """Whether the user has stated that it is retired, and it has not started since."""
        since = self.stated.retired_at
        return since is not None and not (self._last_start and self._last_start > since)

    @property
    def retiring_time(self) -> datetime:
        """Return the `retired_at` that retires it now, also where its last start is ahead of the clock."""
        return max(self._now, self._last_start or self._now)

    @property
    def stopped(self) -> bool:
        """Whether an inferred schedule was given up so long ago that no further start is expected."""
        if self.is_stated or len(self.missed) < _STOPPED_AFTER_MISSES:
            return False
        return self._now - self.missed[0] > timedelta(days=_STOPPED_AFTER_DAYS)

    @property
    def next_start(self) -> datetime | None:
        """Return when the next start is expected, if one is.

        A start that is due, and no later than some have been before, is expected now.
        """
        coming = next(self.starts_after(datetime.min), None)
        return coming and max(coming, self._now)

    @cached_property
    def _scheduled(self) -> dict[int, Schedule]:
        found: dict[int, Schedule] = {}
        for era in self.eras:
            shifts = era.schedule.shifts
            seasons = {ahead: era.schedule.shifted(Shifts((), (ahead,))) for ahead in set(shifts.ahead)}
            found |= {s.run_id: seasons[shifts.at(to_minutes(s.time))] for s in era.starts.values()}
        return found

    @cached_property
    def _first_open_slot(self) -> int:
        """The first slot that is neither kept nor followed by a start."""
        era = self.eras[-1]
        last_start = era.schedule.slot(to_minutes(self._last_start or era.since))
        return max([last_start, *era.starts]) + 1

    @cached_property
    def _next_slot(self) -> int:
        """The first slot that is neither kept nor overdue."""
        era, now = self.eras[-1], to_minutes(self._now)
        schedule = era.schedule
        last_kept = max(era.starts, default=era.first_slot - 1)
        if schedule.slot(now - min(_GRACE_MINUTES, schedule.reach)) <= last_kept:  # Nothing is due yet.
            return last_kept + 1
        delays = (to_minutes(start.time) - schedule.minutes_of(slot) for slot, start in era.starts.items())
        grace = min(max([0, *delays]) + _GRACE_MINUTES, schedule.reach)
        slot = max(schedule.slot(now - grace), last_kept) + 1
        # Until a start shows whether a clock change has moved the schedule, it may be an hour later.
        delayed = max(schedule.slot(now - grace - HOUR) + 1, self._first_open_slot)
        since = schedule.minutes_of(last_kept)
        if delayed < slot and self._summer_time.may_delay(since, schedule.minutes_of(delayed)):
            return delayed
        return slot

    def _passed(self) -> Iterator[tuple[datetime, bool]]:
        """Yield each overdue time since the last start, and whether a clock change accounts for it."""
        schedule = self.schedule
        if schedule is None or self.is_retired:
            return
        for slot in self._working_slots(self._first_open_slot):
            if slot >= self._next_slot:
                return
            yield schedule.time_of(slot), self._may_be_dropped(schedule, slot)

    def _working_slots(self, first: int) -> Iterator[int]:
        """Yield the current schedule's slots from this one on, without those on days off."""
        schedule = self.eras[-1].schedule
        for slot in count_from(first):
            if schedule.minutes_of(slot) > _END_OF_TIME:
                return
            if schedule.time_of(slot).date() not in self.stated.days_off:
                yield slot

    def _may_be_dropped(self, schedule: Schedule, slot: int) -> bool:
        return self._summer_time.may_drop(schedule.minutes_of(slot), schedule.interval)

    def _boundaries(self, first: datetime) -> Iterator[tuple[Era, int]]:
        """Yield each slot at which a cycle ends and another can begin, from about `first` on."""
        for index, era in enumerate(self.eras):
            ends = self._ends[index]
            for slot in count_from(max(era.schedule.slot(to_minutes(first)), era.first_slot)):
                if era.schedule.minutes_of(slot) >= ends:
                    break
                if self._is_boundary(index, slot):
                    yield era, slot

    @cached_property
    def _ends(self) -> list[float]:
        """For each era, the first scheduled time of the next."""
        return [*(era.schedule.minutes_of(era.first_slot) for era in self.eras[1:]), _END_OF_TIME]

    def _is_boundary(self, era_index: int, slot: int) -> bool:
        """Whether the slot was kept, or ought to have been."""
        era = self.eras[era_index]
        schedule = era.schedule
        if slot in era.starts:
            return True
        if schedule.minutes_of(slot + 1) > self._ends[era_index]:  # The next schedule took its place.
            return False
        # A daily load that a clock change dropped still leaves a day without data.
        if schedule.interval < DAY and self._may_be_dropped(schedule, slot):
            return False
        return schedule.time_of(slot).date() not in self.stated.days_off

    def _era_index(self, time: datetime) -> int:
        return bisect_right(self.eras, time, key=lambda era: era.since) - 1

    def _era_at(self, time: datetime) -> Era | None:
        index = self._era_index(time)
        return self.eras[index] if index >= 0 else None

    def _latest_scheduled(self, time: datetime) -> datetime | None:
        """Return the latest scheduled start up to `time`: its real time, or its due time if missed."""
        for index in range(self._era_index(time), -1, -1):
            era = self.eras[index]
            latest = era.schedule.slot(min(to_minutes(time) + era.schedule.reach, self._ends[index]))
            for slot in range(latest, era.first_slot - 1, -1):
                start = era.kept(slot) or era.schedule.time_of(slot)
                if start <= time and self._is_boundary(index, slot):
                    return start
        return None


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
            catalog = self._catalog
            self._timetables[package_id] = Timetable(
                catalog.top_runs.get(package_id, ()),
                catalog.now,
                self.restart_window_hours,
                self._stated.get(package_id),
                start_of=partial(likely_start, catalog),
                is_utc=catalog.settings.is_on(USE_UTC),
            )
        return self._timetables[package_id]

    def cycle_start(self, run: Execution) -> datetime | None:
        """Return `Timetable.cycle_start` at the start of the top-level run that holds this run."""
        top = self._catalog.top_run(run)
        if top.id not in self._cycle_starts:
            start = likely_start(self._catalog, top)
            self._cycle_starts[top.id] = self.of(top.package_id).cycle_start(start) if start else None
        return self._cycle_starts[top.id]
