"""A batch's finish times against its deadline, and where they are heading."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from functools import cached_property
from statistics import median

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.rows import Execution, Package
from catalog_admin.domain.timing.trend import median_slope, rise_score
from catalog_admin.domain.timing.workload import has_true_duration

WARNING_DAYS = 31
TREND_RUNS, TREND_RUNS_NEEDED = 60, 8
_LATEST_RUNS = 5
_RISING_SCORE = 3
_STILL_RISING = 0.25  # of the whole slope, which the later half must keep: one past step is no trend
_DAY = timedelta(days=1)


@dataclass(frozen=True, slots=True)
class PastFinish:
    run: Execution
    began: datetime  # the start of the cycle that it served
    end: datetime
    due: datetime | None
    is_regular: bool  # a full run that was no rerun and no extra start, and so counts for the trend

    @property
    def late_seconds(self) -> float | None:
        """How long after the deadline it ended. Negative if it was in time."""
        return (self.end - self.due).total_seconds() if self.due else None

    @property
    def is_late(self) -> bool:
        return self.due is not None and self.end > self.due

    @property
    def clock_seconds(self) -> float:
        """The end, in seconds from the midnight before its deadline, or else the one nearest its start."""
        day = (self.due or self.began + _DAY / 2).date()
        return (self.end - datetime.combine(day, time())).total_seconds()


@dataclass(frozen=True, slots=True)
class FinishTrend:
    at: datetime  # the latest regular finish
    clock_seconds: float  # where the trend stands then
    seconds_a_day: float  # 0 unless the finish is getting later
    since: datetime

    def clock_seconds_at(self, time: datetime) -> float:
        return self.clock_seconds + self.seconds_a_day * ((time - self.at) / _DAY)


@dataclass(frozen=True, eq=False)
class FinishHistory:
    batch: Package
    now: datetime
    deadline: time | None
    finishes: Sequence[PastFinish]  # of its successful runs, oldest first

    def worked_out(self) -> "FinishHistory":
        """Work out the trend, so that a worker thread pays for it. Returns itself."""
        _ = self.trend
        return self

    @cached_property
    def regular(self) -> list[PastFinish]:
        return [finish for finish in self.finishes if finish.is_regular][-TREND_RUNS:]

    @property
    def deadline_seconds(self) -> float | None:
        deadline = self.deadline
        return None if deadline is None else deadline.hour * 3600 + deadline.minute * 60 + deadline.second

    @cached_property
    def trend(self) -> FinishTrend | None:
        """None where there is too little history."""
        if len(self.regular) < TREND_RUNS_NEEDED:
            return None
        last = self.regular[-1].began
        points = [((finish.began - last) / _DAY, finish.clock_seconds) for finish in self.regular]
        slope = median_slope(points)
        later_slope = median_slope(points[len(points) // 2 :])
        if rise_score([y for _, y in points]) < _RISING_SCORE or later_slope < _STILL_RISING * slope:
            slope = 0
        level = median(y - slope * x for x, y in points[-3 * _LATEST_RUNS :])
        return FinishTrend(self.regular[-1].end, level, max(slope, 0), self.regular[0].end)

    @property
    def is_usually_late(self) -> bool:
        """Whether most of the last five regular runs missed the deadline."""
        return sum(finish.is_late for finish in self.regular[-_LATEST_RUNS:]) > _LATEST_RUNS / 2

    @property
    def crossing(self) -> datetime | None:
        """When the trend reaches the deadline, if it does so within a year."""
        trend, limit = self.trend, self.deadline_seconds
        if trend is None or limit is None or not trend.seconds_a_day:
            return None
        days = max((limit - trend.clock_seconds) / trend.seconds_a_day, 0)
        return max(trend.at + days * _DAY, self.now) if days <= 365 else None

    @property
    def is_at_risk(self) -> bool:
        """Whether it misses the deadline as a rule, or will within a month."""
        crossing = self.crossing
        return self.is_usually_late or (crossing is not None and crossing - self.now <= WARNING_DAYS * _DAY)


def due_time(analysis: Analysis, run: Execution) -> datetime | None:
    """Return by when a run must finish: the first time of its batch's deadline after its cycle began."""
    deadline, began = analysis.schedules.of(run.package_id).stated.deadline, _began(analysis, run)
    if deadline is None or began is None:
        return None
    due = datetime.combine(began.date(), deadline)
    return due if due > began else due + _DAY


def _began(analysis: Analysis, run: Execution) -> datetime | None:
    """Return the start of the cycle whose load the run owes, or its own start if it owes none."""
    if run.start is None or run.id in analysis.catalog.absurd.starts:
        return None
    timetable = analysis.schedules.of(run.package_id)
    while timetable.is_rerun(run) and (failed := analysis.catalog.previous(run)) and failed.start:
        run = failed
    cycle, before = analysis.schedules.cycle_start(run), analysis.catalog.previous(run)
    if cycle is None or run.start is None or (before and before.start and before.start >= cycle):
        return run.start
    return min(cycle, run.start)


def finish_history(analysis: Analysis, batch_id: int) -> FinishHistory:
    """Return when each successful top-level run of a batch ended."""
    timetable, finishes = analysis.schedules.of(batch_id), []
    for run in analysis.batch_runs.runs(batch_id):
        began = _began(analysis, run)
        if began and run.end and run.succeeded and has_true_duration(analysis, run):
            planned = timetable.is_scheduled(run) if timetable.schedule else not timetable.is_rerun(run)
            is_regular = planned and analysis.history.is_full_run(run)
            finishes.append(PastFinish(run, began, run.end, due_time(analysis, run), is_regular))
    catalog = analysis.catalog
    return FinishHistory(catalog.packages[batch_id], catalog.now, timetable.stated.deadline, finishes)
