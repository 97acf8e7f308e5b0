"""How far an open run has come, and when it should finish."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from math import exp, log
from random import Random
from statistics import median, stdev

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.rows import Execution, Package, Status
from catalog_admin.domain.runs.result import RunResult
from catalog_admin.domain.start import StartAction, decide
from catalog_admin.domain.timing.deadline import due_time
from catalog_admin.domain.timing.lanes import play
from catalog_admin.domain.timing.pace import RunPace, Variation, pace_of
from catalog_admin.domain.timing.workload import (
    MeasuredRun,
    Workload,
    has_true_duration,
    leaf_runs,
    measured_runs,
)

RUNS_NEEDED = 3
_MOST_DRAWS, _FEWEST_DRAWS, _PACKAGES_DRAWN = 80, 10, 20_000
_RANGE_DEVIATIONS = 2
_WIDEST_SPREAD = 2.0  # of a logarithm: wilder histories still give times that a calendar holds
_NEARLY_DONE, _OVERRUN = 0.03, 0.3  # what is left of a late package: of its expected time, and of the excess


@dataclass(frozen=True, slots=True)
class Pending:
    """A package that is running or still to come."""

    package: Package
    run: Execution | None  # None until it starts
    usual_seconds: float | None
    will_skip: bool = False  # or is disabled, or will be refused
    start: datetime | None = None  # expected, unless it is running
    end: datetime | None = None


@dataclass(frozen=True, slots=True)
class FinishEstimate:
    expected: datetime
    earliest: datetime
    latest: datetime
    pace: float


@dataclass(frozen=True, eq=False)
class RunProgress:
    run: Execution
    batch: Package
    now: datetime
    stuck: bool
    done: int
    total: int | None  # None until the batch has had a full run
    failed: Sequence[Package]
    running: Sequence[Pending]
    to_come: Sequence[Pending]
    due: datetime | None  # by its deadline
    finish: FinishEstimate | None = None  # None if it is stuck, or there is too little history

    @property
    def is_late(self) -> bool:
        """Whether it is expected to miss its deadline, or has missed it."""
        return self.due is not None and (self.finish.expected if self.finish else self.now) > self.due

    @property
    def may_be_late(self) -> bool:
        return self.due is not None and (self.finish.latest if self.finish else self.now) > self.due


def open_runs(analysis: Analysis) -> list[Execution]:
    """Return the open top-level runs, newest first."""
    return [run for run in reversed(analysis.catalog.unusual_runs) if run.is_open and run.parent_id is None]


def live_progress(analysis: Analysis) -> list[RunProgress]:
    """Return the progress of each open top-level run that is not stuck."""
    return [progress_of(analysis, run) for run in open_runs(analysis) if analysis.history.is_live(run)]


def progress_of(analysis: Analysis, run: Execution) -> RunProgress:
    """Return how far an open run has come, with a forecast if its batch has enough full runs."""
    catalog = analysis.catalog
    past = measured_runs(analysis, run.package_id, run.id)
    workload = Workload(catalog, _likest(past, run), past) if past else None
    started = {row.package_id: row for row in sorted(leaf_runs(catalog, run), key=lambda row: row.id)}
    running = [
        Pending(
            catalog.package_of(row),
            row,
            _usual(analysis, row.package_id, run if row in catalog.absurd or not row.start else row),
            row.status == Status.SKIPPED,
            row.start,
        )
        for row in started.values()
        if row.is_open
    ]
    to_come = _to_come(analysis, run, workload) if workload else []
    found = RunProgress(
        run=run,
        batch=catalog.package_of(run),
        now=catalog.now,
        stuck=not analysis.history.is_live(run),
        done=len(started) - len(running),
        total=len(started) + len(to_come) if workload else None,
        failed=[catalog.package_of(row) for row in started.values() if row.status == Status.FAILED],
        running=running,
        to_come=to_come,
        due=due_time(analysis, run),
    )
    if workload is None or found.stuck or len(past) < RUNS_NEEDED or run.start is None:
        return found
    return _Remainder(analysis, found, workload).forecast()


def _usual(analysis: Analysis, package_id: int, as_of: Execution) -> float | None:
    return analysis.history.durations.usual_seconds(package_id, as_of.start)


def _likest(past: Sequence[MeasuredRun], run: Execution) -> MeasuredRun:
    """Return the latest run, or the latest on the same weekday if the packages differ by weekday."""
    weekday = run.start and run.start.weekday()
    alike = [other for other in past if other.run.start and other.run.start.weekday() == weekday][:2]
    if len(alike) < 2 or not alike[0].package_ids == alike[1].package_ids != past[0].package_ids:
        return past[0]
    # The latest set of packages is a new build, unless it was seen before that weekday's run too.
    comes_round = any(o.run.id < alike[0].run.id and o.package_ids == past[0].package_ids for o in past)
    return alike[0] if comes_round else past[0]


def _to_come(analysis: Analysis, run: Execution, workload: Workload) -> list[Pending]:
    catalog, settings = analysis.catalog, analysis.catalog.settings
    started = {row.package_id: row for row in (run, *catalog.descendants(run))}

    def does_no_work(package: Package) -> bool:
        if row := started.get(package.id):
            return row.status == Status.SKIPPED
        runs = catalog.runs_of(package.id)
        start = decide(package, runs, catalog.now, settings.expiry_hours, settings.retry_limit)
        if start == StartAction.SKIP:
            return not analysis.history.ignores_flags(run)
        return start == StartAction.DISABLED or (
            start == StartAction.ABORT and not analysis.history.contradiction_of(run)
        )

    found = {}
    for at in workload.start_order:
        path = [catalog.package_of(row) for row in workload.path(at)]
        package, passed = path[0], any(p.id in started and not started[p.id].is_open for p in path)
        if package.id not in started and not passed:
            skips = run.status == Status.SKIPPED or any(map(does_no_work, path))
            found[package.id] = Pending(package, None, _usual(analysis, package.id, run), skips)
    return list(found.values())


class _Remainder:
    """What is left of a run, played through the batch's lanes in the orders that have always held."""

    def __init__(self, analysis: Analysis, progress: RunProgress, workload: Workload) -> None:
        self._analysis, self._progress, self._workload = analysis, progress, workload
        number = {id: at for at, id in enumerate(workload.package_ids)}
        new = [step.package.id for step in progress.running if step.package.id not in number]
        number |= {id: at for at, id in enumerate(new, len(workload.loads))}
        self._after = [*workload.held, *(0 for _ in new)]
        self._running = {number[step.package.id]: step for step in progress.running}
        self._to_come = {number[step.package.id]: step for step in progress.to_come}
        self._steps = self._running | self._to_come
        self._usual = {at: self._usual_seconds(at, step) for at, step in self._steps.items()}
        self._lanes = max(workload.lanes, len(self._running))

    def forecast(self) -> RunProgress:
        progress, variation = self._progress, Variation(self._workload.evidence)
        pace = self._pace(variation)
        spreads = {at: min(variation.of(s.package.id), _WIDEST_SPREAD) for at, s in self._steps.items()}
        random, lengths = Random(0), []  # seeded, so that the same catalog gives the same answer
        for _ in range(min(max(_PACKAGES_DRAWN // len(self._after), _FEWEST_DRAWS), _MOST_DRAWS)):
            factor = pace.factor * random.lognormvariate(0, min(pace.doubt, _WIDEST_SPREAD))
            factors = {at: factor * random.lognormvariate(0, spread) for at, spread in spreads.items()}
            overhead = random.lognormvariate(0, min(variation.of_overhead, _WIDEST_SPREAD))
            lengths.append(
                log(max(*self._play(factors, overhead)[1], 0) + overhead * self._workload.closing_seconds + 1)
            )
        middle, reach = median(lengths), _RANGE_DEVIATIONS * min(stdev(lengths), _WIDEST_SPREAD)
        earliest, expected, latest = (self._time(exp(middle + side * reach)) for side in (-1, 0, 1))
        seconds, ends = self._play(dict.fromkeys(self._steps, pace.factor))
        return replace(
            progress,
            running=[replace(step, end=self._time(ends[at])) for at, step in self._running.items()],
            to_come=[
                replace(step, start=self._time(ends[at] - seconds[at]), end=self._time(ends[at]))
                for at, step in self._to_come.items()
            ],
            # After a failure the engine may start nothing more.
            finish=FinishEstimate(
                expected, progress.now if progress.failed else earliest, latest, pace.factor
            ),
        )

    def _time(self, seconds: float) -> datetime:
        now = self._progress.now
        return now + min(timedelta(seconds=round(seconds)), datetime.max - now)

    def _usual_seconds(self, at: int, step: Pending) -> float:
        if step.will_skip:
            return 0
        if step.usual_seconds is not None:
            return step.usual_seconds
        return self._workload.seconds[at] if at < len(self._workload.seconds) else self._elapsed(step)

    def _elapsed(self, step: Pending) -> float:
        catalog = self._analysis.catalog
        return catalog.hours_since(catalog.absurd.start_of(step.run)) * 3600 if step.run else 0

    def _pace(self, variation: Variation) -> RunPace:
        analysis, run = self._analysis, self._progress.run
        known = set(self._workload.package_ids)
        ended = [
            (row.seconds or 0, _usual(analysis, row.package_id, run) or 0)
            for row in leaf_runs(analysis.catalog, run)
            if row.package_id in known
            and has_true_duration(analysis, row)
            and analysis.history.result(row) == RunResult.SUCCESS
        ]
        running = [(self._elapsed(step), step.usual_seconds or 0) for step in self._running.values()]
        return pace_of(ended, running, variation)

    def _play(self, factors: dict[int, float], overhead: float = 1) -> tuple[list[float], list[float]]:
        """Return the seconds that each package still needs at these paces, and when it ends."""
        seconds = [0.0] * len(self._after)
        for at in self._to_come:
            seconds[at] = overhead * self._workload.waits[at] + self._usual[at] * factors[at]
        for at, step in self._running.items():
            whole, elapsed = self._usual[at] * factors[at], self._elapsed(step)
            seconds[at] = max(whole - elapsed, _NEARLY_DONE * whole, _OVERRUN * (elapsed - whole))
        return seconds, play(seconds, self._after, list(self._to_come), self._lanes, self._running)
