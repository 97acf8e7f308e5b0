"""One package in each cycle of its batch: whether it loaded, loaded again, or did not and why."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import timedelta
from enum import StrEnum
from functools import cached_property

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.rows import Execution, Package, Status
from catalog_admin.domain.coverage.cycles import BatchCycles, RunsByCycle
from catalog_admin.domain.history.result import Result
from catalog_admin.domain.schedule.timetable import Cycle


class CellState(StrEnum):
    """The worst first. Those before `REPEATED` are the causes of a missing load."""

    SKIPPED = "skipped"
    FAILED = "failed"
    ABORTED = "aborted"
    NOT_REACHED = "not_reached"
    NOT_STARTED = "not_started"
    IDLE = "idle"
    UNKNOWN = "unknown"
    REPEATED = "repeated"
    PENDING = "pending"
    LOADED = "loaded"


RANKS = {state: rank for rank, state in enumerate(CellState)}
CAUSES = frozenset(state for state in CellState if RANKS[state] < RANKS[CellState.REPEATED])

_BY_RESULT = {
    Result.SILENT: CellState.SKIPPED,
    Result.SKIPPED: CellState.SKIPPED,
    Result.FAILED: CellState.FAILED,
    Result.ABORTED: CellState.ABORTED,
    Result.STUCK: CellState.ABORTED,  # as its next start will record it
    Result.IDLE: CellState.IDLE,
    Result.RUNNING: CellState.PENDING,
}


@dataclass(frozen=True, slots=True)
class CoverageCell:
    package: Package
    batch: Package
    cycle: Cycle
    state: CellState
    run: Execution | None  # its last load in the cycle, or else its last start
    batch_run: Execution | None = None  # where it has no run: that of the nearest batch above it
    loads: Sequence[Execution] = ()


class CoverageRow:
    """A package in one batch. Only the cells that are not plain loads are worked out in advance."""

    def __init__(
        self, analysis: Analysis, cycles: BatchCycles, first: Execution, last: Execution, *, is_retired: bool
    ) -> None:
        """`first` and `last` are the package's first and last runs in this batch."""
        package = analysis.catalog.package_of(last)
        self.package, self.cycles = package, cycles
        self._analysis, self._last = analysis, last
        self._above = [run.package_id for run in analysis.catalog.ancestors(last)]
        self._span = self._membership(first, is_retired)
        not_due = []
        self.notable: dict[int, CoverageCell] = {}
        loads = cycles.numbers_of(analysis.history.real_loads(package.id))
        loaded = set(loads)
        doubled = [n for n, times in Counter(loads).items() if times > 1] if len(loaded) < len(loads) else []
        for number in sorted([*(cycles.cycles.keys() - loaded), *doubled]):
            if number not in self._span or number not in cycles.cycles:
                continue
            if (cell := self._judge(number)) is None:
                not_due.append(number)
            elif cell.state != CellState.LOADED:
                self.notable[number] = cell
        self._not_due: Collection[int] = frozenset(not_due) or ()
        vars(self).pop("_by_cycle", None)  # Few rows are looked at again, and all of them hold millions.

    def state(self, number: int) -> CellState | None:
        """Return how a cycle turned out, or None if the package does not belong in it."""
        if cell := self.notable.get(number):
            return cell.state
        return CellState.LOADED if number in self._span and number not in self._not_due else None

    def cell(self, number: int) -> CoverageCell | None:
        return self.notable.get(number) or (self._judge(number) if self.state(number) else None)

    def _membership(self, first: Execution, is_retired: bool) -> range:
        """Return the cycles from its first run until it left the batch or was retired."""
        analysis, cycles, last = self._analysis, self.cycles, self._last
        begins, last_number = cycles.numbers_of([first, last])
        ends = max(cycles.cycles, default=0) + 1
        status = analysis.status_of(self.package.id)
        if self._above and self.package.id not in analysis.outlook.part_time:
            # A batch inside the batch can skip, so only a load of its own parent shows that it has left.
            loads = analysis.history.real_loads(self._above[0])
            if loads and loads[-1].id > last.id:
                without_it = next(load for load in loads if load.id > last.id)
                ends = max(cycles.numbers_of([without_it])[0], last_number + 1)
        elif status.batch not in (None, cycles.batch):
            ends = last_number + 1
        if is_retired:
            ends = min(ends, max([last_number, *cycles.numbers_of(cycles.timetable.runs[-1:])]) + 1)
        return range(begins, ends)

    @cached_property
    def _by_cycle(self) -> RunsByCycle:
        return self.cycles.by_cycle(self.package.id)

    def _judge(self, number: int) -> CoverageCell | None:
        history, starts = self._analysis.history, self._by_cycle[number]
        where = self.package, self.cycles.batch, self.cycles.cycles[number]
        if loads := list(filter(history.is_real_load, starts)):
            state = CellState.REPEATED if self._is_repeat(number, loads) else CellState.LOADED
            return CoverageCell(*where, state, loads[-1], loads=loads)
        if starts:
            if history.result(starts[-1]) == Result.IDLE and all(map(self._owes_nothing, starts)):
                return None
            run = next(filter(self._is_loading, starts), starts[-1])
            if flagged := history.flagged_start(run):
                run = flagged.run  # the same run, so that a packed one is not held twice
            return CoverageCell(*where, _BY_RESULT.get(history.result(run), CellState.UNKNOWN), run)
        if self._own_days is not None and number not in self._own_days:
            return None
        above = [run for id in self._above for run in reversed(self.cycles.runs_in(number, id))]
        if live := next(filter(self._is_loading, above), None):
            return CoverageCell(*where, CellState.PENDING, None, live)
        if above:
            return CoverageCell(*where, CellState.NOT_REACHED, None, above[0])
        grace = timedelta(minutes=self._analysis.preferences.thresholds.late_minutes)
        cycle = self.cycles.cycles[number]
        is_late = self._analysis.catalog.now > min(cycle.start + grace, cycle.end)
        return CoverageCell(*where, CellState.NOT_STARTED if is_late else CellState.PENDING, None)

    def _is_loading(self, run: Execution) -> bool:
        return self._analysis.history.result(run) == Result.RUNNING

    def _owes_nothing(self, run: Execution) -> bool:
        history = self._analysis.history
        return history.result(run) == Result.IDLE and history.is_usually_idle(run)

    def _is_repeat(self, number: int, loads: Sequence[Execution]) -> bool:
        """Whether it loaded again after a run of this batch broke off. Another batch's load is no repeat."""
        catalog, batch_id = self._analysis.catalog, self.cycles.batch.id
        own = [load for load in loads if catalog.top_run(load).package_id in (batch_id, load.package_id)]
        if len(own) < 2:
            return False
        again = catalog.top_run(own[-1])
        return any(
            run.id < again.id and self._broke_off(run) for run in self.cycles.runs_in(number, batch_id)
        )

    def _broke_off(self, run: Execution) -> bool:
        if run.status == Status.FAILED:
            return True
        was_cut_short = self._analysis.history.result(run) in (Result.ABORTED, Result.STUCK)
        return was_cut_short and self._analysis.catalog.has_children(run)

    @cached_property
    def _own_days(self) -> Collection[int] | None:
        """The cycles that a package is due in, if it runs on only some days."""
        timetable, cycles = self._analysis.outlook.part_time.get(self.package.id), self.cycles.cycles
        if timetable is None:
            return None
        first, last = cycles[min(cycles)], cycles[max(cycles)]
        own = timetable.cycles(first.start - (first.end - first.start), last.end)
        return set(map(self._number_near, own))

    def _number_near(self, due: Cycle) -> int:
        """Return the batch's cycle for a start of the package's own schedule, which may differ a little."""
        if due.started:
            return self.cycles.number_at(due.started)
        schedule = self.cycles.timetable.schedule
        return self.cycles.number_at(due.start + timedelta(minutes=schedule.reach if schedule else 0))
