"""The coverage summed up for a morning check: the last day's loads, and each batch's recent cycles."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.rows import Execution
from catalog_admin.domain.coverage.cells import RANKS, CellState, CoverageCell, CoverageRow
from catalog_admin.domain.coverage.cycles import BatchCycles, date_range
from catalog_admin.domain.coverage.gaps import Coverage
from catalog_admin.domain.coverage.words import STATE_WORDS, coverage_notes
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.schedule.timetable import Cycle
from catalog_admin.domain.wording import count

RECENT_CYCLES = 20
LAST_HOURS = 24


@dataclass(frozen=True)
class LoadTally:
    """How many loads were expected, by how they turned out."""

    states: Mapping[CellState, int]

    @property
    def expected(self) -> int:
        return sum(self.states.values())

    @property
    def done(self) -> int:
        return self.states.get(CellState.LOADED, 0) + self.states.get(CellState.REPEATED, 0)

    @property
    def worst(self) -> CellState | None:
        return min(self.states, key=RANKS.__getitem__, default=None)

    @property
    def figure(self) -> str:
        return f"{self.done:,} of {self.expected:,}"

    @property
    def exceptions(self) -> str:
        """All but the plain loads, worst first: "2 failed, 14 not reached"."""
        others = (state for state in CellState if state in self.states and state != CellState.LOADED)
        return ", ".join(map(self._tally, others))

    def _tally(self, state: CellState) -> str:
        number, words = self.states[state], STATE_WORDS[state].lower()
        return count(number, words) if state == CellState.SKIPPED else f"{number:,} {words}"


@dataclass(frozen=True)
class CycleLoads:
    cycle: Cycle
    state: CellState  # the worst of its packages, apart from those that were disabled
    tally: LoadTally
    run: Execution | None  # the batch's last in this cycle


@dataclass(frozen=True)
class RecentLoads:
    last_day: LoadTally  # of the cycles that began in the last `LAST_HOURS`
    cycles: Mapping[int, Sequence[CycleLoads]]  # by batch ID, oldest first
    notes: Sequence[str]  # what these figures cannot show


def recent_loads(analysis: Analysis) -> RecentLoads:
    now = analysis.catalog.now
    coverage = Coverage(analysis, date_range(now))
    last_day, by_batch = Counter[CellState](), {}
    for cycles, rows in grouped(coverage.rows, lambda row: row.cycles).items():
        last_day += _states(rows, _begun_since(cycles, now - timedelta(hours=LAST_HOURS)))
        found = (
            _cycle_loads(analysis, cycles, rows, number) for number in list(cycles.cycles)[-RECENT_CYCLES:]
        )
        by_batch[cycles.batch.id] = [each for each in found if each]
    return RecentLoads(LoadTally(last_day), by_batch, coverage_notes(coverage))


def _begun_since(cycles: BatchCycles, since: datetime) -> list[int]:
    return [number for number, cycle in cycles.cycles.items() if cycle.start > since]


def _states(rows: Iterable[CoverageRow], numbers: Sequence[int]) -> Counter[CellState]:
    return Counter(state for row in rows for number in numbers if (state := row.state(number)))


def _cycle_loads(
    analysis: Analysis, cycles: BatchCycles, rows: Sequence[CoverageRow], number: int
) -> CycleLoads | None:
    tally, runs = LoadTally(_states(rows, [number])), cycles.runs_in(number, cycles.batch.id)
    if tally.worst is None:
        return None
    state = tally.worst
    if state == CellState.IDLE:
        enabled = (row for row in rows if not _was_disabled(analysis, row.notable.get(number)))
        state = LoadTally(_states(enabled, [number])).worst or state
    return CycleLoads(cycles.cycles[number], state, tally, runs[-1] if runs else None)


def _was_disabled(analysis: Analysis, cell: CoverageCell | None) -> bool:
    """Whether the cell is an idle start of a package that is disabled, and has not loaded since."""
    if cell is None or cell.run is None or cell.state != CellState.IDLE or cell.package.enabled:
        return False
    load = analysis.history.last_load(cell.package.id)
    return load is None or load.id < cell.run.id
