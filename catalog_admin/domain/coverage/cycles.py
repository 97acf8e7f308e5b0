"""A batch's cycles in a range of dates, and which cycle a run belongs to."""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import cached_property, partial
from itertools import pairwise
from operator import attrgetter
from typing import Any

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Execution, Package, Status
from catalog_admin.domain.catalog.run_lists import starts_of
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.schedule.timetable import Cycle, Timetable
from catalog_admin.errors import UsageError

DEFAULT_DAYS = 90


@dataclass(frozen=True)
class DateRange:
    """Both days are included."""

    first: date
    last: date

    def __post_init__(self) -> None:
        if self.last < self.first:
            raise UsageError(
                f"The range ends on {self.last}, before it starts on {self.first}.",
                "Put the earlier date first.",
            )

    def __contains__(self, moment: datetime) -> bool:
        return self.first <= moment.date() <= self.last


def date_range(now: datetime, first: date | None = None, last: date | None = None) -> DateRange:
    """Return the range between two days. By default it ends today, and is `DEFAULT_DAYS` long."""
    if first and first > now.date():
        raise UsageError(f"{first} is still to come.", f"The catalog's last day is {now.date()}.")
    last = min(last or date.max, now.date())
    return DateRange(first or date.fromordinal(max(last.toordinal() - DEFAULT_DAYS + 1, 1)), last)


def held_from(catalog: Catalog) -> datetime | None:
    """Return the time from which every row is held, or None if the whole history is."""
    first_id = max(catalog.gaps.period_from_id, catalog.gaps.copied_from_id)
    if not first_id:
        return None
    runs = catalog.executions
    at = bisect_right(runs, first_id - 1, key=attrgetter("id"))
    starts = (catalog.absurd.start_of(runs[index]) for index in range(at, len(runs)))
    return next(filter(None, starts), catalog.now)


class RunsByCycle:
    """One package's runs, to be looked up by cycle. `numbers` gives the cycle of each."""

    def __init__(self, runs: Sequence[Execution], numbers: list[int]) -> None:
        ordered, places = sorted(numbers), range(len(numbers))
        self._runs, self._numbers = runs, array("I", ordered)
        self._places = places if ordered == numbers else array("I", sorted(places, key=numbers.__getitem__))

    def __getitem__(self, number: int) -> list[Execution]:
        places = self._places[bisect_left(self._numbers, number) : bisect_right(self._numbers, number)]
        return [self._runs[at] for at in places]


class BatchCycles:
    """The cycles of one top-level package. Where no schedule is known, a run and its reruns make one.

    A cycle is known by its number in `cycles`, which starts at 1: 0 stands for any earlier time.
    """

    def __init__(self, analysis: Analysis, batch: Package, dates: DateRange) -> None:
        self.batch, self._catalog = batch, analysis.catalog
        self.timetable = analysis.schedules.of(batch.id)
        self._restart_window = timedelta(hours=analysis.preferences.restart_window_hours)
        first = datetime.combine(dates.first, time.min)
        last = min(datetime.combine(dates.last, time.max), self._catalog.now)
        held = held_from(self._catalog) or datetime.min
        self.cycles: dict[int, Cycle] = {}
        self._bounds: list[datetime] = []
        found = [*self._unscheduled(), *_with_next(self.timetable, first, last)]
        for cycle, following in zip(found, [*found[1:], None], strict=False):
            self._bounds.append(min(cycle.start, cycle.started or cycle.start))
            if first <= cycle.start <= last and (cycle.started or cycle.start) >= held:
                self.cycles[len(self._bounds)] = cycle
            if following is None or cycle.end < following.start:  # such as before a day off
                self._bounds.append(cycle.end)
        self._runs: dict[int, RunsByCycle] = {}

    def number_at(self, moment: datetime) -> int:
        return bisect_right(self._bounds, moment)

    def numbers_of(self, runs: Sequence[Execution]) -> list[int]:
        """Return the cycle in which each run started."""
        starts: Sequence[Any] = starts_of(runs)
        if self._catalog.absurd.starts or not all(starts):
            starts = list(map(self._time_of, runs))
        return list(map(partial(bisect_right, self._bounds), starts))

    def by_cycle(self, package_id: int) -> RunsByCycle:
        runs = self._catalog.runs_of(package_id)
        return RunsByCycle(runs, self.numbers_of(runs))

    def runs_in(self, number: int, batch_id: int) -> Sequence[Execution]:
        """Return the runs, in one cycle, of this batch or of a batch inside it."""
        if batch_id not in self._runs:
            self._runs[batch_id] = self.by_cycle(batch_id)
        return self._runs[batch_id][number]

    @cached_property
    def by_day(self) -> Mapping[date, Sequence[int]]:
        return grouped(self.cycles, lambda number: self.cycles[number].start.date())

    def _time_of(self, run: Execution) -> datetime:
        """Return a run's start. Where that is missing or absurd, its end or its batch's start stands in."""
        absurd = self._catalog.absurd
        time = absurd.start_of(run) or absurd.last_time_of(run)
        return time or absurd.start_of(self._catalog.top_run(run)) or datetime.min

    def _unscheduled(self) -> Iterator[Cycle]:
        """Yield a cycle for each run, other than a rerun, from before the first known schedule."""
        until = datetime.max
        if self.timetable.eras:
            era = self.timetable.eras[0]
            until = era.schedule.time_of(era.first_slot)
        kept = self.timetable.eras[0].kept(self.timetable.eras[0].first_slot) if self.timetable.eras else None
        starts = sorted({s for s in self._fresh_starts(self.timetable.runs) if s < min(until, kept or until)})
        for start, end in pairwise([*starts, None]):
            assert start is not None
            yield Cycle(start, end or min(until, start + self._restart_window), start)

    def _fresh_starts(self, runs: Iterable[Execution]) -> Iterator[datetime]:
        last = None
        for run in runs:
            start = self._catalog.absurd.start_of(run)
            if start is None or self.timetable.is_rerun(run):
                continue
            was_refused = run.status == Status.ABORTED and not self._catalog.has_children(run)
            if not (was_refused and last and start - last <= self._restart_window):
                yield (last := start)


def _with_next(timetable: Timetable, first: datetime, last: datetime) -> list[Cycle]:
    """Return the scheduled cycles and the one after, whose start can come early and so end the last."""
    cycles = timetable.cycles(first, last)
    return [*cycles, *timetable.cycles(cycles[-1].end, cycles[-1].end)] if cycles else []


def is_same_cycle(stored: datetime, cycle: Cycle) -> bool:
    """Whether a stored start names this cycle. An inferred schedule shifts a little as runs are added."""
    return abs(stored - cycle.start) <= min((cycle.end - cycle.start) / 4, timedelta(hours=2))
