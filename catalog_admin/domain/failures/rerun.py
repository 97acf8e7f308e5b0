"""What each package will do if its batch is started at a given time."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from enum import StrEnum

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.rows import Execution, NextLoad, Package
from catalog_admin.domain.catalog.times import is_within
from catalog_admin.domain.failures.attempts import attempts_of, members_of
from catalog_admin.domain.start import LOADING, Start, decide, expires_at

_MARGIN = 2  # A flag that expires within this many times the expected length may go either way.
_UNKNOWN_LENGTH = 3600.0  # seconds


class Will(StrEnum):
    """The most harmful first. The values are the `will` of `rerun-plan`."""

    REPEAT = "repeat"
    ABORT = "abort"
    RETRY = "retry"
    LOAD = "load"
    SKIP = "skip"
    DISABLED = "disabled"


WORKING = (Will.REPEAT, Will.RETRY, Will.LOAD)
_NOT_LOADING = {
    Start.SKIP: Will.SKIP,
    Start.ABORT: Will.ABORT,
    Start.FAIL: Will.ABORT,
    Start.DISABLED: Will.DISABLED,
}


@dataclass(frozen=True)
class RerunTimes:
    seconds: float | None
    starts: Mapping[int, float]  # by package, in seconds after the start of the batch


# Given the packages that will do their work.
Estimator = Callable[[Collection[int]], RerunTimes]


@dataclass(frozen=True)
class PlannedStart:
    package: Package
    will: Will
    decided_by: Package  # itself, or a batch above it that will not start it
    reached: bool  # in the batch's latest run
    is_done: bool  # it has loaded for this cycle already
    close_call: bool  # its flag expires about when it is due to start

    @property
    def stays_missing(self) -> bool:
        return self.will in (Will.SKIP, Will.ABORT) and not self.is_done


@dataclass(frozen=True)
class RerunPlan:
    batch: Package
    at: datetime
    latest: Execution
    starts: Sequence[PlannedStart]  # of the packages that are no batch
    expected_seconds: float | None

    def that(self, *wills: Will) -> list[Package]:
        return [start.package for start in self.starts if start.will in wills]

    @property
    def missing(self) -> list[PlannedStart]:
        return [start for start in self.starts if start.stays_missing]

    @property
    def owed(self) -> list[Package]:
        """The enabled packages that have not loaded for this cycle."""
        return [start.package for start in self.starts if not start.is_done and start.will != Will.DISABLED]


def plan_rerun(
    analysis: Analysis, batch: Package, at: datetime, estimate: Estimator, cleared: Collection[int] = ()
) -> RerunPlan:
    """Return the plan for a batch that has run before, supposing that the flags of `cleared` are gone."""
    planner = _Planner(analysis, batch, at, cleared)
    # A flag can expire while the rerun is on its way, so decide again at each package's own start.
    times = RerunTimes(None, {})
    for _ in range(2):
        times = estimate({start.package.id for start in planner.starts(times) if start.will in WORKING})
    return RerunPlan(batch, at, planner.attempts[-1], planner.starts(times), times.seconds)


class _Planner:
    def __init__(self, analysis: Analysis, batch: Package, at: datetime, cleared: Collection[int]) -> None:
        self.analysis, self.catalog, self.at, self.cleared = analysis, analysis.catalog, at, cleared
        self.attempts = attempts_of(analysis, batch)
        latest = self.attempts[-1]
        self.cycle = analysis.schedules.of(batch.id).cycle_start(at)
        self.parents = members_of(analysis, batch, self.cycle)
        self.reached = {row.package_id for row in (latest, *self.catalog.descendants(latest))}

    def starts(self, times: RerunTimes) -> list[PlannedStart]:
        seconds = _UNKNOWN_LENGTH if times.seconds is None else times.seconds
        found: dict[int, PlannedStart] = {}
        for id, parent_id in self.parents.items():
            package, above = self.catalog.packages[id], None if parent_id is None else found[parent_id]
            start = self._decide(package, times.starts.get(id, 0))
            is_done, close_call = self._is_done(id), self._expires_within(id, _MARGIN * seconds)
            decided_by = package
            if above and above.will not in WORKING and package.enabled:
                will, decided_by = above.will, above.decided_by
            elif start not in LOADING:
                will = _NOT_LOADING[start]
            elif is_done:
                will = Will.REPEAT
            else:
                will = Will.RETRY if start == Start.RETRY else Will.LOAD
            close_call = close_call or bool(above and above.close_call)
            found[id] = PlannedStart(package, will, decided_by, id in self.reached, is_done, close_call)
        batches = set(self.parents.values())
        return [start for id, start in found.items() if id not in batches]

    def _decide(self, package: Package, after_seconds: float) -> Start:
        runs, settings = self.catalog.runs_of(package.id), self.catalog.settings
        if package.id in self.cleared:
            runs = [*runs[:-1], replace(runs[-1], next_load=NextLoad.PROCESS)]
        time = self.at + min(timedelta(seconds=after_seconds), datetime.max - self.at)
        return decide(package, runs, time, settings.expiry_hours, settings.retry_limit)

    def _expires_within(self, package_id: int, seconds: float) -> bool:
        flag = self.catalog.latest(package_id)
        if flag is None or not flag.carries_flag or package_id in self.cleared:
            return False
        end = expires_at(flag, self.catalog.settings.expiry_hours)
        return end is not None and 0 <= (end - self.at).total_seconds() <= seconds

    def _is_done(self, package_id: int) -> bool:
        """Whether it has loaded in this cycle, or else in the attempts that a rerun would finish."""
        history = self.analysis.history
        if (load := history.last_load(package_id)) is None:
            return False
        if self.cycle:
            cycle = self.analysis.schedules.cycle_start(load) or history.time_of(load)
            return cycle is not None and cycle >= self.cycle
        days = self.analysis.preferences.restart_window_hours / 24
        is_current = not self.attempts[-1].succeeded or is_within(history.time_of(load), self.at, days)
        return is_current and load.id >= self.attempts[0].id
