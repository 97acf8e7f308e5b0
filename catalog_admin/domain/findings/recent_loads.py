"""The coverage summed up for a morning check: the last day's loads, and each batch's recent cycles."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.rows import Execution
from catalog_admin.domain.coverage.dates import date_range
from catalog_admin.domain.coverage.gaps import Coverage
from catalog_admin.domain.coverage.words import STATE_WORDS, coverage_notes
from catalog_admin.domain.ledger.batch import BatchLedger
from catalog_admin.domain.ledger.cells import RANKS, CellState, CycleOutcome
from catalog_admin.domain.schedule.cycles import Cycle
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
    outcome: CycleOutcome
    state: CellState  # the worst of its packages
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
    for batch in coverage.batches:
        ledger, since = batch.ledger, now - min(timedelta(hours=LAST_HOURS), now - datetime.min)
        for number in (n for n, cycle in batch.cycles.items() if (cycle.started or cycle.start) > since):
            last_day += ledger.tally(number)
        found = (_cycle_loads(ledger, number) for number in batch.numbers[-RECENT_CYCLES:])
        by_batch[batch.batch.id] = [each for each in found if each]
    return RecentLoads(LoadTally(last_day), by_batch, coverage_notes(coverage))


def _cycle_loads(batch: BatchLedger, number: int) -> CycleLoads | None:
    cycle, tally, outcome = batch.cycles[number], LoadTally(batch.tally(number)), batch.outcome(number)
    if tally.worst is None or outcome is None:
        return None
    return CycleLoads(cycle, outcome, tally.worst, tally, cycle.attempts[-1] if cycle.attempts else None)
